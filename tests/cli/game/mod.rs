//! Playing the settlement game as missions: in the daemon, over HTTP and in real Chromium.

mod browser;
mod campaign;
mod commands;
mod failures;
mod fixture;
mod guardian;
mod pages;
mod play_page;
mod transports;

use serde_json::{Value, json};

use crate::harness::{Json, Process, Ran, Running, Scene};

const MOVES: &str = "play_season,submit_command,resolve_season,read_state,read_report";

/// `checkrein game serve` on a free port, and its address.
pub fn serve(scene: &Scene) -> (Running, String) {
    let server = scene.cli("game serve --listen 127.0.0.1:0 --json").spawn();
    server.await_text("\n");
    let ready: Value = serde_json::from_str(&server.printed()).unwrap();
    (server, ready.text("url").into())
}

fn season(command: &str) -> Value {
    json!({"action": "play_season", "command": command})
}

/// A season that is given up on after `limit_ms`.
fn within(limit_ms: u64, command: &str) -> Value {
    json!({"action": "play_season", "command": command, "timeout": format!("{limit_ms}ms")})
}

impl Scene {
    #[track_caller]
    fn enroll_game(&self, account: &str, adapter: &str, settings: &str) {
        self.cli(&format!("enroll {account} --adapter iocalc-{adapter} {settings} --json")).json();
        self.cli(&format!("grant {account} --allow {MOVES} --for 1h --json")).json();
    }

    pub fn connect(&self, account: &str) -> Ran {
        self.cli(&format!("connect {account} --previous-controller-stopped --json")).run()
    }

    #[track_caller]
    fn open_page(&self, account: &str, url: &str) {
        self.enroll_game(account, "browser", &format!("--set url={url}"));
        assert_eq!(self.connect(account).exits(0).json()["connected"], true);
    }

    pub fn begin(&self, mission: &Value) -> Running {
        let file = format!("{}.json", mission.text("account"));
        self.write(&file, mission.to_string());
        self.cli(&format!("run {file} --yes --json")).spawn()
    }

    pub fn play(&self, account: &str, steps: &[Value]) -> Ran {
        self.begin(&json!({"title": "Play", "account": account, "steps": steps})).wait()
    }

    /// The processes of the account's Chromium, with the browser's own first.
    pub fn chromium(&self, account: &str) -> Vec<(Process, String)> {
        let profile = format!("--user-data-dir={}/accounts/{account}/profile", self.home.display());
        let mut found = processes_with(&profile);
        found.sort_by_key(|(_, flags)| flags.contains("--type="));
        found
    }
}

fn processes_with(flag: &str) -> Vec<(Process, String)> {
    let look = |entry: std::fs::DirEntry| {
        let process = Process::find(entry.file_name().to_str()?.parse().ok()?)?;
        let flags = String::from_utf8_lossy(&std::fs::read(entry.path().join("cmdline")).ok()?)
            .replace('\0', " ");
        flags.contains(flag).then_some((process, flags))
    };
    std::fs::read_dir("/proc").unwrap().flatten().filter_map(look).collect()
}
