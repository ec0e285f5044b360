//! The auditor, tried on logs that are built by hand.

mod bad;
mod builder;
mod evidence;
mod honest;
mod keys;
mod pruning;
mod reading;
mod research;
mod runbook;
mod tasks;
mod team;
mod tools;
mod work;
