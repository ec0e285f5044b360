//! Finding the records that a task's proof needs.

use std::collections::{BTreeMap, HashMap};

use checkrein_events::event::{
    DELEGATE, MessageKind, MessageReceived, Stage, TaskEnrolled, task_agent,
};
use checkrein_events::store::Detail;
use checkrein_events::{Error, Event, GrantId, MissionId, Name, Position, Record, Result, visible};

use crate::proof::RECORDS_MAX;
use crate::proof::draft::{Selected, Selection};

#[derive(Default)]
pub(in crate::proof) struct TaskSelection {
    id: String,
    /// Each agent's binding, and the one that it replaced.
    bindings: HashMap<Name, (Position, Position)>,
    grants: HashMap<GrantId, Position>,
    task: Option<Position>,
    /// Each of its missions, and the position of that mission's outcome.
    missions: HashMap<MissionId, Option<Position>>,
    /// The records that say what each message does. Their content stays out until its sender's owner lets it go.
    texts: HashMap<Position, Vec<Position>>,
    replaces: [Position; 2],
    chosen: BTreeMap<Position, Detail>,
}

impl Selection for TaskSelection {
    fn see(&mut self, Record { envelope, event, .. }: &Record) {
        match self.task {
            None => self.see_before(envelope.position, event),
            Some(task) if self.chosen.len() <= RECORDS_MAX => {
                if let Some(detail) = self.wanted(task, envelope.position, event) {
                    self.chosen.insert(envelope.position, detail);
                }
            }
            Some(_) => {}
        }
    }

    fn finish(self: Box<Self>) -> Result<Selected> {
        if self.task.is_none() {
            let message = format!("the log has no task `{:.100}`", visible(&self.id));
            return Err(Error::input("no_such_task", message, "Check the name and the log."));
        }
        Ok(Selected { records: self.chosen, signed_numbers: self.replaces.into() })
    }
}

impl TaskSelection {
    pub fn new(id: &str) -> Self {
        Self { id: id.into(), ..Self::default() }
    }

    fn see_before(&mut self, position: Position, event: &Event) {
        match event {
            Event::OwnerBound(event) => {
                let binding = self.bindings.entry(event.agent.clone()).or_default();
                *binding = (position, binding.0);
            }
            Event::GrantIssued(event) if event.capabilities.iter().any(|it| *it == *DELEGATE) => {
                self.grants.insert(event.grant, position);
            }
            Event::GrantRevoked(event) => drop(self.grants.remove(&event.grant)),
            Event::GrantExpired(event) => drop(self.grants.remove(&event.grant)),
            Event::TaskEnrolled(terms) if terms.id == self.id => self.enrol(position, terms),
            _ => {}
        }
    }

    fn enrol(&mut self, position: Position, terms: &TaskEnrolled) {
        self.task = Some(position);
        self.chosen.insert(position, Detail::Records);
        for (party, replaces) in
            [&terms.requester, &terms.worker].into_iter().zip(&mut self.replaces)
        {
            let binding = self.bindings.get(&party.agent);
            *replaces = binding.map_or(0, |it| it.1);
            let found = binding.map(|it| &it.0).into_iter().chain(self.grants.get(&party.grant));
            self.chosen.extend(found.map(|it| (*it, Detail::Records)));
        }
    }

    fn wanted(&mut self, task: Position, position: Position, event: &Event) -> Option<Detail> {
        let whole = |own: bool| own.then_some(Detail::WithContent);
        match event {
            Event::MessageReceived(event) if event.task == task => {
                self.texts.insert(position, self.texts_of(position, event));
                Some(whole(event.kind == MessageKind::Cancel).unwrap_or(Detail::Records))
            }
            Event::MessageDecided(event) if event.task == task => {
                if event.approved && event.stage == Stage::Delivery {
                    for text in self.texts.remove(&event.message).unwrap_or_default() {
                        self.chosen.entry(text).and_modify(|it| *it = Detail::WithContent);
                    }
                }
                Some(Detail::Records)
            }
            Event::TaskCancelled(event) => whole(event.task == task),
            Event::TaskAccepted(event) => whole(event.task == task),
            Event::MissionProposed(event) if event.terms.agent == Some(task_agent(task)) => {
                self.missions.insert(event.terms.mission, None);
                Some(Detail::Records)
            }
            Event::TurnEnded(event) => {
                *self.missions.get_mut(&event.mission)? = Some(position);
                Some(Detail::Records)
            }
            Event::GrantIssued(_)
            | Event::MissionApproved(_)
            | Event::TurnIntended(_)
            | Event::MissionEnded(_)
            | Event::AccountQuarantined(_)
            | Event::AccountReconciled(_) => whole(self.missions.contains_key(&event.mission()?)),
            _ => None,
        }
    }

    /// The message itself, a turn's plan, a request's input, and the output that a runtime's reply was made from.
    fn texts_of(&self, position: Position, message: &MessageReceived) -> Vec<Position> {
        let plan = message.mission.and(position.checked_sub(1));
        let input = (message.kind == MessageKind::Request).then_some(message.task);
        let replied = message.event_id.strip_prefix(crate::task::RUNTIME);
        let output = replied.and_then(|mission| *self.missions.get(&mission.parse().ok()?)?);
        [Some(position), plan, input, output].into_iter().flatten().collect()
    }
}
