//! A runtime's standard input and output, as lines of JSON.

use std::cell::RefCell;

use checkrein_events::{Error, Result, visible};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe;
use tokio::process::{ChildStderr, ChildStdout};

use super::runtime_error;

const LINE_BYTES_MAX: usize = 16 << 20;
/// This much of the end of its standard error is kept, to explain a failure.
const COMPLAINT_BYTES: usize = 1_000;
pub(super) const GONE_CODE: &str = "runtime_exited";

pub(super) struct Wire {
    pub outgoing: Outgoing,
    pub incoming: Incoming,
}

pub(super) struct Outgoing(pipe::Sender);

pub(super) struct Incoming {
    reader: BufReader<ChildStdout>,
    line: Vec<u8>,
}

fn gone() -> Error {
    runtime_error(GONE_CODE, "the runtime ended before it had answered")
}

impl Wire {
    pub fn new(input: pipe::Sender, output: ChildStdout) -> Self {
        Self {
            outgoing: Outgoing(input),
            incoming: Incoming { reader: BufReader::new(output), line: Vec::new() },
        }
    }
}

impl Outgoing {
    pub async fn send(&mut self, message: &Value) -> Result<()> {
        self.0.write_all(format!("{message}\n").as_bytes()).await.map_err(|_| gone())
    }
}

impl Incoming {
    /// The next message, which is an object. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Result<Value> {
        loop {
            let room = (LINE_BYTES_MAX + 1).saturating_sub(self.line.len());
            let read = (&mut self.reader).take(room as u64).read_until(b'\n', &mut self.line).await;
            if self.line.len() > LINE_BYTES_MAX {
                return Err(runtime_error(
                    "runtime_garbage",
                    format!("the runtime wrote a line of over {} MiB", LINE_BYTES_MAX >> 20),
                ));
            }
            if read.is_err() || !self.line.ends_with(b"\n") {
                return Err(gone());
            }
            let line = std::mem::take(&mut self.line);
            match serde_json::from_slice(&line) {
                Ok(message @ Value::Object(_)) => return Ok(message),
                _ if line.trim_ascii().is_empty() => tokio::task::yield_now().await,
                _ => {
                    let start = String::from_utf8_lossy(&line[..line.len().min(200)]);
                    let message = format!(
                        "the runtime wrote something that is no message: {}",
                        visible(start.trim_end())
                    );
                    return Err(runtime_error("runtime_garbage", message));
                }
            }
        }
    }
}

/// The end of a runtime's standard error.
#[derive(Default)]
pub(super) struct StderrTail(RefCell<Vec<u8>>);

impl StderrTail {
    /// Reads until the end, so that the runtime never waits to write.
    pub async fn listen(&self, mut stderr: ChildStderr) {
        let mut chunk = vec![0; 16 << 10];
        while let Ok(count @ 1..) = stderr.read(&mut chunk).await {
            let mut kept = self.0.borrow_mut();
            kept.extend_from_slice(&chunk[..count]);
            let excess = kept.len().saturating_sub(COMPLAINT_BYTES + 1);
            kept.drain(..excess);
        }
    }

    pub fn text(&self) -> String {
        let kept = self.0.borrow();
        // The first word may have been cut, and part of a credential would not be masked.
        let cut = kept.len() > COMPLAINT_BYTES;
        let start = kept.iter().take_while(|byte| cut && !byte.is_ascii_whitespace()).count();
        String::from_utf8_lossy(&kept[start..]).trim().into()
    }
}
