//! The shell around one of the host's actors. It takes one command at a time, and answers once that is durable.

use std::any::Any;
use std::rc::Rc;

use actix::{
    Actor, ActorFutureExt, AsyncContext, AtomicResponse, Context, Handler, Message, WrapFuture,
};
use checkrein_events::event::{ActorEvent, ActorSnapshot};
use checkrein_events::{ActorId, Draft, Error, MissionId, Position, Result, Subject};
use serde_json::{Value, json};

use super::replay::Replayed;
use crate::append::{Append, Asked, Guard};
use crate::behaviour::{Behaviour, Decision, State};
use crate::input::{at_most, check_nesting};
use crate::limits::{ACTOR_EVENT_BYTES_MAX, ACTOR_EVENTS_MAX, ACTOR_SNAPSHOT_BYTES_MAX};
use crate::mission;
use crate::services::Services;
use crate::supervisor::{Child, supervised};

const EVENTS_PER_SNAPSHOT: usize = 100;
const SHOWN_BYTES_MAX: usize = 64 << 10;

/// Which actor it is.
pub(super) struct Identity {
    pub services: Rc<Services>,
    pub behaviour: Behaviour,
    pub id: String,
    pub actor: ActorId,
}

pub(super) struct Host {
    identity: Rc<Identity>,
    loaded: Option<Replayed>,
}

/// How an actor stands after a message.
pub(crate) struct Standing {
    pub state: Box<dyn State>,
    pub position: Position,
    pub mission: Option<MissionId>,
}

impl Identity {
    /// `loaded`, unless the log has moved on without it.
    async fn current(&self, loaded: Option<Replayed>) -> Result<Replayed> {
        let version = self.services.log.version(&Subject::Actor(self.actor).stream())?;
        match loaded.filter(|it| it.version == version) {
            Some(loaded) => Ok(loaded),
            None => super::replay(&self.services, &self.behaviour, &self.id, Position::MAX).await,
        }
    }

    /// Records what `command` leads to, and only then lets that change `loaded`.
    async fn obey(
        &self,
        loaded: &mut Replayed,
        command: Box<dyn Any + Send>,
        asked: Asked,
    ) -> Result<Option<MissionId>> {
        let Self { services, behaviour, id, actor } = self;
        services.check_room()?;
        let Decision { events, mission } = loaded.state.decide(id, command)?;
        at_most("events in one decision", events.len(), ACTOR_EVENTS_MAX)?;
        if events.is_empty() {
            let message = "a decision that proposes a mission must also record an event";
            return mission.map_or(Ok(None), |_| {
                Err(Error::input("no_event", message, "Record why it was proposed."))
            });
        }
        // They are applied first, and from their JSON, so the log never gets an event that a replay could not apply.
        let mut next = loaded.state.duplicate();
        for event in &events {
            at_most("bytes in an actor's event", event.len(), ACTOR_EVENT_BYTES_MAX)?;
            next.apply(behaviour.event_version, event)?;
        }
        let since_snapshot = loaded.since_snapshot + events.len();
        let is_due = since_snapshot >= EVENTS_PER_SNAPSHOT;
        let snapshot = is_due
            .then(|| next.json().ok())
            .flatten()
            .filter(|it| it.len() <= ACTOR_SNAPSHOT_BYTES_MAX);
        let stream = Subject::Actor(*actor).stream();
        let commit = Commit {
            event: ActorEvent {
                kind: behaviour.kind.clone(),
                id: id.clone(),
                version: behaviour.event_version,
                mission: None,
            },
            contents: events.iter().map(|it| services.seal(it)).collect(),
            snapshot: snapshot.map(|it| {
                let snapshot = ActorSnapshot {
                    kind: behaviour.kind.clone(),
                    id: id.clone(),
                    version: behaviour.state_version,
                };
                Draft::new(snapshot).with(services.seal(&it))
            }),
            guard: Guard(stream.clone(), loaded.version),
            asked: asked.clone(),
        };
        let proposed = match mission {
            None => services.journal.commit(commit.append(None)).await.map(|_| None)?,
            Some(mission) => {
                check_nesting(&mission)?;
                let with = move |mission| commit.clone().append(Some(mission));
                Some(
                    mission::propose_with(services, (&mission, false), asked.unkeyed(), with)
                        .await?,
                )
            }
        };
        // An erasure may have followed in the same commit. The version then stays behind, which forces a replay.
        let row = services.query(|query| query.actor_row(*actor))?.filter(|it| !it.is_erased);
        let version = row.map_or(loaded.version, |it| it.version);
        *loaded = Replayed {
            state: next,
            version,
            since_snapshot: if is_due { 0 } else { since_snapshot },
        };
        Ok(proposed)
    }
}

