use checkrein_events::event::StandingTerms;
use checkrein_events::{GrantId, Name, Position, Timestamp};
use serde::{Deserialize, Serialize};

use super::WhoAndWhen;

/// Whether a standing approval covers anything.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum StandingState {
    /// It does.
    Live,
    /// Its time is up.
    Expired,
    /// An operator or a restore ended it.
    Revoked,
    /// Its signer's key was revoked or rotated, or may no longer approve on the account.
    SignerGone,
}

/// Bounds that an operator signed once, and what has been drawn on them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct StandingView {
    /// Its id.
    pub standing: GrantId,
    /// Whether it covers anything.
    pub state: StandingState,
    /// What was signed.
    pub terms: StandingTerms,
    /// Who signed.
    pub signer: String,
    /// The fingerprint of their key.
    pub fingerprint: String,
    /// When it was recorded.
    pub approved_at: Timestamp,
    /// Where it stands in the log.
    pub position: Position,
    /// When the present period began.
    pub period_began: Timestamp,
    /// How much of its count the present period has used.
    pub count_used: u64,
    /// Each total, with what the present period has used of it.
    pub totals: Vec<TotalView>,
    /// Who ended it, and when.
    pub revoked: Option<WhoAndWhen>,
}

/// One total of a standing approval.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TotalView {
    /// The action.
    pub action: Name,
    /// The argument, with dots after the tables that it is in.
    pub argument: String,
    /// What the present period has used.
    pub used: u64,
    /// The most that a period may use.
    pub total: u64,
}

/// The standing approval behind a mission.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CoverView {
    /// Its id.
    pub standing: GrantId,
    /// What it is for.
    pub title: String,
    /// When it was signed.
    pub signed_at: Timestamp,
}
