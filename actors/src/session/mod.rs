//! One run of an agent under `launch`.
//!
//! A session has no actor. It lasts as long as its launcher's request is open, because only the launcher has the
//! terminal and the agent's Unix user, and so only the launcher can end the agent's processes.

mod cell;
mod decide;
mod settle;

use std::cell::Cell;
use std::rc::Rc;

pub(crate) use cell::{confine, is_confined, note_snapshot, settle_ended_cells};
use checkrein_adapters::Secrets;
use checkrein_events::event::{Cause, Outcome, SessionBegan, SessionEnded, Stop};
use checkrein_events::{
    Draft, Error, Hash, Name, Position, Principal, Result, SessionId, Stream, Subject,
};
use decide::SessionState;
pub(crate) use settle::{end_lost, report_end, settle, take_left_reports};
use tokio::sync::oneshot;

use crate::append::{Append, Asked};
use crate::fence::{self, Enforced, dispatch_guard};
use crate::live::{Label, Launcher, Live, Scope, StopState};
use crate::log::WithContent;
use crate::mask::Mask;
use crate::progress::{Progress, Watcher};
use crate::services::Services;

/// What a request says of the launch that it comes from.
#[derive(Debug, Clone, Default)]
pub(crate) struct Origin {
    /// The session that the agent was told of when it started.
    pub session: Option<SessionId>,
    /// The secret variables of the process that asks.
    pub secrets: Secrets,
}

/// Begins a session, and resolves once its end is recorded. `abandoned` resolves if the launcher goes away.
pub(crate) async fn supervise(
    services: &Rc<Services>,
    (agent, origin): (&Name, &Origin),
    command: &str,
    watcher: &Watcher,
    abandoned: impl Future<Output = ()>,
) -> Result<SessionId> {
    services.check_room()?;
    let token = Hash::of("checkrein session 1", &[&services.entropy.bytes()]);
    let session = decide::id_for(token, services.now());
    let mask = services.vault_mask()?.and(Mask::new(&Secrets::default(), Some(&origin.secrets)));
    let (report_end, reported) = oneshot::channel();
    let launcher = Launcher {
        agent: agent.clone(),
        continues: origin.session,
        earlier: Default::default(),
        cell: Default::default(),
        secrets: origin.secrets.clone(),
        token,
        report_end: Cell::new(Some(report_end)),
    };
    let label = Label {
        launcher: Some(launcher),
        outlasts_shutdown: true,
        ..Label::new(Live::Session(session))
    };
    let gate = services.live.open(label);
    begin(services, session, agent, &mask.text_and_shapes(command)).await?;
    watcher.tell(Progress::SessionBegan { session, token });

    let stopping = async {
        gate.until_closed().await;
        watcher.tell(Progress::StopSession);
        tokio::time::sleep(services.limits.stop_patience).await;
    };
    let reported = tokio::select! {
        biased;
        () = stopping => None,
        reported = reported => reported.ok(),
        () = abandoned => None,
    };
    let reported = match reported {
        None => cell::end_unreported(&gate).await,
        reported => reported,
    };
    // The launcher obeys such a stop by itself, and may have reported before this runtime had seen it.
    fence::obey_left_stop(services);
    let (outcome, stop, evidence) = decide::conclude(reported, gate.closed(), services.now());
    // If the log has failed, the session still reads as running, and the next start ends it as unknown.
    let _ = end(services, session, outcome, stop, &mask.text_and_shapes(&evidence)).await;
    gate.reach(StopState::Recorded);
    Ok(session)
}

async fn begin(services: &Services, session: SessionId, agent: &Name, command: &str) -> Result<()> {
    let began = Draft::new(SessionBegan { session, agent: agent.clone() });
    let began = began.by(Principal::Agent(agent.clone())).with(services.seal(command));
    services
        .journal
        .insist(|| match services.log.version(&Stream::Session(session))? {
            0 => Ok(Append::guarded(began.clone(), [dispatch_guard(services)?])),
            _ => Ok(Append::default()),
        })
        .await
}

async fn end(
    services: &Services,
    session: SessionId,
    outcome: Outcome,
    stop: Option<Stop>,
    evidence: &str,
) -> Result<()> {
    let ended = Draft::new(SessionEnded { session, outcome, stop }).with(services.seal(evidence));
    let end = |state: &SessionState| Ok(Append::decisions(state.running.then(|| ended.clone())));
    services.insist(Stream::Session(session), end).await
}

