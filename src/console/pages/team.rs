//! Who may do what: operators, agents, their tokens and policies, and standing approvals.

use askama::Template;
use checkrein_actors::api::{
    ListAgents, ListGrants, ListOperators, ListStanding, ListTokens, ShowPolicy,
};
use checkrein_events::event::Quorum;
use checkrein_events::{Name, PublicKey, Result};
use checkrein_projections::view::{
    GrantState, GrantView, OperatorView, PolicyView, StandingState, StandingView, TokenState,
    TokenView,
};

use super::accounts::LIVE_MAX;
use super::call_words::settings_on_a_line;
use super::decisions::own_key;
use super::words::*;
use super::{Section, View};
use crate::console::json::{Listing, Nothing, gather};
use crate::console::visit::Visit;

const AGENTS_SHOWN: usize = 500;

#[derive(Template)]
#[template(path = "team.html")]
struct Team {
    agents: Vec<Name>,
    approvals: Vec<StandingView>,
    operators: Vec<OperatorView>,
    own_key: Option<PublicKey>,
    tokens: Vec<TokenView>,
}

#[derive(Template)]
#[template(path = "agent.html")]
struct Agent {
    agent: Name,
    policy: Option<PolicyView>,
    grants: Vec<GrantView>,
    approvals: Vec<StandingView>,
    tokens: Vec<TokenView>,
}

impl Agent {
    /// The policy without its rules, and then each rule.
    fn policy_lines(&self) -> (String, Vec<String>) {
        let mut policy = self.policy.as_ref().and_then(|it| it.policy.clone()).unwrap_or_default();
        let rules = policy.as_object_mut().and_then(|it| it.remove("rules")).unwrap_or_default();
        let rules = rules.as_array().into_iter().flatten().map(settings_on_a_line);
        (settings_on_a_line(&policy), rules.collect())
    }
}

pub(crate) async fn team(visit: Visit, _: Nothing) -> Result<View> {
    let usable = Listing { live: true, ..Listing::default() };
    let page = Team {
        agents: visit.read(ListAgents::default()).await?,
        approvals: gather::<ListStanding, _>(&visit, usable, LIVE_MAX).await?.items,
        operators: visit.read(ListOperators {}).await?.operators,
        own_key: own_key(&visit),
        tokens: visit.read(ListTokens::default()).await?,
    };
    View::new(Section::Team, "Team", &page)
}

pub(crate) async fn agent(visit: Visit, ShowPolicy { agent }: ShowPolicy) -> Result<View> {
    let usable = Listing { agent: Some(agent.clone()), live: true, ..Listing::default() };
    let mut tokens = visit.read(ListTokens::default()).await?;
    tokens.retain(|token| token.agent == agent);
    let page = Agent {
        policy: visit.read(ShowPolicy { agent: agent.clone() }).await?,
        grants: gather::<ListGrants, _>(&visit, usable.clone(), LIVE_MAX).await?.items,
        approvals: gather::<ListStanding, _>(&visit, usable, LIVE_MAX).await?.items,
        agent,
        tokens,
    };
    View::new(Section::Team, format!("Agent {}", page.agent), &page)
}
