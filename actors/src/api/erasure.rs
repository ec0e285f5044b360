//! Erasing content.

use checkrein_events::Result;
use serde::{Deserialize, Serialize};

use super::context::Keyed;
use super::{Call, Cx, Erased};
use crate::work;

/// Removes for good the content of work that is over: its plans, arguments, output, evidence and notes. Its records stay.
///
/// A session's calls go with it, as do a task's missions, and any research turn that has read a mission's receipts. Work
/// that has only expired is stopped first, so that no change of the clock can revive it. Erasing again changes nothing.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Erase {
    /// The work's id, or a task's name.
    pub mission: String,
}

impl Erase {
    /// It does not check for room, since erasing is a way to make some.
    pub(super) async fn run(self, cx: &Cx) -> Result<Erased> {
        let subject = cx.work(&self.mission).await?;
        // A repeat must still wait for the end of the first.
        let asked = cx.or_unkeyed(cx.claim(Self::NAME, &Keyed(subject)).await?);
        work::erase(&cx.services, subject, &asked).await
    }
}
