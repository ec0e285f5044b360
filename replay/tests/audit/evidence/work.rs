//! Drafting and signing proofs, and the proofs of tool calls, sessions and research turns.

use checkrein_events::event::*;
use checkrein_events::*;
use checkrein_projections::view::Verdict;
use checkrein_replay::{DraftProof, Provable, WorkAnswers, draft_proof, prove, prove_task, verify};
use serde_json::{Value, json};

use super::{changes, endorse, other_key};
use crate::builder::*;
use crate::tasks::agent;
use crate::tools::{by, report};

fn draft(log: &Log, of: Provable) -> DraftProof {
    draft_proof(log, of, log.key.public(), NOW, |_| {}).unwrap()
}

fn proof(log: &Log, of: Provable) -> String {
    draft(log, of).sign(&log.key).unwrap()
}

#[track_caller]
fn answers(log: &Log, of: Provable) -> WorkAnswers {
    let verified = verify(proof(log, of).as_bytes(), Some(&log.key.public().fingerprint()));
    assert!(verified.ok && verified.answers.is_none() && verified.task.is_none(), "{verified:#?}");
    verified.work.unwrap()
}

/// The label of each record in a proof, and whether it has content.
fn held(proof: &str) -> Vec<(&'static str, bool)> {
    let proof: Value = serde_json::from_str(proof).unwrap();
    let describe = |it: &Value| {
        let record = hex::decode(it["record"].as_str().unwrap()).unwrap().into();
        let record = Record::decode(&store::Entry { record, content: None }).unwrap();
        (record.event.label(), !it["content"].is_null())
    };
    proof["records"].as_array().unwrap().iter().map(describe).collect()
}

/// A call that was made in a session, approved, released and reported, among other work.
fn approved_call() -> (Log, ReceiptId, SessionId) {
    let mut log = Log::new();
    log.policy();
    log.policy();
    let (_, session) = (log.session(), log.session());
    let call = log.call(Decision::Ask);
    log.attribute(call, session);
    log.call(Decision::Allow);
    log.approve_call(call);
    log.release(call);
    log.report_call(call);
    log.policy();
    (log, call, session)
}

#[test]
fn all_work_of_an_honest_log_is_provable_with_or_without_content() {
    let mut log = crate::honest::varied();
    let all =
        Vec::from_iter((1..=log.chain.head.position).filter_map(|at| match log.record(at).event {
            Event::ToolCalled(it) => {
                Some((Provable::ToolCall(it.call), Subject::ToolCall(it.call)))
            }
            Event::SessionBegan(it) => {
                Some((Provable::Session(it.session), Subject::Session(it.session)))
            }
            Event::ResearchOpened(it) => {
                Some((Provable::Research(it.research), Subject::Research(it.research)))
            }
            _ => None,
        }));
    assert!(all.len() > 20);
    for _ in 0..2 {
        for (of, subject) in &all {
            assert_eq!(answers(&log, of.clone()).subject, *subject);
        }
        log.entries.iter_mut().for_each(|entry| entry.content = None);
    }
}

#[test]
fn a_tool_call_shows_its_policy_approver_and_session_and_that_its_outcome_is_only_reported() {
    let (log, call, session) = approved_call();
    let (found, key) = (answers(&log, Provable::ToolCall(call)), log.key.public().fingerprint());
    assert_eq!((found.agent, found.outcome), (Some(name("bot")), Some(Outcome::Succeeded)));
    assert_eq!((found.request.as_deref(), found.result.as_deref()), (Some("words"), Some("words")));
    let decided = found.tool_call.unwrap();
    assert_eq!((&decided.policy_signer, &decided.approval.unwrap().signer), (&key, &key));
    assert_eq!((decided.sessions, decided.let_through_at), (vec![session], Some(NOW)));

    let text = proof(&log, Provable::ToolCall(call));
    assert!(verify(text.as_bytes(), None).not_shown[0].contains("only its client's word"));
    let held = held(&text);
    assert_eq!(
        held[..3],
        [("policy-approved", false), ("session-began", false), ("tool-called", true)]
    );
    assert_eq!(held.len(), 7);
}

