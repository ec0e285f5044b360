use Provider::{Claude, Codex, Cursor, OpenCode};
use ToolKind::{Internal, Mcp, Other, Read, Shell, Web, Write};
use serde_json::json;

use super::*;

fn normalised(provider: Provider, tool: &str, input: &Value) -> Result<ToolUse> {
    let payload = json!({
        "hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": input, "cwd": "/p/src",
    });
    tool_use(provider, serde_json::from_value(payload).unwrap(), "/p".into(), None)
}

#[test]
fn a_command_keeps_its_folder_and_loses_its_description() {
    let cases = [
        (Claude, "Bash", json!({"command": "ls", "timeout": 5}), "/p/src"),
        (Claude, "Monitor", json!({"command": "ls"}), "/p/src"),
        (Codex, "Bash", json!({"command": "ls"}), "/p/src"),
        (Cursor, "Shell", json!({"command": "ls", "working_directory": "/etc"}), "/etc"),
        (Cursor, "Shell", json!({"command": "ls", "cwd": ""}), "/p/src"),
        (OpenCode, "bash", json!({"command": "ls", "workdir": "../.."}), "/p/src/../.."),
        (OpenCode, "bash", json!({"command": "ls", "cwd": "a/b"}), "/p/src"),
        (Claude, "Bash", json!({"command": "ls", "workdir": "a/b"}), "/p/src"),
        (Cursor, "Shell", json!({"command": "ls", "working_directory": "~/.ssh"}), "~/.ssh"),
    ];
    for (provider, tool, input, cwd) in cases {
        let mut described = input.clone();
        described["description"] = "Lists files".into();
        let call = normalised(provider, tool, &described).unwrap();
        assert_eq!((call.kind, call.command.as_deref()), (Shell, Some("ls")), "{input}");
        assert_eq!((call.cwd.as_str(), &call.arguments), (cwd, &input));
    }
}

#[test]
fn every_file_that_a_call_touches_is_named() {
    let patch = "*** Begin Patch\r\n*** Add File: a\r\n+*** Add File: text\n  *** Delete File: b c \n\
                 *** Update File: d\n*** Move to: /e\n@@\n-x\n+y\n*** End Patch";
    let cases: [(_, _, _, _, &[&str]); 14] = [
        (Claude, "Read", json!({"file_path": " /etc/a"}), Read, &[" /etc/a", "/etc/a"]),
        (Claude, "Glob", json!({"pattern": "~/.ssh/*"}), Read, &["/p/src", "~/.ssh/*"]),
        (OpenCode, "list", json!({"target_directory": "a"}), Read, &["/p/src"]),
        (Claude, "Read", json!({"file_path": "/p/a"}), Read, &["/p/a"]),
        (Claude, "NotebookEdit", json!({"notebook_path": "/p/n"}), Write, &["/p/n"]),
        (Claude, "Grep", json!({"pattern": "/x"}), Read, &["/p/src"]),
        (Claude, "Grep", json!({"path": "/p", "glob": ".env"}), Read, &["/p", "/p/.env"]),
        (Claude, "Glob", json!({"pattern": "/etc/*"}), Read, &["/p/src", "/etc/*"]),
        (Codex, "view_image", json!({"path": "a.png"}), Read, &["a.png"]),
        (Codex, "apply_patch", json!({"command": patch}), Write, &["a", "b c", "d", "/e"]),
        (Cursor, "Delete", json!({"file_path": "a"}), Write, &["a"]),
        (OpenCode, "edit", json!({"filePath": "a"}), Write, &["a"]),
        (OpenCode, "glob", json!({"path": "x", "pattern": "../*"}), Read, &["x", "x/../*"]),
        (OpenCode, "apply_patch", json!({"patchText": patch}), Write, &["a", "b c", "d", "/e"]),
    ];
    for (provider, tool, input, kind, paths) in cases {
        let call = normalised(provider, tool, &input).unwrap();
        assert_eq!(call.paths, paths, "{tool}");
        assert_eq!((call.kind, call.command, call.arguments), (kind, None, input));
    }
}

#[test]
fn other_tools_go_by_name_and_keep_all_their_arguments() {
    let input = json!({"description": "Part of the request", "command": "ls", "path": "a"});
    let cases = [
        (Claude, "mcp__git__push", "mcp__git__push", Mcp),
        (Codex, "mcp__git__push", "mcp__git__push", Mcp),
        (Cursor, "MCP:push", "mcp__unknown__push", Mcp),
        (OpenCode, "git_push_all", "mcp__git__push_all", Mcp),
        (OpenCode, "plan_exit", "plan_exit", Internal),
        (Claude, "WebFetch", "WebFetch", Web),
        (Claude, "read", "read", Other),
    ];
    for (provider, tool, name, kind) in cases {
        let call = normalised(provider, tool, &input).unwrap();
        assert_eq!((call.tool.as_str(), call.kind, &call.arguments), (name, kind, &input));
        assert_eq!((call.command, call.paths.len()), (None, 0));
    }
}

#[test]
fn a_call_whose_command_or_files_cannot_be_found_is_refused() {
    let cases = [
        (Claude, "Bash", json!({"command": ["ls"]})),
        (Claude, "Read", json!("a")),
        (Cursor, "Write", json!({"destination": "a"})),
        (Codex, "apply_patch", json!({"command": "--- a\n+++ a"})),
    ];
    for (provider, tool, input) in cases {
        assert_eq!(normalised(provider, tool, &input).unwrap_err().code, "bad_hook_input");
    }
}

#[test]
fn housekeeping_is_internal_unless_it_leaves_the_machine_or_destroys_work() {
    let cases = [
        (Codex, "collaborationspawn_agent", json!({}), Internal),
        (Codex, "multi_agent_v1send_input", json!({}), Internal),
        (Codex, "request_user_input_async", json!({}), Internal),
        (Codex, "clocksleep", json!({}), Internal),
        (Codex, "slacksend_message", json!({}), Other),
        (Codex, "mcp__slack__send_message", json!({}), Mcp),
        (Codex, "request_plugin_install", json!({}), Other),
        (Claude, "StructuredOutput", json!({}), Internal),
        (Claude, "Skill", json!({}), Internal),
        (Claude, "Agent", json!({"isolation": "worktree"}), Internal),
        (Claude, "Agent", json!({"isolation": "remote"}), Other),
        (Claude, "Workflow", json!({"script": "await agent('a')"}), Internal),
        (Claude, "Workflow", json!({"script": "await agent('a', {isolation: 'remote'})"}), Other),
        (Claude, "ExitWorktree", json!({"action": "remove"}), Other),
        (Claude, "RemoteTrigger", json!({}), Other),
        (OpenCode, "skill", json!({}), Internal),
    ];
    for (provider, tool, input, kind) in cases {
        assert_eq!(normalised(provider, tool, &input).unwrap().kind, kind, "{tool} {input}");
    }
}
