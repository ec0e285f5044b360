//! Adapters that play an IOCALC game: in this process, over HTTP, or on its page in a browser.

mod access;
mod connection;
mod http;
mod local;
mod page;
mod report;
mod research;
mod sight;
mod step;

use std::rc::Rc;

use access::GameAccess;
use async_trait::async_trait;
use checkrein_events::event::{Ruling, Screening};
use checkrein_events::{Error, Name, Result};
use checkrein_iocalc::guardian::{self, Request, TrustZone, Verdict};
use checkrein_iocalc::protocol::{check_base_url, check_page_url, check_sandbox_id};
pub use page::open_play_page;
use serde_json::Value;
use step::Play;

use crate::{Account, Adapter, Connection, Prepared, Profile, Settings, Step};

/// The `iocalc-*` adapters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum GameAdapter {
    /// `iocalc-local`: a game of the account's own, kept in its folder.
    Local,
    /// `iocalc-http`: a sandbox behind the `/api/game/` routes at `url`.
    Http,
    /// `iocalc-browser`: the play page at `url`, in the account's browser.
    Browser,
}

impl GameAdapter {
    fn settings(self) -> &'static [&'static str] {
        match self {
            Self::Local => &["scenario"],
            Self::Http => &["url", "sandbox", "scenario"],
            Self::Browser => &["url"],
        }
    }

    fn checked_setting(self, name: &str, value: String) -> Result<String> {
        let bad = |why: &dyn std::fmt::Display| {
            Error::input("bad_setting", format!("`{name}`: {why}"), "Correct it, and enrol again.")
        };
        let scenarios = checkrein_iocalc::scenarios().iter().map(|scenario| scenario.id);
        match (name, self) {
            _ if !self.settings().contains(&name) => Err(Error::not_one_of(
                "unknown_setting",
                "setting",
                name,
                self.settings().iter().copied(),
            )),
            ("url", Self::Browser) => {
                check_page_url(&value).map(Into::into).map_err(|why| bad(&why))
            }
            ("url", _) => check_base_url(&value).map(Into::into).map_err(|why| bad(&why)),
            ("sandbox", _) => check_sandbox_id(&value).map(|()| value).map_err(|why| bad(&why)),
            // Another game has scenarios of its own.
            (_, Self::Local) if !scenarios.clone().any(|id| id == value) => {
                Err(Error::not_one_of("bad_setting", "scenario", &value, scenarios))
            }
            _ => Ok(value),
        }
    }
}

#[async_trait(?Send)]
impl Adapter for GameAdapter {
    fn profile(&self) -> Profile {
        match self {
            Self::Local => Profile {
                remote: false,
                ..Profile::new("iocalc-local", step::ACTIONS)
                    .about("The settlement game, played inside the daemon. It needs no settings.")
            },
            Self::Http => Profile::new("iocalc-http", step::ACTIONS).about(
                "A game on an IOCALC server, played through its routes. It needs url=ADDRESS.",
            ),
            Self::Browser => Profile {
                holds_login: true,
                remote: false,
                ..Profile::new("iocalc-browser", step::PAGE_ACTIONS)
                    .about("A game on an IOCALC server, played in Chromium. It needs url=ADDRESS.")
            },
        }
    }

    fn enroll(&self, settings: Settings) -> Result<Settings> {
        let check = |(name, value): (String, String)| {
            self.checked_setting(&name, value).map(|value| (name, value))
        };
        let settings: Settings = settings.into_iter().map(check).collect::<Result<_>>()?;
        if *self != Self::Local && !settings.contains_key("url") {
            let hint = "Add it, like: --set url=http://127.0.0.1:8090";
            return Err(Error::input("missing_setting", "the setting `url` is missing", hint));
        }
        Ok(settings)
    }

    /// A local game and a browser's profile are the account's own.
    fn target(&self, account: &Name, settings: &Settings) -> Option<Settings> {
        let url = settings.get("url").filter(|_| *self == Self::Http)?;
        Some(
            [("url".into(), url.clone()), ("sandbox".into(), http::sandbox(account, settings))]
                .into(),
        )
    }

    fn screen(&self, step: &Step) -> Option<Screening> {
        let texts: Vec<&str> = step::FREE_TEXT
            .iter()
            .filter_map(|name| step.arguments.get(*name))
            .filter_map(Value::as_str)
            .collect();
        if texts.is_empty() {
            return None;
        }
        let found =
            guardian::evaluate(&Request::game_command(texts.join("\n"), TrustZone::ModelOutput));
        let verdict = match found.verdict {
            Verdict::Allow => Ruling::Allow,
            Verdict::Review => Ruling::Review,
            Verdict::Block => Ruling::Block,
            Verdict::Quarantine => Ruling::Quarantine,
        };
        let findings = found.findings.iter().map(|finding| finding.code.as_str().into()).collect();
        Some(Screening { policy: found.policy_version.into(), verdict, findings })
    }

    async fn prepare(&self, _: &Settings, step: Step) -> Result<Prepared> {
        let play = Play::read(*self, step.capability.as_str(), &step.arguments)?;
        let mut arguments = step.arguments;
        arguments.extend(play.command().map(|tidied| ("command".into(), tidied.into())));
        Ok(Prepared { arguments, program: None })
    }

    fn recall(&self, path: &str, result: &Value) -> Option<Value> {
        research::recall(path, result)
    }

    async fn open(&self, account: Account) -> Result<Rc<dyn Connection>> {
        let access: Box<dyn GameAccess> = match self {
            Self::Local => Box::new(local::open(&account).await?),
            Self::Http => Box::new(http::open(&account)?),
            Self::Browser => Box::new(page::open(&account).await?),
        };
        Ok(Rc::new(connection::GameConnection::new(*self, access)))
    }
}
