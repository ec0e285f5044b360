//! The first page: what waits for a person, and what is running.

use askama::Template;
use checkrein_actors::api::{ListMissions, ListSessions, Status, StopAllView, TaskWait};
use checkrein_events::Result;
use checkrein_projections::view::{MissionState, MissionView, SessionView, ToolCallState};

use super::call_words::*;
use super::decisions::{Decision, Matter};
use super::system::last_stop_all;
use super::task_words::*;
use super::waiting::{Card, Item, Waiting};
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
    unstarted: Vec<MissionView>,
    for_others: Vec<Decision>,
    sessions: Vec<SessionView>,
    running: Vec<MissionView>,
    stop_all: Option<StopAllView>,
}

pub(crate) async fn inbox(visit: Visit, _: Nothing) -> Result<View> {
    let (waiting, mut cards) = (Waiting::read(&visit).await?, Vec::new());
    for item in waiting.items.iter().take(CARDS_MAX) {
        cards.extend(item.clone().card(&visit).await?);
    }
    let missions = async |state| {
        gather::<ListMissions, _>(
            &visit,
            Listing { state: Some(state), ..Listing::default() },
            ROWS_MAX,
        )
        .await
    };
    let mut unstarted = missions(MissionState::Approved).await?.items;
    // Nobody can start these from here.
    unstarted.retain(|it| !it.is_turn_of_task() && it.relayed.is_none());
    unstarted.reverse();
    let mut sessions = Vec::new();
    if visit.read(Status {}).await?.sessions > 0 {
        let live = Listing { live: true, ..Listing::default() };
        sessions = gather::<ListSessions, _>(&visit, live, ROWS_MAX).await?.items;
    }
    let page = Inbox {
        later: waiting.items.len().saturating_sub(CARDS_MAX),
        for_others: waiting.for_others.clone(),
        running: missions(MissionState::Running).await?.items,
        stop_all: last_stop_all(&visit).await,
        cards,
        unstarted,
        sessions,
    };
    View::new(Section::Inbox, "Inbox", &page)
}
