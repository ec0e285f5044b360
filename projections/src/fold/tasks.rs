//! The rows of tasks, and the indexes that keep a finished task out of memory.

use checkrein_events::{Event, Record, Result, Subject};

use crate::Projections;
use crate::task::{OpenTask, Task, delivery_key};

impl Projections {
    pub(super) fn fold_tasks(&mut self, record: &Record) -> Result<()> {
        let (position, disk) = (record.envelope.position, self.disk.as_ref());
        self.summary.tasks_version = position;
        if let Event::OwnerBound(bound) = &record.event {
            self.summary.owners.insert(bound.agent.clone(), (bound.key, position));
        } else if let Some(task) = Task::enrolled_by(record) {
            self.task_names.insert(task.terms.id.as_bytes(), position);
            self.tasks.insert(&position.to_be_bytes(), task);
        }
        let Some(Subject::Task(id)) = record.subject() else { return Ok(()) };
        let Some(task) = self.tasks.get_mut(disk, &id.to_be_bytes())? else { return Ok(()) };
        task.apply(record);

        if let Event::MessageReceived(header) = &record.event {
            self.event_ids.insert(header.event_id.as_bytes(), position);
            self.summary.task_missions.extend(header.mission.map(|mission| (mission, id)));
            if let Some(cursor) = header.cursor {
                let recipient = task.route(header.kind).1.agent.as_str().as_bytes();
                let highest =
                    self.cursors.get(disk, recipient)?.map_or(cursor, |it| cursor.max(*it));
                self.cursors.insert(recipient, highest);
            }
        }
        if let Some(message) = task.messages.iter().find(|it| it.delivered == Some(position)) {
            let recipient = task.route(message.header.kind).1;
            self.deliveries.insert(&delivery_key(recipient.binding, position), id);
        }
        if task.is_over() {
            self.summary.open_tasks.remove(&id);
        } else {
            let open = OpenTask { holds_slot: task.holds_slot(), messages: task.messages.len() };
            self.summary.open_tasks.insert(id, open);
        }
        Ok(())
    }
}
