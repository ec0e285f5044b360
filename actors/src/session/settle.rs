//! A launcher's report of its session's end, and what can be done about a session that ended without one.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use checkrein_adapters::{kill_sessions, sessions_with_processes};
use checkrein_events::event::{Outcome, SessionSettled};
use checkrein_events::{
    Content, Draft, Error, Hash, Principal, Result, SessionId, SessionSettlement, Signed, Stream,
};

use super::decide;
use crate::append::{Append, Asked};
use crate::errors::present;
use crate::grant::{self, check_signature};
use crate::live::Gate;
use crate::log::Topic;
use crate::services::Services;

/// A launcher that has lost its daemon is back well within this, and ends its agent more gently than a kill does.
const LAUNCHER_PATIENCE: Duration = Duration::from_secs(1);

fn is_unsettled(services: &Services, session: SessionId) -> Result<bool> {
    services.query(|query| Ok(query.unsettled_sessions().contains(&session)))
}

/// Takes a launcher's word that its agent has ended. It is false if no session that needs one has that token.
///
/// A session that has already ended as unknown keeps that outcome, and is settled.
pub(crate) async fn report_end(
    services: &Services,
    token: Hash,
    outcome: Outcome,
    evidence: String,
) -> Result<bool> {
    let take = |gate: &Rc<Gate>| {
        gate.label.launcher.as_ref().filter(|it| it.token == token)?.report_end.take()
    };
    let waiting = services.live.all().iter().find_map(take);
    if waiting.is_some_and(|report| report.send((outcome, evidence.clone())).is_ok()) {
        return Ok(true);
    }
    // Its end may be on its way to the log.
    services.journal.barrier().await;
    let lost = services.query(|query| {
        let session = decide::session_of(token, query.unsettled_sessions().iter().copied());
        session.map_or(Ok(None), |session| query.session(session))
    })?;
    let Some(lost) = lost else { return Ok(false) };
    let mask = services.vault_mask()?;
    let settled = Draft::new(SessionSettled { session: lost.session, decision: None })
        .by(Principal::Agent(lost.agent))
        .with(services.seal(&mask.text_and_shapes(&evidence)));
    let settle = || {
        Ok(match is_unsettled(services, lost.session)? {
            true => Append::guarded(
                settled.clone(),
                [services.log.guard(Stream::Session(lost.session))?],
            ),
            false => Append::default(),
        })
    };
    services.journal.insist(settle).await.map(|()| true)
}

/// Takes the reports of launchers that found no runtime to answer them.
pub(crate) async fn take_left_reports(services: &Services) {
    let Some(folder) = &services.unanswered else { return };
    for report in folder.reports() {
        // Its launcher has left, so its session is about to end as unknown. The report then settles it.
        let is_its = |gate: &Rc<Gate>| {
            gate.label.launcher.as_ref().is_some_and(|it| it.token == report.token)
        };
        if !services.live.all().iter().any(is_its)
            && report_end(services, report.token, Outcome::Unknown, report.evidence).await.is_ok()
        {
            folder.remove_report(report.token);
        }
    }
}

/// Records an operator's signed decision that none of a lost session's processes is left.
pub(crate) async fn settle(
    services: &Rc<Services>,
    session: SessionId,
    (note, signed): (Content, Signed),
    asked: &Asked,
) -> Result<()> {
    let log = services.log_id.get();
    check_signature(&signed, &SessionSettlement { log, session, note: note.commitment() })?;
    let attempt = async || {
        let unchanged = services.log.guard(Stream::Session(session))?;
        let view = present(services.query(|query| query.session(session))?)?;
        let running = Some(session)
            .filter(|_| view.running)
            .or_else(|| super::continued_as(services, session));
        if running.is_some() || !view.is_unsettled() {
            let (id, state) = (
                session.short(),
                if running.is_some() { "is running" } else { "is known to have ended" },
            );
            let hint = running.map_or(format!("See `checkrein why {id}`."), |it| {
                format!("To end it, run: checkrein stop {}", it.short())
            });
            return Err(Error::refused(
                "nothing_to_settle",
                format!("session {id} {state}, so there is nothing to settle"),
                hint,
            ));
        }
        let signer = grant::signer(services, signed.key, None, asked).await?;
        let settled = asked.answer(SessionSettled { session, decision: Some(signed) });
        services
            .journal
            .commit(Append::guarded(settled.with(note.clone()), [unchanged, signer]))
            .await
    };
    services.journal.retrying(attempt).await.map(drop)
}

/// Ends what can be found on this machine of `sessions`, which are not settled, and says for each what was killed.
///
/// That settles only those that had a cell, since any other's process can drop the variable by which it is found.
pub(crate) async fn end_lost(
    services: &Services,
    sessions: BTreeSet<SessionId>,
) -> BTreeMap<SessionId, String> {
    // Only a runtime in a home has launchers, and so processes to look for.
    let Some(folder) = services.unanswered.as_ref().filter(|_| !sessions.is_empty()) else {
        return BTreeMap::new();
    };
    super::settle_ended_cells(services, sessions.clone(), false).await;
    let (sockets, lost) = (folder.sockets(), sessions.clone());
    let alive = tokio::task::spawn_blocking(move || sessions_with_processes(&sessions, &sockets));
    let alive = alive.await.unwrap_or_default();
    let left = || {
        BTreeSet::from_iter(
            alive.iter().copied().filter(|it| is_unsettled(services, *it) != Ok(false)),
        )
    };
    let all_settled = services.wait(Topic::AnyEvent, || Ok(left().is_empty().then_some(())));
    let _ = tokio::time::timeout(LAUNCHER_PATIENCE, all_settled).await;
    let (left, sockets) = (left(), folder.sockets());
    let killed = tokio::task::spawn_blocking(move || kill_sessions(&left, &sockets))
        .await
        .unwrap_or_default();
    super::settle_ended_cells(services, lost, true).await;
    killed
}
