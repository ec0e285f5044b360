//! `policy import`. What it prints is signed, and then judged by.

use serde_json::{Value, json};

use super::put;
use crate::harness::{Json, Scene};

/// Appends the client's rules to a policy that has this default, signs it, and gives the import's JSON.
#[track_caller]
fn signed(scene: &Scene, client: &str, default: &str) -> Value {
    let rules = scene.cli(&format!("policy import {client}")).text();
    scene.write("policy.toml", format!("default = '{default}'{rules}"));
    scene.cli("policy approve coder policy.toml").text();
    scene.cli(&format!("policy import {client} --json")).json()
}

/// Each line is a decision, and then a command line or the options of `policy test`.
#[track_caller]
fn assert_decides(scene: &Scene, cases: &str) {
    for (decision, call) in cases.lines().filter_map(|line| line.trim().split_once(' ')) {
        let test = match call.starts_with("--") {
            true => scene.cli(&format!("policy test coder --json {call}")),
            false => scene.cli("policy test coder --json --").args([call]),
        };
        let found = test.run().json();
        assert_eq!(found["decision"], decision, "{call}: {found}");
    }
}

#[test]
fn claude_codes_rules_are_never_made_looser() {
    let scene = Scene::new();
    let user = json!({"permissions": {
        "allow": [
            "Bash(npm test:*)", "Bash(git status)", "Bash(git commit *)", "Bash(curl *)", "Bash(* --version)",
            "Bash(make && make install)", "Write(docs/**)", "WebFetch(domain:docs.rs)", "mcp__github", "mcp__*",
        ],
        "ask": ["Bash(git commit --amend*)"],
        "deny": ["Bash(curl * | sh)", "Bash(*rm -rf*)", "Read(./.env)", "Read(//srv/keys/)", "Edit(/hooks/*.s?)", 7],
    }});
    put(&scene, ".claude/settings.json", &user);
    assert_eq!(signed(&scene, "claude", "ask")["narrowed"].as_array().unwrap().len(), 5);

    put(&scene, ".claude/settings.json", user.to_string().replace(",7]", "]"));
    let project = "\u{feff}{\r\n\"permissions\": {\"allow\": [\"Edit(/src/**)\", \"Bash(echo \\u001b[2J\\n[[rules]])\"]}}\r\n";
    scene.write(".claude/settings.local.json", project);
    let imported = signed(&scene, "claude", "ask");
    let left = [
        "Bash(curl * | sh)",
        "Bash(* --version)",
        "Bash(make && make install)",
        "Write(docs/**)",
        "WebFetch(domain:docs.rs)",
        "mcp__*",
        "Bash(echo \u{1b}[2J\n[[rules]])",
    ];
    assert_eq!(
        (imported["skipped"].each("rule"), imported["narrowed"].each("rule")),
        (left.into(), vec!["Bash(curl *)"])
    );
    assert!(!scene.cli("policy import claude").text().contains('\u{1b}'));
    assert_decides(
        &scene,
        "allow npm test -- unit
        ask npm testing
        allow git status
        ask git status --short
        allow git commit -m one
        ask git commit --amend
        pass curl -s page
        deny rm -rf build
        deny xargs rm -rfv
        deny --read app/.env
        deny --write .env
        deny --read /srv/keys/a/b
        deny --write ../user/.claude/hooks/one.sh
        allow --write src/a/b.rs
        ask --write lib/src/b.rs
        allow --tool mcp__github__get_issue
        ask --tool mcp__slack__send",
    );
    assert_eq!(imported["rules"].as_array().unwrap().last().unwrap()["project"], json!(scene.work));
}

#[test]
fn a_tool_that_claude_code_allows_by_name_allows_no_other_way_to_a_file() {
    let scene = Scene::new();
    put(&scene, ".claude/settings.json", json!({"permissions": {"allow": ["Edit"]}}));
    assert_eq!(signed(&scene, "claude", "ask")["rules"][0]["tool"], "Edit");
    assert_decides(&scene, "ask --write a.txt\nask echo a > a.txt");
}

