//! Checking a log against checkpoints while it is audited.

use checkrein_events::event::PrunedSpan;
use checkrein_events::store::Origin;
use checkrein_events::{Hash, Head, LogId, Position, PublicKey, Timestamp};
use serde::{Deserialize, Serialize};

use super::Checkpoint;
use super::signer::Operators;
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
    /// Whether the events that it covers are pruned, so that only its signature and its signer could be checked.
    #[serde(default)]
    pub pruned: bool,
}

impl CheckedCheckpoint {
    pub(crate) fn of(checkpoint: &Checkpoint) -> Self {
        let Checkpoint { position, time, key, .. } = *checkpoint;
        Self { position, time, signer: key.fingerprint(), pruned: false }
    }
}

/// What the log held at a checkpoint's position.
struct Found {
    /// The hash of the event there, unless that is pruned.
    head: Option<Hash>,
    /// The Merkle root there, unless it is within a pruned stretch.
    root: Option<Hash>,
    written: Option<Timestamp>,
    by_operator: bool,
}

/// Follows the log as far as the last of some checkpoints.
pub(crate) struct CheckpointCheck {
    /// In order of position.
    checkpoints: Vec<Checkpoint>,
    /// One for each checkpoint that has been reached.
    found: Vec<Found>,
    tree: Tree,
    /// The stretches that are pruned and have not been reached, last first.
    pruned: Vec<PrunedSpan>,
    /// The last event of the pruned prefix, whose hash is known even if it is gone.
    prefix_end: Head,
    operators: Operators,
}

impl CheckpointCheck {
    pub fn new(origin: &Origin, checkpoints: &[Checkpoint]) -> Self {
        let mut checkpoints = checkpoints.to_vec();
        checkpoints.sort_by_key(|it| it.position);
        let pruned =
            origin.summary().into_iter().flat_map(|it| it.dropped.iter().rev().cloned()).collect();
        let (found, tree, operators) = Default::default();
        Self { checkpoints, found, tree, pruned, prefix_end: origin.head(), operators }
    }

    pub fn signers(&self) -> Vec<PublicKey> {
        self.checkpoints.iter().map(|it| it.key).collect()
    }

    pub fn see(&mut self, examined: &Examined) {
        if self.found.len() == self.checkpoints.len() {
            return;
        }
        while let Some(gone) = self.pruned.pop_if(|it| it.span.first == self.tree.size() + 1) {
            self.tree.push_pruned(&gone);
            self.note_reached(None, None);
        }
        let mut written = None;
        if let Examined::Known(record, _) = examined {
            self.operators.see(&record.event);
            written = Some(record.envelope.time);
        }
        self.tree.push(examined.hash());
        self.note_reached(Some(examined.hash()), written);
    }

    /// Notes what there is to compare with each checkpoint that the tree has just reached or passed.
    fn note_reached(&mut self, head: Option<Hash>, written: Option<Timestamp>) {
        while let Some(next) =
            self.checkpoints.get(self.found.len()).filter(|it| it.position <= self.tree.size())
        {
            let root =
                (next.position == self.tree.size() || head.is_some()).then(|| self.tree.root());
            let ends_prefix = root.is_some() && next.position == self.prefix_end.position;
            self.found.push(Found {
                head: head.or(ends_prefix.then_some(self.prefix_end.hash)),
                root,
                written,
                by_operator: self.operators.has(next.key),
            });
        }
    }

    /// Adds the verdicts to a finished audit.
    pub fn report(self, audit: &mut Audit) {
        for (index, checkpoint) in self.checkpoints.iter().enumerate() {
            let found = self.found.get(index);
            let Some(message) = fault(checkpoint, found, (audit.log, self.tree.size())) else {
                let pruned = found.is_some_and(|it| it.root.is_none());
                audit
                    .checkpoints
                    .push(CheckedCheckpoint { pruned, ..CheckedCheckpoint::of(checkpoint) });
                continue;
            };
            // It is listed even if the list is full, because no other rule can detect a shortened or rewritten log.
            audit.violations.truncate(Audit::VIOLATIONS_MAX - 1);
            audit.add(Violation {
                position: checkpoint.position,
                rule: Rule::Checkpoint,
                mission: None,
                message,
            });
        }
        audit.checkpoint = audit.checkpoints.last().cloned();
        let compared = audit.checkpoints.iter().rfind(|it| !it.pruned);
        audit.cannot_rule_out = cannot_rule_out(compared);
        if audit.content_erased > 0 && compared.is_some_and(|it| audit.head.position > it.position)
        {
            let doubt =
                "An erasure after the checkpoint may be forged, to hide content from before it.";
            audit.cannot_rule_out.push(doubt.into());
        }
        // A later checkpoint does not make up for it, since that may have been made after a fork.
        if let Some(last) = audit.checkpoints.iter().rfind(|it| it.pruned).map(|it| it.position) {
            (audit.ok, audit.complete) = (false, false);
            audit.cannot_rule_out.push(format!(
                "The checkpoints that were not compared, of which the last is at {last}, may be of another history. Their events are pruned, so join the archives."
            ));
        }
    }
}

/// The first thing that is wrong, in a log that has `seen` events. Each makes the checks after
/// it meaningless.
fn fault(
    checkpoint: &Checkpoint,
    found: Option<&Found>,
    (found_log, seen): (Option<LogId>, Position),
) -> Option<String> {
    let Checkpoint { log, position, head, root, time, key, .. } = *checkpoint;
    let signer = key.fingerprint();
    if !checkpoint.is_signed() {
        return Some(format!(
            "key {signer} did not sign this checkpoint, so it was changed or forged"
        ));
    }
    if let Some(found) = found_log.filter(|found| *found != log) {
        return Some(format!("the checkpoint is of another log: {log}, and this is log {found}"));
    }
    let Some(found) = found else {
        return Some(format!(
            "the log was shortened: it had {position} events at {time}, and has {seen}"
        ));
    };
    Some(if found.head.is_some_and(|it| it != head) {
        // Hashes cannot tell a fork from a rewrite, but the date that the event claims can.
        match found.written.filter(|written| *written > time) {
            Some(written) => format!(
                "the log was forked: it already had an event {position} at {time}, and this \
                 one dates from {written}"
            ),
            None => format!(
                "the log was rewritten: event {position} does not have the hash that was \
                 signed at {time}"
            ),
        }
    } else if found.root.is_some_and(|it| it != root) {
        format!("an event before {position} was changed: the Merkle root is not the one signed")
    } else if !found.by_operator {
        format!("key {signer} signed the checkpoint, but was not an operator at event {position}")
    } else {
        return None;
    })
}

/// What even a clean audit leaves open.
fn cannot_rule_out(checkpoint: Option<&CheckedCheckpoint>) -> Vec<String> {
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
