//! Commands that end by themselves.

use std::fs;

use checkrein_adapters::process_limits::{ARGV_BYTES_MAX, ITEM_BYTES_MAX};
use checkrein_events::event::Outcome::{Failed, NotSent, Succeeded};
use rustix::process::{WaitOptions, wait};
use serde_json::json;

use crate::scene::{Scene, between_turns, pids, work};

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
    assert_eq!(descriptors(), before);
    assert_eq!(wait(WaitOptions::NOHANG).err(), Some(rustix::io::Errno::CHILD));
    // Memory is bounded, so the first has been forgotten.
    scene.unknowable(work(&first)).await;
}
