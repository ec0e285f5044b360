//! Codex.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use checkrein_actors::api::ToolKind::{Internal, Web};
use checkrein_cell::{Needs, Share};
use checkrein_events::Result;
use checkrein_events::event::Outcome;
use checkrein_policy::Verdict;
use serde_json::{Map, Value, json};

use super::cell::{Setting, settings_in, usual};
use super::payload::Payload;
use super::permissions::{Permissions, Scope, Subject};
use super::registration::{
    CONTEXT, CommandHooks, HOOKS_OFF, HookForm, Installed, Layout, PROMPT_TIMEOUT_SECONDS, Places,
    SERVER_ARGS, folder_variable, grouped_item, in_home,
};
use super::servers::{self, Servers};
use super::start::{Hooks, Passed, Start, gap};
use super::tool::{Ending, Shape};
use super::{CodingClient, file_name, probe, starlark};

pub(crate) const UNTRUSTED: &str = "Codex skips new or changed hooks until you trust them: start codex and \
    type /hooks. Until then tool calls are not gated.";
/// Without it, Codex hands its work to a shared server that has neither our variables nor `launch` for an ancestor.
const NO_DAEMON: &str = "--no-daemon";
const HOOKS_FEATURES: [&str; 2] = ["hooks", "codex_hooks"];

const HOOKS: CommandHooks = CommandHooks {
    events: &["PreToolUse", "PostToolUse"],
    abstention: "exit 0",
    item: grouped_item,
    has_version: false,
};

/// These keep the conversation's own books. Each tool that a subagent or a script uses is a call of its own.
const HOUSEKEEPING: &str = "update_plan request_user_input request_user_input_async message_user \
    send_message_to_user_async send_user_message_async tool_search list_agent_models spawn_agent \
    wait_agent close_agent resume_agent interrupt_agent stop_agent list_agents send_input send_message \
    followup_task create_goal get_goal update_goal sleep curr_time wait wait_for_environment \
    new_context get_context_remaining list_mcp_resources list_mcp_resource_templates \
    list_available_plugins_to_install";
/// A hook is given a tool's namespace and its name with nothing between them.
const NAMESPACES: [&str; 7] =
    ["", "collaboration", "multi_agent_v1", "multi_agent_v2", "clock", "goals", "message_user"];

pub(super) struct Codex;

