//! Checking a proof from its bytes alone.

use checkrein_events::{Event, Position, Record, Signature, Signed, visible};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::approvers::{Approvers, vouches};
use super::parts::PartialTurn;
use super::{
    Answers, Contents, Included, Proof, Provable, RECORDS_MAX, Verified, coherence, task, work,
};
use crate::merkle::root_from_path;
use crate::{Checkpoint, json};

/// Checks a proof of at most [`Proof::BYTES_MAX`] bytes. Whatever is wrong with it is in the result.
///
/// `signer` is an approver's full fingerprint, in either case. Only the approval rests on that key: the rest rests on
/// the key that signed the proof, and anyone can wrap a real approval in an invented log. So if the approver neither
/// is nor endorsed the proof's signer, `signer` must name both, as `approver,signer`.
///
/// For any other proof, `signer` lists the proof's signer and any keys that must have signed a decision in it, with
/// commas. Those are a task's owners, or whoever approved a tool call or its policy.
pub fn verify(bytes: &[u8], signer: Option<&str>) -> Verified {
    /// The fields that tell the three kinds of file apart.
    #[derive(Deserialize)]
    struct FileKind {
        task: Option<IgnoredAny>,
        work: Option<IgnoredAny>,
    }
    let mut verified = Verified {
        ok: false,
        violations: Vec::new(),
        answers: None,
        task: None,
        work: None,
        not_shown: Vec::new(),
    };
    let checked = match parse(bytes) {
        Ok(FileKind { task: Some(_), .. }) => task::check(bytes, signer)
            .map(|(it, open)| (verified.task, verified.not_shown) = (Some(it), open)),
        Ok(FileKind { work: Some(_), .. }) => work::check(bytes, signer)
            .map(|(it, open)| (verified.work, verified.not_shown) = (Some(it), open)),
        Ok(_) => check(bytes, signer)
            .map(|(it, open)| (verified.answers, verified.not_shown) = (Some(it), open)),
        Err(fault) => Err(vec![fault]),
    };
    if checked.is_ok() {
        verified.not_shown.extend(lost_content(bytes).into_iter().map(|position| {
            format!("The content of event {position}, which the log says was lost to damage.")
        }));
    }
    Verified { ok: checked.is_ok(), violations: checked.err().unwrap_or_default(), ..verified }
}

/// The events of a verified proof that lack their content, and that one of its records marks as lost.
fn lost_content(bytes: &[u8]) -> Vec<Position> {
    #[derive(Deserialize)]
    struct AnyProof {
        records: Vec<Included>,
    }
    let included = parse(bytes).map_or(Vec::new(), |proof: AnyProof| proof.records);
    let (mut absent, mut lost) = (Vec::new(), Vec::new());
    for record in included.iter().filter_map(|it| Record::decode(&it.entry()).ok()) {
        if let Event::ContentLost(marked) = &record.event {
            lost.extend(marked.positions.iter().filter(|it| absent.binary_search(*it).is_ok()));
        } else if record.content.is_none() {
            absent.push(record.envelope.position);
        }
    }
    lost
}

fn check(bytes: &[u8], expected: Option<&str>) -> Result<(Answers, Vec<String>), Vec<String>> {
    let one = |violation| vec![violation];
    let proof: Proof = parse(bytes).map_err(one)?;
    let of = Provable::Turn(proof.mission, proof.turn);
    let records = authenticate(&of, &proof.checkpoint, &proof.records, proof.signature)?;
    let foreign = |it: &Record| it.event.mission().is_some_and(|id| id != proof.mission);
    if let Some(index) = records.iter().position(foreign) {
        let number = index + 1;
        return Err(one(format!("record {number} of the proof: it belongs to another mission")));
    }
    let parts = PartialTurn::new(records).and_then(PartialTurn::whole).map_err(one)?;
    let mut violations = coherence::faults(&parts, &proof);
    // The reader may know any one of those who signed.
    let first = expected.and_then(|it| it.split(',').next()).unwrap_or_default().trim();
    let signers = Approvers::read(&parts).map_or(Vec::new(), |it| it.signers);
    let known = signers.into_iter().find(|(_, it)| it.fingerprint.eq_ignore_ascii_case(first));
    let (approver, signer) =
        (known.map_or(parts.approval.event.signed.key, |(key, _)| key), proof.checkpoint.key);
    let vouched = vouches(&parts, approver, signer);
    if let Some(expected) = expected {
        violations.extend(pin(expected, &approver.fingerprint(), &signer.fingerprint(), vouched));
    }
    if !violations.is_empty() {
        return Err(violations);
    }
    let answers = Answers::read(&parts, &proof.checkpoint).map_err(one)?;
    let of_task = coherence::task_agent(&parts.proposal.event.terms).is_some();
    let not_shown = not_shown(&answers, &approver.fingerprint(), vouched, of_task);
    Ok((answers, not_shown))
}

pub(super) fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    if bytes.len() > Proof::BYTES_MAX {
        return Err(format!(
            "the file is over {} MiB, the limit for a proof",
            Proof::BYTES_MAX >> 20
        ));
    }
    json::parse(bytes, Proof::FORMAT).map_err(|fault| match fault {
        json::ParseError::Later(format) => {
            format!("the proof has format {format}, which needs a later release of Checkrein")
        }
        _ if bytes.starts_with(crate::archive::MAGIC) => {
            "the file is not a proof but an archive, which `checkrein audit` checks".into()
        }
        _ if Checkpoint::parse(bytes).is_ok() => {
            "the file is not a proof but a checkpoint, which `checkrein audit --checkpoint` takes"
                .into()
        }
        json::ParseError::Malformed(why) => {
            format!("the file is not a proof, or is damaged: {why}")
        }
    })
}

