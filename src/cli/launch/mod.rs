//! Running an agent in this terminal, within reach of a stop.

mod client;
mod connection;
mod pipes;
mod pty;
mod relay;
mod screen;
mod summary;
mod supervise;
mod watch;

use std::io::{self, IsTerminal};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use checkrein_actors::api::Preset;
use checkrein_adapters::{SESSION_MARK, os};
use checkrein_events::{Clock, Error, Name, Result, SystemClock, visible};
use connection::LauncherConnection;
use summary::Summary;
use supervise::Supervisor;
use watch::Watch;

use super::args::{Launch, WAIT_MAX};
use super::asking::Terminal;
use super::invocation::Invocation;
use super::{Exit, policies, render};
use crate::daemon;

const WAIT_WITHOUT_TERMINAL: Duration = Duration::from_secs(60);

/// Exits with the agent's own status, unless the agent was stopped.
pub(super) fn launch(invocation: &mut Invocation, flags: Launch) -> Result<Exit> {
    let Launch { agent, preset, wait, summary: summary_file, command } = flags;
    let words: Vec<String> =
        command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let agent = agent.map_or_else(|| named_after(&words[0]), Ok)?;
    let is_operator = invocation.agent.is_none() && invocation.given_socket.is_none();
    let terminal = preset.and_then(|_| Terminal::find());
    let usual_wait = if terminal.is_some() { WAIT_MAX } else { WAIT_WITHOUT_TERMINAL };
    let wait = wait.or(preset.map(|_| usual_wait)).unwrap_or_default();
    // A path that cannot be written is found out now, and an earlier run's summary never passes for this one's.
    summary_file.iter().try_for_each(|file| Summary::default().write(file))?;
    let socket = prepare(invocation, &agent, preset)?;
    let mut child = client::command(&command, &agent, &socket, wait, preset)?;
    let unstartable = |error: io::Error| {
        let message = format!("`{:.200}` cannot be run: {error}", visible(&words[0]));
        Error::input("unstartable", message, "Check the command after `--`, and your PATH.")
    };
    let (stop, stopped) = UnixStream::pair().map_err(unstartable)?;
    // The agent runs as this user, and must not read the session's token out of this process.
    let _ = os::process::forbid_inspection();
    let since = SystemClock.now();
    let connection = LauncherConnection::open(
        socket,
        agent,
        render::plain(&render::command_line(&words)),
        stop,
    )?;
    invocation.hand_over_terminal();
    child.env(SESSION_MARK, connection.session.to_string());
    let sessions = connection.sessions.clone();
    let watch = Watch { sessions: sessions.clone(), since };
    let mut supervisor = Supervisor::new();
    let ready = match terminal {
        Some(terminal) => supervisor.ask_at(
            terminal,
            &mut child,
            watch,
            is_operator.then(|| invocation.another()),
        ),
        // With no preset the agent has the screen to itself.
        None if wait.is_zero() || preset.is_none() && io::stderr().is_terminal() => Ok(()),
        None => {
            watch.announce();
            Ok(())
        }
    };
    let ended = ready.and_then(|()| supervisor.run(&mut child, &stopped)).map_err(unstartable);
    drop(child);
    let evidence =
        ended.as_ref().map_or_else(|error| error.message.clone(), |ended| ended.evidence.clone());
    // The daemon hears of the end first, since a terminal or a pipe may take for ever over the last output.
    let closed = connection.close(ended.as_ref().is_ok_and(|ended| ended.status == 0), evidence);
    supervisor.put_terminal_back(closed.stopped);
    let ended = ended?;
    match closed.session {
        Some(view) if closed.stopped => render::note(&render::session(&view)),
        _ if closed.stopped => render::note(&format!("The agent was stopped: {}", ended.evidence)),
        _ if ended.signalled > 0 => {
            render::note(&format!("The agent has exited: {}", ended.evidence))
        }
        _ => {}
    }
    let summary = Summary::read(&sessions, ended.status, closed.stopped);
    if preset.is_some() || summary.has_trouble() {
        summary.print(&sessions);
    }
    if let Some(Err(error)) = summary_file.map(|file| summary.write(&file)) {
        render::note(&format!("warning: {}", visible(&error.message)));
    }
    if closed.stopped { Ok(Exit::Failed) } else { std::process::exit(ended.status.into()) }
}

fn named_after(program: &str) -> Result<Name> {
    program.rsplit('/').next().unwrap_or_default().parse().map_err(|_| {
        let message = format!("`{:.200}` cannot be an agent's name", visible(program));
        Error::input("bad_usage", message, "Name the agent with --agent.")
    })
}

/// Returns the agents' socket. For an operator, it first starts the daemon and approves a policy if need be.
fn prepare(invocation: &mut Invocation, agent: &Name, preset: Option<Preset>) -> Result<PathBuf> {
    if invocation.agent.as_ref() != Some(agent) {
        invocation.check_operator("launch --agent")?;
    }
    if invocation.agent.is_some() || invocation.given_socket.is_some() {
        // Only an operator can sign, so this passes only if the agent already has that preset.
        if preset.is_some() {
            invocation.agent.get_or_insert(agent.clone());
            policies::put_in_force(invocation, agent, preset)?;
        }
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
    policies::put_in_force(invocation, agent, preset)?;
    Ok(home.agent_socket())
}
