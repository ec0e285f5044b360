//! What a proof says: the three answers for the work that it is about.

use checkrein_events::event::{Decision, Outcome, Quorum};
use checkrein_events::{Subject, visible};
use checkrein_projections::view::{StepView, Verdict, WorkEnd, because, word};
use checkrein_replay::{Answers, RequestAnswer, StopAnswer, Verified, WorkAnswers};

use super::evidence::bullets;
use super::layout::Facts;
use super::receipt::without_stop;
use super::task_proof;
use super::words::{self, Tone, bold, content, count, time, toned};

pub(crate) fn verified(verified: &Verified) -> String {
    let said = verified.answers.as_ref().map(three_answers);
    let said = said.or_else(|| verified.task.as_ref().map(task_proof::answers));
    match said.or_else(|| verified.work.as_ref().map(work_answers)) {
        Some(said) => said + &bullets("What this proof alone does not show", &verified.not_shown),
        None => {
            toned(Tone::Bad, "The proof does not verify.") + &bullets("Why", &verified.violations)
        }
    }
}

pub(super) fn work_end(answers: &Answers) -> WorkEnd<'_> {
    WorkEnd::of(answers.outcome, answers.result.as_ref(), answers.evidence.as_deref())
}

fn three_answers(answers: &Answers) -> String {
    let Answers { grant, approval, checkpoint, .. } = answers;
    let request =
        StepView::of(answers.action.clone(), answers.program.clone(), answers.arguments.clone());
    let mut about = Facts::default();
    about.add("Receipt", answers.receipt);
    about.add(
        "Mission",
        format_args!(
            "{}, turn {}: {}",
            answers.mission.short(),
            answers.turn,
            content(answers.title.as_deref())
        ),
    );
    about.add("Request", words::request(&request).join("\n"));
    about.add(
        "Checkpoint",
        format_args!("position {}, signed by {}", checkpoint.position, checkpoint.signer),
    );

    let mut who = Facts::default();
    let (allowed, programs) =
        (words::names(&grant.capabilities), words::programs(grant.programs.as_deref()));
    if let Some(by) = &answers.proposed_by {
        let runners = Some(&answers.proposers).filter(|it| by.agent().is_some() && !it.is_empty());
        let runners = runners.map(|it| format!(", which is run by {}", visible(&it.join(", "))));
        who.add("Proposed", format_args!("by {by}{}", runners.unwrap_or_default()));
    }
    for signer in answers.signers.iter().filter(|it| it.name.is_some()) {
        let (name, manner) =
            (signer.name.as_deref().unwrap_or_default(), signer.manner.map(|it| format!(", {it}")));
        who.add(
            "Signed",
            format_args!(
                "{} by {}{}, with key {}",
                time(signer.signed_at),
                visible(name),
                manner.unwrap_or_default(),
                signer.fingerprint
            ),
        );
    }
    if grant.quorum != Quorum::ANY_ONE && answers.standing.is_none() {
        who.add("Needed", grant.quorum);
    }
    who.add("Approved", time(approval.approved_at));
    who.add("Digest", answers.digest);
    who.add(
        "Grant",
        format_args!(
            "{}: {allowed} on {} for {}{programs}, until {}",
            grant.grant.short(),
            answers.account,
            words::whose(answers.agent.as_ref()),
            time(grant.expires)
        ),
    );

    let mut once = Facts::default();
    once.add("Intent", time(answers.intended_at));
    once.add(
        "Outcome",
        format_args!(
            "{}: {}",
            words::outcome(answers.outcome),
            content(answers.evidence.as_deref())
        ),
    );
    let ran = match answers.outcome {
        Outcome::NotSent => "No: it was never sent.".into(),
        Outcome::Unknown => toned(Tone::Unknown, "Unknown."),
        _ => toned(Tone::Good, "It ran.") + " Only an audit shows that it ran no more than once.",
    };

    let mut ceased = Facts::default();
    let stopped = match &answers.stop {
        None => without_stop(&mut ceased, work_end(answers)),
        Some(stop) => stop_verdict(stop, &mut ceased),
    };
    if let Some(settled) = &answers.reconciliation {
        let who = settled
            .signer
            .as_ref()
            .map_or("the account's own history".into(), |key| format!("key {key}"));
        ceased.add(
            "Settled",
            format_args!(
                "{}, by {who}: {}",
                word(&settled.outcome),
                content(settled.note.as_deref())
            ),
        );
    }
    [
        about.under(toned(Tone::Good, "The proof verifies.")),
        who.under(format_args!("{} {}", bold("Who allowed this?"), signers(answers))),
        once.under(format_args!("{} {ran}", bold("Did it run once?"))),
        ceased.under(format_args!("{} {stopped}", bold("Did it really stop?"))),
    ]
    .join("\n\n")
}

