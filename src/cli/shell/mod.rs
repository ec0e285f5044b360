//! `checkrein shell`: the command line's own commands, typed at a prompt or read from a script.
//!
//! Each line runs as a child process of this binary. So questions, Ctrl-C and exit codes are the command line's own,
//! and the shell has no authority to lend: it only reads, for completion and notices.

mod background;
mod candidates;
mod completion;
mod editor;
mod grammar;
mod help;
mod history;
mod ids;
mod line;
mod notices;
mod prompt;
mod runner;
mod script;

use std::io::IsTerminal;

use checkrein_events::Result;

use super::Exit;
use super::invocation::Invocation;

pub(super) fn shell(invocation: &Invocation) -> Result<Exit> {
    let status = match std::io::stdin().is_terminal() {
        true => prompt::converse(invocation)?,
        false => script::follow(invocation)?,
    };
    // A launched agent's status can be any number.
    if status == 0 { Ok(Exit::Done) } else { std::process::exit(status.into()) }
}
