//! A runtime's place among the nodes that share its store.
//!
//! ```text
//! Standby ──wins the claim──▶ Writer ──its tenure runs out──▶ Deposed
//! ```
//! Until it writes, a runtime has no actors. It follows the log and answers reads, so a takeover has little to catch up on.

mod standby;
mod start;
mod tenure;

use std::rc::Rc;

use checkrein_events::{Error, Result};
use tokio::sync::oneshot;

use crate::errors::shutting_down;
use crate::journal;
use crate::role::Role;
use crate::services::Services;

/// What a runtime does if another node writes its partition.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Ambition {
    /// It fails to start, with `not_the_writer`.
    #[default]
    Write,
    /// It answers reads, and takes over when that node dies, hangs or leaves.
    StandBy,
    /// It answers reads, and never writes even if no other node does.
    Read,
}

/// Resolves once the runtime writes its log and has wound up what was left open, or else has seen a live writer.
pub(crate) async fn join(services: &Rc<Services>, ambition: Ambition) -> Result<()> {
    if services.log.store.tenure().is_none() {
        if ambition == Ambition::Read && services.log.store.check_writable().is_err() {
            return Ok(());
        }
        let started = start::start(services, services.log.store.claim()?)?;
        started.await?;
        services.membership.role.send_replace(Role::Writer);
        return Ok(());
    }
    let ((tell, told), own) = (oneshot::channel(), Rc::clone(services));
    let task = tokio::task::spawn_local(async move {
        let mut tell = Some(tell);
        let mut ready = || drop(tell.take().map(|tell| tell.send(Ok(()))));
        let error = match standby::until_claimed(&own, ambition, &mut ready).await {
            Ok(epoch) => tenure::serve(&own, epoch, &mut ready).await,
            Err(error) => error,
        };
        match tell {
            Some(tell) => drop(tell.send(Err(error))),
            None => depose(&own, error),
        }
    });
    services.membership.task.replace(Some(task));
    told.await.unwrap_or_else(|_| Err(shutting_down()))
}

fn depose(services: &Rc<Services>, why: Error) {
    services.membership.writer.take();
    services.membership.role.send_replace(Role::Deposed);
    journal::fail(services, why);
}

/// Lets a standby take over at once. Nothing may be running any more.
pub(crate) async fn leave(services: &Services) {
    services.membership.end();
    if let Some(tenure) = services.log.store.tenure().filter(|it| !it.time_left().is_zero()) {
        // If this fails, the tenure runs out instead.
        let _ = tokio::time::timeout(tenure.time_left(), tenure.release()).await;
    }
}
