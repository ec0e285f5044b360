//! The real actors among faults that a seed picks.
//!
//! `CHECKREIN_SEEDS=FROM..TO` picks the seeds, less `TO`, and [`SPARE_SEEDS`] may follow them. A single seed that fails
//! also prints its traces and its log. So does any that fails in a run with [`workers`], since that may not go the same
//! way again.

mod agent_checks;
mod caller;
mod checks;
mod commission;
mod coverage;
mod dice;
mod disk;
mod errand;
mod faults;
mod launcher;
mod ledger;
mod nemesis;
mod panics;
mod process;
mod pruning;
mod remote;
mod research;
mod run;
mod sim;
mod team;
mod tool_calls;
mod wallets;
mod workers;

use std::ops::Range;

use checkrein_events::{Event, Record};
use coverage::Coverage;
use errand::Errand;
use run::{Plan, Report, run};
use sim::ACCOUNTS;

use crate::harness::{Brake, traces};

const USUAL_SEEDS: Range<u64> = 0..540;
/// A few things are met by only a handful of the usual seeds, and in a run with [`workers`] only by chance.
/// If one is still missing at the end, up to this many more seeds are tried.
const SPARE_SEEDS: u64 = 2_000;
const REPEATED: usize = 20;
const FAILURES_MAX: usize = 5;

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("CHECKREIN_SEEDS") else { return USUAL_SEEDS };
    let range =
        text.split_once("..").and_then(|(from, to)| Some(from.parse().ok()?..to.parse().ok()?));
    range.filter(|range| !range.is_empty()).expect("CHECKREIN_SEEDS is FROM..TO, as in 0..10000")
}

fn flaws(run: &str, report: &Report) -> String {
    report.flaws.iter().map(|(check, flaw)| format!("{run} broke \"{check}\": {flaw}\n")).collect()
}

fn print_story(report: &Report) {
    println!("{}", traces());
    for record in &report.log {
        let key = record.envelope.request.as_ref().map_or("", |request| &request.key);
        println!("{} {key} {:?}", record.envelope.position, record.event);
    }
}

#[test]
fn the_promises_hold_under_every_seed() {
    let (seeds, mut coverage, mut failures) = (seeds(), Coverage::default(), Vec::new());
    let must_meet_all = seeds.end - seeds.start >= USUAL_SEEDS.end;
    for seed in seeds.start..seeds.end.saturating_add(SPARE_SEEDS) {
        if seed >= seeds.end && (!must_meet_all || coverage.missing().is_empty()) {
            println!("{} spare seeds were needed.", seed - seeds.end);
            break;
        }
        let (report, alone) = (run(Plan::Seed(seed)), seed..seed + 1);
        coverage.add(&report);
        if report.flaws.is_empty() {
            continue;
        }
        if seeds == alone || report.has_workers {
            print_story(&report);
        }
        let rerun = format!("CHECKREIN_SEEDS={alone:?} cargo test -p checkrein-actors every_seed");
        failures.push(format!("{}Rerun it: {rerun}", flaws(&format!("seed {seed}"), &report)));
        if failures.len() == FAILURES_MAX {
            break;
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    println!("{coverage}");
    if must_meet_all {
        assert_eq!(coverage.missing(), [""; 0], "no seed met these");
    }
}

#[test]
fn the_same_seed_gives_the_same_log() {
    let head = |seed| {
        let Report { log, has_workers, .. } = run(Plan::Seed(seed));
        let needs_a_thread =
            |record: &Record| has_workers && matches!(record.event, Event::CalculationBegun(_));
        log.iter().take_while(|record| !needs_a_thread(record)).last().map(|record| record.hash)
    };
    for seed in seeds().take(REPEATED) {
        assert_eq!(head(seed), head(seed), "seed {seed} went two ways");
    }
    assert_ne!(head(0), head(1));
}

#[test]
fn the_promises_hold_through_a_crash_at_each_commit() {
    let [desk, _, game] = ACCOUNTS.map(|it| Errand { steps: vec!["well"; 2], ..Errand::plain(it) });
    let braked = |brake, errand: &Errand| Errand { brake: Some(brake), ..errand.clone() };
    let agents = Errand { agent: Some("ada"), open: true, ..game };
    let clients = vec![
        vec![braked(Brake::Stop, &desk), braked(Brake::Revoke, &desk)],
        vec![agents.clone(), braked(Brake::StopAll, &agents)],
    ];
    let whole = run(Plan::Script(clients.clone(), None));
    assert!(whole.flaws.is_empty(), "{}", flaws("the run with no crash", &whole));
    for commit in 1..=whole.commits {
        for crash in disk::CRASHES {
            let report = run(Plan::Script(clients.clone(), Some((commit, crash))));
            let name = format!("{crash:?} at commit {commit}");
            if !report.flaws.is_empty() {
                print_story(&report);
                panic!("{}", flaws(&name, &report));
            }
            assert_eq!(report.deaths, 1, "{name} did not happen");
        }
    }
}
