//! Runs a program in the sandbox, either live or again from the tape of a live run.

use std::time::Duration;

use checkrein_events::Result;
use checkrein_events::event::Allowance;
use checkrein_events::research::{Calculated, Fault, Language, Program, Tape};

use crate::tape::{Player, Reads, Recorder};
use crate::wasm::{self, Guest, Host, Sandbox};
use crate::{ComputeSetup, LiveInputs};

/// Runs programs, each in a fresh instance. Threads can share one.
pub struct Engine(Sandbox);

impl Engine {
    /// Nothing is read or fetched until a script needs the JavaScript engine.
    pub fn new(setup: &ComputeSetup) -> Self {
        Self(Sandbox::new(setup.js_engine.clone(), setup.cache.clone()))
    }

    /// Whether a program in `language` can start at once. Never blocks.
    pub fn is_ready(&self, language: Language) -> bool {
        self.0.is_ready(language)
    }

    /// Gets ready for `language`. It blocks, and may wait for `npm`.
    pub fn prepare(&self, language: Language) -> Result<()> {
        self.0.prepare(language)
    }

    fn run<H: Host>(&self, program: &Program, allowance: Allowance, host: H) -> (Calculated, H) {
        let guest = Guest {
            language: program.language,
            code: &program.code,
            input: &program.input,
            heap_bytes: allowance.heap_bytes,
            wall: Duration::from_millis(allowance.wall_ms),
            output_bytes: allowance.output_bytes,
            seed: program.seed,
        };
        let (ran, host) = self.0.run(&guest, host);
        let kept = |wasm::Fault { code, message, line }| Fault { code: code.into(), message, line };
        let (value, fault) = (ran.value.clone().ok(), ran.value.err().map(kept));
        (Calculated { value, fault, console: ran.console, tape: Tape::default() }, host)
    }

    /// Runs `program` live. The result has the tape of all that the program was told.
    pub fn record(
        &self,
        program: &Program,
        allowance: Allowance,
        inputs: LiveInputs,
    ) -> Calculated {
        let (calculated, recorder) =
            self.run(program, allowance, Recorder { inputs, tape: Tape::default() });
        Calculated { tape: recorder.tape, ..calculated }
    }

    /// Runs `program` again, and answers it only from `tape` and `reads`.
    pub fn replay(
        &self,
        program: &Program,
        allowance: Allowance,
        tape: &Tape,
        reads: Reads,
    ) -> Calculated {
        let player = Player::new(tape.clone(), reads);
        Calculated { tape: tape.clone(), ..self.run(program, allowance, player).0 }
    }
}
