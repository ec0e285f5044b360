//! What the log keeps of a tool call. It is judged as it came, and stored with its secrets masked.

use checkrein_events::event::Decision;
use checkrein_policy::{Judgement, Policy, ToolKind, ToolUse};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::input::sorted_json;
use crate::mask::Mask;

/// The content of the call's first event.
pub(super) fn content(
    call: &ToolUse,
    policy: &Policy,
    judgement: &Judgement,
    mask: &Mask,
) -> String {
    let text = |text: &String| mask.text_and_shapes(text);
    let writes = call.kind == ToolKind::Write;
    let arguments = if writes && judgement.decision != Decision::Ask && !policy.keeps_written_text()
    {
        mask.json_and_shapes(&digests(&call.arguments, &call.paths), false)
    } else {
        let is_env_file =
            writes && !call.paths.is_empty() && call.paths.iter().all(|path| is_env_file(path));
        mask.json_and_shapes(&call.arguments, is_env_file)
    };
    let stored = ToolUse {
        tool: call.tool.clone(),
        kind: call.kind,
        command: call.command.as_ref().map(text),
        paths: call.paths.iter().map(text).collect(),
        cwd: text(&call.cwd),
        root: text(&call.root),
        home: call.home.as_ref().map(text),
        arguments,
    };
    // A reason quotes the beginning of a long word, and the beginning of a secret is not recognised as that secret.
    let was_masked = (&stored.command, &stored.paths) != (&call.command, &call.paths);
    let reason = match was_masked {
        true => judgement.reason.split_inclusive('…').map(without_cut_word).collect(),
        false => judgement.reason.clone(),
    };
    format!(r#"{{"call":{},"reason":{}}}"#, sorted_json(&json!(stored)), json!(text(&reason)))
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
