//! The handlers of the JSON routes. Each route is bound to one request type, so none can forward another.

mod assistant;
mod audit;
mod listing;
mod proof;
mod signing;
mod tasks;

use std::time::Duration;

use checkrein_actors::api::{self, Call, limits::PAGE_MAX};
use checkrein_events::event::Quorum;
use checkrein_events::{Error, MissionId, Name, Position, Result, parse_duration};
use checkrein_projections::view::{EventView, GrantView, MissionView};
use schemars::JsonSchema;
use serde::Deserialize;

pub(super) use assistant::{Answering, QUESTIONS_AT_ONCE, Question, answer, ask};
pub(super) use audit::{AuditAttempt, last_attempt, last_audit, run_audit};
pub(super) use listing::{ActivityListing, Listing, Lists, activity, gather, list};
pub(super) use proof::prove;
pub(super) use signing::{approve, approve_call, reconcile, revoke_operator, settle_session};
pub(super) use tasks::{
    Task, accept_task, answer_task, cancel_task, decide_message, result_of, settle_task, task,
};

use super::backend::Lane;
use super::visit::Visit;

/// Less than proxies commonly allow a silent response.
const WAIT_SECONDS_MAX: u64 = 25;

/// No fields.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Nothing {}

/// Which events to read.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Events {
    /// The position before the first one wanted.
    after: Position,
    /// The most events, up to 1,000.
    limit: Option<usize>,
    /// How many seconds to wait if there are none yet, up to 25.
    #[serde(default)]
    wait: u64,
}

/// Starts an approved mission. Its commands inherit nothing from the console.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Start {
    /// The mission.
    mission: String,
}

/// Allows capabilities on one account, for a time.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Grant {
    /// The account.
    account: Name,
    /// The capabilities.
    allow: Vec<String>,
    /// How long it lasts, such as `8h`.
    lifetime: String,
    /// The agent. Without one it is for the operator's own missions.
    agent: Option<Name>,
    /// The programs that may be started. Without this, any may be.
    programs: Option<Vec<String>>,
    /// How many people must sign each of its missions. It is 1 unless given.
    approvers: Option<u32>,
    /// Whether a mission's proposer is barred from signing it.
    #[serde(default)]
    not_proposer: bool,
}

pub(super) async fn read<C: Call>(visit: Visit, request: C) -> Result<C::Reply> {
    visit.read(request).await
}

pub(super) async fn change<C: Call>(visit: Visit, request: C) -> Result<C::Reply> {
    visit.change(request).await
}

pub(super) async fn stop<C: Call>(visit: Visit, request: C) -> Result<C::Reply> {
    visit.stop(request).await
}

pub(super) async fn events(
    visit: Visit,
    Events { after, limit, wait }: Events,
) -> Result<Vec<EventView>> {
    let request = api::ReadLog { after, limit: limit.unwrap_or(PAGE_MAX), wait: wait > 0 };
    match wait {
        0 => visit.read(request).await,
        1..=WAIT_SECONDS_MAX => {
            visit.console.backend.watch(request, Duration::from_secs(wait)).await
        }
        _ => {
            let message = format!("a wait is at most {WAIT_SECONDS_MAX} seconds");
            Err(Error::input("bad_request", message, "Ask again when it ends."))
        }
    }
}

pub(super) async fn start(visit: Visit, Start { mission }: Start) -> Result<MissionView> {
    visit.change(api::Start { mission, wait: false, environment: None }).await
}

pub(super) async fn grant(visit: Visit, grant: Grant) -> Result<GrantView> {
    let Grant { account, allow, lifetime, agent, programs, approvers, not_proposer } = grant;
    let grant =
        api::IssueGrant { account, allow, lifetime: parse_duration(&lifetime)?, agent, programs };
    visit.change(grant.with_quorum(Quorum::new(approvers.unwrap_or(1), not_proposer))).await
}

pub(super) async fn propose_remaining(
    visit: Visit,
    earlier: api::DraftRemaining,
) -> Result<MissionView> {
    let rest = visit.read(earlier).await?;
    Ok(visit.console.backend.change(rest.propose, Some(rest.key), Lane::Change).await?.mission)
}

/// A page is still of use without it, as when the daemon is from a release that cannot tell.
pub(super) async fn output_so_far(visit: &Visit, mission: MissionId) -> Option<api::OutputSoFar> {
    visit.read(api::ReadOutput::new(mission)).await.ok().flatten()
}
