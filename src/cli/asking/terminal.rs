//! The person's terminal. No read or write of it blocks, so a terminal that hangs holds nothing else up.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::process::getpgrp;
use rustix::termios::{
    LocalModes, OptionalActions, QueueSelector, Termios, Winsize, tcflush, tcgetattr, tcgetpgrp,
    tcgetwinsize, tcsetattr, ttyname,
};

/// How long a terminal that takes no output is waited for, before its modes are put back all the same.
const PATIENCE: Duration = Duration::from_secs(1);
const SIZE_IF_UNKNOWN: Size = Size { rows: 24, columns: 80 };
const SIDE_MAX: u16 = 1_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::cli) struct Size {
    pub rows: u16,
    pub columns: u16,
}

impl From<Winsize> for Size {
    fn from(size: Winsize) -> Self {
        match (size.ws_row, size.ws_col) {
            (0, _) | (_, 0) => SIZE_IF_UNKNOWN,
            (rows, columns) => {
                Self { rows: rows.clamp(2, SIDE_MAX), columns: columns.clamp(2, SIDE_MAX) }
            }
        }
    }
}

pub(in crate::cli) struct Terminal {
    /// Opened anew, so that making it non-blocking does not change it for the shell.
    pub device: File,
    pub modes_before: Termios,
    pub raw_modes: Termios,
    unsent: VecDeque<u8>,
    is_held: bool,
    is_gone: bool,
}

/// Waits until one of `watched` is ready, or for `timeout`. One that has no flags is left out.
pub(in crate::cli) fn await_any(
    watched: &[(BorrowedFd, PollFlags)],
    timeout: Option<Duration>,
) -> bool {
    let wanted = watched.iter().filter(|(_, flags)| !flags.is_empty());
    let mut polled =
        Vec::from_iter(wanted.map(|(descriptor, flags)| PollFd::new(descriptor, *flags)));
    let timeout = timeout.and_then(|it| Timespec::try_from(it).ok());
    poll(&mut polled, timeout.as_ref()) != Ok(0)
}

impl Terminal {
    /// The terminal that a standard stream leads to, if this process is in its foreground and can draw on it.
    pub fn find() -> Option<Self> {
        let (input, output, errors) = (io::stdin(), io::stdout(), io::stderr());
        let stream = [input.as_fd(), output.as_fd(), errors.as_fd()]
            .into_iter()
            .find(IsTerminal::is_terminal)?;
        // After `su`, the terminal can be opened only by the first of these names.
        let path = if tcgetpgrp(stream).is_ok() {
            c"/dev/tty".into()
        } else {
            ttyname(stream, Vec::new()).ok()?
        };
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let device = File::from(rustix::fs::open(path, flags, Mode::empty()).ok()?);
        let modes_before = tcgetattr(&device).ok()?;
        let mut raw_modes = modes_before.clone();
        raw_modes.make_raw();
        if !output.is_terminal() {
            // The next program of a pipeline may print here, and counts on its line ends being translated.
            raw_modes.output_modes = modes_before.output_modes;
        }
        let is_anothers =
            !input.is_terminal() && !modes_before.local_modes.contains(LocalModes::ICANON);
        let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        let terminal = Self {
            device,
            modes_before,
            raw_modes,
            unsent: VecDeque::new(),
            is_held: false,
            is_gone: false,
        };
        (terminal.is_in_foreground() && !is_anothers && !is_dumb).then_some(terminal)
    }

    fn is_in_foreground(&self) -> bool {
        tcgetpgrp(&self.device).ok().is_none_or(|group| group == getpgrp())
    }

    /// Whether this process has the keyboard.
    pub fn is_held(&self) -> bool {
        self.is_held && !self.is_gone
    }

    pub fn is_gone(&self) -> bool {
        self.is_gone
    }

    /// Takes the keyboard, unless this process is in the background.
    pub fn hold(&mut self) {
        self.is_held = self.is_in_foreground()
            && tcsetattr(&self.device, OptionalActions::Now, &self.raw_modes).is_ok();
    }

    /// Sends what is unsent if the terminal takes it, and puts its modes back.
    pub fn give_back(&mut self) {
        self.flush(Some(PATIENCE));
        if std::mem::take(&mut self.is_held) && self.is_in_foreground() {
            let _ = tcsetattr(&self.device, OptionalActions::Now, &self.modes_before);
        }
    }

    /// Drops the keys that have been typed and not read.
    pub fn drop_input(&self) {
        if self.is_held() && self.is_in_foreground() {
            let _ = tcflush(&self.device, QueueSelector::IFlush);
        }
    }

    pub fn window(&self) -> Winsize {
        tcgetwinsize(&self.device).unwrap_or(Winsize {
            ws_row: 0,
            ws_col: 0,
            ws_xpixel: 0,
            ws_ypixel: 0,
        })
    }

    /// What to wait for before the next [`Self::read`] or [`Self::flush`].
    pub fn interest(&self, wants_keys: bool) -> (BorrowedFd<'_>, PollFlags) {
        let mut flags = PollFlags::empty();
        flags.set(PollFlags::IN, wants_keys && self.is_held());
        flags.set(PollFlags::OUT, !self.unsent.is_empty());
        (self.device.as_fd(), flags)
    }

    pub fn read(&mut self) -> Vec<u8> {
        let mut bytes = [0; 4096];
        // A read from the background would suspend this process.
        self.is_held = self.is_held && self.is_in_foreground();
        match self.is_held().then(|| self.device.read(&mut bytes)) {
            Some(Ok(count @ 1..)) => return bytes[..count].into(),
            Some(Err(error))
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            Some(_) => self.is_gone = true,
            None => {}
        }
        Vec::new()
    }

    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.unsent.extend(bytes.as_ref());
    }

    pub fn unsent_bytes(&self) -> usize {
        self.unsent.len()
    }

    /// Writes what is unsent, until the terminal has taken nothing for `patience`.
    pub fn flush(&mut self, patience: Option<Duration>) {
        while !self.unsent.is_empty() {
            match self.device.write(self.unsent.as_slices().0) {
                Ok(count @ 1..) => drop(self.unsent.drain(..count)),
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
                {
                    if patience == Some(Duration::ZERO)
                        || !await_any(&[self.interest(false)], patience)
                    {
                        return;
                    }
                }
                _ => (self.is_gone, self.unsent) = (true, VecDeque::new()),
            }
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if self.is_held {
            self.give_back();
        }
    }
}
