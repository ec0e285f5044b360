//! What the play page may ask beyond the IOCALC calls. None of it changes how a season is played.

use super::{Game, Refusal, Visit, input};
use crate::protocol::NOT_UNDERSTOOD;
use crate::rules::{Dice, Doubt, Ending, parse};

/// Why the page will not play a command that the routes would accept.
pub(crate) enum NotUnderstood {
    Parts(Vec<Doubt>),
    NoOrder,
}

impl Game {
    /// How the sandbox's campaign ended, if it has.
    pub(crate) fn ending(&self, visit: &Visit) -> Option<&Ending> {
        self.store.peek(input::sandbox_id(visit).ok()?, visit.now)?.ending.as_ref()
    }

    /// A good command for the coming season. The sandbox is left as it was.
    pub(crate) fn hint(&self, visit: &Visit, seed: Option<&str>) -> Option<String> {
        let sandbox = self.store.peek(input::sandbox_id(visit).ok()?, visit.now)?;
        Some(sandbox.campaign.hint(Dice::new(seed.unwrap_or(&sandbox.seed))).to_string())
    }

    /// Logs and returns what is not understood in `command`, if anything.
    ///
    /// Text that the game refuses outright gives `None`, because it may hold a secret and must not be quoted.
    pub(crate) fn turn_down_if_unclear(
        &mut self,
        visit: &Visit,
        command: &str,
    ) -> Result<Option<NotUnderstood>, Refusal> {
        let why = match input::command_text(command).map(|text| parse(&text)) {
            Ok(reading) if !reading.doubts.is_empty() => NotUnderstood::Parts(reading.doubts),
            Ok(reading) if reading.plan.tasks().is_empty() => NotUnderstood::NoOrder,
            _ => return Ok(None),
        };
        let sandbox = self.store.open(input::sandbox_id(visit)?, visit.now)?;
        sandbox.unclear_commands += 1;
        // A program sees only the page's panels. The count makes each such line differ from the one before.
        sandbox.note(format!("{} ({} so far).", NOT_UNDERSTOOD, sandbox.unclear_commands));
        Ok(Some(why))
    }
}
