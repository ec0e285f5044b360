//! Carrying out one line, and outliving the signals that are meant for its command.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use checkrein_adapters::os::signals::is_ignored;
use checkrein_events::{Error, Result};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::flag;
use signal_hook::iterator::Signals;

use super::help;
use super::line::Line;
use crate::cli::invocation::Invocation;
use crate::render::Screen;

/// Where the lines come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    Terminal,
    Script,
}

/// How a line ended.
pub(super) struct Ended {
    pub status: u8,
    /// The shell is to end too.
    pub last: bool,
}

pub(super) struct Runner {
    /// Found once, since the kernel's name for a binary that has been upgraded is no longer a path.
    program: PathBuf,
    home: Option<crate::Home>,
    screen: Screen,
    source: Source,
    signals: Signals,
    /// No command is running, so a signal that ends the shell can do so at once.
    idle: Arc<AtomicBool>,
    /// SIGTERM has come. The editor looks at this, so that it can put the terminal back first.
    pub terminated: Arc<AtomicBool>,
}

/// The status that shells give a process which `signal` ended.
pub(super) fn status_for(signal: i32) -> u8 {
    u8::try_from(128 + signal).unwrap_or(u8::MAX)
}

fn cannot_run(error: io::Error) -> Error {
    let message = format!("the shell cannot run commands: {error}");
    Error::unavailable("shell_failed", message, "Check that checkrein is still installed.")
}

impl Runner {
    pub fn new(invocation: &Invocation, source: Source) -> Result<Self> {
        let (idle, terminated) = (Arc::new(AtomicBool::new(true)), Arc::default());
        // Catching a signal that is ignored, as under `nohup`, would stop commands from inheriting that.
        let caught = [SIGINT, SIGQUIT, SIGTERM, SIGHUP].into_iter().filter(|it| !is_ignored(*it));
        let caught: Vec<i32> = caught.collect();
        for &signal in &caught {
            let registered = match (source, signal) {
                (Source::Terminal, SIGINT | SIGQUIT) => continue,
                (Source::Terminal, SIGTERM) => flag::register(signal, Arc::clone(&terminated)),
                _ => flag::register_conditional_default(signal, Arc::clone(&idle)),
            };
            registered.map_err(cannot_run)?;
        }
        Ok(Self {
            program: std::env::current_exe().map_err(cannot_run)?,
            home: invocation.home().cloned(),
            screen: invocation.screen,
            source,
            signals: Signals::new(caught.into_iter().chain([SIGCHLD])).map_err(cannot_run)?,
            idle,
            terminated,
        })
    }

    /// This binary, in the shell's home. It inherits the environment, and with it an agent's name.
    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        if let Some(home) = &self.home {
            crate::daemon::aim(&mut command, home);
        }
        command
    }

    /// Starts the daemon, which then is no child of the shell's. If that fails, `up` says why.
    pub fn start_daemon(&mut self) -> Result<Ended> {
        self.see_through(self.command().args(["up", "--no-standby"]).stdout(Stdio::null()))
    }

    pub fn carry_out(&mut self, line: &Line) -> Result<Ended> {
        match line {
            Line::Blank => {}
            Line::Help => self.screen.show(&crate::render::plain(&help::text()), help::text),
            Line::Exit(status) => return Ok(Ended { status: *status, last: true }),
            Line::Command(words) => {
                let mut command = self.command();
                command.args(self.screen.json.then_some("--json")).args(words);
                if self.source == Source::Script {
                    // The rest of the script is not the command's to read.
                    command.stdin(Stdio::null());
                }
                return self.see_through(&mut command);
            }
        }
        Ok(Ended { status: 0, last: false })
    }

    fn see_through(&mut self, command: &mut Command) -> Result<Ended> {
        self.idle.store(false, Ordering::SeqCst);
        let ended = self.wait_for(command);
        self.idle.store(true, Ordering::SeqCst);
        ended.map_err(cannot_run)
    }

    fn wait_for(&mut self, command: &mut Command) -> io::Result<Ended> {
        let (mut child, mut ending) = (command.spawn()?, None);
        loop {
            // The child's end is a signal too.
            for signal in self.signals.wait() {
                match signal {
                    // These may have come to the shell alone, and a mission must not run on unwatched.
                    SIGTERM | SIGHUP => {
                        let _ = kill_process(Pid::from_child(&child), Signal::TERM);
                        ending = Some(signal);
                    }
                    // The terminal has sent it to the command as well, and a second would mean "leave".
                    SIGINT | SIGQUIT if self.source == Source::Script => ending = Some(signal),
                    _ => {}
                }
            }
            if let Some(exit) = child.try_wait()? {
                let code = exit.code().and_then(|code| u8::try_from(code).ok());
                let failure = code.filter(|code| *code != 0);
                let status = failure.or(exit.signal().or(ending).map(status_for)).unwrap_or(0);
                return Ok(Ended { status, last: ending.is_some() });
            }
        }
    }
}
