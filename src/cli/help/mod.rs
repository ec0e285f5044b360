//! The command line's help, in three sizes.
//!
//! `checkrein --help` is one screen. `checkrein help all` lists every command, and `COMMAND --help` has one command's flags.
//! `checkrein help COMMAND` adds that command's details, which the man page has too.

mod agents;
mod daemon;
mod evidence;
mod missions;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use clap::error::{ContextKind, ErrorKind};
use clap::{Command, CommandFactory};

use super::Exit;
use super::args::Cli;
use crate::config;
use crate::render::{Screen, paragraphs};

/// It must fit 24 lines of 80 columns, with a line to spare for the prompt.
const OVERVIEW: &str = "\
Checkrein lets agents act on real things, and answers three questions:
who allowed this, did it run once, and did it really stop?

Usage: checkrein [--home DIR] [--json] <COMMAND>

  Run a coding agent   launch, inbox, changes, undo, link, policy, mcp
  Run commands         exec, run, enroll, grant, standing
  Approve              console, propose, review, approve, reject, start
  Stop                 stop, resume, revoke, quarantine, reconcile
  Look back            why, show, sessions, calls, missions, receipts, log
  Audit and back up    audit, export, restore, checkpoint, prove, verify
  Work as a team       operator, join, token, task
  Run the daemon       status, doctor, up, down, serve, shell

Try:
  checkrein launch -- claude     Confine an agent, and answer its questions
  checkrein run -- echo hello    Approve one command, and get a receipt
  checkrein demo                 Take an offline tour

More:
  checkrein help COMMAND         One command, with its flags and details
  checkrein help all             Every command, global option and exit status
  checkrein help settings        The settings of config.toml";

/// What `checkrein help COMMAND` says beyond the flags of the command with this full name, such as `checkrein mcp serve`.
pub(super) fn details(full_name: &str) -> Option<&'static str> {
    let name = full_name.split_once(' ')?.1;
    let all = [agents::DETAILS, missions::DETAILS, evidence::DETAILS, daemon::DETAILS];
    all.into_iter().flatten().find(|(command, _)| *command == name).map(|(_, text)| *text)
}

/// Prints the help that was asked for, if `error` is how clap ends such a request. Other commands never pay for these texts.
pub(super) fn answer(error: &clap::Error, screen: Screen) -> Option<ExitCode> {
    let words: Vec<OsString> = std::env::args_os().skip(1).collect();
    let topic = words.iter().skip_while(|word| *word != "help").nth(1);
    let printed = match (error.kind(), topic.and_then(|word| word.to_str())) {
        (ErrorKind::InvalidSubcommand, Some("all")) => Cli::command().print_help(),
        (ErrorKind::InvalidSubcommand, Some("settings")) => {
            writeln!(std::io::stdout(), "{}", config::described())
        }
        // A missing subcommand is a mistake, which a script wants as JSON.
        (ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand, _) if screen.json => return None,
        // clap takes a variable such as CHECKREIN_HOME for an argument, and would then list every command in its error.
        (ErrorKind::MissingSubcommand, _) if !screen.json && lacks_any_command(error) => {
            let _ = writeln!(std::io::stderr(), "{OVERVIEW}");
            return Some(ExitCode::from(Exit::BadInput as u8));
        }
        (ErrorKind::DisplayHelp | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand, _) => {
            let mut root = Cli::command().override_help(OVERVIEW);
            root.build();
            add_details(&mut root, topic.is_some());
            root.try_get_matches().err()?.exit()
        }
        _ => return None,
    };
    // A reader that has left, as `head` does, is no failure.
    drop(printed);
    Some(ExitCode::SUCCESS)
}

/// Whether it is the program itself that lacks a subcommand, and not one of its commands.
fn lacks_any_command(error: &clap::Error) -> bool {
    error.get(ContextKind::InvalidSubcommand).is_some_and(|name| !name.to_string().contains(' '))
}

/// Ends the help of each command beneath `parent` with its details, or else with the way to them.
fn add_details(parent: &mut Command, in_full: bool) {
    for command in parent.get_subcommands_mut() {
        add_details(command, in_full);
        let full_name = command.get_bin_name().unwrap_or_default();
        let (Some(text), Some((_, name))) = (details(full_name), full_name.split_once(' ')) else {
            continue;
        };
        let own = command.get_after_help().map(|own| format!("{own}\n\n")).unwrap_or_default();
        let ending = match in_full {
            true => format!("{own}Details:\n{}", paragraphs(text)),
            false => format!("{own}For details, run: checkrein help {name}"),
        };
        *command = std::mem::take(command).after_help(ending);
    }
}
