//! Listing, adding, revoking and rotating operators' keys. The caller signs, so the runtime never holds a key.

use checkrein_events::event::OperatorRole;
use checkrein_events::{
    Error, KeyChange, LogId, OperatorKey, Position, PublicKey, Result, RoleChange, Signed,
    Timestamp,
};
use checkrein_projections::view::OperatorView;
use serde::{Deserialize, Serialize};

use super::context::Claim;
use super::{Call, Cx};
use crate::append::Asked;
use crate::directory::ask;
use crate::grant::{self, ChangeKeys, KeyOrder, SignedChange};
use crate::input::at_most;
use crate::limits::ROLE_ACCOUNTS_MAX;

/// Lists every key that the log has known.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ListOperators {}

/// The log's keys, and what is needed to sign a change to them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Operators {
    /// The log.
    pub log: LogId,
    /// How many events the operators' stream has. A change is signed for one such count.
    pub version: Position,
    /// The keys, oldest first, with the revoked ones.
    pub operators: Vec<OperatorView>,
    /// Who asked. A log that has no key takes its first under this name.
    pub caller: String,
}

/// Lets another key sign, as an administrator. Make one with [`Operators::add`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct AddOperator {
    /// The new key.
    pub key: PublicKey,
    /// Whose it is.
    pub name: String,
    /// As in [`KeyChange`].
    pub after: u64,
    /// An operator's signature on the change.
    pub signed: Signed,
}

/// Ends a key for good. What it signed before stands. Make one with [`Operators::revoke`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct RevokeOperator {
    /// The key.
    pub key: PublicKey,
    /// As in [`KeyChange`].
    pub after: u64,
    /// An operator's signature on the change.
    pub signed: Signed,
}

/// Replaces a key in one commit. Make one with [`Operators::rotate`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct RotateOperator {
    /// The old key's endorsement of the new, under the same name.
    pub add: AddOperator,
    /// The new key's revocation of the old.
    pub revoke: RevokeOperator,
}

/// Gives a key its role, and may first add it. Make one with [`Operators::assign`], [`Operators::add_as`] or
/// [`Operators::invite`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct AssignRole {
    /// The key's endorsement, if it is new. Both are recorded, or neither.
    #[serde(default)]
    pub add: Option<AddOperator>,
    /// The key.
    pub key: PublicKey,
    /// Its role.
    pub role: OperatorRole,
    /// As in [`RoleChange`].
    #[serde(default)]
    pub joins_before: Option<Timestamp>,
    /// As in [`KeyChange`].
    pub after: u64,
    /// An administrator's signature on the [`RoleChange`].
    pub signed: Signed,
}

impl Operators {
    /// Signs that `key` has `role` from now on.
    pub fn assign(&self, signer: &OperatorKey, key: PublicKey, role: OperatorRole) -> AssignRole {
        self.sign_role(signer, None, key, role, None)
    }

    /// Signs that `key` may sign, under `name` and with `role`.
    pub fn add_as(
        &self,
        signer: &OperatorKey,
        key: PublicKey,
        name: &str,
        role: OperatorRole,
    ) -> AssignRole {
        self.sign_role(signer, Some(self.add(signer, key, name)), key, role, None)
    }

    /// Signs that whoever holds `invitation` may, once and `before` a time, [rotate](Self::rotate) it to a key of their own.
    pub fn invite(
        &self,
        signer: &OperatorKey,
        invitation: PublicKey,
        name: &str,
        role: OperatorRole,
        before: Timestamp,
    ) -> AssignRole {
        self.sign_role(
            signer,
            Some(self.add(signer, invitation, name)),
            invitation,
            role,
            Some(before),
        )
    }

    fn sign_role(
        &self,
        signer: &OperatorKey,
        add: Option<AddOperator>,
        key: PublicKey,
        role: OperatorRole,
        joins_before: Option<Timestamp>,
    ) -> AssignRole {
        let after = self.next_after().saturating_add(add.is_some().into());
        let signed = signer.sign(&RoleChange {
            log: self.log,
            after,
            key,
            role: role.clone(),
            joins_before,
        });
        AssignRole { add, key, role, joins_before, after, signed }
    }

    /// Signs that `key` may sign, under `name`.
    pub fn add(&self, signer: &OperatorKey, key: PublicKey, name: &str) -> AddOperator {
        let (log, after) = (self.log, self.next_after());
        let signed = signer.sign(&KeyChange { log, after, key, name: Some(name.into()) });
        AddOperator { key, name: name.into(), after, signed }
    }

