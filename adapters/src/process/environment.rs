//! The variables that a command starts with.

use std::collections::BTreeMap;
use std::ffi::{CStr, OsStr, OsString};

use super::Caller;
use crate::{Secrets, Turn};

/// Holds the turn's receipt in every process of a command, unless that process drops it.
pub(super) const TURN_MARK: &str = "CHECKREIN_TURN";
/// Holds the turn's receipt in its warden.
pub(super) const WARDEN_MARK: &CStr = c"CHECKREIN_WARDEN";
/// What that holds between turns. It is as long as a receipt's id, which is written over it.
pub(super) const NO_TURN: &str = "--------------------------------";
/// Set in the process that wardens are forked from.
pub(super) const PARENT_MARK: &str = "CHECKREIN_WARDEN_PARENT";

pub(crate) const INHERITED: [&str; 6] = ["PATH", "HOME", "USER", "LANG", "TZ", "TMPDIR"];
const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// The few of our own variables that hold no secret.
pub(super) fn own() -> Secrets {
    let inherited = |name: &str| INHERITED.contains(&name) || name.starts_with("LC_");
    std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(inherited)).collect()
}

/// Where a bare program name is looked up. A step has no say, or it could get round a grant's list of programs.
pub(super) fn search_path(base: &Secrets) -> OsString {
    base.get("PATH").unwrap_or(OsStr::new(DEFAULT_PATH)).to_owned()
}

/// Everything but `PWD`, which the warden adds. Later layers win.
pub(super) fn layered(
    base: &Secrets,
    credentials: &Secrets,
    step: &BTreeMap<String, String>,
    turn: &Turn,
) -> Secrets {
    let receipt = turn.receipt.to_string();
    let step = step.iter().map(|(name, value)| (OsStr::new(name), OsStr::new(value)));
    let mark = (OsStr::new(TURN_MARK), OsStr::new(&receipt));
    let mut layers = BTreeMap::new();
    layers.extend(base.iter().chain(credentials.iter()).chain(step).chain([mark]));
    layers.remove(OsStr::new(Caller::VARIABLE));
    layers.into_iter().collect()
}
