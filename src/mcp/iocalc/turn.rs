//! One tool call as one governed step, and its receipt as the game's answer.

use std::sync::{Mutex, PoisonError};

use checkrein_actors::api::Step;
use checkrein_events::event::Outcome;
use checkrein_events::{Error, ErrorKind, Result};
use checkrein_iocalc::conformance::manifest_problems;
use checkrein_iocalc::ledger;
use checkrein_iocalc::protocol::{BLOCKED_CAPABILITIES, SAFE_CAPABILITIES, check_command};
use checkrein_projections::view::ReceiptView;
use serde_json::{Map, Value};

use super::game_mission::GameMission;
use super::scrub;
use crate::mcp::daemon::Daemon;
use crate::mcp::schema::Arguments;

/// Held through each step, since a mission takes one at a time and models make their reads together.
static SEAT: Mutex<Option<GameMission>> = Mutex::new(None);

pub(super) fn take(daemon: &Daemon, action: &str, arguments: Arguments) -> Result<Value> {
    check_words(&arguments)?;
    let mut held = SEAT.lock().unwrap_or_else(PoisonError::into_inner);
    let game_mission = held.take().map_or_else(|| GameMission::find(daemon), Ok)?;
    let stepped = step(daemon, &game_mission, action, arguments);
    // A refusal may mean that the mission is over, so the next call looks again.
    if !stepped.as_ref().is_err_and(|error| error.kind == ErrorKind::Refused) {
        *held = Some(game_mission);
    }
    drop(held);
    vetted(action, game_answer(stepped?)?)
}

fn check_words(arguments: &Arguments) -> Result<()> {
    let is_unsafe = |text: &str| {
        scrub::is_unsafe(text) || check_command(text).is_ok_and(|it| !it.warnings.is_empty())
    };
    match arguments.0.iter().find(|(_, value)| value.as_str().is_some_and(is_unsafe)) {
        None => Ok(()),
        Some((name, _)) => Err(Error::refused(
            "unsafe_text",
            "it holds a link, code or a word that has no place in a game",
            "Nothing was sent. Use plain game words, such as: repair wall and gather wood",
        )
        .within(name)),
    }
}

fn step(
    daemon: &Daemon,
    game_mission: &GameMission,
    action: &str,
    given: Arguments,
) -> Result<ReceiptView> {
    let mut arguments = Map::new();
    for (name, value) in given.0 {
        let name = match name.as_str() {
            "sandboxId" if value == game_mission.sandbox => continue,
            "sandboxId" => {
                let message = "the mission does not cover that sandbox";
                return Err(Error::input("other_sandbox", message, "Leave sandboxId out."));
            }
            // It is the default, and a page takes no mode.
            "mode" if value == "season_duel" => continue,
            "agentName" => "agent_name",
            "agentA" => "agent_a",
            "agentB" => "agent_b",
            same => same,
        };
        arguments.insert(name.into(), value);
    }
    let (mission, action) = (game_mission.mission.clone(), action.into());
    daemon.ask(&Step { mission, action, arguments, environment: None })
}

fn game_answer(receipt: ReceiptView) -> Result<Map<String, Value>> {
    let result = receipt.result.unwrap_or_default();
    // In the contract, a game's no is an answer.
    let declined = result["accepted"] == false || result["resolved"] == false;
    let why = scrub::text(receipt.evidence.as_deref().unwrap_or("the game gave no answer"), 240);
    let hint = format!("The user can see more with: checkrein why {}", receipt.receipt);
    match (receipt.outcome, result) {
        (Outcome::Unknown, _) => Err(Error::unknown("outcome_unknown", why, hint)),
        (outcome, Value::Object(mut answer)) if outcome == Outcome::Succeeded || declined => {
            // These are the receipt's own, and not the game's.
            answer.retain(|name, _| !["before", "after", "season_in_doubt"].contains(&&**name));
            Ok(answer)
        }
        _ => Err(Error::failed("turn_failed", why, hint)),
    }
}

/// Answers whose words the contract fixes are validated, since scrubbing would spoil them.
fn vetted(action: &str, mut answer: Map<String, Value>) -> Result<Value> {
    let unsound = |what: &str| {
        let message = format!("the game's {what}, so its answer is withheld");
        Error::failed("unsound_game", message, "The user can examine it: checkrein game check")
    };
    match action {
        "read_ledger" => Some(Value::Object(answer))
            .filter(|answer| ledger::verify(answer).is_empty())
            .ok_or_else(|| unsound("ledger does not verify")),
        "read_manifest" => {
            answer.remove("boundary");
            Some(Value::Object(answer))
                .filter(|answer| manifest_problems(answer).is_empty())
                .ok_or_else(|| unsound("manifest breaks the contract"))
        }
        "read_capabilities" => {
            let claims = |name: &str| answer.get(name).is_some_and(|flag| flag != false);
            if BLOCKED_CAPABILITIES.into_iter().any(claims) {
                return Err(unsound("capabilities include a blocked one"));
            }
            let names = SAFE_CAPABILITIES.into_iter().chain(BLOCKED_CAPABILITIES);
            Ok(names.map(|name| (name, answer.get(name) == Some(&Value::Bool(true)))).collect())
        }
        _ => Ok(scrub::answer(answer)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_that_breaks_the_contract_is_withheld() {
        let answer = Map::from_iter([("walletActionsEnabled".into(), 1.into())]);
        for action in ["read_ledger", "read_manifest", "read_capabilities"] {
            assert_eq!(vetted(action, answer.clone()).unwrap_err().code, "unsound_game");
        }
    }
}
