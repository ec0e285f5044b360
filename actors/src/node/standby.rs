//! Following the log while another node writes it.

use std::time::Duration;

use checkrein_events::store::{Claim, Tenure, held_by};
use checkrein_events::{Code, Result};

use super::Ambition;
use crate::services::Services;

const LOOK_INTERVAL: Duration = Duration::from_millis(100);

/// Resolves to the epoch that this node has won. It calls `ready` once it knows that it is a standby for now.
pub(super) async fn until_claimed(
    services: &Services,
    ambition: Ambition,
    ready: &mut impl FnMut(),
) -> Result<u64> {
    let Some(tenure) = services.log.store.tenure() else { return services.log.store.claim() };
    let (mut standing_by, mut was_reachable) = (false, true);
    loop {
        let looked = look(services, tenure, ambition).await;
        match &looked {
            Ok(Some(Claim::Won(epoch))) => return Ok(*epoch),
            // It may have just died, and then the wait is for its tenure to run out.
            Ok(Some(Claim::Held { seen_alive: false, .. })) => {}
            Ok(Some(Claim::Held { writer, .. })) if ambition == Ambition::Write => {
                return Err(held_by(tenure.partition(), Some(writer)));
            }
            Ok(_) => {
                standing_by = true;
                ready();
            }
            Err(error) if !standing_by || !error.is(Code::StoreUnreachable) => {
                return Err(error.clone());
            }
            Err(error) if was_reachable => tracing::warn!("still standing by, but {error}"),
            Err(_) => {}
        }
        was_reachable = looked.is_ok();
        tokio::time::sleep(LOOK_INTERVAL).await;
    }
}

async fn look(
    services: &Services,
    tenure: &dyn Tenure,
    ambition: Ambition,
) -> Result<Option<Claim>> {
    let claim = match ambition {
        Ambition::Read => None,
        Ambition::Write | Ambition::StandBy => Some(tenure.try_claim().await?),
    };
    match &claim {
        Some(Claim::Won(_)) => return Ok(claim),
        Some(Claim::Held { writer, .. }) => {
            drop(services.membership.writer.replace(Some(writer.clone())))
        }
        None => {}
    }
    follow(services).await.map(|()| claim)
}

pub(super) async fn follow(services: &Services) -> Result<()> {
    services.log.follow().await?;
    if let Some(log) = services.log.read(|rows| Ok(rows.log()))? {
        services.log_id.set(log);
    }
    Ok(())
}
