//! The one list of receipts, which has both missions' turns and agents' tool calls.

use std::cmp::Reverse;

use checkrein_events::{ReceiptId, Result};

use super::{Filter, Page, Query};
use crate::view::AnyReceipt;

/// Where an id stands in the list. A mission's turns all stand where it does.
fn place(id: ReceiptId) -> Vec<u8> {
    id.mission_prefix().to_vec()
}

impl Query<'_> {
    /// Receipts of both kinds, newest first. Both lists are in the order of their ids, so any id is a cursor in both.
    pub fn every_receipt(
        &self,
        filter: &Filter,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Page<AnyReceipt>> {
        let turns = self.receipts(filter, before, limit)?;
        // Each list has a budget of its own, or large turns would leave room for only one call in a page.
        let calls = self.with(self.contents).tool_calls(filter, before, limit)?;
        // Past the point where one list was cut off, entries of that list could be missing.
        let cuts = turns.next.iter().chain(&calls.next).map(|next| next.parse());
        let cut = cuts.collect::<Result<Vec<ReceiptId>>>()?.into_iter().max_by_key(|id| place(*id));
        let turns = turns.items.into_iter().map(AnyReceipt::from);
        let mut items: Vec<_> =
            turns.chain(calls.items.into_iter().map(AnyReceipt::from)).collect();
        items.retain(|item| cut.is_none_or(|cut| place(item.receipt()) >= place(cut)));
        items.sort_by_cached_key(|item| Reverse(place(item.receipt())));
        let too_many = items.len() > limit;
        items.truncate(limit);
        let next = if too_many { items.last().map(AnyReceipt::receipt) } else { cut };
        Ok(Page { items, next: next.map(|id| id.to_string()) })
    }
}
