//! Joins rows with the records that they point at.

/// The record at a position where a row says that an event of this kind stands, and that event.
macro_rules! event_at {
    ($query:expr, $position:expr, $detail:ident, $kind:ident) => {{
        let record = $query.record($position, checkrein_events::store::Detail::$detail)?;
        match record.event.clone() {
            checkrein_events::Event::$kind(event) => (record, event),
            _ => return Err(crate::disk::damaged("a row points at the wrong event")),
        }
    }};
}

mod accounts;
mod activity;
mod aged;
mod approvals;
mod contents;
mod events;
mod find;
mod host;
mod list;
mod missions;
mod notices;
mod operators;
mod people;
mod quarantines;
mod receipts;
mod refusals;
mod research;
mod short;
mod tasks;
mod tools;

use std::cell::Cell;
use std::sync::Arc;

pub use aged::AgeCursor;
use checkrein_events::store::{Detail, Source};
use checkrein_events::{
    Code, MissionId, Name, Position, Record, Result, Stream, Subject, Timestamp,
};
pub use contents::{Contents, Fetched};
pub use find::Search;
pub use list::{CallSort, Filter, Page};

use crate::Projections;
use crate::rows::MissionRow;
use crate::view::{Dispatch, Overview, WhoAndWhen};

/// A query reads about this much of the log and then leaves the rest out, so that it holds nothing else up.
const READ_BYTES_MAX: usize = 16 << 20;
/// What reading a record costs beyond its content, in the same coin.
const RECORD_COST_BYTES: usize = 4 << 10;

/// Reads views from projections and their log. Make a new one for each request or page.
pub struct Query<'a> {
    rows: &'a Projections,
    store: &'a dyn Source,
    contents: Contents<'a>,
    now: Timestamp,
    spent_bytes: Cell<usize>,
}

impl<'a> Query<'a> {
    pub(crate) fn new(rows: &'a Projections, store: &'a dyn Source, now: Timestamp) -> Self {
        Self { rows, store, contents: Contents::Stored, now, spent_bytes: Cell::new(0) }
    }

    /// The same query, with nothing read yet, that gets its content from `contents`.
    pub fn with(&self, contents: Contents<'a>) -> Self {
        Self { contents, ..Self::new(self.rows, self.store, self.now) }
    }

    /// The log at a glance.
    pub fn overview(&self) -> Overview {
        let summary = &self.rows.summary;
        Overview {
            log: summary.log,
            head: summary.head,
            dispatch: self.dispatch(),
            running: summary.open.keys().filter(|stream| matches!(stream, Stream::Run(_))).count(),
            sessions: summary.open.keys().filter(|it| matches!(it, Stream::Session(_))).count(),
            quarantined: self.quarantined(),
        }
    }

    /// Whether anything may be sent.
    pub fn dispatch(&self) -> Dispatch {
        if self.rows.summary.dispatch_stopped { Dispatch::Stopped } else { Dispatch::Enabled }
    }

    /// The latest stop-all that found dispatch enabled, and the work that has since ended because of a stop-all.
    pub fn last_stop_all(&self) -> Option<(Position, &[Subject])> {
        self.rows.summary.stop_all.as_ref().map(|(position, ended)| (*position, &ended[..]))
    }

    /// Up to `limit` agents that have a policy, or have had a grant, a token or an owner, in reverse order of name.
    pub fn agents(&self, limit: usize) -> Result<Vec<Name>> {
        let rows =
            self.rows.agents.last(self.rows.disk.as_ref(), std::ops::Bound::Unbounded, limit)?;
        Ok(rows.into_iter().map(|(_, name)| Name::clone(&name)).collect())
    }

    /// The record at `position`, with whatever content this query has for it.
    fn with_content(&self, position: Position) -> Result<Arc<Record>> {
        let Contents::Fetched(fetched) = self.contents else {
            let omitted = matches!(self.contents, Contents::Omitted);
            let detail = if omitted { Detail::Records } else { Detail::WithContent };
            return self.rows.record(self.store, position, detail);
        };
        let record = self.rows.record(self.store, position, Detail::Records)?;
        // What was fetched before an erasure must not be shown after it.
        let erasure = record.subject().map(|it| self.rows.erasure(it)).transpose()?.flatten();
        let lacks = record.content.is_none() && record.envelope.content.is_some();
        let needed = lacks && erasure.is_none_or(|begun| begun < position);
        Ok(needed.then(|| fetched.get(position)).flatten().unwrap_or(record))
    }

