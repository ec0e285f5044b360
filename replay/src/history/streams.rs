//! The link from each event to the one before it in its stream.

use checkrein_events::{ActorId, Envelope, Event, Position, Stream};

use super::History;
use crate::findings::{Findings, require};

impl History {
    pub(super) fn link_stream(&mut self, at: &Envelope, event: &Event, out: &mut Findings) {
        let begins = matches!(
            event,
            Event::AccountEnrolled(_)
                | Event::GrantIssued(_)
                | Event::StandingApproved(_)
                | Event::MissionProposed(_)
                | Event::ResearchOpened(_)
                | Event::ToolCalled(_)
                | Event::SessionBegan(_)
        );
        let actual = match self.version(&event.stream()) {
            Some(version) => std::mem::replace(version, at.position),
            None if begins => 0,
            None => return,
        };
        let named = at.previous_in_stream;
        require!(
            out,
            named == actual,
            StreamLink,
            "it says that its stream was at version {named}, but it was at {actual}"
        );
    }

    /// The version of `stream`, if it is remembered.
    fn version(&mut self, stream: &Stream) -> Option<&mut Position> {
        Some(match stream {
            Stream::Writer => &mut self.writer_version,
            Stream::Operators => &mut self.operators_version,
            Stream::Dispatch => &mut self.dispatch.version,
            Stream::Tasks => &mut self.tasks_version,
            Stream::Screenings => &mut self.screenings_version,
            Stream::Account(name) => self.accounts.get_mut(name)?.version.as_mut()?,
            Stream::Grant(id) => match self.grants.get_mut(*id) {
                Some(grant) => &mut grant.version,
                None => self.standing.version(*id)?,
            },
            Stream::Mission(id) => &mut self.missions.live.get_mut(id)?.review_version,
            Stream::Run(id) => &mut self.missions.live.get_mut(id)?.run_version,
            Stream::Erasure(id) => self.erasures.get_mut(id)?,
            Stream::Stop(id) => &mut self.missions.live.get_mut(id)?.stop_version,
            Stream::Research(id) => &mut self.research.get(*id)?.version,
            Stream::Policy(agent) => self.policies.version(agent),
            Stream::ToolCall(id) => match self.actors.get(ActorId(id.0)) {
                Some(actor) => &mut actor.version,
                None => &mut self.calls.get_mut(*id)?.version,
            },
            Stream::Session(id) => &mut self.sessions.get(*id)?.version,
        })
    }
}
