//! Taking up what a restart, of the runtime or of this actor, left open.

use std::sync::Arc;

use actix::{Context, Handler, Message};
use checkrein_events::content::Report;
use checkrein_events::event::{Cause, Outcome};
use checkrein_events::store::damaged;
use checkrein_events::{Event, MissionId, Position, Result, Shape, Stream};

use checkrein_projections::Lane;

use super::Turn;
use super::run::{Flight, Run};
use super::state::RunState;
use crate::live::{Stopping, Traffic};
use crate::log::Log;

/// Loads the account, which winds up the missions that a restart left open. The answer follows this one's end, unless that has come.
#[derive(Message)]
#[rtype(result = "Result<Option<WindingUp>>")]
pub(crate) struct Recover(pub MissionId);

pub(crate) struct WindingUp {
    pub stopping: Stopping,
    pub lane: Lane,
    pub waits_for_remote: bool,
}

impl Handler<Recover> for Turn {
    type Result = Result<Option<WindingUp>>;

    fn handle(&mut self, Recover(mission): Recover, context: &mut Context<Self>) -> Self::Result {
        self.load(context)?;
        let is_remote = self.link.as_ref().is_some_and(|link| link.is_remote());
        Ok(self.works.get(&mission).map(|work| WindingUp {
            stopping: work.gate.stopping(Cause::Restart),
            lane: work.run.lane.clone(),
            waits_for_remote: is_remote && work.looking.is_some(),
        }))
    }
}

impl Turn {
    /// Resumes nothing. A mission that can be started again is suspended, and every other is stopped.
    pub(super) fn recover(&mut self, context: &mut Context<Self>) -> Result<()> {
        let log = &self.services.log;
        let open = log.open_streams(|stream, account| match stream {
            Stream::Run(mission) if *account == self.account => Some(*mission),
            _ => None,
        })?;
        let mut found = Vec::new();
        for mission in open {
            let logged: RunState = log.fold(&Stream::Run(mission))?.state;
            let (cause, ran_on) =
                (cause_to_stop(log, mission, &logged)?, other_node(log, logged.started)?);
            found.push((cause, Run { ran_on, ..Run::new(mission, logged, None) }));
        }
        if self.state.state.connected > Some(log.writer_started()?) {
            self.record_disconnection(context);
        }
        found.sort_by_key(|(_, run)| run.logged.started);
        for (cause, run) in found {
            let (mission, mut work) = (run.mission, self.work(run));
            if work.run.logged.open_turn.is_some() {
                let evidence =
                    "its intent was recorded, and a restart came before its outcome".into();
                work.run.flight =
                    Flight::Landed(Outcome::Unknown, Report { evidence, ..Report::default() });
                work.gate.expect(Traffic::Through(mission.receipt(work.run.logged.turns)));
            }
            self.queue.join(mission, work.run.lane.clone(), self.services.limits.lanes_at_once);
            self.works.insert(mission, work);
            cause.into_iter().for_each(|cause| self.begin_stop(mission, cause, context));
            self.advance(mission, context);
        }
        Ok(())
    }
}

/// Why a mission that was left running must be stopped, or `None` if it can be suspended.
fn cause_to_stop(log: &Log, mission: MissionId, logged: &RunState) -> Result<Option<Cause>> {
    if log.version(&Stream::Stop(mission))? > 0 {
        return Ok(Some(Cause::Requested));
    }
    if Some(log.version(&Stream::Dispatch)?) > logged.started {
        return Ok(Some(Cause::StopAll));
    }
    let latest = |stream| log.record(log.version(&stream)?);
    let approval = latest(Stream::Mission(mission))?;
    let mut proposal = Arc::clone(&approval);
    // Other approvers' signatures may stand between the two.
    while (1..proposal.envelope.position).contains(&proposal.envelope.previous_in_stream) {
        proposal = log.record(proposal.envelope.previous_in_stream)?;
    }
    let (Some(approved), Event::MissionProposed(proposed)) =
        (approval.event.approval(), &proposal.event)
    else {
        return Err(damaged(format_args!("mission {mission} was started with no approval")));
    };
    match &latest(Stream::Grant(approved.grant))?.event {
        Event::GrantRevoked(_) => return Ok(Some(Cause::Revoked)),
        Event::GrantExpired(_) => return Ok(Some(Cause::GrantExpired)),
        _ => {}
    }
    let has_turns_left = match proposed.terms.shape {
        Shape::Open { turns, .. } => logged.turns < turns,
        // If only this actor failed, the mission's caller is still waiting for its end, and would not start it again.
        Shape::Fixed(_) => logged.turns == 0 && logged.started < Some(log.writer_started()?),
    };
    // An interrupted turn, or a spent budget with no end, means that a stop was under way.
    let can_go_on = has_turns_left
        && logged.open_turn.is_none()
        && logged.last_outcome != Some(Outcome::Interrupted);
    Ok((!can_go_on).then_some(Cause::Restart))
}

/// The node that wrote the event at `started`, if it is not this one.
pub(super) fn other_node(log: &Log, started: Option<Position>) -> Result<Option<String>> {
    let Some((tenure, started)) = log.store.tenure().zip(started) else { return Ok(None) };
    let mut position = log.version(&Stream::Writer)?;
    while position > 0 {
        let record = log.record(position)?;
        if let Event::WriterStarted(writer) = &record.event
            && position < started
        {
            return Ok(writer.node.clone().filter(|node| node != tenure.node()));
        }
        position = record.envelope.previous_in_stream.min(position - 1);
    }
    Ok(None)
}
