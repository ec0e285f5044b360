//! The query of every list.

use checkrein_actors::api::{self, Call, List};
use checkrein_events::event::Outcome;
use checkrein_events::{MissionId, Name, Result, SessionId};
use checkrein_projections::Filter;
use checkrein_projections::view::MissionState;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::console::visit::Visit;

const LIMIT_USUAL: usize = 50;

/// Which entries to list, newest first. A field that does not apply to a list is ignored.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Listing {
    /// Only on this account.
    pub account: Option<Name>,
    /// Only for this agent.
    pub agent: Option<Name>,
    /// Only of this mission.
    pub mission: Option<MissionId>,
    /// Only the tool calls of this session.
    pub session: Option<SessionId>,
    /// Only work that this person signed for, by their name or a key's fingerprint.
    pub approver: Option<String>,
    /// Only work that this person or agent proposed.
    pub proposer: Option<String>,
    /// Only work that one person both proposed and signed for.
    #[serde(default)]
    pub self_approved: bool,
    /// Only missions in this state.
    pub state: Option<MissionState>,
    /// Only turns with this outcome, or missions that have one.
    pub outcome: Option<Outcome>,
    /// Only tool calls that wait for an operator, or tasks that are not over.
    #[serde(default)]
    pub pending: bool,
    /// The `next` of the page before.
    pub before: Option<String>,
    /// The most entries: 50 unless given, and at most 1,000. A page may be shorter.
    pub limit: Option<usize>,
}

/// A request for one page of a list.
pub(crate) trait Lists: Call {
    fn of(list: List) -> Self;
}

macro_rules! lists {
    ($($call:ident),*) => {$(
        impl Lists for api::$call {
            fn of(list: List) -> Self {
                Self(list)
            }
        }
    )*};
}

lists!(
    ListAccounts,
    ListAnswers,
    ListGrants,
    ListMissions,
    ListQuarantine,
    ListReceipts,
    ListSessions,
    ListTasks,
    ListToolCalls
);

impl Lists for api::ListRefusals {
    fn of(list: List) -> Self {
        Self::new(list)
    }
}

pub(crate) async fn list<C: Lists>(visit: Visit, listing: Listing) -> Result<C::Reply> {
    let Listing {
        account,
        agent,
        mission,
        session,
        state,
        outcome,
        pending,
        before,
        limit,
        approver,
        proposer,
        self_approved,
    } = listing;
    let mut filter = Filter::default();
    (filter.account, filter.agent, filter.mission) = (account, agent, mission);
    (filter.state, filter.outcome, filter.pending) = (state, outcome, pending);
    (filter.session, filter.self_approved) = (session, self_approved);
    (filter.approver, filter.proposer) = (approver, proposer);
    visit.read(C::of(List { filter, before, limit: limit.or(Some(LIMIT_USUAL)) })).await
}
