//! Issuing and revoking grants.

use std::time::Duration;

use checkrein_events::event::{GrantIssued, Quorum};
use checkrein_events::{Event, GrantId, Name, Result};
use checkrein_projections::view::GrantView;
use serde::{Deserialize, Serialize};

use super::context::Claim;
use super::{Call, Cx, Stopped};
use crate::directory::ask;
use crate::errors::present;
use crate::live::Scope;
use crate::{grant, work};

/// Allows capabilities on one account, for one agent or for the operator, for a time.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct IssueGrant {
    /// The account.
    pub account: Name,
    /// The capabilities. The entries `approvers.N` and `not-proposer` allow nothing, and set its quorum.
    pub allow: Vec<String>,
    /// How long it lasts, from now.
    pub lifetime: Duration,
    /// The agent, or `None` for the operator's own missions.
    #[serde(default)]
    pub agent: Option<Name>,
    /// The programs that may be started, or `None` for any.
    #[serde(default)]
    pub programs: Option<Vec<String>>,
}

/// Ends a grant, and stops every mission that runs under it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Revoke {
    /// The grant.
    pub grant: String,
}

impl IssueGrant {
    /// A grant for the operator's own missions, with no limit on programs.
    pub fn new(account: Name, allow: &[&str], lifetime: Duration) -> Self {
        let allow = allow.iter().map(|&capability| capability.into()).collect();
        Self { account, allow, lifetime, agent: None, programs: None }
    }

    /// The same grant, whose missions need the signatures of `quorum`.
    pub fn with_quorum(mut self, quorum: Quorum) -> Self {
        self.allow.extend(quorum.entries());
        self
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<GrantView> {
        let id = match cx.claim(Self::NAME, &self).await? {
            Claim::New(asked) => {
                let (services, Self { account, allow, lifetime, agent, programs }) =
                    (&cx.services, self);
                services.check_room()?;
                let adapter = services.adapter(cx.account(&account)?.adapter.as_str())?;
                let capabilities =
                    grant::check_new(adapter, &allow, lifetime, programs.as_deref())?;
                let (id, expires) = (
                    GrantId::new(services.now(), &*services.entropy),
                    services.now().plus(lifetime),
                );
                let issued = GrantIssued {
                    grant: id,
                    account,
                    agent,
                    capabilities,
                    programs,
                    expires,
                    mission: None,
                };
                ask(&grant::actor(services), grant::IssueGrant(issued, asked)).await.map(|_| id)?
            }
            Claim::Answered(record) => present(match &record.event {
                Event::GrantIssued(issued) => Some(issued.grant),
                _ => None,
            })?,
        };
        present(cx.services.query(|query| query.grant(id))?)
    }
}

impl Revoke {
    pub(super) async fn run(self, cx: &Cx) -> Result<Stopped> {
        let grant = cx.finder().grant(&self.grant).await?;
        match cx.claim_for_stop(Self::NAME, &grant).await {
            Claim::New(asked) => {
                work::stop(&cx.services, Scope::Grant(grant), &asked, cx.watcher.as_ref()).await
            }
            Claim::Answered(record) => {
                work::stopped_by(&cx.services, record.envelope.position).await
            }
        }
    }
}
