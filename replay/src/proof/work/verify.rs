//! Checking the proof of a tool call, a session or a research turn, by the auditor's own rules.

use checkrein_events::event::Cause;
use checkrein_events::{Event, Record, Subject};

use super::{WorkAnswers, WorkProof};
use crate::Rule;
use crate::findings::Findings;
use crate::history::History;
use crate::proof::Included;
use crate::proof::verify::{authenticate, parse, pin_prover};

/// What the proof says and what it leaves open, or what is wrong with it.
pub(in crate::proof) fn check(
    bytes: &[u8],
    expected: Option<&str>,
) -> Result<(WorkAnswers, Vec<String>), Vec<String>> {
    let one = |violation| vec![violation];
    let WorkProof { work, checkpoint, records: included, signature, .. } =
        parse(bytes).map_err(one)?;
    let subject = work
        .whole_stream()
        .ok_or_else(|| one(format!("the proof of a {} has another form", work.noun())))?;
    let records = authenticate(&work, &checkpoint, &included, signature)?;
    let (own, context): (Vec<_>, Vec<_>) =
        records.iter().partition(|record| record.subject() == Some(subject));
    if let Some(stray) = context.iter().find(|it| !own.iter().any(|own| rests_on(own, it))) {
        let (position, label) = (stray.envelope.position, stray.event.label());
        return Err(one(format!("event {position}, {label}, has no place in the proof")));
    }
    apply_rules(&included, subject)?;
    let answers = WorkAnswers::read(subject, &records, &checkpoint)?;
    if answers.erasure.is_some() && records.iter().any(|record| record.content.is_some()) {
        return Err(one("it holds content, though the work was erased".into()));
    }
    pin_prover(expected, &answers.checkpoint.signer, &answers.approvers(), subject.noun())
        .map_err(one)?;
    let not_shown = not_shown(&answers);
    Ok((answers, not_shown))
}

/// Whether `own`, one of the work's records, rests on `other`, which is from another stream.
fn rests_on(own: &Record, other: &Record) -> bool {
    let position = other.envelope.position;
    match (&own.event, &other.event) {
        (Event::ToolCalled(call), Event::PolicyApproved(_)) => call.policy == position,
        (Event::ToolCallAttributed(call), Event::SessionBegan(began)) => {
            call.session == began.session
        }
        (Event::SessionEnded(ended), request) => {
            let cause =
                ended.stop.map(|stop| stop.cause).filter(|_| position < own.envelope.position);
            matches!(
                (cause, request),
                (Some(Cause::StopAll), Event::DispatchStopped(_))
                    | (Some(Cause::Shutdown), Event::ShutdownRequested(_))
            )
        }
        _ => false,
    }
}

/// Audits the records as if they were the whole log. The links within the work's stream show that none is missing.
fn apply_rules(records: &[Included], subject: Subject) -> Result<(), Vec<String>> {
    let (mut history, mut violations) = (History::default(), Vec::new());
    for included in records {
        let (record, mut notes) = included.examine()?;
        let (own, mut findings) = (record.subject() == Some(subject), Findings::default());
        let Record { envelope: at, event, .. } = record;
        history.check_signatures(&at, &event, &mut notes);
        history.apply(&at, event, None, &mut findings);
        // The proof has no keys, no grants and only single records of other streams, so these rules cannot be applied.
        let applies = |rule| match rule {
            Rule::OperatorKey | Rule::Role | Rule::GrantLive => false,
            Rule::StreamLink => own,
            _ => true,
        };
        let found = findings.listed.into_iter().map(|it| (it.rule, it.message));
        let faults = notes.faults.into_iter().chain(found).filter(|(rule, _)| applies(*rule));
        violations.extend(faults.map(|(_, fault)| format!("event {}: {fault}", at.position)));
    }
    if violations.is_empty() { Ok(()) } else { Err(violations) }
}

fn not_shown(answers: &WorkAnswers) -> Vec<String> {
    let (prover, position) = (&answers.checkpoint.signer, answers.checkpoint.position);
    let of_its_kind: &[&str] = match answers.subject {
        Subject::ToolCall(_) => &[
            "That the tool ran, ran only once, or did what was reported. Its outcome is only its client's word.",
            "That the client obeyed the decision, or that the decision follows from the policy.",
            "That the policy was still in force, and that no stop-all or restore came in between.",
        ],
        Subject::Session(_) => &[
            "What the agent did. Each of its tool calls has a proof of its own.",
            "That the launcher told the truth about the command, or about the end of its processes.",
        ],
        _ => &[
            "That anything happened to an account. A research turn is a record, and no evidence of an effect.",
            "That live grants covered its reads, or that its answers, calculations and report are right.",
        ],
    };
    let of_all = [
        "Whose keys these are, or that they were operators' at the time. Compare the fingerprints with ones \
         that you got another way."
            .into(),
        format!(
            "That the log has no later event of this {}. That, and all that bears no signature of its own, \
             is the word of key {prover}.",
            answers.subject.noun()
        ),
        format!("That key {prover} signed no other history, or what happened after event {position}."),
    ];
    of_its_kind.iter().map(|it| String::from(*it)).chain(of_all).collect()
}
