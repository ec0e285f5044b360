//! A stand-in for a coding client: a shell under `launch`, which runs the hook when a test tells it to.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::{BINARY, Invocation, Json, Ran, Running, Scene, eventually};

/// Gives each exchange its own file, and each tool use its own id.
fn next_number() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// What Claude Code sends before it uses `tool`.
fn before(tool: &str, input: Value) -> Value {
    json!({
        "hook_event_name": "PreToolUse", "session_id": "s", "tool_name": tool, "tool_input": input,
        "tool_use_id": format!("use-{}", next_number()),
    })
}

pub struct Agent<'a> {
    scene: &'a Scene,
    launcher: Running,
    /// The session that it began in.
    pub session: String,
    /// What the client last sent before a tool ran.
    last_event: Value,
}

impl<'a> Agent<'a> {
    /// The agent `coder`, in the scene's working directory.
    pub fn launch(scene: &'a Scene) -> Self {
        Self::launch_by(scene, scene.cli("launch --agent coder -- sh -s"))
    }

    /// `launch` must start a shell that reads its commands from standard input.
    pub fn launch_by(scene: &'a Scene, launch: Invocation) -> Self {
        let launcher = launch.piped_input().spawn();
        let mut agent = Self { scene, launcher, session: String::new(), last_event: Value::Null };
        agent.session = agent.shell("echo $CHECKREIN_SESSION");
        agent
    }

    /// Runs `script` in the agent's own shell, and gives the one line that it prints.
    pub fn shell(&mut self, script: &str) -> String {
        let name = format!("answer-{}", next_number());
        self.launcher.write(&format!("{{ {script}; }} > {:?}\n", self.scene.work.join(&name)));
        self.scene.await_lines(&name, 1).remove(0)
    }

    fn hook(&mut self, event: &Value) -> bool {
        let file = self.scene.work.join("event.json");
        self.scene.write(&file, event.to_string());
        self.shell(&format!("{BINARY:?} hook claude < {file:?} >&2; echo $?")) == "0"
    }

    /// Asks to use `tool`. Gives whether it may, and the newest call on record.
    pub fn uses(&mut self, tool: &str, input: Value) -> (bool, Value) {
        self.last_event = before(tool, input);
        (self.hook(&self.last_event.clone()), self.newest_call())
    }

    pub fn newest_call(&self) -> Value {
        self.scene.cli("calls --limit 1 --json").json()[0].clone()
    }

    /// Asks to run `command` in the background, and gives the call once it is pending.
    #[track_caller]
    pub fn begins_to_wait(&mut self, command: &str) -> Value {
        let last = self.newest_call();
        self.last_event = before("Bash", json!({"command": command}));
        self.scene.write("waiting.json", self.last_event.to_string());
        self.shell(&format!(
            "rm -f ended; {{ {BINARY:?} hook claude <waiting.json >told 2>&1; echo $? >ended; }} & echo"
        ));
        eventually("a question", || self.newest_call()["receipt"] != last["receipt"]);
        let call = self.newest_call();
        assert_eq!(call["state"], "pending", "{call}");
        call
    }

    /// Whether the call that was waiting may run, and what its client was told.
    #[track_caller]
    pub fn is_told(&self) -> (bool, String) {
        (self.scene.await_lines("ended", 1) == ["0"], self.scene.lines("told").concat())
    }

    /// Reports that the last tool has ended, with these fields in place of those that came before.
    #[track_caller]
    pub fn reports(&mut self, fields: Value) {
        let mut event = self.last_event.clone();
        event["hook_event_name"] = "PostToolUse".into();
        event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        assert!(self.hook(&event));
    }

    pub fn may_run(&mut self, command: &str) -> bool {
        self.uses("Bash", json!({"command": command})).0
    }

    /// Asks to run `command`, which must be left in `state`, and gives the call's id.
    #[track_caller]
    pub fn asks(&mut self, command: &str, state: &str) -> String {
        let (may_run, call) = self.uses("Bash", json!({"command": command}));
        assert_eq!((may_run, call.text("state")), (state == "allowed", state), "{call}");
        call.text("receipt").into()
    }

    /// Reports that the last tool failed with `error`.
    #[track_caller]
    pub fn reports_failure(&mut self, error: &str) {
        self.reports(json!({"hook_event_name": "PostToolUseFailure", "error": error}));
    }

    /// Ends the shell's input, and waits for the launcher.
    #[track_caller]
    pub fn end(self) -> Ran {
        self.launcher.wait()
    }
}
