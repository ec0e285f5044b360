//! The stored form of events, and the stores.

mod conformance;
mod damage;
mod disk;
mod erasure;
mod golden;
mod in_place;
mod kill;
#[cfg(feature = "postgres")]
mod postgres;
mod pruning;
mod support;
mod team;
