//! Sending a request once, and saying what came of it.

use std::collections::BTreeMap;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use checkrein_events::event::Outcome;
use checkrein_events::format_duration;
use hyper::StatusCode;
use hyper::header::{CONTENT_ENCODING, HeaderMap, HeaderValue};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::look_up::look_up;
use super::remote::{Body, Line, Remote, read_body};
use super::request::Request;
use super::setup::Setup;
use super::spool::Spool;
use crate::answered::{Turns, keeping};
use crate::mask::Mask;
use crate::{Connection, Lookup, Observation, Output, Reply, Turn, Unsettled, Work};

/// In Base64 it must still fit among a receipt's files.
const ANSWER_BYTES_MAX: usize = 4 << 20;
/// These belong to one connection, or are themselves credentials.
const NOT_PASSED_BACK: [&str; 8] = [
    "alt-svc",
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "set-cookie",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// A turn's result.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Answer {
    pub status: u16,
    pub headers: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
    /// In place of a body that is not text. With neither, the body could not be kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body_base64: Option<String>,
}

pub(super) struct Http {
    setup: Setup,
    remote: Remote,
    spool: Option<Spool>,
    turns: Turns,
}

/// An answer's headers, as they may be kept or passed on.
pub(super) fn passed_back<'a>(
    headers: &'a HeaderMap,
    mask: &'a Mask,
) -> impl Iterator<Item = (&'a str, Vec<u8>)> {
    headers.iter().filter(|(name, _)| !NOT_PASSED_BACK.contains(&name.as_str())).map(
        |(name, value)| {
            let mut value = value.as_bytes().to_vec();
            mask.apply(&mut value);
            (name.as_str(), value)
        },
    )
}

/// Whether a secret could be in the body and not be found, because the server has compressed it unasked.
pub(super) fn is_opaque(headers: &HeaderMap, mask: &Mask) -> bool {
    !mask.is_empty() && headers.get(CONTENT_ENCODING).is_some_and(|it| it != "identity")
}

/// What a status says of the request, and whether the server is done with it.
fn judge(status: StatusCode, declines: &[u16]) -> (Outcome, bool) {
    match status.as_u16() {
        // These two point to the result of a request that was carried out.
        200..=299 | 302 | 303 => (Outcome::Succeeded, true),
        ..=499 | 501 | 505 => (Outcome::Failed, true),
        other if declines.contains(&other) => (Outcome::Failed, true),
        // It broke somewhere along the way, perhaps after the effect.
        500 => (Outcome::Unknown, true),
        // Something in between gave up on the server.
        _ => (Outcome::Unknown, false),
    }
}

impl Http {
    pub fn new(setup: Setup, remote: Remote, spool: Option<Spool>) -> Self {
        Self { setup, remote, spool, turns: Turns::default() }
    }

    /// Each turn has a connection of its own. On one that was used before, a request that never left looks like one whose answer was lost.
    async fn get_ready(
        &self,
        turn: &Turn,
    ) -> Result<(Request, hyper::Request<Body>, Line), String> {
        let request = Request::of(&turn.arguments).map_err(|it| it.to_string())?;
        let mut built = request.build(&self.remote, self.spool.as_ref()).await?;
        if let Some(header) = &self.setup.idempotency_header {
            built.headers_mut().insert(
                header,
                HeaderValue::from_str(&turn.receipt.to_string()).map_err(|it| it.to_string())?,
            );
        }
        Ok((request, built, self.remote.connect().await?))
    }

    async fn exchange(
        &self,
        (request, built, mut line): (Request, hyper::Request<Body>, Line),
    ) -> Result<(Reply, bool), String> {
        let (head, mut body) = line.send(built).await?.into_parts();
        let (mut bytes, is_whole) = read_body(&mut body, ANSWER_BYTES_MAX).await?;
        let (mask, (mut outcome, mut is_over)) =
            (&self.remote.mask, judge(head.status, &self.setup.declines));
        mask.apply(&mut bytes);
        let mut evidence = format!("the server answered {}", head.status);
        if let Some(push) = request.push.as_ref().filter(|_| outcome == Outcome::Succeeded) {
            (outcome, evidence) = push.outcome(&bytes);
            is_over = outcome != Outcome::Unknown;
        } else if head.status.is_redirection() {
            evidence += ", which was not followed";
        }
        let mut answer = Answer { status: head.status.as_u16(), ..Answer::default() };
        for (name, value) in passed_back(&head.headers, mask) {
            let value = String::from_utf8_lossy(&value);
            answer
                .headers
                .entry(name.into())
                .and_modify(|it| *it += &format!(", {value}"))
                .or_insert(value.to_string());
        }
        match std::str::from_utf8(&bytes) {
            _ if !is_whole => {
                evidence +=
                    &format!("; its body is over {ANSWER_BYTES_MAX} bytes, and was not kept")
            }
            _ if is_opaque(&head.headers, mask) => {
                evidence += "; its body is compressed, so it could not be masked and was not kept"
            }
            // Git counts the bytes of each line, so its report must not be masked as text is.
            Ok(text) if request.push.is_none() && !text.contains('\0') => {
                answer.body = Some(text.into())
            }
            _ => answer.body_base64 = Some(BASE64_STANDARD.encode(&bytes)),
        }
        Ok((keeping(Reply::new(outcome, evidence), json!(answer), mask), is_over))
    }
}

#[async_trait(?Send)]
impl Connection for Http {
    async fn send(&self, turn: &Turn, _: &dyn Output) -> Reply {
        let under_way = self.turns.begin(turn.receipt);
        let ready = tokio::select! {
            biased;
            () = under_way.stop.notified() => Err("it was stopped before a connection was made".into()),
            ready = self.get_ready(turn) => ready,
        };
        let (reply, is_over) = match ready {
            Err(why) => (Reply::new(Outcome::NotSent, why), true),
            // Closing the connection would not take the request back, so a stop lets the answer come.
            Ok(ready) => tokio::time::timeout(self.setup.timeout, self.exchange(ready))
                .await
                .unwrap_or_else(|_| {
                    Err(format!("it did not come within {}", format_duration(self.setup.timeout)))
                })
                .unwrap_or_else(|why| {
                    (
                        Reply::new(
                            Outcome::Unknown,
                            format!("the request went out, and its answer was lost: {why}"),
                        ),
                        false,
                    )
                }),
        };
        if is_over {
            under_way.comes_to_rest();
        }
        reply
    }

    async fn stop(&self, work: Work) {
        self.turns.stop(work);
    }

    async fn observe(&self, work: Work) -> Observation {
        self.turns.observe(work)
    }

    async fn look_up(&self, turn: &Unsettled) -> Option<Lookup> {
        look_up(&self.setup, &self.remote, turn).await
    }
}
