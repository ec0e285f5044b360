//! Writing an archive from whatever could be read of a damaged log.
//!
//! The unbroken chain from the first event is the archive's log. What was read beyond a gap follows it, apart.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use checkrein_events::event::{
    CarriedKey, ContentLost, ErasureCarried, EventsLost, Span, task_of_agent,
};
use checkrein_events::store::{Entry, Keep, Losses, Remains};
use checkrein_events::{
    Clock, Error, Event, Head, LogId, OsEntropy, Position, Record, Result, Subject, SystemClock,
};
use serde::Serialize;

use super::Exported;
use super::layout::{END, Header, LOSSES_BYTES_MAX, SALVAGED_FORMAT};
use super::summaries::{InEffect, Summaries};
use super::write::{Output, unwritten};
use crate::PROGRESS_EVENTS;
use crate::subject::subject_of;

/// Keeps the list within the size of one event. Further missing events are joined to the last stretch.
const SPANS_MAX: usize = 65_536;

/// What a salvage saved, and what it could not.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Salvage {
    /// The archive. Its head is the last event before any gap.
    #[serde(flatten)]
    pub exported: Exported,
    /// What is wrong with the store, in sentences that are safe to show on a terminal.
    pub faults: Vec<String>,
    /// How many flipped bits were put right.
    pub repaired: u64,
    /// The events before any gap whose content is lost.
    pub content_lost: Vec<Position>,
    /// Where the history breaks off, if it does.
    pub gap: Option<EventsLost>,
    /// How many events were read beyond the gap.
    pub stranded: u64,
}

/// Writes to `out` the entries that `scavenge` finds. `lost_keys` gives the request keys at the positions that it is told.
///
/// It scavenges twice, since an order to erase comes after the content that must be left out.
///
/// # Errors
/// If `scavenge` fails, a later release wrote the log, or `out` cannot be written. Damage is no error.
pub fn write_salvage(
    scavenge: impl Fn(Keep) -> Result<Remains>,
    lost_keys: impl FnOnce(&dyn Fn(Position) -> bool, &mut Remains) -> Vec<CarriedKey>,
    out: impl Write,
    mut progress: impl FnMut(Position),
) -> Result<Salvage> {
    let (mut erased, mut summaries) = (BTreeSet::<Position>::new(), Summaries::default());
    scavenge(&mut |entry| {
        if let Ok(record) = Record::decode(&Entry { content: None, ..entry }) {
            erased.extend(erased_by(&record.event).into_iter().flat_map(|(_, named)| named));
            summaries.see(&record);
        }
        Ok(())
    })?;
    let mut sorter = Sorter::new(Output::new(out), summaries.in_effect());
    let remains = scavenge(&mut |mut entry| {
        let position =
            Record::decode_envelope(&entry.record).map(|(envelope, _)| envelope.position);
        entry.content.take_if(|_| position.is_ok_and(|position| erased.contains(&position)));
        sorter.take(entry)?;
        if sorter.last.position.is_multiple_of(PROGRESS_EVENTS) {
            progress(sorter.last.position);
        }
        Ok(())
    })?;
    sorter.finish(remains, lost_keys)
}

/// Sends each entry to the archive's log or to the stranded entries after it.
struct Sorter<W> {
    out: Output<W>,
    log: Option<LogId>,
    pruned: Option<InEffect>,
    /// The last entry in the archive's log.
    head: Head,
    /// The furthest entry that was read.
    last: Head,
    /// The latest entries of the chain, which are kept only if what comes next does not put them in doubt.
    held: Vec<(Record, Entry)>,
    is_broken: bool,
    missing: Vec<Span>,
    /// The events of the archive's log whose content is absent for no recorded reason.
    absent: BTreeMap<Position, Option<Subject>>,
    erasures: Vec<ErasureCarried>,
    stranded: u64,
    /// The first event that the one after it does not name.
    disowned: Option<Position>,
}

/// Whether the auditor would refuse a log that went on with anything but the rest of this commit.
fn is_unfinished(held: &[(Record, Entry)]) -> bool {
    match held {
        [(Record { event: Event::MissionProposed(proposed), .. }, _)] => {
            proposed.terms.agent.as_ref().and_then(task_of_agent).is_some()
        }
        [(first, _), ..] => matches!(first.event, Event::LogRestored(_)),
        [] => false,
    }
}

