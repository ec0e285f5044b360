//! Quarantine and its lifting.

use checkrein_events::event::{AccountQuarantined, AccountReconciled};
use checkrein_events::{Envelope, MissionId, Name, Position};

use super::History;
use super::account::Accounts;
use super::identity::check_own_work;
use crate::Rule;
use crate::findings::{Findings, require};

pub(super) struct Quarantine {
    pub position: Position,
    pub mission: MissionId,
    agent: Option<Name>,
    turn: Option<u32>,
    /// The mission has ended, and its cessation is not unknown or the account has been handed over since.
    pub ceased: bool,
    /// A restore brought it about, so what happened since the archive is in doubt too.
    pub restored: bool,
}

impl Quarantine {
    pub fn new(position: Position, mission: MissionId) -> Self {
        Self { position, mission, agent: None, turn: None, ceased: false, restored: false }
    }
}

impl Accounts {
    /// Keeps what a reconciliation will need to know of a mission that is about to be forgotten.
    pub(super) fn note_end(&mut self, mission: MissionId, account: &Name, ceased: bool) {
        if let Some(quarantine) = self.get_mut(account).and_then(|it| it.quarantine.as_mut())
            && quarantine.mission == mission
        {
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
        let mut agent = None;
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
            agent.clone_from(&mission.agent);
        }
        let new = Quarantine { agent, turn, ..Quarantine::new(at.position, id) };
        let old = self.accounts.named(&event.account, out).quarantine.replace(new);
        if let Some(Quarantine { position, .. }) = old.filter(|old| old.mission != id) {
            let message = format!("it replaces the unreconciled quarantine at event {position}");
            out.flag(Rule::Quarantine, message);
        }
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
        let Some(current) = self.accounts.named(name, out).quarantine.take() else {
            return out.flag(Rule::Reconciliation, format!("account `{name}` is not quarantined"));
        };
        let Quarantine { position, mission, .. } = current;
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
