//! An agent's writes through a gateway.

use checkrein_events::event::{Finding, Outcome};
use checkrein_projections::view::{MissionState, MissionView};

use super::layout::cut;
use super::words::{Tone, content, toned};

const LINES_SHOWN: usize = 10;

/// How many writes came to what.
#[derive(Default)]
pub(crate) struct WriteCounts {
    pub asked: u64,
    pub pending: u64,
    pub rejected: u64,
    pub sent: u64,
    pub in_doubt: u64,
}

fn is_in_doubt(write: &MissionView) -> bool {
    matches!(write.state, MissionState::Unknown | MissionState::Running)
        && write.reconciliation.is_none()
}

impl WriteCounts {
    pub fn of<'a>(writes: impl IntoIterator<Item = &'a MissionView>) -> Self {
        let mut counts = Self::default();
        for write in writes {
            counts.asked +=
                u64::from(write.approval.as_ref().is_none_or(|it| it.standing.is_none()));
            counts.pending +=
                u64::from(matches!(write.state, MissionState::Proposed | MissionState::Approved));
            counts.rejected += u64::from(
                write.state == MissionState::Rejected
                    || write.state == MissionState::Stopped && write.receipts.is_empty(),
            );
            counts.sent +=
                u64::from(write.receipts.iter().any(|it| it.outcome != Outcome::NotSent));
            counts.in_doubt += u64::from(is_in_doubt(write));
        }
        counts
    }
}

pub(crate) fn write_waits(write: &MissionView) -> String {
    let id = write.mission.short();
    format!(
        "Checkrein: mission {id} waits for an operator: {}\n  To answer, in another terminal: checkrein inbox\n  Or: checkrein approve {id} --digest {}",
        cut(&content(write.title.as_deref()), 200),
        write.digest,
    )
}

pub(crate) fn earlier_doubt(write: &MissionView) -> String {
    format!(
        "From an earlier session, this {}: {} (mission {})\n  No retry is sent until that is settled. See: checkrein quarantine",
        toned(Tone::Unknown, "may have happened"),
        cut(&content(write.title.as_deref()), 200),
        write.mission.short(),
    )
}

/// A line for each of the latest `writes`, of `total`, and for any other that is in doubt.
pub(super) fn lines(writes: &[&MissionView], total: u64, room: usize) -> String {
    let line = |write: &MissionView| {
        let state = match (write.state, write.reconciliation.as_ref().map(|it| it.outcome)) {
            _ if is_in_doubt(write) => toned(Tone::Unknown, "may have happened"),
            (_, Some(Finding::Applied)) | (MissionState::Succeeded, _) => toned(Tone::Good, "done"),
            (MissionState::Failed, _)
                if write.receipts.iter().any(|it| it.outcome == Outcome::Failed) =>
            {
                toned(Tone::Bad, "failed")
            }
            (_, Some(_)) => toned(Tone::Bad, "had no effect"),
            _ => toned(Tone::Bad, "not sent"),
        };
        format!(
            "{}  {state}: {}",
            write.mission.short(),
            cut(&content(write.title.as_deref()), room.saturating_sub(12))
        )
    };
    let shown = writes
        .iter()
        .enumerate()
        .filter(|(index, it)| index + LINES_SHOWN >= writes.len() || is_in_doubt(it));
    let mut lines = Vec::from_iter(shown.map(|(_, it)| line(it)));
    if total > lines.len() as u64 {
        lines.push(format!("{total} in all"));
    }
    lines.extend(
        writes
            .iter()
            .any(|it| is_in_doubt(it))
            .then(|| "Check what may have happened, and then see: checkrein quarantine".into()),
    );
    lines.join("\n")
}
