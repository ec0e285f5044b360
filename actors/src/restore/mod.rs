//! Making a working log from a copy of an old one.

mod decide;
mod salvage;
mod state;

use std::collections::BTreeMap;

use checkrein_events::event::{LogRestored, RequestKeysCarried, Span};
use checkrein_events::store::{Batch, Detail, Entry, Origin, Pruned, Salvaged, Source, Store};
use checkrein_events::{
    Chain, Draft, Error, Head, Name, OsEntropy, Position, Principal, PublicKey, Result, Stream,
    Timestamp,
};
use salvage::Beyond;
use state::Survey;

use crate::grant::{check_key, check_name, check_not_revoked};

const BATCH_BYTES: usize = 4 << 20;
const KEYS_PER_EVENT: usize = 1_024;
/// No true log comes near it, and it leaves room for every later start.
const EPOCH_MAX: u64 = u64::MAX / 2;

/// Copies `from` into the empty store `into`, and records that the operator `name`, who holds `key`, restored it.
///
/// The world may have moved on since the copy was made. So one last commit stops dispatch, ends as unknown every
/// mission that was under way or could have been started, and quarantines their accounts. `progress` hears how many
/// entries have been copied.
///
/// If `from` was salvaged, that commit also records what is lost. After a gap it leaves no account, grant or proposal usable.
///
/// It checks the hash chain and nothing more, so audit `from` first. Until it succeeds, `into` may hold the start of
/// the log with no sign of the restore: fill a store that no runtime can find, and only then move it into place.
///
/// # Errors
/// `store_not_empty`, `empty_archive`, `bad_epoch`, `bad_operator_key`, `bad_operator_name` and `operator_revoked`
/// come before anything is written. After `restore_failed`, or an error in reading, throw `into` away.
pub async fn restore(
    from: &dyn Source,
    into: &dyn Store,
    key: PublicKey,
    name: &str,
    now: Timestamp,
    progress: impl FnMut(Position),
) -> Result<Head> {
    check_key(&key)?;
    check_name(name)?;
    if let held @ 1.. = into.head()? {
        let message = format!("the store already holds a log of {held} events");
        return Err(Error::refused("store_not_empty", message, "Restore into an empty home."));
    }
    let mut beyond = from.salvaged().map(Beyond::read).transpose()?.unwrap_or_default();
    let origin = Origin::of(from)?;
    let (mut survey, mut chain, last_time) = survey((from, &origin), &mut beyond, now)?;
    beyond.revoked.iter().for_each(|revoked| survey.keys.bar(*revoked, now));
    check_not_revoked(&survey.keys, &key)?;

    let restored = LogRestored { key, name: name.into() };
    let mut drafts = decide::closing(&survey, restored, last_time, now, &OsEntropy);
    let by = Principal::unproved(name);
    if let Some(archive) = from.salvaged() {
        let more = beyond.closing(&survey, archive.losses(), &drafts, now, &OsEntropy);
        drafts.extend(more.into_iter().map(|draft| draft.by(by.clone())));
    }

    let epoch = into.claim_above(chain.epoch)?;
    // An earlier archive of a chain still has what a later one says was erased.
    let is_erased = |position| beyond.erases(position) || survey.erased.contains(&position);
    copy((from, &origin), into, (epoch, chain.head.position), is_erased, progress).await?;
    let (after, versions) = (chain.head.position, survey.versions);
    let mut closing = Closing { chain: &mut chain, versions, now, entries: Vec::new() };
    if after == 0 {
        // A restore follows an archive, so where the gap left no event at all this one stands in.
        closing.add(decide::writer_started());
    }
    closing.chain.epoch = epoch;
    drafts.into_iter().for_each(|draft| closing.add(draft));
    let mut pruned = from.pruned()?;
    if let Some((pruned, summary)) =
        pruned.as_mut().zip(origin.summary()).filter(|it| it.0.summary > after)
    {
        // Damage left the summary beyond the gap. Its signature holds wherever it stands.
        closing.add(Draft::new(summary.clone()).by(by.clone()));
        *pruned = Pruned { summary: closing.chain.head.position, ..*pruned };
    }
    write(into, epoch, after, std::mem::take(&mut closing.entries)).await?;
    if let Some(pruned) = pruned {
        into.prune(pruned, origin.dropped()).await?;
    }
    if let Some(archive) = from.salvaged() {
        carry_request_keys(archive, into, &mut closing, &by).await?;
    }
    Ok(chain.head)
}

