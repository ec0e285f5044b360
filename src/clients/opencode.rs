//! OpenCode, in both of its generations. It has no command hooks, so a plugin of ours runs the hook.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use checkrein_actors::api::ToolKind::{Internal, Web};
use checkrein_cell::{Needs, Share};
use checkrein_events::Result;
use checkrein_events::event::Outcome;
use checkrein_policy::Verdict;
use serde_json::{Value, json};

use super::cell::{Setting, settings_in, usual};
use super::payload::Payload;
use super::permissions::{Access, Permissions, Scope, Subject};
use super::registration::{HookForm, Layout, Places, SERVER_ARGS, folder_variable, in_home};
use super::servers::{Servers, listed};
use super::start::{Hooks, Passed, Start, gap, switched_on, write};
use super::tool::{Ending, Shape};
use super::{CodingClient, Provider, file_name};
use crate::document::Document;

const PLUGIN: &str = include_str!("plugin/checkrein.js");
const PLUGIN_MARK: &str = "// Written by `checkrein mcp install`";
/// The passed plugin sets this to the id of its process. It leaves it out when it runs the hook itself.
const PASSED_IN_VARIABLE: &str = "CHECKREIN_PLUGIN_PROCESS";
/// Its settings outrank the user's and the project's.
const CONFIG_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";
/// Without it, OpenCode 2 hands its work to a shared server that has neither our variables nor `launch` for an ancestor.
const STANDALONE: &str = "--standalone";
/// These subcommands use no shared server, and refuse that option.
const SELF_CONTAINED: [&str; 5] = ["acp", "serve", "upgrade", "update", "uninstall"];

/// It works with many providers. These are the common ones, and any other is a question.
const PROVIDERS_HOSTS: &str = "opencode.ai models.opencode.ai models.dev api.anthropic.com api.openai.com auth.openai.com chatgpt.com api.githubcopilot.com \
    generativelanguage.googleapis.com openrouter.ai";
const PROVIDERS_KEYS: &str = "OPENCODE_API_KEY ANTHROPIC_API_KEY OPENAI_API_KEY GEMINI_API_KEY GOOGLE_GENERATIVE_AI_API_KEY OPENROUTER_API_KEY";

/// `Read` is the name that `policy test` gives a read.
const READING_TOOLS: [&str; 6] = ["read", "lsp", "grep", "list", "glob", "Read"];

pub(super) struct OpenCode;

