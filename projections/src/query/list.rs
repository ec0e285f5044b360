//! Filtered lists, a page at a time.

use std::ops::Bound;
use std::sync::Arc;

use checkrein_events::event::Outcome;
use checkrein_events::{
    GrantId, MissionId, Name, Position, ReceiptId, Result, SessionId, Stream, Timestamp,
};
use serde::{Deserialize, Serialize};

use super::Query;
use super::missions::Depth;
use crate::rows::MissionRow;
use crate::view::{AccountView, GrantView, MissionState, MissionView, ReceiptView, StopView};

/// A page looks at no more rows than this, however few match.
pub(super) const ROWS_PER_PAGE: usize = 512;

/// Which entries a list shows. A field that does not apply to a list is ignored.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Filter {
    /// Only on this account.
    pub account: Option<Name>,
    /// Only for this agent.
    pub agent: Option<Name>,
    /// Only of this mission.
    pub mission: Option<MissionId>,
    /// Only this session, its tool calls, or the missions that were its writes through a gateway. It admits no turns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<SessionId>,
    /// Only work that this person signed for, by their name or a key's fingerprint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approver: Option<String>,
    /// Only work that this person or agent proposed. A person also stands behind the agents that they own or hold a token of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proposer: Option<String>,
    /// Only work that one person both proposed and signed for.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub self_approved: bool,
    /// Only missions in this state.
    pub state: Option<MissionState>,
    /// Only turns, tool calls or sessions with this outcome, or missions that have such a turn.
    pub outcome: Option<Outcome>,
    /// Only tool calls that wait for an operator, or sessions that wait to be settled.
    pub pending: bool,
    /// Only tool calls of this sort.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calls: Option<CallSort>,
    /// Only grants or standing approvals that can be used, or sessions that are running.
    pub live: bool,
    /// Only what began at or after this time.
    pub since: Option<Timestamp>,
    /// Only what began before this time.
    pub until: Option<Timestamp>,
}

/// A sort of tool call. One call can be of several.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum CallSort {
    /// Any but a connection.
    Tools,
    /// A cell's connections to hosts.
    Connections,
    /// Those that had to ask a person.
    Questions,
    /// Those that were let through and leave the machine.
    Outward,
}

impl Filter {
    pub(super) fn admits_owner(&self, account: &Name, agent: Option<&Name>) -> bool {
        self.account.as_ref().is_none_or(|wanted| wanted == account)
            && self.agent.as_ref().is_none_or(|wanted| Some(wanted) == agent)
    }

    #[doc(hidden)]
    pub fn admits_time(&self, time: Timestamp) -> bool {
        self.since.is_none_or(|since| time >= since) && self.until.is_none_or(|until| time < until)
    }

    fn admits_mission(&self, row: &MissionRow, now: Timestamp) -> bool {
        self.admits_owner(&row.account, row.agent.as_ref())
            && self.state.is_none_or(|state| state == row.state(now))
            && self.session.is_none_or(|session| {
                row.relayed.as_ref().is_some_and(|it| it.session == Some(session))
            })
    }
}

/// Part of a list, newest first. A page may be empty and still have a next.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "{T}Page"))]
#[non_exhaustive]
pub struct Page<T> {
    /// The entries.
    pub items: Vec<T>,
    /// What to pass as `before` for the next page, or `None` at the end.
    pub next: Option<String>,
}

impl<T> Page<T> {
    /// The same page with each entry changed.
    #[doc(hidden)]
    pub fn map<U>(self, change: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(change).collect(), next: self.next }
    }
}

impl<T> Default for Page<T> {
    fn default() -> Self {
        Self { items: Vec::new(), next: None }
    }
}

/// The id that a key ends with.
pub(super) fn id_bytes(key: &[u8]) -> [u8; 16] {
    key.last_chunk().copied().unwrap_or_default()
}

/// The position that a key ends with.
pub(super) fn position_of(key: &[u8]) -> Position {
    key.last_chunk().copied().map_or(0, Position::from_be_bytes)
}

