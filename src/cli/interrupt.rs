//! Turns Ctrl-C into a stop of the mission that is being watched.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use checkrein_actors::api::Stop;
use checkrein_adapters::os::signals::is_ignored;
use checkrein_events::{Error, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::Exit;
use super::invocation::Invocation;
use crate::endpoint::Endpoint;
use crate::render::{Screen, note};

const DELIVERY_PATIENCE: Duration = Duration::from_secs(5);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Whether a signal has asked for a stop.
pub(super) fn was_interrupted() -> bool {
    INTERRUPTED.load(Ordering::SeqCst)
}

/// What is needed to ask for a stop from another thread.
pub(super) struct Interrupter {
    endpoint: Endpoint,
    screen: Screen,
}

pub(super) fn stop_on_signal(invocation: &Invocation, mission: String) -> Result<()> {
    Interrupter::new(invocation)?.stop_on_signal(mission)
}

impl Interrupter {
    pub fn new(invocation: &Invocation) -> Result<Self> {
        Ok(Self { endpoint: invocation.endpoint()?, screen: invocation.screen })
    }

    /// From now on the first signal stops `mission`, and whoever waits for it sees how. A second leaves at once.
    pub fn stop_on_signal(self, mission: String) -> Result<()> {
        let Self { endpoint, screen } = self;
        let hang_up = (!is_ignored(SIGHUP)).then_some(SIGHUP);
        let mut signals =
            Signals::new([SIGINT, SIGTERM].into_iter().chain(hang_up)).map_err(|error| {
                Error::unavailable(
                    "no_signals",
                    format!("Ctrl-C cannot be caught: {error}"),
                    "Try again.",
                )
            })?;
        std::thread::spawn(move || {
            let mut signals = signals.forever();
            signals.next();
            INTERRUPTED.store(true, Ordering::SeqCst);
            let stop = Stop { mission: mission.clone() };
            let (heard, until_heard) = mpsc::channel();
            std::thread::spawn(move || {
                // It is asked before anything is printed, since printing can block.
                let stopped = std::thread::spawn(move || {
                    let mut tell = |_| heard.send(()).unwrap_or_default();
                    endpoint.connect()?.call_with(&stop, None, Some(&mut tell))
                });
                note("\nStopping. Press Ctrl-C again to leave without the evidence.");
                if let Ok(Err(error)) = stopped.join() {
                    note(&format!("The stop failed: {error}"));
                }
            });
            // A closing terminal sends more than one signal, and only a person means "leave".
            signals.find(|signal| *signal == SIGINT);
            // Leaving before the daemon has the stop would lose it.
            let _ = until_heard.recv_timeout(DELIVERY_PATIENCE);
            let hint =
                format!("The stop goes on. See how it ends with: checkrein show {mission:.10}");
            screen.error(&Error::unknown(
                "abandoned",
                "the mission is not yet known to have stopped",
                hint,
            ));
            std::process::exit(Exit::Unknown as i32);
        });
        Ok(())
    }
}
