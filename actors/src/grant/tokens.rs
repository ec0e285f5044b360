//! Issuing and revoking the tokens with which agents act over the network.

use checkrein_events::event::{TokenIssued, TokenRevoked, task_of_agent};
use checkrein_events::{Error, Hash, Result, Stream, Timestamp, visible};
use checkrein_projections::Roster;
use checkrein_projections::view::TokenState;

use crate::append::{Append, Asked};
use crate::errors::not_found;
use crate::input::at_most;
use crate::limits::TOKENS_MAX;
use crate::services::Services;

fn check_new(roster: &Roster, new: &TokenIssued, now: Timestamp) -> Result<()> {
    if task_of_agent(&new.agent).is_some() {
        return Err(Error::input(
            "bad_name",
            format!("the name {} is kept for a task's own missions", new.agent),
            "Use another.",
        ));
    }
    // A misspelt holder could approve their own agent's proposals.
    if roster.members().all(|(_, it)| it.name != new.holder) {
        let message = format!(
            "the token's holder, `{:.64}`, has no live key in this log",
            visible(&new.holder)
        );
        let hint = "Name the person who will run the agent, as in `checkrein operator list`. They must have joined first.";
        return Err(Error::input("no_such_operator", message, hint));
    }
    if roster.token(&new.token, now).is_some() {
        return Err(Error::refused(
            "token_exists",
            "that token has been issued before",
            "Make a new one.",
        ));
    }
    at_most(
        "live tokens",
        roster.tokens(now).iter().filter(|it| it.state == TokenState::Live).count() + 1,
        TOKENS_MAX,
    )
}

pub(crate) async fn issue_token(
    services: &Services,
    new: TokenIssued,
    asked: &Asked,
) -> Result<()> {
    let attempt = async || {
        check_new(&services.roster(), &new, services.now())?;
        let guard = services.log.guard(Stream::Operators)?;
        services.journal.commit(Append::guarded(asked.answer(new.clone()), [guard])).await
    };
    services.journal.retrying(attempt).await.map(drop)
}

/// Revokes the one token whose id begins with `prefix`, and gives its id. Revoking it again changes nothing.
pub(crate) async fn revoke_token(services: &Services, prefix: &str, asked: &Asked) -> Result<Hash> {
    let attempt = async || {
        let (mut tokens, wanted) =
            (services.roster().tokens(services.now()), prefix.to_ascii_lowercase());
        tokens.retain(|it| !wanted.is_empty() && it.token.to_string().starts_with(&wanted));
        let found = match &tokens[..] {
            [] => {
                return Err(not_found("no_such_token", "token", prefix, "`checkrein token list`"));
            }
            [only] => only,
            _ => {
                return Err(Error::input(
                    "ambiguous_id",
                    format!("more than one token begins with `{wanted}`"),
                    "Type more of it.",
                ));
            }
        };
        if found.revoked_at.is_none() {
            let revoked = asked.answer(TokenRevoked { token: found.token });
            services
                .journal
                .commit(Append::guarded(revoked, [services.log.guard(Stream::Operators)?]))
                .await?;
        }
        Ok(found.token)
    };
    services.journal.retrying(attempt).await
}
