//! Chromium, driven over a pair of pipes. A call through headless_chrome would take 100 ms more, and open a port.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(60);
const FLAGS: [&str; 13] = [
    "--headless",
    "--remote-debugging-pipe",
    "--window-size=1280,1400",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ^NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--disable-extensions",
    "--disable-gpu",
    "--disable-features=BackForwardCache,SpareRendererForSitePerProcess,Translate",
    "--password-store=basic",
];

pub struct DevTools {
    chromium: Child,
    messages: Receiver<Value>,
    calls: u64,
    tab: Option<Value>,
    _profile: TempDir,
}

impl DevTools {
    /// Starts Chromium with one blank tab, to which all calls then go.
    pub fn start() -> Self {
        let profile = TempDir::new().unwrap();
        let mut chromium = Command::new("sh")
            .args(["-c", r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#])
            .arg(checkrein::Chromium::default().find().unwrap())
            .args(FLAGS)
            .args(rustix::process::geteuid().is_root().then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .arg("--no-startup-window")
            .env("HOME", profile.path())
            .env("TMPDIR", profile.path())
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (output, (sender, messages)) = (chromium.stdout.take().unwrap(), channel());
        std::thread::spawn(move || {
            let mut texts = BufReader::new(output).split(0).map_while(Result::ok);
            texts.try_for_each(|text| sender.send(serde_json::from_slice(&text).ok()?).ok())
        });
        let mut tools = Self { chromium, messages, calls: 0, tab: None, _profile: profile };
        let mut tab = tools.call("Target.createTarget", json!({"url": "about:blank"})).unwrap();
        tab["flatten"] = true.into();
        tools.tab = Some(tools.call("Target.attachToTarget", tab).unwrap()["sessionId"].take());
        tools
    }

    pub fn call(&mut self, method: &str, params: Value) -> Result<Value, Value> {
        self.calls += 1;
        let mut call = json!({"id": self.calls, "method": method, "params": params});
        if let Some(tab) = &self.tab {
            call["sessionId"] = tab.clone();
        }
        self.chromium.stdin.as_mut().unwrap().write_all(format!("{call}\0").as_bytes()).unwrap();
        loop {
            let mut message = self.messages.recv_timeout(PATIENCE).expect(method);
            if message["id"] == self.calls {
                return message.get_mut("result").map(Value::take).ok_or(message);
            }
        }
    }
}

impl Drop for DevTools {
    fn drop(&mut self) {
        // Its profile is thrown away, so an orderly exit would only take time.
        let _ = kill_process_group(Pid::from_child(&self.chromium), Signal::KILL);
        let _ = self.chromium.wait();
    }
}
