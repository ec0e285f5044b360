//! All that waits for a person.
//!
//! Another kind of item needs a variant of [`Item`], a line in [`Waiting::find`] and an arm in `inbox.html`.

use std::rc::Rc;

use actix_web::HttpMessage;
use checkrein_actors::api::{
    ListMissions, ListQuarantine, ListSessions, ListTasks, ListToolCalls, Review, Reviewed, Show,
    Shown, TaskView, TaskWait,
};
use checkrein_events::{Result, Timestamp};
use checkrein_projections::Page;
use checkrein_projections::view::{
    MissionState, MissionView, QuarantineView, SessionView, ToolCallView,
};

use super::decisions::{Decision, Matter, own_key};
use super::words::{Delegated, Text};
use crate::console::json::{Listing, Lists, gather, list};
use crate::console::visit::Visit;

/// A quarantine, with the request whose outcome is unknown.
#[derive(Clone)]
pub(super) struct Held {
    pub quarantine: QuarantineView,
    pub title: Option<String>,
    pub request: Option<String>,
}

impl Held {
    /// A quarantine must be shown even if its mission cannot be read.
    pub async fn read(visit: &Visit, quarantine: QuarantineView) -> Self {
        let (title, request) = match visit.read(Show { id: quarantine.mission.to_string() }).await {
            Ok(Shown::Mission(mission)) => {
                (mission.title, mission.receipts.last().map(|it| it.request.text()))
            }
            _ => (None, None),
        };
        Self { quarantine, title, request }
    }
}

/// One thing that waits, as it is listed.
#[derive(Clone)]
pub(super) enum Item {
    Proposal(Box<MissionView>),
    ToolCall(Box<ToolCallView>),
    Decision(Box<Decision>),
    /// A task whose worker has asked a question, or whose turn has failed.
    Task(Box<TaskView>),
    Quarantine(QuarantineView),
    /// A session that may still be running.
    Session(Box<SessionView>),
}

/// An item, with all that its card shows.
pub(super) enum Card {
    Proposal(Box<Reviewed>),
    Quarantine(Held),
    AsListed(Item),
}

impl Item {
    fn since(&self) -> Timestamp {
        match self {
            Self::Proposal(mission) => mission.proposed_at,
            Self::ToolCall(call) => call.asked_at,
            Self::Decision(decision) => decision.asked_at(),
            Self::Task(task) => task.messages.last().map_or(task.enrolled_at, |it| it.received_at),
            Self::Quarantine(quarantine) => quarantine.since,
            Self::Session(session) => session.ended_at.unwrap_or(session.began_at),
        }
    }

    /// `None` if it has been decided since it was listed.
    pub async fn card(self, visit: &Visit) -> Result<Option<Card>> {
        Ok(Some(match self {
            Self::Proposal(mission) => {
                let reviewed = visit.read(Review { mission: mission.mission.to_string() }).await?;
                return Ok((reviewed.mission.state == MissionState::Proposed)
                    .then(|| Card::Proposal(reviewed.into())));
            }
            Self::Quarantine(quarantine) => Card::Quarantine(Held::read(visit, quarantine).await),
            Self::Decision(it) => Card::AsListed(Self::Decision(it.with_turn(visit).await?.into())),
            other => Card::AsListed(other),
        }))
    }
}

pub(crate) struct Waiting {
    /// Oldest first, so that a new item does not push another from under the pointer.
    pub(super) items: Vec<Item>,
    /// The decisions on tasks that other owners have to make.
    pub(super) for_others: Vec<Decision>,
}

/// All of a list. Only an index of what is unfinished may be read like this.
pub(super) async fn oldest_first<C: Lists<Reply = Page<T>>, T>(
    visit: &Visit,
    listing: Listing,
) -> Result<Vec<T>> {
    Ok(gather::<C, T>(visit, listing, usize::MAX).await?.items.into_iter().rev().collect())
}

impl Waiting {
    /// The frame and the inbox both need it, so one request reads it once.
    pub async fn read(visit: &Visit) -> Result<Rc<Self>> {
        if let Some(known) = visit.request.extensions().get::<Rc<Self>>() {
            return Ok(Rc::clone(known));
        }
        let waiting = Rc::new(Self::find(visit).await?);
        visit.request.extensions_mut().insert(Rc::clone(&waiting));
        Ok(waiting)
    }

    async fn find(visit: &Visit) -> Result<Self> {
        let pending = || Listing { pending: true, ..Listing::default() };
        let proposed = Listing { state: Some(MissionState::Proposed), ..Listing::default() };
        let mut missions = oldest_first::<ListMissions, _>(visit, proposed).await?;
        // It is signed along with its message.
        missions.retain(|mission| !mission.is_turn_of_task());
        let calls = oldest_first::<ListToolCalls, _>(visit, pending()).await?;
        let mut sessions = oldest_first::<ListSessions, _>(visit, pending()).await?;
        sessions.retain(SessionView::is_unsettled);
        let mut quarantines = oldest_first::<ListQuarantine, _>(visit, Listing::default()).await?;
        let mut tasks = oldest_first::<ListTasks, _>(visit, pending()).await?;
        // A task that is over can still have a turn to settle. A task's account has no lanes.
        for held in quarantines.iter().filter(|it| it.lane.is_none()) {
            let its_own = Listing { agent: Some(held.account.clone()), ..Listing::default() };
            for task in list::<ListTasks>(visit.clone(), its_own).await?.items {
                if task.uncertain && tasks.iter().all(|listed| listed.task != task.task) {
                    tasks.push(task);
                }
            }
        }
        let key = own_key(visit);
        let (own, for_others): (Vec<_>, _) =
            tasks.iter().flat_map(|task| Decision::all_of(task, key)).partition(|it| it.own);
        quarantines.retain(|held| {
            !own.iter().any(|it| matches!(&it.matter, Matter::Uncertain(it) if it == held))
        });
        let is_stuck = |task: &TaskView| {
            matches!(task.waiting, Some(TaskWait::Input | TaskWait::Failure))
                && !task.uncertain
                && task.messages.iter().all(|it| it.awaiting.is_empty())
        };
        let mut items = Vec::from_iter(missions.into_iter().map(|it| Item::Proposal(it.into())));
        items.extend(calls.into_iter().map(|it| Item::ToolCall(it.into())));
        items.extend(own.into_iter().map(|it| Item::Decision(it.into())));
        items.extend(tasks.into_iter().filter(is_stuck).map(|it| Item::Task(it.into())));
        items.extend(quarantines.into_iter().map(Item::Quarantine));
        items.extend(sessions.into_iter().map(|it| Item::Session(it.into())));
        items.sort_by_key(Item::since);
        Ok(Self { items, for_others })
    }

    pub fn approvals(&self) -> usize {
        let is_approval =
            |it: &&Item| matches!(it, Item::Proposal(_) | Item::ToolCall(_) | Item::Decision(_));
        self.items.iter().filter(is_approval).count()
    }
}
