//! The actions that a grant or an open mission admits.

use std::collections::BTreeSet;

use checkrein_events::{Action, Name, visible};

/// A runtime allows no more programs than this.
const PATTERNS_MAX: usize = 1_000;

/// Sets, because a log may hold lists long enough to make searching them for every step take hours.
pub(super) struct Scope {
    pub capabilities: BTreeSet<Name>,
    programs: Option<BTreeSet<String>>,
    /// Those of the programs that may be patterns for requests.
    patterns: Vec<String>,
}

impl Scope {
    pub fn new(capabilities: Vec<Name>, programs: Option<Vec<String>>) -> Self {
        let patterns = programs.iter().flatten().filter(|it| it.contains(" /"));
        let patterns = patterns.take(PATTERNS_MAX).cloned().collect();
        let programs = programs.map(BTreeSet::from_iter);
        Self { capabilities: BTreeSet::from_iter(capabilities), programs, patterns }
    }

    pub fn admits(&self, action: &Action) -> bool {
        self.capabilities.contains(&action.capability)
            && match (&self.programs, &action.program) {
                (Some(programs), Some(program)) => {
                    programs.contains(program)
                        || self.patterns.iter().any(|it| action.is_admitted_by(it))
                }
                _ => true,
            }
    }
}

/// An action as a message shows it.
pub(super) fn describe(Action { capability, program }: &Action) -> String {
    match program {
        Some(program) => format!("`{capability}` of `{:.200}`", visible(program)),
        None => format!("`{capability}`"),
    }
}