/// Whether `event` can be part of a commit that is unfinished.
fn continues(event: &Event) -> bool {
    matches!(
        event,
        Event::MessageReceived(_)
            | Event::DispatchStopped(_)
            | Event::TurnEnded(_)
            | Event::AccountQuarantined(_)
            | Event::MissionEnded(_)
    )
}

/// The content that `event` orders to be erased.
fn erased_by(event: &Event) -> Option<(Subject, &[Position])> {
    match event {
        Event::ErasureCarried(carried) => Some((carried.subject, &carried.positions)),
        event => event.erasure_begun(),
    }
}

impl<W: Write> Sorter<W> {
    fn new(out: Output<W>, pruned: Option<InEffect>) -> Self {
        Self {
            out,
            pruned,
            log: None,
            head: Head::EMPTY,
            last: Head::EMPTY,
            held: Vec::new(),
            is_broken: false,
            missing: Vec::new(),
            absent: BTreeMap::new(),
            erasures: Vec::new(),
            stranded: 0,
            disowned: None,
        }
    }

    /// The archive's log, which is `id` if this is the first call.
    fn begin(&mut self, id: LogId) -> Result<LogId> {
        if self.log.is_none() {
            let pruned = self.pruned.as_ref().map(|it| it.pruned);
            self.out.put_header(&Header { pruned, ..Header::new(SALVAGED_FORMAT, id, true) })?;
        }
        Ok(*self.log.get_or_insert(id))
    }

    fn take(&mut self, entry: Entry) -> Result<()> {
        let bare = Entry { record: entry.record.clone(), content: None };
        let record = Record::decode(&bare).map_err(|why| {
            let message = format!("a later release of Checkrein wrote this log: {why}");
            Error::unavailable("log_too_new", message, "Upgrade Checkrein to salvage it.")
        })?;
        let (position, next) = (record.envelope.position, self.last.position.saturating_add(1));
        if self.begin(record.envelope.log)? != record.envelope.log {
            return Ok(());
        }
        // What a pruning has dropped is not missing, and what it had yet to remove is not wanted.
        let dropped = |at| self.pruned.as_ref().and_then(|it| Span::holding(&it.dropped, at));
        if dropped(position).is_some() {
            return Ok(());
        }
        let follows_pruned = dropped(next).is_some_and(|span| span.last + 1 == position);
        if position < next {
            return if self.strike_out(position) { self.strand(&record, &entry) } else { Ok(()) };
        }
        if position > next && !follows_pruned {
            self.note_missing(Span { first: next, last: position - 1 });
            self.break_off(false)?;
        } else if position == next && record.envelope.previous != self.last.hash {
            self.disowned.get_or_insert(self.last.position);
            self.break_off(true)?;
        }
        self.last = Head { position, hash: record.hash };
        if self.is_broken {
            return self.strand(&record, &entry);
        }
        if !(is_unfinished(&self.held) && continues(&record.event)) {
            self.keep_held()?;
        }
        self.held.push((record, entry));
        Ok(())
    }

    fn keep_held(&mut self) -> Result<()> {
        for (Record { envelope, event, hash, .. }, entry) in std::mem::take(&mut self.held) {
            self.out.put_entry(envelope.position, &entry)?;
            self.head = Head { position: envelope.position, hash };
            if envelope.content.is_some() && entry.content.is_none() {
                self.absent.insert(envelope.position, subject_of(&event, envelope.position));
            }
            if let Event::ContentLost(lost) = &event {
                self.explain(lost.subject, &lost.positions);
            } else if let Some((subject, positions)) = erased_by(&event) {
                self.explain(Some(subject), positions);
            }
        }
        Ok(())
    }

    fn explain(&mut self, subject: Option<Subject>, positions: &[Position]) {
        for position in positions {
            if self.absent.get(position) == Some(&subject) {
                self.absent.remove(position);
            }
        }
    }

