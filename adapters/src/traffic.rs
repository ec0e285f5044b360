//! What an adapter says of a step that an agent's own client has sent to a gateway.

use checkrein_policy::ToolKind;
use serde_json::Value;

/// One request of a client's.
#[derive(Debug, Clone, PartialEq)]
pub struct Traffic {
    /// What it does, for the person who is asked.
    pub title: String,
    /// What a retry has in common with it.
    pub essence: Value,
    /// What it must also have in common with an unsent one, in order to collect that one's approval.
    pub particulars: Value,
    /// The account itself refuses it unless it is as it was before. So once it has taken effect, the same is a new request.
    pub is_conditional: bool,
    /// Whether it changes anything.
    pub nature: Nature,
    /// The tool, its kind and its arguments, as which a read is judged and logged.
    pub call: (String, ToolKind, Value),
}

/// Whether a request changes anything.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Nature {
    /// It does not. The gateway makes it itself, since its answer may be of any size.
    Read,
    /// It may.
    Write,
    /// Only the agent's policy can say.
    AsPolicySays,
}
