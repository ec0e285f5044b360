//! `why`, `show`, `stop`, `prove` and `erase`, on each kind of work.

use serde_json::{Value, json};

use super::{Agent, Timed, assert_home_holds, holders, short};
use crate::harness::{HOLD, Json, Scene, Wire, shell_mission};
use crate::tasks::{Office, TASK};

/// Whether it was allowed, ran once and stopped. The CLI and the socket must agree.
#[track_caller]
fn answers(scene: &Scene, id: &str) -> [String; 3] {
    let answers = scene.cli(&format!("why {id} --json")).json()["answers"].take();
    let over_socket = Wire::open(scene, "operator").hello(None).call("explain", json!({"id": id}));
    assert_eq!(over_socket["reply"]["answers"], answers);
    ["allowed", "ran_once", "stopped"].map(|question| answers[question].text("certainty").into())
}

/// What a new proof of `id` says to someone who has no home.
#[track_caller]
fn proved(scene: &Scene, id: &str) -> Value {
    scene.cli(&format!("prove {id} work.proof --force")).text();
    let nowhere = scene.user_home.join("no-home");
    let verified = scene.cli("verify work.proof --json").env("CHECKREIN_HOME", &nowhere).json();
    assert!(verified["ok"] == true && !nowhere.exists(), "{verified}");
    verified
}

/// The agent `other` is told what it would be told of an id that does not exist.
#[track_caller]
fn assert_hidden_from_other_agent(scene: &Scene, id: &str) {
    let other = |verb: &str| scene.cli(&format!("{verb} --json")).args([id]).agent("other");
    other("show").fails(2, "no_such_id");
    other("why").fails(2, "no_such_receipt");
    other("stop").fails(2, "no_such_mission");
    other("erase").fails(3, "operator_only");
    other("prove").args(["stolen.proof"]).fails(3, "operator_only");
}

#[test]
fn a_tool_call_is_explained_stopped_proved_and_erased() {
    let scene = Scene::new();
    let mut agent = Agent::launch(&scene);
    let ran = agent.asks("ls kept-folder", "allowed");
    assert_eq!(answers(&scene, &ran), ["yes", "unknown", "unknown"]);
    // Only its client can stop a call that was let through, so a stop must not claim to have done so.
    let unstoppable = scene.cli(&format!("stop {ran} --json")).fails(4, "call_let_through");
    assert!(unstoppable.text("hint").contains(short(&agent.session)), "{unstoppable}");
    agent.reports_failure("no such folder");
    assert_eq!(answers(&scene, short(&ran)), ["yes", "yes", "yes"]);
    assert_eq!(answers(&scene, &agent.asks("sudo ls", "denied")), ["no", "no", "yes"]);

    let id = agent.asks("make private-target", "pending");
    let shown = scene.show(&id);
    assert_eq!(shown["request"]["command"], "make private-target");
    assert_eq!(scene.show(short(&id)), shown);
    assert_eq!(scene.cli(&format!("show {id} --json")).agent("coder").json(), shown);
    assert_eq!(answers(&scene, &id), ["not-yet", "not-yet", "yes"]);
    for given in [&id, short(&id)] {
        assert_hidden_from_other_agent(&scene, given);
    }
    scene.cli(&format!("erase {id} --json")).fails(3, "call_not_over");

    // A stop takes back an approval that has not been collected, and then nobody has allowed the call.
    scene.cli(&format!("approve {id} --digest {}", shown.text("digest"))).text();
    let stop = Timed::run(scene.cli(&format!("stop {} --json", short(&id))));
    assert_eq!(stop.ran.json()["tool_calls"].each("state"), ["rejected"]);
    stop.assert_is_operators(&scene.show(&id)["rejected"]);
    assert!(!agent.may_run("make private-target"));
    assert_eq!(answers(&scene, &id), ["no", "no", "yes"]);
    let why = scene.cli(&format!("why {id}")).run().says(&["Nobody", "rejected by operator"]);
    assert!(!why.text().contains("Allowed by"), "{why}");

    let proof = proved(&scene, short(&id))["work"].take();
    assert_eq!(proof["subject"], json!({"tool-call": id}));
    assert!(proof.text("request").contains("make private-target"), "{proof}");
    assert_eq!(proof["tool_call"]["sessions"], json!([agent.session]));
    assert_eq!(proof["tool_call"]["let_through_at"], Value::Null);
    stop.assert_ran_at(&proof["stop_requests"][0]["at"]);
    assert_eq!(proved(&scene, &ran)["work"]["result"], "no such folder");

    assert!(!holders(&scene, "private-target").is_empty());
    let erase = Timed::run(scene.cli(&format!("erase {} --json", short(&id))));
    assert_eq!(erase.ran.json()["subjects"], json!([{"tool-call": id}]));
    assert_eq!(scene.cli(&format!("erase {id} --json")).json(), erase.ran.json());
    agent.end().exits(0);
    assert_home_holds(&scene, &["kept-folder"], &["private-target"]);
    let erased = scene.show(&id);
    assert_eq!((&erased["erased"], &erased["request"]), (&json!(true), &Value::Null));
    erase.assert_is_operators(&erased["erasure"]);
    assert_eq!(answers(&scene, &id), ["no", "no", "yes"]);
    let proof = proved(&scene, &id)["work"].take();
    assert_eq!(proof["request"], Value::Null);
    erase.assert_ran_at(&proof["erasure"]["at"]);
    scene.assert_audits_clean();
}

