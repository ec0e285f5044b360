//! Cursor's command-line agent. It cannot be run without an account, so this follows its documentation.

use checkrein_actors::api::ToolKind::{Internal, Web};
use checkrein_cell::{Needs, Share};
use checkrein_events::Result;
use checkrein_policy::Verdict;
use serde_json::{Value, json};

use super::cell::{Setting, usual};
use super::payload::Payload;
use super::permissions::{Access, Permissions, Scope, Subject, call_form, read_json};
use super::registration::{
    CONTEXT, CommandHooks, HookForm, Layout, Places, SERVER_ARGS, TIMEOUT_SECONDS, folder_variable,
    in_home,
};
use super::start::{Hooks, Passed, Start, gap};
use super::tool::{Ending, Position, Shape};
use super::{CodingClient, file_name};

const HOOKS: CommandHooks = CommandHooks {
    events: &["preToolUse", "postToolUse", "postToolUseFailure"],
    // It counts silence as a failure. The installer knows its own hooks by this text, so the text cannot change.
    abstention: r#"exec echo "{\"permission\":\"allow\"}""#,
    item,
    has_version: true,
};

fn item(command: &str, timeout_seconds: u64, gates: bool) -> Value {
    let mut handler = json!({"command": command, "timeout": timeout_seconds});
    if gates {
        handler["failClosed"] = true.into();
    }
    handler
}

pub(super) struct Cursor;

