//! Long, partial, unreadable and scrambled logs, and the report as a whole.

use checkrein_events::event::*;
use checkrein_events::store::{Batch, MemoryStore, Source, Store, damaged};
use checkrein_events::*;
use checkrein_replay::{Audit, Rule, Violation, audit, audit_store};

use crate::builder::*;
use crate::honest::varied;

/// Long enough to fill the workers' queues.
fn long() -> Log {
    let mut log = Log::new();
    for _ in 0..100 {
        log.succeeded(100);
    }
    log
}

fn rules(audit: &Audit) -> Vec<Rule> {
    audit.violations.iter().map(|violation| violation.rule).collect()
}

#[test]
fn an_empty_log_passes() {
    let audit = audit_store(&MemoryStore::new(), |_| {}).unwrap();
    assert!(audit.ok);
    assert_eq!((audit.events, audit.head, audit.log), (0, Head::EMPTY, None));
}

#[test]
fn a_store_is_audited_up_to_its_head_at_the_call() {
    let log = long();
    let store = MemoryStore::from_iter(log.entries.clone());
    let mut heard = Vec::new();
    let audit = audit_store(&store, |position| {
        heard.push(position);
        let entries = log.entries[..1].to_vec();
        drop(store.append(Batch { epoch: 1, after: store.head().unwrap(), entries }));
    })
    .unwrap();
    assert!(audit.ok);
    assert_eq!(heard, [4_096, 8_192, 12_288, 16_384, 20_480]);
    assert_eq!((audit.events, audit.head), (20_504, log.chain.head));
    assert_eq!((audit.missions, audit.turns, audit.signatures), (100, 10_000, 100));
    assert_eq!(audit.log, Some(log.chain.log));
    assert_eq!(audit.signers, [log.key.public().fingerprint()]);
}

#[test]
fn a_failed_read_is_an_error_and_not_a_shorter_log() {
    let log = long();
    for readable in [0, 600, 15_000] {
        let entries = log.entries[..readable].iter().cloned().map(Ok);
        let error = audit(entries.chain([Err(damaged("no disk"))]), |_| {}).unwrap_err();
        assert_eq!(error.code, "log_damaged");
    }
}

#[test]
fn a_log_with_no_content_is_an_export_that_withholds_it() {
    let mut log = varied();
    log.entries.iter_mut().for_each(|entry| entry.content = None);
    let audit = log.audit();
    assert!(audit.ok);
    // The content that the stories erase is still told apart.
    assert_eq!(
        (audit.content_withheld, audit.content_erased, audit.content_missing),
        (true, 21, 0)
    );
}

#[test]
fn the_chain_is_checked_through_what_a_later_release_wrote() {
    for header_byte in [0, 2, 4] {
        let mut log = Log::new();
        let mission = log.running(fixed(2));
        log.turn(mission, 1, Outcome::Succeeded);
        log.reseal(|bytes| bytes[header_byte] = 200);
        let mut broken = log.chain.clone();
        log.intend(mission, 2);
        let audit = log.audit();
        assert!(!audit.ok && !audit.complete);
        assert_eq!((rules(&audit), audit.head), (vec![Rule::UnknownEvent], log.chain.head));

        broken.head.hash = Hash::ZERO;
        log.chain = broken;
        log.entries.pop();
        log.intend(mission, 2);
        assert_eq!(rules(&log.audit()), [Rule::UnknownEvent, Rule::Chain]);
    }
}

#[test]
fn a_removed_or_damaged_record_is_one_violation() {
    let mut log = varied();
    let mut kinds = std::collections::HashSet::new();
    for index in 0..log.entries.len() - 1 {
        // Each try audits the whole log, so one record of each kind has to do.
        if !kinds.insert(log.record(index as u64 + 1).event.label()) {
            continue;
        }
        let mut entry = log.entries.remove(index);
        assert_eq!(rules(&log.audit()), [Rule::Chain]);
        log.entries.insert(index, entry.clone());
        entry.record.truncate(40);
        std::mem::swap(&mut entry, &mut log.entries[index]);
        assert_eq!(rules(&log.audit()), [Rule::Record]);
        log.entries[index] = entry;
    }
}

#[test]
fn one_fault_does_not_cascade() {
    type Fault = fn(&mut Log);
    let faults: [(Fault, u64); 4] = [
        (|log| _ = log.running(fixed(1)), 1),
        (|log| _ = log.queued(fixed(1)), 1),
        (|log| _ = log.operator(DispatchStopped), 10),
        (|log| _ = log.quarantined(Outcome::Unknown, Cessation::Unknown), 10),
    ];
    for (commit, violations) in faults {
        let mut log = Log::new();
        commit(&mut log);
        for _ in 0..30 {
            log.succeeded(5);
        }
        assert_eq!(log.audit().violations_total, violations);
    }
}

#[test]
fn the_list_is_bounded_and_the_report_survives_json() {
    let mut log = Log::new();
    for _ in 0..1_200 {
        log.add(DispatchResumed);
    }
    let audit = log.audit();
    assert_eq!((audit.violations.len(), audit.violations_total), (1_000, 1_200));
    let json = serde_json::to_string(&audit).unwrap();
    assert!(json.contains(r#""rule":"operator-only""#));
    assert_eq!(serde_json::from_str::<Audit>(&json).unwrap(), audit);
}

#[test]
fn an_added_violation_keeps_the_order_the_cap_and_the_total() {
    let at =
        |position| Violation { position, rule: Rule::Recompute, mission: None, message: "".into() };
    let mut audit = Log::new().audit();
    assert_eq!((audit.ok, audit.recomputed), (true, None));
    (2..=1_001).rev().chain([1, 5_000]).for_each(|position| audit.add(at(position)));
    assert_eq!(audit.violations, Vec::from_iter((1..=1_000).map(at)));
    assert_eq!((audit.ok, audit.violations_total), (false, 1_002));
}

#[test]
fn extreme_numbers_do_not_overflow() {
    let mut log = Log::new();
    let mission = log.running(open(u32::MAX));
    for turn in [u32::MAX, 0] {
        log.turn(mission, turn, Outcome::Succeeded);
    }
    log.chain.head.position = u64::MAX - 1;
    log.restart();
    log.entries.push(log.entries[0].clone());
    assert_eq!(rules(&log.audit()), [Rule::TurnOrder, Rule::Chain, Rule::Chain]);
}

#[test]
fn no_order_of_events_causes_a_panic() {
    let records: Vec<_> = varied().entries.iter().map(|it| Record::decode(it).unwrap()).collect();
    for seed in 0..100 {
        println!("seed {seed}");
        let (mut random, mut log) = (fastrand::Rng::with_seed(seed), Log::empty());
        for index in 0..records.len() {
            let index = if random.u8(..4) == 0 { random.usize(..records.len()) } else { index };
            let Record { envelope, event, content, .. } = records[index].clone();
            log.chain.epoch = envelope.epoch;
            log.push(Draft { event, content, by: envelope.by, request: None });
        }
        let audit = log.audit();
        assert!(audit.complete && !audit.ok);
    }
}
