//! A log as it stood at an earlier point. Folding events performs no effect.

use std::collections::VecDeque;

use checkrein_events::event::EventsLost;
use checkrein_events::store::{Detail, Records, Source, damaged};
use checkrein_events::{Error, Head, Position, Record, Result, Timestamp};
use checkrein_projections::view::{
    AccountView, Dispatch, EventView, GrantView, MissionView, QuarantineView,
};
use checkrein_projections::{Filter, Page, Projections, Query};
use serde::{Deserialize, Serialize};

/// A place in a log's history.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Point {
    /// Just after this event.
    Position(Position),
    /// Just before the first event that was stamped later than this.
    Time(Timestamp),
}

/// The read models of a log at a [`Point`].
pub struct Past<'a> {
    source: &'a dyn Source,
    rows: Projections,
    time: Timestamp,
}

/// Everything that stood at a point, oldest first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Standing {
    /// The last event that had happened.
    pub head: Head,
    /// The time by which expiry is judged.
    pub time: Timestamp,
    /// Whether anything could be sent.
    pub dispatch: Dispatch,
    /// The accounts.
    pub accounts: Vec<AccountView>,
    /// The grants.
    pub grants: Vec<GrantView>,
    /// The missions.
    pub missions: Vec<MissionView>,
    /// The accounts whose true state was unknown.
    pub quarantine: Vec<QuarantineView>,
    /// Where the history breaks off, if this is a salvaged archive that lacks events.
    #[serde(default)]
    pub gap: Option<EventsLost>,
    /// The events that could be read beyond that gap. None of them is part of what stood.
    #[serde(default)]
    pub stranded: Vec<EventView>,
}

impl<'a> Past<'a> {
    /// Folds `source` from its first event up to `point`, checking the chain on the way. The rows are kept in memory.
    pub fn at(
        source: &'a dyn Source,
        point: Point,
        mut progress: impl FnMut(Position),
    ) -> Result<Self> {
        let head = source.head()?;
        let (last, mut time) = match point {
            Point::Position(position) if position > head => {
                let message = format!("the log ends at position {head}, before {position}");
                return Err(Error::input("past_the_head", message, "Choose an earlier position."));
            }
            Point::Position(position) => (position, Timestamp(0)),
            Point::Time(time) => (head, time),
        };
        let mut rows = Projections::in_memory();
        for record in Records::between(source, Head::EMPTY, last, Detail::Records) {
            let record = record?;
            match point {
                Point::Time(_) if record.envelope.time > time => break,
                Point::Time(_) => {}
                Point::Position(_) => time = record.envelope.time,
            }
            rows.advance(&record)?;
            if record.envelope.position.is_multiple_of(crate::PROGRESS_EVENTS) {
                progress(record.envelope.position);
            }
        }
        Ok(Self { source, rows, time })
    }

    /// Reads single views and pages.
    pub fn query(&self) -> Query<'_> {
        self.rows.query(self.source, self.time)
    }

    /// The latest `limit` entries of a list, oldest first.
    pub fn latest<T>(
        &self,
        limit: usize,
        page: impl Fn(&Query, Option<&str>, usize) -> Result<Page<T>>,
    ) -> Result<Vec<T>> {
        let (mut items, mut before) = (Vec::new(), None);
        while items.len() < limit {
            let page = page(&self.query(), before.as_deref(), limit - items.len())?;
            items.extend(page.items);
            before = page.next;
            if before.is_none() {
                break;
            }
        }
        items.reverse();
        Ok(items)
    }

    /// A list of missions leaves out their receipts' content, so each one's receipts are read as a list of their own.
    fn missions(&self, filter: &Filter, limit: usize) -> Result<Vec<MissionView>> {
        let mut missions =
            self.latest(limit, |query, before, limit| query.missions(filter, before, limit))?;
        for mission in &mut missions {
            let mut only = Filter::default();
            only.mission = Some(mission.mission);
            mission.receipts = self.latest(mission.receipts.len(), |query, before, limit| {
                query.receipts(&only, before, limit)
            })?;
        }
        Ok(missions)
    }

    /// The latest `limit` events beyond a salvaged archive's gap.
    fn stranded(&self, limit: usize) -> Result<Vec<EventView>> {
        let mut latest = VecDeque::new();
        for entry in self.source.salvaged().into_iter().flat_map(|archive| archive.stranded()) {
            latest.push_back(EventView::from(&Record::decode(&entry?).map_err(damaged)?));
            if latest.len() > limit {
                latest.pop_front();
            }
        }
        Ok(latest.into())
    }

    /// What `filter` admits, with the latest `limit` of each kind.
    pub fn standing(&self, filter: &Filter, limit: usize) -> Result<Standing> {
        let overview = self.query().overview();
        Ok(Standing {
            head: overview.head,
            time: self.time,
            dispatch: overview.dispatch,
            accounts: self
                .latest(limit, |query, before, limit| query.accounts(filter, before, limit))?,
            grants: self
                .latest(limit, |query, before, limit| query.grants(filter, before, limit))?,
            missions: self.missions(filter, limit)?,
            quarantine: self
                .latest(limit, |query, before, limit| query.quarantines(filter, before, limit))?,
            gap: self.source.salvaged().and_then(|archive| archive.losses().gap.clone()),
            stranded: self.stranded(limit)?,
        })
    }
}
