use checkrein_events::{Name, Position, Principal, Timestamp};
use serde::{Deserialize, Serialize};

/// A request that was refused, together with its repeats.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RefusedRequest {
    /// Where it stands in the log.
    pub position: Position,
    /// The code of the error. `too_many_refusals` stands for all those that were too many to list apart.
    pub code: String,
    /// The request's name on the socket, such as `propose`.
    pub call: String,
    /// The agent that asked, if it was an agent.
    pub agent: Option<Name>,
    /// Who asked.
    pub by: Option<Principal>,
    /// The account that it was about, if it named one.
    pub account: Option<Name>,
    /// What the first of them was told.
    pub message: String,
    /// When it first came.
    pub time: Timestamp,
    /// How often it has come.
    pub count: u64,
    /// When it last came.
    pub latest: Timestamp,
}
