//! The commands that look at the actors themselves: `tree`, `inspect`, `restart` and `watch`.

use std::time::Duration;

use checkrein_actors::api::{Inspect, ReadActorLog, ReadLog, RestartActor, Status, Tree, limits};
use checkrein_events::Result;

use super::Exit;
use super::invocation::Invocation;
use super::lists::nothing_in_doubt;
use crate::render;

/// Mailboxes and restarts make no events, so a live tree has to ask again.
const TREE_REFRESH: Duration = Duration::from_millis(250);

pub(super) fn tree(invocation: &mut Invocation) -> Result<Exit> {
    let actors = invocation.call(&Tree {})?;
    invocation.screen.show(&actors, || render::tree(&actors));
    Ok(Exit::Done)
}

pub(super) fn inspect(invocation: &mut Invocation, actor: String) -> Result<Exit> {
    let inspected = invocation.call(&Inspect { actor })?;
    invocation.screen.show(&inspected, || render::inspected(&inspected));
    Ok(Exit::Done)
}

pub(super) fn restart(invocation: &mut Invocation, actor: String, force: bool) -> Result<Exit> {
    let actor = invocation.call(&RestartActor { actor, force })?;
    invocation.screen.show(&actor, || render::restarted(&actor));
    Ok(Exit::Done)
}

pub(super) fn watch(
    invocation: &mut Invocation,
    actor: Option<String>,
    tree: bool,
) -> Result<Exit> {
    invocation.check_operator("watch")?;
    let watched = if tree { watch_tree(invocation) } else { watch_events(invocation, actor) };
    watched.map(|()| Exit::Done).map_err(nothing_in_doubt)
}

fn watch_events(invocation: &mut Invocation, actor: Option<String>) -> Result<()> {
    // This refuses an unknown name now, and not at the first event.
    let actor = actor.map(|actor| invocation.call(&Inspect { actor })).transpose()?;
    let actor = actor.map(|inspected| inspected.actor.actor);
    let mut after = invocation.call(&Status {})?.head.position;
    let whose = actor.as_deref().unwrap_or("every actor");
    render::note(&format!("Watching the events of {whose}. Ctrl-C ends this."));
    while !render::reader_has_left() {
        let mut events =
            invocation.call(&ReadLog { after, limit: limits::PAGE_MAX, wait: true })?;
        let last = events.last().map_or(after, |event| event.position);
        if let Some(actor) = actor.clone() {
            events = invocation.call(&ReadActorLog { actor, after, limit: events.len() })?;
        }
        for event in &events {
            invocation.screen.show(event, || render::event(event));
        }
        after = last;
    }
    Ok(())
}

fn watch_tree(invocation: &mut Invocation) -> Result<()> {
    let mut shown = Vec::new();
    invocation.client()?;
    render::note("Watching the tree. Ctrl-C ends this.");
    while !render::reader_has_left() {
        let actors = invocation.call(&Tree {})?;
        if actors != shown {
            invocation.screen.show(&actors, || render::tree_now(&actors));
            shown = actors;
        }
        std::thread::sleep(TREE_REFRESH);
    }
    Ok(())
}
