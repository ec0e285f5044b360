//! The next command, for whoever is reading.

use checkrein_actors::api::{CancelState, MessageState, TaskStatus, TaskView};
use checkrein_events::event::MessageKind;
use checkrein_events::visible;
use checkrein_projections::view::word;

use super::Reader;

pub(super) fn next(task: &TaskView, reader: &Reader) -> String {
    let id = &task.task;
    let general = visible(&task.next).replacen(": checkrein ", ":\ncheckrein ", 1);
    if task.uncertain {
        return general;
    }
    if task.cancel == Some(CancelState::Requested) {
        return format!("To see whether it has stopped: checkrein task show {id}");
    }
    for message in &task.messages {
        let (digest, kind) = (message.digest, word(&message.kind));
        if let Some(awaited) = message.awaiting.iter().find(|it| Some(it.owner) == reader.key) {
            return format!(
                "To approve the {} of this {kind}:\ncheckrein task approve {id} --digest {digest}\nOr: checkrein task reject {id}",
                word(&awaited.stage)
            );
        }
        let is_result =
            (message.kind, message.state) == (MessageKind::Result, MessageState::Applied);
        if is_result && task.status == TaskStatus::ResultReady && reader.owns(&task.requester) {
            return format!(
                "To accept this result:\ncheckrein task accept {id} --digest {digest}\nOr: checkrein task cancel {id}"
            );
        }
    }
    let is_partys = reader.speaks_for(&task.requester) || reader.speaks_for(&task.worker);
    match task.status {
        TaskStatus::Working if is_partys && !general.contains('\n') => {
            format!("{general} To see what comes of it: checkrein task show {id}")
        }
        _ => general,
    }
}
