//! The web console: over real HTTP on loopback, in real Chromium, and mounted in a host.

mod actions;
mod activity;
mod archives;
mod assistant;
mod browser;
mod chromium;
mod damage;
mod embedded;
mod host;
mod http;
mod inbox;
mod records;
mod security;
mod sessions;
mod slips;
mod tasks;
mod team;
mod views;

use serde_json::{Value, json};

use crate::harness::{Json, Running, Scene, eventually};
use chromium::Window;
use http::Caller;

const MARKUP: &str =
    r#""></title></h2><img src=x onerror="self.ran=1"><script>self.ran=1</script><i id=made>"#;

/// Waits for [`MARKUP`] and a right-to-left override after it, which must both be shown as text.
#[track_caller]
fn assert_only_text(window: &Window) {
    window.sees("main", &format!("{MARKUP}\\u{{202e}}"));
    let found = window.eval(
        r"[self.ran ?? 0, document.querySelectorAll('#made, main img, body script').length, /[\u202e\u200b]/.test(document.documentElement.textContent)]",
    );
    assert_eq!(found, json!([0, 0, false]));
}

fn open(scene: &Scene) -> (Served, Window) {
    let mut served = Served::start(scene);
    let window = Window::open(&served.link());
    (served, window)
}

/// The HTML of one page of the console that `command` serves.
pub fn page_of(command: crate::harness::Invocation, path: &str) -> String {
    let mut served = Served { running: command.piped_input().spawn(), links: 0 };
    served.log_in().get(path).is(200).text()
}

/// `checkrein console` on a free port.
struct Served {
    running: Running,
    links: usize,
}

impl Served {
    fn start(scene: &Scene) -> Self {
        Self {
            running: scene.cli("console --listen 127.0.0.1:0 --json").piped_input().spawn(),
            links: 0,
        }
    }

    /// The first link, and then a new one each time.
    fn link(&mut self) -> String {
        if self.links > 0 {
            self.running.write("\n");
        }
        self.links += 1;
        eventually("a link", || self.running.printed().matches('\n').count() >= self.links);
        let printed = self.running.printed();
        let line = printed.lines().nth(self.links - 1).unwrap();
        serde_json::from_str::<Value>(line).unwrap().text("url").into()
    }

    /// A caller with all that the operator's browser would send.
    fn log_in(&mut self) -> Caller {
        let (stranger, path) = Caller::to(&self.link());
        let welcome = stranger.get(&path).is(200);
        let cookie = welcome.header("set-cookie").split(';').next().unwrap();
        stranger.with("cookie", cookie).with("x-csrf-token", welcome.header("x-csrf-token"))
    }
}

impl Scene {
    /// A scene in which the agent `coder` has a grant on `site`, and the starter policy.
    fn with_coder() -> Self {
        let scene = Self::with_site();
        scene.grant("--for 1h --agent coder");
        scene.cli("policy approve coder --json").json();
        scene
    }

    /// The HTML of one of the console's pages, as the operator gets it.
    pub fn console_page(&self, path: &str) -> String {
        page_of(self.cli("console --listen 127.0.0.1:0 --json"), path)
    }

    /// Enrols the faulty ACP agent as an account that is named for its fault.
    pub fn enroll_faulty_agent(&self, fault: &str) {
        let agent = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/runtimes/faulty_agent.py");
        let enroll = self.cli(&format!("enroll {fault} --adapter acp --set dir=. --set"));
        enroll.args([format!("command=python3 {agent:?} {fault}")]).text();
        self.cli(&format!("grant {fault} --allow prompt --for 1h")).text();
    }

    /// Proposes shell scripts as `coder`, and returns the mission's id.
    fn coder_proposes(&self, title: &str, scripts: &[&str]) -> String {
        let mut mission = crate::harness::shell_mission(scripts);
        mission["title"] = title.into();
        self.write("mission.json", mission.to_string());
        self.cli("propose mission.json --json").agent("coder").json().text("mission").into()
    }

    /// Whether the hook lets this shell command of `coder`'s through.
    fn coder_may_run(&self, command: &str) -> bool {
        self.coder_may_use("codex", "Bash", json!({"command": command}))
    }

    fn coder_may_use(&self, client: &str, tool: &str, input: Value) -> bool {
        let event = json!({"hook_event_name": "PreToolUse", "tool_use_id": "1", "tool_name": tool, "tool_input": input});
        let hook =
            self.cli(&format!("hook {client}")).agent("coder").env("CHECKREIN_ROOT", &self.work);
        let mut hook = hook.piped_input().spawn();
        hook.write(&event.to_string());
        hook.wait().status.success()
    }
}
