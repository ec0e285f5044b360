//! The agents, accounts and tasks whose names have some text in them.

use askama::Template;
use checkrein_actors::api::{ListAccounts, ListAgents, ShowPolicy};
use checkrein_events::{Error, Name, Result};
use checkrein_projections::view::{ActivityDetail, ActivityKind};

use super::{Section, View, team};
use crate::console::json::{self, ActivityListing, Listing, gather};
use crate::console::visit::Visit;

const ACCOUNTS_SEARCHED: usize = 10_000;
/// These have the latest 1,024 tasks. An older one is still found by its whole name.
const TASK_PAGES_SEARCHED: usize = 8;
const FOUND_MAX: usize = 100;

#[derive(Template)]
#[template(path = "search.html")]
struct Found {
    text: String,
    agents: Vec<Name>,
    accounts: Vec<Name>,
    tasks: Vec<String>,
}

async fn task_names(visit: &Visit) -> Result<Vec<String>> {
    let (mut names, mut before) = (Vec::new(), None);
    for _ in 0..TASK_PAGES_SEARCHED {
        let kind = Some(ActivityKind::Task);
        let page = json::activity(
            visit.clone(),
            ActivityListing { kind, before, limit: Some(usize::MAX), ..Default::default() },
        )
        .await?;
        names.extend(page.items.into_iter().filter_map(|it| match it.detail {
            ActivityDetail::Task(task) => Some(task.task),
            _ => None,
        }));
        let Some(next) = page.next else { break };
        before = Some(next);
    }
    Ok(names)
}

/// The page for `text`, which is no id, account or task. If no name has it either, that is `not_found`.
pub(super) async fn by_name(visit: &Visit, text: &str, not_found: Error) -> Result<View> {
    let wanted = text.to_lowercase();
    let has_it = |name: &str| name.to_lowercase().contains(&wanted);
    let Ok(agents) = visit.read(ListAgents::default()).await else { return Err(not_found) };
    if let Some(agent) = agents.iter().find(|it| it.as_str().eq_ignore_ascii_case(text)) {
        return team::agent(visit.clone(), ShowPolicy { agent: agent.clone() }).await;
    }
    let accounts =
        gather::<ListAccounts, _>(visit, Listing::default(), ACCOUNTS_SEARCHED).await?.items;
    let accounts = accounts.into_iter().rev().map(|it| it.account);
    let found = Found {
        text: text.into(),
        agents: agents.into_iter().filter(|it| has_it(it.as_str())).take(FOUND_MAX).collect(),
        accounts: accounts.filter(|it| has_it(it.as_str())).take(FOUND_MAX).collect(),
        tasks: task_names(visit)
            .await?
            .into_iter()
            .filter(|it| has_it(it))
            .take(FOUND_MAX)
            .collect(),
    };
    if found.agents.is_empty() && found.accounts.is_empty() && found.tasks.is_empty() {
        return Err(not_found.with_hint(
            "Type the beginning of an id, or a part of the name of an agent, an account or a task.",
        ));
    }
    View::new(Section::Activity, "Search", &found)
}
