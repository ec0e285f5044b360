//! The two hosts of a run: one writes all that the program is told onto a tape, and the other plays a tape back.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use checkrein_events::research::{Answer, Tape};
use serde_json::{Map, Value};

use crate::LiveInputs;
use crate::wasm::{Fault, Host};

/// How soon a guest that is waiting for a read notices a stop.
const POLL: Duration = Duration::from_millis(2);
/// A refused read costs none of the read budget but takes room on the tape, so refusals need a limit of their own.
const REFUSALS_MAX: usize = 32;

fn check_refusals(so_far: &[Answer]) -> Result<(), Fault> {
    match so_far.iter().filter(|answer| matches!(answer, Answer::Refused(_))).count() {
        ..REFUSALS_MAX => Ok(()),
        _ => Err(Fault::new("read_limit", "it went on asking after 32 of its reads were refused")),
    }
}

/// A refusal on the tape has no read in the log to be checked against. So it may hold only an error, or a forged tape
/// could use it to feed the program data that was never read.
fn is_refusal(json: &str) -> bool {
    serde_json::from_str::<Map<String, Value>>(json).is_ok_and(|fields| fields.keys().eq(["error"]))
}

pub(crate) struct Recorder {
    pub inputs: LiveInputs,
    pub tape: Tape,
}

impl Host for Recorder {
    fn now_ms(&mut self) -> i64 {
        let now = self.inputs.clock.now().0;
        match self.tape.clock.last_mut() {
            Some((last, times)) if *last == now => *times += 1,
            _ => self.tape.clock.push((now, 1)),
        }
        now
    }

    fn research(&mut self, locator: &str, until: Instant) -> Result<String, Fault> {
        check_refusals(&self.tape.answers)?;
        let (reply, answered) = mpsc::channel();
        (self.inputs.request_read)((locator.into(), reply));
        loop {
            match answered.recv_timeout(POLL) {
                Ok((answer, json)) => {
                    self.tape.answers.push(answer);
                    return Ok(json);
                }
                Err(RecvTimeoutError::Timeout) if Instant::now() >= until => {
                    return Err(Fault::new(
                        "time_limit",
                        "its time ran out while it waited for a read",
                    ));
                }
                Err(RecvTimeoutError::Timeout) if !self.is_stopped() => {}
                Err(_) => {
                    return Err(Fault::stopped("it was stopped while it waited for a read"));
                }
            }
        }
    }

    fn is_stopped(&self) -> bool {
        self.inputs.halted.load(Ordering::Relaxed)
    }
}

/// A calculation's reads, by number: what each asked for, and its answer.
pub type Reads = BTreeMap<u32, (String, String)>;

pub(crate) struct Player {
    tape: Tape,
    reads: Reads,
    /// Which of the tape's clock readings is next, and how many times it has been given so far.
    ticks: (usize, u64),
    answered: usize,
}

impl Player {
    pub fn new(tape: Tape, reads: Reads) -> Self {
        Self { tape, reads, ticks: (0, 0), answered: 0 }
    }
}

impl Host for Player {
    fn now_ms(&mut self) -> i64 {
        let (index, given) = self.ticks;
        let (now, times) = self.tape.clock.get(index).copied().unwrap_or_default();
        self.ticks = if given + 1 < times { (index, given + 1) } else { (index + 1, 0) };
        now
    }

    fn research(&mut self, locator: &str, _: Instant) -> Result<String, Fault> {
        let (earlier, rest) = self.tape.answers.split_at(self.answered);
        check_refusals(earlier)?;
        let json = match rest.first() {
            Some(Answer::Refused(json)) => Some(json).filter(|json| is_refusal(json)),
            Some(Answer::Read(number)) => {
                self.reads.get(number).filter(|(asked, _)| asked == locator).map(|(_, json)| json)
            }
            None => None,
        };
        let json = json
            .cloned()
            .ok_or_else(|| Fault::new("off_tape", "it asked for a read that is not in the log"))?;
        self.answered += 1;
        Ok(json)
    }

    fn is_stopped(&self) -> bool {
        false
    }
}