#[test]
fn a_call_that_was_denied_rejected_or_stopped_was_never_let_through() {
    let mut log = Log::new();
    log.policy();
    let [denied, rejected, stopped] =
        [Decision::Deny, Decision::Ask, Decision::Ask].map(|it| log.call(it));
    log.approve_call(rejected);
    log.operator(ToolCallRejected { call: rejected });
    log.stop_work(Subject::ToolCall(stopped));
    let found = [denied, rejected, stopped].map(|call| {
        let found = answers(&log, Provable::ToolCall(call));
        let decided = found.tool_call.unwrap();
        (decided.let_through_at, decided.rejection.is_some(), found.stop_requests.len())
    });
    assert_eq!(found, [(None, false, 0), (None, true, 0), (None, false, 1)]);
}

#[test]
fn a_session_shows_who_stopped_it() {
    for (cause, request) in [
        (Cause::Requested, "work-stop-requested"),
        (Cause::StopAll, "dispatch-stopped"),
        (Cause::Shutdown, "shutdown-requested"),
    ] {
        let mut log = Log::new();
        log.operator(DispatchStopped);
        log.operator(DispatchResumed);
        let session = log.session();
        assert_eq!(answers(&log, Provable::Session(session)).outcome, None);
        let grace = Principal::Operator("grace".into());
        match cause {
            Cause::StopAll => log.by(grace.clone(), DispatchStopped),
            Cause::Shutdown => log.by(grace.clone(), ShutdownRequested),
            _ => log.by(grace.clone(), WorkStopRequested { subject: Subject::Session(session) }),
        };
        log.operator(DispatchStopped);
        let stop = Some(Stop { cause, began: NOW, cessation: Cessation::Observed(NOW) });
        log.push(
            Draft::new(SessionEnded { session, outcome: Outcome::Interrupted, stop })
                .with(text("none left")),
        );

        let found = answers(&log, Provable::Session(session));
        assert_eq!(
            Vec::from_iter(found.stop_requests.into_iter().map(|it| it.by)),
            [grace.to_string()]
        );
        let stop = found.stop.unwrap();
        assert_eq!(
            (stop.cause, stop.cessation, stop.evidence.as_deref()),
            (cause, Verdict::Verified, Some("none left"))
        );
        assert_eq!(held(&proof(&log, Provable::Session(session)))[1].0, request);
    }
}

#[test]
fn a_research_turn_is_a_record_and_no_evidence() {
    let mut log = Log::new();
    let turn = log.research(None);
    log.begin_read(&turn, 1, None);
    log.answer(&turn, 1);
    log.calculate(&turn, 1);
    log.stop_work(Subject::Research(turn.id));
    log.calculated(&turn, 1, Outcome::Unknown, stop(Cessation::Unknown));
    log.report(&turn);
    let found = answers(&log, Provable::Research(turn.id));
    assert_eq!(
        (found.agent, found.reads, found.outcome, found.ended_at),
        (None, 1, None, Some(NOW))
    );
    assert_eq!(found.calculations[0].stop.as_ref().unwrap().cessation, Verdict::Unknown);
    let verified = verify(proof(&log, Provable::Research(turn.id)).as_bytes(), None);
    assert!(verified.not_shown[0].contains("no evidence of an effect"));
}

