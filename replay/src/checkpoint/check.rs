//! Checking a log against a checkpoint while it is audited.

use checkrein_events::{Hash, LogId, Position, Timestamp};
use serde::{Deserialize, Serialize};

use super::Checkpoint;
use super::signer::OperatorStatus;
use crate::examine::Examined;
use crate::merkle::Tree;
use crate::{Audit, Rule, Violation};

/// A checkpoint that a log agrees with.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CheckedCheckpoint {
    /// The position of the last event that it covers.
    pub position: Position,
    /// The signer's clock.
    pub time: Timestamp,
    /// The fingerprint of the key that signed it.
    pub signer: String,
}

impl CheckedCheckpoint {
    pub(crate) fn of(checkpoint: &Checkpoint) -> Self {
        let Checkpoint { position, time, key, .. } = *checkpoint;
        Self { position, time, signer: key.fingerprint() }
    }
}

/// What the log holds up to the checkpoint's position.
pub(crate) struct CheckpointCheck<'a> {
    checkpoint: &'a Checkpoint,
    tree: Tree,
    signer: OperatorStatus,
    seen: Position,
    head: Hash,
    head_time: Option<Timestamp>,
}

impl<'a> CheckpointCheck<'a> {
    pub fn new(checkpoint: &'a Checkpoint) -> Self {
        let (tree, signer) = (Tree::default(), OperatorStatus::new(checkpoint.key));
        Self { checkpoint, tree, signer, seen: 0, head: Hash::ZERO, head_time: None }
    }

    pub fn see(&mut self, examined: &Examined) {
        if self.seen == self.checkpoint.position {
            return;
        }
        self.seen += 1;
        (self.head, self.head_time) = match examined {
            Examined::Known(record, _) => {
                self.signer.see(&record.event);
                (record.hash, Some(record.envelope.time))
            }
            Examined::Unknown { hash, .. } => (*hash, None),
            Examined::Damaged(_) => (Hash::ZERO, None),
        };
        self.tree.push(self.head);
    }

    /// Adds the verdict to a finished audit.
    pub fn report(self, audit: &mut Audit) {
        let checkpoint = self.checkpoint;
        let Some(message) = self.fault(audit.log) else {
            let checked = CheckedCheckpoint::of(checkpoint);
            audit.cannot_rule_out = cannot_rule_out(Some(&checked));
            if audit.content_erased > 0 && audit.events > checked.position {
                let doubt = "An erasure after the checkpoint may be forged, to hide content from before it.";
                audit.cannot_rule_out.push(doubt.into());
            }
            audit.checkpoint = Some(checked);
            return;
        };
        let position = checkpoint.position;
        // It is listed even if the list is full, because no other rule can detect a shortened or rewritten log.
        audit.violations.truncate(Audit::VIOLATIONS_MAX - 1);
        audit.add(Violation { position, rule: Rule::Checkpoint, mission: None, message });
    }

    /// The first thing that is wrong. Each makes the checks after it meaningless.
    fn fault(self, found: Option<LogId>) -> Option<String> {
        let Checkpoint { log, position, head, root, time, key, .. } = *self.checkpoint;
        let (signer, seen) = (key.fingerprint(), self.seen);
        Some(if !self.checkpoint.is_signed() {
            format!("key {signer} did not sign this checkpoint, so it was changed or forged")
        } else if let Some(found) = found.filter(|found| *found != log) {
            format!("the checkpoint is of another log: {log}, and this is log {found}")
        } else if seen < position {
            format!("the log was shortened: it had {position} events at {time}, and has {seen}")
        } else if self.head != head {
            // Hashes cannot tell a fork from a rewrite, but the date that the event claims can.
            match self.head_time.filter(|written| *written > time) {
                Some(written) => format!(
                    "the log was forked: it already had an event {position} at {time}, and this \
                     one dates from {written}"
                ),
                None => format!(
                    "the log was rewritten: event {position} does not have the hash that was \
                     signed at {time}"
                ),
            }
        } else if self.tree.finish().0 != root {
            format!("an event before {position} was changed: the Merkle root is not the one signed")
        } else if !self.signer.is_operator {
            format!(
                "key {signer} signed the checkpoint, but was not an operator at event {position}"
            )
        } else {
            return None;
        })
    }
}

/// What even a clean audit leaves open.
pub(crate) fn cannot_rule_out(checkpoint: Option<&CheckedCheckpoint>) -> Vec<String> {
    match checkpoint {
        None => vec![
            "Events may have been cut from the end of the log.".into(),
            "The whole log may have been rewritten with fresh hashes.".into(),
        ],
        Some(CheckedCheckpoint { position, signer, .. }) => vec![
            format!("Events after {position} may have been cut from the end of the log."),
            format!("Events after {position} may have been rewritten with fresh hashes."),
            format!(
                "Whoever holds key {signer} could have made both the log and the checkpoint \
                 afresh, unless the checkpoint was kept out of their reach."
            ),
        ],
    }
}
