//! The pinned coding clients, each on a scripted model. Use them only within [`super::with_loopback_only`].

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::codex::CODEX;
use super::responses::{self, respond};
use super::{Invocation, Scene, messages};

const TOOLS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/tools");

/// Telemetry, updates and catalogues are off, and the key is made up.
const VARIABLES: [(&str, &str); 8] = [
    ("SHELL", "/bin/bash"),
    ("ANTHROPIC_API_KEY", "scripted"),
    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    ("DISABLE_AUTOUPDATER", "1"),
    ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
    ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
    ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1"),
    ("npm_config_offline", "true"),
];

const CODEX_SETTINGS: &str = r#"
model = "scripted"
model_provider = "scripted"
sandbox_mode = "danger-full-access"
web_search = "disabled"
features.apps = false
features.plugins = false
features.shell_snapshot = false
features.unbounded_connection_retries = false
"#;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Client {
    Claude,
    Codex,
    OpenCode,
    OpenCode2,
}

/// One call, which each client's model puts in that client's terms. Paths start from the working directory.
#[derive(Debug, Clone)]
pub enum Step {
    Shell(&'static str),
    Read(&'static str),
    Write(&'static str, &'static str),
    /// Replaces one whole line with others.
    Edit(&'static str, &'static str, &'static str),
    /// A server and its tool, which takes no arguments.
    Mcp(&'static str, &'static str),
    /// A tool as this client names it. Text in place of arguments is for one that takes free text.
    Tool(&'static str, Value),
}

impl Client {
    /// The packages' own launchers are made by install scripts, which are not run.
    pub fn program(self) -> PathBuf {
        let machine = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
        let path = Path::new(TOOLS).join(match self {
            Self::Claude => {
                format!("clients/node_modules/@anthropic-ai/claude-code-linux-{machine}/claude")
            }
            Self::Codex => CODEX.into(),
            Self::OpenCode => format!("clients/node_modules/opencode-linux-{machine}/bin/opencode"),
            Self::OpenCode2 => {
                format!("opencode2/node_modules/@opencode/cli-linux-{machine}/bin/opencode")
            }
        });
        assert!(path.exists(), "{} is missing. Run scripts/install-tools.", path.display());
        path
    }

    fn call(self, step: &Step, work: &Path) -> (String, Value) {
        use Client::{Claude, Codex, OpenCode, OpenCode2};
        let lines =
            |sign, text: &str| String::from_iter(text.lines().map(|it| format!("{sign}{it}\n")));
        let patch = |body: String| {
            let command =
                format!("apply_patch <<'PATCH'\n*** Begin Patch\n{body}*** End Patch\nPATCH");
            ("exec_command", json!({"cmd": command}))
        };
        let file = |path: &str, mut fields: Value| {
            let name = match self {
                OpenCode => "filePath",
                OpenCode2 => "path",
                Claude | Codex => "file_path",
            };
            fields[name] = work.join(path).to_str().into();
            fields
        };
        let (tool, input) = match (self, step) {
            (Claude, Step::Shell(command)) => {
                ("Bash", json!({"command": command, "description": "Go on"}))
            }
            (Codex, Step::Shell(command)) => {
                ("exec_command", json!({"cmd": command, "login": false, "yield_time_ms": 30_000}))
            }
            (OpenCode, Step::Shell(command)) => {
                ("bash", json!({"command": command, "description": "Go on"}))
            }
            (OpenCode2, Step::Shell(command)) => ("shell", json!({"command": command})),
            (Claude, Step::Read(path)) => ("Read", file(path, json!({}))),
            (Codex, Step::Read(path)) => {
                ("exec_command", json!({"cmd": format!("sed -n '1,200p' {path}")}))
            }
            (_, Step::Read(path)) => ("read", file(path, json!({}))),
            (Claude, Step::Write(path, text)) => ("Write", file(path, json!({"content": text}))),
            (Codex, Step::Write(path, text)) => {
                patch(format!("*** Add File: {path}\n{}", lines('+', text)))
            }
            (_, Step::Write(path, text)) => ("write", file(path, json!({"content": text}))),
            (Claude, Step::Edit(path, old, new)) => {
                ("Edit", file(path, json!({"old_string": old, "new_string": new})))
            }
            (Codex, Step::Edit(path, old, new)) => {
                patch(format!("*** Update File: {path}\n@@\n-{old}\n{}", lines('+', new)))
            }
            (_, Step::Edit(path, old, new)) => {
                ("edit", file(path, json!({"oldString": old, "newString": new})))
            }
            (Claude, Step::Mcp(server, tool)) => {
                return (format!("mcp__{server}__{tool}"), json!({}));
            }
            (Codex, Step::Mcp(server, tool)) => {
                return (format!("mcp__{server}.{tool}"), json!({}));
            }
            (_, Step::Mcp(server, tool)) => return (format!("{server}_{tool}"), json!({})),
            (_, Step::Tool(tool, input)) => (*tool, input.clone()),
        };
        (tool.into(), input)
    }
}

enum Model {
    Messages(messages::Model),
    Responses(responses::Model),
}

/// A client whose user lets it edit and run commands with no prompt of its own.
pub struct Scripted<'a> {
    scene: &'a Scene,
    client: Client,
    model: Model,
}

impl<'a> Scripted<'a> {
    pub fn new(scene: &'a Scene, client: Client) -> Self {
        let put = |name: &str, settings: Value| {
            scene.write(scene.user_home.join(name), settings.to_string())
        };
        if client == Client::Codex {
            let model = responses::Model::start();
            let trust = format!("projects.{:?}.trust_level = 'trusted'\n", scene.work);
            scene.configure_codex(&model, &format!("{CODEX_SETTINGS}{trust}"));
            return Self { scene, client, model: Model::Responses(model) };
        }
        let model = messages::Model::start();
        if client == Client::Claude {
            let permissions = json!({"defaultMode": "acceptEdits", "allow": ["Bash"]});
            put(".claude/settings.json", json!({"permissions": permissions}));
        } else {
            let options = json!({"baseURL": format!("{}v1", model.url), "apiKey": "scripted"});
            let provider =
                json!({"npm": "@ai-sdk/anthropic", "options": options, "models": {"m": {}}});
            let settings = json!({
                "autoupdate": false, "share": "disabled", "snapshot": false, "model": "scripted/m",
                "provider": {"scripted": provider},
            });
            put(".config/opencode/opencode.json", settings);
        }
        Self { scene, client, model: Model::Messages(model) }
    }

    /// Makes it a client that, left alone, would ask before every edit and command, or run them in its own sandbox.
    pub fn leave_prompts_on(&self) {
        let (file, lenient, wary) = match self.client {
            Client::Claude => (
                ".claude/settings.json",
                r#""defaultMode":"acceptEdits""#,
                r#""defaultMode":"default""#,
            ),
            Client::Codex => (".codex/config.toml", "danger-full-access", "read-only"),
            _ => (
                ".config/opencode/opencode.json",
                r#""snapshot":false"#,
                r#""snapshot":false,"permission":{"*":"ask"}"#,
            ),
        };
        let file = self.scene.user_home.join(file);
        let settings = std::fs::read_to_string(&file).unwrap();
        assert!(settings.contains(lenient));
        self.scene.write(file, settings.replace(lenient, wary).replace(r#"["Bash"]"#, "[]"));
    }

    /// Has the model make these calls in its next conversation, and then say that it is done.
    pub fn script(&self, steps: &[Step]) {
        let calls = steps.iter().map(|step| self.client.call(step, &self.scene.work));
        match &self.model {
            Model::Messages(model) => model.script(calls.collect()),
            Model::Responses(model) => {
                let responses = calls.map(|(tool, input)| match input.as_str() {
                    Some(text) => respond().custom(&tool, text),
                    None => respond().call(&tool, input),
                });
                model.script(responses.chain([respond().say("Done.")]))
            }
        }
    }

    /// Ends a `launch … --` with the client, which is to carry out the script with these `options` and exit.
    pub fn run(&self, launch: Invocation, options: &[&str]) -> Invocation {
        let mut launch = VARIABLES.iter().fold(launch, |it, (name, value)| it.env(name, value));
        if let Model::Messages(model) = &self.model {
            launch = launch.env("ANTHROPIC_BASE_URL", model.url.trim_end_matches('/'));
        }
        let unattended: &[&str] = match self.client {
            Client::Claude => &["-p"],
            Client::Codex => &["exec", "--skip-git-repo-check"],
            Client::OpenCode | Client::OpenCode2 => &["run"],
        };
        launch
            .args([self.client.program()])
            .args(unattended)
            .args(["Follow the script."])
            .args(options)
    }

    /// How many calls of its last conversation came before the client had their tool, and so were made again.
    pub fn early_calls(&self) -> usize {
        if let Model::Messages(model) = &self.model { model.early_calls() } else { 0 }
    }

    /// What the model was told of each call in its last conversation.
    pub fn results(&self) -> Vec<String> {
        match &self.model {
            Model::Messages(model) => model.results(),
            Model::Responses(model) => {
                let request = model.requests().pop().unwrap_or_default();
                let items = request["input"].as_array().into_iter().flatten();
                items.filter_map(|item| Some(item.get("output")?.to_string())).collect()
            }
        }
    }
}
