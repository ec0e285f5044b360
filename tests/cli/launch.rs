//! An agent under `launch`, and the decisions on its own tools.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::agent::Agent;
use crate::harness::{BINARY, HOLD, Json, STUBBORN, Scene, eventually};

fn sessions(scene: &Scene) -> Value {
    scene.cli("sessions --json").json()
}

/// Whether the hook lets a shell command of the agent `coder` through.
fn may_run(scene: &Scene, command: &str) -> bool {
    let event = json!({"hook_event_name": "PreToolUse", "tool_use_id": command, "tool_name": "Bash", "tool_input": {"command": command}});
    scene.write("event.json", event.to_string());
    let launch =
        scene.cli("launch --agent coder").shell(&format!("{BINARY} hook codex < event.json"));
    launch.run().status.success()
}

#[test]
fn the_agent_gets_its_context_and_its_exit_status_comes_back() {
    let scene = Scene::new();
    let script = "echo $CHECKREIN_AGENT $CHECKREIN_SOCKET $CHECKREIN_ROOT; exit 7";
    let ran =
        scene.cli("launch --agent coder").shell(script).run().exits(7).says(&["starter policy"]);
    let socket = scene.home.join("run/agent.sock");
    assert_eq!(ran.text(), format!("coder {} {}\n", socket.display(), scene.work.display()));
    assert!(scene.daemon().is_some(), "the daemon outlives the launch that started it");

    assert_eq!(scene.cli("launch --agent coder -- true").run().exits(0).stderr, b"");
    scene
        .cli("launch --agent coder -- no-such-agent")
        .run()
        .exits(2)
        .says(&["no-such-agent", "cannot be run"]);
    assert_eq!(sessions(&scene).each("outcome"), ["failed", "succeeded", "failed"]);
    scene.assert_audits_clean();
}

#[test]
fn stop_all_ends_the_whole_tree_with_evidence_and_nothing_launches_until_resume() {
    let scene = Scene::new();
    let launched = scene.cli("launch --agent coder").shell(STUBBORN).spawn();
    let processes = scene.await_processes::<2>();
    let stopped = scene.cli("stop --all --json").json();
    assert!(processes.iter().all(|process| process.has_ended()));
    assert_eq!(stopped["sessions"].each("cessation"), ["verified"]);
    assert!(stopped["sessions"][0].text("evidence").contains("then KILL"), "{stopped}");
    launched.wait().exits(1).says(&["everything was stopped", "verified"]);

    scene.cli("launch --agent coder --json").shell(HOLD).fails(3, "dispatch_stopped");
    assert_eq!(scene.effects(), 0);
    scene.assert_audits_clean();
}

#[test]
fn one_session_can_be_stopped_but_not_by_another_agent() {
    let scene = Scene::new();
    let launched = scene.cli("launch --agent coder").shell(HOLD).spawn();
    let [process] = scene.await_processes();
    let stop = format!("stop {} --json", sessions(&scene)[0].text("session"));
    scene.cli(&stop).agent("other").fails(2, "no_such_mission");
    scene.cli("launch --agent coder --json -- true").agent("other").fails(3, "operator_only");
    assert!(!process.has_ended());
    assert_eq!(scene.cli(&stop).json()["sessions"].each("cause"), ["requested"]);
    assert!(process.has_ended());
    launched.wait().exits(1);
}

#[test]
fn a_launcher_that_does_not_answer_gives_unknown() {
    let scene = Scene::new();
    scene.configure("stop_patience = '200ms'");
    let launched = scene.cli("launch --agent coder").shell(HOLD).spawn();
    let [process] = scene.await_processes();
    launched.signal(Signal::STOP);
    let stopped = scene.cli("stop --all --json").run().exits(4).json();
    assert_eq!(stopped["sessions"].each("cessation"), ["unknown"]);
    launched.signal(Signal::CONT);
    process.await_end();
    launched.wait().exits(1);
    scene.assert_audits_clean();
}

#[test]
fn the_next_daemon_can_stop_an_agent_that_outlived_the_last() {
    let scene = Scene::new();
    let launched = scene.cli("launch --agent coder").shell(HOLD).spawn();
    let [process] = scene.await_processes();
    scene.kill_daemon();
    eventually("a second session", || sessions(&scene)[1]["running"] == true);
    assert_eq!(sessions(&scene)[0]["outcome"], "unknown");
    assert_eq!(scene.cli("stop --all --json").json()["sessions"].each("cessation"), ["verified"]);
    assert!(process.has_ended());
    assert_eq!(sessions(&scene)[0]["settled"]["operator"], Value::Null);
    assert!(sessions(&scene)[0]["settled"].text("note").contains("no descendant left"));
    launched.wait().exits(1);
    scene.assert_audits_clean();
}

#[test]
fn the_agent_keeps_the_terminal_and_its_ctrl_c() {
    let scene = Scene::new();
    let script = "trap 'echo caught' INT; echo name?; read name; echo hello $name; read rest; read rest; test -t 0";
    let mut terminal = scene.interactive("launch --agent coder").shell(script).on_terminal(80);
    terminal.answer("name?", "there\n");
    terminal.answer("hello there", "\u{3}");
    terminal.answer("caught", "\n\n");
    terminal.wait().exits(0);
}

