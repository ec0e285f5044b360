//! What follows `Bearer` in a request: an agent's token, or a short-lived login that a person's key has signed.

use std::fmt;
use std::time::Duration;

use checkrein_actors::api::AgentToken;
use checkrein_events::{
    Clock, Error, Hash, OperatorKey, Result, Signed, Statement, SystemClock, Timestamp,
};
use serde::Serialize;

use super::Server;

/// The longest that a login may have left. It cannot be revoked but with its key.
pub(crate) const LOGIN_MAX: Duration = Duration::from_secs(24 * 3_600);
/// Long enough for a client whose clock is somewhat behind.
const CONNECTION_LOGIN: Duration = Duration::from_secs(15 * 60);

#[derive(Debug, Clone)]
pub(crate) enum Credential {
    Token(AgentToken),
    /// As text, `login.KEY.EXPIRES.SIGNATURE`, or the same after `owner.`.
    Login {
        as_owner: bool,
        expires: Timestamp,
        signed: Signed,
    },
}

/// "Whoever shows this to the daemon with this pin, before this time, is me." No other daemon can use it.
#[derive(Serialize)]
struct Login {
    pin: Hash,
    as_owner: bool,
    expires: Timestamp,
}

impl Statement for Login {
    const PURPOSE: &'static str = "checkrein login 1";
}

fn refuse(message: impl Into<String>, hint: &str) -> Error {
    Error::refused("not_logged_in", message, hint)
}

impl Credential {
    pub fn login(key: &OperatorKey, pin: Hash, as_owner: bool, lifetime: Duration) -> Self {
        let expires = SystemClock.now().plus(lifetime);
        Self::Login { as_owner, expires, signed: key.sign(&Login { pin, as_owner, expires }) }
    }

    pub fn for_one_connection(key: &OperatorKey, server: &Server, as_owner: bool) -> Self {
        Self::login(key, server.pin, as_owner, CONNECTION_LOGIN)
    }

    /// Reads the value of an `Authorization` header.
    pub fn from_header(header: Option<&str>) -> Result<Self> {
        let read = || {
            let (scheme, text) = header?.split_once(' ')?;
            let text = scheme.eq_ignore_ascii_case("bearer").then_some(text.trim())?;
            let [kind @ ("login" | "owner"), key, expires, signature] =
                Vec::from_iter(text.splitn(5, '.'))[..]
            else {
                return text.parse().ok().map(Self::Token);
            };
            let signed = Signed { key: key.parse().ok()?, signature: signature.parse().ok()? };
            Some(Self::Login {
                as_owner: kind == "owner",
                expires: Timestamp(expires.parse().ok()?),
                signed,
            })
        };
        read().ok_or_else(|| refuse("the request has no token or login", "Send `Authorization: Bearer` with what `checkrein token issue` or `checkrein operator login` printed."))
    }

    /// Checks that a login was signed for the daemon with `pin`, and holds at `now`. Only the log can judge a token.
    pub fn check(&self, pin: Hash, now: Timestamp) -> Result<()> {
        let Self::Login { as_owner, expires, signed } = *self else { return Ok(()) };
        if now >= expires || expires.since(now) > LOGIN_MAX + CONNECTION_LOGIN {
            let message = format!("the login ends at {expires}, and it is now {now}");
            return Err(refuse(
                message,
                "Make a new one, for 24h at most. Check both machines' clocks.",
            ));
        }
        match signed.covers(&Login { pin, as_owner, expires }) {
            true => Ok(()),
            false => Err(refuse(
                "the login was not signed for this daemon",
                "Make a new one with `checkrein operator login`.",
            )),
        }
    }
}

impl fmt::Display for Credential {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Token(token) => token.fmt(f),
            Self::Login { as_owner, expires, signed } => {
                write!(
                    f,
                    "{}.{}.{}.{}",
                    if *as_owner { "owner" } else { "login" },
                    signed.key,
                    expires.0,
                    signed.signature
                )
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_serves_one_daemon_one_purpose_and_a_short_time() {
        let (key, pin, now) = (OperatorKey::generate(), Hash([1; 32]), SystemClock.now());
        let text = Credential::login(&key, pin, true, Duration::from_secs(60)).to_string();
        let read = |text: &str| Credential::from_header(Some(&format!("bearer {text}"))).unwrap();
        assert!(read(&text).check(pin, now).is_ok());
        assert!(read(&text).check(Hash([2; 32]), now).is_err());
        assert!(read(&text).check(pin, now.plus(Duration::from_secs(120))).is_err());
        assert!(read(&text.replace("owner.", "login.")).check(pin, now).is_err());
        assert!(Credential::login(&key, pin, false, LOGIN_MAX * 2).check(pin, now).is_err());
    }
}
