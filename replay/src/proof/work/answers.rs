//! What the proof of a tool call, a session or a research turn says.

use checkrein_events::event::{Decision, Outcome, ToolCalled};
use checkrein_events::{
    Envelope, Event, Hash, LogId, Name, Principal, Record, SessionId, Subject, Timestamp,
};
use serde::Serialize;

use crate::proof::answers::text;
use crate::{ApprovalAnswer, CheckedCheckpoint, Checkpoint, StopAnswer};

/// Who allowed a tool call, a session or a research turn, whether it ran and whether it stopped.
///
/// Its text is as in [`Answers`](crate::Answers).
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct WorkAnswers {
    /// The log.
    pub log: LogId,
    /// The work.
    pub subject: Subject,
    /// Who began it, and when.
    pub began: RequestAnswer,
    /// The agent whose work it is, or `None` for an operator's research.
    pub agent: Option<Name>,
    /// The call and the policy's reason as JSON text, the session's command line, or the research question.
    pub request: Option<String>,
    /// What was decided, if it is a tool call.
    pub tool_call: Option<ToolCallAnswer>,
    /// How many reads a research turn began.
    pub reads: u32,
    /// A research turn's calculations, in order.
    pub calculations: Vec<CalculationAnswer>,
    /// When the call or the research was reported, or the session ended.
    pub ended_at: Option<Timestamp>,
    /// How a session ended, or how a call's client said that it did. `None` if the log had no outcome.
    pub outcome: Option<Outcome>,
    /// What the client said, what the launcher saw, or the research report.
    pub result: Option<String>,
    /// The requests to stop it, in order. The stop-all or shutdown that stopped a session is among them.
    pub stop_requests: Vec<RequestAnswer>,
    /// The stop that ended a session.
    pub stop: Option<StopAnswer>,
    /// How a session that ended as unknown came to be known to have no process left.
    pub settlement: Option<SettlementAnswer>,
    /// The order to erase its content.
    pub erasure: Option<RequestAnswer>,
    /// The checkpoint that the records are included under.
    pub checkpoint: CheckedCheckpoint,
}

/// Who asked for something in a proof, and when. It bears no signature of its own.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RequestAnswer {
    /// Who asked, in words.
    pub by: String,
    /// When it was recorded.
    pub at: Timestamp,
}

/// The settling of a proven session whose end was unknown.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SettlementAnswer {
    /// The fingerprint of the key that signed for it, or `None` if its launcher reported.
    pub signer: Option<String>,
    /// When it was recorded.
    pub at: Timestamp,
    /// The signer's note, or what the launcher saw.
    pub note: Option<String>,
}

/// What was decided about a proven tool call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ToolCallAnswer {
    /// The tool's name.
    pub tool: String,
    /// The commitment to what was asked, which is what an approval signs.
    pub digest: Option<Hash>,
    /// The session that made it, and then the one that collected its approval. Either may be unknown.
    pub sessions: Vec<SessionId>,
    /// The fingerprint of the key that signed the agent's policy.
    pub policy_signer: String,
    /// When that policy was approved.
    pub policy_approved_at: Timestamp,
    /// What the policy said.
    pub decision: Decision,
    /// Who signed for a call that had to ask.
    pub approval: Option<ApprovalAnswer>,
    /// Who turned it down.
    pub rejection: Option<RequestAnswer>,
    /// When its client was told that it could run, or `None` if it never was.
    pub let_through_at: Option<Timestamp>,
}

/// A calculation of a proven research turn.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CalculationAnswer {
    /// How it ended, or `None` if it had not.
    pub outcome: Option<Outcome>,
    /// The stop that ended it.
    pub stop: Option<StopAnswer>,
}

impl RequestAnswer {
    fn of(at: &Envelope) -> Self {
        Self { by: at.by.as_ref().map_or("nobody".into(), Principal::to_string), at: at.time }
    }
}

