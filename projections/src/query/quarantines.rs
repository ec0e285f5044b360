//! Quarantines. An account has at most one for each lane, and one for the whole of it.

use std::ops::Bound;

use checkrein_events::event::Ending;

use checkrein_events::{MissionId, Name, Position, Result, visible};

use super::list::ROWS_PER_PAGE;
use super::{Filter, Page, Query};
use crate::rows::{Lane, MissionRow, Phase};
use crate::view::{QuarantineView, because, way_out, way_out_of_lane};

impl Query<'_> {
    /// The accounts that are quarantined, in whole or in a lane.
    pub fn quarantined(&self) -> Vec<Name> {
        self.rows.summary.quarantined.keys().cloned().collect()
    }

    /// The positions of an account's quarantines. That of the whole account comes first.
    pub fn quarantine_positions(&self, account: &Name) -> impl Iterator<Item = Position> {
        self.rows.summary.quarantined.get(account).into_iter().flat_map(|it| it.values().copied())
    }

    /// The position of the quarantine on exactly this `lane`.
    pub fn quarantine_on(&self, account: &Name, lane: &Lane) -> Option<Position> {
        self.rows.summary.quarantined.get(account)?.get(lane).copied()
    }

    /// The position of a quarantine that keeps work out of `lane`, if any does.
    pub fn quarantine_barring(&self, account: &Name, lane: &Lane) -> Option<Position> {
        match lane {
            Some(_) => self.quarantine_on(account, &None).or(self.quarantine_on(account, lane)),
            None => self.quarantine_positions(account).next(),
        }
    }

    /// The quarantine of the whole account, or else of one of its lanes, if it has any.
    pub fn quarantine(&self, account: &Name) -> Result<Option<QuarantineView>> {
        self.quarantine_barring(account, &None).map(|it| self.quarantine_at(it)).transpose()
    }

    /// The quarantine that `mission` caused, while it holds.
    pub fn quarantine_by(&self, mission: MissionId) -> Result<Option<QuarantineView>> {
        let held =
            self.mission_row(mission)?.and_then(|row| self.quarantine_on(&row.account, &row.lane));
        Ok(held.map(|it| self.quarantine_at(it)).transpose()?.filter(|it| it.mission == mission))
    }

    /// The quarantine that began at `position`, if it still holds on `account`.
    pub fn standing_quarantine(
        &self,
        account: &Name,
        position: Position,
    ) -> Result<Option<QuarantineView>> {
        let holds = self.quarantine_positions(account).any(|it| it == position);
        holds.then(|| self.quarantine_at(position)).transpose()
    }

    /// The quarantine that began at `position`.
    pub fn quarantine_at(&self, position: Position) -> Result<QuarantineView> {
        let (record, event) = event_at!(self, position, Records, AccountQuarantined);
        let stop = self.stop(event.mission)?;
        let lane = self.mission_row(event.mission)?.and_then(|row| row.lane.clone());
        let receipt = event.turn.map(|turn| event.mission.receipt(turn));
        let mut reason = match receipt {
            Some(receipt) => format!("turn {} may or may not have taken effect", receipt.short()),
            None if event.mission.if_any().is_none() => {
                "damage cost the log some events, and they may have acted on this account".into()
            }
            None => format!("mission {} may not have stopped", event.mission.short()),
        };
        if let Some(stop) = &stop {
            reason += &format!("; it was stopped because {}", because(stop.cause));
        }
        if self.was_restored_after(position)? {
            reason += "; the log was then restored from an archive, so more may have happened";
        }
        Ok(QuarantineView {
            hint: match lane {
                Some(_) => way_out_of_lane(&event.account, event.mission),
                None => way_out(&event.account),
            },
            account: event.account,
            lane,
            reason,
            mission: event.mission,
            receipt,
            evidence: stop.and_then(|stop| stop.evidence),
            since: record.envelope.time,
            log: record.envelope.log,
            position,
        })
    }

    /// Whether the quarantine under which a mission ended still holds. After a restore, several may share one.
    pub(super) fn still_quarantined(&self, row: &MissionRow) -> bool {
        let Phase::Ended(ended, Ending::Unknown) = row.phase else { return false };
        self.quarantine_on(&row.account, &row.lane).is_some_and(|began| began < ended)
    }

    /// Quarantines, in reverse order of account and then of lane. A page's cursor is `ACCOUNT` or `ACCOUNT/LANE`.
    pub fn quarantines(
        &self,
        filter: &Filter,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Page<QuarantineView>> {
        let before = before.map(|it| {
            it.split_once('/')
                .map_or((it, None), |(account, lane)| (account, Some(lane.to_owned())))
        });
        let of_mission = filter.mission.map(|it| self.mission_row(it)).transpose()?.flatten();
        let accounts = self.rows.summary.quarantined.iter().rev();
        let accounts = accounts.filter(|(name, _)| {
            filter.account.as_ref().is_none_or(|wanted| wanted == *name)
                && before.as_ref().is_none_or(|(account, _)| name.as_str() <= *account)
        });
        let rows = accounts.flat_map(|(name, lanes)| {
            let end = before.as_ref().filter(|(account, _)| name.as_str() == *account);
            let end = end.map_or(Bound::Unbounded, |(_, lane)| Bound::Excluded(lane));
            lanes.range((Bound::Unbounded, end)).rev().map(move |(lane, at)| (name, lane, *at))
        });
        let rows =
            rows.filter(|(_, lane, _)| of_mission.as_ref().is_none_or(|row| row.lane == **lane));
        self.page_of(
            &Vec::from_iter(rows.take(ROWS_PER_PAGE)),
            limit,
            |(name, lane, _)| {
                lane.as_ref().map_or(name.to_string(), |lane| format!("{name}/{lane}"))
            },
            |(name, _, position)| {
                let view = self.quarantine_at(*position)?;
                let agent = self.mission_row(view.mission)?.and_then(|row| row.agent.clone());
                let admitted = filter.admits_owner(name, agent.as_ref())
                    && filter.admits_time(view.since)
                    && filter.mission.is_none_or(|mission| mission == view.mission);
                Ok(admitted.then_some(view))
            },
        )
    }
}

impl QuarantineView {
    /// What is quarantined, as text that is safe to show: the account, or one of its lanes.
    pub fn what(&self) -> String {
        match &self.lane {
            Some(lane) => format!("the lane `{}` of {}", visible(lane), self.account),
            None => self.account.to_string(),
        }
    }
}
