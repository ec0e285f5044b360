//! What the auditor remembers. It forgets settled missions and their grants, and old research turns, sessions, tool
//! calls and refusals.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use checkrein_events::{
    ActorId, Approval, Content, Hash, MissionId, Name, Position, Principal, PublicKey, SessionId,
    Timestamp,
};

use super::account::Accounts;
use super::calls::Calls;
use super::grant::Grants;
use super::keys::Keys;
use super::lanes::Lane;
use super::lease::Lease;
use super::policy::Policies;
use super::recent::Recent;
use super::refusal::Refusals;
use super::research::ResearchTurns;
use super::restore::Restoring;
use super::roles::Former;
use super::session::Sessions;
use super::standing::StandingApprovals;
use super::stop::Dispatch;
use super::turn::{AllowedSteps, Turns};
use crate::Rule;
use crate::findings::{Findings, require};
use crate::people::People;
use crate::task::Tasks;

#[derive(Default)]
pub(crate) struct History {
    pub(super) keys: Keys,
    pub(super) people: People,
    pub(super) former: Former,
    pub(super) standing: StandingApprovals,
    /// The plan of the latest proposal, unless it is absent.
    pub latest_plan: Option<Content>,
    /// The arguments that the latest intent holds, unless they are absent.
    pub latest_arguments: Option<Content>,
    pub(super) restoring: Restoring,
    pub(super) accounts: Accounts,
    pub(super) grants: Grants,
    pub(super) missions: Missions,
    pub(super) research: ResearchTurns,
    pub(super) policies: Policies,
    pub(super) calls: Calls,
    pub(super) sessions: Sessions,
    pub(super) actors: Recent<ActorId, ()>,
    /// The agent of each session that ended as unknown and has not been settled.
    pub(super) unsettled_sessions: HashMap<SessionId, (Name, bool)>,
    pub(super) refusals: Refusals,
    pub tasks: Tasks,
    pub(super) dispatch: Dispatch,
    /// The version of each erasure that has begun and not finished.
    pub(super) erasures: HashMap<MissionId, Position>,
    /// The node that writes now, in a store that several share.
    pub(super) node: Option<Arc<str>>,
    pub(super) writer_version: Position,
    pub(super) operators_version: Position,
    pub(super) screenings_version: Position,
    pub(super) tasks_version: Position,
}

#[derive(Default)]
pub(super) struct Missions {
    pub live: HashMap<MissionId, Mission>,
    /// The latest rejected missions, oldest first. They stay live for a while, as a racing stop may still end one.
    pub rejected: VecDeque<MissionId>,
    pub last_proposed: Option<MissionId>,
    pub greatest: Option<MissionId>,
    /// Whether the log is pruned, so that any unknown mission may be one that is gone.
    pub any_pruned: bool,
    /// The mission whose lane the latest event chose.
    pub about_to_start: Option<MissionId>,
}

impl Missions {
    /// Finds the mission for an event that must come before its end, and reports a violation if it has ended.
    pub fn unsettled(&mut self, id: MissionId, out: &mut Findings) -> Option<&mut Mission> {
        let mission = self.live.get_mut(&id);
        if mission.is_none() {
            out.flag(Rule::Lifecycle, "the mission is over, or was never proposed".into());
        }
        mission
    }

    /// Finds the mission for an event that may also come after its end. It is `None` if the mission has ended.
    pub fn maybe_settled(&mut self, id: MissionId, out: &mut Findings) -> Option<&mut Mission> {
        require!(
            out,
            Some(id) <= self.greatest || self.any_pruned,
            Lifecycle,
            "the mission was never proposed"
        );
        self.live.get_mut(&id)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Proposed,
    Rejected,
    Approved,
    Queued,
    Running,
    Suspended,
}

impl Phase {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Proposed => "awaiting approval",
            Self::Rejected => "rejected",
            Self::Approved => "approved and not started",
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Suspended => "suspended",
        }
    }
}

pub(super) struct Mission {
    pub account: Name,
    pub agent: Option<Name>,
    pub deadline: Timestamp,
    pub pilot: bool,
    pub own_grant: bool,
    pub allowed: AllowedSteps,
    pub digest: Hash,
    pub phase: Phase,
    pub proposer: Option<Principal>,
    /// The signatures that it has while it waits for more.
    pub signatures: Vec<(Approval, PublicKey)>,
    pub approval: Option<Approval>,
    /// The position of its latest start, or 0.
    pub started: Position,
    pub started_in: u64,
    pub lane: Lane,
    pub lease: Option<Lease>,
    pub turns: Turns,
    pub runbook: super::runbook::Runbook,
    pub quarantined: bool,
    pub review_version: Position,
    pub run_version: Position,
    /// The position of the latest event in its stop stream, or 0 if nobody has asked to stop it.
    pub stop_version: Position,
}

impl Mission {
    pub fn check_account(&self, named: &Name, out: &mut Findings) {
        let own = &self.account;
        require!(out, named == own, Lifecycle, "the mission acts on `{own}`, not on `{named}`");
    }
}
