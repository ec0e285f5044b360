//! Finding the records that the proof of a tool call, a session or a research turn needs.

use std::collections::{BTreeMap, HashMap};

use checkrein_events::event::Cause;
use checkrein_events::store::Detail;
use checkrein_events::{Error, Event, Kind, Position, Record, Result, SessionId, Subject};

use crate::proof::RECORDS_MAX;
use crate::proof::draft::{Selected, Selection};

pub(in crate::proof) struct WorkSelection {
    subject: Subject,
    chosen: BTreeMap<Position, Detail>,
    /// Where each session began. It is kept only for a tool call, which may name any of them.
    sessions: HashMap<SessionId, Position>,
    /// The first stop-all and the first request to shut down since the work began.
    stop_all: Option<Position>,
    shutdown: Option<Position>,
}

impl WorkSelection {
    pub fn new(subject: Subject) -> Self {
        Self {
            subject,
            chosen: BTreeMap::new(),
            sessions: HashMap::new(),
            stop_all: None,
            shutdown: None,
        }
    }

    /// The record in another stream that one of the work's own events rests on.
    fn context_of(&self, event: &Event) -> Option<Position> {
        match event {
            Event::ToolCalled(event) => Some(event.policy),
            Event::ToolCallAttributed(event) => self.sessions.get(&event.session).copied(),
            Event::SessionEnded(event) => match event.stop?.cause {
                Cause::StopAll => self.stop_all,
                Cause::Shutdown => self.shutdown,
                _ => None,
            },
            _ => None,
        }
    }
}

impl Selection for WorkSelection {
    fn see(&mut self, record: &Record) {
        let (position, begun) = (record.envelope.position, !self.chosen.is_empty());
        match &record.event {
            event if record.subject() == Some(self.subject) && self.chosen.len() <= RECORDS_MAX => {
                // The text of a policy and the command line of a session are not this work's, so they stay out.
                let context = self.context_of(event).filter(|it| (1..position).contains(it));
                self.chosen.extend(context.map(|it| (it, Detail::Records)));
                self.chosen.insert(position, Detail::WithContent);
                // The proof of erased work holds no content at all, whichever positions the erasure lists.
                if event.erasure_begun().is_some() {
                    self.chosen.values_mut().for_each(|detail| *detail = Detail::Records);
                }
            }
            Event::SessionBegan(event) if matches!(self.subject, Subject::ToolCall(_)) => {
                self.sessions.insert(event.session, position);
            }
            Event::DispatchStopped(_) if begun => self.stop_all = self.stop_all.or(Some(position)),
            Event::ShutdownRequested(_) if begun => {
                self.shutdown = self.shutdown.or(Some(position))
            }
            _ => {}
        }
    }

    fn finish(self: Box<Self>) -> Result<Selected> {
        if !self.chosen.is_empty() {
            return Ok(Selected { records: self.chosen, signed_numbers: Vec::new() });
        }
        let code = match self.subject.kind() {
            Kind::Mission(_) => "no_such_mission",
            Kind::ToolCall(_) => "no_such_receipt",
            Kind::Session(_) => "no_such_session",
            Kind::Research(_) => "no_such_research",
            Kind::Task(_) => "no_such_task",
            Kind::Actor(_) => "no_such_actor",
        };
        Err(Error::input(
            code,
            format!("the log has no {}", self.subject),
            "Check the id and the log.",
        ))
    }
}