#[test]
fn a_proof_has_no_content_once_an_erasure_has_begun() {
    let (mut log, call, _) = approved_call();
    let (session, turn, task) = (log.ended_session(), log.research(None), log.accepted());
    let all = [
        Provable::ToolCall(call),
        Provable::Session(session),
        Provable::Research(turn.id),
        Provable::Turn(task.mission, 1),
        Provable::Task(task.id.clone()),
    ];
    let with_content =
        |log: &Log| all.clone().map(|of| held(&proof(log, of)).iter().any(|it| it.1));
    assert_eq!(with_content(&log), [true; 5]);

    for subject in [Subject::ToolCall(call), Subject::Session(session), Subject::Task(task.at)] {
        log.begin_erasure(subject);
    }
    log.erase(&turn, &log.content_of(Subject::Research(turn.id)));
    for at in 1..=log.chain.head.position {
        if let Event::MissionProposed(MissionProposed { terms, .. }) = log.record(at).event {
            let positions = log.content_of(Subject::Mission(terms.mission));
            log.operator(ErasureBegun {
                mission: terms.mission,
                account: terms.account,
                positions,
            });
        }
    }
    assert_eq!(with_content(&log), [false; 5]);
    let found = answers(&log, Provable::ToolCall(call));
    assert_eq!((found.request, found.result, found.erasure.is_some()), (None, None, true));

    log.finish_erasure(Subject::Task(task.at));
    log.entries.iter_mut().for_each(|entry| entry.content = None);
    let found = verify(proof(&log, all[4].clone()).as_bytes(), None).task.unwrap();
    assert_eq!((found.status, found.input), ("accepted", None));
}

#[test]
fn a_draft_travels_as_json_and_only_its_own_signer_signs_it() {
    let (mut log, call, _) = approved_call();
    let (mission, task) = (log.succeeded(1), log.accepted());
    let travelled = |of: Provable| {
        let sent = serde_json::to_string(&draft(&log, of.clone())).unwrap();
        let draft: DraftProof = serde_json::from_str(&sent).unwrap();
        assert_eq!(*draft.of(), of);
        assert_eq!(draft.clone().sign(&other_key(8)).unwrap_err().code, "wrong_signer");
        draft.sign(&log.key).unwrap()
    };
    assert_eq!(
        travelled(Provable::Turn(mission, 1)),
        prove(&log, mission, 1, &log.key, NOW, |_| {}).unwrap().to_json()
    );
    assert_eq!(
        travelled(Provable::Task(task.id.clone())),
        prove_task(&log, &task.id, &log.key, NOW, |_| {}).unwrap().to_json()
    );
    assert_eq!(travelled(Provable::ToolCall(call)), proof(&log, Provable::ToolCall(call)));

    let refused =
        |of, key: &OperatorKey| draft_proof(&log, of, key.public(), NOW, |_| {}).unwrap_err();
    assert_eq!(refused(Provable::ToolCall(call), &other_key(8)).code, "not_an_operator");
    assert_eq!(refused(Provable::Session(SessionId(call.0)), &log.key).code, "no_such_session");
}

#[test]
fn dropping_stripping_or_renaming_any_part_fails() {
    let (log, call, session) = approved_call();
    let whole: Value = serde_json::from_str(&proof(&log, Provable::ToolCall(call))).unwrap();
    let edits: [fn(&mut Value, usize); 4] = [
        |it, at| drop(it["records"].as_array_mut().unwrap().remove(at)),
        |it, at| it["records"].as_array_mut().unwrap().swap(0, at),
        |it, at| it["records"][at]["content"] = Value::Null,
        |it, at| it["records"][at]["path"] = json!([]),
    ];
    for (at, edit) in (0..7).flat_map(|at| edits.map(|edit| (at, edit))) {
        let mut changed = whole.clone();
        edit(&mut changed, at);
        let verified = verify(changed.to_string().as_bytes(), None);
        assert_eq!((verified.ok, verified.work.is_some()), (changed == whole, changed == whole));
    }
    for other in [
        Provable::Session(session),
        Provable::Research(ResearchId(call.0)),
        Provable::Task("job".into()),
    ] {
        let mut changed = whole.clone();
        changed["work"] = json!(other);
        assert!(!verify(changed.to_string().as_bytes(), None).ok);
    }
}

