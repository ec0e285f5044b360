//! A character that is logged in, as the runtime sees it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use checkrein_events::event::Outcome;
use checkrein_events::{Error, MissionId, Name, Result};
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::client::{Client, GONE, POLL};
use super::halting::Halting;
use super::protection::Breach;
use super::running_step::RunningStep;
use super::setup::Setup;
use super::sight::Feed;
use super::step::{ACTIONS, Goal, Plan};
use crate::{Account, Connection, Observation, Output, Reading, Reply, Turn, Work};

const LOGIN_POLL: Duration = Duration::from_millis(400);

pub(super) struct Character {
    client: Client,
    setup: Setup,
    /// The last mission that was told to stop.
    stopped: watch::Sender<Option<MissionId>>,
    /// The last mission that did more than observe.
    acted: Cell<Option<MissionId>>,
    halting: RefCell<Option<Halting>>,
}

impl Character {
    pub async fn log_in(account: Account) -> Result<Self> {
        let setup = Setup::read(&account.settings)?;
        Ok(Self::new(Client::log_in(&account, &setup).await?, setup))
    }

    pub fn new(client: Client, setup: Setup) -> Self {
        let stopped = watch::Sender::new(None);
        Self { client, setup, stopped, acted: Cell::new(None), halting: RefCell::new(None) }
    }
}

#[async_trait(?Send)]
impl Connection for Character {
    async fn check(&self, turn: &Turn) -> Result<()> {
        // A lost login is no mere refusal. The step meets it as a breach, before any order.
        if !self.client.look().await?.in_game {
            return Ok(());
        }
        let Some(lacking) = self.client.lack(turn.capability.as_str()) else { return Ok(()) };
        let message = format!(
            "whether `{}` can be done is unknown, since the client lacks {lacking}",
            turn.capability
        );
        Err(Error::refused(
            "capability_unknown",
            message,
            "Use a client that has them. A certificate cannot supply them.",
        ))
    }

    async fn send(&self, turn: &Turn, output: &dyn Output) -> Reply {
        let plan = match Plan::read(&turn.capability, &turn.arguments, &self.setup.protection) {
            Ok(plan) => plan,
            Err(error) => return Reply::new(Outcome::NotSent, error.to_string()),
        };
        if !matches!(plan.goal, Goal::Observe) {
            self.acted.set(Some(turn.mission));
        }
        let (client, stopped, simulated) = (&self.client, &self.stopped, self.setup.simulated);
        RunningStep { client, turn, plan: &plan, stopped, simulated }.run(output).await
    }

    async fn stop(&self, work: Work) {
        self.stopped.send_replace(Some(work.mission));
        self.halting.replace(None);
    }

    async fn observe(&self, work: Work) -> Observation {
        let mut halting =
            self.halting.take().unwrap_or_else(|| Halting::new(self.setup.protection.feed));
        let seen = if self.acted.get() == Some(work.mission) {
            halting.look_and_halt(&self.client, |_| {}).await
        } else {
            halting.leave_alone(&self.client).await
        };
        self.halting.replace(Some(halting));
        seen
    }

    fn availability(&self) -> Option<BTreeMap<Name, Option<String>>> {
        Some(
            ACTIONS
                .into_iter()
                .map(|action| (Name::literal(action), self.client.lack(action)))
                .collect(),
        )
    }

    async fn read(&self, path: &str) -> Result<Reading> {
        if path != "state" {
            return Err(Error::not_one_of("no_such_path", "path of a character", path, ["state"]));
        }
        let mut feed = Feed::new(Instant::now());
        loop {
            let (sight, now) = (self.client.look().await?, Instant::now());
            if feed.is_fresh(&sight, now) {
                return Ok(Reading { data: json!(sight), truncated: false });
            }
            let silent = |breach: Breach| {
                Error::unavailable(
                    "feed_stale",
                    breach.detail,
                    "Try again once the server is back.",
                )
            };
            self.setup.protection.check_feed(&sight, feed.silence(now)).map_err(silent)?;
            sleep(POLL).await;
        }
    }

    async fn lost(&self) -> String {
        let logged_out = async {
            // A look that fails because the browser has ended is told by the other branch.
            while !self.client.look().await.is_ok_and(|sight| !sight.in_game) {
                sleep(LOGIN_POLL).await;
            }
        };
        tokio::select! {
            why = self.client.ended() => why,
            () = logged_out => GONE.into(),
        }
    }
}
