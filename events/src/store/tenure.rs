//! How the nodes that share a store take turns to write it.
//!
//! The epoch alone keeps the log whole. A tenure is for the world outside it: a writer acts only while its own clock
//! says that no other node can have taken over.

use std::time::Duration;

use futures_util::future::BoxFuture;

use super::AppendError;
use crate::{Error, Name, Result, visible};

/// What came of an attempt to become the writer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Claim {
    /// This node is the writer, under this epoch.
    Won(u64),
    /// Another node is, or was until lately.
    Held {
        /// That node.
        writer: String,
        /// Whether it has renewed its tenure since this node first looked.
        seen_alive: bool,
    },
}

/// A stop-all that was asked for on another node.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StopRequest {
    /// It grows with each request.
    pub number: u64,
    /// The operator who asked.
    pub by: String,
}

/// One node's right to write a partition, which runs out unless it is renewed.
pub trait Tenure: Send + Sync {
    /// The partition.
    fn partition(&self) -> &Name;

    /// This node.
    fn node(&self) -> &str;

    /// Claims the next epoch if there is no writer, or if this node has watched the writer's tenure run out.
    fn try_claim(&self) -> BoxFuture<'static, Result<Claim>>;

    /// How long it is certain that no other node has taken over.
    fn time_left(&self) -> Duration;

    /// Starts the tenure afresh, and brings the latest stop-all that has not been answered.
    ///
    /// Only after `Indeterminate` can it work again. `NotWritten` tells of a log that is gone or was set back.
    fn renew(&self) -> BoxFuture<'static, Result<Option<StopRequest>, AppendError>>;

    /// Leaves `answer` for whoever asked for that stop-all, or an earlier one.
    fn answer_stop(&self, number: u64, answer: String) -> BoxFuture<'static, Result<()>>;

    /// Ends the tenure, so that another node can take over at once.
    fn release(&self) -> BoxFuture<'static, Result<()>>;
}

/// The error for a change that was asked of a node which does not write `partition`.
pub fn held_by(partition: &Name, writer: Option<&str>) -> Error {
    let writer = writer.map_or("another node".into(), |it| format!("the node {}", visible(it)));
    Error::unavailable(
        "not_the_writer",
        format!("partition `{partition}` is written by {writer}, so nothing was done here"),
        "Run this on that node. Reads and `checkrein stop --all` work from any node, and `checkrein up` stands by.",
    )
}
