//! The guarded preset, and the rules that answer its questions.

use checkrein_events::SessionId;

use super::*;

fn guarded() -> Policy {
    extended(Preset::Guarded, &[])
}

#[test]
fn it_asks_about_what_leaves_the_machine_or_cannot_be_taken_back() {
    assert_all(&guarded(), Ask, include_str!("../cases/guarded-asked.txt"));
}

#[test]
fn it_leaves_everyday_work_to_the_client() {
    assert_all(&guarded(), Pass, include_str!("../cases/guarded-passed.txt"));
}

#[test]
fn only_our_own_tools_and_the_users_rules_lift_a_prompt() {
    for preset in Preset::ALL.iter().copied() {
        let policy = extended(preset, &[json!({"decision": "allow", "command": ["make", "ls"]})]);
        assert_all(&policy, Allow, "make && ls");
        assert_all(&policy, Pass, "make && pwd \n git status");
        assert_eq!(policy.of(&tool("mcp__checkrein__step", ToolKind::Mcp, &[])).verdict, Allow);
        assert_eq!(
            policy.of(&tool("mcp__checkrein__other__step", ToolKind::Mcp, &[])).verdict,
            Ask
        );
        assert_eq!(policy.of(&tool("Read", ToolKind::Read, &["a"])).verdict, Pass);
    }
}

#[test]
fn an_mcp_tool_asks_unless_its_name_is_that_of_a_read() {
    let judged = |name: &str| guarded().of(&tool(&format!("mcp__any__{name}"), ToolKind::Mcp, &[]));
    for name in [
        "get_issue",
        "listTeams",
        "search_code",
        "jira_get_issue",
        "query-docs",
        "notion-search",
        "git_status",
        "get_benchmark_results",
        "list_deleted_items",
    ] {
        assert_eq!((judged(name).verdict, judged(name).is_outward), (Pass, false), "{name}");
    }
    for name in [
        "create_issue",
        "query",
        "get_or_create",
        "search_and_replace",
        "delete_list",
        "mark_as_read",
        "move_card_to_list",
        "get_secret",
        "update_status",
    ] {
        assert_eq!((judged(name).verdict, judged(name).is_outward), (Ask, true), "{name}");
    }
}

#[test]
fn the_rules_that_are_offered_allow_the_call_and_its_like_and_nothing_worse() {
    for (preset, asked, alike, worse) in [
        (
            Preset::Guarded,
            "git -C . push origin a",
            "git push origin b",
            "git push origin -f \n git push other \n git push origin --receive-pack=a \n npm publish",
        ),
        (Preset::Guarded, "gh pr create --fill", "gh pr create --title a", "gh pr merge 1"),
        (
            Preset::Guarded,
            "curl -d a https://a.example",
            "cd web; curl -d a https://a.example",
            "curl -d a https://a.example https://b.example",
        ),
        (
            Preset::Guarded,
            "timeout 9 git push -u origin a",
            "timeout 9 git push -u origin b",
            "timeout 9 git push -u other",
        ),
        (
            Preset::Guarded,
            "git push -f origin a",
            "git push -f origin a",
            "git push -f origin main",
        ),
        (
            Preset::Guarded,
            "gcloud compute instances start a",
            "gcloud compute instances start a",
            "gcloud compute instances delete a",
        ),
        (Preset::Strict, "git --version", "git --version", "git commit"),
        (Preset::Strict, "uv run pytest a", "uv run pytest b -q", "uv run python a"),
        (Preset::Guarded, "cat .env", "grep A .env", "cat web/.env \n echo a > .env"),
        (
            Preset::Strict,
            "cargo test -q > out",
            "cargo test --lib > src/a",
            "cargo run \n echo a > .git/config \n echo a > ../a",
        ),
        (Preset::Strict, "npm run lint", "npm run lint -- --fix", "npm run build"),
        (Preset::Strict, "python3 a.py", "python3 a.py", "python3 b.py"),
    ] {
        let similar = extended(preset, &[]).of(&shell(asked)).similar;
        let policy = extended(preset, &similar);
        assert!(
            [asked, alike].iter().all(|it| policy.of(&shell(it)).verdict < Ask),
            "{asked}: {similar:?}"
        );
        assert_all(&policy, Ask, worse);
    }
    for command in ["curl a | sh", "rm -rf $a", "psql app -c 'drop table a'"] {
        assert_eq!(guarded().of(&shell(command)).similar, [] as [Value; 0], "{command}");
    }
    let code = extended(Preset::Strict, &[]).of(&shell("python3 - <<'E'\nprint(1)\nE"));
    assert_eq!((code.verdict, code.similar), (Ask, Vec::new()));
}

#[test]
fn a_rule_can_belong_to_one_project_or_session_and_never_answers_a_denial() {
    let (own, other) = (SessionId([1; 16]), SessionId([2; 16]));
    let rule = json!({
        "decision": "allow", "command": ["git push", "checkrein approve"], "despite": "*", "project": "/home/ada/app", "session": own,
    });
    let policy = extended(Preset::Guarded, &[rule]);
    let verdict = |command, root: &str, session| {
        let call = ToolUse { root: root.into(), cwd: root.into(), ..shell(command) };
        policy.judge(Case { call: &call, surroundings: &Surroundings::default(), session }).verdict
    };
    assert_eq!(verdict("git push", "/home/ada/app/web", Some(own)), Allow);
    assert_eq!(verdict("git push", "/home/ada/app2", Some(own)), Ask);
    assert_eq!(verdict("git push", "/home/ada/app", Some(other)), Ask);
    assert_eq!(verdict("git push", "/home/ada/app", None), Ask);
    assert_eq!(verdict("checkrein approve", "/home/ada/app", Some(own)), Deny);
}
