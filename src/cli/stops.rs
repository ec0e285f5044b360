//! Stopping, resuming and reconciling.

use checkrein_actors::api::{
    self, Call, List, ListQuarantine, Progress, Resume, Revoke, Stop, StopAll, Stopped,
};
use checkrein_events::event::Outcome;
use checkrein_events::{Name, Result};
use checkrein_projections::view::{QuarantineView, StopView, Verdict, word};

use super::args::{Reconcile, RequestKeyFlag};
use super::invocation::Invocation;
use super::{Exit, launch, render};

pub(super) fn exit_for(stops: &[StopView]) -> Exit {
    if stops.iter().any(|stop| stop.quarantined) { Exit::Unknown } else { Exit::Done }
}

fn request(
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
        .collect();
    let missions =
        (!stopped.stops.is_empty() || others.is_empty()).then(|| render::stops(&stopped.stops));
    format!("{}\n{last}", missions.into_iter().chain(others).collect::<Vec<_>>().join("\n"))
}

pub(super) fn exit_of(stopped: &Stopped) -> Exit {
    let unverified = stopped.calculations.iter().any(|it| it.cessation == Some(Verdict::Unknown))
        || stopped.sessions.iter().any(|it| it.outcome == Outcome::Unknown)
        || stopped.tasks.iter().any(|it| it.cancel == Some(api::CancelState::Requested));
    let exit = if unverified { Exit::Unknown } else { exit_for(&stopped.stops) };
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
            request(invocation, &StopAll {}, key, done)
                .inspect(|_| launch::warn_of_lost(invocation))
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
    let status = invocation.call_keyed(&Resume {}, key)?;
    invocation.screen.show(&status, || {
        format!("Dispatch is {}. Nothing that was stopped is restarted.", word(&status.dispatch))
    });
    Ok(Exit::Done)
}

pub(super) fn reconcile(invocation: &mut Invocation, reconcile: Reconcile) -> Result<Exit> {
    let Reconcile { account, outcome, note, key } = reconcile;
    invocation.operator_home("reconcile")?;
    let quarantine = quarantine_of(invocation, &account)?;
    let (log, position) = match quarantine {
        Some(quarantine) => (quarantine.log, quarantine.position),
        // The daemon refuses this, unless the key shows it to be a retry.
        None => (invocation.call(&api::Status {})?.log, 0),
    };
    let decision = api::Reconcile::sign_at(
        &invocation.operator_key("reconcile")?,
        log,
        account,
        position,
        outcome,
        note,
    );
    let lifted = invocation.call_keyed(&decision, &key)?;
    // A retry gets its first answer, which says nothing of a quarantine that came later.
    let later = quarantine_of(invocation, &lifted.account)?;
    invocation.screen.show(&lifted, || {
        let (account, outcome) = (&lifted.account, word(&lifted.outcome));
        match later {
            None => format!("{account} is settled as {outcome}, and can be used again."),
            Some(later) => format!(
                "{account} was settled as {outcome}, but mission {} has left it quarantined again.\n{}",
                later.mission.short(),
                later.hint
            ),
        }
    });
    Ok(Exit::Done)
}

fn quarantine_of(invocation: &mut Invocation, account: &Name) -> Result<Option<QuarantineView>> {
    let mut list = List::default();
    list.filter.account = Some(account.clone());
    Ok(invocation.call(&ListQuarantine(list))?.items.pop())
}