#[test]
fn a_session_is_explained_stopped_proved_and_erased_with_its_calls() {
    let scene = Scene::new();
    let mut bystander = Agent::launch(&scene);
    let kept = bystander.asks("make kept-target", "pending");
    let mut agent =
        Agent::launch_by(&scene, scene.cli("launch --agent coder -- sh -s private-prompt"));
    let id = agent.session.clone();
    let ran = agent.asks("ls private-folder", "allowed");
    agent.reports_failure("private-error");
    let (rejected, waiting) =
        (agent.asks("make private-first", "pending"), agent.asks("make private-next", "pending"));
    let reject = Timed::run(scene.cli(&format!("reject {rejected} --reason private-reason")));
    reject.assert_is_operators(&scene.show(&rejected)["rejected"]);
    reject.ran.says(&["Rejected", "by operator", " at "]);

    assert_eq!(scene.show(short(&id))["command"], "sh -s private-prompt");
    assert_eq!(answers(&scene, &id), ["yes", "yes", "not-yet"]);
    for given in [&id, short(&id)] {
        assert_hidden_from_other_agent(&scene, given);
    }
    scene.cli(&format!("erase {id} --json")).fails(3, "session_not_over");
    assert_eq!(agent.shell("echo alive"), "alive");

    let stop = Timed::run(scene.cli(&format!("stop {} --json", short(&id))));
    assert_eq!(stop.ran.json()["sessions"].each("cessation"), ["verified"]);
    agent.end().exits(1);
    assert_eq!(bystander.shell("echo alive"), "alive");
    stop.assert_is_operators(&scene.show(&id)["stopped"]);
    assert_eq!(answers(&scene, short(&id)), ["yes", "yes", "yes"]);
    scene.cli(&format!("why {id}")).run().says(&["Stopped", "by operator", "Yes, verified"]);
    let proof = proved(&scene, short(&id))["work"].take();
    assert_eq!(proof["subject"], json!({"session": id}));
    assert_eq!(proof["request"], "sh -s private-prompt");
    stop.assert_ran_at(&proof["stop_requests"][0]["at"]);

    let private = ["prompt", "folder", "error", "first", "next", "reason"];
    assert!(private.iter().all(|word| !holders(&scene, &format!("private-{word}")).is_empty()));
    let erase = Timed::run(scene.cli(&format!("erase {} --json", short(&id))));
    assert_eq!(erase.ran.json()["subjects"].as_array().unwrap().len(), 4);
    assert_eq!(scene.show(&kept)["state"], "pending");
    bystander.end().exits(0);
    assert_home_holds(&scene, &["kept-target"], &["private-"]);
    for erased in [&id, &ran, &rejected, &waiting] {
        erase.assert_is_operators(&scene.show(erased)["erasure"]);
    }
    // Nobody can read the call that was waiting any more, so nobody may approve it.
    let unreadable = scene.show(&waiting);
    let approve = format!("approve {waiting} --digest {} --json", unreadable.text("digest"));
    scene.cli(&approve).fails(3, "call_not_pending");
    assert_eq!(proved(&scene, &id)["work"]["request"], Value::Null);
    scene.assert_audits_clean();
}

