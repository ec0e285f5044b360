//! The steps of `run` that send nothing, one by one.

use checkrein_actors::api::{Approvable, AwaitDecision, Call, Reject, RejectToolCall, ReviewAny};
use checkrein_events::event::Manner;
use checkrein_events::{Error, Hash, Result};
use checkrein_projections::view::{MissionState, MissionView, ToolCallView};

use super::Exit;
use super::args::{self, RequestKeyFlag};
use super::invocation::Invocation;
use super::policies;
use super::proposal::Proposal;
use crate::reach::Reach;
use crate::render;

fn show_review(invocation: &Invocation, reviewed: &checkrein_actors::api::Reviewed) {
    invocation.screen.show(&reviewed.mission, || {
        let next = match (&reviewed.obstacle, reviewed.mission.state) {
            (Some(obstacle), _) => format!("It cannot be approved: {obstacle}. {}", obstacle.hint),
            (None, MissionState::Proposed) => render::how_to_approve(&reviewed.mission, false),
            (None, _) => render::next_step(&reviewed.mission),
        };
        format!("{}\n\n{next}", render::review(reviewed))
    });
}

pub(super) fn propose(invocation: &mut Invocation, flags: args::Propose) -> Result<Exit> {
    let proposal =
        Proposal::read(invocation, flags.file.as_deref(), &flags.runbook, flags.key.key)?;
    let reviewed = proposal.call(invocation, &proposal.request, &proposal.key)?;
    show_review(invocation, &reviewed);
    Ok(Exit::Done)
}

fn show_call(invocation: &Invocation, call: &ToolCallView) -> Exit {
    invocation.screen.show(call, || render::tool_call(call));
    Exit::Done
}

pub(super) fn review(invocation: &mut Invocation, id: String, wait: bool) -> Result<Exit> {
    if wait {
        let decided =
            invocation.call(&AwaitDecision::new(id)).map_err(super::lists::nothing_in_doubt)?;
        show_state(invocation, &decided);
        return Ok(if decided.approval.is_some() { Exit::Done } else { Exit::Refused });
    }
    match invocation.call(&ReviewAny::new(id, None))? {
        Approvable::Mission(reviewed) => show_review(invocation, &reviewed),
        Approvable::ToolCall(call) => return Ok(show_call(invocation, &call)),
        _ => unreachable!("every kind has an arm"),
    }
    Ok(Exit::Done)
}

pub(super) fn reject(
    invocation: &mut Invocation,
    id: String,
    reason: Option<String>,
    key: &RequestKeyFlag,
) -> Result<Exit> {
    match invocation.call(&ReviewAny::new(id.clone(), None))? {
        Approvable::Mission(_) => change(invocation, &Reject { mission: id, reason }, key),
        Approvable::ToolCall(_) => {
            let rejected = invocation.call_keyed(&RejectToolCall { call: id, reason }, key)?;
            Ok(show_call(invocation, &rejected))
        }
        _ => unreachable!("every kind has an arm"),
    }
}

pub(super) fn approve(
    invocation: &mut Invocation,
    id: String,
    digest: Hash,
    reach: Reach,
    key: &RequestKeyFlag,
) -> Result<Exit> {
    invocation.operator_home("approve")?;
    // The daemon refuses a wrong digest, and records that. The key still signs only the digest that its owner gave.
    match invocation.call(&ReviewAny::new(id, Some(digest)))? {
        Approvable::Mission(_) if reach != Reach::Once => Err(Error::input(
            "bad_usage",
            "--session and --always are for tool calls, and this is a mission",
            "Nothing was signed. Leave the flag out.",
        )),
        Approvable::Mission(reviewed) if reviewed.mission.digest == digest => {
            reviewed.obstacle.clone().map_or(Ok(()), Err)?;
            match reviewed.approve(&invocation.operator_key("approve")?) {
                Some(approve) => {
                    invocation.client()?.signed(Manner::ByDigest);
                    change(invocation, &approve, key)
                }
                None => Ok(show_state(invocation, &reviewed.mission)),
            }
        }
        Approvable::ToolCall(call) if call.digest == digest => {
            let (approved, rules) = policies::approve_call(invocation, &call, reach, key)?;
            invocation.screen.show(&approved, || {
                render::tool_call(&approved) + &render::added_rules(&approved, &rules)
            });
            Ok(Exit::Done)
        }
        _ => Err(Error::refused(
            "digest_mismatch",
            "the daemon answered with another digest",
            "Nothing was signed. Review it again.",
        )),
    }
}

/// Makes a request that moves a mission to another state.
pub(super) fn change(
    invocation: &mut Invocation,
    request: &impl Call<Reply = MissionView>,
    key: &RequestKeyFlag,
) -> Result<Exit> {
    let mission = invocation.call_keyed(request, key)?;
    Ok(show_state(invocation, &mission))
}

fn show_state(invocation: &Invocation, mission: &MissionView) -> Exit {
    invocation
        .screen
        .show(mission, || format!("{}\n{}", render::headline(mission), render::next_step(mission)));
    Exit::Done
}
