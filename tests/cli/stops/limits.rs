//! Stopping under a low limit on open files, and on a system that hides processes.

use serde_json::{Value, json};

use crate::harness::{BINARY, HOLD, Json, Process, Scene, Wire, eventually, shell_mission};

#[test]
fn with_every_pool_full_under_256_descriptors_stop_all_is_recorded_and_verified() {
    let scene = Scene::new();
    let serve = ["-c", "ulimit -n 256; exec \"$0\" serve", BINARY];
    let daemon = scene.program("sh").args(serve).spawn();
    daemon.await_text("Serving");

    // Accounts are set to work until one is refused.
    let at_work = (0..64).position(|number| {
        let account = format!("site{number}");
        scene.cli(&format!("enroll {account} --adapter process --set dir=.")).text();
        scene.cli(&format!("grant {account} --allow exec --for 1h")).text();
        let mut mission = shell_mission(&[HOLD]);
        mission["account"] = account.into();
        let id = scene.approve(&scene.propose(&mission));
        let started = scene.cli(&format!("start {id} --json")).run().json();
        started["error"]["code"] == "busy"
    });
    let pids = scene.await_lines("pids", at_work.expect("an account is refused"));
    let commands =
        Vec::from_iter(pids.iter().map(|pid| Process::find(pid.parse().unwrap()).unwrap()));

    // Far more clients than there are descriptors, which stay for as long as the daemon lets them.
    let stay = |side, agent| {
        let mut wire = Wire::open(&scene, side).hello(agent);
        wire.call("grants", json!({})).get("reply").is_some().then_some(wire)
    };
    let operators = Vec::from_iter((0..300).filter_map(|_| stay("operator", None)));
    let agents = Vec::from_iter((0..300).filter_map(|_| stay("agent", Some("coder"))));
    assert!((8..64).contains(&operators.len()) && (8..64).contains(&agents.len()));
    let silent = Vec::from_iter((0..100).map(|_| Wire::open(&scene, "agent")));

    let stopped = scene.cli("stop --all --json").json();
    assert_eq!(stopped["recorded"], true);
    assert_eq!(stopped["stops"].each("cessation"), vec!["verified"; commands.len()]);
    assert!(commands.iter().all(Process::has_ended));
    assert!(!daemon.printed().contains("Too many open files"), "{}", daemon.printed());

    drop((operators, agents, silent));
    eventually("room", || scene.cli("audit --json").run().json()["ok"] == true);
}

#[test]
fn a_process_that_proc_hides_is_stopped_too() {
    let scene = Scene::new();
    // Option 4 of `prctl` makes a process not dumpable, as ssh-agent and gpg-agent make themselves.
    let hidden = "import ctypes, os, time\nos.fork()\nctypes.CDLL(None).prctl(4, 0)\n\
                  os.write(os.open('pids', os.O_WRONLY | os.O_APPEND), b'%d\\n' % os.getpid())\ntime.sleep(300)";
    scene.write("hidden.py", hidden);
    scene.write("pids", "");
    let story = r#"
        "$0" run --yes -- /usr/bin/python3 hidden.py >/dev/null 2>&1 &
        until [ "$(wc -l < pids)" = 2 ]; do sleep 0.02; done
        for pid in $(cat pids); do kill -0 "$pid" && ! test -e "/proc/$pid/stat" || exit 9; done
        "$0" stop --all --json
        for pid in $(cat pids); do ! kill -0 "$pid" 2>/dev/null || exit 8; done"#;
    // Unlike `hidepid=2`, this exempts no group, and a user namespace cannot leave the one that is exempt.
    let enter = r#"mount -t proc -o hidepid=ptraceable proc /proc &&
        exec setpriv --bounding-set=-all --inh-caps=-all sh -c "$1" "$0""#;
    let unshare = scene.program("unshare").args(["-Urmpf", "--kill-child", "sh", "-c"]);
    let stopped: Value = unshare.args([enter, BINARY, story]).json();
    assert_eq!(stopped["stops"].each("cessation"), ["verified"], "{stopped}");
}