    /// Signs that `key` may sign no more.
    pub fn revoke(&self, signer: &OperatorKey, key: PublicKey) -> RevokeOperator {
        self.revoke_after(self.next_after(), signer, key)
    }

    /// Signs that `new` takes the place of `old`.
    pub fn rotate(&self, old: &OperatorKey, new: &OperatorKey) -> RotateOperator {
        let holder = self.operators.iter().find(|view| view.key == old.public());
        let add = self.add(old, new.public(), holder.map_or(&self.caller, |view| &view.name));
        let revoke = self.revoke_after(add.after.saturating_add(1), new, old.public());
        RotateOperator { add, revoke }
    }

    fn revoke_after(&self, after: u64, signer: &OperatorKey, key: PublicKey) -> RevokeOperator {
        let signed = signer.sign(&KeyChange { log: self.log, after, key, name: None });
        RevokeOperator { key, after, signed }
    }

    /// In a log with no key, the event that makes the signer the first comes before the change.
    fn next_after(&self) -> u64 {
        self.version.max(1)
    }
}

fn operators(cx: &Cx) -> Result<Operators> {
    let (operators, version) = cx.services.query(|query| query.operators())?;
    let caller = cx.by.operator().map_or_else(|| cx.by.to_string(), Into::into);
    Ok(Operators { log: cx.services.log_id.get(), version, operators, caller })
}

async fn change_keys(cx: &Cx, order: KeyOrder, asked: Asked) -> Result<()> {
    let change =
        async || ask(&grant::actor(&cx.services), ChangeKeys(order.clone(), asked.clone())).await;
    cx.services.journal.retrying(change).await
}

impl ListOperators {
    pub(super) async fn run(self, cx: &Cx) -> Result<Operators> {
        operators(cx)
    }
}

impl AddOperator {
    fn change(self, log: LogId) -> SignedChange {
        (KeyChange { log, after: self.after, key: self.key, name: Some(self.name) }, self.signed)
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<Operators> {
        if let Claim::New(asked) = cx.claim(Self::NAME, &(self.key, &self.name)).await? {
            cx.services.check_room()?;
            change_keys(cx, KeyOrder::One(self.change(cx.services.log_id.get())), asked).await?;
        }
        operators(cx)
    }
}

impl RevokeOperator {
    fn change(self, log: LogId) -> SignedChange {
        (KeyChange { log, after: self.after, key: self.key, name: None }, self.signed)
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<Operators> {
        if let Claim::New(asked) = cx.claim(Self::NAME, &self.key).await? {
            change_keys(cx, KeyOrder::One(self.change(cx.services.log_id.get())), asked).await?;
        }
        operators(cx)
    }
}

impl AssignRole {
    pub(super) async fn run(self, cx: &Cx) -> Result<Operators> {
        if let OperatorRole::Approve(accounts) = &self.role {
            at_most("accounts in the role", accounts.len(), ROLE_ACCOUNTS_MAX)?;
            if accounts.is_empty() {
                return Err(Error::input(
                    "bad_role",
                    "an approver needs at least one account",
                    "Name the accounts that they approve on.",
                ));
            }
        }
        let (log, Self { add, key, role, joins_before, after, signed }) =
            (cx.services.log_id.get(), self);
        if let Claim::New(asked) = cx.claim(Self::NAME, &(key, &role)).await? {
            // No quota applies to a key that the log has, since this may take rights away from it.
            add.as_ref().map_or(Ok(()), |_| cx.services.check_room())?;
            let role = (RoleChange { log, after, key, role, joins_before }, signed);
            change_keys(cx, KeyOrder::Assign { add: add.map(|add| add.change(log)), role }, asked)
                .await?;
        }
        operators(cx)
    }
}

impl RotateOperator {
    pub(super) async fn run(self, cx: &Cx) -> Result<Operators> {
        // No quota applies, since this is the only way to revoke a log's one key.
        if let Claim::New(asked) = cx.claim(Self::NAME, &(self.add.key, self.revoke.key)).await? {
            let log = cx.services.log_id.get();
            let (add, revoke) = (self.add.change(log), self.revoke.change(log));
            change_keys(cx, KeyOrder::Rotate { add, revoke }, asked).await?;
        }
        operators(cx)
    }
}
