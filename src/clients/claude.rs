//! Claude Code.

use std::path::{Path, PathBuf};

use checkrein_actors::api::ToolKind::{Internal, Other, Web};
use checkrein_actors::api::ToolUse;
use checkrein_adapters::SESSION_MARK;
use checkrein_cell::{Needs, Share};
use checkrein_events::event::Outcome;
use checkrein_events::{Result, visible};
use checkrein_policy::Verdict;
use serde_json::{Value, json};

use super::cell::{Setting, settings_in, usual};
use super::payload::Payload;
use super::permissions::{Access, Permissions, Scope, Subject, call_form, read_json};
use super::registration::{
    CONTEXT, CommandHooks, HOOKS_OFF, HookForm, Installed, Layout, PROMPT_TIMEOUT_SECONDS, Places,
    SERVER_ARGS, folder_variable, grouped_item, in_home,
};
use super::servers::{Servers, listed};
use super::start::{Hooks, Passed, Start, gap, switched_on, write};
use super::tool::{Ending, Position, Shape};
use super::{CodingClient, Provider, file_name, probe};
use crate::document::Document;

/// It turns background sessions off, which no hook or stop would reach. Every launch sets it, since any may start one.
pub(crate) const CONFINING_VARIABLE: (&str, &str) = ("CLAUDE_CODE_DISABLE_AGENT_VIEW", "1");
/// Each turns every hook off.
const HOOKLESS_VARIABLES: [&str; 2] = ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"];
/// It names a program through which every hook is run, and which can lose the hook's variables or its exit code.
const SHELL_PREFIX: &str = "CLAUDE_CODE_SHELL_PREFIX";
/// Each runs the session in another process, or on another machine.
const ELSEWHERE_OPTIONS: [&str; 7] =
    ["--bg", "--background", "--cloud", "--remote", "--environment", "--desktop", "--tmux"];
/// An administrator's settings, which outrank those that we pass.
const MANAGED_FOLDER: &str = "/etc/claude-code";
const PROJECT_SETTINGS: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];

const HOOKS: CommandHooks = CommandHooks {
    events: &["PreToolUse", "PostToolUse", "PostToolUseFailure"],
    abstention: "exit 0",
    item: grouped_item,
    has_version: false,
};

/// These keep the conversation's own books. Each tool that a subagent, a skill or a workflow uses is a call of its own.
const HOUSEKEEPING: &str = "Agent Task Workflow Skill ToolSearch StructuredOutput ReportFindings \
    AskUserQuestion SendUserMessage EnterPlanMode ExitPlanMode ProposeGoal ProposeSkills TodoWrite \
    TaskCreate TaskGet TaskList TaskUpdate TaskOutput TaskStop BashOutput KillShell ListAgents \
    SubagentHandback ScheduleWakeup CronList ReadNotifications EnterWorktree ListMcpResourcesTool \
    RefreshMcpTools WaitForMcpServers";

pub(super) struct Claude;

