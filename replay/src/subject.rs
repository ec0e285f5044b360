//! Which piece of work the auditor counts an event under.

use checkrein_events::{Event, Kind, MissionId, Position, Subject};

/// The work that `event` is about. A certificate counts under the pilot mission that earned it.
pub(crate) fn subject_of(event: &Event, position: Position) -> Option<Subject> {
    match event {
        Event::CapabilityCertified(certified) => Some(Subject::Mission(certified.mission)),
        event => event.subject(position),
    }
}

pub(crate) fn as_mission(subject: Subject) -> Option<MissionId> {
    match subject.kind() {
        Kind::Mission(mission) => Some(mission),
        Kind::ToolCall(_)
        | Kind::Session(_)
        | Kind::Research(_)
        | Kind::Task(_)
        | Kind::Actor(_) => None,
    }
}
