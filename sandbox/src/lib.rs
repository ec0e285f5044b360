//! Runs an agent's JavaScript or WebAssembly inside limits on time, memory and output.
//!
//! An [`Engine`] runs a program on the calling thread. A live run records every clock reading and every read on a tape,
//! so that an auditor can run the program again and get the same bytes.
//!
//! QuickJS is started once, and each calculation gets a new instance filled from a snapshot of that memory. Fuel per
//! second varies a hundredfold, so fuel only cuts a run into slices, between which the host looks at the clock and for
//! a stop. Modules are compiled on a side thread that a stop abandons. A research read is the one thing that reaches an
//! account with no mission. It is recorded under guards on its grant and on dispatch, goes through the account's Turn
//! actor, and is dropped as soon as either guard moves.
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
