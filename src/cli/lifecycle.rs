//! Starting and ending the daemon, and asking how it stands.

use checkrein_actors::api::{Status, StatusView};
use checkrein_adapters::os::procfs;
use checkrein_events::{Code, Error, Hash, Result, visible};
use serde::Serialize;
use serde_json::json;
use tracing_subscriber::EnvFilter;

use super::args::{Serve, Standby};
use super::invocation::Invocation;
use super::{Exit, stops};
use crate::endpoint::Endpoint;
use crate::network::{Listening, base_url};
use crate::render;
use crate::{Ambition, Home, daemon, wire};

/// How far the daemon is out of an agent's reach, as far as this command can tell.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Isolation {
    SameUser,
    OtherUser,
}

#[derive(Serialize)]
pub(super) struct StatusReport<'a> {
    #[serde(flatten)]
    pub status: &'a StatusView,
    pub socket: String,
    pub isolation: Isolation,
    /// The daemon's binary has been replaced since it started.
    pub outdated: bool,
    /// Where the daemon is on the network, if it listens there.
    pub network: Option<OnNetwork>,
    /// The head of the archive that was just restored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restored: Option<super::restore::Restored>,
}

#[derive(Serialize)]
pub(super) struct OnNetwork {
    url: String,
    pin: Hash,
}

impl From<&Listening> for OnNetwork {
    fn from(listening: &Listening) -> Self {
        Self { url: listening.url.clone(), pin: listening.pin }
    }
}

impl StatusReport<'_> {
    fn network_line(&self) -> String {
        self.network
            .as_ref()
            .map(|it| format!("\nOn the network: {}#{}", visible(&it.url), it.pin))
            .unwrap_or_default()
    }
}

/// Why the daemon should be restarted, if it does not run the program that is installed now.
pub(super) fn outdated(status: &StatusView) -> Option<Error> {
    let own = env!("CARGO_PKG_VERSION");
    let (code, message) = if status.version != own {
        (
            "version_differs",
            format!("the daemon is version {} and this command is {own}", status.version),
        )
    } else if procfs::program_was_replaced(status.pid) {
        (
            "daemon_outdated",
            format!(
                "the binary of the daemon, process {}, has been replaced since it started",
                status.pid
            ),
        )
    } else {
        return None;
    };
    Some(Error::failed(
        code,
        message,
        "Run `checkrein down`. The next command starts this version.",
    ))
}

fn standing<'a>(invocation: &Invocation, status: &'a StatusView) -> Result<StatusReport<'a>> {
    use std::os::unix::fs::MetadataExt;
    // A daemon of release 0.1.0 has no such call, and is on no network.
    let listening: Option<Listening> =
        invocation.connect().and_then(|mut it| it.ask_daemon(wire::LISTENING)).unwrap_or_default();
    let network = listening.as_ref().map(Into::into);
    if let Some(remote) = &invocation.remote {
        let (socket, isolation) = (remote.server.origin(), Isolation::OtherUser);
        return Ok(StatusReport {
            status,
            socket,
            isolation,
            outdated: false,
            network,
            restored: None,
        });
    }
    let (socket, me) = (invocation.socket()?, rustix::process::geteuid());
    let another_user =
        !me.is_root() && socket.metadata().is_ok_and(|socket| socket.uid() != me.as_raw());
    let isolation = if another_user && invocation.agent.is_some() {
        Isolation::OtherUser
    } else {
        Isolation::SameUser
    };
    Ok(StatusReport {
        status,
        socket: socket.to_string_lossy().into_owned(),
        isolation,
        outdated: outdated(status).is_some(),
        network,
        restored: None,
    })
}

pub(super) fn show(
    invocation: &Invocation,
    status: &StatusView,
    restored: Option<super::restore::Restored>,
) -> Result<Exit> {
    let standing = StatusReport { restored, ..standing(invocation, status)? };
    invocation.screen.show(&standing, || {
        render::status(status, &standing.socket, standing.isolation == Isolation::OtherUser)
            + &standing.network_line()
    });
    if let Some(why) = outdated(status).filter(|_| standing.outdated) {
        render::note(&format!("warning: {}.\n  {}", why.message, why.hint));
    }
    Ok(
        if status.problem.as_ref().is_some_and(|it| it.is(Code::Halted) || it.is(Code::LogDamaged))
        {
            Exit::Unavailable
        } else {
            Exit::Done
        },
    )
}

