//! Finding what needs a person.

use checkrein_events::event::task_of_agent;
use checkrein_events::store::Detail;
use checkrein_events::{MissionId, Position, ReceiptId, Result, Stream, Timestamp};

use super::{Filter, Page, Query};
use crate::view::{MissionState, Notice, NoticeKind};

const UNTRUSTED_CHARS_MAX: usize = 200;

fn untrusted(text: &str) -> String {
    text.chars().take(UNTRUSTED_CHARS_MAX).collect()
}

fn map_page<T>(
    page: Page<T>,
    notice: impl Fn(T) -> Result<Option<Notice>>,
) -> Result<Page<Notice>> {
    let items =
        page.items.into_iter().filter_map(|it| notice(it).transpose()).collect::<Result<_>>()?;
    Ok(Page { items, next: page.next })
}

impl Query<'_> {
    fn when(&self, position: Position) -> Result<(Position, Timestamp)> {
        Ok((position, self.record(position, Detail::Records)?.envelope.time))
    }

    /// The missions that were proposed after the position `after` and still wait, newest first.
    pub fn mission_notices(&self, after: Position, before: Option<&str>) -> Result<Page<Notice>> {
        let waiting = self.rows.summary.unstarted.at(self.now);
        let rows = match waiting {
            Some(ids) => super::list::indexed_rows(ids, before, MissionId, |id| {
                self.mission_row(MissionId(id))
            })?,
            None => self.mission_rows_before(None, before)?,
        };
        let mut page = self.page_of(
            &rows,
            usize::MAX,
            |(id, _)| id.to_string(),
            |(id, row)| {
                // A task's turn waits for its owners, who hear of it as a task.
                let is_of_task = row.agent.as_ref().and_then(task_of_agent).is_some();
                if row.proposed <= after
                    || is_of_task
                    || row.state(self.now) != MissionState::Proposed
                {
                    return Ok(None);
                }
                let (short, account) = (id.short(), &row.account);
                let text = format!(
                    "Mission {short} on {account} waits for approval. See: checkrein review {short}"
                );
                Ok(Some(Notice {
                    subject: Some(id.to_string()),
                    account: Some(account.clone()),
                    agent: row.agent.clone(),
                    untrusted: self.mission_header(row)?.title.as_deref().map(untrusted),
                    ..Notice::new(
                        NoticeKind::Waiting,
                        (row.proposed, row.proposed_at),
                        "mission",
                        text,
                    )
                }))
            },
        )?;
        page.next.take_if(|_| rows.last().is_some_and(|(_, row)| row.proposed <= after));
        Ok(page)
    }

    /// The tool calls that were made after the position `after` and still wait, newest first.
    pub fn call_notices(&self, after: Position, before: Option<&str>) -> Result<Page<Notice>> {
        let pending = Filter { pending: true, ..Filter::default() };
        map_page(
            self.with(super::Contents::Omitted).tool_calls(&pending, before, usize::MAX)?,
            |call| {
                let (id, agent): (ReceiptId, _) = (call.receipt, call.agent);
                let position = self.rows.version(&Stream::ToolCall(id))?;
                let text = format!(
                    "A tool call of agent {agent} waits for approval. See: checkrein review {}",
                    id.short()
                );
                let notice =
                    Notice::new(NoticeKind::Waiting, self.when(position)?, "tool call", text);
                Ok((position > after).then(|| Notice {
                    subject: Some(id.to_string()),
                    agent: Some(agent),
                    untrusted: Some(untrusted(&call.tool)),
                    ..notice
                }))
            },
        )
    }

    /// The held messages, the quarantines and the stop-all that came after the position `after` and still hold.
    pub fn other_notices(&self, after: Position) -> Result<Vec<Notice>> {
        let (summary, mut notices) = (&self.rows.summary, Vec::new());
        for task in summary.open_tasks.keys().filter_map(|task| self.task(*task).transpose()) {
            let task = task?;
            for message in
                task.messages.iter().filter(|it| it.position > after && !it.awaited().is_empty())
            {
                let (from, to) = task.route(message.header.kind);
                let text = format!(
                    "A message from agent {} to agent {} waits for their owners. See: checkrein inbox",
                    from.agent, to.agent
                );
                let notice =
                    Notice::new(NoticeKind::Waiting, self.when(message.position)?, "task", text);
                notices.push(Notice {
                    agent: Some(from.agent.clone()),
                    untrusted: Some(untrusted(&task.terms.id)),
                    ..notice
                });
            }
        }
        let quarantines = summary.quarantined.values().flat_map(|lanes| lanes.values());
        for &position in quarantines.filter(|it| **it > after) {
            let held = self.with(super::Contents::Omitted).quarantine_at(position)?;
            // A lane's name comes from a step's arguments, which an agent may have written.
            let (account, part) = (held.account, held.lane.as_ref().map_or("", |_| "A lane of "));
            let text = format!(
                "{part}{account} is quarantined: {}. See: checkrein quarantine",
                held.reason
            );
            let notice =
                Notice::new(NoticeKind::Quarantined, (position, held.since), "account", text);
            notices.push(Notice {
                subject: Some(account.to_string()),
                account: Some(account),
                untrusted: held.lane,
                ..notice
            });
        }
        if let Some(stop) =
            summary.last_stop_all.filter(|it| summary.dispatch_stopped && *it > after)
        {
            let by = self
                .record(stop, Detail::Records)?
                .envelope
                .by
                .as_ref()
                .map(|by| format!(" by {by}"));
            let text = format!(
                "Everything was stopped{}. Nothing starts until: checkrein resume",
                by.unwrap_or_default()
            );
            notices.push(Notice::new(NoticeKind::Halted, self.when(stop)?, "dispatch", text));
        }
        Ok(notices)
    }
}
