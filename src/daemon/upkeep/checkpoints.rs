//! Signing the log at an interval, and handing each checkpoint to a command that keeps it elsewhere.

use std::time::Duration;

use checkrein_events::{Clock, Error, Result, SystemClock};
use checkrein_replay::{Checkpoint, Checkpointer};

use super::{FOLDER, Job, own_log};
use crate::Home;
use crate::cli::files::write_text;
use crate::config::Checkpoints;

/// The latest checkpoint that was made here, by hand or by the daemon.
pub(crate) fn latest_checkpoint(home: &Home) -> Option<Checkpoint> {
    Checkpoint::parse(&std::fs::read(Job::Checkpoints.file(home, "latest")).ok()?).ok()
}

/// Remembers `checkpoint` for `doctor`. If that fails, the next one only comes sooner.
pub(crate) fn note_checkpoint(home: &Home, checkpoint: &Checkpoint) {
    let _ = home
        .private_folder(FOLDER)
        .and_then(|_| write_text(&Job::Checkpoints.file(home, "latest"), checkpoint.to_json()));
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
        latest_checkpoint(home).filter(|it| it.log == status.log && it.time <= now)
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
    note_checkpoint(home, &checkpoint);
    Ok(settings.every)
}
