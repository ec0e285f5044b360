//! The bytes of every event kind, which must never change. `CHECKREIN_BLESS=1` writes the file for a new kind.

use std::collections::BTreeSet;
use std::fmt::Write;

use checkrein_events::content::{Attachment, Captured, Plan, Refusal, Report};
use checkrein_events::event::*;
use checkrein_events::research::{Answer, Calculated, Fault, Language, Program, Tape};
use checkrein_events::store::Entry;
use checkrein_events::*;

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/log/golden.txt");
const LOG: LogId = LogId([1; 16]);
const MISSION: MissionId = MissionId([2; 16]);
const GRANT: GrantId = GrantId([3; 16]);
const TIME: Timestamp = Timestamp(1_900_000_000_000);

fn sealed(value: &impl serde::Serialize) -> Content {
    Content::seal([4; 16], value)
}

/// Every kind, and every variant of every enum in one.
fn drafts() -> Vec<Draft> {
    let (mission, grant, name) = (MISSION, GRANT, Name::literal);
    let (account, key) = (|| name("site"), OperatorKey::from_secret(&[5; 32]));
    let note = || sealed(&"a note");
    let action = || Action { capability: name("exec"), program: Some("make".into()) };
    let programs = || Some(vec!["make".to_owned()]);
    let proposal = |shape, arguments| {
        let plan = sealed(&Plan { title: "Publish".into(), arguments });
        let (agent, pilot, own_grant) = (Some(name("coder")), true, false);
        let terms =
            Terms { mission, account: account(), agent, deadline: TIME, pilot, own_grant, shape };
        let proposed =
            Draft::new(MissionProposed { digest: terms.digest(plan.commitment()), terms });
        let request = Some(RequestTag { key: "key-1".into(), fingerprint: Hash([6; 32]) });
        Draft { request, ..proposed.with(plan).by(Principal::Agent(name("coder"))) }
    };
    let approval = Approval { log: LOG, digest: Hash([7; 32]), grant, expires: TIME };
    let reconciled = |finding, signed: bool| {
        let statement = Reconciliation {
            log: LOG,
            account: account(),
            quarantine: 7,
            finding,
            note: note().commitment(),
        };
        let decision = signed.then(|| key.sign(&statement));
        Draft::new(AccountReconciled {
            account: account(),
            mission,
            quarantine: 7,
            finding,
            decision,
        })
        .with(note())
    };
    let report = Report {
        evidence: "exited with status 0".into(),
        result: Some("{}".into()),
        refusal: Some(Refusal { code: "code".into(), hint: "hint".into() }),
        stdout: Captured { head: "head".into(), omitted: 300, tail: "tail".into() },
        stderr: Captured::default(),
        attachments: vec![Attachment {
            name: "a.png".into(),
            media_type: "image/png".into(),
            bytes: "png".into(),
        }],
    };
    let mut drafts = vec![
        Draft::new(WriterStarted { version: "0.1.0".into(), node: Some("north".into()) }),
        Draft::new(OperatorAdded { key: key.public(), name: "operator".into() })
            .by(Principal::Operator("operator".into())),
        Draft::new(AccountEnrolled {
            account: account(),
            adapter: name("process"),
            settings: [("dir".into(), "/srv/site".into())].into(),
            credentials: Some(CredentialReference {
                root: "/srv/site".into(),
                file: "bot.env".into(),
                entry: Hash([8; 32]),
            }),
            holds_login: true,
            needs_pilot: false,
        }),
        Draft::new(AccountConnected { account: account() }).with(note()),
        Draft::new(AccountDisconnected { account: account() }),
        Draft::new(CapabilityCertified {
            account: account(),
            capability: name("exec"),
            mission,
            turn: 1,
        }),
        Draft::new(AccountQuarantined { account: account(), mission, turn: Some(2) }),
        reconciled(Finding::Applied, true),
        reconciled(Finding::NotApplied, false),
        Draft::new(GrantIssued {
            grant,
            account: account(),
            agent: Some(name("coder")),
            capabilities: vec![name("exec")],
            programs: programs(),
            expires: TIME,
            mission: Some(mission),
        }),
        Draft::new(GrantRevoked { grant }),
        Draft::new(GrantExpired { grant }),
        proposal(Shape::Fixed(vec![action()]), vec![r#"{"argv":["make"]}"#.into()]),
        proposal(
            Shape::Open { turns: 300, capabilities: vec![name("exec")], programs: programs() },
            vec![],
        ),
        Draft::new(MissionApproved { mission, approval, signed: key.sign(&approval) }),
        Draft::new(MissionRejected { mission }).with(note()),
        Draft::new(MissionStarted { mission, account: account() }),
        Draft::new(LeaseTaken { mission }),
        Draft::new(TurnIntended {
            mission,
            turn: 1,
            action: action(),
            relied_on: Versions { grant: 10, mission: 70_000, stop: 0, dispatch: 3 },
        }),
        Draft::new(MissionSuspended { mission }),
        Draft::new(StopRequested { mission, account: account() }),
        Draft::new(StopSettled { mission }),
        Draft::new(DispatchStopped),
        Draft::new(DispatchResumed),
    ];
    for outcome in [
        Outcome::Succeeded,
        Outcome::Failed,
        Outcome::Interrupted,
        Outcome::NotSent,
        Outcome::Unknown,
    ] {
        drafts.push(Draft::new(TurnEnded { mission, turn: 1, outcome }).with(sealed(&report)));
    }
    let endings = [Ending::Succeeded, Ending::Failed, Ending::Stopped, Ending::Unknown];
    let cessations = [Cessation::NothingSent, Cessation::Observed(TIME), Cessation::Unknown];
    let causes = [
        Cause::Requested,
        Cause::StopAll,
        Cause::Revoked,
        Cause::GrantExpired,
        Cause::ApprovalExpired,
        Cause::Deadline,
        Cause::Shutdown,
        Cause::Restart,
        Cause::UnknownOutcome,
        Cause::Quarantined,
        Cause::Halted,
    ];
    for (index, cause) in causes.into_iter().enumerate() {
        let stop = Some(Stop { cause, began: TIME, cessation: cessations[index % 3] });
        drafts.push(
            Draft::new(MissionEnded { mission, ending: endings[index % 4], stop }).with(note()),
        );
    }
    let change = |name: Option<&str>| {
        key.sign(&KeyChange {
            log: LOG,
            after: 2,
            key: PublicKey([9; 32]),
            name: name.map(Into::into),
        })
    };
    let restored =
        Some(Stop { cause: Cause::Restored, began: TIME, cessation: Cessation::Unknown });
    drafts.extend([
        Draft::new(OperatorEndorsed {
            key: PublicKey([9; 32]),
            name: "second".into(),
            signed: change(Some("second")),
        }),
        Draft::new(OperatorRevoked { key: PublicKey([9; 32]), signed: change(None) }),
        Draft::new(LogRestored { key: key.public(), name: "operator".into() }),
        Draft::new(MissionEnded { mission, ending: Ending::Unknown, stop: restored }),
        Draft::new(ErasureBegun { mission, account: account(), positions: vec![3, 300] }),
        Draft::new(ErasureFinished { mission }),
        Draft::new(MissionEnded {
            mission,
            ending: Ending::Stopped,
            stop: Some(Stop {
                cause: Cause::Disconnected,
                began: TIME,
                cessation: Cessation::NothingSent,
            }),
        }),
    ]);
    for verdict in [Ruling::Allow, Ruling::Review, Ruling::Block, Ruling::Quarantine] {
        let screening =
            Screening { policy: "policy-v1".into(), verdict, findings: vec!["code".into()] };
        let turn = (verdict == Ruling::Allow).then_some(2);
        drafts.push(Draft::new(StepScreened {
            account: account(),
            mission: Some(mission),
            turn,
            screening,
        }));
    }
    drafts.extend(research_drafts());
    drafts.extend(tool_drafts(&key));
    drafts.extend(task_drafts(&key, approval));
    drafts.extend(work_drafts());
    drafts.extend(salvage_drafts());
    let call = ReceiptId([11; 16]);
    drafts.push(Draft::new(ToolCallOutward { call, fingerprint: Hash([4; 32]) }));
    drafts.push(Draft::new(ToolCallAltered { call }));
    let (session, first) =
        (SessionId([12; 16]), FirstProcess { pid: 300, started: 70_000, system: "boot".into() });
    drafts.push(Draft::new(SessionConfined { session, first }));
    for moment in [Moment::Start, Moment::Prompt, Moment::End] {
        drafts.push(Draft::new(SnapshotTaken { session, moment, digest: Hash([5; 32]) }));
    }
    drafts.extend(super::team::drafts(&key, approval));
    drafts.push(Draft::new(LaneChosen { mission, lane: "customer-7".into() }));
    drafts.push(Draft::new(RestObserved { account: account(), mission }));
    let (kind, id) = (name("order"), String::from("A-1"));
    let subject = Subject::Actor(ActorId::of(&kind, &id));
    drafts.extend([
        Draft::new(ActorEvent {
            kind: kind.clone(),
            id: id.clone(),
            version: 2,
            mission: Some(mission),
        })
        .with(sealed(&"{}")),
        Draft::new(ActorSnapshot { kind, id, version: 3 }).with(sealed(&"{}")),
        Draft::new(WorkErasureFinished { subject }),
        Draft::new(MissionRelayed { mission, session: Some(session) }),
        Draft::new(AnswerDelivered { mission }),
        Draft::new(FailureStepsNamed { mission, first: 2 }),
        Draft::new(ServiceLeftUp { mission, turn: 1 }),
        Draft::new(pruned(&key)),
    ]);
    drafts
}

fn pruned(key: &OperatorKey) -> HistoryPruned {
    let dropped =
        vec![PrunedSpan { span: Span { first: 3, last: 5 }, subtrees: vec![Hash([7; 32]); 2] }];
    let (through, root, before) =
        (Head { position: 6, hash: Hash([8; 32]) }, Hash([9; 32]), Timestamp(10));
    let statement =
        Pruning { log: LogId([1; 16]), through, root, before, dropped: Pruning::digest(&dropped) };
    HistoryPruned { through, root, before, dropped, signed: key.sign(&statement) }
}

fn salvage_drafts() -> Vec<Draft> {
    let (subject, missing) = (Subject::Mission(MISSION), vec![Span { first: 8, last: 300 }]);
    let keys =
        [None, Some(Name::literal("coder"))].map(|agent| CarriedKey { agent, key: "pay".into() });
    vec![
        Draft::new(ContentLost { subject: Some(subject), positions: vec![3, 300] }),
        Draft::new(EventsLost { kept: 7, reached: 400, end_known: true, missing }),
        Draft::new(RequestKeysCarried { keys: keys.into() }),
        Draft::new(RevocationCarried { key: PublicKey([9; 32]) }),
        Draft::new(ErasureCarried { subject, positions: vec![3, 300] }),
    ]
}

fn research_drafts() -> Vec<Draft> {
    let (research, agent) = (ResearchId([10; 16]), Name::literal("coder"));
    let asked = |draft: Draft| draft.by(Principal::Agent(agent.clone()));
    let opened =
        ResearchOpened { research, agent: Some(agent.clone()), reads_max: 6, calculations_max: 3 };
    let mut drafts = vec![asked(Draft::new(opened).with(sealed(&"a question")))];
    for (read, calculation) in [(1, None), (2, Some(1))] {
        let account = Name::literal("site");
        let begun = ReadBegun { research, read, account, grant: GRANT, calculation };
        drafts.push(asked(Draft::new(begun).with(sealed(&"docs/guide.md"))));
    }
    for coverage in
        [Some(Coverage::Complete), Some(Coverage::Truncated), Some(Coverage::Stale), None]
    {
        let ended = ReadEnded { research, read: 2, coverage, quotes: vec![MISSION] };
        drafts.push(Draft::new(ended).with(sealed(&"{}")));
    }
    let allowance = Allowance { heap_bytes: 32 << 20, wall_ms: 15_000, output_bytes: 45_000 };
    for (language, code) in [
        (Language::JavaScript, "return 1 + 1"),
        (Language::Wasm, "\0asm\x01\0\0\0"),
        (Language::Wat, "(module)"),
    ] {
        let program = Program { language, code: code.into(), input: "null".into(), seed: [11; 16] };
        let begun = CalculationBegun { research, calculation: 1, allowance };
        drafts.push(asked(Draft::new(begun).with(sealed(&program))));
    }
    let answers = vec![Answer::Read(2), Answer::Refused("{}".into())];
    let tape = Tape { clock: vec![(TIME.0, 300), (-1, 1)], answers };
    let valued = Calculated { value: Some("2".into()), fault: None, console: "hi\n".into(), tape };
    let fault = Fault { code: "exception".into(), message: "no".into(), line: Some(3) };
    let stop = Stop { cause: Cause::StopAll, began: TIME, cessation: Cessation::Observed(TIME) };
    for (outcome, stop, calculated) in [
        (Outcome::Succeeded, None, valued),
        (Outcome::Failed, None, Calculated { fault: Some(fault), ..Calculated::default() }),
        (Outcome::Interrupted, Some(stop), Calculated::default()),
        (Outcome::Unknown, None, Calculated::default()),
    ] {
        let ended = CalculationEnded { research, calculation: 1, outcome, stop };
        drafts.push(Draft::new(ended).with(sealed(&calculated)));
    }
    drafts.extend([
        asked(Draft::new(ResearchReported { research }).with(sealed(&"a report"))),
        Draft::new(ResearchErasureBegun { research, positions: vec![52, 300] })
            .by(Principal::Operator("operator".into())),
        Draft::new(ResearchErasureFinished { research }),
    ]);
    drafts
}

fn tool_drafts(key: &OperatorKey) -> Vec<Draft> {
    let (call, session, agent) =
        (ReceiptId([12; 16]), SessionId([13; 16]), || Name::literal("coder"));
    let asked = |draft: Draft| draft.by(Principal::Agent(agent()));
    let decided = |draft: Draft| draft.by(Principal::Operator("operator".into()));
    let policy = sealed(&r#"{"default":"ask"}"#);
    let signed = key.sign(&PolicyApproval {
        log: LOG,
        agent: agent(),
        replaces: 0,
        policy: policy.commitment(),
    });
    let mut drafts =
        vec![decided(Draft::new(PolicyApproved { agent: agent(), signed }).with(policy))];
    let request = || sealed(&r#"{"call":{},"reason":"the default"}"#);
    for decision in [Decision::Allow, Decision::Ask, Decision::Deny] {
        let question = Question { fingerprint: Hash([14; 32]), expires: TIME };
        let question = (decision == Decision::Ask).then_some(question);
        let (tool, use_id) = ("Bash".into(), "use-1".into());
        let called =
            ToolCalled { call, agent: agent(), tool, use_id, policy: 69, decision, question };
        drafts.push(asked(Draft::new(called).with(request())));
    }
    let signed = key.sign(&ToolApproval { log: LOG, call, digest: request().commitment() });
    let stop = Stop { cause: Cause::StopAll, began: TIME, cessation: Cessation::Observed(TIME) };
    let ended = |outcome, stop| {
        Draft::new(SessionEnded { session, outcome, stop }).with(sealed(&"evidence"))
    };
    drafts.extend([
        decided(Draft::new(ToolCallApproved { call, signed })),
        decided(Draft::new(ToolCallRejected { call }).with(sealed(&"a reason"))),
        asked(Draft::new(ToolCallReleased { call, use_id: "use-2".into() })),
        asked(
            Draft::new(ToolCallReported { call, outcome: Outcome::Failed })
                .with(sealed(&"evidence")),
        ),
        asked(Draft::new(SessionBegan { session, agent: agent() }).with(sealed(&"agent --flag"))),
        ended(Outcome::Succeeded, None),
        ended(Outcome::Interrupted, Some(stop)),
    ]);
    drafts
}

fn work_drafts() -> Vec<Draft> {
    let (call, session) = (ReceiptId([12; 16]), SessionId([13; 16]));
    let subjects = [
        Subject::Mission(MISSION),
        Subject::ToolCall(call),
        Subject::Session(session),
        Subject::Research(ResearchId([11; 16])),
        Subject::Task(301),
    ];
    let mut drafts = Vec::from(subjects.map(|subject| Draft::new(WorkStopRequested { subject })));
    drafts.extend([
        Draft::new(WorkErasureBegun { subject: Subject::Task(301), positions: vec![301, 302] }),
        Draft::new(WorkErasureFinished { subject: Subject::Task(301) }),
        Draft::new(ToolCallAttributed { call, session }),
        Draft::new(ShutdownRequested),
        Draft::new(RequestRefused {
            call: "propose".into(),
            code: "no_grant".into(),
            account: Some(Name::literal("site")),
            message: "it has no live grant".into(),
        }),
        Draft::new(RefusalRepeated { refusal: 300, count: 7, latest: TIME }),
        Draft::new(SessionSettled { session: SessionId([21; 16]), decision: None }),
    ]);
    drafts
}

fn task_drafts(key: &OperatorKey, approval: Approval) -> Vec<Draft> {
    let (owner, task, hash) = (OperatorKey::from_secret(&[15; 32]), 300, Hash([16; 32]));
    let (agent, by) = (Name::literal("coder"), || Principal::Owner(owner.public()));
    let binding = OwnerBinding { log: LOG, agent: agent.clone(), key: owner.public(), replaces: 0 };
    let party = |agent, binding| Party { agent, owner: owner.public(), binding, grant: GRANT };
    let enrolled = TaskEnrolled {
        id: "review-1".into(),
        requester: party(agent.clone(), 80),
        worker: party(Name::literal("site"), 81),
        budget: TaskBudget { turns: 4, messages: 8, progress: 12, duration_ms: 600_000 },
        deadline: TIME,
    };
    let mut drafts = vec![
        Draft::new(OwnerBound { agent, key: owner.public(), signed: key.sign(&binding) }),
        Draft::new(enrolled).with(sealed(&"{}")).by(by()),
    ];
    for kind in [
        MessageKind::Request,
        MessageKind::Answer,
        MessageKind::Cancel,
        MessageKind::Question,
        MessageKind::Progress,
        MessageKind::Result,
        MessageKind::Failure,
        MessageKind::CancelObserved,
    ] {
        let first = kind == MessageKind::Request;
        let received = MessageReceived {
            task,
            event_id: "event-2".into(),
            kind,
            turn_id: "turn-1".into(),
            in_reply_to: (!first).then(|| "event-1".into()),
            seq: 2,
            cursor: first.then_some(7),
            mission: first.then_some(MISSION),
        };
        drafts.push(Draft::new(received).with(sealed(&"{}")));
    }
    for (stage, approved) in [(Stage::Delivery, false), (Stage::Execution, true)] {
        let signed = owner.sign(&TaskDecision { log: LOG, message: hash, stage, approved });
        let mission = approved.then(|| (approval, owner.sign(&approval)));
        let decided = MessageDecided { task, message: 302, stage, approved, signed, mission };
        drafts.push(Draft::new(decided).by(by()));
    }
    let causes = [
        CancelCause::Requested,
        CancelCause::Deadline,
        CancelCause::GrantEnded,
        CancelCause::OwnerChanged,
        CancelCause::Restored,
    ];
    drafts.extend(causes.map(|cause| Draft::new(TaskCancelled { task, cause })));
    let signed = owner.sign(&TaskAcceptance { log: LOG, result: hash });
    drafts.push(Draft::new(TaskAccepted { task, result: 310, signed }).by(by()));
    drafts
}

#[test]
fn statements_on_tasks_are_signed_as_their_documented_bytes() {
    let (agent, key, hash) = (Name::literal("coder"), PublicKey([9; 32]), Hash([7; 32]));
    assert_eq!(
        OwnerBinding { log: LOG, agent, key, replaces: 300 }.message(),
        [&b"checkrein owner 1\0"[..], &[1; 16], b"\x05coder", &[9; 32], &[251, 44, 1]].concat()
    );
    assert_eq!(
        TaskDecision { log: LOG, message: hash, stage: Stage::Execution, approved: false }
            .message(),
        [&b"checkrein task decision 1\0"[..], &[1; 16], &[7; 32], &[1, 0]].concat()
    );
    assert_eq!(
        TaskAcceptance { log: LOG, result: hash }.message(),
        [&b"checkrein task acceptance 1\0"[..], &[1; 16], &[7; 32]].concat()
    );
}

/// The expected bytes are spelled out from the format's page, so blessing cannot change them.
#[test]
fn statements_on_tools_are_signed_as_their_documented_bytes() {
    let (agent, hash) = (Name::literal("coder"), Hash([7; 32]));
    assert_eq!(
        PolicyApproval { log: LOG, agent, replaces: 300, policy: hash }.message(),
        [&b"checkrein policy 1\0"[..], &[1; 16], b"\x05coder", &[251, 44, 1], &[7; 32]].concat()
    );
    assert_eq!(
        ToolApproval { log: LOG, call: ReceiptId([12; 16]), digest: hash }.message(),
        [&b"checkrein tool approval 1\0"[..], &[1; 16], &[12; 16], &[7; 32]].concat()
    );
}

#[test]
fn every_event_kind_is_written_as_its_golden_bytes_and_read_back_from_them() {
    let mut chain =
        Chain { log: LOG, partition: Name::literal("main"), epoch: 1, head: Head::EMPTY };
    let (mut written, mut records) = (String::new(), Vec::new());
    for draft in drafts() {
        let (record, Entry { record: bytes, content }) = chain.link(draft, TIME, 0);
        let content = content.map_or("-".into(), hex::encode);
        writeln!(written, "{} {} {content}", record.event.label(), hex::encode(bytes)).unwrap();
        records.push(record);
    }
    let kinds: BTreeSet<&str> = records.iter().map(|record| record.event.label()).collect();
    assert_eq!(kinds, Event::LABELS.iter().copied().collect());
    if std::env::var_os("CHECKREIN_BLESS").is_some() {
        std::fs::write(FILE, &written).unwrap();
    }

    let golden = std::fs::read_to_string(FILE).unwrap();
    assert_eq!(written, golden);
    for (line, record) in golden.lines().zip(records) {
        let bytes = |field| hex::decode(line.split(' ').nth(field).unwrap()).ok().map(Into::into);
        assert_eq!(
            Record::decode(&Entry { record: bytes(1).unwrap(), content: bytes(2) }).unwrap(),
            record
        );
    }
}
