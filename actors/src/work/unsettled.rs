//! Work that an earlier stop, or a crash, left unknown. Every stop that covers it names it, until it is settled.

use std::collections::{BTreeMap, BTreeSet};

use checkrein_events::{Code, Error, Kind, KindName, Result, SessionId, Subject};
use checkrein_projections::Query;
use checkrein_projections::view::Verdict;

use super::Stopped;
use crate::live::Scope;
use crate::services::Services;
use crate::session;

/// An agent can lose any number of sessions, and a stop's answer must stay small.
const SESSIONS_NAMED_MAX: usize = 100;

/// Likewise an outage can leave any number of lanes in doubt. `checkrein quarantine` lists them all.
const MISSIONS_NAMED_MAX: usize = 1_000;

/// The work of one kind within `scope` that may still be running, though nothing supervises it.
fn of_kind(query: &Query, scope: Scope, kind: KindName) -> Vec<Result<Subject>> {
    match kind {
        KindName::Mission => {
            let unknown = |position| {
                let mission = query.quarantine_at(position)?.mission;
                let unseen =
                    query.stop(mission)?.is_some_and(|it| it.cessation == Verdict::Unknown);
                let subject = Subject::Mission(mission);
                Ok((unseen && scope.reaches(subject, || query.grant_of(mission).ok()?))
                    .then_some(subject))
            };
            if let Scope::Work(subject) = scope {
                let Subject::Mission(mission) = subject else { return Vec::new() };
                let own = query.quarantine_by(mission).ok().flatten();
                return Vec::from_iter(own.and_then(|it| unknown(it.position).ok()?).map(Ok));
            }
            // Where the records are damaged, only a stop of everything is known to cover the mission.
            let accounts = query.quarantined();
            let positions = accounts.iter().flat_map(|account| query.quarantine_positions(account));
            let found = positions.filter_map(|it| unknown(it).transpose());
            found.filter(|it| it.is_ok() || scope == Scope::All).take(MISSIONS_NAMED_MAX).collect()
        }
        KindName::Session => {
            let newest = query.unsettled_sessions().iter().rev().copied().map(Subject::Session);
            newest.filter(|it| scope.reaches(*it, || None)).map(Ok).collect()
        }
        // A tool call runs within its session, and a task as missions. A calculation can reach nothing, and ends with this process.
        KindName::ToolCall | KindName::Task | KindName::Research | KindName::Actor => Vec::new(),
    }
}

/// Tries again to end the lost sessions in `scope`, and says for each what was killed.
pub(super) async fn end(services: &Services, scope: Scope) -> BTreeMap<SessionId, String> {
    let lost = || {
        let lost = services
            .query(|query| Ok(of_kind(query, scope, KindName::Session)))
            .unwrap_or_default();
        BTreeSet::from_iter(
            lost.into_iter()
                .filter_map(|it| if let Ok(Subject::Session(id)) = it { Some(id) } else { None }),
        )
    };
    if !lost().is_empty() {
        session::take_left_reports(services).await;
    }
    session::end_lost(services, lost()).await
}

/// Adds to `stopped` the work in `scope` that is still unknown. `killed` is what [`end`] gave.
pub(super) fn name(
    query: &Query,
    scope: Scope,
    killed: &BTreeMap<SessionId, String>,
    stopped: &mut Stopped,
) -> Result<()> {
    let unknown = KindName::ALL.iter().flat_map(|kind| of_kind(query, scope, *kind));
    let room = stopped.sessions.len() + SESSIONS_NAMED_MAX;
    // A session that this stop had to kill is named even if its launcher has settled it since.
    for subject in killed.keys().map(|id| Ok(Subject::Session(*id))).chain(unknown) {
        let added = subject.and_then(|subject| match subject.kind() {
            Kind::Mission(mission) if stopped.stops.iter().all(|it| it.mission != mission) => {
                query.stop(mission).map(|view| stopped.stops.extend(view))
            }
            Kind::Session(id)
                if stopped.sessions.len() < room
                    && stopped.sessions.iter().all(|it| it.session != id) =>
            {
                query.session(id).map(|view| stopped.sessions.extend(view))
            }
            _ => Ok(()),
        });
        match added {
            // Damage to old records must not cost a stop its answer.
            Err(error) if error.is(Code::LogDamaged) => stopped.unreadable = Some(error),
            other => other?,
        }
    }
    if scope == Scope::All && query.has_unsettled_gap() {
        stopped.unreadable = Some(Error::unknown(
            "events_lost",
            "the log was salvaged with a gap, and the lost events may have started work",
            "Look for it yourself. Then settle each account in `checkrein quarantine`, and run `checkrein resume`.",
        ));
    }
    for view in &mut stopped.sessions {
        if let Some(how) = killed.get(&view.session) {
            let before = view.evidence.take().map(|it| it + "; ").unwrap_or_default();
            view.evidence = Some(format!("{before}this stop {how}"));
        }
    }
    Ok(())
}
