//! Telling from the remains of a damaged log how far it had been pruned. The store's own note of that may be lost.

use checkrein_events::event::Span;
use checkrein_events::store::Pruned;
use checkrein_events::{Event, Position, Record};

/// A pruning that took effect.
pub(super) struct InEffect {
    pub pruned: Pruned,
    pub dropped: Vec<Span>,
}

#[derive(Default)]
pub(super) struct Summaries {
    last: Position,
    /// The positions before `last` that were not found.
    absent: Vec<Span>,
    latest: Option<InEffect>,
}

impl Summaries {
    /// Takes in the next record that could be read.
    pub fn see(&mut self, Record { envelope, event, .. }: &Record) {
        let position = envelope.position;
        if position > self.last.saturating_add(1) {
            self.absent.push(Span { first: self.last + 1, last: position - 1 });
        }
        self.last = self.last.max(position);
        // A store first removes the last event that a summary drops.
        if let Event::HistoryPruned(summary) = event
            && summary.is_in_order()
            && summary
                .dropped
                .last()
                .is_some_and(|it| Span::holding(&self.absent, it.span.last).is_some())
        {
            let pruned = Pruned { through: summary.through.position, summary: position };
            self.latest = Some(InEffect { pruned, dropped: summary.spans() });
        }
    }

    /// The latest pruning, if all that it kept and the event after it were found. Without those it vouches for nothing.
    pub fn in_effect(self) -> Option<InEffect> {
        self.latest.filter(|it| {
            let mut lost = self.absent.iter().flat_map(|absent| absent.without(&it.dropped));
            lost.all(|span| span.first > it.pruned.through.saturating_add(1))
        })
    }
}
