//! Proofs: the records of one turn or piece of work, in a file that can be checked with nothing else.
//!
//! There are three kinds of file: [`Proof`], [`TaskProof`], and one for tool calls, sessions and research turns. Each
//! has its own choice of records and its own rules. They are drafted, signed and authenticated by the same code.

mod answers;
mod approvers;
mod coherence;
mod draft;
mod keys;
mod parts;
mod select;
mod task;
mod verify;
mod work;

pub use answers::{
    Answers, ApprovalAnswer, GrantAnswer, ReconciliationAnswer, StopAnswer, Verified,
};
pub use approvers::{SignerAnswer, StandingAnswer};
use checkrein_events::store::Entry;
use checkrein_events::{
    Hash, MissionId, ReceiptId, Record, ResearchId, SessionId, Signature, Statement, Subject, codec,
};
pub use draft::{DraftProof, draft_proof, prove, prove_task};
use serde::{Deserialize, Serialize};
pub use task::{
    AcceptanceAnswer, CancellationAnswer, DecisionAnswer, MessageAnswer, PartyAnswer, TaskAnswers,
    TaskProof, TaskTurnAnswer,
};
pub use verify::verify;
pub use work::{CalculationAnswer, RequestAnswer, SettlementAnswer, ToolCallAnswer, WorkAnswers};

use crate::examine::{Examined, Notes, examine};
use crate::{Checkpoint, json};

/// The most records in a proof.
const RECORDS_MAX: usize = 4_096;

/// What a proof can be made of.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Provable {
    /// One turn of a mission, by its number.
    Turn(MissionId, u32),
    /// A task, by its name.
    Task(String),
    /// A tool call.
    ToolCall(ReceiptId),
    /// A launched agent's session.
    Session(SessionId),
    /// A research turn.
    Research(ResearchId),
}

impl Provable {
    /// The work whose stream is proved whole. A turn and a task have no stream of their own.
    fn whole_stream(&self) -> Option<Subject> {
        match *self {
            Self::Turn(..) | Self::Task(_) => None,
            Self::ToolCall(call) => Some(Subject::ToolCall(call)),
            Self::Session(session) => Some(Subject::Session(session)),
            Self::Research(research) => Some(Subject::Research(research)),
        }
    }

    fn noun(&self) -> &'static str {
        match self.whole_stream() {
            Some(subject) => subject.noun(),
            None if matches!(self, Self::Task(_)) => "task",
            None => "turn",
        }
    }
}

/// The records of one turn, each with its inclusion path, under a signed checkpoint.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Proof {
    format: u32,
    mission: MissionId,
    turn: u32,
    checkpoint: Checkpoint,
    records: Vec<Included>,
    /// For each endorsement and each role among the records, the count that its signature covers and its record leaves out.
    endorsed_after: Vec<u64>,
    /// On the [`Contents`], by the checkpoint's key.
    signature: Signature,
}

impl Proof {
    /// The largest file that is written or read.
    pub const BYTES_MAX: usize = 64 << 20;
    const FORMAT: u32 = 1;
    /// The longest chain of endorsements from the approver to the checkpoint's signer.
    const ENDORSEMENTS_MAX: usize = 56;

    /// The text of its file.
    pub fn to_json(&self) -> String {
        json::write(self)
    }

    /// The checkpoint that it rests on.
    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct Included {
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    record: Hex,
    #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
    content: Option<Hex>,
    path: Vec<Hash>,
}

impl Included {
    /// The record's hash, and whether its content is there.
    fn listed(&self) -> (Hash, bool) {
        (self.record.0.last_chunk().map_or(Hash::ZERO, |hash| Hash(*hash)), self.content.is_some())
    }

    /// The record without its content, and what the auditor finds in it alone.
    fn examine(&self) -> Result<(Record, Notes), Vec<String>> {
        match examine(self.entry()) {
            Examined::Known(record, notes) => Ok((record, notes)),
            _ => Err(vec!["a record of the proof does not decode".into()]),
        }
    }

    fn entry(&self) -> Entry {
        Entry { record: self.record.0.clone(), content: self.content.clone().map(|hex| hex.0) }
    }
}

/// "These are all the records of this work." Without it, dropping a failed outcome would leave a valid proof.
#[derive(Serialize)]
struct Contents<'a> {
    of: &'a Provable,
    checkpoint: &'a Checkpoint,
    records: &'a [Included],
}

impl Statement for Contents<'_> {
    const PURPOSE: &'static str = "checkrein proof 1";

    /// Each kind of file has a purpose of its own, so a signature on one kind cannot pass for another.
    fn message(&self) -> Vec<u8> {
        let work = |subject: Subject| ("checkrein work proof 1", codec::encode(&subject));
        let (purpose, of) = match self.of {
            Provable::Turn(mission, turn) => (Self::PURPOSE, codec::encode(&(mission, turn))),
            Provable::Task(task) => ("checkrein task proof 1", codec::encode(task)),
            Provable::ToolCall(call) => work(Subject::ToolCall(*call)),
            Provable::Session(session) => work(Subject::Session(*session)),
            Provable::Research(research) => work(Subject::Research(*research)),
        };
        let Checkpoint { log, position, head, root, time, .. } = *self.checkpoint;
        let claim = codec::encode(&(log, position, head, root, time));
        let records = codec::encode(&Vec::from_iter(self.records.iter().map(Included::listed)));
        [purpose.as_bytes(), &[0], &claim, &of, &records].concat()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
struct Hex(bytes::Bytes);

impl TryFrom<String> for Hex {
    type Error = hex::FromHexError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        hex::decode(text).map(|bytes| Self(bytes.into()))
    }
}

impl From<Hex> for String {
    fn from(Hex(bytes): Hex) -> Self {
        hex::encode(bytes)
    }
}
