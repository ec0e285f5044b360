//! The one recovery: winding up whatever the last writer left open. Nothing is resumed.

use std::rc::Rc;

use checkrein_events::{Kind, Result, Stream, Subject};
use futures_util::future::join_all;

use crate::services::Services;
use crate::{compute, mission, session, task};

/// The work that the log has as running.
fn left_open(services: &Services) -> Result<Vec<Subject>> {
    let mut open = services.log.open_streams(|stream, _| match *stream {
        Stream::Run(mission) => Some(Subject::Mission(mission)),
        Stream::Session(session) => Some(Subject::Session(session)),
        Stream::Research(research) => Some(Subject::Research(research)),
        _ => None,
    })?;
    open.extend(services.query(|query| Ok(query.live_tasks()))?.into_iter().map(Subject::Task));
    Ok(open)
}

async fn wind_up(services: &Rc<Services>, subject: Subject) -> Result<()> {
    match subject.kind() {
        Kind::Mission(mission) => mission::recover(services, mission).await,
        // Nothing of ours runs a call. One that waits goes on waiting, and one that is unreported reads as unknown.
        Kind::ToolCall(_) => Ok(()),
        Kind::Session(session) => session::recover(services, session).await,
        Kind::Research(research) => compute::recover(services, research).await,
        // The timer stops the turns that were released and not started, and cancels a task that has lapsed.
        Kind::Task(_) => {
            task::wake(services);
            Ok(())
        }
    }
}

/// Resolves once nothing is left open.
pub(crate) async fn recover(services: &Rc<Services>) -> Result<()> {
    let wound_up =
        join_all(left_open(services)?.into_iter().map(|subject| wind_up(services, subject))).await;
    wound_up.into_iter().collect::<Result<()>>()?;
    super::erase::resume(services).await?;
    services.check_open()
}
