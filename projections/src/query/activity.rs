//! All kinds of work and the refusals in one list, newest first.
//!
//! Each kind has a table of its own, so a page merges the tables by time, and its cursor has a place in each.

use std::collections::VecDeque;
use std::ops::Bound;
use std::path::Path;
use std::sync::Arc;

use checkrein_events::store::Detail;
use checkrein_events::{
    Error, MissionId, Name, ReceiptId, ResearchId, Result, SessionId, Stream, Subject, Timestamp,
};

use super::list::{id_bytes, position_of};
use super::missions::Depth;
use super::short::OfKind;
use super::{Page, Query};
use crate::rows::{RefusalRow, subject_key};
use crate::task::Task;
use crate::view::ActivityKind as Kind;
use crate::view::{
    Activity, ActivityDetail, ActivityFilter, ActivityOutcome, MissionState, SessionView,
    TaskStatus,
};

const KINDS: [Kind; 6] =
    [Kind::ToolCall, Kind::Mission, Kind::Research, Kind::Refusal, Kind::Session, Kind::Task];
/// A page looks at no more rows than this, however few match.
const ROWS_PER_PAGE: usize = 128;
/// The setting in which the adapters that act on a folder have it.
const FOLDER_SETTING: &str = "dir";

/// A row that has not been looked into yet. Its key is an id, or else a position.
#[derive(Clone)]
struct Candidate {
    key: u128,
    time: Timestamp,
    /// Whether the row alone shows that the filter does not admit it.
    is_ruled_out: bool,
}

/// For each kind, the key at which its table goes on, or `None` once that has ended.
fn read_cursor(cursor: Option<&str>) -> Result<Vec<Option<u128>>> {
    let Some(cursor) = cursor else { return Ok(vec![Some(u128::MAX); KINDS.len()]) };
    let place = |text: &str| match text {
        "" => Some(None),
        _ => u128::from_str_radix(text, 16).ok().map(Some),
    };
    let places: Option<Vec<_>> = cursor.split('.').map(place).collect();
    places.filter(|it| it.len() == KINDS.len()).ok_or_else(|| {
        Error::input("bad_cursor", "that is no place in this list", "Give the `next` of a page.")
    })
}

fn write_cursor(tables: &[VecDeque<Candidate>]) -> Option<String> {
    let place = |rows: &VecDeque<Candidate>| {
        rows.front().map(|it| format!("{:x}", it.key)).unwrap_or_default()
    };
    let goes_on = tables.iter().any(|rows| !rows.is_empty());
    goes_on.then(|| Vec::from_iter(tables.iter().map(place)).join("."))
}

fn is_in_project(folder: &str, wanted: &str) -> bool {
    match wanted.contains('/') {
        true => Path::new(folder).starts_with(wanted),
        false => Path::new(folder).iter().any(|name| name.eq_ignore_ascii_case(wanted)),
    }
}

impl ActivityFilter {
    fn admits(&self, entry: &Activity) -> bool {
        let is_for = |wanted: &Name| match &entry.detail {
            ActivityDetail::Task(task) => [&task.from, &task.to].contains(&wanted),
            _ => entry.agent.as_ref() == Some(wanted),
        };
        let is_on = |wanted: &Name| match &entry.detail {
            ActivityDetail::Research(it) => it.reads.iter().any(|read| read.account == *wanted),
            _ => entry.account.as_ref() == Some(wanted),
        };
        let is_in = |wanted| entry.project.as_deref().is_some_and(|it| is_in_project(it, wanted));
        self.agent.as_ref().is_none_or(is_for)
            && self.account.as_ref().is_none_or(is_on)
            && self.project.as_deref().is_none_or(is_in)
            && self.outcome.is_none_or(|wanted| wanted == entry.outcome)
    }

    /// Whether any entry of `kind` could match, so that the other tables need not be read.
    fn could_admit(&self, kind: Kind) -> bool {
        let lacks_account = matches!(kind, Kind::ToolCall | Kind::Session);
        self.kind.is_none_or(|wanted| wanted == kind) && !(lacks_account && self.account.is_some())
    }
}