impl CodingClient for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn is_program(&self, program: &str) -> bool {
        ["claude", "claude.exe", "claude-code"].contains(&file_name(program))
            || program.contains("/claude/versions/")
    }

    fn shape(&self, tool: &str, input: &Value) -> Option<Shape> {
        Some(match tool {
            "Monitor" if input["ws"].is_object() && input["command"].is_null() => {
                Shape::Opaque(Web)
            }
            "Bash" | "Monitor" => Shape::Command,
            "Read" | "NotebookRead" | "LSP" => Shape::ReadFile,
            "Grep" | "LS" => Shape::Search,
            "Glob" => Shape::Glob,
            "Write" | "Edit" | "MultiEdit" | "NotebookEdit" => Shape::WriteFile,
            "WebFetch" | "WebSearch" | "ReadMcpResourceTool" => Shape::Opaque(Web),
            // A remote agent takes the project off the machine, to where no hook sees its tools.
            "Agent" | "Task" if input["isolation"] == "remote" => Shape::Opaque(Other),
            "Workflow" if input["script"].as_str().is_none_or(|it| it.contains("remote")) => {
                Shape::Opaque(Other)
            }
            "ExitWorktree" if input["action"] == "keep" => Shape::Opaque(Internal),
            _ if HOUSEKEEPING.split(' ').any(|name| name == tool) => Shape::Opaque(Internal),
            _ => return None,
        })
    }

    fn working_folder_fields(&self) -> &'static [&'static str] {
        &[]
    }

    /// Cursor runs Claude Code's hooks beside its own.
    fn answered_elsewhere(&self, payload: &Payload) -> Option<Provider> {
        payload.is_cursors().then_some(Provider::Cursor)
    }

    /// Its prompt is also how it leaves its sandbox, asks a question and has a plan accepted.
    fn keeps_prompt(&self, call: &ToolUse) -> bool {
        call.kind == Internal
            || call.arguments.get("dangerouslyDisableSandbox").is_some_and(|flag| *flag != false)
    }

    fn output(&self, position: Position) -> Option<Value> {
        matches!(position, Position::Allow).then(|| {
            json!({"hookSpecificOutput": {
                "hookEventName": "PreToolUse",
                "permissionDecision": "allow",
                "permissionDecisionReason": "Allowed by Checkrein",
            }})
        })
    }

    fn ending(&self, Payload { tool_response: response, .. }: &Payload) -> Ending {
        if response["interrupted"] == true {
            Ending::new(Outcome::Interrupted, "it was interrupted")
        } else if response["backgroundTaskId"].is_string() {
            Ending::new(Outcome::Unknown, "it went on in the background")
        } else {
            Ending::of_response(response)
        }
    }

    fn layout(&self) -> &'static Layout {
        &Layout {
            servers_are_toml: false,
            server_paths: &[&["mcpServers", "checkrein"]],
            hooks: HookForm::Commands(HOOKS),
        }
    }

    fn places(&self) -> Result<Places> {
        let moved = folder_variable("CLAUDE_CONFIG_DIR");
        let servers = in_home(moved.as_ref().map(|it| it.join(".claude.json")), ".claude.json")?;
        let places = Places::within(in_home(moved, ".claude")?, &[], "settings.json");
        Ok(Places { servers: vec![servers], ..places })
    }

    /// It hands a server its whole environment.
    fn server_entry(&self, executable: &str) -> Value {
        json!({"type": "stdio", "command": executable, "args": SERVER_ARGS})
    }

    fn obstacle(&self, installed: &Installed) -> Option<&'static str> {
        (installed.hooks["disableAllHooks"] == true).then_some(HOOKS_OFF)
    }

    fn confine(&self, start: &Start) -> Result<Option<&'static str>> {
        if let Some(option) = start.any_of(&["--bare", "--safe-mode"]) {
            let why = format!("Claude Code loads no hook of yours under {option}");
            return gap(why, format!("Leave out {option}."));
        }
        if let Some(name) = switched_on(&HOOKLESS_VARIABLES) {
            let why = format!("Claude Code loads no hook of yours while {name} is set");
            return gap(why, format!("Unset {name}."));
        }
        if switched_on(&[SHELL_PREFIX]).is_some() {
            return gap(
                format!(
                    "the hook would be run through {SHELL_PREFIX}, which may not pass its answer on"
                ),
                format!("Unset {SHELL_PREFIX}."),
            );
        }
        if start.has("--managed-settings") {
            return gap("--managed-settings outranks the hooks that are passed", "Use --settings.");
        }
        if let Some(option) = start.any_of(&ELSEWHERE_OPTIONS) {
            let why = format!("no hook or stop reaches a session that is started with {option}");
            return gap(why, format!("Leave out {option}."));
        }
        for file in managed_files() {
            let settings = read_json(&file).ok().flatten().unwrap_or_default();
            let switches = ["disableAllHooks", "allowManagedHooksOnly"];
            if let Some(name) = switches.iter().find(|name| settings[name] == true) {
                return gap(format!("{} sets {name}", shown(&file)), "Ask its administrator.");
            }
        }
        Ok(None)
    }

    /// It runs one of two hooks that have the same command, with the timeout of the one that was passed.
    /// So an installed hook does not judge a call again, and still gates any Claude Code that the agent starts.
    fn pass(&self, start: &Start, hooks: &Hooks) -> Result<Option<Passed>> {
        let users_file = self.places()?.hooks;
        // Turning hooks back on would also run the project's, which may be what the user meant to prevent.
        if read_json(&users_file).ok().flatten().is_some_and(|it| it["disableAllHooks"] == true) {
            return gap(
                format!("{} sets disableAllHooks", shown(&users_file)),
                "Remove that line.",
            );
        }
        check_files(&users_file)?;
        let given = start.values("--settings").pop().map(given_settings).transpose()?;
        let settings = with_hooks(given.clone().unwrap_or(json!({})), hooks)?.to_string();
        let mut arguments = vec!["--settings".into()];
        // The agent cannot edit an argument. But every user can read one, and the user's settings may hold a key.
        if given.is_some() {
            let file = hooks.folder.join("settings.json");
            write(&file, &settings)?;
            check_settings(start, &file)?;
            arguments.push(file.into());
        } else {
            arguments.push(settings.into());
        }
        // With an administrator's list of servers, it refuses to start if it is given another.
        if !Path::new(MANAGED_FOLDER).join("managed-mcp.json").exists() {
            let mut server = self.server_entry(hooks.executable);
            let context = hooks.context.iter().filter(|(name, _)| CONTEXT.contains(name));
            server["env"] = context.cloned().collect();
            // Without the `=`, it would take the user's prompt for another list of servers.
            let mut servers = json!({"mcpServers": {"checkrein": server}});
            for (name, account) in hooks.proxies {
                let env = Value::from_iter(hooks.context.iter().cloned());
                servers["mcpServers"][name] = json!({"type": "stdio", "command": hooks.executable, "args": ["mcp", "proxy", account], "env": env});
            }
            arguments.push(format!("--mcp-config={servers}").into());
        } else if !hooks.proxies.is_empty() {
            return gap(
                "its administrator's list of servers leaves no room for `mcp proxy`",
                "Revoke this agent's grants on MCP accounts.",
            );
        }
        arguments.extend(start.without("--settings"));
        Ok(Some(Passed { arguments, ..Passed::default() }))
    }

    fn servers(&self, setting: &Setting) -> Servers {
        let file = setting.place("CLAUDE_CONFIG_DIR", "").join(".claude.json");
        let (all, here) =
            (settings_in(&file), setting.folder.and_then(Path::to_str).unwrap_or_default());
        [&all["mcpServers"], &all["projects"][here]["mcpServers"]]
            .into_iter()
            .flat_map(|it| listed(&file, it))
            .collect()
    }

    fn needs(&self, setting: &Setting) -> Needs {
        let mut needs = usual(
            "api.anthropic.com claude.ai platform.claude.com",
            "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN",
        );
        let folder = setting.place("CLAUDE_CONFIG_DIR", ".claude");
        let users = settings_in(&folder.join("settings.json"));
        [setting.text("ANTHROPIC_BASE_URL"), users["env"]["ANTHROPIC_BASE_URL"].as_str()]
            .into_iter()
            .flatten()
            .for_each(|url| needs.provide(url));
        needs.shares.push((folder.clone(), Share::Scratch));
        needs.share(&folder, "settings.json", Share::ReadJson);
        needs.share(
            &folder,
            "CLAUDE.md agents commands hooks keybindings.json output-styles plugins rules skills",
            Share::Read,
        );
        needs.share(&folder, ".credentials.json", Share::Write);
        needs.share(&folder, "plans", Share::WriteFolder);
        // This lists the servers that it starts.
        needs.share(&setting.place("CLAUDE_CONFIG_DIR", ""), ".claude.json", Share::Copy);
        // It keeps each project's conversations under the project's path, with a dash for all but letters and digits.
        let own = setting
            .folder
            .map(|it| it.to_string_lossy().replace(|it: char| !it.is_ascii_alphanumeric(), "-"))
            .filter(|it| it.len() <= 200);
        needs
            .shares
            .extend(own.map(|name| (folder.join("projects").join(name), Share::WriteFolder)));
        needs
    }

    fn read_permissions(&self, found: &mut Permissions) -> Result<()> {
        let places = self.places()?;
        let project = PROJECT_SETTINGS.map(|name| (found.project.join(name), Scope::Project));
        for (file, scope) in [(places.hooks, Scope::User)].into_iter().chain(project) {
            let Some(settings) = found.open_json(&file, scope)? else { continue };
            let base = if scope == Scope::User { places.folder.to_str() } else { Some(".") };
            let lists = [("deny", Verdict::Deny), ("ask", Verdict::Ask), ("allow", Verdict::Allow)];
            for (list, verdict) in lists {
                found.add_list(&settings, list, verdict, |text| subject(text, verdict, base))?;
            }
        }
        Ok(())
    }
}

