//! Events about accounts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Hash, MissionId, Name, Position, Signed};

/// An operator named a thing to act on. Nothing was contacted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AccountEnrolled {
    /// The account.
    pub account: Name,
    /// The adapter that reaches it.
    pub adapter: Name,
    /// The adapter's settings for it.
    pub settings: BTreeMap<String, String>,
    /// Where its credentials are, never what they are.
    pub credentials: Option<CredentialReference>,
    /// It must be connected before use.
    pub holds_login: bool,
    /// Each capability must be certified before a live mission uses it.
    pub needs_pilot: bool,
}

/// Where an account's credentials came from, and which vault entry holds them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CredentialReference {
    /// The folder that the file may not leave. The vault entry is bound to it.
    pub root: String,
    /// The file, relative to `root`.
    pub file: String,
    /// The hash of the encrypted vault entry, which is also its name.
    pub entry: Hash,
}

/// An operator confirmed that the previous controller had stopped, and the login was opened.
///
/// It holds until the next disconnect or writer start. Content: the handoff note, a `String`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AccountConnected {
    /// The account.
    pub account: Name,
}

/// The login was closed or lost.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AccountDisconnected {
    /// The account.
    pub account: Name,
}

/// An operator accepted a pilot's successful turn as proof that a capability works.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CapabilityCertified {
    /// The account.
    pub account: Name,
    /// The capability.
    pub capability: Name,
    /// The pilot.
    pub mission: MissionId,
    /// Its turn.
    pub turn: u32,
}

/// The account's true state is unknown, so nothing is sent to it until it is reconciled.
///
/// If the mission had a [lane](super::LaneChosen), that holds for its lane alone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AccountQuarantined {
    /// The account.
    pub account: Name,
    /// The mission that left it so, or [`MissionId::NONE`] if a gap in the log did.
    pub mission: MissionId,
    /// The turn whose outcome is unknown, or `None` if only the cessation is.
    pub turn: Option<u32>,
}

/// Work that was not seen to stop has since been seen at rest. The reconciliation that follows holds the evidence.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RestObserved {
    /// The account.
    pub account: Name,
    /// The mission that caused the quarantine.
    pub mission: MissionId,
}

/// What became of an unknown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Finding {
    /// The effect happened.
    Applied,
    /// It did not.
    NotApplied,
}

/// The quarantine was lifted. Content: the note or evidence, a `String`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AccountReconciled {
    /// The account.
    pub account: Name,
    /// The mission that caused the quarantine.
    pub mission: MissionId,
    /// The position of the quarantine.
    pub quarantine: Position,
    /// What was found.
    pub finding: Finding,
    /// An operator's signature on the [`Reconciliation`](crate::Reconciliation), or `None` for the adapter's evidence.
    pub decision: Option<Signed>,
}
