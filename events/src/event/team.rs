//! Events about several people: their roles, their agents' tokens, and approvals that need more than one of them.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Approval, Hash, MissionId, Name, PublicKey, Signed, Timestamp};

/// What the holder of a key may do. Every role can read and can stop.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum OperatorRole {
    /// Everything.
    Administer,
    /// Propose, approve, run and reconcile on these accounts, and decide the tool calls of agents with these names.
    Approve(Vec<Name>),
    /// Nothing more.
    Read,
}

impl OperatorRole {
    /// Whether it may decide on work on `account`.
    pub fn approves_on(&self, account: &Name) -> bool {
        match self {
            Self::Administer => true,
            Self::Approve(accounts) => accounts.contains(account),
            Self::Read => false,
        }
    }
}

impl fmt::Display for OperatorRole {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Administer => f.write_str("administer"),
            Self::Approve(accounts) => write!(
                f,
                "approve on {}",
                Vec::from_iter(accounts.iter().map(Name::as_str)).join(", ")
            ),
            Self::Read => f.write_str("read"),
        }
    }
}

/// A key has a new role. Until it is given one, a key has the role of the key that endorsed it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RoleAssigned {
    /// The key.
    pub key: PublicKey,
    /// Its role.
    pub role: OperatorRole,
    /// As in [`RoleChange`](crate::RoleChange).
    pub joins_before: Option<Timestamp>,
    /// An administrator's signature on the [`RoleChange`](crate::RoleChange).
    pub signed: Signed,
}

/// Whoever shows the secret behind `token` over the network acts as `agent`. A restore ends every token.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TokenIssued {
    /// The hash of the secret.
    pub token: Hash,
    /// The agent.
    pub agent: Name,
    /// The name of the operator who runs that agent, and who so counts as the proposer of its missions.
    pub holder: String,
    /// It works only before this time.
    pub expires: Timestamp,
}

/// A token works no more.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TokenRevoked {
    /// The hash of its secret.
    pub token: Hash,
}

/// An operator signed a mission's digest, and its grant needs more signatures. The last one is a
/// [`MissionApproved`](super::MissionApproved). Content, if any: its [`Manner`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MissionSigned {
    /// The mission.
    pub mission: MissionId,
    /// What was signed.
    pub approval: Approval,
    /// The signature.
    pub signed: Signed,
}

/// How a person came to sign a mission, by the word of the program that they used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Manner {
    /// The plan was shown to them, and they said yes.
    Shown,
    /// They gave its digest.
    ByDigest,
    /// They said yes beforehand, as with `--yes`.
    Unseen,
}

impl fmt::Display for Manner {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Shown => "after being shown the plan",
            Self::ByDigest => "by giving the plan's digest",
            Self::Unseen => "with --yes, without being asked",
        })
    }
}

/// Whose signatures a mission needs under one grant.
///
/// A grant stores it among its capabilities, as `approvers.N` and `not-proposer`. Those allow nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Quorum {
    /// How many different people must sign.
    pub approvers: u32,
    /// Whether its proposer is barred from being one of them.
    pub not_proposer: bool,
}

const APPROVERS: &str = "approvers.";
const NOT_PROPOSER: &str = "not-proposer";

impl Default for Quorum {
    fn default() -> Self {
        Self::ANY_ONE
    }
}

impl Quorum {
    /// One signature, of anyone who may approve.
    pub const ANY_ONE: Self = Self::new(1, false);

    /// A quorum with these fields.
    pub const fn new(approvers: u32, not_proposer: bool) -> Self {
        Self { approvers, not_proposer }
    }

    /// What one entry of a grant's capabilities asks for, if it is part of a quorum.
    pub fn in_entry(entry: &str) -> Option<Self> {
        match entry.strip_prefix(APPROVERS) {
            Some(count) => count.parse().ok().map(|approvers| Self::new(approvers, false)),
            None => (entry == NOT_PROPOSER).then_some(Self::new(1, true)),
        }
    }

    /// The quorum of a grant that has these capabilities.
    pub fn of(capabilities: &[Name]) -> Self {
        capabilities.iter().filter_map(|it| Self::in_entry(it.as_str())).fold(
            Self::ANY_ONE,
            |all, one| {
                Self::new(all.approvers.max(one.approvers), all.not_proposer || one.not_proposer)
            },
        )
    }

    /// The entries that stand for it among a grant's capabilities.
    pub fn entries(self) -> impl Iterator<Item = String> {
        let approvers = (self.approvers != 1).then(|| format!("{APPROVERS}{}", self.approvers));
        approvers.into_iter().chain(self.not_proposer.then(|| NOT_PROPOSER.into()))
    }
}

impl fmt::Display for Quorum {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} approver{}", self.approvers, if self.approvers == 1 { "" } else { "s" })?;
        if self.not_proposer { f.write_str(" other than the proposer") } else { Ok(()) }
    }
}
