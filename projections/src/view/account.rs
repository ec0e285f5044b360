use std::collections::BTreeMap;

use checkrein_events::event::Quorum;
use checkrein_events::{
    GrantId, Head, LogId, MissionId, Name, Position, Principal, ReceiptId, Timestamp,
};
use serde::{Deserialize, Serialize};

/// A thing that is acted on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct AccountView {
    /// Its name.
    pub account: Name,
    /// The adapter that reaches it.
    pub adapter: Name,
    /// The adapter's settings for it.
    pub settings: BTreeMap<String, String>,
    /// The file that its credentials came from.
    pub credentials: Option<String>,
    /// When it was enrolled.
    pub enrolled_at: Timestamp,
    /// Whether its login is open, or `None` if it holds none.
    pub connected: Option<bool>,
    /// Its certified capabilities, or `None` if it needs no pilot.
    pub certified: Option<Vec<Name>>,
    /// What its open login can do, if its adapter probes that. Lists leave it out.
    pub availability: Option<BTreeMap<Name, Availability>>,
    /// Whether the true state of the whole of it is unknown.
    pub quarantined: bool,
    /// How many of its lanes have a quarantine of their own.
    #[serde(default)]
    pub lanes_quarantined: usize,
    /// The mission that controls it, or the first of those that control its lanes.
    pub lease: Option<MissionId>,
    /// Every mission that controls it or one of its lanes.
    #[serde(default)]
    pub leases: Vec<MissionId>,
    /// The missions that wait for it, in order.
    pub waiting: Vec<MissionId>,
}

/// An account, or one lane of it, whose true state is unknown.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct QuarantineView {
    /// The account.
    pub account: Name,
    /// The lane, unless it is the whole account.
    #[serde(default)]
    pub lane: Option<String>,
    /// What is not known.
    pub reason: String,
    /// The mission that left it so, or [`MissionId::NONE`] if a gap in the log did.
    pub mission: MissionId,
    /// The turn whose outcome is unknown, if there is one.
    pub receipt: Option<ReceiptId>,
    /// What was seen when the work was stopped.
    pub evidence: Option<String>,
    /// When the quarantine began.
    pub since: Timestamp,
    /// The log, which a reconciliation signs.
    pub log: LogId,
    /// The quarantine's position, which a reconciliation signs.
    pub position: Position,
    /// The way out.
    pub hint: String,
}

/// Whether a grant can be used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum GrantState {
    /// It can.
    Live,
    /// Its time is up.
    Expired,
    /// An operator ended it.
    Revoked,
    /// It served one mission, which has ended.
    Used,
}

/// An operator's permission.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct GrantView {
    /// Its id.
    pub grant: GrantId,
    /// Whether it can be used.
    pub state: GrantState,
    /// The account that it is for.
    pub account: Name,
    /// The agent that it is for, or `None` for the operator.
    pub agent: Option<Name>,
    /// What it allows.
    pub capabilities: Vec<Name>,
    /// Whose signatures its missions need.
    #[serde(default)]
    pub quorum: Quorum,
    /// The programs that may be started, or `None` for any.
    pub programs: Option<Vec<String>>,
    /// The one mission that it serves, if it came with one.
    pub mission: Option<MissionId>,
    /// Who issued it.
    pub issued_by: Option<Principal>,
    /// When.
    pub issued_at: Timestamp,
    /// When it lapses.
    pub expires: Timestamp,
    /// Who revoked it.
    pub revoked_by: Option<Principal>,
    /// When.
    pub revoked_at: Option<Timestamp>,
}

/// Whether anything may be sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Dispatch {
    /// Approved missions may run.
    Enabled,
    /// Stop-all is in force.
    Stopped,
}

/// The log at a glance.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
#[doc(hidden)]
pub struct Overview {
    /// The log's id.
    pub log: Option<LogId>,
    /// Its latest record.
    pub head: Head,
    /// Whether anything may be sent.
    pub dispatch: Dispatch,
    /// How many missions hold a lease or wait for one.
    pub running: usize,
    /// How many sessions are supervised.
    pub sessions: usize,
    /// The accounts whose true state is unknown.
    pub quarantined: Vec<Name>,
}

/// How to lift the quarantine of `account`.
#[doc(hidden)]
pub fn way_out(account: &Name) -> String {
    format!(
        "Find out what happened, then run: checkrein reconcile {account} --outcome applied|not-applied --note TEXT"
    )
}

/// How to lift the quarantine that `mission` left on one lane of `account`.
#[doc(hidden)]
pub fn way_out_of_lane(account: &Name, mission: MissionId) -> String {
    way_out(account).replacen("--outcome", &format!("--mission {} --outcome", mission.short()), 1)
}

/// What a probe of an account found for one capability.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "state", rename_all = "kebab-case")]
pub enum Availability {
    /// Every method and signal that it needs is there.
    Available,
    /// It cannot be used, whatever has been certified.
    Unknown {
        /// What is missing.
        lacks: String,
    },
}
