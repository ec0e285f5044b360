//! Starting an effect's calls as they are approved.

use std::collections::BTreeSet;
use std::time::Duration;

use checkrein_actors::api::{List, ListMissions, Review, Start, Status};
use checkrein_events::{Code, ErrorKind, Event, MissionId, Result};
use checkrein_projections::view::{MissionState, MissionView};
use futures_util::future::join_all;
use futures_util::{FutureExt, StreamExt};
use tokio::time::{Instant, sleep, timeout_at};

use super::Guarded;

/// How soon what met a busy runtime, or was held back by something that has been lifted, is tried again.
const RETRY: Duration = Duration::from_secs(1);
const STARTS_AT_ONCE: usize = 64;

/// The approved missions that may be this effect's calls. Ids sort by age, so each lane gets its calls in order.
#[derive(Default)]
struct Backlog {
    due: BTreeSet<MissionId>,
    /// Each refusal is logged, so these are not asked for again until something has been lifted.
    held: BTreeSet<MissionId>,
    retry_at: Option<Instant>,
}

impl Backlog {
    fn retry_soon(&mut self) {
        self.retry_at.get_or_insert(Instant::now() + RETRY);
    }

    fn note(&mut self, event: &Event) {
        match event {
            Event::AccountReconciled(_)
            | Event::DispatchResumed(_)
            | Event::AccountConnected(_) => {
                self.retry_soon();
            }
            _ if event.approval().is_some() || matches!(event, Event::MissionSuspended(_)) => {
                self.due.extend(event.mission());
            }
            _ => {}
        }
    }
}

impl<A, R> Guarded<A, R> {
    /// Starts each of this agent's calls of the effect once it is approved, until the runtime ends. Spawn it.
    ///
    /// That includes calls which a crash took out of the queue, or which a quarantine or a stop-all held back and that
    /// has since been lifted. A call that was stopped is never started again. Any other trouble is traced and tried again.
    pub async fn keep_running(self) {
        while let Err(error) = self.start_as_approved().await
            && !error.is(Code::ShuttingDown)
        {
            tracing::warn!("the approved calls of {} cannot be started now: {error}", self.account);
            sleep(RETRY).await;
        }
    }

    async fn start_as_approved(&self) -> Result<()> {
        let mut records =
            self.operator.subscribe(self.operator.call(Status {}).await?.head.position);
        let mut backlog = Backlog { due: self.approved().await?, ..Backlog::default() };
        loop {
            if backlog.retry_at.take_if(|at| *at <= Instant::now()).is_some() {
                backlog.due.append(&mut backlog.held);
            }
            self.start_due(&mut backlog).await;
            let mut next = match backlog.retry_at {
                Some(at) => timeout_at(at, records.next()).await.ok(),
                None => Some(records.next().await),
            };
            // Whatever else has been read already is dealt with in the same round.
            while let Some(record) = next {
                let Some(record) = record.transpose()? else { return Ok(()) };
                backlog.note(&record.event);
                next = records.next().now_or_never();
            }
        }
    }

    fn is_to_start(&self, mission: &MissionView) -> bool {
        mission.state == MissionState::Approved
            && mission.account == self.account
            && mission.agent.as_ref() == Some(&self.name)
            && mission.bounds.is_none()
    }

    async fn approved(&self) -> Result<BTreeSet<MissionId>> {
        let (mut list, mut approved) = (List::default(), BTreeSet::new());
        (list.filter.account, list.filter.state) =
            (Some(self.account.clone()), Some(MissionState::Approved));
        loop {
            let page = self.agent.call(ListMissions(list.clone())).await?;
            approved.extend(page.items.iter().map(|it| it.mission));
            let Some(next) = page.next else { return Ok(approved) };
            list.before = Some(next);
        }
    }

    async fn start_due(&self, backlog: &mut Backlog) {
        let start = async |mission: MissionId| -> Result<()> {
            let reviewed = self.operator.call(Review { mission: mission.to_string() }).await?;
            if self.is_to_start(&reviewed.mission) {
                self.agent.call(Start { wait: false, ..Start::and_wait(mission) }).await?;
            }
            Ok(())
        };
        for some in Vec::from_iter(std::mem::take(&mut backlog.due)).chunks(STARTS_AT_ONCE) {
            for (mission, started) in
                some.iter().zip(join_all(some.iter().copied().map(start)).await)
            {
                let Err(error) = started else { continue };
                backlog.held.insert(*mission);
                if error.kind == ErrorKind::Unavailable {
                    backlog.retry_soon();
                }
            }
        }
    }
}
