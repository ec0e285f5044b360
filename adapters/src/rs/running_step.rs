//! One step from its first order to its reply, under the protections.
//!
//! A step that cannot begin is `not-sent` if the character has no route or target. A breach makes the turn `unknown` if
//! the rule is `feed`, and `not-sent` if the step's first fresh reading is the breach and shows nothing to halt. Any
//! other breach makes it `failed`, so that the stop halts the character even if no order was given.
//!
//! The receipt's `result` has `done`, `orders`, `breach`, `simulated`, `ended_by_adapter` after a halt, and `state`.
//! The state lists up to 64 each of the NPCs, players and ground items nearby.

use checkrein_events::event::Outcome;
use checkrein_events::{Error, MissionId, Result};
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::client::{Answer, Client, POLL};
use super::halting::Halting;
use super::protection::Breach;
use super::round::{Next, Order, Round};
use super::sight::{Feed, Sight};
use super::step::{Goal, Plan};
use crate::{Channel, Output, Reply, Turn};

pub(super) struct RunningStep<'a> {
    pub client: &'a Client,
    pub turn: &'a Turn,
    pub plan: &'a Plan,
    /// The last mission that was told to stop.
    pub stopped: &'a watch::Sender<Option<MissionId>>,
    /// Whether the account's settings say that its world is not the real one.
    pub simulated: bool,
}

/// Why a step ended short of its goal.
enum EarlyEnd {
    Stopped,
    /// The first sight was a breach, and showed nothing to halt.
    Forbidden(Breach),
    Breached(Breach),
    /// The goal could not be begun, so no order was given, and the character has nothing to halt.
    NotBegun(String),
    Failed(String),
    /// The page no longer answers.
    Blind(Error),
}

/// What a step has done and seen so far.
#[derive(Default)]
struct Tally {
    orders: u32,
    rounds: Vec<String>,
    /// The first sight that was checked, and the last.
    checked: Option<(Sight, Sight)>,
    breach: Option<Breach>,
    /// What was seen after the character was halted at the end of the step, if it was.
    halted: Option<String>,
}

fn named(Breach { rule, detail }: &Breach) -> String {
    format!("the protection `{rule}` was breached: {detail}")
}

