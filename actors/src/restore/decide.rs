//! What a restore adds to the log.

use std::collections::BTreeSet;

use checkrein_events::content::Report;
use checkrein_events::event::{
    AccountQuarantined, CancelCause, Cause, Cessation, DispatchStopped, Ending, LogRestored,
    MissionEnded, Outcome, Stop, TaskCancelled, ToolCallRejected, TurnEnded, WriterStarted,
};
use checkrein_events::{Content, Draft, Entropy, MissionId, Principal, Timestamp};

use super::state::{Survey, Unsettled};

/// Whether it may have acted after `last_time`. Work that was under way may have gone on past its approval.
fn in_doubt(mission: &Unsettled, last_time: Timestamp) -> bool {
    mission.under_way || mission.approved_until.is_some_and(|expires| last_time < expires)
}

pub(super) fn writer_started() -> Draft {
    Draft::new(WriterStarted { version: env!("CARGO_PKG_VERSION").into(), node: None })
}

pub(super) fn ended_unknown(mission: MissionId, now: Timestamp) -> MissionEnded {
    let stop = Some(Stop { cause: Cause::Restored, began: now, cessation: Cessation::Unknown });
    MissionEnded { mission, ending: Ending::Unknown, stop }
}

/// The events that follow an archive whose last event was written at `last_time`.
///
/// They share one commit, so no runtime ever sees the restore with one of these missions still open.
pub(super) fn closing(
    survey: &Survey,
    restored: LogRestored,
    last_time: Timestamp,
    now: Timestamp,
    entropy: &dyn Entropy,
) -> Vec<Draft> {
    let by = Principal::unproved(&restored.name);
    let mut drafts = vec![
        writer_started(),
        Draft::new(restored).by(by.clone()),
        Draft::new(DispatchStopped).by(by.clone()),
    ];
    let mut doubtful =
        Vec::from_iter(survey.missions.iter().filter(|(_, it)| in_doubt(it, last_time)));
    // A lane has one quarantine. It names the lease holder, the only one that can have an unknown turn.
    doubtful.sort_by_key(|(_, it)| !it.leased);
    let mut quarantined = BTreeSet::from_iter(survey.quarantined.values().cloned());
    let evidence = format!("the archive ends at {last_time}, and shows nothing of what came after");
    for (&mission, unsettled) in doubtful {
        let (account, turn) = (unsettled.account.clone(), unsettled.turns);
        if unsettled.turn_open {
            let report = Report { evidence: evidence.clone(), ..Report::default() };
            let ended = TurnEnded { mission, turn, outcome: Outcome::Unknown };
            drafts.push(Draft::new(ended).with(Content::seal(entropy.bytes(), &report)));
        }
        if quarantined.insert((account.clone(), unsettled.lane.clone())) {
            let turn = unsettled.turn_unknown.then_some(turn);
            drafts.push(Draft::new(AccountQuarantined { account, mission, turn }));
        }
        let ended = ended_unknown(mission, now);
        drafts.push(Draft::new(ended).with(Content::seal(entropy.bytes(), &evidence)));
    }
    for &call in &survey.approved_calls {
        let reason = Content::seal(
            entropy.bytes(),
            "the log was restored, and this call may already have run",
        );
        drafts.push(Draft::new(ToolCallRejected { call }).by(by.clone()).with(reason));
    }
    drafts.extend(
        survey
            .tasks
            .keys()
            .map(|&task| Draft::new(TaskCancelled { task, cause: CancelCause::Restored })),
    );
    drafts
}
