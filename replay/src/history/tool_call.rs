//! A tool call's decision, its session, its approval, rejection or stop, its release, its report and its erasure.

use checkrein_events::event::{Decision, ToolCallApproved, ToolCallAttributed, ToolCalled};
use checkrein_events::{Envelope, Hash, Principal, ReceiptId};

use super::History;
use super::calls::{Call, CallState};
use super::identity::{check_asked_by, check_own_work};
use crate::Rule;
use crate::erasure_state::ErasureState;
use crate::findings::{Findings, require};

impl History {
    /// What the signature on an approval of this call must give as `digest`.
    pub fn call_digest(&self, id: ReceiptId) -> Option<Hash> {
        self.calls.get(id)?.digest
    }

    pub(super) fn call_tool(&mut self, at: &Envelope, event: ToolCalled, out: &mut Findings) {
        let ToolCalled { call: id, agent, policy, decision, question, .. } = event;
        check_asked_by(at, &agent, out);
        self.policies.check_current(&agent, policy, out);
        self.dispatch.check_running(out);
        require!(out, at.content.is_some(), ToolCall, "it does not commit to what was called");
        let (state, asks) = match decision {
            Decision::Allow => (CallState::Allowed, false),
            Decision::Ask => (CallState::Pending, true),
            Decision::Deny => (CallState::Denied, false),
        };
        require!(out, !asks || question.is_some(), ToolCall, "it asks, but has no question");
        require!(out, asks || question.is_none(), ToolCall, "it has a question, but does not ask");
        // A second call under one id must not be able to use the first one's signature.
        if self.calls.get(id).is_some() {
            return out.flag(Rule::ToolCall, "its id was used before".into());
        }
        let expires = question.map(|question| question.expires);
        let call = Call {
            agent: Some(agent),
            version: at.position,
            digest: at.content,
            expires,
            state,
            requested_at: at.position,
            erasure: ErasureState::NotBegun,
        };
        self.calls.remember(id, call, at.time);
    }

    pub(super) fn attribute_call(
        &mut self,
        at: &Envelope,
        event: &ToolCallAttributed,
        out: &mut Findings,
    ) {
        let Some(call) = known(self.calls.get_mut(event.call), out) else { return };
        check_asked_by_its_agent(call, at, out);
        let next = at.position.checked_sub(1) == Some(call.requested_at);
        require!(
            out,
            next,
            ToolCall,
            "its session does not come straight after the call or its release"
        );
        self.sessions.check_begun_by(event.session, call.agent.as_ref(), out);
    }

    pub(super) fn approve_call(
        &mut self,
        at: &Envelope,
        event: &ToolCallApproved,
        out: &mut Findings,
    ) {
        self.keys.check_signer(&event.signed, out);
        let Some(call) = known(self.calls.get_mut(event.call), out) else { return };
        let was = std::mem::replace(&mut call.state, CallState::Approved(at.position));
        require!(
            out,
            was == CallState::Pending
                || was == CallState::Rejected && call.erasure == ErasureState::NotBegun,
            ToolCall,
            "it was approved when {}",
            was.describe()
        );
        check_unexpired(call, at, "approved", out);
    }

    pub(super) fn reject_call(&mut self, id: ReceiptId, out: &mut Findings) {
        let Some(call) = known(self.calls.get_mut(id), out) else { return };
        let rejected = if call.state == CallState::Pending {
            CallState::Rejected
        } else {
            CallState::Withdrawn
        };
        let was = std::mem::replace(&mut call.state, rejected);
        require!(out, was.awaits_release(), ToolCall, "it was rejected when {}", was.describe());
    }

    pub(super) fn stop_call(&mut self, at: &Envelope, id: ReceiptId, out: &mut Findings) {
        let Some(call) = known(self.calls.get_or_recall(id, at), out) else { return };
        if call.agent.is_some() {
            check_own_work(at, call.agent.as_ref(), out);
        }
        let was = std::mem::replace(&mut call.state, CallState::Stopped);
        let waiting = was.may_be_stopped() && call.erasure == ErasureState::NotBegun;
        require!(out, waiting, ToolCall, "it was stopped when {}", was.describe());
    }

