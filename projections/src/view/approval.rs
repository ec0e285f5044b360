use checkrein_events::event::{Manner, Quorum};
use checkrein_events::{GrantId, Position, Timestamp};
use serde::{Deserialize, Serialize};

use super::CoverView;

/// What let a mission run: a signature, the last of several, or a standing approval.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ApprovalView {
    /// The name under which the signer's key was added.
    pub approver: String,
    /// The key's fingerprint.
    pub fingerprint: String,
    /// The grant that the mission runs under.
    pub grant: GrantId,
    /// When it was recorded.
    pub approved_at: Timestamp,
    /// When it lapses.
    pub expires: Timestamp,
    /// Where it stands in the log.
    pub position: Position,
    /// How the signer came to sign, if their program said so and that has not been erased.
    #[serde(default)]
    pub manner: Option<Manner>,
    /// The others whose signatures made up its grant's quorum, in order.
    #[serde(default)]
    pub cosigners: Vec<SignatureView>,
    /// The standing approval, if that is what the signer signed. Then no person saw this mission.
    #[serde(default)]
    pub standing: Option<CoverView>,
}

impl ApprovalView {
    /// Everyone who signed, such as `ada, bob and cy`.
    pub fn names(&self) -> String {
        match Vec::from_iter(self.cosigners.iter().map(|it| it.approver.as_str())).join(", ") {
            none if none.is_empty() => self.approver.clone(),
            others => format!("{others} and {}", self.approver),
        }
    }

    /// Everyone who signed, and how a lone signer did. Its wording may change.
    pub fn who_and_how(&self) -> String {
        match (&self.standing, self.manner.filter(|_| self.cosigners.is_empty())) {
            (Some(cover), _) => format!(
                "{}, by standing approval {} ({})",
                self.approver,
                cover.standing.short(),
                cover.title
            ),
            (None, Some(manner)) => format!("{}, {manner}", self.approver),
            (None, None) => self.names(),
        }
    }
}

/// One signature on a mission whose grant needs several.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SignatureView {
    /// The name under which the key was added.
    pub approver: String,
    /// The key's fingerprint.
    pub fingerprint: String,
    /// When it was recorded.
    pub signed_at: Timestamp,
    /// How they came to sign, if their program said so and that has not been erased.
    pub manner: Option<Manner>,
}

/// How far a proposed mission is from the signatures that its grant needs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct QuorumView {
    /// What the grant needs.
    pub needs: Quorum,
    /// The people whose signatures count now.
    pub signed: Vec<String>,
    /// The people who can still sign.
    pub can_sign: Vec<String>,
    /// The people who count as its proposer, if those may not sign.
    pub barred: Vec<String>,
}

impl QuorumView {
    #[doc(hidden)]
    pub fn new(
        needs: Quorum,
        signed: Vec<String>,
        can_sign: Vec<String>,
        barred: Vec<String>,
    ) -> Self {
        Self { needs, signed, can_sign, barred }
    }
}
