//! Looking at the actors themselves, and restarting one.

use std::rc::Rc;
use std::time::Duration;

use checkrein_events::{ActorId, Error, MissionId, Name, Position, Result, Stream, Subject};
use checkrein_projections::view::EventView;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Cx;
use crate::directory::{ActorName, ActorState, ActorView, Member};
use crate::errors::present;
use crate::limits::PAGE_MAX;
use crate::{host, turn};

/// An actor that is restarting answers within this, unless it is stuck.
const PATIENCE: Duration = Duration::from_secs(2);
const EVENTS_SHOWN: usize = 10;
/// An actor's latest events are looked for among this many of the log's.
const EVENTS_SEARCHED: Position = 2_048;

/// Lists the actors that are loaded, the root first. An account's actors load on demand, and retire when idle.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Tree {}

/// Shows one actor's state and latest events.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Inspect {
    /// Its name in the [`Tree`], or `turn/ACCOUNT` for any account, or `KIND/ID` for any of the host's actors.
    pub actor: String,
}

/// What an [`Inspect`] found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Inspected {
    /// Its line in the tree.
    #[serde(flatten)]
    pub actor: ActorView,
    /// What it holds in memory, unless it did not answer. The fields are for people, and may change.
    pub memory: Option<Value>,
    /// The last ten events of its own streams among the log's last 2,048, oldest first.
    pub events: Vec<EventView>,
}

/// Reads one actor's events among a stretch of the log, without their content.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ReadActorLog {
    /// As in [`Inspect`].
    pub actor: String,
    /// The position before the stretch.
    pub after: Position,
    /// How many of the log's events the stretch has, up to 1,000.
    pub limit: usize,
}

/// Throws an actor's memory away, and has it rebuilt from the log. It spends none of its restart budget.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct RestartActor {
    /// As in [`Inspect`].
    pub actor: String,
    /// Go ahead even though a mission depends on it, whose turn in flight could become unknown.
    #[serde(default)]
    pub force: bool,
}

fn member(cx: &Cx, given: &str) -> Result<(ActorName, Rc<dyn Member>)> {
    let loaded = cx.services.actors.members();
    // The host's actors can be too many to list in a hint.
    let own = loaded.iter().filter(|(name, _)| !matches!(name, ActorName::Host(..)));
    let names: Vec<String> = own.map(|(name, _)| name.to_string()).collect();
    let name = match given.strip_prefix("turn/") {
        Some(account) => {
            let account = cx.account(&account.parse()?)?.account;
            // An account's actor retires when it is idle, so it is loaded for this.
            turn::actor(&cx.services, &account);
            Some(ActorName::Turn(account))
        }
        None if let Some(name) = host::load(&cx.services, given)? => Some(name),
        None => loaded
            .into_iter()
            .map(|(name, _)| name)
            .find(|name| name.to_string().eq_ignore_ascii_case(given)),
    };
    let found = name.and_then(|name| cx.services.actors.member(&name).map(|member| (name, member)));
    found.ok_or_else(|| {
        Error::not_one_of("no_such_actor", "actor", given, names.iter().map(String::as_str))
    })
}

/// The event at `position`, if it is in one of `actor`'s streams.
fn event_of(cx: &Cx, actor: &ActorName, position: Position) -> Result<Option<EventView>> {
    if cx.services.log.read(|rows| Ok(rows.pruned()))?.is_some_and(|it| position <= it.through) {
        return Ok(None);
    }
    let record = cx.services.log.record(position)?;
    let account = |mission| cx.services.query(|query| query.account_of(mission)).ok()?;
    owns(actor, &record.event.stream(), account)
        .then(|| cx.services.query(|query| query.event(&record)))
        .transpose()
}

fn latest_events(cx: &Cx, actor: &ActorName) -> Result<Vec<EventView>> {
    let head = cx.services.log.head()?;
    let searched = (head.saturating_sub(EVENTS_SEARCHED) + 1..=head).rev();
    let own = searched.filter_map(|position| event_of(cx, actor, position).transpose());
    let mut events = own.take(EVENTS_SHOWN).collect::<Result<Vec<_>>>()?;
    events.reverse();
    Ok(events)
}