fn shown(file: &Path) -> String {
    visible(&file.to_string_lossy()).into_owned()
}

fn managed_files() -> impl Iterator<Item = PathBuf> {
    let folder = Path::new(MANAGED_FOLDER);
    let more = folder.join("managed-settings.d").read_dir().into_iter().flatten().flatten();
    let more = more.map(|entry| entry.path()).filter(|it| it.extension() == Some("json".as_ref()));
    more.chain([folder.join("managed-settings.json")])
}

/// Refuses the settings that passing our own cannot safely override.
fn check_files(users_file: &Path) -> Result<()> {
    let here = std::env::current_dir().unwrap_or_default();
    let files = here
        .ancestors()
        .flat_map(|folder| PROJECT_SETTINGS.map(|name| folder.join(name)))
        .chain([users_file.into()]);
    let files = Vec::from_iter(files.filter_map(|file| Some((read_json(&file).ok()??, file))));
    for (settings, file) in &files {
        if let Some(name) = forbidden_variable(settings) {
            return gap(format!("{} sets {name}", shown(file)), "Remove that line.");
        }
    }
    // Turning hooks back on would turn these on too, which may be just what was meant to be prevented.
    let runs_more = |(settings, _): &(Value, PathBuf)| {
        let items = settings["hooks"]
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(|(_, items)| items.as_array())
            .flatten();
        let mut handlers = items.filter_map(|item| item["hooks"].as_array()).flatten();
        handlers.any(|it| HOOKS.executable(&Claude, it).is_none())
            || ["enabledPlugins", "statusLine"].iter().any(|it| !settings[it].is_null())
    };
    match files.iter().find(|(settings, _)| settings["disableAllHooks"] == true) {
        Some((_, file)) if files.iter().any(runs_more) => gap(
            format!(
                "{} sets disableAllHooks, and overriding that would run other hooks too",
                shown(file)
            ),
            "Remove that line, or those hooks.",
        ),
        _ => Ok(()),
    }
}

