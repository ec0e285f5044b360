//! Bad logs about writes through a gateway.

use checkrein_events::event::*;
use checkrein_replay::Rule;

use super::Case;
use crate::builder::*;

pub const CASES: &[Case] = &[
    (Rule::Lifecycle, "a write that no agent relayed", |log| {
        let mission = log.propose(fixed(1), |_| {});
        log.operator(MissionRelayed { mission, session: None });
        Some(mission)
    }),
    (Rule::Lifecycle, "an answer before the end", |log| {
        let mission = log.running(fixed(1));
        log.add(AnswerDelivered { mission });
        Some(mission)
    }),
];
