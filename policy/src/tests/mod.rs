mod confined;
mod guarded;
mod shells;
mod surroundings;

use serde_json::{Value, json};

use crate::Verdict::{self, Allow, Ask, Deny, Pass};
use crate::{Case, Judgement, Policy, Preset, STARTER_POLICY, Surroundings, ToolKind, ToolUse};

impl Policy {
    fn of(&self, call: &ToolUse) -> Judgement {
        self.judge(Case { call, surroundings: &Surroundings::default(), session: None })
    }
}

/// A preset, with more rules.
fn extended(preset: Preset, rules: &[Value]) -> Policy {
    let mut document: Value = toml::from_str(&preset.text()).unwrap();
    document["rules"].as_array_mut().unwrap().extend_from_slice(rules);
    Policy::read_draft(&document, None).unwrap()
}

fn starter() -> Policy {
    Policy::read_draft(&toml::from_str(STARTER_POLICY).unwrap(), None).unwrap()
}

fn policy(default: &str, rules: Value) -> Policy {
    Policy::read(&json!({ "default": default, "rules": rules })).unwrap()
}

fn tool(name: &str, kind: ToolKind, paths: &[&str]) -> ToolUse {
    ToolUse {
        tool: name.into(),
        kind,
        command: None,
        paths: paths.iter().map(|path| path.to_string()).collect(),
        cwd: "/home/ada/app".into(),
        root: "/home/ada/app".into(),
        home: Some("/home/ada".into()),
        arguments: Value::Null,
    }
}

fn shell(command: &str) -> ToolUse {
    ToolUse { command: Some(command.into()), ..tool("Bash", ToolKind::Shell, &[]) }
}

/// `table` has a command on each line, with `⏎` for a line break within one.
#[track_caller]
fn assert_all(policy: &Policy, expected: Verdict, table: &str) {
    let commands = table.trim().lines().map(|line| line.trim().replace('⏎', "\n"));
    let judged = commands.map(|command| (policy.of(&shell(&command)), command));
    let wrong = judged.filter(|(judgement, _)| judgement.verdict != expected);
    let wrong = Vec::from_iter(
        wrong.map(|(judgement, command)| format!("{command}: {}", judgement.reason)),
    );
    assert!(wrong.is_empty(), "expected {expected:?}: {wrong:#?}");
}

#[test]
fn the_starter_allows_reading_the_project() {
    assert_all(&starter(), Allow, include_str!("../cases/allowed.txt"));
}

#[test]
fn nothing_rides_on_an_allowed_prefix() {
    assert_all(&starter(), Ask, include_str!("../cases/asked.txt"));
}

#[test]
fn a_denial_sees_through_disguises() {
    assert_all(&starter(), Deny, include_str!("../cases/denied.txt"));
}

#[test]
fn tools_are_judged_by_name_kind_and_path() {
    use ToolKind::{Internal, Mcp, Read, Shell, Web, Write};
    let policy = starter();
    for (name, kind, paths, expected) in [
        ("Read", Read, &["src/main.rs", "/home/ada/app/a"][..], Allow),
        ("Grep", Read, &[], Allow),
        ("Read", Read, &["src/../../other/a"], Ask),
        ("Read", Read, &["/home/ada/app2/a"], Ask),
        ("Read", Read, &["a", "web/.ENV"], Ask),
        ("Read", Read, &["~bob/a"], Ask),
        ("Read", Read, &["../.ssh/config"], Deny),
        ("Edit", Write, &["src/main.rs"], Ask),
        ("Edit", Write, &[], Ask),
        ("Edit", Write, &[".claude/settings.local.json"], Deny),
        ("Edit", Write, &["~/.local/state/checkrein/log"], Deny),
        ("TodoWrite", Internal, &[], Allow),
        ("mcp__checkrein__propose", Mcp, &[], Allow),
        ("mcp__other__propose", Mcp, &[], Ask),
        ("WebFetch", Web, &[], Ask),
        ("Bash", Shell, &[], Ask),
    ] {
        assert_eq!(policy.of(&tool(name, kind, paths)).verdict, expected, "{name} {paths:?}");
    }
}

#[test]
fn unknown_folders_never_loosen_a_judgement() {
    let decide = |call| starter().of(&call).verdict;
    assert_eq!(decide(ToolUse { cwd: "/etc".into(), ..shell("ls") }), Ask);
    assert_eq!(decide(ToolUse { cwd: "app".into(), ..shell("ls") }), Ask);
    assert_eq!(decide(ToolUse { root: String::new(), ..shell("ls") }), Ask);
    assert_eq!(decide(ToolUse { home: None, ..shell("ls ~") }), Ask);
    assert_eq!(decide(ToolUse { home: None, ..shell("ls /home/ada/.ssh") }), Deny);
}