impl WorkAnswers {
    /// Reads records that have passed the auditor's rules.
    pub(super) fn read(
        subject: Subject,
        records: &[Record],
        checkpoint: &Checkpoint,
    ) -> Result<Self, Vec<String>> {
        let first = records.iter().find(|record| record.subject() == Some(subject));
        let first = first.ok_or_else(|| vec![format!("the proof has no record of {subject}")])?;
        let mut answers = Self {
            log: checkpoint.log,
            subject,
            began: RequestAnswer::of(&first.envelope),
            agent: first.envelope.by.as_ref().and_then(Principal::agent).cloned(),
            request: text(first)?,
            tool_call: match &first.event {
                Event::ToolCalled(call) => ToolCallAnswer::read(&first.envelope, call, records),
                _ => None,
            },
            reads: 0,
            calculations: Vec::new(),
            ended_at: None,
            outcome: None,
            result: None,
            stop_requests: Vec::new(),
            stop: None,
            settlement: None,
            erasure: None,
            checkpoint: CheckedCheckpoint::of(checkpoint),
        };
        records.iter().try_for_each(|record| answers.add(record))?;
        Ok(answers)
    }

    fn add(&mut self, record: &Record) -> Result<(), Vec<String>> {
        let at = &record.envelope;
        match &record.event {
            Event::ReadBegun(event) => self.reads = event.read,
            Event::CalculationBegun(_) => {
                self.calculations.push(CalculationAnswer { outcome: None, stop: None })
            }
            Event::CalculationEnded(event) => {
                // Only one calculation runs at a time, so it is the latest.
                if let Some(calculation) = self.calculations.last_mut() {
                    calculation.outcome = Some(event.outcome);
                    calculation.stop = event.stop.map(|stop| StopAnswer::new(stop, None));
                }
            }
            Event::ResearchReported(_) => self.end(record, None)?,
            Event::ToolCallReported(event) => self.end(record, Some(event.outcome))?,
            Event::SessionEnded(event) => {
                self.end(record, Some(event.outcome))?;
                self.stop = event.stop.map(|stop| StopAnswer::new(stop, self.result.clone()));
            }
            Event::SessionSettled(event) => {
                let signer = event.decision.map(|signed| signed.key.fingerprint());
                self.settlement =
                    Some(SettlementAnswer { signer, at: at.time, note: text(record)? });
            }
            Event::WorkStopRequested(_)
            | Event::DispatchStopped(_)
            | Event::ShutdownRequested(_) => {
                self.stop_requests.push(RequestAnswer::of(at));
            }
            event if event.erasure_begun().is_some() => self.erasure = Some(RequestAnswer::of(at)),
            _ => {}
        }
        Ok(())
    }

    fn end(&mut self, record: &Record, outcome: Option<Outcome>) -> Result<(), Vec<String>> {
        (self.ended_at, self.outcome, self.result) =
            (Some(record.envelope.time), outcome, text(record)?);
        Ok(())
    }

    /// The fingerprints of the keys that signed a tool call's policy and its approval.
    pub(super) fn approvers(&self) -> Vec<&String> {
        let Some(call) = &self.tool_call else { return Vec::new() };
        call.approval.iter().map(|it| &it.signer).chain([&call.policy_signer]).collect()
    }
}

impl ToolCallAnswer {
    fn read(at: &Envelope, call: &ToolCalled, records: &[Record]) -> Option<Self> {
        let (policy_signer, policy_approved_at) =
            records.iter().find_map(|it| match &it.event {
                Event::PolicyApproved(policy) => {
                    Some((policy.signed.key.fingerprint(), it.envelope.time))
                }
                _ => None,
            })?;
        let mut answer = Self {
            tool: call.tool.clone(),
            digest: at.content,
            sessions: Vec::new(),
            policy_signer,
            policy_approved_at,
            decision: call.decision,
            approval: None,
            rejection: None,
            let_through_at: (call.decision == Decision::Allow).then_some(at.time),
        };
        for Record { envelope: at, event, .. } in records {
            match event {
                Event::ToolCallAttributed(event) => answer.sessions.push(event.session),
                Event::ToolCallApproved(event) => {
                    let (signer, expires) =
                        (event.signed.key.fingerprint(), call.question?.expires);
                    answer.approval =
                        Some(ApprovalAnswer { signer, approved_at: at.time, expires });
                    answer.rejection = None;
                }
                Event::ToolCallRejected(_) => answer.rejection = Some(RequestAnswer::of(at)),
                Event::ToolCallReleased(_) => answer.let_through_at = Some(at.time),
                _ => {}
            }
        }
        Some(answer)
    }
}