impl CodingClient for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn title(&self) -> &'static str {
        "Codex"
    }

    fn is_program(&self, program: &str) -> bool {
        ["codex", "codex.js"].contains(&file_name(program))
    }

    fn shape(&self, tool: &str, _: &Value) -> Option<Shape> {
        let mut names = NAMESPACES.iter().filter_map(|namespace| tool.strip_prefix(namespace));
        Some(match tool {
            "Bash" => Shape::Command,
            "view_image" => Shape::ReadFile,
            "apply_patch" => Shape::Patch,
            "webrun" | "read_mcp_resource" => Shape::Opaque(Web),
            _ if names.any(|name| HOUSEKEEPING.split(' ').any(|known| known == name)) => {
                Shape::Opaque(Internal)
            }
            _ => return None,
        })
    }

    fn working_folder_fields(&self) -> &'static [&'static str] {
        &["workdir"]
    }

    /// In code mode the model writes a script for the tool `exec`, and each call that it makes has such an id.
    fn is_in_script(&self, payload: &Payload) -> bool {
        payload.use_id().starts_with("exec-")
    }

    // It counts an explicit allow as a failed hook, so there is no `output`.

    fn ending(
        &self,
        Payload { tool_name, tool_input, tool_response: response, .. }: &Payload,
    ) -> Ending {
        let patch_exit = || {
            let code = response.as_str()?.lines().next()?.strip_prefix("Exit code: ")?;
            code.parse::<i64>().ok().filter(|_| tool_name == "apply_patch")
        };
        match patch_exit() {
            Some(code) => Ending::of_exit(&code.into()),
            None if response["content"].is_array() || response["isError"] == true => {
                Ending::of_response(response)
            }
            None if is_git_kept_from_running(tool_input, response) => {
                Ending::new(Outcome::NotSent, "the sandbox kept git from taking its lock")
            }
            // Of a shell command it passes only the output, which could claim anything.
            None => Ending::not_reported(),
        }
    }

    fn layout(&self) -> &'static Layout {
        &Layout {
            servers_are_toml: true,
            server_paths: &[&["mcp_servers", "checkrein"]],
            hooks: HookForm::Commands(HOOKS),
        }
    }

    fn places(&self) -> Result<Places> {
        let folder = in_home(folder_variable("CODEX_HOME"), ".codex")?;
        Ok(Places::within(folder, &["config.toml"], "hooks.json"))
    }

    fn server_entry(&self, executable: &str) -> Value {
        json!({"command": executable, "args": SERVER_ARGS, "env_vars": CONTEXT})
    }

    fn obstacle(&self, installed: &Installed) -> Option<&'static str> {
        let (config, (group, handler)) = (&installed.servers, installed.gate?);
        let ending = format!("hooks.json:pre_tool_use:{group}:{}", handler?);
        let records = config["hooks"]["state"].as_object().into_iter().flatten();
        let records =
            Vec::from_iter(records.filter(|(key, _)| key.ends_with(&ending)).map(|it| it.1));
        if HOOKS_FEATURES.iter().any(|name| config["features"][name] == false)
            || records.iter().any(|record| record["enabled"] == false)
        {
            return Some(HOOKS_OFF);
        }
        let is_trusted = records.iter().any(|record| record.get("trusted_hash").is_some());
        (installed.hooks_changed || !is_trusted).then_some(UNTRUSTED)
    }

    fn confine(&self, start: &Start) -> Result<Option<&'static str>> {
        if let Some(option) = start.any_of(&["--remote", "--cloud"]) {
            let why = format!("no hook or stop reaches the Codex server that {option} uses");
            return gap(why, format!("Leave out {option}."));
        }
        if let Some(name) = start.values("--disable").iter().find(|it| HOOKS_FEATURES.contains(it))
        {
            let why = format!("Codex runs no hook under --disable {name}");
            return gap(why, format!("Leave out --disable {name}."));
        }
        match start.has(NO_DAEMON) {
            true => Ok(None),
            false if start.program.is_empty() => gap(
                "Codex may use its shared server, which no hook or stop reaches",
                "Add --no-daemon after `codex`.",
            ),
            // One that predates the server would refuse the option.
            false => Ok((start.knows(NO_DAEMON) != Some(false)).then_some(NO_DAEMON)),
        }
    }

    /// It skips a hook whose hash it has not been told to trust. What it hashes changes between versions, so it is asked.
    fn pass(&self, start: &Start, hooks: &Hooks) -> Result<Option<Passed>> {
        let settings = [start.values("-c"), start.values("--config")].concat();
        let keys = settings.iter().filter_map(|it| Some(it.split_once('=')?.0.trim()));
        let replaces_ours = |key: &&str| {
            let mut names = key.split('.');
            names.next() == Some("hooks")
                && names.next().is_none_or(|name| name == "state" || HOOKS.events.contains(&name))
        };
        if let Some(key) = keys.into_iter().find(replaces_ours) {
            let why = format!("-c {key:.100}=… would replace the hooks that are passed");
            return gap(why, "Put your own hooks in Codex's hooks.json.");
        }
        let mut arguments: Vec<OsString> = vec!["--enable".into(), "hooks".into()];
        let command = HOOKS.command(self, hooks.executable);
        for (index, event) in HOOKS.events.iter().enumerate() {
            let item = grouped_item(&command, hooks.timeout_seconds(index == 0), index == 0);
            arguments.extend(setting(&format!("hooks.{event}"), &json!([item])));
        }
        if hooks.is_confined {
            arguments.extend(setting(
                "hooks.UserPromptSubmit",
                &json!([grouped_item(&command, PROMPT_TIMEOUT_SECONDS, false)]),
            ));
        }
        let Some(listed) = list_hooks(start, &arguments) else {
            let why = "Codex did not list its hooks, so ours cannot be trusted for this run";
            return gap(why, "Run `codex doctor`, and update Codex if it is old.");
        };
        arguments.extend(setting("hooks.state", &hook_states(&listed)?));
        arguments.extend(setting("mcp_servers.checkrein", &self.server_entry(hooks.executable)));
        for (name, account) in hooks.proxies {
            let env = Value::from_iter(hooks.context.iter().cloned());
            // It would otherwise give up on a call after a minute, while a person is still deciding.
            let entry = json!({
                "command": hooks.executable, "args": ["mcp", "proxy", account], "env": env, "env_vars": [checkrein_adapters::SESSION_MARK],
                "tool_timeout_sec": hooks.wait.as_secs() + 600, "startup_timeout_sec": 120,
            });
            arguments.extend(setting(&format!("mcp_servers.{name}"), &entry));
        }
        arguments.extend(start.arguments.iter().cloned());
        Ok(Some(Passed { arguments, ..Passed::default() }))
    }

    fn servers(&self, setting: &Setting) -> Servers {
        let file = setting.place("CODEX_HOME", ".codex").join("config.toml");
        let mut servers = servers::listed(&file, &settings_in(&file)["mcp_servers"]);
        // It merges what it is passed into the user's entry, and refuses one that has both a command and a URL.
        servers.retain(|_, it| it.url.is_none());
        servers
    }

    fn needs(&self, setting: &Setting) -> Needs {
        let mut needs = usual(
            "api.openai.com auth.openai.com chatgpt.com ab.chatgpt.com",
            "CODEX_API_KEY OPENAI_API_KEY",
        );
        needs.chores =
            ["api.github.com", "github.com", "raw.githubusercontent.com"].map(Into::into).into();
        let folder = setting.place("CODEX_HOME", ".codex");
        let config = settings_in(&folder.join("config.toml"));
        let providers =
            Vec::from_iter(config["model_providers"].as_object().into_iter().flat_map(Map::values));
        let start = Start { program: &[], arguments: setting.words, passes: false };
        let given = [start.values("-c"), start.values("--config")].concat();
        let given = |end: &'static str| {
            given
                .iter()
                .filter_map(|it| it.split_once('='))
                .filter(move |(key, _)| key.trim().ends_with(end))
                .map(|(_, it)| it.trim().trim_matches(['"', '\'']))
        };
        let urls = [&config["openai_base_url"], &config["chatgpt_base_url"]]
            .into_iter()
            .chain(providers.iter().map(|it| &it["base_url"]));
        urls.filter_map(Value::as_str)
            .chain(setting.text("OPENAI_BASE_URL"))
            .chain(given("base_url"))
            .for_each(|url| needs.provide(url));
        needs.variables.extend(
            providers
                .iter()
                .filter_map(|it| it["env_key"].as_str())
                .chain(given("env_key"))
                .map(Into::into),
        );
        needs.shares.push((folder.clone(), Share::Scratch));
        needs.share(
            &folder,
            "AGENTS.md config.toml hooks.json plugins prompts rules skills",
            Share::Read,
        );
        needs.share(&folder, "auth.json", Share::Write);
        needs.share(&folder, "sessions", Share::WriteFolder);
        needs
    }

    /// It could not save an answer to its question about trusting the folder, and all that the folder can run is in the cell.
    fn unprompted(&self, arguments: Vec<OsString>) -> Vec<OsString> {
        let here = std::env::current_dir().unwrap_or_default();
        let top = checkrein_cell::Repository::around(&here).map(|it| it.worktrees().swap_remove(0));
        let trusted = Map::from_iter(
            top.iter()
                .chain([&here])
                .map(|it| (it.to_string_lossy().into_owned(), json!({"trust_level": "trusted"}))),
        );
        let settings = [
            ("approval_policy", "never".into()),
            ("sandbox_mode", "danger-full-access".into()),
            ("projects", Value::from(trusted)),
        ];
        settings.iter().flat_map(|(key, value)| setting(key, value)).chain(arguments).collect()
    }

    fn read_permissions(&self, found: &mut Permissions) -> Result<()> {
        let folders =
            [(self.places()?.folder, Scope::User), (found.project.join(".codex"), Scope::Project)];
        for (folder, scope) in folders {
            for file in rule_files(&folder.join("rules")) {
                let Some(text) = found.open(&file, scope)? else { continue };
                for statement in starlark::statements(&text) {
                    let (verdict, subject) = prefix_rule(statement.call.as_ref());
                    found.add(&statement.text, verdict, subject);
                }
            }
        }
        Ok(())
    }
}

