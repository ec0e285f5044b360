//! Standing approvals: bounds that an operator signs once, and the missions that fit them.
//!
//! None of these events has content, so no erasure takes away what an audit needs in order to check the bounds.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Approval, GrantId, LogId, MissionId, Name, Signed, Statement, Timestamp, visible};

/// "Any mission within these bounds is approved."
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct StandingTerms {
    /// The log that it belongs to.
    pub log: LogId,
    /// Its id, which no grant and no other standing approval has.
    pub standing: GrantId,
    /// What it is for.
    pub title: String,
    /// The account.
    pub account: Name,
    /// The agent whose missions it covers, or `None` for operators' own.
    pub agent: Option<Name>,
    /// What a step may be.
    pub rules: Vec<StepRule>,
    /// Whether a mission must have one step for each rule, in order. Otherwise each step may fit any rule.
    pub exact: bool,
    /// The most steps in one period, or for an exact plan the most missions.
    pub count: Option<u64>,
    /// The length of a period. The first begins when it is recorded.
    pub period_ms: u64,
    /// It covers nothing from this time on.
    pub expires: Timestamp,
}

impl Statement for StandingTerms {
    const PURPOSE: &'static str = "checkrein standing approval 1";
}

/// One kind of step. A step fits only if it has no argument beyond those listed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct StepRule {
    /// The capability that it uses.
    pub action: Name,
    /// Its arguments. No path begins with another.
    pub arguments: Vec<ArgumentRule>,
}

/// The limit on one argument.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct ArgumentRule {
    /// Its name, after the names of any tables that it is in.
    pub path: Vec<String>,
    /// What it may be.
    pub limit: ArgumentLimit,
}

/// One line for people, which is safe to show on a terminal.
impl fmt::Display for ArgumentRule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: ", visible(&self.path.join(".")))?;
        match &self.limit {
            ArgumentLimit::Any => f.write_str("anything"),
            ArgumentLimit::OneOf(values) => f.write_str(&visible(&values.join(" or "))),
            ArgumentLimit::Between { min, max, total: None } => write!(f, "from {min} to {max}"),
            ArgumentLimit::Between { min, max, total: Some(total) } => {
                write!(f, "from {min} to {max}, and {total} in all in a period")
            }
        }
    }
}

/// What an argument may be.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ArgumentLimit {
    /// Anything, or absent.
    Any,
    /// One of these values, each written as JSON.
    OneOf(Vec<String>),
    /// A whole number, or text that is exactly its digits.
    Between {
        /// The least.
        min: i64,
        /// The most.
        max: i64,
        /// The most that all such numbers may add up to in one period. With a total, `min` is not negative.
        total: Option<u64>,
    },
}

/// An operator signed a standing approval. It ends at its expiry, its revocation or a restore, and when its signer's key
/// is revoked or loses the role that it needs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StandingApproved {
    /// What was signed.
    pub terms: StandingTerms,
    /// The signature.
    pub signed: Signed,
}

/// How one step fits a standing approval.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StepFit {
    /// The index of its rule.
    pub rule: u32,
    /// For each of that rule's arguments: its number, or the index of its value in the list, or 0 where any will do.
    pub values: Vec<i64>,
}

/// A mission drew on a standing approval. That is never given back, whatever becomes of the mission.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StandingSpent {
    /// The standing approval.
    pub standing: GrantId,
    /// The mission.
    pub mission: MissionId,
    /// One for each of its steps.
    pub steps: Vec<StepFit>,
}

/// An operator ended a standing approval.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StandingRevoked {
    /// The standing approval.
    pub standing: GrantId,
}

/// A standing approval approved a mission. It directly follows the [`StandingSpent`] that paid for it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MissionCovered {
    /// The mission.
    pub mission: MissionId,
    /// The standing approval.
    pub standing: GrantId,
    /// What a person would have signed.
    pub approval: Approval,
}
