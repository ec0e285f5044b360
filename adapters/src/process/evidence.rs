//! A warden's findings, in the words that receipts show.

use checkrein_events::event::Outcome;
use serde_json::json;

use super::protocol::{Exit, Signalled, Tally, WardenReport};
use crate::Reply;

pub(super) const AFTER_A_STOP: &str = "after a stop, ";
const NONE_LEFT: &str = "the kernel reports no descendant left";

/// What came of the send.
pub(super) fn reply(report: &WardenReport) -> Reply {
    let (outcome, evidence, exit) = match report {
        WardenReport::Forestalled => (Outcome::NotSent, cessation(report), None),
        WardenReport::Refused(error) => {
            return Reply {
                refusal: Some(error.clone()),
                ..Reply::new(Outcome::NotSent, error.to_string())
            };
        }
        WardenReport::Unstartable(reason) | WardenReport::Unrunnable(reason, _) => {
            (Outcome::NotSent, reason.clone(), None)
        }
        WardenReport::Ran { exit, interrupted: true, .. } => {
            (Outcome::Interrupted, format!("{AFTER_A_STOP}{}", exited(*exit)), Some(*exit))
        }
        WardenReport::Ran { exit, signalled, .. } => {
            let outcome =
                if *exit == Exit::Status(0) { Outcome::Succeeded } else { Outcome::Failed };
            let evidence = match signals(signalled) {
                Some(sent) => format!("{}; it left processes behind: {sent}", exited(*exit)),
                None => exited(*exit),
            };
            (outcome, evidence, Some(*exit))
        }
    };
    let evidence = match report {
        WardenReport::Ran { extras, .. } => [&[evidence], &extras.remarks[..]].concat().join("; "),
        _ => evidence,
    };
    let (exit_code, signal) = match exit {
        Some(Exit::Status(status)) => (Some(status), None),
        Some(Exit::Signal(signal)) => (None, Some(signal)),
        None => (None, None),
    };
    let mut result = json!({"exit_code": exit_code, "signal": signal});
    if let Some(sent) = signals_sent(report).filter(|_| outcome != Outcome::Interrupted) {
        result["ended_by_adapter"] = format!("it left processes behind: {sent}").into();
    }
    match report {
        WardenReport::Ran { extras, .. } if let Some(input) = &extras.input => {
            result["input"] = input.clone()
        }
        WardenReport::Unrunnable(_, status) => result["shell_status"] = (*status).into(),
        _ => {}
    }
    Reply::new(outcome, evidence).with_result(result)
}

/// The signals that the warden had to send, if it sent any.
pub(super) fn signals_sent(report: &WardenReport) -> Option<String> {
    match report {
        WardenReport::Ran { signalled, .. } => signals(signalled),
        _ => None,
    }
}

/// How it is known that nothing runs any more.
pub(super) fn cessation(report: &WardenReport) -> String {
    match report {
        WardenReport::Forestalled => "the stop came before the command started".to_owned(),
        WardenReport::Unstartable(_) | WardenReport::Unrunnable(..) | WardenReport::Refused(_) => {
            "the command never started".to_owned()
        }
        WardenReport::Ran { exit, signalled, .. } => match signals(signalled) {
            Some(sent) => format!("{sent}; {NONE_LEFT}"),
            None => format!("the command had ended ({}); {NONE_LEFT}", exited(*exit)),
        },
    }
}

pub(super) fn exited(exit: Exit) -> String {
    match exit {
        Exit::Status(status) => format!("exited with status {status}"),
        Exit::Signal(signal) => match signal_hook::low_level::signal_name(signal) {
            Some(name) => format!("killed by signal {signal} ({name})"),
            None => format!("killed by signal {signal}"),
        },
    }
}

/// Such as "2 processes (pids 41, 42)".
pub(super) fn processes(tally: &Tally) -> String {
    format!("{} ({})", counted(tally), pids(tally))
}

fn signals(Signalled { term, kill }: &Signalled) -> Option<String> {
    Some(match (term.count, kill.count) {
        (0, 0) => return None,
        (_, 0) => format!("sent TERM to {}", processes(term)),
        (0, _) => format!("sent KILL to {}", processes(kill)),
        (_, count) => {
            format!("sent TERM to {}, then KILL to {count} ({})", counted(term), pids(kill))
        }
    })
}

fn counted(tally: &Tally) -> String {
    format!("{} {}", tally.count, if tally.count == 1 { "process" } else { "processes" })
}

fn pids(tally: &Tally) -> String {
    let pids: Vec<String> = tally.pids.iter().map(i32::to_string).collect();
    let label = if tally.count == 1 { "pid" } else { "pids" };
    let more = if tally.count > pids.len() { ", …" } else { "" };
    format!("{label} {}{more}", pids.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn evidence_counts_every_process_and_names_a_few() {
        let signalled = Signalled { term: (40..43).collect(), kill: (41..43).collect() };
        let report = WardenReport::Ran {
            exit: Exit::Signal(9),
            interrupted: true,
            signalled,
            extras: Box::default(),
        };
        assert_eq!(
            cessation(&report),
            "sent TERM to 3 processes, then KILL to 2 (pids 41, 42); the kernel reports no descendant left"
        );
        assert_eq!(reply(&report).evidence, "after a stop, killed by signal 9 (SIGKILL)");
        assert_eq!(processes(&(1..=20).collect()), "20 processes (pids 1, 2, 3, 4, 5, 6, 7, 8, …)");
        assert_eq!(processes(&(7..8).collect()), "1 process (pid 7)");
    }
}
