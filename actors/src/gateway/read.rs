//! A read through a gateway. It is judged by the agent's policy and logged as one of its tool calls.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use checkrein_adapters::{Step, ToolUse};
use checkrein_events::event::{GrantIssued, Outcome};
use checkrein_events::{Action, ErrorKind, Name, ReceiptId, Result, Stream, Timestamp};
use checkrein_projections::view::AccountView;
use serde_json::Value;
use tokio::sync::oneshot;

use super::{Launched, Relayed, grant_for, no_gateway};
use crate::errors::restarted;
use crate::fence::dispatch_guard;
use crate::services::Services;
use crate::tool_call;
use crate::turn::{self, Permit, ReadAccount, Wanted};

pub(crate) struct Read {
    pub(super) grant: Arc<GrantIssued>,
    pub(super) step: Step,
    pub(super) call: ToolUse,
    pub(super) is_for_gateway: bool,
}

/// Reads for as long as nothing is stopped and `grant` lasts. An operator needs none.
async fn read(
    services: &Rc<Services>,
    account: &Name,
    grant: Option<&GrantIssued>,
    wanted: Wanted,
) -> Result<Value> {
    let granted = match grant {
        Some(grant) => services.log.guard(Stream::Grant(grant.grant))?,
        None => dispatch_guard(services)?,
    };
    let expires = grant
        .map_or(Timestamp(i64::MAX), |it| it.expires)
        .min(services.now().plus(Duration::from_secs(86_400)));
    let (permit, (reply, answer)) =
        (Permit { guards: [granted, dispatch_guard(services)?], expires }, oneshot::channel());
    turn::actor(services, account).do_send(ReadAccount { wanted, permit, reply });
    Ok(answer.await.unwrap_or_else(|_| Err(restarted()))?.data)
}

pub(crate) async fn tools(
    services: &Rc<Services>,
    agent: Option<&Name>,
    account: &AccountView,
) -> Result<Value> {
    let profile = &services.adapter(account.adapter.as_str())?.profile;
    let capability = profile
        .capabilities
        .first()
        .filter(|_| profile.lists_tools)
        .ok_or_else(|| no_gateway(account, "mcp"))?;
    let action = Action { capability: capability.clone(), program: None };
    let grant = match agent {
        Some(agent) => Some(grant_for(services, agent, &account.account, action).await?),
        None => None,
    };
    read(services, &account.account, grant.as_deref(), Wanted::Tools).await
}

impl Read {
    pub async fn perform(
        self,
        services: &Rc<Services>,
        (agent, origin): Launched<'_>,
        wait: Duration,
    ) -> Result<Relayed> {
        let use_id = ReceiptId::new(services.now(), &*services.entropy).to_string();
        tool_call::permit(services, (agent, origin), (self.call, &use_id), wait).await?;
        if self.is_for_gateway {
            return Ok(Relayed::Cleared { use_id, arguments: self.step.arguments });
        }
        let result =
            read(services, &self.grant.account, Some(&self.grant), Wanted::Step(self.step)).await;
        let (outcome, evidence) = match &result {
            Ok(_) => (Outcome::Succeeded, format!("{} answered", self.grant.account)),
            Err(error) if error.kind == ErrorKind::Unknown => {
                (Outcome::Unknown, format!("{:.500}", error.message))
            }
            Err(error) => (Outcome::Failed, format!("{:.500}", error.message)),
        };
        let (services, agent, origin) = (Rc::clone(services), agent.clone(), origin.clone());
        // The client does not wait for this commit. A read that is not reported stays unknown.
        actix::spawn(async move {
            let _ = tool_call::report(
                &services,
                (&agent, &origin),
                &use_id,
                (outcome, &evidence),
                None,
            )
            .await;
        });
        result.map(Relayed::Read)
    }
}
