use checkrein_events::event::OperatorRole;
use checkrein_events::{Hash, Name, PublicKey, Timestamp};
use serde::{Deserialize, Serialize};

/// How a key came to be trusted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Admission {
    /// It was the first to sign.
    First,
    /// An operator signed for it.
    Endorsed,
    /// Its owner restored the log from an archive.
    Restored,
}

/// A key that may sign, or once could.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct OperatorView {
    /// Whose it is.
    pub name: String,
    /// The key.
    pub key: PublicKey,
    /// Its short name, for people to compare.
    pub fingerprint: String,
    /// When it entered the log.
    pub added_at: Timestamp,
    /// How it did.
    pub how: Admission,
    /// The name of the operator who signed for it.
    pub endorsed_by: Option<String>,
    /// When it was revoked.
    pub revoked_at: Option<Timestamp>,
    /// What its holder may do.
    #[serde(default = "administer")]
    pub role: OperatorRole,
    /// Set for an invitation, which can only be exchanged for another key, and only before this time.
    #[serde(default)]
    pub joins_before: Option<Timestamp>,
}

/// A daemon that knows of no roles lets every key do everything.
fn administer() -> OperatorRole {
    OperatorRole::Administer
}

/// Whether a token works.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum TokenState {
    /// It does.
    Live,
    /// Its time is up.
    Expired,
    /// An operator or a restore ended it.
    Revoked,
}

/// What lets an agent act over the network. Its secret is not kept.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TokenView {
    /// Its id, which is the hash of its secret.
    pub token: Hash,
    /// Whether it works.
    pub state: TokenState,
    /// The agent.
    pub agent: Name,
    /// The operator who runs that agent, and who so counts as the proposer of its missions.
    pub holder: String,
    /// When it was issued.
    pub issued_at: Timestamp,
    /// When it lapses.
    pub expires: Timestamp,
    /// When it was revoked.
    pub revoked_at: Option<Timestamp>,
}
