//! The one list of receipts: the turns that were enforced, and the tool calls that were reported.

use checkrein_actors::api::ListEveryReceipt;
use checkrein_events::Result;

use super::Exit;
use super::args::ReceiptFlags;
use super::invocation::Invocation;
use super::lists::{ListQuery, of_work};
use crate::render::Listing;

pub(super) fn receipts(invocation: &mut Invocation, flags: ReceiptFlags) -> Result<Exit> {
    let ReceiptFlags { sheet, work, mut list } = flags;
    let wanted = of_work(invocation, work)?;
    list.limit = list.limit.or(sheet.format.map(|_| u64::MAX));
    let query = ListQuery::new(invocation, list, wanted)?;
    let listing =
        sheet.format.map_or_else(|| Listing::new(invocation.screen.json), Listing::in_format);
    query.print(listing, |list| invocation.call(&ListEveryReceipt::new(list)))
}
