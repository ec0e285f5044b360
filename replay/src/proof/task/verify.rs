//! Checking a task's proof, by the auditor's own rules of tasks and a receipt's rules for each turn.

use checkrein_events::event::TaskEnrolled;
use checkrein_events::{Event, Record};

use super::{TaskAnswers, TaskProof};
use crate::proof::Provable;
use crate::proof::verify::{authenticate, parse, pin_prover};
use crate::task::Tasks;

/// What the proof says and what it leaves open, or what is wrong with it.
pub(in crate::proof) fn check(
    bytes: &[u8],
    expected: Option<&str>,
) -> Result<(TaskAnswers, Vec<String>), Vec<String>> {
    let one = |violation| vec![violation];
    let proof: TaskProof = parse(bytes).map_err(one)?;
    let TaskProof { checkpoint, records: included, signature, .. } = &proof;
    let records =
        authenticate(&Provable::Task(proof.task.clone()), checkpoint, included, *signature)?;
    let enrolment = records.iter().find_map(|record| match &record.event {
        Event::TaskEnrolled(terms) if terms.id == proof.task => Some((record, terms)),
        _ => None,
    });
    let (enrolment, terms) = enrolment.ok_or_else(|| one("the proof has no such task".into()))?;
    let status = apply_rules(&proof, enrolment, terms)?.status(enrolment.envelope.position);
    let answers = TaskAnswers::read(&records, enrolment, terms, status, checkpoint)?;
    let decisions = answers.messages.iter().flat_map(|message| &message.decisions);
    let deciders = Vec::from_iter(decisions.map(|it| &it.signer));
    pin_prover(expected, &answers.checkpoint.signer, &deciders, "task").map_err(one)?;
    let not_shown = not_shown(&answers);
    Ok((answers, not_shown))
}

fn apply_rules(
    proof: &TaskProof,
    enrolment: &Record,
    terms: &TaskEnrolled,
) -> Result<Tasks, Vec<String>> {
    let (mut tasks, mut violations) = (Tasks::default(), Vec::new());
    let parties = [&terms.requester, &terms.worker];
    for (party, replaces) in parties.into_iter().zip(proof.replaces) {
        tasks.assume_binding(&party.agent, replaces);
    }
    for included in &proof.records {
        let (record, mut notes) = included.examine()?;
        let Record { envelope: at, event, hash, .. } = &record;
        tasks.apply(at, *hash, event, &mut notes);
        let (position, label) = (at.position, event.label());
        let belongs = match event {
            Event::OwnerBound(_) => parties.iter().any(|party| party.binding == position),
            Event::GrantIssued(it) if it.mission.is_none() => {
                position < enrolment.envelope.position
                    && parties.iter().any(|party| party.grant == it.grant)
            }
            Event::TaskEnrolled(_) => *hash == enrolment.hash,
            Event::MessageReceived(_)
            | Event::MessageDecided(_)
            | Event::TaskCancelled(_)
            | Event::TaskAccepted(_) => true,
            event => event.mission().is_some_and(|mission| tasks.has_mission(mission)),
        };
        violations.extend(
            (!belongs).then(|| format!("event {position}, {label}, has no place in the proof")),
        );
        violations
            .extend(notes.faults.iter().map(|(_, fault)| format!("event {position}: {fault}")));
    }
    if violations.is_empty() { Ok(tasks) } else { Err(violations) }
}

fn not_shown(answers: &TaskAnswers) -> Vec<String> {
    let (prover, position) = (&answers.checkpoint.signer, answers.checkpoint.position);
    vec![
        format!(
            "That the log has no other message or turn of this task, and no second intent. That, and \
             all that no owner signed, is the word of key {prover}. Only an audit of the whole log shows it."
        ),
        "That no grant was revoked, no agent bound again, and no stop or restore made in between.".into(),
        "Whose keys these are, that the owners are two people, or that an operator bound them. Compare \
         the fingerprints with ones that you got another way."
            .into(),
        "That the adapter told the truth about what it sent and saw, or that the result is right.".into(),
        "The text of a message that was not approved for delivery, or of a turn whose reply was not.".into(),
        format!("That key {prover} signed no other history, or what happened after event {position}."),
    ]
}
