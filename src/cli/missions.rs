//! The steps of `run` that send nothing, one by one.

use std::path::Path;

use checkrein_actors::api::{Call, Propose, Reject, RejectToolCall, Review};
use checkrein_events::{Error, Hash, Result};
use checkrein_projections::view::{MissionState, MissionView};
use serde_json::Value;

use super::args::Key;
use super::session::{Session, current_directory};
use super::{Exit, render, tools};
use crate::document::Document;

/// The current directory, if `mission` names no account.
pub(super) fn directory_for(mission: &Value) -> Result<Option<String>> {
    mission.get("account").is_none_or(Value::is_null).then(current_directory).transpose()
}

fn show_review(session: &Session, reviewed: &checkrein_actors::api::Reviewed) {
    session.screen.show(&reviewed.mission, || {
        let next = match (&reviewed.obstacle, reviewed.mission.state) {
            (Some(obstacle), _) => format!("It cannot be approved: {obstacle}. {}", obstacle.hint),
            (None, MissionState::Proposed) => render::how_to_approve(&reviewed.mission, false),
            (None, _) => render::next_step(&reviewed.mission),
        };
        format!("{}\n\n{next}", render::review(reviewed))
    });
}

pub(super) fn propose(session: &mut Session, file: &Path, key: &Key) -> Result<Exit> {
    let document = Document::read(file)?;
    let propose = Propose {
        directory: directory_for(&document.value)?,
        ..Propose::new(document.value.clone())
    };
    let reviewed = session.call_about(Some(&document), &propose, key)?;
    show_review(session, &reviewed);
    Ok(Exit::Done)
}

pub(super) fn review(session: &mut Session, id: String) -> Result<Exit> {
    match session.call(&Review { mission: id.clone() }) {
        Ok(reviewed) => {
            show_review(session, &reviewed);
            Ok(Exit::Done)
        }
        Err(error) => {
            tools::call_instead(session, id, error).map(|call| tools::show_call(session, &call))
        }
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
    session: &mut Session,
    id: String,
    reason: Option<String>,
    key: &Key,
) -> Result<Exit> {
    change(session, &Reject { mission: id.clone(), reason: reason.clone() }, key).or_else(|error| {
        let call = tools::call_instead(session, id, error)?.receipt.to_string();
        let rejected = session.call_keyed(&RejectToolCall { call, reason }, key)?;
        Ok(tools::show_call(session, &rejected))
    })
}

pub(super) fn approve(
    session: &mut Session,
    mission: String,
    digest: Hash,
    key: &Key,
) -> Result<Exit> {
    session.operator_home("approve")?;
    let reviewed = match session.call(&Review { mission: mission.clone() }) {
        Ok(reviewed) => reviewed,
        Err(error) => {
            let call = tools::call_instead(session, mission, error)?;
            return tools::approve_call(session, &call, digest, key);
        }
    };
    check_digest("mission", &reviewed.mission.mission.short(), reviewed.mission.digest, digest)?;
    reviewed.obstacle.clone().map_or(Ok(()), Err)?;
    match reviewed.approve(&session.operator_key("approve")?) {
        Some(approve) => change(session, &approve, key),
        None => Ok(show_state(session, &reviewed.mission)),
    }
}

/// Makes a request that moves a mission to another state.
pub(super) fn change(
    session: &mut Session,
    request: &impl Call<Reply = MissionView>,
    key: &Key,
) -> Result<Exit> {
    let mission = session.call_keyed(request, key)?;
    Ok(show_state(session, &mission))
}

fn show_state(session: &Session, mission: &MissionView) -> Exit {
    session
        .screen
        .show(mission, || format!("{}\n{}", render::headline(mission), render::next_step(mission)));
    Exit::Done
}
