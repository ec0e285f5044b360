//! The means to build policies, tool calls and sessions, and what the auditor keeps of them.

use checkrein_events::event::*;
use checkrein_events::*;
use checkrein_replay::Rule;

use crate::builder::*;

/// More calls than the auditor remembers.
pub const FLOOD: usize = 16_400;

pub fn by(agent: &'static str, event: impl Into<Event>) -> Draft {
    Draft::new(event).with(text("words")).by(Principal::Agent(name(agent)))
}

pub fn release(call: ReceiptId) -> ToolCallReleased {
    ToolCallReleased { call, use_id: "use-2".into() }
}

pub fn report(call: ReceiptId) -> ToolCallReported {
    ToolCallReported { call, outcome: Outcome::Succeeded }
}

pub fn outward(call: ReceiptId) -> ToolCallOutward {
    ToolCallOutward { call, fingerprint: Hash([5; 32]) }
}

/// All of these are of the agent `bot`.
impl Log {
    fn fresh_id(&self) -> [u8; 16] {
        u128::from(self.chain.head.position).to_le_bytes()
    }

    fn current_policy(&self) -> Position {
        self.versions.get(&Stream::Policy(name("bot"))).copied().unwrap_or(0)
    }

    /// The next policy, signed as `change` left its statement. It is not yet in the log.
    pub fn signed_policy(&self, change: impl FnOnce(&mut PolicyApproval)) -> Draft {
        let (content, replaces) = (text(r#"{"default":"ask"}"#), self.current_policy());
        let (log, policy) = (self.chain.log, content.commitment());
        let mut statement = PolicyApproval { log, agent: name("bot"), replaces, policy };
        change(&mut statement);
        let event = PolicyApproved { agent: name("bot"), signed: self.key.sign(&statement) };
        Draft::new(event).with(content).by(Principal::Operator("ada".into()))
    }

    pub fn policy(&mut self) -> Position {
        self.push(self.signed_policy(|_| {}))
    }

    /// A fresh call, not yet in the log.
    pub fn calling(&self, decision: Decision) -> ToolCalled {
        let question = Question { fingerprint: Hash([4; 32]), expires: APPROVAL_ENDS };
        ToolCalled {
            call: ReceiptId(self.fresh_id()),
            agent: name("bot"),
            tool: "Bash".into(),
            use_id: "use-1".into(),
            policy: self.current_policy(),
            decision,
            question: (decision == Decision::Ask).then_some(question),
        }
    }

    pub fn call(&mut self, decision: Decision) -> ReceiptId {
        let called = self.calling(decision);
        let call = called.call;
        self.push(by("bot", called));
        call
    }

    /// An approval, signed as `change` left its statement. It is not yet in the log.
    pub fn call_approval(
        &self,
        call: ReceiptId,
        change: impl FnOnce(&mut ToolApproval),
    ) -> ToolCallApproved {
        let mut statement =
            ToolApproval { log: self.chain.log, call, digest: text("words").commitment() };
        change(&mut statement);
        ToolCallApproved { call, signed: self.key.sign(&statement) }
    }

    pub fn approve_call(&mut self, call: ReceiptId) {
        self.operator(self.call_approval(call, |_| {}));
    }

    pub fn release(&mut self, call: ReceiptId) {
        self.push(by("bot", release(call)));
    }

    pub fn report_call(&mut self, call: ReceiptId) {
        self.push(by("bot", report(call)));
    }

    /// A fresh session, not yet in the log.
    pub fn beginning(&self) -> SessionBegan {
        SessionBegan { session: SessionId(self.fresh_id()), agent: name("bot") }
    }

    pub fn session(&mut self) -> SessionId {
        let began = self.beginning();
        let session = began.session;
        self.push(by("bot", began));
        session
    }

    /// A session that has ended as unknown.
    pub fn lost_session(&mut self) -> SessionId {
        let session = self.session();
        self.end_session(session, Outcome::Unknown, None);
        session
    }

    /// An operator's settlement, signed by `key` for the session `signed_for`. It is not yet in the log.
    pub fn session_settlement(
        &self,
        session: SessionId,
        signed_for: SessionId,
        key: &OperatorKey,
    ) -> Draft {
        let (log, note) = (self.chain.log, text("words"));
        let signed =
            key.sign(&SessionSettlement { log, session: signed_for, note: note.commitment() });
        let settled = Draft::new(SessionSettled { session, decision: Some(signed) });
        settled.with(note).by(Principal::Operator("ada".into()))
    }

    pub fn end_session(&mut self, session: SessionId, outcome: Outcome, stop: Option<Stop>) {
        self.add(SessionEnded { session, outcome, stop });
    }
}

pub fn confined(session: SessionId) -> SessionConfined {
    SessionConfined { session, first: FirstProcess { pid: 7, started: 1, system: "boot".into() } }
}

pub fn snapshot(session: SessionId) -> SnapshotTaken {
    SnapshotTaken { session, moment: Moment::End, digest: Hash([5; 32]) }
}

/// Asserts that the last `count` events break the rule on tool calls, and that nothing else is wrong.
#[track_caller]
fn only_the_last_are_rejected(log: &Log, count: u64) -> Vec<String> {
    let (violations, last) = (log.audit().violations, log.chain.head.position);
    let found: Vec<_> = violations.iter().map(|it| (it.position, it.rule)).collect();
    assert_eq!(found, Vec::from_iter((last + 1 - count..=last).map(|at| (at, Rule::ToolCall))));
    violations.into_iter().map(|it| it.message).collect()
}

#[test]
fn old_calls_are_forgotten_and_can_be_reported_once_but_free_no_signature() {
    let mut log = Log::new();
    log.policy();
    let [old, unreported] = [(); 2].map(|()| log.call(Decision::Allow));
    let spent = log.call(Decision::Ask);
    log.approve_call(spent);
    log.release(spent);
    (0..FLOOD).for_each(|_| _ = log.call(Decision::Allow));
    log.report_call(old);

    log.approve_call(unreported);
    log.report_call(old);
    log.report_call(ReceiptId([0xff; 16]));
    log.push(by("bot", ToolCalled { call: spent, ..log.calling(Decision::Ask) }));
    let messages = only_the_last_are_rejected(&log, 4);
    assert!(messages[0].contains("long over"), "{messages:?}");
}

#[test]
fn a_question_is_remembered_until_it_expires() {
    let mut log = Log::new();
    log.policy();
    let [answered, lapsed] = [(); 2].map(|()| log.call(Decision::Ask));
    (0..FLOOD).for_each(|_| _ = log.call(Decision::Ask));
    log.approve_call(answered);
    log.release(answered);
    log.now = APPROVAL_ENDS;
    (0..FLOOD).for_each(|_| _ = log.call(Decision::Ask));
    log.report_call(answered);

    log.approve_call(lapsed);
    let messages = only_the_last_are_rejected(&log, 1);
    assert!(messages[0].contains("long over"), "{messages:?}");
}

#[test]
fn after_a_restore_a_session_ends_unknown_and_only_a_new_approval_is_released() {
    let mut log = Log::new();
    log.policy();
    let (session, [stale, pending]) = (log.session(), [(); 2].map(|()| log.call(Decision::Ask)));
    log.approve_call(stale);
    log.restore();
    log.restart();
    log.end_session(session, Outcome::Unknown, None);
    log.operator(ToolCallRejected { call: stale });
    log.operator(DispatchResumed);
    log.approve_call(pending);
    log.release(pending);
    let audit = log.audit();
    assert_eq!((audit.violations, audit.signatures), (vec![], 3));
}
