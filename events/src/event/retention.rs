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

    /// The positions that are dropped.
    pub fn spans(&self) -> Vec<Span> {
        self.dropped.iter().map(|it| it.span).collect()
    }

    /// Whether its stretches ascend, lie within the prefix and have a kept event between each two.
    #[doc(hidden)]
    pub fn is_in_order(&self) -> bool {
        let mut earliest = 1;
        self.dropped.iter().all(|PrunedSpan { span, .. }| {
            let fits = earliest <= span.first && span.first <= span.last;
            earliest = span.last.saturating_add(2);
            fits && span.last <= self.through.position
        })
    }
}
