//! What the runs between them must have met, or passing would mean little.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use checkrein_events::event::{Cessation, Decision, Ending, Stop};
use checkrein_events::{Event, Principal};

use super::faults::Fault;
use super::run::Report;
use crate::harness::{CancelCause, Cause, Kind, Outcome};

/// How many runs met each thing.
#[derive(Default)]
pub struct Coverage(BTreeMap<String, u32>);

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|(met, runs)| writeln!(f, "{runs:6} {met}"))
    }
}

/// How a session or a calculation ended, and what stopped it.
fn end_of(work: &str, outcome: Outcome, stop: Option<Stop>) -> Vec<String> {
    let how = named(work, (outcome, stop.map(|stop| cessation(stop.cessation))));
    [how].into_iter().chain(stop.map(|stop| named(work, stop.cause))).collect()
}

fn cessation(cessation: Cessation) -> &'static str {
    match cessation {
        Cessation::NothingSent => "nothing sent",
        Cessation::Observed(_) => "observed",
        Cessation::Unknown => "unknown",
    }
}

/// What tool calls, sessions and research must have met.
fn wanted_of_agents() -> impl Iterator<Item = String> {
    use Outcome::*;
    let events = [
        "tool-call-approved",
        "tool-call-rejected",
        "tool-call-released",
        "tool-call-reported",
        "research-reported",
        "research-erasure-finished",
        "work-stop-requested",
        "work-erasure-finished",
        "request-refused",
    ];
    let ends =
        [(Succeeded, None), (Failed, None), (Unknown, None), (Interrupted, Some("observed"))];
    let of_both = ["session", "calculation"].into_iter().flat_map(move |work| {
        let causes = [Cause::Requested, Cause::StopAll, Cause::Halted].map(|it| named(work, it));
        ends.map(|it| named(work, it)).into_iter().chain(causes)
    });
    (of_both.chain(events.map(|it| named("event", it))))
        .chain([Decision::Allow, Decision::Ask, Decision::Deny].map(|it| named("tool call", it)))
        .chain([named("session", (Unknown, Some("unknown")))])
        .chain([named("calculation", (Interrupted, Some("nothing sent")))])
        .chain([true, false].map(|it| named("read by a calculation", it)))
        .chain([true, false].map(|it| named("read answered", it)))
}

fn named(kind: &str, which: impl std::fmt::Debug) -> String {
    format!("{kind} {which:?}")
}

impl Coverage {
    pub fn add(&mut self, report: &Report) {
        let mut met = BTreeSet::new();
        met.extend(report.struck.iter().map(|fault| named("fault", fault)));
        let mut in_flight = BTreeSet::new();
        let mut lanes = BTreeSet::new();
        for record in &report.log {
            met.insert(named("event", record.event.label()));
            match &record.event {
                Event::LaneChosen(it) => lanes.insert(it.mission),
                Event::TurnIntended(it) => {
                    lanes.contains(&it.mission) && in_flight.insert(it.mission)
                }
                Event::TurnEnded(it) => in_flight.remove(&it.mission),
                _ => false,
            };
            met.insert(named("lanes in flight", in_flight.len()));
            match &record.event {
                Event::TurnEnded(ended) => met.extend([named("outcome", ended.outcome)]),
                Event::TaskCancelled(it) => met.extend([named("cancellation", it.cause)]),
                Event::MessageReceived(it) => met.extend([named("message", it.kind)]),
                Event::MessageDecided(it) => met.extend([named("approval", it.approved)]),
                Event::AccountReconciled(lifted) => {
                    let by_owner = matches!(record.envelope.by, Some(Principal::Owner(_)));
                    met.insert(named("settled by an owner", by_owner));
                    met.insert(named("signed reconciliation", lifted.decision.is_some()));
                }
                Event::MissionEnded(ended) => {
                    met.insert(named("ending", ended.ending));
                    let Some(stop) = ended.stop else { continue };
                    let cessation = cessation(stop.cessation);
                    met.extend([named("cause", stop.cause), named("cessation", cessation)]);
                }
                Event::ToolCalled(it) => met.extend([named("tool call", it.decision)]),
                Event::SessionEnded(it) => met.extend(end_of("session", it.outcome, it.stop)),
                Event::CalculationEnded(it) => {
                    met.extend(end_of("calculation", it.outcome, it.stop))
                }
                Event::ReadBegun(it) => {
                    met.insert(named("read by a calculation", it.calculation.is_some()));
                }
                Event::ReadEnded(it) => met.extend([named("read answered", it.coverage.is_some())]),
                _ => {}
            }
        }
        met.into_iter().for_each(|it| *self.0.entry(it).or_default() += 1);
    }

    pub fn missing(&self) -> Vec<String> {
        use Cause::*;
        let causes = [Requested, StopAll, Revoked, GrantExpired, Deadline, Restart, UnknownOutcome];
        let outcomes = [
            Outcome::Succeeded,
            Outcome::Failed,
            Outcome::Interrupted,
            Outcome::NotSent,
            Outcome::Unknown,
        ];
        let endings = [Ending::Succeeded, Ending::Failed, Ending::Stopped, Ending::Unknown];
        let events = [
            "mission-suspended",
            "account-connected",
            "account-disconnected",
            "dispatch-resumed",
            "task-accepted",
            "mission-signed",
            "mission-covered",
            "operator-revoked",
            "lane-chosen",
            "rest-observed",
            "actor-event",
            "actor-snapshot",
        ];
        let cancellations = [
            CancelCause::Requested,
            CancelCause::Deadline,
            CancelCause::GrantEnded,
            CancelCause::OwnerChanged,
        ];
        let messages = [Kind::Request, Kind::Question, Kind::Answer, Kind::Result, Kind::Cancel];
        (Fault::ALL.iter().map(|it| named("fault", it)))
            .chain(causes.iter().chain(&[Quarantined, Halted]).map(|it| named("cause", it)))
            .chain(outcomes.map(|it| named("outcome", it)))
            .chain(endings.map(|it| named("ending", it)))
            .chain(events.map(|it| named("event", it)))
            .chain(["nothing sent", "observed", "unknown"].map(|it| named("cessation", it)))
            .chain([true, false].map(|it| named("signed reconciliation", it)))
            .chain(cancellations.map(|it| named("cancellation", it)))
            .chain(messages.map(|it| named("message", it)))
            .chain([named("approval", false), named("settled by an owner", true)])
            .chain([named("lanes in flight", 3)])
            .chain(wanted_of_agents())
            .filter(|wanted| !self.0.contains_key(wanted))
            .collect()
    }
}
