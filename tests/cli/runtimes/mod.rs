//! Agent runtimes as accounts, and the assistant on top of them.

pub mod acp;
pub mod chat_model;
mod codex;
mod delegation;
mod faults;
mod refusals;
