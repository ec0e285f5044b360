//! Following a script on standard input, as far as its first failure.

use checkrein_events::Result;

use super::line::{self, Line};
use super::runner::{Runner, Source};
use crate::cli::invocation::Invocation;
use crate::render::note;

/// Returns the status to exit with.
pub(super) fn follow(invocation: &Invocation) -> Result<u8> {
    let (mut runner, mut input) =
        (Runner::new(invocation, Source::Script)?, std::io::stdin().lock());
    for number in 1u64.. {
        let locate = |error: checkrein_events::Error| {
            let message = format!("line {number}: {}", error.message);
            error.with_message(message)
        };
        let Some(text) = line::read(&mut input).map_err(locate)? else { break };
        let line = line::parse(&text).map_err(locate)?;
        let ended = runner.carry_out(&line).map_err(locate)?;
        if let (Line::Command(_), 1..) = (&line, ended.status) {
            // The line itself is left out, since it may hold what its author would not have logged.
            note(&format!("The script stopped at line {number}, with status {}.", ended.status));
        }
        if ended.last || ended.status != 0 {
            return Ok(ended.status);
        }
    }
    Ok(0)
}
