//! What a proof says.

use checkrein_events::content::{Plan, Report};
use checkrein_events::event::{
    AccountReconciled, Cause, Cessation, Ending, Finding, MissionEnded, Outcome, Quorum, Stop,
};
use checkrein_events::parts::from_json;
use checkrein_events::{
    GrantId, Hash, LogId, MissionId, Name, Principal, ReceiptId, Record, Shape, Timestamp,
};
use checkrein_projections::view::Verdict;
use serde::Serialize;
use serde_json::Value;

use super::approvers::{Approvers, SignerAnswer, StandingAnswer};
use super::parts::{Part, WholeTurn};
use super::{TaskAnswers, WorkAnswers};
use crate::{CheckedCheckpoint, Checkpoint};

/// The result of checking a proof.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Verified {
    /// Every check passed.
    pub ok: bool,
    /// What is wrong. It is safe to show on a terminal.
    pub violations: Vec<String>,
    /// What a receipt's proof says, only if it is `ok`.
    pub answers: Option<Answers>,
    /// What a task's proof says, only if it is `ok`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskAnswers>,
    /// What the proof of a tool call, a session or a research turn says, only if it is `ok`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work: Option<WorkAnswers>,
    /// What a proof that is `ok` still leaves open.
    pub not_shown: Vec<String>,
}

/// Who allowed a turn, whether it ran and whether it stopped.
///
/// Text that comes from content is `None` if that was withheld or erased. Text is as it was stored, so pass it
/// through [`visible`](checkrein_events::visible) before showing it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Answers {
    /// The log.
    pub log: LogId,
    /// The turn's receipt.
    pub receipt: ReceiptId,
    /// Its mission.
    pub mission: MissionId,
    /// Its number.
    pub turn: u32,
    /// The account that it acted on.
    pub account: Name,
    /// The agent that it acted for, or `None` for the operator.
    pub agent: Option<Name>,
    /// What the mission was for.
    pub title: Option<String>,
    /// The capability that it used.
    pub action: Name,
    /// The program that it started, if any.
    pub program: Option<String>,
    /// Its arguments.
    pub arguments: Option<Value>,
    /// The grant that it ran under.
    pub grant: GrantAnswer,
    /// Who signed for it.
    pub approval: ApprovalAnswer,
    /// Everyone whose signature counted, in order. The last is the one in `approval`.
    pub signers: Vec<SignerAnswer>,
    /// The standing approval, if that is what was signed.
    pub standing: Option<StandingAnswer>,
    /// Who proposed it.
    pub proposed_by: Option<Principal>,
    /// The people whose proposal it was: that operator, or those who run that agent. The proof may not show them.
    pub proposers: Vec<String>,
    /// The digest that was signed.
    pub digest: Hash,
    /// When the intent was recorded.
    pub intended_at: Timestamp,
    /// How it ended. It is unknown if the log had no outcome at the checkpoint.
    pub outcome: Outcome,
    /// What the adapter saw.
    pub evidence: Option<String>,
    /// The adapter's result.
    pub result: Option<Value>,
    /// How the mission ended, if it had and this was its last turn.
    pub ending: Option<Ending>,
    /// The stop that reached the mission, if one did and this was its last turn.
    pub stop: Option<StopAnswer>,
    /// This was the last turn and a quarantine names the mission, whether or not it has been lifted.
    pub quarantined: bool,
    /// What lifted the quarantine.
    pub reconciliation: Option<ReconciliationAnswer>,
    /// The checkpoint that the records are included under.
    pub checkpoint: CheckedCheckpoint,
}

/// The grant in a proof.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct GrantAnswer {
    /// The grant.
    pub grant: GrantId,
    /// What it allows.
    pub capabilities: Vec<Name>,
    /// Whose signatures its missions need.
    pub quorum: Quorum,
    /// The programs that may be started, or `None` for any.
    pub programs: Option<Vec<String>>,
    /// When it lapses.
    pub expires: Timestamp,
}

/// The approval in a proof.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ApprovalAnswer {
    /// The fingerprint of the approver's key.
    pub signer: String,
    /// When it was recorded.
    pub approved_at: Timestamp,
    /// When it lapses.
    pub expires: Timestamp,
}

/// The stop in a proof.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct StopAnswer {
    /// Why the work was stopped.
    pub cause: Cause,
    /// When the stop began.
    pub began_at: Timestamp,
    /// Whether the work is known to have ceased.
    pub cessation: Verdict,
    /// When the work was seen at rest. A verified stop has none if nothing had been sent.
    pub observed_at: Option<Timestamp>,
    /// What was seen.
    pub evidence: Option<String>,
}

/// The reconciliation in a proof.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ReconciliationAnswer {
    /// What was found.
    pub outcome: Finding,
    /// When it was recorded.
    pub reconciled_at: Timestamp,
    /// The fingerprint of the key that decided, or `None` for the adapter's evidence.
    pub signer: Option<String>,
    /// The note or evidence.
    pub note: Option<String>,
}