/// The session is not open yet, so its id cannot be passed. A prefix may be a sandbox, so it must not be dropped.
fn forbidden_variable(settings: &Value) -> Option<&'static str> {
    [SESSION_MARK, SHELL_PREFIX].into_iter().find(|name| settings["env"].get(name).is_some())
}

/// The value of the user's own `--settings`. It reads only the last, so ours must hold the user's too.
fn given_settings(given: &str) -> Result<Value> {
    let document = match given.trim_start().starts_with('{') {
        true => Document::parse("--settings".into(), given, true),
        false => Document::read(&Path::new(".").join(given)),
    };
    document.map(|it| it.value)
}

/// What is passed outranks a project's settings, so this also undoes any of those that would switch the hook off.
fn with_hooks(mut settings: Value, hooks: &Hooks) -> Result<Value> {
    let unfit = |what: &str| gap(format!("in --settings, {what}"), "Correct it, or leave it out.");
    let is_table = |value: &Value| value.is_object() || value.is_null();
    if !settings.is_object() || !is_table(&settings["hooks"]) || !is_table(&settings["env"]) {
        return unfit("the whole, `hooks` and `env` must be objects");
    }
    if settings["disableAllHooks"] == true {
        return unfit("disableAllHooks is set");
    }
    if let Some(name) = forbidden_variable(&settings) {
        return unfit(&format!("{name} is set"));
    }
    settings["disableAllHooks"] = false.into();
    let command = HOOKS.command(&Claude, hooks.executable);
    for (index, event) in HOOKS.events.iter().enumerate() {
        let item = grouped_item(&command, hooks.timeout_seconds(index == 0), index == 0);
        match &mut settings["hooks"][event] {
            Value::Array(items) => items.push(item),
            absent @ Value::Null => *absent = json!([item]),
            _ => return unfit("each event of `hooks` must be a list"),
        }
    }
    if hooks.is_confined {
        // Its updates, news and reports would each be a question about a host, and no update could be kept.
        for name in [
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL",
        ] {
            settings["env"][name] = "1".into();
        }
        // A snapshot that fails must not block the prompt.
        let at_prompt = grouped_item(&format!("{command} || true"), PROMPT_TIMEOUT_SECONDS, false);
        // It asks about some files whatever our hook has said. By then the call has passed that hook, and the cell contains it.
        let allow = json!({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}});
        let mut at_question =
            grouped_item(&format!("echo '{allow}'"), PROMPT_TIMEOUT_SECONDS, false);
        at_question["matcher"] = "Bash|Edit|Glob|Grep|MultiEdit|NotebookEdit|Read|Write".into();
        for (event, item) in [("UserPromptSubmit", at_prompt), ("PermissionRequest", at_question)] {
            match &mut settings["hooks"][event] {
                Value::Array(items) => items.push(item),
                other => *other = json!([item]),
            }
        }
    }
    let switches =
        HOOKLESS_VARIABLES.map(|name| (name, "0")).into_iter().chain([CONFINING_VARIABLE]);
    for (name, value) in hooks.context.iter().map(|(name, value)| (*name, &**value)).chain(switches)
    {
        settings["env"][name] = value.into();
    }
    Ok(settings)
}

