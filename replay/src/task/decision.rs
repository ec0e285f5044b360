//! The approvals of a held message.

use checkrein_events::event::{MessageDecided, MessageKind, Stage};
use checkrein_events::{Envelope, TaskDecision};

use super::state::{ApprovedTurn, Message, Task, TaskStatus, Tasks, named};
use crate::Rule;
use crate::examine::{Notes, signature};
use crate::findings::require;

impl Tasks {
    pub(super) fn decide(&mut self, at: &Envelope, event: &MessageDecided, out: &mut Notes) {
        let MessageDecided { message: position, stage, approved, signed, mission, .. } = *event;
        let Some(task) = named(&mut self.all, event.task, out) else { return };
        let Some(mut message) = task.held.take_if(|held| held.position == position) else {
            let fault = format!("event {position} is not the message that the task holds");
            return out.flag(Rule::TaskApproval, fault);
        };
        task.check_standing(&self.authority, at, out);
        task.check_deadline(at, out);
        signature(
            &signed,
            &TaskDecision { log: at.log, message: message.hash, stage, approved },
            out,
        );
        let (decider, name) = match stage {
            Stage::Delivery => (task.sender(message.kind), "delivery"),
            Stage::Execution => (&task.terms.worker, "execution"),
        };
        require!(
            out,
            signed.key == decider.owner,
            TaskApproval,
            "key {} decided its {name}, which is for the owner of `{}`",
            signed.key.fingerprint(),
            decider.agent
        );
        let by_person = task.asked_by_person(at);
        require!(out, by_person, TaskApproval, "neither an owner nor an operator handed it in");
        let awaited = message.awaited.contains(&stage);
        require!(out, awaited, TaskApproval, "the message awaits no decision on its {name}");
        let releases = approved && stage == Stage::Execution && message.mission.is_some();
        let own = mission.map(|(approval, by)| by.key == signed.key && by.covers(&approval));
        require!(
            out,
            own == releases.then_some(true),
            TaskApproval,
            "an approval of a turn's execution, and nothing else, carries its signer's approval of the mission"
        );
        if !approved {
            return;
        }
        message.awaited.retain(|it| *it != stage);
        message.release = message.release.or(mission);
        if message.awaited.is_empty() {
            let signed = message.release;
            self.released = message.mission.map(|mission| ApprovedTurn { mission, signed });
            task.deliver(message);
        } else {
            task.held = Some(message);
        }
    }
}

impl Task {
    fn deliver(&mut self, message: Message) {
        match message.kind {
            MessageKind::Question => {
                (self.question, self.question_open) = (Some(message.event_id), true);
            }
            MessageKind::Result => {
                self.status = TaskStatus::ResultReady(message.position, message.hash)
            }
            MessageKind::Failure => self.status = TaskStatus::Failed,
            _ if message.mission.is_some() => {
                (self.turn, self.turn_ended, self.question_open) = (Some(message), false, false);
            }
            // Progress and a repeated turn change nothing.
            _ => {}
        }
    }
}
