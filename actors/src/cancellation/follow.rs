//! Follows a stop of any kind of work from *fenced* to *verified* or *unknown*, whichever actors fail on the way.

use std::rc::Rc;

use checkrein_events::event::{Cause, Cessation, Stop};
use checkrein_events::{Code, Result};
use checkrein_projections::view::StopView;

use crate::directory::ask;
use crate::fence::{self, Enforced};
use crate::live::{Live, Scope, StopState, Stopping, Stoppings};
use crate::progress::{Progress, Watcher};
use crate::services::Services;
use crate::turn::{self, StopRun};

/// More failures in a row than any restart budget that is worth having allows.
const ATTEMPTS_MAX: usize = 64;

/// A stop that has run its course.
pub(crate) struct Followed {
    /// Whether the log has the stop, and the end of everything that it reached.
    pub recorded: bool,
    /// The work that it reached, and how far each stop came.
    pub reached: Vec<(Live, StopState)>,
}

/// Makes `attempt` until it is recorded or cannot be, and then waits for the work that it reached to end.
///
/// `scope` is what to fence whenever an attempt is lost.
pub(crate) async fn see_through(
    services: &Rc<Services>,
    (scope, cause): (Scope, Cause),
    watcher: Option<&Watcher>,
    attempt: impl AsyncFn() -> Result<Enforced>,
) -> Followed {
    let (mut stoppings, mut recorded) = (Stoppings::new(), false);
    for _ in 0..ATTEMPTS_MAX {
        let result = attempt().await.and_then(|mut enforced| {
            stoppings.append(&mut enforced.stoppings);
            enforced.recorded
        });
        recorded = result.is_ok();
        if !result.is_err_and(|error| error.is(Code::ActorRestarted) || error.is(Code::Conflict)) {
            break;
        }
        // The gates do not wait for the actor that failed.
        fence::fence(services, scope, cause, &mut stoppings);
        services.journal.barrier().await;
    }
    for stopping in stoppings.values_mut() {
        let is_fenced = |state: &StopState| !matches!(state, StopState::Requested);
        // Even a wait that is over at once counts against the task's turn, and other work would then cut in.
        if !is_fenced(&stopping.state.borrow()) {
            reach(services, stopping, is_fenced).await;
        }
    }
    if let Some(watcher) = watcher.filter(|_| recorded) {
        let missions = stoppings.keys().filter(|live| matches!(live, Live::Mission(..))).count();
        let begun = stoppings.values().filter_map(|stopping| stopping.begun).collect();
        watcher.tell(Progress::Fenced { missions, begun });
    }
    let mut reached = Vec::new();
    for (live, mut stopping) in stoppings {
        let state = settled(services, &mut stopping).await;
        recorded &= !matches!(state, StopState::Unrecorded(_));
        reached.push((live, state));
    }
    Followed { recorded, reached }
}

/// Resolves to the last state of one stop.
pub(crate) async fn settled(services: &Rc<Services>, stopping: &mut Stopping) -> StopState {
    reach(services, stopping, |state| !matches!(state, StopState::Requested | StopState::Fenced))
        .await
}

/// Waits until the stop is in a state that is `enough`, and sends it again if a mission's actor fails.
async fn reach(
    services: &Rc<Services>,
    stopping: &mut Stopping,
    enough: fn(&StopState) -> bool,
) -> StopState {
    let mut attempts = 0;
    loop {
        if let Ok(state) = stopping.state.wait_for(enough).await {
            return state.clone();
        }
        let (mission, account) = match stopping.live.clone() {
            Live::Mission(mission, account) => (mission, account),
            // These end with their gate, and nothing takes them up again. Such a one never began, or was lost.
            Live::Session(_) | Live::Calculation(..) | Live::Read(..) => return StopState::Fenced,
        };
        attempts += 1;
        if attempts > ATTEMPTS_MAX {
            let stop = Stop {
                cause: stopping.cause,
                began: services.now(),
                cessation: Cessation::Unknown,
            };
            let evidence = Some("the account's actor could not be reached".into());
            return StopState::Unrecorded(Box::new(StopView::new(
                mission, account, stop, evidence,
            )));
        }
        match ask(&turn::actor(services, &account), StopRun(mission, stopping.cause)).await {
            Ok(Some(again)) => *stopping = again,
            Ok(None) => return StopState::Recorded,
            Err(_) => {}
        }
    }
}
