//! Bad logs about tool policies and tool calls.

use checkrein_events::event::Decision::{Allow, Ask, Deny};
use checkrein_events::event::*;
use checkrein_events::*;
use checkrein_replay::Rule;

use super::Case;
use crate::builder::*;
use crate::keys::key;
use crate::tools::{by, outward, release, report};

const NEVER_MADE: ReceiptId = ReceiptId([0xff; 16]);

/// Adds the event that `draft` makes, once the agent has a policy. No mission is at fault.
fn governed(log: &mut Log, draft: impl FnOnce(&mut Log) -> Draft) -> Option<MissionId> {
    log.policy();
    let draft = draft(log);
    log.push(draft);
    None
}

fn policy_signed_as(log: &mut Log, change: fn(&mut PolicyApproval)) -> Option<MissionId> {
    governed(log, |log| log.signed_policy(change))
}

/// Commits a fault after a call.
fn called(
    log: &mut Log,
    decision: Decision,
    commit: impl FnOnce(&mut Log, ReceiptId),
) -> Option<MissionId> {
    log.policy();
    let call = log.call(decision);
    commit(log, call);
    None
}

fn call_signed_as(log: &mut Log, change: fn(&mut ToolApproval)) -> Option<MissionId> {
    called(log, Ask, |log, call| _ = log.operator(log.call_approval(call, change)))
}

fn approved(log: &mut Log, commit: impl FnOnce(&mut Log, ReceiptId)) -> Option<MissionId> {
    called(log, Ask, |log, call| {
        log.approve_call(call);
        commit(log, call);
    })
}

fn released(log: &mut Log, commit: impl FnOnce(&mut Log, ReceiptId)) -> Option<MissionId> {
    approved(log, |log, call| {
        log.release(call);
        commit(log, call);
    })
}

/// Commits a fault after an approval was withdrawn.
fn rejected(log: &mut Log, commit: impl FnOnce(&mut Log, ReceiptId)) -> Option<MissionId> {
    approved(log, |log, call| {
        reject(log, call);
        commit(log, call);
    })
}

fn reject(log: &mut Log, call: ReceiptId) {
    log.operator(ToolCallRejected { call });
}

