//! The errors that more than one part of the runtime gives.

use checkrein_events::{Code, Error, MissionId, Name, Result, Subject, visible};

/// The error for a request whose actor failed before it answered.
pub(crate) fn restarted() -> Error {
    Code::ActorRestarted.error(
        "an actor failed while it held this request, so it may or may not have taken effect",
        "Send it again with the same key: it takes effect at most once.",
    )
}

pub(crate) fn shutting_down() -> Error {
    Code::ShuttingDown.error("the runtime is shutting down", "Start it again with `checkrein up`.")
}

pub(crate) fn no_such_account(account: &Name) -> Error {
    Error::input(
        "no_such_account",
        format!("there is no account `{account}`"),
        "See `checkrein accounts` for their names, or `checkrein enroll --help` to add one.",
    )
}

pub(crate) fn no_such_mission(id: impl std::fmt::Display) -> Error {
    Error::input(
        "no_such_mission",
        format!("there is no mission {id}"),
        "See `checkrein missions`.",
    )
}

pub(crate) fn was_stopped(mission: MissionId) -> Error {
    let message = format!("mission {} was stopped", mission.short());
    Code::MissionStopped.error(message, "Propose it again if it is still wanted.")
}

/// Says that `given` names no `what`, and which command lists them.
pub(crate) fn not_found(code: &'static str, what: &str, given: &str, list: &str) -> Error {
    Error::input(
        code,
        format!("there is no {what} `{:.40}`", visible(given)),
        format!("See {list}."),
    )
}

/// Unwraps a view of something that the log is known to hold.
pub(crate) fn present<T>(view: Option<T>) -> Result<T> {
    view.ok_or_else(|| checkrein_events::store::damaged("an event that was just read is missing"))
}

pub(crate) fn digest_mismatch(subject: Subject) -> Error {
    let named = subject.short();
    let id = named.rsplit(' ').next().unwrap_or_default();
    let hint = format!("Read it with `checkrein review {id}`, and approve the digest shown there.");
    Error::refused("digest_mismatch", format!("that is not the digest of {named}"), hint)
}
