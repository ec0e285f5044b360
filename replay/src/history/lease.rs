//! An account's queue and its one lease.

use std::sync::Arc;

use checkrein_events::event::MissionStarted;
use checkrein_events::{Envelope, MissionId, Timestamp};

use super::History;
use super::account::Accounts;
use super::state::{Mission, Phase};
use super::turn::AllowedSteps;
use crate::Rule;
use crate::findings::{Findings, require};

/// What has happened since a mission last took the lease.
pub(super) struct Lease {
    pub epoch: u64,
    pub node: Option<Arc<str>>,
    /// The time of the latest intent that was sent. An unsent intent does not count, because it may be dated after
    /// the stop that kept it from being sent.
    pub last_sent: Option<Timestamp>,
}

impl Accounts {
    /// Takes a mission out of its account's queue, and frees its lease.
    pub(super) fn leave_queue_and_lease(&mut self, id: MissionId, mission: &mut Mission) {
        mission.lease = None;
        if let Some(account) = self.get_mut(&mission.account) {
            account.queue.remove(&mission.started);
            account.holder.take_if(|holder| *holder == id);
        }
    }
}

impl History {
    pub(super) fn start(&mut self, at: &Envelope, event: &MissionStarted, out: &mut Findings) {
        let Some(mission) = self.missions.unsettled(event.mission, out) else { return };
        mission.check_account(&event.account, out);
        require!(out, mission.approval.is_some(), Approval, "it started without an approval");
        if matches!(mission.phase, Phase::Queued | Phase::Running) {
            let message = format!("it started when it was already {}", mission.phase.describe());
            out.flag(Rule::Lifecycle, message);
            return;
        }
        mission.phase = Phase::Queued;
        (mission.started, mission.started_in) = (at.position, at.epoch);
        self.accounts.named(&mission.account, out).queue.insert(at.position);
    }

    pub(super) fn take_lease(&mut self, at: &Envelope, id: MissionId, out: &mut Findings) {
        let Some(mission) = self.missions.unsettled(id, out) else { return };
        let account = self.accounts.named(&mission.account, out);
        if let Some(holder) = account.holder.replace(id).filter(|holder| *holder != id) {
            out.flag(Rule::Lease, format!("it took the lease while mission {holder} held it"));
        }
        if mission.phase == Phase::Queued {
            let resumed = mission.started_in != at.epoch;
            require!(out, !resumed, Restart, "it took the lease, but it started before a restart");
            // The missions that it overtook leave the queue too. Otherwise one stuck mission would make every later
            // lease a violation.
            while let Some(first) =
                account.queue.first().copied().filter(|it| *it <= mission.started)
            {
                account.queue.remove(&first);
                let in_turn = first == mission.started;
                require!(
                    out,
                    in_turn,
                    LeaseOrder,
                    "it overtook the mission started at event {first}"
                );
            }
        } else {
            let message = format!("it took the lease when it was {}", mission.phase.describe());
            out.flag(Rule::Lifecycle, message);
            mission.started = at.position;
        }
        mission.phase = Phase::Running;
        mission.lease = Some(Lease { epoch: at.epoch, node: self.node.clone(), last_sent: None });
    }

    pub(super) fn suspend(&mut self, id: MissionId, out: &mut Findings) {
        let Some(mission) = self.missions.unsettled(id, out) else { return };
        let open = matches!(mission.allowed, AllowedSteps::Open { .. });
        require!(out, open, Lifecycle, "a mission of fixed steps was suspended");
        let started = matches!(mission.phase, Phase::Queued | Phase::Running);
        require!(
            out,
            started,
            Lifecycle,
            "it was suspended when it was {}",
            mission.phase.describe()
        );
        if let Some(turn) = mission.turns.open.take() {
            out.flag(Rule::TurnOrder, format!("it was suspended with turn {} open", turn.number));
        }
        require!(
            out,
            mission.turns.unknown.is_none() || mission.quarantined,
            Quarantine,
            "it gave up the lease after an unknown outcome, with no quarantine"
        );
        mission.phase = Phase::Suspended;
        self.accounts.leave_queue_and_lease(id, mission);
    }
}
