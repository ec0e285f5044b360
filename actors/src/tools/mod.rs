//! Agents that run elsewhere: the policy for their own tools, and the sessions through which they can be stopped.
//!
//! There is no actor here. A tool call is decided from the log under guards, and a session lives in its launcher's request.

mod sessions;

pub(crate) use checkrein_policy::{Judgement, Policy};
pub use checkrein_policy::{STARTER_POLICY, ToolKind, ToolUse};
pub(crate) use sessions::{Parting, Sessions, wind_up};
