//! Whole steps and stops, on a page that is scripted.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use checkrein_events::event::Outcome;
use checkrein_events::{MissionId, Name, OsEntropy, Result, Timestamp};
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::{npc, setup, sight};
use crate::rs::client::Client;
use crate::rs::connection::Character;
use crate::{Channel, Connection, Observation, Output, Reply, Spot, Tab, Turn, Work};

/// How the character differs from one at rest, given the number of the look and how many orders have left.
type Script = fn(u32, usize) -> Value;

struct Page {
    script: Script,
    looks: Cell<u32>,
    orders: RefCell<Vec<Value>>,
    /// Told when an order is on its way, and has not yet left.
    ordering: Notify,
}

#[async_trait(?Send)]
impl Tab for Page {
    async fn call(&self, _: &'static str, order: Value, _: Duration) -> Result<Value> {
        if order["call"] != "look" {
            self.ordering.notify_one();
            tokio::task::yield_now().await;
            self.orders.borrow_mut().push(order["call"].clone());
            return Ok(json!(true));
        }
        let nth = self.looks.replace(self.looks.get() + 1);
        let mut seen = json!(sight(json!({"npcs": [npc(1, "Rat", 11, None)], "hit_npcs": []})));
        (seen["pulse"], seen["methods"]) = (json!(nth), json!(["walkTo", "interactNpc"]));
        let changes = (self.script)(nth, self.orders.borrow().len());
        seen.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        Ok(seen)
    }

    async fn texts(&self, _: &[&str]) -> Result<Vec<String>> {
        unreachable!()
    }

    async fn fill(&self, _: &str, _: &str) -> Result<()> {
        unreachable!()
    }

    async fn aim(&self, _: &str) -> Result<Spot> {
        unreachable!()
    }

    async fn click(&self, _: Spot, _: Duration) -> Result<()> {
        unreachable!()
    }

    async fn screenshot(&self) -> Result<Vec<u8>> {
        unreachable!()
    }

    async fn ended(&self) -> String {
        unreachable!()
    }
}

#[async_trait(?Send)]
impl Output for Page {
    async fn write(&self, _: Channel, _: &[u8]) {}
}

struct Trial {
    page: Rc<Page>,
    character: Character,
    work: Work,
}

impl Trial {
    fn new(script: Script) -> Self {
        let (looks, orders, ordering) = Default::default();
        let page = Rc::new(Page { script, looks, orders, ordering });
        let character = Character::new(Client::new(page.clone()), setup(&[]).unwrap());
        let mission = MissionId::after(None, Timestamp(0), &OsEntropy);
        Self { page, character, work: Work { mission, turn: None } }
    }

    async fn step(&self, action: &'static str, arguments: Value) -> Reply {
        let turn = Turn {
            receipt: self.work.mission.receipt(1),
            mission: self.work.mission,
            capability: Name::literal(action),
            arguments: arguments.as_object().unwrap().clone(),
            environment: None,
            time_left: None,
            cell: None,
            service: None,
            is_attached: false,
        };
        self.character.check(&turn).await.unwrap();
        self.character.send(&turn, &*self.page).await
    }
}

#[actix_rt::test]
async fn a_breach_before_any_order_is_not_sent_only_if_the_first_sight_shows_nothing_to_halt() {
    let cases: [(Script, _); 6] = [
        (|_, _| json!({"health": 1}), Outcome::NotSent),
        (|_, _| json!({"health": 1, "facing": 1}), Outcome::Failed),
        (|_, _| json!({"health": 1, "route": 1}), Outcome::Failed),
        (|nth, _| json!({"health": if nth < 3 { 10 } else { 1 }}), Outcome::Failed),
        (|_, _| json!({"pulse": 0}), Outcome::Unknown),
        (|_, _| json!({"in_game": false, "tile": null}), Outcome::Unknown),
    ];
    for (script, outcome) in cases {
        let trial = Trial::new(script);
        let reply = trial.step("idle", json!({})).await;
        assert_eq!((reply.outcome, reply.breach), (outcome, true), "{reply:?}");
        assert!(trial.page.orders.borrow().is_empty());
    }
}

#[actix_rt::test]
async fn an_order_that_is_on_its_way_does_not_leave_after_a_stop() {
    let trial = Trial::new(|_, _| json!({}));
    let stop = async {
        trial.page.ordering.notified().await;
        trial.character.stop(trial.work).await;
    };
    let (reply, ()) = tokio::join!(biased; trial.step("walk", json!({"to": [12, 10]})), stop);
    assert_eq!(reply.outcome, Outcome::Interrupted);
    assert!(trial.page.orders.borrow().is_empty());
}

#[actix_rt::test]
async fn the_first_breach_while_a_step_settles_is_reported_and_the_halting_goes_on() {
    let trial = Trial::new(|_, orders| match orders {
        0 => json!({}),
        1 => json!({"facing": 1, "hit_npcs": [1], "experience": 4}),
        2 => json!({"facing": 32_770}),
        _ => json!({"health": 1}),
    });
    let reply = trial.step("attack", json!({"npc": "Rat"})).await;
    assert_eq!((reply.outcome, reply.breach), (Outcome::Failed, true), "{reply:?}");
    assert!(reply.evidence.contains("`players` was breached"), "{reply:?}");
    assert_eq!(*trial.page.orders.borrow(), ["attack", "halt", "halt"]);
}

#[actix_rt::test]
async fn stopping_a_mission_that_only_observed_orders_nothing() {
    let trial = Trial::new(|_, _| json!({"facing": 1}));
    assert_eq!(trial.step("observe", json!({})).await.outcome, Outcome::Succeeded);
    trial.character.stop(trial.work).await;
    assert!(matches!(trial.character.observe(trial.work).await, Observation::Active(_)));
    let seen = trial.character.observe(trial.work).await;
    assert!(
        matches!(&seen, Observation::Ceased { evidence, .. } if evidence.contains("only readings")),
        "{seen:?}"
    );
    assert!(trial.page.orders.borrow().is_empty());
}
