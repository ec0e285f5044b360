//! Whether one key is an operator's. The auditor's own rules judge the events that say so.

use checkrein_events::{Event, PublicKey};

pub(super) struct OperatorStatus {
    key: PublicKey,
    pub is_operator: bool,
}

impl OperatorStatus {
    pub fn new(key: PublicKey) -> Self {
        Self { key, is_operator: false }
    }

    pub fn see(&mut self, event: &Event) {
        let (key, is_operator) = match event {
            Event::OperatorAdded(event) => (event.key, true),
            Event::OperatorEndorsed(event) => (event.key, true),
            Event::LogRestored(event) => (event.key, true),
            Event::OperatorRevoked(event) => (event.key, false),
            Event::RevocationCarried(event) => (event.key, false),
            _ => return,
        };
        if key == self.key {
            self.is_operator = is_operator;
        }
    }
}
