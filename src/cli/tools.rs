//! The lists of agents' own tool calls, and of their sessions.

use checkrein_actors::api::{List, ListSessions, ListToolCalls};
use checkrein_events::Result;

use super::args::{CallFlags, SessionFlags};
use super::invocation::Invocation;
use super::{Exit, lists};

pub(super) fn calls(invocation: &mut Invocation, flags: CallFlags) -> Result<Exit> {
    let mut wanted = lists::of_work(invocation, flags.work)?;
    wanted.filter.pending = flags.pending;
    lists::list(invocation, flags.list, wanted, ListToolCalls)
}

pub(super) fn sessions(invocation: &mut Invocation, flags: SessionFlags) -> Result<Exit> {
    let mut wanted = List::default();
    wanted.filter.outcome = flags.outcome.outcome;
    lists::list(invocation, flags.list, wanted, ListSessions)
}
