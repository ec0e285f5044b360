//! Starting the actors under a new epoch.

use std::rc::{Rc, Weak};
use std::time::Duration;

use checkrein_events::event::WriterStarted;
use checkrein_events::{Chain, Draft, Name, Result};

use crate::append::Append;
use crate::services::Services;
use crate::{
    cancellation, compute, fence, grant, journal, mission, retention, session, supervisor, task,
    work,
};

const LOOK_INTERVAL: Duration = Duration::from_millis(500);

/// Starts the actors now. The future resolves once nothing that the last writer left is still open.
pub(super) fn start(
    services: &Rc<Services>,
    epoch: u64,
) -> Result<impl Future<Output = Result<()>>> {
    let (tenure, head) = (services.log.store.tenure(), services.log.read(|rows| Ok(rows.head()))?);
    // A log keeps the name that it was born with, wherever it is restored to.
    let partition = match head.position {
        0 => tenure.map_or(Name::literal("main"), |tenure| tenure.partition().clone()),
        last => services.log.record(last)?.envelope.partition.clone(),
    };
    supervisor::actor(services);
    journal::start(services, Chain { log: services.log_id.get(), partition, epoch, head });
    // No actor runs until this task yields, so this is the first event of the epoch.
    let node = tenure.map(|tenure| tenure.node().into());
    let started = Draft::new(WriterStarted { version: env!("CARGO_PKG_VERSION").into(), node });
    let started = services.journal.append(Append::facts([started]));
    grant::actor(services);
    mission::actor(services);
    cancellation::actor(services);
    compute::actor(services);
    task::actor(services);
    services.membership.has_actors.set(true);
    fence::obey_left_stop(services);
    Ok(async move {
        started.await?;
        if services.took_left_stop.get() {
            services.journal.barrier().await;
        }
        work::recover(services).await?;
        tokio::task::spawn_local(retention::resume(Rc::clone(services)));
        if let Some(folder) = &services.unanswered {
            // Without this a stop-all still works here, and only says less of what it has done.
            let _ = folder.announce_reader();
            session::take_left_reports(services).await;
            tokio::task::spawn_local(watch_unanswered(Rc::downgrade(services)));
        }
        Ok(())
    })
}

/// Takes up what commands have left for the runtime, until it ends.
async fn watch_unanswered(services: Weak<Services>) {
    loop {
        tokio::time::sleep(LOOK_INTERVAL).await;
        let Some(services) = services.upgrade().filter(|it| it.check_open().is_ok()) else {
            return;
        };
        fence::obey_left_stop(&services);
        session::take_left_reports(&services).await;
    }
}
