//! Running the binary on a real terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::thread::JoinHandle;

use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};

use super::invocation::{Invocation, Running};
use super::{BINARY, Ran, Scene};

pub struct Terminal {
    pub running: Running,
    keyboard: File,
    screen: JoinHandle<()>,
}

impl Scene {
    /// Like [`Scene::cli`], for [`Invocation::on_terminal`]. The terminal will control it, so Ctrl-C is a signal.
    pub fn interactive(&self, words: &str) -> Invocation {
        // A test runner that was started in the background ignores SIGINT, and would pass that on.
        let fresh = ["--default-signal", "setsid", "--ctty", BINARY];
        self.program("env").args(fresh).args(words.split_whitespace())
    }
}

impl Invocation {
    /// Starts it on a terminal of this width. All that appears there counts as its standard output.
    pub fn on_terminal(self, columns: u16) -> Terminal {
        self.on_emulator(columns, |_| Vec::new())
    }

    /// As that, on a terminal that shows `emulate` all output, and types back what it returns.
    pub fn on_emulator(
        mut self,
        columns: u16,
        mut emulate: impl FnMut(&[u8]) -> Vec<u8> + Send + 'static,
    ) -> Terminal {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let keyboard = File::from(openpt(flags).unwrap());
        unlockpt(&keyboard).unwrap();
        let size = Winsize { ws_row: 24, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
        tcsetwinsize(&keyboard, size).unwrap();
        let device = || ioctl_tiocgptpeer(&keyboard, flags).unwrap();
        self.command.stdin(device()).stdout(device()).stderr(device());
        let (mut from, mut to) = (keyboard.try_clone().unwrap(), self.stdout_file());
        // The copy ends with an error, once nothing has the terminal open.
        let screen = std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = from.read(&mut bytes) {
                let _ = to.write_all(&bytes[..count]);
                let _ = from.write_all(&emulate(&bytes[..count]));
            }
        });
        Terminal { running: self.spawn(), keyboard, screen }
    }
}

impl Terminal {
    /// Types `keys` once `text` has appeared.
    #[track_caller]
    pub fn answer(&mut self, text: &str, keys: &str) {
        self.running.await_text(text);
        self.type_in(keys);
    }

    pub fn type_in(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    pub fn resize(&self, ws_row: u16, ws_col: u16) {
        tcsetwinsize(&self.keyboard, Winsize { ws_row, ws_col, ws_xpixel: 0, ws_ypixel: 0 })
            .unwrap();
    }

    /// Whether it echoes and edits lines, as it did at first.
    pub fn is_cooked(&self) -> bool {
        tcgetattr(&self.keyboard)
            .unwrap()
            .local_modes
            .contains(LocalModes::ICANON | LocalModes::ECHO)
    }

    #[track_caller]
    pub fn wait(self) -> Ran {
        super::eventually("the terminal to close", || self.screen.is_finished());
        self.running.wait()
    }
}