#[test]
fn an_operator_decides_a_call_by_its_digest_and_the_approval_is_good_once() {
    let scene = Scene::with_site();
    scene.cli("run --yes -- true").text();
    let mut agent = Agent::launch(&scene);
    assert!(agent.may_run("ls") && !agent.may_run("make") && !agent.may_run("make clean"));
    let pending = scene.cli("calls --pending --json").json();
    let (id, digest) = (pending[0].text("receipt"), pending[0].text("digest"));
    let other = &pending[1];

    scene.cli(&format!("review {id:.8}")).run().exits(0).says(&["make", "pending", digest]);
    scene
        .cli(&format!("approve {id} --digest {} --json", other.text("digest")))
        .fails(3, "digest_mismatch");
    scene
        .cli(&format!("approve {id} --digest {digest} --json"))
        .agent("coder")
        .fails(3, "operator_only");
    scene.cli(&format!("approve {id} --digest {digest}")).text();
    scene.cli(&format!("reject {} --reason never", other.text("receipt"))).text();
    assert_eq!(
        ["make clean", "make", "make"].map(|command| agent.may_run(command)),
        [false, true, false]
    );
    scene.cli(&format!("why {id}")).run().exits(0).says(&[
        "signed for this one call",
        "unknown",
        "reported",
    ]);

    scene.cli("run --yes -- true").text();
    let receipts = scene.cli("receipts --json").json();
    let assurances = ["enforced", "reported", "reported", "reported", "reported", "enforced"];
    assert_eq!(receipts.each("assurance"), assurances);
    assert_eq!(receipts.each("outcome")[1..5], ["unknown", "unknown", "not-sent", "not-sent"]);
    for (index, id) in receipts.each("receipt").into_iter().enumerate() {
        let page = scene.cli(&format!("receipts --json --before {id}")).json();
        assert_eq!(page.each("receipt"), receipts.each("receipt")[..index]);
    }
    scene.assert_audits_clean();
}

#[test]
fn a_policy_file_is_checked_by_line_and_replaces_the_last() {
    let scene = Scene::new();
    scene.cli("policy show coder --json").fails(2, "no_such_policy");
    scene.write(
        "policy.toml",
        "default = 'deny'\n\n[[rules]]\ndecision = 'alow'\ncommand = 'make'\n",
    );
    scene.cli("policy approve coder policy.toml").run().exits(2).says(&["policy.toml:4", "allow"]);
    assert!(may_run(&scene, "ls"));
    scene.write(
        "policy.toml",
        "\u{feff}default = 'deny'\r\n[[rules]]\r\ndecision = 'allow'\r\ncommand = 'make'\r\n",
    );
    scene.cli("policy approve coder policy.toml --json").agent("coder").fails(3, "operator_only");
    scene.cli("policy approve coder policy.toml").text();
    assert!(may_run(&scene, "make") && !may_run(&scene, "ls"));
    scene.write("shown.toml", scene.cli("policy show coder").text());
    let before = scene.cli("policy show coder --json").json();
    assert_eq!(
        scene.cli("policy approve coder shown.toml --json").json()["policy"],
        before["policy"]
    );
}

#[test]
fn a_client_that_has_no_hooks_is_launched_with_a_warning() {
    let scene = Scene::new();
    std::os::unix::fs::symlink("/bin/true", scene.work.join("claude")).unwrap();
    scene
        .cli("launch --agent coder -- ./claude")
        .run()
        .exits(0)
        .says(&["unchecked", "mcp install claude"]);
    scene.cli("mcp install claude").text();
    assert_eq!(scene.cli("launch --agent coder -- ./claude").run().exits(0).stderr, b"");
}

#[test]
fn a_restore_does_not_bring_back_an_approval_that_was_collected_since() {
    let (scene, restored) = (Scene::new(), Scene::new());
    // With no launcher there is no session, whose end would take the approval with it.
    let may_run = |scene: &Scene| {
        let hook = scene.cli("hook codex").agent("coder").env("CHECKREIN_ROOT", "/app");
        let mut hook = hook.piped_input().spawn();
        hook.write(&json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "cwd": "/app", "tool_input": {"command": "make"}}).to_string());
        hook.wait().status.success()
    };
    scene.cli("policy approve coder").text();
    assert!(!may_run(&scene));
    let call = &scene.cli("calls --json").json()[0];
    scene.cli(&format!("approve {} --digest {}", call.text("receipt"), call.text("digest"))).text();
    scene.cli("export log.archive").text();
    assert!(may_run(&scene));
    restored.cli("restore").args([scene.work.join("log.archive")]).text();
    restored.cli("resume").text();
    assert!(!may_run(&restored));
    assert_eq!(restored.cli("calls --pending --json").json().each("tool"), ["Bash"]);
    restored.assert_audits_clean();
}