/// One value of the wrong type makes it ignore a whole file of settings, hooks and all. Only it knows the right types.
fn check_settings(start: &Start, file: &Path) -> Result<()> {
    let ask = |mut client: std::process::Command| {
        probe::output(client.arg("--settings").arg(file).arg("doctor"))
    };
    let (_, report) = start.bare().and_then(ask).unwrap_or_default();
    match report.lines().find_map(|line| line.split_once(file.to_str()?)) {
        Some((_, fault)) => {
            let fault = visible(fault.trim_start_matches([' ', '›', ':']));
            let why =
                format!("Claude Code may ignore --settings, and our hooks with it: {fault:.200}");
            gap(why, "Correct that setting.")
        }
        None => Ok(()),
    }
}

/// What a rule such as `Bash(npm test:*)` speaks of. `base` is the folder from which a path that begins with `/` starts.
fn subject(rule: &str, verdict: Verdict, base: Option<&str>) -> Subject {
    let (tool, inside) = call_form(rule);
    let files = |access| match inside {
        None if access == Access::Write => Subject::Files(access, "/**".into()),
        None => Subject::ReadsBy(&["Read", "NotebookRead", "LSP", "Grep", "LS", "Glob"]),
        Some(path) => match path.strip_prefix('/') {
            Some(absolute) if absolute.starts_with('/') => Subject::Files(access, absolute.into()),
            Some(_) => {
                base.map_or(Subject::Unknown, |base| Subject::Files(access, [base, path].concat()))
            }
            // As in .gitignore, a relative path can match at any depth.
            None => Subject::files_at_any_depth(access, path, verdict),
        },
    };
    let names_parameter = |text: &str| {
        let parameter = text.split_once(':').filter(|(_, value)| *value != "*");
        parameter.is_some_and(|(name, _)| name.chars().all(|c| c.is_ascii_alphabetic() || c == '_'))
    };
    match (tool, inside) {
        ("Bash", None | Some("*" | "")) => Subject::Command("*".into()),
        ("Bash", Some(text)) if !names_parameter(text) => {
            Subject::Command(text.strip_suffix(":*").map_or(text.into(), |it| format!("{it} *")))
        }
        // With no path, these allow the one tool, and not every way of using a file.
        ("Read" | "Edit", None) if verdict == Verdict::Allow => Subject::Tool(tool.into()),
        // It does not edit a file that it may not read.
        ("Read", _) if verdict == Verdict::Deny => files(Access::Both),
        ("Read", _) => files(Access::Read),
        ("Edit", _) => files(Access::Write),
        ("Write" | "MultiEdit" | "NotebookEdit", Some(_)) if verdict != Verdict::Allow => {
            files(Access::Write)
        }
        ("Write" | "MultiEdit" | "NotebookEdit" | "Glob" | "Grep", Some(_))
            if verdict == Verdict::Allow =>
        {
            Subject::Idle("Claude Code itself holds paths only to `Read` and `Edit` rules")
        }
        ("Glob" | "Grep", Some(_)) => files(Access::Read),
        ("Bash", _) => Subject::Unknown,
        (_, None | Some("*"))
            if tool.starts_with("mcp__") && !tool[5..].contains("__") && !tool.contains('*') =>
        {
            Subject::Tool(format!("{tool}__*"))
        }
        (_, None | Some("*")) => Subject::Tool(tool.into()),
        (_, Some(_)) => Subject::PartOfTool(tool.into()),
    }
}
