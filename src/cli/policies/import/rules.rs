//! Turns a client's rules into a policy's, so that no call is decided more loosely than the client decides it.

use checkrein_events::{Error, Result, visible};
use checkrein_policy::{Policy, Verdict};
use checkrein_projections::view::word;
use serde::Serialize;
use serde_json::{Value, json};

use super::conditions::{conditions, may_overlap};
use crate::clients::permissions::{Permission, Permissions, Scope, Subject};

/// A policy holds 1,024, and a preset needs room among them.
const RULES_MAX: usize = 900;
/// Each of a client's rules is compared with the others.
const READ_RULES_MAX: usize = 5_000;
/// In bytes, this is within the limit on a rule's name.
const NAME_CHARACTERS_MAX: usize = 56;
const DESPITE_MAX: usize = 256;

#[derive(Serialize)]
pub(super) struct Imported {
    pub client: &'static str,
    pub files: Vec<String>,
    pub rules: Vec<Value>,
    /// The client's rules that have no rule here.
    pub skipped: Vec<Remark>,
    /// The rules that allow in the client, and here leave the call to it.
    pub narrowed: Vec<Remark>,
}

#[derive(Serialize)]
pub(super) struct Remark {
    pub file: String,
    pub rule: String,
    pub decision: String,
    pub reason: String,
}

fn at_most(count: usize, limit: usize, what: &str) -> Result<()> {
    if count <= limit {
        return Ok(());
    }
    let message = format!("there are {count} {what}, and at most {limit} can be imported");
    Err(Error::input(
        "too_large",
        message,
        "Remove those that you no longer need from the client's settings.",
    ))
}

pub(super) fn convert(client: &'static str, found: &Permissions) -> Result<Imported> {
    at_most(found.rules.len(), READ_RULES_MAX, "rules in the client's settings")?;
    let files =
        Vec::from_iter(found.files.iter().map(|(file, _)| file.to_string_lossy().into_owned()));
    let remark = |given: &Permission, reason: String| Remark {
        file: files[given.file].clone(),
        rule: given.text.clone(),
        decision: word(&given.verdict).to_string(),
        reason,
    };
    let drafts = found
        .rules
        .iter()
        .enumerate()
        .map(|(index, given)| (given, draft(client, index, given, found)));
    let drafts = Vec::from_iter(drafts);
    let is_lost = |(given, draft): &&(&Permission, Result<Value, String>)| {
        draft.is_err()
            && given.verdict != Verdict::Allow
            && !matches!(given.subject, Subject::Idle(_))
    };
    let lost = Vec::from_iter(drafts.iter().filter(is_lost).map(|(given, _)| *given));

    let (mut rules, mut skipped, mut narrowed) = (Vec::<Value>::new(), Vec::new(), Vec::new());
    for (index, (given, draft)) in drafts.iter().enumerate() {
        let mut rule = match draft {
            Ok(rule) => rule.clone(),
            Err(reason) => {
                skipped.push(remark(given, reason.clone()));
                continue;
            }
        };
        if given.verdict == Verdict::Allow {
            let overlaps = |other: &Permission| may_overlap(&given.subject, &other.subject);
            let earlier = drafts[..if found.last_match_wins { index } else { 0 }].iter();
            let earlier = earlier.filter_map(|(other, rule)| Some((*other, rule.as_ref().ok()?)));
            let overridden = Vec::from_iter(earlier.filter(|(other, _)| overlaps(other)));
            let denies_all = |other: &Permission| {
                let is_whole = match &other.subject {
                    Subject::Command(pattern) => pattern == "*",
                    Subject::Files(_, path) => path == "/**",
                    subject => matches!(subject, Subject::ReadsBy(_) | Subject::OtherTools),
                };
                is_whole && other.verdict == Verdict::Deny
            };
            if let Some((other, _)) = overridden.iter().find(|(other, _)| denies_all(other)) {
                let reason = format!(
                    "it is an exception to `deny {}`, and in a policy nothing outranks a denial",
                    other.text
                );
                skipped.push(remark(given, reason));
                continue;
            }
            let asking = overridden.iter().filter(|(other, _)| other.verdict == Verdict::Ask);
            let names =
                Vec::from_iter(asking.map(|(_, rule)| rule["name"].clone()).take(DESPITE_MAX));
            if !names.is_empty() {
                rule["despite"] = names.into();
            }
            if let Some(other) = lost.iter().find(|other| overlaps(other)) {
                rule["decision"] = "pass".into();
                let reason =
                    format!("it is left to the client, which may hold it to `{:.100}`", other.text);
                narrowed.push(remark(given, reason));
            }
        }
        rules.push(rule);
    }
    at_most(rules.len(), RULES_MAX, "rules to carry over")?;
    Ok(Imported { client, files, rules, skipped, narrowed })
}

/// The rule for `given` alone, or why there can be none.
fn draft(
    client: &str,
    index: usize,
    given: &Permission,
    found: &Permissions,
) -> Result<Value, String> {
    // The number keeps a `*` in one name from matching another, where `despite` lists it.
    let name = format!("{client} {}: {:.NAME_CHARACTERS_MAX$}", index + 1, visible(&given.text));
    let mut rule = json!({"name": name, "decision": given.verdict});
    for (field, value) in conditions(&given.subject, given.verdict == Verdict::Allow)? {
        rule[field] = value;
    }
    if found.files[given.file].1 == Scope::Project {
        let project = found.project.to_str().filter(|path| visible(path) == *path);
        rule["project"] = project.ok_or("this folder's name cannot be written in a policy")?.into();
    }
    match Policy::read_draft(&json!({"default": "ask", "rules": [rule]}), None) {
        Ok(_) => Ok(rule),
        Err(error) => Err(error.message.trim_start_matches("this rule could never match: ").into()),
    }
}
