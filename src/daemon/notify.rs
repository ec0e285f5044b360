//! Telling a command or a webhook of what needs a person.
//!
//! Each receiver has a thread and a cursor of its own, and reads the log like any other client, so a slow one delays
//! nothing. The cursor moves only after a notice was taken, so a notice can come twice, and none is lost while it holds.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use actix::Arbiter;
use checkrein_actors::api::{ListNotices, Operator, Role, Status, StatusView};
use checkrein_events::{Clock, Code, Error, LogId, Position, Result, SystemClock};
use checkrein_iocalc::player::http_client;
use checkrein_projections::view::{Notice, NoticeKind, word};
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::json;
use tokio::io::AsyncWriteExt;

use crate::Home;
use crate::config::Receiver;

/// A notice is sent only once it is a tick old, so that a mission which is approved at once bothers nobody.
const TICK: Duration = Duration::from_millis(500);
const RETRY_MAX: Duration = Duration::from_secs(60);
const PATIENCE: Duration = Duration::from_secs(30);

/// A receiver's thread, which ends when this is dropped.
pub(super) struct Notifier(Arbiter);

impl Drop for Notifier {
    fn drop(&mut self) {
        self.0.stop();
    }
}

pub(super) fn start(
    home: &Home,
    receivers: &[Receiver],
    operator: &Operator,
) -> Result<Vec<Notifier>> {
    let start = |receiver: &Receiver| {
        let cursor = home.private_folder("notify")?.join(receiver.name());
        let mut teller = Teller {
            receiver: receiver.clone(),
            operator: operator.clone(),
            home: home.path().into(),
            cursor,
            told: None,
            settled: 0,
            told_of_halt: false,
        };
        let thread = Arbiter::new();
        thread.spawn_fn(move || drop(tokio::task::spawn_local(async move { teller.run().await })));
        Ok(Notifier(thread))
    };
    receivers.iter().map(start).collect()
}

/// Why `receiver` did not take the latest notice, if it did not.
pub(crate) fn last_failure(home: &Home, receiver: &Receiver) -> Option<String> {
    std::fs::read_to_string(
        home.path().join("notify").join(receiver.name()).with_extension("failed"),
    )
    .ok()
}

struct Teller {
    receiver: Receiver,
    operator: Operator,
    home: PathBuf,
    /// The file that holds the log's id and `told`.
    cursor: PathBuf,
    told: Option<Position>,
    /// The log's head as it was one tick ago.
    settled: Position,
    told_of_halt: bool,
}

impl Teller {
    async fn run(&mut self) {
        let mut pause = TICK;
        loop {
            let failed = self.cursor.with_extension("failed");
            pause = match self.tell_all().await {
                Ok(true) => {
                    let _ = std::fs::remove_file(failed);
                    TICK
                }
                Ok(false) => TICK,
                Err(why) => {
                    tracing::warn!(
                        "the notify {} did not take a notice: {why}",
                        self.receiver.name()
                    );
                    let _ = std::fs::write(failed, why.to_string());
                    RETRY_MAX.min(pause * 2)
                }
            };
            tokio::time::sleep(pause).await;
        }
    }

    /// Sends what there is to tell, and says whether there was anything.
    async fn tell_all(&mut self) -> io::Result<bool> {
        let status = self.operator.call(Status {}).await;
        let problem = status
            .as_ref()
            .map_or_else(Some, |it| it.problem.as_ref())
            .filter(|it| !it.is(Code::ShuttingDown) && it.code != "busy");
        if let Some(problem) = problem.filter(|_| !self.told_of_halt) {
            self.send(status.as_ref().ok().map(|it| it.log), &halted(problem, self.settled))
                .await?;
        }
        self.told_of_halt = problem.is_some();
        // In a shared store, the node that writes is the one that tells.
        let is_writer =
            |it: &StatusView| it.node.as_ref().is_none_or(|node| node.role == Role::Writer);
        let Some(StatusView { log, head, .. }) = status.ok().filter(is_writer) else {
            return Ok(false);
        };
        let after = *self.told.get_or_insert_with(|| {
            read_cursor(&self.cursor, log).filter(|it| *it <= head.position).unwrap_or(0)
        });
        let through = std::mem::replace(&mut self.settled, head.position);
        if through <= after {
            return Ok(false);
        }
        let Ok(notices) = self.operator.call(ListNotices::new(after, through)).await else {
            return Ok(false);
        };
        for notice in &notices {
            self.send(Some(log), notice).await?;
            self.told = Some(notice.position);
            // It is not synced, since an older or a broken cursor only repeats notices.
            let _ = std::fs::write(&self.cursor, format!("{log} {}\n", notice.position));
        }
        self.told = Some(through);
        Ok(!notices.is_empty())
    }

    async fn send(&self, log: Option<LogId>, notice: &Notice) -> io::Result<()> {
        let mut json = json!(notice);
        json["log"] = json!(log);
        json["id"] = format!("{}-{}-{}", word(&notice.kind), notice.position, notice.time.0).into();
        let line = format!("{json}\n");
        match &self.receiver {
            Receiver::Command(argv) => run(argv, &self.home, line).await,
            Receiver::Url(url) => post(url, line).await,
        }
    }
}

fn halted(problem: &Error, position: Position) -> Notice {
    let text = format!("No new work is taken: {problem}. {}", problem.hint);
    Notice::new(NoticeKind::Halted, (position, SystemClock.now()), "runtime", text)
}

fn read_cursor(path: &Path, log: LogId) -> Option<Position> {
    std::fs::read_to_string(path).ok()?.strip_prefix(&format!("{log} "))?.trim().parse().ok()
}

/// The notice goes to standard input and nowhere else, so no shell can take any of it for a command.
pub(super) async fn run(argv: &[String], folder: &Path, line: String) -> io::Result<()> {
    let (program, arguments) = argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = tokio::process::Command::new(program);
    command.args(arguments).current_dir(folder).env_remove(crate::endpoint::STORE_VARIABLE);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .process_group(0)
        .kill_on_drop(true)
        .spawn()?;
    let (group, input) =
        (child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)), child.stdin.take());
    let ended = tokio::time::timeout(PATIENCE, async {
        // A command need not read its input.
        if let Some(mut input) = input {
            let _ = input.write_all(line.as_bytes()).await;
        }
        child.wait().await
    });
    match ended.await {
        Ok(Ok(status)) if status.success() => Ok(()),
        Ok(status) => Err(io::Error::other(format!("it ended with {}", status?))),
        Err(_) => {
            group.inspect(|group| _ = kill_process_group(*group, Signal::KILL));
            Err(io::Error::other(format!("it took over {PATIENCE:?}, and was killed")))
        }
    }
}

/// A webhook's URL is often its secret, so no error quotes it.
async fn post(url: &url::Url, line: String) -> io::Result<()> {
    let tls = (url.scheme() == "https")
        .then(http_client::tls)
        .transpose()
        .map_err(|why| io::Error::other(why.to_string()))?;
    let request = http_client::build(tls, PATIENCE)
        .post(url.as_str())
        .content_type("application/json")
        .force_close();
    match request.send_body(line).await.map_err(|why| io::Error::other(why.to_string()))?.status() {
        status if status.is_success() => Ok(()),
        status => Err(io::Error::other(format!("it answered {status}"))),
    }
}
