//! One session with a server, over either transport.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use serde_json::{Value, json};

use super::stdio::Stdio;
use super::streamable::Streamable;

/// The latest revision that has a handshake. A server answers with an earlier one if it must.
const REVISION: &str = "2025-11-25";
/// As JSON it must still fit among a receipt's files.
pub(super) const MESSAGE_BYTES_MAX: usize = 7 << 20;
const TOOLS_MAX: usize = 2_000;

/// Why a request has no answer.
pub(super) enum Fault {
    NotSent(String),
    /// It may have been acted on.
    Lost(String),
}

impl Fault {
    pub fn why(self) -> String {
        let (Self::NotSent(why) | Self::Lost(why)) = self;
        why
    }
}

pub(super) enum Transport {
    Stdio(Stdio),
    Streamable(Streamable),
}

/// What a server says that is no answer.
#[derive(Default)]
pub(super) struct News {
    tools_are_current: Cell<bool>,
}

impl News {
    /// Takes in a notification or a request, and gives the answer to a request. We offer a server nothing.
    pub fn hear(&self, message: &Value) -> Option<Value> {
        if message["method"] == "notifications/tools/list_changed" {
            self.tools_are_current.set(false);
        }
        let id = message.get("id")?;
        Some(match message["method"].as_str()? {
            "ping" => json!({"jsonrpc": "2.0", "id": id, "result": {}}),
            _ => {
                json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "Method not found"}})
            }
        })
    }
}

pub(super) struct Server {
    pub transport: Transport,
    news: Rc<News>,
    last_id: Cell<u64>,
    /// Its answer to `initialize`.
    pub hello: RefCell<Value>,
    tools: RefCell<Rc<Vec<Value>>>,
}

/// The server is told that nobody waits for a request, unless this is forgotten first.
struct Cancel<'a>(&'a Server, u64);

impl Drop for Cancel<'_> {
    fn drop(&mut self) {
        let notice = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": self.1}});
        match &self.0.transport {
            Transport::Stdio(it) => it.forget(self.1, &notice),
            Transport::Streamable(it) => it.tell_later(notice),
        }
    }
}

impl Server {
    pub fn new(transport: Transport, news: Rc<News>) -> Self {
        Self {
            transport,
            news,
            last_id: Cell::new(0),
            hello: RefCell::default(),
            tools: RefCell::default(),
        }
    }

    pub fn is_open(&self) -> bool {
        match &self.transport {
            Transport::Stdio(it) => it.is_open(),
            Transport::Streamable(it) => it.is_open(),
        }
    }

    /// Sends a request once, and gives the whole message that answers it.
    pub async fn request(&self, method: &str, params: Value) -> Result<Value, Fault> {
        self.last_id.update(|it| it + 1);
        let id = self.last_id.get();
        let (message, cancel) = (
            json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}),
            Cancel(self, id),
        );
        let answer = match &self.transport {
            Transport::Stdio(it) => it.ask(id, &message).await,
            Transport::Streamable(it) => it.post(&message).await,
        };
        std::mem::forget(cancel);
        answer
    }

    /// The result of a request that changes nothing.
    async fn result(&self, method: &str, params: Value) -> Result<Value, String> {
        let mut answer = self.request(method, params).await.map_err(Fault::why)?;
        let result = answer.get_mut("result").map(Value::take).filter(Value::is_object);
        result.ok_or_else(|| {
            format!(
                "it refused `{method}`: {:.300}",
                answer["error"]["message"].as_str().unwrap_or("with no reason")
            )
        })
    }

    pub async fn greet(&self) -> Result<(), String> {
        let client = json!({"name": "checkrein", "version": env!("CARGO_PKG_VERSION")});
        let hello = self
            .result(
                "initialize",
                json!({"protocolVersion": REVISION, "capabilities": {}, "clientInfo": client}),
            )
            .await?;
        let notice = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        match &self.transport {
            Transport::Stdio(it) => it.tell(&notice),
            Transport::Streamable(it) => {
                it.agree(hello["protocolVersion"].as_str().unwrap_or(REVISION));
                it.post(&notice).await.map_err(Fault::why)?;
            }
        }
        self.hello.replace(hello);
        Ok(())
    }

    /// Its tools. Unless they are wanted `afresh`, the last list serves until the server says that it has changed.
    pub async fn tools(&self, afresh: bool) -> Result<Rc<Vec<Value>>, String> {
        if self.news.tools_are_current.get() && !afresh {
            return Ok(self.tools.borrow().clone());
        }
        let (mut tools, mut params) = (Vec::new(), json!({}));
        for _ in 0..TOOLS_MAX {
            let mut page = self.result("tools/list", params).await?;
            tools.append(page["tools"].as_array_mut().ok_or("its list of tools is no list")?);
            match page["nextCursor"].take() {
                _ if tools.len() > TOOLS_MAX => break,
                Value::Null => {
                    self.tools.replace(Rc::new(tools));
                    self.news.tools_are_current.set(true);
                    return Ok(self.tools.borrow().clone());
                }
                cursor => params = json!({"cursor": cursor}),
            }
        }
        Err(format!("it lists over {TOOLS_MAX} tools"))
    }
}