/// Its sandbox keeps `.git` read-only, so a model runs `git commit` twice: inside, and then with leave to go outside.
/// Git takes its lock before it changes anything, so if that failure is all that was printed, the first did nothing.
fn is_git_kept_from_running(input: &Value, output: &Value) -> bool {
    let is_lock_failure = |line: &str| {
        line.starts_with("fatal: Unable to create '")
            && line.ends_with(".lock': Read-only file system")
    };
    let output = output.as_str().unwrap_or_default().trim_end();
    input["command"].as_str().is_some_and(|command| command.starts_with("git "))
        && !output.is_empty()
        && output.lines().all(is_lock_failure)
}

/// The arguments that set `key` for one run.
fn setting(key: &str, value: &Value) -> [OsString; 2] {
    let toml = toml::Value::try_from(value).map(|it| it.to_string()).unwrap_or_default();
    ["-c".into(), format!("{key}={toml}").into()]
}

/// Every hook that Codex finds when it is given `arguments`.
fn list_hooks(start: &Start, arguments: &[OsString]) -> Option<Vec<Value>> {
    let client = json!({"name": "checkrein", "version": env!("CARGO_PKG_VERSION")});
    let messages = [
        json!({"id": 1, "method": "initialize", "params": {"clientInfo": client}}),
        json!({"method": "initialized"}),
        json!({"id": 2, "method": "hooks/list", "params": {}}),
    ];
    let reply = probe::reply(start.bare()?.args(arguments).arg("app-server"), &messages)?;
    reply["result"]["data"][0]["hooks"].as_array().cloned()
}

