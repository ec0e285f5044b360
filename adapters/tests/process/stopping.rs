//! Stops, and the deaths of the warden and the daemon.

use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, Instant};

use checkrein_adapters::{Channel, Observation, Output, Turn, async_trait};
use checkrein_events::event::Outcome;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::join;
use tokio::process::Command;

use crate::scene::{Capture, Scene, between_turns, is_running, pids, state, until, work};

/// Leaves a process in a session of its own whose parent has gone, with its pid in `$detached`.
const DETACH: &str = "detached=$(setsid sh -c 'echo $$; exec sleep 60 >&2' &)";

fn all_reaped(pids: &[i32]) -> bool {
    pids.iter().all(|&pid| state(pid).is_none())
}

pub async fn a_stubborn_tree_is_killed_while_its_output_is_stalled() {
    let scene = Scene::new().await;
    let script = format!("trap '' TERM; {DETACH}; echo $$ $detached; exec env -i yes");
    let turn = scene.shell(&script).await;
    let output = Capture::default();
    output.stalled.set(true);
    let (reply, ()) = join!(scene.connection.send(&turn, &output), async {
        let pids = output.pids().await;
        let began = Instant::now();
        scene.connection.stop(work(&turn)).await;
        for work in [work(&turn), between_turns(&turn)] {
            assert!(matches!(scene.connection.observe(work).await, Observation::Active(_)));
        }
        let evidence = scene.ceased(work(&turn)).await;
        assert!(began.elapsed() >= Duration::from_secs(2) && all_reaped(&pids));
        assert!(
            evidence.starts_with("sent TERM to 2 processes, then KILL to 2 (pids"),
            "{evidence}"
        );
        output.stalled.set(false);
    });
    assert_eq!(reply.outcome, Outcome::Interrupted);
    assert_eq!(reply.result, Some(json!({"exit_code": null, "signal": 9})));
}

pub async fn a_stopped_command_is_interrupted_even_if_it_exits_well() {
    let scene = Scene::new().await;
    let script = "trap 'echo tidied; exit 0' TERM; sh -c 'echo $$; exec sleep 60' & wait";
    let turn = scene.shell(script).await;
    let output = Capture::default();
    let (reply, ()) = join!(scene.connection.send(&turn, &output), async {
        output.pids().await;
        scene.connection.stop(between_turns(&turn)).await;
    });
    assert_eq!(reply.outcome, Outcome::Interrupted);
    assert_eq!(reply.evidence, "after a stop, exited with status 0");
    assert!(output.text().ends_with("tidied\n"));
}

pub async fn a_suspended_command_and_warden_are_woken_to_stop() {
    let scene = Scene::new().await;
    let turn = scene.shell("echo $PPID $$; kill -STOP $PPID $$").await;
    let output = Capture::default();
    let (reply, ()) = join!(scene.connection.send(&turn, &output), async {
        let pids = output.pids().await;
        until(|| pids.iter().all(|&pid| state(pid) == Some('T'))).await;
        scene.connection.stop(work(&turn)).await;
    });
    assert_eq!(reply.evidence, "after a stop, killed by signal 15 (SIGTERM)");
}

pub async fn a_stop_at_any_moment_of_the_start_is_honoured() {
    let scene = Scene::new().await;
    let (connection, output) = (&scene.connection, Capture::default());

    let turn = scene.shell("echo ran").await;
    connection.stop(work(&turn)).await;
    assert_eq!(connection.send(&turn, &output).await.outcome, Outcome::NotSent);

    let turn = scene.shell("echo ran").await;
    let unpolled = connection.send(&turn, &output);
    connection.stop(between_turns(&turn)).await;
    assert_eq!(unpolled.await.outcome, Outcome::NotSent);
    scene.ceased(work(&turn)).await;

    let turn = scene.shell("echo ran").await;
    drop(connection.send(&turn, &output));
    scene.ceased(work(&turn)).await;
    assert_eq!(output.text(), "");

    for step in 0..40 {
        let turn = scene.turn(json!({"argv": ["sleep", "60"]})).await;
        let (reply, ()) = join!(connection.send(&turn, &output), async {
            let moment = Instant::now() + Duration::from_micros(step * 100);
            while Instant::now() < moment {
                tokio::task::yield_now().await;
            }
            connection.stop(work(&turn)).await;
        });
        assert!(matches!(reply.outcome, Outcome::NotSent | Outcome::Interrupted), "{reply:?}");
        scene.ceased(work(&turn)).await;
    }
}