impl RunningStep<'_> {
    pub async fn run(&self, output: &dyn Output) -> Reply {
        let mut tally = Tally::default();
        let ended = self.run_rounds(&mut tally, output).await;
        let (outcome, evidence) = self.conclude(&mut tally, ended).await;
        let state = self.client.latest();
        let breach = tally.breach;
        let simulated = self.simulated || state.simulated;
        let mut result = json!({
            "simulated": simulated,
            "done": tally.rounds.len(),
            "orders": tally.orders,
            "breach": breach,
            "state": *state,
        });
        if let Some(rest) = tally.halted {
            result["ended_by_adapter"] = format!("the character was halted, and {rest}").into();
        }
        let evidence = if simulated { format!("simulated: {evidence}") } else { evidence };
        Reply { breach: breach.is_some(), ..Reply::new(outcome, evidence).with_result(result) }
    }

    /// The next sight that the server has refreshed.
    async fn fresh(&self, feed: &mut Feed) -> Result<Sight, EarlyEnd> {
        loop {
            let (sight, now) = (self.client.look().await.map_err(EarlyEnd::Blind)?, Instant::now());
            // A lost login brings a stop too, but it is not our stop that has ended the step then.
            if sight.in_game && *self.stopped.borrow() == Some(self.turn.mission) {
                return Err(EarlyEnd::Stopped);
            }
            let fresh = feed.is_fresh(&sight, now);
            self.plan
                .protection
                .check_feed(&sight, feed.silence(now))
                .map_err(EarlyEnd::Breached)?;
            if let Some(lacking) = self.client.lack(self.turn.capability.as_str()) {
                return Err(EarlyEnd::Breached(Breach {
                    rule: "feed",
                    detail: format!("the client no longer has {lacking}"),
                }));
            }
            if fresh {
                return Ok(sight);
            }
            sleep(POLL).await;
        }
    }

    fn check(&self, tally: &mut Tally, sight: &Sight) -> Result<(), Breach> {
        let (first, last) = tally.checked.get_or_insert_with(|| (sight.clone(), sight.clone()));
        let before = std::mem::replace(last, sight.clone());
        let following = matches!(self.plan.goal, Goal::Follow { .. });
        self.plan.protection.check(sight, first, &before, following)
    }

    /// A call takes several trips to the browser, and goes no further once a stop has come.
    async fn give(&self, order: Order) -> Result<Answer, EarlyEnd> {
        let mut stopped = self.stopped.subscribe();
        tokio::select! {
            biased;
            // The order may have left already. The next look ends the step.
            _ = stopped.wait_for(|it| *it == Some(self.turn.mission)) => Ok(Answer::Queued),
            answer = self.client.give(order) => answer.map_err(EarlyEnd::Blind),
        }
    }

    async fn run_rounds(&self, tally: &mut Tally, output: &dyn Output) -> Result<(), EarlyEnd> {
        let plan = self.plan;
        let (began, mut feed) = (Instant::now(), Feed::new(Instant::now()));
        let mut round = Round::new(&plan.goal, &plan.protection, began);
        while tally.rounds.len() < plan.times as usize {
            let sight = self.fresh(&mut feed).await?;
            // Looking is how one finds out what is wrong, so only the feed can forbid it.
            if !matches!(plan.goal, Goal::Observe) {
                let untouched = tally.checked.is_none() && sight.is_unengaged();
                self.check(tally, &sight).map_err(if untouched {
                    EarlyEnd::Forbidden
                } else {
                    EarlyEnd::Breached
                })?;
            }
            match round.see(&sight, Instant::now()) {
                Next::Done(evidence) => {
                    // A slow watcher must not keep the protections waiting.
                    let _ = tokio::time::timeout(
                        POLL,
                        output.write(Channel::Stdout, format!("{evidence}\n").as_bytes()),
                    )
                    .await;
                    tally.rounds.push(evidence);
                    round = Round::new(&plan.goal, &plan.protection, Instant::now());
                }
                Next::Failed(why)
                    if tally.orders == 0 && tally.rounds.is_empty() && sight.is_unengaged() =>
                {
                    return Err(EarlyEnd::NotBegun(why));
                }
                Next::Failed(why) => return Err(EarlyEnd::Failed(why)),
                _ if began.elapsed() >= plan.within => {
                    return Err(EarlyEnd::Failed(format!("its time of {:?} ran out", plan.within)));
                }
                Next::Give(order) => {
                    tally.orders += 1;
                    match self.give(order).await? {
                        Answer::Queued => {}
                        Answer::NoRoute => {
                            tally.orders -= 1;
                            round.found_no_route();
                        }
                        Answer::Refused => {
                            let why = "the client would not take the order";
                            return Err(EarlyEnd::Failed(why.into()));
                        }
                    }
                }
                Next::Wait => sleep(POLL).await,
            }
        }
        Ok(())
    }

    async fn conclude(&self, tally: &mut Tally, ended: Result<(), EarlyEnd>) -> (Outcome, String) {
        let plan = self.plan;
        let so_far = if plan.times > 1 {
            format!("{} of {} times: ", tally.rounds.len(), plan.times)
        } else {
            String::new()
        };
        let mut breached =
            |outcome, breach| (outcome, format!("{so_far}{}", named(tally.breach.insert(breach))));
        let (mut outcome, mut evidence) = match ended {
            Ok(()) => (Outcome::Succeeded, tally.rounds.last().cloned().unwrap_or_default()),
            Err(EarlyEnd::NotBegun(why)) => (Outcome::NotSent, why),
            Err(EarlyEnd::Failed(why)) => (Outcome::Failed, why),
            Err(EarlyEnd::Stopped) => {
                return (Outcome::Interrupted, format!("{so_far}it was stopped"));
            }
            Err(EarlyEnd::Blind(error)) => return (Outcome::Unknown, format!("{so_far}{error}")),
            Err(EarlyEnd::Forbidden(breach)) => return breached(Outcome::NotSent, breach),
            // Even with no order the character may be fighting back, so the stop must halt it and look.
            Err(EarlyEnd::Breached(breach)) if breach.rule == "feed" => {
                return breached(Outcome::Unknown, breach);
            }
            Err(EarlyEnd::Breached(breach)) => return breached(Outcome::Failed, breach),
        };
        let seen_at_rest =
            outcome == Outcome::Succeeded && matches!(plan.goal, Goal::Idle(_) | Goal::Walk { .. });
        if seen_at_rest || tally.orders == 0 {
            return (outcome, format!("{so_far}{evidence}"));
        }
        // A step does not end while the character goes on, since no protection would be watching it.
        let watch = |sight: &Sight| {
            let breach = self.check(tally, sight).err();
            tally.breach = tally.breach.take().or(breach);
        };
        let settled = Halting::new(plan.protection.feed).settle(self.client, watch).await;
        if let Some(breach) = &tally.breach {
            (outcome, evidence) = (Outcome::Failed, format!("{evidence}; then {}", named(breach)));
        }
        tally.halted = settled.clone().ok();
        match settled {
            Ok(rest) => (outcome, format!("{so_far}{evidence}; then {rest}")),
            Err(why) => (
                Outcome::Unknown,
                format!("{so_far}{evidence}; but it was not seen to come to rest: {why}"),
            ),
        }
    }
}
