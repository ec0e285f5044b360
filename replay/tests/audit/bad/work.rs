//! Bad logs about stopping and erasing tool calls, sessions, research and tasks, and about a call's session.

use checkrein_events::event::Decision::{Allow, Ask, Deny};
use checkrein_events::event::*;
use checkrein_events::*;
use checkrein_replay::Rule;

use super::Case;
use crate::builder::*;
use crate::tasks::{agent, alice, owner};
use crate::tools::by;

type Make = fn(&mut Log) -> Subject;

fn call(log: &mut Log, decision: Decision) -> ReceiptId {
    log.policy();
    log.call(decision)
}

const PENDING_CALL: Make = |log| Subject::ToolCall(call(log, Ask));
const ALLOWED_CALL: Make = |log| Subject::ToolCall(call(log, Allow));
const DENIED_CALL: Make = |log| Subject::ToolCall(call(log, Deny));
const NO_CALL: Make = |_| Subject::ToolCall(ReceiptId([0xff; 16]));
const OPEN_SESSION: Make = |log| Subject::Session(log.session());
const ENDED_SESSION: Make = |log| Subject::Session(log.ended_session());
const NO_SESSION: Make = |_| Subject::Session(SessionId([0xff; 16]));
const RESEARCH_TURN: Make = |log| Subject::Research(log.research(Some("bot")).id);
const OPEN_TASK: Make = |log| Subject::Task(log.task().at);
const ACCEPTED_TASK: Make = |log| Subject::Task(log.accepted().at);
const MISSION: Make = |log| Subject::Mission(log.succeeded(1));

/// Makes a piece of work, and commits a fault on it.
fn on(log: &mut Log, make: Make, commit: impl FnOnce(&mut Log, Subject)) -> Option<MissionId> {
    let subject = make(log);
    commit(log, subject);
    if let Subject::Mission(mission) = subject { Some(mission) } else { None }
}

fn stopped_by(log: &mut Log, make: Make, by: Option<Principal>) -> Option<MissionId> {
    on(log, make, |log, subject| {
        _ = log.push(Draft { by, ..Draft::new(WorkStopRequested { subject }) })
    })
}

/// Commits a fault after a call was approved and then stopped.
fn stopped_call(log: &mut Log, commit: fn(&mut Log, ReceiptId)) -> Option<MissionId> {
    let call = call(log, Ask);
    log.approve_call(call);
    log.stop_work(Subject::ToolCall(call));
    commit(log, call);
    None
}

fn erase_twice(log: &mut Log, subject: Subject) {
    log.begin_erasure(subject);
    log.finish_erasure(subject);
    log.begin_erasure(subject);
}

fn finish_twice(log: &mut Log, subject: Subject) {
    log.begin_erasure(subject);
    (0..2).for_each(|_| log.finish_erasure(subject));
}

/// Commits a fault straight after a call that asks, while a session is open.
fn in_session(log: &mut Log, commit: fn(&mut Log, ReceiptId, SessionId)) -> Option<MissionId> {
    let (session, call) = (log.session(), call(log, Ask));
    commit(log, call, session);
    None
}

