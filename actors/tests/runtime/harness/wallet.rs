//! An actor as a host would define one.

use checkrein_actors::{Decision, HostActor};
use checkrein_events::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Wallet {
    pub cents: i64,
    /// How many events this very value has been given, which leaves out those that a snapshot stood for.
    #[serde(skip)]
    pub applied: usize,
}

#[derive(Debug, Clone, Serialize)]
pub enum Order {
    /// One event for each amount. The balance may not end below zero.
    Add(Vec<i64>),
    /// Takes a cent, and proposes this mission.
    Spend(Value),
    Panic,
}

/// An amount that `apply` panics on.
pub const POISON: i64 = 666;

impl HostActor for Wallet {
    const KIND: &'static str = "wallet";
    type Command = Order;
    type Event = i64;

    fn decide(&self, _: &str, command: Order) -> Result<Decision<i64>> {
        let decision = match command {
            Order::Add(amounts) => Decision::record(amounts),
            Order::Spend(mission) => Decision::record([-1]).and_propose(mission),
            Order::Panic => std::panic::resume_unwind(Box::new("the order asks for a panic")),
        };
        match self.cents + decision.events.iter().sum::<i64>() {
            0.. => Ok(decision),
            _ => Err(Error::refused("overdrawn", "it has too little", "Add some.")),
        }
    }

    fn apply(&mut self, cents: &i64) {
        (self.cents, self.applied) = (self.cents + cents, self.applied + 1);
        if *cents == POISON {
            std::panic::resume_unwind(Box::new("the event asks for a panic"));
        }
    }
}