fn signers(answers: &Answers) -> String {
    let names: Option<Vec<&str>> = answers.signers.iter().map(|it| it.name.as_deref()).collect();
    let who = match (names, &answers.standing) {
        (Some(names), Some(cover)) => format!(
            "{}, by standing approval {} ({})",
            names.join(" and "),
            cover.standing.short(),
            cover.title
        ),
        (Some(names), None) if names.len() > 1 => names.join(" and "),
        _ => format!("The holder of key {}", answers.approval.signer),
    };
    visible(&who).into_owned()
}

/// Whether a stop was verified. Its cause and evidence go into `facts`.
fn stop_verdict(stop: &StopAnswer, facts: &mut Facts) -> String {
    facts.add("Stopped", format_args!("because {}", because(stop.cause)));
    facts.add("Evidence", content(stop.evidence.as_deref()));
    if stop.cessation == Verdict::Verified {
        toned(Tone::Good, "Yes, verified.")
    } else {
        toned(Tone::Unknown, "Unknown.")
    }
}

fn by_and_when(request: &RequestAnswer) -> String {
    format!("by {}, {}", request.by, time(request.at))
}

/// The three answers for a tool call, a session or a research turn.
fn work_answers(work: &WorkAnswers) -> String {
    let (mut about, checkpoint) = (Facts::default(), &work.checkpoint);
    about.add("Work", work.subject);
    about.add("Began", by_and_when(&work.began));
    if let Some(call) = &work.tool_call {
        about.add("Tool", visible(&call.tool));
        call.sessions.iter().for_each(|session| about.add("Session", session));
    }
    about.add("Request", content(work.request.as_deref()));
    work.erasure
        .iter()
        .for_each(|erasure| about.add("Erasure", format_args!("ordered {}", by_and_when(erasure))));
    about.add(
        "Checkpoint",
        format_args!("position {}, signed by {}", checkpoint.position, checkpoint.signer),
    );
    let verifies = about.under(toned(Tone::Good, "The proof verifies."));
    [verifies, work_allowed(work), work_ran(work), work_stopped(work)].join("\n\n")
}

fn work_allowed(work: &WorkAnswers) -> String {
    let (mut facts, question) = (Facts::default(), bold("Who allowed this?"));
    let Some(call) = &work.tool_call else {
        return format!("{question} It needs no approval, and {} began it.", work.began.by);
    };
    let (signer, approved_at) = (&call.policy_signer, time(call.policy_approved_at));
    facts.add(
        "Policy",
        format_args!("said {}; signed by {signer}, {approved_at}", word(&call.decision)),
    );
    if let Some(approval) = &call.approval {
        facts.add(
            "Approved",
            format_args!("by key {}, {}", approval.signer, time(approval.approved_at)),
        );
    }
    call.rejection.iter().for_each(|rejection| facts.add("Rejected", by_and_when(rejection)));
    call.digest.iter().for_each(|digest| facts.add("Digest", digest));
    let who = match (call.decision, &call.approval) {
        (Decision::Allow, _) => format!("The policy that key {signer} signed."),
        (Decision::Deny, _) => "Nobody: its policy denied it.".into(),
        _ if call.rejection.is_some() => "Nobody: it was rejected.".into(),
        _ if !work.stop_requests.is_empty() => "Nobody: it was stopped first.".into(),
        (Decision::Ask, Some(approval)) => format!("The holder of key {}", approval.signer),
        (Decision::Ask, None) => "Nobody: it had no approval.".into(),
    };
    facts.under(format_args!("{question} {who}"))
}