/// Refuses if a restart of `actor` could make a turn unknown. It never waits, so nothing starts meanwhile.
fn check_idle(cx: &Cx, actor: &ActorName) -> Result<()> {
    let busy = |code, what: String, stop: &str| {
        let message = format!("{what}, and a restart could make a turn in flight unknown");
        let hint = format!("Let it end, stop it with `checkrein stop {stop}`, or add --force.");
        Err(Error::refused(code, message, hint))
    };
    match actor {
        ActorName::Turn(account) | ActorName::Browser(account) => {
            let Some(mission) = cx.account(account)?.lease else { return Ok(()) };
            let mission = mission.short();
            busy("account_busy", format!("mission {mission} is running on {account}"), &mission)
        }
        // The answer to a commit in flight would be lost with it, whichever account that is for.
        ActorName::Journal if cx.services.query(|query| Ok(query.overview()))?.running > 0 => {
            busy("journal_busy", "a mission is running".into(), "--all")
        }
        _ => Ok(()),
    }
}
async fn memory_of(member: &dyn Member) -> Option<Value> {
    tokio::time::timeout(PATIENCE, member.describe()).await.ok()?.ok()
}

impl Tree {
    pub(super) async fn run(self, cx: &Cx) -> Result<Vec<ActorView>> {
        Ok(cx.services.actors.members().iter().map(|(name, member)| member.view(name)).collect())
    }
}

impl Inspect {
    pub(super) async fn run(self, cx: &Cx) -> Result<Inspected> {
        let (name, member) = member(cx, &self.actor)?;
        let actor = member.view(&name);
        Ok(Inspected {
            actor,
            memory: memory_of(&*member).await,
            events: latest_events(cx, &name)?,
        })
    }
}

impl ReadActorLog {
    pub(super) async fn run(self, cx: &Cx) -> Result<Vec<EventView>> {
        let (name, _) = member(cx, &self.actor)?;
        let last = self.after.saturating_add(self.limit.min(PAGE_MAX) as u64);
        let stretch = self.after..last.min(cx.services.log.head()?);
        stretch.filter_map(|before| event_of(cx, &name, before + 1).transpose()).collect()
    }
}

impl RestartActor {
    pub(super) async fn run(self, cx: &Cx) -> Result<ActorView> {
        let (mut name, mut member) = self::member(cx, &self.actor)?;
        if let (ActorName::Host(kind, id), ActorState::Failed) = (&name, member.view(&name).state) {
            // Nothing else depends on it, so a new one can take its place.
            host::unload(&cx.services, ActorId::of(kind, id));
            name = host::reload(&cx.services, kind, id)?;
            member = present(cx.services.actors.member(&name))?;
        }
        if member.view(&name).state == ActorState::Failed {
            let message = format!("the {name} actor failed too often, and cannot be brought back");
            return Err(Error::refused(
                "actor_failed",
                message,
                "Run `checkrein down` and `checkrein up`.",
            ));
        }
        if !self.force {
            check_idle(cx, &name)?;
        }
        member.restart();
        // This waits in its mailbox until it is back.
        memory_of(&*member).await;
        Ok(member.view(&name))
    }
}

/// Whether `stream` is one of `actor`'s. For a mission's run, `account` says whose that is.
fn owns(actor: &ActorName, stream: &Stream, account: impl Fn(MissionId) -> Option<Name>) -> bool {
    match (actor, stream) {
        (ActorName::Turn(own), Stream::Account(name)) => own == name,
        (ActorName::Turn(own), Stream::Run(mission)) => account(*mission).as_ref() == Some(own),
        (ActorName::Host(kind, id), _) => Subject::Actor(ActorId::of(kind, id)).stream() == *stream,
        (ActorName::Journal, _)
        | (ActorName::Supervisor, Stream::Writer)
        | (ActorName::Grant, Stream::Grant(_) | Stream::Operators)
        | (ActorName::Mission, Stream::Mission(_) | Stream::Erasure(_))
        | (ActorName::Cancellation, Stream::Stop(_) | Stream::Dispatch)
        | (ActorName::Task, Stream::Tasks)
        | (ActorName::Compute, Stream::Research(_)) => true,
        _ => false,
    }
}
