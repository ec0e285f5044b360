//! Logs that break exactly one rule, with their last event.

mod authority;
mod erasure;
mod gateways;
mod host_actors;
mod keys;
mod lanes;
mod records;
mod refusals;
mod research;
mod running;
mod salvage;
mod sessions;
mod stopping;
mod task_missions;
mod tasks;
mod team;
mod tools;
mod work;

use checkrein_events::{MissionId, Record, visible};
use checkrein_replay::Rule;

use crate::builder::Log;

/// The rule, the fault, and a function that commits it and returns the mission at fault.
type Case = (Rule, &'static str, fn(&mut Log) -> Option<MissionId>);

fn cases() -> impl Iterator<Item = &'static Case> {
    [
        records::CASES,
        authority::CASES,
        keys::CASES,
        running::CASES,
        stopping::CASES,
        erasure::CASES,
        research::CASES,
        tools::CASES,
        sessions::CASES,
        tasks::CASES,
        task_missions::CASES,
        work::CASES,
        refusals::CASES,
        salvage::CASES,
        team::CASES,
        lanes::CASES,
        gateways::CASES,
        host_actors::CASES,
    ]
    .into_iter()
    .flatten()
}

#[test]
fn each_bad_log_is_rejected_by_position_rule_and_mission() {
    for (rule, fault, commit) in cases() {
        let mut log = Log::new();
        let mission = commit(&mut log);
        let audit = log.audit();
        let found: Vec<_> =
            audit.violations.iter().map(|it| (it.position, it.rule, it.mission)).collect();
        assert_eq!(found, [(log.entries.len() as u64, *rule, mission)], "{fault}: {audit:#?}");
        assert!(!audit.ok, "{fault}");
        let message = &audit.violations[0].message;
        assert_eq!(visible(message), **message, "{fault}");
        let last = log.entries.last().and_then(|entry| Record::decode(entry).ok());
        if let Some(subject) = last.and_then(|it| it.subject()).filter(|_| mission.is_none()) {
            assert!(message.contains(&subject.to_string()), "{fault}: {message}");
        }
    }
}

#[test]
fn every_rule_has_a_bad_log() {
    // These need more than a log: a checkpoint, a key, a store, a policy or an engine. Their cases are with those.
    let apart = [Rule::Checkpoint, Rule::Signer, Rule::Pruning, Rule::Judgement, Rule::Recompute];
    for rule in Rule::ALL.iter().filter(|it| !apart.contains(it)) {
        assert!(cases().any(|case| case.0 == *rule), "no bad log breaks {rule}");
    }
}
