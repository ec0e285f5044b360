//! What an agent, or a mission's own process, can and cannot do.

use serde_json::json;

use crate::harness::{BINARY, HOLD, Json, Scene, shell_mission};

#[test]
fn every_operator_command_is_refused_on_either_socket() {
    let scene = Scene::with_site();
    let grant = scene.grant("--for 1h --agent coder");
    scene.write("m.json", shell_mission(&[HOLD]).to_string());
    let proposed = scene.cli("propose m.json --json").agent("coder").json();
    let (id, digest) = (proposed.text("mission"), proposed.text("digest"));
    let head = || {
        let log = scene.cli("log --json").json();
        log.each("kind").into_iter().filter(|kind| *kind != "request-refused").count()
    };
    let before = head();
    for words in [
        &format!("approve {id} --digest {digest}"),
        &format!("reject {id}"),
        &format!("revoke {grant}"),
        "grant site --allow exec --for 1h --agent coder",
        "enroll more --adapter noop",
        "connect site --previous-controller-stopped",
        "disconnect site",
        "certify site exec --receipt 0",
        "reconcile site --outcome applied --note seen",
        "stop --all",
        "resume",
        "accounts",
        "log",
        "audit",
        "up",
        "down",
        "serve",
        "doctor",
    ] {
        let command = || scene.cli(&format!("{words} --json")).agent("coder");
        command().fails(3, "operator_only");
        let socket = scene.home.join("run/operator.sock");
        command().env("CHECKREIN_SOCKET", socket).fails(3, "operator_only");
    }
    assert_eq!(head(), before);
}

#[test]
fn yes_from_an_agent_approves_nothing() {
    let scene = Scene::with_site();
    scene.grant("--for 1h --agent coder");
    let run = || scene.cli("run --yes --json --key k").shell("echo paid >> counter").agent("coder");
    let pending = run().run().exits(3).json();
    assert_eq!((pending.text("state"), scene.effects()), ("proposed", 0));
    scene.approve(&pending);
    let ended = run().json();
    assert_eq!((ended.text("state"), ended.text("agent")), ("succeeded", "coder"));
    assert_ne!(ended["approval"]["approver"], "coder");
    assert_eq!(scene.effects(), 1);
    scene.assert_audits_clean();
}

#[test]
fn an_agent_sees_and_stops_only_its_own_missions() {
    let scene = Scene::with_site();
    scene.grant("--for 1h --agent coder");
    scene.write("m.json", shell_mission(&[HOLD]).to_string());
    let id = scene.approve(&scene.cli("propose m.json --json").agent("coder").json());
    scene.cli(&format!("start {id}")).agent("coder").run().exits(0);
    scene.await_lines("pids", 1);
    for list in ["missions", "receipts", "grants"] {
        let seen = scene.cli(&format!("{list} --agent coder --json")).agent("tester").json();
        assert_eq!(seen, json!([]));
    }
    let stop = || scene.cli(&format!("stop {id} --json"));
    stop().agent("tester").fails(2, "no_such_mission");
    assert_eq!(stop().agent("coder").json()["stops"].each("cessation"), ["verified"]);
}

#[test]
fn a_missing_or_unusable_name_gives_no_authority() {
    let scene = Scene::with_site();
    for name in ["", "two words"] {
        scene.cli("resume").agent(name).run().exits(2).says(&["CHECKREIN_AGENT"]);
    }
    let socket = scene.home.join("run/agent.sock");
    scene.cli("resume --json").env("CHECKREIN_SOCKET", socket).fails(3, "no_agent");
}

#[test]
fn a_missions_own_process_cannot_issue_operator_commands() {
    let scene = Scene::with_site();
    let attempt =
        r#"env -i "$BINARY" --home "$CHECKREIN_HOME" --json grant site --allow exec --for 1h"#;
    scene.write("attempt.sh", format!("{attempt} >> answers"));
    // The second attempt waits until its parent is gone, in a session of its own.
    let script = "sh attempt.sh
        (setsid sh -c 'until [ -e orphaned ]; do sleep 0.02; done; sh attempt.sh; touch go' &)
        touch orphaned; until [ -e go ]; do sleep 0.02; done";
    scene.cli("run --yes --account site").shell(script).env("BINARY", BINARY).run().exits(0);
    let answers = scene.lines("answers");
    assert_eq!(answers.len(), 2);
    assert!(answers.iter().all(|answer| answer.contains("operator_only")), "{answers:?}");
    assert_eq!(scene.cli("grants --json").json().each("grant").len(), 1);
}

#[test]
fn a_missions_process_that_kills_its_warden_is_still_no_operator() {
    let scene = Scene::with_site();
    let attempt = r#"until [ -e go ]; do sleep 0.02; done
        "$1" --home "$2" --json grant site --allow exec --for 1h >> answers"#;
    scene.write("attempt.sh", format!("touch ready; {attempt}"));
    let script = r#"env -i PATH="$PATH" setsid sh attempt.sh "$BINARY" "$CHECKREIN_HOME" >/dev/null 2>&1 &
        until [ -e ready ]; do sleep 0.02; done; kill -9 $PPID"#;
    scene.cli("run --yes --account site").shell(script).env("BINARY", BINARY).run().exits(4);
    scene.write("go", "");
    assert!(scene.await_lines("answers", 1)[0].contains("operator_only"));
}
