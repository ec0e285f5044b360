//! Events that a restore adds when its archive was salvaged from a damaged log.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Name, Position, PublicKey, Subject};

/// Damage destroyed the content of these events. Nobody ordered that.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ContentLost {
    /// The work that they are about, if there is any.
    pub subject: Option<Subject>,
    /// The events, in order.
    pub positions: Vec<Position>,
}

/// The positions from `first` to `last`, both included.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Span {
    /// The first.
    pub first: Position,
    /// The last.
    pub last: Position,
}

/// The damaged log went on, or may have, beyond the events that this one keeps of it.
///
/// Its positions are those of the damaged log. This log uses the numbers after `kept` again, for other events.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct EventsLost {
    /// The last event before the gap, or 0.
    pub kept: Position,
    /// The last event that the damaged log is known to have had.
    pub reached: Position,
    /// Whether it is known to have had no more than that.
    pub end_known: bool,
    /// The events that could not be read. The others between `kept` and `reached` are in the salvaged archive.
    pub missing: Vec<Span>,
}

/// A request key that was used, and whose answer this log does not have.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CarriedKey {
    /// The agent whose key it is. Operators and owners share theirs.
    pub agent: Option<Name>,
    /// The key.
    pub key: String,
}

/// These request keys were used beyond a gap, so no request may be carried out under them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RequestKeysCarried {
    /// The keys.
    pub keys: Vec<CarriedKey>,
}

/// An operator's key was revoked beyond a gap, and stays revoked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RevocationCarried {
    /// The key.
    pub key: PublicKey,
}

/// An erasure was ordered beyond a gap, so the restore left this content out.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ErasureCarried {
    /// The work.
    pub subject: Subject,
    /// Its events before the gap that had content, in order.
    pub positions: Vec<Position>,
}

impl Span {
    /// The one of `spans`, which are in order, that holds `position`.
    #[doc(hidden)]
    pub fn holding(spans: &[Self], position: Position) -> Option<Self> {
        let next = spans.get(spans.partition_point(|span| span.last < position));
        next.copied().filter(|span| span.first <= position)
    }

    /// The stretches of `self` that none of `spans`, which are in order, covers.
    #[doc(hidden)]
    pub fn without(self, spans: &[Self]) -> Vec<Self> {
        let (mut left, mut first) = (Vec::new(), self.first);
        let reaching = &spans[spans.partition_point(|span| span.last < first)..];
        for span in reaching.iter().take_while(|span| span.first <= self.last) {
            left.extend((first < span.first).then(|| Self { first, last: span.first - 1 }));
            first = span.last.saturating_add(1);
        }
        left.extend((first <= self.last).then_some(Self { first, ..self }));
        left
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self { first, last } if first == last => write!(f, "{first}"),
            Self { first, last } => write!(f, "{first} to {last}"),
        }
    }
}

impl EventsLost {
    /// Whether what is missing is in order, and lies after `kept` and no later than `reached`.
    #[doc(hidden)]
    pub fn is_in_order(&self) -> bool {
        let mut before = self.kept;
        let ascends = self.missing.iter().all(|span| {
            std::mem::replace(&mut before, span.last) < span.first && span.first <= span.last
        });
        ascends && before <= self.reached
    }

    /// Whether the event at `position` of the damaged log could not be read.
    pub fn lacks(&self, position: Position) -> bool {
        position > self.reached || Span::holding(&self.missing, position).is_some()
    }
}

/// One line that says where the log breaks off and what is missing.
impl fmt::Display for EventsLost {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const SHOWN_MAX: usize = 20;
        match self.kept {
            0 => write!(f, "the history breaks off before its first event")?,
            kept => write!(f, "the history breaks off after event {kept}")?,
        }
        if self.reached > self.kept {
            write!(f, " of {}", self.reached)?;
        }
        for (index, span) in self.missing.iter().take(SHOWN_MAX).enumerate() {
            write!(f, "{}{span}", if index == 0 { "; missing: " } else { ", " })?;
        }
        if let more @ 1.. = self.missing.len().saturating_sub(SHOWN_MAX) {
            write!(f, " and {more} more stretches")?;
        }
        if !self.end_known {
            write!(f, "; whether there were later events is unknown")?;
        }
        Ok(())
    }
}
