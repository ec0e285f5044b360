//! Starting an effect's calls as they are approved.

use std::collections::BTreeSet;
use std::time::Duration;

use checkrein_actors::api::{List, ListMissions, Start, Status};
use checkrein_events::{Code, ErrorKind, Event, MissionId, Result};
use checkrein_projections::view::MissionState;
use futures_util::future::join_all;
use futures_util::{FutureExt, StreamExt};

use super::Guarded;

/// How soon a start that met a busy runtime is tried again.
const RETRY: Duration = Duration::from_secs(1);
const STARTS_AT_ONCE: usize = 64;

impl<A, R> Guarded<A, R> {
    /// Starts each of this agent's calls of the effect once it is approved, until the runtime ends. Spawn it.
    ///
    /// That includes calls which a crash took out of the queue, or which a quarantine or a stop-all held back and that
    /// has since been lifted. A call that was stopped is never started again.
    pub async fn keep_running(self) -> Result<()> {
        match self.start_as_approved().await {
            Err(error) if error.is(Code::ShuttingDown) => Ok(()),
            ended => ended,
        }
    }

    async fn start_as_approved(&self) -> Result<()> {
        let mut records =
            self.operator.subscribe(self.operator.call(Status {}).await?.head.position);
        // Each refusal is logged, so a start that was refused is not asked for again until something has been lifted.
        let mut refused = BTreeSet::new();
        loop {
            let is_behind = match self.start_approved(&mut refused).await {
                Err(error) if error.is(Code::ShuttingDown) => return Ok(()),
                started => started.unwrap_or(true),
            };
            let (retry, mut is_due) = (tokio::time::Instant::now() + RETRY, false);
            loop {
                let next = match (is_due, is_behind) {
                    // Whatever else has been read already is dealt with by the same look.
                    (true, _) => records.next().now_or_never(),
                    (false, true) => tokio::time::timeout_at(retry, records.next()).await.ok(),
                    (false, false) => Some(records.next().await),
                };
                let Some(record) = next else { break };
                let Some(record) = record.transpose()? else { return Ok(()) };
                let lifts =
                    matches!(record.event, Event::AccountReconciled(_) | Event::DispatchResumed(_));
                if lifts {
                    refused.clear();
                }
                is_due |= lifts || record.event.approval().is_some();
            }
        }
    }

    /// Starts what is approved and not among `refused`. It says whether any start should be tried again soon.
    async fn start_approved(&self, refused: &mut BTreeSet<MissionId>) -> Result<bool> {
        let (mut list, mut approved) = (List::default(), BTreeSet::new());
        (list.filter.account, list.filter.state) =
            (Some(self.account.clone()), Some(MissionState::Approved));
        loop {
            let page = self.agent.call(ListMissions(list.clone())).await?;
            approved
                .extend(page.items.iter().filter(|it| it.bounds.is_none()).map(|it| it.mission));
            let Some(next) = page.next else { break };
            list.before = Some(next);
        }
        refused.retain(|mission| approved.contains(mission));
        let mut is_behind = false;
        // Ids sort by age, so each lane gets its calls in the order in which they were proposed.
        for some in Vec::from_iter(approved.difference(refused).copied()).chunks(STARTS_AT_ONCE) {
            let starts = some
                .iter()
                .map(|mission| self.agent.call(Start { wait: false, ..Start::and_wait(*mission) }));
            for (mission, started) in some.iter().zip(join_all(starts).await) {
                match started {
                    Err(error) if error.kind == ErrorKind::Refused => {
                        refused.insert(*mission);
                    }
                    started => is_behind |= started.is_err(),
                }
            }
        }
        Ok(is_behind)
    }
}