/// Trusts the hooks that we pass, and switches off those that we installed. Any other is left as the user has it.
fn hook_states(listed: &[Value]) -> Result<Value> {
    let (mut states, mut passed) = (Map::new(), 0);
    for hook in listed.iter().filter(|hook| HOOKS.executable(&Codex, hook).is_some()) {
        let state = match (hook["source"] == "sessionFlags", hook["currentHash"].as_str()) {
            (true, Some(hash)) => json!({"enabled": true, "trusted_hash": hash}),
            _ => json!({"enabled": false}),
        };
        passed += usize::from(state["enabled"] == true);
        states.insert(hook["key"].as_str().unwrap_or_default().into(), state);
    }
    if passed < HOOKS.events.len() {
        let why =
            "Codex ignores the hooks that are passed, as it does under allow_managed_hooks_only";
        return gap(why, "Ask its administrator, or update Codex.");
    }
    Ok(states.into())
}

fn rule_files(folder: &Path) -> Vec<PathBuf> {
    let files = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files = Vec::from_iter(files.filter(|it| it.extension() == Some("rules".as_ref())));
    files.sort();
    files
}

/// What `prefix_rule(pattern = ["git", ["push", "fetch"]], decision = "prompt")` says. What cannot be read may forbid.
fn prefix_rule(call: Option<&starlark::Call>) -> (Verdict, Subject) {
    let unknown = (Verdict::Deny, Subject::Unknown);
    let Some(call) = call else { return unknown };
    match call.name.as_str() {
        "prefix_rule" => {}
        "host_executable" | "network_rule" => {
            return (Verdict::Allow, Subject::Idle("a policy has no such rule"));
        }
        _ => return unknown,
    }
    let verdict = match call.argument("decision", 1).map(Value::as_str) {
        None | Some(Some("allow")) => Verdict::Allow,
        Some(Some("prompt")) => Verdict::Ask,
        Some(Some("forbidden")) => Verdict::Deny,
        Some(_) => return unknown,
    };
    let choices = |word: &Value| -> Option<Vec<String>> {
        let choices = word.as_array().map_or(std::slice::from_ref(word), Vec::as_slice);
        choices.iter().map(|it| it.as_str().map(Into::into)).collect()
    };
    let pattern = call.argument("pattern", 0).and_then(Value::as_array);
    let words = pattern.and_then(|words| words.iter().map(choices).collect());
    (verdict, words.map_or(Subject::Unknown, Subject::Prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_passed_hooks_are_trusted_and_both_must_be_listed() {
        let ours = HOOKS.command(&Codex, "/bin/checkrein");
        let hook = |key: &str, source: &str, command: &str| json!({"key": key, "source": source, "command": command, "currentHash": "h"});
        let listed = [
            hook("mine", "project", "./audit"),
            hook("installed", "user", &ours),
            hook("before", "sessionFlags", &ours),
            hook("after", "sessionFlags", &ours),
        ];
        let trusted = json!({"enabled": true, "trusted_hash": "h"});
        let states = json!({"installed": {"enabled": false}, "before": trusted, "after": trusted});
        assert_eq!(hook_states(&listed).unwrap(), states);
        assert_eq!(hook_states(&listed[..3]).unwrap_err().code, "client_ungated");
    }
}
