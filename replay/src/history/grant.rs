//! Grants: their issue, their end and what they cover.

use std::collections::HashMap;

use checkrein_events::event::{GrantIssued, Quorum, RESEARCH};
use checkrein_events::{Action, Envelope, GrantId, MissionId, Name, Position, Timestamp};

use super::History;
use super::identity::describe_owner;
use super::scope::{Scope, describe};
use super::state::{Mission, Phase};
use super::turn::AllowedSteps;
use crate::Rule;
use crate::findings::{Findings, require, require_lasting};

/// A grant is forgotten once it has ended and no unsettled mission runs under it.
#[derive(Default)]
pub(super) struct Grants(HashMap<GrantId, Grant>);

pub(super) struct Grant {
    id: GrantId,
    pub version: Position,
    account: Name,
    agent: Option<Name>,
    scope: Scope,
    pub quorum: Quorum,
    pub expires: Timestamp,
    serves: Option<MissionId>,
    /// How it ended, in the words of a message.
    ended: Option<&'static str>,
    /// How many unsettled missions were approved under it.
    pub users: u64,
}

impl Grants {
    pub fn get_mut(&mut self, id: GrantId) -> Option<&mut Grant> {
        self.0.get_mut(&id)
    }

    /// Whether some grant that is not for one mission has no recorded end.
    pub fn any_unended(&self) -> bool {
        self.0.values().any(|grant| grant.serves.is_none() && grant.ended.is_none())
    }

    /// Ends a grant. An unknown one is no fault, as it may have been forgotten.
    pub fn end(&mut self, id: GrantId, how: &'static str) {
        let Some(grant) = self.0.get_mut(&id) else { return };
        grant.ended.get_or_insert(how);
        if grant.users == 0 {
            self.0.remove(&id);
        }
    }

    /// Lets go of what was kept for a mission that has settled.
    pub fn release(&mut self, id: MissionId, mission: &Mission) {
        if let Some(approval) = mission.approval
            && let Some(grant) = self.0.get_mut(&approval.grant)
        {
            grant.users = grant.users.saturating_sub(1);
            if let Some(how) = grant.ended {
                self.end(approval.grant, how);
            }
        }
        if mission.own_grant {
            self.end(id.own_grant(), "ended with its mission");
        }
    }
}

impl Grant {
    pub fn check_live(&self, now: Timestamp, out: &mut Findings) {
        let Self { id, expires, .. } = self;
        if let Some(how) = self.ended {
            out.flag_lasting(Rule::GrantLive, format!("grant {id} {how}"));
        }
        require_lasting!(out, now < *expires, GrantLive, "grant {id} expired at {expires}");
    }

    pub fn check_action(&self, action: &Action, out: &mut Findings) {
        let (id, admitted) = (self.id, self.scope.admits(action));
        require_lasting!(
            out,
            admitted,
            GrantScope,
            "grant {id} does not cover {}",
            describe(action)
        );
    }

    fn check_holder(&self, used_on: &Name, user: Option<&Name>, out: &mut Findings) {
        let (id, account, agent) = (self.id, &self.account, self.agent.as_ref());
        require_lasting!(
            out,
            account == used_on,
            GrantScope,
            "grant {id} is for account `{account}`"
        );
        require_lasting!(
            out,
            agent == user,
            GrantScope,
            "grant {id} is for {}",
            describe_owner(agent)
        );
    }

    /// Checks that the grant lets `owner` read `account`.
    pub fn check_read(&self, account: &Name, owner: Option<&Name>, out: &mut Findings) {
        let id = self.id;
        self.check_holder(account, owner, out);
        require_lasting!(out, self.serves.is_none(), GrantScope, "grant {id} serves one mission");
        self.check_action(&Action { capability: Name::literal(RESEARCH), program: None }, out);
    }

    /// Checks that the grant is the right one for all that `mission` may do.
    pub fn check_mission(&self, mission_id: MissionId, mission: &Mission, out: &mut Findings) {
        let id = self.id;
        self.check_holder(&mission.account, mission.agent.as_ref(), out);
        let serves = self.serves.is_none_or(|only| only == mission_id);
        require_lasting!(out, serves, GrantScope, "grant {id} serves another mission");
        match &mission.allowed {
            AllowedSteps::Fixed(steps) => {
                steps.iter().for_each(|step| self.check_action(step, out))
            }
            AllowedSteps::Open { bounds, .. } => {
                if let Some(extra) = bounds.capabilities.difference(&self.scope.capabilities).next()
                {
                    out.flag_lasting(
                        Rule::GrantScope,
                        format!("grant {id} does not cover `{extra}`"),
                    );
                }
            }
        }
    }
}

impl History {
    pub(super) fn issue_grant(&mut self, at: &Envelope, event: GrantIssued, out: &mut Findings) {
        let GrantIssued { grant: id, account, agent, capabilities, programs, expires, mission } =
            event;
        self.accounts.named(&account, out);
        if let Some(served) = mission
            && let Some(mission) = self.missions.unsettled(served, out)
        {
            let own = mission.own_grant && id == served.own_grant();
            require!(out, own, GrantIssue, "grant {id} is not one that the mission asked for");
            let (awaited, phase) = (mission.phase == Phase::Proposed, mission.phase.describe());
            require!(out, awaited, GrantIssue, "the mission got its own grant when it was {phase}");
        }
        if self.grants.0.contains_key(&id) {
            return out.flag(Rule::GrantIssue, format!("grant {id} was issued before"));
        }
        let grant = Grant {
            id,
            version: at.position,
            account,
            agent,
            quorum: Quorum::of(&capabilities),
            scope: Scope::new(capabilities, programs),
            expires,
            serves: mission,
            ended: None,
            users: 0,
        };
        self.grants.0.insert(id, grant);
    }
}
