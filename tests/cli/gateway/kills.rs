//! Real Claude Code in a cell pushes and sends mail. Something is killed just after the effect, and the model tries again.
//!
//! Every write has a standing approval, so nothing but the gateway stands between a retry and a second effect.

use rustix::process::Signal;

use super::*;
use crate::harness::clients::{Client, Scripted, Step};
use crate::harness::{Process, as_ordinary_user};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Victim {
    Server,
    Connection,
    Launcher,
    Daemon,
}

/// The process that is this scene's `mcp proxy`.
fn proxy(scene: &Scene) -> Process {
    let is_ours = |pid: &i32| {
        let read = |name: &str| {
            String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/{name}")).unwrap_or_default())
                .into_owned()
        };
        read("cmdline").ends_with("\0mcp\0proxy\0mail\0")
            && read("environ").contains(scene.work.to_str().unwrap())
    };
    let mut pids =
        fs::read_dir("/proc").unwrap().filter_map(|it| it.ok()?.file_name().to_str()?.parse().ok());
    Process::find(pids.find(is_ours).unwrap()).unwrap()
}

/// Gives the scene, and what the model was told of its last attempt.
fn attempts(victim: Victim, step: &Step) -> (Scene, Running, String) {
    let (scene, is_push) = (Scene::new(), matches!(step, Step::Shell(_)));
    let remote = Remote::new(&scene);
    let (server, port) = remote.serve_and_link(&scene, 0);
    remote.enrol_mail(&scene);
    repository(&scene, &format!("https://localhost:{port}/site.git"));
    approve_all(&scene, "site", "request", "method path headers body_file push");
    approve_all(&scene, "mail", "call", "tool arguments");
    let agent = Scripted::new(&scene, Client::Claude);
    let launch = |times| {
        agent.script(&vec![step.clone(); times]);
        agent.run(scene.cli("launch --agent coder --preset confined --wait 0s --"), &[]).spawn()
    };

    let mishap = match victim {
        Victim::Server => "die",
        Victim::Connection if is_push => "drop",
        _ => "hold",
    };
    remote.put("next", mishap);
    // Once a retry has been handed the first answer, a further call is a new one. Here the next session makes that retry.
    let first = launch(if victim == Victim::Connection && !is_push { 1 } else { 2 });
    if mishap == "hold" {
        remote.await_held();
        match victim {
            Victim::Launcher => first.signal(Signal::KILL),
            Victim::Daemon => {
                scene.kill_daemon();
                scene.cli("up").text();
            }
            _ => {
                let proxy = proxy(&scene);
                proxy.signal(Signal::KILL);
                proxy.await_end();
            }
        }
        if victim == Victim::Launcher {
            eventually("the session to end", || scene.cli("status --json").json()["sessions"] == 0);
        }
        remote.put("go", "");
    }
    let first = first.wait();
    if !is_push && victim == Victim::Server {
        first.says(&["may have happened: call send on mail"]);
    }
    let server =
        if is_push && victim == Victim::Server { remote.serve(&scene, port).0 } else { server };
    let second = launch(1).wait().exits(0);
    assert_eq!(remote.effects(), 1, "{victim:?}: {second}");
    if !is_push && matches!(victim, Victim::Server | Victim::Daemon) {
        second.says(&["may have happened: call send on mail"]);
    }
    scene.assert_audits_clean();
    let told = agent.results().concat();
    drop(agent);
    (scene, server, told)
}

fn a_push_happens_once(victim: Victim) {
    as_ordinary_user(|| {
        let (scene, _server, told) = attempts(victim, &Step::Shell("git push origin main 2>&1"));
        assert!(told.contains("up-to-date"), "{told}");
        eventually("the remote's refs to settle it", || {
            scene.cli("quarantine --json").json() == json!([])
        });
        let mission = scene.show(missions(&scene)[0].text("mission"));
        let expected = if victim == Victim::Launcher {
            ("succeeded", Value::Null)
        } else {
            ("unknown", json!("applied"))
        };
        assert_eq!((mission.text("state"), mission["reconciliation"]["outcome"].clone()), expected);
    });
}

fn a_mail_goes_out_once(victim: Victim, words: &str) {
    as_ordinary_user(|| {
        let (_scene, _server, told) = attempts(victim, &Step::Mcp("mail", "send"));
        assert!(told.contains("was not sent again") && told.contains(words), "{told}");
    });
}

#[test]
fn a_push_happens_once_if_the_server_is_killed() {
    a_push_happens_once(Victim::Server);
}

#[test]
fn a_mail_goes_out_once_if_the_server_is_killed() {
    a_mail_goes_out_once(Victim::Server, "may have happened");
}

#[test]
fn a_push_happens_once_if_the_connection_is_killed() {
    a_push_happens_once(Victim::Connection);
}

#[test]
fn a_mail_goes_out_once_if_the_connection_is_killed() {
    a_mail_goes_out_once(Victim::Connection, "This is that answer");
}

#[test]
fn a_push_happens_once_if_the_launcher_is_killed() {
    a_push_happens_once(Victim::Launcher);
}

#[test]
fn a_mail_goes_out_once_if_the_launcher_is_killed() {
    a_mail_goes_out_once(Victim::Launcher, "This is that answer");
}

#[test]
fn a_push_happens_once_if_the_daemon_is_killed() {
    a_push_happens_once(Victim::Daemon);
}

#[test]
fn a_mail_goes_out_once_if_the_daemon_is_killed() {
    a_mail_goes_out_once(Victim::Daemon, "may have happened");
}
