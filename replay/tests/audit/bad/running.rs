//! Bad logs about leases and turns.

use checkrein_events::Shape;
use checkrein_events::event::*;
use checkrein_replay::Rule;

use super::Case;
use crate::builder::*;

pub const CASES: &[Case] = &[
    (Rule::Lifecycle, "started twice", |log| {
        let mission = log.running(fixed(1));
        log.start(mission);
        Some(mission)
    }),
    (Rule::Lifecycle, "started on another account", |log| {
        log.game();
        let mission = log.propose(fixed(1), |_| {});
        log.approve(mission, |_| {});
        log.add(MissionStarted { mission, account: name("game") });
        Some(mission)
    }),
    (Rule::Lifecycle, "a lease with no start", |log| {
        let mission = log.propose(fixed(1), |_| {});
        log.approve(mission, |_| {});
        log.add(LeaseTaken { mission });
        Some(mission)
    }),
    (Rule::Lifecycle, "a fixed mission suspended after a turn", |log| {
        let mission = log.running(fixed(2));
        log.turn(mission, 1, Outcome::Succeeded);
        log.add(MissionSuspended { mission });
        Some(mission)
    }),
    (Rule::Lifecycle, "a turn after the end", |log| {
        let mission = log.succeeded(1);
        log.intend(mission, 1);
        Some(mission)
    }),
    (Rule::Screening, "a turn for a blocked step", |log| {
        let mission = log.running(fixed(1));
        let screening = Screening { policy: "v1".into(), verdict: Ruling::Block, findings: vec![] };
        log.add(StepScreened {
            account: name("site"),
            mission: Some(mission),
            turn: Some(1),
            screening,
        });
        Some(mission)
    }),
    (Rule::Lease, "two holders", |log| {
        log.running(fixed(1));
        let mission = log.running(fixed(1));
        Some(mission)
    }),
    (Rule::Lease, "a turn while queued", |log| {
        let mission = log.queued(fixed(1));
        log.intend(mission, 1);
        Some(mission)
    }),
    (Rule::Lease, "a turn while suspended", |log| {
        let mission = log.running(open(2));
        log.add(MissionSuspended { mission });
        log.intend(mission, 1);
        Some(mission)
    }),
    (Rule::LeaseOrder, "a jumped queue", |log| {
        log.queued(fixed(1));
        let mission = log.running(fixed(1));
        Some(mission)
    }),
    (Rule::TurnOrder, "a turn sent again", |log| {
        let mission = log.running(open(2));
        log.turn(mission, 1, Outcome::Succeeded);
        log.intend(mission, 1);
        Some(mission)
    }),
    (Rule::TurnOrder, "a skipped number", |log| {
        let mission = log.running(open(2));
        log.intend(mission, 2);
        Some(mission)
    }),
    (Rule::TurnOrder, "two open turns", |log| {
        let mission = log.running(open(2));
        log.intend(mission, 1);
        log.intend(mission, 2);
        Some(mission)
    }),
    (Rule::TurnOrder, "a turn ended twice", |log| {
        let mission = log.running(open(2));
        log.turn(mission, 1, Outcome::Succeeded);
        log.outcome(mission, 1, Outcome::Failed);
        Some(mission)
    }),
    (Rule::TurnOrder, "the wrong turn ended", |log| {
        let mission = log.running(open(2));
        log.intend(mission, 1);
        log.outcome(mission, 2, Outcome::Failed);
        Some(mission)
    }),
    (Rule::TurnOrder, "suspended mid-turn", |log| {
        let mission = log.running(open(2));
        log.intend(mission, 1);
        log.add(MissionSuspended { mission });
        Some(mission)
    }),
    (Rule::TurnOrder, "ended mid-turn", |log| {
        let mission = log.running(open(2));
        log.intend(mission, 1);
        log.end(mission, Ending::Failed, None);
        Some(mission)
    }),
    (Rule::Budget, "a step too many", |log| {
        let mission = log.running(fixed(1));
        log.turn(mission, 1, Outcome::Succeeded);
        log.intend(mission, 2);
        Some(mission)
    }),
    (Rule::Budget, "a budget renewed by suspension", |log| {
        let mission = log.running(open(1));
        log.turn(mission, 1, Outcome::Succeeded);
        log.add(MissionSuspended { mission });
        log.start(mission);
        log.add(LeaseTaken { mission });
        log.intend(mission, 2);
        Some(mission)
    }),
    (Rule::Action, "another step", |log| {
        let mission = log.running(fixed(1));
        log.intend_with(mission, 1, |it| it.action.program = None);
        Some(mission)
    }),
    (Rule::Action, "a step after a failure", |log| {
        let mission = log.running(fixed(2));
        log.turn(mission, 1, Outcome::Failed);
        log.intend(mission, 2);
        Some(mission)
    }),
    (Rule::Action, "outside the bounds", |log| {
        let (capabilities, programs) = (vec![name("exec")], Some(vec![]));
        let mission = log.running(Shape::Open { turns: 1, capabilities, programs });
        log.intend(mission, 1);
        Some(mission)
    }),
    (Rule::ReliedOn, "a wrong grant version", |log| {
        let mission = log.running(fixed(1));
        log.intend_with(mission, 1, |it| it.relied_on.grant += 1);
        Some(mission)
    }),
    (Rule::ReliedOn, "a wrong mission version", |log| {
        let mission = log.running(fixed(1));
        log.intend_with(mission, 1, |it| it.relied_on.mission += 1);
        Some(mission)
    }),
    (Rule::ReliedOn, "a wrong stop version", |log| {
        let mission = log.running(fixed(1));
        log.intend_with(mission, 1, |it| it.relied_on.stop += 1);
        Some(mission)
    }),
    (Rule::ReliedOn, "a wrong dispatch version", |log| {
        let mission = log.running(fixed(1));
        log.intend_with(mission, 1, |it| it.relied_on.dispatch += 1);
        Some(mission)
    }),
    (Rule::Restart, "a lease from before", |log| {
        let mission = log.running(fixed(1));
        log.restart();
        log.intend(mission, 1);
        Some(mission)
    }),
    (Rule::Restart, "a queue from before", |log| {
        let mission = log.queued(fixed(1));
        log.restart();
        log.add(LeaseTaken { mission });
        Some(mission)
    }),
    (Rule::Restart, "an outcome from before", |log| {
        let mission = log.running(fixed(1));
        log.intend(mission, 1);
        log.restart();
        log.outcome(mission, 1, Outcome::NotSent);
        Some(mission)
    }),
];
