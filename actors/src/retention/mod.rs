//! Dropping old history behind a signed summary, while work goes on.
//!
//! ```text
//! draft ──signature──▶ audit ─▶ record the summary ─▶ audit what would be left ─▶ new rows ─▶ the store drops the rest
//! ```
//! Until the store's step takes effect the log is whole, and a summary in it means nothing. So a failure or a kill at
//! any point needs no recovery, beyond letting the store finish.
//!
//! What still matters of a pruned prefix is kept as its own records, and not as a snapshot of some state. So the
//! projections and the auditor each rebuild their state with the fold that they already have, and no second format has
//! to follow every change to either. The summary lists what is dropped, with the Merkle subtrees that stand in for it,
//! so kept records can still be proved. `projections/src/retention.rs` chooses them, and the simulation prunes every
//! run's log to check that no view changes.
//!
//! New rows are built beside the old and swapped in. From the draft to the swap, the journal watches for an event that
//! needs what would go: before the swap that ends the pruning, and after it the event is refused. Each store then
//! writes a small note of what is gone, which is the moment that the pruning takes effect, and removes the rest at
//! leisure.

mod as_pruned;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use as_pruned::AsPruned;
use checkrein_events::codec::{self, VALUE_BYTES_MAX};
use checkrein_events::event::{HistoryPruned, Pruning};
use checkrein_events::store::{Detail, Origin, Pruned, Records, Source, head_at};
use checkrein_events::{Error, Position, Result, Signed, Timestamp};
use checkrein_projections::retention::{Obsolete, Sieve};
use checkrein_replay::{DraftSummary, Expected, audit_expecting, draft_summary};
use serde::{Deserialize, Serialize};

use crate::append::{Append, Asked, Leaving};
use crate::grant;
use crate::services::Services;

/// The summary is one event, which also has an envelope.
const SUMMARY_BYTES_MAX: usize = VALUE_BYTES_MAX / 2;

/// What a pruning would do, or has done.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PruningView {
    /// The last position of the pruned prefix, or 0 if there is none.
    pub position: Position,
    /// How many events it drops.
    pub events: u64,
    /// How many events of the prefix are kept, because they still matter.
    pub kept: u64,
    /// What an administrator must sign, unless there is nothing to drop.
    pub statement: Option<Pruning>,
}

/// A pruning that waits for its signature.
struct Plan {
    summary: DraftSummary,
    obsolete: Arc<Obsolete>,
    /// The last event that it took into account.
    seen: Position,
}

impl Plan {
    fn view(&self) -> PruningView {
        let DraftSummary { statement, events, kept, .. } = self.summary;
        PruningView {
            position: statement.through.position,
            events,
            kept,
            statement: Some(statement),
        }
    }
}

#[derive(Default)]
pub(crate) struct Pruner {
    /// Only the latest draft can be signed.
    plan: RefCell<Option<Plan>>,
    /// Held while a draft or a pruning reads the log, which another pruning would take from under it.
    at_work: tokio::sync::Mutex<()>,
}

fn overtaken(why: &str) -> Error {
    Error::refused("prune_overtaken", format!("nothing was pruned, because {why}"), "Prune again.")
}

enum Planned {
    Pruning(Plan),
    NothingToDrop(PruningView),
}

fn plan(
    store: &dyn Source,
    mut sieve: Sieve,
    (before, seen): (Timestamp, Position),
    checkpoints: &[Position],
) -> Result<Planned> {
    let origin = Origin::of(store)?;
    origin
        .records(store, seen, Detail::Records)
        .try_for_each(|record| record.map(|it| sieve.see(&it)))?;
    let mut obsolete = sieve.finish();
    let unchanged =
        PruningView { position: origin.head().position, events: 0, kept: 0, statement: None };
    if origin.summary().is_some_and(|it| before < it.before) {
        return Ok(Planned::NothingToDrop(unchanged));
    }
    // The last events of the earlier prefix may be gone.
    obsolete.through = obsolete.through.max(origin.head().position);
    let summary =
        draft_summary(store, (obsolete.through, before), checkpoints, |it| obsolete.includes(it))?;
    if summary.events == 0 {
        return Ok(Planned::NothingToDrop(PruningView { kept: summary.kept, ..unchanged }));
    }
    if codec::encode(&summary.dropped).len() > SUMMARY_BYTES_MAX {
        let message = format!(
            "what must be kept is too scattered: its summary would be over {} MiB",
            SUMMARY_BYTES_MAX >> 20
        );
        return Err(Error::refused(
            "too_scattered",
            message,
            "Choose an earlier time, or erase content by age.",
        ));
    }
    Ok(Planned::Pruning(Plan { summary, obsolete: Arc::new(obsolete), seen }))
}

