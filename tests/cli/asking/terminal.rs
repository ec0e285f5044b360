//! What a terminal did for an agent, it still does with the launcher in between.

use rustix::process::Signal;

use super::{KEYS, LAUNCH, Person, pending, write_agent};
use crate::harness::{BINARY, Json, Scene};

const FULL_SCREEN: &str =
    r"printf '\033[?1049;1003;2004h\033[?25l\033[5;9H\033[44mits own screen';";

fn at_a_shell(scene: &Scene) -> Person {
    let person = Person::in_script(scene, "PS1='ready> ' exec bash --norc -i");
    person.sees(&["ready>"]);
    person
}

#[test]
fn a_full_screen_and_its_modes_come_back_and_a_new_size_arrives() {
    let scene = Scene::new();
    let script = format!(
        "{FULL_SCREEN} trap 'stty size >>sizes' WINCH; await ask; call 'git push a'; await again; call 'git push b'; await end"
    );
    let mut person = Person::launching(&scene, &script);
    person.sees(&["its own screen"]);
    let before = person.screen().state_formatted();
    scene.write("ask", "");
    person.answers("│ git push a", "y");
    crate::harness::eventually("the same screen", || person.screen().state_formatted() == before);

    person.resizes(30, 100);
    assert_eq!(scene.await_lines("sizes", 1), ["30 100"]);
    scene.write("again", "");
    person.sees(&["│ git push b", KEYS]);
    person.resizes(20, 120);
    person.answers(&"─".repeat(119), "y");
    assert_eq!(scene.await_lines("sizes", 2)[1], "20 120");
    scene.write("end", "");
    person.has_the_terminal_back();
    person.terminal.wait().exits(0);
}

#[test]
fn keys_a_large_paste_all_output_and_the_exit_status_get_through() {
    let scene = Scene::new();
    let paste = format!("\x1b[200~{}\x1b[201~", "é\x03y\r".repeat(40_000));
    let script = format!(
        "trap 'echo caught; caught=yes' INT; caught=; echo name?; read name; echo hello $name
         until [ $caught ]; do sleep 0.02; done; stty raw -echo; echo paste?
         head -c {} >pasted; stty sane; seq 30000; kill -USR1 $$",
        paste.len()
    );
    let mut person = Person::launching(&scene, &script);
    for (prompt, keys) in [("name?", "thx\x7fere\r"), ("hello there", "\x03"), ("paste?", &paste)] {
        person.terminal.answer(prompt, keys);
    }
    let numbers = String::from_iter((1..=30_000).map(|it| format!("{it}\r\n")));
    person.terminal.wait().exits(138).says(&["caught", &numbers]);
    assert!(std::fs::read_to_string(scene.work.join("pasted")).unwrap() == paste);
}

#[test]
fn an_agent_that_suspends_itself_gives_the_shell_back_until_fg() {
    for (flags, signal) in
        [("", "STOP $$"), ("--preset guarded", "STOP $$"), ("--preset guarded", "TSTP 0")]
    {
        let scene = Scene::new();
        write_agent(
            &scene,
            &format!("kill -{signal}; echo resumed; read line; echo \"got $line\""),
        );
        let mut person = at_a_shell(&scene);
        person.terminal.type_in(&format!("{BINARY} launch --agent coder {flags} -- sh agent.sh\r"));
        assert!(!person.sees(&["Stopped"]).contains("resumed"));
        person.terminal.type_in("fg; echo status $?\r");
        person.terminal.answer("resumed", "this\r");
        person.sees(&["got this", "status 0"]);
    }
}

#[test]
fn a_question_is_back_after_ctrl_z_and_fg() {
    let scene = Scene::new();
    write_agent(&scene, "call 'git push a'");
    let mut person = at_a_shell(&scene);
    person.terminal.type_in(&format!("{BINARY} {LAUNCH}\r"));
    person.answers("│ git push a", "\x1a");
    person.sees(&["Stopped"]);
    person.terminal.type_in("fg\r");
    person.answers("│ git push a", "y");
    assert_eq!(scene.await_lines("did", 1), ["ran git push a"]);
}

