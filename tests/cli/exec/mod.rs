//! `exec`. Most tests run one script twice, with and without it in front of the command, and compare.

mod authority;
mod signals;
mod streams;

use serde_json::Value;

use crate::harness::{BINARY, Invocation, Scene};

impl Scene {
    /// A bash script in which `$X` puts `exec` in front of a command.
    fn with_exec(&self, script: &str) -> Invocation {
        let bash = ["--default-signal", "bash", "-c", script];
        self.program("env").args(bash).env("X", format!("{BINARY} exec --yes --"))
    }

    /// What the script prints, which must be the same without `exec`.
    #[track_caller]
    fn assert_transparent(&self, script: &str) -> String {
        let script = format!("exec 2>&1; {script}");
        let (direct, wrapped) =
            (self.with_exec(&script).env("X", "").text(), self.with_exec(&script).text());
        assert_eq!(wrapped, direct, "{script}");
        wrapped
    }

    fn last_receipt(&self) -> Value {
        self.show(self.cli("receipts --limit 1 --json").json()[0]["receipt"].as_str().unwrap())
    }
}

#[test]
fn the_command_has_its_callers_state_even_when_it_starts_the_daemon() {
    let scene = Scene::new();
    let state = "grep -E '^(Umask|SigBlk|SigIgn|Cpus_allowed|NSpgid|NSsid)' /proc/self/status";
    let shown = scene.assert_transparent(&format!(
        r#"umask 027; ulimit -n 300; trap '' USR1 PIPE; exec 7>seven
        $X sh -c 'echo kept >&7; ulimit -n; ls /proc/self/fd'; cat seven
        diff <({state}) <($X {state}) && echo same
        nice -n 3 $X nice; $X ls /proc/self/fd <&-
        diff <(env | grep -v ^_=) <($X env | grep -v '^_=\|^CHECKREIN_TURN') && echo same
        $X printf '%s\n' $'\xff' | od -c; printf 'echo no interpreter' >bare; chmod +x bare; PATH=.:$PATH $X bare"#
    ));
    assert!(shown.contains("kept") && shown.matches("same").count() == 2, "{shown}");
    assert_eq!(
        scene.cli("receipts --limit 2 --json").json()[0]["request"]["arguments"]["argv"][2],
        "\u{fffd}ff"
    );
    scene.assert_audits_clean();
}

#[test]
fn the_status_is_the_commands_and_ours_are_apart() {
    let scene = Scene::new();
    for code in [0, 1, 2, 3, 4, 5, 255] {
        let ran = scene.cli("exec --yes").shell(&format!("exit {code}")).run().exits(code);
        assert_eq!((ran.stdout.len(), ran.stderr.len()), (0, 0));
    }
    scene.write("plain", "");
    for (words, code, said) in [
        ("exec --yes -- ./plain", 126, "not executable"),
        ("exec --yes -- no-such-program", 127, "not found"),
        ("exec --nonsense -- true", 125, "bad_usage"),
        ("--nonsense exec -- true", 125, "bad_usage"),
        ("--json exec", 125, r#""code":"bad_usage""#),
        ("exec --yes --deadline soon -- true", 125, "not a duration"),
    ] {
        assert!(scene.cli(words).run().exits(code).says(&[said]).stdout.is_empty());
    }
    let ran = scene.cli("exec --json --yes echo --json").run().exits(0);
    assert_eq!(ran.stdout, b"--json\n");
    assert_eq!(serde_json::from_slice::<Value>(&ran.stderr).unwrap()["state"], "succeeded");
}

#[test]
fn a_repeated_key_does_nothing_and_gives_the_first_status() {
    let scene = Scene::new();
    let pay =
        || scene.cli("exec --yes --key pay").shell("echo paid >> counter; exit 7").run().exits(7);
    pay();
    pay().says(&["nothing is run again"]);
    scene.cli("exec --yes --key pay -- true").run().exits(125).says(&["key_conflict"]);
    assert_eq!(scene.effects(), 1);
    scene.cli("exec --yes --key absent -- absent").run().exits(127);
    scene.cli("exec --yes --key absent -- absent").run().exits(127).says(&["needs a new key"]);
}

#[test]
fn commands_in_one_directory_run_side_by_side_and_inside_each_other() {
    let scene = Scene::new();
    scene.write("Makefile", "all: a b\na:\n\t@$(X) sh -c 'echo met >meet'\nb:\n\t@$(X) cat meet\n");
    let script = "rm -f meet; mkfifo meet; $X make -j2; $X seq 100000 | $X cat | $X cat | $X wc -l";
    assert_eq!(scene.assert_transparent(script), "met\n100000\n");
    scene.assert_audits_clean();
}

#[test]
fn a_command_that_would_wait_for_its_own_caller_is_refused() {
    let scene = Scene::new();
    scene
        .with_exec(&format!("$X {BINARY} run --yes -- true"))
        .run()
        .exits(3)
        .says(&["would_wait_for_itself"]);
    let outer =
        scene.with_exec(&format!("$X sh -c '{}; $X touch made'", crate::harness::GATED)).spawn();
    scene.await_lines("counter", 1);
    let between = scene.cli("run --yes -- true").spawn();
    between.await_text("Waiting for mission");
    scene.write("go", "");
    outer.wait().exits(125).says(&["would wait for ever"]);
    between.wait().exits(0);
}

#[test]
fn only_what_the_command_leaves_behind_is_ended() {
    let scene = Scene::new();
    let script = "sleep 300 & echo $! >> pids; exec $X sh -c '(setsid sleep 300 & echo $! > left)'";
    scene.with_exec(script).run().exits(0).says(&["left processes behind", "TERM to 1 process"]);
    let [callers] = scene.await_processes();
    assert!(
        !callers.has_ended()
            && crate::harness::Process::find(scene.lines("left")[0].parse().unwrap()).is_none()
    );
    callers.signal(rustix::process::Signal::KILL);
}
