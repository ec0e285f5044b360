//! Being told of what needs a person, and following the log through a restart.

use std::sync::mpsc;

use serde_json::Value;

use crate::harness::fixture::{Fixture, ok};
use crate::harness::{HOLD, Json, Scene, eventually, shell_mission};

pub fn notices(scene: &Scene, count: usize) -> Value {
    scene
        .await_lines("told", count)
        .iter()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .collect()
}

/// A command that takes each notice, unless there is a file named `broken`.
pub fn receiver(scene: &Scene) -> String {
    format!(
        "[notify]\ncommand = ['sh', '-c', 'cd \"$0\" && ! test -e broken && cat >> told', {:?}]\n",
        scene.work
    )
}

#[test]
fn a_command_hears_of_each_thing_and_loses_none_to_its_own_failure_or_a_crash() {
    let scene = Scene::new();
    scene.configure(receiver(&scene));
    scene.enroll_site();
    scene.grant("--for 1h");
    scene.write("broken", "");
    let mut mission = shell_mission(&["true"]);
    mission["title"] = "\"; touch owned; $(touch owned)\n".into();
    let waiting = scene.propose(&mission);
    eventually("the failure to show", || {
        scene.cli("doctor").run().text().contains("did not take a notice")
    });
    scene.start(&shell_mission(&[HOLD]));
    scene.await_lines("counter", 1);
    scene.kill_daemon();
    std::fs::remove_file(scene.work.join("broken")).unwrap();
    scene.cli("stop --all").run();
    let told = notices(&scene, 3);
    assert_eq!(told.each("kind"), ["waiting", "quarantined", "halted"]);
    assert_eq!(
        (&told[0]["subject"], &told[0]["untrusted"]),
        (&waiting["mission"], &mission["title"])
    );
    assert!(!scene.work.join("owned").exists() && !scene.home.join("owned").exists());

    eventually("the cursor to be saved", || {
        std::fs::read_to_string(scene.home.join("notify/command"))
            .unwrap()
            .ends_with(&format!(" {}\n", told[2]["position"]))
    });
    scene.cli("down").text();
    let later = scene.propose(&mission);
    assert_eq!(notices(&scene, 4)[3]["subject"], later["mission"]);
}

#[test]
fn a_webhook_that_hangs_delays_nothing_and_hears_that_no_work_is_taken() {
    let (scene, (tell, told), (release, held)) =
        (Scene::new(), mpsc::channel(), mpsc::channel::<()>());
    let held = std::sync::Mutex::new(held);
    let hook = Fixture::streaming(move |request, _, stream| {
        tell.send(serde_json::from_slice::<Value>(&request.body).unwrap()).ok()?;
        let _ = held.lock().unwrap().recv();
        std::io::Write::write_all(stream, &ok("text/plain", "")?).ok()
    });
    let settings = format!("[notify]\nurl = '{}hook'", hook.url);
    scene.configure(&settings);
    scene.enroll_site();
    scene.grant("--for 1h");
    let waiting = scene.propose(&shell_mission(&["true"]));
    let next = || crate::harness::within_patience(|| told.try_recv().ok()).unwrap();
    assert!(
        next().text("text").contains(&format!("checkrein review {:.10}", waiting.text("mission")))
    );
    scene.cli(&format!("start {} --wait", scene.approve(&waiting))).text();
    scene.cli("down").text();
    drop(release);
    scene.configure(format!("log_quota = 1\n{settings}"));
    scene.cli("up").text();
    let halted = next();
    assert_eq!([halted.text("kind"), halted.text("about")], ["halted", "runtime"]);
}

#[test]
fn a_follower_that_reconnects_misses_no_event_and_repeats_none() {
    let scene = Scene::with_site();
    let following = scene.cli("log --follow --reconnect --json").spawn();
    following.await_text("grant-issued");
    scene.kill_daemon();
    following.await_text("Waiting for it");
    scene.cli("stop --all").text();
    scene.cli("down").text();
    scene.cli("resume").text();
    following.await_text("dispatch-resumed");
    let printed = following.printed();
    let followed: Value =
        printed.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()).collect();
    assert_eq!(followed, scene.cli("log --json").json());
}
