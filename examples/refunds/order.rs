//! An order, which is never refunded more than it was charged.

use checkrein::host::{Decision, HostActor};
use checkrein::{Error, Result, effect};
use serde::{Deserialize, Serialize};

use super::refund::Refund;

#[derive(Default, Clone, Serialize, Deserialize)]
pub struct Order {
    customer: Option<String>,
    refundable: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Command {
    Charge { customer: String, cents: u64 },
    Refund { cents: u64 },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    Charged { customer: String, cents: u64 },
    RefundAsked { cents: u64 },
}

impl HostActor for Order {
    const KIND: &'static str = "order";
    type Command = Command;
    type Event = Event;

    fn decide(&self, id: &str, command: Command) -> Result<Decision<Event>> {
        match (command, self.customer.clone()) {
            (Command::Charge { customer, cents }, None) => {
                Ok(Decision::record([Event::Charged { customer, cents }]))
            }
            (Command::Charge { .. }, Some(_)) => {
                Err(Error::refused("charged", format!("{id} has been charged"), "Use a new order."))
            }
            (Command::Refund { cents }, Some(customer)) if cents <= self.refundable => {
                let refund = effect::mission("refund", &Refund { customer, cents })?;
                Ok(Decision::record([Event::RefundAsked { cents }]).and_propose(refund))
            }
            (Command::Refund { .. }, _) => {
                let message = format!("{id} has {} cents left to refund", self.refundable);
                Err(Error::refused("too_much", message, "Ask for less."))
            }
        }
    }

    fn apply(&mut self, event: &Event) {
        match event {
            Event::Charged { customer, cents } => {
                (self.customer, self.refundable) = (Some(customer.clone()), *cents);
            }
            Event::RefundAsked { cents } => self.refundable -= cents,
        }
    }
}

#[test]
fn an_order_is_refunded_up_to_what_it_was_charged() {
    use checkrein::testing::given;
    let charged = || Event::Charged { customer: "ada".into(), cents: 500 };
    let refund = effect::mission("refund", &Refund { customer: "ada".into(), cents: 300 }).unwrap();
    given::<Order>("A-1", [charged()])
        .when(Command::Refund { cents: 300 })
        .then_proposes([Event::RefundAsked { cents: 300 }], refund);
    given::<Order>("A-1", [charged(), Event::RefundAsked { cents: 300 }])
        .when(Command::Refund { cents: 300 })
        .then_refuses("too_much");
}
