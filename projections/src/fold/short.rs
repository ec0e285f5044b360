//! The rows of research turns, tool calls and sessions.

use checkrein_events::event::{CalculationEnded, Cause, Decision, Outcome, SessionEnded};
use checkrein_events::{Event, Name, ReceiptId, Record, ResearchId, Result, SessionId, Subject};

use crate::Projections;
use crate::rows::{Alias, ShortRow, subject_key};

impl Projections {
    fn begin_short(&mut self, subject: Subject, agent: Option<&Name>, record: &Record) {
        let row = ShortRow {
            version: record.envelope.position,
            agent: agent.cloned(),
            opened_at: record.envelope.time,
            stop_requested: None,
            stopped_by: Default::default(),
            marks: Default::default(),
        };
        self.short.insert(&subject_key(subject), row);
        self.index_work(subject);
    }

    /// Folds in what the three kinds have in common, and gives the agent whose work it is.
    fn fold_short(&mut self, subject: Subject, record: &Record) -> Result<Option<Name>> {
        let cause = match &record.event {
            Event::SessionEnded(SessionEnded { stop, .. })
            | Event::CalculationEnded(CalculationEnded { stop, .. }) => stop.map(|stop| stop.cause),
            _ => None,
        };
        let wide_stop = cause.and_then(|cause| self.note_stop(subject, cause));
        let Some(row) = self.short.get_mut(self.disk.as_ref(), &subject_key(subject))? else {
            return Ok(None);
        };
        row.version = record.envelope.position;
        match record.event {
            Event::WorkStopRequested(_) => row.stop_requested = Some(row.version),
            // An earlier request was not for this calculation.
            Event::CalculationBegun(_) => row.stop_requested = None,
            _ => {}
        }
        let request = if cause == Some(Cause::Requested) { row.stop_requested } else { wide_stop };
        row.stopped_by.extend(request.map(|request| (row.version, request)));
        Ok(row.agent.clone())
    }

    pub(super) fn fold_session(&mut self, session: SessionId, record: &Record) -> Result<()> {
        let subject = Subject::Session(session);
        match &record.event {
            Event::SessionBegan(began) => self.begin_short(subject, Some(&began.agent), record),
            Event::SessionEnded(SessionEnded { outcome: Outcome::Unknown, .. }) => {
                self.summary.unsettled.insert(session);
            }
            Event::SessionSettled(_) => {
                self.summary.unsettled.remove(&session);
            }
            _ => {}
        }
        self.fold_short(subject, record).map(drop)
    }

    pub(super) fn fold_research(&mut self, research: ResearchId, record: &Record) -> Result<()> {
        let subject = Subject::Research(research);
        match &record.event {
            Event::ResearchOpened(opened) => {
                self.begin_short(subject, opened.agent.as_ref(), record);
            }
            Event::ReadEnded(read) => {
                for mission in &read.quotes {
                    if let Some(row) = self.missions.get_mut(self.disk.as_ref(), &mission.0)? {
                        row.quoted_in.insert(research);
                    }
                }
            }
            _ => {}
        }
        self.fold_short(subject, record).map(drop)
    }

    pub(super) fn fold_tool_call(&mut self, call: ReceiptId, record: &Record) -> Result<()> {
        let subject = Subject::ToolCall(call);
        let alias = match &record.event {
            Event::ToolCalled(called) => {
                self.begin_short(subject, Some(&called.agent), record);
                self.summary.questions.set(call.0, called.question.map(|it| it.expires));
                let allowed =
                    (called.decision == Decision::Allow).then_some(Alias::Use(&called.use_id));
                allowed.or(called.question.map(|it| Alias::Question(it.fingerprint)))
            }
            Event::ToolCallAttributed(attributed) => {
                self.session_calls.insert(&[attributed.session.0, call.0].concat(), ());
                None
            }
            Event::ToolCallOutward(outward) => Some(Alias::Outward(outward.fingerprint)),
            Event::ToolCallReleased(released) => Some(Alias::Use(&released.use_id)),
            _ => {
                self.summary.questions.set(call.0, None);
                None
            }
        };
        if let (Some(agent), Some(alias)) = (self.fold_short(subject, record)?, alias) {
            self.aliases.insert(&alias.key(&agent), call);
        }
        self.fold_tally(call, record)
    }

    fn fold_tally(&mut self, call: ReceiptId, record: &Record) -> Result<()> {
        let (disk, key) = (self.disk.as_ref(), subject_key(Subject::ToolCall(call)));
        let Some(row) = self.short.get_mut(disk, &key)? else { return Ok(()) };
        let before = row.marks;
        row.marks = before.after(&record.event, record.envelope.content.is_some());
        if let Some(session) = row.marks.session.filter(|_| row.marks != before) {
            let mut tally =
                self.tallies.get(disk, &session.0)?.as_deref().cloned().unwrap_or_default();
            tally.recount(call, before, row.marks);
            self.tallies.insert(&session.0, tally);
        }
        Ok(())
    }
}
