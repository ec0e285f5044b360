//! The host's actors: clients race to fill and spend two wallets, while the actors fail and one may be erased.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use checkrein_actors::event_in;
use checkrein_events::{Event, Result};
use futures_util::future::join_all;

use super::checks::{Finished, Verdict};
use super::errand::Errand;
use super::ledger::{Cover, Fact, Heard};
use super::sim::{ACCOUNTS, Sim};
use crate::harness::*;

pub const IDS: [&str; 2] = ["a", "b"];

impl Heard for Handled<Wallet> {
    fn note(&self, sim: &Sim, key: &str, _: Option<Cover>) {
        sim.told(Fact::Decided(key.into()));
        self.mission.into_iter().for_each(|it| sim.told(Fact::Proposed(it)));
        sim.ledger.balances.borrow_mut().push((self.position, self.state.cents));
    }
}

pub async fn run(sim: &Rc<Sim>) -> Result<()> {
    let account = ACCOUNTS[0];
    Errand::plain(account).clear_the_way(sim).await?;
    sim.request().by_operator(IssueGrant::new(name(account.0), &["act"], HOUR)).await?;
    let client = async |_| {
        for _ in 0..4 {
            sim.dice.dawdle(16).await;
            let spend =
                Order::Spend(with(in_lane(fixed(account.0, &["well"]), "a"), "deadline", "10s"));
            let order = sim.dice.pick(&[
                Order::Add(vec![1]),
                Order::Add(vec![-2]),
                Order::Add([1, -1].repeat(30)),
                spend,
            ]);
            let _ = sim.request().tell_wallet(sim.dice.pick(&IDS), order).await;
        }
    };
    let erase = async {
        sim.dice.dawdle(400).await;
        if sim.dice.one_in(2) {
            let _ = sim.request().by_operator(Erase { mission: "wallet/b".into() }).await;
        }
    };
    tokio::join!(biased; join_all((0..4).map(client)), erase);
    Ok(())
}

impl Finished<'_> {
    /// Replays the wallets by itself. An erased one has nothing left to replay.
    pub fn wallets_add_up(&self) -> Verdict {
        let (mut balances, mut history, mut proposed) =
            (BTreeMap::new(), BTreeMap::new(), BTreeSet::new());
        for record in self.log {
            let position = record.envelope.position;
            if let Some((id, cents)) = event_in::<Wallet>(record).unwrap() {
                *balances.entry(id).or_insert(0) += cents;
            }
            let id = match &record.event {
                Event::ActorEvent(event) => &event.id,
                Event::ActorSnapshot(snapshot) => &snapshot.id,
                Event::MissionProposed(it)
                    if record.envelope.request.is_none() && it.terms.agent.is_none() =>
                {
                    proposed.insert(it.terms.mission);
                    continue;
                }
                _ => continue,
            };
            if let Event::ActorEvent(event) = &record.event
                && event.mission.is_some_and(|it| !proposed.remove(&it))
            {
                return Err(format!("event {position} names a mission that it did not propose"));
            }
            history.extend(balances.get(id.as_str()).map(|cents| (position, *cents)));
        }
        if let Some(mission) = proposed.first() {
            return Err(format!("{mission} was proposed, and no wallet paid for it"));
        }
        if let Some((position, cents)) = history.iter().find(|(_, cents)| **cents < 0) {
            return Err(format!("a wallet had {cents} at event {position}"));
        }
        let told = self.sim.ledger.balances.borrow();
        let wrong = told
            .iter()
            .find(|(position, cents)| history.get(position).is_some_and(|it| it != cents));
        wrong.map_or(Ok(()), |told| Err(format!("a caller was told {told:?}")))
    }
}
