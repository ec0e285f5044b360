//! A play page in the account's browser.
//!
//! - The page is `/`, `/index.html`, `/play` or `/play/`, with no user, query or fragment. That is checked before each
//!   navigation and redirect, and again at every read. Once loaded, the tab cannot change its host or port.
//! - No script of ours runs in the page. Text comes from the DOM, so text that only a style sheet hides is read too.
//!   Input is mouse and key events, on the contract's six elements.
//! - The box is read back after typing. A button that is disabled, covered or a link is not clicked, and the step is
//!   then `not-sent`.
//! - A click after which the page shows anything but the next season is unknown. Chromium itself repeats a page's
//!   request if a kept connection closes unanswered, which our own page guards against and another may not.
//! - If Chromium has ended, each later `connect` looks on the page for proof of a move that is still unknown.

use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use checkrein_events::{Error, Result};
use checkrein_iocalc::player::{Fault, Page, PagePlayer, PageView, Player};
use checkrein_iocalc::protocol::{Call, check_page_url, is_page_url, selectors};
use serde_json::Value;

use super::access::{BeforeSend, GameAccess};
use super::sight::Sight;
use crate::browser::LOOPBACK;
use crate::{Account, Browser, Site, Tab};

/// Each of the contract's selectors is `[data-testid="…"]`.
fn id_in(selector: &str) -> &str {
    selector.split('"').nth(1).unwrap_or(selector)
}

fn not_sent(error: Error) -> Fault {
    Fault::NotSent(error.to_string())
}

fn unknown(error: Error) -> Fault {
    Fault::Unknown(error.to_string())
}

pub(super) struct PlayPage(Rc<dyn Tab>);

#[async_trait(?Send)]
impl Page for PlayPage {
    async fn texts(&self, selectors: &[&str]) -> Result<Vec<String>, Fault> {
        let ids: Vec<&str> = selectors.iter().copied().map(id_in).collect();
        self.0.texts(&ids).await.map_err(not_sent)
    }

    async fn fill(&self, selector: &str, text: &str) -> Result<(), Fault> {
        self.0.fill(id_in(selector), text).await.map_err(not_sent)
    }

    async fn click(&self, selector: &str) -> Result<(), Fault> {
        let spot = self.0.aim(id_in(selector)).await.map_err(not_sent)?;
        self.0.click(spot, super::step::TIMEOUT).await.map_err(unknown)
    }
}

async fn play_page(browser: &dyn Browser, url: &str) -> Result<PagePlayer<PlayPage>> {
    let url = check_page_url(url)
        .map_err(|why| Error::input("bad_url", why.to_string(), "Correct the address."))?;
    let host = url.host_str().unwrap_or_default();
    let hosts = if LOOPBACK.contains(&host) { &LOOPBACK[..] } else { &[host] };
    let hosts = hosts.iter().map(|host| (*host).into()).collect();
    let tab = browser.open(Site { url: url.into(), hosts, admits: is_page_url }).await?;
    tab.texts(&selectors::ALL.map(id_in)).await?;
    Ok(PagePlayer::new(PlayPage(tab)))
}

/// A player on the play page at `url`, outside any mission. It is for conformance checks.
pub async fn open_play_page(browser: &dyn Browser, url: &str) -> Result<Box<dyn Player>> {
    Ok(Box::new(play_page(browser, url).await?))
}

pub(super) async fn open(account: &Account) -> Result<PagePlayer<PlayPage>> {
    let browser = account.browser.as_deref().ok_or_else(|| {
        Error::input("no_browser", "this runtime has no browser", "Build it with `chromium`.")
    })?;
    play_page(browser, account.settings.get("url").map_or("", String::as_str)).await
}

#[async_trait(?Send)]
impl GameAccess for PagePlayer<PlayPage> {
    async fn look(&self) -> Result<Sight, Fault> {
        PageView::read(self.page()).await.map(Sight::from)
    }

    async fn call(
        &self,
        call: &Call,
        patience: Duration,
        before_send: BeforeSend<'_>,
    ) -> Result<Option<Value>, Fault> {
        // Only the click plays. Filling the field changes nothing in the game.
        let Call::Resolve { .. } = call else { return Player::call(self, call).await.map(Some) };
        let tab = &self.page().0;
        let spot = tab.aim(id_in(selectors::RESOLVE)).await.map_err(not_sent)?;
        before_send()?;
        tab.click(spot, patience).await.map(|()| None).map_err(unknown)
    }

    async fn screenshot(&self) -> Option<Vec<u8>> {
        self.page().0.screenshot().await.ok()
    }

    async fn ended(&self) -> String {
        self.page().0.ended().await
    }
}
