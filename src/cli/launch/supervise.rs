//! Running the agent to its end, with the person's terminal shared or relayed, and putting that terminal back.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};

use checkrein_adapters::{OwnTerminal, TreeEnded, run_at_terminal};
use rustix::process::{Signal, getpgrp, kill_current_process_group};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetpgrp, tcsetattr};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use super::relay::Relay;
use super::watch::Watch;
use crate::cli::asking::Terminal;
use crate::cli::invocation::Invocation;
use crate::render;

pub(super) struct Supervisor {
    modes_before: Option<Termios>,
    relay: Option<Relay>,
    own_terminal: Option<OwnTerminal>,
    was_killed: bool,
}

fn is_foreground_job() -> bool {
    [io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()]
        .iter()
        .any(|it| tcgetpgrp(it) == Ok(getpgrp()))
}

impl Supervisor {
    pub fn new() -> Self {
        Self {
            modes_before: tcgetattr(io::stdin()).ok(),
            relay: None,
            own_terminal: None,
            was_killed: false,
        }
    }

    /// Keeps `terminal` to put questions at, and gives `command` another. With no `operator`, they cannot be answered there.
    pub fn ask_at(
        &mut self,
        terminal: Terminal,
        command: &mut Command,
        watch: Watch,
        operator: Option<Invocation>,
    ) -> io::Result<()> {
        let (relay, own_terminal) = Relay::start(terminal, command, watch, operator)?;
        (self.relay, self.own_terminal) = (Some(relay), Some(own_terminal));
        Ok(())
    }

    /// Returns once none of the agent's processes is left. A stop makes `stop` readable.
    pub fn run(
        &mut self,
        command: &mut Command,
        stop: &UnixStream,
        is_cell: bool,
    ) -> io::Result<TreeEnded> {
        let own_terminal = self.own_terminal.take();
        // A cell's outermost process must outlast the signals that are meant for its agent.
        let blocked: &[i32] = match (is_cell, &own_terminal) {
            (false, _) => &[],
            (true, None) => &[SIGTERM],
            (true, Some(_)) => &[SIGTERM, SIGHUP, SIGINT, SIGQUIT],
        };
        let ended = run_at_terminal(command, stop, (own_terminal, blocked), || self.suspend());
        // It holds the agent's ends of any pipes, which are copied until those are closed.
        command.stdout(Stdio::inherit()).stderr(Stdio::inherit());
        self.was_killed =
            ended.as_ref().is_ok_and(|ended| ended.signalled > 0 || ended.status > 128);
        self.relay.iter().for_each(|relay| relay.finish(self.was_killed));
        ended
    }

    /// The shell watches only the launcher, so that is suspended along with its agent. True if the agent should go on now.
    fn suspend(&self) -> bool {
        // With no shell to continue it, a suspended launcher would only put its agent beyond a stop.
        if !is_foreground_job() {
            return self.relay.is_some();
        }
        self.relay.iter().for_each(|relay| relay.hold(false));
        // This returns at `fg` or `bg`, or at once if the kernel sees that no shell controls the job.
        let _ = kill_current_process_group(Signal::TSTP);
        self.relay.iter().for_each(|relay| relay.hold(true));
        true
    }

    /// Returns once the agent's last output has been shown.
    pub fn put_terminal_back(self, was_stopped: bool) {
        match (self.relay, self.modes_before) {
            (Some(relay), _) => relay.join(was_stopped),
            // An agent that is ended cannot put the terminal back itself.
            (None, Some(modes)) if self.was_killed => {
                let _ = tcsetattr(io::stdin(), OptionalActions::Flush, &modes);
                render::leave_full_screen();
            }
            (None, _) => {}
        }
    }
}