impl CodingClient for Cursor {
    fn name(&self) -> &'static str {
        "cursor"
    }

    fn title(&self) -> &'static str {
        "Cursor"
    }

    fn program(&self) -> &'static str {
        "agent"
    }

    /// Many a user's own program is called `agent`, so a path to one counts only if it leads to Cursor's.
    fn is_program(&self, program: &str) -> bool {
        let leads_to_cursor =
            || std::fs::canonicalize(program).is_ok_and(|real| real.ends_with("cursor-agent"));
        match file_name(program) {
            "agent" => program == "agent" || leads_to_cursor(),
            name => ["cursor", "cursor-agent"].contains(&name),
        }
    }

    fn shape(&self, tool: &str, _: &Value) -> Option<Shape> {
        Some(match tool {
            "Shell" => Shape::Command,
            "Read" => Shape::ReadFile,
            "Grep" => Shape::Search,
            "Glob" => Shape::Glob,
            "Write" | "Delete" => Shape::WriteFile,
            "WebFetch" | "WebSearch" => Shape::Opaque(Web),
            "Task" => Shape::Opaque(Internal),
            _ => return None,
        })
    }

    /// It does not say which server a tool belongs to.
    fn served<'a>(&self, tool: &'a str) -> Option<(&'a str, &'a str)> {
        tool.strip_prefix("MCP:").map(|name| ("unknown", name))
    }

    fn working_folder_fields(&self) -> &'static [&'static str] {
        &["working_directory", "cwd"]
    }

    fn search_folder_fields(&self) -> &'static [&'static str] {
        &["path", "target_directory", "file_path"]
    }

    fn output(&self, position: Position) -> Option<Value> {
        Some(match position {
            // It can count an empty answer as a failure.
            Position::None => json!({}),
            Position::Allow => json!({"permission": "allow"}),
            Position::Block(why) => {
                json!({"permission": "deny", "user_message": why, "agent_message": why})
            }
        })
    }

    fn ending(&self, Payload { tool_response: response, .. }: &Payload) -> Ending {
        let decoded = response.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
        let response = decoded.as_ref().unwrap_or(response);
        response.get("exitCode").map_or_else(|| Ending::of_response(response), Ending::of_exit)
    }

    fn layout(&self) -> &'static Layout {
        &Layout {
            servers_are_toml: false,
            server_paths: &[&["mcpServers", "checkrein"]],
            hooks: HookForm::Commands(HOOKS),
        }
    }

    fn places(&self) -> Result<Places> {
        Ok(Places::within(in_home(None, ".cursor")?, &["mcp.json"], "hooks.json"))
    }

    fn server_entry(&self, executable: &str) -> Value {
        let env = Value::from_iter(CONTEXT.map(|name| (name, format!("${{env:{name}}}"))));
        json!({"type": "stdio", "command": executable, "args": SERVER_ARGS, "env": env})
    }

    fn confine(&self, start: &Start) -> Result<Option<&'static str>> {
        match start.has("--cloud") {
            true => gap("no hook or stop reaches Cursor's cloud", "Leave out --cloud."),
            false => Ok(None),
        }
    }

    fn pass(&self, _: &Start, _: &Hooks) -> Result<Option<Passed>> {
        Ok(None)
    }

    /// The user may have raised it, and the installer keeps that.
    fn installed_timeout_seconds(&self) -> u64 {
        let read = self.places().and_then(|places| read_json(&places.hooks));
        let settings = read.ok().flatten().unwrap_or_default();
        let handlers = settings["hooks"][HOOKS.events[0]].as_array().into_iter().flatten();
        let ours = handlers.filter(|handler| HOOKS.executable(self, handler).is_some());
        ours.filter_map(|handler| handler["timeout"].as_u64()).min().unwrap_or(TIMEOUT_SECONDS)
    }

    fn needs(&self, setting: &Setting) -> Needs {
        let (mut needs, folder) =
            (usual("api2.cursor.sh", "CURSOR_API_KEY"), setting.place("", ".cursor"));
        needs.shares.push((folder.clone(), Share::Scratch));
        needs.share(&folder, "hooks.json mcp.json rules", Share::Read);
        needs.share(&folder, "cli-config.json", Share::Copy);
        needs.share(&folder, "chats", Share::WriteFolder);
        needs.share(&setting.place("XDG_CONFIG_HOME", ".config"), "cursor/auth.json", Share::Write);
        needs.share(&setting.place("XDG_DATA_HOME", ".local/share"), "cursor-agent", Share::Read);
        needs
    }

    fn read_permissions(&self, found: &mut Permissions) -> Result<()> {
        let moved = folder_variable("CURSOR_CONFIG_DIR").or_else(|| {
            Some(folder_variable("XDG_CONFIG_HOME")?.join("cursor")).filter(|it| it.is_dir())
        });
        let files = [
            (in_home(moved, ".cursor")?.join("cli-config.json"), Scope::User),
            (found.project.join(".cursor/cli.json"), Scope::Project),
        ];
        for (file, scope) in files {
            let Some(settings) = found.open_json(&file, scope)? else { continue };
            for (list, verdict) in [("deny", Verdict::Deny), ("allow", Verdict::Allow)] {
                found.add_list(&settings, list, verdict, |text| subject(text, verdict))?;
            }
        }
        Ok(())
    }
}

/// What a rule such as `Shell(git)`, `Shell(npm:install *)` or `Mcp(server:tool)` speaks of.
fn subject(rule: &str, verdict: Verdict) -> Subject {
    match call_form(rule) {
        ("Shell", Some("*" | "**")) => Subject::Command("*".into()),
        ("Shell", Some(text)) => Subject::Command(match text.split_once(':') {
            Some((program, arguments)) if !program.contains(' ') => {
                format!("{program} {arguments}")
            }
            _ => format!("{} *", text.trim_end_matches(":*")),
        }),
        ("Read", Some(path)) => Subject::files_at_any_depth(Access::Read, path, verdict),
        ("Write", Some(path)) => Subject::files_at_any_depth(Access::Write, path, verdict),
        ("WebFetch", Some("*")) => Subject::Tool("WebFetch".into()),
        ("WebFetch", Some(_)) => Subject::PartOfTool("WebFetch".into()),
        ("Mcp", Some(_)) if verdict == Verdict::Allow => {
            Subject::Idle("Cursor does not tell a hook which server a tool belongs to")
        }
        ("Mcp", Some(text)) => {
            let tool = text.split_once([':', ',']).map_or("*", |(_, tool)| tool.trim());
            Subject::Tool(format!("mcp__*__{tool}"))
        }
        _ => Subject::Unknown,
    }
}