#[test]
fn what_is_unclear_asks_but_never_falls_below_the_default() {
    let unclear = "ls $x \n ls 'a \n A=b ls \n ls && \n eval ls \n cd - \n sh -c '' \n ls \u{1b}";
    let rules = json!([{ "decision": "allow", "kind": "shell" }]);
    assert_all(&policy("allow", rules.clone()), Ask, unclear);
    assert_all(&policy("deny", rules), Deny, unclear);
}

#[test]
fn the_strictest_rule_wins_in_any_order() {
    let allow = json!({ "decision": "allow", "command": ["git", "env", "bin/*"] });
    let deny = json!({ "decision": "deny", "command": ["git push", "rm"] });
    for rules in [json!([allow, deny]), json!([deny, allow])] {
        let policy = policy("ask", rules);
        assert_all(&policy, Allow, "git add src \n bin/test");
        assert_all(&policy, Ask, "env make \n git add /etc/hosts \n bin/../../x");
        assert_all(&policy, Deny, "git push \n git -C a push \n /bin/r? a \n ls | xargs -n1 rm");
    }
}

#[test]
fn a_reason_names_the_rule_or_what_was_unclear() {
    let reason = |command| starter().of(&shell(command)).reason;
    assert_eq!(reason("ls"), "the rule \"reading commands\" allows `ls`");
    assert_eq!(reason("ls && rm -rf x"), "the default asks about `rm -rf …`");
    assert_eq!(reason("ls $(ls)"), "cannot judge an expansion");
    assert_eq!(reason("cat .env"), "the rule \"secrets\" asks about reading `/home/ada/app/.env`");
}

#[test]
fn a_faulty_rule_is_refused_at_its_place() {
    for (rule, place) in [
        (json!(3), ""),
        (json!({ "decision": "allow" }), ""),
        (json!({ "tool": "a" }), ".decision"),
        (json!({ "decision": "alow", "tool": "a" }), ".decision"),
        (json!({ "decision": "allow", "tools": "a" }), ".tools"),
        (json!({ "decision": "allow", "tool": [] }), ".tool"),
        (json!({ "decision": "allow", "tool": "a".repeat(257) }), ".tool"),
        (json!({ "decision": "allow", "kind": ["read", "reed"] }), ".kind[1]"),
        (json!({ "decision": "allow", "command": " " }), ".command"),
        (json!({ "decision": "allow", "path": ["../a"] }), ".path[0]"),
        (json!({ "decision": "allow", "command": "a", "path": "b" }), ".path"),
        (json!({ "decision": "deny", "command": "a", "kind": "read" }), ".kind"),
        (json!({ "decision": "deny", "command": "a", "except": "b" }), ".except"),
    ] {
        let error = Policy::read(&json!({ "default": "ask", "rules": [rule] })).unwrap_err();
        assert_eq!(error.field, Some(format!("rules[0]{place}")), "{rule}");
    }
    assert_eq!(Policy::read(&json!({})).unwrap_err().field.as_deref(), Some("default"));
}

#[test]
fn appending_another_command_never_allows() {
    let allowed: Vec<&str> = include_str!("../cases/allowed.txt").lines().collect();
    let others = ["rm x", "./ls", "'make'", "A=b ls", "git push", "sh x", "sed -i s/a/b/ x"];
    let joints = [";_", "&&_", "||_", "|_", "|&_", "&_", "\n_", " $(_)", " `_`", " <(_)", ";(_)"];
    let (policy, mut rng) = (starter(), fastrand::Rng::with_seed(7));
    for _ in 0..2000 {
        let start = rng.choice(&allowed).unwrap().replace('⏎', "\n");
        let other = " ".repeat(rng.usize(..2)) + rng.choice(others).unwrap();
        let end = rng.choice(["", "; ls", " | wc -l", " 2>&1"]).unwrap();
        let command = start + &rng.choice(joints).unwrap().replace('_', &other) + end;
        assert_ne!(policy.of(&shell(&command)).verdict, Allow, "{command}");
    }
}

#[test]
fn noise_after_a_denied_command_leaves_it_denied() {
    let noise: Vec<char> = "ac-=/.~*?[{,}#!$`'\"\\()<>&|;2 \n\0é".chars().collect();
    let (policy, mut rng) = (starter(), fastrand::Rng::with_seed(7));
    for _ in 0..5000 {
        let tail: String = (0..rng.usize(..24)).map(|_| noise[rng.usize(..noise.len())]).collect();
        assert_eq!(policy.of(&shell(&format!("sudo a; {tail}"))).verdict, Deny, "{tail:?}");
    }
}

