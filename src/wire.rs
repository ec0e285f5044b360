//! The daemon's protocol: lines of JSON on a Unix socket.
//!
//! A client sends a [`Hello`], and then one [`Request`] at a time. Each is answered by any number of progress lines
//! and then by one reply or error. A hello that names a key is first answered with a [`Challenge`], which the client signs.
//!
//! Over the network the same lines follow an HTTP upgrade, whose bearer credential stands in for the hello.
//!
//! Each message is a line of JSON. A client sends `{"protocol": 1, "agent": NAME or null}`, and then requests of the
//! form `{"call", "key", "watch", "request"}`, one at a time. Each is answered by any number of `{"progress": …}` lines
//! and then one `{"reply": …}` or `{"error": …}`. The calls are the types of `checkrein::api`, and `checkrein::Client`
//! speaks them.
//!
//! A launcher's or a hook's first line may also have `session` and `secrets`. They are those of `Options`, and hold for
//! every request on the connection.
//!
//! An owner sends `{"protocol": 1, "owner": PUBLIC_KEY}`, and gets `{"reply": {"nonce"}}`. Before its first request it
//! sends `{"key", "signature"}`, on that nonce and for the purpose `checkrein owner connection 1`. An operator sends
//! `"operator"` in place of `"owner"`, and signs for `checkrein operator connection 1`.

use checkrein_actors::api::Progress;
use checkrein_adapters::Secrets;
use checkrein_events::event::Manner;
use checkrein_events::{Error, Hash, Name, PublicKey, SessionId, Statement};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

pub(crate) const PROTOCOL: u32 = 1;
pub(crate) const REQUEST_BYTES_MAX: usize = 8 << 20;
/// The daemon answers this call itself.
pub(crate) const SHUT_DOWN: &str = "shut-down";

/// And this one, which says where it is on the network.
pub(crate) const LISTENING: &str = "listening";

/// What a daemon says of its own place on the network.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Listening {
    pub url: String,
    pub pin: Hash,
    /// In PEM, for clients that trust by certificate and not by pin.
    pub certificate: String,
}

/// Fixes the connection's identity for as long as it lasts. Naming an agent can only give authority up.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Hello {
    pub protocol: u32,
    #[serde(default)]
    pub agent: Option<Name>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<PublicKey>,
    /// The key that an operator will prove. Without one, they are known by their Unix user.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub operator: Option<PublicKey>,
    /// As in `Options`, for every request on the connection.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<SessionId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secrets: Option<Secrets>,
}

impl Hello {
    pub fn new(agent: Option<Name>) -> Self {
        Self {
            protocol: PROTOCOL,
            agent,
            owner: None,
            operator: None,
            session: None,
            secrets: None,
        }
    }
}

/// "This connection is mine." The daemon picks the nonce afresh, so no signature serves twice.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Challenge {
    pub nonce: Hash,
}

impl Statement for Challenge {
    const PURPOSE: &'static str = "checkrein owner connection 1";
}

/// The same from an operator, so that an owner's answer cannot pass for it.
#[derive(Serialize)]
pub(crate) struct OperatorChallenge<'a>(pub &'a Challenge);

impl Statement for OperatorChallenge<'_> {
    const PURPOSE: &'static str = "checkrein operator connection 1";
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Request<Body> {
    pub call: String,
    #[serde(default)]
    pub key: Option<String>,
    /// Whether to send progress.
    #[serde(default)]
    pub watch: bool,
    /// As in `Options`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub manner: Option<Manner>,
    pub request: Body,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Response<Reply = Box<RawValue>> {
    Progress(Progress),
    Reply(Reply),
    Error(Error),
}

pub(crate) fn line(message: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut line = Vec::with_capacity(4_096);
    serde_json::to_writer(&mut line, message)?;
    line.push(b'\n');
    Ok(line)
}

pub(crate) fn too_large() -> Error {
    let message = format!("the request is larger than {REQUEST_BYTES_MAX} bytes");
    Error::input("too_large", message, "Shorten it, or split the work up.")
}
