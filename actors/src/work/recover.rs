//! The one recovery: winding up whatever the last writer left open. Nothing is resumed.

use std::rc::Rc;

use checkrein_events::{Code, Kind, KindName, Result, Stream, Subject};
use futures_util::future::join_all;

use crate::services::Services;
use crate::{account, compute, mission, session, task};

/// The work of one kind that the log has as running.
fn left_open(services: &Services, kind: KindName) -> Result<Vec<Subject>> {
    let open = |pick: fn(&Stream) -> Option<Subject>| services.log.open_streams(|it, _| pick(it));
    match kind {
        KindName::Mission => {
            open(|it| if let Stream::Run(id) = *it { Some(Subject::Mission(id)) } else { None })
        }
        KindName::ToolCall | KindName::Actor => Ok(Vec::new()),
        KindName::Session => {
            open(|it| if let Stream::Session(id) = *it { Some(Subject::Session(id)) } else { None })
        }
        KindName::Research => {
            open(
                |it| {
                    if let Stream::Research(id) = *it { Some(Subject::Research(id)) } else { None }
                },
            )
        }
        KindName::Task => {
            services.query(|query| Ok(query.live_tasks().into_iter().map(Subject::Task).collect()))
        }
    }
}

async fn wind_up(services: &Rc<Services>, subject: Subject) -> Result<()> {
    match subject.kind() {
        Kind::Mission(mission) => mission::recover(services, mission).await,
        // Nothing of ours runs a call. One that waits goes on waiting, and one that is unreported reads as unknown.
        Kind::ToolCall(_) => Ok(()),
        // A decision is one commit, so none is ever left half done.
        Kind::Actor(_) => Ok(()),
        Kind::Session(session) => session::recover(services, session).await,
        Kind::Research(research) => compute::recover(services, research).await,
        // The timer stops the turns that were released and not started, and cancels a task that has lapsed.
        Kind::Task(_) => {
            task::wake(services);
            Ok(())
        }
    }
}

/// Work whose history is damaged stays as the log has it. Nothing can go on with it, since that would read the same events.
async fn wind_up_unless_damaged(services: &Rc<Services>, subject: Subject) -> Result<()> {
    match wind_up(services, subject).await {
        Err(error) if error.is(Code::LogDamaged) => {
            tracing::error!("{subject} cannot be wound up: {error}");
            Ok(())
        }
        other => other,
    }
}

/// Lets the stops and look-ups go on that are answered at once. It returns when the log is left alone for a moment.
async fn until_quiet(services: &Services) -> Result<()> {
    loop {
        let head = services.log.head()?;
        // What one commit leads to has been asked for by the time that the next is through.
        services.journal.barrier().await;
        services.journal.barrier().await;
        if services.log.head()? == head {
            return Ok(());
        }
    }
}

/// Resolves once all that was left open is wound up, or is waiting for a remote system.
pub(crate) async fn recover(services: &Rc<Services>) -> Result<()> {
    let open = KindName::ALL.iter().map(|kind| left_open(services, *kind));
    let open = open.collect::<Result<Vec<_>>>()?.concat();
    let has_missions = open.iter().any(|it| matches!(it, Subject::Mission(_)));
    let wound_up =
        join_all(open.into_iter().map(|subject| wind_up_unless_damaged(services, subject))).await;
    wound_up.into_iter().collect::<Result<()>>()?;
    if has_missions {
        until_quiet(services).await?;
    }
    account::resume_look_ups(services)?;
    super::erase::resume(services).await?;
    services.check_open()
}
