//! Making a proof: a draft from the log, which needs no private key, and then its signatures.

use std::collections::BTreeMap;

use checkrein_events::store::{Detail, Origin, Source, damaged};
use checkrein_events::{
    Error, Event, MissionId, OperatorKey, Position, PublicKey, Record, Result, Subject, Timestamp,
};
use serde::{Deserialize, Serialize};

use super::select::TurnSelection;
use super::task::TaskSelection;
use super::verify::parse;
use super::work::{WorkProof, WorkSelection};
use super::{Contents, Hex, Included, Proof, Provable, RECORDS_MAX, TaskProof, verify};
use crate::merkle::Tree;
use crate::{Checkpoint, json, report_progress};

/// Finds the records of one proof, as the log passes by.
pub(super) trait Selection {
    fn see(&mut self, record: &Record);

    /// Gives the records, or says why there is no proof.
    fn finish(self: Box<Self>) -> Result<Selected>;
}

pub(super) struct Selected {
    /// Each record's position, and whether its content belongs in the proof.
    pub records: BTreeMap<Position, Detail>,
    /// The numbers that signatures in those records cover, but that the records do not store.
    pub signed_numbers: Vec<u64>,
}

/// A proof that lacks only its signatures. It can be made where the log is, and signed where the key is.
///
/// Whoever signs it takes its maker's word that the checkpoint is the log's, and that no record was left out.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct DraftProof {
    of: Provable,
    /// It names the signer, and is not signed yet.
    checkpoint: Checkpoint,
    records: Vec<Included>,
    signed_numbers: Vec<u64>,
}

/// Drafts a proof for the key `signer` to sign, under a new checkpoint at the head of `source` as of this call.
///
/// It reads the log twice, and `progress` rises to the head's position over both passes.
///
/// # Errors
/// If the log has no such work, `signer` is not an operator's key, or the log cannot be read.
pub fn draft_proof(
    source: &dyn Source,
    of: Provable,
    signer: PublicKey,
    now: Timestamp,
    mut progress: impl FnMut(Position),
) -> Result<DraftProof> {
    let last = crate::head_of_nonempty(source)?;
    let mut selection = selection(&of, signer);
    let mut losses = Vec::new();
    for record in Origin::of(source)?.records(source, last, Detail::Records) {
        let record = record?;
        selection.see(&record);
        if let Event::ContentLost(lost) = &record.event {
            losses.push((record.envelope.position, lost.positions.clone()));
        }
        report_progress(&record, |position| progress(position / 2));
    }
    let Selected { mut records, signed_numbers } = selection.finish()?;
    // The proof says why it lacks content that it should have.
    for (position, lost) in losses {
        if lost.iter().any(|it| records.get(it) == Some(&Detail::WithContent)) {
            records.insert(position, Detail::Records);
        }
    }
    if records.len() > RECORDS_MAX {
        let message = format!(
            "this {} has more than {RECORDS_MAX} records, the limit for a proof",
            of.noun()
        );
        let hint = "Prove a task's receipts one by one, or export the log.";
        return Err(Error::failed("not_provable", message, hint));
    }

    let tree = Tree::with_paths(records.keys().copied());
    let (checkpoint, paths) = Checkpoint::unsigned(source, last, tree, signer, now, |record| {
        // The store may still hold content whose erasure has begun, and a proof must not preserve it.
        for position in record.event.erasure_begun().map_or(&[][..], |(_, positions)| positions) {
            records.entry(*position).and_modify(|detail| *detail = Detail::Records);
        }
        report_progress(record, |position| progress(last.midpoint(position)));
    })?;
    let include = |((position, detail), path)| {
        let entry = source.read(position, 1, detail)?.pop();
        let entry = entry.ok_or_else(|| damaged(format_args!("event {position} is missing")))?;
        Ok(Included { record: Hex(entry.record), content: entry.content.map(Hex), path })
    };
    let records = records.into_iter().zip(paths).map(include).collect::<Result<_>>()?;
    Ok(DraftProof { of, checkpoint, records, signed_numbers })
}

