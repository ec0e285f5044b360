//! Passing on output that the agent sends down a pipe.
//!
//! The program at the other end, such as `tee`, may print to the terminal. So nothing is passed on while a question shows.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::process::Command;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::JoinHandle;

#[derive(Default)]
pub(super) struct Valve {
    is_shut: Mutex<bool>,
    turned: Condvar,
}

impl Valve {
    pub fn set_shut(&self, is_shut: bool) {
        *self.is_shut.lock().unwrap_or_else(PoisonError::into_inner) = is_shut;
        self.turned.notify_all();
    }

    fn await_open(&self) {
        let is_shut = self.is_shut.lock().unwrap_or_else(PoisonError::into_inner);
        drop(self.turned.wait_while(is_shut, |is_shut| *is_shut));
    }
}

/// `stream` and its inode, if it is a pipe.
fn pipe(stream: impl AsFd) -> Option<(File, u64)> {
    let file = File::from(stream.as_fd().try_clone_to_owned().ok()?);
    let inode = file.metadata().ok().filter(|it| it.file_type().is_fifo())?.ino();
    Some((file, inode))
}

/// Puts `valve` between `command` and each output that is a pipe. The threads end once nothing can write to them.
pub(super) fn fit(valve: &Arc<Valve>, command: &mut Command) -> io::Result<Vec<JoinHandle<()>>> {
    let mut threads = Vec::new();
    let mut through_valve = |mut to: File| {
        let ((mut from, writer), valve) = (io::pipe()?, Arc::clone(valve));
        let copy = move || {
            let mut bytes = vec![0; 64 << 10];
            while let Ok(count @ 1..) = from.read(&mut bytes) {
                valve.await_open();
                if to.write_all(&bytes[..count]).is_err() {
                    return;
                }
            }
        };
        threads.push(std::thread::Builder::new().spawn(copy)?);
        io::Result::Ok(writer)
    };
    let mut errors = pipe(io::stderr());
    if let Some((output, inode)) = pipe(io::stdout()) {
        let writer = through_valve(output)?;
        // After `2>&1` the two must stay in order.
        if errors.take_if(|(_, other)| *other == inode).is_some() {
            command.stderr(writer.try_clone()?);
        }
        command.stdout(writer);
    }
    if let Some((errors, _)) = errors {
        command.stderr(through_valve(errors)?);
    }
    Ok(threads)
}
