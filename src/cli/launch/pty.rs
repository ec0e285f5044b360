//! The terminal that an agent gets in place of the person's.
//!
//! To ask in the agent's terminal, `launch` gives the agent a pseudoterminal and relays it, keeping a model of its
//! screen to put back. A small process of ours leads that terminal's session, since the kernel drops Ctrl-Z for a group
//! whose parent is in another. `launch` and `inbox` share one dialog, in `src/cli/asking/`.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::process::Command;

use checkrein_adapters::OwnTerminal;
use rustix::event::PollFlags;
use rustix::fs::{Mode, OFlags};
use rustix::process::{Signal, kill_process_group};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{OptionalActions, Winsize, tcgetpgrp, tcsetattr, tcsetwinsize};

use super::screen::RESET_ALL;
use crate::cli::asking::Terminal;

pub(super) struct Pty {
    /// Our end, which never blocks.
    master: File,
    /// The agent's end. While it is open, ours does not read as hung up.
    _device: OwnedFd,
    untyped: VecDeque<u8>,
}

impl Pty {
    /// Makes one that is like `real`, and gives it to `command` for each standard stream that is not redirected.
    pub fn open(real: &Terminal, command: &mut Command) -> io::Result<(Self, OwnTerminal)> {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
        grantpt(&master).and_then(|()| unlockpt(&master))?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let device = rustix::fs::open(ptsname(&master, Vec::new())?, flags, Mode::empty())?;
        tcsetattr(&device, OptionalActions::Now, &real.modes_before)?;
        tcsetwinsize(&master, real.window())?;
        rustix::io::ioctl_fionbio(&master, true)?;
        let streams = (io::stdin(), io::stdout(), io::stderr());
        let streams = [streams.0.as_fd(), streams.1.as_fd(), streams.2.as_fd()];
        let terminals = streams.map(|it| {
            it.is_terminal().then(|| rustix::fs::fstat(it).ok()).flatten().map(|it| it.st_rdev)
        });
        // `real` is the first of them. A stream that leads to another terminal was redirected there.
        let first = terminals.into_iter().flatten().next();
        for (terminal, give) in terminals.into_iter().zip([
            Command::stdin::<OwnedFd>,
            Command::stdout::<OwnedFd>,
            Command::stderr::<OwnedFd>,
        ]) {
            if terminal.is_some() && terminal == first {
                give(command, device.try_clone()?);
            }
        }
        let own = OwnTerminal {
            device: device.try_clone()?,
            real: real.device.try_clone()?.into(),
            modes_before: real.modes_before.clone(),
            modes_during: real.raw_modes.clone(),
            reset: RESET_ALL,
        };
        Ok((Self { master: master.into(), _device: device, untyped: VecDeque::new() }, own))
    }

    /// What to wait for before the next [`Self::read`] or [`Self::flush`].
    pub fn interest(&self, wants_output: bool) -> (BorrowedFd<'_>, PollFlags) {
        let mut flags = PollFlags::empty();
        flags.set(PollFlags::IN, wants_output);
        flags.set(PollFlags::OUT, !self.untyped.is_empty());
        (self.master.as_fd(), flags)
    }

    /// Some of what the agent has printed. It is empty if there is no more for now.
    pub fn read(&mut self) -> Vec<u8> {
        let mut bytes = [0; 16 << 10];
        let count = self.master.read(&mut bytes).unwrap_or(0);
        bytes[..count].into()
    }

    pub fn type_in(&mut self, keys: &[u8]) {
        self.untyped.extend(keys);
    }

    pub fn untyped_bytes(&self) -> usize {
        self.untyped.len()
    }

    pub fn flush(&mut self) {
        while !self.untyped.is_empty()
            && let Ok(count @ 1..) = self.master.write(self.untyped.as_slices().0)
        {
            self.untyped.drain(..count);
        }
    }

    /// The kernel tells the agent, if the size is new.
    pub fn resize(&self, window: Winsize) {
        let _ = tcsetwinsize(&self.master, window);
    }

    pub fn signal_foreground(&self, signal: Signal) {
        let _ = tcgetpgrp(&self.master).and_then(|group| kill_process_group(group, signal));
    }
}
