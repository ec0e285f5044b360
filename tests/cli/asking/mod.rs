//! Questions at a terminal, the inbox, and the summary of a launch.

mod inbox;
mod questions;
mod summary;
mod terminal;

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::harness::{BINARY, Invocation, Scene, Terminal, eventually, within_patience};

const LAUNCH: &str = "launch --agent coder --preset guarded -- sh agent.sh";
const KEYS: &str = "y  yes";

/// Writes `agent.sh`. In it `call COMMAND` asks the hook, and notes the answer in `did`. No such command is ever run.
fn write_agent(scene: &Scene, script: &str) {
    let functions = r#"
hook() {
  printf '{"hook_event_name": "%s", "tool_use_id": "%s", "tool_name": "Bash", "tool_input": {"command": "%s"}, "tool_response": {}}' "$1" "$2" "${3:-$2}" |
    "$checkrein" hook claude >/dev/null 2>>said
}
call() { if hook PreToolUse "$1"; then hook PostToolUse "$1"; echo "ran $1"; else echo "blocked $1"; fi >>did; }
await() { until [ -e "$1" ]; do sleep 0.02; done; }
"#;
    scene.write("agent.sh", format!("checkrein={BINARY:?}{functions}{script}"));
}

fn pending(scene: &Scene, count: usize) -> Value {
    let calls = || scene.cli("calls --pending --json").json();
    eventually("calls to wait", || calls().as_array().unwrap().len() == count);
    calls()
}

fn own_rules(scene: &Scene) -> Vec<Value> {
    let policy = scene.cli("policy show coder --json").json();
    let rules = policy["policy"]["rules"].as_array().unwrap().iter();
    rules.filter(|rule| rule["project"] == json!(scene.work)).cloned().collect()
}

/// Answers some of what a program can ask of a terminal, where it can with a `y` in the reply.
#[derive(Default)]
struct Replies(Vec<u8>);

impl vt100::Callbacks for Replies {
    fn unhandled_csi(
        &mut self,
        screen: &mut vt100::Screen,
        _: Option<u8>,
        _: Option<u8>,
        _: &[&[u16]],
        action: char,
    ) {
        let (row, column) = screen.cursor_position();
        self.0.extend(match action {
            'n' => format!("\x1b[{};{}R", row + 1, column + 1).into_bytes(),
            'p' => b"\x1b[?2026;2$y".into(),
            't' => b"\x1b]ly\x1b\\".into(),
            _ => Vec::new(),
        });
    }
}

/// Someone at a terminal of 24 rows and 80 columns.
struct Person {
    terminal: Terminal,
    emulator: Arc<Mutex<vt100::Parser<Replies>>>,
}

impl Person {
    fn running(command: Invocation) -> Self {
        let (rows, columns) = (vt100::Parser::DEFAULT_ROWS, vt100::Parser::DEFAULT_COLS);
        let emulator = Arc::new(Mutex::new(vt100::Parser::new_with_callbacks(
            rows,
            columns,
            0,
            Replies::default(),
        )));
        let own = Arc::clone(&emulator);
        let terminal = command.on_emulator(80, move |output| {
            let mut emulator = own.lock().unwrap();
            emulator.process(output);
            std::mem::take(&mut emulator.callbacks_mut().0)
        });
        Self { terminal, emulator }
    }

    fn launching(scene: &Scene, script: &str) -> Self {
        write_agent(scene, script);
        Self::running(scene.interactive(LAUNCH))
    }

    /// Runs `script` in `sh`, which controls the terminal. It has `$0` for the binary.
    fn in_script(scene: &Scene, script: &str) -> Self {
        Self::running(scene.program("env").args([
            "--default-signal",
            "setsid",
            "--ctty",
            "sh",
            "-c",
            script,
            BINARY,
        ]))
    }

    fn screen(&self) -> vt100::Screen {
        self.emulator.lock().unwrap().screen().clone()
    }

    /// Waits until the screen has all of `texts`, and returns it.
    #[track_caller]
    fn sees(&self, texts: &[&str]) -> String {
        let look = || {
            Some(self.screen().contents()).filter(|shown| texts.iter().all(|it| shown.contains(it)))
        };
        let Some(shown) = within_patience(look) else {
            panic!("never saw {texts:?} in:\n{}", self.screen().contents())
        };
        shown
    }

    #[track_caller]
    fn answers(&mut self, question: &str, keys: &str) {
        self.sees(&[question, KEYS]);
        self.terminal.type_in(keys);
    }

    fn resizes(&self, rows: u16, columns: u16) {
        self.emulator
            .lock()
            .unwrap()
            .set_size(rows.try_into().unwrap(), columns.try_into().unwrap());
        self.terminal.resize(rows, columns);
    }

    #[track_caller]
    fn has_the_terminal_back(&self) {
        eventually("the terminal to be as it was", || {
            let screen = self.screen();
            let is_odd =
                screen.alternate_screen() || screen.hide_cursor() || screen.bracketed_paste();
            !is_odd
                && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
                && self.terminal.is_cooked()
        });
    }
}
