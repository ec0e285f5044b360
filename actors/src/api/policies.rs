//! Approving and showing the policies on agents' own tools.

use checkrein_events::{
    Content, Entropy, LogId, Name, OperatorKey, OsEntropy, PolicyApproval, Position, Result, Signed,
};
use checkrein_policy::Policy;
use checkrein_projections::view::PolicyView;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::context::Claim;
use super::{Call, Cx};
use crate::errors::present;
use crate::input::{at_most, check_nesting, sorted_json};
use crate::limits::POLICY_BYTES_MAX;
use crate::tool_call;

/// Puts a policy in force for an agent's own tools. Make one with [`ApprovePolicy::sign`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ApprovePolicy {
    /// The agent.
    pub agent: Name,
    /// The policy, with the fields of a policy file.
    pub policy: Value,
    /// The position of the policy that it replaces, or 0.
    pub replaces: Position,
    /// The salt under which the signature commits to the policy.
    pub salt: [u8; 16],
    /// The signature.
    pub signed: Signed,
}

/// Asks for an agent's policy. An agent is told its own.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ShowPolicy {
    /// The agent.
    pub agent: Name,
}

fn sealed_policy(salt: [u8; 16], policy: &Value) -> Content {
    Content::seal(salt, &policy.to_string())
}

impl ApprovePolicy {
    /// Signs `policy` for `agent`, in place of the `current` one in `log`.
    pub fn sign(
        key: &OperatorKey,
        log: LogId,
        agent: Name,
        policy: Value,
        current: Option<&PolicyView>,
    ) -> Self {
        let (salt, replaces) = (OsEntropy.bytes(), current.map_or(0, |current| current.position));
        let signed = key.sign(&PolicyApproval {
            log,
            agent: agent.clone(),
            replaces,
            policy: sealed_policy(salt, &policy).commitment(),
        });
        Self { agent, policy, replaces, salt, signed }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<PolicyView> {
        let (services, Self { agent, policy, replaces, salt, signed }) = (&cx.services, self);
        check_nesting(&policy)?;
        let content = sealed_policy(salt, &policy);
        at_most("bytes in the policy", content.bytes().len(), POLICY_BYTES_MAX)?;
        // A rule that is already signed is kept as it is, so that one can be added beside it.
        let current = services
            .query_content(|query| query.policy(&agent))
            .await
            .ok()
            .flatten()
            .and_then(|it| it.policy);
        let (is_large, own) = (
            current.is_some() || content.bytes().len() > tool_call::QUICK_POLICY_BYTES_MAX,
            policy.clone(),
        );
        services
            .judges
            .run_if(is_large, move || Policy::read_draft(&own, current.as_ref()).map(drop))
            .await??;
        if let Claim::New(asked) = cx.claim(Self::NAME, &(&agent, sorted_json(&policy))).await? {
            tool_call::approve_policy(services, (&agent, replaces), content, signed, &asked)
                .await?;
        }
        present(cx.services.query_content(|query| query.policy(&agent)).await?)
    }
}

impl ShowPolicy {
    pub(super) async fn run(self, cx: &Cx) -> Result<Option<PolicyView>> {
        cx.services.query_content(|query| query.policy(cx.by.agent().unwrap_or(&self.agent))).await
    }
}
