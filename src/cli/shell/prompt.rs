//! The conversation at a terminal.

use std::ops::ControlFlow;

use checkrein_events::Result;
use clap::Parser;

use super::editor::{Editor, Typed};
use super::line::{self, Line};
use super::runner::{Runner, Source, status_for};
use crate::cli::args::{Cli, Command};
use crate::cli::invocation::Invocation;
use crate::render::{bold, note};

/// The digests of this many of the latest reviews can be completed.
const REVIEWS_KEPT: usize = 64;

struct Conversation<'a> {
    invocation: &'a Invocation,
    runner: Runner,
    /// The ids, as they were typed, whose digests `review` has shown.
    reviewed: Vec<String>,
}

/// Returns the status to exit with.
pub(super) fn converse(invocation: &Invocation) -> Result<u8> {
    let mut runner = Runner::new(invocation, Source::Terminal)?;
    note(&greeting(invocation));
    if invocation.agent.is_none() && !invocation.is_elsewhere() && invocation.connect().is_err() {
        let ended = runner.start_daemon()?;
        if ended.last {
            return Ok(ended.status);
        }
    }
    let mut editor = Editor::new(invocation, &runner.terminated)?;
    let mut conversation = Conversation { invocation, runner, reviewed: Vec::new() };
    loop {
        match editor.read(&conversation.reviewed)? {
            Typed::Text(text) => {
                if let ControlFlow::Break(status) = conversation.answer(&text) {
                    return Ok(status);
                }
            }
            Typed::End => return Ok(0),
            Typed::Terminated => return Ok(status_for(signal_hook::consts::SIGTERM)),
        }
    }
}

fn greeting(invocation: &Invocation) -> String {
    let name = bold(concat!("Checkrein ", env!("CARGO_PKG_VERSION")));
    let limit = invocation
        .agent
        .as_ref()
        .map(|agent| format!("\nYou have only the authority of agent {agent}."));
    format!(
        "{name}. `help` lists the commands, Tab completes, Ctrl-D leaves.{}",
        limit.unwrap_or_default()
    )
}

impl Conversation<'_> {
    /// A paste can hold several lines. Like a script, they stop at the first failure.
    fn answer(&mut self, text: &str) -> ControlFlow<u8> {
        for text in text.lines() {
            let ended =
                line::parse(text).and_then(|line| Ok((self.runner.carry_out(&line)?, line)));
            match ended {
                Ok((ended, _)) if ended.last => return ControlFlow::Break(ended.status),
                Ok((ended, line)) if ended.status == 0 => self.note_review(&line),
                Ok(_) => break,
                Err(error) => {
                    self.invocation.screen.error(&error);
                    break;
                }
            }
        }
        ControlFlow::Continue(())
    }

    fn note_review(&mut self, line: &Line) {
        let Line::Command(words) = line else { return };
        // In another home, the same prefix names something else.
        if words.iter().any(|word| {
            ["--home", "--store", "--partition"].iter().any(|flag| word.starts_with(flag))
        }) {
            return;
        }
        let argv = std::iter::once("checkrein").chain(words.iter().map(String::as_str));
        if let Ok(Cli { command: Command::Review { mission, .. }, .. }) = Cli::try_parse_from(argv)
        {
            self.reviewed.insert(0, mission);
            self.reviewed.truncate(REVIEWS_KEPT);
        }
    }
}
