//! Taking in a message.

use checkrein_events::event::{MessageKind, MessageReceived, Stage, task_agent};
use checkrein_events::{Envelope, Hash, MissionId, Principal};

use super::state::{Message, NameHash, Task, TaskStatus, Tasks, asked_by, is_requesters, named};
use crate::examine::Notes;
use crate::findings::require;

/// How the event id of a runtime's reply begins. The id of the mission follows.
pub(crate) const RUNTIME: &str = "runtime:";

impl Tasks {
    /// `proposed` is the task's mission that the event before it proposed.
    pub(super) fn receive(
        &mut self,
        at: &Envelope,
        hash: Hash,
        event: &MessageReceived,
        proposed: Option<MissionId>,
        out: &mut Notes,
    ) {
        let (kind, event_id) = (event.kind, NameHash::of(&event.event_id));
        require!(out, self.event_ids.insert(event_id), Message, "its event id was used before");
        let own = proposed.filter(|it| self.missions.get(it) == Some(&event.task));
        let paired = event.mission.is_none_or(|it| own == Some(it));
        require!(out, paired, Message, "its mission was not proposed with it, for this task");
        let Some(task) = named(&mut self.all, event.task, out) else { return };
        task.check_standing(&self.authority, at, out);
        task.check_sender(at, event, out);
        task.check_place(event, out);
        task.count_message(event, out);
        if kind == MessageKind::Cancel {
            (task.status, task.held) = (TaskStatus::Cancelled, None);
            return;
        }
        task.check_deadline(at, out);
        let awaited = [Some(Stage::Delivery), is_requesters(kind).then_some(Stage::Execution)];
        let message = Message {
            position: at.position,
            hash,
            kind,
            event_id,
            turn_id: NameHash::of(&event.turn_id),
            mission: event.mission,
            awaited: awaited.into_iter().flatten().collect(),
            release: None,
        };
        let alone = task.held.replace(message).is_none();
        require!(out, alone, Message, "an earlier message is still held");
    }
}

impl Task {
    fn check_sender(&self, at: &Envelope, event: &MessageReceived, out: &mut Notes) {
        let Some(mission) = event.event_id.strip_prefix(RUNTIME) else {
            let sender = self.sender(event.kind);
            require!(out, asked_by(at, sender), Message, "`{}` did not send it", sender.agent);
            return;
        };
        let ended = self.turn.as_ref().and_then(|turn| turn.mission).filter(|_| self.turn_ended);
        require!(
            out,
            at.by == Some(Principal::Agent(task_agent(event.task)))
                && !is_requesters(event.kind)
                && ended.is_some_and(|it| it.to_string() == mission),
            Message,
            "it claims to be a runtime's reply, but is not that of the turn that has ended"
        );
    }

    /// Checks that the conversation has a place for it.
    fn check_place(&self, event: &MessageReceived, out: &mut Notes) {
        let (turn_id, reply_to) =
            (NameHash::of(&event.turn_id), event.in_reply_to.as_deref().map(NameHash::of));
        let new_turn = matches!(event.kind, MessageKind::Request | MessageKind::Answer)
            && !self.turn_ids.contains(&turn_id);
        let fits = event.mission.is_some() == new_turn;
        require!(out, fits, Message, "a new turn, and nothing else, comes with a mission");
        let (in_place, fault) = match event.kind {
            MessageKind::Cancel => return,
            MessageKind::CancelObserved => (false, "a peer's word that it has stopped was taken"),
            _ if matches!(self.status, TaskStatus::ResultReady(..)) => {
                (false, "the task already has its result")
            }
            _ if is_requesters(event.kind) && !new_turn => return,
            MessageKind::Request => {
                (!self.question_open, "the request came while a question was open")
            }
            MessageKind::Answer => (
                reply_to.is_some() && reply_to == self.question,
                "the answer does not name the latest question",
            ),
            MessageKind::Question
            | MessageKind::Progress
            | MessageKind::Result
            | MessageKind::Failure => (
                self.turn
                    .as_ref()
                    .filter(|_| !self.question_open)
                    .is_some_and(|turn| (turn.turn_id, Some(turn.event_id)) == (turn_id, reply_to)),
                "it does not name a turn that the worker has",
            ),
        };
        require!(out, in_place, Message, "{fault}");
    }

    /// Counts it in its sender's sequence and against the budget.
    fn count_message(&mut self, event: &MessageReceived, out: &mut Notes) {
        let sent = &mut self.sent[usize::from(!is_requesters(event.kind))];
        let (seq, next) = (event.seq, std::mem::replace(sent, event.seq).saturating_add(1));
        require!(out, seq == next, Message, "message {seq} came where message {next} belongs");
        let budget = self.terms.budget;
        if event.mission.is_some() {
            self.turn_ids.insert(NameHash::of(&event.turn_id));
            let (within, most) = (self.turn_ids.len() <= budget.turns as usize, budget.turns);
            require!(out, within, Budget, "the task exceeds its budget of {most} turns");
        }
        let (spent, most, what) = match event.kind {
            MessageKind::Cancel => return,
            MessageKind::Progress => (&mut self.progress, budget.progress, "reports of progress"),
            _ => (&mut self.messages, budget.messages, "messages"),
        };
        *spent += 1;
        let within = *spent <= u64::from(most);
        require!(out, within, Budget, "the task exceeds its budget of {most} {what}");
    }
}
