//! `checkrein hook PROVIDER`, which a coding client runs before and after each of its own tools.
//!
//! It runs on every tool call, so it uses neither clap nor a runtime, and makes two requests on one connection.

mod answer;
pub(crate) mod asking;
pub(crate) mod disk;
mod launched;
pub(crate) mod notice;
mod outcome;
mod tools;
mod watchdog;

use std::io;
use std::process::ExitCode;
use std::time::Duration;

use answer::{Answer, Manner};
use checkrein_actors::api::{CheckTool, CloseTool};
use checkrein_events::{Code, Error, Result};
pub(crate) use launched::{GATEWAYS_VARIABLE, Launched, WAIT_VARIABLE};
use notice::Notice;
pub(crate) use watchdog::Watch;

use crate::clients::Provider;
use crate::clients::payload::{Event, Payload};

/// A client that gives up on its hook runs the tool, so the hook gives up first.
const PATIENCE: Duration = Duration::from_secs(4);

fn provider_from_command_line() -> Result<Provider> {
    let words: Vec<_> = std::env::args_os().skip(2).collect();
    let given = words.join(" ".as_ref());
    Provider::ALL.into_iter().find(|provider| given == provider.name()).ok_or_else(|| {
        let names = Provider::ALL.map(|provider| provider.name());
        Error::not_one_of("bad_usage", "provider", &given.to_string_lossy(), names)
    })
}

/// Answers the event on standard input.
pub(crate) fn main() -> ExitCode {
    let provider = provider_from_command_line();
    let answer = if launched::is_launched() {
        let known = provider.as_ref().ok().copied();
        watchdog::guard(PATIENCE, |watch| govern(provider, watch))
            .unwrap_or_else(|unfinished| Answer::to_lapse(known, &unfinished))
    } else {
        // A client counts a hook that leaves its input unread as failed.
        let _ = watchdog::guard(PATIENCE, |_| io::copy(&mut io::stdin(), &mut io::sink()));
        provider.map_or_else(|error| Answer::warn(&error), Answer::no_position)
    };
    answer.give()
}

fn govern(provider: Result<Provider>, watch: &Watch) -> Answer {
    let known = provider.as_ref().ok().copied();
    let payload = match Payload::read(io::stdin().lock()) {
        Ok(payload) => payload,
        Err(error) => return Answer::refuse(known, &error),
    };
    if let Some(client) = known.and_then(|provider| provider.answered_elsewhere(&payload)) {
        Answer::no_position(client)
    } else if payload.hook_event_name == Event::Prompt {
        watch.tool_has_run();
        Notice::give(|| Some(Notice::Prompt), watch);
        Answer::default()
    } else if payload.hook_event_name == Event::Before {
        provider
            .and_then(|provider| check(provider, payload, watch))
            .unwrap_or_else(|error| Answer::refuse(known, &error))
    } else {
        watch.tool_has_run();
        Notice::give(|| Notice::of_failure(&payload), watch);
        provider
            .and_then(|provider| report(provider, payload))
            .unwrap_or_else(|error| Answer::warn(&error))
    }
}

fn check(provider: Provider, payload: Payload, watch: &Watch) -> Result<Answer> {
    let (launched, use_id) = (Launched::from_environment()?, payload.use_id());
    let is_in_script = provider.is_in_script(&payload);
    let call = tools::tool_use(provider, payload, launched::root()?, launched::user_home())?;
    let keeps_prompt = provider.keeps_prompt(&call);
    let decided = asking::decide(&launched, CheckTool { call, use_id }, watch)?;
    Ok(Answer::to_decision(provider, &decided, Manner { keeps_prompt, is_in_script }))
}

fn report(provider: Provider, payload: Payload) -> Result<Answer> {
    let (launched, report) = (Launched::from_environment()?, outcome::report(provider, &payload));
    // A client may give the tool's input again, and another hook may have changed it.
    let has_input = payload.tool_input.is_object();
    let ran = launched::root().and_then(|root| tools::tool_use(provider, payload, root, None));
    let closed = ran
        .ok()
        .filter(|_| has_input)
        .map(|ran| launched.connect()?.call(&CloseTool::new(report.clone(), ran)));
    match closed {
        Some(closed) if !closed.as_ref().is_err_and(|error| error.is(Code::UnknownCall)) => closed?,
        _ => launched.connect()?.call(&report)?,
    };
    Ok(Answer::no_position(provider))
}
