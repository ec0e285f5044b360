//! The first page: what waits for a person, and what is running.

use askama::Template;
use checkrein_actors::api::{ListMissions, ListSessions, Status, StopAllView, TaskWait};
use checkrein_events::{PublicKey, Result};
use checkrein_projections::view::{MissionState, MissionView, SessionView, ToolCallState};

use super::call_words::*;
use super::decisions::{Decision, Matter, own_key};
use super::system::last_stop_all;
use super::task_words::*;
use super::waiting::{Card, Item, Waiting, oldest_first};
use super::words::*;
use super::{Section, View};
use crate::console::json::{Listing, Nothing, gather};
use crate::console::visit::Visit;

/// The later ones come into view as these are decided.
const CARDS_MAX: usize = 50;
const ROWS_MAX: usize = 50;

#[derive(Template)]
#[template(path = "inbox.html")]
struct Inbox {
    cards: Vec<Card>,
    later: usize,
    key: Option<PublicKey>,
    unstarted: Vec<MissionView>,
    for_others: Vec<Decision>,
    sessions: Vec<SessionView>,
    running: Vec<MissionView>,
    running_in_all: usize,
    stop_all: Option<StopAllView>,
}

pub(crate) async fn inbox(visit: Visit, _: Nothing) -> Result<View> {
    let (waiting, mut cards) = (Waiting::read(&visit).await?, Vec::new());
    for item in waiting.items.iter().take(CARDS_MAX) {
        cards.extend(item.clone().card(&visit).await?);
    }
    let in_state = |state| Listing { state: Some(state), ..Listing::default() };
    let mut unstarted =
        oldest_first::<ListMissions, _>(&visit, in_state(MissionState::Approved)).await?;
    // Nobody can start these from here.
    unstarted.retain(|it| !it.is_turn_of_task() && it.relayed.is_none());
    let (status, mut sessions) = (visit.read(Status {}).await?, Vec::new());
    if status.sessions > 0 {
        let live = Listing { live: true, ..Listing::default() };
        sessions = gather::<ListSessions, _>(&visit, live, ROWS_MAX).await?.items;
    }
    let page = Inbox {
        later: waiting.items.len().saturating_sub(CARDS_MAX),
        for_others: waiting.for_others.clone(),
        running: gather::<ListMissions, _>(&visit, in_state(MissionState::Running), ROWS_MAX)
            .await?
            .items,
        running_in_all: status.running + status.sessions,
        stop_all: last_stop_all(&visit).await,
        key: own_key(&visit),
        cards,
        unstarted,
        sessions,
    };
    View::new(Section::Inbox, "Inbox", &page)
}
