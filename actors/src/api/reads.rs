//! The status, the lists, and the log itself. None of these requests changes anything.

use std::sync::Arc;

use checkrein_events::store::{DamageNotes, Detail, Pruned, Records, Source, head_at};
use checkrein_events::{Error, Head, LogId, Name, Position, Result, Timestamp};
use checkrein_projections::view::{
    AccountView, AnyReceipt, Dispatch, EventView, GrantView, MissionView, QuarantineView,
    ReceiptView, RefusedRequest, ResearchView, SessionView, ToolCallView,
};
use checkrein_projections::{Filter, Page};
use serde::{Deserialize, Serialize};

use super::Cx;
use crate::limits::PAGE_MAX;
use crate::log::Topic;
use crate::progress::Progress;
use crate::work;

/// Asks how the runtime stands.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Status {}

/// How the runtime stands.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct StatusView {
    /// The process that it runs in.
    pub pid: u32,
    /// Its release.
    pub version: String,
    /// Whether anything may be sent.
    pub dispatch: Dispatch,
    /// The log's id.
    pub log: LogId,
    /// The log's latest record.
    pub head: Head,
    /// How far the log has been pruned, if it has been.
    #[serde(default)]
    pub pruned: Option<Pruned>,
    /// The time before which work may have been pruned.
    #[serde(default)]
    pub pruned_before: Option<Timestamp>,
    /// The log's size.
    pub log_bytes: u64,
    /// How many missions hold a lease or wait for one.
    pub running: usize,
    /// How many launched agents are running.
    #[serde(default)]
    pub sessions: usize,
    /// The accounts whose true state is unknown. An agent is not told.
    pub quarantined: Vec<Name>,
    /// Why no new work is taken, if none is.
    pub problem: Option<Error>,
    /// Damage that has been met in the log and is still there. Work that does not need that part goes on. An agent is not told.
    #[serde(default)]
    pub damage: Option<Error>,
    /// The ids of up to 20 pieces of work whose erasure is not finished, so that their content may still be stored. An agent is not told.
    #[serde(default)]
    pub erasing: Vec<String>,
    /// Its place in a store that several nodes share.
    pub node: Option<super::NodeView>,
}

/// Which page of which entries a list should give, newest first.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct List {
    /// Which entries. An agent sees its own, whatever this says.
    pub filter: Filter,
    /// The `next` of the page before.
    pub before: Option<String>,
    /// The most entries. A page may be shorter, and never has more than 1,000.
    pub limit: Option<usize>,
}

/// Reads the log's events in order, without their content.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ReadLog {
    /// The position before the first one wanted.
    pub after: Position,
    /// The most events, up to 1,000.
    pub limit: usize,
    /// If there are none yet, wait for one.
    #[serde(default)]
    pub wait: bool,
}

/// Replays the whole log and checks its chain, its signatures and the promises.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Audit {}

