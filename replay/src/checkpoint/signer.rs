//! Which keys are operators'. The auditor's own rules judge the events that say so.

use std::collections::HashSet;

use checkrein_events::{Event, PublicKey};

#[derive(Default)]
pub(super) struct Operators(HashSet<PublicKey>);

impl Operators {
    pub fn has(&self, key: PublicKey) -> bool {
        self.0.contains(&key)
    }

    pub fn see(&mut self, event: &Event) {
        match event {
            Event::OperatorAdded(event) => self.0.insert(event.key),
            Event::OperatorEndorsed(event) => self.0.insert(event.key),
            Event::LogRestored(event) => self.0.insert(event.key),
            Event::OperatorRevoked(event) => self.0.remove(&event.key),
            Event::RevocationCarried(event) => self.0.remove(&event.key),
            _ => false,
        };
    }
}
