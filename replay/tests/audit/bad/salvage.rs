//! Bad logs about what a salvage lost.

use checkrein_events::event::*;
use checkrein_events::*;
use checkrein_replay::Rule;

use super::Case;
use crate::builder::*;
use crate::keys::key;

fn for_gap(turn: Option<u32>) -> AccountQuarantined {
    AccountQuarantined { account: shell(), mission: MissionId::NONE, turn }
}

/// Restores the log and does all that a gap requires, and gives the event that records the gap.
fn restore_across_gap(log: &mut Log) -> EventsLost {
    let kept = log.chain.head.position;
    log.restore();
    log.operator(GrantRevoked { grant: GRANT });
    log.operator(for_gap(None));
    let missing = vec![Span { first: kept + 1, last: kept + 2 }];
    EventsLost { kept, reached: kept + 9, end_known: true, missing }
}

pub const CASES: &[Case] = &[
    (Rule::Salvage, "content is said to be lost with no restore", |log| {
        log.operator(ContentLost { subject: None, positions: vec![1] });
        None
    }),
    (Rule::Salvage, "keys are carried after the restore's epoch", |log| {
        log.restore();
        log.restart();
        log.operator(RequestKeysCarried { keys: vec![] });
        None
    }),
    (Rule::Salvage, "a key is revoked unsigned, with no restore", |log| {
        log.operator(RevocationCarried { key: key(2).public() });
        None
    }),
    (Rule::Salvage, "an erasure is carried for later events", |log| {
        log.restore();
        log.operator(ErasureCarried { subject: Subject::Task(1), positions: vec![99] });
        None
    }),
    (Rule::Salvage, "a quarantine for a gap, with no restore", |log| {
        log.operator(for_gap(None));
        None
    }),
    (Rule::Salvage, "a quarantine for a gap names a turn", |log| {
        log.restore();
        log.operator(for_gap(Some(1)));
        None
    }),
    (Rule::Salvage, "the gap is not where the restore is", |log| {
        let gap = restore_across_gap(log);
        log.operator(EventsLost { kept: gap.kept - 1, ..gap });
        None
    }),
    (Rule::Salvage, "events are missing beyond the end", |log| {
        let gap = restore_across_gap(log);
        log.operator(EventsLost { reached: gap.kept, ..gap });
        None
    }),
    (Rule::Salvage, "a gap leaves an account open", |log| {
        log.enrol(name("other"), false, false);
        let gap = restore_across_gap(log);
        log.operator(gap);
        None
    }),
    (Rule::Salvage, "a gap leaves a grant live", |log| {
        log.grant(OTHER_GRANT, |_| {});
        let gap = restore_across_gap(log);
        log.operator(gap);
        None
    }),
    (Rule::Salvage, "a gap leaves a proposal to be approved", |log| {
        log.propose(fixed(1), |_| {});
        let gap = restore_across_gap(log);
        log.operator(gap);
        None
    }),
    (Rule::Restore, "a restore is blamed later for a rejected mission", |log| {
        let mission = log.propose(fixed(1), |_| {});
        log.restore();
        log.operator(MissionRejected { mission });
        log.restart();
        log.end(mission, Ending::Stopped, crate::keys::restored(Cessation::NothingSent));
        Some(mission)
    }),
    (Rule::OperatorOnly, "nobody records a gap", |log| {
        let gap = restore_across_gap(log);
        log.add(gap);
        None
    }),
    (Rule::OperatorKey, "a key signs after its revocation was carried", |log| {
        log.restore();
        log.operator(RevocationCarried { key: log.key.public() });
        Some(log.approved_only())
    }),
    (Rule::OperatorKey, "the last key's revocation is carried", |log| {
        log.restore();
        log.operator(RevocationCarried { key: log.key.public() });
        log.operator(RevocationCarried { key: key(3).public() });
        None
    }),
    (Rule::Quarantine, "a gap replaces a quarantine", |log| {
        log.quarantined(Outcome::Unknown, Cessation::Unknown);
        log.restore();
        log.operator(for_gap(None));
        None
    }),
    (Rule::Reconciliation, "evidence lifts a quarantine from before a gap", |log| {
        let (mission, at) = log.quarantined(Outcome::Unknown, Cessation::Observed(NOW));
        let kept = log.chain.head.position;
        log.restore();
        log.operator(GrantRevoked { grant: GRANT });
        log.operator(EventsLost { kept, reached: kept, end_known: false, missing: vec![] });
        log.push(log.reconciliation(mission, at, false));
        Some(mission)
    }),
];
