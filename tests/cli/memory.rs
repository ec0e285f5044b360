//! The memory that the worst input of each format takes, and that a long list does.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixListener;

use serde_json::json;

use crate::harness::{BINARY, Invocation, Json, Scene, Wire};

/// The limits, as the manual gives them.
const TOO_MANY_TABLES: &str = "more than 419430 tables";
const TOO_MANY_IN_FILE: &str = "more than 4718592 parts";
const TOO_MANY: &str = "more than 11010048 parts";
const MIB: usize = 1 << 20;

impl Scene {
    /// The binary with these words, under a program that notes its peak memory.
    fn measured(&self, words: &str) -> Invocation {
        self.program("time").args(["-qf%M", "-opeak", BINARY]).args(words.split_whitespace())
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
fn a_file_that_holds_more_than_any_mission_is_refused_unread() {
    let (scene, rest) = Scene::at_rest();
    for (command, name, text, why) in [
        ("run --dry-run", "keys.toml", dotted_keys(65_000), TOO_MANY_TABLES),
        (
            "policy approve coder",
            "tables.toml",
            format!("a = [{}]", "{a=1},".repeat(690_000)),
            TOO_MANY_TABLES,
        ),
        ("propose", "lists.json", nested_lists(4 * MIB - 9), TOO_MANY_IN_FILE),
    ] {
        scene.write(name, text);
        let error = scene.measured(&format!("{command} {name} --json")).fails(2, "too_large");
        assert!(error.text("message").contains(why), "{error}");
        assert!(scene.peak_mib() < rest + 64, "{name}: {} MiB", scene.peak_mib());
    }
}

#[test]
fn what_is_within_the_limits_in_bytes_is_read_whatever_its_shape() {
    let scene = Scene::with_site();
    let step = format!(
        "[[steps]]
action = 'exec'
argv = [{}'end']
",
        "'true', ".repeat(199)
    );
    scene.write(
        "wide.toml",
        format!(
            "account = 'site'
title = 'Wide'
{}",
            step.repeat(1_000)
        ),
    );
    scene.cli("run --dry-run wide.toml").run().exits(0);

    let pairs = format!("[{}0]", "[1,2],".repeat(110_000));
    for (name, text) in [
        ("floats.toml", format!("k = [{}]", "0.5, ".repeat(50_000))),
        ("pairs.json", format!(r#"{{"k": {pairs}}}"#)),
    ] {
        scene.write(name, text);
        scene.cli(&format!("run --dry-run {name} --json")).fails(2, "unknown_field");
    }

    let mut wire = Wire::open(&scene, "agent").hello(Some("coder"));
    let mission = format!(r#"{{"k":{}}}"#, nested_lists(MIB * 2 / 3));
    wire.send(
        format!(r#"{{"call":"propose","request":{{"mission":{mission}}}}}"#)
            + "
",
    );
    assert_eq!(wire.read()["error"]["code"], "unknown_field");

    let policy = "default = 'allow'";
    scene.write("policy.toml", policy);
    scene.cli("policy approve coder policy.toml").run().exits(0);
    let call = format!(r#""tool_name":"T","tool_use_id":"1","tool_input":{{"k":{pairs}}}"#);
    scene.write("input", format!(r#"{{"hook_event_name":"PreToolUse","session_id":"s",{call}}}"#));
    scene
        .program("sh")
        .args(["-c", "exec \"$0\" hook claude <input", BINARY])
        .agent("coder")
        .env("CHECKREIN_ROOT", &scene.work)
        .run()
        .exits(0);
    assert_eq!(scene.cli("calls --json").json().as_array().unwrap().len(), 1);
}

#[test]
fn a_proof_a_clients_settings_or_a_request_that_holds_too_much_is_refused_unread() {
    let (scene, rest) = Scene::at_rest();
    scene.write("proof", format!(r#"{{"format":1,"records":{}}}"#, nested_lists(7 * MIB)));
    scene.write(scene.user_home.join(".codex/config.toml"), dotted_keys(50_000));
    for (command, why) in [("verify proof", TOO_MANY), ("mcp install codex", TOO_MANY_TABLES)] {
        scene.measured(command).run().says(&[why]);
        assert!(scene.peak_mib() < rest + 64, "{command}: {} MiB", scene.peak_mib());
    }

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
