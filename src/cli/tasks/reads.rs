//! The task commands that only read.

use checkrein_actors::api::{List, ListTasks, ReadInbox, ShowTask};
use checkrein_events::{Code, Position, Result};

use super::Party;
use crate::cli::args::TaskFilter;
use crate::cli::invocation::Invocation;
use crate::cli::{Exit, lists};
use crate::render;

pub(super) fn show(party: &mut Party, task: String) -> Result<Exit> {
    let task = party.call(&ShowTask { task })?;
    party.invocation.screen.show(&task, || render::task(&task, &party.reader()));
    Ok(Exit::Done)
}

pub(super) fn list(party: &mut Party, flags: TaskFilter) -> Result<Exit> {
    let mut list = List { before: flags.before, ..List::default() };
    (list.filter.pending, list.filter.agent) = (flags.pending, flags.agent);
    (list.filter.since, list.filter.until) = (flags.since, flags.until);
    let query = lists::ListQuery::of(list, lists::limit(party.invocation, flags.limit));
    query.print(render::Listing::new(party.invocation.screen.json), |list| {
        party.call(&ListTasks(list))
    })
}

pub(super) fn inbox(invocation: &mut Invocation, after: Position) -> Result<Exit> {
    if invocation.agent.is_none() {
        return Err(Code::NoAgent.error(
            "only an agent has an inbox, and CHECKREIN_AGENT is not set",
            "To see what waits for an owner: checkrein task list --pending",
        ));
    }
    let inbox = invocation.call(&ReadInbox { after })?;
    invocation.screen.show(&inbox, || render::inbox(&inbox));
    Ok(Exit::Done)
}
