//! The actors that an embedding service defines: one for each id that is in use, loaded from the log on demand.
//!
//! The public `Stream` can gain no variant, so a host's actor has a tool call's stream, under a hash of its kind and
//! id. Its snapshots are events in the chain, which lets export, restore and erasure treat them like any other. Its
//! types are hidden behind one trait object, so the runtime is compiled once.

mod actor;
mod replay;

use std::any::Any;
use std::rc::Rc;

pub(crate) use actor::Standing;
use actor::{Host, Identity, Tell};
use checkrein_events::store::Detail;
use checkrein_events::{ActorId, Error, Name, Position, Result, Subject, visible};
use checkrein_projections::Query;
use checkrein_replay::Past;
pub(crate) use replay::erased;
use replay::{Replay, Replayed};

use crate::append::Asked;
use crate::behaviour::{Behaviour, HostActor, State, not_registered, typed};
use crate::contain::contained;
use crate::directory::{ActorName, Mailbox, ask};
use crate::errors::present;
use crate::services::Services;
use crate::supervisor;

const POSITIONS_PER_STEP: usize = 1_024;

fn behaviour<'a>(services: &'a Services, kind: &str) -> Result<&'a Behaviour> {
    services.behaviours.iter().find(|it| it.kind == *kind).ok_or_else(|| not_registered(kind))
}

/// The actor's name and mailbox. It is loaded if need be, and stays so while the last part of the answer is held.
fn mailbox(
    services: &Rc<Services>,
    kind: &str,
    id: &str,
) -> Result<(ActorName, Mailbox<Host>, Rc<()>)> {
    let behaviour = behaviour(services, kind)?;
    let (actor, name) =
        (ActorId::of(&behaviour.kind, id), ActorName::Host(behaviour.kind.clone(), id.into()));
    let (visit, evicted) = services.actors.residents.visit(actor, &name);
    // An actor ends by itself once nothing holds its mailbox.
    evicted.iter().for_each(|name| services.actors.retire(name));
    let new = || {
        Host::new(Rc::new(Identity {
            services: Rc::clone(services),
            behaviour: behaviour.clone(),
            id: id.into(),
            actor,
        }))
    };
    Ok((name.clone(), supervisor::child(services, name, new), visit))
}

/// Loads the actor that `given` names as `KIND/ID`, if this runtime has that kind.
pub(crate) fn load(services: &Rc<Services>, given: &str) -> Result<Option<ActorName>> {
    let Some((kind, id)) =
        given.split_once('/').filter(|(kind, _)| behaviour(services, kind).is_ok())
    else {
        return Ok(None);
    };
    let Some(actor) = find(services, given)? else {
        let message = format!("{} has no history", visible(given));
        return Err(Error::input(
            "no_such_actor",
            message,
            "Check the id. An actor begins with its first event.",
        ));
    };
    if services.log.is_erased(Subject::Actor(actor))? {
        return Err(erased(kind, id));
    }
    Ok(Some(mailbox(services, kind, id)?.0))
}

/// Loads an actor, whether or not it has a history.
pub(crate) fn reload(services: &Rc<Services>, kind: &Name, id: &str) -> Result<ActorName> {
    Ok(mailbox(services, kind.as_str(), id)?.0)
}

/// Lets go of what is in memory of an actor. The next message for it loads it again.
pub(crate) fn unload(services: &Services, actor: ActorId) {
    services.actors.residents.remove(actor).inspect(|name| services.actors.retire(name));
}

/// The actor that `given` names as `KIND/ID`, if it has a history.
pub(crate) fn find(services: &Services, given: &str) -> Result<Option<ActorId>> {
    let named = given
        .split_once('/')
        .and_then(|(kind, id)| Some(ActorId::of(&kind.parse::<Name>().ok()?, id)));
    let Some(actor) = named else { return Ok(None) };
    Ok(services.query(|query| query.actor_row(actor))?.map(|_| actor))
}

/// An actor's name, as `KIND/ID`.
pub(crate) fn name_of(services: &Services, actor: ActorId) -> Result<String> {
    Ok(present(services.query(|query| query.host_actor(actor))?)?.actor)
}

