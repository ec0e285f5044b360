//! Quarantine and its lifting.

use std::sync::Arc;

use checkrein_events::event::{AccountQuarantined, AccountReconciled, RestObserved};
use checkrein_events::{Envelope, MissionId, Name, Position};

use super::History;
use super::account::{Account, Accounts};
use super::identity::check_own_work;
use super::lanes::Lane;
use crate::Rule;
use crate::findings::{Findings, require};

pub(super) struct Quarantine {
    pub position: Position,
    pub mission: MissionId,
    agent: Option<Name>,
    turn: Option<u32>,
    /// The node on which the mission held its lease, in a store that several share.
    node: Option<Arc<str>>,
    /// The mission has ended, and its cessation is not unknown or the account has been handed over since.
    pub ceased: bool,
    /// A restore brought it about, so what happened since the archive is in doubt too.
    pub restored: bool,
}

impl Quarantine {
    pub fn new(position: Position, mission: MissionId) -> Self {
        Self {
            position,
            mission,
            agent: None,
            turn: None,
            node: None,
            ceased: false,
            restored: false,
        }
    }
}

impl Account {
    /// The quarantine that `mission` caused, while it holds.
    pub(super) fn quarantine_by(&mut self, mission: MissionId) -> Option<&mut Quarantine> {
        self.quarantines.get_mut(self.quarantined_by.get(&mission)?)
    }

    /// Gives the quarantine that was already on that lane, if there was one.
    pub(super) fn put_in_quarantine(&mut self, lane: Lane, new: Quarantine) -> Option<Quarantine> {
        let mission = new.mission;
        let old = self.quarantines.insert(lane.clone(), new);
        old.as_ref().map(|old| self.quarantined_by.remove(&old.mission));
        self.quarantined_by.insert(mission, lane);
        old
    }
}

impl Accounts {
    /// Keeps what a reconciliation will need to know of a mission that is about to be forgotten.
    pub(super) fn note_end(&mut self, mission: MissionId, account: &Name, ceased: bool) {
        if let Some(quarantine) = self.get_mut(account).and_then(|it| it.quarantine_by(mission)) {
            quarantine.ceased = ceased;
        }
    }
}

impl History {
    pub(super) fn quarantine(
        &mut self,
        at: &Envelope,
        event: &AccountQuarantined,
        out: &mut Findings,
    ) {
        let AccountQuarantined { mission: id, turn, .. } = *event;
        let (mut agent, mut lane, mut node) = (None, None, None);
        if let Some(mission) = self.missions.unsettled(id, out) {
            mission.check_account(&event.account, out);
            let early = mission.turns.open.is_some();
            require!(out, !early, Quarantine, "the quarantine came before its open turn had ended");
            let named = turn == mission.turns.unknown;
            require!(
                out,
                named,
                Quarantine,
                "the quarantine does not name the turn that is unknown"
            );
            mission.quarantined = true;
            (agent, lane) = (mission.agent.clone(), mission.lane.clone());
            node = mission.lease.as_ref().and_then(|lease| lease.node.clone());
        }
        let new = Quarantine { agent, turn, node, ..Quarantine::new(at.position, id) };
        let old = self.accounts.named(&event.account, out).put_in_quarantine(lane, new);
        if let Some(Quarantine { position, .. }) = old.filter(|old| old.mission != id) {
            let message = format!("it replaces the unreconciled quarantine at event {position}");
            out.flag(Rule::Quarantine, message);
        }
    }

    pub(super) fn observe_rest(&mut self, event: &RestObserved, out: &mut Findings) {
        let Some(held) = self.accounts.named(&event.account, out).quarantine_by(event.mission)
        else {
            return out
                .flag(Rule::Cessation, "the mission holds no quarantine on that account".into());
        };
        require!(out, !held.restored, Cessation, "rest says nothing of what a restore has lost");
        require!(
            out,
            held.node == self.node,
            Cessation,
            "it claims to have seen rest on another node"
        );
        let has_ended = !self.missions.live.contains_key(&event.mission);
        require!(out, has_ended, Cessation, "the mission has not ended");
        held.ceased = true;
    }

    pub(super) fn reconcile(
        &mut self,
        at: &Envelope,
        event: &AccountReconciled,
        out: &mut Findings,
    ) {
        if let Some(signed) = &event.decision
            && !self.tasks.may_settle(event.mission, signed.key)
        {
            self.keys.check_signer(signed, out);
        }
        let name = &event.account;
        let account = self.accounts.named(name, out);
        // One that names the wrong mission is taken to be about the whole account.
        let lane = account.quarantined_by.get(&event.mission).cloned().flatten();
        let Some(current) = account.quarantines.remove(&lane) else {
            return out.flag(Rule::Reconciliation, format!("account `{name}` is not quarantined"));
        };
        let Quarantine { position, mission, .. } = current;
        account.quarantined_by.remove(&mission);
        require!(
            out,
            (event.quarantine, event.mission) == (position, mission),
            Reconciliation,
            "it does not name the current quarantine, at event {position} for mission {mission}"
        );
        if event.decision.is_none() {
            check_own_work(at, current.agent.as_ref(), out);
            require!(
                out,
                current.turn.is_some() && current.ceased,
                Reconciliation,
                "the work is not known to have ceased, so only an operator can lift the quarantine"
            );
        }
    }
}
