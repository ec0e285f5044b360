//! Runs an agent's JavaScript or WebAssembly inside limits on time, memory and output.
//!
//! An [`Engine`] runs a program on the calling thread. A live run records every clock reading and every read on a tape,
//! so that an auditor can run the program again and get the same bytes.
//!
//! Depend on `checkrein`, not on this crate. Only what that re-exports and documents is promised.

#[cfg_attr(not(feature = "wasm"), path = "no_engine.rs")]
mod engine;
mod live;
mod npm_settings;
mod setup;
#[cfg(feature = "wasm")]
mod tape;
#[cfg(feature = "wasm")]
mod wasm;

pub use engine::Engine;
pub use live::{LiveInputs, ReadRequest};
pub use setup::{ComputeSetup, capped};
#[cfg(feature = "wasm")]
pub use tape::Reads;