/// The records of one decision.
#[derive(Clone)]
struct Commit {
    event: ActorEvent,
    contents: Vec<checkrein_events::Content>,
    snapshot: Option<Draft>,
    guard: Guard,
    asked: Asked,
}

impl Commit {
    /// The first event names the mission and answers the request.
    fn append(self, mission: Option<MissionId>) -> Append {
        let Self { event, contents, snapshot, guard, asked } = self;
        let draft = |(index, content)| match index {
            0 => asked.answer(ActorEvent { mission, ..event.clone() }).with(content),
            _ => asked.aside(event.clone()).with(content),
        };
        let decisions = contents.into_iter().enumerate().map(draft).chain(snapshot).collect();
        Append { decisions, guards: vec![guard], ..Append::default() }
    }
}

impl Host {
    pub fn new(identity: Rc<Identity>) -> Self {
        Self { identity, loaded: None }
    }

    fn describe(&self) -> Value {
        let Some(loaded) = &self.loaded else { return json!({"state": null}) };
        let state = match loaded.state.json() {
            Ok(json) if json.len() <= SHOWN_BYTES_MAX => {
                serde_json::from_str(&json).unwrap_or_default()
            }
            Ok(json) => Value::from(format!("{} bytes, which is too large to show", json.len())),
            Err(error) => Value::from(error.to_string()),
        };
        json!({"state": state, "position": loaded.version, "events_since_snapshot": loaded.since_snapshot})
    }
}

impl Actor for Host {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        let identity = Rc::clone(&self.identity);
        // If this fails, every message tries again, and passes the error on to its sender.
        let loading = async move { identity.current(None).await.ok() };
        context.wait(loading.into_actor(self).map(|loaded, this, _| this.loaded = loaded));
    }
}

supervised!(Host, |old| Self::new(Rc::clone(&old.identity)));

impl Child for Host {
    /// It holds no authority and no running work, so the rest of the runtime can do without it.
    fn give_up(_: &Rc<Services>, _: Error) {
        tracing::error!("one of the host's actors kept failing, and takes no more commands");
    }
}

/// A command with its caller, or with neither a question for the state.
#[derive(Message)]
#[rtype(result = "Result<Standing>")]
pub(super) struct Tell(pub Option<(Box<dyn Any + Send>, Asked)>);

impl Handler<Tell> for Host {
    type Result = AtomicResponse<Self, Result<Standing>>;

    fn handle(&mut self, Tell(command): Tell, _: &mut Context<Self>) -> Self::Result {
        let (identity, loaded) = (Rc::clone(&self.identity), self.loaded.take());
        let handling = async move {
            let mut loaded = identity.current(loaded).await?;
            let Some((command, asked)) = command else { return Ok((loaded, Ok(None))) };
            let obeyed = identity.obey(&mut loaded, command, asked).await;
            if obeyed.as_ref().is_err_and(|error| error.is(checkrein_events::Code::ActorRestarted))
            {
                // The commit may yet land, and the next command must be decided in the light of it.
                identity.services.journal.barrier().await;
            }
            Ok((loaded, obeyed))
        };
        AtomicResponse::new(Box::pin(handling.into_actor(self).map(
            |handled: Result<_>, this, _| {
                let (loaded, mission) = handled?;
                let loaded = this.loaded.insert(loaded);
                Ok(Standing {
                    mission: mission?,
                    state: loaded.state.duplicate(),
                    position: loaded.version,
                })
            },
        )))
    }
}
