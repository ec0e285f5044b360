//! Suiting an error's hint to whoever reads it.
//!
//! The runtime writes its hints for someone at the command line of a daemon. A service has no daemon, a program cannot
//! type a command, and a service's own clients should learn nothing of how it is run.

use checkrein_events::Error;

/// What stands for the daemon in a service. Longer phrases come before those that they contain.
const IN_A_SERVICE: [(&str, &str); 10] = [
    ("Run `checkrein down` and `checkrein up`", "Restart the service"),
    ("run `checkrein down` and `checkrein up`", "restart the service"),
    ("run `checkrein down` and", "stop the service and run"),
    ("Run `checkrein down`", "Stop the service"),
    ("Start it again with `checkrein up`", "Try again once the service is back"),
    ("then run `checkrein up`", "then start the service"),
    ("daemon.log in the home", "the service's traces"),
    ("in config.toml and restart the daemon", "in the service's `Limits` and restart it"),
    ("in config.toml", "in the service's builder"),
    ("start the daemon", "start the service"),
];

/// The request that does what each command does. Longer commands come before those that they begin with.
const REQUESTS: [(&str, &str); 25] = [
    ("stop --all", "StopAll"),
    ("stop", "Stop"),
    ("start", "Start"),
    ("review", "Review"),
    ("reject", "Reject"),
    ("resume", "Resume"),
    ("reconcile", "Reconcile"),
    ("quarantine", "ListQuarantine"),
    ("show", "Show"),
    ("why", "Explain"),
    ("missions", "ListMissions"),
    ("receipts", "ListReceipts"),
    ("grants", "ListGrants"),
    ("grant", "IssueGrant"),
    ("accounts", "ListAccounts"),
    ("enroll", "Enroll"),
    ("connect", "Connect"),
    ("certify", "Certify"),
    ("erase", "Erase"),
    ("status", "Status"),
    ("restart", "RestartActor"),
    ("calls", "ListToolCalls"),
    ("sessions", "ListSessions"),
    ("standing list", "ListStanding"),
    ("operator list", "ListOperators"),
];

/// Where the console does what each command does. Longer commands come before those that they begin with.
#[cfg(feature = "console")]
const ON_A_PAGE: &[(&str, &str)] = &[
    ("stop --all", "Stop all"),
    ("stop", "Stop, on its page"),
    ("start", "Start, on its page"),
    ("reject", "Reject, in the Inbox"),
    ("resume", "Resume, at the top of the page"),
    ("erase", "Erase, on its page"),
    ("restart", "Restart, on its page"),
    ("task cancel", "Cancel, on the task's page"),
    ("run --remaining", "Propose what is left, on its page"),
    ("review", "its page"),
    ("show", "its page"),
    ("why", "its page"),
    ("task show", "the task's page"),
    ("reconcile", "its card in the Inbox"),
    ("task settle", "its card in the Inbox"),
    ("grant", "the grant form on the account's page"),
    ("connect", "Connect, on the account's page"),
    ("certify", "Certify, on the account's page"),
    ("enroll", "the form on the Accounts page"),
    ("grants", "the account's page"),
    ("accounts", "the Accounts page"),
    ("quarantine", "the Quarantine page"),
    ("missions", "the Missions page"),
    ("sessions", "the Sessions page"),
    ("task list", "the Tasks page"),
    ("answers", "the Assistant page"),
    ("audit", "the Audit page"),
    ("receipts", "the Activity page"),
    ("calls", "the Activity page"),
    ("research list", "the Activity page"),
    ("standing list", "the Team page"),
    ("operator list", "the Team page"),
    ("token list", "the Team page"),
];

/// The field of a form that stands for each flag.
#[cfg(feature = "console")]
const IN_A_FORM: [(&str, &str); 8] = [
    ("Add it, like: --set ", "Add it to Settings, like: "),
    ("Add them, like: --set dir=FOLDER --credentials ", "Fill in Credentials, with a file like "),
    ("with --set ", "with the setting "),
    ("--set ", ""),
    ("with --credentials FILE", "with a file under Credentials"),
    ("add --force", "tick the box beside Restart"),
    ("pass --previous-controller-stopped", "tick the box"),
    ("Use --account ", "Choose "),
];

const PROGRAM: &str = "checkrein ";

fn in_a_service(hint: &str) -> String {
    IN_A_SERVICE
        .iter()
        .fold(hint.to_owned(), |hint, (daemons, services)| hint.replace(daemons, services))
}

