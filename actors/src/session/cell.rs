//! What a launcher records of its agent's cell and project, and how a cell's end is seen without it.

use std::rc::Rc;

use checkrein_events::event::{
    FirstProcess, Outcome, SessionConfined, SessionSettled, SnapshotTaken,
};
use checkrein_events::os::namespace;
use checkrein_events::{Draft, Error, Hash, Principal, Result, SessionId, Stream};

use super::decide::{self, SessionState};
use crate::append::Append;
use crate::live::{Gate, Live};
use crate::services::Services;

/// A process that is stuck in the kernel can outlast a kill. The stop is then unknown.
const KILL_PATIENCE_SECONDS: i64 = 2;

fn not_its_token() -> Error {
    Error::refused(
        "wrong_token",
        "that is not the token of a session which can take this",
        "Use `checkrein launch`.",
    )
}

/// Only the launcher has `token`. Saying it again changes nothing.
pub(crate) async fn confine(
    services: &Services,
    token: Hash,
    first: FirstProcess,
    in_force: &str,
) -> Result<()> {
    let gates = services.live.all();
    let its = gates.iter().find_map(|gate| match (&gate.label.live, &gate.label.launcher) {
        (Live::Session(session), Some(launcher)) if launcher.token == token => {
            Some((*session, launcher))
        }
        _ => None,
    });
    let (session, launcher) = its.ok_or_else(not_its_token)?;
    let confined = Draft::new(SessionConfined { session, first: first.clone() });
    let confined =
        confined.by(Principal::Agent(launcher.agent.clone())).with(services.seal(in_force));
    let decide = |state: &SessionState| match state.running {
        true => Ok(Append::decisions((!state.is_confined).then(|| confined.clone()))),
        false => Err(not_its_token()),
    };
    services.insist(Stream::Session(session), decide).await?;
    launcher.cell.borrow_mut().get_or_insert(first);
    Ok(())
}

/// The session may have ended, since its last snapshot must not delay a stop.
pub(crate) async fn note_snapshot(
    services: &Services,
    token: Hash,
    taken: SnapshotTaken,
    folder: &str,
) -> Result<()> {
    services.check_room()?;
    let session =
        decide::session_of(token, [taken.session].into_iter()).ok_or_else(not_its_token)?;
    let agent = services.query(|query| query.session(session))?.ok_or_else(not_its_token)?.agent;
    let (moment, taken) =
        (taken.moment, Draft::new(taken).by(Principal::Agent(agent)).with(services.seal(folder)));
    let decide = |state: &SessionState| {
        Ok(Append::decisions(state.takes_snapshot(moment).then(|| taken.clone())))
    };
    services.insist(Stream::Session(session), decide).await
}

/// Whether `session` is running in a cell.
pub(crate) fn is_confined(services: &Services, session: SessionId) -> bool {
    let has_cell =
        |gate: &Rc<Gate>| gate.label.launcher.as_ref().is_some_and(|it| it.cell.borrow().is_some());
    services
        .live
        .all()
        .iter()
        .any(|gate| matches!(gate.label.live, Live::Session(id) if id == session) && has_cell(gate))
}

/// The evidence that the cell of `first` has ended. If it `kills`, it first sees to that.
async fn seen_ended(first: FirstProcess, kills: bool) -> Option<String> {
    let evidence = format!(
        "the first process of its cell (pid {}) has ended, and the kernel ends all the others before that one",
        first.pid
    );
    let look = move || {
        if kills {
            namespace::end(&first, KILL_PATIENCE_SECONDS)
        } else {
            namespace::has_ended(&first)
        }
    };
    tokio::task::spawn_blocking(look).await.ok()?.then_some(evidence)
}

/// Ends the cell of a session whose launcher has gone or does not answer, and reports in that launcher's place.
pub(super) async fn end_unreported(gate: &Gate) -> Option<(Outcome, String)> {
    let first = gate.label.launcher.as_ref()?.cell.borrow().clone()?;
    // A launcher that has only lost its connection comes back, and its agent must then still be there.
    let kills = gate.closed().is_some();
    for _ in 0..if kills { 1 } else { 10 } {
        if let Some(evidence) = seen_ended(first.clone(), kills).await {
            return Some((Outcome::Failed, format!("its launcher did not report; {evidence}")));
        }
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
    None
}

/// Settles those of `sessions` that ended as unknown and whose cells have ended. If it `kills`, it first ends them.
pub(crate) async fn settle_ended_cells(
    services: &Services,
    sessions: impl IntoIterator<Item = SessionId>,
    kills: bool,
) {
    for session in sessions {
        let unsettled = || {
            Ok::<_, Error>(
                services.query(|query| query.session(session))?.filter(|it| it.is_unsettled()),
            )
        };
        let Some(first) = unsettled().ok().flatten().and_then(|it| it.first_process) else {
            continue;
        };
        let Some(evidence) = seen_ended(first, kills).await else { continue };
        let settled =
            Draft::new(SessionSettled { session, decision: None }).with(services.seal(&evidence));
        // If this fails, the session stays unknown, and the next stop tries again.
        let _ = services
            .insist(Stream::Session(session), |_: &SessionState| {
                Ok(Append::decisions(unsettled()?.map(|_| settled.clone())))
            })
            .await;
    }
}
