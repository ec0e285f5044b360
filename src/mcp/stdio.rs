//! One JSON-RPC message on each line of standard input and output.
//!
//! rmcp's own framing is not used, so that every unusable line gets its answer and none ends the bridge.

use std::io;
use std::sync::Arc;

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ErrorCode, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Stdin, Stdout};
use tokio::sync::{Mutex, mpsc};

/// With its line end.
const LINE_BYTES_MAX: u64 = 1 << 20;

#[derive(Clone)]
struct Output(Arc<Mutex<Stdout>>);

impl Output {
    async fn write(self, message: impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(&message)?;
        line.push(b'\n');
        let mut stdout = self.0.lock().await;
        stdout.write_all(&line).await?;
        stdout.flush().await
    }
}

pub(super) struct Stdio {
    messages: mpsc::Receiver<ClientJsonRpcMessage>,
    output: Output,
}

impl Stdio {
    pub fn open() -> Self {
        let output = Output(Arc::new(Mutex::new(tokio::io::stdout())));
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
        self.output.clone().write(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.messages.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        self.output.0.lock().await.flush().await
    }
}

async fn read_messages(
    messages: mpsc::Sender<ClientJsonRpcMessage>,
    output: Output,
) -> io::Result<()> {
    let mut input = BufReader::with_capacity(64 << 10, tokio::io::stdin());
    let mut line = Vec::new();
    while read_piece(&mut input, &mut line).await? {
        let read = if is_cut_short(&line) {
            while is_cut_short(&line) && read_piece(&mut input, &mut line).await? {}
            Err(refusal(&Value::Null, ErrorCode::PARSE_ERROR, "the line is over 1 MiB"))
        } else {
            parse(&line)
        };
        match read {
            Ok(Some(message)) => messages.send(message).await.map_err(io::Error::other)?,
            Ok(None) => {}
            Err(refusal) => output.clone().write(refusal).await?,
        }
    }
    Ok(())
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

/// The line's message, if it has one to act on, or the error that answers it.
fn parse(line: &[u8]) -> Result<Option<ClientJsonRpcMessage>, Value> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
    if line.is_empty() {
        return Ok(None);
    }
    let value: Value = serde_json::from_slice(line)
        .map_err(|_| refusal(&Value::Null, ErrorCode::PARSE_ERROR, "the line is not JSON"))?;
    let has = |field| value.get(field).is_some();
    // The bridge asks nothing, so a response answers nothing.
    if !has("method") && (has("result") || has("error")) {
        return Ok(None);
    }
    let message = ClientJsonRpcMessage::deserialize(&value).ok();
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
