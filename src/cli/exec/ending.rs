//! How `exec` ends, and what it says, given what became of its mission.

use checkrein_events::event::Outcome;
use checkrein_events::visible;
use checkrein_projections::view::{MissionState, MissionView};

use crate::render;

/// Ours are at the top of the statuses that mean no signal, where `env`, `timeout` and the shell have theirs.
const STOPPED: u8 = 121;
pub(super) const UNKNOWN: u8 = 122;
pub(super) const NOT_RUN: u8 = 125;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Status(u8),
    Signal(i32),
}

impl Ending {
    pub fn of(mission: &MissionView) -> Self {
        let Some(receipt) = mission.receipts.last() else { return Self::Status(NOT_RUN) };
        let number = |name: &str| u8::try_from(receipt.result.as_ref()?[name].as_u64()?).ok();
        match receipt.outcome {
            _ if mission.state == MissionState::Unknown => Self::Status(UNKNOWN),
            Outcome::Succeeded => Self::Status(0),
            Outcome::Failed if let Some(signal) = number("signal") => Self::Signal(signal.into()),
            // A command that its warden cut short may still have exited well.
            Outcome::Failed => {
                Self::Status(number("exit_code").filter(|it| *it != 0).unwrap_or(STOPPED))
            }
            Outcome::Interrupted => Self::Status(STOPPED),
            Outcome::NotSent => Self::Status(number("shell_status").unwrap_or(NOT_RUN)),
            Outcome::Unknown => Self::Status(UNKNOWN),
        }
    }
}

/// What to say on standard error. Where the command simply ran, only a person at a terminal is told anything, since cron
/// mails whatever it is told.
pub(super) fn words(
    mission: &MissionView,
    (was_started, was_over): (bool, bool),
    is_watched: bool,
) -> Vec<String> {
    let (receipt, mut said) = (mission.receipts.last(), Vec::new());
    let was_sent = receipt.is_some_and(|it| it.outcome != Outcome::NotSent);
    if was_over && !was_sent {
        said.push("checkrein: this key was used before, and the command did not run. A new try needs a new key.".into());
    } else if was_sent && !was_started {
        said.push("checkrein: this key was used before, so nothing is run again.".into());
    }
    match receipt {
        Some(receipt) if mission.stop.is_none() && was_sent => {
            let ended = receipt
                .result
                .as_ref()
                .and_then(|it| it["ended_by_adapter"].as_str())
                .filter(|_| was_started);
            said.extend(
                ended.map(|it| format!("checkrein: the command has ended, and {}", visible(it))),
            );
            said.extend(is_watched.then(|| {
                render::dim(format_args!("checkrein: receipt {}", receipt.receipt.short()))
            }));
        }
        Some(receipt) if mission.stop.is_none() => {
            said.push(format!(
                "checkrein: {}",
                visible(receipt.evidence.as_deref().unwrap_or_default())
            ));
            said.extend(receipt.refusal.as_ref().map(|it| format!("  {}", visible(&it.hint))));
        }
        _ => said.push(format!("checkrein: {}", render::fate(mission))),
    }
    said
}
