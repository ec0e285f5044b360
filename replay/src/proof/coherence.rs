//! Whether a proof's records belong together.

use checkrein_events::content::Plan;
use checkrein_events::event::{AccountReconciled, Cessation, Ending, Outcome, task_of_agent};
use checkrein_events::{
    Action, Envelope, Event, MissionId, Name, Principal, Reconciliation, Record, Shape, Terms,
};

use super::Proof;
use super::parts::{Cover, Part, WholeTurn};
use crate::bounds;
use crate::examine::{Notes, key_change};

#[derive(Default)]
struct Faults(Vec<String>);

impl Faults {
    fn unless(&mut self, holds: bool, message: &str) {
        if !holds {
            self.0.push(message.into());
        }
    }
}

pub(super) fn faults(parts: &WholeTurn, proof: &Proof) -> Vec<String> {
    let mut faults = Faults(turn_faults(parts, proof.mission, proof.turn));
    signed_keys(parts, proof, &mut faults);
    faults.0
}

pub(super) fn turn_faults(parts: &WholeTurn, mission: MissionId, number: u32) -> Vec<String> {
    let mut faults = Faults::default();
    approval(parts, mission, &mut faults);
    grant(parts, &mut faults);
    turn(parts, number, &mut faults);
    end(parts, &mut faults);
    quarantine(parts, &mut faults);
    faults.0
}

/// The agent of the task that the mission is a turn of, if it is one.
pub(super) fn task_agent(terms: &Terms) -> Option<&Name> {
    terms.agent.as_ref().filter(|agent| task_of_agent(agent).is_some())
}

/// Whether an operator asked for the event, or for a task's turn, the task's own agent.
fn by_authority(at: &Envelope, terms: &Terms) -> bool {
    match task_agent(terms) {
        Some(agent) => at.by.as_ref().and_then(Principal::agent) == Some(agent),
        None => by_operator(at),
    }
}

fn by_operator(at: &Envelope) -> bool {
    matches!(at.by, Some(Principal::Operator(_)))
}

fn admits(capabilities: &[Name], programs: Option<&Vec<String>>, action: &Action) -> bool {
    capabilities.contains(&action.capability)
        && (action.program.is_none()
            || programs.is_none_or(|known| known.iter().any(|it| action.is_admitted_by(it))))
}

fn approval(parts: &WholeTurn, mission: MissionId, faults: &mut Faults) {
    let WholeTurn { proposal, approval: Part { at, event, .. }, .. } = parts;
    let (terms, digest, signed) = (&proposal.event.terms, proposal.event.digest, event.approval);
    faults.unless(terms.mission == mission, "the proposal is of another mission");
    faults.unless(
        proposal.at.content.is_some_and(|plan| terms.digest(plan) == digest),
        "the digest is not that of the terms and the plan",
    );
    faults.unless(
        match &proposal.at.by {
            Some(Principal::Owner(_)) | None => false,
            Some(by) => by.agent() == terms.agent.as_ref(),
        },
        "the terms do not name whoever proposed them",
    );
    match &parts.cover {
        Some(cover) => covered(parts, cover, faults),
        None => {
            faults.unless(event.signed.covers(&signed), "the approval's signature is not valid");
            faults.unless(by_authority(at, terms), "whoever asked for the approval may not");
        }
    }
    // Each names the one before it in the mission's stream, so none can be left out.
    let mut previous = proposal.at.position;
    if let Some(Part { at, .. }) = &parts.failure_steps {
        faults.unless(
            at.previous_in_stream == previous,
            "the steps for a failure were not named with the proposal",
        );
        previous = at.position;
    }
    for Part { at, event, .. } in &parts.signatures {
        faults.unless(
            event.signed.covers(&event.approval) && by_operator(at),
            "one of the signatures is not valid",
        );
        faults.unless(
            at.previous_in_stream == previous,
            "a signature before one of these is missing",
        );
        previous = at.position;
    }
    faults.unless(signed.log == at.log, "the approval was signed for another log");
    faults.unless(signed.digest == digest, "the approval is of another digest");
    faults.unless(
        previous < at.position && at.previous_in_stream == previous,
        "the approval does not follow the proposal",
    );
    faults.unless(at.time < signed.expires, "the approval had expired when it was recorded");
    faults.unless(signed.expires <= terms.deadline, "the approval outlasts the deadline");
}

