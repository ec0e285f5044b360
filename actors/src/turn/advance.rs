//! Moves a mission on: records what was decided, and sends a turn once its intent is durable.

use std::rc::Rc;

use actix::{ActorContext, ActorFutureExt, AsyncContext, Context, WrapFuture};
use checkrein_adapters::{Reply, Service};
use checkrein_events::event::{Cause, Outcome, TurnIntended};
use checkrein_events::{Draft, Error, Event, MissionId, Result};
use tracing::Instrument;

use super::decide::Place;
use super::flight::held_back;
use super::output::Sink;
use super::run::{Flight, Order};
use super::{Turn, Work, admit, decide, flight};
use crate::append::{Committed, conflict};
use crate::live::{StopState, Traffic};
use crate::progress::Progress;
use crate::runbook::Directions;
use crate::{fence, supervisor};

/// The events of an append that is in flight.
struct Recording {
    facts: Vec<Event>,
    decisions: Vec<Event>,
    /// Whether the run's order is among them.
    carries_order: bool,
}

impl Turn {
    pub(super) fn place(&self, mission: MissionId) -> Place {
        let Some(work) = self.works.get(&mission).filter(|_| self.queue.is_admitted(mission))
        else {
            return Place::Waiting;
        };
        if work.run.logged.leased {
            return Place::First;
        }
        match self
            .services
            .query(|query| Ok(query.quarantine_barring(&self.account, &work.run.lane)))
        {
            Ok(None) => Place::First,
            // The first look-up often lifts a quarantine at once, and then the wait has saved this mission.
            Ok(Some(quarantine)) if self.searches.is_first_under_way(quarantine) => Place::Waiting,
            _ => Place::Barred,
        }
    }

    /// Begins to stop the mission if its gate is closed, or if it may not go on.
    fn stop_if_due(&mut self, mission: MissionId, context: &mut Context<Self>) -> Place {
        self.heed_gate(mission, context);
        let (place, now) = (self.place(mission), self.services.now());
        if let Some(cause) =
            self.works.get(&mission).and_then(|work| decide::must_stop(&work.run, place, now))
        {
            self.begin_stop(mission, cause, context);
        }
        place
    }

    pub(super) fn advance(&mut self, mission: MissionId, context: &mut Context<Self>) {
        let place = self.stop_if_due(mission, context);
        // A slow disk holds up the record of a stop, and never the stop.
        let Some(work) = self.works.get_mut(&mission).filter(|work| !work.recording) else {
            return;
        };
        if work.run.stop.is_some()
            && !matches!(work.run.flight, Flight::Landed(Outcome::NotSent, _))
        {
            work.gate.reach(StopState::Fenced);
        }
        if place == Place::Barred && work.run.stop.is_none() && work.run.order.is_none() {
            // A mission with no clearance is suspended.
            work.run.clearance = None;
        }
        let first = place == Place::First;
        let append = decide::next(&work.run, &self.account, first, &*self.services.entropy);
        if append.is_empty() {
            return;
        }
        let events = |drafts: &[Draft]| drafts.iter().map(|draft| draft.event.clone()).collect();
        let recording = Recording {
            facts: events(&append.facts),
            decisions: events(&append.decisions),
            carries_order: append.facts.iter().chain(&append.decisions).any(|d| d.by.is_some()),
        };
        work.recording = true;
        work.gate.expect(Traffic::Approaching);
        let committed = self.services.journal.append(append).into_actor(self);
        context.spawn(committed.map(move |committed, this, context| match committed {
            Ok(committed) => this.recorded(mission, recording, &committed, context),
            Err(error) => this.not_recorded(mission, error, context),
        }));
    }

