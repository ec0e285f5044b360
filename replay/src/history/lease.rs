//! An account's queues and leases, of which each lane has one.

use std::sync::Arc;

use checkrein_events::event::MissionStarted;
use checkrein_events::{Envelope, MissionId, Position, Timestamp};

use super::History;
use super::account::{Account, Accounts};
use super::lanes::{Lane, overlapping};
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

impl Account {
    fn leave_queue(&mut self, lane: &Lane, started: Position) {
        if self.queues.get_mut(lane).is_some_and(|queue| queue.remove(&started) && queue.is_empty())
        {
            self.queues.remove(lane);
        }
    }
}

impl Accounts {
    /// Takes a mission out of its account's queue, and frees its lease.
    pub(super) fn leave_queue_and_lease(&mut self, id: MissionId, mission: &mut Mission) {
        mission.lease = None;
        if let Some(account) = self.get_mut(&mission.account) {
            account.leave_queue(&mission.lane, mission.started);
            if account.holders.get(&mission.lane) == Some(&id) {
                account.holders.remove(&mission.lane);
            }
        }
        mission.lane = None;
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
        let queues = &mut self.accounts.named(&mission.account, out).queues;
        queues.entry(mission.lane.clone()).or_default().insert(at.position);
    }

    pub(super) fn take_lease(&mut self, at: &Envelope, id: MissionId, out: &mut Findings) {
        let Some(mission) = self.missions.unsettled(id, out) else { return };
        let account = self.accounts.named(&mission.account, out);
        let held = overlapping(&account.holders, &mission.lane).into_iter();
        for (lane, holder) in Vec::from_iter(held.map(|(lane, holder)| (lane.clone(), *holder))) {
            require!(out, holder == id, Lease, "it took the lease while mission {holder} held it");
            account.holders.remove(&lane);
        }
        account.holders.insert(mission.lane.clone(), id);
        if mission.phase == Phase::Queued {
            let resumed = mission.started_in != at.epoch;
            require!(out, !resumed, Restart, "it took the lease, but it started before a restart");
            // The missions that it overtook leave the queue too. Otherwise one stuck mission would make every later
            // lease a violation.
            let queues = overlapping(&account.queues, &mission.lane).into_iter();
            let earlier = queues.flat_map(|(lane, queue)| {
                queue.range(..=mission.started).map(|started| (lane.clone(), *started))
            });
            for (lane, started) in Vec::from_iter(earlier) {
                account.leave_queue(&lane, started);
                let in_turn = started == mission.started;
                require!(
                    out,
                    in_turn,
                    LeaseOrder,
                    "it overtook the mission started at event {started}"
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
        let may_wait = open || mission.turns.count == 0;
        require!(
            out,
            may_wait,
            Lifecycle,
            "a mission of fixed steps was suspended after its first turn"
        );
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
