//! The last thing between a piece of work and whatever it acts on.
//!
//! A stop closes gates directly. It waits for no actor, so one that is busy or being rebuilt cannot delay it, and a
//! thousand missions are fenced before the first of them has begun to wind down.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use checkrein_adapters::Channel;
use checkrein_events::event::Cause;
use checkrein_events::{ReceiptId, Timestamp};
use checkrein_projections::view::StopView;
use tokio::sync::{Notify, watch};

use super::{Label, Live, Registry};

/// How far a stop has come.
#[derive(Debug, Clone)]
pub(crate) enum StopState {
    Requested,
    /// Nothing more can be sent, and any turn that was held back is logged as not sent.
    Fenced,
    /// The work's end is in the log.
    Recorded,
    /// A mission's stop has run its course, but the log could not take it.
    Unrecorded(Box<StopView>),
}

/// Work that a stop has reached.
#[derive(Debug)]
pub(crate) struct Stopping {
    pub live: Live,
    pub cause: Cause,
    /// The turn whose send had already begun.
    pub begun: Option<ReceiptId>,
    /// It closes early if the actor fails.
    pub state: watch::Receiver<StopState>,
}

impl Stopping {
    /// A stop of a mission that has no gate, which must be taken to its actor.
    pub fn unreached(live: Live, cause: Cause) -> Self {
        Self { live, cause, begun: None, state: watch::channel(StopState::Requested).1 }
    }
}

/// What is at a mission's gate.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Traffic {
    None,
    /// Something is being recorded, or a turn has its intent and has not gone through.
    Approaching,
    /// This turn has gone through, and its outcome is not known.
    Through(ReceiptId),
}

/// What a turn has written so far, with its secrets masked.
pub(crate) trait Writing {
    /// Up to `count` of the latest bytes on `channel`, and how many came before those.
    fn latest(&self, channel: Channel, count: usize) -> (u64, Vec<u8>);
}

pub(crate) struct Gate {
    pub label: Label,
    /// The output of the latest turn to be sent, and that turn's number.
    pub output: RefCell<Option<(u32, Weak<dyn Writing>)>>,
    traffic: Cell<Traffic>,
    /// Why it was closed, and when.
    closed: Cell<Option<(Cause, Timestamp)>>,
    closing: Notify,
    state: RefCell<StopState>,
    /// A channel each, because one channel wakes its receivers in a random order, and no run could be repeated.
    followers: RefCell<Vec<watch::Sender<StopState>>>,
    registry: Rc<Registry>,
    /// Tells it from another gate of the same work, which a rebuilt actor may open before this one is dropped.
    serial: u64,
}

impl Gate {
    pub(super) fn new(label: Label, registry: Rc<Registry>, serial: u64) -> Self {
        let (output, closed, closing, followers) = Default::default();
        let (traffic, state) = (Cell::new(Traffic::None), RefCell::new(StopState::Requested));
        Self { label, output, traffic, closed, closing, state, followers, registry, serial }
    }

    /// Lets a turn through if the gate is open. The send must begin before anything else runs.
    pub fn pass(&self, turn: ReceiptId) -> bool {
        self.expect(Traffic::Through(turn));
        self.closed.get().is_none()
    }

    /// A closed gate keeps what was at it when it closed.
    pub fn expect(&self, traffic: Traffic) {
        if self.closed.get().is_none() {
            self.traffic.set(traffic);
        }
    }

    pub fn begun(&self) -> Option<ReceiptId> {
        if let Traffic::Through(turn) = self.traffic.get() { Some(turn) } else { None }
    }

    /// Why it was closed and when, if it has been.
    pub fn closed(&self) -> Option<(Cause, Timestamp)> {
        self.closed.get()
    }

    pub async fn until_closed(&self) {
        if self.closed.get().is_none() {
            self.closing.notified().await;
        }
    }

    /// Whether a shutdown would leave it alone now.
    pub fn outlasts_shutdown(&self) -> bool {
        self.label.outlasts_shutdown
            && self.traffic.get() == Traffic::None
            && self.closed.get().is_none()
    }

    /// Closes the gate for good. The first cause stands.
    pub fn close(&self, cause: Cause) -> Stopping {
        if self.closed.get().is_none() {
            self.closed.set(Some((cause, self.registry.clock.now())));
            self.closing.notify_waiters();
            // A turn that is held back has first to be logged as not sent, which is for the actor to do.
            if self.traffic.get() != Traffic::Approaching {
                self.reach(StopState::Fenced);
            }
        }
        self.stopping(cause)
    }

    pub fn stopping(&self, cause: Cause) -> Stopping {
        let (follower, state) = watch::channel(self.state.borrow().clone());
        let mut followers = self.followers.borrow_mut();
        followers.retain(|follower| !follower.is_closed());
        followers.push(follower);
        Stopping { live: self.label.live.clone(), cause, begun: self.begun(), state }
    }

    pub fn reach(&self, state: StopState) {
        for follower in self.followers.borrow().iter() {
            follower.send_replace(state.clone());
        }
        self.state.replace(state);
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.registry.gates.borrow_mut().remove(&(self.label.live.clone(), self.serial));
    }
}
