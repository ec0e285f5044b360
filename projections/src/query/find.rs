//! Finding things by the first digits of their ids.
//!
//! The index has no row for a receipt or for a mission's own grant. Such an id is its mission's with some bits flipped,
//! and the bits depend only on the turn's number. So flipping them in the prefix gives the missions to look at.

use std::collections::BTreeSet;
use std::ops::Bound;

use checkrein_events::{Kind, MissionId, Name, ReceiptId, ResearchId, Result, SessionId};

use super::list::{ROWS_PER_PAGE, id_bytes};
use super::{Page, Query};
use crate::rows::{Found, shown, subject_key};

/// Which ids a search covers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Search {
    /// Those of missions, tool calls, sessions and research turns. It takes one look at the index.
    Work,
    /// Those of receipts and grants too.
    All,
}

/// The number that `prefix` begins, with zeros for the other digits, and a mask of those other digits.
fn parse_prefix(prefix: &str) -> Option<(u128, u128)> {
    let is_id = (1..=32).contains(&prefix.len()) && prefix.bytes().all(|it| it.is_ascii_hexdigit());
    let free_bits = 128 - 4 * is_id.then_some(prefix.len())?;
    Some((u128::from_str_radix(prefix, 16).ok()? << free_bits, (1 << free_bits) - 1))
}

impl Query<'_> {
    /// The things whose ids begin with `prefix`. With an `agent`, only that agent's are seen.
    pub fn find(
        &self,
        prefix: &str,
        search: Search,
        agent: Option<&Name>,
        before: Option<&str>,
    ) -> Result<Page<Found>> {
        let (mut page, mut looked_at) = (Page::default(), 0);
        let Some((first, free)) = parse_prefix(prefix) else { return Ok(page) };
        let before = before.map(str::parse::<ReceiptId>).transpose()?.map(|id| shown(id.0));
        let starts = self.flips(prefix, search)?.map(|flip| (first ^ flip) & !free);
        let starts =
            BTreeSet::from_iter(starts.filter(|start| before.is_none_or(|it| *start < it)));
        for start in starts.into_iter().rev() {
            let end =
                (start | free).min(before.map_or(u128::MAX, |before| before - 1)).to_be_bytes();
            let (disk, room) = (self.rows.disk.as_ref(), ROWS_PER_PAGE - looked_at);
            let rows = self.rows.ids.last_between(
                disk,
                &start.to_be_bytes(),
                Bound::Included(&end),
                room,
            )?;
            for (_, found) in &rows {
                self.add_matches(**found, prefix, search, agent, &mut page.items)?;
            }
            looked_at += rows.len() + 1;
            if looked_at >= ROWS_PER_PAGE {
                let unfinished = rows.last().filter(|_| rows.len() == room);
                let reached =
                    unfinished.map_or(start, |(key, _)| u128::from_be_bytes(id_bytes(key)));
                page.next = Some(format!("{reached:032x}"));
                break;
            }
        }
        Ok(page)
    }

    /// Each way in which an id that the search covers can differ from one in the index.
    fn flips(&self, prefix: &str, search: Search) -> Result<impl Iterator<Item = u128>> {
        let zero = MissionId([0; 16]);
        let turns = match (search, prefix.parse()) {
            (Search::Work, _) => 0..=0,
            (Search::All, Ok(whole)) => self.turn_of(whole)?.map_or(0..=0, |(_, turn)| turn..=turn),
            (Search::All, Err(_)) => 0..=self.rows.summary.turns_max,
        };
        let own_grant = (search == Search::All).then(|| zero.own_grant().0);
        Ok(turns.map(move |turn| zero.receipt(turn).0).chain([zero.0]).chain(own_grant).map(shown))
    }

    /// The mission and the turn that `receipt` names, if there is such a turn.
    pub(super) fn turn_of(&self, receipt: ReceiptId) -> Result<Option<(MissionId, u32)>> {
        let end = [receipt.mission_prefix(), &[u8::MAX; 4]].concat();
        let rows = self.rows.missions.last(self.rows.disk.as_ref(), Bound::Included(&end), 1)?;
        Ok(rows.first().and_then(|(key, row)| {
            let mission = MissionId(id_bytes(key));
            receipt
                .turn_of(mission)
                .filter(|turn| row.turn(*turn).is_some())
                .map(|turn| (mission, turn))
        }))
    }

    /// Adds `indexed`, and for a mission its receipts and its own grant, where they begin with `prefix`.
    fn add_matches(
        &self,
        indexed: Found,
        prefix: &str,
        search: Search,
        agent: Option<&Name>,
        matches: &mut Vec<Found>,
    ) -> Result<()> {
        let disk = self.rows.disk.as_ref();
        let mut add = |found, id, owner: &Option<Name>| {
            let seen = agent.is_none_or(|agent| owner.as_ref() == Some(agent));
            matches.extend((seen && ReceiptId(id).starts_with(prefix)).then_some(found));
        };
        let grant = match indexed {
            Found::Work(subject) => match subject.kind() {
                Kind::Mission(mission) => {
                    let Some(row) = self.mission_row(mission)? else { return Ok(()) };
                    add(indexed, mission.0, &row.agent);
                    for (turn, _) in row.numbered_turns().take_while(|_| search == Search::All) {
                        add(Found::Receipt(mission, turn), mission.receipt(turn).0, &row.agent);
                    }
                    mission.own_grant()
                }
                Kind::ToolCall(ReceiptId(id))
                | Kind::Session(SessionId(id))
                | Kind::Research(ResearchId(id)) => {
                    let row = self.rows.short.get(disk, &subject_key(subject))?;
                    row.inspect(|row| add(indexed, id, &row.agent));
                    return Ok(());
                }
                // These have a name in place of an id.
                Kind::Task(_) | Kind::Actor(_) => return Ok(()),
            },
            Found::Grant(grant) => grant,
            Found::Receipt(..) => return Ok(()),
        };
        if search == Search::All && grant.starts_with(prefix) {
            let row = self.rows.grants.get(disk, &grant.0)?;
            row.inspect(|row| add(Found::Grant(grant), grant.0, &row.agent));
        }
        Ok(())
    }
}