fn covered(parts: &WholeTurn, Cover { standing, spent, named }: &Cover, faults: &mut Faults) {
    let (mission, terms, Part { at, event, .. }) =
        (&parts.proposal.event.terms, &standing.event.terms, &parts.approval);
    faults.unless(
        standing.event.signed.covers(terms) && terms.log == at.log,
        "the standing approval's signature is not valid",
    );
    faults.unless(
        [*named, spent.event.standing] == [terms.standing; 2]
            && standing.at.position < spent.at.position
            && spent.at.position + 1 == at.position,
        "the mission was not drawn on this standing approval",
    );
    faults.unless(
        event.approval.expires <= terms.expires,
        "the approval outlasts its standing approval",
    );
    let is_its_own = (&mission.account, &mission.agent) == (&terms.account, &terms.agent)
        && !mission.pilot
        && !mission.own_grant;
    let plan = parts.proposal.open::<Plan>().ok().flatten();
    let fits = matches!(&mission.shape, Shape::Fixed(actions) if bounds::check_steps(terms, actions, &spent.event.steps, plan.as_ref()).is_ok());
    faults.unless(is_its_own && fits, "the mission does not fit the standing approval");
}

fn grant(WholeTurn { grant, proposal, approval, intent, .. }: &WholeTurn, faults: &mut Faults) {
    let (Part { at, event, .. }, terms) = (grant, &proposal.event.terms);
    let signed = approval.event.approval;
    faults.unless(by_authority(at, terms), "whoever issued the grant may not");
    faults.unless(event.grant == signed.grant, "the approval names another grant");
    faults.unless(at.position < approval.at.position, "the grant came after the approval");
    faults.unless(event.account == terms.account, "the grant is for another account");
    faults.unless(event.agent == terms.agent, "the grant is for another agent");
    faults.unless(signed.expires <= event.expires, "the approval outlasts its grant");
    faults.unless(
        admits(&event.capabilities, event.programs.as_ref(), &intent.event.action),
        "the grant does not cover the turn's action",
    );
}

fn turn(parts: &WholeTurn, number: u32, faults: &mut Faults) {
    let WholeTurn { grant, proposal, approval, intent: Part { at, event, .. }, outcome, .. } =
        parts;
    faults.unless(event.turn == number, "the intent is of another turn");
    faults.unless(approval.at.position < at.position, "the intent came before the approval");
    // The approval ends within the grant and the deadline, so this covers all three.
    faults.unless(
        at.time < approval.event.approval.expires,
        "the approval had expired by the intent",
    );
    let relied = event.relied_on;
    faults.unless(
        (relied.grant, relied.mission, relied.stop) == (grant.at.position, approval.at.position, 0),
        "the intent did not rely on this grant and approval, with no stop",
    );
    let approved = match &proposal.event.terms.shape {
        Shape::Fixed(steps) => {
            number.checked_sub(1).and_then(|index| steps.get(index as usize)) == Some(&event.action)
        }
        Shape::Open { turns, capabilities, programs } => {
            (1..=*turns).contains(&number) && admits(capabilities, programs.as_ref(), &event.action)
        }
    };
    faults.unless(approved, "the turn is not one that the terms allow");
    let Some(outcome) = outcome else { return };
    faults.unless(outcome.event.turn == number, "the outcome is of another turn");
    faults.unless(
        at.position < outcome.at.position && outcome.at.previous_in_stream == at.position,
        "the outcome does not follow the intent",
    );
    faults.unless(
        outcome.at.epoch == at.epoch || outcome.event.outcome == Outcome::Unknown,
        "the turn was open across a restart, but claims a known outcome",
    );
}

