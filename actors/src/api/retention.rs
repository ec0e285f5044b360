//! Erasing content by its age, and pruning old history.

use checkrein_events::event::Pruning;
use checkrein_events::store::{Detail, Origin, Source, read_record};
use checkrein_events::{Position, Result, Signed, Timestamp};
use checkrein_projections::view::EventView;
use serde::{Deserialize, Serialize};

use super::Cx;
use crate::append::Asked;
use crate::limits::PAGE_MAX;
use crate::retention::PruningView;
use crate::work::{self, ErasedByAge};

/// Works out what pruning the history before a time would drop, and what must be signed for that. It changes nothing.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct DraftPruning {
    /// The time. One in the future stands for now.
    pub before: Timestamp,
    /// The positions of checkpoints that an audit should still be able to compare. The latest 64 count.
    #[serde(default)]
    pub checkpoints: Vec<Position>,
}

impl DraftPruning {
    /// A request for the history before this time.
    pub fn new(before: Timestamp) -> Self {
        Self { before, checkpoints: Vec::new() }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<PruningView> {
        cx.shared.pruner.draft(&cx.services, self.before, self.checkpoints).await
    }
}

/// Drops for good the history that the latest [`DraftPruning`] named.
///
/// Keys, policies, accounts, live grants, quarantines, open work and the request keys of the last 30 days are kept.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Prune {
    /// The draft's statement.
    pub statement: Pruning,
    /// An administrator's signature on it.
    pub signed: Signed,
}

impl Prune {
    /// A request that carries out `statement`.
    pub fn new(statement: Pruning, signed: Signed) -> Self {
        Self { statement, signed }
    }

    /// It does not check for room, since pruning is a way to make some.
    pub(super) async fn run(self, cx: &Cx) -> Result<PruningView> {
        let signed = (self.statement, self.signed);
        cx.shared.pruner.prune(&cx.services, signed, &Asked::by(cx.by.clone())).await
    }
}

/// Erases the content of all work that is over and has had no event since a time.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct EraseByAge {
    /// The time.
    pub before: Timestamp,
}

impl EraseByAge {
    /// A request for the work that was over before this time.
    pub fn new(before: Timestamp) -> Self {
        Self { before }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<ErasedByAge> {
        work::erase_by_age(&cx.services, self.before, &Asked::by(cx.by.clone())).await
    }
}

/// Reads up to 1,000 of the events that a pruning has kept of its prefix, in order and without their content.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[doc(hidden)]
pub struct ReadKept {
    /// The position before the first one wanted.
    pub after: Position,
}

impl ReadKept {
    /// A request for the events after this position.
    pub fn new(after: Position) -> Self {
        Self { after }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<Vec<EventView>> {
        let read = move |store: &dyn Source| {
            let origin = Origin::of(store)?;
            let kept =
                origin.spans(origin.head().position).into_iter().flat_map(|it| it.first..=it.last);
            let page = kept.filter(|it| *it > self.after).take(PAGE_MAX);
            page.map(|it| read_record(store, it, Detail::Records)).collect::<Result<Vec<_>>>()
        };
        let records = cx.services.log.read_at_length(read).await?;
        cx.services.query(|query| records.iter().map(|record| query.event(record)).collect())
    }
}