    pub(super) fn release_call(&mut self, at: &Envelope, id: ReceiptId, out: &mut Findings) {
        self.dispatch.check_running(out);
        let Some(call) = known(self.calls.get_mut(id), out) else { return };
        check_asked_by_its_agent(call, at, out);
        check_unexpired(call, at, "released", out);
        call.requested_at = at.position;
        match std::mem::replace(&mut call.state, CallState::Released) {
            CallState::Approved(approval) => {
                let unspent = self.restoring.latest < approval;
                require!(
                    out,
                    unspent,
                    Restore,
                    "its approval may have been spent before a restore"
                );
            }
            was => out.flag(Rule::ToolCall, format!("it was released when {}", was.describe())),
        }
    }

    pub(super) fn mark_call_outward(&mut self, at: &Envelope, id: ReceiptId, out: &mut Findings) {
        let Some(call) = known(self.calls.get_mut(id), out) else { return };
        check_asked_by_its_agent(call, at, out);
        // Only its session can come in between.
        let follows =
            call.state.awaits_report() && at.position.saturating_sub(call.requested_at) <= 2;
        require!(out, follows, ToolCall, "it is marked as outward, but was not just let through");
    }

    pub(super) fn alter_call(&mut self, at: &Envelope, id: ReceiptId, out: &mut Findings) {
        let Some(call) = known(self.calls.get_or_recall(id, at), out) else { return };
        check_asked_by_its_agent(call, at, out);
        let state = call.state;
        require!(
            out,
            state.awaits_report(),
            ToolCall,
            "it ran in another form when {}",
            state.describe()
        );
        let stays_erased = call.erasure == ErasureState::NotBegun;
        require!(out, stays_erased, Erasure, "its other form was added after its erasure began");
    }

    pub(super) fn report_call(&mut self, at: &Envelope, id: ReceiptId, out: &mut Findings) {
        let Some(call) = known(self.calls.get_or_recall(id, at), out) else { return };
        check_asked_by_its_agent(call, at, out);
        let was = std::mem::replace(&mut call.state, CallState::Reported);
        require!(out, was.awaits_report(), ToolCall, "it was reported when {}", was.describe());
        let stays_erased = call.erasure == ErasureState::NotBegun || at.content.is_none();
        require!(out, stays_erased, Erasure, "its report adds content after its erasure began");
    }

    pub(super) fn begin_call_erasure(
        &mut self,
        at: &Envelope,
        id: ReceiptId,
    ) -> Result<(), &'static str> {
        let call = self.calls.get_or_recall(id, at).ok_or("it was erased, but never made")?;
        call.erasure.begin()?;
        if call.state.awaits_release() {
            Err("it was erased while it awaited its release")
        } else {
            Ok(())
        }
    }

    pub(super) fn finish_call_erasure(&mut self, id: ReceiptId) -> Result<(), &'static str> {
        self.calls.get_mut(id).ok_or(ErasureState::NOT_UNDER_WAY)?.erasure.finish()
    }
}

fn known<'a>(call: Option<&'a mut Call>, out: &mut Findings) -> Option<&'a mut Call> {
    require!(out, call.is_some(), ToolCall, "it is long over, or was never made");
    call
}

/// If the call's agent has been forgotten, any agent will do.
fn check_asked_by_its_agent(call: &Call, at: &Envelope, out: &mut Findings) {
    if let Some(agent) = &call.agent {
        return check_asked_by(at, agent, out);
    }
    let by_agent = matches!(at.by, Some(Principal::Agent(_)));
    require!(out, by_agent, AgentIdentity, "its agent did not ask for this");
}

fn check_unexpired(call: &Call, at: &Envelope, happened: &str, out: &mut Findings) {
    if let Some(expires) = call.expires {
        require!(out, at.time < expires, Expiry, "it was {happened}, but expired at {expires}");
    }
}
