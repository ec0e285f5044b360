//! Commands that end by themselves.

use checkrein_adapters::Turn;
use std::fs;
use std::io::Write;

use checkrein_adapters::process_limits::{ARGV_BYTES_MAX, ITEM_BYTES_MAX};
use checkrein_events::event::Outcome::{Failed, NotSent, Succeeded};
use rustix::process::{WaitOptions, wait};
use serde_json::json;

use crate::scene::{Scene, between_turns, is_running, pids, state, until, work};

pub async fn the_exit_decides_the_outcome() {
    let scene = Scene::new().await;
    for (script, outcome, evidence, exit_code, signal) in [
        ("cat", Succeeded, "exited with status 0", Some(0), None),
        ("exit 7", Failed, "exited with status 7", Some(7), None),
        ("ulimit -c 0; kill -SEGV $$", Failed, "killed by signal 11 (SIGSEGV)", None, Some(11)),
        ("kill 0", Failed, "killed by signal 15 (SIGTERM)", None, Some(15)),
    ] {
        let turn = scene.shell(script).await;
        let (reply, _) = scene.run(&turn).await;
        assert_eq!((reply.outcome, &*reply.evidence), (outcome, evidence));
        assert_eq!(reply.result, Some(json!({"exit_code": exit_code, "signal": signal})));
        scene.connection.stop(work(&turn)).await;
        assert!(scene.ceased(work(&turn)).await.ends_with("no descendant left"));
        scene.ceased(between_turns(&turn)).await;
    }
}

pub async fn a_program_that_cannot_run_is_not_sent_and_says_why() {
    let scene = Scene::new().await;
    scene.script("windows.sh", "#!/bin/sh\r\ntrue\r\n");
    fs::write(scene.dir.join("plain"), "true").unwrap();
    for (program, reason) in [
        ("no-such-program", "not found on PATH"),
        ("echo hello", "no shell is implied"),
        ("windows.sh", "write `./windows.sh`"),
        ("./windows.sh", "interpreter was not found"),
        ("./absent", "it was not found"),
        ("./plain", "not executable"),
    ] {
        let turn = scene.turn(json!({"argv": [program]})).await;
        let (reply, _) = scene.run(&turn).await;
        assert!(reply.outcome == NotSent && reply.evidence.contains(reason), "{reply:?}");
        scene.ceased(work(&turn)).await;
    }

    let scene = Scene::with_warden(&["/no/such/warden"]).await;
    let (reply, _) = scene.run(&scene.shell("true").await).await;
    assert!(reply.outcome == NotSent && reply.evidence.contains("cannot start a warden"));
}

pub async fn output_of_any_bytes_and_size_arrives_whole() {
    let scene = Scene::new().await;
    let bytes: Vec<u8> = (0..5_000_000_u32).map(|n| (n ^ (n >> 11)) as u8).collect();
    fs::write(scene.dir.join("bytes"), &bytes).unwrap();
    let (reply, output) = scene.run(&scene.shell("cat bytes >&2 & cat bytes; wait").await).await;
    assert_eq!(reply.outcome, Succeeded);
    assert!(*output.stdout.borrow() == bytes && *output.stderr.borrow() == bytes);
}

pub async fn the_largest_argv_runs() {
    let scene = Scene::new().await;
    let item = "x".repeat(ITEM_BYTES_MAX);
    let mut argv = vec![item.as_str(); ARGV_BYTES_MAX / ITEM_BYTES_MAX];
    argv.insert(0, "echo");
    let (reply, output) = scene.run(&scene.turn(json!({"argv": argv})).await).await;
    assert_eq!(reply.outcome, Succeeded);
    assert!(output.text() == argv[1..].join(" ") + "\n");
}

