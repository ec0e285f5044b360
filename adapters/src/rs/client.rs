//! The game's page, through our one function in it.
//!
//! A step's arguments reach that function only as data. The password goes to the page's `autoLogin` over the DevTools
//! socket, so it is never in a URL, and no screenshots are taken.

use std::cell::{Ref, RefCell};
use std::rc::Rc;
use std::time::Duration;

use checkrein_events::{Error, Result, visible};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::round::Order;
use super::setup::{Setup, is_page, password};
use super::sight::Sight;
use crate::{Account, Site, Tab};

const PILOT: &str = include_str!("page/pilot.js");
/// While it unpacks its world, the page can be deaf for this long without having hung.
const LOADING: Duration = Duration::from_secs(60);
const LOADING_POLL: Duration = Duration::from_millis(250);
/// The time between looks at a character that is being watched.
pub(super) const POLL: Duration = Duration::from_millis(80);
pub(super) const GONE: &str = "the client is out of the game: another controller has logged in, or the server was lost. The character may still be in the world";

/// What the client says to an order.
pub(super) enum Answer {
    /// A packet was queued, which is no evidence that the server will act on it.
    Queued,
    /// It knows no way to the order's target, so nothing was sent.
    NoRoute,
    Refused,
}

pub(super) struct Client {
    tab: Rc<dyn Tab>,
    latest: RefCell<Sight>,
}

fn failed(code: &'static str, message: String) -> Error {
    Error::failed(
        code,
        message,
        "Check the account's `url` and credentials, and that its server is running.",
    )
}

impl Client {
    pub fn new(tab: Rc<dyn Tab>) -> Self {
        Self { tab, latest: RefCell::default() }
    }

    /// Returns once the server has placed the character. The caller bounds the wait.
    pub async fn log_in(account: &Account, setup: &Setup) -> Result<Self> {
        let (user, password) = (account.name.as_str(), password(&account.credentials)?);
        let no_browser = || {
            Error::input("no_browser", "this runtime has no browser", "Build it with `chromium`.")
        };
        let site = Site { url: setup.url.to_string(), hosts: setup.hosts(), admits: is_page };
        let tab = account.browser.as_ref().ok_or_else(no_browser)?.open(site).await?;
        while tab.call(PILOT, json!({"call": "loaded"}), LOADING).await? != true {
            sleep(LOADING_POLL).await;
        }
        if let Value::String(why) = tab
            .call(PILOT, json!({"call": "log_in", "user": user, "password": password}), LOADING)
            .await?
        {
            return Err(failed(
                "login_refused",
                format!("{user} could not log in: {:.200}", visible(&why)),
            ));
        }
        let client = Self::new(tab);
        loop {
            match client.look_within(LOADING).await? {
                sight if !sight.in_game => {
                    return Err(failed(
                        "login_refused",
                        format!("{user} was logged out again at once"),
                    ));
                }
                // The skills arrive just after the character is placed, and are all 0 until then.
                sight if sight.name.eq_ignore_ascii_case(user) && sight.full_health != Some(0) => {
                    return Ok(client);
                }
                _ => sleep(LOADING_POLL).await,
            }
        }
    }

    async fn look_within(&self, patience: Duration) -> Result<Sight> {
        let seen = self.tab.call(PILOT, json!({"call": "look"}), patience).await?;
        let sight: Sight = serde_json::from_value(seen).map_err(|error| {
            failed(
                "page_unusable",
                format!("the client's state cannot be read: {:.200}", visible(&error.to_string())),
            )
        })?;
        self.latest.replace(sight.clone());
        Ok(sight)
    }

    pub async fn look(&self) -> Result<Sight> {
        self.look_within(Duration::ZERO).await
    }

    pub fn latest(&self) -> Ref<'_, Sight> {
        self.latest.borrow()
    }

    /// What `action` needs and the latest sight lacks, if anything.
    pub fn lack(&self, action: &str) -> Option<String> {
        Some(self.latest().lacks(action).join(", ")).filter(|lacking| !lacking.is_empty())
    }

    pub async fn give(&self, order: Order) -> Result<Answer> {
        Ok(match self.tab.call(PILOT, json!(order), Duration::ZERO).await? {
            Value::Bool(true) => Answer::Queued,
            answer if answer == "no_route" => Answer::NoRoute,
            _ => Answer::Refused,
        })
    }

    pub async fn ended(&self) -> String {
        self.tab.ended().await
    }
}
