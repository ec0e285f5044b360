//! Finding all that waits for this home's key.

use checkrein_actors::api::{
    Call, List, ListMissions, ListOperators, ListQuarantine, ListSessions, ListTasks,
    ListToolCalls, MessageState, Review, TaskStatus, TaskView,
};
use checkrein_events::event::{MessageKind, task_of_agent};
use checkrein_events::{Name, PublicKey, Result};
use checkrein_projections::view::{MissionState, QuorumView};
use checkrein_projections::{Filter, Page};

use crate::cli::asking::Item;
use crate::cli::invocation::Invocation;
use crate::render::{self, Entry};

fn all<C: Call<Reply = Page<T>>, T>(
    invocation: &mut Invocation,
    filter: &Filter,
    request: fn(List) -> C,
) -> Result<Vec<T>> {
    let (mut items, mut before) = (Vec::new(), None);
    loop {
        let page =
            invocation.call(&request(List { filter: filter.clone(), before, limit: None }))?;
        items.extend(page.items);
        before = page.next;
        if before.is_none() {
            items.reverse();
            return Ok(items);
        }
    }
}

fn pending(scope: &Filter) -> Filter {
    let mut filter = scope.clone();
    filter.pending = true;
    filter
}

/// What `task` needs from the owner who holds `key`.
fn of_task(task: &TaskView, key: Option<PublicKey>) -> Vec<Item> {
    let mut items = Vec::new();
    for message in &task.messages {
        let own = message.awaiting.iter().find(|it| Some(it.owner) == key);
        items.extend(
            own.map(|it| Item::Message(task.clone().into(), message.clone().into(), it.stage)),
        );
    }
    if task.status == TaskStatus::ResultReady && key == Some(task.requester.owner) {
        let result = task
            .messages
            .iter()
            .rfind(|it| (it.kind, it.state) == (MessageKind::Result, MessageState::Applied));
        items.extend(result.map(|it| Item::Result(task.clone().into(), it.clone().into())));
    }
    items
}

/// All within `scope` that one key can decide, oldest first.
pub(super) fn decisions(
    invocation: &mut Invocation,
    scope: &Filter,
    key: Option<PublicKey>,
) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    let known = if invocation.is_owner {
        Vec::new()
    } else {
        invocation.call(&ListOperators {})?.operators
    };
    let me = known.into_iter().find(|it| Some(it.key) == key);
    let may_decide = |account: &Name| me.as_ref().is_none_or(|me| me.role.approves_on(account));
    let can_sign = |it: &QuorumView| me.as_ref().is_none_or(|me| it.can_sign.contains(&me.name));
    if !invocation.is_owner {
        let calls = all(invocation, &pending(scope), ListToolCalls)?;
        items.extend(
            calls
                .into_iter()
                .filter(|call| may_decide(&call.agent))
                .map(|call| Item::Call(call.into())),
        );
    }
    if !invocation.is_owner && scope.session.is_none() {
        let mut proposed = scope.clone();
        proposed.state = Some(MissionState::Proposed);
        let missions = all(invocation, &proposed, ListMissions)?;
        // The mission of a task's turn is signed along with its message.
        for mission in
            missions.iter().filter(|it| it.agent.as_ref().and_then(task_of_agent).is_none())
        {
            let reviewed = invocation.call(&Review { mission: mission.mission.to_string() })?;
            items.extend(
                (reviewed.mission.state == MissionState::Proposed
                    && may_decide(&mission.account)
                    && reviewed.mission.quorum.as_ref().is_none_or(can_sign))
                .then(|| Item::Mission(reviewed.into())),
            );
        }
    }
    if scope.session.is_none() {
        items.extend(
            all(invocation, &pending(scope), ListTasks)?.iter().flat_map(|task| of_task(task, key)),
        );
    }
    items.sort_by_key(Item::since);
    Ok(items)
}

/// The quarantines and the unsettled sessions, which need someone to go and look.
pub(super) fn unknowns(invocation: &mut Invocation, scope: &Filter) -> Result<Vec<Entry>> {
    if invocation.is_owner {
        // A task that is over can still have a turn to settle.
        return Ok(all(invocation, scope, ListTasks)?
            .iter()
            .filter_map(Entry::of_uncertain)
            .collect());
    }
    let mut entries = Vec::new();
    if scope.session.is_none() {
        entries.extend(all(invocation, scope, ListQuarantine)?.iter().map(Entry::of_quarantine));
    }
    let sessions = all(invocation, &pending(scope), ListSessions)?;
    let wanted = sessions
        .iter()
        .filter(|it| it.is_unsettled() && scope.session.is_none_or(|id| id == it.session));
    entries.extend(wanted.map(Entry::of_session));
    Ok(entries)
}

pub(super) fn entry(item: &Item) -> Entry {
    let of_task = |task, message, stage| {
        let what = render::task_wish(task, message, stage);
        Entry::of_task(task, &message.sender, item.since(), what)
    };
    match item {
        Item::Call(call) => Entry::of_call(call),
        Item::Mission(reviewed) => Entry::of_mission(&reviewed.mission),
        Item::Message(task, message, stage) => of_task(task, message, Some(*stage)),
        Item::Result(task, message) => of_task(task, message, None),
    }
}
