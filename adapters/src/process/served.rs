//! A program that is talked to on its standard input and output, under a warden.

use std::ffi::OsString;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use checkrein_events::ReceiptId;
use tokio::net::unix::pipe;
use tokio::process::{ChildStderr, ChildStdout, Command};

use super::environment::{self, TURN_MARK};
use super::evidence;
use super::link::{Link, Warden, warden_command};
use super::protocol::{CellOrder, Order};
use super::run::Run;
use crate::{Observation, Secrets};

/// The program and all that it starts. Dropping this ends them.
pub(crate) struct Served {
    run: Run,
    /// The file to which the warden writes its report.
    report_file: Option<PathBuf>,
    /// How long its warden lets it run.
    time_left: Option<Duration>,
}

impl Drop for Served {
    fn drop(&mut self) {
        self.run.abandon();
    }
}

impl Served {
    /// One that is about to be started.
    pub fn pending(
        turn: ReceiptId,
        report_file: Option<PathBuf>,
        time_left: Option<Duration>,
    ) -> Self {
        Self { run: Run::pending(turn), report_file, time_left }
    }

    /// One that an earlier connection started.
    pub fn foreign(turn: ReceiptId, report_file: PathBuf) -> Self {
        Self { run: Run::foreign(turn), report_file: Some(report_file), time_left: None }
    }

    pub fn start(
        &self,
        warden: &[OsString],
        argv: Vec<String>,
        root: String,
        variables: &Secrets,
        cell: Option<CellOrder>,
    ) -> io::Result<(pipe::Sender, ChildStdout, ChildStderr)> {
        let (turn, (reader, writer)) = (self.run.turn, io::pipe()?);
        let mark = turn.to_string();
        let order = Order {
            argv,
            root,
            cwd: None,
            search_path: environment::search_path(variables),
            environment: variables.iter().chain([(TURN_MARK.as_ref(), mark.as_ref())]).collect(),
            report_file: self.report_file.clone(),
            time_left: self.time_left,
            cell,
            ..Order::default()
        };
        let input = pipe::Sender::from_owned_fd(writer.into())?;
        // It runs for long, so it is worth a warden that is loaded for it alone, whose pipes end when it does.
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_nonblocking(true)?;
        let link = Link::new(Warden { socket, process: None }, &order, &[reader.as_fd()])?;
        let mut command = Command::from(warden_command(warden, &mark, theirs)?);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (stdout, stderr) =
            child.stdout.take().zip(child.stderr.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        self.run.follow(link.with_child(child), drop);
        Ok((input, stdout, stderr))
    }

    /// Has the whole tree ended.
    pub fn end(&self) {
        self.run.ask_to_stop();
        self.run.abandon();
    }

    /// How the program ended, once nothing of it is left.
    pub async fn ended(&self) -> String {
        self.run.reply().await.evidence
    }

    /// The signals that its warden had to send, once it has ended.
    #[cfg(feature = "runtimes")]
    pub fn signals_sent(&self) -> Option<String> {
        self.run.signals_sent()
    }

    pub async fn observe(&self) -> Observation {
        let seen = self.run.observe().await;
        // No warden and no marked process was found. Only the warden's saved report can rule out an unmarked one.
        let report_file =
            self.report_file.as_ref().filter(|_| matches!(seen, Observation::Unknowable(_)));
        let Some(report_file) = report_file.cloned() else { return seen };
        let report = tokio::task::spawn_blocking(move || {
            serde_json::from_slice(&std::fs::read(report_file).ok()?).ok()
        });
        match report.await.ok().flatten() {
            Some(report) => {
                let evidence = format!(
                    "no process has this turn's mark, and its warden ended with the word: {}",
                    evidence::cessation(&report)
                );
                Observation::Ceased { evidence, age: Duration::ZERO }
            }
            None => seen,
        }
    }
}
