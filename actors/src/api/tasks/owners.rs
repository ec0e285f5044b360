//! Saying whose an agent is.

use checkrein_events::{
    LogId, Name, OperatorKey, OwnerBinding, Position, PublicKey, Result, Signed,
};
use serde::{Deserialize, Serialize};

use crate::api::{Cx, OwnerView};
use crate::task;

/// Gives an agent, which must also be an account, an owner. Its unfinished tasks are cancelled if it had another.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct BindOwner {
    /// The agent.
    pub agent: Name,
    /// Its owner's key.
    pub key: PublicKey,
    /// The position of the binding that it replaces, or 0.
    pub replaces: Position,
    /// An operator's signature.
    pub signed: Signed,
}

/// A [`BindOwner`] that first enrols the agent, if it has no account.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct EnrollAndBind {
    /// The binding.
    pub bind: BindOwner,
    /// The adapter of the new account, which has no settings.
    pub adapter: String,
}

/// What came of an [`EnrollAndBind`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Bound {
    /// Every agent that has an owner.
    pub owners: Vec<OwnerView>,
    /// Whether the agent was given an account.
    pub enrolled: bool,
}

/// Lists the agents that have owners.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ListOwners {}

impl BindOwner {
    /// Signs that `agent` is `owner`'s, in `log`, whose bindings are now `current`.
    pub fn sign(
        key: &OperatorKey,
        log: LogId,
        agent: Name,
        owner: PublicKey,
        current: &[OwnerView],
    ) -> Self {
        let replaces = current.iter().find(|it| it.agent == agent).map_or(0, |it| it.binding);
        let signed = key.sign(&OwnerBinding { log, agent: agent.clone(), key: owner, replaces });
        Self { agent, key: owner, replaces, signed }
    }

    pub(in crate::api) async fn run(self, cx: &Cx) -> Result<Vec<OwnerView>> {
        self.bind(cx, None).await
    }

    async fn bind(self, cx: &Cx, enroll_with: Option<&str>) -> Result<Vec<OwnerView>> {
        let (binding, signed) = ((&self.agent, self.key), (self.replaces, self.signed));
        task::bind_owner(
            &cx.services,
            binding,
            signed,
            enroll_with,
            cx.watcher.as_ref(),
            &cx.unkeyed(),
        )
        .await?;
        task::owners(&cx.services)
    }
}

impl EnrollAndBind {
    pub(in crate::api) async fn run(self, cx: &Cx) -> Result<Bound> {
        let enrolled = cx.services.query(|query| query.account(&self.bind.agent))?.is_none();
        let owners = self.bind.bind(cx, enrolled.then_some(&self.adapter)).await?;
        Ok(Bound { owners, enrolled })
    }
}

impl ListOwners {
    pub(in crate::api) async fn run(self, cx: &Cx) -> Result<Vec<OwnerView>> {
        task::owners(&cx.services)
    }
}
