//! The missions that run a task's turns. Once approved, they are held to the rules of any other.

use checkrein_events::event::{
    AccountReconciled, GrantIssued, MissionApproved, task_agent, task_of_agent,
};
use checkrein_events::{Envelope, Event, MissionId, Principal, PublicKey, Shape, Terms};

use super::state::{ApprovedTurn, Task, Tasks, named};
use crate::Rule;
use crate::examine::Notes;
use crate::findings::require;

/// The one capability that a task's turn uses.
const PROMPT: &str = "prompt";

impl Tasks {
    /// Whether `mission` is for a worker's owner to approve, and not for an operator.
    pub fn has_mission(&self, mission: MissionId) -> bool {
        self.missions.contains_key(&mission)
    }

    /// Whether `key` may settle `mission`, as the standing owner of its task's worker.
    pub fn may_settle(&self, mission: MissionId, key: PublicKey) -> bool {
        let worker = self.task_of(mission).map(|task| &task.terms.worker);
        worker.is_some_and(|worker| worker.owner == key && self.authority.binds(worker))
    }

    fn task_of(&self, mission: MissionId) -> Option<&Task> {
        self.all.get(self.missions.get(&mission)?)
    }

    /// Returns the mission that the previous event proposed, and the turn whose approvals it completed. The event that
    /// needs either is written in the same commit, so it must be this one.
    pub(super) fn take_from_previous_event(
        &mut self,
        event: &Event,
        out: &mut Notes,
    ) -> (Option<MissionId>, Option<ApprovedTurn>) {
        let proposed = self.proposed.take();
        if let Some(mission) = proposed {
            let paired = matches!(event, Event::MessageReceived(it) if it.mission == proposed);
            require!(
                out,
                paired,
                TaskMission,
                "mission {mission} was proposed without its message"
            );
        }
        (proposed, self.released.take())
    }

    pub(super) fn propose(&mut self, terms: &Terms, out: &mut Notes) {
        let Some(position) = terms.agent.as_ref().and_then(task_of_agent) else { return };
        self.missions.insert(terms.mission, position);
        self.proposed = Some(terms.mission);
        let Some(task) = named(&mut self.all, position, out) else { return };
        let one_prompt = matches!(&terms.shape, Shape::Fixed(steps)
            if matches!(&steps[..], [step] if step.capability == *PROMPT));
        require!(
            out,
            one_prompt
                && terms.agent == Some(task_agent(position))
                && terms.account == task.terms.worker.agent
                && terms.deadline <= task.terms.deadline
                && terms.own_grant
                && !terms.pilot,
            TaskMission,
            "it is not one prompt to the task's worker, under its own grant and within the task's time"
        );
    }

    pub(super) fn issue_own_grant(
        &mut self,
        at: &Envelope,
        event: &GrantIssued,
        released: Option<ApprovedTurn>,
        out: &mut Notes,
    ) {
        self.released = released.filter(|it| Some(it.mission) == event.mission);
        if at.by.as_ref().and_then(Principal::agent).and_then(task_of_agent).is_some() {
            let due = self.released.is_some();
            require!(out, due, TaskMission, "it got its grant without its message's approvals");
        }
    }

    pub(super) fn approve(
        &self,
        at: &Envelope,
        event: &MissionApproved,
        released: Option<ApprovedTurn>,
        out: &mut Notes,
    ) {
        let MissionApproved { mission, approval, signed } = *event;
        let Some(&position) = self.missions.get(&mission) else { return };
        let owner = self.all.get(&position).map(|task| task.terms.worker.owner);
        let fault = match released.filter(|it| it.mission == mission) {
            _ if owner != Some(signed.key) => "a key other than the worker's owner's approved it",
            None => "it was approved apart from its message's last approval",
            Some(it) if it.signed != Some((approval, signed)) => {
                "its approval is not the one that came with the approval of execution"
            }
            Some(_) if approval.grant != mission.own_grant() => {
                "it was approved under another grant"
            }
            Some(_) if at.by != Some(Principal::Agent(task_agent(position))) => {
                "its approval was not recorded by the task's own agent"
            }
            Some(_) => return,
        };
        out.flag(Rule::TaskMission, fault.into());
    }

    pub(super) fn end(&mut self, mission: MissionId) {
        if let Some(task) = self.missions.get(&mission).and_then(|it| self.all.get_mut(it)) {
            task.turn_ended |= task.turn.as_ref().is_some_and(|it| it.mission == Some(mission));
        }
    }

    /// An owner's connection settles only its own task's turn, and only by the decision of the worker's owner.
    pub(super) fn settle(&self, at: &Envelope, event: &AccountReconciled, out: &mut Notes) {
        if let (Some(Principal::Owner(_)), Some(signed)) = (&at.by, event.decision) {
            let own = self.task_of(event.mission).is_some_and(|task| task.asked_by_person(at))
                && self.may_settle(event.mission, signed.key);
            require!(out, own, OperatorOnly, "an owner reconciled what is not theirs to settle");
        }
    }
}
