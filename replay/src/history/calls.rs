//! What is remembered of tool calls. Many are never reported, so they are forgotten by age and not at their end.

use std::collections::{HashMap, VecDeque};

use checkrein_events::{Envelope, Hash, Name, Position, ReceiptId, Timestamp};

use crate::erasure_state::ErasureState;

/// How many calls that asked are remembered, and how many that did not.
const RECENT_MAX: usize = 16_384;

#[derive(Default)]
pub(super) struct Calls {
    known: HashMap<ReceiptId, Call>,
    /// Oldest first. They are kept apart so that a flood of other calls cannot free a signed call's id for reuse.
    asked: VecDeque<ReceiptId>,
    unasked: VecDeque<ReceiptId>,
    forgotten: ForgottenVersions,
}

/// The greatest versions that forgotten calls had, or 0 where there is no such call.
#[derive(Default)]
struct ForgottenVersions {
    any: Position,
    awaiting_release: Position,
    awaiting_report: Position,
}

pub(super) struct Call {
    /// `None` if the call was forgotten, and a later event has brought it back.
    pub agent: Option<Name>,
    pub version: Position,
    pub digest: Option<Hash>,
    /// When its question lapses, if it has one.
    pub expires: Option<Timestamp>,
    pub state: CallState,
    /// The position of the call, or of its release. An attribution to a session comes straight after it.
    pub requested_at: Position,
    pub erasure: ErasureState,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CallState {
    Allowed,
    Denied,
    Pending,
    /// With the position of the approval.
    Approved(Position),
    /// Rejected while it was pending. An approval can still take that back.
    Rejected,
    /// Rejected after its approval, whose signature anyone could copy.
    Withdrawn,
    Stopped,
    Released,
    Reported,
    /// It was forgotten, and a later event has brought it back. The fields say what it could have been waiting for.
    Forgotten {
        may_await_release: bool,
        may_await_report: bool,
    },
}

impl CallState {
    pub fn awaits_release(self) -> bool {
        matches!(self, Self::Pending | Self::Approved(_))
    }

    pub fn may_be_stopped(self) -> bool {
        self.awaits_release() || matches!(self, Self::Forgotten { may_await_release: true, .. })
    }

    pub fn awaits_report(self) -> bool {
        matches!(
            self,
            Self::Allowed | Self::Released | Self::Forgotten { may_await_report: true, .. }
        )
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Allowed => "allowed by its policy",
            Self::Denied => "denied by its policy",
            Self::Pending => "awaiting approval",
            Self::Approved(_) => "approved and not released",
            Self::Rejected => "rejected",
            Self::Withdrawn => "rejected after its approval",
            Self::Stopped => "stopped",
            Self::Forgotten { .. } => "long over",
            Self::Released => "already released",
            Self::Reported => "already reported",
        }
    }
}

impl Calls {
    pub fn get(&self, id: ReceiptId) -> Option<&Call> {
        self.known.get(&id)
    }

    pub fn forget_through(&mut self, position: Position) {
        self.forgotten.any = position;
    }

    pub fn agent_of(&self, id: ReceiptId) -> Option<&Name> {
        self.get(id)?.agent.as_ref()
    }

    pub fn get_mut(&mut self, id: ReceiptId) -> Option<&mut Call> {
        self.known.get_mut(&id)
    }

    /// Finds the call for a stop, a report or an erasure, which can all come long after the call was forgotten.
    ///
    /// An unknown call is remembered anew if the version that the event names could be that of a forgotten one.
    pub fn get_or_recall(&mut self, id: ReceiptId, at: &Envelope) -> Option<&mut Call> {
        let within = |greatest| (1..=greatest).contains(&at.previous_in_stream);
        if !self.known.contains_key(&id) && within(self.forgotten.any) {
            let state = CallState::Forgotten {
                may_await_release: within(self.forgotten.awaiting_release),
                may_await_report: within(self.forgotten.awaiting_report),
            };
            let call = Call {
                agent: None,
                version: at.position,
                digest: None,
                expires: None,
                state,
                requested_at: 0,
                erasure: ErasureState::NotBegun,
            };
            self.remember(id, call, at.time);
        }
        self.get_mut(id)
    }

    /// Takes in a call that is not known, and forgets old ones.
    pub fn remember(&mut self, id: ReceiptId, call: Call, now: Timestamp) {
        let recent = if call.expires.is_some() { &mut self.asked } else { &mut self.unasked };
        self.known.insert(id, call);
        recent.push_back(id);
        // Up to two old calls go for each new one, so that the queue shrinks again after it has had to grow.
        for _ in 0..2 {
            if recent.len() > RECENT_MAX
                && let Some(oldest) = recent.pop_front()
                && let Some(call) = self.known.get(&oldest)
            {
                // An approval, a release and the end of an erasure are accepted only for a call that is remembered.
                let answerable = (call.state.awaits_release() || call.state == CallState::Rejected)
                    && Some(now) < call.expires;
                if answerable || call.erasure == ErasureState::Begun {
                    recent.push_back(oldest);
                    continue;
                }
                self.forgotten.note(call);
                self.known.remove(&oldest);
            }
        }
    }
}

impl ForgottenVersions {
    fn note(&mut self, Call { version, state, .. }: &Call) {
        self.any = self.any.max(*version);
        if state.awaits_release() {
            self.awaiting_release = self.awaiting_release.max(*version);
        }
        if state.awaits_report() {
            self.awaiting_report = self.awaiting_report.max(*version);
        }
    }
}
