//! Enrolment, logins and certificates.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use checkrein_events::event::{AccountEnrolled, CapabilityCertified};
use checkrein_events::{Envelope, MissionId, Name, Position};

use super::History;
use super::lanes::{Lane, overlapping};
use super::quarantine::Quarantine;
use crate::Rule;
use crate::findings::{Findings, require, require_lasting};

#[derive(Default)]
pub(super) struct Accounts(HashMap<Name, Account>);

#[derive(Default)]
pub(super) struct Account {
    /// `None` if it was named without being enrolled.
    pub version: Option<Position>,
    holds_login: bool,
    needs_pilot: bool,
    /// The epoch in which its login was opened, while that is open.
    pub connected_in: Option<u64>,
    certified: HashSet<Name>,
    /// The capability of each succeeded pilot turn.
    pub pilot_successes: HashMap<(MissionId, u32), Name>,
    pub quarantines: BTreeMap<Lane, Quarantine>,
    /// The lane of the quarantine that each mission caused.
    pub quarantined_by: HashMap<MissionId, Lane>,
    pub holders: BTreeMap<Lane, MissionId>,
    /// The positions at which the waiting missions started. A lane where none waits has no entry.
    pub queues: BTreeMap<Lane, BTreeSet<Position>>,
}

impl Accounts {
    pub fn get_mut(&mut self, name: &Name) -> Option<&mut Account> {
        self.0.get_mut(name)
    }

    pub fn all(&mut self) -> impl Iterator<Item = &mut Account> {
        self.0.values_mut()
    }

    /// The account that an event names. One that was never enrolled is reported, and known from then on.
    pub fn named(&mut self, name: &Name, out: &mut Findings) -> &mut Account {
        self.0.entry(name.clone()).or_insert_with(|| {
            out.flag(Rule::Enrolment, format!("account `{name}` was never enrolled"));
            Account::default()
        })
    }
}

impl Account {
    /// Checks that a turn may be sent now. `to_certify` is its capability, unless it is a pilot's.
    pub fn check_ready(
        &self,
        (name, lane): (&Name, &Lane),
        epoch: u64,
        to_certify: Option<&Name>,
        out: &mut Findings,
    ) {
        if let Some((_, Quarantine { position, .. })) = overlapping(&self.quarantines, lane).first()
        {
            let message = format!("account `{name}` has been quarantined since event {position}");
            out.flag_lasting(Rule::Quarantine, message);
        }
        require_lasting!(
            out,
            !self.holds_login || self.connected_in == Some(epoch),
            Connection,
            "account `{name}` is not connected in epoch {epoch}"
        );
        if let Some(capability) = to_certify.filter(|_| self.needs_pilot) {
            require_lasting!(
                out,
                self.certified.contains(capability),
                Certification,
                "`{capability}` is not certified on account `{name}`"
            );
        }
    }
}

impl History {
    pub(super) fn enrol(&mut self, at: &Envelope, event: AccountEnrolled, out: &mut Findings) {
        let name = event.account;
        let account = self.accounts.0.entry(name.clone()).or_default();
        require!(out, account.version.is_none(), Enrolment, "account `{name}` is already enrolled");
        account.version = Some(at.position);
        account.holds_login = event.holds_login;
        account.needs_pilot = event.needs_pilot;
    }

    pub(super) fn certify(&mut self, event: CapabilityCertified, out: &mut Findings) {
        let CapabilityCertified { account: name, capability, mission, turn } = event;
        let account = self.accounts.named(&name, out);
        require!(
            out,
            account.pilot_successes.get(&(mission, turn)) == Some(&capability),
            Certification,
            "turn {turn} is not a pilot's successful use of `{capability}` on account `{name}`"
        );
        account.certified.insert(capability);
    }
}