    fn recorded(
        &mut self,
        mission: MissionId,
        recording: Recording,
        committed: &Committed,
        context: &mut Context<Self>,
    ) {
        self.heed_gate(mission, context);
        let Some(work) = self.works.get_mut(&mission) else { return };
        work.recording = false;
        let decisions = if committed.conflict.is_none() { recording.decisions } else { Vec::new() };
        let (mut intent, mut left) = (None, false);
        for event in recording.facts.into_iter().chain(decisions) {
            work.run.logged.apply_event(&event, committed.position, committed.time);
            match event {
                Event::TurnIntended(intended) => intent = Some(intended),
                Event::TurnEnded(ended) => work.turn_recorded(ended.turn),
                Event::MissionEnded(_) => left = true,
                // A stop that came during the suspension still has the mission to end.
                Event::MissionSuspended(_) => left = work.run.stop.is_none(),
                _ => {}
            }
        }
        match intent {
            Some(intent) => self.launch(&intent, context),
            None => work.gate.expect(Traffic::None),
        }
        let Some(work) = self.works.get_mut(&mission) else { return };
        if recording.carries_order {
            let turns = work.run.logged.turns;
            work.answer(committed.conflict.as_ref().map_or(Ok(turns), |_| Err(conflict())));
        }
        let lost = committed.conflict.as_ref().zip(work.run.clearance.as_ref());
        let cause = lost.map(|(conflict, clearance)| clearance.cause_of(conflict));
        let never_began =
            cause.is_some() && work.run.logged.started.is_none() && work.run.stop.is_none();
        if left || never_began {
            return self.remove(mission, context);
        }
        if let Some(cause) = cause {
            self.begin_stop(mission, cause, context);
        }
        self.advance(mission, context);
    }

    fn not_recorded(&mut self, mission: MissionId, error: Error, context: &mut Context<Self>) {
        if self.services.journal.is_alive() {
            // The journal failed with the append in hand. Only the log knows what became of it.
            return context.stop();
        }
        let Some(work) = self.works.get_mut(&mission) else { return };
        // `recording` stays set, so nothing more is tried. The work must stop all the same.
        work.unrecordable = true;
        work.answer(Err(error));
        work.gate.reach(StopState::Fenced);
        self.begin_stop(mission, Cause::Halted, context);
        self.give_up_recording(mission);
    }

    /// Forgets a mission that has left the queue, and lets in those that waited for it.
    fn remove(&mut self, mission: MissionId, context: &mut Context<Self>) {
        let Some(mut work) = self.works.remove(&mission) else { return };
        work.answer(Err(admit::mission_over(mission)));
        work.gate.reach(StopState::Recorded);
        // A mission that ended by itself as a stop came must not have its stop reach the next one.
        work.looking.map(|task| context.cancel_future(task));
        let let_in = self.queue.leave(mission, self.services.limits.lanes_at_once);
        let left = self
            .load(context)
            .and_then(|()| self.services.query(|query| query.quarantine_by(mission)));
        match left {
            Ok(Some(quarantine)) => self.search_first(quarantine.position, context),
            Ok(None) => {}
            Err(error) => return supervisor::halt(&self.services, error),
        }
        for next in let_in {
            self.advance(next, context);
        }
    }