#[test]
fn codexs_prefix_rules_are_read_and_its_programs_are_not_run() {
    let scene = Scene::new();
    let rules = r#"# Mine.
prefix_rule(pattern=["cargo", ["test", "check"]], decision="allow")
prefix_rule(pattern = ["ls", "*"])
prefix_rule(
    pattern = ['git', "push"],  # Not "force".
    decision = "prompt",
    match = [["git", "push"], "git push origin"],
)
prefix_rule(["dropdb"], "forbidden", justification = """It is (really)
gone.""")
"#;
    put(&scene, ".codex/rules/default.rules", rules.replace('\n', "\r\n"));
    assert_eq!(
        signed(&scene, "codex", "pass")["skipped"].each("rule"),
        [r#"prefix_rule(pattern = ["ls", "*"])"#]
    );
    assert_decides(
        &scene,
        "allow cargo check -q\npass cargo run\npass ls a\nask git push\ndeny dropdb a",
    );

    scene.write(".codex/rules/loop.rules", "for it in NAMES:\n    prefix_rule(pattern=['make'])\n");
    assert_eq!(signed(&scene, "codex", "ask")["skipped"].as_array().unwrap().len(), 3);
    assert_decides(&scene, "pass cargo check\nask make");
}

#[test]
fn in_opencodes_rules_the_last_match_wins_unless_that_would_lift_a_denial() {
    let scene = Scene::new();
    let user = r#"{"permission": { // Mine.
        "*": "ask",
        "bash": {"git *": "allow", "git push *": "ask", "rm *": "deny"},
        "edit": {"*": "deny", "docs/*": "allow"},
        "read": {"*": "allow", "*.env": "deny", "keys/*/old*": "deny"},
        "slack_*": "deny",
    }}"#;
    put(&scene, ".config/opencode/opencode.jsonc", user);
    let rule = json!({"action": "shell", "resource": "git push origin docs", "effect": "allow"});
    scene.write("opencode.json", json!({"permissions": [rule]}).to_string());
    assert_eq!(signed(&scene, "opencode", "pass")["skipped"].each("rule"), ["edit docs/*"]);
    assert_decides(
        &scene,
        "ask make
        allow git log
        ask git push origin main
        allow git push origin docs
        ask git push origin docs --force
        deny rm a
        deny --write docs/a.md
        allow --read a/b.rs
        ask --read /srv/a
        ask --tool mcp__github__get_issue
        deny --read a/prod.env
        deny --read keys/a/b/older/c
        deny --tool mcp__slack__send",
    );
}

#[test]
fn cursors_rules_are_read_and_a_broken_file_is_named() {
    let scene = Scene::new();
    assert_eq!(signed(&scene, "cursor", "ask")["rules"], json!([]));
    let allow = ["Shell(ls)", "Shell(npm:run *)", "Write(src/**)", "Mcp(github:get_issue)"];
    let deny = ["Shell(rm)", "Read(.env*)", "Mcp(bank:pay)"];
    put(&scene, ".cursor/cli-config.json", json!({"permissions": {"allow": allow, "deny": deny}}));
    assert_eq!(signed(&scene, "cursor", "ask")["skipped"].each("rule"), ["Mcp(github:get_issue)"]);
    let cases = "allow ls -l\nallow npm run a\nask npm i\ndeny rm a\ndeny --read a/.env.prod\ndeny --tool mcp__unknown__pay";
    assert_decides(&scene, cases);

    scene.write(".cursor/cli.json", r#"{"permissions": {"deny": "Shell(rm)"}}"#);
    let error = scene.cli("policy import cursor --json").fails(2, "config_unusable");
    assert!(
        error.text("message").contains("cli.json cannot be used: `permissions.deny`"),
        "{error}"
    );
}
