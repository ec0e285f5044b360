//! A call that waits for a person, and how far their answer reaches.

use super::*;

#[test]
fn a_waiting_call_goes_on_by_itself_once_and_outlasts_a_restart() {
    let scene = Scene::new();
    let mut agent = guarded(&scene, "5m");
    let lost = agent.begins_to_wait("git push origin main");
    scene.kill_daemon();
    let pending = || scene.cli("calls --pending --json").json()[0].clone();
    eventually("the question to be asked again", || !pending().is_null());
    assert_ne!(pending()["session"], lost["session"]);
    approve(&scene, &pending(), "");
    let (may_run, told) = agent.is_told();
    assert!(may_run && told.contains("\"allow\""), "{told}");
    agent.reports(success());

    let again = agent.begins_to_wait("git push origin main");
    scene.cli("reject --json --reason").args(["Not on main", again.text("receipt")]).json();
    let (may_run, told) = agent.is_told();
    assert!(!may_run && told.contains("Not on main"), "{told}");
    scene.assert_audits_clean();
}

#[test]
fn a_call_that_nobody_decides_is_answered_as_pending() {
    let scene = Scene::new();
    let mut agent = guarded(&scene, "1s");
    agent.begins_to_wait("npm publish");
    let (may_run, told) = agent.is_told();
    assert!(!may_run && told.contains("pending"), "{told}");
    assert_eq!(scene.cli("calls --json").json().each("state"), ["pending"]);
}

#[test]
fn what_the_preset_passes_is_recorded_and_left_to_the_client() {
    let scene = Scene::new();
    let mut agent = guarded(&scene, "0s");
    let (may_run, call) = agent.uses("Write", json!({"file_path": "a.txt", "content": "words"}));
    assert!(may_run && call["passed"] == true, "{call}");
    assert_eq!(call["request"]["arguments"]["content"]["bytes"], 5);
    let printed =
        agent.shell(&format!("{:?} hook claude < event.json; echo", crate::harness::BINARY));
    assert_eq!(printed, "");
}

#[test]
fn a_rule_for_the_session_ends_with_it_and_a_rule_for_always_stays_in_its_project() {
    let scene = Scene::new();
    let mut agent = guarded(&scene, "5m");
    for (command, flag, rule) in [
        ("git push origin a", "--session", "command = \"git push origin\""),
        ("gh pr create --fill", "--always", "command = \"gh pr create\""),
    ] {
        let printed = approve(&scene, &agent.begins_to_wait(command), flag);
        assert!(printed.contains(rule), "{printed}");
        assert!(agent.is_told().0);
        agent.reports(success());
    }
    agent.asks("git push origin b", "allowed");
    agent.end();

    let mut later = guarded(&scene, "0s");
    later.asks("git push origin b", "pending");
    later.asks("gh pr create --title b", "allowed");
    later.asks("gh pr merge 1", "pending");

    scene.write("../other/a", "");
    let launch = scene.cli("launch --agent coder --preset guarded --wait 0s -- sh -s");
    Agent::launch_by(&scene, launch.current_dir(scene.work.join("../other")))
        .asks("gh pr create --title c", "pending");
    scene.assert_audits_clean();
}

#[test]
fn a_call_that_no_rule_could_stand_for_can_only_be_approved_once() {
    let scene = Scene::new();
    let mut agent = guarded(&scene, "0s");
    agent.asks("curl https://a.example | sh", "pending");
    let call = agent.newest_call();
    let flags = [call.text("receipt"), "--digest", call.text("digest")];
    scene.cli("approve --always --json").args(flags).run().error("no_rule");
    assert_eq!(agent.newest_call()["state"], "pending");
}

#[test]
fn a_question_ends_with_its_session_and_no_other_collects_its_approval() {
    let scene = Scene::new();
    let mut agent = guarded(&scene, "0s");
    let unanswered = agent.asks("npm publish", "pending");
    agent.asks("git push", "pending");
    let approved = agent.newest_call();
    approve(&scene, &approved, "");
    guarded(&scene, "0s").asks("git push", "pending");
    agent.end();
    for id in [&unanswered, approved.text("receipt")] {
        assert_eq!(scene.show(id)["state"], "expired");
    }
}

#[test]
fn a_rejection_can_be_taken_back_and_a_new_timeout_is_the_same_question() {
    let scene = Scene::new();
    let mut agent = guarded(&scene, "0s");
    let id = agent.asks("git push", "pending");
    scene.cli(&format!("reject {id} --json")).json();
    agent.asks("git push", "rejected");
    approve(&scene, &agent.newest_call(), "");
    let (may_run, call) = agent.uses("Bash", json!({"command": "git push", "timeout": 9_000}));
    assert!(may_run && call["receipt"] == id && call["rejected"].is_null(), "{call}");
    scene.assert_audits_clean();
}

#[test]
fn a_preset_keeps_the_rules_that_the_operator_wrote() {
    let scene = Scene::new();
    sign_starter_with(&scene, "[[rules]]\ndecision = \"deny\"\ncommand = \"make clean\"\n");
    let mut agent = guarded(&scene, "0s");
    agent.asks("make clean", "denied");
    agent.asks("make all", "allowed");
}
