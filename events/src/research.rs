//! The content of calculations: all that is needed to run one again.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

/// What code is written in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Language {
    /// The body of an async JavaScript function.
    JavaScript,
    /// A binary WebAssembly module.
    Wasm,
    /// A WebAssembly module as text.
    Wat,
}

/// Code, and what it starts from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    /// What it is written in.
    pub language: Language,
    /// The code.
    pub code: Bytes,
    /// Its input, as JSON.
    pub input: String,
    /// Where all of its randomness comes from.
    pub seed: [u8; 16],
}

/// Why a calculation has no value.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Fault {
    /// A stable name, such as `exception` or `time_limit`.
    pub code: String,
    /// What happened.
    pub message: String,
    /// The script's line, for an exception.
    pub line: Option<u32>,
}

impl Fault {
    /// The code of a calculation that a stop ended.
    #[doc(hidden)]
    pub const STOPPED: &str = "stopped";
}

/// What a call of `research` was answered with.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Answer {
    /// The answer of the research turn's read with this number.
    Read(u32),
    /// This refusal, as JSON. No read was made.
    Refused(String),
}

/// Everything that a calculation was told while it ran.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tape {
    /// Each reading of the clock in milliseconds, with how many times in a row it was given.
    pub clock: Vec<(i64, u64)>,
    /// The answers to its calls of `research`, in order.
    pub answers: Vec<Answer>,
}

/// What came of a calculation. It has a value or a fault.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Calculated {
    /// Its value, as JSON.
    pub value: Option<String>,
    /// Why it has none.
    pub fault: Option<Fault>,
    /// What it logged.
    pub console: String,
    /// What it was told.
    pub tape: Tape,
}
