//! What a service writes to define an actor of its own, and the same with its types hidden, so that the runtime is compiled once.

use std::any::Any;

use checkrein_events::{Error, Event, Name, Record, Result, visible};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::input::at_most;
use crate::limits::ACTOR_ID_BYTES_MAX;

/// The state of one event-sourced actor of yours, and its rules. Each id has a state of its own, which begins as the default.
///
/// The methods run on the runtime's thread. They must not block, and must go by nothing but their arguments: put the time
/// in the command if you need it. A panic restarts the actor, and records nothing.
pub trait HostActor: Default + Clone + Serialize + DeserializeOwned + Send + 'static {
    /// What the log and the operators call it, such as `wallet`. It must be a valid [`Name`].
    const KIND: &'static str;
    /// The version that new events are written in. Raise it when an old event would no longer be read rightly, and
    /// [`upgrade`](Self::upgrade) the old ones.
    const EVENT_VERSION: u32 = 1;
    /// Raise this when the state's fields or `apply` change. Older snapshots are then ignored, and the events are replayed.
    const STATE_VERSION: u32 = 1;

    /// What it can be asked to do. A retry under the same key must serialize the same.
    type Command: Serialize + Send + 'static;
    /// What can have happened to it.
    type Event: Serialize + DeserializeOwned;

    /// Decides what `command` leads to for the actor `id`. An error goes to the caller, and nothing is recorded.
    fn decide(&self, id: &str, command: Self::Command) -> Result<Decision<Self::Event>>;

    /// Takes in one event. It cannot refuse, since the event has happened.
    fn apply(&mut self, event: &Self::Event);

    /// Reads an event that was written in an earlier `version`.
    fn upgrade(version: u32, _event: Value) -> Result<Self::Event> {
        let message = format!("`{}` cannot read its events of version {version}", Self::KIND);
        Err(Error::failed("actor_unreadable", message, "Implement `HostActor::upgrade`."))
    }
}

/// What a command leads to. All of it is recorded in one commit, or none of it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Decision<E> {
    /// The events, in order.
    pub events: Vec<E>,
    /// A mission to propose, with the fields of a mission file.
    pub mission: Option<Value>,
}

impl<E> Decision<E> {
    /// Records `events`. With none, nothing is recorded, and the command's key stays unused.
    pub fn record(events: impl IntoIterator<Item = E>) -> Self {
        Self { events: events.into_iter().collect(), mission: None }
    }

    /// Also proposes `mission`, in the name of whoever sent the command. If that is refused, so is the command.
    pub fn and_propose(self, mission: Value) -> Self {
        Self { mission: Some(mission), ..self }
    }
}

fn unreadable(kind: &str, why: impl std::fmt::Display) -> Error {
    let message =
        format!("an event of `{kind}` cannot be read: {:.300}", visible(&why.to_string()));
    let hint = "Run the release of your service that wrote it or a later one. If its events have changed, raise `EVENT_VERSION` and implement `upgrade`.";
    Error::failed("actor_unreadable", message, hint)
}

fn read_event<A: HostActor>(version: u32, json: &str) -> Result<A::Event> {
    let unreadable = |error| unreadable(A::KIND, error);
    match version.cmp(&A::EVENT_VERSION) {
        std::cmp::Ordering::Equal => serde_json::from_str(json).map_err(unreadable),
        std::cmp::Ordering::Less => {
            A::upgrade(version, serde_json::from_str(json).map_err(unreadable)?)
        }
        std::cmp::Ordering::Greater => {
            Err(self::unreadable(A::KIND, format_args!("it is of the later version {version}")))
        }
    }
}

/// The id and the event in `record`, if that is an event of an actor of kind `A` and has not been erased.
///
/// It is for a [`Projection`](crate::Projection) or a [`Subscription`](crate::Subscription).
pub fn event_in<A: HostActor>(record: &Record) -> Result<Option<(&str, A::Event)>> {
    let Event::ActorEvent(event) = &record.event else { return Ok(None) };
    let json = (event.kind == *A::KIND).then(|| record.open_content::<String>()).flatten();
    json.map(|json| Ok((&*event.id, read_event::<A>(event.version, &json)?))).transpose()
}

pub(crate) fn unwritable(what: &str, error: serde_json::Error) -> Error {
    Error::input(
        "bad_json",
        format!("the {what} cannot be written as JSON: {error}"),
        "Change its type, or how it is serialized.",
    )
}

pub(crate) fn check_id(id: &str) -> Result<()> {
    at_most("bytes in an actor's id", id.len(), ACTOR_ID_BYTES_MAX)?;
    if id.is_empty() || visible(id) != id {
        let message =
            format!("`{}` is empty, or has a character that cannot be shown", visible(id));
        return Err(Error::input(
            "bad_actor_id",
            message,
            "An actor's id is a line of plain text.",
        ));
    }
    Ok(())
}

/// The state of any kind of actor.
pub(crate) trait State: Any + Send {
    /// The events are given as JSON.
    fn decide(&self, id: &str, command: Box<dyn Any + Send>) -> Result<Decision<String>>;
    fn apply(&mut self, version: u32, event: &str) -> Result<()>;
    fn json(&self) -> Result<String>;
    fn duplicate(&self) -> Box<dyn State>;
}

impl<A: HostActor> State for A {
    fn decide(&self, id: &str, command: Box<dyn Any + Send>) -> Result<Decision<String>> {
        let command = command.downcast().map_err(|_| not_registered(A::KIND))?;
        let Decision { events, mission } = HostActor::decide(self, id, *command)?;
        let events = events.iter().map(serde_json::to_string).collect::<Result<_, _>>();
        Ok(Decision { events: events.map_err(|error| unwritable("event", error))?, mission })
    }

    fn apply(&mut self, version: u32, event: &str) -> Result<()> {
        read_event::<A>(version, event).map(|event| HostActor::apply(self, &event))
    }

    fn json(&self) -> Result<String> {
        serde_json::to_string(self).map_err(|error| unwritable("state", error))
    }

    fn duplicate(&self) -> Box<dyn State> {
        Box::new(self.clone())
    }
}

pub(crate) fn typed<A: HostActor>(state: Box<dyn State>) -> Result<A> {
    (state as Box<dyn Any>).downcast().map(|state| *state).map_err(|_| not_registered(A::KIND))
}

pub(crate) fn not_registered(kind: &str) -> Error {
    let message =
        format!("this runtime was not built with that type for the actors of kind `{kind}`");
    Error::input("unknown_actor_kind", message, "Register it with `Builder::actor`.")
}

/// A kind of actor.
#[derive(Clone)]
pub(crate) struct Behaviour {
    pub kind: Name,
    pub event_version: u32,
    pub state_version: u32,
    pub blank: fn() -> Box<dyn State>,
    pub restore: fn(&str) -> Option<Box<dyn State>>,
}

impl Behaviour {
    pub fn of<A: HostActor>() -> Result<Self> {
        let kind: Name = A::KIND.parse()?;
        // The tree shows the runtime's own actors under these.
        if kind != *A::KIND || ["turn", "browser"].contains(&A::KIND) {
            let message = format!("`{}` cannot be the kind of an actor", A::KIND);
            return Err(Error::input(
                "bad_actor_kind",
                message,
                "Choose another name, in lower case.",
            ));
        }
        Ok(Self {
            kind,
            event_version: A::EVENT_VERSION,
            state_version: A::STATE_VERSION,
            blank: || Box::new(A::default()),
            restore: |json| Some(Box::new(serde_json::from_str::<A>(json).ok()?)),
        })
    }
}
