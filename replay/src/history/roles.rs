//! What each key's role lets it sign and ask for.

use std::collections::HashMap;
use std::time::Duration;

use checkrein_events::{Envelope, Event, Name, Principal, PublicKey, Timestamp};

use super::History;
use crate::findings::{Findings, require, require_lasting};
use crate::people::Person;

/// A request that was let in just before its key lost a right may be recorded this much later. A signature gets no such
/// allowance, since it is recorded under a guard.
const IN_FLIGHT: Duration = Duration::from_secs(120);

#[derive(Default)]
pub(super) struct Former {
    /// What each key was before its latest changes, each with the epoch and the time of that change.
    roles: HashMap<PublicKey, Vec<(u64, Timestamp, Person)>>,
    /// The key that the event before this one added, if it added one.
    just_added: Option<PublicKey>,
}

#[derive(Clone, Copy)]
enum Need<'a> {
    Administer,
    Approve(&'a Name),
    AnyRole,
}

impl Need<'_> {
    fn is_met_by(self, person: &Person) -> bool {
        match self {
            Self::Administer => person.may(None),
            Self::Approve(account) => person.may(Some(account)),
            Self::AnyRole => !person.revoked,
        }
    }
}

impl History {
    /// Checks the roles of whoever signed `event` and whoever asked for it, and then takes in any change that it makes.
    pub(super) fn check_roles(&mut self, at: &Envelope, event: &Event, out: &mut Findings) {
        let (signer, need) = self.needs(event);
        // A key that is not live at all breaks another rule.
        if let Some(person) = signer.and_then(|key| self.people.get(&key)).filter(|it| !it.revoked)
        {
            let (key, label) =
                (signer.map(|key| key.fingerprint()).unwrap_or_default(), event.label());
            require_lasting!(
                out,
                need.is_met_by(person),
                Role,
                "the role of key {key} does not let it sign {label}"
            );
            let in_time = person.joins_before.is_none_or(|before| at.time < before.plus(IN_FLIGHT));
            require!(out, in_time, Role, "key {key} was an invitation that had expired");
            let is_sponsored = person.joins_before.is_none() || self.people.has_sponsor(person);
            require!(
                out,
                is_sponsored,
                Role,
                "key {key} was an invitation from someone who no longer administers"
            );
        }
        // A key that has been revoked is named in the record of its refusals.
        if let Some(by @ Principal::Operator(_)) = &at.by
            && let Some(key) = by.key()
            && !matches!(event, Event::RequestRefused(_))
        {
            self.check_asker(
                at,
                (by, key),
                if signer.is_some() { Need::AnyRole } else { need },
                out,
            );
        }
        self.note_change(at, event, out);
    }

    fn check_asker(
        &self,
        at: &Envelope,
        (by, key): (&Principal, PublicKey),
        need: Need,
        out: &mut Findings,
    ) {
        let Some(person) =
            self.people.get(&key).filter(|it| Some(it.name.as_str()) == by.operator())
        else {
            return out.flag_lasting(
                crate::Rule::Role,
                format!("key {} is not that of {by}", key.fingerprint()),
            );
        };
        let former = self.former.roles.get(&key).into_iter().flatten();
        let mut lately = former
            .filter(|(epoch, until, _)| *epoch == at.epoch && at.time < until.plus(IN_FLIGHT));
        let allowed = need.is_met_by(person) || lately.any(|(.., was)| need.is_met_by(was));
        require_lasting!(
            out,
            allowed,
            Role,
            "{by} asked for something that key {} did not allow",
            key.fingerprint()
        );
    }

    fn note_change(&mut self, at: &Envelope, event: &Event, out: &mut Findings) {
        let changed = match event {
            Event::OperatorRevoked(it) => Some(it.key),
            Event::RoleAssigned(it) => Some(it.key),
            _ => None,
        };
        let before = changed.and_then(|key| Some((key, self.people.get(&key)?.clone())));
        self.people.note(event);
        let added = if let Event::OperatorEndorsed(it) = event { Some(it.key) } else { None };
        let just_added = std::mem::replace(&mut self.former.just_added, added);
        // A key that is added and given its role at once never had its endorser's role.
        let Some((key, was)) = before.filter(|(key, _)| Some(*key) != just_added) else { return };
        // Revoking the very last key breaks another rule.
        let has_one = !was.may(None)
            || self.people.has_administrator()
            || self.keys.is_last(&key) && matches!(event, Event::OperatorRevoked(_));
        require!(out, has_one, Role, "it leaves the log with no administrator");
        let former = self.former.roles.entry(key).or_default();
        former.retain(|(epoch, until, _)| *epoch == at.epoch && at.time < until.plus(IN_FLIGHT));
        former.push((at.epoch, at.time, was));
    }

