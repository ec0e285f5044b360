//! One HTTP request: whether it is let in, and what it carries.

use std::time::Duration;

use actix_web::{HttpRequest, web};
use checkrein_actors::api::Call;
use checkrein_events::{Error, Result};
use serde::de::DeserializeOwned;

use super::Console;
use super::backend::Lane;
use super::guard::Addresses;

pub(super) const CSRF_HEADER: &str = "x-csrf-token";
pub(super) const KEY_HEADER: &str = "idempotency-key";
const QUERY_BYTES_MAX: usize = 2 << 10;
/// Room for the longest note, with every character escaped.
const BODY_BYTES_MAX: usize = 128 << 10;
const BODY_PATIENCE: Duration = Duration::from_secs(10);

/// What a route asks of a request, beyond the console's own Host.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Access {
    /// Nothing. It gives no data.
    Open,
    /// The cookie, or the metrics token.
    Metrics,
    /// The cookie.
    Read,
    /// The cookie, the console's Origin and the CSRF token.
    Change,
}

#[derive(Clone)]
pub(super) struct Visit {
    pub console: Console,
    pub request: HttpRequest,
}

fn malformed(why: impl std::fmt::Display) -> Error {
    let message = format!("the request is malformed: {:.300}", why.to_string());
    Error::input("bad_request", message, "Correct it. openapi.json describes every route.")
}

impl Visit {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.request.headers().get(name)?.to_str().ok()
    }

    pub fn admit(&self, access: Access) -> Result<()> {
        let (config, named) = (self.request.app_config(), &self.console.origins);
        let own = Addresses { listening: config.local_addr(), secure: config.secure(), named };
        // HTTP/2 has no Host header.
        let host = self.header("host").or(self.request.uri().authority().map(|it| it.as_str()));
        let host = host.unwrap_or_default().to_ascii_lowercase();
        own.check_host(&host)?;
        #[cfg(feature = "cli")]
        if let Some(login) = &self.console.login {
            login.check(self, access)?;
        }
        if access != Access::Change {
            return Ok(());
        }
        own.check_origin(&host, self.header("origin"))?;
        if !self.console.csrf.is(self.header(CSRF_HEADER).unwrap_or_default()) {
            let message = "the CSRF token is missing or wrong";
            let hint = "Load the page again, or log in with a new link.";
            return Err(Error::refused("bad_csrf_token", message, hint));
        }
        Ok(())
    }

    /// The token that pages carry. A console with its own login gives it out only with its link.
    pub fn csrf_for_pages(&self) -> Option<String> {
        #[cfg(feature = "cli")]
        if self.console.login.is_some() {
            return None;
        }
        Some(self.console.csrf.to_string())
    }

    pub fn query<Q: DeserializeOwned>(&self) -> Result<Q> {
        let query = self.request.query_string();
        if query.len() > QUERY_BYTES_MAX {
            return Err(malformed(format_args!("a query has at most {QUERY_BYTES_MAX} bytes")));
        }
        // A form sends its empty fields too.
        let given = Vec::from_iter(query.split('&').filter(|pair| !pair.ends_with('=')));
        web::Query::from_query(&given.join("&")).map(web::Query::into_inner).map_err(malformed)
    }

    pub async fn read<C: Call>(&self, request: C) -> Result<C::Reply> {
        self.console.backend.read(request).await
    }

    pub async fn change<C: Call>(&self, request: C) -> Result<C::Reply> {
        self.console.backend.change(request, self.key(), Lane::Change).await
    }

    /// A change that nothing else may hold up.
    pub async fn stop<C: Call>(&self, request: C) -> Result<C::Reply> {
        self.console.backend.change(request, self.key(), Lane::Stop).await
    }

    fn key(&self) -> Option<String> {
        let key = self.request.headers().get(KEY_HEADER)?;
        Some(String::from_utf8_lossy(key.as_bytes()).into())
    }
}

pub(super) async fn body<B: DeserializeOwned>(payload: web::Payload) -> Result<B> {
    let bytes = tokio::time::timeout(BODY_PATIENCE, payload.to_bytes_limited(BODY_BYTES_MAX)).await;
    let bytes = bytes.map_err(|_| malformed("it took too long to arrive"))?.map_err(|_| {
        let message = format!("a body has at most {BODY_BYTES_MAX} bytes");
        Error::input("too_large", message, "Send less.")
    })?;
    read_json(&bytes.map_err(malformed)?)
}

/// A form's user never sees its JSON, so an error names the field and no column.
fn read_json<B: DeserializeOwned>(bytes: &[u8]) -> Result<B> {
    let mut reader = serde_json::Deserializer::from_slice(bytes);
    let body = serde_path_to_error::deserialize(&mut reader).map_err(|error| {
        let (field, cause) = (error.path().to_string(), error.into_inner());
        if !cause.is_data() {
            return malformed(cause);
        }
        let why = cause
            .to_string()
            .replace(&format!(" at line {} column {}", cause.line(), cause.column()), "");
        let message = match (why.strip_prefix("missing field "), &*field) {
            (Some(name), _) => format!("the field {name} is empty or missing"),
            (None, ".") => format!("the request is malformed: {why:.300}"),
            (None, _) => format!("the field `{field:.64}` is wrong: {why:.300}"),
        };
        Error::input("bad_request", message, "Correct it, and try again.")
    })?;
    reader.end().map(|()| body).map_err(malformed)
}
