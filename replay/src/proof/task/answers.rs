//! What a task's proof says.

use checkrein_events::event::{
    CancelCause, Ending, MessageKind, Party, Stage, TaskBudget, TaskEnrolled,
};
use checkrein_events::{Event, GrantId, LogId, MissionId, Name, Position, Record, Timestamp};
use serde::Serialize;

use crate::proof::answers::{reconciliation, stop, text};
use crate::proof::coherence;
use crate::proof::parts::PartialTurn;
use crate::{Answers, CheckedCheckpoint, Checkpoint, ReconciliationAnswer, StopAnswer};

/// Who allowed a task's work, whether each turn ran and whether it stopped. Its text is as in [`Answers`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TaskAnswers {
    /// The log.
    pub log: LogId,
    /// The task's name.
    pub task: String,
    /// One of `unfinished`, `result-ready`, `accepted`, `cancelled` and `failed`.
    pub status: &'static str,
    /// The side that asked.
    pub requester: PartyAnswer,
    /// The side that worked.
    pub worker: PartyAnswer,
    /// What it could use up.
    pub budget: TaskBudget,
    /// When its time ran out, or would have.
    pub deadline: Timestamp,
    /// Its input, as JSON text.
    pub input: Option<String>,
    /// Its messages, in order.
    pub messages: Vec<MessageAnswer>,
    /// A turn for each message that proposed one, whether or not it ran.
    pub turns: Vec<TaskTurnAnswer>,
    /// The acceptance of its result.
    pub acceptance: Option<AcceptanceAnswer>,
    /// Its cancellation. Each turn says whether the work ceased.
    pub cancellation: Option<CancellationAnswer>,
    /// The checkpoint that the records are included under.
    pub checkpoint: CheckedCheckpoint,
}

/// One side of a proven task.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PartyAnswer {
    /// The agent.
    pub agent: Name,
    /// The fingerprint of its owner's key.
    pub owner: String,
    /// The fingerprint of the key that signed that binding.
    pub bound_by: String,
    /// Its grant to exchange tasks with the other side.
    pub grant: GrantId,
}

/// A message of a proven task.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct MessageAnswer {
    /// Its place in the log.
    pub position: Position,
    /// What it is for.
    pub kind: MessageKind,
    /// When it was taken in.
    pub received_at: Timestamp,
    /// Its envelope, as JSON text.
    pub envelope: Option<String>,
    /// What the owners decided, in order.
    pub decisions: Vec<DecisionAnswer>,
}

/// An owner's decision on a message.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DecisionAnswer {
    /// Which approval.
    pub stage: Stage,
    /// Whether it was given.
    pub approved: bool,
    /// The fingerprint of the owner's key.
    pub signer: String,
    /// When it was recorded.
    pub decided_at: Timestamp,
}

/// A turn of a proven task.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TaskTurnAnswer {
    /// The position of the message that proposed it.
    pub message: Position,
    /// Its mission.
    pub mission: MissionId,
    /// Its approval, intent and outcome, or `None` if it had no intent.
    pub receipt: Option<Answers>,
    /// How its mission ended, if it had.
    pub ending: Option<Ending>,
    /// The stop that reached it.
    pub stop: Option<StopAnswer>,
    /// What lifted its quarantine.
    pub reconciliation: Option<ReconciliationAnswer>,
}

/// The acceptance of a proven task.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct AcceptanceAnswer {
    /// The position of the result.
    pub result: Position,
    /// The fingerprint of the key of the requester's owner.
    pub signer: String,
    /// When it was recorded.
    pub accepted_at: Timestamp,
}

/// The cancellation of a proven task.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CancellationAnswer {
    /// Why.
    pub cause: CancelCause,
    /// When it was recorded.
    pub cancelled_at: Timestamp,
}

