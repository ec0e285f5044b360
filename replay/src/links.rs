//! Rules about how each record follows the one before.

use checkrein_events::{Envelope, Event, Hash, Head, LogId, Name, Position};

use crate::findings::{Findings, require, require_lasting};

/// Each record is compared with the one that really came before it, even if that one was wrong. One break in the
/// chain is therefore reported once, and not for every later record.
pub(crate) struct Links {
    pub head: Head,
    /// False after a damaged record, whose hash says nothing.
    head_trusted: bool,
    /// The first record's log and partition.
    pub identity: Option<(LogId, Name)>,
    /// `None` after a record whose envelope could not be read.
    epoch: Option<u64>,
}

impl Links {
    pub fn new() -> Self {
        Self { head: Head::EMPTY, head_trusted: true, identity: None, epoch: Some(0) }
    }

    pub fn next_position(&self) -> Position {
        self.head.position.saturating_add(1)
    }

    /// Expects a kept event of a pruned prefix at `position`. The one before it may be gone.
    pub fn step_to(&mut self, position: Position) {
        if position != self.next_position() {
            self.head = Head { position: position - 1, hash: Hash::ZERO };
            (self.head_trusted, self.epoch) = (false, None);
        }
    }

    /// Expects the event that follows a pruned prefix. The prefix keeps its last writer's start, and so its epoch.
    pub fn go_on_from(&mut self, head: Head) {
        (self.head, self.head_trusted) = (head, true);
    }

    /// Steps over a record whose envelope cannot be read. It has a hash if it is intact.
    pub fn skip(&mut self, hash: Option<Hash>) {
        self.head = Head { position: self.next_position(), hash: hash.unwrap_or(Hash::ZERO) };
        self.head_trusted = hash.is_some();
        self.epoch = None;
    }

    /// Checks the next record. `event` is `None` if its kind is unknown.
    pub fn follow(&mut self, at: &Envelope, hash: Hash, event: Option<&Event>, out: &mut Findings) {
        let (position, expected) = (at.position, self.next_position());
        let placed = position == expected;
        require!(out, placed, Chain, "event {position} stands where event {expected} belongs");
        let linked = !placed || !self.head_trusted || at.previous == self.head.hash;
        require!(out, linked, Chain, "it does not name the hash of the record before it");

        let (log, partition) = self.identity.get_or_insert_with(|| (at.log, at.partition.clone()));
        require_lasting!(
            out,
            at.log == *log && at.partition == *partition,
            LogIdentity,
            "it belongs to log {} partition `{}`, not to log {log} partition `{partition}`",
            at.log,
            at.partition
        );

        if let Some(before) = self.epoch.filter(|_| placed) {
            epoch(before, at, event, out);
        }
        self.head = Head { position, hash };
        self.head_trusted = true;
        self.epoch = Some(at.epoch);
    }
}

fn epoch(before: u64, at: &Envelope, event: Option<&Event>, out: &mut Findings) {
    let now = at.epoch;
    match event {
        Some(Event::WriterStarted(_)) => {
            require!(out, now > before, Epoch, "a writer started in epoch {now} after {before}");
        }
        Some(_) => {
            require!(out, at.position != 1, Epoch, "the log does not begin with a writer's start");
            require!(
                out,
                at.position == 1 || now == before,
                Epoch,
                "the epoch went from {before} to {now} with no writer's start"
            );
        }
        None => {
            require!(out, now >= before, Epoch, "the epoch fell from {before} to {now}");
        }
    }
}