pub const CASES: &[Case] = &[
    (Rule::OperatorOnly, "an agent brings its own policy", |log| {
        governed(log, |log| log.signed_policy(|_| {}).by(Principal::Agent(name("bot"))))
    }),
    (Rule::OperatorKey, "a policy signed by a revoked key", |log| {
        governed(log, |log| {
            log.come_and_gone();
            log.key = key(2);
            log.signed_policy(|_| {})
        })
    }),
    (Rule::Signature, "a policy signed for another log", |log| {
        policy_signed_as(log, |it| it.log = LogId([8; 16]))
    }),
    (Rule::Signature, "a policy signed for another agent", |log| {
        policy_signed_as(log, |it| it.agent = name("other"))
    }),
    (Rule::Signature, "a policy signed with other text", |log| {
        policy_signed_as(log, |it| it.policy = Hash::ZERO)
    }),
    (Rule::Signature, "an old policy put back", |log| policy_signed_as(log, |it| it.replaces = 0)),
    (Rule::StreamLink, "an old policy put back with its old link", |log| {
        governed(log, |log| {
            log.versions.remove(&Stream::Policy(name("bot")));
            log.signed_policy(|_| {})
        })
    }),
    (Rule::Policy, "a policy with no text", |log| {
        governed(log, |log| Draft { content: None, ..log.signed_policy(|_| {}) })
    }),
    (Rule::Policy, "a call with no policy", |log| {
        log.call(Allow);
        None
    }),
    (Rule::Policy, "a call under another agent's policy", |log| {
        governed(log, |log| by("other", ToolCalled { agent: name("other"), ..log.calling(Allow) }))
    }),
    (Rule::Policy, "a call under a policy that was replaced", |log| {
        governed(log, |log| {
            let stale = log.calling(Allow);
            log.policy();
            by("bot", stale)
        })
    }),
    (Rule::AgentIdentity, "a call in another agent's name", |log| {
        governed(log, |log| by("other", log.calling(Allow)))
    }),
    (Rule::StopAll, "a call under stop-all", |log| {
        log.operator(DispatchStopped);
        called(log, Allow, |_, _| {})
    }),
    (Rule::ToolCall, "a call with no content", |log| {
        governed(log, |log| Draft { content: None, ..by("bot", log.calling(Ask)) })
    }),
    (Rule::ToolCall, "asking with no question", |log| {
        governed(log, |log| by("bot", ToolCalled { question: None, ..log.calling(Ask) }))
    }),
    (Rule::ToolCall, "a question that does not ask", |log| {
        governed(log, |log| by("bot", ToolCalled { decision: Allow, ..log.calling(Ask) }))
    }),
    (Rule::ToolCall, "a spent call made again", |log| {
        released(log, |log, call| _ = log.push(by("bot", ToolCalled { call, ..log.calling(Ask) })))
    }),
    (Rule::OperatorOnly, "an agent approves its call", |log| {
        called(log, Ask, |log, call| _ = log.push(by("bot", log.call_approval(call, |_| {}))))
    }),
    (Rule::OperatorKey, "a call signed by a stranger", |log| {
        called(log, Ask, |log, call| {
            log.key = key(2);
            log.approve_call(call);
        })
    }),
    (Rule::Signature, "a call signed for another log", |log| {
        call_signed_as(log, |it| it.log = LogId([8; 16]))
    }),
    (Rule::Signature, "another call's signature", |log| {
        call_signed_as(log, |it| it.call = NEVER_MADE)
    }),
    (Rule::Signature, "a call signed with other content", |log| {
        call_signed_as(log, |it| it.digest = Hash::ZERO)
    }),
    (Rule::Expiry, "an approval as the question expires", |log| {
        called(log, Ask, |log, call| {
            log.now = APPROVAL_ENDS;
            log.approve_call(call);
        })
    }),
    (Rule::ToolCall, "an approval of no call", |log| {
        called(log, Ask, |log, _| log.approve_call(NEVER_MADE))
    }),
    (Rule::ToolCall, "an approval of a denied call", |log| called(log, Deny, Log::approve_call)),
    (Rule::ToolCall, "a second approval", |log| approved(log, Log::approve_call)),
    (Rule::ToolCall, "an approval after the release", |log| released(log, Log::approve_call)),
    (Rule::ToolCall, "an approval that was taken back, given again", |log| {
        rejected(log, Log::approve_call)
    }),
    (Rule::OperatorOnly, "an agent rejects a call", |log| {
        called(log, Ask, |log, call| _ = log.push(by("bot", ToolCallRejected { call })))
    }),
    (Rule::ToolCall, "a rejection of an allowed call", |log| called(log, Allow, reject)),
    (Rule::ToolCall, "a rejection after the release", |log| released(log, reject)),
    (Rule::ToolCall, "a second rejection", |log| rejected(log, reject)),
    (Rule::ToolCall, "a release of no call", |log| approved(log, |log, _| log.release(NEVER_MADE))),
    (Rule::ToolCall, "a release with no approval", |log| called(log, Ask, Log::release)),
    (Rule::ToolCall, "a second release", |log| released(log, Log::release)),
    (Rule::ToolCall, "a release after a rejection", |log| rejected(log, Log::release)),
    (Rule::AgentIdentity, "a release to another agent", |log| {
        approved(log, |log, call| _ = log.push(by("other", release(call))))
    }),
    (Rule::Expiry, "a release as the question expires", |log| {
        approved(log, |log, call| {
            log.now = APPROVAL_ENDS;
            log.release(call);
        })
    }),
    (Rule::StopAll, "a release under stop-all", |log| {
        approved(log, |log, call| {
            log.operator(DispatchStopped);
            log.release(call);
        })
    }),
    (Rule::Restore, "a release of an approval from before a restore", |log| {
        approved(log, |log, call| {
            log.restore();
            log.operator(DispatchResumed);
            log.release(call);
        })
    }),
    (Rule::AgentIdentity, "another agent's report", |log| {
        called(log, Allow, |log, call| _ = log.push(by("other", report(call))))
    }),
    (Rule::AgentIdentity, "an operator's report", |log| {
        called(log, Allow, |log, call| _ = log.operator(report(call)))
    }),
    (Rule::ToolCall, "a report of no call", |log| {
        called(log, Allow, |log, _| log.report_call(NEVER_MADE))
    }),
    (Rule::ToolCall, "a report of a denied call", |log| called(log, Deny, Log::report_call)),
    (Rule::ToolCall, "a report of a pending call", |log| called(log, Ask, Log::report_call)),
    (Rule::ToolCall, "a report with no release", |log| approved(log, Log::report_call)),
    (Rule::ToolCall, "a report of a rejected call", |log| rejected(log, Log::report_call)),
    (Rule::ToolCall, "a second report", |log| {
        released(log, |log, call| (0..2).for_each(|_| log.report_call(call)))
    }),
    (Rule::ToolCall, "an outward call that was not let through", |log| {
        called(log, Ask, |log, call| _ = log.push(by("bot", outward(call))))
    }),
    (Rule::ToolCall, "a call that is marked as outward later", |log| {
        called(log, Allow, |log, call| {
            (0..2).for_each(|_| _ = log.call(Allow));
            log.push(by("bot", outward(call)));
        })
    }),
    (Rule::AgentIdentity, "another agent marks a call as outward", |log| {
        called(log, Allow, |log, call| _ = log.push(by("other", outward(call))))
    }),
    (Rule::ToolCall, "a denied call that ran in another form", |log| {
        called(log, Deny, |log, call| _ = log.push(by("bot", ToolCallAltered { call })))
    }),
    (Rule::AgentIdentity, "another agent says how a call ran", |log| {
        called(log, Allow, |log, call| _ = log.push(by("other", ToolCallAltered { call })))
    }),
    (Rule::StreamLink, "a call that names an earlier event", |log| {
        governed(log, |log| {
            let called = log.calling(Allow);
            log.versions.insert(Stream::ToolCall(called.call), 1);
            by("bot", called)
        })
    }),
    (Rule::StreamLink, "a release that skips the approval", |log| {
        approved(log, |log, call| {
            log.versions.insert(Stream::ToolCall(call), log.chain.head.position - 1);
            log.release(call);
        })
    }),
    (Rule::ContentMissing, "a call that is gone", |log| {
        called(log, Allow, |log, _| log.entries.last_mut().unwrap().content = None)
    }),
];
