//! What an audit found.

use checkrein_events::event::{EventsLost, HistoryPruned, LogRestored};
use checkrein_events::{Envelope, Head, LogId, MissionId, Position, Timestamp, visible};
use serde::{Deserialize, Serialize};

use crate::{CheckedCheckpoint, Rule};

/// The result of replaying a log.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Audit {
    /// The audit is complete and found nothing wrong.
    pub ok: bool,
    /// Every rule was applied to every event.
    ///
    /// After an unknown, damaged or missing event the state cannot be known, so from there on only the rules that
    /// need no history are applied: the chain, content, digests, who asked, and signatures other than on keys and
    /// tool calls.
    pub complete: bool,
    /// How many events were read.
    pub events: u64,
    /// The first [`Audit::VIOLATIONS_MAX`] violations, in log order.
    pub violations: Vec<Violation>,
    /// How many violations were found.
    ///
    /// Repeats of one fault are left out: each piece of work is counted once for each rule that it breaks, and a
    /// lasting fault, such as a login that was never connected, is counted for the first ten that meet it.
    pub violations_total: u64,
    /// The last record.
    pub head: Head,
    /// The log's id, unless no record could be read.
    pub log: Option<LogId>,
    /// How many missions were proposed.
    pub missions: u64,
    /// How many turns were intended.
    pub turns: u64,
    /// How many signatures were checked.
    pub signatures: u64,
    /// How many events lack content that an erasure of their own work names.
    pub content_erased: u64,
    /// How many events lack content that a salvage found destroyed. That is the word of whoever salvaged the log.
    #[serde(default)]
    pub content_lost: u64,
    /// How many events lack content for no recorded reason, in a log that has other content.
    pub content_missing: u64,
    /// The log has no content at all, and erasures do not account for that: it is an export without content.
    pub content_withheld: bool,
    /// The fingerprints of the keys that made valid signatures, up to [`Audit::SIGNERS_MAX`].
    ///
    /// A log vouches for its own first key, so compare these with the operators' and owners' own.
    pub signers: Vec<String>,
    /// The latest of the checkpoints that the log agrees with.
    pub checkpoint: Option<CheckedCheckpoint>,
    /// All the checkpoints that were given and that the log agrees with, oldest first.
    #[serde(default)]
    pub checkpoints: Vec<CheckedCheckpoint>,
    /// Where the audit began, if the log is pruned.
    #[serde(default)]
    pub beginning: Option<Beginning>,
    /// What came of judging tool calls against their policies again, if that was done.
    #[serde(default)]
    pub rejudged: Option<Rejudged>,
    /// What even a clean audit leaves open, in sentences.
    pub cannot_rule_out: Vec<String>,
    /// The times that the log was restored from an archive, up to the latest [`Audit::RESTORES_MAX`].
    ///
    /// Nobody endorses a restorer's key, and whatever happened between the archive and its restore is not in the log.
    pub restores: Vec<Restore>,
    /// The times that damage cost the log events, up to the latest [`Audit::RESTORES_MAX`].
    ///
    /// If the last is the gap of the very archive that was audited, the audit is not complete.
    #[serde(default)]
    pub gaps: Vec<EventsLost>,
    /// What came of running the log's calculations again, if that was done. The auditor itself runs no code.
    pub recomputed: Option<Recomputed>,
}

impl Audit {
    /// The most violations that are listed.
    pub const VIOLATIONS_MAX: usize = 1_000;
    /// The most signers that are listed.
    pub const SIGNERS_MAX: usize = 100;
    /// The most restores that are listed.
    pub const RESTORES_MAX: usize = 100;

    /// Adds a violation that was found apart from the replay. It is counted, and listed if it is among the first.
    pub fn add(&mut self, violation: Violation) {
        let at = self.violations.partition_point(|listed| listed.position <= violation.position);
        self.violations.insert(at, violation);
        self.violations.truncate(Self::VIOLATIONS_MAX);
        self.violations_total = self.violations_total.saturating_add(1);
        self.ok = false;
    }
}

/// The summary from which the audit of a pruned log began.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Beginning {
    /// The last position of the pruned prefix. Every later event was audited in full.
    pub position: Position,
    /// Every event of the prefix was recorded before this time.
    pub before: Timestamp,
    /// How many of them are gone.
    pub dropped: u64,
    /// The fingerprint of the key that signed the summary.
    pub signer: String,
}

impl Beginning {
    pub(crate) fn of(summary: &HistoryPruned) -> Self {
        let dropped = summary.dropped.iter().map(|it| it.span.last - it.span.first + 1).sum();
        let (position, signer) = (summary.through.position, summary.signed.key.fingerprint());
        Self { position, before: summary.before, dropped, signer }
    }

    pub(crate) fn doubt(&self) -> String {
        let Self { position, signer, .. } = self;
        format!(
            "Up to event {position} the log is pruned, so only key {signer} says that it was sound, and that nothing which matters was dropped, such as the revocation of that key. Join its archives to audit that too."
        )
    }
}

/// How a log's tool calls fared when they were judged again.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Rejudged {
    /// How many were treated at least as strictly as their policy says.
    pub matched: u64,
    /// How many were treated more leniently.
    pub differed: u64,
    /// How many lack their content, or their policy's.
    pub skipped: u64,
}

/// How the calculations of a log fared when they were run again.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Recomputed {
    /// How many gave their recorded result.
    pub matched: u64,
    /// How many gave another.
    pub differed: u64,
    /// How many have no content, or were ended by the clock, a stop or a restart.
    pub skipped: u64,
}

/// One restore from an archive.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Restore {
    /// The event that records it.
    pub position: Position,
    /// When it was made.
    pub time: Timestamp,
    /// The name that the restorer gave. It is safe to show on a terminal.
    pub name: String,
    /// The fingerprint of the restorer's key.
    pub fingerprint: String,
}

impl Restore {
    pub(crate) fn new(at: &Envelope, LogRestored { key, name }: &LogRestored) -> Self {
        let (name, fingerprint) = (format!("{:.200}", visible(name)), key.fingerprint());
        Self { position: at.position, time: at.time, name, fingerprint }
    }
}

/// One place where a log breaks a rule.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Violation {
    /// The event at fault.
    pub position: Position,
    /// The rule that it breaks.
    pub rule: Rule,
    /// The mission that the event is about, if any.
    pub mission: Option<MissionId>,
    /// What is wrong, with the event's work if that is no mission. It is safe to show on a terminal.
    pub message: String,
}
