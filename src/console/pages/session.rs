//! A session's page: what its agent asks, calls, reaches and changes.

use std::collections::BTreeMap;
use std::sync::Arc;

use askama::Template;
use checkrein_actors::api::{
    Certainty, ListToolCalls, Review, Reviewed, Show, Shown, TallySession, ThreeAnswers,
};
use checkrein_events::{Result, Timestamp};
use checkrein_projections::view::{
    ActivityOutcome, MissionState, MissionView, SessionTally, SessionView, ToolCallState,
    ToolCallView,
};
use checkrein_projections::{CallSort, Page};
use serde_json::Value;

use super::call_words::*;
use super::details::answers;
use super::words::*;
use super::{Section, View};
use crate::console::json::{Listing, gather};
use crate::console::visit::Visit;

const CALLS_SHOWN: usize = 50;
/// Of the questions, of the outward calls and of the writes.
const EACH_SHOWN: usize = 20;
const CONNECTIONS_COUNTED: usize = 1_000;

/// What a session changed in its project.
pub(crate) struct Changes {
    /// The first of them.
    pub files: Vec<FileChange>,
    pub total: usize,
    /// How many an undo of all would put back.
    pub to_undo: usize,
    /// The session has no last snapshot, so its first is compared with the project as it is.
    pub is_as_of_now: bool,
}

pub(crate) struct FileChange {
    pub path: String,
    pub change: &'static str,
    /// `None` if the page has no room for it.
    pub patch: Option<String>,
    pub undoing: Undoing,
}

/// Whether one file's change can be undone.
#[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only the binary has snapshots"))]
pub(crate) enum Undoing {
    /// The session is not over.
    NotYet,
    Possible,
    Done,
    Left {
        reason: String,
        needs_overwrite: bool,
    },
}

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
    asked: Page<ToolCallView>,
    outward: Page<ToolCallView>,
    writes: Vec<MissionView>,
    hosts: BTreeMap<String, Host>,
    changes: Option<Result<Arc<Changes>>>,
    calls: Page<ToolCallView>,
}

impl Session {
    fn project(&self) -> Option<&str> {
        let of_calls = || self.calls.items.first()?.folder.as_deref();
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

pub(super) async fn page_of(visit: &Visit, session: Box<SessionView>) -> Result<View> {
    let id = session.session;
    let calls = async |sort, pending, most| {
        let its_own =
            Listing { session: Some(id), calls: Some(sort), pending, ..Listing::default() };
        gather::<ListToolCalls, _>(visit, its_own, most).await
    };
    let tally = visit.read(TallySession::new(id)).await?;
    let (mut proposals, mut writes) = (Vec::new(), Vec::new());
    for write in tally.latest_writes.iter().rev().take(EACH_SHOWN) {
        match visit.read(Show { id: write.to_string() }).await? {
            Shown::Mission(write) if write.state == MissionState::Proposed => proposals
                .insert(0, visit.read(Review { mission: write.mission.to_string() }).await?),
            Shown::Mission(write) => writes.push(*write),
            _ => {}
        }
    }
    let mut pending = calls(CallSort::Questions, true, usize::MAX).await?.items;
    pending.reverse();
    pending.truncate(EACH_SHOWN);
    let mut asked = calls(CallSort::Questions, false, EACH_SHOWN).await?;
    asked.items.retain(|call| call.state != ToolCallState::Pending);
    let page = Session {
        answers: answers(visit, id).await?,
        outward: calls(CallSort::Outward, false, EACH_SHOWN).await?,
        hosts: hosts_of(&calls(CallSort::Connections, false, CONNECTIONS_COUNTED).await?.items),
        calls: calls(CallSort::Tools, false, CALLS_SHOWN).await?,
        changes: if session.snapshots.is_empty() || session.erased {
            None
        } else {
            visit.console.changes(id).await
        },
        session,
        tally,
        pending,
        proposals,
        asked,
        writes,
    };
    View::new(Section::Sessions, format!("Session of {}", page.session.agent), &page)
}