fn never_let_through(work: &WorkAnswers) -> bool {
    work.tool_call.as_ref().is_some_and(|call| call.let_through_at.is_none())
}

fn work_ran(work: &WorkAnswers) -> String {
    let (mut facts, result) = (Facts::default(), content(work.result.as_deref()));
    match (work.outcome, work.ended_at) {
        (Some(outcome), _) => {
            facts.add("Outcome", format_args!("{}: {result}", words::outcome(outcome)))
        }
        (None, Some(_)) => facts.add("Report", result),
        (None, None) => {}
    }
    let ran = match (work.subject, work.outcome) {
        (Subject::Research(_), _) => format!(
            "It began {} and {}, and acted on no account.",
            count(work.reads as usize, "read"),
            count(work.calculations.len(), "calculation")
        ),
        (Subject::Session(_), _) => "It began once.".into(),
        _ if never_let_through(work) => "No: it was never let through.".into(),
        (_, Some(_)) => "It was let through once. The outcome is only its client's word.".into(),
        (_, None) => toned(Tone::Unknown, "Unknown.") + " It was let through, and not reported.",
    };
    facts.under(format_args!("{} {ran}", bold("Did it run once?")))
}

fn work_stopped(work: &WorkAnswers) -> String {
    let (mut facts, unknown) = (Facts::default(), toned(Tone::Unknown, "Unknown."));
    work.stop_requests.iter().for_each(|request| facts.add("Stop asked", by_and_when(request)));
    for (calculation, number) in work.calculations.iter().zip(1..) {
        let outcome = calculation.outcome.map_or("had not ended".into(), words::outcome);
        let cause =
            calculation.stop.as_ref().map(|stop| format!(", because {}", because(stop.cause)));
        facts.add("Calculation", format_args!("{number}: {outcome}{}", cause.unwrap_or_default()));
    }
    let known = |outcome: Option<Outcome>| outcome.is_some_and(|it| it != Outcome::Unknown);
    if let Some(settled) = &work.settlement {
        let who = settled
            .signer
            .as_ref()
            .map_or("its launcher's report".into(), |key| format!("key {key}"));
        let note = words::content(settled.note.as_deref());
        facts.add("Settled", format_args!("by {who} at {}: {note}", time(settled.at)));
    }
    let stopped = match (work.subject, &work.stop) {
        _ if work.settlement.is_some() => {
            toned(Tone::Good, "Its end was unknown, and was settled later.")
        }
        (_, Some(stop)) => stop_verdict(stop, &mut facts),
        (Subject::Research(_), _) if work.calculations.iter().all(|it| known(it.outcome)) => {
            "No calculation of it was left running.".into()
        }
        (Subject::Session(_), _) if known(work.outcome) => {
            toned(Tone::Good, "It ended, and its launcher saw no process left.")
        }
        (Subject::Session(_) | Subject::Research(_), _) => {
            unknown + " The log had no sign that it ceased."
        }
        _ if never_let_through(work) => "There was nothing to stop.".into(),
        _ => unknown + " Its client runs the tool, where Checkrein cannot see it.",
    };
    facts.under(format_args!("{} {stopped}", bold("Did it really stop?")))
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use checkrein_events::event::*;
    use checkrein_events::store::{Detail, Entry, Source};
    use checkrein_events::*;
    use checkrein_replay::{Provable, draft_proof, verify};

    const NOW: Timestamp = Timestamp(1_000);

    struct Log(Vec<Entry>);

    impl Source for Log {
        fn head(&self) -> Result<Position> {
            Ok(self.0.len() as u64)
        }

        fn read(&self, from: Position, limit: usize, _: Detail) -> Result<Vec<Entry>> {
            Ok(self.0.iter().skip(from as usize - 1).take(limit).cloned().collect())
        }
    }

    fn text() -> Content {
        Content::seal([0; 16], "words\u{1b}[2J")
    }

    fn by_agent(event: impl Into<Event>) -> Draft {
        Draft::new(event).with(text()).by(Principal::Agent(Name::literal("bot")))
    }

    fn by_operator(event: impl Into<Event>) -> Draft {
        Draft::new(event).by(Principal::Operator("ada".into()))
    }

    /// Checks what `verify` prints for the work, in a log that has a key, a policy at position 2, and `drafts`.
    #[track_caller]
    fn assert_says(of: Provable, drafts: Vec<Draft>, expected: &[&str]) {
        let (key, log, agent) =
            (OperatorKey::from_secret(&[7; 32]), LogId([9; 16]), Name::literal("bot"));
        let signed = key.sign(&PolicyApproval {
            log,
            agent: agent.clone(),
            replaces: 0,
            policy: text().commitment(),
        });
        let first = [
            by_operator(OperatorAdded { key: key.public(), name: "ada".into() }),
            by_operator(PolicyApproved { agent, signed }).with(text()),
        ];
        let mut chain =
            Chain { log, partition: Name::literal("main"), epoch: 1, head: Head::EMPTY };
        let mut versions = HashMap::new();
        let entries = first.into_iter().chain(drafts).zip(1..).map(|(draft, position)| {
            let previous = versions.insert(draft.event.stream(), position).unwrap_or(0);
            chain.link(draft, NOW, previous).1
        });
        let draft = draft_proof(&Log(entries.collect()), of, key.public(), NOW, |_| {}).unwrap();
        let said = super::verified(&verify(draft.sign(&key).unwrap().as_bytes(), None));
        assert!(!said.contains("\u{1b}[2J"), "{said:?}");
        let said = super::words::plain(&said).split_whitespace().collect::<Vec<_>>().join(" ");
        expected.iter().for_each(|words| assert!(said.contains(words), "{words}: {said}"));
    }

    #[test]
    fn a_tool_call_is_never_said_to_have_run_or_stopped_on_our_word() {
        let call = ReceiptId([1; 16]);
        let called = |decision| {
            let question = Question { fingerprint: Hash::ZERO, expires: Timestamp(2_000) };
            let (agent, question) =
                (Name::literal("bot"), (decision == Decision::Ask).then_some(question));
            by_agent(ToolCalled {
                call,
                agent,
                tool: "Bash".into(),
                use_id: "1".into(),
                policy: 2,
                decision,
                question,
            })
        };
        let says =
            |drafts, expected: &[&str]| assert_says(Provable::ToolCall(call), drafts, expected);
        says(
            vec![called(Decision::Allow)],
            &["this? The policy", "once? Unknown.", "stop? Unknown."],
        );
        let reported = by_agent(ToolCallReported { call, outcome: Outcome::Succeeded });
        says(
            vec![called(Decision::Allow), reported],
            &["The outcome is only its client's word", "stop? Unknown."],
        );
        says(
            vec![called(Decision::Ask), by_operator(ToolCallRejected { call })],
            &[
                "Nobody: it was rejected",
                "Rejected by operator ada",
                "never let through",
                "nothing to stop",
            ],
        );
    }

    #[test]
    fn a_session_names_whoever_stopped_it() {
        let session = SessionId([1; 16]);
        let mut drafts = vec![
            by_agent(SessionBegan { session, agent: Name::literal("bot") }),
            by_operator(WorkStopRequested { subject: Subject::Session(session) }),
        ];
        assert_says(
            Provable::Session(session),
            drafts.clone(),
            &["Stop asked by operator ada", "stop? Unknown."],
        );
        let stop =
            Some(Stop { cause: Cause::Requested, began: NOW, cessation: Cessation::Observed(NOW) });
        drafts.push(
            Draft::new(SessionEnded { session, outcome: Outcome::Interrupted, stop }).with(text()),
        );
        assert_says(
            Provable::Session(session),
            drafts,
            &["agent bot began it", "stop? Yes, verified."],
        );
    }

    #[test]
    fn a_research_turn_is_no_evidence() {
        let (research, agent) = (ResearchId([1; 16]), Some(Name::literal("bot")));
        let allowance = Allowance { heap_bytes: 1, wall_ms: 1, output_bytes: 1 };
        let drafts = vec![
            by_agent(ResearchOpened { research, agent, reads_max: 1, calculations_max: 1 }),
            by_agent(CalculationBegun { research, calculation: 1, allowance }),
        ];
        let expected = ["0 reads and 1 calculation", "stop? Unknown.", "no evidence of an effect"];
        assert_says(Provable::Research(research), drafts, &expected);
    }
}
