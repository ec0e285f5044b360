//! Pruning a finished run's log as it could have been pruned in the middle of the run.

use checkrein_events::event::{HistoryPruned, Pruning};
use checkrein_events::store::{Detail, Entries, MemoryStore, Pruned, Source, Store};
use checkrein_events::{Chain, Draft, Head, Principal, Record, Result, Stream, Timestamp};
use checkrein_projections::retention::{KEY_LIFETIME, Sieve};
use checkrein_projections::{Filter, Projections};
use checkrein_replay::{audit_store, draft_summary};
use serde_json::{Value, json};

use super::checks::Verdict;
use super::sim::Sim;

/// A copy of the run's log without what is obsolete at `now` among the events before `before`, if anything is.
fn pruned(
    sim: &Sim,
    log: &[Record],
    rows: &Projections,
    (before, now): (Timestamp, Timestamp),
) -> Result<Option<MemoryStore>> {
    let mut sieve = Sieve::new(rows.unfinished(now), before, now);
    log.iter().for_each(|record| sieve.see(record));
    let obsolete = sieve.finish();
    let draft =
        draft_summary(&*sim.disk, (obsolete.through, before), &[obsolete.through / 2], |it| {
            obsolete.includes(it)
        })?;
    let (Pruning { through, root, .. }, Some(last), 1..) =
        (draft.statement, log.last(), draft.events)
    else {
        return Ok(None);
    };
    let summary = HistoryPruned {
        through,
        root,
        before,
        dropped: draft.dropped,
        signed: sim.key.sign(&draft.statement),
    };
    let (at, dropped) = (last.envelope.clone(), summary.spans());
    let mut chain = Chain {
        log: at.log,
        partition: at.partition,
        epoch: at.epoch,
        head: Head { position: at.position, hash: last.hash },
    };
    let draft = Draft::new(summary).by(Principal::unproved("olive"));
    let (_, entry) = chain.link(draft, at.time, rows.version(&Stream::Screenings)?);
    let entries = Entries::new(&*sim.disk, 1..=at.position, Detail::WithContent).chain([Ok(entry)]);
    let store: MemoryStore = entries.collect::<Result<_>>()?;
    drop(store.prune(Pruned { through: through.position, summary: store.head()? }, dropped));
    Ok(Some(store))
}

/// All that must be the same, and the work of which only some need be left.
fn views(rows: &Projections, log: &dyn Source, now: Timestamp) -> Result<(Value, Vec<Value>)> {
    let (query, any, mut live) = (|| rows.query(log, now), Filter::default(), Filter::default());
    live.live = true;
    let same = json!([
        query().dispatch(),
        query().operators()?,
        query().accounts(&any, None, 1_000)?,
        query().quarantines(&any, None, 1_000)?,
        query().grants(&live, None, 1_000)?,
        query().standing_approvals(&live, None, 1_000)?,
        query().task_outlines(&any, None, 1_000)?,
        query().unsettled_sessions(),
        Vec::from_iter(rows.open_streams()),
        Vec::from_iter(rows.erasing()),
    ]);
    let lists = [
        json!(query().missions(&any, None, 1_000)?.items),
        json!(query().tool_calls(&any, None, 1_000)?.items),
        json!(query().sessions(&any, None, 1_000)?.items),
        json!(query().research_turns(&any, None, 1_000)?.items),
    ];
    Ok((same, lists.iter().flat_map(|it| it.as_array().cloned().unwrap_or_default()).collect()))
}

pub fn check(sim: &Sim, log: &[Record]) -> Verdict {
    let attempt = || -> Result<Verdict> {
        let whole = Projections::open(None, &*sim.disk)?;
        let Some(record) = log.get(sim.dice.below(log.len().max(1) as u64) as usize) else {
            return Ok(Ok(()));
        };
        // Every request of a run has a key, and would otherwise be kept for that alone.
        let now = record.envelope.time.plus(2 * KEY_LIFETIME);
        let Some(store) = pruned(sim, log, &whole, (record.envelope.time, now))? else {
            return Ok(Ok(()));
        };
        // The run may have revoked the key that signs the summary here.
        let audit = audit_store(&store, |_| {})?;
        if let Some(violation) =
            audit.violations.iter().find(|it| it.position < audit.head.position)
        {
            return Ok(Err(format!("{violation:?}, after {:?}", audit.beginning)));
        }
        let ((same, all), (left, kept)) = (
            views(&whole, &*sim.disk, now)?,
            views(&Projections::open(None, &store)?, &store, now)?,
        );
        Ok(match kept.iter().find(|it| !all.contains(it)) {
            _ if left != same => Err(format!("{same} became {left}")),
            Some(changed) => Err(format!("this is not as it was: {changed}")),
            None => Ok(()),
        })
    };
    attempt().unwrap_or_else(|error| Err(error.to_string()))
}
