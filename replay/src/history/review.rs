//! Proposal, approval and rejection.

use checkrein_events::event::{MissionApproved, MissionProposed, MissionSigned, Quorum};
use checkrein_events::{Approval, Envelope, MissionId, Terms};

use super::History;
use super::state::{Mission, Phase};
use super::turn::Turns;
use crate::Rule;
use crate::findings::{Findings, require};

/// How many rejected missions are remembered, since a stop that raced the rejection may still end one.
const REJECTED_MAX: usize = 4_096;

impl History {
    pub(super) fn propose(&mut self, at: &Envelope, event: MissionProposed, out: &mut Findings) {
        let Terms { mission: id, account, agent, deadline, pilot, own_grant, shape } = event.terms;
        // Ids must rise. Otherwise a forgotten mission could be proposed again, and reuse its signed approval.
        let rises = self.missions.last_proposed.replace(id) < Some(id);
        require!(out, rises, MissionOrder, "its id is not greater than the last proposal's");
        self.missions.greatest = self.missions.greatest.max(Some(id));
        self.accounts.named(&account, out);
        self.missions.live.entry(id).or_insert(Mission {
            account,
            agent,
            deadline,
            pilot,
            own_grant,
            allowed: shape.into(),
            digest: event.digest,
            phase: Phase::Proposed,
            proposer: at.by.clone(),
            signatures: Vec::new(),
            approval: None,
            started: 0,
            started_in: 0,
            lane: None,
            lease: None,
            turns: Turns::default(),
            runbook: super::runbook::Runbook::with(self.latest_plan.as_ref()),
            quarantined: false,
            review_version: at.position,
            run_version: 0,
            stop_version: 0,
        });
    }

    pub(super) fn approve(&mut self, at: &Envelope, event: &MissionApproved, out: &mut Findings) {
        if !self.tasks.has_mission(event.mission) {
            self.keys.check_signer(&event.signed, out);
        }
        let quorum =
            self.grants.get_mut(event.approval.grant).map_or(Quorum::ANY_ONE, |it| it.quorum);
        if let Some(mission) =
            self.missions.live.get_mut(&event.mission).filter(|_| quorum != Quorum::ANY_ONE)
        {
            let mut signatures = std::mem::take(&mut mission.signatures);
            signatures.push((event.approval, event.signed.key));
            if let Err(why) = self.people.count(
                quorum,
                (&mission.account, mission.proposer.as_ref()),
                &signatures,
                &event.approval,
            ) {
                out.flag(Rule::Quorum, why);
            }
        }
        self.take_approval(at, event.mission, event.approval, out);
    }

    pub(super) fn sign(&mut self, event: &MissionSigned, out: &mut Findings) {
        self.keys.check_signer(&event.signed, out);
        let Some(mission) = self.missions.unsettled(event.mission, out) else { return };
        require!(
            out,
            mission.phase == Phase::Proposed,
            Lifecycle,
            "it was signed when it was {}",
            mission.phase.describe()
        );
        require!(
            out,
            event.approval.digest == mission.digest,
            Approval,
            "the signature is on another digest"
        );
        mission.signatures.push((event.approval, event.signed.key));
    }

    /// Checks and remembers what lets a mission run, whether people signed it or a standing approval covered it.
    pub(super) fn take_approval(
        &mut self,
        at: &Envelope,
        id: MissionId,
        approval: Approval,
        out: &mut Findings,
    ) {
        let Some(mission) = self.missions.unsettled(id, out) else { return };
        let phase = mission.phase;
        if phase != Phase::Proposed {
            out.flag(Rule::Lifecycle, format!("it was approved when it was {}", phase.describe()));
        }
        if mission.approval.is_some() {
            return;
        }
        let Approval { log, digest, grant: grant_id, expires } = approval;
        require!(out, log == at.log, Approval, "the approval was signed for log {log}");
        require!(out, digest == mission.digest, Approval, "the approval is of another digest");
        require!(out, at.time < expires, Expiry, "the approval had expired at {expires}");
        require!(out, expires <= mission.deadline, Expiry, "the approval outlasts the deadline");
        if let Some(grant) = self.grants.get_mut(grant_id) {
            grant.check_live(at.time, out);
            grant.check_mission(id, mission, out);
            require!(out, expires <= grant.expires, Expiry, "the approval outlasts its grant");
            grant.users += 1;
        } else {
            let message = format!("grant {grant_id} has ended, or was never issued");
            out.flag_lasting(Rule::GrantLive, message);
        }
        mission.approval = Some(approval);
        if matches!(phase, Phase::Proposed | Phase::Rejected) {
            mission.phase = Phase::Approved;
        }
    }

    pub(super) fn reject(&mut self, id: MissionId, out: &mut Findings) {
        let Some(mission) = self.missions.maybe_settled(id, out) else { return };
        if mission.phase != Phase::Proposed {
            let message = format!("it was rejected when it was {}", mission.phase.describe());
            return out.flag(Rule::Lifecycle, message);
        }
        mission.phase = Phase::Rejected;
        self.missions.rejected.push_back(id);
        if self.missions.rejected.len() > REJECTED_MAX
            && let Some(oldest) = self.missions.rejected.pop_front()
        {
            self.forget(oldest);
        }
    }
}