impl CodingClient for OpenCode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn title(&self) -> &'static str {
        "OpenCode"
    }

    fn is_program(&self, program: &str) -> bool {
        ["opencode", "opencode2", "opencode.exe", "opencode-ai"].contains(&file_name(program))
            || program == "@opencode/cli"
    }

    fn shape(&self, tool: &str, _: &Value) -> Option<Shape> {
        Some(match tool {
            "bash" | "shell" => Shape::Command,
            "read" | "lsp" => Shape::ReadFile,
            "grep" | "list" => Shape::Search,
            "glob" => Shape::Glob,
            "write" | "edit" | "multiedit" => Shape::WriteFile,
            "apply_patch" | "patch" => Shape::Patch,
            "webfetch" | "websearch" | "codesearch" => Shape::Opaque(Web),
            // `invalid` is how it tells the model that a call was malformed.
            "task" | "subagent" | "question" | "todowrite" | "todoread" | "plan_enter"
            | "plan_exit" | "skill" | "invalid" => Shape::Opaque(Internal),
            _ => return None,
        })
    }

    fn served<'a>(&self, tool: &'a str) -> Option<(&'a str, &'a str)> {
        tool.split_once('_')
    }

    fn working_folder_fields(&self) -> &'static [&'static str] {
        &["workdir"]
    }

    /// The installed plugin, of any version, gives way where the passed one is loaded beside it.
    fn answered_elsewhere(&self, _: &Payload) -> Option<Provider> {
        let process = env::var(PASSED_IN_VARIABLE).ok()?.parse::<u32>().ok()?;
        (process == std::os::unix::process::parent_id()).then_some(Provider::OpenCode)
    }

    fn ending(&self, Payload { tool_name, tool_response: response, .. }: &Payload) -> Ending {
        let metadata = &response["metadata"];
        let is_set = |name: &str| !matches!(metadata[name], Value::Null | Value::Bool(false));
        match metadata.get("exit") {
            Some(code) => Ending::of_exit(code),
            None if self.shape(tool_name, &Value::Null) != Some(Shape::Command) => {
                Ending::of_response(response)
            }
            None if ["timeout", "signal", "killed"].into_iter().any(is_set) => {
                Ending::new(Outcome::Interrupted, "it was cut short")
            }
            None if metadata["status"] == "running" => {
                Ending::new(Outcome::Unknown, "it went on in the background")
            }
            None => Ending::not_reported(),
        }
    }

    fn layout(&self) -> &'static Layout {
        &Layout {
            servers_are_toml: false,
            // OpenCode 2 also reads the first generation's place.
            server_paths: &[&["mcp", "checkrein"], &["mcp", "servers", "checkrein"]],
            hooks: HookForm::Plugin { source: plugin, executable: plugin_executable },
        }
    }

    fn places(&self) -> Result<Places> {
        let moved = folder_variable("OPENCODE_CONFIG_DIR")
            .or_else(|| Some(folder_variable("XDG_CONFIG_HOME")?.join("opencode")));
        let files = ["opencode.jsonc", "opencode.json"];
        Ok(Places::within(in_home(moved, ".config/opencode")?, &files, "plugins/checkrein.js"))
    }

    /// It hands a server its whole environment. In code mode, OpenCode 2 would offer our tools only inside `execute`.
    fn server_entry(&self, executable: &str) -> Value {
        let command = [&[executable], SERVER_ARGS.as_slice()].concat();
        json!({"type": "local", "command": command, "codemode": false})
    }

    fn confine(&self, start: &Start) -> Result<Option<&'static str>> {
        let subcommand = start.options().find(|word| !word.starts_with('-')).unwrap_or_default();
        if start.options().any(|word| word == "--pure" || word == "--pure=true") {
            return gap("OpenCode loads no plugin under --pure", "Leave out --pure.");
        }
        if let Some(name) = switched_on(&["OPENCODE_PURE"]) {
            return gap(
                format!("OpenCode loads no plugin while {name} is set"),
                format!("Unset {name}."),
            );
        }
        let attaches = Some(subcommand).filter(|it| *it == "attach");
        if let Some(word) = start.any_of(&["--server", "--attach"]).or(attaches) {
            let why = format!("no hook or stop reaches the OpenCode server that `{word}` uses");
            return gap(why, format!("Leave out `{word}`."));
        }
        let is_confined = start.has(STANDALONE) || SELF_CONTAINED.contains(&subcommand);
        if is_confined || start.knows(STANDALONE) != Some(true) {
            Ok(None)
        } else if start.passes {
            Ok(Some(STANDALONE))
        } else {
            gap(
                "OpenCode may use its shared server, which no hook or stop reaches",
                "Add --standalone.",
            )
        }
    }

    fn pass(&self, start: &Start, hooks: &Hooks) -> Result<Option<Passed>> {
        let source =
            plugin(hooks.executable).replacen("const passed = false", "const passed = true", 1);
        write(&hooks.folder.join("index.js"), &source)?;
        let mut config = match env::var(CONFIG_VARIABLE).ok().filter(|it| !it.trim().is_empty()) {
            Some(given) => Document::parse(CONFIG_VARIABLE.into(), &given, true)?.value,
            None => json!({}),
        };
        let unfit = || {
            gap(format!("{CONFIG_VARIABLE} is not in OpenCode's form"), "Correct it, or unset it.")
        };
        if !config.is_object() || !(config["mcp"].is_object() || config["mcp"].is_null()) {
            return unfit();
        }
        // Only the second generation reads `plugins`, and it prefers that to `plugin`.
        let lists = ["plugin", "plugins"]
            .map(|name| (name == "plugin" || config.get(name).is_some(), name));
        for (_, name) in lists.into_iter().filter(|(is_wanted, _)| *is_wanted) {
            let folder = Value::from(hooks.folder.to_string_lossy());
            match &mut config[name] {
                Value::Array(plugins) => plugins.push(folder),
                absent @ Value::Null => *absent = json!([folder]),
                _ => return unfit(),
            }
        }
        let servers = match config["mcp"].get("servers").is_some_and(Value::is_object) {
            true => &mut config["mcp"]["servers"],
            false => &mut config["mcp"],
        };
        servers["checkrein"] = self.server_entry(hooks.executable);
        for (name, account) in hooks.proxies {
            servers[name] = json!({"type": "local", "command": [hooks.executable, "mcp", "proxy", account], "codemode": false});
        }
        let variables = vec![(CONFIG_VARIABLE, config.to_string())];
        Ok(Some(Passed { arguments: start.arguments.to_vec(), variables }))
    }

    fn servers(&self, setting: &Setting) -> Servers {
        let folder = setting.place("XDG_CONFIG_HOME", ".config").join("opencode");
        let in_file = |file: PathBuf| {
            let all = settings_in(&file)["mcp"].clone();
            listed(&file, all.get("servers").filter(|it| it.is_object()).unwrap_or(&all))
        };
        ["opencode.json", "opencode.jsonc"]
            .into_iter()
            .flat_map(|name| in_file(folder.join(name)))
            .collect()
    }

    fn needs(&self, setting: &Setting) -> Needs {
        let mut needs = usual(PROVIDERS_HOSTS, PROVIDERS_KEYS);
        let usual_folder = setting.place("XDG_CONFIG_HOME", ".config").join("opencode");
        let folders = Vec::from_iter(
            [usual_folder].into_iter().chain(setting.text("OPENCODE_CONFIG_DIR").map(Into::into)),
        );
        let own_file = setting.text("OPENCODE_CONFIG").map(PathBuf::from);
        let files = folders
            .iter()
            .flat_map(|it| ["opencode.json", "opencode.jsonc"].map(|name| it.join(name)))
            .chain(own_file.clone());
        let given = setting
            .text(CONFIG_VARIABLE)
            .and_then(|it| Document::parse(CONFIG_VARIABLE.into(), it, true).ok());
        for config in files.map(|it| settings_in(&it)).chain(given.map(|it| it.value)) {
            let providers = ["provider", "providers"]
                .into_iter()
                .filter_map(|it| config[it].as_object())
                .flat_map(|it| it.values());
            for options in providers.flat_map(|it| [&it["options"], &it["settings"]]) {
                options["baseURL"].as_str().into_iter().for_each(|url| needs.provide(url));
                needs.variables.extend(
                    options["apiKey"]
                        .as_str()
                        .and_then(|it| it.strip_prefix("{env:")?.strip_suffix('}'))
                        .map(Into::into),
                );
            }
        }
        // It writes a few files of its own beside its settings.
        for folder in folders {
            needs.shares.push((folder.clone(), Share::Scratch));
            needs.shares.extend(
                folder
                    .read_dir()
                    .into_iter()
                    .flatten()
                    .flatten()
                    .map(|it| (it.path(), Share::Read)),
            );
        }
        needs.chores.push("api.github.com".into());
        needs.shadowed.push(".opencode".into());
        needs.shares.extend(own_file.map(|it| (it, Share::Read)));
        needs.variables.push(CONFIG_VARIABLE.into());
        // Its conversations are in one database here. The other two hold programs, and repositories whose settings git obeys.
        let data = setting.place("XDG_DATA_HOME", ".local/share").join("opencode");
        needs.shares.push((data.clone(), Share::WriteFolder));
        needs.share(&data, "bin snapshot", Share::Scratch);
        needs.share(
            &setting.place("XDG_STATE_HOME", ".local/state"),
            "opencode",
            Share::WriteFolder,
        );
        needs
    }

    /// With this it still keeps to the user's denials. Its other subcommands refuse it.
    fn unprompted(&self, mut arguments: Vec<OsString>) -> Vec<OsString> {
        let end = arguments.iter().position(|it| it == "--").unwrap_or(arguments.len());
        let first = arguments.first().and_then(|it| it.to_str()).unwrap_or("-");
        if (first == "run" || first.starts_with(['-', '.', '/']))
            && !arguments.iter().any(|it| it == "--auto")
        {
            arguments.insert(end, "--auto".into());
        }
        arguments
    }

    fn read_permissions(&self, found: &mut Permissions) -> Result<()> {
        found.last_match_wins = true;
        let folders = [
            (self.places()?.folder, Scope::User),
            (found.project.clone(), Scope::Project),
            (found.project.join(".opencode"), Scope::Project),
        ];
        for (folder, scope) in folders {
            for name in ["opencode.json", "opencode.jsonc"] {
                let Some(config) = found.open_json(&folder.join(name), scope)? else { continue };
                for (action, resource, effect) in rules(&config) {
                    let text = format!("{action} {resource}");
                    match verdict(&effect) {
                        // In parts, so that a later rule can make an exception to one of them.
                        Some(verdict) if text == "* *" && verdict != Verdict::Allow => {
                            let parts =
                                ["bash", "read", "edit"].map(|it| subject(it, "*", verdict));
                            for part in parts.into_iter().chain([Subject::OtherTools]) {
                                found.add(&text, verdict, part);
                            }
                        }
                        Some(verdict) => {
                            found.add(&text, verdict, subject(&action, &resource, verdict))
                        }
                        None => found.add(&text, Verdict::Deny, Subject::Unknown),
                    }
                }
                let agents =
                    ["agent", "agents"].into_iter().filter_map(|it| config[it].as_object());
                for (agent, settings) in agents.flatten() {
                    for (action, resource, effect) in rules(settings) {
                        let verdict = verdict(&effect).unwrap_or(Verdict::Deny);
                        let subject =
                            Subject::ForOneAgent(subject(&action, &resource, verdict).into());
                        found.add(&format!("{action} {resource}, for {agent}"), verdict, subject);
                    }
                }
            }
        }
        Ok(())
    }
}

