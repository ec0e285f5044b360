//! Signing a log as it stands.

use checkrein_events::store::{Detail, Records, Source};
use checkrein_events::{
    Error, Hash, Head, LogId, OperatorKey, Position, PublicKey, Record, Result, Signature,
    Timestamp,
};

use super::Checkpoint;
use super::signer::OperatorStatus;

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
        mut progress: impl FnMut(Position),
    ) -> Result<Self> {
        let last = crate::head_of_nonempty(source)?;
        let see = |record: &Record| crate::report_progress(record, &mut progress);
        let (unsigned, _) = Self::unsigned(source, last, Tree::default(), key.public(), now, see)?;
        Ok(unsigned.signed_by(key))
    }

    pub(crate) fn signed_by(self, key: &OperatorKey) -> Self {
        Self { signature: key.sign(&self).signature, ..self }
    }

    /// A checkpoint at `last` for `key` to sign, and the paths that the empty `tree` was asked for.
    ///
    /// `see` is shown each record on the way.
    pub(crate) fn unsigned(
        source: &dyn Source,
        last: Position,
        mut tree: Tree,
        key: PublicKey,
        now: Timestamp,
        mut see: impl FnMut(&Record),
    ) -> Result<(Self, Vec<Vec<Hash>>)> {
        let (mut log, mut head) = (LogId([0; 16]), Hash::ZERO);
        let mut signer = OperatorStatus::new(key);
        for record in Records::between(source, Head::EMPTY, last, Detail::Records) {
            let record = record?;
            (log, head) = (record.envelope.log, record.hash);
            tree.push(record.hash);
            signer.see(&record.event);
            see(&record);
        }
        if !signer.is_operator {
            return Err(Error::refused(
                "not_an_operator",
                format!("key {} is not an operator's key in this log", key.fingerprint()),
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
            key,
            signature: Signature([0; 64]),
        };
        Ok((unsigned, paths))
    }
}
