//! One list of all receipts: the turns that were enforced, and the tool calls that were reported.

use std::cmp::Reverse;

use checkrein_actors::api::{List, ListReceipts, ListToolCalls};
use checkrein_events::Result;
use checkrein_events::event::Outcome;

use super::Exit;
use super::args::ListFlags;
use super::invocation::Invocation;
use super::lists::ListQuery;
use super::render::{AnyReceipt, Format, Sheet};

pub(super) fn receipts(
    invocation: &mut Invocation,
    format: Option<Format>,
    outcome: Option<Outcome>,
    mut flags: ListFlags,
) -> Result<Exit> {
    let mut wanted = List::default();
    wanted.filter.outcome = outcome;
    flags.limit = flags.limit.or(format.map(|_| u64::MAX));
    let asked = ListQuery::new(invocation, flags, wanted)?;
    let turns = asked.newest(invocation, ListReceipts)?.into_iter().map(AnyReceipt::Turn);
    let calls = asked.newest(invocation, ListToolCalls)?.into_iter().map(AnyReceipt::from);
    let mut newest: Vec<_> = turns.chain(calls).collect();
    // Both lists are in the order of their ids, so any id is a cursor in both.
    newest.sort_by_key(|receipt| match receipt {
        AnyReceipt::Turn(turn) => Reverse((turn.mission.0, turn.turn)),
        AnyReceipt::Call { call, .. } => Reverse((call.receipt.0, 0)),
    });
    let Some(format) = format else { return Ok(asked.show(invocation, newest)) };
    let mut sheet = Sheet::begin::<AnyReceipt>(format);
    asked.in_order(newest).iter().for_each(|receipt| sheet.push(receipt));
    sheet.end();
    Ok(Exit::Done)
}
