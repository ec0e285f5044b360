//! The steps of `run` that send nothing, one by one.

use std::path::Path;

use checkrein_actors::api::{Call, Propose, Reject, RejectToolCall, Review};
use checkrein_events::{Error, Hash, Result};
use checkrein_projections::view::{MissionState, MissionView};
use serde_json::Value;

use super::args::RequestKeyFlag;
use super::invocation::{Invocation, current_directory};
use super::{Exit, render, tools};
use crate::document::Document;

/// The current directory, if `mission` names no account.
pub(super) fn directory_for(mission: &Value) -> Result<Option<String>> {
    mission.get("account").is_none_or(Value::is_null).then(current_directory).transpose()
}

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

pub(super) fn propose(
    invocation: &mut Invocation,
    file: &Path,
    key: &RequestKeyFlag,
) -> Result<Exit> {
    let document = Document::read(file)?;
    let propose = Propose {
        directory: directory_for(&document.value)?,
        ..Propose::new(document.value.clone())
    };
    let reviewed = invocation.call_about(Some(&document), &propose, key)?;
    show_review(invocation, &reviewed);
    Ok(Exit::Done)
}

pub(super) fn review(invocation: &mut Invocation, id: String) -> Result<Exit> {
    match invocation.call(&Review { mission: id.clone() }) {
        Ok(reviewed) => {
            show_review(invocation, &reviewed);
            Ok(Exit::Done)
        }
        Err(error) => tools::call_instead(invocation, id, error)
            .map(|call| tools::show_call(invocation, &call)),
    }
}

/// The user gives the digest of what they read, and the key signs only if that matches.
pub(super) fn check_digest(what: &str, id: &str, actual: Hash, given: Hash) -> Result<()> {
    if actual == given {
        return Ok(());
    }
    let hint = format!("Read it with `checkrein review {id}`, and approve the digest shown there.");
    Err(Error::refused("digest_mismatch", format!("that is not the digest of {what} {id}"), hint))
}

pub(super) fn reject(
    invocation: &mut Invocation,
    id: String,
    reason: Option<String>,
    key: &RequestKeyFlag,
) -> Result<Exit> {
    change(invocation, &Reject { mission: id.clone(), reason: reason.clone() }, key).or_else(
        |error| {
            let call = tools::call_instead(invocation, id, error)?.receipt.to_string();
            let rejected = invocation.call_keyed(&RejectToolCall { call, reason }, key)?;
            Ok(tools::show_call(invocation, &rejected))
        },
    )
}

pub(super) fn approve(
    invocation: &mut Invocation,
    mission: String,
    digest: Hash,
    key: &RequestKeyFlag,
) -> Result<Exit> {
    invocation.operator_home("approve")?;
    let reviewed = match invocation.call(&Review { mission: mission.clone() }) {
        Ok(reviewed) => reviewed,
        Err(error) => {
            let call = tools::call_instead(invocation, mission, error)?;
            return tools::approve_call(invocation, &call, digest, key);
        }
    };
    check_digest("mission", &reviewed.mission.mission.short(), reviewed.mission.digest, digest)?;
    reviewed.obstacle.clone().map_or(Ok(()), Err)?;
    match reviewed.approve(&invocation.operator_key("approve")?) {
        Some(approve) => change(invocation, &approve, key),
        None => Ok(show_state(invocation, &reviewed.mission)),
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