pub(super) fn status(invocation: &Invocation) -> Result<Exit> {
    let with_damage = |error: Error| {
        let home =
            invocation.operator_home("status").ok().filter(|_| error.is(Code::DaemonNotRunning));
        let Some(damage) = home.and_then(Home::known_damage) else { return error };
        let (message, hint) =
            (format!("{error}, and {damage}"), format!("{} {}", error.hint, damage.hint));
        error.with_message(message).with_hint(hint)
    };
    show(invocation, &invocation.connect().map_err(with_damage)?.call(&Status {})?, None)
}

fn ambition(standby: &Standby) -> Ambition {
    if standby.no_standby { Ambition::Write } else { Ambition::StandBy }
}

pub(super) fn up(invocation: &mut Invocation, standby: &Standby) -> Result<Exit> {
    let home = invocation.operator_home("up")?;
    if home.partition().is_some() {
        daemon::connect_or_start(home, ambition(standby))?;
    }
    let status = invocation.call(&Status {})?;
    show(invocation, &status, None)
}

pub(super) fn down(invocation: &Invocation) -> Result<Exit> {
    let home = invocation.operator_home("down")?;
    // The store's URL may have been changed, and that is when a daemon is brought down.
    let same_name =
        home.partition().zip(home.membership()).is_some_and(|(it, own)| it.name == own.partition);
    let connected =
        if same_name { Endpoint::operator_of(home).connect() } else { invocation.connect() };
    let stops = match connected {
        Err(error) if error.is(Code::DaemonNotRunning) && home.is_locked_as_node() => {
            return Err(Code::StoreLocked.error(
                "a process holds this home and does not listen, as a daemon does while it joins its partition",
                "Try again once `checkrein status` answers, or send that process SIGTERM.",
            ));
        }
        Err(error) if error.is(Code::DaemonNotRunning) => None,
        client => Some(client?.shut_down()?),
    };
    let json =
        json!({"was_running": stops.is_some(), "stops": stops.as_deref().unwrap_or_default()});
    invocation.screen.show(&json, || match stops.as_deref() {
        None => "The daemon was not running.".into(),
        Some([]) => "The daemon has ended.".into(),
        Some(stops) => format!("{}\nThe daemon has ended.", render::stops(stops)),
    });
    Ok(stops::exit_for(&stops.unwrap_or_default()))
}

pub(super) fn serve(invocation: &Invocation, flags: Serve) -> Result<Exit> {
    let Serve { managed, listen, url, detach, read_only, standby } = flags;
    let (home, ambition) = (
        invocation.operator_home("serve")?,
        if read_only { Ambition::Read } else { ambition(&standby) },
    );
    let mut config = invocation.config()?;
    config.network.listen = listen.or(config.network.listen);
    config.network.url =
        url.as_deref().map(base_url).transpose()?.map(|(url, _)| url).or(config.network.url);
    if detach {
        // Out of its starter's session, Ctrl-C and a closing terminal do not reach it.
        let _ = rustix::process::setsid();
    }
    let filter = EnvFilter::try_from_env("CHECKREIN_LOG")
        .unwrap_or_else(|_| EnvFilter::new("warn,sled=off"));
    // A browser's socket carries passwords, and its library would print each frame. The database's would print content.
    let filter = ["tungstenite=off", "tokio_tungstenite=off", "tokio_postgres=warn"]
        .into_iter()
        .flat_map(str::parse)
        .fold(filter, EnvFilter::add_directive);
    let colour = anstream::AutoStream::choice(&std::io::stderr()) != anstream::ColorChoice::Never;
    let logs = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .with_ansi(colour);
    logs.log_internal_errors(false).init();
    daemon::serve(home, config, managed, ambition, |status, listening| {
        let socket = home.operator_socket().to_string_lossy().into_owned();
        let standing = StatusReport {
            status,
            socket,
            isolation: Isolation::SameUser,
            outdated: false,
            network: listening.map(Into::into),
            restored: None,
        };
        invocation.screen.show(&standing, || {
            let node = status.node.as_ref().map(|node| format!(" This is {}.", render::node(node)));
            format!(
                "Serving {} as process {}.{}{}",
                home.path().display(),
                status.pid,
                node.unwrap_or_default(),
                standing.network_line()
            )
        });
    })?;
    Ok(Exit::Done)
}
