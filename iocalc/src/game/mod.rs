//! The game as its players meet it: sandboxes, and the JSON answer to each call.

mod bracket;
mod contest;
mod explain;
mod input;
mod manifest;
mod page_calls;
mod records;
mod refusal;
mod report;
mod sandbox;
mod state;
mod store;
mod trial;

use jiff::Timestamp;
use serde_json::Value;

pub(crate) use page_calls::NotUnderstood;
pub use refusal::Refusal;
pub use store::Limits;

use crate::protocol::{Call, Transport};
use sandbox::Sandbox;
use store::Store;

/// The seed of a sandbox or trial that was given none.
const DEFAULT_SEED: &str = "checkrein";
/// The sandbox of a visit that names none.
const DEFAULT_SANDBOX: &str = "default";

/// Every sandbox of one game. The play page's help has the rules of a season.
///
/// # Seeds and modes
///
/// The seed is `checkrein` until a command or a resolve gives another. A new one does not restart the game, or change a
/// move that the rival has already chosen. The command that is pending when season 1 resolves fixes the mode. Under
/// `agent_trials`, marauders attack both villages every third season, with 20 + 3 × the season, up to 160.
///
/// # Trials
///
/// A trial plays two different built-in agents under `agent_trials`, from the sandbox's scenario and with its own seed.
///
/// | Agent id | How it plays | Its name in the bracket |
/// |---|---|---|
/// | `iocalc-agent-NNNN` | It scouts, guards, and invests in what is cheapest for its worth | `compounder-agent` |
/// | `iocalc-runner-NNNN` | As the rival does: it grows more slowly, and raids weak walls where it may | `compounder-heuristic` |
/// | `iocalc-guide-NNNN` | By a fixed rota for each time of year | `balanced-scripted` |
/// | `iocalc-referee-NNNN` | As the advisor does: it harvests, and repairs or cuts wood | |
///
/// The digits vary the whims of the first two. Each trial also plays the bracket, in which the first three duel one
/// another, with 3 points for a win and 1 for a draw.
///
/// | The bracket's metric | Meaning |
/// |---|---|
/// | `scoreMargin` | Points for, less points against |
/// | `completionTempo` | Points for each season |
/// | `completionCount` | Seasons in which the score rose |
/// | `repeatRate` | The share of seasons that repeated the previous orders |
/// | `energyShortfall` | Food and firewood that were needed and missing |
/// | `damageLeak` | Wall lost to attacks that broke through |
/// | `fallbackCount` | Seasons in which no order could be carried out |
/// | `policyStability` | The share of seasons with hunger, a breach or ruin: `stable` up to 10%, `watch` up to 30%, and else `unstable` |
///
/// # Records
///
/// The `boundary`, `audit`, `agents`, `loopVerifier` and `gameTheoryPattern` records describe play and never affect it.
/// The log and the history keep their latest 100 entries, and the ledger begins a new volume after 1,000.
#[derive(Debug, Default)]
pub struct Game {
    store: Store,
}

/// Where, how and when a call arrives. Only the scenario bears on play.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Visit {
    /// The sandbox, or the one named `default`.
    pub sandbox: Option<String>,
    /// The scenario to start from, if the sandbox has had no command and no season.
    pub scenario: Option<String>,
    /// What carried the call.
    pub transport: Transport,
    /// The time, for records and for the expiry of idle sandboxes.
    pub now: Timestamp,
}

impl Game {
    /// A game with no sandboxes yet.
    pub fn new(limits: Limits) -> Self {
        Self { store: Store::new(limits) }
    }

    /// Answers a call in the JSON shape of its HTTP route. A refused call changes no play.
    pub fn answer(&mut self, visit: &Visit, call: &Call) -> Result<Value, Refusal> {
        let id = input::sandbox_id(visit)?;
        let scenario = input::check(visit, call).inspect_err(|_| {
            if call.changes_game() {
                self.store.note_refusal(id, visit);
            }
        })?;
        match call {
            Call::Manifest => Ok(manifest::manifest(self.store.limits())),
            Call::Capabilities => Ok(manifest::capabilities()),
            Call::Ledger => Ok(match self.store.peek(id, visit.now) {
                Some(sandbox) => sandbox.ledger_view(scenario, visit.now),
                None => Sandbox::new(id).ledger_view(scenario, visit.now),
            }),
            Call::Command(command) => {
                Ok(self.store.open(id, visit.now)?.submit(visit, command, scenario))
            }
            Call::Resolve { seed } => {
                self.within(id, visit, scenario, |sandbox| sandbox.resolve(visit, seed.as_deref()))
            }
            Call::Trial(trial) => {
                self.within(id, visit, scenario, |sandbox| trial::run(sandbox, visit, trial))
            }
            Call::State => self.within(id, visit, scenario, |sandbox| state::state(sandbox, visit)),
            Call::Report => {
                self.within(id, visit, scenario, |sandbox| report::report(sandbox, visit))
            }
            Call::Log => self.within(id, visit, scenario, |sandbox| report::log(sandbox, visit)),
            Call::MatchHistory => {
                self.within(id, visit, scenario, |sandbox| report::history(sandbox, visit))
            }
        }
    }

    fn within(
        &mut self,
        id: &str,
        visit: &Visit,
        scenario: Option<&'static crate::Scenario>,
        answer: impl FnOnce(&mut Sandbox) -> Value,
    ) -> Result<Value, Refusal> {
        let sandbox = self.store.open(id, visit.now)?;
        sandbox.choose(scenario);
        Ok(answer(sandbox))
    }
}
