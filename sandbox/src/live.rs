//! What a live run needs from its caller.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, mpsc};

use checkrein_events::Clock;
use checkrein_events::research::Answer;

/// A program's call of `research`: what it asks for, and where to send the answer. The answer is sent both as it goes on
/// the tape and as the JSON that the program gets. Dropping the sender stops the run.
pub type ReadRequest = (String, mpsc::Sender<(Answer, String)>);

/// All that reaches a program from outside while it runs.
pub struct LiveInputs {
    /// The program's only clock.
    pub clock: Arc<dyn Clock>,
    /// Setting this stops the run.
    pub halted: Arc<AtomicBool>,
    /// Passes a read on to whoever answers it, without blocking.
    pub request_read: Box<dyn Fn(ReadRequest) + Send>,
}
