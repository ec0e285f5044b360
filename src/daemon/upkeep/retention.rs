//! Archiving, erasing and pruning by age.

use std::path::Path;
use std::time::Duration;

use checkrein_actors::api::{DraftPruning, EraseByAge, Prune, StatusView};
use checkrein_events::store::{Detail, Source, head_at};
use checkrein_events::{Clock, Position, Result, SystemClock, Timestamp};
use checkrein_replay::write_archive_after;

use super::{Job, own_log};
use crate::Home;
use crate::config::Retention;
use crate::files::{write_text, write_whole};
use crate::unusable::unusable;

const INTERVAL_MAX: Duration = Duration::from_secs(86_400);

/// How often it runs, if it has anything to do. Nothing outstays its age by more than a thirtieth.
pub(super) fn interval(settings: &Retention) -> Option<Duration> {
    let ages = [settings.content, settings.history].into_iter().flatten().map(|age| age / 30);
    ages.chain(settings.archives.as_ref().map(|_| INTERVAL_MAX))
        .min()
        .map(|it| it.min(INTERVAL_MAX))
}

/// A request for a pruning that leaves the home's own checkpoints comparable.
pub(crate) fn draft_pruning(home: &Home, before: Timestamp) -> DraftPruning {
    let mut draft = DraftPruning::new(before);
    draft.checkpoints = super::checkpoints::positions(home);
    draft
}

pub(super) fn attempt(home: &Home, settings: &Retention, interval: Duration) -> Result<Duration> {
    let (done, now) = (Job::Retention.file(home, "done"), SystemClock.now());
    let last = std::fs::read_to_string(&done).ok().and_then(|it| it.parse::<Timestamp>().ok());
    let left = last.filter(|it| *it <= now).map(|it| interval.saturating_sub(now.since(it)));
    if let Some(left) = left.filter(|it| !it.is_zero()) {
        return Ok(left);
    }
    let Some((log, status)) = own_log(home)? else { return Ok(interval / 60) };
    // Whatever is older than `now` is in the archive before any of it goes.
    if let Some(folder) = &settings.archives {
        extend_archives(folder, &log, &status)?;
    }
    let ago = |age: Duration| {
        Timestamp(now.0.saturating_sub(age.as_millis().try_into().unwrap_or(i64::MAX)).max(0))
    };
    if let Some(age) = settings.content {
        log.call(&EraseByAge::new(ago(age)))?;
    }
    if let Some(age) = settings.history
        && let Some(statement) = log.call(&draft_pruning(home, ago(age)))?.statement
    {
        log.call(&Prune::new(statement, home.operator_key()?.sign(&statement)))?;
    }
    write_text(&done, now.to_string()).map(|()| interval)
}

/// Adds what is new to the chain in `folder`. Each file is named after the log and a position that it has reached.
pub(crate) fn extend_archives(folder: &Path, log: &dyn Source, status: &StatusView) -> Result<()> {
    let failed = |error| unusable(folder, &error);
    let prefix = format!("{}-", status.log);
    let file = |position: Position| folder.join(format!("{prefix}{position:020}.archive"));
    // A folder that is absent may be a disk that is not mounted, so it is not made.
    let latest = crate::files::positions_in(folder, (&prefix, ".archive"))
        .map_err(failed)?
        .into_iter()
        .max();
    let end = latest
        .map(|it| crate::archives::open(&file(it)).and_then(|it| head_at(&it, it.head()?)))
        .transpose()?;
    if end == Some(status.head) {
        return Ok(());
    }
    // After a pruning from another home, the chain goes on from an archive of all that is left.
    let after = end.filter(|end| end.position >= status.whole_after());
    if let Some(end) = after
        .filter(|end| end.position > status.head.position || head_at(log, end.position) != Ok(*end))
    {
        let message = format!(
            "the archives in {} reach event {} of another line of this log's history",
            folder.display(),
            end.position
        );
        return Err(checkrein_events::Error::failed(
            "archives_differ",
            message,
            "After a restore, name a new folder.",
        ));
    }
    let after = after.map_or(0, |end| end.position);
    write_whole(&file(status.head.position), |out| {
        write_archive_after(log, after, Detail::WithContent, out, |_| {})
    })
    .map(drop)
}
