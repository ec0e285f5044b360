//! Reading tasks and their owners.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::sync::Arc;

use checkrein_events::event::Party;
use checkrein_events::{Name, Position, PublicKey, Result};

use super::list::{ROWS_PER_PAGE, position_of};
use super::{Filter, Page, Query};
use crate::task::{Load, Task, delivery_key};
use crate::view::TaskOutline;

impl Task {
    pub(super) fn outline(&self) -> TaskOutline {
        let [from, to] = self.parties().map(|it| it.agent.clone());
        let (state, enrolled_at, messages) = (self.status(), self.enrolled_at, self.messages.len());
        TaskOutline { task: self.terms.id.clone(), from, to, state, enrolled_at, messages }
    }
}

impl Query<'_> {
    /// Each agent's owner, and the position of that binding.
    pub fn owners(&self) -> &BTreeMap<Name, (PublicKey, Position)> {
        &self.rows.summary.owners
    }

    /// Whether `party`'s agent still has the owner that it had when its task was enrolled.
    pub fn still_binds(&self, party: &Party) -> bool {
        self.owners().get(&party.agent) == Some(&(party.owner, party.binding))
    }

    /// The task that was enrolled at `position`.
    pub fn task(&self, position: Position) -> Result<Option<Arc<Task>>> {
        self.rows.tasks.get(self.rows.disk.as_ref(), &position.to_be_bytes())
    }

    /// The task that has this name.
    pub fn task_named(&self, name: &str) -> Result<Option<Arc<Task>>> {
        let position = self.rows.task_names.get(self.rows.disk.as_ref(), name.as_bytes())?;
        position.map_or(Ok(None), |position| self.task(*position))
    }

    /// Some of the tasks that were enrolled before `end`, newest first. It is empty only if there are none.
    pub fn tasks_before(&self, end: Position, only_open: bool) -> Result<Vec<Arc<Task>>> {
        if only_open {
            let open = self.rows.summary.open_tasks.range(..end).rev().take(ROWS_PER_PAGE);
            return open.filter_map(|(task, _)| self.task(*task).transpose()).collect();
        }
        let (disk, end) = (self.rows.disk.as_ref(), end.to_be_bytes());
        let rows = self.rows.tasks.last(disk, Bound::Excluded(&end), ROWS_PER_PAGE)?;
        Ok(rows.into_iter().map(|(_, task)| task).collect())
    }

    /// Tasks in brief, newest first. Their cursor is the position of an enrolment.
    pub fn task_outlines(
        &self,
        filter: &Filter,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Page<TaskOutline>> {
        let tasks = self
            .tasks_before(before.and_then(|it| it.parse().ok()).unwrap_or(Position::MAX), false)?;
        let outline = |task: &Arc<Task>| {
            let is_party = |name: &Option<Name>| {
                name.as_ref().is_none_or(|name| task.parties().iter().any(|it| it.agent == *name))
            };
            let admitted = is_party(&filter.agent)
                && is_party(&filter.account)
                && filter.admits_time(task.enrolled_at);
            Ok(admitted.then(|| task.outline()))
        };
        self.page_of(&tasks, limit, |task| task.position.to_string(), outline)
    }

    /// The tasks that can still take a turn, or that have a mission which has not ended.
    pub fn live_tasks(&self) -> BTreeSet<Position> {
        let summary = &self.rows.summary;
        let holding = summary.open_tasks.iter().filter(|(_, open)| open.holds_slot);
        holding.map(|(task, _)| task).chain(summary.task_missions.values()).copied().collect()
    }

    /// What the tasks that are not over use up.
    pub fn task_load(&self) -> Load {
        self.rows.summary.open_tasks.values().fold(Load::default(), |load, open| Load {
            tasks: load.tasks + 1,
            slots: load.slots + usize::from(open.holds_slot),
            messages: load.messages + open.messages,
        })
    }

    /// The position of the message that has this event id, in any task that there has ever been.
    pub fn message_with_id(&self, event_id: &str) -> Result<Option<Position>> {
        Ok(self.rows.event_ids.get(self.rows.disk.as_ref(), event_id.as_bytes())?.map(|at| *at))
    }

    /// The first `limit` deliveries after the position `after` to `agent` under its present owner: when, and in which task.
    pub fn deliveries(
        &self,
        agent: &Name,
        after: Position,
        limit: usize,
    ) -> Result<Vec<(Position, Position)>> {
        let Some(&(_, binding)) = self.owners().get(agent) else { return Ok(Vec::new()) };
        let (start, end) = (binding.to_be_bytes(), delivery_key(binding, after));
        let rows = self.rows.deliveries.last_between(
            self.rows.disk.as_ref(),
            &start,
            Bound::Excluded(&end),
            limit,
        )?;
        Ok(rows.iter().map(|(key, task)| (!position_of(key), **task)).collect())
    }

    /// The highest cursor that a message to `agent` came with.
    pub fn transport_cursor(&self, agent: &Name) -> Result<Option<u64>> {
        Ok(self.rows.cursors.get(self.rows.disk.as_ref(), agent.as_str().as_bytes())?.map(|it| *it))
    }
}
