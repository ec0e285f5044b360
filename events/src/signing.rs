//! Operator keys and the statements that they sign.

use std::fmt;

use ed25519_dalek::{Signer, SigningKey, VerifyingKey};
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::bytes_type::bytes_type;
use crate::event::{Finding, OperatorRole, Stage};
use crate::{GrantId, Hash, LogId, Name, Position, Timestamp, codec};

bytes_type!(
    /// An operator's Ed25519 public key.
    PublicKey, 32, "a public key"
);
bytes_type!(
    /// An Ed25519 signature.
    Signature, 64, "a signature"
);

impl PublicKey {
    /// A 32-digit name for the key, for people to compare.
    pub fn fingerprint(&self) -> String {
        format!("{:.32}", Hash::of("checkrein key 1", &[&self.0]))
    }

    /// Whether it is a point on the curve, and not one of the weak few for which anyone could sign.
    pub fn is_sound(&self) -> bool {
        VerifyingKey::from_bytes(&self.0).is_ok_and(|key| !key.is_weak())
    }
}

/// Something that an operator can sign.
pub trait Statement: Serialize + Sized {
    /// Keeps a signature on one kind of statement from serving for another.
    const PURPOSE: &'static str;

    /// The signed bytes: the purpose, a zero byte and the encoded statement.
    fn message(&self) -> Vec<u8> {
        [Self::PURPOSE.as_bytes(), &[0], &codec::encode(self)].concat()
    }
}

/// "This exact mission may run under this grant until this time."
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Approval {
    /// The log that the approval belongs to.
    pub log: LogId,
    /// The mission's digest.
    pub digest: Hash,
    /// The grant that it runs under.
    pub grant: GrantId,
    /// When the approval lapses.
    pub expires: Timestamp,
}

impl Statement for Approval {
    const PURPOSE: &'static str = "checkrein approval 1";
}

/// "I have looked, and this is what became of the unknown."
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reconciliation {
    /// The log that the decision belongs to.
    pub log: LogId,
    /// The quarantined account.
    pub account: Name,
    /// The position of the quarantine that this lifts.
    pub quarantine: Position,
    /// What the operator found.
    pub finding: Finding,
    /// The commitment to the operator's note.
    pub note: Hash,
}

impl Statement for Reconciliation {
    const PURPOSE: &'static str = "checkrein reconciliation 1";
}

/// "None of this session's processes is left, and this is how I know."
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SessionSettlement {
    /// The log that it belongs to.
    pub log: LogId,
    /// The session.
    pub session: crate::SessionId,
    /// The commitment to the note.
    pub note: Hash,
}

impl Statement for SessionSettlement {
    const PURPOSE: &'static str = "checkrein session settlement 1";
}

/// "This key may sign from now on", or "may no longer".
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyChange {
    /// The log that the change belongs to.
    pub log: LogId,
    /// How many events of the operators' stream come before it, so that it cannot be made twice.
    ///
    /// It is a count and not a position, so that two changes can be signed before either has a place.
    pub after: u64,
    /// The key.
    pub key: PublicKey,
    /// The name under which the key is added, or `None` if it is revoked.
    pub name: Option<String>,
}

impl Statement for KeyChange {
    const PURPOSE: &'static str = "checkrein key change 1";
}

/// "This key has this role from now on."
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RoleChange {
    /// The log that the change belongs to.
    pub log: LogId,
    /// As in [`KeyChange`].
    pub after: u64,
    /// The key.
    pub key: PublicKey,
    /// Its role.
    pub role: OperatorRole,
    /// Set for an invitation, which can only be exchanged for another key, and only before this time.
    pub joins_before: Option<Timestamp>,
}

impl Statement for RoleChange {
    const PURPOSE: &'static str = "checkrein role 1";
}

/// "This agent's own tools are governed by this policy from now on."
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PolicyApproval {
    /// The log that it belongs to.
    pub log: LogId,
    /// The agent.
    pub agent: Name,
    /// The position of the policy that it replaces, or 0, so that it cannot be put back later.
    pub replaces: Position,
    /// The commitment to the policy.
    pub policy: Hash,
}

impl Statement for PolicyApproval {
    const PURPOSE: &'static str = "checkrein policy 1";
}

/// "This exact tool call may run once."
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolApproval {
    /// The log that it belongs to.
    pub log: LogId,
    /// The call.
    pub call: crate::ReceiptId,
    /// The commitment to what was asked.
    pub digest: Hash,
}

impl Statement for ToolApproval {
    const PURPOSE: &'static str = "checkrein tool approval 1";
}

/// "This agent is this key's from now on."
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct OwnerBinding {
    /// The log that it belongs to.
    pub log: LogId,
    /// The agent.
    pub agent: Name,
    /// Its owner.
    pub key: PublicKey,
    /// The position of the binding that it replaces, or 0, so that it cannot be put back later.
    pub replaces: Position,
}

impl Statement for OwnerBinding {
    const PURPOSE: &'static str = "checkrein owner 1";
}

/// "This exact message of this exact task may go through this stage", or "may not".
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskDecision {
    /// The log that it belongs to.
    pub log: LogId,
    /// The hash of the message's record. Through the chain it covers the task's enrolment too.
    pub message: Hash,
    /// Which approval.
    pub stage: Stage,
    /// Whether it is given.
    pub approved: bool,
}

impl Statement for TaskDecision {
    const PURPOSE: &'static str = "checkrein task decision 1";
}

/// "This exact result is what I asked for."
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskAcceptance {
    /// The log that it belongs to.
    pub log: LogId,
    /// The hash of the result's record.
    pub result: Hash,
}

impl Statement for TaskAcceptance {
    const PURPOSE: &'static str = "checkrein task acceptance 1";
}

/// A signature and the key that claims to have made it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Signed {
    /// The signer.
    pub key: PublicKey,
    /// The signature.
    pub signature: Signature,
}

impl Signed {
    /// Whether `key` signed `statement`. Weak keys and malleable signatures are refused.
    pub fn covers(&self, statement: &impl Statement) -> bool {
        let signature = ed25519_dalek::Signature::from_bytes(&self.signature.0);
        VerifyingKey::from_bytes(&self.key.0)
            .is_ok_and(|key| key.verify_strict(&statement.message(), &signature).is_ok())
    }
}

/// An operator's private key. The runtime never holds one.
#[derive(Clone)]
pub struct OperatorKey(SigningKey);

impl OperatorKey {
    /// A new random key.
    pub fn generate() -> Self {
        let mut secret = Zeroizing::new([0; 32]);
        getrandom::fill(&mut *secret).expect("the operating system supplies randomness");
        Self::from_secret(&secret)
    }

    /// The key that has this secret.
    pub fn from_secret(secret: &[u8; 32]) -> Self {
        Self(SigningKey::from_bytes(secret))
    }

    /// The secret, for saving.
    pub fn secret(&self) -> &[u8; 32] {
        self.0.as_bytes()
    }

    /// The public half.
    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }

    /// Signs `statement`.
    pub fn sign(&self, statement: &impl Statement) -> Signed {
        let signature = Signature(self.0.sign(&statement.message()).to_bytes());
        Signed { key: self.public(), signature }
    }
}

impl fmt::Debug for OperatorKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "OperatorKey({})", self.public().fingerprint())
    }
}
