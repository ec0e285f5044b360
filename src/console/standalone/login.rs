//! The one-time link, and the cookie that it sets.
//!
//! A browser sends a cookie to every port of its host, so another local server could learn it. The CSRF token is
//! therefore given out only with the link and kept in the origin's own storage, and the cookie alone changes nothing.

use std::sync::{Arc, Mutex, PoisonError};

use actix_web::HttpResponse;
use actix_web::http::header::{COOKIE, HeaderName, HeaderValue, SET_COOKIE};
use checkrein_events::{Error, Result};
use serde::Deserialize;

use super::LinkFile;
use crate::console::pages;
use crate::console::route::Route;
use crate::console::secret::Secret;
use crate::console::visit::{Access, CSRF_HEADER, Visit};

const NEW_LINK: &str =
    "For a new link, run `checkrein console --link`, or press Enter in the console's terminal.";

pub(crate) struct Login {
    /// It has the port in it, so that two consoles do not overwrite each other's.
    cookie_name: String,
    cookie: Secret,
    secure: bool,
    /// The start of each link.
    base: String,
    unused_token: Mutex<Option<Secret>>,
    link_file: Option<LinkFile>,
    metrics_token: Secret,
}

#[derive(Deserialize)]
struct Link {
    #[serde(default)]
    token: String,
}

impl Login {
    pub(super) fn new(
        port: u16,
        (base, secure): (String, bool),
        metrics_token: Secret,
        link_file: Option<LinkFile>,
    ) -> Self {
        let (cookie_name, cookie) = (format!("checkrein_{port}"), Secret::fresh());
        Self {
            cookie_name,
            cookie,
            secure,
            base,
            unused_token: Mutex::default(),
            link_file,
            metrics_token,
        }
    }

    /// A link that works once. It takes the place of any earlier one.
    pub(super) fn new_link(&self) -> String {
        self.replace(&mut self.unused_token.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn replace(&self, unused: &mut Option<Secret>) -> String {
        let link = format!("{}/login?token={}", self.base, unused.insert(Secret::fresh()));
        self.link_file.iter().for_each(|file| file.write(&link));
        link
    }

    fn has_cookie(&self, visit: &Visit) -> bool {
        // Other servers on this host may have set cookies that are not ASCII.
        visit.request.headers().get_all(COOKIE).any(|header| {
            let header = String::from_utf8_lossy(header.as_bytes());
            let mut cookies = header.split(';').filter_map(|cookie| cookie.trim().split_once('='));
            cookies.any(|(name, value)| name == self.cookie_name && self.cookie.is(value))
        })
    }

    pub(in crate::console) fn check(&self, visit: &Visit, access: Access) -> Result<()> {
        let bearer = visit.header("authorization").and_then(|value| value.strip_prefix("Bearer "));
        let scraper =
            access == Access::Metrics && bearer.is_some_and(|it| self.metrics_token.is(it));
        if access == Access::Open || scraper || self.has_cookie(visit) {
            return Ok(());
        }
        Err(Error::refused("not_logged_in", "you are not logged in to this console", NEW_LINK))
    }

    pub(in crate::console) fn route(self: Arc<Self>) -> Route {
        Route::raw("/login", Access::Open, move |visit, link: Link| {
            std::future::ready(self.redeem(&visit, &link.token))
        })
    }

    fn redeem(&self, visit: &Visit, offered: &str) -> Result<HttpResponse> {
        let mut unused = self.unused_token.lock().unwrap_or_else(PoisonError::into_inner);
        if unused.take_if(|token| token.is(offered)).is_none() {
            if self.has_cookie(visit) {
                return Ok(HttpResponse::SeeOther().insert_header(("location", "./")).finish());
            }
            return Err(Error::refused(
                "link_used",
                "this link has been used or replaced",
                NEW_LINK,
            ));
        }
        self.replace(&mut unused);
        let (csrf, secure) =
            (visit.console.csrf.to_string(), if self.secure { "; Secure" } else { "" });
        let cookie = format!(
            "{}={}; HttpOnly; SameSite=Strict; Path=/{secure}",
            self.cookie_name, self.cookie
        );
        let mut response = pages::welcome(&csrf);
        for (name, value) in [(SET_COOKIE, cookie), (HeaderName::from_static(CSRF_HEADER), csrf)] {
            if let Ok(value) = HeaderValue::try_from(value) {
                response.headers_mut().insert(name, value);
            }
        }
        Ok(response)
    }
}
