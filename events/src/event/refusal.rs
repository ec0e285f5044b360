//! Events about requests that were refused, and so changed nothing else.

use serde::{Deserialize, Serialize};

use crate::{Name, Position, Timestamp};

/// A request was refused. The envelope says who made it.
///
/// One that names nobody stands for all the refusals that were too many to record apart.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RequestRefused {
    /// The request's name on the socket, such as `propose`.
    pub call: String,
    /// The code of the error that it was given.
    pub code: String,
    /// The account that it was about, if it named one that exists.
    pub account: Option<Name>,
    /// The beginning of the error's message, with secrets masked.
    pub message: String,
}

/// The same caller was refused again, for the same call, code and account.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RefusalRepeated {
    /// The position of the [`RequestRefused`].
    pub refusal: Position,
    /// How many more times, since the last event about it. It is at least 1.
    pub count: u64,
    /// When the latest of them came.
    pub latest: Timestamp,
}
