//! Which messages, decisions and acceptances a task takes. A refusal changes nothing.

use checkrein_events::event::{CancelCause, MessageKind, Stage, TaskBudget};
use checkrein_events::{Error, Position, PublicKey, Result, Timestamp};
use checkrein_projections::task::{Load, Message, Task, begins_turn};
use checkrein_projections::view::{MessageState, TaskStatus, TaskWait, word};

use super::envelope::Envelope;
use super::{TaskInput, reply};
use crate::setup::TaskLimits;

/// How far one of a task's missions has got.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Execution {
    Proposed,
    /// It is approved, and has not been started.
    Released,
    /// Its time ran out before it was started. Only the clock holds it back.
    Expired,
    Running,
    Succeeded,
    /// It ended with no reply, and nothing about it is in doubt.
    Fruitless,
    /// The worker is quarantined because of it.
    Uncertain,
}

/// What a task fixed for its worker.
pub(crate) struct Brief {
    pub input: TaskInput,
    /// It covers the task's name, parties and budget too.
    pub digest: String,
}

/// A task, with all else that a decision on it rests on.
pub(crate) struct Situation<'a> {
    pub task: &'a Task,
    pub limits: &'a TaskLimits,
    /// What all the tasks that are not over use up.
    pub load: Load,
    /// Both of its agents still have the owners that they had.
    pub still_bound: bool,
    pub grants_live: bool,
    /// That of the active turn.
    pub execution: Option<Execution>,
    pub uncertain: bool,
    pub now: Timestamp,
}

/// What to do with a message that is not refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Intake {
    /// It is already there.
    Duplicate,
    Record,
    /// Record it, and propose a mission for it.
    NewTurn,
}

fn refuse<T>(code: &'static str, message: impl Into<String>, hint: impl Into<String>) -> Result<T> {
    Err(Error::refused(code, message, hint))
}

fn at_capacity<T>(what: String, setting: &str) -> Result<T> {
    refuse(
        "at_capacity",
        what,
        format!(
            "Accept or cancel some tasks. An operator can raise `{setting}` under [tasks] in config.toml."
        ),
    )
}

/// Whether another task may be enrolled with `budget`.
pub(crate) fn admit(load: Load, budget: TaskBudget, limits: &TaskLimits) -> Result<()> {
    let most = limits.budget;
    let parts = [
        ("turns", budget.turns.into(), most.turns.into()),
        ("messages", budget.messages.into(), most.messages.into()),
        ("progress", budget.progress.into(), most.progress.into()),
        ("duration_ms", budget.duration_ms, most.duration_ms),
    ];
    if let Some((name, _, most)) =
        parts.into_iter().find(|(_, given, most)| !(1..=*most).contains(given))
    {
        let hint = "Correct it, or leave it out. An operator can raise the limits under [tasks] in config.toml.";
        return Err(Error::input("bad_budget", format!("`{name}` must be from 1 to {most}"), hint)
            .within(format!("budget.{name}")));
    }
    if load.tasks >= limits.retained {
        return at_capacity(
            format!("{} tasks are not over, which is the limit", limits.retained),
            "retained",
        );
    }
    if load.slots >= limits.unfinished {
        return at_capacity(
            format!("{} tasks are unfinished, which is the limit", limits.unfinished),
            "unfinished",
        );
    }
    Ok(())
}

