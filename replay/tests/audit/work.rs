//! The means to stop and erase work and to refuse requests, and how the auditor treats what it has forgotten.

use checkrein_events::event::*;
use checkrein_events::*;
use checkrein_replay::Rule;

use crate::builder::*;
use crate::tasks::agent;
use crate::tools::{FLOOD, report};

/// More ended sessions or research turns than the auditor remembers.
const MANY_ENDS: usize = 4_100;

pub fn refusal() -> RequestRefused {
    let (call, code) = ("propose".into(), "no_grant".into());
    RequestRefused { call, code, account: Some(shell()), message: "x".repeat(300) }
}

pub fn repeat(refusal: Position) -> RefusalRepeated {
    RefusalRepeated { refusal, count: 1, latest: NOW }
}

impl Log {
    pub fn stop_work(&mut self, subject: Subject) {
        self.operator(WorkStopRequested { subject });
    }

    pub fn attribute(&mut self, call: ReceiptId, session: SessionId) {
        self.by(agent("bot"), ToolCallAttributed { call, session });
    }

    pub fn ended_session(&mut self) -> SessionId {
        let session = self.session();
        self.end_session(session, Outcome::Succeeded, None);
        session
    }

    /// The positions of the subject's events that commit to content.
    pub fn content_of(&self, subject: Subject) -> Vec<Position> {
        let records = (1..=self.chain.head.position).map(|position| self.record(position));
        let own =
            records.filter(|it| it.subject() == Some(subject) && it.envelope.content.is_some());
        own.map(|record| record.envelope.position).collect()
    }

    pub fn remove_content(&mut self, positions: &[Position]) {
        positions.iter().for_each(|position| self.entries[*position as usize - 1].content = None);
    }

    /// Records the order, and leaves the content where it is.
    pub fn begin_erasure(&mut self, subject: Subject) {
        self.operator(WorkErasureBegun { subject, positions: self.content_of(subject) });
    }

    pub fn finish_erasure(&mut self, subject: Subject) {
        self.add(WorkErasureFinished { subject });
    }

    fn found(&self) -> Vec<(Position, Rule)> {
        self.audit().violations.iter().map(|it| (it.position, it.rule)).collect()
    }

    /// Asserts that the last events break these rules, one each, and that nothing else is wrong.
    #[track_caller]
    fn assert_last_break(&self, rules: &[Rule]) {
        let first = self.chain.head.position + 1 - rules.len() as u64;
        assert_eq!(self.found(), Vec::from_iter((first..).zip(rules.iter().copied())));
    }
}

/// A finished tool call, session and task.
fn finished_work(log: &mut Log) -> [Subject; 3] {
    log.policy();
    let call = log.call(Decision::Allow);
    log.report_call(call);
    [
        Subject::ToolCall(call),
        Subject::Session(log.ended_session()),
        Subject::Task(log.accepted().at),
    ]
}

#[test]
fn only_its_own_erasure_explains_the_absent_content_of_each_kind_of_work() {
    for (kind, events) in [2, 1, 5].into_iter().enumerate() {
        let mut log = Log::new();
        let (subject, decoys) = (finished_work(&mut log)[kind], finished_work(&mut log));
        let positions = log.content_of(subject);
        log.remove_content(&positions);
        for decoy in decoys {
            log.operator(WorkErasureBegun { subject: decoy, positions: positions.clone() });
        }
        let counts = |log: &Log| (log.audit().content_erased, log.audit().content_missing);
        assert_eq!(
            (log.found(), counts(&log)),
            (vec![(positions[0], Rule::ContentMissing)], (0, events))
        );
        log.begin_erasure(subject);
        assert_eq!((log.found(), counts(&log)), (vec![], (events, 0)));
    }
}

#[test]
fn forgotten_calls_can_be_stopped_erased_and_reported() {
    let mut log = Log::new();
    log.policy();
    let lapsed = log.call(Decision::Ask);
    let [unreported, silent, erasing] = [(); 3].map(|()| log.call(Decision::Allow));
    let denied = log.call(Decision::Deny);
    let flood = |log: &mut Log, decision| (0..FLOOD).for_each(|_| _ = log.call(decision));
    let begin = |log: &mut Log, call| {
        log.operator(WorkErasureBegun { subject: Subject::ToolCall(call), positions: vec![] })
    };
    begin(&mut log, erasing);
    log.now = APPROVAL_ENDS;
    flood(&mut log, Decision::Ask);
    flood(&mut log, Decision::Deny);
    log.by(agent("bot"), WorkStopRequested { subject: Subject::ToolCall(lapsed) });
    [lapsed, unreported, silent, denied].into_iter().for_each(|call| _ = begin(&mut log, call));
    for call in [lapsed, unreported, denied, erasing] {
        log.finish_erasure(Subject::ToolCall(call));
    }
    log.by(agent("bot"), report(erasing));

    // These are rejected by what the auditor learned when each call came up again.
    let first_bad = begin(&mut log, lapsed);
    log.by(agent("bot"), report(denied));
    log.report_call(silent);
    begin(&mut log, ReceiptId([0xff; 16]));

    // A report is still in order once the erased call has been forgotten a second time.
    flood(&mut log, Decision::Deny);
    log.by(agent("bot"), report(unreported));
    let rules = [Rule::Erasure, Rule::ToolCall, Rule::Erasure, Rule::Erasure];
    assert_eq!(log.found(), Vec::from_iter((first_bad..).zip(rules)));
}

#[test]
fn forgotten_sessions_can_be_named_and_erased_but_not_stopped() {
    let mut log = Log::new();
    log.policy();
    let [named, erased, erasing] = [(); 3].map(|()| log.ended_session());
    let open = log.session();
    log.begin_erasure(Subject::Session(erasing));
    (0..MANY_ENDS).for_each(|_| _ = log.ended_session());
    log.begin_erasure(Subject::Session(erased));
    for session in [named, erased] {
        let call = log.call(Decision::Allow);
        log.attribute(call, session);
    }
    [erased, erasing].into_iter().for_each(|it| log.finish_erasure(Subject::Session(it)));
    log.stop_work(Subject::Session(open));

    log.stop_work(Subject::Session(named));
    log.begin_erasure(Subject::Session(erased));
    log.begin_erasure(Subject::Session(SessionId([0xff; 16])));
    log.assert_last_break(&[Rule::Session, Rule::Erasure, Rule::Erasure]);
}

#[test]
fn forgotten_research_can_be_stopped_and_then_erased() {
    let mut log = Log::new();
    let old = log.research(Some("bot"));
    log.report(&old);
    for _ in 0..MANY_ENDS {
        let turn = log.research(None);
        log.report(&turn);
    }
    (0..2).for_each(|_| log.stop_work(Subject::Research(old.id)));
    log.erase(&old, &[]);

    log.stop_work(Subject::Research(old.id));
    log.stop_work(Subject::Research(ResearchId([0xff; 16])));
    log.assert_last_break(&[Rule::Research, Rule::Research]);
}

#[test]
fn a_forgotten_refusal_can_be_repeated_until_its_epoch_ends() {
    let mut log = Log::new();
    let first = log.by(agent("bot"), refusal());
    (0..FLOOD).for_each(|_| _ = log.by(agent("bot"), refusal()));
    log.add(repeat(first));
    let early = log.add(repeat(first - 1));
    log.restart();
    let late = log.add(repeat(first));
    assert_eq!(log.found(), [(early, Rule::Refusal), (late, Rule::Refusal)]);
}
