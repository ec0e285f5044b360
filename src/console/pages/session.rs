//! A session's page: what its agent asks, calls, reaches and changes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use askama::Template;
use checkrein_actors::api::{
    Certainty, ListMissions, ListToolCalls, Review, Reviewed, Show, Shown, TallySession,
    ThreeAnswers,
};
use checkrein_events::event::{HTTP_READ_TOOL, Outcome};
use checkrein_events::{Result, Timestamp};
use checkrein_projections::CallSort;
use checkrein_projections::view::{
    ActivityOutcome, MissionState, MissionView, SessionTally, SessionView, ToolCallState,
    ToolCallView,
};
use serde_json::Value;

use super::call_words::*;
use super::details::answers;
use super::waiting::oldest_first;
use super::words::*;
use super::{Section, View};
use crate::console::changes::{Changes, Undoing};
use crate::console::json::{Listing, gather};
use crate::console::visit::Visit;

const CALLS_SHOWN: usize = 50;
/// Of the questions, of the outward calls and of the writes.
const EACH_SHOWN: usize = 20;
const CONNECTIONS_COUNTED: usize = 1_000;

/// The connections to one host and port.
#[derive(Default)]
struct Host {
    reached: usize,
    refused: usize,
    others: usize,
    latest: Option<(Timestamp, String)>,
}

#[derive(Template)]
#[template(path = "session.html")]
struct Session {
    session: Box<SessionView>,
    answers: ThreeAnswers,
    tally: SessionTally,
    /// Oldest first, as are the `proposals`.
    pending: Vec<ToolCallView>,
    proposals: Vec<Reviewed>,
    /// How many more of those two wait.
    later: usize,
    asked: Vec<ToolCallView>,
    outward: Vec<ToolCallView>,
    writes: Vec<MissionView>,
    hosts: BTreeMap<String, Host>,
    /// Each account that its latest reads and writes went through, with the address behind it.
    gateways: BTreeMap<String, String>,
    changes: Option<Result<Arc<Changes>>>,
    calls: Vec<ToolCallView>,
}

impl Session {
    fn project(&self) -> Option<&str> {
        let of_calls = || self.calls.first()?.folder.as_deref();
        self.session.snapshots.first().and_then(|it| it.folder.as_deref()).or_else(of_calls)
    }

    /// Each thing that was in force in its cell, without those that are empty.
    fn cell(&self) -> Vec<(String, String)> {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        let fact = |(name, value): (&String, &Value)| {
            let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            let items = Vec::from_iter(items.iter().filter(|it| !it.is_null()).map(text));
            (!items.is_empty()).then(|| (name.replace('_', " "), items.join(", ")))
        };
        self.session.cell.iter().flat_map(Value::as_object).flatten().filter_map(fact).collect()
    }
}

/// `connections` are newest first.
fn hosts_of(connections: &[ToolCallView]) -> BTreeMap<String, Host> {
    let mut hosts = BTreeMap::<_, Host>::new();
    for call in connections {
        let host = hosts.entry(call.text()).or_default();
        *match call.into() {
            ActivityOutcome::Succeeded => &mut host.reached,
            ActivityOutcome::Refused => &mut host.refused,
            _ => &mut host.others,
        } += 1;
        host.latest.get_or_insert((call.asked_at, call.receipt.to_string()));
    }
    hosts
}

async fn gateways_of(
    visit: &Visit,
    calls: &[ToolCallView],
    writes: &[MissionView],
) -> BTreeMap<String, String> {
    let reads =
        calls.iter().filter(|it| it.tool == HTTP_READ_TOOL && it.outcome == Outcome::Succeeded);
    let read = reads.filter_map(|it| it.request.as_ref()?["arguments"]["account"].as_str());
    let sent =
        writes.iter().filter(|it| it.receipts.iter().any(|it| it.outcome != Outcome::NotSent));
    let mut gateways = BTreeMap::new();
    for name in BTreeSet::from_iter(read.chain(sent.map(|it| it.account.as_str()))) {
        if let Ok(Shown::Account(account)) = visit.read(Show { id: name.into() }).await {
            gateways.extend(account.settings.get("url").map(|url| (name.into(), url.clone())));
        }
    }
    gateways
}

pub(super) async fn page_of(visit: &Visit, session: Box<SessionView>) -> Result<View> {
    let id = session.session;
    let (tally, its_own) = (
        visit.read(TallySession::new(id)).await?,
        Listing { session: Some(id), ..Listing::default() },
    );
    // To look for more than the session has made would be to read all of its calls.
    let calls = async |sort, made: u64, most: usize| match most.min(made.try_into().unwrap_or(most))
    {
        0 => Ok(Vec::new()),
        most => {
            let listing = Listing { calls: Some(sort), ..its_own.clone() };
            gather::<ListToolCalls, _>(visit, listing, most).await.map(|page| page.items)
        }
    };
    let mut writes = Vec::new();
    for write in tally.latest_writes.iter().rev().take(EACH_SHOWN) {
        if let Shown::Mission(write) = visit.read(Show { id: write.to_string() }).await? {
            writes.push(*write);
        }
    }
    let pending = Listing { pending: true, ..its_own.clone() };
    let mut pending = oldest_first::<ListToolCalls, _>(visit, pending).await?;
    let proposed = Listing { state: Some(MissionState::Proposed), ..its_own.clone() };
    let (proposed, mut proposals) =
        (oldest_first::<ListMissions, _>(visit, proposed).await?, Vec::new());
    for write in proposed.iter().take(EACH_SHOWN) {
        proposals.push(visit.read(Review { mission: write.mission.to_string() }).await?);
    }
    let later = pending.len().saturating_sub(EACH_SHOWN) + proposed.len() - proposals.len();
    pending.truncate(EACH_SHOWN);
    let mut asked = calls(CallSort::Questions, tally.questions, EACH_SHOWN).await?;
    asked.retain(|call| call.state != ToolCallState::Pending);
    let tools = calls(CallSort::Tools, tally.calls, CALLS_SHOWN).await?;
    let page = Session {
        answers: answers(visit, id).await?,
        outward: calls(CallSort::Outward, tally.outward.count, EACH_SHOWN).await?,
        hosts: hosts_of(
            &calls(CallSort::Connections, tally.connections, CONNECTIONS_COUNTED).await?,
        ),
        gateways: gateways_of(visit, &tools, &writes).await,
        calls: tools,
        changes: if session.snapshots.is_empty() || session.erased {
            None
        } else {
            visit.console.changes(id).await
        },
        session,
        tally,
        pending,
        proposals,
        later,
        asked,
        writes,
    };
    View::new(Section::Sessions, format!("Session of {}", page.session.agent), &page)
}
