//! Judging a tool call, masking it and sealing it. All of that is pure, so it can run on any thread.

use checkrein_events::event::Decision;
use checkrein_events::{Content, Hash, ReceiptId, Result, SessionId};
use checkrein_policy::{Case, Surroundings, ToolKind, ToolUse, Verdict};
use serde_json::{Value, json};

use super::stored;
use crate::input::{at_most, check_nesting, sorted_json};
use crate::limits::TOOL_CALL_BYTES_MAX;
use crate::mask::Mask;
use crate::services::AgentPolicy;

/// A model gives these arguments of a command anew each time, and they do not change what it does.
const INCIDENTAL_ARGUMENTS: [&str; 8] = [
    "description",
    "justification",
    "max_output_tokens",
    "prefix_rule",
    "run_in_background",
    "timeout",
    "timeout_ms",
    "yield_time_ms",
];
const SURROUNDINGS_BYTES_MAX: usize = 1 << 20;
/// Each path of a call is compared with each of these.
const RENAMINGS_MAX: usize = 1_024;

/// A call, as its agent's hook gave it.
pub(crate) struct Request {
    pub call: ToolUse,
    pub surroundings: Surroundings,
    /// The question that the hook has waited for.
    pub collects: Option<ReceiptId>,
}

/// A policy, a call and a mask within these sizes are quick to judge. The time grows with their product.
pub(crate) const QUICK_POLICY_BYTES_MAX: usize = 8 << 10;
pub(super) const QUICK_CALL_BYTES_MAX: usize = 1 << 10;
const QUICK_SECRETS_MAX: usize = 64;

/// What the log is to hold of a call.
pub(super) struct Judged {
    pub decision: Decision,
    pub content: Content,
    /// The same for every call that may collect the same answer. It has no salt, so it must not be stored.
    pub identity: Hash,
    /// Its fingerprint, if it is outward.
    pub outward: Option<Hash>,
    /// The session that it was judged as part of.
    pub session: Option<SessionId>,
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
pub(super) fn is_slow(
    Request { call, surroundings, .. }: &Request,
    policy: &Content,
    mask: &Mask,
) -> bool {
    let mut texts =
        call.paths.iter().chain(&call.command).chain(&call.home).chain([&call.cwd, &call.root]);
    let room = texts.try_fold(QUICK_CALL_BYTES_MAX, |room, text| room.checked_sub(text.len() + 1));
    // A short command with loops, braces or wildcards can stand for very many.
    let expands = call
        .command
        .iter()
        .chain(&call.paths)
        .any(|it| it.len() > QUICK_CALL_BYTES_MAX || it.contains(['$', '{', '*', '?', '[']));
    let Surroundings {
        worktrees, moved, links, protected_links, matches, other_repositories, ..
    } = surroundings;
    let facts = worktrees.len()
        + moved.len()
        + links.len()
        + protected_links.len()
        + matches.len()
        + other_repositories.len();
    expands
        || facts > 0
        || policy.bytes().len() > QUICK_POLICY_BYTES_MAX
        || mask.secrets() > QUICK_SECRETS_MAX
        || room.and_then(|room| room_after(&call.arguments, room)).is_none()
}

/// An identical earlier call that changes how this one is judged.
#[derive(Clone, Copy)]
pub(super) enum Earlier {
    /// It is outward, and may or may not have happened.
    InDoubt(ReceiptId),
    /// A person approved it, and the client's own sandbox then kept it from doing anything.
    KeptFromRunning(ReceiptId),
}

pub(super) fn judge(
    Request { call, surroundings, collects }: &Request,
    (policy, mask): (&AgentPolicy, &Mask),
    (session, is_confined, earlier): (Option<SessionId>, bool, Option<Earlier>),
    salt: [u8; 16],
) -> Result<Judged> {
    check_nesting(&call.arguments)?;
    at_most("bytes in the tool call", json!(call).to_string().len(), TOOL_CALL_BYTES_MAX)?;
    at_most(
        "bytes in the call's surroundings",
        json!(surroundings).to_string().len(),
        SURROUNDINGS_BYTES_MAX,
    )?;
    let renamings = surroundings.moved.len() + surroundings.protected_links.len();
    at_most("moved and linked folders", renamings, RENAMINGS_MAX)?;
    let case = Case { call, surroundings, session };
    let mut judgement = policy.rules.judge(case);
    // An MCP server can be elsewhere, so the cell does not contain what its tools do, unless a gateway stands in between.
    if is_confined
        && policy.rules.cell().is_some()
        && judgement.verdict == Verdict::Pass
        && (call.kind != ToolKind::Mcp || surroundings.gateways.carry_tool(&call.tool))
    {
        (judgement.verdict, judgement.reason) =
            (Verdict::Allow, format!("{}, and the cell contains it", judgement.reason));
    }
    if let Some(earlier) = earlier.filter(|_| judgement.verdict != Verdict::Deny) {
        judgement.similar = Vec::new();
        (judgement.verdict, judgement.reason) = match earlier {
            Earlier::InDoubt(call) => (
                Verdict::Ask,
                format!(
                    "the identical call {} may have gone through, since its outcome is unknown",
                    call.short()
                ),
            ),
            Earlier::KeptFromRunning(call) => (
                Verdict::Pass,
                format!(
                    "the identical call {} was approved, and the client's sandbox kept it from running",
                    call.short()
                ),
            ),
        };
    }
    let is_policys_own = !matches!(earlier, Some(Earlier::KeptFromRunning(_)));
    let content = Content::seal(
        salt,
        &stored::content(case, &policy.rules, (&judgement, is_policys_own), mask),
    );
    let (mut identity, mut outward) = (Hash::ZERO, None);
    // An approval can also be collected after a new rule has come to allow the call.
    if judgement.verdict == Verdict::Ask || judgement.is_outward || collects.is_some() {
        let essence = essence(call);
        let text = sorted_json(&json!(essence));
        outward = judgement.is_outward.then(|| {
            Hash::of("checkrein outward call 1", &[policy.first.bytes(), text.as_bytes()])
        });
        // A request names its own secrets, so it could hide any part of a call from the person who reads it. Their approval
        // therefore holds only for a call that is masked the same way.
        let shown = stored::masked(&essence, mask, true);
        identity = Hash::of(
            "checkrein call identity 1",
            &[
                text.as_bytes(),
                sorted_json(&json!([shown, session, surroundings.links])).as_bytes(),
            ],
        );
    }
    Ok(Judged { decision: judgement.verdict.into(), content, identity, outward, session })
}

/// `call` without what does not change its effect.
fn essence(call: &ToolUse) -> ToolUse {
    let mut essence = call.clone();
    if let Some(arguments) =
        essence.arguments.as_object_mut().filter(|_| call.kind == ToolKind::Shell)
    {
        arguments.retain(|name, _| !INCIDENTAL_ARGUMENTS.contains(&name.as_str()));
    }
    essence
}