/// The error for a stop, an explanation or a proof of an actor.
pub(crate) fn acts_on_nothing() -> Error {
    let hint = "Give the id of a mission that it proposed. `checkrein show` lists its events.";
    Error::input(
        "not_work",
        "that is one of the service's actors, which acts on nothing by itself",
        hint,
    )
}

/// Gives an actor a command, or with none asks for its state.
pub(crate) async fn tell(
    services: &Rc<Services>,
    (kind, id): (&str, &str),
    command: Option<(Box<dyn Any + Send>, Asked)>,
) -> Result<Standing> {
    let (name, mailbox, _visit) = mailbox(services, kind, id)?;
    if !mailbox.connected() {
        let message = format!("{name} kept failing, and takes no more commands");
        let hint =
            format!("The service's traces have the cause. To try again: checkrein restart {name}");
        return Err(Error::unavailable("actor_failed", message, hint));
    }
    ask(&mailbox, Tell(command)).await
}

async fn replay(
    services: &Services,
    behaviour: &Behaviour,
    id: &str,
    until: Position,
) -> Result<Replayed> {
    let replay = std::cell::RefCell::new(
        services.query(|query| Replay::begin(query, behaviour, id, until))?,
    );
    let mut is_first = true;
    while let Some(wanted) = services.query(|query| replay.borrow_mut().wanted(query))? {
        if !std::mem::take(&mut is_first) {
            tokio::task::yield_now().await;
        }
        let read = |query: &Query| {
            wanted
                .iter()
                .map(|it| query.record(*it, Detail::WithContent))
                .collect::<Result<Vec<_>>>()
        };
        services
            .query_content(read)
            .await?
            .iter()
            .try_for_each(|record| replay.borrow_mut().take(record))?;
    }
    Ok(replay.into_inner().finish())
}

/// The state that an actor had just after the event at `position`. The actor itself is not disturbed.
pub(crate) async fn state_at(
    services: &Services,
    (kind, id): (&str, &str),
    position: Position,
) -> Result<Box<dyn State>> {
    let replayed = contained(replay(services, behaviour(services, kind)?, id, position)).await;
    let panicked = |_| {
        Error::failed(
            "actor_unreadable",
            format!("`{kind}` panicked in a replay"),
            "This is a bug in the actor.",
        )
    };
    Ok(replayed.map_err(panicked)??.state)
}

/// The state that the actor `id` had at a point in any log, such as an archive. It needs no runtime.
pub fn state_in<A: HostActor>(past: &Past, id: &str) -> Result<A> {
    let (behaviour, query) = (Behaviour::of::<A>()?, past.query());
    let mut replay = Replay::begin(&query, &behaviour, id, Position::MAX)?;
    while let Some(wanted) = replay.wanted(&query)? {
        for position in wanted {
            replay.take(&*query.record(position, Detail::WithContent)?)?;
        }
    }
    typed(replay.finish().state)
}

/// The positions of an actor's events. It lets other work run meanwhile, since a history can be long.
pub(crate) async fn history(services: &Services, actor: ActorId) -> Result<Vec<Position>> {
    let mut position = services.log.version(&Subject::Actor(actor).stream())?;
    let mut positions = Vec::new();
    while position > 0 {
        positions.push(position);
        position = services.query(|query| query.previous_in_stream(position))?;
        if positions.len() % POSITIONS_PER_STEP == 0 {
            tokio::task::yield_now().await;
        }
    }
    positions.reverse();
    Ok(positions)
}

/// The events of an actor that have content: its `history`, and those that have been added since that was read.
pub(crate) fn erasable(
    services: &Services,
    actor: ActorId,
    history: &[Position],
) -> Result<Vec<Position>> {
    let mut position = services.log.version(&Subject::Actor(actor).stream())?;
    let mut added = Vec::new();
    while position > history.last().copied().unwrap_or(0) {
        added.push(position);
        position = services.query(|query| query.previous_in_stream(position))?;
    }
    Ok(history.iter().copied().chain(added.into_iter().rev()).collect())
}
