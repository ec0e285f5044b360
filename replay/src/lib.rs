//! Checkrein's auditor, which replays a log and checks its promises.
//!
//! It shares no logic with the code that writes the log, so a mistake there does not excuse itself here.
//!
//! ```text
//! entries ──> examine (worker threads) ──> links ──> history ──> Audit
//!             hashes, digests, signatures  chain     grants, leases, turns, stops, research
//! ```
//!
//! Memory grows with unsettled work, accounts, pilot turns, tasks and erased events, and not with the length of the log.
//!
//! A log cannot show that its own tail was cut off, or that all of it was rewritten under another key. For that,
//! keep a [`Checkpoint`] elsewhere and use [`audit_against`]. An [`Archive`] carries a whole log to an auditor, a
//! [`Proof`] carries one receipt and a [`TaskProof`] one task. [`draft_proof`] makes either, or the proof of a tool call,
//! a session or a research turn, for someone else to sign.
//!
//! Depend on `checkrein`, not on this crate. Only what that re-exports and documents is promised.

mod absence;
mod archive;
mod auditor;
mod bounds;
mod changes;
mod checkpoint;
mod erasure_state;
mod examine;
mod filled;
mod findings;
mod history;
mod json;
mod links;
#[doc(hidden)]
pub mod merkle;
mod past;
mod people;
mod pipeline;
mod prefix;
mod proof;
mod rejudge;
mod report;
mod rule;
mod signers;
mod subject;
mod summary;
mod task;

pub use archive::{Archive, Exported, Joined, write_archive, write_archive_after};
#[doc(hidden)]
pub use archive::{Salvage, write_salvage};
pub use changes::{Change, Changes};
#[doc(hidden)]
pub use checkpoint::Checkpointer;
pub use checkpoint::{CheckedCheckpoint, Checkpoint};
use checkrein_events::store::{Detail, Entries, Entry, Origin, Source, damaged};
use checkrein_events::{Error, Position, Record, Result};
pub use past::{Past, Point, Standing};
pub use proof::{
    AcceptanceAnswer, Answers, ApprovalAnswer, CalculationAnswer, CancellationAnswer,
    DecisionAnswer, DraftProof, GrantAnswer, MessageAnswer, PartyAnswer, Proof, Provable,
    ReconciliationAnswer, RequestAnswer, SettlementAnswer, SignerAnswer, StandingAnswer,
    StopAnswer, TaskAnswers, TaskProof, TaskTurnAnswer, ToolCallAnswer, Verified, WorkAnswers,
    draft_proof, prove, prove_task, verify,
};
pub use report::{Audit, Beginning, Recomputed, Rejudged, Restore, Violation};
pub use rule::Rule;
#[doc(hidden)]
pub use summary::{DraftSummary, draft_summary};

use crate::auditor::Auditor;

const PROGRESS_EVENTS: u64 = 4_096;

/// Audits a log from its first entry. `progress` hears how many have been checked, every few thousand.
///
/// # Errors
/// Only if `entries` yields one. What is wrong with the log itself is in the [`Audit`].
pub fn audit(
    entries: impl Iterator<Item = Result<Entry>>,
    progress: impl FnMut(Position),
) -> Result<Audit> {
    let mut auditor =
        Auditor::new(&Origin::default(), &Expected { rejudge: true, ..Expected::default() });
    take_all(&mut auditor, entries, progress).map(|()| auditor.finish())
}

fn take_all(
    auditor: &mut Auditor,
    entries: impl Iterator<Item = Result<Entry>>,
    mut progress: impl FnMut(Position),
) -> Result<()> {
    pipeline::map_in_order(entries, examine::examine, |examined| {
        auditor.take(examined);
        if auditor.reached().is_multiple_of(PROGRESS_EVENTS) {
            progress(auditor.reached());
        }
    })
}

/// What an auditor knows from elsewhere, and holds a log to.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Expected {
    /// Checkpoints that the log must agree with.
    pub checkpoints: Vec<Checkpoint>,
    /// The fingerprints of trusted keys. If there are any, every key that signs must be one of them, or be vouched
    /// for by one through the log's endorsements.
    pub signers: Vec<String>,
    /// Whether to judge each tool call against its policy again, where the content of both is present.
    pub rejudge: bool,
}

/// Audits `store` up to its head as of this call, so a busy writer cannot keep it going.
///
/// # Errors
/// Only if the store cannot be read.
pub fn audit_store(store: &dyn Source, progress: impl FnMut(Position)) -> Result<Audit> {
    audit_against(store, None, progress)
}

/// Like [`audit_store`], and also checks the log against `checkpoint`.
///
/// # Errors
/// Only if the store cannot be read.
pub fn audit_against(
    store: &dyn Source,
    checkpoint: Option<&Checkpoint>,
    progress: impl FnMut(Position),
) -> Result<Audit> {
    let checkpoints = checkpoint.into_iter().copied().collect();
    audit_expecting(
        store,
        &Expected { checkpoints, rejudge: true, ..Expected::default() },
        progress,
    )
}

/// Like [`audit_store`], and holds the log to what is `expected`.
///
/// # Errors
/// Only if the store cannot be read.
pub fn audit_expecting(
    store: &dyn Source,
    expected: &Expected,
    progress: impl FnMut(Position),
) -> Result<Audit> {
    store.damage_notes().inspect(|notes| notes.recheck(store));
    let (origin, head) = (Origin::of(store)?, store.head()?);
    let mut auditor = Auditor::new(&origin, expected);
    take_all(&mut auditor, origin.entries(store, head, Detail::WithContent), progress)?;
    // An erasure that began during the audit may have removed content before the audit read it.
    if auditor.absences.unexplained() > 0 {
        for entry in Entries::new(store, head.saturating_add(1)..=store.head()?, Detail::Records) {
            if let Ok(record) = Record::decode(&entry?) {
                auditor.absences.explain(&record.event);
            }
        }
    }
    if let Some(archive) = store.salvaged() {
        auditor.take_losses(archive)?;
    }
    let audit = auditor.finish();
    note_damage(store, &audit);
    Ok(audit)
}

/// Tells `store` of the violations that are damage. One with no checksums of its own has not seen them.
fn note_damage(store: &dyn Source, audit: &Audit) {
    let Some(notes) = store.damage_notes() else { return };
    for Violation { position, rule, message, .. } in &audit.violations {
        let damage = || damaged(format_args!("event {position}: {message}")).at_event(*position);
        match rule {
            Rule::Record | Rule::Content | Rule::Chain => notes.note(&damage()),
            Rule::ContentMissing => notes.note_missing(&damage()),
            _ => {}
        }
    }
    if audit.ok && !audit.content_withheld {
        notes.forget_missing(audit.head.position);
    }
}

/// Tells `progress` the position of every few thousandth record.
fn report_progress(record: &Record, mut progress: impl FnMut(Position)) {
    if record.envelope.position.is_multiple_of(PROGRESS_EVENTS) {
        progress(record.envelope.position);
    }
}

fn log_empty() -> Error {
    Error::input("log_empty", "the log has no events", "Start the daemon first.")
}

fn head_of_nonempty(source: &dyn Source) -> Result<Position> {
    Some(source.head()?).filter(|head| *head > 0).ok_or_else(log_empty)
}
