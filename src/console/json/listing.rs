//! The query of every list.

use checkrein_actors::api::{self, Call, List};
use checkrein_events::event::Outcome;
use checkrein_events::{MissionId, Name, Result, SessionId, Timestamp};
use checkrein_projections::view::{
    Activity, ActivityFilter, ActivityKind, ActivityOutcome, MissionState,
};
use checkrein_projections::{CallSort, Filter, Page};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::console::visit::Visit;
use crate::moment::moment;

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
    /// Only tool calls of this sort.
    pub calls: Option<CallSort>,
    /// Only grants or standing approvals that can be used, or sessions that are running.
    #[serde(default)]
    pub live: bool,
    /// Only what began at or after this time, which is written like `2h`, `2030-01-31` or `2030-01-31T09:00:00Z`.
    pub since: Option<String>,
    /// Only what began before this time.
    pub until: Option<String>,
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

impl Lists for api::ListStanding {
    fn of(list: List) -> Self {
        Self::new(list)
    }
}

/// Which activity to list, newest first.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ActivityListing {
    /// Only of this kind.
    pub kind: Option<ActivityKind>,
    /// Only for this agent.
    pub agent: Option<Name>,
    /// Only on this account.
    pub account: Option<Name>,
    /// Only in this folder or beneath it. A name with no slash stands for every folder of that name.
    pub project: Option<String>,
    /// Only what stands like this.
    pub outcome: Option<ActivityOutcome>,
    /// Only what began at or after this time, which is written like `2h`, `2030-01-31` or `2030-01-31T09:00:00Z`.
    pub since: Option<String>,
    /// Only what began before this time.
    pub until: Option<String>,
    /// The `next` of the page before.
    pub before: Option<String>,
    /// The most entries: 50 unless given. A page may be shorter, or even empty, and still have a next.
    pub limit: Option<usize>,
}

fn time(text: Option<String>) -> Result<Option<Timestamp>> {
    text.map(|text| moment(text.trim())).transpose()
}

pub(crate) async fn list<C: Lists>(visit: Visit, listing: Listing) -> Result<C::Reply> {
    let mut filter = Filter::default();
    (filter.account, filter.agent) = (listing.account, listing.agent);
    (filter.mission, filter.session) = (listing.mission, listing.session);
    (filter.state, filter.outcome, filter.calls) = (listing.state, listing.outcome, listing.calls);
    (filter.pending, filter.live) = (listing.pending, listing.live);
    (filter.approver, filter.proposer) = (listing.approver, listing.proposer);
    filter.self_approved = listing.self_approved;
    (filter.since, filter.until) = (time(listing.since)?, time(listing.until)?);
    visit
        .read(C::of(List {
            filter,
            before: listing.before,
            limit: listing.limit.or(Some(LIMIT_USUAL)),
        }))
        .await
}

/// Up to `most` entries, from as many pages as that takes.
pub(crate) async fn gather<C: Lists<Reply = Page<T>>, T>(
    visit: &Visit,
    listing: Listing,
    most: usize,
) -> Result<Page<T>> {
    let mut all = Page::default();
    loop {
        let rest = Listing {
            before: all.next.take(),
            limit: Some(most - all.items.len()),
            ..listing.clone()
        };
        let page = list::<C>(visit.clone(), rest).await?;
        all.items.extend(page.items);
        all.next = page.next;
        if all.next.is_none() || all.items.len() >= most {
            return Ok(all);
        }
    }
}

pub(crate) async fn activity(visit: Visit, listing: ActivityListing) -> Result<Page<Activity>> {
    let mut filter = ActivityFilter::default();
    (filter.kind, filter.outcome) = (listing.kind, listing.outcome);
    (filter.agent, filter.account) = (listing.agent, listing.account);
    filter.project = listing.project.map(|it| it.trim().into());
    (filter.since, filter.until) = (time(listing.since)?, time(listing.until)?);
    visit
        .read(api::ListActivity::new(filter, listing.before, listing.limit.or(Some(LIMIT_USUAL))))
        .await
}
