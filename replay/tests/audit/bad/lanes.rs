//! Bad logs about lanes, and about rest that is seen late.

use checkrein_events::event::*;
use checkrein_replay::Rule;

use super::Case;
use crate::builder::*;

pub const CASES: &[Case] = &[
    (Rule::Lease, "two holders of a lane", |log| {
        log.running_in("a");
        Some(log.running_in("a"))
    }),
    (Rule::Lease, "a lane of an account that is held", |log| {
        log.running(fixed(1));
        Some(log.running_in("a"))
    }),
    (Rule::Lease, "an account with a lane that is held", |log| {
        log.running_in("a");
        Some(log.running(fixed(1)))
    }),
    (Rule::Lease, "a change of lane", |log| {
        let mission = log.running_in("a");
        log.add(LaneChosen { mission, lane: "b".into() });
        Some(mission)
    }),
    (Rule::Lease, "a lane with no start", |log| {
        let mission = log.propose(fixed(1), |_| {});
        log.approve(mission, |_| {});
        log.add(LaneChosen { mission, lane: "a".into() });
        log.operator(DispatchStopped);
        None
    }),
    (Rule::LeaseOrder, "a jumped queue in a lane", |log| {
        log.queued_in("a");
        Some(log.running_in("a"))
    }),
    (Rule::LeaseOrder, "a lane before the whole account's turn", |log| {
        log.queued(fixed(1));
        Some(log.running_in("a"))
    }),
    (Rule::Quarantine, "a turn in a quarantined lane", |log| {
        log.quarantined_in("a");
        let mission = log.running_in("a");
        log.intend(mission, 1);
        Some(mission)
    }),
    (Rule::Quarantine, "a turn on the whole of an account with a quarantined lane", |log| {
        log.quarantined_in("a");
        let mission = log.running(fixed(1));
        log.intend(mission, 1);
        Some(mission)
    }),
    (Rule::Quarantine, "a turn in a lane of a quarantined account", |log| {
        log.quarantined(Outcome::Unknown, Cessation::Unknown);
        let mission = log.running_in("a");
        log.intend(mission, 1);
        Some(mission)
    }),
    (Rule::Reconciliation, "a lane that is lifted on another's rest", |log| {
        let ((other, _), (mission, position)) = (log.quarantined_in("a"), log.quarantined_in("b"));
        log.add(RestObserved { account: shell(), mission: other });
        log.push(log.reconciliation(mission, position, false));
        Some(mission)
    }),
    (Rule::Cessation, "rest with no quarantine", |log| {
        let mission = log.succeeded(1);
        log.add(RestObserved { account: shell(), mission });
        Some(mission)
    }),
    (Rule::Cessation, "rest that is seen from another node", |log| {
        let (mission, _) = log.quarantined_in("a");
        log.chain.epoch += 1;
        log.add(WriterStarted { version: "0.1.0".into(), node: Some("other".into()) });
        log.add(RestObserved { account: shell(), mission });
        Some(mission)
    }),
];
