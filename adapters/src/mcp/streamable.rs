//! A server on the protocol's Streamable HTTP transport. Each message is one POST, on a connection of its own.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use hyper::{Method, StatusCode};
use serde_json::Value;

use super::event_stream::EventStream;
use super::server::{Fault, MESSAGE_BYTES_MAX, News};
use crate::http::remote::{Remote, cause, read_body, whole};

const SESSION: &str = "mcp-session-id";

#[derive(Clone)]
pub(super) struct Streamable(Rc<Shared>);

struct Shared {
    remote: Rc<Remote>,
    news: Rc<News>,
    /// The session's id and the revision, once they are agreed.
    headers: RefCell<HeaderMap>,
    is_open: Cell<bool>,
}

impl Streamable {
    pub fn new(remote: Rc<Remote>, news: Rc<News>) -> Self {
        let headers =
            [(ACCEPT, "application/json, text/event-stream"), (CONTENT_TYPE, "application/json")];
        let headers = RefCell::new(
            headers
                .into_iter()
                .map(|(name, value)| (name, HeaderValue::from_static(value)))
                .collect(),
        );
        Self(Rc::new(Shared { remote, news, headers, is_open: Cell::new(true) }))
    }

    pub fn is_open(&self) -> bool {
        self.0.is_open.get()
    }

    pub fn agree(&self, revision: &str) {
        HeaderValue::from_str(revision)
            .ok()
            .map(|it| self.0.headers.borrow_mut().insert("mcp-protocol-version", it));
    }

    pub fn tell_later(&self, message: Value) {
        let this = self.clone();
        // While the runtime is being dropped there is nothing to run it on.
        if tokio::runtime::Handle::try_current().is_ok() {
            tokio::task::spawn_local(async move { _ = Box::pin(this.post(&message)).await });
        }
    }

    /// Sends a message, and gives its answer if it is a request.
    pub async fn post(&self, message: &Value) -> Result<Value, Fault> {
        let Shared { remote, headers, is_open, .. } = &*self.0;
        let request = remote.request(
            Method::POST,
            remote.place.base.url(),
            headers.borrow().clone(),
            whole(message.to_string()),
        );
        let (request, mut line) =
            (request.map_err(Fault::NotSent)?, remote.connect().await.map_err(Fault::NotSent)?);
        let lost = |why: String| {
            Fault::Lost(format!("the request went out, and its answer was lost: {why}"))
        };
        let (head, mut body) = line.send(request).await.map_err(lost)?.into_parts();
        if !head.status.is_success() {
            // Servers answer either of these once they have forgotten a session. The next request begins a new one.
            is_open.set(
                is_open.get()
                    && ![StatusCode::NOT_FOUND, StatusCode::BAD_REQUEST].contains(&head.status),
            );
            let why = format!("the server answered {}", head.status);
            return Err(if head.status.is_server_error() {
                Fault::Lost(why)
            } else {
                Fault::NotSent(why)
            });
        }
        head.headers.get(SESSION).map(|id| headers.borrow_mut().insert(SESSION, id.clone()));
        let Some(id) = message.get("id").filter(|_| message.get("method").is_some()) else {
            return Ok(Value::Null);
        };
        if head
            .headers
            .get(CONTENT_TYPE)
            .is_some_and(|it| it.as_bytes().starts_with(b"text/event-stream"))
        {
            return self.answer_among_events(body, id).await.map_err(lost);
        }
        let (bytes, _) = read_body(&mut body, MESSAGE_BYTES_MAX).await.map_err(lost)?;
        let answer = serde_json::from_slice::<Value>(&bytes).ok().filter(|it| it["id"] == *id);
        answer.ok_or_else(|| {
            lost(format!("it is not a JSON-RPC answer of up to {MESSAGE_BYTES_MAX} bytes"))
        })
    }

    async fn answer_among_events(&self, mut body: Incoming, id: &Value) -> Result<Value, String> {
        let mut events = EventStream::new(MESSAGE_BYTES_MAX);
        while let Some(frame) = body.frame().await {
            let bytes = frame.map_err(|error| cause(&error))?.into_data().unwrap_or_default();
            for data in events.read(&bytes) {
                let message: Value = serde_json::from_slice(&data?).unwrap_or_default();
                if message.get("method").is_some() {
                    self.0
                        .news
                        .hear(&message)
                        .into_iter()
                        .for_each(|answer| self.tell_later(answer));
                } else if message["id"] == *id {
                    return Ok(message);
                }
            }
        }
        Err("its stream ended first".into())
    }
}