macro_rules! lists {
    ($($(#[$doc:meta])* $call:ident $method:ident $view:ty $(, after $first:path)?;)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Default, Serialize, Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        pub struct $call(pub List);

        impl $call {
            pub(super) async fn run(self, cx: &Cx) -> Result<Page<$view>> {
                $($first(&cx.services, |_, _| true).await;)?
                let (filter, before, limit) = self.0.parts(cx);
                // It ends at the first page that has anything, since each page is as much as is read at once.
                cx.services.pages(before, 1, |query, before| query.$method(&filter, before, limit)).await
            }
        }
    )*};
}

lists! {
    /// Lists missions.
    ListMissions missions MissionView;
    /// Lists the receipts of missions' turns, without their output. [`ListEveryReceipt`] has tool calls too.
    ListReceipts receipts ReceiptView;
    /// Lists research turns, without the data that they read.
    ListResearch research_turns ResearchView;
    /// Lists the receipts of agents' own tools.
    ListToolCalls tool_calls ToolCallView;
    /// Lists sessions.
    ListSessions sessions SessionView;
    /// Lists grants.
    ListGrants grants GrantView;
    /// Lists accounts.
    ListAccounts accounts AccountView;
    /// Lists quarantines. Just after a crash, it first waits to see which the work in flight has left.
    ListQuarantine quarantines QuarantineView, after crate::account::await_recoveries;
}

impl List {
    /// The filter as it applies to this caller, the cursor, and the size of the page.
    pub(super) fn parts(mut self, cx: &Cx) -> (Filter, Option<String>, usize) {
        self.filter.agent = cx.by.agent().cloned().or(self.filter.agent);
        (self.filter, self.before, self.limit.unwrap_or(PAGE_MAX).clamp(1, PAGE_MAX))
    }
}

/// Lists every receipt: missions' turns and agents' tool calls together.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ListEveryReceipt(pub List);

impl ListEveryReceipt {
    /// A request for this page.
    pub fn new(list: List) -> Self {
        Self(list)
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<Page<AnyReceipt>> {
        let (filter, before, limit) = self.0.parts(cx);
        cx.services
            .pages(before, 1, |query, before| query.every_receipt(&filter, before, limit))
            .await
    }
}

/// Lists the requests that were refused, with their repeats folded in.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ListRefusals(pub List);

impl ListRefusals {
    /// A request for this page.
    pub fn new(list: List) -> Self {
        Self(list)
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<Page<RefusedRequest>> {
        let (filter, before, limit) = self.0.parts(cx);
        cx.shared.refusals.list(&cx.services, &filter, before, limit).await
    }
}

impl Status {
    pub(super) async fn run(self, cx: &Cx) -> Result<StatusView> {
        let services = &cx.services;
        let overview = services.query(|query| Ok(query.overview()))?;
        let is_told = cx.by.agent().is_none();
        Ok(StatusView {
            pid: std::process::id(),
            version: env!("CARGO_PKG_VERSION").into(),
            dispatch: overview.dispatch,
            log: services.log_id.get(),
            head: overview.head,
            pruned_before: services.log.read(|rows| Ok(rows.pruned_before()))?,
            pruned: services.log.read(|rows| Ok(rows.pruned()))?,
            log_bytes: services.log.store.usage().bytes,
            running: overview.running,
            sessions: overview.sessions,
            quarantined: if is_told { overview.quarantined } else { Vec::new() },
            problem: services.check_room().err(),
            damage: services
                .log
                .store
                .damage_notes()
                .filter(|_| is_told)
                .and_then(DamageNotes::standing),
            erasing: if is_told { work::unfinished_erasures(services)? } else { Vec::new() },
            node: services.node(),
        })
    }
}

impl ReadLog {
    pub(super) async fn run(self, cx: &Cx) -> Result<Vec<EventView>> {
        let log = &cx.services.log;
        let has_more = || log.read(|rows| Ok((rows.head().position > self.after).then_some(())));
        if self.wait {
            cx.unless_abandoned(cx.services.wait(Topic::AnyEvent, has_more)).await?;
        } else if has_more()?.is_none() {
            return Ok(Vec::new());
        }
        let after = self.after;
        let last = log.head()?.min(self.after.saturating_add(self.limit.min(PAGE_MAX) as u64));
        let read = move |store: &dyn Source| {
            Records::between(store, head_at(store, after)?, last, Detail::Records)
                .collect::<Result<Vec<_>>>()
        };
        let records = log.read_store(read).await?;
        cx.services.query(|query| records.iter().map(|record| query.event(record)).collect())
    }
}

/// Runs `read` on a thread of its own, and tells the request's watcher how far it has come.
pub(super) async fn read_whole_log<T: Send + 'static>(
    cx: &Cx,
    read: impl FnOnce(&dyn Source, &dyn Fn(Position)) -> Result<T> + Send + 'static,
) -> Result<T> {
    let (store, watcher) = (Arc::clone(&cx.services.log.store), cx.watcher.clone());
    let reading = cx.shared.audits.run_if(true, move || {
        let head = store.head()?;
        read(&*store, &|position| {
            watcher.iter().for_each(|it| it.tell(Progress::Read { position, head }))
        })
    });
    reading.await?
}

impl StatusView {
    /// The position after which the log has every event. It is 0 unless the log is pruned.
    pub fn whole_after(&self) -> Position {
        self.pruned.map_or(0, |it| it.through)
    }
}

impl Audit {
    pub(super) async fn run(self, cx: &Cx) -> Result<checkrein_replay::Audit> {
        read_whole_log(cx, |log, progress| checkrein_replay::audit_store(log, progress)).await
    }
}
