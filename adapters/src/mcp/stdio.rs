//! A server that is a program under a warden, with one message on each line.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use checkrein_events::{Hash, ReceiptId, visible};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdout};
use tokio::sync::{mpsc, oneshot};
use tokio::task::spawn_local;

use super::server::{Fault, MESSAGE_BYTES_MAX, News};
use super::setup::Program;
use crate::mask::Mask;
use crate::process::INHERITED;
use crate::process::served::Served;
use crate::{Observation, Secrets};

/// What a server gets of the runtime's own variables. None holds a secret.
const REPORT_FILE: &str = "warden-report.json";
const LAST_WORDS_BYTES: usize = 500;
const LOOK_EVERY: Duration = Duration::from_millis(20);
/// A program that has closed its output is usually about to exit, and how it exits says most.
const EXIT_PATIENCE: Duration = Duration::from_millis(500);

/// Those who wait for an answer, by id. It is `None` once the program's output has ended.
type Waiting = Rc<RefCell<Option<BTreeMap<u64, oneshot::Sender<Value>>>>>;

pub(super) struct Stdio {
    pub served: Served,
    lines: mpsc::UnboundedSender<String>,
    waiting: Waiting,
    last_words: Rc<RefCell<Vec<u8>>>,
}

/// Every server of one account has the same mark, so that a later runtime can find one that a crash left behind.
fn mark(folder: &Path) -> ReceiptId {
    let hash = Hash::of("checkrein mcp server 1", &[folder.as_os_str().as_encoded_bytes()]);
    ReceiptId(std::array::from_fn(|index| hash.0[index]))
}

/// The server that was started before this connection was opened, if any was.
pub(super) fn earlier(folder: &Path) -> Served {
    Served::foreign(mark(folder), folder.join(REPORT_FILE))
}

/// Ends a server, and gives what was seen of it last.
pub(super) async fn until_gone(served: &Served) -> Observation {
    served.end();
    loop {
        match served.observe().await {
            Observation::Active(_) => tokio::time::sleep(LOOK_EVERY).await,
            seen => return seen,
        }
    }
}

async fn listen(
    output: ChildStdout,
    waiting: Waiting,
    news: Rc<News>,
    lines: mpsc::WeakUnboundedSender<String>,
) {
    let (mut output, mut line) = (BufReader::with_capacity(64 << 10, output), Vec::new());
    // After a line that is too long, there is no telling which request it answered.
    while (&mut output).take(MESSAGE_BYTES_MAX as u64).read_until(b'\n', &mut line).await.is_ok()
        && line.ends_with(b"\n")
    {
        // Servers do print other things here, and their usual clients pass over them.
        let message: Value = serde_json::from_slice(&std::mem::take(&mut line)).unwrap_or_default();
        if message.get("method").is_some() {
            news.hear(&message)
                .zip(lines.upgrade())
                .map(|(answer, lines)| lines.send(format!("{answer}\n")));
        } else if let Some(asker) =
            message["id"].as_u64().and_then(|id| waiting.borrow_mut().as_mut()?.remove(&id))
        {
            let _ = asker.send(message);
        }
    }
    waiting.take();
}

async fn keep_last_words(mut errors: ChildStderr, kept: Rc<RefCell<Vec<u8>>>, mask: Mask) {
    let (mut piece, mut held) = ([0; 4_096], Vec::new());
    while let Ok(count @ 1..) = errors.read(&mut piece).await {
        // It is masked first, since half of a secret would not be recognised.
        let (masked, mut kept) =
            (mask.next(&mut held, piece[..count].to_vec().into()), kept.borrow_mut());
        kept.extend(masked);
        let excess = kept.len().saturating_sub(LAST_WORDS_BYTES);
        kept.drain(..excess);
    }
}

impl Stdio {
    /// No earlier server of the account may still be running.
    pub fn start(
        warden: &[OsString],
        program: &Program,
        (folder, credentials): (&Path, &Secrets),
        news: Rc<News>,
    ) -> Result<Self, String> {
        let inherited = Vec::from_iter(
            INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))),
        );
        let inherited = inherited.iter().map(|(name, value)| (OsStr::new(name), &**value));
        let own =
            program.variables.iter().map(|(name, value)| (OsStr::new(name), OsStr::new(value)));
        let variables =
            Secrets::from_iter(BTreeMap::from_iter(inherited.chain(own).chain(credentials.iter())));
        // The report of an earlier server must not pass for this one's.
        let _ = std::fs::remove_file(folder.join(REPORT_FILE));
        let served = Served::pending(mark(folder), Some(folder.join(REPORT_FILE)), None);
        let root = program.dir.clone().unwrap_or_else(|| folder.to_string_lossy().into_owned());
        let (mut input, output, errors) = served
            .start(warden, program.command.clone(), root, &variables, None)
            .map_err(|error| error.to_string())?;
        let (lines, mut to_write) = mpsc::unbounded_channel::<String>();
        let (waiting, last_words) = (Rc::new(RefCell::new(Some(BTreeMap::new()))), Rc::default());
        spawn_local(async move {
            while let Some(line) = to_write.recv().await
                && input.write_all(line.as_bytes()).await.is_ok()
            {}
        });
        spawn_local(listen(output, Rc::clone(&waiting), news, lines.downgrade()));
        spawn_local(keep_last_words(errors, Rc::clone(&last_words), Mask::new(credentials, None)));
        Ok(Self { served, lines, waiting, last_words })
    }

    pub fn is_open(&self) -> bool {
        self.waiting.borrow().is_some()
    }

    pub fn end(&self) {
        self.waiting.take();
        self.served.end();
    }

    pub fn tell(&self, message: &Value) {
        let _ = self.lines.send(format!("{message}\n"));
    }

    pub fn forget(&self, id: u64, notice: &Value) {
        self.waiting.borrow_mut().as_mut().map(|it| it.remove(&id));
        self.tell(notice);
    }

    pub async fn ask(&self, id: u64, message: &Value) -> Result<Value, Fault> {
        let (asker, answer) = oneshot::channel();
        self.waiting
            .borrow_mut()
            .as_mut()
            .ok_or(Fault::NotSent("the server has ended".into()))?
            .insert(id, asker);
        self.tell(message);
        if let Ok(answer) = answer.await {
            return Ok(answer);
        }
        let ended = tokio::time::timeout(EXIT_PATIENCE, self.served.ended()).await;
        let ended = ended.unwrap_or_else(|_| {
            format!("its output ended, or had a line of over {MESSAGE_BYTES_MAX} bytes")
        });
        let words = String::from_utf8_lossy(&self.last_words.borrow()).trim().to_owned();
        let words = if words.is_empty() {
            words
        } else {
            format!("; its last words were: {}", visible(&words))
        };
        Err(Fault::Lost(format!("the server gave no answer: {ended}{words}")))
    }
}
