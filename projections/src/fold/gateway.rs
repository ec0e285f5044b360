//! Keeping track of the writes through a gateway whose client may try again.

use std::time::Duration;

use checkrein_events::event::{Finding, Outcome};
use checkrein_events::{Event, Record, Result};

use crate::rows::Undelivered;
use crate::state::Projections;
use crate::view::RelayView;

/// For how long after a send an identical write is taken for a retry, if the answer never reached the client.
const RETRY_WINDOW: Duration = Duration::from_secs(24 * 3_600);
const EFFECTS_KEPT: usize = 100;

impl Projections {
    pub(super) fn fold_relay(&mut self, Record { envelope, event, .. }: &Record) -> Result<()> {
        let (disk, undelivered) = (self.disk.as_ref(), &mut self.summary.undelivered);
        match event {
            Event::MissionRelayed(relayed) => {
                let Some(row) = self.missions.get_mut(disk, &relayed.mission.0)? else {
                    return Ok(());
                };
                row.relayed = Some(RelayView { session: relayed.session, delivered: false });
                let (account, agent, until) = (row.account.clone(), row.agent.clone(), row.expires);
                undelivered.retain(|_, it| it.until > envelope.time);
                undelivered.insert(relayed.mission, Undelivered { account, agent, until });
                if let Some(session) = relayed.session {
                    let tally = self.tallies.get(disk, &session.0)?;
                    let mut tally = tally.as_deref().cloned().unwrap_or_default();
                    tally.writes += 1;
                    tally.latest_writes.push(relayed.mission);
                    tally
                        .latest_writes
                        .drain(..tally.latest_writes.len().saturating_sub(EFFECTS_KEPT));
                    self.tallies.insert(&session.0, tally);
                }
            }
            Event::AnswerDelivered(it) => {
                undelivered.remove(&it.mission);
                let row = self.missions.get_mut(disk, &it.mission.0)?;
                row.and_then(|row| row.relayed.as_mut())
                    .into_iter()
                    .for_each(|it| it.delivered = true);
            }
            Event::TurnIntended(it) => {
                undelivered
                    .entry(it.mission)
                    .and_modify(|it| it.until = envelope.time.plus(RETRY_WINDOW));
            }
            Event::TurnEnded(it) if it.outcome == Outcome::NotSent => {
                drop(undelivered.remove(&it.mission))
            }
            Event::AccountReconciled(it) if it.finding == Finding::NotApplied => {
                undelivered.remove(&it.mission);
            }
            Event::MissionEnded(it)
                if undelivered.contains_key(&it.mission)
                    && it.ending != checkrein_events::event::Ending::Unknown
                    && self
                        .missions
                        .get(disk, &it.mission.0)?
                        .is_some_and(|row| row.turns.is_empty()) =>
            {
                undelivered.remove(&it.mission);
            }
            _ => {}
        }
        Ok(())
    }
}
