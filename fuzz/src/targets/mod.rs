//! A reader that is private to its crate is compiled here a second time, by its path.

pub mod archive;
pub mod checkpoint;
mod judging;
pub mod policy;
pub mod proof;
pub mod record;
pub mod salvage;
pub mod secrets;
pub mod shell;
pub mod starlark;
pub mod traffic;