impl Answers {
    pub(super) fn read(parts: &WholeTurn, checkpoint: &Checkpoint) -> Result<Self, String> {
        let WholeTurn { grant, proposal, approval, intent, outcome, end, .. } = parts;
        let (terms, turn) = (&proposal.event.terms, intent.event.turn);
        let (plan, Approvers { signers, standing, proposers }) =
            (proposal.open::<Plan>()?, Approvers::read(parts)?);
        let report = outcome.as_ref().map(|part| part.open::<Report>()).transpose()?.flatten();
        Ok(Self {
            log: checkpoint.log,
            receipt: terms.mission.receipt(turn),
            mission: terms.mission,
            turn,
            account: terms.account.clone(),
            agent: terms.agent.clone(),
            arguments: arguments(parts, plan.as_ref())?,
            title: plan.map(|plan| plan.title),
            action: intent.event.action.capability.clone(),
            program: intent.event.action.program.clone(),
            grant: GrantAnswer {
                grant: grant.event.grant,
                capabilities: grant
                    .event
                    .capabilities
                    .iter()
                    .filter(|it| Quorum::in_entry(it.as_str()).is_none())
                    .cloned()
                    .collect(),
                quorum: Quorum::of(&grant.event.capabilities),
                programs: grant.event.programs.clone(),
                expires: grant.event.expires,
            },
            approval: ApprovalAnswer {
                signer: approval.event.signed.key.fingerprint(),
                approved_at: approval.at.time,
                expires: approval.event.approval.expires,
            },
            signers: signers.into_iter().map(|(_, signer)| signer).collect(),
            standing,
            proposed_by: proposal.at.by.clone(),
            proposers,
            digest: proposal.event.digest,
            intended_at: intent.at.time,
            outcome: outcome.as_ref().map_or(Outcome::Unknown, |part| part.event.outcome),
            result: report.as_ref().and_then(|it| from_json(it.result.as_ref()?.as_bytes()).ok()),
            evidence: report.map(|report| report.evidence),
            ending: end.as_ref().map(|part| part.event.ending),
            stop: stop(end.as_ref())?,
            quarantined: parts.quarantine.is_some(),
            reconciliation: reconciliation(parts.reconciliation.as_ref())?,
            checkpoint: CheckedCheckpoint::of(checkpoint),
        })
    }
}

fn arguments(parts: &WholeTurn, plan: Option<&Plan>) -> Result<Option<Value>, String> {
    let text = match (&parts.proposal.event.terms.shape, plan) {
        (Shape::Open { .. }, _) => parts.intent.open::<String>()?,
        (Shape::Fixed(_), None) => None,
        (Shape::Fixed(steps), Some(plan)) if plan.arguments.len() == steps.len() => {
            let planned = plan.arguments.get((parts.intent.event.turn as usize).wrapping_sub(1));
            let sent = parts.intent.open::<String>()?;
            planned
                .zip(sent.as_ref())
                .map_or(Ok(()), |(planned, sent)| crate::filled::check(planned, sent))?;
            // Where values were put in, the plan alone does not say what was sent.
            if parts.intent.at.content.is_some() { sent } else { planned.cloned() }
        }
        (Shape::Fixed(_), Some(_)) => return Err("the plan does not fit the steps".into()),
    };
    let parsed = text.map(|text| from_json(text.as_bytes())).transpose();
    parsed.map_err(|error| format!("the turn's arguments cannot be read as JSON: {error}"))
}

impl StopAnswer {
    pub(super) fn new(Stop { cause, began, cessation }: Stop, evidence: Option<String>) -> Self {
        let (cessation, observed_at) = match cessation {
            Cessation::NothingSent => (Verdict::Verified, None),
            Cessation::Observed(seen) => (Verdict::Verified, Some(seen)),
            Cessation::Unknown => (Verdict::Unknown, None),
        };
        Self { cause, began_at: began, cessation, observed_at, evidence }
    }
}

pub(super) fn stop(end: Option<&Part<MissionEnded>>) -> Result<Option<StopAnswer>, String> {
    let Some(end) = end else { return Ok(None) };
    end.event.stop.map(|stop| Ok(StopAnswer::new(stop, end.open()?))).transpose()
}

pub(super) fn reconciliation(
    part: Option<&Part<AccountReconciled>>,
) -> Result<Option<ReconciliationAnswer>, String> {
    let Some(part) = part else { return Ok(None) };
    Ok(Some(ReconciliationAnswer {
        outcome: part.event.finding,
        reconciled_at: part.at.time,
        signer: part.event.decision.map(|signed| signed.key.fingerprint()),
        note: part.open()?,
    }))
}

/// The text in a record, if its content is there.
pub(super) fn text(record: &Record) -> Result<Option<String>, Vec<String>> {
    let opened = record.content.as_ref().map(|content| content.open()).transpose();
    let position = record.envelope.position;
    opened.map_err(|_| vec![format!("the content of event {position} does not decode")])
}
