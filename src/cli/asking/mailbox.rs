//! Messages and signals for a thread that waits in `poll`.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use rustix::event::PollFlags;

pub(in crate::cli) struct Mailbox<T> {
    messages: mpsc::Receiver<T>,
    woken: UnixStream,
    signals: Vec<(i32, Arc<AtomicBool>)>,
}

pub(in crate::cli) struct Sender<T> {
    messages: mpsc::Sender<T>,
    wake: Arc<UnixStream>,
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        Self { messages: self.messages.clone(), wake: Arc::clone(&self.wake) }
    }
}

impl<T> Sender<T> {
    /// False once the mailbox has been dropped.
    pub fn send(&self, message: T) -> bool {
        let is_open = self.messages.send(message).is_ok();
        // If the socket is full, the other thread is about to wake anyway.
        let _ = (&*self.wake).write(&[0]);
        is_open
    }
}

impl<T> Mailbox<T> {
    /// From now on `signals` have no other effect than to arrive here.
    pub fn catching(signals: &[i32]) -> io::Result<(Sender<T>, Self)> {
        let ((wake, woken), (sender, messages)) = (UnixStream::pair()?, mpsc::channel());
        wake.set_nonblocking(true).and(woken.set_nonblocking(true))?;
        let signals = Vec::from_iter(signals.iter().map(|signal| (*signal, Arc::default())));
        for (signal, has_come) in &signals {
            signal_hook::flag::register(*signal, Arc::clone(has_come))?;
            signal_hook::low_level::pipe::register(*signal, wake.try_clone()?)?;
        }
        Ok((Sender { messages: sender, wake: Arc::new(wake) }, Self { messages, woken, signals }))
    }

    /// Gives the signals their usual effects again.
    pub fn release_signals(self) {
        for (signal, _) in self.signals {
            let _ = signal_hook::flag::register_conditional_default(signal, Arc::new(true.into()));
        }
    }

    pub fn interest(&self) -> (BorrowedFd<'_>, PollFlags) {
        (self.woken.as_fd(), PollFlags::IN)
    }

    /// The signals and the messages that have come since the last time.
    pub fn take(&self) -> (Vec<i32>, Vec<T>) {
        let _ = (&self.woken).read(&mut [0; 256]);
        let come =
            self.signals.iter().filter(|(_, has_come)| has_come.swap(false, Ordering::SeqCst));
        (come.map(|(signal, _)| *signal).collect(), self.messages.try_iter().collect())
    }
}
