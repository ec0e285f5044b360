//! Where a log begins: at its first event, or behind the summary of what was pruned.

use serde::{Deserialize, Serialize};

use super::{Detail, Entries, Records, Source, damaged, read_record};
use crate::event::{HistoryPruned, Span};
use crate::{Code, Error, Event, Head, Position, Record, Result};

/// What a store says of its pruned history. Only the summary that it points at can vouch for that.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Pruned {
    /// The last position of the prefix. Every later event is there.
    pub through: Position,
    /// The position of the [`HistoryPruned`] event.
    pub summary: Position,
}

/// The error for a read of the event at `position`, which has been pruned.
pub fn pruned_away(position: Position) -> Error {
    let hint = "An archive from before the pruning still has it: pass that with --archive.";
    Code::HistoryPruned.error(format!("event {position} has been pruned"), hint)
}

/// The beginning of a log, with its summary read and checked if it was pruned.
#[derive(Debug, Clone, Default)]
pub struct Origin(Option<HistoryPruned>);

impl Origin {
    /// # Errors
    /// `log_damaged` if `source` claims to be pruned, and no signed summary bears that out.
    pub fn of(source: &dyn Source) -> Result<Self> {
        let Some(Pruned { through, summary: at }) = source.pruned()? else { return Ok(Self(None)) };
        match summary_at(source, at)? {
            Some(Record { event: Event::HistoryPruned(summary), envelope, .. })
                if summary.through.position == through
                    && through < at
                    && summary.is_in_order()
                    && summary.signed.covers(&summary.statement(envelope.log)) =>
            {
                Ok(Self(Some(summary)))
            }
            _ => Err(damaged(format_args!(
                "events up to {through} are gone, and event {at} is not their signed summary"
            ))),
        }
    }

    /// The summary that stands in for what was pruned, if anything was.
    pub fn summary(&self) -> Option<&HistoryPruned> {
        self.0.as_ref()
    }

    /// The event that the unbroken chain follows.
    pub fn head(&self) -> Head {
        self.0.as_ref().map_or(Head::EMPTY, |summary| summary.through)
    }

    /// The positions that are gone.
    pub fn dropped(&self) -> Vec<Span> {
        self.0.as_ref().map(HistoryPruned::spans).unwrap_or_default()
    }

    /// The positions up to `last` that have an event.
    pub fn spans(&self, last: Position) -> Vec<Span> {
        Span { first: 1, last }.without(&self.dropped())
    }

    /// Every entry up to `last`: those that were kept of the prefix, and then the rest.
    pub fn entries<'a>(
        &self,
        source: &'a dyn Source,
        last: Position,
        detail: Detail,
    ) -> Entries<'a> {
        Entries::over(source, self.spans(last), detail)
    }

    /// Like [`entries`](Self::entries), with each record checked against the one before wherever that is known.
    pub fn records<'a>(
        &self,
        source: &'a dyn Source,
        last: Position,
        detail: Detail,
    ) -> Records<'a> {
        Records::over(self.entries(source, last, detail), self.head())
    }
}

/// Damage may have left a salvaged log's summary beyond its gap.
fn summary_at(source: &dyn Source, position: Position) -> Result<Option<Record>> {
    let Some(archive) =
        source.salvaged().filter(|_| source.head().is_ok_and(|head| position > head))
    else {
        let is_there = !source.read(position, 1, Detail::Records)?.is_empty();
        return is_there.then(|| read_record(source, position, Detail::Records)).transpose();
    };
    let stranded = archive.stranded();
    let mut records = stranded.filter_map(|entry| Record::decode(&entry.ok()?).ok());
    Ok(records.find(|record| record.envelope.position == position))
}

/// The head that `source` had at `position`, from which a follower can go on.
///
/// # Errors
/// `history_pruned` if events after it have been pruned, which the follower would otherwise miss without a word.
pub fn head_at(source: &dyn Source, position: Position) -> Result<Head> {
    match source.pruned()? {
        Some(Pruned { through, .. }) if position < through => Err(Code::HistoryPruned.error(
            format!(
                "position {position} is behind the log, which is pruned through event {through}"
            ),
            format!(
                "Go on after position {through}. An archive from before the pruning has the rest."
            ),
        )),
        Some(Pruned { through, .. }) if position == through => Ok(Origin::of(source)?.head()),
        _ if position == 0 => Ok(Head::EMPTY),
        _ => Ok(Head { position, hash: read_record(source, position, Detail::Records)?.hash }),
    }
}
