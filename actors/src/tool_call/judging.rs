//! Judging a tool call, masking it and sealing it. All of that is pure, so it can run on any thread.

use checkrein_events::event::{Decision, Question};
use checkrein_events::{Content, Result, Timestamp};
use checkrein_policy::{Policy, ToolUse};
use serde_json::{Value, json};

use super::{decide, stored};
use crate::errors::present;
use crate::input::{at_most, check_nesting, sorted_json};
use crate::limits::TOOL_CALL_BYTES_MAX;
use crate::mask::Mask;

/// A policy, a call and a mask within these sizes are quick to judge. The time grows with their product.
pub(crate) const QUICK_POLICY_BYTES_MAX: usize = 8 << 10;
const QUICK_CALL_BYTES_MAX: usize = 1 << 10;
const QUICK_SECRETS_MAX: usize = 64;

/// What the log is to hold of a call.
pub(super) struct Judged {
    pub decision: Decision,
    pub content: Content,
    pub question: Option<Question>,
}

/// What is left of `room` after about the size of `value`. It stops as soon as there is none, so it is always quick.
fn room_after(value: &Value, room: usize) -> Option<usize> {
    let room = room.checked_sub(2)?;
    match value {
        Value::String(text) => room.checked_sub(text.len()),
        Value::Array(items) => items.iter().try_fold(room, |room, item| room_after(item, room)),
        Value::Object(fields) => fields
            .iter()
            .try_fold(room, |room, (name, item)| room_after(item, room.checked_sub(name.len())?)),
        _ => Some(room),
    }
}

/// Whether [`judge`] could take long enough to delay a stop.
pub(super) fn is_slow(call: &ToolUse, policy: &Content, mask: &Mask) -> bool {
    let mut texts =
        call.paths.iter().chain(&call.command).chain(&call.home).chain([&call.cwd, &call.root]);
    let room = texts.try_fold(QUICK_CALL_BYTES_MAX, |room, text| room.checked_sub(text.len() + 1));
    policy.bytes().len() > QUICK_POLICY_BYTES_MAX
        || mask.secrets() > QUICK_SECRETS_MAX
        || room.and_then(|room| room_after(&call.arguments, room)).is_none()
}

/// Judges `call` by the policy whose text is `sealed`.
pub(super) fn judge(
    call: &ToolUse,
    sealed: &Content,
    mask: &Mask,
    salt: [u8; 16],
    now: Timestamp,
) -> Result<Judged> {
    check_nesting(&call.arguments)?;
    let json = sorted_json(&json!(call));
    at_most("bytes in the tool call", json.len(), TOOL_CALL_BYTES_MAX)?;
    let rules = sealed.open::<String>().ok().and_then(|text| serde_json::from_str(&text).ok());
    let policy = Policy::read(&present(rules)?)?;
    let judgement = policy.judge(call);
    let masked = |mask: &Mask| stored::content(call, &policy, &judgement, mask);
    let content = masked(mask);
    let question = (judgement.decision == Decision::Ask).then(|| {
        let shown = Some(&*content).filter(|it| *it != masked(&Mask::default()));
        decide::question(sealed, &json, shown, now)
    });
    Ok(Judged { decision: judgement.decision, content: Content::seal(salt, &content), question })
}
