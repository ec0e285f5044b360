//! The host's actors. What their events mean is the host's business, so only their place in the log is checked.

use checkrein_events::{ActorId, Envelope, MissionId, Name};

use super::History;
use crate::findings::{Findings, require};

const ID_BYTES_MAX: usize = 200;

impl History {
    /// Checks an event or a snapshot. `mission` is the one that the event says was proposed with it.
    pub(super) fn note_actor(
        &mut self,
        at: &Envelope,
        (kind, id): (&Name, &str),
        is_snapshot: bool,
        mission: Option<MissionId>,
        out: &mut Findings,
    ) {
        require!(
            out,
            (1..=ID_BYTES_MAX).contains(&id.len()),
            Actor,
            "an actor's id is 1 to {ID_BYTES_MAX} bytes"
        );
        require!(out, at.content.is_some(), Actor, "it does not commit to any content");
        let is_the_latest = mission.is_none() || mission == self.missions.last_proposed;
        require!(out, is_the_latest, Actor, "it names a mission that was not proposed with it");
        let actor = ActorId::of(kind, id);
        match self.actors.get(actor) {
            Some(known) => {
                require!(out, known.open.is_some(), Actor, "the actor has been erased");
            }
            None if at.previous_in_stream == 0 => {
                require!(out, !is_snapshot, Actor, "a snapshot comes before any event");
            }
            None => {
                let plausible = self.actors.accept_as_forgotten(at);
                require!(
                    out,
                    plausible,
                    StreamLink,
                    "it says that its stream has events, but it has none"
                );
            }
        }
        self.actors.keep_for_now(actor, at, ());
    }
}
