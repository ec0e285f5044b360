//! Bad logs about the sessions of launched agents.

use checkrein_events::event::*;
use checkrein_events::*;
use checkrein_replay::Rule;

use super::Case;
use crate::builder::*;
use crate::tools::{by, confined, snapshot};

/// Commits a fault in an open session. No mission is at fault.
fn begun(log: &mut Log, commit: impl FnOnce(&mut Log, SessionId)) -> Option<MissionId> {
    let session = log.session();
    commit(log, session);
    None
}

fn ends(log: &mut Log, outcome: Outcome, stop: Option<Stop>) -> Option<MissionId> {
    begun(log, |log, session| log.end_session(session, outcome, stop))
}

/// Commits a fault in a session that has ended as unknown.
fn lost(log: &mut Log, commit: impl FnOnce(&mut Log, SessionId) -> Position) -> Option<MissionId> {
    let session = log.lost_session();
    commit(log, session);
    None
}

fn reported(session: SessionId) -> SessionSettled {
    SessionSettled { session, decision: None }
}

pub const CASES: &[Case] = &[
    (Rule::Session, "settling a session that is open", |log| {
        begun(log, |log, session| _ = log.push(by("bot", reported(session))))
    }),
    (Rule::Session, "a second settlement", |log| {
        lost(log, |log, session| {
            log.push(by("bot", reported(session)));
            log.push(by("bot", reported(session)))
        })
    }),
    (Rule::Session, "a settlement with no evidence", |log| {
        lost(log, |log, session| log.push(Draft { content: None, ..by("bot", reported(session)) }))
    }),
    (Rule::AgentIdentity, "another agent's word on a lost session", |log| {
        lost(log, |log, session| log.push(by("other", reported(session))))
    }),
    (Rule::Signature, "a settlement that was signed for another session", |log| {
        lost(log, |log, it| log.push(log.session_settlement(it, SessionId([9; 16]), &log.key)))
    }),
    (Rule::OperatorKey, "a settlement by a stranger's key", |log| {
        let stranger = OperatorKey::from_secret(&[77; 32]);
        lost(log, |log, it| log.push(log.session_settlement(it, it, &stranger)))
    }),
    (Rule::OperatorOnly, "a signed settlement that an agent brought", |log| {
        let bot = Principal::Agent(name("bot"));
        lost(log, |log, it| log.push(log.session_settlement(it, it, &log.key).by(bot)))
    }),
    (Rule::Erasure, "erasing a session that is not settled", |log| {
        lost(log, |log, session| {
            log.begin_erasure(Subject::Session(session));
            log.chain.head.position
        })
    }),
    (Rule::AgentIdentity, "a session in another agent's name", |log| {
        log.push(by("other", log.beginning()));
        None
    }),
    (Rule::AgentIdentity, "a session that nobody asked for", |log| {
        log.add(log.beginning());
        None
    }),
    (Rule::StopAll, "a session under stop-all", |log| {
        log.operator(DispatchStopped);
        begun(log, |_, _| {})
    }),
    (Rule::AgentIdentity, "the runtime's word on a lost session that had no cell", |log| {
        lost(log, |log, session| log.push(Draft { by: None, ..by("bot", reported(session)) }))
    }),
    (Rule::Session, "a cell for a session that is over", |log| {
        lost(log, |log, session| log.push(by("bot", confined(session))))
    }),
    (Rule::Session, "a second cell", |log| {
        begun(log, |log, session| {
            log.push(by("bot", confined(session)));
            log.push(by("bot", confined(session)));
        })
    }),
    (Rule::AgentIdentity, "a cell in another agent's name", |log| {
        begun(log, |log, session| _ = log.push(by("other", confined(session))))
    }),
    (Rule::AgentIdentity, "a snapshot in another agent's name", |log| {
        begun(log, |log, session| _ = log.push(by("other", snapshot(session))))
    }),
    (Rule::Session, "a snapshot of no session", |log| {
        begun(log, |log, _| _ = log.push(by("bot", snapshot(SessionId([0xff; 16])))))
    }),
    (Rule::Erasure, "a snapshot of a session that is being erased", |log| {
        let session = log.ended_session();
        log.begin_erasure(Subject::Session(session));
        log.push(by("bot", snapshot(session)));
        None
    }),
    (Rule::Session, "a second beginning", |log| {
        begun(log, |log, session| {
            _ = log.push(by("bot", SessionBegan { session, ..log.beginning() }))
        })
    }),
    (Rule::Session, "an end with no beginning", |log| {
        begun(log, |log, _| log.end_session(SessionId([0xff; 16]), Outcome::Unknown, None))
    }),
    (Rule::Session, "a second end", |log| {
        begun(log, |log, session| {
            log.end_session(session, Outcome::Unknown, None);
            log.end_session(session, Outcome::Succeeded, None);
        })
    }),
    (Rule::Session, "an end that the agent gave", |log| {
        begun(log, |log, session| {
            log.push(by("bot", SessionEnded { session, outcome: Outcome::Succeeded, stop: None }));
        })
    }),
    (Rule::Restart, "a session's result from before a restart", |log| {
        begun(log, |log, session| {
            log.restart();
            log.end_session(session, Outcome::Succeeded, None);
        })
    }),
    (Rule::Ending, "a session that was not sent", |log| ends(log, Outcome::NotSent, None)),
    (Rule::Ending, "a session interrupted by no stop", |log| ends(log, Outcome::Interrupted, None)),
    (Rule::Ending, "a session interrupted by an unverified stop", |log| {
        ends(log, Outcome::Interrupted, stop(Cessation::Unknown))
    }),
    (Rule::Cessation, "an agent seen at rest before its stop", |log| {
        ends(log, Outcome::Interrupted, stop(Cessation::Observed(Timestamp(NOW.0 - 1))))
    }),
    (Rule::Cessation, "an agent's stop verified with no observation", |log| {
        ends(log, Outcome::Interrupted, stop(Cessation::NothingSent))
    }),
    (Rule::StreamLink, "a beginning that names an earlier event", |log| {
        log.versions.insert(Stream::Session(log.beginning().session), 1);
        begun(log, |_, _| {})
    }),
    (Rule::StreamLink, "an end that skips its beginning", |log| {
        begun(log, |log, session| {
            log.versions.remove(&Stream::Session(session));
            log.end_session(session, Outcome::Failed, None);
        })
    }),
];
