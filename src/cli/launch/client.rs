//! The command that starts an agent's client, with its tools gated.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use checkrein_events::{Name, Result, visible};

use crate::cli::invocation::current_directory;
use crate::cli::render;
use crate::hook::WAIT_VARIABLE;
use crate::{daemon, install};

/// `words` as a command whose hooks reach the daemon at `socket` as `agent`.
pub(super) fn command(
    words: &[OsString],
    agent: &Name,
    socket: &Path,
    wait: Duration,
) -> Result<Command> {
    let confining = install::confining(&words[0], &words[1..]);
    for gap in install::ungated(words[0].as_ref()).iter().chain(confining.as_ref().err()) {
        let (why, hint) = (visible(&gap.message), &gap.hint);
        render::note(&format!(
            "warning: this agent's own tools may run unchecked: {why}\n  {hint}"
        ));
    }
    let mut child = Command::new(&words[0]);
    child
        .args(confining.unwrap_or_default())
        .args(&words[1..])
        .env("CHECKREIN_AGENT", agent.as_str())
        .env("CHECKREIN_SOCKET", socket)
        .env("CHECKREIN_ROOT", current_directory()?)
        .env(WAIT_VARIABLE, wait.as_millis().to_string())
        .envs([install::CONFINING_VARIABLE])
        .env_remove(daemon::STORE_VARIABLE);
    Ok(child)
}
