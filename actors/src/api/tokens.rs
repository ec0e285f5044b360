//! The tokens with which agents act over the network. The caller makes the secret, so the runtime never holds one.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use checkrein_events::event::TokenIssued;
use checkrein_events::{Error, Hash, Name, OperatorKey, Result};
use checkrein_projections::view::TokenView;
use serde::{Deserialize, Serialize};

use super::context::Claim;
use super::{Call, Cx};
use crate::errors::present;
use crate::grant;

const PREFIX: &str = "checkrein.";
const LIFETIME_MAX: Duration = Duration::from_secs(366 * 86_400);

/// An agent's token, secret and all. As text it is `checkrein.AGENT.SECRET`.
#[derive(Clone, PartialEq, Eq)]
pub struct AgentToken {
    agent: Name,
    secret: Hash,
}

impl AgentToken {
    /// A new random token for `agent`. It works once an [`IssueToken`] has recorded it.
    pub fn generate(agent: Name) -> Self {
        Self { agent, secret: Hash(*OperatorKey::generate().secret()) }
    }

    /// The agent.
    pub fn agent(&self) -> &Name {
        &self.agent
    }

    /// What the log knows it by, which reveals nothing of the secret.
    pub fn id(&self) -> Hash {
        Hash::of("checkrein token 1", &[&self.secret.0, self.agent.as_str().as_bytes()])
    }
}

impl fmt::Display for AgentToken {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{PREFIX}{}.{}", self.agent, self.secret)
    }
}

impl fmt::Debug for AgentToken {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "AgentToken({:.10})", self.id())
    }
}

impl FromStr for AgentToken {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let read = || {
            let (agent, secret) = text.trim().strip_prefix(PREFIX)?.rsplit_once('.')?;
            Some(Self { agent: agent.parse().ok()?, secret: secret.parse().ok()? })
        };
        // The text may be most of a secret, so it is not quoted.
        read().ok_or_else(|| {
            Error::input(
                "bad_token",
                "that is not a whole token",
                "Copy all of what `checkrein token issue` printed.",
            )
        })
    }
}

/// Lets whoever shows a token act as its agent, for a time.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct IssueToken {
    /// The token's [id](AgentToken::id).
    pub token: Hash,
    /// The agent.
    pub agent: Name,
    /// How long it lasts, from now: up to 366 days.
    pub lifetime: Duration,
    /// The operator who will run the agent, if not the caller. They count as the proposer of its missions.
    #[serde(default)]
    pub holder: Option<String>,
}

/// Ends a token, and its connections. The agent's missions and grants are left as they are.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct RevokeToken {
    /// The token's id.
    pub token: String,
}

/// Lists the tokens that are live or expired lately, oldest first.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ListTokens {}

fn view(cx: &Cx, token: &Hash) -> Result<TokenView> {
    present(cx.services.roster().token(token, cx.services.now()))
}

impl IssueToken {
    /// A request for `token`, to be held by the caller.
    pub fn new(token: &AgentToken, lifetime: Duration) -> Self {
        Self { token: token.id(), agent: token.agent.clone(), lifetime, holder: None }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<TokenView> {
        if !(Duration::from_millis(1)..=LIFETIME_MAX).contains(&self.lifetime) {
            return Err(Error::input(
                "bad_duration",
                "a token lasts from 1 ms to 366 days",
                "Give it a time like 30d.",
            ));
        }
        if let Claim::New(asked) = cx.claim(Self::NAME, &self).await? {
            cx.services.check_room()?;
            let holder = self.holder.or(cx.by.operator().map(Into::into)).unwrap_or_default();
            let new = TokenIssued {
                token: self.token,
                agent: self.agent,
                holder,
                expires: cx.services.now().plus(self.lifetime),
            };
            grant::issue_token(&cx.services, new, &asked).await?;
        }
        view(cx, &self.token)
    }
}

impl RevokeToken {
    /// A request to end the token whose id begins with `token`.
    pub fn new(token: impl Into<String>) -> Self {
        Self { token: token.into() }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<TokenView> {
        view(cx, &grant::revoke_token(&cx.services, &self.token, &cx.unkeyed()).await?)
    }
}

impl ListTokens {
    pub(super) async fn run(self, cx: &Cx) -> Result<Vec<TokenView>> {
        Ok(cx.services.roster().tokens(cx.services.now()))
    }
}
