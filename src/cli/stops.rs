//! Stopping and resuming.

use checkrein_actors::Unanswered;
use checkrein_actors::api::{self, Call, Progress, Resume, Revoke, Stop, StopAll, Stopped};
use checkrein_events::{Error, ErrorKind, Result, visible};
use checkrein_projections::view::{StopView, word};

use super::args::RequestKeyFlag;
use super::invocation::Invocation;
use super::stop_without_daemon::{KEPT_BY_HOME, KEPT_BY_NODE};
use super::{Exit, silence, stop_without_daemon};
use crate::render;

pub(super) fn exit_for(stops: &[StopView]) -> Exit {
    if stops.iter().any(|stop| stop.quarantined) { Exit::Unknown } else { Exit::Done }
}

pub(super) fn request(
    invocation: &mut Invocation,
    request: &impl Call<Reply = Stopped>,
    key: &RequestKeyFlag,
    done: &str,
) -> Result<Exit> {
    let screen = invocation.screen;
    let mut watch = |progress| {
        if let Progress::Fenced { begun, .. } = progress
            && !begun.is_empty()
        {
            screen.say(|| {
                format!(
                    "Nothing more will be sent. Stopping {} in flight…",
                    render::count(begun.len(), "turn")
                )
            });
        }
    };
    let stopped = invocation.client()?.call_with(request, key.key.as_deref(), Some(&mut watch))?;
    screen.show(&stopped, || said(&stopped, done));
    Ok(exit_of(&stopped))
}

pub(super) fn said(stopped: &Stopped, done: &str) -> String {
    let unrecorded = "Halted, not recorded: the log cannot be written, so a restart will not know of this. See `checkrein doctor`.";
    let last = if stopped.recorded { done } else { unrecorded };
    let others: Vec<_> = render::stopped_research(stopped)
        .chain(stopped.sessions.iter().map(render::session))
        .chain(stopped.tool_calls.iter().map(render::tool_call))
        .chain(
            stopped
                .tasks
                .iter()
                .map(|task| render::task(task, &render::Reader { agent: None, key: None })),
        )
        .chain(stopped.unreadable.iter().map(|why| {
            format!(
                "Other work may still be running, and cannot be shown, because {}.\n  {}",
                visible(&why.message),
                why.hint
            )
        }))
        .collect();
    let missions =
        (!stopped.stops.is_empty() || others.is_empty()).then(|| render::stops(&stopped.stops));
    format!("{}\n{last}", missions.into_iter().chain(others).collect::<Vec<_>>().join("\n"))
}

pub(super) fn exit_of(stopped: &Stopped) -> Exit {
    let exit = if stopped.may_still_run() { Exit::Unknown } else { exit_for(&stopped.stops) };
    exit.max(if stopped.recorded { Exit::Done } else { Exit::Unavailable })
}

/// Whether the log is in a shared store that this node does not write. A node of it is started, if that can write.
fn is_written_elsewhere(invocation: &mut Invocation) -> bool {
    if invocation.partition().is_none() {
        return false;
    }
    let is_node = invocation.home().is_some_and(|home| home.membership().is_some());
    // A node that lost the partition to another writer has already stopped its own work.
    !(is_node && invocation.client().is_ok_and(super::partitions::answers_as_writer))
}

pub(super) fn stop(
    invocation: &mut Invocation,
    mission: Option<String>,
    key: &RequestKeyFlag,
) -> Result<Exit> {
    match mission {
        Some(mission) => request(invocation, &Stop { mission }, key, ""),
        None => {
            if is_written_elsewhere(invocation) {
                return super::partitions::stop_elsewhere(invocation);
            }
            let done = "Nothing will start, even after a restart, until: checkrein resume";
            let is_operator = invocation.agent.is_none();
            request(invocation, &StopAll {}, key, done).map_err(|error| match invocation.socket() {
                // A socket that was given and is not there may be a slip, and then no daemon would find the order.
                Ok(socket) if invocation.given_socket.is_some() && !socket.exists() => error,
                Ok(socket) if is_operator && error.kind != ErrorKind::Refused => {
                    let is_node = invocation.home().is_some_and(|home| home.membership().is_some());
                    stop_without_daemon::after(
                        error,
                        &socket,
                        if is_node { KEPT_BY_NODE } else { KEPT_BY_HOME },
                    )
                }
                _ => error,
            })
        }
    }
}

pub(super) fn revoke(
    invocation: &mut Invocation,
    grant: String,
    key: &RequestKeyFlag,
) -> Result<Exit> {
    request(invocation, &Revoke { grant }, key, "The grant is revoked.")
}

pub(super) fn resume(invocation: &mut Invocation, key: &RequestKeyFlag) -> Result<Exit> {
    // A request that waited for a frozen daemon could undo a stop that was ordered meanwhile, so this one waits in its place.
    invocation.call(&api::Status {})?;
    if silence::met_frozen_daemon() {
        let message = "the daemon did not answer for a while, and a stop may have been ordered meanwhile, so nothing was resumed";
        return Err(Error::unavailable("daemon_frozen", message, "Run `checkrein resume` again."));
    }
    let status = invocation.call_keyed(&Resume {}, key)?;
    // A daemon from release 0.1.0 resumes without ever having seen an order that was left for it.
    if let Ok(folder) = invocation.socket().map(|socket| Unanswered::beside(&socket))
        && !status.pid.try_into().is_ok_and(|pid| folder.is_read_by(pid))
    {
        let _ = folder.remove_stop_all();
    }
    invocation.screen.show(&status, || {
        format!("Dispatch is {}. Nothing that was stopped is restarted.", word(&status.dispatch))
    });
    Ok(Exit::Done)
}
