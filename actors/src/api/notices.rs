//! What needs a person.

use checkrein_events::{Position, Result};
use checkrein_projections::view::Notice;
use serde::{Deserialize, Serialize};

use super::Cx;

/// Lists what waits, is quarantined or is stopped, where that came about in one stretch of the log and still holds.
///
/// The notices are oldest first. To hear of each once, keep `through` and give it as the next `after`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ListNotices {
    /// The position before the stretch.
    pub after: Position,
    /// Its last position.
    pub through: Position,
}

impl ListNotices {
    /// A request for this stretch.
    pub fn new(after: Position, through: Position) -> Self {
        Self { after, through }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<Vec<Notice>> {
        let (services, after) = (&cx.services, self.after);
        let mut notices = services.query(|query| query.other_notices(after))?;
        notices.extend(
            services
                .pages(None, usize::MAX, |query, before| query.mission_notices(after, before))
                .await?
                .items,
        );
        notices.extend(
            services
                .pages(None, usize::MAX, |query, before| query.call_notices(after, before))
                .await?
                .items,
        );
        notices.retain(|it| it.position <= self.through);
        notices.sort_by_key(|it| it.position);
        Ok(notices)
    }
}
