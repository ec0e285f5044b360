//! One turn, as a connection knows it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::Duration;

use checkrein_events::ReceiptId;
use checkrein_events::event::Outcome;
use tokio::sync::watch;

use super::evidence::{self, processes};
use super::link::{Link, Warden};
use super::marked::{self, Found};
use super::protocol::WardenReport;
use crate::{Observation, Reply};

#[derive(Debug, Clone, PartialEq, Eq)]
enum State {
    /// `send` has been called and has not started a warden yet.
    Pending,
    Running,
    /// It runs, and its warden has said that the command started. It says that only of a service.
    Started,
    /// Nothing of it is left.
    Ended(WardenReport),
    /// No warden will report on it, for this reason.
    Unaccounted(String),
}

pub(super) struct Run {
    pub turn: ReceiptId,
    state: watch::Sender<State>,
    stop: watch::Sender<bool>,
    /// What was found by its mark and killed.
    killed: RefCell<BTreeSet<i32>>,
}

impl Run {
    pub fn pending(turn: ReceiptId) -> Self {
        Self::new(turn, State::Pending)
    }

    /// A turn that this connection did not send, as after a restart.
    pub fn foreign(turn: ReceiptId) -> Self {
        Self::new(turn, State::Unaccounted("no report from the command's warden is held".into()))
    }

    fn new(turn: ReceiptId, state: State) -> Self {
        let (state, stop) = (watch::Sender::new(state), watch::Sender::new(false));
        Self { turn, state, stop, killed: RefCell::default() }
    }

    pub fn is_live(&self) -> bool {
        matches!(*self.state.borrow(), State::Pending | State::Running | State::Started)
    }

    pub fn has_ceased(&self) -> bool {
        matches!(*self.state.borrow(), State::Ended(_))
    }

    /// The signals that its warden had to send, once it has ended.
    pub fn signals_sent(&self) -> Option<String> {
        match &*self.state.borrow() {
            State::Ended(report) => evidence::signals_sent(report),
            _ => None,
        }
    }

    pub fn stop_was_asked(&self) -> bool {
        *self.stop.borrow()
    }

    /// Ends a turn for which no warden was started.
    pub fn end_unstarted(&self, report: WardenReport) {
        self.state.send_replace(State::Ended(report));
    }

    /// Follows the warden in a task of its own, so that it is heard and reaped whatever becomes of the send.
    ///
    /// `take_back` is given the warden if that can take another order.
    pub fn follow(&self, link: Link, take_back: impl FnOnce(Warden) + Send + 'static) {
        self.state.send_replace(State::Running);
        let (state, stop) = (self.state.clone(), self.stop.subscribe());
        tokio::spawn(async move {
            let ended = match link.finish(stop, || _ = state.send_replace(State::Started)).await {
                Ok((report, warden)) => {
                    if let Some(warden) = warden {
                        take_back(warden);
                    }
                    State::Ended(report)
                }
                Err(why) => State::Unaccounted(why),
            };
            state.send_replace(ended);
        });
    }

    /// Resolves once the command is known to have started and has not yet ended.
    pub async fn until_started(&self) {
        let _ = self.state.subscribe().wait_for(|state| *state == State::Started).await;
    }

    pub fn until_ended(&self) -> impl Future<Output = ()> + use<> {
        let mut state = self.state.subscribe();
        async move {
            drop(state.wait_for(|it| matches!(it, State::Ended(_) | State::Unaccounted(_))).await)
        }
    }

    pub async fn until_stop_is_asked(&self) {
        let _ = self.stop.subscribe().wait_for(|asked| *asked).await;
    }

    /// How many bytes its warden left out of the copy of its output, and of its errors.
    pub fn omitted(&self) -> [u64; 2] {
        match &*self.state.borrow() {
            State::Ended(WardenReport::Ran { extras, .. }) => extras.omitted,
            _ => [0; 2],
        }
    }

    /// Waits for what came of the turn.
    pub async fn reply(&self) -> Reply {
        let mut state = self.state.subscribe();
        loop {
            match &*state.borrow_and_update() {
                State::Pending | State::Running | State::Started => {}
                State::Ended(report) => return evidence::reply(report),
                State::Unaccounted(why) => return Reply::new(Outcome::Unknown, why),
            }
            // It cannot fail while `self` holds a sender.
            let _ = state.changed().await;
        }
    }

    /// Nobody waits for the reply any more, so a command that still runs must end.
    pub fn abandon(&self) {
        let state = self.state.borrow().clone();
        match state {
            State::Pending => self.end_unstarted(WardenReport::Forestalled),
            State::Running | State::Started => self.ask_to_stop(),
            State::Ended(_) | State::Unaccounted(_) => {}
        }
    }

    pub fn ask_to_stop(&self) {
        self.stop.send_replace(true);
    }

    /// Looks at the turn. Once a stop has been asked, each look also kills what it finds by the mark, since a process
    /// can fork while it is being swept and a warden can die during the stop.
    pub async fn observe(&self) -> Observation {
        let state = self.state.borrow().clone();
        match state {
            State::Pending => Observation::Active("the command is about to start".into()),
            State::Running | State::Started => {
                Observation::Active("the command or a process it started still runs".into())
            }
            State::Ended(report) => {
                Observation::Ceased { evidence: evidence::cessation(&report), age: Duration::ZERO }
            }
            State::Unaccounted(why) => {
                let (turn, kill) = (self.turn, self.stop_was_asked());
                let found = tokio::task::spawn_blocking(move || marked::sweep(turn, kill)).await;
                match found.unwrap_or_else(|cause| Err(cause.into())) {
                    Ok(found) => self.judge(&why, found),
                    Err(cause) => {
                        Observation::Unknowable(format!("{why}; cannot search /proc: {cause}"))
                    }
                }
            }
        }
    }

    fn judge(&self, why: &str, found: Found) -> Observation {
        let mut killed = self.killed.borrow_mut();
        killed.extend(found.killed);
        if !found.marked.is_empty() {
            let alive = processes(&found.marked.into_iter().collect());
            return Observation::Active(format!("found {alive} with this turn's mark"));
        }
        if let Some(pid) = found.warden {
            return Observation::Active(format!(
                "the command's warden (pid {pid}) is still at work"
            ));
        }
        let seen = if killed.is_empty() {
            "no process has this turn's mark".to_owned()
        } else {
            let killed = processes(&killed.iter().copied().collect());
            format!("sent KILL to {killed} with this turn's mark, and no other has it")
        };
        Observation::Unknowable(format!(
            "{why}; {seen}, but a process that dropped the mark cannot be ruled out"
        ))
    }
}
