//! Missions: proposing, approving and running them. Their turns belong to [`turn`](crate::turn).

mod actor;
mod approve;
mod decide;
mod propose;
mod remaining;
mod run;
mod screening;
mod spec;
pub(crate) mod standing;
mod state;
mod steps;

use std::rc::Rc;

pub(crate) use actor::{ApproveMission, ProposeMission, ReviewMission, actor};
pub use approve::Reviewed;
pub(crate) use approve::{approve, reject, review, until_decided};
use checkrein_events::{MissionId, Name, Position, Result, Stream};
use checkrein_projections::view::{MissionState, MissionView};
pub(crate) use decide::{approval_for, check_approval};
use futures_util::FutureExt;
pub(crate) use propose::{dry_run, propose, propose_with};
pub(crate) use remaining::{key_for_remaining, remaining};
pub(crate) use run::{Attendance, finish, start, step, until_over, until_turn_ends};
pub use spec::Checked;
pub(crate) use steps::prepare_step;

use crate::cancellation;
use crate::directory::ask;
use crate::errors::{no_such_mission, present};
use crate::live::StopState;
use crate::log::WithContent;
use crate::services::Services;
use crate::turn::{self, Recover};

pub(crate) async fn view(services: &Services, mission: MissionId) -> Result<MissionView> {
    let view = services.query_content(|query| query.mission(mission)).await?;
    view.ok_or_else(|| no_such_mission(mission))
}

/// The mission without its content.
pub(crate) fn outline(services: &Services, mission: MissionId) -> Result<MissionView> {
    services.query(|query| query.mission(mission))?.ok_or_else(|| no_such_mission(mission))
}

pub(crate) fn state(services: &Services, mission: MissionId) -> Result<MissionState> {
    present(services.query(|query| query.mission_state(mission))?)
}

pub(crate) fn account_of(services: &Services, mission: MissionId) -> Result<Name> {
    present(services.query(|query| query.account_of(mission))?)
}

/// The events of a mission that have content, or `None` if it must be stopped before they are erased.
pub(crate) fn erasable(services: &Services, mission: MissionId) -> Result<Option<Vec<Position>>> {
    let quarantine = services.query(|query| query.quarantine_by(mission))?;
    if !decide::is_erasable(mission, state(services, mission)?, quarantine)? {
        return Ok(None);
    }
    let mut positions = services.log.fold::<WithContent>(&Stream::Mission(mission))?.state.0;
    positions.extend(services.log.fold::<WithContent>(&Stream::Run(mission))?.state.0);
    positions.extend(services.query(|query| query.reconciled_at(mission))?);
    positions.sort_unstable();
    Ok(Some(positions))
}

/// Waits until a mission that the last writer left running has been stopped or suspended, unless that waits for a remote system.
pub(crate) async fn recover(services: &Rc<Services>, mission: MissionId) -> Result<()> {
    let account = account_of(services, mission)?;
    match ask(&turn::actor(services, &account), Recover(mission)).await? {
        Some(it) if it.waits_for_remote => {
            let mut state = it.stopping.state;
            let end = async move {
                let _ = state
                    .wait_for(|it| !matches!(it, StopState::Requested | StopState::Fenced))
                    .await;
            };
            services.recovering.borrow_mut().push((account, it.lane, end.boxed_local().shared()));
        }
        Some(mut it) => drop(cancellation::settled(services, &mut it.stopping).await),
        None => {}
    }
    Ok(())
}
