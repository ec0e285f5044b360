//! What may be done with a tool call as it stands.

use std::time::Duration;

use checkrein_events::event::{Outcome, Question};
use checkrein_events::{Content, Error, Hash, ReceiptId, Result, Timestamp};
use checkrein_projections::retention::DOUBT_LIFETIME;
use checkrein_projections::view::{ToolCallState, ToolCallView, word};

/// How long a call that has to ask can be approved and collected.
const QUESTION_LIFETIME: Duration = Duration::from_secs(3_600);

/// The question for a call that has to ask. It is the same for an identical call under the same policy.
///
/// Mixing in the policy's salted content keeps a reader who has no content from confirming a guess at the call.
pub(super) fn question(policy: &Content, identity: Hash, now: Timestamp) -> Question {
    Question {
        fingerprint: Hash::of("checkrein tool call 2", &[policy.bytes(), &identity.0]),
        expires: now.plus(QUESTION_LIFETIME),
    }
}

/// Whether `earlier`, the last identical outward call that was let through, makes the next one ask.
pub(super) fn holds_retry(earlier: &ToolCallView, now: Timestamp) -> bool {
    earlier.in_doubt && now < earlier.asked_at.plus(DOUBT_LIFETIME)
}

/// Whether the approval of `first` covers one more attempt, because its client reported that it did nothing.
///
/// It must be the `latest` call of its session. The second attempt takes that place, so there is no third.
pub(super) fn may_try_again(
    first: &ToolCallView,
    latest: Option<ReceiptId>,
    now: Timestamp,
) -> bool {
    first.state == ToolCallState::Allowed
        && first.outcome == Outcome::NotSent
        && first.reported_at.is_some()
        && first.approved.is_some()
        && Some(now) < first.expires
        && latest == Some(first.receipt)
}

/// Whether the command or the paths in `ran` are not those that `call` was judged by.
pub(super) fn was_altered(call: &ToolCallView, ran: &serde_json::Value) -> bool {
    call.request
        .as_ref()
        .is_some_and(|judged| ["command", "paths"].iter().any(|it| judged[it] != ran[it]))
}

/// What to do with a call that an agent is about to make.
#[derive(Debug, PartialEq)]
pub(super) enum Next {
    /// Record it as a new call.
    Record,
    /// Give the answer that this identical call has.
    Repeat(ReceiptId),
    /// Spend the approval of this identical call.
    Release(ReceiptId),
}

pub(super) fn next(identical: Option<&ToolCallView>, now: Timestamp) -> Next {
    match identical.filter(|call| call.expires > Some(now)).map(|call| (call.state, call.receipt)) {
        Some((ToolCallState::Pending | ToolCallState::Rejected, call)) => Next::Repeat(call),
        Some((ToolCallState::Approved, call)) => Next::Release(call),
        _ => Next::Record,
    }
}

fn not_waiting(call: &ToolCallView) -> Error {
    let (id, state) = (call.receipt.short(), word(&call.state));
    let message = format!("tool call {id} is {state}, and waits for no decision");
    Error::refused("call_not_pending", message, "See `checkrein calls --pending`.")
}

/// Whether an approval still has to be recorded. Approving again changes nothing, and buys no second run.
///
/// It takes a rejection back, unless the call had been approved before. Anyone could send that signature again.
pub(super) fn needs_approval(call: &ToolCallView, now: Timestamp) -> Result<bool> {
    let is_open = !call.stopped
        && call.approved.is_none()
        && call.erasure.is_none()
        && Some(now) < call.expires;
    match call.state {
        ToolCallState::Pending => Ok(true),
        ToolCallState::Rejected if is_open => Ok(true),
        ToolCallState::Approved | ToolCallState::Allowed => Ok(false),
        _ => Err(not_waiting(call)),
    }
}

/// Whether a rejection still has to be recorded.
pub(super) fn needs_rejection(call: &ToolCallView) -> Result<bool> {
    match call.state {
        ToolCallState::Pending | ToolCallState::Approved => Ok(true),
        ToolCallState::Rejected => Ok(false),
        _ => Err(not_waiting(call)),
    }
}

/// Whether it could still be let through. An expired call could, if the clock were set back.
pub(super) fn needs_stop(call: &ToolCallView) -> bool {
    matches!(call.state, ToolCallState::Pending | ToolCallState::Approved | ToolCallState::Expired)
        && call.rejected.is_none()
}

/// Refuses to call a tool call stopped while its client may be running it.
pub(crate) fn check_at_rest(call: &ToolCallView) -> Result<()> {
    if call.state != ToolCallState::Allowed || call.reported_at.is_some() {
        return Ok(());
    }
    let message = format!(
        "tool call {} was let through and has not been reported, and only its agent's client can stop it",
        call.receipt.short()
    );
    let hint = match call.session {
        Some(session) => format!(
            "If its session still runs, this ends the agent and all that it started: checkrein stop {}",
            session.short()
        ),
        None => "To end every agent, run: checkrein stop --all".into(),
    };
    Err(Error::unknown("call_let_through", message, hint))
}

/// A call that waits for a decision cannot be erased, since its content is what a person decides on.
pub(super) fn check_erasable(call: &ToolCallView) -> Result<()> {
    if !matches!(call.state, ToolCallState::Pending | ToolCallState::Approved) {
        return Ok(());
    }
    let id = call.receipt.short();
    let message = format!("tool call {id} is {}, so it cannot be erased", word(&call.state));
    Err(Error::refused("call_not_over", message, format!("First run: checkrein reject {id}")))
}