/// Pruning must not destroy the evidence of a fault, or make one.
fn check_sound(log: &dyn Source, what: &str) -> Result<()> {
    let audit = audit_expecting(log, &Expected::default(), |_| {})?;
    let Some(first) = audit.violations.first() else { return Ok(()) };
    let (position, rule) = (first.position, first.rule);
    let message = format!(
        "nothing was pruned, because {what} fails its audit: event {position}, rule {rule}: {}",
        first.message
    );
    Err(Error::failed("prune_unsound", message, "Run `checkrein audit`."))
}

impl Pruner {
    /// Works out what pruning the events before the time `before` would drop.
    pub async fn draft(
        &self,
        services: &Services,
        before: Timestamp,
        checkpoints: Vec<Position>,
    ) -> Result<PruningView> {
        let _alone = self.at_work.lock().await;
        // An event that is recorded later must never count as old.
        let now = services.now();
        let before = before.min(now);
        let (unfinished, seen) = services
            .log
            .read(|rows| Ok((rows.unfinished(services.now()), rows.head().position)))?;
        let sieve = Sieve::new(unfinished, before, now);
        self.plan.take();
        let planning = move |store: &dyn Source| plan(store, sieve, (before, seen), &checkpoints);
        Ok(match services.log.read_at_length(planning).await? {
            Planned::Pruning(plan) => self.plan.borrow_mut().insert(plan).view(),
            Planned::NothingToDrop(unchanged) => unchanged,
        })
    }

    /// Carries out the latest draft, whose statement `signed` is on.
    pub async fn prune(
        &self,
        services: &Rc<Services>,
        (statement, signed): (Pruning, Signed),
        asked: &Asked,
    ) -> Result<PruningView> {
        grant::check_signature(&signed, &statement)?;
        grant::signer(services, signed.key, None, asked).await?;
        let _alone = self.at_work.lock().await;
        let plan = self.plan.borrow_mut().take_if(|it| it.summary.statement == statement);
        let plan = plan.ok_or_else(|| overtaken("that is not the latest draft"))?;
        let obsolete = Arc::clone(&plan.obsolete);
        let leaving = services.journal.watch(move |event| obsolete.is_needed_by(event));
        services.journal.barrier().await;

        let (obsolete, seen, head) = (Arc::clone(&plan.obsolete), plan.seen, services.log.head()?);
        let check = move |store: &dyn Source| {
            let after = head_at(store, seen)?;
            for record in Records::between(store, after, head, Detail::Records) {
                if obsolete.is_needed_by(&record?.event) {
                    return Err(overtaken("old work was taken up again"));
                }
            }
            check_sound(store, "the log")
        };
        services.log.read_at_length(check).await?;

        let Pruning { through, root, before, .. } = statement;
        let summary =
            HistoryPruned { through, root, before, dropped: plan.summary.dropped.clone(), signed };
        let record = async || {
            let signer = grant::signer(services, signed.key, None, asked).await?;
            services.journal.commit(Append::guarded(asked.aside(summary.clone()), [signer])).await
        };
        let pruned =
            Pruned { through: through.position, summary: services.journal.retrying(record).await? };
        put_in_effect(services, pruned, &leaving).await?;
        services.log.store.prune(pruned, summary.spans()).await?;
        Ok(plan.view())
    }
}

/// Replaces the rows with those of the pruned log, unless some event has come to need what would go.
async fn put_in_effect(services: &Services, pruned: Pruned, leaving: &Leaving) -> Result<()> {
    let build = services.log.read(|rows| Ok(rows.successor()))?;
    let rows = services.log.read_at_length(move |store| {
        let log = AsPruned { store, pruned };
        check_sound(&log, "what would be left").and_then(|()| build(&log))
    });
    let rows = rows.await?;
    services.check_open()?;
    if !leaving.bar_unless_needed() {
        return Err(overtaken("old work was taken up again"));
    }
    services.log.adopt(rows)
}

/// Lets the store remove whatever a kill has left of the latest pruning.
pub(crate) async fn resume(services: Rc<Services>) {
    let finish = async {
        let Some(pruned) = services.log.read(|rows| Ok(rows.pruned()))? else { return Ok(()) };
        let dropped = services.log.read_store(|store| Ok(Origin::of(store)?.dropped())).await?;
        if services.log.read(|rows| Ok(rows.pruned()))? == Some(pruned) {
            services.log.store.prune(pruned, dropped).await?;
        }
        Result::<()>::Ok(())
    };
    if let Err(error) = finish.await {
        tracing::warn!("some pruned events may still be stored: {error}");
    }
}
