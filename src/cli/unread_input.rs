//! Telling whoever pipes input to a mission that its commands will not get it.

use std::os::fd::AsFd;

use crate::render::note;

/// Warns once, either now or when it is dropped, since a writer may be slower than this command. It reads nothing.
pub(super) struct UnreadInput {
    has_warned: bool,
}

impl UnreadInput {
    pub fn watch() -> Self {
        let mut watch = Self { has_warned: false };
        watch.look();
        watch
    }

    fn look(&mut self) {
        let stdin = std::io::stdin();
        // What is typed ahead at a terminal is for the shell.
        let is_waiting = || {
            !rustix::termios::isatty(stdin.as_fd())
                && rustix::io::ioctl_fionread(&stdin).is_ok_and(|it| it > 0)
        };
        if !self.has_warned && is_waiting() {
            self.has_warned = true;
            note(
                "warning: this command's standard input is not passed on. Use `checkrein exec -- CMD`, or give the step an `input` file.",
            );
        }
    }
}

impl Drop for UnreadInput {
    fn drop(&mut self) {
        self.look();
    }
}
