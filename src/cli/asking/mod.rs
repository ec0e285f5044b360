//! Putting a question to a person at a terminal, to be answered with one key. `launch` and `inbox` both ask this way.
//!
//! ```text
//! terminal ─bytes─▶ keys ─inputs─▶ dialog ─a decision─▶ signing ─▶ daemon
//!     ▲                             │  ▲
//!     └──────────── frame ◀─────────┘  └──── questions, made from what waits
//! ```

mod dialog;
mod frame;
mod keys;
mod mailbox;
mod question;
mod sequences;
mod signing;
mod terminal;

pub(super) use dialog::{Dialog, Effect, Place, TICK};
pub(super) use frame::PLAIN_MODES;
pub(super) use keys::{Input, Keyboard};
pub(super) use mailbox::{Mailbox, Sender};
pub(super) use question::{Answer, Item, Question, Questions};
pub(super) use sequences::{Control, Kind, Splitter};
pub(super) use signing::{Decided, Decision, carry_out};
pub(super) use terminal::{Size, Terminal, await_any};
