//! A player's game against the built-in rival.

use super::fortune::Dice;
use super::order::Plan;
use super::policy::{Policy, Situation};
use super::scenario::Scenario;
use super::settlement::Settlement;
use super::world::{Outcome, World};
use crate::protocol::Mode;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Campaign {
    pub scenario: &'static Scenario,
    pub world: World,
    /// Fixed a season ahead, so that neither a command nor a new seed can make a scout's word false.
    rival_plan: Option<Plan>,
}

impl Campaign {
    pub fn new(scenario: &'static Scenario, mode: Mode) -> Self {
        // A trial compares two players, so they start alike.
        let rival = if mode == Mode::AgentTrials { scenario.home } else { scenario.rival };
        Self {
            scenario,
            world: World { mode, season: 0, sides: [scenario.home, rival] },
            rival_plan: None,
        }
    }

    pub fn home(&self) -> &Settlement {
        &self.world.sides[0]
    }

    pub fn rival(&self) -> &Settlement {
        &self.world.sides[1]
    }

    /// The rival's next move, if the player has earned a look at it.
    pub fn scouted_plan(&self) -> Option<&Plan> {
        self.rival_plan.as_ref().filter(|_| self.home().sees_next_move())
    }

    pub fn situation(&self) -> Situation<'_> {
        self.world.situation(0, self.scouted_plan())
    }

    /// What the strongest built-in player would order, knowing only what the player knows.
    pub fn hint(&self, dice: Dice) -> Plan {
        Policy::Compounder.plan(&self.situation(), dice)
    }

    pub fn play(&mut self, dice: Dice, plan: Plan) -> Outcome {
        let rival_plan = self.rival_plan.take().unwrap_or_else(|| self.plan_for_rival(dice));
        let outcome = self.world.play(dice, [plan, rival_plan]);
        self.rival_plan = Some(self.plan_for_rival(dice));
        outcome
    }

    fn plan_for_rival(&self, dice: Dice) -> Plan {
        let policy = Policy::Raider { aggression: self.scenario.aggression };
        policy.plan(&self.world.situation(1, None), dice.fork("rival"))
    }
}
