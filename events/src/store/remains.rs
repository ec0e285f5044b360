//! What a salvage finds in a damaged log, and what its archive says was lost.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use super::Entry;
use crate::event::{CarriedKey, ContentLost, ErasureCarried, EventsLost};
use crate::{LogId, Position, Result, visible};

/// How many faults are described. The positions that they cost are always given in full.
const FAULTS_MAX: usize = 100;

/// Takes each entry that could be read. Its record matches its hash, and any content matches its commitment.
pub type Keep<'a> = &'a mut dyn FnMut(Entry) -> Result<()>;

/// What was learnt of a damaged log, apart from its entries.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Remains {
    /// The last position that anything in the store vouches for.
    pub reached: Position,
    /// Whether the log is known to have had nothing after that, or after the last entry that was read.
    pub end_known: bool,
    /// Whether an event that was acknowledged has given way to another. Nothing then shows where the two histories part.
    pub is_forked: bool,
    /// How many flipped bits were put right.
    pub repaired: u64,
    /// What is wrong with the store, in sentences.
    pub faults: Vec<String>,
}

impl Remains {
    /// Adds to the faults, unless there are too many to read.
    pub fn note(&mut self, fault: impl Display) {
        if self.faults.len() < FAULTS_MAX {
            let fault = fault.to_string();
            self.faults.push(visible(fault.trim_start_matches("the log is damaged: ")).into());
        }
    }
}

/// What a salvaged archive lacks, and what it knows from beyond its gap.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Losses {
    /// The content that is lost from the events before the gap.
    pub content: Vec<ContentLost>,
    /// Where the history breaks off, if it does.
    pub gap: Option<EventsLost>,
    /// The erasures beyond the gap that name events before it.
    pub erasures: Vec<ErasureCarried>,
    /// The request keys of missing events, as far as the projections still had them.
    pub keys: Vec<CarriedKey>,
}

/// The part of a salvaged archive that an ordinary one does not have.
pub trait Salvaged {
    /// The log, which may have no event left to name it.
    fn log(&self) -> LogId;

    /// What is lost.
    fn losses(&self) -> &Losses;

    /// The entries that were read beyond the gap. Each matches its own hash, but no chain leads to it.
    fn stranded(&self) -> Box<dyn Iterator<Item = Result<Entry>> + '_>;
}
