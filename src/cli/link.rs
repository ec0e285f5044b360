//! Giving an agent an API in one command: an account, its token in the vault, and a grant.

use std::io::{IsTerminal, Read, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use checkrein_actors::api::{
    Credentials, Enroll, IssueGrant, List, ListGrants, Revoke, Show, Shown,
};
use checkrein_adapters::{Settings, Vault};
use checkrein_events::{Error, Name, Result, visible};
use checkrein_projections::view::GrantView;

use super::Exit;
use super::args::Link;
use super::invocation::Invocation;
use crate::render;

/// An account that is to be enrolled, unless it has been.
pub(super) struct Wanted {
    pub account: Name,
    pub adapter: &'static str,
    pub settings: Settings,
}

impl Wanted {
    pub fn is_enrolled(&self, invocation: &mut Invocation) -> bool {
        matches!(invocation.call(&Show { id: self.account.to_string() }), Ok(Shown::Account(_)))
    }

    /// The vault takes its credentials from a file, which lasts only as long as this call.
    pub fn enrol(
        &self,
        invocation: &mut Invocation,
        credentials: &[(String, String)],
    ) -> Result<()> {
        let unusable = |why: &dyn std::fmt::Display| {
            Error::input(
                "bad_credentials",
                format!("the credentials of {} cannot be kept: {why}", self.account),
                "Put them in a file, and use `checkrein enroll --credentials`.",
            )
        };
        let line = |(name, value): &(String, String)| match ['\'', '"']
            .into_iter()
            .find(|it| !value.contains([*it, '\n', '\r']) && (*it == '\'' || !value.contains('\\')))
        {
            Some(quote) => Ok(format!("{name}={quote}{value}{quote}\n")),
            None => Err(unusable(&format_args!(
                "{} has a line break, or both kinds of quote",
                visible(name)
            ))),
        };
        let text: String = credentials.iter().map(line).collect::<Result<_>>()?;
        let root = invocation.operator_home("link")?.path().to_owned();
        let mut file = tempfile::Builder::new()
            .prefix("token-")
            .tempfile_in(&root)
            .map_err(|it| unusable(&it))?;
        file.write_all(text.as_bytes()).map_err(|it| unusable(&it))?;
        let name = file.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
        let credentials = (!credentials.is_empty()).then_some(Credentials { root, file: name });
        invocation
            .call(&Enroll {
                account: self.account.clone(),
                adapter: self.adapter.into(),
                settings: self.settings.clone(),
                credentials,
            })
            .map(drop)
    }

    pub fn grant(
        &self,
        invocation: &mut Invocation,
        agent: &Name,
        lifetime: Duration,
        programs: Option<Vec<String>>,
    ) -> Result<GrantView> {
        let action = if self.adapter == "mcp" { "call" } else { "request" };
        invocation.call(&IssueGrant {
            agent: Some(agent.clone()),
            programs,
            ..IssueGrant::new(self.account.clone(), &[action], lifetime)
        })
    }
}

fn accounts(link: &Link) -> Result<Vec<Wanted>> {
    let (name, url) = (
        link.name.as_ref().unwrap_or(&link.service),
        link.url.as_deref().map(|it| it.trim_end_matches('/')),
    );
    let wanted = |suffix: &str, url: &str, own: &[(&str, &str)]| {
        let own = own
            .iter()
            .chain(&[("url", url)])
            .map(|(name, value)| (name.to_string(), value.to_string()))
            .collect::<Vec<_>>();
        Ok(Wanted {
            account: format!("{name}{suffix}").parse()?,
            adapter: "http",
            settings: own.into_iter().chain(link.set.clone()).collect(),
        })
    };
    match (link.service.as_str(), url) {
        // Git takes a token only as a password. A company's own server has its API under the same host.
        ("github", _) => [
            wanted("", url.unwrap_or("https://github.com"), &[("auth", "basic")]),
            wanted(
                "-api",
                &url.map_or("https://api.github.com".into(), |it| format!("{it}/api")),
                &[],
            ),
        ]
        .into_iter()
        .collect(),
        ("npm", _) => Ok(vec![wanted("", url.unwrap_or("https://registry.npmjs.org"), &[])?]),
        (_, Some(url)) => Ok(vec![wanted("", url, &[])?]),
        (other, None) => Err(Error::input(
            "bad_usage",
            format!("`{other}` is not github or npm, so its address is not known"),
            "Add it, like: --url https://api.example.org/v1",
        )),
    }
}

fn token(link: &Link) -> Result<String> {
    let variable = |name: &str| std::env::var(name).ok().filter(|it| !it.trim().is_empty());
    let piped = || {
        let mut text = String::new();
        let mut input = (!std::io::stdin().is_terminal())
            .then(|| std::io::stdin().take(Vault::FILE_BYTES_MAX as u64))?;
        input.read_to_string(&mut text).ok().map(|_| text).filter(|it| !it.trim().is_empty())
    };
    let from_gh = || {
        let output = Command::new("gh")
            .args(["auth", "token", "--hostname", "github.com"])
            .stdin(Stdio::null())
            .output()
            .ok()?;
        String::from_utf8(output.stdout).ok().filter(|_| output.status.success())
    };
    // A token for the public service must not go to another server unasked.
    let found = match (&link.token_from, link.service.as_str(), &link.url) {
        (Some(name), ..) => variable(name),
        (_, "github", None) => variable("GH_TOKEN")
            .or_else(|| variable("GITHUB_TOKEN"))
            .or_else(from_gh)
            .or_else(piped),
        (_, "npm", None) => variable("NPM_TOKEN").or_else(piped),
        _ => piped(),
    };
    found.map(|it| it.trim_start_matches('\u{feff}').trim().to_owned()).ok_or_else(|| {
        let message = link
            .token_from
            .as_ref()
            .map_or(format!("no token for {} was found", link.service), |it| {
                format!("the variable {} is not set", visible(it))
            });
        Error::input(
            "missing_credentials",
            message,
            "Pipe the token in, or name its variable with --token-from.",
        )
    })
}

pub(super) fn link(invocation: &mut Invocation, link: Link) -> Result<Exit> {
    invocation.check_operator("link")?;
    let (accounts, mut credentials, mut grants, mut lines) =
        (accounts(&link)?, None, Vec::new(), String::new());
    for wanted in &accounts {
        let (account, url) =
            (&wanted.account, wanted.settings.get("url").map_or("", String::as_str));
        let kept = match invocation.call(&Show { id: account.to_string() }) {
            Ok(Shown::Account(known))
                if known.adapter == *"http"
                    && known
                        .settings
                        .get("url")
                        .is_some_and(|it| it.trim_end_matches('/') == url)
                    && link.token_from.is_none()
                    && link.set.is_empty() =>
            {
                ", with the token that it already had. A new token needs another --name"
            }
            Ok(Shown::Account(_)) => {
                let hint = "An account's token and settings never change. Give the new one another --name, and revoke the old grant.";
                return Err(Error::refused(
                    "account_exists",
                    format!("there is already an account {account}"),
                    hint,
                ));
            }
            _ => {
                let token = credentials.take().map_or_else(|| token(&link), Ok)?;
                wanted.enrol(invocation, &[("TOKEN".into(), token.clone())])?;
                credentials = Some(token);
                ""
            }
        };
        let mut earlier = List::default();
        (earlier.filter.account, earlier.filter.agent, earlier.filter.live) =
            (Some(account.clone()), Some(link.agent.clone()), true);
        let earlier = invocation.call(&ListGrants(earlier))?.items;
        let grant = wanted.grant(invocation, &link.agent, link.lifetime, link.requests.clone())?;
        lines += &format!(
            "{} reaches {} through the account {account}{kept}.\n  To end that early: checkrein revoke {}\n",
            link.agent,
            visible(url),
            grant.grant.short()
        );
        // An earlier grant would still allow what this one leaves out. One with a quorum was a choice of someone's own.
        for old in earlier
            .iter()
            .filter(|it| it.capabilities == grant.capabilities && it.programs != grant.programs)
        {
            invocation.call(&Revoke { grant: old.grant.to_string() })?;
            lines += &format!(
                "  It replaces the grant {}, which has been revoked.\n",
                old.grant.short()
            );
        }
        grants.push(grant);
    }
    invocation.screen.show(&grants, || {
        let start = render::bold(format_args!("checkrein launch --agent {} --preset confined -- CMD", link.agent));
        format!("{lines}\nIn its cell, reads pass and each write is a question. The token stays in the vault.\nNext: {start}")
    });
    Ok(Exit::Done)
}
