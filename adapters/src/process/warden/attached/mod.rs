//! A warden that `checkrein exec` forks from itself, so that the command inherits all that it would if it were run directly.
//!
//! ```text
//!  shell ── caller ──────── requests ───────▶ daemon
//!             │ signals                         │ an order, or a stop
//!             ▼                                 │
//!           warden ◀────────────────────────────┘
//!             └── command
//! ```
//!
//! The caller cannot be the warden itself. It may have children that are not the command's, such as a daemon that it
//! started, and it must be suspended when the command is. All three stay in the process group that the shell made.

mod caller;
mod input;
mod output;
mod relay;
mod signals;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use caller::AttachedWarden;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::getpid;
use signals::Forwarding;

use super::wakeups::Wakeups;
use super::{ProcessTree, command, tree, unsupported};
use crate::os::signals::SignalSet;
use crate::os::spawn::Program;
use crate::os::{self, inherited::AtStart};
use crate::process::protocol::{Order, WardenReport};
use crate::process::workdir;

/// A command line as a plan has it. A plan is text, so a byte that is not UTF-8 is written as U+FFFD and two hexadecimal digits.
pub fn plan_words(argv: &[OsString]) -> Vec<String> {
    let escaped =
        |bytes: &[u8]| String::from_iter(bytes.iter().map(|byte| format!("\u{fffd}{byte:02x}")));
    // That character is itself written by its bytes, so that no two command lines have one plan.
    let text = |text: &str| text.replace('\u{fffd}', &escaped("\u{fffd}".as_bytes()));
    let word = |word: &OsString| {
        word.as_bytes().utf8_chunks().map(|it| text(it.valid()) + &escaped(it.invalid())).collect()
    };
    argv.iter().map(word).collect()
}

/// Waits until one of `watched` has one of its events or has ended, and says which have.
fn wait_for<const N: usize>(watched: [(&dyn AsFd, PollFlags); N]) -> [PollFlags; N] {
    let mut polled = watched.map(|(it, events)| PollFd::from_borrowed_fd(it.as_fd(), events));
    match rustix::io::retry_on_intr(|| poll(&mut polled, None)) {
        Ok(_) => polled.map(|it| it.revents()),
        Err(_) => [PollFlags::ERR; N],
    }
}

struct Warden<'a> {
    argv: &'a [OsString],
    ignored: SignalSet,
    blocked: SignalSet,
    listener: UnixListener,
    socket: PathBuf,
    forwarding: Arc<Forwarding>,
}

