//! What a gateway needs of the runtime.

use std::os::fd::OwnedFd;
use std::sync::{Mutex, PoisonError};

use checkrein_events::{MissionId, Name};
use serde_json::{Map, Value};

/// The file in which a receipt keeps a large result.
pub const RESULT_FILE: &str = crate::answered::RESULT_FILE;

/// What a client is to be told of its request.
#[derive(Debug, Clone, PartialEq)]
pub enum Told {
    /// It is a read, which the gateway may make with these arguments. It then reports under this id.
    Cleared(String, Map<String, Value>),
    /// The account's own answer.
    Answer {
        /// The read's or the turn's result.
        result: Value,
        /// For a write, the mission whose delivery is to be reported.
        mission: Option<MissionId>,
        /// If it answered an earlier request, a sentence that says so.
        note: Option<String>,
    },
    /// It took effect, and there is no answer to give.
    Done(String),
    /// It may or may not have taken effect.
    InDoubt(String),
    /// It was not sent.
    Refused(String),
}

/// The way to the runtime. Its methods block.
pub trait Relaying: Send + Sync {
    /// Has a request judged, and if it is a write, approved and sent.
    fn relay(&self, account: &Name, arguments: Map<String, Value>, give_up: &GiveUp) -> Told;

    /// Says how a cleared read went.
    fn report(&self, use_id: String, answered: Result<String, String>);

    /// Says that the client has been handed the answer to its write.
    fn delivered(&self, mission: MissionId);
}

/// Lets another thread end a request that waits, by closing its connection to the runtime.
#[derive(Default)]
pub struct GiveUp(Mutex<(bool, Option<OwnedFd>)>);

impl GiveUp {
    /// Has `socket` closed if the client gives up from now on. It says whether the client is still there.
    pub fn watch(&self, socket: Option<OwnedFd>) -> bool {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        state.1 = socket;
        !state.0
    }

    /// The client has given up.
    pub fn now(&self) {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        state.0 = true;
        state.1.take().map(|socket| rustix::net::shutdown(socket, rustix::net::Shutdown::Both));
    }
}
