//! Running an agent in this terminal, within reach of a stop.

mod client;
mod confine;
mod connection;
mod hosts;
mod identity;
mod network;
mod notices;
mod pipes;
mod proxies;
mod pty;
mod relay;
mod screen;
mod snapshots;
mod summary;
mod supervise;
mod watch;

use std::io::{self, IsTerminal};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use checkrein_actors::api::{Gateways, ListGateways, Preset, ShowPolicy};
use checkrein_adapters::{SESSION_MARK, TreeEnded, os};
use checkrein_events::{Clock, Error, Name, Result, SystemClock, visible};
use checkrein_policy::Policy;
use confine::Confinement;
use connection::{Closed, LauncherConnection};
use hosts::Hosts;
use network::Network;
use proxies::Proxies;
use serde_json::Value;
use snapshots::Snapshots;
use summary::Summary;
use supervise::Supervisor;
use watch::Watch;

use super::args::{Launch, WAIT_MAX};
use super::asking::Terminal;
use super::invocation::{Invocation, current_directory};
use super::{Exit, policies};
use crate::daemon;
use crate::gateway::Relayer;
use crate::hook::Launched;
use crate::render;

const WAIT_WITHOUT_TERMINAL: Duration = Duration::from_secs(60);

/// Exits with the agent's own status, unless the agent was stopped.
pub(super) fn launch(invocation: &mut Invocation, flags: Launch) -> Result<Exit> {
    // Exiting drops nothing, so all that has to be cleared up is gone by now.
    run(invocation, flags)?.map_or(Ok(Exit::Failed), |status| std::process::exit(status.into()))
}

/// Gives the agent's status, or `None` if it was stopped.
fn run(invocation: &mut Invocation, flags: Launch) -> Result<Option<u8>> {
    let Launch { agent, preset, wait, summary: summary_file, proxy_mcp, command } = flags;
    let words: Vec<String> =
        command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let preset = preset.or(agent.is_none().then_some(Preset::Confined));
    let agent = agent.map_or_else(|| named_after(&words[0]), Ok)?;
    let is_operator = invocation.agent.is_none() && invocation.given_socket.is_none();
    // A path that cannot be written is found out now, and an earlier run's summary never passes for this one's.
    summary_file.iter().try_for_each(|file| Summary::default().write(file))?;
    let (socket, policy) = prepare(invocation, &agent, preset)?;
    // The policy decides, and not the flag, so that leaving the flag out cannot let an agent out of its cell.
    let confining = policy.get("cell").map(|_| Policy::read(&policy)).transpose()?;
    let has_preset = preset.is_some() || confining.is_some();
    let terminal = has_preset.then(Terminal::find).flatten();
    let usual_wait = if terminal.is_some() { WAIT_MAX } else { WAIT_WITHOUT_TERMINAL };
    let wait = wait.unwrap_or(if has_preset { usual_wait } else { Duration::ZERO });
    let (root, home) = (current_directory()?, invocation.home().cloned());

    // Only an operator can open the vault. A daemon from before an upgrade knows of no gateway.
    let granted = is_operator
        .then(|| invocation.call(&ListGateways { agent: agent.clone() }).ok())
        .flatten()
        .unwrap_or_default();
    let (mut proxies, servers) = match proxy_mcp || granted.iter().any(|it| it.adapter == *"mcp") {
        true => Proxies::of(&granted, &command, &root),
        false => Default::default(),
    };
    if proxy_mcp {
        proxies.adopt(invocation, servers, (&agent, &granted), &root)?;
    }
    let hosts = confining
        .as_ref()
        .zip(home.as_ref())
        .and_then(|(policy, home)| Hosts::of(&granted, home, (policy, &root)));
    let mut gateways = Gateways::default();
    hosts.iter().for_each(|it| it.declare(&mut gateways, &root));

    let has_gateways = hosts.is_some() || !proxies.accounts.is_empty() || !is_operator;
    let known_socket = if confining.is_some() { confine::socket() } else { socket.clone() };
    let mut passing = client::command(
        &command,
        (&agent, &known_socket),
        wait,
        (has_preset, confining.is_some()),
        (&proxies.accounts, gateways),
    )?;
    invocation.hand_over_terminal();
    if let Some(home) = home.as_ref().filter(|_| is_operator && confining.is_none()) {
        checkrein_cell::clear_placeholders(&home.cells(), root.as_ref());
    }
    let snapshots = home
        .as_ref()
        .filter(|_| has_preset && is_operator)
        .and_then(|home| Snapshots::begin(home, root.as_ref()));
    let confine = |policy| {
        Confinement::prepare(
            policy,
            (&passing, &command),
            root.as_ref(),
            home.as_ref(),
            (hosts.as_ref(), &proxies.censored),
        )
    };
    let mut confinement = confining.as_ref().map(confine).transpose()?;
    confinement.iter().for_each(|it| passing.command = it.command(terminal.is_some()));

    let unstartable = |error: io::Error| {
        let message = format!("`{:.200}` cannot be run: {error}", visible(&words[0]));
        Error::input("unstartable", message, "Check the command after `--`, and your PATH.")
    };
    let (stop, stopped) = UnixStream::pair().map_err(unstartable)?;
    // The agent runs as this user, and must not read the session's token out of this process.
    let _ = os::process::forbid_inspection();
    let since = SystemClock.now();
    let connection = LauncherConnection::open(
        socket.clone(),
        agent.clone(),
        render::plain(&render::command_line(&words)),
        stop,
    )?;
    let (child, sessions) = (&mut passing.command, connection.sessions.clone());
    child.env(SESSION_MARK, connection.session.to_string());
    // A daemon from before an upgrade cannot record it. That is said again at the end.
    let snapshots =
        snapshots.inspect(|it| _ = it.record_first(&sessions)).map(|it| Arc::new(Mutex::new(it)));

    let (mut supervisor, mut reports) = (Supervisor::new(), None);
    let run = || {
        if let Some(confinement) = &mut confinement {
            let launched = Launched { agent, socket, session: Some(connection.session), wait };
            let open = |hosts: Hosts| {
                let relayer = Relayer::new(launched.clone());
                reports = Some(relayer.flush());
                hosts.open(&confinement.run_folder(), relayer).map(Arc::new)
            };
            let gateway = hosts.map(open).transpose()?;
            let network = Network { launched, root, chores: confinement.chores.clone(), gateway };
            confinement.serve(&sessions, network, snapshots.clone())?;
        }
        let watch = Watch { sessions: sessions.clone(), since, has_gateways };
        match terminal {
            Some(terminal) => supervisor.ask_at(
                terminal,
                child,
                watch,
                is_operator.then(|| invocation.another()),
            )?,
            // With no preset the agent has the screen to itself.
            None if wait.is_zero() || !has_preset && io::stderr().is_terminal() => {}
            None => watch.announce(),
        }
        supervisor.run(child, &stopped, confining.is_some())
    };
    let ended = { run }().map_err(unstartable);
    drop(passing);
    reports.inspect(|it| it.wait());
    let failure = confinement.as_mut().and_then(Confinement::failure);
    let evidence = match (&ended, &failure) {
        (Err(error), _) | (_, Some(error)) => error.message.clone(),
        (Ok(ended), None) => ended.evidence.clone(),
    };
    // The daemon hears of the end first, since a terminal or a pipe may take for ever over the last output.
    let closed = connection.close(ended.as_ref().is_ok_and(|ended| ended.status == 0), evidence);
    supervisor.put_terminal_back(closed.stopped);
    let ended = failure.filter(|_| !closed.stopped).map_or(ended, Err)?;
    tell_of_end(&closed, &ended);

    let mut summary = Summary::read(&sessions, ended.status, closed.stopped);
    let (kept_out, left) = confinement.map(Confinement::close).unwrap_or_default();
    (summary.kept_out, summary.runnable) = (kept_out, left.runnable);
    for (meant, kept) in &left.stranded {
        let [meant, kept] = [meant, kept].map(|it| visible(&it.to_string_lossy()).into_owned());
        render::note(&format!(
            "warning: the worktree {meant} was made outside the project, so only the cell had it.\n  Its files are in {kept}. Move them to that place to keep them."
        ));
    }
    if let Some(mut snapshots) =
        snapshots.as_ref().map(|it| it.lock().unwrap_or_else(PoisonError::into_inner))
    {
        match snapshots.end(&sessions) {
            Ok(changed) => summary.changed = Some(changed),
            Err(error) => render::note(&format!(
                "warning: the session has no last snapshot of {}: {}",
                visible(&snapshots.root().to_string_lossy()),
                visible(&error.message)
            )),
        }
    }
    if has_preset || summary.has_trouble() {
        summary.print(&sessions);
    }
    if has_gateways && is_operator {
        let _ = summary.tell_of_earlier_doubts(&sessions);
    }
    if let Some(Err(error)) = summary_file.map(|file| summary.write(&file)) {
        render::note(&format!("warning: {}", visible(&error.message)));
    }
    Ok((!closed.stopped).then_some(ended.status))
}

