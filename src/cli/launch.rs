//! Running an agent in this terminal, within reach of a stop.

use std::ffi::OsString;
use std::io;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use checkrein_actors::api::ShowPolicy;
use checkrein_adapters::{SESSION_MARK, os};
use checkrein_events::{Error, Name, Result, visible};
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};

use super::args::RequestKeyFlag;
use super::invocation::{Invocation, current_directory};
use super::launcher_connection::LauncherConnection;
use super::{Exit, render, tools};
use crate::{daemon, install};

/// Exits with the agent's own status, unless the agent was stopped.
pub(super) fn launch(
    invocation: &mut Invocation,
    agent: Name,
    command: &[OsString],
) -> Result<Exit> {
    let words: Vec<String> =
        command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let (root, socket) = (current_directory()?, prepare(invocation, &agent)?);
    let confining = install::confining(&command[0], &command[1..]);
    for gap in install::ungated(command[0].as_ref()).iter().chain(confining.as_ref().err()) {
        let (why, hint) = (visible(&gap.message), &gap.hint);
        render::note(&format!(
            "warning: this agent's own tools may run unchecked: {why}
  {hint}"
        ));
    }
    let mut child = Command::new(&command[0]);
    child
        .args(confining.unwrap_or_default())
        .args(&command[1..])
        .env("CHECKREIN_AGENT", agent.as_str())
        .env("CHECKREIN_SOCKET", &socket)
        .env("CHECKREIN_ROOT", root)
        .envs([install::CONFINING_VARIABLE])
        .env_remove(daemon::STORE_VARIABLE);
    let unstartable = |error: io::Error| {
        let message = format!("`{:.200}` cannot be run: {error}", visible(&words[0]));
        Error::input("unstartable", message, "Check the command after `--`, and your PATH.")
    };
    let (stop, stopped) = UnixStream::pair().map_err(unstartable)?;
    // The agent runs as this user, and must not read the session's token out of this process.
    let _ = os::process::forbid_inspection();
    let connection = LauncherConnection::open(
        socket,
        agent,
        render::plain(&render::command_line(&words)),
        stop,
    )?;
    invocation.hand_over_terminal();
    child.env(SESSION_MARK, connection.session.to_string());
    let terminal = tcgetattr(io::stdin()).ok();
    let ended = checkrein_adapters::run_at_terminal(&mut child, &stopped).map_err(unstartable);
    let evidence =
        ended.as_ref().map_or_else(|error| error.message.clone(), |ended| ended.evidence.clone());
    let closed = connection.close(ended.as_ref().is_ok_and(|ended| ended.status == 0), evidence);
    let ended = ended?;
    // An agent that is ended cannot put the terminal back itself.
    if let Some(modes) = terminal.filter(|_| ended.signalled > 0 || ended.status > 128) {
        let _ = tcsetattr(io::stdin(), OptionalActions::Flush, &modes);
        render::leave_full_screen();
    }
    match closed.session {
        Some(view) if closed.stopped => render::note(&render::session(&view)),
        _ if closed.stopped => render::note(&format!("The agent was stopped: {}", ended.evidence)),
        _ if ended.signalled > 0 => {
            render::note(&format!("The agent has exited: {}", ended.evidence))
        }
        _ => {}
    }
    if closed.stopped { Ok(Exit::Failed) } else { std::process::exit(ended.status.into()) }
}

/// Returns the agents' socket. For an operator, it first starts the daemon and approves a policy if need be.
fn prepare(invocation: &mut Invocation, agent: &Name) -> Result<PathBuf> {
    if invocation.agent.as_ref() != Some(agent) {
        invocation.check_operator("launch --agent")?;
    }
    if invocation.agent.is_some() || invocation.given_socket.is_some() {
        return invocation.socket().map(|socket| std::path::absolute(&socket).unwrap_or(socket));
    }
    let home = invocation.operator_home("launch")?.clone();
    // A daemon that was this process's child would be ended along with the agent. If this fails, the next call says why.
    if invocation.connect().is_err() {
        let _ = daemon::own_command(&home)
            .args(["up", "--no-standby"])
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status();
    }
    if invocation.call(&ShowPolicy { agent: agent.clone() })?.is_none() {
        tools::approve_policy(invocation, agent.clone(), None, &RequestKeyFlag { key: None })?;
        render::note(&format!(
            "Agent {agent} now has the starter policy: it may read, and anything else waits for you.\n  To decide, in another terminal: checkrein calls --pending\n  To see the policy: checkrein policy show {agent}"
        ));
    }
    Ok(home.agent_socket())
}