fn selection(of: &Provable, signer: PublicKey) -> Box<dyn Selection> {
    match of {
        Provable::Turn(mission, turn) => Box::new(TurnSelection::new(*mission, *turn, signer)),
        Provable::Task(task) => Box::new(TaskSelection::new(task)),
        Provable::ToolCall(id) => Box::new(WorkSelection::new(Subject::ToolCall(*id))),
        Provable::Session(id) => Box::new(WorkSelection::new(Subject::Session(*id))),
        Provable::Research(id) => Box::new(WorkSelection::new(Subject::Research(*id))),
    }
}

impl DraftProof {
    /// What it proves.
    pub fn of(&self) -> &Provable {
        &self.of
    }

    /// Signs the checkpoint and the list of records, and gives the text of the proof's file.
    ///
    /// # Errors
    /// If it was drafted for another key, or the proof would not verify.
    pub fn sign(self, key: &OperatorKey) -> Result<String> {
        let Self { of, checkpoint, records, signed_numbers } = self;
        if checkpoint.key != key.public() {
            let (expected, given) = (checkpoint.key.fingerprint(), key.public().fingerprint());
            let message = format!("the proof was drafted for key {expected}, and not for {given}");
            return Err(Error::input("wrong_signer", message, "Draft it again for this key."));
        }
        let (format, checkpoint) = (Proof::FORMAT, checkpoint.signed_by(key));
        let signature =
            key.sign(&Contents { of: &of, checkpoint: &checkpoint, records: &records }).signature;
        let text = match of.clone() {
            Provable::Turn(mission, turn) => {
                let endorsed_after = signed_numbers;
                Proof { format, mission, turn, checkpoint, records, endorsed_after, signature }
                    .to_json()
            }
            Provable::Task(task) => {
                let replaces = signed_numbers.try_into().unwrap_or_default();
                TaskProof { format, task, checkpoint, records, replaces, signature }.to_json()
            }
            work @ (Provable::ToolCall(_) | Provable::Session(_) | Provable::Research(_)) => {
                json::write(&WorkProof { format, work, checkpoint, records, signature })
            }
        };
        // The signer should hear of a fault now, and not later from whoever is given the file.
        match verify(text.as_bytes(), None).violations.first() {
            None => Ok(text),
            Some(violation) => Err(would_not_verify(of.noun(), violation)),
        }
    }
}

fn would_not_verify(noun: &str, violation: &str) -> Error {
    Error::failed(
        "not_provable",
        format!("a proof of this {noun} would not verify: {violation}"),
        "Run `checkrein audit` to see whether the log is sound.",
    )
}

/// Proves one turn of `mission`. It is [`draft_proof`] and then [`DraftProof::sign`].
///
/// # Errors
/// If there is no such turn, `key` is not an operator's, the log cannot be read, or the proof would not verify.
pub fn prove(
    source: &dyn Source,
    mission: MissionId,
    turn: u32,
    key: &OperatorKey,
    now: Timestamp,
    progress: impl FnMut(Position),
) -> Result<Proof> {
    let draft = draft_proof(source, Provable::Turn(mission, turn), key.public(), now, progress)?;
    parse(draft.sign(key)?.as_bytes()).map_err(|why| would_not_verify("turn", &why))
}

/// Proves the task named `task`. It is [`draft_proof`] and then [`DraftProof::sign`].
///
/// Text that its sender's owner has not approved for delivery is left out.
///
/// # Errors
/// If there is no such task, `key` is not an operator's, the log cannot be read, or the proof would not verify.
pub fn prove_task(
    source: &dyn Source,
    task: &str,
    key: &OperatorKey,
    now: Timestamp,
    progress: impl FnMut(Position),
) -> Result<TaskProof> {
    let draft = draft_proof(source, Provable::Task(task.into()), key.public(), now, progress)?;
    parse(draft.sign(key)?.as_bytes()).map_err(|why| would_not_verify("task", &why))
}
