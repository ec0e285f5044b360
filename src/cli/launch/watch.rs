//! Watching for the calls of a launched agent that wait for a person.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use checkrein_actors::api::{List, ListToolCalls};
use checkrein_events::{Result, Timestamp};
use checkrein_projections::view::ToolCallView;

use super::connection::Sessions;
use crate::Client;
use crate::cli::render;

const LOOK_EVERY: Duration = Duration::from_millis(150);
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Watch {
    pub sessions: Sessions,
    /// A time before the agent was started.
    pub since: Timestamp,
}

impl Watch {
    /// Gives `tell` the calls that wait, oldest first, whenever they change and until it returns false.
    ///
    /// None waits while there is no daemon, since a question ends with its session.
    pub fn start(self, mut tell: impl FnMut(Vec<ToolCallView>) -> bool + Send + 'static) {
        let (mut client, mut told) = (None, Vec::new());
        std::thread::spawn(move || {
            loop {
                let began = Instant::now();
                let waiting = self.waiting(&mut client).unwrap_or_default();
                let (ids, took) =
                    (Vec::from_iter(waiting.iter().map(|call| call.receipt)), began.elapsed());
                if ids != std::mem::replace(&mut told, ids.clone()) && !tell(waiting) {
                    return;
                }
                // A daemon that is busy is asked less often.
                std::thread::sleep(LOOK_EVERY + (4 * took).min(PATIENCE / 5));
            }
        });
    }

    /// `kept` is the connection, which is dropped if it fails.
    fn waiting(&self, kept: &mut Option<Client>) -> Result<Vec<ToolCallView>> {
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
        *kept = Some(client);
        let own = self.sessions.ids();
        Ok(calls
            .into_iter()
            .rev()
            .filter(|call| call.session.is_some_and(|it| own.contains(&it)))
            .collect())
    }

    /// Says on standard error when a call begins to wait.
    pub fn announce(self) {
        let mut announced = HashSet::new();
        self.start(move |calls| {
            let new = calls.iter().filter(|call| !announced.contains(&call.receipt));
            new.for_each(|call| render::note(&render::call_waits(call)));
            announced = calls.iter().map(|call| call.receipt).collect();
            true
        });
    }
}
