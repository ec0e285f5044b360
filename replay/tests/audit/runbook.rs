//! Runbooks: an honest one, and each way in which a log could misreport one.

use checkrein_events::event::*;
use checkrein_events::{Draft, MissionId, Record};
use checkrein_replay::Rule;
use serde_json::{Value, json};

use crate::builder::*;

/// The kinds of event that only the story here uses.
pub const KINDS: &[&str] = &["failure-steps-named", "service-left-up"];

fn planned() -> Value {
    json!({"argv": ["make", "{{v}}-{{ id }}", "{{{{v}}"], "patterns": {"v": "[0-9]", "id": "[a-f]+"}, "values": {"v": "1"}})
}

fn sent(v: &str, id: &str) -> Value {
    json!({"argv": ["make", format!("{v}-{id}"), "{{v}}"], "patterns": planned()["patterns"], "values": {"v": v, "id": id}})
}

impl Log {
    /// A mission of three usual steps, of which the second has values, and two for a failure.
    fn runbook(&mut self, first: u32) -> MissionId {
        let steps = [
            json!({}),
            planned(),
            json!({}),
            json!({"on_failure": true}),
            json!({"on_failure": true}),
        ];
        let (mission, proposal) =
            self.proposal_of(fixed(5), steps.map(|it| it.to_string()).into(), |_| {});
        self.push(proposal);
        self.operator(FailureStepsNamed { mission, first });
        self.approve(mission, |_| {});
        self.start(mission);
        self.add(LeaseTaken { mission });
        self.turn(mission, 1, Outcome::Succeeded);
        mission
    }

    fn second_turn(&mut self, mission: MissionId, sent: &Value, outcome: Outcome) {
        self.push(Draft::new(self.intent(mission, 2)).with(text(&sent.to_string())));
        self.outcome(mission, 2, outcome);
    }
}

#[test]
fn honest_runbooks_pass_with_and_without_their_content() {
    let mut log = Log::new();
    let failed = log.runbook(4);
    log.add(ServiceLeftUp { mission: failed, turn: 1 });
    log.second_turn(failed, &sent("1", "beef"), Outcome::Failed);
    log.turn(failed, 5, Outcome::Succeeded);
    log.end(
        failed,
        Ending::Failed,
        Some(Stop { cause: Cause::StepsOver, began: NOW, cessation: Cessation::Observed(NOW) }),
    );
    let succeeded = log.runbook(4);
    log.second_turn(succeeded, &sent("1", "a"), Outcome::Succeeded);
    log.turn(succeeded, 3, Outcome::Succeeded);
    log.end(succeeded, Ending::Succeeded, None);

    let kinds =
        Vec::from_iter(log.entries.iter().map(|it| Record::decode(it).unwrap().event.label()));
    assert!(KINDS.iter().all(|kind| kinds.contains(kind)));
    assert_eq!(log.audit().violations, []);
    log.entries.iter_mut().for_each(|entry| entry.content = None);
    assert_eq!(log.audit().violations, []);
}

#[test]
fn a_misreported_runbook_breaks_its_rule() {
    type Fault = fn(&mut Log, MissionId);
    let faults: [(Rule, &str, Fault); 10] = [
        (Rule::Action, "a step for a failure after no failure", |log, it| {
            log.turn(it, 4, Outcome::Succeeded)
        }),
        (Rule::Action, "one after another that failed", |log, it| {
            log.second_turn(it, &sent("1", "a"), Outcome::Failed);
            log.turn(it, 4, Outcome::Failed);
            log.intend(it, 5);
        }),
        (Rule::Stop, "one after a stop's interruption", |log, it| {
            log.second_turn(it, &sent("1", "a"), Outcome::Interrupted);
            log.intend(it, 4);
        }),
        (Rule::TurnOrder, "a usual step passed over", |log, it| log.intend(it, 3)),
        (Rule::Action, "another parameter", |log, it| {
            log.second_turn(it, &sent("2", "a"), Outcome::Succeeded)
        }),
        (Rule::Action, "an output that does not match", |log, it| {
            log.second_turn(it, &sent("1", "a;"), Outcome::Succeeded)
        }),
        (Rule::Action, "another argument", |log, it| {
            let mut other = sent("1", "a");
            other["argv"][1] = "clean".into();
            log.second_turn(it, &other, Outcome::Succeeded);
        }),
        (Rule::Cessation, "a service that is never stopped", |log, it| {
            log.add(ServiceLeftUp { mission: it, turn: 1 });
            log.end(it, Ending::Failed, None);
        }),
        (Rule::TurnOrder, "a service of another turn", |log, it| {
            _ = log.add(ServiceLeftUp { mission: it, turn: 2 })
        }),
        (Rule::Lifecycle, "steps that are named late", |log, it| {
            _ = log.add(FailureStepsNamed { mission: it, first: 4 })
        }),
    ];
    let rules = |log: &Log| Vec::from_iter(log.audit().violations.iter().map(|it| it.rule));
    for (rule, what, fault) in faults {
        let mut log = Log::new();
        let mission = log.runbook(4);
        fault(&mut log, mission);
        assert_eq!(rules(&log), [rule], "{what}");
    }
    let mut log = Log::new();
    log.runbook(3);
    assert_eq!(rules(&log), [Rule::Action], "steps that the plan does not mark");
}