pub async fn a_command_inherits_nothing_by_accident() {
    let own = std::env::current_exe().unwrap();
    let untidy = r#"trap '' HUP INT TERM USR1; exec "$0" --as-warden 7</dev/null"#;
    let scene = Scene::with_warden(&["/bin/sh", "-c", untidy, own.to_str().unwrap()]).await;
    let output = async |argv: &[&str]| scene.run(&scene.turn(json!({"argv": argv})).await).await.1;

    let signals = output(&["cat", "/proc/self/status"]).await.text();
    assert!(
        signals.contains("SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n"),
        "{signals}"
    );
    // The fourth is the one that `ls` reads the listing through.
    assert_eq!(output(&["ls", "/proc/self/fd"]).await.text(), "0\n1\n2\n3\n");
    assert_eq!(output(&["readlink", "/proc/self/fd/0"]).await.text(), "/dev/null\n");
    let ids = pids(&output(&["cut", "-d ", "-f1,4-6", "/proc/self/stat"]).await.text());
    let [pid, warden, group, session] = ids[..] else { panic!("{ids:?}") };
    assert_eq!((group, session), (pid, warden));
}

pub async fn many_turns_leave_no_zombie_or_descriptor() {
    let scene = Scene::new().await;
    let descriptors = || fs::read_dir("/proc/self/fd").unwrap().count();
    let first = scene.turn(json!({"argv": ["true"]})).await;
    scene.run(&first).await;
    let before = descriptors();
    for _ in 0..100 {
        let (reply, _) = scene.run(&scene.turn(json!({"argv": ["true"]})).await).await;
        assert_eq!(reply.outcome, Succeeded);
    }
    until(|| descriptors() <= before).await;
    // Memory is bounded, so the first has been forgotten.
    scene.unknowable(work(&first)).await;
    drop(scene);
    assert_eq!(wait(WaitOptions::NOHANG).err(), Some(rustix::io::Errno::CHILD));
}

async fn warden_of(scene: &Scene, change: impl FnOnce(&mut Turn)) -> i32 {
    let mut turn = scene.shell("echo $PPID").await;
    change(&mut turn);
    scene.run(&turn).await.1.pids().await[0]
}

pub async fn a_warden_that_had_secrets_serves_only_the_same_mission_and_then_leaves() {
    let scene = Scene::new().await;
    let mission = scene.shell("true").await.mission;
    let first = warden_of(&scene, |turn| turn.mission = mission).await;
    assert_eq!(warden_of(&scene, |turn| turn.mission = mission).await, first);
    assert_ne!(warden_of(&scene, |_| {}).await, first);
    until(|| state(first).is_none()).await;
}

pub async fn wardens_come_even_if_their_parent_is_killed_or_has_threads() {
    for flag in ["--as-warden", "--as-warden-with-a-thread"] {
        let scene = Scene::with_warden(&["/proc/self/exe", flag]).await;
        let kill = "parent=$(cut -d' ' -f4 /proc/$PPID/stat); echo $parent; kill -KILL $parent";
        let (reply, output) = scene.run(&scene.shell(kill).await).await;
        assert_eq!(reply.outcome, Succeeded);
        let parent = output.pids().await[0];
        until(|| !is_running(parent)).await;
        assert_eq!(scene.run(&scene.shell("true").await).await.0.outcome, Succeeded);
    }
}

pub async fn a_warden_takes_the_order_of_the_first_release() {
    let (mut socket, theirs) = std::os::unix::net::UnixStream::pair().unwrap();
    let mut warden = std::process::Command::new("/proc/self/exe");
    let warden = warden.arg("--as-warden").stdin(std::os::fd::OwnedFd::from(theirs));
    let order = json!({"argv": ["/bin/echo", "old"], "root": "/", "cwd": null, "search_path": {"Unix": []}, "environment": [], "will": null});
    writeln!(socket, "{order}").unwrap();
    assert_eq!(warden.output().unwrap().stdout, b"old\n");
    socket.set_nonblocking(true).unwrap();
    let report =
        serde_json::Deserializer::from_reader(socket).into_iter::<serde_json::Value>().next();
    assert_eq!(report.unwrap().unwrap()["Ran"]["exit"], json!({"Status": 0}));
}