#[test]
fn a_task_is_explained_stopped_proved_and_erased_with_its_missions() {
    let office = Office::scripted();
    let scene = &office.scene;
    office.agent("planner", "create task.toml").text();
    assert_eq!(answers(scene, TASK), ["not-yet", "not-yet", "not-yet"]);
    office.approve(&["planner", "reviewer"]);
    // The worker's question shows that its first turn is over.
    office.held();
    assert_eq!(scene.show(TASK).text("task"), TASK);
    assert_eq!(answers(scene, &format!("task:{TASK}")), ["yes", "yes", "not-yet"]);
    assert_hidden_from_other_agent(scene, TASK);
    scene.cli(&format!("stop {TASK} --json")).agent("reviewer").fails(3, "wrong_sender");
    scene.cli(&format!("erase {TASK} --json")).fails(3, "task_not_over");

    let stop = Timed::run(scene.cli(&format!("stop {TASK} --json")));
    assert_eq!(stop.ran.json()["tasks"].each("cancel"), ["observed"]);
    stop.assert_is_operators(&scene.show(TASK)["cancelled"]);
    assert_eq!(answers(scene, TASK), ["yes", "yes", "yes"]);
    scene.cli(&format!("why {TASK}")).run().says(&["Did it really stop?", "by operator"]);
    assert_eq!(proved(scene, TASK)["task"]["status"], "cancelled");

    let private = ["Sum up these changes", "Exports now include attachments"];
    assert!(private.iter().all(|text| !holders(scene, text).is_empty()));
    let mission = scene.show(TASK)["messages"][0].text("mission").to_owned();
    let erase = Timed::run(scene.cli(&format!("erase {TASK} --json")));
    assert_home_holds(scene, &[TASK], &private);
    for erased in [TASK, &mission] {
        erase.assert_is_operators(&scene.show(erased)["erasure"]);
    }
    assert_eq!(answers(scene, TASK), ["yes", "yes", "yes"]);
    assert_eq!(proved(scene, TASK)["task"]["status"], "cancelled");
    assert_eq!(office.owner("planner", "list --json").json().each("status"), ["cancelled"]);
    // Its name stays taken, so that a late retry cannot run it again.
    office.agent("planner", "create task.toml --json").fails(3, "task_exists");
    scene.assert_audits_clean();
}

#[test]
fn a_missions_rejection_stop_and_erasure_say_who_and_when_and_so_does_a_shutdown() {
    let scene = Scene::with_site();
    let id = scene.propose(&shell_mission(&["true"])).text("mission").to_owned();
    let reject = Timed::run(scene.cli(&format!("reject {id}")));
    let erase = Timed::run(scene.cli(&format!("erase {id}")));
    reject.assert_is_operators(&scene.show(&id)["rejected"]);
    erase.assert_is_operators(&scene.show(&id)["erasure"]);
    assert_eq!(answers(&scene, short(&id)), ["no", "no", "yes"]);

    for (number, words) in [(1, "stop ID"), (2, "down")] {
        let id = scene.start(&shell_mission(&[HOLD]));
        scene.await_lines("pids", number);
        let stop = Timed::run(scene.cli(&words.replace("ID", short(&id))));
        let stopped = scene.show(&id)["stop"].take();
        stop.assert_is_operators(&json!({"by": stopped["by"], "at": stopped["began_at"]}));
        scene.cli(&format!("why {id}")).run().says(&["operator", "Yes, verified"]);
    }
    scene.assert_audits_clean();
}
