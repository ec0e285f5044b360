//! A team: an agent's refunds race each other for a standing approval, while approvers sign and one loses their key.

use std::collections::BTreeSet;
use std::rc::Rc;

use checkrein_events::event::{OperatorRole, Quorum};
use checkrein_events::{Event, MissionId, OperatorKey, Result};
use futures_util::future::join_all;

use super::checks::{Finished, Verdict};
use super::errand::Errand;
use super::sim::{ACCOUNTS, Sim};
use crate::harness::*;

const ACCOUNT: (&str, &str) = ACCOUNTS[1];
const AGENT: &str = "clerk";
/// The first runs the agent.
const PEOPLE: [&str; 4] = ["pat", "amy", "bob", "cy"];
const CENTS_MAX: u64 = 10;
const TOTAL: u64 = 20;

fn key_of(person: &str) -> OperatorKey {
    OperatorKey::from_secret(&[person.as_bytes()[0]; 32])
}

pub async fn run(sim: &Rc<Sim>) -> Result<()> {
    Errand::plain(ACCOUNT).clear_the_way(sim).await?;
    let keys = async || sim.request().by_operator(ListOperators {}).await;
    for person in PEOPLE {
        let add = keys().await?.add_as(
            &sim.key,
            key_of(person).public(),
            person,
            OperatorRole::Approve(vec![name(ACCOUNT.0)]),
        );
        sim.request().by_operator(add).await?;
    }
    let mut issue =
        IssueToken::new(&format!("checkrein.{AGENT}.{}", "7".repeat(64)).parse()?, HOUR);
    issue.holder = Some(PEOPLE[0].into());
    sim.request().by_operator(issue).await?;
    let grant =
        IssueGrant { agent: Some(name(AGENT)), ..IssueGrant::new(name(ACCOUNT.0), &["act"], HOUR) };
    sim.request().by_operator(grant.with_quorum(Quorum::new(2, true))).await?;
    let action =
        json!({"action": "act", "ends": "well", "cents": {"max": CENTS_MAX, "total": TOTAL}});
    let draft = DraftStanding::new(
        json!({"account": ACCOUNT.0, "agent": AGENT, "expires": "1h", "actions": [action]}),
    );
    let add = AddStanding::sign(&sim.key, sim.request().by_operator(draft).await?);
    sim.request().by_operator(add).await?;
    let lose_key = async {
        sim.dice.dawdle(64).await;
        sim.request().by_operator(keys().await?.revoke(&sim.key, key_of(PEOPLE[1]).public())).await
    };
    let _ = tokio::join!(biased; join_all((0..5).map(|_| refund(sim))), lose_key);
    Ok(())
}

async fn refund(sim: &Rc<Sim>) -> Result<()> {
    sim.dice.dawdle(16).await;
    let step =
        json!({"action": "act", "ends": "well", "cents": sim.dice.pick(&[3, 7, 10, 10, 11])});
    let proposal = Propose::new(json!({"account": ACCOUNT.0, "deadline": "10s", "steps": [step]}));
    let reviewed = sim.request().by(Some(AGENT), proposal).await?;
    let signing = PEOPLE
        .iter()
        .filter(|_| !sim.dice.one_in(4))
        .filter_map(|it| reviewed.approve(&key_of(it)))
        .map(async |approve| {
            sim.dice.dawdle(32).await;
            sim.request().by_operator(approve).await
        });
    join_all(signing).await;
    sim.request().by(Some(AGENT), Start::and_wait(reviewed.mission.mission)).await.map(drop)
}

impl Finished<'_> {
    /// The people other than the proposer who signed `mission`, and whose keys were live when it was approved.
    fn signers(&self, mission: MissionId) -> usize {
        let mut keys = BTreeSet::new();
        for record in self.log {
            match &record.event {
                Event::MissionSigned(it) if it.mission == mission => _ = keys.insert(it.signed.key),
                Event::OperatorRevoked(it) => _ = keys.remove(&it.key),
                Event::MissionApproved(it) if it.mission == mission => {
                    keys.insert(it.signed.key);
                    return PEOPLE[1..]
                        .iter()
                        .filter(|it| keys.contains(&key_of(it).public()))
                        .count();
                }
                _ => {}
            }
        }
        0
    }

    /// Goes by what the account received: all that two people did not sign is within the standing approval.
    pub fn refunds_were_allowed(&self) -> Verdict {
        let jobs = self.sim.remote.jobs.borrow();
        let unsigned =
            jobs.iter().map(|job| &job.sent.turn).filter(|turn| self.signers(turn.mission) < 2);
        let cents =
            Vec::from_iter(unsigned.filter_map(|turn| turn.arguments.get("cents")?.as_u64()));
        match cents.iter().all(|it| *it <= CENTS_MAX) && cents.iter().sum::<u64>() <= TOTAL {
            true => Ok(()),
            false => Err(format!("{cents:?} were sent with no quorum")),
        }
    }
}
