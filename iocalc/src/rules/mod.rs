//! The rules of play: pure functions of seed, state and command, in integer arithmetic.

mod campaign;
mod combat;
mod ending;
mod fortune;
mod goods;
mod happening;
mod order;
mod parse;
mod policy;
mod scenario;
mod settlement;
mod steward;
#[cfg(test)]
mod tests;
mod upkeep;
mod words;
mod work;
mod world;

pub use campaign::Campaign;
pub use combat::{defence, next_wave, raid_strength};
pub use ending::{CAMPAIGN_SEASONS, Ending, Verdict};
pub use fortune::{Dice, Quarter};
pub use goods::{Building, Resource};
pub use happening::Happening;
pub use order::{ORDERS_MAX, Order, Plan, Stance};
pub use parse::{Doubt, parse};
pub use policy::Policy;
pub use scenario::{Scenario, scenarios};
pub use settlement::Settlement;
pub use work::effect;
pub use world::{Outcome, Turn, World};
