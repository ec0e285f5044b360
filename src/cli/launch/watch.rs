//! Watching for the calls and the writes of a launched agent that wait for a person.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use checkrein_actors::api::{List, ListMissions, ListToolCalls, Review};
use checkrein_events::{Result, Timestamp};
use checkrein_projections::view::MissionState;

use super::connection::Sessions;
use crate::Client;
use crate::cli::asking::Item;
use crate::render;

const LOOK_EVERY: Duration = Duration::from_millis(150);
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Watch {
    pub sessions: Sessions,
    /// A time before the agent was started.
    pub since: Timestamp,
    pub has_gateways: bool,
}

impl Watch {
    /// Gives `tell` the calls that wait, oldest first, whenever they change and until it returns false.
    ///
    /// None waits while there is no daemon, since a question ends with its session.
    pub fn start(self, mut tell: impl FnMut(Vec<Item>) -> bool + Send + 'static) {
        let (mut client, mut told) = (None, Vec::new());
        std::thread::spawn(move || {
            loop {
                let began = Instant::now();
                let waiting = self.waiting(&mut client).unwrap_or_default();
                let (ids, took) = (Vec::from_iter(waiting.iter().map(Item::id)), began.elapsed());
                if ids != std::mem::replace(&mut told, ids.clone()) && !tell(waiting) {
                    return;
                }
                // A daemon that is busy is asked less often.
                std::thread::sleep(LOOK_EVERY + (4 * took).min(PATIENCE / 5));
            }
        });
    }

    /// `kept` is the connection, which is dropped if it fails.
    fn waiting(&self, kept: &mut Option<Client>) -> Result<Vec<Item>> {
        let (mut client, mut calls) =
            (kept.take().map_or_else(|| self.sessions.connect(), Ok)?, Vec::new());
        // A filter by session would go through all of its calls. This one uses the index of those that wait.
        let mut list = List::default();
        (list.filter.pending, list.filter.since) = (true, Some(self.since));
        loop {
            let page = client.call_once(&ListToolCalls(list.clone()), None, PATIENCE)?;
            calls.extend(page.items);
            list.before = page.next;
            if list.before.is_none() {
                break;
            }
        }
        let own = self.sessions.ids();
        let calls =
            calls.into_iter().filter(|call| call.session.is_some_and(|it| own.contains(&it)));
        let mut items = Vec::from_iter(calls.map(|call| Item::Call(call.into())));
        if self.has_gateways {
            let mut list = List::default();
            list.filter.state = Some(MissionState::Proposed);
            for mission in client.call_once(&ListMissions(list), None, PATIENCE)?.items {
                if mission.relayed.is_some_and(|it| it.session.is_none_or(|it| own.contains(&it))) {
                    let review = Review { mission: mission.mission.to_string() };
                    items.push(Item::Mission(client.call_once(&review, None, PATIENCE)?.into()));
                }
            }
        }
        *kept = Some(client);
        items.reverse();
        items.sort_by_key(Item::since);
        Ok(items)
    }

    /// Says on standard error when a call begins to wait.
    pub fn announce(self) {
        let mut announced = HashSet::new();
        self.start(move |items| {
            for item in items.iter().filter(|it| !announced.contains(&it.id())) {
                match item {
                    Item::Call(call) => render::note(&render::call_waits(call)),
                    Item::Mission(reviewed) => {
                        render::note(&render::write_waits(&reviewed.mission))
                    }
                    Item::Message(..) | Item::Result(..) => {}
                }
            }
            announced = items.iter().map(Item::id).collect();
            true
        });
    }
}
