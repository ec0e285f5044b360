//! The actors as an operator sees them.

use std::sync::atomic::Ordering;

use actix::{Actor, Context, Handler, Message};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::oneshot;

use super::{ActorName, Mailbox, Posted};

/// How an actor stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum ActorState {
    /// It takes messages.
    Running,
    /// It has failed, and its messages wait for its return.
    Restarting,
    /// It failed once too often, and will not be back.
    Failed,
}

/// One actor of the supervision tree.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ActorView {
    /// Its name, such as `journal` or `turn/site`.
    pub actor: String,
    /// The actor that restarts it. The root has none.
    pub parent: Option<String>,
    /// How it stands.
    pub state: ActorState,
    /// How many messages wait for it.
    pub mailbox: usize,
    /// How often it has been restarted since it was loaded.
    pub restarts: u32,
}

/// Asks an actor what it holds in memory.
#[derive(Message)]
#[rtype(result = "Value")]
pub(crate) struct Describe;

/// A mailbox, whichever actor it belongs to.
pub(crate) trait Member: std::any::Any {
    fn is_connected(&self) -> bool;
    fn view(&self, name: &ActorName) -> ActorView;
    fn describe(&self) -> oneshot::Receiver<Value>;
    fn crash(&self);
    /// A crash that spends no restart budget.
    fn restart(&self);
}

impl<A> Member for Mailbox<A>
where
    A: Actor<Context = Context<A>> + Handler<Posted<Describe>> + Handler<Posted<Crash>>,
{
    fn is_connected(&self) -> bool {
        self.connected()
    }

    fn view(&self, name: &ActorName) -> ActorView {
        let state = match (self.connected(), self.vitals.down.load(Ordering::Relaxed)) {
            (false, _) => ActorState::Failed,
            (true, true) => ActorState::Restarting,
            (true, false) => ActorState::Running,
        };
        ActorView {
            actor: name.to_string(),
            parent: (*name != ActorName::Supervisor).then(|| ActorName::Supervisor.to_string()),
            state,
            mailbox: self.depth(),
            restarts: self.vitals.restarts.load(Ordering::Relaxed),
        }
    }

    fn describe(&self) -> oneshot::Receiver<Value> {
        self.send::<Describe>(Describe)
    }

    fn crash(&self) {
        self.do_send::<Crash>(Crash);
    }

    fn restart(&self) {
        if !self.vitals.excused.swap(true, Ordering::Relaxed) {
            self.crash();
        }
    }
}

/// Makes an actor panic, to show that it comes back.
#[derive(Message)]
#[rtype(result = "()")]
pub(crate) struct Crash;
