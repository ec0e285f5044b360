//! Deciding from another terminal.

use serde_json::json;

use super::{LAUNCH, Person, own_rules, pending, write_agent};
use crate::harness::{HOLD, Json, Running, Scene, shell_mission};
use crate::tasks::{Office, TASK};

/// An agent with no terminal, each of whose calls waits, in this order.
fn waiting_agent(scene: &Scene, branches: &[&str]) -> Running {
    let script = branches.iter().map(|it| format!("await {it}; call 'git push {it}' &\n"));
    write_agent(scene, &(String::from_iter(script) + "wait"));
    let launched = scene.cli(LAUNCH).spawn();
    for branch in branches {
        scene.write(branch, "");
        launched.await_text(&format!("Bash: git push {branch}"));
    }
    launched
}

#[test]
fn it_walks_through_calls_and_missions_oldest_first() {
    let scene = Scene::with_site();
    let first = scene.propose(&shell_mission(&["echo first"]));
    let launched = waiting_agent(&scene, &["a", "b", "c"]);
    let last = scene.propose(&shell_mission(&["echo last"]));
    let kinds = ["mission", "tool-call", "tool-call", "tool-call", "mission"];
    assert_eq!(scene.cli("inbox --json").json().each("kind"), kinds);
    scene.cli("inbox").run().exits(0).says(&[
        "mission",
        "git push a",
        "git push c",
        "in a terminal",
    ]);
    scene.cli("inbox --json").agent("coder").fails(3, "operator_only");

    let mut person = Person::running(scene.interactive("inbox"));
    person.answers("echo first", "y");
    person.answers("│ git push a", "\t");
    person.answers("│ git push b", "s");
    person.answers("│ git push c", "r");
    person.sees(&["rejects all 2"]);
    person.terminal.type_in("enough\r");
    person.sees(&[
        "Approved mission",
        "checkrein start",
        "Signed for coder",
        "Rejected mission",
        "Still waiting",
        "git push a",
    ]);
    person.has_the_terminal_back();
    person.terminal.wait().exits(0);
    assert_eq!(scene.show(first.text("mission"))["state"], "approved");
    assert_eq!(scene.show(last.text("mission"))["rejection"], "enough");
    assert_eq!(json!(own_rules(&scene)).each("command"), ["git push b"]);

    let mut person = Person::running(scene.interactive("inbox"));
    person.answers("│ git push a", "q");
    person.terminal.wait().exits(0);
    pending(&scene, 1);
    assert_eq!(scene.cli("inbox --reject-all --agent other --json").json(), json!([]));
    assert_eq!(
        scene.cli("inbox --reject-all --reason late --json").json().each("what"),
        ["Bash: git push a"]
    );
    launched.wait().exits(0);
    assert_eq!(scene.lines("did").last().unwrap(), "blocked git push a");
    assert_eq!(scene.cli("inbox").text(), "Nothing waits for you.\n");
    scene.assert_audits_clean();
}

#[test]
fn an_operator_and_an_owner_each_sign_their_side_of_a_task() {
    let office = Office::scripted();
    let (scene, key) = (&office.scene, office.scene.cli("operator key --json").json());
    scene.cli(&format!("task bind planner {}", key.text("key"))).text();
    let inbox = |agent| match agent {
        "planner" => scene.interactive("inbox"),
        _ => scene
            .interactive("inbox")
            .env("CHECKREIN_HOME", office.home_of(agent))
            .env("CHECKREIN_SOCKET", scene.home.join("run/agent.sock")),
    };
    let approve = |agent, question| {
        let mut person = Person::running(inbox(agent));
        person.answers(question, "y");
        person
    };
    office.agent("planner", "create task.toml").text();
    assert_eq!(scene.cli("inbox --json").json().each("id"), [TASK]);
    approve("planner", "let planner send this request?")
        .terminal
        .wait()
        .exits(0)
        .says(&["Approved task"]);
    assert_eq!(scene.cli("inbox --json").json(), json!([]));
    let person = approve("reviewer", "let reviewer act on this request?");
    office.once("the worker's question", |task| task["messages"][1]["state"] == "held");
    drop(person);

    office.approve(&["reviewer"]);
    let asked = office.once("the question", |_| true)["messages"][1].take();
    office
        .agent("planner", &format!("answer {TASK} Users --question {}", asked.text("event_id")))
        .text();
    scene.cli(&format!("task approve {TASK} --digest {}", office.held())).text();
    office.approve(&["reviewer"]);
    office.approve(&["reviewer"]);
    approve("planner", "accept this result from reviewer?").terminal.wait().exits(0);
    office.once("acceptance", |task| task["status"] == "accepted");
    scene.assert_audits_clean();
}

#[test]
fn it_names_a_quarantine_with_the_way_out() {
    let scene = Scene::with_site();
    scene.start(&shell_mission(&[HOLD]));
    scene.await_processes::<1>();
    scene.kill_daemon();
    assert_eq!(scene.cli("inbox --json").json().each("kind"), ["quarantine"]);
    Person::running(scene.interactive("inbox"))
        .terminal
        .wait()
        .exits(0)
        .says(&["quarantine", "checkrein reconcile site"]);
}
