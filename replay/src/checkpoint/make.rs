//! Signing a log as it stands.

use checkrein_events::store::{Detail, Origin, Records, Source};
use checkrein_events::{
    Error, Hash, Head, LogId, OperatorKey, Position, PublicKey, Record, Result, Signature,
    Timestamp,
};

use super::Checkpoint;
use super::signer::Operators;
use crate::merkle::Tree;

/// Makes checkpoints of one growing log, and reads each of its events only once.
pub struct Checkpointer {
    log: LogId,
    head: Head,
    tree: Tree,
    operators: Operators,
}

impl Default for Checkpointer {
    fn default() -> Self {
        let (tree, operators) = Default::default();
        Self { log: LogId([0; 16]), head: Head::EMPTY, tree, operators }
    }
}

impl Checkpointer {
    /// Takes in the records of `source` up to `last`, and shows `see` each of them.
    fn read(
        &mut self,
        source: &dyn Source,
        last: Position,
        mut see: impl FnMut(&Record),
    ) -> Result<()> {
        let records = if self.head.position == 0 {
            let origin = Origin::of(source)?;
            self.tree = std::mem::take(&mut self.tree)
                .around(origin.summary().map_or(&[], |it| &it.dropped));
            origin.records(source, last, Detail::Records)
        } else {
            Records::between(source, self.head, last, Detail::Records)
        };
        for record in records {
            let record = record?;
            (self.log, self.head) = (
                record.envelope.log,
                Head { position: record.envelope.position, hash: record.hash },
            );
            self.tree.push(record.hash);
            self.operators.see(&record.event);
            see(&record);
        }
        Ok(())
    }

    fn unsigned(&self, key: PublicKey, time: Timestamp) -> Result<Checkpoint> {
        if !self.operators.has(key) {
            return Err(Error::refused(
                "not_an_operator",
                format!("key {} is not an operator's key in this log", key.fingerprint()),
                "Sign with a live key of this log. A new log gets its first key with its first approval.",
            ));
        }
        let (Head { position, hash: head }, root) = (self.head, self.tree.root());
        let (format, signature) = (Checkpoint::FORMAT, Signature([0; 64]));
        Ok(Checkpoint { format, log: self.log, position, head, root, time, key, signature })
    }

    /// Like [`Checkpoint::make`]. After a failure, or a pruning that has overtaken it, it begins afresh.
    pub fn sign(
        &mut self,
        source: &dyn Source,
        key: &OperatorKey,
        now: Timestamp,
        mut progress: impl FnMut(Position),
    ) -> Result<Checkpoint> {
        let mut own = std::mem::take(self);
        if source.pruned()?.is_some_and(|it| own.head.position < it.through) {
            own = Self::default();
        }
        own.read(source, crate::head_of_nonempty(source)?, |it| {
            crate::report_progress(it, &mut progress)
        })?;
        *self = own;
        Ok(self.unsigned(key.public(), now)?.signed_by(key))
    }
}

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
        Checkpointer::default().sign(source, key, now, progress)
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
        tree: Tree,
        key: PublicKey,
        now: Timestamp,
        see: impl FnMut(&Record),
    ) -> Result<(Self, Vec<Vec<Hash>>)> {
        let mut maker = Checkpointer { tree, ..Checkpointer::default() };
        maker.read(source, last, see)?;
        Ok((maker.unsigned(key, now)?, maker.tree.finish().1))
    }
}
