//! Bringing a character to rest, and watching for that.
//!
//! A mission that has only observed is not halted. A quarantine belongs to a mission, so a login that is lost while a
//! mission holds the lease quarantines the account even if nothing was sent. With no lease it only disconnects it.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::client::{Client, GONE, POLL};
use super::rest::Rest;
use super::round::Order;
use super::sight::{Feed, Sight};
use crate::Observation;

/// The server drops a move that comes at the wrong moment, so a halt that shows no effect is given again.
const HALT_AGAIN: Duration = Duration::from_millis(1_200);
/// How long a step that is over waits for the character to be at rest.
const SETTLING: Duration = Duration::from_secs(10);

pub(super) struct Halting {
    feed: Feed,
    silence_max: Duration,
    rest: Rest,
    ordered: Option<Instant>,
    seen: &'static str,
}

/// `Err` says why there is no more to be seen of the character.
async fn look(client: &Client) -> Result<Sight, String> {
    match client.look().await {
        Ok(sight) if sight.in_game => Ok(sight),
        Ok(_) => Err(GONE.into()),
        Err(error) => {
            Err(format!("{error}, and the character stays in the world without its browser"))
        }
    }
}

impl Halting {
    pub fn new(silence_max: Duration) -> Self {
        Self {
            feed: Feed::new(Instant::now()),
            silence_max,
            rest: Rest::default(),
            ordered: None,
            seen: "the server has sent nothing",
        }
    }

    /// One look at a character that was only observed, and so is not ours to halt.
    pub async fn leave_alone(&mut self, client: &Client) -> Observation {
        match look(client).await {
            Ok(sight) if self.feed.is_fresh(&sight, Instant::now()) => Observation::Ceased {
                evidence: "only readings were taken, so the character was left as it was".into(),
                age: Duration::ZERO,
            },
            Ok(_) => Observation::Active(self.seen.into()),
            Err(why) => Observation::Unknowable(why),
        }
    }

    /// One look at a character that should be coming to rest. `watch` is shown the sight if it is fresh.
    pub async fn look_and_halt(
        &mut self,
        client: &Client,
        watch: impl FnOnce(&Sight),
    ) -> Observation {
        let (sight, now) = match look(client).await {
            Ok(sight) => (sight, Instant::now()),
            Err(why) => return Observation::Unknowable(why),
        };
        if self.feed.is_fresh(&sight, now) {
            watch(&sight);
            match self.rest.see(&sight, now) {
                Ok(evidence) => return Observation::Ceased { evidence, age: Duration::ZERO },
                Err(seen) => self.seen = seen,
            }
        } else if self.feed.silence(now) > self.silence_max {
            self.seen = "the feed is frozen, so nothing is known of the character";
        }
        if self.ordered.is_none_or(|ordered| now - ordered > HALT_AGAIN && !self.rest.is_still()) {
            self.ordered = Some(now);
            let _ = client.give(Order::Halt).await;
        }
        Observation::Active(self.seen.into())
    }

    /// Halts and watches the character until it is at rest. `Err` says what was seen in place of that.
    pub async fn settle(
        mut self,
        client: &Client,
        mut watch: impl FnMut(&Sight),
    ) -> Result<String, String> {
        let began = Instant::now();
        loop {
            match self.look_and_halt(client, &mut watch).await {
                Observation::Ceased { evidence, .. } => return Ok(evidence),
                Observation::Active(_) if began.elapsed() < SETTLING => sleep(POLL).await,
                Observation::Active(why) | Observation::Unknowable(why) => return Err(why),
            }
        }
    }
}