/// `hint`, with what `stand_in` gives in place of each command, and `verb` in place of the "run" before it.
///
/// A command is in backticks, or else ends the hint.
fn without_commands(
    hint: &str,
    verb: [&str; 2],
    stand_in: impl Fn(&str) -> Option<String>,
) -> String {
    let stand_in = |command: &str| stand_in(command.strip_prefix(PROGRAM)?);
    let last = hint
        .rfind(&format!(": {PROGRAM}"))
        .and_then(|at| Some((&hint[..at], stand_in(&hint[at + 2..])?)));
    let hint = match last {
        Some((before, other)) if let Some(lead) = before.strip_suffix("run") => {
            format!("{lead}{} {other}.", verb[0])
        }
        Some((before, other)) if let Some(lead) = before.strip_suffix("Run") => {
            format!("{lead}{} {other}.", verb[1])
        }
        Some((before, other)) => format!("{before}: {other}."),
        None => hint.to_owned(),
    };
    let part = |(index, text): (usize, &str)| match index % 2 {
        0 => text.to_owned(),
        _ => stand_in(text).unwrap_or_else(|| format!("`{text}`")),
    };
    hint.split('`').enumerate().map(part).collect()
}

/// What `table` has for the command that `words` begin with.
fn look_up(table: &[(&str, &'static str)], words: &str) -> Option<&'static str> {
    let is_named = |name: &str| {
        words.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
    };
    table.iter().find(|(name, _)| is_named(name)).map(|(_, found)| *found)
}

/// For someone at the console, who has pages and forms in place of most commands and flags.
#[cfg(feature = "console")]
pub(crate) fn for_the_console(hint: &str) -> String {
    let hint = hint
        .replace("Run `checkrein resume`", "Use `checkrein resume`")
        .replace("run `checkrein resume`", "use `checkrein resume`");
    let hint =
        without_commands(&hint, ["use", "Use"], |words| look_up(ON_A_PAGE, words).map(Into::into));
    let hint = hint.replace(". the ", ". The ").replace(". its ", ". Its ");
    // The flags of a command that no page stands for are still to be typed.
    if hint.contains(PROGRAM) {
        return hint;
    }
    IN_A_FORM.iter().fold(hint, |hint, (flag, field)| hint.replace(flag, field))
}

/// For the command line and the console, when a service and not a daemon serves the home.
pub(crate) fn for_a_services_operators(error: Error) -> Error {
    let hint = in_a_service(&error.hint);
    error.with_hint(hint)
}

/// For a program that calls the library.
pub(crate) fn for_the_library(error: Error) -> Error {
    let request = |words: &str| look_up(&REQUESTS, words).map(|it| format!("`api::{it}`"));
    let hint = without_commands(&in_a_service(&error.hint), ["call", "Call"], request);
    error.with_hint(hint)
}

/// For a service's own HTTP clients. A hint that names a command or a request is not for them.
#[cfg(feature = "actix-web")]
pub(crate) fn for_a_services_clients(error: Error) -> Error {
    use checkrein_events::ErrorKind;
    if ![PROGRAM, "api::", "service", "Builder::"].iter().any(|it| error.hint.contains(it)) {
        return error;
    }
    let hint = match error.kind {
        ErrorKind::Input => "Correct the request.",
        ErrorKind::Refused => {
            "Nothing was done. Try again with the same key once the service's operators have dealt with it."
        }
        ErrorKind::Failed | ErrorKind::Unknown | ErrorKind::Unavailable => {
            "Try again later with the same key."
        }
    };
    error.with_hint(hint)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[cfg(feature = "console")]
    #[test]
    fn the_console_speaks_of_pages_and_fields_wherever_it_has_them() {
        for (hint, reworded) in [
            (
                "An operator can run: checkrein resume",
                "An operator can use Resume, at the top of the page.",
            ),
            ("See `checkrein missions`, or write `a`.", "See the Missions page, or write `a`."),
            ("Ask. `checkrein operator list` has it.", "Ask. The Team page has it."),
            ("Add it, like: --set dir=.", "Add it to Settings, like: dir=."),
            ("Run `checkrein launch --set a`.", "Run `checkrein launch --set a`."),
        ] {
            assert_eq!(for_the_console(hint), reworded);
        }
    }

    #[test]
    fn a_program_is_told_of_requests_and_a_service_of_no_daemon() {
        for (hint, reworded) in [
            ("Run: checkrein start 3a51", "Call `api::Start`."),
            ("Wait for it, or run: checkrein stop 3a51", "Wait for it, or call `api::Stop`."),
            (
                "See `checkrein grants` and `checkrein status`.",
                "See `api::ListGrants` and `api::Status`.",
            ),
            ("To try again: checkrein restart a/b", "To try again: `api::RestartActor`."),
            (
                "Make room, then run `checkrein down` and `checkrein up`.",
                "Make room, then restart the service.",
            ),
            ("Run `checkrein export FILE --salvage`.", "Run `checkrein export FILE --salvage`."),
        ] {
            assert_eq!(for_the_library(Error::input("any", "", hint)).hint, reworded);
        }
    }
}