pub const CASES: &[Case] = &[
    (Rule::Stop, "a stop that nobody asked for", |log| stopped_by(log, OPEN_SESSION, None)),
    (Rule::OperatorOnly, "an owner's stop", |log| {
        stopped_by(log, OPEN_SESSION, Some(owner(&alice())))
    }),
    (Rule::AgentIdentity, "stopping another agent's session", |log| {
        stopped_by(log, OPEN_SESSION, Some(agent("other")))
    }),
    (Rule::AgentIdentity, "stopping another agent's call", |log| {
        stopped_by(log, PENDING_CALL, Some(agent("other")))
    }),
    (Rule::AgentIdentity, "stopping another agent's research", |log| {
        stopped_by(log, RESEARCH_TURN, Some(agent("other")))
    }),
    (Rule::AgentIdentity, "an agent stops the operator's research", |log| {
        stopped_by(log, |log| Subject::Research(log.research(None).id), Some(agent("bot")))
    }),
    (Rule::Stop, "a mission stopped by the wrong event", |log| on(log, MISSION, Log::stop_work)),
    (Rule::Stop, "a task stopped by the wrong event", |log| on(log, OPEN_TASK, Log::stop_work)),
    (Rule::Session, "stopping an ended session", |log| on(log, ENDED_SESSION, Log::stop_work)),
    (Rule::Session, "stopping no session", |log| on(log, NO_SESSION, Log::stop_work)),
    (Rule::Research, "stopping no research", |log| {
        on(log, |_| Subject::Research(ResearchId([0xff; 16])), Log::stop_work)
    }),
    (Rule::Research, "stopping erased research", |log| {
        let turn = log.research(None);
        log.erase(&turn, &[]);
        log.stop_work(Subject::Research(turn.id));
        None
    }),
    (Rule::ToolCall, "stopping an allowed call", |log| on(log, ALLOWED_CALL, Log::stop_work)),
    (Rule::ToolCall, "stopping a denied call", |log| on(log, DENIED_CALL, Log::stop_work)),
    (Rule::ToolCall, "stopping no call", |log| on(log, NO_CALL, Log::stop_work)),
    (Rule::ToolCall, "stopping a released call", |log| {
        let call = call(log, Ask);
        log.approve_call(call);
        log.release(call);
        log.stop_work(Subject::ToolCall(call));
        None
    }),
    (Rule::ToolCall, "stopping a call twice", |log| {
        stopped_call(log, |log, call| log.stop_work(Subject::ToolCall(call)))
    }),
    (Rule::ToolCall, "an approval after a stop", |log| stopped_call(log, Log::approve_call)),
    (Rule::ToolCall, "a release after a stop", |log| stopped_call(log, Log::release)),
    (Rule::ToolCall, "a report after a stop", |log| stopped_call(log, Log::report_call)),
    (Rule::OperatorOnly, "an agent erases its call", |log| {
        on(log, DENIED_CALL, |log, subject| {
            _ = log.by(agent("bot"), WorkErasureBegun { subject, positions: vec![] })
        })
    }),
    (Rule::Erasure, "a finish that someone asked for", |log| {
        on(log, DENIED_CALL, |log, subject| {
            log.begin_erasure(subject);
            log.operator(WorkErasureFinished { subject });
        })
    }),
    (Rule::Erasure, "positions that fall", |log| {
        on(log, DENIED_CALL, |log, subject| {
            _ = log.operator(WorkErasureBegun { subject, positions: vec![6, 5] })
        })
    }),
    (Rule::Erasure, "a mission erased by the wrong event", |log| {
        on(log, MISSION, Log::begin_erasure)
    }),
    (Rule::Erasure, "research erased by the wrong event", |log| {
        on(log, RESEARCH_TURN, Log::begin_erasure)
    }),
    (Rule::Erasure, "a research erasure finished by the wrong event", |log| {
        let turn = log.research(None);
        log.erase(&turn, &[]);
        log.finish_erasure(Subject::Research(turn.id));
        None
    }),
    (Rule::Erasure, "erasing an expired call that was not stopped", |log| {
        on(log, PENDING_CALL, |log, subject| {
            log.now = APPROVAL_ENDS;
            log.begin_erasure(subject);
        })
    }),
    (Rule::Erasure, "erasing an open session", |log| on(log, OPEN_SESSION, Log::begin_erasure)),
    (Rule::Erasure, "erasing an unfinished task", |log| on(log, OPEN_TASK, Log::begin_erasure)),
    (Rule::Erasure, "erasing a task whose result awaits acceptance", |log| {
        on(log, |log| Subject::Task(log.replied(MessageKind::Result).at), Log::begin_erasure)
    }),
    (Rule::Erasure, "erasing no call", |log| on(log, NO_CALL, Log::begin_erasure)),
    (Rule::Erasure, "erasing no session", |log| on(log, NO_SESSION, Log::begin_erasure)),
    (Rule::Erasure, "erasing no task", |log| on(log, |_| Subject::Task(2), Log::begin_erasure)),
    (Rule::Erasure, "a call erased twice", |log| on(log, DENIED_CALL, erase_twice)),
    (Rule::Erasure, "a session erased twice", |log| on(log, ENDED_SESSION, erase_twice)),
    (Rule::Erasure, "a task erased twice", |log| on(log, ACCEPTED_TASK, erase_twice)),
    (Rule::Erasure, "a call's erasure finished twice", |log| on(log, DENIED_CALL, finish_twice)),
    (Rule::Erasure, "a session's erasure finished twice", |log| {
        on(log, ENDED_SESSION, finish_twice)
    }),
    (Rule::Erasure, "a task's erasure finished twice", |log| on(log, ACCEPTED_TASK, finish_twice)),
    (Rule::Erasure, "finishing an erasure that never began", |log| {
        on(log, DENIED_CALL, Log::finish_erasure)
    }),
    (Rule::Erasure, "a report with content after an erasure", |log| {
        let call = call(log, Allow);
        log.begin_erasure(Subject::ToolCall(call));
        log.report_call(call);
        None
    }),
    (Rule::StreamLink, "an erasure that skips the session's end", |log| {
        on(log, ENDED_SESSION, |log, subject| {
            log.versions.insert(subject.stream(), log.chain.head.position - 1);
            log.begin_erasure(subject);
        })
    }),
    (Rule::Session, "an ended session begins again", |log| {
        let session = log.ended_session();
        log.push(by("bot", SessionBegan { session, ..log.beginning() }));
        None
    }),
    (Rule::AgentIdentity, "an operator names a call's session", |log| {
        in_session(log, |log, call, session| _ = log.operator(ToolCallAttributed { call, session }))
    }),
    (Rule::AgentIdentity, "a call in another agent's ended session", |log| {
        let began = SessionBegan { agent: name("other"), ..log.beginning() };
        let session = began.session;
        log.push(by("other", began));
        log.end_session(session, Outcome::Succeeded, None);
        let call = call(log, Allow);
        log.attribute(call, session);
        None
    }),
    (Rule::Session, "a call in no session", |log| {
        in_session(log, |log, call, _| log.attribute(call, SessionId([0xff; 16])))
    }),
    (Rule::ToolCall, "a session named for no call", |log| {
        in_session(log, |log, _, session| log.attribute(ReceiptId([0xff; 16]), session))
    }),
    (Rule::ToolCall, "a session named twice", |log| {
        in_session(log, |log, call, session| (0..2).for_each(|_| log.attribute(call, session)))
    }),
    (Rule::ToolCall, "a session named after another event", |log| {
        in_session(log, |log, call, session| {
            log.policy();
            log.attribute(call, session);
        })
    }),
    (Rule::ToolCall, "a session named after the approval", |log| {
        in_session(log, |log, call, session| {
            log.approve_call(call);
            log.attribute(call, session);
        })
    }),
];
