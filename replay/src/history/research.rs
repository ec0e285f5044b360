//! A research turn's opening, its stops, its report and its erasure.

use checkrein_events::event::{ResearchErasureBegun, ResearchOpened};
use checkrein_events::{Envelope, Name, ResearchId};

use super::History;
use super::calculation::Calculations;
use super::erasure::check_positions;
use super::identity::{check_own_work, describe_owner};
use super::read::Reads;
use super::recent::Recent;
use crate::Rule;
use crate::erasure_state::ErasureState;
use crate::findings::{Findings, require};

pub(super) type ResearchTurns = Recent<ResearchId, Box<OpenResearch>>;

pub(super) struct OpenResearch {
    pub owner: Option<Name>,
    pub reads: Reads,
    pub calculations: Calculations,
}

impl OpenResearch {
    pub fn check_asker(&self, at: &Envelope, out: &mut Findings) {
        let owner = self.owner.as_ref();
        let owns = at.by.as_ref().is_some_and(|by| by.agent() == owner);
        require!(out, owns, Research, "its owner, {}, did not ask for this", describe_owner(owner));
    }
}

impl ResearchTurns {
    /// Finds the research turn for an event that needs it to be open, and reports a violation if it is not.
    pub fn unended(&mut self, id: ResearchId, out: &mut Findings) -> Option<&mut OpenResearch> {
        let open = self.get(id).and_then(|research| research.open.as_deref_mut());
        require!(out, open.is_some(), Research, "it is over, or was never opened");
        open
    }
}

impl History {
    pub(super) fn open_research(
        &mut self,
        at: &Envelope,
        event: ResearchOpened,
        out: &mut Findings,
    ) {
        let ResearchOpened { research: id, agent, reads_max, calculations_max } = event;
        let open = OpenResearch {
            owner: agent.clone(),
            reads: Reads::new(reads_max),
            calculations: Calculations::new(calculations_max),
        };
        open.check_asker(at, out);
        // A second opening is ignored, so that it does not refill the budget.
        let new = self.research.begin(id, at, agent, Box::new(open));
        require!(out, new, Research, "it was opened before");
    }

    /// A stop interrupts only what is running. The turn itself may go on, so there is nothing to remember.
    pub(super) fn stop_research(&mut self, at: &Envelope, id: ResearchId, out: &mut Findings) {
        let Some(research) = self.research.get(id) else {
            let opened = self.research.accept_as_forgotten(at);
            require!(out, opened, Research, "it was stopped, but never opened");
            return;
        };
        if research.erasure != ErasureState::NotBegun {
            return out.flag(Rule::Research, "it was stopped after its erasure began".into());
        }
        check_own_work(at, research.agent.as_ref(), out);
    }

    pub(super) fn report_research(&mut self, at: &Envelope, id: ResearchId, out: &mut Findings) {
        let Some(open) = self.research.unended(id, out) else { return };
        open.check_asker(at, out);
        open.calculations.check_idle("it was reported", out);
        self.research.end(id, at);
    }

    pub(super) fn begin_research_erasure(
        &mut self,
        at: &Envelope,
        event: &ResearchErasureBegun,
        out: &mut Findings,
    ) {
        if let Some(open) = self.research.get(event.research).and_then(|it| it.open.as_ref()) {
            open.calculations.check_idle("it was erased", out);
        }
        out.flag_error(Rule::Research, self.research.begin_erasure(event.research, at));
        check_positions(at, &event.positions, out);
    }
}
