//! Collecting violations, without reporting one fault many times.

use std::collections::{HashMap, HashSet};

use checkrein_events::{Position, Subject};

use crate::subject::as_mission;
use crate::{Audit, Rule, Violation};

/// How often one lasting fault is reported.
const REPEATS_MAX: u32 = 10;
/// How many reported violations are remembered. Forgetting one only means that it may be reported again.
const REMEMBERED_MAX: usize = 65_536;

/// Reports a violation unless the condition holds. The message is built only when it is needed.
macro_rules! require {
    ($findings:expr, $holds:expr, $rule:ident, $($message:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            $findings.flag($crate::Rule::$rule, format!($($message)+));
        }
    };
}

/// Like [`require`], for a fault that persists, such as a revoked key in use, and would otherwise be reported for
/// every later mission.
macro_rules! require_lasting {
    ($findings:expr, $holds:expr, $rule:ident, $($message:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            $findings.flag_lasting($crate::Rule::$rule, format!($($message)+));
        }
    };
}
pub(crate) use {require, require_lasting};

#[derive(Default)]
pub(crate) struct Findings {
    pub listed: Vec<Violation>,
    pub total: u64,
    position: Position,
    subject: Option<Subject>,
    broken: HashSet<(Rule, Subject)>,
    repeats: HashMap<String, u32>,
}

impl Findings {
    /// Names the event that the next violations belong to.
    pub fn set_event(&mut self, position: Position, subject: Option<Subject>) {
        (self.position, self.subject) = (position, subject);
    }

    /// Reports a violation, unless its subject has broken the rule before.
    #[cold]
    pub fn flag(&mut self, rule: Rule, message: String) {
        if self.broken.len() >= REMEMBERED_MAX {
            self.broken.clear();
        }
        if self.subject.is_some_and(|subject| !self.broken.insert((rule, subject))) {
            return;
        }
        self.total += 1;
        if self.listed.len() < Audit::VIOLATIONS_MAX {
            let (position, mission) = (self.position, self.subject.and_then(as_mission));
            // A mission has a field of its own. Other work is named in the message.
            let message = match self.subject.filter(|_| mission.is_none()) {
                Some(subject) => format!("{subject}: {message}"),
                None => message,
            };
            self.listed.push(Violation { position, rule, mission, message });
        }
    }

    /// Reports the error in `checked`, if it has one.
    pub fn flag_error(&mut self, rule: Rule, checked: Result<(), &str>) {
        if let Err(message) = checked {
            self.flag(rule, message.into());
        }
    }

    /// Reports a lasting fault the first few times. Its message is what tells it from other faults.
    #[cold]
    pub fn flag_lasting(&mut self, rule: Rule, message: String) {
        if self.subject.is_some_and(|subject| self.broken.contains(&(rule, subject))) {
            return;
        }
        if self.repeats.len() >= REMEMBERED_MAX {
            self.repeats.clear();
        }
        let repeats = self.repeats.entry(message.clone()).or_default();
        if *repeats < REPEATS_MAX {
            *repeats += 1;
            self.flag(rule, message);
        }
    }
}
