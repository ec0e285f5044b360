//! Checking a proof from its bytes alone.

use checkrein_events::{Record, Signature, Signed, Statement, visible};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::parts::Sorted;
use super::{Answers, Included, Proof, Verified, coherence, task};
use crate::merkle::root_from_path;
use crate::{Checkpoint, json};

/// Checks a proof of at most [`Proof::BYTES_MAX`] bytes. Whatever is wrong with it is in the result.
///
/// `signer` is the approver's full fingerprint, in either case. Only the approval rests on that key: the rest rests on
/// the key that signed the proof, and anyone can wrap a real approval in an invented log. So if the approver neither
/// is nor endorsed the proof's signer, `signer` must name both, as `approver,signer`.
///
/// For a task's proof, `signer` lists the proof's signer and any owners who must have decided in it, with commas.
pub fn verify(bytes: &[u8], signer: Option<&str>) -> Verified {
    #[derive(Deserialize)]
    struct Subject {
        task: Option<IgnoredAny>,
    }
    let checked =
        parse(bytes).map_err(|fault| vec![fault]).and_then(|Subject { task }| match task {
            Some(_) => task::check(bytes, signer).map(|(it, open)| (None, Some(it), open)),
            None => check(bytes, signer).map(|(it, open)| (Some(it), None, open)),
        });
    match checked {
        Ok((answers, task, not_shown)) => {
            Verified { ok: true, violations: Vec::new(), answers, task, not_shown }
        }
        Err(violations) => {
            Verified { ok: false, violations, answers: None, task: None, not_shown: Vec::new() }
        }
    }
}

fn check(bytes: &[u8], expected: Option<&str>) -> Result<(Answers, Vec<String>), Vec<String>> {
    let one = |violation| vec![violation];
    let proof: Proof = parse(bytes).map_err(one)?;
    check_form(&proof.checkpoint, &proof.records, Proof::RECORDS_MAX).map_err(one)?;
    let records =
        authenticate(&proof.checkpoint, &proof.records, proof.signature, &proof.contents())?;
    let foreign = |it: &Record| it.event.mission().is_some_and(|id| id != proof.mission);
    if let Some(index) = records.iter().position(foreign) {
        let number = index + 1;
        return Err(one(format!("record {number} of the proof: it belongs to another mission")));
    }
    let parts = Sorted::new(records).and_then(Sorted::whole).map_err(one)?;
    let mut violations = coherence::faults(&parts, &proof);
    let (approver, signer) = (parts.approval.event.signed.key, proof.checkpoint.key);
    let vouched = approver == signer || !parts.endorsements.is_empty();
    if let Some(expected) = expected {
        violations.extend(pin(expected, &approver.fingerprint(), &signer.fingerprint(), vouched));
    }
    if !violations.is_empty() {
        return Err(violations);
    }
    let answers = Answers::read(&parts, &proof.checkpoint).map_err(one)?;
    let of_task = coherence::task_agent(&parts.proposal.event.terms).is_some();
    let not_shown = not_shown(&answers, vouched, of_task);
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
        _ if bytes.starts_with(b"checkrein archive") => {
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

pub(super) fn check_form(
    checkpoint: &Checkpoint,
    records: &[Included],
    most: usize,
) -> Result<(), String> {
    if checkpoint.format != Checkpoint::FORMAT {
        return Err("the proof's checkpoint has a format that this release does not read".into());
    }
    if records.len() > most {
        return Err(format!("the proof has more than {most} records"));
    }
    Ok(())
}

/// The records, if they are exactly those that were signed for and the checkpoint includes each.
pub(super) fn authenticate(
    checkpoint: &Checkpoint,
    included: &[Included],
    signature: Signature,
    contents: &impl Statement,
) -> Result<Vec<Record>, Vec<String>> {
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
    } else if !listed.covers(contents) {
        Err(vec!["the proof does not hold exactly what its signer listed".into()])
    } else {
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

/// What is wrong with the keys, for a reader who trusts only `expected`.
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

fn not_shown(answers: &Answers, vouched: bool, of_task: bool) -> Vec<String> {
    let role = if of_task { "the worker's owner's" } else { "an operator's" };
    let (approver, signer) = (&answers.approval.signer, &answers.checkpoint.signer);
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
        open.push(format!("That key {signer} was not revoked after it was endorsed."));
    }
    open
}
