//! Calls over Chromium's DevTools socket. headless_chrome's own take a tenth of a second each, because it polls.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::Duration;

use checkrein_events::{Error, Result, format_duration, visible};
use futures_util::{SinkExt, StreamExt};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::sync::{Notify, oneshot};
use tokio::time::Instant;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{Error as SocketError, Message};

/// Above a screenshot, or the HTML of any page that a person could play.
const MESSAGE_BYTES_MAX: usize = 8 << 20;

pub(super) fn gone(why: &str) -> Error {
    let hint = "Start it again with `checkrein connect ACCOUNT --previous-controller-stopped`.";
    Error::unavailable("browser_ended", format!("the browser is gone: {why}"), hint)
}

fn refused(method: &str, why: &str) -> Error {
    let message = format!("the browser could not do {method}: {:.200}", visible(why));
    Error::failed("page_unusable", message, "Look at the page, or disconnect and connect again.")
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Incoming {
    id: Option<u64>,
    result: Option<Box<RawValue>>,
    error: Option<Value>,
    method: Option<String>,
    #[serde(default)]
    params: Value,
    session_id: Option<String>,
}

/// A message from Chromium that is not the answer to a call.
pub(super) struct Notification {
    pub method: String,
    pub params: Value,
    pub session: Option<String>,
}

type Answer = oneshot::Sender<Result<Box<RawValue>, String>>;

#[derive(Default)]
pub(super) struct Devtools {
    last_id: Cell<u64>,
    outgoing: RefCell<Vec<String>>,
    queued: Notify,
    /// A call stays here after its caller has given up, so that a hang is still noticed.
    unanswered: RefCell<BTreeMap<u64, (Instant, Answer)>>,
}

impl Devtools {
    /// Queues a call whose answer does not matter.
    pub fn tell(&self, session: Option<&str>, method: &str, params: Value) {
        self.last_id.update(|id| id + 1);
        let mut call = json!({"id": self.last_id.get(), "method": method, "params": params});
        if let Some(session) = session {
            call["sessionId"] = session.into();
        }
        self.outgoing.borrow_mut().push(call.to_string());
        self.queued.notify_one();
    }

    /// Queues a call now, so that several can be on their way at once, and resolves to its answer.
    pub fn call<T: DeserializeOwned>(
        &self,
        session: Option<&str>,
        method: &'static str,
        params: Value,
    ) -> impl Future<Output = Result<T>> + use<T> {
        self.call_slow(session, method, params, Duration::ZERO)
    }

    /// The same, for a call that may take `longer` than the usual patience.
    pub fn call_slow<T: DeserializeOwned>(
        &self,
        session: Option<&str>,
        method: &'static str,
        params: Value,
        longer: Duration,
    ) -> impl Future<Output = Result<T>> + use<T> {
        let (reply, answer) = oneshot::channel();
        self.tell(session, method, params);
        self.unanswered.borrow_mut().insert(self.last_id.get(), (Instant::now() + longer, reply));
        async move {
            let answer = answer.await.map_err(|_| gone("it was closed"))?;
            let json = answer.map_err(|why| refused(method, &why))?;
            serde_json::from_str(json.get()).map_err(|error| refused(method, &error.to_string()))
        }
    }

    /// Carries calls and notifications until the browser fails or `react` says that it has, and returns how it failed.
    pub async fn serve(
        &self,
        url: &str,
        patience: Duration,
        react: impl Fn(Notification) -> Option<String>,
    ) -> String {
        let hung =
            || format!("Chromium hung, and gave no answer for {}", format_duration(patience));
        let mut socket = match tokio::time::timeout(patience, connect(url)).await {
            Ok(Ok(socket)) => socket,
            Ok(Err(error)) => return format!("Chromium's socket could not be opened: {error}"),
            Err(_) => return hung(),
        };
        loop {
            let oldest = self.unanswered.borrow().values().map(|(asked, _)| *asked).min();
            let overdue = tokio::time::sleep_until(oldest.unwrap_or_else(Instant::now) + patience);
            tokio::select! {
                biased;
                () = self.queued.notified() => {
                    let mut calls = futures_util::stream::iter(self.outgoing.take()).map(|call| Ok(Message::text(call)));
                    if tokio::time::timeout(patience, socket.send_all(&mut calls)).await.is_err() {
                        return hung();
                    }
                }
                message = socket.next() => match message {
                    Some(Ok(Message::Text(text))) => {
                        if let Some(failure) = self.receive(&text).and_then(&react) {
                            return failure;
                        }
                    }
                    Some(Ok(_)) => {}
                    Some(Err(SocketError::Capacity(_))) => return "the page is too large to read".into(),
                    Some(Err(_)) | None => return "Chromium crashed or was killed".into(),
                },
                () = overdue, if oldest.is_some() => return hung(),
            }
        }
    }

    fn receive(&self, text: &str) -> Option<Notification> {
        let Incoming { id, result, error, method, params, session_id } =
            serde_json::from_str(text).ok()?;
        let Some(id) = id else {
            return Some(Notification { method: method?, params, session: session_id });
        };
        let (_, reply) = self.unanswered.borrow_mut().remove(&id)?;
        let why =
            || error.unwrap_or_default()["message"].as_str().unwrap_or("no answer").to_owned();
        let _ = reply.send(result.ok_or_else(why));
        None
    }
}

async fn connect(url: &str) -> Result<WebSocketStream<TcpStream>, SocketError> {
    let address = url.split('/').nth(2).unwrap_or_default();
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    let limit = Some(MESSAGE_BYTES_MAX);
    let config = WebSocketConfig::default().max_message_size(limit).max_frame_size(limit);
    Ok(tokio_tungstenite::client_async_with_config(url, stream, Some(config)).await?.0)
}
