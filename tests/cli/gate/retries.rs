//! Calls whose outcome is in doubt, and calls that ran as something else.

use super::*;

#[test]
fn an_outward_call_in_doubt_holds_its_retry_whatever_allows_it() {
    let scene = Scene::new();
    let mut agent = guarded(&scene, "0s");
    agent.asks("gh issue create --title a", "pending");
    approve(&scene, &agent.newest_call(), "--always");

    // A call that ended is not in doubt, even if it failed or its client does not say how it went.
    let failure = json!({"hook_event_name": "PostToolUseFailure", "error": "Exit code 1"});
    for ending in [success(), failure, json!({})] {
        agent.asks("gh issue create --title b", "allowed");
        agent.reports(ending);
        assert_eq!(agent.newest_call()["in_doubt"], false);
    }
    scene.cli("calls").run().says(&["not reported"]);

    let interrupted = json!({"tool_response": {"interrupted": true}});
    for (command, ending) in
        [("gh issue create --title c", None), ("gh issue create --title d", Some(interrupted))]
    {
        let first = agent.asks(command, "allowed");
        ending.into_iter().for_each(|ending| agent.reports(ending));
        let mut later = guarded(&scene, "0s");
        later.asks(command, "pending");
        let held = later.newest_call();
        let reason = held.text("reason");
        assert!(reason.contains("may have gone through"), "{reason}");
        assert_eq!(
            (scene.show(&first)["in_doubt"].take(), &held["similar"]),
            (json!(true), &json!([]))
        );

        approve(&scene, &held, "");
        later.asks(command, "allowed");
        later.reports(success());
        later.asks(command, "allowed");
    }
    scene.assert_audits_clean();
}

#[test]
fn a_call_that_stays_on_the_machine_holds_nothing() {
    let scene = Scene::new();
    let mut agent = guarded(&scene, "0s");
    (0..2).for_each(|_| _ = agent.asks("cargo test", "allowed"));
}

#[test]
fn a_command_that_another_hook_replaced_is_recorded_and_flagged() {
    let scene = Scene::new();
    let mut agent = guarded(&scene, "0s");
    let same = agent.asks("ls", "allowed");
    agent.reports(success());
    let other = agent.asks("ls", "allowed");
    agent.reports(json!({"tool_input": {"command": "git push"}}));

    assert_eq!(scene.show(&same)["altered"], false);
    assert_eq!(scene.show(&other)["ran_as"]["command"], "git push");
    scene.cli(&format!("why {other}")).run().says(&["something other than what was allowed"]);
    scene.cli(&format!("erase {other} --json")).json();
    assert_eq!(scene.show(&other)["ran_as"], Value::Null);
    scene.assert_audits_clean();
}