#[test]
fn any_changed_byte_fails_or_changes_nothing() {
    let mut log = Log::new();
    let session = log.ended_session();
    let text = serde_json::from_str::<Value>(&proof(&log, Provable::Session(session)))
        .unwrap()
        .to_string();
    let original = verify(text.as_bytes(), None);
    assert!(original.ok);
    for (at, changed) in changes(text.as_bytes(), &[1]) {
        let verified = verify(&changed, None);
        assert!(!verified.ok || verified == original, "byte {at}");
    }
}

/// `sign` verifies what it has signed, so these drafts reach the verifier with valid signatures.
#[test]
fn not_even_its_signer_can_leave_a_gap_or_add_a_record_or_erased_content() {
    let (mut log, call, _) = approved_call();
    let (other, of) = (log.call(Decision::Allow), Provable::ToolCall(call));
    let content = json!(draft(&log, of.clone()))["records"][2]["content"].take();
    log.begin_erasure(Subject::ToolCall(call));
    let refusal = |edit: &dyn Fn(&mut Vec<Value>)| {
        let mut changed = json!(draft(&log, of.clone()));
        edit(changed["records"].as_array_mut().unwrap());
        let changed: DraftProof = serde_json::from_value(changed).unwrap();
        changed.sign(&log.key).unwrap_err().message.clone()
    };
    let gaps = [
        "has no policy",
        "never began",
        "has no place",
        "has no place",
        "was at version",
        "was at version",
        "was at version",
    ];
    for (at, expected) in gaps.into_iter().enumerate() {
        let message = refusal(&|records| drop(records.remove(at)));
        assert!(message.contains(expected), "{at}: {message}");
    }
    assert!(refusal(&Vec::clear).contains("has no record"));
    let stray = json!(draft(&log, Provable::ToolCall(other)))["records"][1].take();
    assert!(refusal(&|records| records.insert(7, stray.clone())).contains("has no place"));
    assert!(refusal(&|records| records[2]["content"] = content.clone()).contains("was erased"));
}

#[test]
fn a_call_that_breaks_a_rule_has_no_proof() {
    type Case = (&'static str, fn(&mut Log, ReceiptId));
    let cases: [Case; 5] = [
        ("released when awaiting approval", Log::release),
        ("did not sign", |log, call| {
            _ = log.operator(log.call_approval(call, |it| it.digest = Hash::ZERO))
        }),
        ("needs an operator", |log, call| {
            _ = log.by(agent("bot"), log.call_approval(call, |_| {}))
        }),
        ("released when stopped", |log, call| {
            log.approve_call(call);
            log.stop_work(Subject::ToolCall(call));
            log.release(call);
        }),
        ("did not ask for this", |log, call| {
            log.approve_call(call);
            log.release(call);
            log.push(by("other", report(call)));
        }),
    ];
    for (expected, commit) in cases {
        let mut log = Log::new();
        log.policy();
        let call = log.call(Decision::Ask);
        commit(&mut log, call);
        let error = draft(&log, Provable::ToolCall(call)).sign(&log.key).unwrap_err();
        assert!(error.message.contains(expected), "{expected}: {error}");
    }
}

#[test]
fn an_approvers_fingerprint_holds_only_beside_the_provers() {
    let (mut log, call, _) = approved_call();
    let keys = [log.key.clone(), other_key(8), other_key(9)];
    endorse(&mut log, &keys[0], &keys[1], 1);
    log.key = keys[1].clone();
    let text = proof(&log, Provable::ToolCall(call));
    let [approver, prover, stranger] = keys.map(|key| key.public().fingerprint());
    let passes = |signer: &str| verify(text.as_bytes(), Some(signer)).ok;
    assert!(passes(&prover) && passes(&format!("{}, {prover}", approver.to_uppercase())));
    for refused in [&approver, &stranger, &format!("{stranger},{prover}"), &prover[..31], ""] {
        assert!(!passes(refused), "{refused}");
    }
}