impl Warden<'_> {
    /// Takes one order, and says whether it started the command.
    fn serve(self) -> bool {
        let wakeups = self.take_charge();
        let has_started = self.await_daemon().is_some_and(|mut daemon| {
            let (report, copies) = self
                .carry_out(&daemon, wakeups)
                .unwrap_or_else(|report| (Some(report), Vec::new()));
            self.forwarding.wake_caller();
            copies.into_iter().for_each(|copy| copy.send(&daemon));
            report
                .iter()
                .for_each(|it| _ = daemon.write_all(&serde_json::to_vec(it).unwrap_or_default()));
            report.is_none_or(|it| matches!(it, WardenReport::Ran { .. }))
        });
        let _ = std::fs::remove_file(&self.socket);
        has_started
    }

    fn take_charge(&self) -> io::Result<Wakeups> {
        // Whoever connects is told the pid of the process that last called this.
        rustix::net::listen(&self.listener, 16)?;
        let wakeups = Wakeups::stopped_by(&[])?;
        SignalSet::ALL.with(libc::SIGCHLD, false).block_only();
        os::process::adopt_orphans()?;
        let _ = os::process::name_thread(c"warden");
        tree::check_support().map(|()| wakeups)
    }

    /// `None` if the caller has no more use for this warden.
    fn await_daemon(&self) -> Option<UnixStream> {
        loop {
            match wait_for([
                (&self.forwarding.caller, PollFlags::IN),
                (&self.listener, PollFlags::IN),
            ]) {
                [caller, _] if !caller.is_empty() => self.forwarding.pass_one().then_some(())?,
                _ => return Some(self.listener.accept().ok()?.0),
            }
        }
    }

    /// The report is `None` if the command's end was not seen. An error is the report on a command that was not started.
    fn carry_out(
        &self,
        daemon: &UnixStream,
        wakeups: io::Result<Wakeups>,
    ) -> Result<(Option<WardenReport>, Vec<output::Copy>), WardenReport> {
        let (order, offered) = Order::receive(daemon)?;
        let mut wakeups = wakeups.map_err(|it| unsupported(&it))?;
        wakeups.stop_after(order.time_left);
        self.check(&order).map_err(WardenReport::Unstartable)?;
        let unready = |cause: io::Error| {
            WardenReport::Unstartable(format!("the command cannot be set up: {cause}"))
        };
        self.listen(daemon).map_err(unready)?;
        let (ended, end) = io::pipe().map_err(unready)?;
        let ended = Arc::new(ended);
        let (input, stdin) =
            input::Input::open(&ended, || wakeups.stop_is_asked(daemon)).map_err(unready)?;
        let (outputs, [stdout, stderr]) = output::Outputs::open(&ended).map_err(unready)?;
        if wakeups.stop_is_asked(daemon) {
            return Err(WardenReport::Forestalled);
        }
        let command = self.forwarding.start(|| self.spawn(&order, [stdin, stdout, stderr]))?;
        let_go_of_streams();
        let processes =
            ProcessTree { command: command.as_raw_pid(), is_stand_in: false, exit: None };
        let report =
            processes.watch(&wakeups, daemon, || self.forwarding.follow_suspension(command));
        self.forwarding.end();
        drop(end);
        let mut remarks = Vec::from_iter(
            outputs.has_terminal().then_some("what it wrote to the terminal was not kept"),
        );
        let (input, copies) = (input.finish(), outputs.finish(daemon, offered.outputs));
        let report = report.map(|mut report| {
            // Run directly, the command would still have been writing.
            if let WardenReport::Ran { interrupted, .. } = &mut report
                && copies.iter().any(|it| it.is_cut_short)
            {
                *interrupted = true;
                remarks.push("the end of its output never reached its reader");
            }
            report.with(|extras| {
                extras.input = Some(input);
                extras.remarks.extend(remarks.into_iter().map(String::from));
                copies
                    .iter()
                    .for_each(|copy| extras.omitted[copy.channel as usize] = copy.omitted());
            })
        });
        Ok((report, copies))
    }

    /// The receipt will say what the order does, so that must be what this process is about to do.
    fn check(&self, order: &Order) -> Result<(), String> {
        let cwd = workdir::existing(Path::new(&order.root), order.cwd.as_deref())
            .map_err(|it| it.to_string())?;
        let is_own = order.argv == plan_words(self.argv)
            && std::env::current_dir().is_ok_and(|own| own == cwd);
        match is_own && order.cell.is_none() && order.input.is_none() {
            true => Ok(()),
            false => Err("the mission is not the command that this `checkrein exec` was given, in its directory".into()),
        }
    }

    /// Passes the caller's signals on from now on, and takes any further connection as a stop.
    fn listen(&self, daemon: &UnixStream) -> io::Result<()> {
        let (listener, daemon, forwarding) =
            (self.listener.try_clone()?, daemon.try_clone()?, Arc::clone(&self.forwarding));
        let listen = move || {
            loop {
                let [caller, _] =
                    wait_for([(&forwarding.caller, PollFlags::IN), (&listener, PollFlags::IN)]);
                if caller.is_empty() || !forwarding.pass_one() {
                    let _ = daemon.shutdown(Shutdown::Read);
                    return;
                }
            }
        };
        std::thread::Builder::new().spawn(listen).map(drop)
    }

    /// `streams` has whatever stands in for standard input, output and error.
    #[allow(unsafe_code)]
    fn spawn(
        &self,
        order: &Order,
        streams: [Option<OwnedFd>; 3],
    ) -> Result<rustix::process::Pid, WardenReport> {
        let is_own =
            |(name, _): &(OsString, _)| order.environment.iter().all(|(added, _)| added != name);
        let added = order.environment.iter().map(|(name, value)| (name.into(), value.into()));
        let closed = AtStart::noted().closed;
        let (warden, file) = (getpid(), self.argv.first().cloned().unwrap_or_default());
        let mut before_exec = || {
            command::tie_to(warden, self.ignored)?;
            for (number, (stream, is_closed)) in (0..).zip(streams.iter().zip(closed)) {
                match stream {
                    // SAFETY: this process is about to become the command, and has no other use for these three.
                    _ if is_closed => _ = unsafe { libc::close(number) },
                    Some(stream) => {
                        // SAFETY: as above.
                        _ = unsafe { libc::dup2(std::os::fd::AsRawFd::as_raw_fd(stream), number) }
                    }
                    None => {}
                }
            }
            self.blocked.block_only();
            Ok(())
        };
        let program =
            Program::new(&file, self.argv, std::env::vars_os().filter(is_own).chain(added));
        // SAFETY: the closure only makes system calls, and `tie_to` takes the handlers away first.
        program.and_then(|it| unsafe { it.spawn(&mut before_exec) }).map_err(|cause| {
            let exists = file.as_bytes().contains(&b'/') && Path::new(&file).exists();
            let status = if cause.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
            WardenReport::Unrunnable(
                command::cannot_run(&file.to_string_lossy(), exists, &cause),
                status,
            )
        })
    }
}

/// Closes this process's standard input and output, so that their other ends notice when the command closes them.
fn let_go_of_streams() {
    if let Ok(null) = File::options().read(true).write(true).open("/dev/null") {
        let _ = rustix::stdio::dup2_stdin(&null).and(rustix::stdio::dup2_stdout(&null));
    }
}

/// A pipe that ends when the command and all that it started have.
type Ended = Arc<PipeReader>;

/// Reads what is in `pipe` now, up to the size of `buffer`, without waiting for more.
fn read_now(mut pipe: impl Read + AsFd, buffer: &mut [u8]) -> &[u8] {
    let waiting = rustix::io::ioctl_fionread(&pipe).map_or(0, |it| buffer.len().min(it as usize));
    let count = if waiting == 0 { 0 } else { pipe.read(&mut buffer[..waiting]).unwrap_or(0) };
    &buffer[..count]
}