    /// The operator's key that signed `event`, if one did, and the role that the event takes.
    fn needs<'a>(&'a self, event: &'a Event) -> (Option<PublicKey>, Need<'a>) {
        let mission = event.mission().and_then(|id| self.missions.live.get(&id));
        let on_mission = mission.map_or(Need::AnyRole, |it| Need::Approve(&it.account));
        let name_of = |key| self.people.get(key).map(|it| &it.name);
        // Anyone may replace a key of their own.
        let unless_own = |is_own: bool| if is_own { Need::AnyRole } else { Need::Administer };
        let on_call = |call| self.calls.agent_of(call).map_or(Need::AnyRole, Need::Approve);
        match event {
            Event::OperatorEndorsed(it) => {
                (Some(it.signed.key), unless_own(name_of(&it.signed.key) == Some(&it.name)))
            }
            Event::OperatorRevoked(it) => {
                (Some(it.signed.key), unless_own(name_of(&it.signed.key) == name_of(&it.key)))
            }
            Event::RoleAssigned(it) => (Some(it.signed.key), Need::Administer),
            Event::HistoryPruned(it) => (Some(it.signed.key), Need::Administer),
            Event::PolicyApproved(it) => (Some(it.signed.key), Need::Administer),
            Event::OwnerBound(it) => (Some(it.signed.key), Need::Administer),
            Event::SessionSettled(it) if it.decision.is_some() => {
                (it.decision.map(|it| it.key), Need::Administer)
            }
            Event::MissionApproved(it) if self.tasks.has_mission(it.mission) => {
                (None, Need::AnyRole)
            }
            Event::MissionApproved(it) if mission.is_some_and(|it| it.own_grant) => {
                (Some(it.signed.key), Need::Administer)
            }
            Event::MissionApproved(it) => (Some(it.signed.key), on_mission),
            Event::MissionSigned(it) => (Some(it.signed.key), on_mission),
            Event::StandingApproved(it) => (Some(it.signed.key), Need::Approve(&it.terms.account)),
            Event::ToolCallApproved(it) => (Some(it.signed.key), on_call(it.call)),
            Event::AccountReconciled(it) => {
                match it.decision.filter(|signed| !self.tasks.may_settle(it.mission, signed.key)) {
                    Some(signed) => (Some(signed.key), Need::Approve(&it.account)),
                    None => (None, Need::AnyRole),
                }
            }
            Event::MissionProposed(it) if !it.terms.own_grant => {
                (None, Need::Approve(&it.terms.account))
            }
            Event::MissionRejected(_)
            | Event::MissionStarted(_)
            | Event::TurnIntended(_)
            | Event::MissionEnded(_) => (None, on_mission),
            Event::ToolCallRejected(it) => (None, on_call(it.call)),
            Event::StandingRevoked(it) => {
                (None, self.standing.account_of(it.standing).map_or(Need::AnyRole, Need::Approve))
            }
            Event::GrantIssued(_)
            | Event::MissionProposed(_)
            | Event::GrantRevoked(_)
            | Event::AccountEnrolled(_)
            | Event::AccountConnected(_)
            | Event::AccountDisconnected(_)
            | Event::CapabilityCertified(_)
            | Event::DispatchResumed(_)
            | Event::ErasureBegun(_)
            | Event::ResearchOpened(_)
            | Event::ResearchErasureBegun(_)
            | Event::WorkErasureBegun(_)
            | Event::TokenIssued(_)
            | Event::TokenRevoked(_) => (None, Need::Administer),
            _ => (None, Need::AnyRole),
        }
    }
}
