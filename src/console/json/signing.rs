//! Approvals and reconciliations. The key signs nothing but what the page showed and posted back.

use checkrein_actors::api::{
    self, Approvable, ApproveAndStart, ApproveToolCall, ReviewAny, Show, Shown, Status,
};
use checkrein_events::event::Finding;
use checkrein_events::{
    Approval, Error, Hash, LogId, MissionId, Name, Position, ReceiptId, Result, SessionId,
};
use checkrein_projections::view::{MissionView, ReconciliationView, SessionView, ToolCallView};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::console::visit::Visit;

/// Approves a mission.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Approve {
    /// The mission.
    mission: MissionId,
    /// The `to_sign` of its review.
    approval: Approval,
    /// Also start it. If the start is refused, the approval stands.
    #[serde(default)]
    start: bool,
}

/// Lets a pending tool call run once.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ApproveCall {
    /// The call.
    call: ReceiptId,
    /// Its digest.
    digest: Hash,
}

/// Settles an unknown, and lifts its quarantine.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Reconcile {
    /// The account.
    account: Name,
    /// The quarantine's `log`.
    log: LogId,
    /// The quarantine's `position`.
    quarantine: Position,
    /// What the operator found.
    outcome: Finding,
    /// How they found it.
    note: String,
}

/// Says that a session whose end is unknown has no process left.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SettleSession {
    /// The session.
    session: SessionId,
    /// How the operator found out.
    note: String,
}

pub(super) fn not_what_was_shown(code: &'static str, message: &str) -> Error {
    Error::refused(code, format!("{message}, so nothing was signed"), "Read it again.")
}

pub(crate) async fn approve(visit: Visit, shown: Approve) -> Result<MissionView> {
    let review = ReviewAny::new(shown.mission.to_string(), Some(shown.approval.digest));
    let Approvable::Mission(reviewed) = visit.read(review).await? else {
        return Err(Error::input("no_such_mission", "that is not a mission", "Use approve-call."));
    };
    if reviewed.to_sign.is_some_and(|approval| approval != shown.approval) {
        return Err(not_what_was_shown("approval_changed", "its grant or its expiry has changed"));
    }
    reviewed.obstacle.clone().map_or(Ok(()), Err)?;
    match (reviewed.approve(&visit.console.backend.key()?), shown.start) {
        (Some(approve), false) => visit.change(approve).await,
        (Some(approve), true) => {
            visit.change(ApproveAndStart { wait: false, ..approve.and_run() }).await
        }
        // It has its approval already.
        (None, false) => Ok(reviewed.mission),
        (None, true) => {
            super::start(visit, super::Start { mission: shown.mission.to_string() }).await
        }
    }
}

pub(crate) async fn approve_call(visit: Visit, shown: ApproveCall) -> Result<ToolCallView> {
    let call = match visit.read(Show { id: shown.call.to_string() }).await? {
        Shown::ToolCall(call) if call.digest == shown.digest => call,
        _ => {
            return Err(not_what_was_shown(
                "digest_mismatch",
                "that is not this tool call's digest",
            ));
        }
    };
    let log = visit.read(Status {}).await?.log;
    visit.change(ApproveToolCall::sign(&visit.console.backend.key()?, log, &call)).await
}

pub(crate) async fn reconcile(visit: Visit, shown: Reconcile) -> Result<ReconciliationView> {
    let (key, Reconcile { account, log, quarantine, outcome, note }) =
        (visit.console.backend.key()?, shown);
    visit.change(api::Reconcile::sign_at(&key, log, account, quarantine, outcome, note)).await
}

pub(crate) async fn settle_session(visit: Visit, shown: SettleSession) -> Result<SessionView> {
    let (key, log) = (visit.console.backend.key()?, visit.read(Status {}).await?.log);
    visit.change(api::SettleSession::sign(&key, log, shown.session, shown.note)).await
}
