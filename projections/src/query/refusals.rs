//! The list of refused requests.

use std::ops::Bound;

use checkrein_events::{Error, Position, Principal, Result};

use super::list::{ROWS_PER_PAGE, position_of};
use super::{Filter, Page, Query};
use crate::rows::RefusalRow;
use crate::view::RefusedRequest;

impl Query<'_> {
    pub(super) fn refusal(&self, position: Position, row: &RefusalRow) -> Result<RefusedRequest> {
        let (record, refused) = event_at!(self, position, Records, RequestRefused);
        let at = &record.envelope;
        Ok(RefusedRequest {
            position,
            code: refused.code,
            call: refused.call,
            agent: at.by.as_ref().and_then(Principal::agent).cloned(),
            by: at.by.clone(),
            account: refused.account,
            message: refused.message,
            time: at.time,
            count: row.count,
            latest: row.latest,
        })
    }

    /// Refused requests, newest first by when each first came. Their cursor is a position.
    pub fn refusals(
        &self,
        filter: &Filter,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Page<RefusedRequest>> {
        let end = before.map_or(Ok(Position::MAX), str::parse).map_err(|_| {
            Error::input(
                "bad_cursor",
                "a refusal is named by its position",
                "Give a number from the list.",
            )
        })?;
        let (disk, end) = (self.rows.disk.as_ref(), end.to_be_bytes());
        let rows = self.rows.refusals.last(disk, Bound::Excluded(&end), ROWS_PER_PAGE)?;
        self.page_of(
            &rows,
            limit,
            |(key, _)| position_of(key).to_string(),
            |(key, row)| {
                let view = self.refusal(position_of(key), row)?;
                let admitted = (filter.agent.is_none() || filter.agent == view.agent)
                    && (filter.account.is_none() || filter.account == view.account)
                    && filter.since.is_none_or(|since| view.latest >= since)
                    && filter.until.is_none_or(|until| view.time < until);
                Ok(admitted.then_some(view))
            },
        )
    }
}
