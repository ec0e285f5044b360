//! The one list of receipts: the turns that were enforced, and the tool calls that were reported.

use checkrein_actors::api::{List, ListEveryReceipt};
use checkrein_events::Result;
use checkrein_events::event::Outcome;

use super::Exit;
use super::args::{BySession, ListFlags};
use super::invocation::Invocation;
use super::lists::{ListQuery, session_id};
use super::render::{Format, Listing};

pub(super) fn receipts(
    invocation: &mut Invocation,
    format: Option<Format>,
    outcome: Option<Outcome>,
    session: BySession,
    mut flags: ListFlags,
) -> Result<Exit> {
    let mut wanted = List::default();
    (wanted.filter.outcome, wanted.filter.session) = (outcome, session_id(invocation, session)?);
    flags.limit = flags.limit.or(format.map(|_| u64::MAX));
    let query = ListQuery::new(invocation, flags, wanted)?;
    let listing = format.map_or_else(|| Listing::new(invocation.screen.json), Listing::in_format);
    query.print(listing, |list| invocation.call(&ListEveryReceipt::new(list)))
}