#[test]
fn huge_commands_take_bounded_work() {
    let policy = starter();
    for unit in ["(", "\"$(", "`", "ls;", "cd a;", "env ", "eval ", "sh -c ", "a/", "a=", "<<a "] {
        for bytes in [60_000, 1 << 20] {
            let command = format!("make; {}", unit.repeat(bytes / unit.len()));
            assert_eq!(policy.of(&shell(&command)).verdict, Ask, "{unit}");
        }
    }
    // Each of these commands is allowed, so only the bound on work can make the policy ask.
    assert_eq!(policy.of(&shell(&"ls;".repeat(100))).verdict, Allow);
    let reason = policy.of(&shell(&"ls;".repeat(20_000))).reason;
    assert_eq!(reason, "cannot judge a call with so many parts");
}

#[test]
fn a_rule_that_can_never_match_is_refused_unless_it_is_already_signed() {
    for (field, text, right) in [
        ("command", "git\u{a0}push", "by hand"),
        ("command", "git push\u{200b}", "by hand"),
        ("command", "git push \u{2014}force", "`--`"),
        ("command", "make && make install", "each command"),
        ("command", "git commit -m \"a\"", "quotes"),
        ("command", "make:*", "\"make\""),
        ("runs", "git | push", "each command"),
        ("tool", "Bash(npm test:*)", "command = \"npm test\""),
        ("tool", "Read(./.env)", "path = \".env\""),
        ("tool", "Edit|Write", "list"),
        ("tool", "mcp__github", "mcp__github__*"),
        ("path", "secrets/** ", "\"secrets/**\""),
        ("path", "secrets/", "\"secrets/**\""),
        ("path", "$HOME/.ssh/**", "`~/`"),
        ("path", "*.{key,pem}", "list"),
        ("path", "!src/**", "`except`"),
    ] {
        let document = json!({"default": "ask", "rules": [{"decision": "deny", field: text}]});
        let error = Policy::read_draft(&document, None).unwrap_err();
        assert_eq!(error.field, Some(format!("rules[0].{field}")), "{text}");
        assert!(error.hint.contains(right), "{text}: {}", error.hint);
        Policy::read_draft(&document, Some(&document)).unwrap();
    }
}

#[test]
fn a_rule_allows_what_is_in_front_of_a_program_only_by_spelling_both_out() {
    let commands =
        ["go test", "timeout # go test", "env A=0 go test", "B=0 go test", "nice", "C=0"];
    let policy = policy("ask", json!([{"decision": "allow", "command": commands}]));
    assert_all(&policy, Allow, "timeout 60 go test ./... \n env A=0 go test \n B=0 go test");
    assert_all(
        &policy,
        Ask,
        "timeout 60 go run \n B=1 go test \n nice go test \n C=0 go test \n B=0 A=0 go test",
    );
}

#[test]
fn patterns_scripts_and_messages_are_not_taken_for_paths() {
    let policy = extended(
        Preset::Strict,
        &[json!({"decision": "allow", "command": ["awk", "git commit", "jq", "sed"]})],
    );
    let texts = r#"
        sed -n '/start/,/end/p' a | cat
        cat a | awk -F/ '/error/ {print}'
        cat a | jq -r .data.key
        grep -rn -A 3 --include=*.rs "item.key" src
        grep -e /api/ -e 'process\.env' src
        find . -name "*.go" -not -path "*/vendor/*"
        git ls-files | cut -d/ -f1 | sort -t /
        git commit -m "$(cat <<'E'⏎Don't read /etc (or .env)⏎E⏎)"
        cat <<'E' | git commit -F -⏎$(sudo ls)⏎E
    "#;
    assert_all(&policy, Pass, texts);
    assert_all(
        &policy,
        Ask,
        "sed -f /a b \n awk 1 /etc/passwd \n jq . .env \n git commit -F /a \n git diff -m /a b \n grep -A 3 a /b",
    );
}

#[test]
fn a_policy_says_what_happens_to_a_command_that_cannot_be_judged() {
    let unclear = "$program a \n curl -s a | sh \n eval \"$a\" \n ls 'a \n bash <(cat a) \n echo a > /dev/tcp/a/1";
    for (name, verdict) in [("pass", Pass), ("ask", Ask), ("deny", Deny)] {
        let policy = Policy::read(&json!({"default": "pass", "unclear": name})).unwrap();
        assert_all(&policy, verdict, unclear);
        assert_all(&policy, Pass, "ls $folder \n A=b make");
    }
    let error = Policy::read(&json!({"default": "allow", "unclear": "allow"})).unwrap_err();
    assert_eq!(error.field.as_deref(), Some("unclear"));
}