/// One page's rows, for the `ids` that an index gave.
pub(super) fn indexed_rows<Id, Row>(
    ids: Vec<[u8; 16]>,
    before: Option<&str>,
    typed: fn([u8; 16]) -> Id,
    row: impl Fn([u8; 16]) -> Result<Option<Row>>,
) -> Result<Vec<(Id, Row)>> {
    let before = before.map(str::parse::<ReceiptId>).transpose()?;
    let ids = ids.into_iter().filter(|id| before.is_none_or(|before| *id < before.0));
    let rows = ids.map(|id| Ok(row(id)?.map(|row| (typed(id), row))));
    rows.filter_map(Result::transpose).take(ROWS_PER_PAGE).collect()
}

/// What a list does after it has looked at one row.
pub(super) enum Then {
    GoOn,
    EndPageAt(String),
}

type MissionRows = Vec<(MissionId, Arc<MissionRow>)>;

impl Query<'_> {
    fn is_full<T>(&self, items: &[T], limit: usize) -> bool {
        items.len() >= limit || self.is_spent()
    }

    /// Lets `visit` add to a page for each row. `cursor` names where a full scan of `rows` leaves off.
    pub(super) fn page<Row, T>(
        rows: &[Row],
        cursor: impl Fn(&Row) -> String,
        mut visit: impl FnMut(&Row, &mut Vec<T>) -> Result<Then>,
    ) -> Result<Page<T>> {
        let mut items = Vec::new();
        for row in rows {
            if let Then::EndPageAt(next) = visit(row, &mut items)? {
                return Ok(Page { items, next: Some(next) });
            }
        }
        Ok(Page { items, next: rows.last().filter(|_| rows.len() == ROWS_PER_PAGE).map(cursor) })
    }

    /// A page with at most one entry for each row.
    pub(super) fn page_of<Row, T>(
        &self,
        rows: &[Row],
        limit: usize,
        cursor: impl Fn(&Row) -> String,
        entry: impl Fn(&Row) -> Result<Option<T>>,
    ) -> Result<Page<T>> {
        Self::page(rows, &cursor, |row, items| {
            items.extend(entry(row)?);
            Ok(if self.is_full(items, limit) { Then::EndPageAt(cursor(row)) } else { Then::GoOn })
        })
    }

    pub(super) fn mission_rows(
        &self,
        only: Option<MissionId>,
        end: Bound<&[u8]>,
    ) -> Result<MissionRows> {
        let Some(only) = only else {
            let rows = self.rows.missions.last(self.rows.disk.as_ref(), end, ROWS_PER_PAGE)?;
            return Ok(rows
                .into_iter()
                .map(|(key, row)| (MissionId(id_bytes(&key)), row))
                .collect());
        };
        let within = std::ops::RangeBounds::<[u8]>::contains(&(Bound::Unbounded, end), &only.0[..]);
        Ok(self.mission_row(only)?.filter(|_| within).map(|row| (only, row)).into_iter().collect())
    }

    pub(super) fn mission_rows_before(
        &self,
        only: Option<MissionId>,
        before: Option<&str>,
    ) -> Result<MissionRows> {
        let before = before.map(str::parse::<MissionId>).transpose()?;
        self.mission_rows(
            only,
            before.as_ref().map_or(Bound::Unbounded, |id| Bound::Excluded(&id.0)),
        )
    }

    /// Ids among which are all missions in `state`, newest first, if an index knows them.
    fn missions_that_may_be(&self, state: MissionState) -> Option<Vec<[u8; 16]>> {
        let summary = &self.rows.summary;
        let running = |stream: &Stream| match stream {
            Stream::Run(mission) => Some(mission.0),
            _ => None,
        };
        match state {
            MissionState::Proposed | MissionState::Approved => summary.unstarted.at(self.now),
            MissionState::Running => Some(summary.open.keys().rev().filter_map(running).collect()),
            _ => None,
        }
    }

    /// Missions, in the reverse of the order in which they were proposed.
    pub fn missions(
        &self,
        filter: &Filter,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Page<MissionView>> {
        let state = filter.state.filter(|_| filter.mission.is_none());
        let rows = match state.and_then(|state| self.missions_that_may_be(state)) {
            Some(ids) => {
                indexed_rows(ids, before, MissionId, |id| self.mission_row(MissionId(id)))?
            }
            None => self.mission_rows_before(filter.mission, before)?,
        };
        self.page_of(
            &rows,
            limit,
            |(id, _)| id.to_string(),
            |(_, row)| {
                let admitted = filter.admits_mission(row, self.now)
                    && filter.admits_time(row.proposed_at)
                    && filter
                        .outcome
                        .is_none_or(|wanted| row.turns.iter().any(|t| t.outcome == wanted));
                let admitted = admitted && self.admits_people_of(filter, row)?;
                admitted.then(|| self.mission_view(row, Depth::Outline)).transpose()
            },
        )
    }

    /// The stops that the tombstone, revocation or stop-all at `position` brought about.
    pub fn stops_by(&self, position: Position, before: Option<&str>) -> Result<Page<StopView>> {
        let rows = self.mission_rows_before(None, before)?;
        self.page_of(
            &rows,
            usize::MAX,
            |(id, _)| id.to_string(),
            |(_, row)| {
                if row.stopped_by == Some(position) { self.stop_view(row) } else { Ok(None) }
            },
        )
    }

    /// Receipts, by mission as [`Query::missions`] orders them, and then last turn first.
    pub fn receipts(
        &self,
        filter: &Filter,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Page<ReceiptView>> {
        if filter.session.is_some() {
            return Ok(Page::default());
        }
        let before = before.map(str::parse::<ReceiptId>).transpose()?;
        let end = before.map(|receipt| [receipt.mission_prefix(), &[u8::MAX; 4]].concat());
        let rows = self.mission_rows(
            filter.mission,
            end.as_deref().map_or(Bound::Unbounded, Bound::Included),
        )?;
        // A mission's id is that of its turn 0, so as a cursor it passes over all of its turns.
        Self::page(
            &rows,
            |(id, _)| id.to_string(),
            |(id, row), items| {
                if !filter.admits_mission(row, self.now) {
                    return Ok(Then::GoOn);
                }
                let end = before.and_then(|receipt| receipt.turn_of(*id)).unwrap_or(u32::MAX);
                let mut turns = row
                    .numbered_turns()
                    .rev()
                    .filter(|(number, turn)| {
                        *number < end
                            && filter.admits_time(turn.intended_at)
                            && filter.outcome.is_none_or(|wanted| wanted == turn.outcome)
                    })
                    .peekable();
                if turns.peek().is_none() || !self.admits_people_of(filter, row)? {
                    return Ok(Then::GoOn);
                }
                let header = self.mission_header(row)?;
                for (number, turn) in turns {
                    items.push(self.receipt_view(&header, row, number, turn, Depth::Evidence)?);
                    if self.is_full(items, limit) {
                        return Ok(Then::EndPageAt(id.receipt(number).to_string()));
                    }
                }
                Ok(Then::GoOn)
            },
        )
    }

    /// Grants, newest first.
    pub fn grants(
        &self,
        filter: &Filter,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Page<GrantView>> {
        let before = before.map(str::parse::<GrantId>).transpose()?;
        let end = before.as_ref().map_or(Bound::Unbounded, |id| Bound::Excluded(&id.0[..]));
        let rows = self.rows.grants.last(self.rows.disk.as_ref(), end, ROWS_PER_PAGE)?;
        let of_mission = filter.mission.map(|mission| self.mission_row(mission)).transpose()?;
        let of_mission = of_mission.map(|row| row.and_then(|row| row.approved).map(|(_, id)| id.0));
        self.page_of(
            &rows,
            limit,
            |(key, _)| GrantId(id_bytes(key)).to_string(),
            |(key, row)| {
                let admitted = filter.admits_owner(&row.account, row.agent.as_ref())
                    && filter.admits_time(row.issued_at)
                    && of_mission.is_none_or(|grant| grant == Some(id_bytes(key)));
                let view = admitted.then(|| self.grant_view(row)).transpose()?;
                Ok(view.filter(|view| !filter.live || view.state == crate::view::GrantState::Live))
            },
        )
    }

    /// Accounts, in reverse order of name.
    pub fn accounts(
        &self,
        filter: &Filter,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Page<AccountView>> {
        let end = before.map_or(Bound::Unbounded, |name| Bound::Excluded(name.as_bytes()));
        let rows = self.rows.accounts.last(self.rows.disk.as_ref(), end, ROWS_PER_PAGE)?;
        self.page_of(
            &rows,
            limit,
            |(key, _)| String::from_utf8_lossy(key).into(),
            |(_, row)| {
                let view = self.account_view(row)?;
                let admitted = filter.account.as_ref().is_none_or(|wanted| *wanted == view.account)
                    && filter.admits_time(view.enrolled_at);
                Ok(admitted.then_some(view))
            },
        )
    }
}
