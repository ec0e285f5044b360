//! Signing a log as it stands.

use checkrein_events::store::{Detail, Records, Source};
use checkrein_events::{
    Error, Hash, Head, LogId, OperatorKey, Position, Result, Signature, Timestamp,
};

use super::Checkpoint;
use super::signer::OperatorStatus;
use crate::PROGRESS_EVENTS;
use crate::merkle::Tree;

impl Checkpoint {
    /// Signs `source` up to its head as of this call, having checked its hashes and its chain.
    ///
    /// # Errors
    /// If the log is empty, damaged or unreadable, or `key` is not that of one of its operators.
    pub fn make(
        source: &dyn Source,
        key: &OperatorKey,
        now: Timestamp,
        progress: impl FnMut(Position),
    ) -> Result<Self> {
        let last = crate::head_of_nonempty(source)?;
        Self::with_paths(source, last, Tree::default(), key, now, progress).map(|(made, _)| made)
    }

    /// A checkpoint at `last`, and the paths that the empty `tree` was asked for.
    pub(crate) fn with_paths(
        source: &dyn Source,
        last: Position,
        mut tree: Tree,
        key: &OperatorKey,
        now: Timestamp,
        mut progress: impl FnMut(Position),
    ) -> Result<(Self, Vec<Vec<Hash>>)> {
        let (mut log, mut head) = (LogId([0; 16]), Hash::ZERO);
        let mut signer = OperatorStatus::new(key.public());
        for record in Records::between(source, Head::EMPTY, last, Detail::Records) {
            let record = record?;
            (log, head) = (record.envelope.log, record.hash);
            tree.push(record.hash);
            signer.see(&record.event);
            if record.envelope.position.is_multiple_of(PROGRESS_EVENTS) {
                progress(record.envelope.position);
            }
        }
        if !signer.is_operator {
            return Err(Error::refused(
                "not_an_operator",
                format!("key {} is not an operator's key in this log", key.public().fingerprint()),
                "Sign with a live key of this log. A new log gets its first key with its first approval.",
            ));
        }
        let (root, paths) = tree.finish();
        let unsigned = Self {
            format: Self::FORMAT,
            log,
            position: last,
            head,
            root,
            time: now,
            key: key.public(),
            signature: Signature([0; 64]),
        };
        Ok((Self { signature: key.sign(&unsigned).signature, ..unsigned }, paths))
    }
}
