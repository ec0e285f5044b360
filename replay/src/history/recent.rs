//! What is remembered of research turns, sessions and the host's actors: all that are open, and the latest that have ended.
//!
//! Work can be erased at any time after its end, but remembering all of it would take unbounded memory. So an event
//! about unknown work is accepted if the version that it names could be that of work which has been forgotten.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;

use checkrein_events::{Envelope, Name, Position};

use crate::erasure_state::ErasureState;

/// How many ends and finished erasures are remembered.
const SETTLED_MAX: usize = 4_096;

/// `Open` is what is kept of a piece of work only until it ends.
pub(super) struct Recent<Id, Open> {
    known: HashMap<Id, Remembered<Open>>,
    /// The latest ends and finished erasures, oldest first.
    settled: VecDeque<(Id, Position)>,
    /// The greatest version of any work that has been forgotten, or 0.
    forgotten_version: Position,
}

pub(super) struct Remembered<Open> {
    pub version: Position,
    /// `None` for an operator's work, and for work that was forgotten before its erasure began.
    pub agent: Option<Name>,
    pub open: Option<Open>,
    pub erasure: ErasureState,
    /// The position of its latest entry in [`Recent::settled`], or 0 while it must not be forgotten.
    settled_at: Position,
}

impl<Id, Open> Default for Recent<Id, Open> {
    fn default() -> Self {
        Self { known: HashMap::new(), settled: VecDeque::new(), forgotten_version: 0 }
    }
}

impl<Id: Copy + Eq + Hash, Open> Recent<Id, Open> {
    pub fn get(&mut self, id: Id) -> Option<&mut Remembered<Open>> {
        self.known.get_mut(&id)
    }

    pub fn forget_through(&mut self, position: Position) {
        self.forgotten_version = position;
    }

    pub fn has_forgotten_any(&self) -> bool {
        self.forgotten_version > 0
    }

    /// Whether an event about unknown work could be about forgotten work. If so, that work's next event will be too.
    pub fn accept_as_forgotten(&mut self, at: &Envelope) -> bool {
        let plausible = (1..=self.forgotten_version).contains(&at.previous_in_stream);
        if plausible {
            self.forgotten_version = at.position;
        }
        plausible
    }

    /// Returns false, and changes nothing, if the id is already known.
    pub fn begin(&mut self, id: Id, at: &Envelope, agent: Option<Name>, open: Open) -> bool {
        let new = !self.known.contains_key(&id);
        if new {
            self.known.insert(id, Remembered::new(at, agent, Some(open)));
        }
        new
    }

    /// Remembers work that has no end, until it has been quiet for long enough to be forgotten.
    pub fn keep_for_now(&mut self, id: Id, at: &Envelope, open: Open) {
        self.begin(id, at, None, open);
        self.settle(id, at);
    }

    /// Ends the work, if it is open.
    pub fn end(&mut self, id: Id, at: &Envelope) -> Option<Open> {
        let open = self.get(id)?.open.take()?;
        self.settle(id, at);
        Some(open)
    }

    /// Begins an erasure, which also ends the work.
    pub fn begin_erasure(&mut self, id: Id, at: &Envelope) -> Result<(), &'static str> {
        let began = self.known.contains_key(&id) || self.accept_as_forgotten(at);
        let work = self.known.entry(id).or_insert_with(|| Remembered::new(at, None, None));
        (work.open, work.settled_at) = (None, 0);
        work.erasure.begin()?;
        if began { Ok(()) } else { Err("it was erased, but never began") }
    }

    pub fn finish_erasure(&mut self, id: Id, at: &Envelope) -> Result<(), &'static str> {
        self.get(id).ok_or(ErasureState::NOT_UNDER_WAY)?.erasure.finish()?;
        self.settle(id, at);
        Ok(())
    }

    /// Lets the work be forgotten in its turn, and forgets the oldest if there are too many.
    fn settle(&mut self, id: Id, at: &Envelope) {
        if let Some(work) = self.get(id) {
            work.settled_at = at.position;
        }
        self.settled.push_back((id, at.position));
        if self.settled.len() > SETTLED_MAX
            && let Some((oldest, position)) = self.settled.pop_front()
            && let Some(work) = self.known.get(&oldest).filter(|it| it.settled_at == position)
        {
            self.forgotten_version = self.forgotten_version.max(work.version);
            self.known.remove(&oldest);
        }
    }
}

impl<Open> Remembered<Open> {
    fn new(at: &Envelope, agent: Option<Name>, open: Option<Open>) -> Self {
        Self { version: at.position, agent, open, erasure: ErasureState::NotBegun, settled_at: 0 }
    }
}
