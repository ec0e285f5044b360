//! An adapter that acts on nothing, for trying Checkrein out and for measuring it.
//!
//! Its action `echo` returns its `payload` at once, and `wait` runs until it is stopped.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use checkrein_events::event::Outcome;
use checkrein_events::{Error, Result};
use tokio::sync::Notify;

use crate::{
    Account, Adapter, Connection, Fields, Observation, Output, Prepared, Profile, Reply, Settings,
    Step, Turn, Work,
};

/// The `noop` adapter. `echo` returns its `payload` at once, and `wait` runs until it is stopped.
#[derive(Debug, Clone, Copy, Default)]
pub struct NoopAdapter;

#[async_trait(?Send)]
impl Adapter for NoopAdapter {
    fn profile(&self) -> Profile {
        Profile {
            remote: false,
            ..Profile::new("noop", &["echo", "wait"])
                .about("Steps that do nothing, for trying things out. It needs no settings.")
        }
    }

    fn enroll(&self, settings: Settings) -> Result<Settings> {
        match settings.keys().next() {
            Some(name) => Err(Error::not_one_of("unknown_setting", "setting", name, [])),
            None => Ok(settings),
        }
    }

    async fn prepare(&self, _: &Settings, step: Step) -> Result<Prepared> {
        Fields::new(&step.arguments, if step.capability == *"echo" { &["payload"] } else { &[] })?;
        Ok(Prepared { arguments: step.arguments, program: None })
    }

    async fn open(&self, _: Account) -> Result<Rc<dyn Connection>> {
        Ok(Rc::new(Noop::default()))
    }
}

#[derive(Default)]
struct Noop {
    waiting: Cell<bool>,
    stopped: Notify,
}

#[async_trait(?Send)]
impl Connection for Noop {
    async fn send(&self, turn: &Turn, _: &dyn Output) -> Reply {
        if turn.capability == *"echo" {
            let result = turn.arguments.get("payload").cloned();
            return Reply { result, ..Reply::new(Outcome::Succeeded, "echoed") };
        }
        self.waiting.set(true);
        self.stopped.notified().await;
        self.waiting.set(false);
        Reply::new(Outcome::Interrupted, "the wait was ended")
    }

    async fn stop(&self, _: Work) {
        self.stopped.notify_waiters();
    }

    async fn observe(&self, _: Work) -> Observation {
        if self.waiting.get() {
            return Observation::Active("it is still waiting".into());
        }
        Observation::Ceased { evidence: "nothing is waiting".into(), age: Duration::ZERO }
    }
}
