//! The list of agents' own tool calls.

use checkrein_actors::api::{List, ListToolCalls};
use checkrein_events::Result;
use checkrein_events::event::Outcome;

use super::args::{BySession, ListFlags};
use super::invocation::Invocation;
use super::{Exit, lists};

pub(super) fn calls(
    invocation: &mut Invocation,
    pending: bool,
    outcome: Option<Outcome>,
    session: BySession,
    flags: ListFlags,
) -> Result<Exit> {
    let mut wanted = List::default();
    (wanted.filter.pending, wanted.filter.outcome) = (pending, outcome);
    wanted.filter.session = lists::session_id(invocation, session)?;
    lists::list(invocation, flags, wanted, ListToolCalls)
}
