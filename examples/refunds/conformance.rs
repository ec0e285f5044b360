//! The refund effect, held to the adapter's contract.

use std::time::Duration;

use checkrein::adapters::{Adapter, Settings};
use checkrein::testing::{Case, Rig, check_adapter};
use serde_json::{Value, json};

use super::bank::{Bank, Mishap, State};

impl Rig for Bank {
    fn adapter(&self) -> impl Adapter + 'static {
        super::refund::effect(&self.url)
    }

    fn settings(&self) -> Settings {
        Settings::new()
    }

    fn step(&self) -> Value {
        json!({ "action": "refund", "customer": "ada", "cents": 100 })
    }

    async fn effects(&self) -> usize {
        self.count(State::Paid)
    }

    async fn is_active(&self) -> bool {
        self.count(State::Pending) > 0
    }

    async fn release(&self) {
        self.clear_pending();
    }

    fn stop_patience(&self) -> Duration {
        Duration::from_millis(300)
    }
}

async fn stage(case: Case) -> Option<Bank> {
    let bank = Bank::start().unwrap();
    match case {
        Case::Works => {}
        Case::Declines => bank.on_next_request(Mishap::Decline),
        Case::LosesReply => bank.on_next_request(Mishap::LoseReply),
        Case::LosesRequest => bank.on_next_request(Mishap::LoseRequest),
        Case::Lingers | Case::OutlivesRuntime => bank.on_next_request(Mishap::Hold),
        _ => return None,
    }
    Some(bank)
}

#[test]
fn the_refund_effect_conforms() {
    let found = actix::System::new().block_on(check_adapter(stage));
    found.assert_ok();
    assert_eq!(found.checked.len(), 6);
}