fn tell_of_end(closed: &Closed, ended: &TreeEnded) {
    match &closed.session {
        Some(view) if closed.stopped => render::note(&render::session(view)),
        _ if closed.stopped => render::note(&format!("The agent was stopped: {}", ended.evidence)),
        _ if ended.signalled > 0 => {
            render::note(&format!("The agent has exited: {}", ended.evidence))
        }
        _ => {}
    }
}

fn named_after(program: &str) -> Result<Name> {
    program.rsplit('/').next().unwrap_or_default().parse().map_err(|_| {
        let message = format!("`{:.200}` cannot be an agent's name", visible(program));
        Error::input("bad_usage", message, "Name the agent with --agent.")
    })
}

/// Returns the agents' socket and the agent's policy, if it has one. For an operator, it first starts the daemon and approves a policy if need be.
fn prepare(
    invocation: &mut Invocation,
    agent: &Name,
    preset: Option<Preset>,
) -> Result<(PathBuf, Value)> {
    if invocation.agent.as_ref() != Some(agent) {
        invocation.check_operator("launch --agent")?;
    }
    if invocation.agent.is_some() || invocation.given_socket.is_some() {
        invocation.agent.get_or_insert(agent.clone());
        // Only an operator can sign, so a preset passes only if the agent already has it.
        let policy = match preset {
            Some(_) => policies::put_in_force(invocation, agent, preset)?,
            None => invocation
                .call(&ShowPolicy { agent: agent.clone() })?
                .and_then(|it| it.policy)
                .unwrap_or_default(),
        };
        return invocation
            .socket()
            .map(|socket| (std::path::absolute(&socket).unwrap_or(socket), policy));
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
    Ok((home.agent_socket(), policies::put_in_force(invocation, agent, preset)?))
}