pub async fn leftovers_are_ended_and_named() {
    let scene = Scene::new().await;
    let (reply, output) = scene.run(&scene.shell(&format!("{DETACH}; echo $detached")).await).await;
    let pids = output.pids().await;
    assert!(reply.outcome == Outcome::Succeeded && all_reaped(&pids));
    let left = format!("it left processes behind: sent TERM to 1 process (pid {})", pids[0]);
    assert_eq!(reply.evidence, format!("exited with status 0; {left}"));
}

pub async fn dropping_the_send_ends_the_command() {
    let script = format!("{DETACH}; echo $PPID $$ $detached; exec sleep 60");
    let start_and_drop = async |scene: &Scene, turn: &Turn| {
        let output = Capture::default();
        tokio::select! {
            reply = scene.connection.send(turn, &output) => panic!("{reply:?}"),
            pids = output.pids() => pids,
        }
    };
    let scene = Scene::new().await;
    let turn = scene.shell(&script).await;
    let pids = start_and_drop(&scene, &turn).await;
    assert!(scene.ceased(work(&turn)).await.starts_with("sent TERM to 2 processes"));
    // The warden reports that the command has ended before it exits itself.
    assert!(all_reaped(&pids[1..]));
    until(|| all_reaped(&pids)).await;

    let pids = start_and_drop(&scene, &scene.shell(&script).await).await;
    drop(scene);
    until(|| all_reaped(&pids)).await;
}

pub async fn term_to_the_warden_is_a_stop() {
    let scene = Scene::new().await;
    let (reply, _) = scene.run(&scene.shell("kill $PPID; exec sleep 60").await).await;
    assert_eq!(reply.outcome, Outcome::Interrupted);
}

pub async fn a_killed_warden_leaves_an_unknown_and_the_mark_is_swept() {
    let scene = Scene::new().await;
    let script = format!("{DETACH}; echo $$ $detached; kill -KILL $PPID; exec sleep 60");
    let turn = scene.shell(&script).await;
    let mut bystander = Command::new("sleep");
    bystander.arg("60").env("CHECKREIN_TURN", format!("{}0", turn.receipt)).kill_on_drop(true);
    let mut bystander = bystander.spawn().unwrap();

    let (reply, output) = scene.run(&turn).await;
    assert!(
        reply.outcome == Outcome::Unknown && reply.evidence.contains("without reporting"),
        "{reply:?}"
    );
    let [command, detached] = output.pids().await[..] else { panic!() };
    until(|| !is_running(command) && state(detached) == Some('S')).await;
    assert!(matches!(scene.connection.observe(work(&turn)).await, Observation::Active(_)));
    assert!(is_running(detached));

    scene.connection.stop(work(&turn)).await;
    let evidence = scene.unknowable(work(&turn)).await;
    assert!(evidence.contains(&format!("sent KILL to 1 process (pid {detached})")), "{evidence}");
    assert!(evidence.ends_with("cannot be ruled out"));
    until(|| !is_running(detached)).await;
    scene.unknowable(between_turns(&turn)).await;
    assert!(bystander.try_wait().unwrap().is_none());
    bystander.kill().await.unwrap();

    // It does not count against another mission.
    let other = scene.shell("true").await;
    scene.run(&other).await;
    scene.ceased(between_turns(&other)).await;
}

pub async fn a_killed_daemon_leaves_nothing_running() {
    let scene = Scene::new().await;
    let turn = scene.shell("true").await;
    // It drops the mark and ignores TERM, so only its warden can end it.
    let script = "trap '' TERM; exec env -i /bin/sh -c 'echo $PPID $$; exec /bin/sleep 60'";
    let mut daemon = Command::new("/proc/self/exe");
    daemon.args(["--as-daemon", &turn.receipt.to_string(), script]).env("TMPDIR", &scene.dir);
    let mut daemon = daemon.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let line = BufReader::new(daemon.stdout.take().unwrap()).lines().next_line().await;
    let [warden, command] = pids(&line.unwrap().unwrap())[..] else { panic!() };
    daemon.kill().await.unwrap();

    scene.connection.stop(work(&turn)).await;
    let at_work = format!("the command's warden (pid {warden}) is still at work");
    assert_eq!(scene.connection.observe(work(&turn)).await, Observation::Active(at_work));
    assert!(scene.unknowable(work(&turn)).await.contains("no process has this turn's mark"));
    assert!(all_reaped(&[command]));
}

/// Runs `script` as the turn `receipt`, until this process is killed.
pub async fn act_as_daemon(receipt: &str, script: &str) {
    struct Print;
    #[async_trait(?Send)]
    impl Output for Print {
        async fn write(&self, _: Channel, bytes: &[u8]) {
            std::io::stdout().write_all(bytes).unwrap();
        }
    }
    let scene = Scene::new().await;
    let mut turn = scene.shell(script).await;
    turn.receipt = receipt.parse().unwrap();
    scene.connection.send(&turn, &Print).await;
}