impl Situation<'_> {
    fn authority_lost(&self) -> Option<CancelCause> {
        (!self.still_bound)
            .then_some(CancelCause::OwnerChanged)
            .or((!self.grants_live).then_some(CancelCause::GrantEnded))
    }

    /// Why the task must be cancelled now, if it must.
    pub fn lapse(&self) -> Option<CancelCause> {
        let overdue = (self.now >= self.task.terms.deadline).then_some(CancelCause::Deadline);
        self.authority_lost().or(overdue).filter(|_| self.task.holds_slot())
    }

    fn check_standing(&self) -> Result<()> {
        let (id, hint) = (&self.task.terms.id, "Delegate a new task if the work is still wanted.");
        match self.authority_lost() {
            Some(CancelCause::OwnerChanged) => {
                refuse("owner_changed", format!("an agent of task {id} has been bound again"), hint)
            }
            Some(_) => refuse(
                "grant_ended",
                format!("a grant of task {id} was revoked or has expired"),
                hint,
            ),
            None if self.task.is_over() => {
                refuse("task_over", format!("task {id} is {}", word(&self.task.status())), hint)
            }
            None => Ok(()),
        }
    }

    fn check_moving(&self) -> Result<()> {
        let id = &self.task.terms.id;
        if self.now >= self.task.terms.deadline {
            refuse(
                "task_expired",
                format!("the time of task {id} ran out at {}", self.task.terms.deadline),
                "Delegate a new task.",
            )
        } else if self.uncertain {
            refuse(
                "task_uncertain",
                format!("what became of a turn of task {id} is unknown"),
                self.next(),
            )
        } else {
            Ok(())
        }
    }

    /// Whether the active turn is over, and has left no reply that could still be delivered.
    fn is_stalled(&self) -> bool {
        let reply =
            self.task.active_turn().and_then(|turn| turn.header.mission).map(reply::event_id);
        let rejected = self.task.messages.iter().any(|it| {
            Some(&it.header.event_id) == reply.as_ref() && it.state == MessageState::Rejected
        });
        self.task.holds_slot()
            && self.task.open_question().is_none()
            && (rejected || self.execution == Some(Execution::Fruitless))
    }

    /// Whether the runtime has replied to the active turn, and no message has been made of that.
    fn has_reply(&self) -> bool {
        let mission = self.task.active_turn().and_then(|turn| turn.header.mission);
        self.execution == Some(Execution::Succeeded)
            && self.awaits_worker()
            && mission
                .map(reply::event_id)
                .is_some_and(|id| self.task.messages.iter().all(|it| it.header.event_id != id))
    }

    /// Why the runtime's reply will not be taken in, if there is one that will not.
    fn reply_refused(&self) -> Option<Error> {
        self.check_room(MessageKind::Result, Intake::Record).err().filter(|_| self.has_reply())
    }

    /// Whether a message is now to be made of the runtime's reply.
    pub fn reply_is_due(&self) -> bool {
        self.has_reply() && self.task.held().is_none() && self.reply_refused().is_none()
    }

    /// Whether the mission of `message` is to be stopped for good. This writer started at `epoch`.
    pub fn is_unwanted(&self, message: &Message, execution: Execution, epoch: Position) -> bool {
        let is_active = self.task.active_turn().is_some_and(|it| it.position == message.position);
        let wanted = self.task.holds_slot() && (is_active || message.state == MessageState::Held);
        match execution {
            Execution::Proposed | Execution::Running => !wanted,
            // A restart resumes no mission.
            Execution::Released => !wanted || message.delivered < Some(epoch),
            Execution::Expired => true,
            Execution::Succeeded | Execution::Fruitless | Execution::Uncertain => false,
        }
    }

    pub fn waiting(&self) -> Option<TaskWait> {
        let failed = self.is_stalled() || self.reply_refused().is_some();
        self.task.waiting.or((failed && self.task.held().is_none()).then_some(TaskWait::Failure))
    }

    /// Whether the worker may speak.
    fn awaits_worker(&self) -> bool {
        self.task.holds_slot()
            && self.task.active_turn().is_some()
            && self.task.open_question().is_none()
    }

    /// If a message already has this event id, `repeats` says whether it is this very one. `same_turn` has its turn id.
    pub fn receive(
        &self,
        brief: &Brief,
        envelope: &Envelope,
        repeats: Option<bool>,
        same_turn: Option<&Envelope>,
    ) -> Result<Intake> {
        let (task, kind) = (self.task, envelope.kind);
        self.check_standing()?;
        if (envelope.input_version, envelope.input_digest.as_str(), envelope.generation)
            != (1, brief.digest.as_str(), task.generation())
        {
            return refuse(
                "stale_message",
                "the message's input version, digest or generation is not the task's",
                "Read the task again.",
            );
        }
        if kind != MessageKind::Cancel {
            self.check_moving()?;
        }
        match repeats {
            Some(true) => return Ok(Intake::Duplicate),
            Some(false) => {
                return refuse(
                    "event_conflict",
                    format!("the event id {} was used for other content", envelope.event_id),
                    "Repeat that message exactly, or use a new id.",
                );
            }
            None => {}
        }
        if kind == MessageKind::CancelObserved {
            return refuse(
                "not_evidence",
                "a peer's word that it has stopped is no evidence",
                "Checkrein observes that itself.",
            );
        }
        if kind != MessageKind::Cancel && task.held().is_some() {
            return refuse(
                "message_held",
                "an earlier message of this task waits for approval",
                "Send this once that is decided.",
            );
        }
        if envelope.seq != task.next_seq(kind) {
            return refuse(
                "out_of_sequence",
                format!("the sender's next `seq` is {}, not {}", task.next_seq(kind), envelope.seq),
                "Send messages in order. None is kept for later.",
            );
        }
        let intake = match kind {
            MessageKind::Cancel => Intake::Record,
            _ if begins_turn(kind) => self.check_turn(&brief.input, envelope, same_turn)?,
            _ => self.check_reply(&brief.input, envelope).map(|()| Intake::Record)?,
        };
        self.check_room(kind, intake).map(|()| intake)
    }

    fn check_turn(
        &self,
        input: &TaskInput,
        envelope: &Envelope,
        same_turn: Option<&Envelope>,
    ) -> Result<Intake> {
        let task = self.task;
        let question =
            task.last_applied(|kind| kind == MessageKind::Question).map(|it| &it.header.event_id);
        let out_of_turn = |message| refuse("out_of_turn", message, self.next());
        match (same_turn, envelope.kind) {
            _ if task.status() == TaskStatus::ResultReady => out_of_turn("the task has its result"),
            (Some(known), _) if known.is_same_turn(envelope) => Ok(Intake::Record),
            (Some(_), _) => refuse(
                "turn_conflict",
                format!("the turn id {} was used for other content", envelope.turn_id),
                "Use a new turn id.",
            ),
            (None, MessageKind::Request) if envelope.payload.input.as_ref() != Some(input) => {
                refuse(
                    "input_changed",
                    "the request's input is not the one that the task fixed",
                    "Delegate a new task for other input.",
                )
            }
            (None, MessageKind::Request) if task.active_turn().is_none() || self.is_stalled() => {
                Ok(Intake::NewTurn)
            }
            (None, MessageKind::Request) => out_of_turn("the worker already has the request"),
            (None, _)
                if question == envelope.in_reply_to.as_ref()
                    && (task.open_question().is_some() || self.is_stalled()) =>
            {
                Ok(Intake::NewTurn)
            }
            (None, _) => out_of_turn("the answer does not name the open question"),
        }
    }

    fn check_reply(&self, input: &TaskInput, envelope: &Envelope) -> Result<()> {
        let active = self
            .task
            .active_turn()
            .filter(|_| self.awaits_worker())
            .map(|it| (Some(&it.header.event_id), &it.header.turn_id));
        if active != Some((envelope.in_reply_to.as_ref(), &envelope.turn_id)) {
            return refuse(
                "out_of_turn",
                "the message does not name a turn that the worker has now",
                self.next(),
            );
        }
        match reply::foreign_evidence(&envelope.payload, input) {
            Some(id) => refuse(
                "foreign_evidence",
                format!("the task has no excerpt {id}"),
                "Name only the task's own excerpts.",
            ),
            None => Ok(()),
        }
    }

    fn check_room(&self, kind: MessageKind, intake: Intake) -> Result<()> {
        let ([turns, messages, progress], budget) = (self.task.spent(), self.task.terms.budget);
        let spent = match kind {
            _ if intake == Intake::NewTurn && turns >= budget.turns => {
                Some((budget.turns, "turns"))
            }
            MessageKind::Cancel => None,
            MessageKind::Progress => {
                (progress >= budget.progress).then_some((budget.progress, "reports of progress"))
            }
            _ => (messages >= budget.messages).then_some((budget.messages, "messages")),
        };
        match spent {
            Some((most, what)) => refuse(
                "task_budget",
                format!("the task has had its {most} {what}"),
                "It can still be cancelled.",
            ),
            None if self.load.messages >= self.limits.records => at_capacity(
                format!(
                    "the tasks that are not over hold {} messages, which is the limit",
                    self.limits.records
                ),
                "records",
            ),
            None => Ok(()),
        }
    }

    /// Whether `signer` may now decide `stage` of `message`.
    pub fn check_decision(&self, message: &Message, stage: Stage, signer: PublicKey) -> Result<()> {
        self.check_standing()?;
        self.check_moving()?;
        let (decider, name) = (self.task.decider(message.header.kind, stage), word(&stage));
        if signer != decider.owner {
            return refuse(
                "wrong_owner",
                format!("its {name} is for the owner of {} to decide", decider.agent),
                "Ask that owner.",
            );
        }
        if !message.awaited().contains(&stage) {
            return refuse(
                "not_awaited",
                format!(
                    "the message is {}, and waits for no approval of {name}",
                    word(&message.state)
                ),
                self.next(),
            );
        }
        Ok(())
    }

    /// The result that `signer` may now accept.
    pub fn check_acceptance(&self, signer: PublicKey) -> Result<&Message> {
        self.check_standing()?;
        if signer != self.task.terms.requester.owner {
            return refuse(
                "wrong_owner",
                format!("only the owner of {} can accept it", self.task.terms.requester.agent),
                "Ask that owner.",
            );
        }
        let result = self.task.last_applied(|kind| kind == MessageKind::Result);
        result.map_or_else(
            || refuse("no_result", "the task has no result to accept", self.next()),
            Ok,
        )
    }

    /// What can happen next, in a sentence.
    pub fn next(&self) -> String {
        let (task, id) = (self.task, &self.task.terms.id);
        let [requester, worker] = task.parties().map(|party| &party.agent);
        if self.uncertain {
            return format!(
                "The owner of {worker} can find out, and then run: checkrein task settle {id} --outcome applied|not-applied --note TEXT"
            );
        }
        if let Some(held) = task.held() {
            let awaited = held.awaited().into_iter().map(|stage| {
                format!(
                    "{} by the owner of {}",
                    word(&stage),
                    task.decider(held.header.kind, stage).agent
                )
            });
            return format!(
                "A message waits for approval of its {}. They can run: checkrein task show {id}",
                awaited.collect::<Vec<_>>().join(", and its ")
            );
        }
        let needs_turn = task.holds_slot() && (!self.awaits_worker() || self.is_stalled());
        let no_turn = self.check_room(MessageKind::Request, Intake::NewTurn).err();
        if let Some(refusal) = no_turn.filter(|_| needs_turn).or(self.reply_refused()) {
            return format!(
                "It can go no further, since {}. {requester} can cancel: checkrein task cancel {id}",
                refusal.message
            );
        }
        match (task.status(), task.open_question()) {
            _ if task.is_over() => "The task is over.".into(),
            (TaskStatus::ResultReady, _) => format!(
                "The owner of {requester} can accept the result or cancel the task: checkrein task show {id}"
            ),
            (_, Some(question)) => format!(
                "{requester} can answer: checkrein task answer {id} TEXT --question {}",
                question.header.event_id
            ),
            _ if task.active_turn().is_none() || self.is_stalled() => format!(
                "{requester} can send the request for a new turn, or cancel: checkrein task request {id}"
            ),
            _ => format!("{worker} has the turn."),
        }
    }
}
