//! The sessions of launched agents.

use checkrein_events::event::{Cessation, Outcome, SessionBegan, SessionEnded, SessionSettled};
use checkrein_events::{Envelope, Name, SessionId};

use super::History;
use super::calculation::disagreement;
use super::ending::check_cessation;
use super::identity::{check_asked_by, check_own_work};
use super::recent::{Recent, Remembered};
use crate::Rule;
use crate::erasure_state::ErasureState;
use crate::findings::{Findings, require};

pub(super) type Sessions = Recent<SessionId, OpenSession>;

pub(super) struct OpenSession {
    /// The epoch in which it began.
    began_in: u64,
    is_confined: bool,
}

impl Sessions {
    /// Checks that `agent` began the session that a tool call is attributed to. It may have ended since.
    pub fn check_begun_by(&mut self, id: SessionId, agent: Option<&Name>, out: &mut Findings) {
        let Some(session) = self.get(id) else {
            require!(out, self.has_forgotten_any(), Session, "session {id} never began");
            return;
        };
        let own = session.agent.as_ref().zip(agent).is_none_or(|(owner, agent)| owner == agent);
        require!(out, own, AgentIdentity, "session {id} is another agent's");
    }
}

impl History {
    pub(super) fn begin_session(
        &mut self,
        at: &Envelope,
        event: &SessionBegan,
        out: &mut Findings,
    ) {
        check_asked_by(at, &event.agent, out);
        self.dispatch.check_running(out);
        let open = OpenSession { began_in: at.epoch, is_confined: false };
        let new = self.sessions.begin(event.session, at, Some(event.agent.clone()), open);
        require!(out, new, Session, "it had already begun");
    }

    pub(super) fn confine_session(&mut self, at: &Envelope, id: SessionId, out: &mut Findings) {
        let Some(Remembered { agent, open: Some(open), .. }) = self.sessions.get(id) else {
            return out
                .flag(Rule::Session, "it was given a cell, but is over or never began".into());
        };
        agent.iter().for_each(|agent| check_asked_by(at, agent, out));
        require!(
            out,
            !std::mem::replace(&mut open.is_confined, true),
            Session,
            "it already had a cell"
        );
    }

    /// The last one comes after the session's end, so that it delays no stop.
    pub(super) fn note_snapshot(&mut self, at: &Envelope, id: SessionId, out: &mut Findings) {
        let Some(session) = self.sessions.get(id) else {
            require!(out, self.sessions.accept_as_forgotten(at), Session, "it never began");
            return;
        };
        session.agent.iter().for_each(|agent| check_asked_by(at, agent, out));
        require!(
            out,
            session.erasure == ErasureState::NotBegun,
            Erasure,
            "a snapshot was added after its erasure began"
        );
    }

    /// The session may still end by itself before the stop reaches it, so there is nothing to remember.
    pub(super) fn stop_session(&mut self, at: &Envelope, id: SessionId, out: &mut Findings) {
        match self.sessions.get(id).filter(|session| session.open.is_some()) {
            Some(session) => check_own_work(at, session.agent.as_ref(), out),
            None => out.flag(Rule::Session, "it was stopped, but is over or never began".into()),
        }
    }

    pub(super) fn begin_session_erasure(
        &mut self,
        at: &Envelope,
        id: SessionId,
    ) -> Result<(), &'static str> {
        let was_open = self.sessions.get(id).is_some_and(|session| session.open.is_some());
        self.sessions.begin_erasure(id, at)?;
        match (was_open, self.unsettled_sessions.remove(&id).is_some()) {
            (true, _) => Err("it was erased while it was open"),
            (_, true) => Err("it was erased while its end was unknown and not settled"),
            _ => Ok(()),
        }
    }

    pub(super) fn settle_session(
        &mut self,
        at: &Envelope,
        event: &SessionSettled,
        out: &mut Findings,
    ) {
        let Some((agent, was_confined)) = self.unsettled_sessions.remove(&event.session) else {
            let message = "it was settled, but did not end as unknown or was settled before";
            return out.flag(Rule::Session, message.into());
        };
        if self.sessions.get(event.session).is_none() {
            self.sessions.accept_as_forgotten(at);
        }
        match &event.decision {
            Some(signed) => self.keys.check_signer(signed, out),
            // The runtime can see for itself that a cell has ended.
            None if was_confined && at.by.is_none() => {}
            None => check_asked_by(at, &agent, out),
        }
    }

    pub(super) fn end_session(&mut self, at: &Envelope, event: &SessionEnded, out: &mut Findings) {
        let SessionEnded { session, outcome, stop } = *event;
        if let Some(by) = &at.by {
            out.flag(Rule::Session, format!("its end is the runtime's to record, but {by} asked"));
        }
        let Some(OpenSession { began_in, is_confined }) = self.sessions.end(session, at) else {
            return out.flag(Rule::Session, "it is over, or never began".into());
        };
        if outcome == Outcome::Unknown {
            let agent = self.sessions.get(session).and_then(|it| it.agent.clone());
            self.unsettled_sessions.extend(agent.map(|agent| (session, (agent, is_confined))));
        }
        require!(
            out,
            began_in == at.epoch || outcome == Outcome::Unknown,
            Restart,
            "it was open across a restart, so its outcome can only be unknown"
        );
        if let Some(stop) = &stop {
            let seen = stop.cessation != Cessation::NothingSent;
            require!(out, seen, Cessation, "it claims that nothing was sent, but its agent began");
            check_cessation(stop, None, out);
        }
        if let Some(fault) = disagreement(outcome, stop) {
            out.flag(Rule::Ending, format!("it {fault}"));
        }
    }
}
