//! Bad logs about the host's actors.

use checkrein_events::event::*;
use checkrein_events::{ActorId, Subject};
use checkrein_replay::Rule;

use super::Case;
use crate::builder::*;

pub const CASES: &[Case] = &[
    (Rule::Actor, "a snapshot of nothing", |log| {
        log.actor_snapshot("A-1");
        None
    }),
    (Rule::Actor, "an event with no content", |log| {
        log.add(ActorEvent { kind: name("order"), id: "A-1".into(), version: 1, mission: None });
        None
    }),
    (Rule::Actor, "an event that claims an earlier mission", |log| {
        let [earlier, _] = [(); 2].map(|()| log.propose(fixed(1), |_| {}));
        log.actor_event("A-1", Some(earlier));
        None
    }),
    (Rule::Actor, "an event after the erasure", |log| {
        let first = log.actor_event("A-1", None);
        log.erase_actor("A-1", vec![first]);
        log.actor_event("A-1", None);
        None
    }),
    (Rule::StreamLink, "a second history for one actor", |log| {
        log.actor_event("A-1", None);
        log.versions.remove(&Subject::Actor(ActorId::of(&name("order"), "A-1")).stream());
        log.actor_event("A-1", None);
        None
    }),
    (Rule::StreamLink, "a history that the log lacks", |log| {
        log.versions.insert(Subject::Actor(ActorId::of(&name("order"), "A-1")).stream(), 1);
        log.actor_event("A-1", None);
        None
    }),
];