fn end(WholeTurn { intent, outcome, end, .. }: &WholeTurn, faults: &mut Faults) {
    let Some(Part { at, event, .. }) = end else { return };
    let Some(outcome) = outcome.as_ref().filter(|it| it.at.position < at.position) else {
        return faults.unless(false, "the mission ended before the turn did");
    };
    let ceased = event.stop.is_none_or(|stop| stop.cessation != Cessation::Unknown);
    let known = ceased && outcome.event.outcome != Outcome::Unknown;
    // A service's mission has later turns, and the unknown may be one of theirs.
    let may_be_anothers = known && at.previous_in_stream != outcome.at.position;
    faults.unless(
        (known == (event.ending != Ending::Unknown) || may_be_anothers)
            && (event.stop.is_some() || event.ending != Ending::Stopped),
        "the ending does not agree with the outcome and the stop",
    );
    let Some(stop) = event.stop else { return };
    // A stop describes only what was sent under the latest lease. If the mission was suspended after this turn, the
    // turn belongs to an earlier lease.
    let sent =
        at.previous_in_stream == outcome.at.position && outcome.event.outcome != Outcome::NotSent;
    match stop.cessation {
        Cessation::NothingSent => {
            faults.unless(!sent, "the stop claims that nothing was sent, but the turn was");
        }
        Cessation::Observed(seen) => faults.unless(
            seen >= stop.began && (!sent || stop.began >= intent.at.time),
            "the stop rests on an observation that is not fresh",
        ),
        Cessation::Unknown => {}
    }
}

fn quarantine(parts: &WholeTurn, faults: &mut Faults) {
    let WholeTurn { proposal, intent, quarantine, reconciliation, .. } = parts;
    let account = &proposal.event.terms.account;
    if let Some(Part { at, event, .. }) = quarantine {
        faults.unless(
            event.account == *account
                && at.position > intent.at.position
                && event.turn.is_none_or(|turn| turn == intent.event.turn),
            "the quarantine is not that of this account and turn",
        );
    }
    let Some(Part { at, event, .. }) = reconciliation else { return };
    let lifted = quarantine.as_ref().map(|it| it.at.position).filter(|it| *it < at.position);
    faults.unless(
        event.account == *account && lifted == Some(event.quarantine),
        "the reconciliation does not lift this quarantine",
    );
    let Some(note) = at.content else {
        return faults.unless(false, "the reconciliation has neither a note nor evidence");
    };
    let AccountReconciled { quarantine, finding, decision, .. } = *event;
    let statement =
        Reconciliation { log: at.log, account: account.clone(), quarantine, finding, note };
    // Only the worker's owner approves a task's turn, so that is whose key the approval shows.
    let by_owner = |key| {
        matches!(at.by, Some(Principal::Owner(_)))
            && task_agent(&proposal.event.terms).is_some()
            && key == parts.approval.event.signed.key
    };
    faults.unless(
        decision.is_none_or(|it| (by_operator(at) || by_owner(it.key)) && it.covers(&statement)),
        "the reconciliation is not the signed decision of an operator or the worker's owner",
    );
}

/// Checks the signature on each endorsement and each role.
fn signed_keys(parts: &WholeTurn, proof: &Proof, faults: &mut Faults) {
    let is_signed =
        |it: &&Record| matches!(it.event, Event::OperatorEndorsed(_) | Event::RoleAssigned(_));
    let signed = parts.keys.iter().filter(is_signed);
    faults.unless(
        signed.clone().count() == proof.endorsed_after.len(),
        "the proof does not give one count for each endorsement",
    );
    let mut notes = Notes::default();
    signed
        .zip(&proof.endorsed_after)
        .for_each(|(it, after)| key_change(&it.event, &it.envelope, *after, &mut notes));
    faults.unless(
        notes.faults.is_empty(),
        "the endorsements do not lead from the approver, since a signature among them is not valid",
    );
}
