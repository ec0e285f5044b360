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

const PROGRAM: &str = "checkrein ";

fn in_a_service(hint: &str) -> String {
    IN_A_SERVICE
        .iter()
        .fold(hint.to_owned(), |hint, (daemons, services)| hint.replace(daemons, services))
}

/// `hint`, with a request in place of each command that has one. A command is in backticks, or else ends the hint.
fn with_requests(hint: &str) -> String {
    let request = |command: &str| {
        let words = command.strip_prefix(PROGRAM)?;
        let names = |name: &str| {
            words.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
        };
        REQUESTS.iter().find(|(name, _)| names(name)).map(|(_, request)| format!("api::{request}"))
    };
    let last = hint
        .rfind(&format!(": {PROGRAM}"))
        .and_then(|at| Some((&hint[..at], request(&hint[at + 2..])?)));
    let hint = match last {
        Some((before, request)) if let Some(lead) = before.strip_suffix("run") => {
            format!("{lead}call `{request}`.")
        }
        Some((before, request)) if let Some(lead) = before.strip_suffix("Run") => {
            format!("{lead}Call `{request}`.")
        }
        Some((before, request)) => format!("{before}: `{request}`."),
        None => hint.to_owned(),
    };
    let parts = hint.split('`').map(|part| request(part).unwrap_or_else(|| part.to_owned()));
    Vec::from_iter(parts).join("`")
}

/// For the command line and the console, when a service and not a daemon serves the home.
pub(crate) fn for_a_services_operators(error: Error) -> Error {
    let hint = in_a_service(&error.hint);
    error.with_hint(hint)
}

/// For a program that calls the library.
pub(crate) fn for_the_library(error: Error) -> Error {
    let hint = with_requests(&in_a_service(&error.hint));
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
