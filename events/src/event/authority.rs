//! Events that say who may do what.

use serde::{Deserialize, Serialize};

use crate::{Approval, GrantId, Hash, MissionId, Name, PublicKey, Signed, Terms, Timestamp};

/// A writer opened the log under a new epoch. Whatever the last one had in flight is lost.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct WriterStarted {
    /// The version of Checkrein.
    pub version: String,
    /// The node that it runs on, in a store that several share.
    pub node: Option<String>,
}

/// The log's first key, which is trusted on first use, may sign.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct OperatorAdded {
    /// The key.
    pub key: PublicKey,
    /// Whose it is.
    pub name: String,
}

/// An operator signed for another key.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct OperatorEndorsed {
    /// The new key.
    pub key: PublicKey,
    /// Whose it is.
    pub name: String,
    /// A current operator's signature on the [`KeyChange`](crate::KeyChange).
    pub signed: Signed,
}

/// A key may sign no more. What it signed before still stands.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct OperatorRevoked {
    /// The key.
    pub key: PublicKey,
    /// A current operator's signature on the [`KeyChange`](crate::KeyChange).
    pub signed: Signed,
}

/// The events before this writer's start came from an archive. Whatever happened after it was made is not here.
///
/// An archive holds no private key, so the restorer's key is trusted from here on with no endorsement.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogRestored {
    /// The restorer's key.
    pub key: PublicKey,
    /// Whose it is.
    pub name: String,
}

/// An operator's permission.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct GrantIssued {
    /// The grant.
    pub grant: GrantId,
    /// The account that it is for.
    pub account: Name,
    /// The agent that it is for, or `None` for the operator.
    pub agent: Option<Name>,
    /// What it allows.
    pub capabilities: Vec<Name>,
    /// The programs that may be started, or `None` for any.
    pub programs: Option<Vec<String>>,
    /// It is live only before this time.
    pub expires: Timestamp,
    /// The one mission that it serves, if it came with one.
    pub mission: Option<MissionId>,
}

/// Among a grant's capabilities, it allows nothing more. It has all that is sent under the grant run in a cell.
pub const CONFINED: &str = "confined";

/// An operator ended a grant.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct GrantRevoked {
    /// The grant.
    pub grant: GrantId,
}

/// A grant was seen to have lapsed. It lapses on time with or without this event.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct GrantExpired {
    /// The grant.
    pub grant: GrantId,
}

/// Work was put up for approval. Content: its [`Plan`](crate::content::Plan).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MissionProposed {
    /// What is proposed.
    pub terms: Terms,
    /// The digest of the terms and the plan.
    pub digest: Hash,
}

/// An operator signed a mission's digest, and it needs no other signature. Content, if any: its [`Manner`](super::Manner).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MissionApproved {
    /// The mission.
    pub mission: MissionId,
    /// What was signed.
    pub approval: Approval,
    /// The signature.
    pub signed: Signed,
}

/// An operator turned a proposal down. Content, if any: the reason, a `String`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MissionRejected {
    /// The mission.
    pub mission: MissionId,
}
