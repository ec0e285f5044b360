//! How far a turn got, and the reply that follows from that.

use checkrein_events::event::Outcome;
use checkrein_iocalc::player::Fault;
use checkrein_iocalc::protocol::Call;
use serde::Deserialize;
use serde_json::{Value, json};

use super::sight::Sight;
use super::step::Play;
use crate::Reply;

#[derive(Default)]
pub(super) struct Progress {
    pub before: Option<Sight>,
    pub after: Option<Sight>,
    /// The answer to the latest call.
    pub answer: Option<Value>,
    /// How many calls are known to have been carried out.
    pub done: usize,
    /// Something that could change the game has been sent, and its effect has not been seen.
    pub unconfirmed: bool,
}

/// Why a turn did not run to its end.
pub(super) enum Halt {
    Fault(Fault),
    TimedOut,
    Stopped,
}

/// What an unknown's result holds, so that the game can settle it later.
#[derive(Clone, Deserialize)]
pub(super) struct UnknownMove {
    /// The unknown move was a season. Only then can the game's later history show whether it took effect.
    season_in_doubt: bool,
    pub before: Sight,
    pub command: Option<String>,
}

impl UnknownMove {
    pub fn of(result: &Value) -> Option<Self> {
        Self::deserialize(result).ok().filter(|doubt| doubt.season_in_doubt)
    }
}

/// A game says no to a command or a season with a successful answer.
pub(super) fn check_accepted(call: &Call, answer: &Value) -> Result<(), Fault> {
    let flag = match call {
        Call::Command(_) => &answer["accepted"],
        Call::Resolve { .. } => &answer["resolved"],
        _ => return Ok(()),
    };
    let why = answer["rejectedReason"].as_str().unwrap_or("it gave no reason");
    match flag.as_bool() {
        Some(true) => Ok(()),
        Some(false) => Err(Fault::Refused(format!("the game turned it down: {why:.300}"))),
        None => {
            Err(Fault::Unknown("the game's answer does not say whether it took the move".into()))
        }
    }
}

fn success(play: &Play, Progress { before, after, answer, .. }: &Progress) -> String {
    let season =
        after.as_ref().map(|after| after.season).or_else(|| answer.as_ref()?["season"].as_u64());
    match (play.calls.last(), before, season) {
        (Some(Call::Resolve { .. }), Some(before), Some(now)) => {
            format!("the game went from season {} to {now}", before.season)
        }
        (Some(Call::Resolve { .. }), ..) => "the game played the season".into(),
        (Some(Call::Command(_)), ..) => "the command is set for the next season".into(),
        (Some(Call::Trial(_)), ..) => "the trial was played".into(),
        _ => "the game answered".into(),
    }
}

fn outcome(play: &Play, progress: &Progress, halt: Option<Halt>) -> (Outcome, String) {
    let Some(halt) = halt.filter(|_| progress.done < play.calls.len()) else {
        return (Outcome::Succeeded, success(play, progress));
    };
    let why = match &halt {
        Halt::Fault(fault) => fault.to_string(),
        Halt::TimedOut => format!(
            "the game showed no result within {}",
            checkrein_events::format_duration(play.timeout)
        ),
        Halt::Stopped => "a stop came first".into(),
    };
    let never_left = match &halt {
        Halt::Fault(fault) => matches!(fault, Fault::NotSent(_) | Fault::Unsupported(_)),
        // Sending a season is always noted in `progress`. Another call may have been sent with no such note.
        Halt::TimedOut | Halt::Stopped => matches!(play.calls.first(), Some(Call::Resolve { .. })),
    };
    let rest = match progress.done {
        _ if progress.unconfirmed => {
            return (Outcome::Unknown, format!("the move was made once, and {why}"));
        }
        0 if never_left => return (Outcome::NotSent, why),
        0 => "",
        _ => "; the command was set, and no season was played",
    };
    (if matches!(halt, Halt::Stopped) { Outcome::Interrupted } else { Outcome::Failed }, why + rest)
}

pub(super) fn reply(play: &Play, progress: Progress, halt: Option<Halt>) -> Reply {
    let (outcome, evidence) = outcome(play, &progress, halt);
    let Progress { before, after, answer, done, .. } = progress;
    let Some(before) = before else {
        return Reply { result: answer, ..Reply::new(outcome, evidence) };
    };
    let mut result = answer.filter(Value::is_object).unwrap_or_else(|| json!({}));
    (result["before"], result["after"]) = (json!(before), json!(after));
    result["season_in_doubt"] = json!(
        outcome == Outcome::Unknown && matches!(play.calls.get(done), Some(Call::Resolve { .. }))
    );
    if let Some(command) = play.command() {
        result["command"] = command.into();
    }
    Reply::new(outcome, evidence).with_result(result)
}

/// What people want to read of a successful turn.
pub(super) fn text_for_people<'a>(play: &Play, result: &'a Value) -> Option<&'a str> {
    match play.calls.last()? {
        Call::Command(_) => None,
        _ => [&result["text"], &result["visibleText"], &result["after"]["report"]]
            .into_iter()
            .find_map(Value::as_str),
    }
}
