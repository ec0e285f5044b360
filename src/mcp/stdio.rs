//! One JSON-RPC message, or one batch of them, on each line of standard input and output.
//!
//! rmcp's own framing is not used, so that every unusable line gets its answer and none ends the bridge.
//!
//! A line that is not JSON, or is over 1 MiB, gets -32700, and the next line is served. An id that cannot be read is
//! `null` under 2025-06-18 and earlier, and is otherwise left out. An unknown tool gets -32602, with `unknown_tool` in
//! `data`.

use std::io;
use std::sync::Arc;

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ErrorCode, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Stdin, Stdout};
use tokio::sync::{Mutex, mpsc};

use super::batches::{Batch, Batches};

/// With its line end.
const LINE_BYTES_MAX: u64 = 1 << 20;
const BATCH_MESSAGES_MAX: usize = 100;
/// The one revision that has batches.
const REVISION_WITH_BATCHES: &str = "2025-03-26";
/// These follow JSON-RPC, whose id is null if it could not be read. Later revisions leave it out.
const REVISIONS_WITH_NULL_ID: [&str; 3] = ["2024-11-05", "2025-03-26", "2025-06-18"];

#[derive(Clone)]
struct Output(Arc<Mutex<(Stdout, Batches)>>);

impl Output {
    /// Writes what `answer` gives, if anything.
    async fn write(&self, answer: impl FnOnce(&mut Batches) -> Option<Value>) -> io::Result<()> {
        let (stdout, batches) = &mut *self.0.lock().await;
        let Some(message) = answer(batches) else { return Ok(()) };
        stdout.write_all(format!("{message}\n").as_bytes()).await?;
        stdout.flush().await
    }
}

pub(super) struct Stdio {
    messages: mpsc::Receiver<ClientJsonRpcMessage>,
    output: Output,
}

impl Stdio {
    pub fn open() -> Self {
        let output = Output(Arc::new(Mutex::new((tokio::io::stdout(), Batches::default()))));
        let (sender, messages) = mpsc::channel(1);
        // rmcp drops a `receive` that is under way, which would lose half a line.
        tokio::spawn(read_messages(sender, output.clone()));
        Self { messages, output }
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let output = self.output.clone();
        async move {
            let reply = serde_json::to_value(message)?;
            output.write(|batches| batches.settle(&reply["id"].clone(), Some(reply))).await
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.messages.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        self.output.0.lock().await.0.flush().await
    }
}

async fn read_messages(
    messages: mpsc::Sender<ClientJsonRpcMessage>,
    output: Output,
) -> io::Result<()> {
    let mut input = BufReader::with_capacity(64 << 10, tokio::io::stdin());
    let (mut line, mut revision) = (Vec::new(), String::new());
    while read_piece(&mut input, &mut line).await? {
        let read = if is_cut_short(&line) {
            while is_cut_short(&line) && read_piece(&mut input, &mut line).await? {}
            Err("the line is over 1 MiB")
        } else {
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
            if line.is_empty() {
                continue;
            }
            serde_json::from_slice::<Value>(line).map_err(|_| "the line is not JSON")
        };
        let mut accepted = Vec::new();
        output.write(|batches| answer(read, &mut revision, batches, &mut accepted)).await?;
        for (message, cancelled) in accepted {
            messages.send(message).await.map_err(io::Error::other)?;
            // A cancelled request gets no reply, so its batch must not wait for one.
            output.write(|batches| batches.settle(&cancelled, None)).await?;
        }
    }
    Ok(())
}

/// What can be answered to a line at once. Its messages are added to `accepted`, each with the id that it cancels.
fn answer(
    line: Result<Value, &str>,
    revision: &mut String,
    batches: &mut Batches,
    accepted: &mut Vec<(ClientJsonRpcMessage, Value)>,
) -> Option<Value> {
    let mut accept = |value: &Value, message| {
        let cancels = value["method"] == "notifications/cancelled";
        accepted.push((
            message,
            if cancels { value["params"]["requestId"].clone() } else { Value::Null },
        ));
    };
    let mut refused = match line {
        Err(why) => refusal(&Value::Null, ErrorCode::PARSE_ERROR, why),
        Ok(Value::Array(items)) if revision == REVISION_WITH_BATCHES && !items.is_empty() => {
            if items.len() > BATCH_MESSAGES_MAX {
                let why = format!("a batch has at most {BATCH_MESSAGES_MAX} messages");
                return Some(refusal(&Value::Null, ErrorCode::INVALID_REQUEST, &why));
            }
            let mut batch = Batch::default();
            for item in &items {
                let id = &item["id"];
                let unfit = |why| refusal(id, ErrorCode::INVALID_REQUEST, why);
                match parse(item) {
                    Ok(Some(_)) if item["method"] == "initialize" => {
                        batch.replies.push(unfit("`initialize` cannot be part of a batch"))
                    }
                    Ok(Some(_)) if batch.awaited.contains(id) || batches.awaits(id) => {
                        batch.replies.push(unfit("another request has this id"))
                    }
                    Ok(Some(message)) => {
                        batch.awaited.extend(item.get("id").cloned());
                        accept(item, message);
                    }
                    Ok(None) => {}
                    Err(refused) => batch.replies.push(refused),
                }
            }
            return batches.open(batch);
        }
        Ok(value) => match parse(&value) {
            Ok(message) => {
                // A revision that the bridge knows is always agreed to.
                if let Some(asked) = value["params"]["protocolVersion"].as_str()
                    && value["method"] == "initialize"
                {
                    *revision = asked.into();
                }
                accept(&value, message?);
                return None;
            }
            Err(refused) => refused,
        },
    };
    if refused["id"].is_null() && !REVISIONS_WITH_NULL_ID.contains(&revision.as_str()) {
        refused.as_object_mut()?.shift_remove("id");
    }
    Some(refused)
}

/// Reads to the end of the line, or as much of it as is allowed. False at the end of input.
async fn read_piece(input: &mut BufReader<Stdin>, piece: &mut Vec<u8>) -> io::Result<bool> {
    piece.clear();
    Ok(input.take(LINE_BYTES_MAX).read_until(b'\n', piece).await? > 0)
}

fn is_cut_short(piece: &[u8]) -> bool {
    piece.len() as u64 == LINE_BYTES_MAX && !piece.ends_with(b"\n")
}

fn refusal(id: &Value, code: ErrorCode, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
}

/// The message, if it is one to act on, or the error that answers it.
fn parse(value: &Value) -> Result<Option<ClientJsonRpcMessage>, Value> {
    let has = |field| value.get(field).is_some();
    // The bridge asks nothing, so a response answers nothing.
    if !has("method") && (has("result") || has("error")) {
        return Ok(None);
    }
    let message = ClientJsonRpcMessage::deserialize(value).ok();
    if value["method"].is_string() && !has("id") {
        return Ok(message);
    }
    if let Some(request @ ClientJsonRpcMessage::Request(_)) = message {
        return Ok(Some(request));
    }
    let id = value.get("id").filter(|id| id.is_string() || id.is_i64());
    Err(match id {
        Some(id) if value["jsonrpc"] == "2.0" && value["method"].is_string() => {
            refusal(id, ErrorCode::INVALID_PARAMS, "the params do not fit the method")
        }
        _ => refusal(
            id.unwrap_or(&Value::Null),
            ErrorCode::INVALID_REQUEST,
            "the line is not one JSON-RPC 2.0 request",
        ),
    })
}
