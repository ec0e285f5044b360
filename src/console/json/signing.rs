//! Approvals and reconciliations. The key signs nothing but what the page showed and posted back.

use checkrein_actors::api::{
    self, Approvable, ApproveAndStart, ApproveToolCall, ReviewAny, Show, Shown, Status,
};
use checkrein_events::event::Finding;
use checkrein_events::{
    Approval, Error, Hash, LogId, MissionId, Name, OperatorKey, Position, PublicKey, ReceiptId,
    Result, SessionId,
};
use checkrein_projections::view::{
    MissionState, MissionView, ReconciliationView, SessionView, ToolCallState, ToolCallView,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::console::backend::Lane;
use crate::console::visit::Visit;
use crate::reach::{self, Reach};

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
    /// What else it covers. Beyond `once`, the call's `similar` rules are signed into its agent's policy.
    #[serde(default)]
    reach: Reach,
}

/// Ends an operator's key.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct RevokeKey {
    /// The key.
    key: PublicKey,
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
            match visit.change(ApproveAndStart { wait: false, ..approve.and_run() }).await {
                Err(error) => Err(saying_if_signed(&visit, shown.mission, error).await),
                started => started,
            }
        }
        // It has its approval already.
        (None, false) => Ok(reviewed.mission),
        (None, true) => {
            super::start(visit, super::Start { mission: shown.mission.to_string() }).await
        }
    }
}

/// If a start is refused its approval stands, which whoever signed must be told.
async fn saying_if_signed(visit: &Visit, mission: MissionId, error: Error) -> Error {
    if let Ok(Shown::Mission(mission)) = visit.read(Show { id: mission.to_string() }).await
        && mission.state == MissionState::Approved
    {
        let message = format!(
            "it is signed and stays in the Inbox, but did not start, because {}",
            error.message
        );
        return error.with_message(message);
    }
    error
}

/// Signs `added` into the policy of `agent`.
async fn add_rules(
    visit: &Visit,
    (key, log): (&OperatorKey, LogId),
    agent: &Name,
    added: &[Value],
) -> Result<()> {
    let current = visit.read(api::ShowPolicy { agent: agent.clone() }).await?;
    let current =
        current.ok_or_else(|| not_what_was_shown("no_such_policy", "its agent has no policy"))?;
    let mut ended = Vec::new();
    for id in reach::sessions_in(&current) {
        if matches!(visit.read(Show { id: id.into() }).await, Ok(Shown::Session(it)) if !it.running)
        {
            ended.push(id);
        }
    }
    let Some(policy) = reach::policy_with(&current, added, &ended) else { return Ok(()) };
    let approve = api::ApprovePolicy::sign(key, log, agent.clone(), policy, Some(&current));
    // The request's own key is for the call's approval.
    visit.console.backend.change(approve, None, Lane::Change).await.map(drop)
}

pub(crate) async fn revoke_operator(
    visit: Visit,
    RevokeKey { key }: RevokeKey,
) -> Result<api::Operators> {
    let known = visit.read(api::ListOperators {}).await?;
    visit.stop(known.revoke(&visit.console.backend.key()?, key)).await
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
    let (key, log) = (visit.console.backend.key()?, visit.read(Status {}).await?.log);
    let rules = reach::rules_for(&call, shown.reach)?;
    // The rules go first, or the agent's next call could come before them.
    if !rules.is_empty() && call.state != ToolCallState::Expired && !call.stopped {
        add_rules(&visit, (&key, log), &call.agent, &rules).await?;
    }
    visit.change(ApproveToolCall::sign(&key, log, &call)).await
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
