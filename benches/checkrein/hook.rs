//! What an allowed tool call costs, durably logged, beside `checkrein --version`.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use checkrein::Home;
use serde_json::json;

use crate::Outcome;
use crate::daemon::Daemon;
use crate::workload::{median, millis, rounded};

const WARM_UP_ROUNDS: usize = 20;
const ROUNDS: usize = 300;

/// The time from its start to its end. It has to succeed and print `expected`.
fn time(command: &mut Command, input: &str, expected: &str) -> Outcome<Duration> {
    let began = Instant::now();
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    child.stdin.take().ok_or("no pipe")?.write_all(input.as_bytes())?;
    let output = child.wait_with_output()?;
    let took = began.elapsed();
    if !output.status.success() || !String::from_utf8_lossy(&output.stdout).contains(expected) {
        return Err(format!("{command:?} went wrong: {output:?}").into());
    }
    Ok(took)
}

pub fn run() -> Outcome {
    let (scratch, project) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let _daemon = Daemon::start(scratch.path())?;
    let checkrein = |words: &[&str]| {
        let mut command = Command::new(crate::binary());
        command.args(words).env_clear().env("CHECKREIN_HOME", scratch.path());
        command
    };
    time(&mut checkrein(&["policy", "approve", "coder", "--json"]), "", "coder")?;
    let (mut version, mut hook) = (checkrein(&["--version"]), checkrein(&["hook", "claude"]));
    hook.env("CHECKREIN_AGENT", "coder")
        .env("CHECKREIN_SOCKET", Home::at(scratch.path())?.agent_socket())
        .env("CHECKREIN_ROOT", project.path());

    let (mut versions, mut hooks) = (Vec::new(), Vec::new());
    for round in 0..WARM_UP_ROUNDS + ROUNDS {
        let call = json!({
            "hook_event_name": "PreToolUse", "session_id": "bench", "cwd": project.path(),
            "tool_use_id": format!("use-{round}"), "tool_name": "Bash", "tool_input": {"command": "ls -l src"},
        });
        versions.push(time(&mut version, "", "checkrein")?);
        hooks.push(time(&mut hook, &call.to_string(), "\"allow\"")?);
    }
    let [version, hook] =
        [versions, hooks].map(|mut times| median(times.split_off(WARM_UP_ROUNDS)));
    Ok(json!({
        "rounds": ROUNDS,
        "version_ms": millis(version),
        "hook_ms": millis(hook),
        "hook_in_versions": rounded(hook.as_secs_f64() / version.as_secs_f64()),
    }))
}
