//! Who may make which call. It is decided on the caller's thread, so a refusal takes no time from the actors.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use checkrein_events::event::{OperatorRole, task_of_agent};
use checkrein_events::{Clock, Error, Hash, Principal, Result, Timestamp};
use checkrein_projections::Roster;
use checkrein_projections::view::TokenState;
use tokio::sync::watch;

use super::Properties;
use crate::grant::{check_not_revoked, check_role, invitation_expired, not_an_operator};

/// No event marks an expiry, and the wall clock may jump.
const EXPIRY_CHECK: Duration = Duration::from_secs(1);

/// One caller, and the means to see from any thread whether they are still let in.
#[derive(Clone)]
pub(crate) struct Access {
    pub principal: Principal,
    /// The token that an agent showed, if it showed one.
    pub token: Option<Hash>,
    pub roster: watch::Receiver<Arc<Roster>>,
    pub clock: Arc<dyn Clock>,
}

impl fmt::Debug for Access {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.principal.fmt(f)
    }
}

fn check_token(roster: &Roster, token: &Hash, by: &Principal, now: Timestamp) -> Result<()> {
    let why = match roster
        .token(token, now)
        .filter(|it| Some(&it.agent) == by.agent())
        .map(|it| it.state)
    {
        Some(TokenState::Live) => return Ok(()),
        Some(TokenState::Revoked) => "was revoked",
        Some(_) => "has expired",
        None => "is not known here",
    };
    Err(Error::refused(
        "bad_token",
        format!("the token {why}"),
        "An administrator can run: checkrein token issue AGENT --for 30d",
    ))
}

impl Access {
    /// Fails once the caller's key or token has been revoked or has expired.
    #[doc(hidden)]
    pub fn check_live(&self) -> Result<()> {
        if let Some(token) = &self.token {
            return check_token(&self.roster.borrow(), token, &self.principal, self.clock.now());
        }
        let (Some(key), roster) = (self.principal.key(), self.roster.borrow()) else {
            return Ok(());
        };
        check_not_revoked(&roster, &key)?;
        match roster.holder(&key).map(|it| it.joins_before) {
            Some(Some(before)) if self.clock.now() >= before => Err(invitation_expired()),
            None if self.principal.operator().is_some() => Err(not_an_operator(&key)),
            _ => Ok(()),
        }
    }

    /// Resolves to the reason once [`Access::check_live`] fails.
    pub async fn until_ended(&self) -> Error {
        if self.token.is_none() && self.principal.key().is_none() {
            return std::future::pending().await;
        }
        let mut changes = self.roster.clone();
        loop {
            if let Err(why) = self.check_live() {
                return why;
            }
            if let Ok(Err(_)) = tokio::time::timeout(EXPIRY_CHECK, changes.changed()).await {
                // The runtime is gone, and each request says so.
                return std::future::pending().await;
            }
        }
    }

    /// Checks that the caller may make the call `name`. Whether they may on its account is for the call to check.
    pub fn check(&self, name: &str, call: Properties) -> Result<()> {
        self.check_live()?;
        let allowed = match &self.principal {
            Principal::Operator(_) => return self.check_role(call),
            Principal::Agent(agent) => {
                call.has(Properties::AGENT) && task_of_agent(agent).is_none()
            }
            Principal::Owner(_) => call.has(Properties::OWNER),
        };
        if allowed {
            return Ok(());
        }
        let (whose, who) = if call.has(Properties::OWNER) {
            ("owners", "your owner")
        } else {
            ("operators", "an operator")
        };
        let message =
            format!("`{name}` is for {whose}, and this connection is {}'s", self.principal);
        Err(Error::refused("operator_only", message, format!("Ask {who} to do it.")))
    }

    /// An operator who proved no key is the home's Unix user or the host, and has every right but that of signing.
    fn check_role(&self, call: Properties) -> Result<()> {
        let Some(key) = self.principal.key() else { return Ok(()) };
        let roster = self.roster.borrow();
        let holder = roster.holder(&key).ok_or_else(|| not_an_operator(&key))?;
        let allowed = match (holder.joins_before, &holder.role) {
            (Some(_), _) => call.has(Properties::JOIN),
            (None, OperatorRole::Approve(_)) if call.has(Properties::APPROVER) => true,
            // In an owner's call, the signature says who decides.
            (None, _) => call.is_for_any_role() || call.has(Properties::OWNER),
        };
        if allowed { Ok(()) } else { check_role(holder, None) }
    }
}