    /// The record at `position`. It may have its content even if `detail` does not ask for it.
    pub fn record(&self, position: Position, detail: Detail) -> Result<Arc<Record>> {
        // The store may still have what an erasure names: until that is finished, or for good if an earlier archive is a
        // part of it. That is not shown, so it may be damaged.
        let is_erasing = |record: &Record| {
            let begun = record.subject().and_then(|it| self.rows.erasure(it).ok().flatten());
            begun.is_some_and(|begun| position < begun)
        };
        let read = |detail| match detail {
            Detail::Records => self.rows.record(self.store, position, detail),
            Detail::WithContent => self.with_content(position),
        };
        let mut record = match read(detail) {
            Err(error) if error.is(Code::LogDamaged) => {
                read(Detail::Records).ok().filter(|it| is_erasing(it)).ok_or(error)?
            }
            other => other?,
        };
        // Content is left out even where it is at hand, so that a view never depends on the age of its events.
        let omitted = detail == Detail::WithContent && matches!(self.contents, Contents::Omitted);
        if record.content.is_some() && (omitted || is_erasing(&record)) {
            Arc::make_mut(&mut record).content = None;
        }
        let content = record.content.as_ref().filter(|_| detail == Detail::WithContent);
        let content_bytes = content.map_or(0, |content| content.bytes().len());
        self.spent_bytes.update(|spent| spent + RECORD_COST_BYTES + content_bytes);
        Ok(record)
    }

    /// Who asked for the event at `position`, and when.
    pub fn who_and_when(&self, position: Option<Position>) -> Result<Option<WhoAndWhen>> {
        let record = position.map(|at| self.record(at, Detail::Records)).transpose()?;
        Ok(record.as_deref().map(WhoAndWhen::from))
    }

    /// The text that is the content of the event at `position`, unless it is erased or absent.
    pub fn text_at(&self, position: Position) -> Result<Option<String>> {
        Ok(self.record(position, Detail::WithContent)?.open_content())
    }

    /// Who ordered `subject`'s erasure and when, if anyone has.
    pub fn erasure(&self, subject: Subject) -> Result<Option<WhoAndWhen>> {
        self.who_and_when(self.rows.erasure(subject)?.or(self.rows.losses_of(subject)?.erased))
    }

    /// The events of `subject` whose content damage destroyed.
    pub fn content_lost(&self, subject: Subject) -> Result<Vec<Position>> {
        Ok(self.rows.losses_of(subject)?.content)
    }

    /// Whether the log has recorded a loss of events since `position`.
    pub fn has_gap_after(&self, position: Position) -> bool {
        self.rows.summary.last_gap > position
    }

    /// Whether the log has a gap that operators have not dealt with, by resuming and by settling its quarantines.
    pub fn has_unsettled_gap(&self) -> bool {
        let is_of_gap = |account: &_| {
            self.quarantine(account)
                .is_ok_and(|it| it.is_some_and(|it| it.mission.if_any().is_none()))
        };
        self.rows.summary.gap_is_fresh
            || self.has_gap_after(0) && self.quarantined().iter().any(is_of_gap)
    }

    /// Whether `subject`'s erasure is finished.
    pub fn is_erased(&self, subject: Subject) -> Result<bool> {
        let finished = !self.rows.is_erasing(subject) && self.rows.erasure(subject)?.is_some();
        Ok(finished || self.rows.losses_of(subject)?.erased.is_some())
    }

    fn is_spent(&self) -> bool {
        self.spent_bytes.get() >= READ_BYTES_MAX
    }

    fn mission_row(&self, mission: MissionId) -> Result<Option<Arc<MissionRow>>> {
        self.rows.missions.get(self.rows.disk.as_ref(), &mission.0)
    }
}
