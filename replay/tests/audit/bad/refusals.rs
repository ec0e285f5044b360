//! Bad logs about refused requests and shutdowns.

use checkrein_events::event::*;
use checkrein_events::*;
use checkrein_replay::Rule;

use super::Case;
use crate::builder::*;
use crate::tasks::agent;
use crate::tools::by;
use crate::work::{refusal, repeat};

/// Adds the event that `draft` makes from the position of an honest refusal. No mission is at fault.
fn refused(log: &mut Log, draft: impl FnOnce(&mut Log, Position) -> Draft) -> Option<MissionId> {
    let first = log.by(agent("bot"), refusal());
    let draft = draft(log, first);
    log.push(draft);
    None
}

fn changed(log: &mut Log, event: RequestRefused) -> Option<MissionId> {
    log.by(agent("bot"), event);
    None
}

pub const CASES: &[Case] = &[
    (Rule::Refusal, "a refusal of nobody", |log| refused(log, |_, _| Draft::new(refusal()))),
    (Rule::Refusal, "a refusal with content", |log| refused(log, |_, _| by("bot", refusal()))),
    (Rule::Refusal, "a message of 301 bytes in fewer characters", |log| {
        changed(log, RequestRefused { message: "é".repeat(150) + "x", ..refusal() })
    }),
    (Rule::Enrolment, "a refusal about no account", |log| {
        changed(log, RequestRefused { account: Some(name("nowhere")), ..refusal() })
    }),
    (Rule::Refusal, "a repeat that someone asked for", |log| {
        refused(log, |_, first| Draft::new(repeat(first)).by(agent("bot")))
    }),
    (Rule::Refusal, "a repeat with content", |log| {
        refused(log, |_, first| Draft::new(repeat(first)).with(text("words")))
    }),
    (Rule::Refusal, "no repeats", |log| {
        refused(log, |_, first| Draft::new(RefusalRepeated { count: 0, ..repeat(first) }))
    }),
    (Rule::Refusal, "a repeat of a repeat", |log| {
        refused(log, |log, first| Draft::new(repeat(log.add(repeat(first)))))
    }),
    (Rule::Refusal, "a repeat of itself", |log| {
        refused(log, |_, first| Draft::new(repeat(first + 1)))
    }),
    (Rule::Refusal, "a repeat after a restart", |log| {
        refused(log, |log, first| {
            log.restart();
            Draft::new(repeat(first))
        })
    }),
    (Rule::StreamLink, "a repeat that skips its refusal", |log| {
        refused(log, |log, first| {
            log.versions.remove(&Stream::Screenings);
            Draft::new(repeat(first))
        })
    }),
    (Rule::OperatorOnly, "an agent's shutdown", |log| {
        log.by(agent("bot"), ShutdownRequested);
        None
    }),
    (Rule::OperatorOnly, "a shutdown that nobody asked for", |log| {
        log.add(ShutdownRequested);
        None
    }),
    (Rule::Restore, "a restore after a shutdown, and not after a start", |log| {
        log.restart();
        log.operator(ShutdownRequested);
        log.operator(LogRestored { key: log.key.public(), name: "ada".into() });
        None
    }),
];
