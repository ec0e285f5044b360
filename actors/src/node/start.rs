//! Starting the actors under a new epoch.

use std::rc::Rc;

use checkrein_events::event::WriterStarted;
use checkrein_events::store::Detail;
use checkrein_events::{Chain, Draft, Name, Result};

use crate::append::Append;
use crate::services::Services;
use crate::{cancellation, compute, grant, journal, mission, supervisor, task, work};

/// Starts the actors now. The future resolves once nothing that the last writer left is still open.
pub(super) fn start(
    services: &Rc<Services>,
    epoch: u64,
) -> Result<impl Future<Output = Result<()>>> {
    let (tenure, head) = (services.log.store.tenure(), services.log.read(|rows| Ok(rows.head()))?);
    // A log keeps the name that it was born with, wherever it is restored to.
    let partition = match head.position {
        0 => tenure.map_or(Name::literal("main"), |tenure| tenure.partition().clone()),
        last => services.log.record(last, Detail::Records)?.envelope.partition.clone(),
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
    Ok(async move {
        started.await?;
        work::recover(services).await
    })
}