impl Query<'_> {
    /// A page of all that `filter` admits.
    pub fn activity(
        &self,
        filter: &ActivityFilter,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Page<Activity>> {
        let mut tables = Vec::new();
        for (kind, from) in KINDS.into_iter().zip(read_cursor(before)?) {
            let from = from.filter(|_| filter.could_admit(kind));
            let rows = from.map_or(Ok(Vec::new()), |from| self.candidates(kind, from, filter))?;
            // A table is in the order of time, so it has nothing more after its first row that is too old.
            // Only a refusal can have come again since.
            let is_recent = |it: &Candidate| {
                kind == Kind::Refusal || filter.since.is_none_or(|since| it.time >= since)
            };
            tables.push(VecDeque::from_iter(rows.into_iter().take_while(is_recent)));
        }
        let mut items = Vec::new();
        for _ in 0..ROWS_PER_PAGE {
            // Of several rows of one millisecond, the one whose kind is named first comes first.
            let newest = KINDS
                .iter()
                .zip(&mut tables)
                .rev()
                .max_by_key(|it| it.1.front().map(|row| row.time));
            let Some((kind, row)) =
                newest.and_then(|(kind, rows)| Some((*kind, rows.pop_front()?)))
            else {
                break;
            };
            if !row.is_ruled_out && filter.until.is_none_or(|until| row.time < until) {
                items.extend(self.entry(kind, &row)?.filter(|entry| filter.admits(entry)));
            }
            if items.len() >= limit || self.is_spent() {
                break;
            }
        }
        Ok(Page { items, next: write_cursor(&tables) })
    }

    /// The rows of `kind` from the key `from` back. There is one more than a page looks at, which the cursor can name.
    fn candidates(
        &self,
        kind: Kind,
        from: u128,
        filter: &ActivityFilter,
    ) -> Result<Vec<Candidate>> {
        let (disk, count) = (self.rows.disk.as_ref(), ROWS_PER_PAGE + 1);
        let of_id = |key: &[u8], time, agent: &Option<Name>| Candidate {
            key: u128::from_be_bytes(id_bytes(key)),
            time,
            is_ruled_out: filter.agent.is_some() && filter.agent != *agent,
        };
        let of_position = |key: &[u8], time| Candidate {
            key: position_of(key).into(),
            time,
            is_ruled_out: false,
        };
        // An id begins with the time at which it was made, so the work that is too new need not be read.
        let too_new = filter.until.and_then(|it| u128::try_from(it.0).ok()?.checked_mul(1 << 80));
        let id = from.min(too_new.unwrap_or(from)).to_be_bytes();
        let position = u64::try_from(from).unwrap_or(u64::MAX).to_be_bytes();
        let short = |subject: OfKind| {
            let [start, end] = [[0; 16], id].map(|id| subject_key(subject(id)));
            let rows = self.rows.short.last_between(disk, &start, Bound::Included(&end), count)?;
            Ok(rows.iter().map(|(key, row)| of_id(key, row.opened_at, &row.agent)).collect())
        };
        match kind {
            Kind::Mission => {
                let rows = self.rows.missions.last(disk, Bound::Included(&id), count)?;
                Ok(rows.iter().map(|(key, row)| of_id(key, row.proposed_at, &row.agent)).collect())
            }
            Kind::ToolCall => short(|id| Subject::ToolCall(ReceiptId(id))),
            Kind::Session => short(|id| Subject::Session(SessionId(id))),
            Kind::Research => short(|id| Subject::Research(ResearchId(id))),
            Kind::Task => {
                let rows = self.rows.tasks.last(disk, Bound::Included(&position), count)?;
                Ok(rows.iter().map(|(key, task)| of_position(key, task.enrolled_at)).collect())
            }
            Kind::Refusal => {
                let rows = self.rows.refusals.last(disk, Bound::Included(&position), count)?;
                let candidate = |(key, row): &(Vec<u8>, Arc<RefusalRow>)| {
                    let first_came = self.record(position_of(key), Detail::Records)?.envelope.time;
                    let is_ruled_out = filter.since.is_some_and(|since| row.latest < since);
                    Ok(Candidate { is_ruled_out, ..of_position(key, first_came) })
                };
                rows.iter().map(candidate).collect()
            }
        }
    }

    fn entry(&self, kind: Kind, row: &Candidate) -> Result<Option<Activity>> {
        let (id, position) = (row.key.to_be_bytes(), row.key as u64);
        let entry = |agent: Option<&Name>, outcome, detail| Activity {
            began_at: row.time,
            agent: agent.cloned(),
            account: None,
            project: None,
            outcome,
            detail,
        };
        Ok(Some(match kind {
            Kind::Mission => {
                let Some(row) = self.mission_row(MissionId(id))? else { return Ok(None) };
                let mission = self.mission_view(&row, Depth::Outline)?;
                let session = row.relayed.and_then(|it| it.session).map(|it| self.session(it));
                let project = match session.transpose()?.flatten() {
                    Some(session) => self.project_of(&session)?,
                    None => self.folder_of(&row.account)?,
                };
                let (outcome, detail) =
                    (mission.state.into(), ActivityDetail::Mission(mission.into()));
                Activity {
                    account: Some(row.account.clone()),
                    project,
                    ..entry(row.agent.as_ref(), outcome, detail)
                }
            }
            Kind::ToolCall => {
                let Some(call) = self.tool_call(ReceiptId(id))? else { return Ok(None) };
                let (agent, project) = (call.agent.clone(), call.folder.clone());
                let is_open =
                    |session| self.rows.summary.open.contains_key(&Stream::Session(session));
                let is_running = call.awaits_report() && call.session.is_some_and(is_open);
                let outcome = if is_running { ActivityOutcome::Running } else { (&call).into() };
                Activity {
                    project,
                    ..entry(Some(&agent), outcome, ActivityDetail::ToolCall(call.into()))
                }
            }
            Kind::Session => {
                let Some(session) = self.session(SessionId(id))? else { return Ok(None) };
                let (agent, project) = (session.agent.clone(), self.project_of(&session)?);
                Activity {
                    project,
                    ..entry(
                        Some(&agent),
                        (&session).into(),
                        ActivityDetail::Session(session.into()),
                    )
                }
            }
            Kind::Research => {
                let Some(research) = self.research_view(id, false)? else { return Ok(None) };
                let agent = research.agent.clone();
                entry(agent.as_ref(), (&research).into(), ActivityDetail::Research(research.into()))
            }
            Kind::Task => {
                let Some(task) = self.task(position)? else { return Ok(None) };
                let [asker, worker] = task.parties().map(|party| &party.agent);
                let detail = ActivityDetail::Task(task.outline());
                Activity {
                    account: Some(worker.clone()),
                    ..entry(Some(asker), self.outcome_of(&task)?, detail)
                }
            }
            Kind::Refusal => {
                let row =
                    self.rows.refusals.get(self.rows.disk.as_ref(), &position.to_be_bytes())?;
                let Some(refused) = row.map(|row| self.refusal(position, &row)).transpose()? else {
                    return Ok(None);
                };
                let (agent, account) = (refused.agent.clone(), refused.account.clone());
                let project = account.as_ref().map_or(Ok(None), |it| self.folder_of(it))?;
                Activity {
                    account,
                    project,
                    ..entry(
                        agent.as_ref(),
                        ActivityOutcome::Refused,
                        ActivityDetail::Refusal(refused),
                    )
                }
            }
        }))
    }

    fn folder_of(&self, account: &Name) -> Result<Option<String>> {
        Ok(self.account(account)?.and_then(|mut it| it.settings.remove(FOLDER_SETTING)))
    }

    /// A session that takes no snapshots names its folder only in its calls.
    fn project_of(&self, session: &SessionView) -> Result<Option<String>> {
        if let Some(snapshot) = session.snapshots.first() {
            return Ok(snapshot.folder.clone());
        }
        let latest = self.calls_of(session.session, None, 1)?.pop().map(|it| self.tool_call(it));
        Ok(latest.transpose()?.flatten().and_then(|call| call.folder))
    }

    /// A task that is not over stands as its latest turn does.
    fn outcome_of(&self, task: &Task) -> Result<ActivityOutcome> {
        let latest = task.missions().last().map(|(_, mission)| self.mission_row(mission));
        let latest = latest.transpose()?.flatten().map(|row| (row.state(self.now), row.reconciled));
        Ok(match (task.status(), latest) {
            (_, Some((MissionState::Unknown, None))) => ActivityOutcome::Unknown,
            (TaskStatus::Accepted, _) => ActivityOutcome::Succeeded,
            (TaskStatus::Cancelled, _) => ActivityOutcome::Stopped,
            (TaskStatus::Failed, _) | (_, Some((MissionState::Failed, _))) => {
                ActivityOutcome::Failed
            }
            (_, Some((MissionState::Running, _))) => ActivityOutcome::Running,
            _ => ActivityOutcome::Waiting,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_project_is_named_by_its_path_or_by_one_whole_name() {
        for (wanted, matches) in [
            ("/srv/shop", true),
            ("/srv/", true),
            ("Shop", true),
            ("/srv/sho", false),
            ("sho", false),
        ] {
            assert_eq!(is_in_project("/srv/shop/web", wanted), matches, "{wanted}");
        }
    }

    #[test]
    fn a_cursor_that_no_page_gave_is_refused() {
        for cursor in ["", "1.2", "......", "x.....", &format!("{}.....", "f".repeat(33))] {
            assert_eq!(read_cursor(Some(cursor)).unwrap_err().code, "bad_cursor", "{cursor}");
        }
    }
}
