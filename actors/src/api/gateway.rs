//! The requests of a gateway, which turns an agent's own traffic into steps.

use std::time::Duration;

use checkrein_events::{Code, MissionId, Name, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Cx;
use crate::gateway::{self, GatewayAccount, Relayed};

/// One request of an agent's client. A read is logged, and a write is proposed, approved and sent as a mission of one step.
///
/// It needs no key. A write that is identical to one whose answer has not been [delivered](AnswerDelivered) is a retry of that.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[doc(hidden)]
pub struct Relay {
    /// The account.
    pub account: Name,
    /// The arguments of its adapter's first action.
    pub arguments: Map<String, Value>,
    /// How long to wait for a person, up to an hour. If the caller goes away meanwhile, the question is withdrawn.
    pub wait: Duration,
}

/// Says that the client has been handed the answer to its write.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[doc(hidden)]
pub struct AnswerDelivered {
    /// The write's mission.
    pub mission: MissionId,
}

/// Gives the tools of an MCP account: those that are trusted as `tools`, and those that are new or have changed as `changed`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[doc(hidden)]
pub struct ListTools {
    /// The account.
    pub account: Name,
}

/// Lists the accounts that an agent has a live grant on, the latest grant first.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[doc(hidden)]
pub struct ListGateways {
    /// The agent.
    pub agent: Name,
}

impl Relay {
    pub(super) async fn run(self, cx: &Cx) -> Result<Relayed> {
        let (launched, account) = (cx.launched()?, cx.account(&self.account)?);
        let judged = gateway::judge(&cx.services, launched, account, self.arguments).await;
        let (read, write) = judged
            .map_err(|it| gateway::with_doubts(&cx.services, launched.0, &self.account, it))?;
        if let Some(read) = read {
            match cx.unless_abandoned(read.perform(&cx.services, launched, self.wait)).await {
                // A server's word never makes a read, but it can unmake one.
                Err(error) if error.is(Code::NotARead) => {}
                answer => return answer,
            }
        }
        let _alone = cx.unless_abandoned(async { Ok(cx.alone_with(write.name()).await) }).await?;
        let relayed =
            write.perform(&cx.services, launched, self.wait, || cx.until_abandoned()).await;
        // A journal that failed may still be writing its proposal, which a retry must see.
        if relayed.as_ref().is_err_and(|error| error.is(Code::ActorRestarted)) {
            cx.services.journal.barrier().await;
        }
        relayed
    }
}

impl AnswerDelivered {
    pub(super) async fn run(self, cx: &Cx) -> Result<()> {
        gateway::note_delivery(&cx.services, cx.launched()?.0, self.mission).await
    }
}

impl ListTools {
    pub(super) async fn run(self, cx: &Cx) -> Result<Value> {
        let account = cx.account(&self.account)?;
        cx.unless_abandoned(gateway::tools(&cx.services, cx.by.agent(), &account)).await
    }
}

impl ListGateways {
    pub(super) async fn run(self, cx: &Cx) -> Result<Vec<GatewayAccount>> {
        gateway::accounts_of(&cx.services, &self.agent).await
    }
}
