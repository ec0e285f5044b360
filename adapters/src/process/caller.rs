//! What an operator's process lends to the commands of a mission that it starts, beside its variables.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use crate::Secrets;
use crate::os::state::ProcessState;

/// It travels as one more variable, since the released requests can gain no field. So it is lent exactly when the
/// environment is, and is never logged. No command is given that variable.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Caller {
    /// Its umask, limits and priorities.
    pub state: Option<ProcessState>,
    /// The socket of its [own warden](super::AttachedWarden), if it has one.
    pub warden: Option<OsString>,
}

impl Caller {
    pub(crate) const VARIABLE: &str = "CHECKREIN_CALLER";

    /// `variables`, with this among them.
    pub fn lent_with(&self, variables: impl Iterator<Item = (OsString, OsString)>) -> Secrets {
        let own = serde_json::to_string(self).unwrap_or_default();
        variables.chain([(Self::VARIABLE.into(), own.into())]).collect()
    }

    /// What was lent with `environment`.
    pub fn of(environment: Option<&Secrets>) -> Self {
        let lent = environment.and_then(|it| it.get(Self::VARIABLE)?.to_str());
        lent.and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default()
    }
}
