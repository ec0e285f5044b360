//! The task commands that only read.

use checkrein_actors::api::{List, ListTasks, ReadInbox, ShowTask};
use checkrein_events::{Code, Position, Result};

use super::Party;
use crate::cli::args::TaskFilter;
use crate::cli::invocation::Invocation;
use crate::cli::{Exit, lists, render};

pub(super) fn show(party: &mut Party, task: String) -> Result<Exit> {
    let task = party.call(&ShowTask { task })?;
    party.invocation.screen.show(&task, || render::task(&task, &party.reader()));
    Ok(Exit::Done)
}

pub(super) fn list(party: &mut Party, flags: TaskFilter) -> Result<Exit> {
    let filtered = flags.pending || flags.agent.is_some() || flags.before.is_some();
    let wanted = usize::try_from(lists::limit(party.invocation, flags.limit)).unwrap_or(usize::MAX);
    let (mut list, mut tasks) = (List { before: flags.before, ..List::default() }, Vec::new());
    (list.filter.pending, list.filter.agent) = (flags.pending, flags.agent);
    // One more than is wanted shows whether there are older ones.
    while tasks.len() <= wanted {
        let page = party.call(&ListTasks(list.clone()))?;
        tasks.extend(page.items);
        list.before = page.next;
        if list.before.is_none() {
            break;
        }
    }
    let has_older = tasks.len() > wanted;
    tasks.truncate(wanted);
    tasks.reverse();
    party.invocation.screen.show(&tasks, || render::list(&tasks, filtered, has_older));
    Ok(Exit::Done)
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
