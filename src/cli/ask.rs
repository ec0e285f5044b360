//! Asking the assistant.

use checkrein_actors::api::{AnswerQuestion, List, ListAnswers, ListGrants, PoseQuestion};
use checkrein_events::event::RESEARCH;
use checkrein_events::{Error, Name, Result};
use checkrein_projections::view::GrantState;

use super::args::Ask;
use super::interrupt::stop_on_signal;
use super::invocation::Invocation;
use super::{Exit, run};
use crate::render::{self, Live};

pub(super) fn ask(invocation: &mut Invocation, ask: Ask) -> Result<Exit> {
    let key = invocation.operator_key("ask")?;
    let Ask { question, account, follows, model, effort, tokens } = ask;
    let follows =
        follows.map(|given| given.map_or_else(|| latest(invocation, &account), Ok)).transpose()?;
    let posed = invocation.call(&PoseQuestion {
        follows,
        model,
        effort,
        tokens,
        ..PoseQuestion::new(account.clone(), question)
    })?;
    let approve = posed.approve(&key).ok_or_else(|| {
        posed.obstacle.clone().unwrap_or_else(|| {
            Error::refused("mission_over", "the question was decided elsewhere", "Ask it again.")
        })
    })?;
    if !can_read(invocation, &account)? {
        render::note(&format!(
            "The assistant can read nothing yet. To let it: checkrein grant ACCOUNT --allow research --for 8h --agent {account}"
        ));
    }
    stop_on_signal(invocation, posed.mission.mission.to_string())?;
    let (request, mut live) = (
        AnswerQuestion { approve, environment: invocation.environment() },
        Live::new(invocation.screen, &[]),
    );
    let answered =
        invocation.client()?.call_with(&request, None, Some(&mut |progress| live.show(progress)));
    live.finish();
    let answer = answered?;
    invocation.screen.show(&answer, || render::answered(&answer));
    Ok(run::exit_of(&answer.mission))
}

/// The mission of the account's last question.
fn latest(invocation: &mut Invocation, account: &Name) -> Result<String> {
    let mut list = List::default();
    (list.filter.account, list.limit) = (Some(account.clone()), Some(1));
    let last = invocation
        .call(&ListAnswers(list))?
        .items
        .pop()
        .map(|answer| answer.mission.mission.to_string());
    last.ok_or_else(|| {
        Error::input(
            "no_conversation",
            format!("{account} has not been asked anything yet"),
            "Leave --continue out.",
        )
    })
}

fn can_read(invocation: &mut Invocation, agent: &Name) -> Result<bool> {
    let mut list = List::default();
    list.filter.agent = Some(agent.clone());
    let grants = invocation.call(&ListGrants(list))?.items;
    Ok(grants.iter().any(|grant| {
        grant.state == GrantState::Live && grant.capabilities.iter().any(|name| *name == *RESEARCH)
    }))
}
