//! The routes. Each needs a credential, and no request's body is read until that has been checked.

use std::convert::Infallible;
use std::rc::Rc;

use checkrein_actors::api::Options;
use checkrein_events::{Clock, Code, Error, Result, SystemClock};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::{Method, Request, StatusCode};
use serde_json::json;
use serde_json::value::RawValue;
use tokio::sync::OwnedSemaphorePermit;

use super::{Visit, openapi};
use crate::network::{Credential, UPGRADE_PATH, UPGRADE_PROTOCOL};
use crate::server::caller::{Caller, is_always_served};
use crate::server::connection::{Admission, REQUEST_PATIENCE};
use crate::server::{owner, room};

pub(super) const CALLS_PATH: &str = "/v1/";
pub(super) const KEY_HEADER: &str = "idempotency-key";

type Response = hyper::Response<BoxBody<Bytes, Infallible>>;

/// A reply's text, which keeps its share of the room until it has been sent.
struct Held(String, #[expect(dead_code, reason = "it is only held")] Option<OwnedSemaphorePermit>);

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

fn respond(status: StatusCode, headers: &[(HeaderName, &'static str)], body: Held) -> Response {
    let mut response = Response::new(Full::new(Bytes::from_owner(body)).boxed());
    *response.status_mut() = status;
    let usual = [(header::CONTENT_TYPE, "application/json"), (header::CACHE_CONTROL, "no-store")];
    response.headers_mut().extend(
        usual
            .iter()
            .chain(headers)
            .map(|(name, value)| (name.clone(), HeaderValue::from_static(value))),
    );
    response
}

fn failure(status: StatusCode, headers: &[(HeaderName, &'static str)], error: &Error) -> Response {
    respond(status, headers, Held(json!({"error": error}).to_string(), None))
}

fn status_of(error: &Error) -> StatusCode {
    match &*error.code {
        "wrong_role" | "operator_only" | "local_only" | "not_joined" => StatusCode::FORBIDDEN,
        _ if error.is(Code::UnknownCall) => StatusCode::NOT_FOUND,
        _ => StatusCode::from_u16(crate::web::status_of(error).as_u16())
            .unwrap_or(StatusCode::INTERNAL_SERVER_ERROR),
    }
}

pub(super) async fn answer(
    visit: Rc<Visit>,
    request: Request<Incoming>,
) -> Result<Response, Infallible> {
    let caller = match identify(&visit, &request) {
        Ok(caller) => caller,
        Err(error) => {
            return Ok(failure(
                StatusCode::UNAUTHORIZED,
                &[(header::WWW_AUTHENTICATE, "Bearer"), (header::CONNECTION, "close")],
                &error,
            ));
        }
    };
    visit
        .caller
        .send_if_modified(|first| first.is_none() && first.replace(caller.clone()).is_none());
    let crowded = !visit.place.claim(caller.principal().to_string());
    let _at_work = visit.server.at_work.subscribe();
    let answer = tokio::select! {
        answer = route(&visit, &caller, request, crowded) => answer,
        why = caller.until_ended() => Err(Error::unknown("connection_ended", why.message.clone(), "The request may have taken effect.")),
    };
    let mut response = answer.unwrap_or_else(|error| failure(status_of(&error), &[], &error));
    if crowded && visit.upgrade.get().is_none() {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    Ok(response)
}

/// It costs one hash or one signature check, and touches neither the log nor the actors.
fn identify(visit: &Visit, request: &Request<Incoming>) -> Result<Caller> {
    let credential = Credential::from_header(
        request.headers().get(header::AUTHORIZATION).and_then(|it| it.to_str().ok()),
    )?;
    credential.check(visit.pin, SystemClock.now())?;
    let daemon = &visit.server.operator;
    let (as_owner, key) = match credential {
        Credential::Token(token) => return daemon.as_bearer(&token).map(Caller::Agent),
        Credential::Login { as_owner, signed, .. } => (as_owner, signed.key),
    };
    match daemon.as_holder(key).filter(|_| !as_owner) {
        Some(operator) => operator.check_live().map(|()| Caller::Operator(operator)),
        None if as_owner || daemon.knows_owner(&key) => {
            owner::admit(daemon, key).map(Caller::Owner)
        }
        None => Err(Error::refused(
            "not_an_operator",
            format!("this daemon does not know the key with fingerprint {}", key.fingerprint()),
            "Ask an administrator for an invitation, and run: checkrein join INVITATION",
        )),
    }
}

async fn route(
    visit: &Visit,
    caller: &Caller,
    mut request: Request<Incoming>,
    crowded: bool,
) -> Result<Response> {
    let (method, path) = (request.method().clone(), request.uri().path().to_owned());
    let wants_lines =
        request.headers().get(header::UPGRADE).is_some_and(|it| it == UPGRADE_PROTOCOL);
    match (method, &*path, path.strip_prefix(CALLS_PATH)) {
        (Method::GET, UPGRADE_PATH, _) if wants_lines => {
            let admission = Admission { crowded, is_remote: true, room: visit.room.clone() };
            visit
                .upgrade
                .get_or_init(|| (hyper::upgrade::on(&mut request), caller.clone(), admission));
            let headers = [(header::CONNECTION, "upgrade"), (header::UPGRADE, UPGRADE_PROTOCOL)];
            Ok(respond(StatusCode::SWITCHING_PROTOCOLS, &headers, Held(String::new(), None)))
        }
        (Method::GET, "/openapi.json", _) => {
            Ok(respond(StatusCode::OK, &[], Held(openapi::document().into(), None)))
        }
        (_, "/mcp", _) => {
            let Caller::Agent(agent) = caller else {
                return Err(Error::refused(
                    "operator_only",
                    "MCP is for agents, and this is a person's login",
                    "Use a token from `checkrein token issue`.",
                ));
            };
            let (head, body) = request.into_parts();
            let mut body = read_body(visit, body).await?;
            let request = Request::from_parts(head, Full::from(std::mem::take(&mut body.bytes)));
            Ok(crate::mcp::answer_http(agent.clone(), request, crowded).await)
        }
        (Method::POST, _, Some(call)) if crowded && !is_always_served(call) => Err(room::busy()),
        (Method::POST, _, Some(call)) => make_call(visit, caller, call, request).await,
        (.., Some(_)) => {
            Err(Error::input("wrong_method", "a call is made with POST", "See /openapi.json."))
        }
        _ => Err(Error::input(
            "no_such_route",
            "there is no such route",
            "See /openapi.json. An agent's MCP client uses /mcp.",
        )),
    }
}

fn bad_body(why: impl std::fmt::Display) -> Error {
    Error::input(
        "bad_request",
        format!("the request cannot be read: {why}"),
        "Send one JSON value in UTF-8. See /openapi.json.",
    )
}

async fn read_body(visit: &Visit, mut body: Incoming) -> Result<room::Incoming> {
    let mut read = room::Incoming::default();
    if hyper::body::Body::size_hint(&body).lower() > crate::wire::REQUEST_BYTES_MAX as u64 {
        return Err(crate::wire::too_large());
    }
    let frames = async {
        while let Some(frame) = body.frame().await {
            visit
                .room
                .add(&mut read, frame.map_err(bad_body)?.data_ref().map_or(&[], |data| data))?;
        }
        Ok(())
    };
    tokio::time::timeout(REQUEST_PATIENCE, frames)
        .await
        .unwrap_or_else(|_| Err(bad_body("it took too long to arrive")))?;
    visit.room.finish(read)
}

async fn make_call(
    visit: &Visit,
    caller: &Caller,
    call: &str,
    request: Request<Incoming>,
) -> Result<Response> {
    let mut options = Options::default();
    options.key = request
        .headers()
        .get(KEY_HEADER)
        .map(|it| it.to_str().map(Into::into))
        .transpose()
        .map_err(bad_body)?;
    let body = read_body(visit, request.into_body()).await?;
    let json = body.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body.bytes);
    let json: &RawValue =
        serde_json::from_slice(if json.is_empty() { b"{}" } else { json }).map_err(bad_body)?;
    let reply = caller.call(&visit.server, (call, json), options, true).await?;
    let share = visit.room.for_reply(call, reply.get().len())?;
    Ok(respond(StatusCode::OK, &[], Held(Box::<str>::from(reply).into(), share)))
}