impl TaskAnswers {
    /// Reads records that keep the rules of tasks, and checks each turn as a receipt.
    pub(super) fn read(
        records: &[Record],
        enrolment: &Record,
        terms: &TaskEnrolled,
        status: &'static str,
        checkpoint: &Checkpoint,
    ) -> Result<Self, Vec<String>> {
        let mut answers = Self {
            log: checkpoint.log,
            task: terms.id.clone(),
            status,
            requester: party(records, &terms.requester),
            worker: party(records, &terms.worker),
            budget: terms.budget,
            deadline: terms.deadline,
            input: text(enrolment)?,
            messages: Vec::new(),
            turns: Vec::new(),
            acceptance: None,
            cancellation: None,
            checkpoint: CheckedCheckpoint::of(checkpoint),
        };
        for record in records {
            let (position, time) = (record.envelope.position, record.envelope.time);
            match &record.event {
                Event::MessageReceived(event) => {
                    let (kind, envelope, decisions) = (event.kind, text(record)?, Vec::new());
                    answers.messages.push(MessageAnswer {
                        position,
                        kind,
                        received_at: time,
                        envelope,
                        decisions,
                    });
                    if let Some(mission) = event.mission {
                        answers.turns.push(turn(records, position, mission, checkpoint)?);
                    }
                    if kind == MessageKind::Cancel {
                        let cause = CancelCause::Requested;
                        answers.cancellation =
                            Some(CancellationAnswer { cause, cancelled_at: time });
                    }
                }
                Event::MessageDecided(event) => {
                    let (stage, approved) = (event.stage, event.approved);
                    let signer = event.signed.key.fingerprint();
                    // Only one message is held at a time, so it is the latest.
                    if let Some(message) = answers.messages.last_mut() {
                        message.decisions.push(DecisionAnswer {
                            stage,
                            approved,
                            signer,
                            decided_at: time,
                        });
                    }
                }
                Event::TaskCancelled(event) => {
                    answers.cancellation =
                        Some(CancellationAnswer { cause: event.cause, cancelled_at: time });
                }
                Event::TaskAccepted(event) => {
                    let (result, signer) = (event.result, event.signed.key.fingerprint());
                    answers.acceptance =
                        Some(AcceptanceAnswer { result, signer, accepted_at: time });
                }
                _ => {}
            }
        }
        Ok(answers)
    }
}

fn party(records: &[Record], party: &Party) -> PartyAnswer {
    let binder = records.iter().find_map(|record| match &record.event {
        Event::OwnerBound(it) if it.agent == party.agent => Some(it.signed.key.fingerprint()),
        _ => None,
    });
    PartyAnswer {
        agent: party.agent.clone(),
        owner: party.owner.fingerprint(),
        bound_by: binder.unwrap_or_default(),
        grant: party.grant,
    }
}

fn turn(
    records: &[Record],
    message: Position,
    mission: MissionId,
    checkpoint: &Checkpoint,
) -> Result<TaskTurnAnswer, Vec<String>> {
    let one = |fault: String| vec![format!("mission {mission}: {fault}")];
    let own = records.iter().filter(|record| record.event.mission() == Some(mission));
    let sorted = PartialTurn::new(own.cloned()).map_err(one)?;
    let mut turn = TaskTurnAnswer {
        message,
        mission,
        receipt: None,
        ending: sorted.end.as_ref().map(|end| end.event.ending),
        stop: stop(sorted.end.as_ref()).map_err(one)?,
        reconciliation: reconciliation(sorted.reconciliation.as_ref()).map_err(one)?,
    };
    if sorted.intent.is_some() || sorted.outcome.is_some() || turn.ending == Some(Ending::Succeeded)
    {
        let parts = sorted.whole().map_err(one)?;
        let faults = coherence::turn_faults(&parts, mission, 1);
        if !faults.is_empty() {
            return Err(faults.into_iter().flat_map(one).collect());
        }
        turn.receipt = Some(Answers::read(&parts, checkpoint).map_err(one)?);
    }
    Ok(turn)
}
