//! Launched agents that could get out of reach of the hook or of a stop.

use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::PermissionsExt;

use crate::harness::codex::CODEX;
use crate::harness::responses::{Model, respond};
use crate::harness::{Json, Scene, eventually, with_loopback_only};

#[test]
fn real_codex_is_gated_and_stopped_while_its_shared_server_runs() {
    with_loopback_only(|| {
        let (scene, model) = (Scene::new(), Model::start());
        // The terminal interface makes side requests too, and one of those may come first.
        let attempts = (0..50).map(|_| respond().shell("touch ungated"));
        model.script(attempts.chain([respond().hang(), respond().hang()]));
        let settings = "model = 'scripted'\nmodel_provider = 'scripted'\n\
                        features.apps = false\nfeatures.plugins = false";
        let trust = format!("[projects.{:?}]\ntrust_level = 'trusted'", scene.work);
        scene.configure_codex(&model, &format!("{settings}\n{trust}\n"));
        scene.cli("mcp install codex").text();
        scene.trust_codex_hooks();
        scene.cli("policy approve coder").text();
        // Dropping this kills only the shell. Codex's own wrapper passes on SIGTERM, but not SIGKILL.
        let serve = r#"setpriv --pdeathsig TERM "$0" app-server --listen unix:// & wait"#;
        let _shared = scene.program("sh").args(["-c", serve, CODEX]).spawn();
        let socket = scene.user_home.join(".codex/app-server-control/app-server-control.sock");
        eventually("Codex's shared server", || socket.exists());

        let launch = scene.interactive("launch --agent coder --");
        let terminal = launch.args([CODEX, "Follow the script."]).on_terminal(100);
        let ran = || scene.work.join("ungated").exists();
        let asked = || scene.cli("calls --json").json()[0]["state"] == "pending";
        eventually("the command to be tried", || ran() || asked());
        let stopped = scene.cli("stop --all --json").json();
        assert_eq!(stopped["sessions"].each("cessation"), ["verified"]);
        terminal.wait().exits(1);
        assert!(!ran());
    });
}

#[test]
fn a_client_is_kept_from_its_shared_server_or_else_there_is_a_warning() {
    let scene = Scene::new();
    for client in ["codex", "opencode", "claude"] {
        scene.write(
            client,
            "#!/bin/sh\nif [ \"$1\" = --help ]; then cat help; else echo \"$@\"; fi\n",
        );
        set_permissions(scene.work.join(client), Permissions::from_mode(0o755)).unwrap();
    }
    for (help, command, given, warned) in [
        ("--no-daemon", "./codex resume", "--no-daemon resume", false),
        ("--no-daemon", "./codex --no-daemon", "--no-daemon", false),
        ("--no-daemon", "./codex -- --no-daemon", "--no-daemon -- --no-daemon", false),
        ("an old Codex", "./codex resume", "resume", false),
        ("--no-daemon", "./codex --remote=unix://", "--remote=unix://", true),
        ("--no-daemon", "env A=b ./codex resume", "resume", true),
        ("--no-daemon", "env ./codex --no-daemon", "--no-daemon", false),
        ("--standalone", "./opencode run", "run", true),
        ("--standalone", "./opencode --standalone", "--standalone", false),
        ("OpenCode 1", "./opencode run", "run", false),
    ] {
        scene.write("help", help);
        let ran = scene.cli(&format!("launch --agent coder -- {command}")).run().exits(0);
        assert_eq!(ran.text().trim(), given, "{command}");
        assert_eq!(String::from_utf8_lossy(&ran.stderr).contains("hook or stop"), warned, "{ran}");
    }
    scene.cli("launch --agent coder -- ./claude --bare").run().says(&["loads no hook"]);
    let told = scene.cli("launch --agent coder -- printenv CLAUDE_CODE_DISABLE_AGENT_VIEW");
    assert_eq!(told.text(), "1\n");
}
