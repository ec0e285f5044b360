//! Stands in for the engine in a build without the `wasm` feature, and refuses all code.

use checkrein_events::event::Allowance;
use checkrein_events::research::{Calculated, Language, Program};
use checkrein_events::{Error, Result};

use crate::{ComputeSetup, LiveInputs};

/// An engine that runs nothing.
pub struct Engine;

impl Engine {
    /// The setup is not used.
    pub fn new(_: &ComputeSetup) -> Self {
        Self
    }

    /// Always false.
    pub fn is_ready(&self, _: Language) -> bool {
        false
    }

    /// Always fails, and names the feature that is missing.
    pub fn prepare(&self, _: Language) -> Result<()> {
        Err(Error::input(
            "no_compute",
            "this build cannot run code",
            "Build it with the `compute` feature.",
        ))
    }

    /// Nothing gets this far, since nothing is ever prepared.
    pub fn record(&self, _: &Program, _: Allowance, _: LiveInputs) -> Calculated {
        Calculated::default()
    }
}
