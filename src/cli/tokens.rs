//! The tokens of agents on other machines.

use checkrein_actors::api::{AgentToken, IssueToken, ListOperators, ListTokens, RevokeToken};
use checkrein_events::Result;
use serde_json::json;

use super::args::TokenCommand;
use super::invocation::Invocation;
use super::{Exit, remote};
use crate::files;
use crate::render;

pub(super) fn token(invocation: &mut Invocation, command: TokenCommand) -> Result<Exit> {
    let screen = invocation.screen;
    match command {
        TokenCommand::List => {
            let tokens = invocation.call(&ListTokens::default())?;
            screen.show(&tokens, || render::list(&tokens));
        }
        TokenCommand::Revoke { token } => {
            // Someone who has the whole token at hand should not have to look its id up, or send the secret.
            let id = token.parse::<AgentToken>().map_or(token, |whole| whole.id().to_string());
            let ended = invocation.call(&RevokeToken::new(id))?;
            screen.show(&ended, || {
                format!("Token {:.10} is revoked. The missions of {1} go on: see `checkrein missions --agent {1}`.", ended.token, ended.agent)
            });
        }
        TokenCommand::Issue { agent, lifetime, holder, certificate } => {
            invocation.check_operator("token issue")?;
            let listening = remote::listening(invocation)?;
            if let Some(file) = &certificate {
                let is_same =
                    std::fs::read(file).is_ok_and(|held| held == listening.certificate.as_bytes());
                files::check_replaceable(file, is_same)
                    .map_err(|error| error.with_hint("Choose another name."))?;
                files::write_text(file, listening.certificate.clone())?;
            }
            enter_first_key(invocation)?;
            let token = AgentToken::generate(agent);
            let mut request = IssueToken::new(&token, lifetime);
            request.holder = holder;
            let issued = invocation.call(&request)?;
            let (url, mcp) =
                (format!("{}#{}", listening.url, listening.pin), format!("{}/mcp", listening.url));
            let mut json = json!(issued);
            [json["secret"], json["url"], json["mcp"]] =
                [token.to_string(), url.clone(), mcp.clone()].map(Into::into);
            json["certificate"] = listening.certificate.into();
            screen.show(&json, || render::new_token(&issued, &token, &url, &mcp));
        }
    }
    Ok(Exit::Done)
}

/// A token's holder is known by their key, and a log takes its first key only from something that it signs.
fn enter_first_key(invocation: &mut Invocation) -> Result<()> {
    let known = invocation.call(&ListOperators {})?;
    if known.operators.is_empty() {
        let key = invocation.operator_key("token issue")?;
        invocation.call(&known.assign(
            &key,
            key.public(),
            checkrein_events::event::OperatorRole::Administer,
        ))?;
        invocation.use_running_daemon()?;
    }
    Ok(())
}
