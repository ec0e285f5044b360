//! Asking the server what became of a request whose answer was lost.

use checkrein_events::event::Finding;
use checkrein_events::format_duration;
use hyper::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::remote::{Remote, read_body, whole};
use super::request::{Request, locate};
use super::setup::Setup;
use super::template;
use crate::{Lookup, Unsettled};

const ANSWER_BYTES_MAX: usize = 32 << 20;
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

async fn get(remote: &Remote, path: &str) -> Option<(u16, Vec<u8>)> {
    let request = remote
        .request(
            Method::GET,
            &locate(&remote.place.base, path).ok()?,
            Default::default(),
            whole(""),
        )
        .ok()?;
    let mut line = remote.connect().await.ok()?;
    let mut answer = line.send(request).await.ok()?;
    let (bytes, is_whole) = read_body(answer.body_mut(), ANSWER_BYTES_MAX).await.ok()?;
    is_whole.then_some((answer.status().as_u16(), bytes))
}

fn judge(field: Option<&str>, status: u16, body: &[u8]) -> Option<Finding> {
    let is_there = match (status, field) {
        (404, _) => false,
        (200, Some(field)) => serde_json::from_slice::<Value>(body)
            .ok()?
            .pointer(field)
            .is_some_and(|it| !it.is_null() && *it != false),
        // A search that finds nothing says 200 as well. Only a field can tell that from a hit, unless the list is plainly empty.
        (200, None) => body.trim_ascii() != b"[]",
        _ => return None,
    };
    Some(if is_there { Finding::Applied } else { Finding::NotApplied })
}

pub(super) async fn look_up(setup: &Setup, remote: &Remote, turn: &Unsettled) -> Option<Lookup> {
    let request = Request::of(&turn.arguments).ok()?;
    let (finding, seen) = match &request.push {
        Some(push) => {
            let repository = request.bare_path().strip_suffix("/git-receive-pack")?;
            let (_, listing) =
                get(remote, &format!("{repository}/info/refs?service=git-receive-pack")).await?;
            let finding = push.finding(&listing)?;
            (
                finding,
                format!(
                    "the remote's refs are as {} the push",
                    if finding == Finding::Applied { "after" } else { "before" }
                ),
            )
        }
        None => {
            let value = |name: &str| {
                let value = if name == "receipt" {
                    turn.receipt.to_string()
                } else {
                    template::part(&request, name)?
                };
                Some(utf8_percent_encode(&value, ENCODED).to_string())
            };
            let path = template::fill(setup.look_up.as_ref()?, value)?;
            let (status, body) = get(remote, &path).await?;
            let finding = judge(setup.look_up_field.as_deref(), status, &body)?;
            (
                finding,
                format!(
                    "GET {path} answered {status}, {} it",
                    if finding == Finding::Applied { "with" } else { "without" }
                ),
            )
        }
    };
    match finding {
        Finding::Applied => Some(Lookup { finding, evidence: seen }),
        // Until then the request may only be slow.
        _ if turn.age < setup.settle_after => None,
        _ => Some(Lookup {
            finding,
            evidence: format!(
                "{seen}, at least {} after its answer was lost",
                format_duration(setup.settle_after)
            ),
        }),
    }
}
