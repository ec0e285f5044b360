//! Signing the log at an interval, and handing each checkpoint to a command that keeps it elsewhere.

use std::time::Duration;

use checkrein_events::{Clock, Error, Position, Result, SystemClock};
use checkrein_replay::{Checkpoint, Checkpointer};

use super::{FOLDER, Job, own_log};
use crate::Home;
use crate::config::Checkpoints;
use crate::files::write_text;

/// Enough for those that are not pruned yet, and for the latest that are.
const POSITIONS_MAX: usize = 10_000;

/// The files that hold the latest checkpoint of each kind, and the positions of all that were made by hand.
const BY_HAND: &str = "by-hand";
const HANDED_OVER: &str = "handed-over";
const POSITIONS: &str = "positions";

fn read(home: &Home, kind: &str) -> Option<Checkpoint> {
    Checkpoint::parse(&std::fs::read(Job::Checkpoints.file(home, kind)).ok()?).ok()
}

/// The latest checkpoint that was made here, by hand or by the daemon.
pub(crate) fn latest_checkpoint(home: &Home) -> Option<Checkpoint> {
    [BY_HAND, HANDED_OVER].into_iter().filter_map(|kind| read(home, kind)).max_by_key(|it| it.time)
}

/// The positions of the checkpoints that were made here by hand.
pub(super) fn positions(home: &Home) -> Vec<Position> {
    let text = std::fs::read_to_string(Job::Checkpoints.file(home, POSITIONS)).unwrap_or_default();
    text.lines().rev().take(POSITIONS_MAX).filter_map(|line| line.parse().ok()).collect()
}

/// Remembers a checkpoint that was made by hand, for `doctor` and for a later pruning. It is no less good if that fails.
pub(crate) fn note_checkpoint(home: &Home, checkpoint: &Checkpoint) {
    let lines =
        positions(home).into_iter().rev().chain([checkpoint.position]).map(|it| format!("{it}\n"));
    let _ = home.private_folder(FOLDER).and_then(|_| {
        write_text(&Job::Checkpoints.file(home, POSITIONS), lines.collect::<String>())?;
        write_text(&Job::Checkpoints.file(home, BY_HAND), checkpoint.to_json())
    });
}

pub(super) fn attempt(
    home: &Home,
    settings: &Checkpoints,
    maker: &mut Checkpointer,
) -> Result<Duration> {
    // While there is nothing to sign, it looks again soon enough for the next event to be covered in time.
    let soon = settings.every / 60;
    let Some((log, status)) = own_log(home)? else { return Ok(soon) };
    let now = SystemClock.now();
    if let Some(latest) =
        read(home, HANDED_OVER).filter(|it| it.log == status.log && it.time <= now)
    {
        let left = settings.every.saturating_sub(now.since(latest.time));
        if !left.is_zero() || latest.head == status.head.hash {
            return Ok(left.max(soon));
        }
    }
    let checkpoint = maker.sign(&log, &home.operator_key()?, now, |_| {})?;
    let handing_over =
        crate::daemon::notify::run(&settings.command, home.path(), checkpoint.to_json());
    actix::System::new().block_on(handing_over).map_err(|why| {
        Error::failed(
            "checkpoint_failed",
            format!("its command did not take a checkpoint: {why}"),
            "Mend it.",
        )
    })?;
    write_text(&Job::Checkpoints.file(home, HANDED_OVER), checkpoint.to_json())
        .map(|()| settings.every)
}
