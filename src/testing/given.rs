//! Given, when and then, for an actor's rules. It needs no runtime.

use checkrein_actors::{Decision, HostActor};
use checkrein_events::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Begins a test of the actor `id` that has had `events`.
///
/// Events and states go through JSON, as they do in the log, so a type that does not survive that fails the test.
#[track_caller]
pub fn given<A: HostActor>(id: &str, events: impl IntoIterator<Item = A::Event>) -> Given<A> {
    Given { id: id.into(), state: after(A::default(), &Vec::from_iter(events)) }
}

#[track_caller]
fn json(value: &impl Serialize) -> Value {
    serde_json::to_value(value).expect("it can be written as JSON")
}

#[track_caller]
fn stored<T: Serialize + DeserializeOwned>(value: &T) -> T {
    serde_json::from_value(json(value)).expect("it can be read back from its JSON")
}

#[track_caller]
fn after<A: HostActor>(mut state: A, events: &[A::Event]) -> A {
    for event in events {
        state.apply(&stored(event));
    }
    stored(&state)
}

/// An actor with a history.
#[must_use = "nothing is checked until `then`"]
pub struct Given<A> {
    id: String,
    state: A,
}

impl<A: HostActor> Given<A> {
    /// Has it decide on `command`.
    pub fn when(self, command: A::Command) -> When<A> {
        When { decided: self.state.decide(&self.id, command), state: self.state }
    }
}

/// An actor that has decided. Each method panics unless the decision is the one that it names.
#[must_use = "nothing is checked until `then`"]
pub struct When<A: HostActor> {
    state: A,
    decided: Result<Decision<A::Event>>,
}

impl<A: HostActor> When<A> {
    /// It records exactly `events`, and proposes nothing. The answer is the state after them.
    #[track_caller]
    pub fn then(self, events: impl IntoIterator<Item = A::Event>) -> A {
        self.decides(Decision::record(events))
    }

    /// It records exactly `events`, and proposes `mission`. The answer is the state after them.
    #[track_caller]
    pub fn then_proposes(self, events: impl IntoIterator<Item = A::Event>, mission: Value) -> A {
        self.decides(Decision::record(events).and_propose(mission))
    }

    /// It refuses the command with this `code`.
    #[track_caller]
    pub fn then_refuses(self, code: &str) {
        match self.decided {
            Ok(decided) => panic!("it was not refused, and recorded {}", json(&decided.events)),
            Err(error) => assert_eq!(error.code, code, "it was refused because {error}"),
        }
    }

    #[track_caller]
    fn decides(self, expected: Decision<A::Event>) -> A {
        let decided = match self.decided {
            Ok(decided) => decided,
            Err(error) => panic!("it was refused with `{}`: {error}", error.code),
        };
        assert_eq!(json(&decided.events), json(&expected.events), "it recorded other events");
        assert_eq!(decided.mission, expected.mission, "it proposed something else");
        after(self.state, &decided.events)
    }
}
