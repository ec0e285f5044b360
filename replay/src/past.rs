//! A log as it stood at an earlier point. Folding events performs no effect.

use std::collections::VecDeque;

use checkrein_events::event::EventsLost;
use checkrein_events::store::{Detail, Origin, Source, damaged, read_record};
use checkrein_events::{Code, Error, Head, Position, Record, Result, Timestamp};
use checkrein_projections::view::{
    AccountView, Dispatch, EventView, GrantView, MissionView, QuarantineView, RefusedRequest,
    ResearchView, SessionView, StandingView, TaskOutline, ToolCallView,
};
use checkrein_projections::{Filter, Page, Projections, Query};
use serde::{Deserialize, Serialize};

/// A place in a log's history.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Point {
    /// Just after this event.
    Position(Position),
    /// Just before the first event that was stamped later than this.
    Time(Timestamp),
}

impl Point {
    fn check_not_pruned(self, origin: &Origin) -> Result<()> {
        let Some(summary) = origin.summary() else { return Ok(()) };
        let (through, before) = (summary.through.position, summary.before);
        if match self {
            Self::Position(position) => position > through,
            Self::Time(time) => time >= before,
        } {
            return Ok(());
        }
        let message = format!(
            "that point is in history that was pruned: up to event {through}, before {before}"
        );
        Err(Code::HistoryPruned
            .error(message, "Choose a later one, or add the archives from before the pruning."))
    }

    /// The last event of `source` that had happened, and the time by which expiry is judged there.
    #[doc(hidden)]
    pub fn find(self, source: &dyn Source) -> Result<(Position, Timestamp)> {
        let (origin, head) = (Origin::of(source)?, source.head()?);
        self.check_not_pruned(&origin)?;
        match self {
            Self::Position(position) if position > head => {
                let message = format!("the log ends at position {head}, before {position}");
                Err(Error::input("past_the_head", message, "Choose an earlier position."))
            }
            Self::Position(0) => Ok((0, Timestamp(0))),
            Self::Position(at) => Ok((at, read_record(source, at, Detail::Records)?.envelope.time)),
            // The clock may have been set back, so only a scan finds the first event that is later.
            Self::Time(time) => {
                for record in origin.records(source, head, Detail::Records) {
                    let envelope = record?.envelope;
                    if envelope.time > time {
                        return Ok((envelope.position - 1, time));
                    }
                }
                Ok((head, time))
            }
        }
    }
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
    /// The runs of launched agents.
    #[serde(default)]
    pub sessions: Vec<SessionView>,
    /// The calls of agents' own tools.
    #[serde(default)]
    pub tool_calls: Vec<ToolCallView>,
    /// The research turns.
    #[serde(default)]
    pub research: Vec<ResearchView>,
    /// The tasks.
    #[serde(default)]
    pub tasks: Vec<TaskOutline>,
    /// The standing approvals.
    #[serde(default)]
    pub standing_approvals: Vec<StandingView>,
    /// The requests that were refused.
    #[serde(default)]
    pub refusals: Vec<RefusedRequest>,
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
        let ((last, time), mut rows) = (point.find(source)?, Projections::in_memory());
        for record in Origin::of(source)?.records(source, last, Detail::Records) {
            let record = record?;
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
            sessions: self
                .latest(limit, |query, before, limit| query.sessions(filter, before, limit))?,
            tool_calls: self
                .latest(limit, |query, before, limit| query.tool_calls(filter, before, limit))?,
            research: self.latest(limit, |query, before, limit| {
                query.research_turns(filter, before, limit)
            })?,
            tasks: self
                .latest(limit, |query, before, limit| query.task_outlines(filter, before, limit))?,
            standing_approvals: self.latest(limit, |query, before, limit| {
                query.standing_approvals(filter, before, limit)
            })?,
            refusals: self
                .latest(limit, |query, before, limit| query.refusals(filter, before, limit))?,
            gap: self.source.salvaged().and_then(|archive| archive.losses().gap.clone()),
            stranded: self.stranded(limit)?,
        })
    }
}
