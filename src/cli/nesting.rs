//! A command that is started by the command of an `exec`.

use checkrein_actors::api::{Show, Shown};
use checkrein_events::{Error, Result};
use checkrein_projections::view::MissionView;

use super::invocation::Invocation;

/// Refuses to wait for the account of `mission` if this process is part of a turn that has that account, and so waits for it.
pub(super) fn check_not_inside(invocation: &mut Invocation, mission: &MissionView) -> Result<()> {
    let Ok(id) = std::env::var("CHECKREIN_TURN") else { return Ok(()) };
    match invocation.call(&Show { id }) {
        Ok(Shown::Receipt(outer)) if outer.in_flight && outer.account == mission.account => {
            Err(Error::refused(
                "would_wait_for_itself",
                format!(
                    "this command is part of mission {}, which has {} until it ends, so it would wait for ever",
                    outer.mission.short(),
                    outer.account
                ),
                "Use `checkrein exec` here too, or take `exec` away from the outer command.",
            ))
        }
        _ => Ok(()),
    }
}
