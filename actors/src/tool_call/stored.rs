//! What the log keeps of a tool call. It is judged as it came, and stored with its secrets masked.

use checkrein_events::event::Decision;
use checkrein_policy::{Case, Judgement, Policy, Surroundings, ToolKind, ToolUse, Verdict};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::input::sorted_json;
use crate::mask::Mask;

/// `call` as it is stored and shown. Unless it `keeps_text`, a write has digests in place of its texts.
pub(super) fn masked(call: &ToolUse, mask: &Mask, keeps_text: bool) -> ToolUse {
    let text = |text: &String| mask.text_and_shapes(text);
    let writes = call.kind == ToolKind::Write;
    let arguments = if writes && !keeps_text {
        mask.json_and_shapes(&digests(&call.arguments, &call.paths), false)
    } else {
        let is_env_file =
            writes && !call.paths.is_empty() && call.paths.iter().all(|path| is_env_file(path));
        mask.json_and_shapes(&call.arguments, is_env_file)
    };
    ToolUse {
        tool: call.tool.clone(),
        kind: call.kind,
        command: call.command.as_ref().map(text),
        paths: call.paths.iter().map(text).collect(),
        cwd: text(&call.cwd),
        root: text(&call.root),
        home: call.home.as_ref().map(text),
        arguments,
    }
}

/// The content of the call's first event.
///
/// `is_policys_own` says that nothing but the policy made the judgement as lenient as it is.
pub(super) fn content(
    case: Case,
    policy: &Policy,
    (judgement, is_policys_own): (&Judgement, bool),
    mask: &Mask,
) -> String {
    let call = case.call;
    let stored =
        masked(call, mask, judgement.verdict == Verdict::Ask || policy.keeps_written_text());
    // A reason quotes the beginning of a long word, and the beginning of a secret is not recognised as that secret.
    let was_masked = (&stored.command, &stored.paths) != (&call.command, &call.paths);
    let reason = match was_masked {
        true => judgement.reason.split_inclusive('…').map(without_cut_word).collect(),
        false => judgement.reason.clone(),
    };
    let mut content = json!({"call": stored, "reason": mask.text_and_shapes(&reason)});
    if judgement.verdict == Verdict::Pass {
        content["passed"] = true.into();
    }
    let mut similar = judgement.similar.clone();
    similar.iter_mut().for_each(|rule| rule["project"] = case.project().into());
    // A masked rule would not match, and a masked fact would be false. Both are made from the call's command and paths.
    let has_no_secret = |value: &Value| {
        let text = value.to_string();
        !was_masked && mask.text_and_shapes(&text) == text
    };
    if !similar.is_empty() && has_no_secret(&json!(similar)) {
        content["similar"] = similar.into();
    }
    let none = Surroundings::default();
    let is_kept = *case.surroundings != none && has_no_secret(&json!(case.surroundings));
    if is_kept {
        content["surroundings"] = json!(case.surroundings);
    }
    // An audit judges what is stored. It may hold a difference against the log only if masking cannot have caused it.
    let as_stored = Case {
        call: &stored,
        surroundings: if is_kept { case.surroundings } else { &none },
        ..case
    };
    let is_unchanged = stored == *call && as_stored.surroundings == case.surroundings;
    if is_policys_own
        && (is_unchanged
            || Decision::from(policy.judge(as_stored).verdict) <= judgement.verdict.into())
    {
        (content["revision"], content["session"]) = (Policy::REVISION.into(), json!(case.session));
    }
    sorted_json(&content)
}

/// The command and the paths that a client reported.
pub(super) fn ran((command, paths): &(Option<String>, Vec<String>), mask: &Mask) -> Value {
    let text = |text: &String| mask.text_and_shapes(text);
    json!({"command": command.as_ref().map(text), "paths": Vec::from_iter(paths.iter().map(text))})
}

/// `text` without the part of a word that comes just before its closing `…`.
fn without_cut_word(text: &str) -> String {
    match text.strip_suffix('…') {
        Some(cut) => format!("{}…", cut.trim_end_matches(|it| it != ' ' && it != '`')),
        None => text.into(),
    }
}

fn is_env_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default().to_ascii_lowercase();
    name.ends_with(".env") || name.starts_with(".env.")
}

/// `arguments` with the size and the digest of each text in its place. Clients name their fields differently, so
/// every text is taken for a part of the file unless it is one of the call's `paths`.
fn digests(arguments: &Value, paths: &[String]) -> Value {
    match arguments {
        Value::String(text) if !paths.contains(text) => {
            json!({"bytes": text.len(), "sha256": hex::encode(Sha256::digest(text))})
        }
        Value::Array(items) => items.iter().map(|item| digests(item, paths)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(name, item)| (name.clone(), digests(item, paths))).collect()
        }
        other => other.clone(),
    }
}
