//! Signals, job control, stops and crashes.

use std::os::unix::process::ExitStatusExt;

use checkrein::adapters::os::procfs::Stat;
use rustix::process::{Pid, Signal, kill_process_group};

use crate::harness::{BINARY, HOLD, Json, Process, STUBBORN, Scene, eventually};

/// Real-time signals queue, so each one that arrives is counted. TERM ends it.
const COUNTER: &str = "
import signal
caught = [signal.SIGRTMIN, signal.SIGRTMIN + 1, signal.SIGTERM]
signal.pthread_sigmask(signal.SIG_BLOCK, caught)
print('ready', flush=True)
while (got := signal.sigwait(caught)) != signal.SIGTERM:
    print(got - signal.SIGRTMIN, flush=True)
raise SystemExit(9)";

#[test]
fn each_signal_reaches_the_command_once_whether_sent_to_exec_or_to_its_group() {
    let scene = Scene::new();
    let running = scene
        .program("setsid")
        .args([BINARY, "exec", "--yes", "--", "python3", "-c", COUNTER])
        .spawn();
    running.await_text("ready");
    let send = |signal: &str, to: &str| {
        scene.with_exec(&format!("kill -s {signal} -- {to}{}", running.pid())).text()
    };
    send("RTMIN", "-");
    running.await_text("0\n");
    // A second copy of the first would be passed on before this one.
    send("RTMIN+1", "");
    running.await_text("1\n");
    running.signal(Signal::TERM);
    assert_eq!(running.wait().exits(9).text(), "ready\n0\n1\n");
}

#[test]
fn exec_dies_of_the_signal_that_killed_its_command_and_a_kill_of_exec_is_no_unknown() {
    let scene = Scene::new();
    let running = scene.program("setsid").args([BINARY, "exec", "--yes"]).shell(HOLD).spawn();
    scene.await_processes::<1>();
    kill_process_group(Pid::from_raw(running.pid() as i32).unwrap(), Signal::TERM).unwrap();
    assert_eq!(running.wait().status.signal(), Some(15));
    assert_eq!(scene.last_receipt()["result"]["signal"], 15);

    scene.write("pids", "");
    let running = scene.cli("exec --yes").shell(STUBBORN).spawn();
    let processes = scene.await_processes::<2>();
    running.signal(Signal::KILL);
    processes.iter().for_each(|it| it.await_end());
    let ended = scene.await_past("running", scene.last_receipt().text("mission"));
    assert_eq!(
        (ended.text("state"), &ended["receipts"][0]["result"]["signal"]),
        ("failed", &9.into())
    );
}

#[test]
fn a_shell_can_suspend_and_continue_it() {
    let scene = Scene::new();
    let shell = ["--default-signal", "setsid", "--ctty", "bash", "--norc", "-i"];
    let mut terminal = scene.program("env").args(shell).env("PS1", "prompt> ").on_terminal(200);
    terminal.answer(
        "prompt> ",
        &format!("{BINARY} exec --yes -- sh -c 'echo $$ >> pids; read line; exit $line'\n"),
    );
    let [command] = scene.await_processes();
    terminal.type_in("\x1a");
    terminal.answer("Stopped", "echo status $?; fg; exit\n");
    eventually("the command to go on", || !Stat::of(command.pid).unwrap().suspended);
    terminal.type_in("6\n");
    terminal.wait().exits(6).says(&["status 148"]);
}

#[test]
fn a_stop_ends_one_command_with_evidence_and_spares_its_neighbour() {
    let scene = Scene::new();
    let stopped = scene.cli("exec --yes").shell(STUBBORN).spawn();
    let processes = scene.await_processes::<2>();
    let mission = scene.last_receipt().text("mission").to_owned();
    let mut neighbour = scene.cli("exec --yes").shell(HOLD).spawn();
    scene.await_lines("pids", 3);
    scene.cli(&format!("stop {mission}")).run().exits(0).says(&["no descendant left"]);
    assert!(processes.iter().all(|it| it.has_ended()) && neighbour.is_running());
    stopped.wait().exits(121).says(&["was stopped"]);

    // With the daemon frozen, a stop of everything still reaches it.
    let command = Process::find(scene.lines("pids")[2].parse().unwrap()).unwrap();
    let daemon = scene.daemon().unwrap();
    daemon.signal(Signal::STOP);
    scene.cli("stop --all").run().exits(4).says(&["1 running command"]);
    assert!(command.has_ended());
    daemon.signal(Signal::CONT);
    neighbour.wait().exits(121);
    scene.cli("exec --yes -- true").run().exits(125);
    scene.assert_audits_clean();
}

#[test]
fn a_crash_of_the_daemon_is_unknown_and_keeps_every_later_command_out() {
    let scene = Scene::new();
    let pay = || scene.cli("exec --yes --key pay").shell(HOLD);
    let running = pay().spawn();
    let [command] = scene.await_processes();
    scene.kill_daemon();
    running.wait().exits(122);
    assert!(command.has_ended());
    pay().run().exits(122).says(&["nothing is run again", "unknown"]);
    scene.cli("exec --yes -- true").run().exits(125).says(&["quarantined", "reconcile"]);
    let account = scene.last_receipt().text("account").to_owned();
    let settled =
        scene.cli(&format!("reconcile {account} --outcome not-applied --note looked")).text();
    assert!(!settled.contains("--remaining"));
    scene.cli("exec --yes -- true").run().exits(0);
    assert_eq!(scene.effects(), 1);
    assert_eq!(scene.home.join("run/attached").read_dir().unwrap().count(), 0);
    scene.assert_audits_clean();
}
