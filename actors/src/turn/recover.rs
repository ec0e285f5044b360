//! Taking up what a restart, of the runtime or of this actor, left open.

use std::sync::Arc;

use actix::{Context, Handler, Message};
use checkrein_events::content::Report;
use checkrein_events::event::{Cause, Outcome};
use checkrein_events::store::damaged;
use checkrein_events::{Event, MissionId, Result, Shape, Stream};

use super::Turn;
use super::run::{Flight, Run};
use super::state::RunState;
use crate::live::{Stopping, Traffic};
use crate::log::Log;

/// Loads the account, which winds up the missions that a restart left open. The answer follows this one's end.
#[derive(Message)]
#[rtype(result = "Result<Option<Stopping>>")]
pub(crate) struct Recover(pub MissionId);

impl Handler<Recover> for Turn {
    type Result = Result<Option<Stopping>>;

    fn handle(&mut self, Recover(mission): Recover, context: &mut Context<Self>) -> Self::Result {
        self.load(context)?;
        Ok(self.works.get(&mission).map(|work| work.gate.stopping(Cause::Restart)))
    }
}

impl Turn {
    /// Resumes nothing. An open mission between turns is suspended, and every other is stopped.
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
                (cause_to_stop(log, mission, &logged)?, other_node(log, &logged)?);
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
            self.works.insert(mission, work);
            self.queue.push_back(mission);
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
    // An interrupted turn, or a spent budget with no end, means that a stop was under way.
    let can_go_on = matches!(proposed.terms.shape, Shape::Open { turns, .. } if logged.turns < turns)
        && logged.open_turn.is_none()
        && logged.last_outcome != Some(Outcome::Interrupted);
    Ok((!can_go_on).then_some(Cause::Restart))
}

/// The node that started the mission, if it is not this one.
fn other_node(log: &Log, logged: &RunState) -> Result<Option<String>> {
    let Some((tenure, started)) = log.store.tenure().zip(logged.started) else { return Ok(None) };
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
