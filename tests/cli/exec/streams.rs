//! The command's input and output, and what its receipt keeps of them.

use serde_json::json;

use crate::harness::Scene;

fn sha256(scene: &Scene, printed: &str) -> String {
    format!("sha256:{}", &scene.with_exec(&format!("{printed} | sha256sum")).text()[..64])
}

#[test]
fn input_arrives_and_the_receipt_has_its_digest() {
    let scene = Scene::new();
    let digest = sha256(&scene, "seq 200000");
    let through_socket = r#"python3 -c "
import os, socket, subprocess
ours, theirs = socket.socketpair()
command = subprocess.Popen([*os.environ['X'].split(), 'sha256sum'], stdin=theirs)
ours.sendall(open('numbers', 'rb').read()); ours.close(); command.wait()""#;
    for (script, from) in [
        ("seq 200000 | $X sha256sum", "pipe"),
        ("seq 200000 >numbers; $X sha256sum <numbers", "file"),
        (through_socket, "pipe"),
    ] {
        assert!(scene.assert_transparent(script).starts_with(&digest[7..]));
        assert_eq!(
            scene.last_receipt()["result"]["input"],
            json!({"from": from, "bytes": 1_288_895, "digest": digest})
        );
    }
}

#[test]
fn input_that_the_command_does_not_read_is_left_for_the_next() {
    let scene = Scene::new();
    scene.assert_transparent("seq 3 | while read line; do $X echo $line; done; yes | $X head -1");
    scene.assert_transparent("seq 5 >five; { $X head -2; echo then; cat; } <five");
    assert_eq!(scene.assert_transparent("seq 3 | { $X sh -c 'read first'; cat; }"), "2\n3\n");
    assert_eq!(scene.last_receipt()["result"]["input"]["digest"], sha256(&scene, "echo 1"));
}

#[test]
fn commands_that_share_a_pipe_or_nest_get_each_byte_once() {
    let scene = Scene::new();
    let worker = |name: &str| {
        format!(
            "$X sh -c 'touch {name}; until [ -e a -a -e b ]; do sleep 0.1; done; dd bs=2 status=none' <&0 &"
        )
    };
    let shared = format!("rm -f a b; seq 9 | {{ {} {} wait; }} | sort", worker("a"), worker("b"));
    assert_eq!(scene.assert_transparent(&shared).lines().count(), 9);
    scene.assert_transparent(
        "seq 3 | $X $X sh -c 'while read line; do echo $line; sleep 0.08; done'",
    );
}

#[test]
fn output_that_a_stop_keeps_from_its_reader_is_no_success() {
    let scene = Scene::new();
    let script = "mkfifo go; { $X sh -c 'head -c 100000 /dev/zero; echo $$ > pids'; echo $? > status; } | cat go";
    let running = scene.with_exec(script).spawn();
    let pid = scene.await_lines("pids", 1)[0].parse().unwrap();
    crate::harness::eventually("the command to be reaped", || {
        crate::harness::Process::find(pid).is_none()
    });
    scene.cli("stop --all").text();
    assert_eq!(scene.await_lines("status", 1), ["121"]);
    assert!(scene.last_receipt()["evidence"].to_string().contains("never reached its reader"));
    scene.write("go", "");
    running.wait();
}

#[test]
fn live_output_is_untouched_and_only_the_stored_copy_is_masked() {
    let scene = Scene::new();
    for destination in ["| cat", ">out; cat out", ">>out; tail -1 out"] {
        let script =
            format!("export API_TOKEN=hunter22; $X sh -c 'echo is $API_TOKEN' {destination}");
        assert_eq!(scene.assert_transparent(&script), "is hunter22\n");
        assert_eq!(scene.last_receipt()["stdout"]["text"], "is [masked]\n");
    }
    for destination in ["| cksum", ">out; cksum out"] {
        scene.assert_transparent(&format!("$X seq 1000000 {destination}"));
        let kept = &scene.last_receipt()["stdout"];
        assert_eq!(
            (&kept["bytes"], &kept["omitted_bytes"]),
            (&json!(6_888_896), &json!(6_888_896 - (1 << 20)))
        );
        assert!(kept["text"].as_str().unwrap().ends_with("999999\n1000000\n"));
    }
}

#[test]
fn output_keeps_its_order_its_file_and_its_broken_pipe() {
    let scene = Scene::new();
    scene.assert_transparent(
        "$X sh -c 'for i in $(seq 200); do echo out $i; echo error $i >&2; done' 2>&1 | cat",
    );
    scene.assert_transparent(
        r#"$X python3 -c 'import os; os.write(1, b"abc"); os.pwrite(1, b"X", 0)' >file; cat file"#,
    );
    assert_eq!(scene.assert_transparent("$X yes | head -1; echo ${PIPESTATUS[0]}"), "y\n141\n");
    // The reader sees the end as soon as the command closes its output.
    scene.assert_transparent(
        "rm -f go; mkfifo go; $X sh -c 'exec >&-; cat go >&2' | { cat; echo seen >go; }",
    );
}

#[test]
fn a_terminal_is_the_commands_own_and_the_question_leaves_piped_input_alone() {
    let scene = Scene::new();
    scene.write("ask.sh", "test -t 1 && printf 'Passphrase: ' >/dev/tty && read -r word </dev/tty && echo $word $(cat) >answer");
    let script = format!("echo piped | {} exec -- sh ask.sh", crate::harness::BINARY);
    let mut terminal =
        scene.program("setsid").args(["--ctty", "sh", "-c", &script]).on_terminal(100);
    terminal.answer("Approve and run this?", "y\n");
    terminal.answer("Passphrase: ", "sesame\n");
    terminal.wait().exits(0).says(&["checkrein: receipt"]);
    assert_eq!(scene.lines("answer"), ["sesame piped"]);
    assert!(!scene.last_receipt().to_string().contains("sesame"));
}

#[test]
fn run_warns_of_input_that_it_does_not_pass_on_and_lends_its_own_state() {
    let scene = Scene::new();
    let script = "(umask 077; ulimit -Sn 700; checkrein up) >/dev/null; umask 002; ulimit -Sn 300
        echo new | nice -n 4 checkrein run --yes -- sh -c 'echo state $(umask) $(ulimit -Sn) $(($(nice) - BASE)) $(cat) $CHECKREIN_CALLER.'";
    let script =
        format!("export BASE=$(nice); {}", script.replace("checkrein", crate::harness::BINARY));
    scene
        .with_exec(&script)
        .run()
        .exits(0)
        .says(&["state 0002 300 4 .", "standard input is not passed on"]);
    assert!(scene.cli("run --yes -- true").piped_input().run().exits(0).stderr.is_empty());
}
