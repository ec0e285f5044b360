//! The summary that stands in for pruned history.

use serde::{Deserialize, Serialize};

use super::Span;
use crate::{Hash, Head, LogId, Signed, Statement, Timestamp, codec};

/// A stretch of events that were pruned.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PrunedSpan {
    /// Their positions.
    pub span: Span,
    /// The roots of the largest whole subtrees of the log's Merkle tree that lie within it, from left to right.
    pub subtrees: Vec<Hash>,
}

/// An administrator signed that a prefix of the log may be dropped, but for the events in it that still matter.
///
/// It takes effect only when the store drops them. A log that still has them is whole, and is read from its start.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct HistoryPruned {
    /// The last event of the prefix.
    pub through: Head,
    /// The Merkle root of the whole prefix.
    pub root: Hash,
    /// Every event of the prefix was recorded before this time.
    pub before: Timestamp,
    /// All that is dropped, in order, with what earlier summaries dropped. The rest of the prefix is kept.
    ///
    /// Where one stretch ends and the next begins at once, a checkpoint can still be compared.
    pub dropped: Vec<PrunedSpan>,
    /// The signature on the [`Pruning`].
    pub signed: Signed,
}

/// "The events of this log up to here may be dropped, but for those that this list leaves out."
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Pruning {
    /// The log.
    pub log: LogId,
    /// The last event of the prefix.
    pub through: Head,
    /// The Merkle root of the whole prefix.
    pub root: Hash,
    /// Every event of the prefix was recorded before this time.
    pub before: Timestamp,
    /// The digest of the list of what is dropped.
    pub dropped: Hash,
}

impl Statement for Pruning {
    const PURPOSE: &'static str = "checkrein pruning 1";
}

impl Pruning {
    /// The digest by which a statement names `dropped`.
    pub fn digest(dropped: &[PrunedSpan]) -> Hash {
        Hash::of("checkrein pruned spans 1", &[&codec::encode(&dropped)])
    }
}

impl HistoryPruned {
    /// What its signature must be on, if it stands in `log`.
    pub fn statement(&self, log: LogId) -> Pruning {
        let Self { through, root, before, .. } = *self;
        Pruning { log, through, root, before, dropped: Pruning::digest(&self.dropped) }
    }

    /// The positions that are dropped, with a kept event between each two stretches.
    pub fn spans(&self) -> Vec<Span> {
        let runs = self
            .dropped
            .chunk_by(|one, next| one.span.last.checked_add(1) == Some(next.span.first));
        runs.filter_map(|run| {
            Some(Span { first: run.first()?.span.first, last: run.last()?.span.last })
        })
        .collect()
    }

    /// Whether its stretches ascend, and lie within the prefix.
    #[doc(hidden)]
    pub fn is_in_order(&self) -> bool {
        let mut earliest = 1;
        self.dropped.iter().all(|PrunedSpan { span, .. }| {
            let fits = earliest <= span.first && span.first <= span.last;
            earliest = span.last.saturating_add(1);
            fits && span.last <= self.through.position
        })
    }
}
