//! Finding the work whose content has reached an age.

use std::ops::Bound;

use checkrein_events::event::task_of_agent;
use checkrein_events::store::Detail;
use checkrein_events::{Result, Subject, Timestamp, codec};

use super::Query;
use super::list::{ROWS_PER_PAGE, id_bytes, position_of};

/// Where a search for old work has got to.
#[derive(Debug, Clone, Default)]
pub struct AgeCursor {
    /// Missions, then other short work, then tasks.
    table: u8,
    before: Option<Vec<u8>>,
}

impl Query<'_> {
    /// Some of the work that is not erased and has had no event since `time`, and where to go on if there may be more.
    ///
    /// The host's actors are never among it, since their content is their state.
    pub fn quiet_since(
        &self,
        time: Timestamp,
        from: &AgeCursor,
    ) -> Result<(Vec<Subject>, Option<AgeCursor>)> {
        let (rows, disk) = (self.rows, self.rows.disk.as_ref());
        let end = from.before.as_deref().map_or(Bound::Unbounded, Bound::Excluded);
        // Each key has its work, and the position of that work's latest event if it may be old enough.
        let mut page = Vec::new();
        match from.table {
            0 => {
                for (key, row) in rows.missions.last(disk, end, ROWS_PER_PAGE)? {
                    let latest = row.mission_version.max(row.run_version).max(row.stop_version);
                    let mission = Subject::Mission(checkrein_events::MissionId(id_bytes(&key)));
                    // A task's missions go with their task.
                    let is_old = row.proposed_at < time
                        && row.agent.as_ref().and_then(task_of_agent).is_none();
                    page.push((
                        key,
                        is_old.then_some((mission, latest.max(row.reconciled.unwrap_or(0)))),
                    ));
                }
            }
            1 => {
                for (key, row) in rows.short.last(disk, end, ROWS_PER_PAGE)? {
                    let subject = codec::decode(&key).ok().filter(|_| row.opened_at < time);
                    page.push((key, subject.map(|it| (it, row.version))));
                }
            }
            _ => {
                for (key, task) in rows.tasks.last(disk, end, ROWS_PER_PAGE)? {
                    let id = position_of(&key);
                    let latest = task.messages.last().map_or(id, |it| it.position);
                    page.push((key, task.is_over().then_some((Subject::Task(id), latest))));
                }
            }
        }
        let mut old = Vec::new();
        for &(subject, latest) in page.iter().filter_map(|(_, it)| it.as_ref()) {
            if rows.erasure(subject)?.is_none()
                && self.record(latest, Detail::Records)?.envelope.time < time
            {
                old.push(subject);
            }
        }
        let next = match page.pop().filter(|_| page.len() + 1 == ROWS_PER_PAGE) {
            Some((key, _)) => Some(AgeCursor { table: from.table, before: Some(key) }),
            None => (from.table < 2).then_some(AgeCursor { table: from.table + 1, before: None }),
        };
        Ok((old, next))
    }
}