fn plugin(executable: &str) -> String {
    PLUGIN.replacen(r#""EXECUTABLE""#, &Value::from(executable).to_string(), 1)
}

/// What a plugin runs, if the plugin is ours.
fn plugin_executable(source: &str) -> Option<String> {
    let mut lines = source.trim_start_matches('\u{feff}').strip_prefix(PLUGIN_MARK)?.lines();
    let literal = lines.find_map(|line| line.strip_prefix("const executable = "))?;
    serde_json::from_str(literal.strip_suffix(';')?).ok()
}

/// Each rule's action, resource and effect, in order. They are in `tools`, `permission`, or OpenCode 2's `permissions`.
fn rules(config: &Value) -> Vec<(String, String, Value)> {
    let members = |value: &Value| match value {
        Value::Object(members) => Vec::from_iter(members.clone()),
        Value::Null => Vec::new(),
        effect => vec![("*".into(), effect.clone())],
    };
    let switched_off = members(&config["tools"]).into_iter().filter(|(_, is_on)| *is_on == false);
    let mut rules = Vec::from_iter(switched_off.map(|(tool, _)| (tool, "*".into(), "deny".into())));
    for (action, effects) in members(&config["permission"]) {
        rules.extend(
            members(&effects)
                .into_iter()
                .map(|(resource, effect)| (action.clone(), resource, effect)),
        );
    }
    let listed = &config["permissions"];
    for rule in listed.as_array().map_or(std::slice::from_ref(listed), Vec::as_slice) {
        match (rule["action"].as_str(), rule["resource"].as_str()) {
            (Some(action), Some(resource)) => {
                rules.push((action.into(), resource.into(), rule["effect"].clone()))
            }
            _ if listed.is_null() => {}
            _ => rules.push(("permissions".into(), rule.to_string(), Value::Null)),
        }
    }
    rules
}

fn verdict(effect: &Value) -> Option<Verdict> {
    match effect.as_str()? {
        "allow" => Some(Verdict::Allow),
        "ask" => Some(Verdict::Ask),
        "deny" => Some(Verdict::Deny),
        _ => None,
    }
}

fn subject(action: &str, resource: &str, verdict: Verdict) -> Subject {
    let loosens = verdict == Verdict::Allow;
    let files = |access| Subject::Files(access, path(resource, loosens));
    let tool = match action {
        // Its `?` is any one character.
        "bash" | "shell" if resource.contains('?') && loosens => return Subject::Unknown,
        "bash" | "shell" => return Subject::Command(resource.replace('?', "*")),
        "read" if resource == "*" && !loosens => return Subject::ReadsBy(&READING_TOOLS),
        "read" => return files(Access::Read),
        "edit" | "write" | "patch" => return files(Access::Write),
        "external_directory" if loosens => {
            return Subject::Idle("it only lifts one of two checks that a file has to pass");
        }
        "external_directory" if resource == "*" => return Subject::OutsideProject,
        "external_directory" => return files(Access::Both),
        "doom_loop" => return Subject::Idle("a policy does not count repeats"),
        "*" if resource != "*" && !loosens => return Subject::Unknown,
        _ if OpenCode.shape(action, &Value::Null).is_some() => action.replace('?', "*"),
        _ => match OpenCode.served(action) {
            Some((server, tool)) => format!("mcp__{server}__{tool}"),
            None if action != "*" && action.contains('*') && !loosens => format!("*{action}"),
            None => action.into(),
        },
    };
    if resource == "*" { Subject::Tool(tool) } else { Subject::PartOfTool(tool) }
}

/// Its `*` also crosses folders. A rule that allows comes out narrower than that, and any other wider.
fn path(resource: &str, loosens: bool) -> String {
    let resource =
        resource.strip_prefix("$HOME/").map_or(resource.into(), |rest| format!("~/{rest}"));
    let Some(first) = resource.find('*') else { return resource };
    let (folder, rest) =
        resource.split_at(resource[..first].rfind('/').map_or(0, |slash| slash + 1));
    match (loosens, rest) {
        (true, "*" | "**") => format!("{folder}**"),
        (true, _) if rest.starts_with('*') && !rest.contains('/') => format!("{folder}**/{rest}"),
        (true, _) => [folder, &rest.replace("**", "*")].concat(),
        (false, _) => {
            let folder = if folder.is_empty() && first == 0 { "/" } else { folder };
            // Whatever matches has one name with the last fixed piece in it, and is that file or lies in that folder.
            let piece = rest.rsplit(['*', '/']).find(|piece| !piece.is_empty());
            match piece {
                None => format!("{folder}**"),
                Some(piece) => {
                    let at = rest.rfind(piece).unwrap_or_default();
                    let before = if rest[..at].ends_with('*') { "*" } else { "" };
                    let after = if rest[at + piece.len()..].starts_with('*') { "*" } else { "" };
                    format!("{folder}**/{before}{piece}{after}")
                }
            }
        }
    }
}