/// The records, if they are exactly those that were signed for and the checkpoint includes each.
pub(super) fn authenticate(
    of: &Provable,
    checkpoint: &Checkpoint,
    included: &[Included],
    signature: Signature,
) -> Result<Vec<Record>, Vec<String>> {
    if checkpoint.format != Checkpoint::FORMAT {
        return Err(vec![
            "the proof's checkpoint has a format that this release does not read".into(),
        ]);
    }
    if included.len() > RECORDS_MAX {
        return Err(vec![format!("the proof has more than {RECORDS_MAX} records")]);
    }
    let (mut records, mut violations) = (Vec::new(), Vec::new());
    for (index, included) in included.iter().enumerate() {
        match open(included, checkpoint) {
            Ok(record) => records.push(record),
            Err(why) => violations.push(format!("record {} of the proof: {why}", index + 1)),
        }
    }
    if !records.is_sorted_by(|one, next| one.envelope.position < next.envelope.position) {
        violations.push("the records are not in the log's order".into());
    }
    let listed = Signed { key: checkpoint.key, signature };
    if !violations.is_empty() {
        Err(violations)
    } else if !checkpoint.is_signed() {
        Err(vec!["the checkpoint's signature is not valid".into()])
    } else if !listed.covers(&Contents { of, checkpoint, records: included }) {
        Err(vec!["the proof does not hold exactly what its signer listed".into()])
    } else {
        // These only explain an absence, and are no part of the work.
        records.retain(|record| !matches!(record.event, Event::ContentLost(_)));
        Ok(records)
    }
}

fn open(included: &Included, checkpoint: &Checkpoint) -> Result<Record, String> {
    let (entry, path) = (included.entry(), &included.path);
    let record =
        Record::decode(&entry).map_err(|why| format!("{:.240}", visible(&why.to_string())))?;
    let Checkpoint { log, position: size, head, root, .. } = *checkpoint;
    let position = record.envelope.position;
    if record.envelope.log != log {
        Err("it belongs to another log".into())
    } else if root_from_path(record.hash, position, size, path) != Some(root)
        || (position == size && record.hash != head)
    {
        Err(format!("the checkpoint does not include it as event {position}"))
    } else {
        Ok(record)
    }
}

/// Checks that `expected` lists the key that signed the proof, and no other keys but those of `deciders`.
pub(super) fn pin_prover(
    expected: Option<&str>,
    prover: &str,
    deciders: &[&String],
    noun: &str,
) -> Result<(), String> {
    let Some(expected) = expected else { return Ok(()) };
    let (as_prover, others): (Vec<_>, Vec<_>) =
        expected.split(',').map(str::trim).partition(|it| it.eq_ignore_ascii_case(prover));
    if let Some(stranger) =
        others.iter().find(|it| !deciders.iter().any(|key| key.eq_ignore_ascii_case(it)))
    {
        let shown = visible(stranger);
        return Err(format!(
            "`{shown:.64}` signed neither a decision in this {noun} nor the proof"
        ));
    }
    // Anyone can wrap real decisions in an invented log, with invented outcomes.
    if as_prover.is_empty() {
        return Err(format!(
            "that key signed in this {noun}, but all else rests on key {prover}, which signed the \
             proof; if you trust that key too, give both fingerprints, with a comma"
        ));
    }
    Ok(())
}

/// What is wrong with the keys of a turn's proof, for a reader who trusts only `expected`.
fn pin(expected: &str, approver: &str, signer: &str, vouched: bool) -> Option<String> {
    let (first, second) = expected.split_once(',').map_or((expected, None), |(a, b)| (a, Some(b)));
    let differs = |given: &str, actual: &str, role: &str| {
        let (given, shown) = (given.trim().to_ascii_lowercase(), visible(given.trim()));
        let advice = if actual.starts_with(&given) { ": give the whole fingerprint" } else { "" };
        (given != actual)
            .then(|| format!("the {role} was signed by key {actual}, not by `{shown:.64}`{advice}"))
    };
    differs(first, approver, "approval").or_else(|| match second {
        Some(second) => differs(second, signer, "proof"),
        None => (!vouched).then(|| {
            format!(
                "key {signer} signed the proof, and the approver has not endorsed it; if you \
                 trust that key too, give both fingerprints, the approver's first, with a comma"
            )
        }),
    })
}

fn not_shown(answers: &Answers, approver: &String, vouched: bool, of_task: bool) -> Vec<String> {
    let role = if of_task { "the worker's owner's" } else { "an operator's" };
    let signer = &answers.checkpoint.signer;
    let mut open = vec![
        "That the log has no second intent for this turn. Only an audit of the whole log shows that."
            .into(),
        "That no revocation or stop came between the approval and the intent.".into(),
        format!(
            "Whose key {approver} is, or that it was {role} at the time. Compare it with a \
             fingerprint that you got another way."
        ),
        "That the adapter told the truth about what it sent and saw.".into(),
        format!(
            "That key {signer} signed no other history, or what happened after event {}.",
            answers.checkpoint.position
        ),
    ];
    if answers.standing.is_some() {
        open.push("That the standing approval was still live, or had room in its count and totals. An audit shows that.".into());
    }
    if answers.signers.len() > 1 {
        open.push("That keys with different names are different people's. An administrator chose the names.".into());
    }
    if of_task {
        open.push(
            "That both owners approved this turn's message. The proof of its task shows that."
                .into(),
        );
    }
    if !vouched {
        open.push(format!(
            "That the approver trusts key {signer}, on whose word everything but the approval rests."
        ));
    } else if approver != signer {
        open.push(format!("That key {signer} was not revoked after it was endorsed, or what its role is. All but the approval rests on its word."));
    }
    open
}
