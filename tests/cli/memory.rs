//! The memory that the worst input of each format takes, and that a long list does.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixListener;

use serde_json::json;

use crate::harness::{BINARY, Invocation, Json, Scene, Wire};

/// The limit, as the manual gives it.
const PARTS: usize = 600_000;
const TOO_MANY: &str = "more than 600000 parts";
const MIB: usize = 1 << 20;

impl Scene {
    /// The binary with these words, under a program that notes its peak memory.
    fn measured(&self, words: &str) -> Invocation {
        self.program("time").args(["-qf%M", "-opeak", BINARY]).args(words.split_whitespace())
    }

    /// The same, with the file `input` as its standard input.
    fn measured_on_input(&self, words: &str) -> Invocation {
        self.program("sh").args([
            "-c",
            &format!("exec time -qf%M -opeak \"$0\" {words} <input"),
            BINARY,
        ])
    }

    fn peak_mib(&self) -> usize {
        self.lines("peak")[0].parse::<usize>().unwrap() >> 10
    }

    fn daemon_peak_mib(&self) -> usize {
        let pid = self.cli("status --json").json()["pid"].take();
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        peak.trim_end_matches("kB").trim().parse::<usize>().unwrap() >> 10
    }

    /// A scene with a daemon, and the memory that a command takes with no input.
    fn at_rest() -> (Self, usize) {
        let scene = Self::new();
        scene.measured("up").run().exits(0);
        let peak = scene.peak_mib();
        (scene, peak)
    }
}

/// A list of nested lists, which is the JSON that takes the most memory for its size.
fn nested_lists(bytes: usize) -> String {
    format!("[{}0]", "[[[[[[[[0]]]]]]]],".repeat(bytes / 18))
}

fn dotted_keys(count: usize) -> String {
    (0..count).map(|key| format!("k{key}{}=1\n", ".a".repeat(25))).collect()
}

#[test]
fn a_file_of_too_many_parts_is_refused_unread_and_the_worst_that_is_read_is_bounded() {
    let (scene, rest) = Scene::at_rest();
    for (command, name, text) in [
        ("run --dry-run", "keys.toml", dotted_keys(65_000)),
        ("propose", "lines.toml", "\n".repeat(4 * MIB)),
        ("policy approve coder", "tables.toml", format!("a = [{}]", "{a=1},".repeat(690_000))),
        ("run --dry-run", "lists.json", nested_lists(4 * MIB - 9)),
    ] {
        scene.write(name, text);
        let error = scene.measured(&format!("{command} {name} --json")).fails(2, "too_large");
        assert!(error.text("message").contains(TOO_MANY), "{error}");
        assert!(scene.peak_mib() < rest + 24, "{name}: {} MiB", scene.peak_mib());
    }
    for (name, text) in [
        ("keys.toml", dotted_keys(PARTS / 440)),
        ("numbers.json", format!("{{\"k\": [{}0]}}", "0,".repeat(PARTS - 99))),
    ] {
        scene.write(name, text);
        scene.measured(&format!("run --dry-run {name} --json")).fails(2, "unknown_field");
        assert!(scene.peak_mib() < rest + 200, "{name}: {} MiB", scene.peak_mib());
    }
}

#[test]
fn every_other_way_in_refuses_too_many_parts_unread() {
    let (scene, rest) = Scene::at_rest();
    let refuses = |command: Invocation, mib: usize| {
        command.run().says(&[TOO_MANY]);
        assert!(scene.peak_mib() < rest + 16 + 3 * mib, "{} MiB", scene.peak_mib());
    };
    let (large, small) = (nested_lists(3 * MIB), nested_lists(MIB - 200));

    scene.write(
        "input",
        format!(r#"{{"hook_event_name":"PreToolUse","tool_name":"T","tool_input":{large}}}"#),
    );
    refuses(scene.measured_on_input("hook claude").agent("coder"), 3);
    scene.write(
        "input",
        format!(r#"{{"jsonrpc":"2.0","id":1,"method":"ping","params":{small}}}"#) + "\n",
    );
    refuses(scene.measured_on_input("mcp serve").agent("coder"), 1);
    scene.write("proof", format!(r#"{{"format":1,"records":{large}}}"#));
    refuses(scene.measured("verify proof"), 3);
    scene.write(scene.user_home.join(".claude.json"), format!(r#"{{"projects":{large}}}"#));
    refuses(scene.measured("mcp install claude"), 3);
    scene.write(scene.user_home.join(".codex/config.toml"), dotted_keys(50_000));
    refuses(scene.measured("mcp install codex"), 3);

    let before = scene.daemon_peak_mib();
    let mut wire = Wire::open(&scene, "agent").hello(Some("coder"));
    wire.send(
        format!(r#"{{"call":"propose","request":{{"mission":{}}}}}"#, nested_lists(7 * MIB)) + "\n",
    );
    assert!(wire.read()["error"].text("message").contains(TOO_MANY));
    assert!(scene.daemon_peak_mib() < before + 40);
}

#[test]
fn a_list_takes_no_more_memory_for_being_long_and_keeps_its_order() {
    let scene = Scene::with_site();
    let step = json!({"action": "exec", "argv": ["true", "x".repeat(100_000)]});
    scene.propose(&json!({"account": "site", "title": "TITLE", "steps": vec![step; 10]}));
    // A real history of this size takes a minute to make, so one real mission is served on every page.
    let page = json!({"reply": {"items": scene.cli("missions --json").json(), "next": "more"}});
    let (page, socket) = (format!("{page}\n"), scene.work.join("pages.sock"));
    let listener = UnixListener::bind(&socket).unwrap();
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            for (age, _) in BufReader::new(&client).lines().skip(1).enumerate() {
                let _ = (&client)
                    .write_all(page.replacen("TITLE", &format!("age {age}."), 1).as_bytes());
            }
        }
    });
    for format in ["--json", ""] {
        let list = |limit| {
            scene
                .measured(&format!("missions --limit {limit} {format}"))
                .env("CHECKREIN_SOCKET", &socket)
                .run()
        };
        list(2).exits(0);
        let (short, listed) = (scene.peak_mib(), list(24).exits(0).text());
        assert!(scene.peak_mib() < short + 16, "{short} MiB, and then {}", scene.peak_mib());
        assert!((0..24).rev().map(|age| listed.find(&format!("age {age}.")).unwrap()).is_sorted());
    }
}
