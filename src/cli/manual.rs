//! Completions for other shells, and the man page. Both come from the commands' own definitions.

use std::io;

use checkrein_events::Result;
use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;

use super::Exit;
use super::args::Cli;
use crate::render::Screen;

const CLOSING: &str = r#".SH "EXIT STATUS"
.TP
0
Done.
.TP
1
It ran and failed or was stopped, or a verification failed.
.TP
2
Bad usage or input.
.TP
3
Refused by policy.
.TP
4
The outcome or the cessation is unknown.
.TP
5
The daemon or store is unavailable or damaged.
.SH ENVIRONMENT
.TP
.B CHECKREIN_HOME
The home, as \fB\-\-home\fR gives it. Settings are in \fIconfig.toml\fR there.
.TP
.BR CHECKREIN_STORE ", " CHECKREIN_PARTITION
The PostgreSQL database and the log in it, as \fB\-\-store\fR and \fB\-\-partition\fR give them.
.TP
.B CHECKREIN_AGENT
Act as this agent, with only its authority.
.TP
.B CHECKREIN_SOCKET
Use this socket, and start no daemon.
.TP
.B CHECKREIN_LOG
The daemon's log filter, such as \fBdebug\fR.
.TP
.B NO_COLOR
Print no colour.
.SH EXAMPLES
.nf
checkrein run \-\- echo hello
checkrein demo crash
checkrein shell
.fi
"#;

fn print(screen: Screen, text: &str) -> Result<Exit> {
    screen.show(&text, || text.into());
    Ok(Exit::Done)
}

pub(super) fn completions(screen: Screen, shell: Shell) -> Result<Exit> {
    // The generator panics if it cannot write, as when its reader leaves.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "checkrein", &mut script);
    print(screen, &String::from_utf8_lossy(&script))
}

/// One page for every command, so that there is one file to install and to search.
pub(super) fn man(screen: Screen) -> Result<Exit> {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let man = Man::new(root.clone()).title("CHECKREIN");
    let opening = [
        Man::render_title,
        Man::render_name_section,
        Man::render_synopsis_section,
        Man::render_description_section,
        Man::render_options_section,
    ];
    let mut page: String = opening.into_iter().map(|part| section(&man, part)).collect();
    page += ".SH COMMANDS\nAny unique prefix of an id works.\n";
    describe_commands(&root, &mut page);
    print(screen, &in_ascii(&(page + CLOSING)))
}

fn section(man: &Man, render: fn(&Man, &mut dyn io::Write) -> io::Result<()>) -> String {
    let mut roff = Vec::new();
    // Writing to memory cannot fail.
    let _ = render(man, &mut roff);
    String::from_utf8_lossy(&roff).into_owned()
}

fn describe_commands(parent: &Command, page: &mut String) {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let own = command.clone().mut_args(|arg| {
            let hidden = arg.is_hide_set() || arg.is_global_set() || arg.get_id() == "help";
            arg.hide(hidden)
        });
        let man = Man::new(own);
        *page += &format!(".SS \"{}\"\n", command.get_bin_name().unwrap_or(command.get_name()));
        *page += &body(&section(&man, Man::render_description_section));
        // The generator's own synopsis leaves out flags' values, and `--`.
        let usage = command.clone().render_usage().to_string();
        for form in usage.trim_start_matches("Usage:").lines() {
            *page += &format!(".PP\n\\fB{}\\fR\n", form.trim().replace('-', "\\-"));
        }
        *page += &body(&section(&man, Man::render_options_section));
        if let Some(details) = command.get_bin_name().and_then(super::help::details) {
            let paragraphs = details.replace("\n\n", "\n").replace('\n', "\n\n");
            let described = Man::new(Command::new("details").about(paragraphs));
            *page += ".PP\n";
            *page += &body(&section(&described, Man::render_description_section));
        }
        describe_commands(command, page);
    }
}

/// A section without its preamble and its headings.
fn body(section: &str) -> String {
    let lines = section.lines().skip_while(|line| !line.starts_with(".SH"));
    lines.filter(|line| !line.starts_with(".SH")).flat_map(|line| [line, "\n"]).collect()
}

/// groff reads its input as Latin-1 unless it is told otherwise.
fn in_ascii(roff: &str) -> String {
    let escaped =
        |c: char| if c.is_ascii() { c.into() } else { format!("\\[u{:04X}]", u32::from(c)) };
    roff.chars().map(escaped).collect()
}