    /// Ends the archive's log, if it has not ended yet.
    fn break_off(&mut self, held_in_doubt: bool) -> Result<()> {
        if std::mem::replace(&mut self.is_broken, true) {
            return Ok(());
        }
        if !held_in_doubt && !is_unfinished(&self.held) {
            self.keep_held()?;
        }
        self.out.put(&[&END])?;
        let held = std::mem::take(&mut self.held);
        held.iter().try_for_each(|(record, entry)| self.strand(record, entry))
    }

    fn strand(&mut self, record: &Record, entry: &Entry) -> Result<()> {
        self.stranded += 1;
        if let Some((subject, named)) = erased_by(&record.event) {
            let kept = named.iter().copied().filter(|position| *position <= self.head.position);
            let positions = Vec::from_iter(kept);
            if !positions.is_empty() {
                self.explain(Some(subject), &positions);
                self.erasures.push(ErasureCarried { subject, positions });
            }
        }
        self.out.put_entry(record.envelope.position, entry)
    }

    fn note_missing(&mut self, span: Span) {
        match self.missing.get_mut(SPANS_MAX - 1..).and_then(<[Span]>::last_mut) {
            Some(last) => last.last = span.last,
            None => self.missing.push(span),
        }
    }

    /// Takes an event that has turned up out of order off the missing ones. False if it was not among them.
    fn strike_out(&mut self, position: Position) -> bool {
        let index = self.missing.partition_point(|span| span.last < position);
        let Some(&span) = self.missing.get(index).filter(|span| span.first <= position) else {
            return false;
        };
        let parts = [Span { last: position - 1, ..span }, Span { first: position + 1, ..span }];
        self.missing.splice(index..=index, parts.into_iter().filter(|it| it.first <= it.last));
        true
    }

    fn finish(
        mut self,
        mut remains: Remains,
        lost_keys: impl FnOnce(&dyn Fn(Position) -> bool, &mut Remains) -> Vec<CarriedKey>,
    ) -> Result<Salvage> {
        let reached = remains.reached.max(self.last.position);
        let end_known = remains.end_known && !remains.is_forked;
        if reached == 0 && end_known {
            return Err(crate::log_empty());
        }
        // If not one record is left to name the log, what is restored from it is a new one.
        let log = self.begin(LogId::new(SystemClock.now(), &OsEntropy))?;
        if reached > self.last.position {
            self.note_missing(Span { first: self.last.position + 1, last: reached });
        }
        let has_gap = self.is_broken || !self.missing.is_empty() || !end_known;
        if !has_gap {
            self.keep_held()?;
        }
        self.break_off(false)?;
        if let Some(position) = self.disowned {
            remains.note(format_args!("event {position} is not the one that the next event names"));
        }

        let Self { mut out, head, missing, absent, erasures, stranded, .. } = self;
        let gap =
            has_gap.then_some(EventsLost { kept: head.position, reached, end_known, missing });
        let is_forked = remains.is_forked;
        let keys =
            gap.as_ref().map(|gap| lost_keys(&|at| is_forked || gap.lacks(at), &mut remains));
        let keys = keys.unwrap_or_default();
        let losses = Losses { content: by_subject(&absent), gap, erasures, keys };
        let json = serde_json::to_vec(&losses).map_err(|error| unwritten(error.into()))?;
        if json.len() as u64 > LOSSES_BYTES_MAX {
            return Err(unwritten(std::io::Error::other("the list of its losses is over 256 MiB")));
        }
        out.put(&[&END, &(json.len() as u64).to_le_bytes(), &json])?;
        out.put(&[&head.position.to_le_bytes(), &head.hash.0])?;
        let bytes = out.finish().map_err(unwritten)?;
        Ok(Salvage {
            exported: Exported { log, head, with_content: true, bytes },
            faults: remains.faults,
            repaired: remains.repaired,
            content_lost: absent.into_keys().collect(),
            gap: losses.gap,
            stranded,
        })
    }
}

fn by_subject(absent: &BTreeMap<Position, Option<Subject>>) -> Vec<ContentLost> {
    let mut grouped = BTreeMap::<_, Vec<_>>::new();
    for (position, subject) in absent {
        grouped.entry(*subject).or_default().push(*position);
    }
    grouped.into_iter().map(|(subject, positions)| ContentLost { subject, positions }).collect()
}
