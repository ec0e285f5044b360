//! One mission, from its grant to its end, and the stop that races it.

use std::rc::Rc;

use checkrein_events::{Content, Entropy, GrantId, MissionId, OperatorKey, Reconciliation, Result};

use super::commission::PAIR;
use super::dice::Dice;
use super::ledger::Cover;
use super::sim::{ACCOUNTS, Sim};
use crate::harness::*;

#[derive(Debug, Clone)]
pub struct Errand {
    /// The account and its adapter.
    pub account: (&'static str, &'static str),
    pub agent: Option<&'static str>,
    pub open: bool,
    /// The lane of its steps, if they are fixed.
    pub lane: Option<&'static str>,
    /// How each step ends.
    pub steps: Vec<&'static str>,
    pub deadline: &'static str,
    pub grant_lasts: Duration,
    pub brake: Option<Brake>,
}

impl Errand {
    /// The operator's own fixed mission, which nothing stops.
    pub fn plain(account: (&'static str, &'static str)) -> Self {
        let (steps, deadline, grant_lasts) = (vec!["well"], "10s", HOUR);
        Self {
            account,
            agent: None,
            open: false,
            lane: None,
            steps,
            deadline,
            grant_lasts,
            brake: None,
        }
    }

    pub fn draw(dice: &Dice, with_brakes: bool) -> Self {
        let step = |_| if dice.one_in(12) { "badly" } else { "well" };
        Self {
            // One account is busier than the rest, so that missions queue.
            account: ACCOUNTS[dice.pick(&[0, 0, 0, 1, 2, 2])],
            agent: dice.pick(&[None, None, Some("ada"), Some("bob")]),
            open: dice.one_in(2),
            lane: dice.pick(&[None, Some("a"), Some("b")]),
            steps: (0..=dice.below(4)).map(step).collect(),
            deadline: dice.pick(&["1s", "5s", "10s", "10s"]),
            grant_lasts: dice.pick(&[SECOND / 2, 3 * SECOND, HOUR, HOUR]),
            brake: Brake::ALL.get(dice.below(5) as usize).copied().filter(|_| with_brakes),
        }
    }

    /// It goes as far as its first refusal.
    pub async fn run(&self, sim: &Rc<Sim>) -> Result<MissionView> {
        let ((account, _), agent) = (self.account, self.agent);
        self.clear_the_way(sim).await?;
        let grant = IssueGrant::new(name(account), &["act"], self.grant_lasts);
        sim.request().by_operator(IssueGrant { agent: agent.map(name), ..grant }).await?;
        let mission = match self.open {
            true => open(account, self.steps.len() as u32 + sim.dice.below(2) as u32),
            false => fixed(account, &self.steps),
        };
        let mission = self.lane.into_iter().fold(mission, in_lane);
        let proposal = Propose::new(with(mission, "deadline", self.deadline));
        let reviewed = sim.request().by(agent, proposal).await?;
        let Some(approve) = reviewed.approve(&sim.key) else { return Ok(reviewed.mission) };
        let grant = approve.approval.grant;
        let mission = sim.request().by_operator(approve).await?.mission;
        tokio::join!(biased; self.work(sim, mission), self.brake(sim, mission, grant)).0
    }

    /// Does whatever the account needs of its operator before it takes a mission.
    pub async fn clear_the_way(&self, sim: &Rc<Sim>) -> Result<()> {
        let (account, adapter) = self.account;
        let view = sim.request().by_operator(Enroll::new(name(account), adapter, &[])).await?;
        if view.quarantined || view.lanes_quarantined > 0 {
            let quarantines = sim.request().by_operator(ListQuarantine::default()).await?.items;
            // Other lanes are left in quarantine, for work to go on beside them.
            let bars = |it: &&QuarantineView| {
                it.account == view.account
                    && (self.lane.is_none() || it.lane.is_none() || it.lane.as_deref() == self.lane)
            };
            for quarantine in quarantines.iter().filter(bars) {
                // Another client may get there first.
                let _ = sim.request().by_operator(reconciliation(sim, &sim.key, quarantine)).await;
            }
        }
        if view.connected == Some(false) {
            sim.request().by_operator(connect(account)).await?;
        }
        sim.request().by_operator(Resume {}).await.map(drop)
    }

    async fn work(&self, sim: &Rc<Sim>, mission: MissionId) -> Result<MissionView> {
        sim.dice.dawdle(8).await;
        if !self.open {
            return sim.request().by(self.agent, Start::and_wait(mission)).await;
        }
        if sim.dice.one_in(2) {
            sim.request().by(self.agent, start(mission)).await?;
        }
        for ends in &self.steps {
            let (request, mut step) = (sim.request(), step(mission, ends));
            // This lets the account tell whether one key reached it twice.
            step.arguments.insert("key".into(), request.key.clone().into());
            // A refusal may pass, as when another mission has the account.
            if request.by(self.agent, step).await.is_err() {
                sim.dice.dawdle(500).await;
            }
        }
        if sim.dice.one_in(6) {
            // It is left to its deadline.
            return sim.request().by(self.agent, wait(mission)).await;
        }
        sim.request().by(self.agent, Finish { mission: mission.to_string() }).await
    }

    async fn brake(&self, sim: &Rc<Sim>, mission: MissionId, grant: GrantId) {
        let Some(brake) = self.brake else { return };
        sim.dice.dawdle(sim.dice.pick(&[8, 64, 4_000])).await;
        let cover = match brake {
            Brake::Stop => Cover::Mission(mission),
            Brake::StopAll => Cover::All,
            Brake::Revoke => Cover::Grant(grant),
        };
        sim.stop(cover, self.agent).await;
        if sim.dice.one_in(2) {
            // A stop must also hold against an owner who tries again.
            sim.dice.dawdle(4_000).await;
            let _ = sim.request().by(self.agent, start(mission)).await;
        }
    }
}

/// Like [`Reconcile::sign`], but with a salt that the seed decides.
pub fn reconciliation(sim: &Sim, key: &OperatorKey, view: &QuarantineView) -> Reconcile {
    let (account, quarantine, salt) = (view.account.clone(), view.position, sim.entropy.bytes());
    sim.ledger.signed_blind.update(|before| before || account == *PAIR[1].0);
    let (outcome, note) = (Finding::Applied, String::from("I looked"));
    let signed = key.sign(&Reconciliation {
        log: view.log,
        account: account.clone(),
        quarantine,
        finding: outcome,
        note: Content::seal(salt, &note).commitment(),
    });
    Reconcile { account, quarantine, outcome, note, salt, signed }
}
