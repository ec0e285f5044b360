//! The shell's own help, which fits one screen. `help COMMAND` is the command line's.

use clap::{Command, CommandFactory};

use crate::cli::args::Cli;
use crate::render;

/// A command that is in none of these is listed under "More".
const GROUPS: [(&str, &str); 10] = [
    ("Missions", "run exec propose review approve reject start step finish"),
    ("Stopping", "stop resume revoke quarantine reconcile"),
    ("Looking", "show why missions receipts accounts grants refusals log"),
    ("Accounts", "enroll grant connect disconnect certify link"),
    ("Agents", "launch inbox sessions calls changes undo policy mcp hook"),
    ("Research", "ask answers research compute"),
    ("Team", "operator join token standing task"),
    ("Evidence", "audit replay export restore checkpoint prove verify erase prune"),
    ("Actors", "tree inspect restart watch"),
    ("Daemon", "status up down serve doctor console partitions"),
];

const KEYS: &str = "\
`help COMMAND` explains one, and `help all` each. Try: run -- echo hello
Tab completes commands, flags, files and ids. Up and Ctrl-R recall lines.
Ctrl-C ends a command. Ctrl-D leaves, and the daemon goes on.";

/// The command line's commands as the shell has them: without itself, and with `exit`.
pub(super) fn commands() -> Command {
    let exit = Command::new("exit").about("Leave the shell");
    Cli::command().mut_subcommand("shell", |shell| shell.hide(true)).subcommand(exit)
}

pub(super) fn text() -> String {
    let root = commands();
    let grouped =
        |name: &str| GROUPS.iter().any(|(_, names)| names.split(' ').any(|it| it == name));
    let shown = root.get_subcommands().filter(|command| !command.is_hide_set());
    let more: Vec<&str> = shown.map(Command::get_name).filter(|name| !grouped(name)).collect();
    let more = more.join(" ");
    format!("{}\n\n{KEYS}", render::overview(GROUPS.into_iter().chain([("More", &*more)])))
}