    /// Hands a durable intent to the adapter, unless a stop got there first.
    fn launch(&mut self, intent: &TurnIntended, context: &mut Context<Self>) {
        let (mission, number) = (intent.mission, intent.turn);
        let Some(work) = self.works.get_mut(&mission) else { return };
        let sink = Rc::new(Sink::new(work.watcher.clone()));
        let (None, Some(clearance), Some(link)) = (&work.run.stop, &work.run.clearance, &self.link)
        else {
            let (outcome, report) = flight::land(&sink, Ok(held_back()));
            work.run.flight = Flight::Landed(outcome, report);
            return;
        };
        let arguments = match &work.run.order {
            Some(Order::Step { arguments, .. }) => Some(arguments),
            _ => clearance.arguments.get(number as usize - 1),
        };
        let planned =
            || arguments.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        let arguments = clearance.filled(number, &work.run.outputs).unwrap_or_else(planned);
        let capability = intent.action.capability.clone();
        let mut turn = checkrein_adapters::Turn::new(mission, number, capability, arguments);
        if let Some(directions) = clearance.directions_of(number) {
            Directions::remove_from(&mut turn.arguments);
            turn.service = directions.service.then(|| Service { ready: directions.ready.clone() });
            turn.is_attached = directions.attached;
        }
        turn.environment = work.environment.clone();
        turn.cell.clone_from(&clearance.cell);
        turn.time_left = Some(clearance.expires.since(self.services.now()));
        work.tell(|| Progress::TurnBegan { turn: number, receipt: turn.receipt });
        let span =
            tracing::info_span!("turn", %mission, turn = %turn.receipt, account = %self.account);
        let (link, gate, output) = (Rc::clone(link), Rc::clone(&work.gate), Rc::clone(&sink));
        gate.output.replace(Some((number, Rc::downgrade(&sink) as _)));
        let (services, expires) = (Rc::clone(&self.services), clearance.expires);
        let may_send = move || {
            // If a stop was left for the runtime, this closes the gate that the turn is about to pass.
            fence::obey_left_stop(&services);
            services.now() < expires && services.check_tenure().is_ok()
        };

        let send = async move {
            tracing::debug!("sending");
            flight::send(&link, &gate, &output, turn, may_send).await
        };
        let task = context.spawn(actix::fut::wrap_future(send.instrument(span)).map(
            move |reply, this: &mut Self, context| {
                // While this process was frozen, a warden may have ended the turn for a stop or at its deadline.
                if !reply.as_ref().is_ok_and(|reply| reply.outcome == Outcome::Succeeded) {
                    fence::obey_left_stop(&this.services);
                }
                if reply.as_ref().is_ok_and(|reply| reply.outcome == Outcome::Interrupted) {
                    this.stop_if_due(mission, context);
                }
                let current = |work: &&mut Work| work.run.logged.turns == number;
                if let Some(work) = this.works.get_mut(&mission).filter(current) {
                    work.land(reply);
                    this.moved(mission, context);
                }
            },
        ));
        (work.run.flight, work.sending) = (Flight::Out, Some((sink, task)));
    }

    /// Acts on a change to a mission that did not come from the journal.
    pub(super) fn moved(&mut self, mission: MissionId, context: &mut Context<Self>) {
        self.advance(mission, context);
        self.give_up_recording(mission);
    }
}

impl Work {
    /// Takes the open turn back from the adapter. It returns the task that was sending it, if it was still out.
    pub(super) fn land(&mut self, reply: Result<Reply>) -> Option<actix::SpawnHandle> {
        let (sink, task) = self.sending.take()?;
        self.run.breached |= reply.as_ref().is_ok_and(|reply| reply.breach);
        self.service_outputs
            .extend(sink.later.get().map(|later| (self.run.logged.turns, Rc::clone(later))));
        self.run.landed_stays_up =
            reply.as_ref().is_ok_and(|reply| reply.stays_up && reply.outcome == Outcome::Succeeded);
        let (mut outcome, mut report) = match flight::land(&sink, reply) {
            // Only a stop of ours interrupts. Anything else that cuts a turn short is a failure.
            (Outcome::Interrupted, report) if self.run.stop.is_none() => (Outcome::Failed, report),
            landed => landed,
        };
        let directions =
            self.run.clearance.as_ref().and_then(|it| it.directions_of(self.run.logged.turns));
        match directions
            .filter(|_| outcome == Outcome::Succeeded)
            .map(|it| it.output_in(&report.stdout))
        {
            Some(Ok(output)) => self.run.outputs.extend(output),
            Some(Err(why)) => {
                (outcome, report.evidence) =
                    (Outcome::Failed, format!("{}, but {why}", report.evidence))
            }
            None => {}
        }
        self.run.flight = Flight::Landed(outcome, report);
        Some(task)
    }

    fn turn_recorded(&mut self, turn: u32) {
        self.run.landed_stays_up = false;
        if let Flight::Landed(outcome, report) = std::mem::take(&mut self.run.flight) {
            let mission = self.run.mission;
            tracing::debug!(%mission, turn = %mission.receipt(turn), ?outcome, "turn ended");
            self.tell(|| Progress::TurnEnded { turn, outcome, evidence: report.evidence });
        }
    }

    pub(super) fn tell(&self, progress: impl FnOnce() -> Progress) {
        if let Some(watcher) = &self.watcher {
            watcher.tell(progress());
        }
    }
}
