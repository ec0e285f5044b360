//! One search of an account for the turn behind a quarantine.

use std::rc::Rc;

use checkrein_adapters::{Unsettled, Work};
use checkrein_events::event::{AccountReconciled, Cause, Cessation, Outcome, RestObserved};
use checkrein_events::{Draft, Position, Result, Timestamp};
use checkrein_projections::Query;
use checkrein_projections::view::{QuarantineView, StopView, Verdict};

use super::flight::{bounded, cease};
use super::link::Link;
use super::recover::other_node;
use crate::append::Append;
use crate::contain::contained;
use crate::mask::Mask;
use crate::services::Services;

pub(super) enum Searched {
    /// These events lift the quarantine.
    Found(Append),
    NotYet,
    /// The quarantine is over, or is one that only an operator can lift.
    Hopeless,
}

struct Question {
    quarantine: QuarantineView,
    stop: StopView,
    turn: Unsettled,
}

/// What to ask the account, if an answer could lift the quarantine at `position`.
fn question(query: &Query, position: Position, now: Timestamp) -> Result<Option<Question>> {
    let mission = query.quarantine_at(position)?.mission;
    // Evidence of one turn says nothing of the events that the log has lost since, or of what came after an archive.
    let is_whole = !query.has_gap_after(position) && !query.was_restored_after(position)?;
    let holds = |it: &QuarantineView| it.position == position && is_whole;
    let Some(quarantine) = query.quarantine_by(mission)?.filter(holds) else { return Ok(None) };
    let stop = query.stop(mission)?.filter(|it| it.cause != Cause::Restored);
    let unknown = query.last_receipt(mission)?.filter(|it| it.outcome == Outcome::Unknown);

    Ok(stop.zip(unknown).map(|(stop, it)| {
        let mut turn = Unsettled::new(it.receipt, it.result);
        (turn.arguments, turn.age) =
            (it.request.arguments.unwrap_or_default(), now.since(quarantine.since));
        Question { quarantine, stop, turn }
    }))
}

/// Whether a look from this node could show that the work has come to rest.
fn can_see_rest(services: &Services, question: &Question) -> Result<bool> {
    let intent = services.query(|query| query.last_intent(question.quarantine.mission))?;
    Ok(other_node(&services.log, intent)?.is_none())
}

/// `handed_over` says that an operator has confirmed, since the quarantine began, that the previous controller has stopped.
/// With `seek_rest`, work that was not seen to stop is asked to stop and is looked at again.
pub(super) async fn search(
    services: Rc<Services>,
    link: Rc<Link>,
    position: Position,
    handed_over: bool,
    seek_rest: bool,
) -> Searched {
    let question =
        match services.query_content(|query| question(query, position, services.now())).await {
            Ok(Some(question)) => question,
            Ok(None) => return Searched::Hopeless,
            Err(_) => return Searched::NotYet,
        };
    let (QuarantineView { account, mission, .. }, patience) =
        (question.quarantine.clone(), link.own_patience().max(services.limits.stop_patience));
    let (mut drafts, mut rest) = (Vec::new(), String::new());
    if question.stop.cessation != Verdict::Verified && !handed_over {
        match can_see_rest(&services, &question) {
            Ok(true) if seek_rest || link.finding_shows_rest() => {}
            Ok(false) => return Searched::Hopeless,
            _ => return Searched::NotYet,
        }
        if !link.finding_shows_rest() {
            let work = Work { mission, turn: Some(question.turn.receipt) };
            let (Cessation::Observed(_), seen) =
                cease(Rc::clone(&link), work, services.now(), patience).await
            else {
                return Searched::NotYet;
            };
            rest = format!("; the work was first seen at rest: {seen}");
        }
        drafts.push(Draft::new(RestObserved { account: account.clone(), mission }));
    }
    let asking = async {
        let opened = link.get().await.ok()?;
        let found = contained(opened.connection.look_up(&question.turn)).await.ok()??;
        Some((found.finding, Mask::new(&opened.credentials, None).text(found.evidence)))
    };
    let Ok(Some((finding, evidence))) = tokio::time::timeout(patience, asking).await else {
        return Searched::NotYet;
    };
    let lifted =
        AccountReconciled { account, mission, quarantine: position, finding, decision: None };
    drafts.push(Draft::new(lifted).with(services.seal(&bounded(evidence + &rest))));
    Searched::Found(Append::decisions(drafts))
}