/// The events that a restore adds, before they are written.
struct Closing<'a> {
    chain: &'a mut Chain,
    versions: BTreeMap<Stream, Position>,
    now: Timestamp,
    entries: Vec<Entry>,
}

impl Closing<'_> {
    fn add(&mut self, draft: Draft) {
        let previous = self.versions.insert(draft.event.stream(), self.chain.head.position + 1);
        self.entries.push(self.chain.link(draft, self.now, previous.unwrap_or(0)).1);
    }
}

/// There can be millions, so each event is a commit of its own. No runtime can find the store until all are in.
async fn carry_request_keys(
    archive: &dyn Salvaged,
    into: &dyn Store,
    closing: &mut Closing<'_>,
    by: &Principal,
) -> Result<()> {
    let mut rest = salvage::request_keys(archive);
    loop {
        let keys = rest.by_ref().take(KEYS_PER_EVENT).collect::<Result<Vec<_>>>()?;
        if keys.is_empty() {
            return Ok(());
        }
        let after = closing.chain.head.position;
        closing.add(Draft::new(RequestKeysCarried { keys }).by(by.clone()));
        write(into, closing.chain.epoch, after, std::mem::take(&mut closing.entries)).await?;
    }
}

/// What `from` leaves open, the end of its chain, and the time of its last event.
fn survey(
    (from, origin): (&dyn Source, &Origin),
    beyond: &mut Beyond,
    now: Timestamp,
) -> Result<(Survey, Chain, Timestamp)> {
    let (mut survey, mut last) = (Survey::default(), None);
    for record in origin.records(from, from.head()?, Detail::Records) {
        let record = last.insert(record?);
        survey.apply(record);
        beyond.see(record);
    }
    if let (None, Some(archive)) = (&last, from.salvaged()) {
        let partition = beyond.partition.clone().unwrap_or(Name::literal("main"));
        return Ok((
            survey,
            Chain { log: archive.log(), partition, epoch: 1, head: Head::EMPTY },
            now,
        ));
    }
    let Some(last) = last else {
        let message = "the archive holds no events";
        return Err(Error::input("empty_archive", message, "Start a new log with `checkrein up`."));
    };
    let at = last.envelope;
    if at.epoch > EPOCH_MAX {
        let message = format!("the archive ends in epoch {}, which no log reaches", at.epoch);
        return Err(Error::input("bad_epoch", message, "Restore from another archive."));
    }
    let head = Head { position: at.position, hash: last.hash };
    Ok((survey, Chain { log: at.log, partition: at.partition, epoch: at.epoch, head }, at.time))
}

async fn copy(
    (from, origin): (&dyn Source, &Origin),
    into: &dyn Store,
    (epoch, last): (u64, Position),
    is_erased: impl Fn(Position) -> bool,
    mut progress: impl FnMut(Position),
) -> Result<()> {
    let (mut after, mut batch, mut bytes) = (0, Vec::new(), 0);
    let (mut entries, dropped) =
        (origin.entries(from, last, Detail::WithContent), origin.dropped());
    while let Some((position, mut entry)) = entries.next_placed().transpose()? {
        if batch.is_empty() && position > after + 1 {
            after = position - 1;
            into.skip_to(after)?;
        }
        entry.content.take_if(|_| is_erased(position));
        bytes += entry.size();
        batch.push(entry);
        if bytes >= BATCH_BYTES
            || position == last
            || Span::holding(&dropped, position + 1).is_some()
        {
            write(into, epoch, after, std::mem::take(&mut batch)).await?;
            (after, bytes) = (position, 0);
            progress(position);
        }
    }
    Ok(())
}

async fn write(into: &dyn Store, epoch: u64, after: Position, entries: Vec<Entry>) -> Result<()> {
    into.append(Batch { epoch, after, entries }).await.map_err(|error| {
        Error::unavailable(
            "restore_failed",
            format!("the restore stopped after event {after}: {error}"),
            "Make room on the disk or mend it, and restore again into an empty home.",
        )
    })
}