/// The session that one of `agent`'s requests belongs to, and a mask for every secret that it could hold.
///
/// A session that is unknown or is another agent's is ignored, as it may be left over from another home. So is one that
/// was erased, which must not gain calls that have content.
pub(crate) fn identify(
    services: &Services,
    agent: &Name,
    origin: &Origin,
) -> Result<(Option<SessionId>, Mask)> {
    let hide = |secrets| Mask::new(&Secrets::default(), Some(secrets));
    let mask = services.vault_mask()?.and(hide(&origin.secrets));
    let Some(named) = origin.session else { return Ok((None, mask)) };
    let gates = services.live.all();
    // Gates are in the order of their ids, so a session comes before any that continues it.
    for gate in &gates {
        if let (&Live::Session(session), Some(launcher)) = (&gate.label.live, &gate.label.launcher)
            && launcher.agent == *agent
            && (session == named || launcher.continues == Some(named))
            && services.log.version(&Stream::Session(session))? > 0
        {
            return Ok((Some(session), mask.and(hide(&launcher.secrets))));
        }
    }
    let ended = services
        .query(|query| query.session(named))?
        .filter(|view| view.agent == *agent && view.erasure.is_none());
    Ok((ended.map(|view| view.session), mask))
}

/// The running session that goes on with the agent of `lost`, which ended as unknown along with an earlier daemon.
fn continued_as(services: &Services, lost: SessionId) -> Option<SessionId> {
    let agent = services.query(|query| query.session(lost)).ok()??.agent;
    services.live.all().iter().find_map(|gate| {
        let launcher = gate.label.launcher.as_ref().filter(|it| it.agent == agent)?;
        let Live::Session(session) = gate.label.live else { return None };
        (launcher.continues == Some(lost) || launcher.earlier.borrow().contains(&lost))
            .then_some(session)
    })
}

/// Notes that the running session which has `token` goes on with the agent of the lost one that had `earlier`.
pub(crate) fn carry_on(services: &Services, token: Hash, earlier: Hash) -> Result<bool> {
    let lost = services.query(|query| {
        Ok(decide::session_of(earlier, query.unsettled_sessions().iter().copied()))
    })?;
    let gates = services.live.all();
    let launcher =
        gates.iter().filter_map(|gate| gate.label.launcher.as_ref()).find(|it| it.token == token);
    let Some((launcher, lost)) = launcher.zip(lost) else { return Ok(false) };
    let mut earlier = launcher.earlier.borrow_mut();
    if !earlier.contains(&lost) {
        earlier.push(lost);
    }
    Ok(true)
}

/// One attempt at a stop. Only the first request for a running session is recorded.
pub(crate) async fn stop(
    services: &Rc<Services>,
    session: SessionId,
    asked: &Asked,
) -> Result<Enforced> {
    let subject = Subject::Session(continued_as(services, session).unwrap_or(session));
    match services.log.fold::<SessionState>(&subject.stream())?.state {
        SessionState { running: true, stop_requested: false, .. } => {
            fence::request_stop(services, subject, asked).await
        }
        _ => {
            fence::enforce(services, Append::default(), Scope::Work(subject), Cause::Requested)
                .await
        }
    }
}

/// The events of a session that have content. One that is still running cannot be erased.
pub(crate) fn erasable(services: &Services, session: SessionId) -> Result<Vec<Position>> {
    let stream = Stream::Session(session);
    if services.log.fold::<SessionState>(&stream)?.state.running {
        let message = format!("session {} is running, so it cannot be erased", session.short());
        let hint = format!("Let it end, or run: checkrein stop {}", session.short());
        return Err(Error::refused("session_not_over", message, hint));
    }
    if let Some(view) =
        services.query(|query| query.session(session))?.filter(|it| it.is_unsettled())
    {
        let message =
            format!("session {} may still be running, so it cannot be erased", session.short());
        return Err(Error::refused("session_not_over", message, view.way_out()));
    }
    Ok(services.log.fold::<WithContent>(&stream)?.state.0)
}

/// Ends a session that the last writer left open. A launcher that is still there begins a new one.
pub(crate) async fn recover(services: &Services, session: SessionId) -> Result<()> {
    end(services, session, Outcome::Unknown, None, "the daemon ended while it was running").await?;
    settle_ended_cells(services, [session], false).await;
    Ok(())
}