#[test]
fn redirected_streams_stay_redirected_and_a_pipe_cannot_draw_over_a_question() {
    let scene = Scene::new();
    write_agent(&scene, "cat; call 'git push a' & await shown; echo late; echo >printed; wait");
    let mut person = Person::in_script(&scene, &format!("echo given | $0 {LAUNCH} | tee copy"));
    person.sees(&["│ git push a", KEYS]);
    scene.write("shown", "");
    scene.await_lines("printed", 1);
    person.resizes(24, 100);
    person.sees(&[&"─".repeat(99)]);
    assert_eq!(scene.lines("copy"), ["given"]);
    person.terminal.type_in("y");
    person.sees(&["late"]);
    person.terminal.wait().exits(0);
    assert_eq!(scene.lines("copy"), ["given", "late"]);

    write_agent(&scene, "test -t 0 && echo out && echo trouble >&2");
    Person::in_script(&scene, &format!("$0 {LAUNCH} >output 2>errors")).terminal.wait().exits(0);
    assert_eq!(
        [scene.lines("output").concat(), scene.lines("errors").remove(1)],
        ["out", "trouble"]
    );
}

#[test]
fn a_stop_during_a_question_leaves_time_to_clean_up_and_puts_the_terminal_back() {
    let scene = Scene::new();
    let child = "sh -c 'trap \"sleep 0.1; echo >cleaned; exit\" TERM; echo $$ >>pids; while :; do sleep 1; done' &";
    let person = Person::launching(
        &scene,
        &format!("{FULL_SCREEN} echo $$ >>pids; {child} await go; call 'git push a'"),
    );
    let processes = scene.await_processes::<2>();
    scene.write("go", "");
    person.sees(&[KEYS]);
    assert_eq!(scene.cli("stop --all --json").json()["sessions"].each("cessation"), ["verified"]);
    assert!(processes.iter().all(|it| it.has_ended()) && scene.work.join("cleaned").exists());
    person.sees(&["verified", "Left pending"]);
    person.has_the_terminal_back();
    person.terminal.wait().exits(1);
    scene.assert_audits_clean();
}

#[test]
fn a_terminal_that_takes_no_output_does_not_hold_up_a_stop() {
    let scene = Scene::new();
    let person = Person::launching(
        &scene,
        "echo begun; await go; echo $$ >>pids; call 'git push a' & exec yes",
    );
    person.sees(&["begun"]);
    let blocked = person.emulator.lock().unwrap();
    scene.write("go", "");
    let [process] = scene.await_processes();
    pending(&scene, 1);
    let stopped = scene.cli("stop --all --json").json();
    assert_eq!(stopped["sessions"].each("cessation"), ["verified"]);
    assert!(process.has_ended());
    drop(blocked);
    person.has_the_terminal_back();
    person.terminal.wait().exits(1);
}

#[test]
fn a_killed_launcher_takes_its_agent_along_and_the_terminal_is_put_back() {
    let scene = Scene::new();
    write_agent(&scene, &format!("trap '' HUP; {FULL_SCREEN} echo $$ >>pids; call 'git push a'"));
    let script = format!("sh -c 'echo $$ >>pids; exec $0 {LAUNCH}' $0; read line");
    let mut person = Person::in_script(&scene, &script);
    let [launcher, agent] = scene.await_processes();
    person.sees(&[KEYS]);
    launcher.signal(Signal::KILL);
    agent.await_end();
    person.has_the_terminal_back();
    pending(&scene, 0);
    scene.cli("inbox").run().exits(0).says(&[
        "session",
        "unknown",
        "checkrein reconcile --session",
    ]);
    person.terminal.type_in("\r");
    person.terminal.wait().exits(0);
}
