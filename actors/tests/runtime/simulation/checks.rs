//! What must hold once a run is over.

use std::collections::BTreeSet;

use checkrein_events::event::{Cessation, Ending, MessageKind, Stage, TaskEnrolled};
use checkrein_events::{Event, MissionId, Position, Record};

use super::ledger::{Cover, Fact, Fence};
use super::remote::Job;
use super::sim::Sim;
use crate::harness::{alice, audit, bert, check_sends};

pub type Verdict = Result<(), String>;

pub fn check(sim: &Sim, log: &[Record]) {
    let sent: Vec<_> = sim.remote.jobs.borrow().iter().map(|job| job.sent.clone()).collect();
    let facts = log.iter().filter_map(|it| Some((Fact::of(it)?, it.envelope.position))).collect();
    let run = Finished { sim, log, facts };
    for (check, verdict) in [
        ("the auditor passes", audit(&*sim.disk)),
        ("a pruning at any point changes nothing that matters", super::pruning::check(sim, log)),
        ("one send, after a durable intent, and logged truly", check_sends(log, &sent)),
        ("nothing is sent after a stop", run.nothing_after_a_fence()),
        ("a task's turn has both owners' approvals", run.turns_were_approved()),
        ("what is acknowledged is durable", run.acknowledged_is_durable()),
        ("one key, one thing", run.keys_are_used_once()),
        ("verified means at rest", run.verified_is_at_rest()),
        ("a lane has one mission at work, and none in quarantine", run.lanes_are_exclusive()),
        ("all work settles", run.nothing_is_left_open()),
        ("all tasks settle", run.tasks_are_settled()),
        ("a tool call is judged by the policy in force", run.calls_follow_the_policy()),
        ("an approval is collected at most once", run.approvals_are_collected_once()),
        ("nothing begins under stop-all", run.nothing_begins_under_stop_all()),
        ("one read, after a durable record, and before any stop", run.reads_were_allowed()),
        ("a stop leaves nothing live", run.stops_leave_nothing_live()),
        ("a stop names what it reached", run.stops_name_what_they_reached()),
        ("every session and calculation ends", run.sessions_and_calculations_end()),
        ("a stop names lost sessions", run.stops_name_lost_sessions()),
        ("a session ends as its launcher said", run.sessions_end_as_their_launchers_said()),
        ("a refund has its quorum, or is within the total", run.refunds_were_allowed()),
        ("the wallets add up, each with its missions", run.wallets_add_up()),
        ("erased content is gone", run.erased_content_is_gone()),
    ] {
        verdict.unwrap_or_else(|flaw| sim.flaw(check, flaw));
    }
}

pub struct Finished<'a> {
    pub sim: &'a Sim,
    pub log: &'a [Record],
    facts: Vec<(Fact, Position)>,
}

impl Finished<'_> {
    pub fn positions(&self, fact: Fact) -> impl DoubleEndedIterator<Item = Position> {
        // A stop that finds its key still held by an earlier attempt goes ahead without it.
        let keyless_after = match &fact {
            Fact::StoppedAll(key) => self.sim.ledger.asked_at.borrow()[key],
            _ => Position::MAX,
        };
        let keyless = Fact::StoppedAll(String::new());
        let stands_for_it = move |(logged, position): &&(Fact, Position)| {
            *logged == fact || *logged == keyless && *position > keyless_after
        };
        self.facts.iter().filter(stands_for_it).map(|(_, position)| *position)
    }

    /// Where the stop-all under `key` is in the log.
    pub fn stopped_all(&self, key: &str) -> Option<Position> {
        self.positions(Fact::StoppedAll(key.into())).next()
    }

    fn covers(&self, fence: &Fence, job: &Job) -> bool {
        let mission = job.sent.turn.mission;
        match fence.cover {
            _ if fence.only_life.is_some_and(|life| life != job.life) => false,
            Cover::Mission(stopped) => stopped == mission,
            Cover::Grant(grant) => self.log.iter().any(|record| match &record.event {
                Event::MissionApproved(it) => it.mission == mission && it.approval.grant == grant,
                Event::TaskEnrolled(TaskEnrolled { requester, worker, .. }) => {
                    [requester.grant, worker.grant].contains(&grant)
                        && self
                            .turn(mission)
                            .is_some_and(|(task, _)| task == record.envelope.position)
                }
                _ => false,
            }),
            Cover::Task(stopped) => self.turn(mission).is_some_and(|(task, _)| task == stopped),
            Cover::Session(_) | Cover::Research(_) => false,
            // A mission that started later is free of it. The auditor sees that a resume came between.
            Cover::All => {
                let stopped = self.stopped_all(&fence.key);
                let started = self.started(mission, job.sent.durable);
                stopped.is_none_or(|stopped| started < Some(stopped))
            }
        }
    }

    /// The positions of the task and the message that `mission` is the turn of.
    fn turn(&self, mission: MissionId) -> Option<(Position, Position)> {
        self.log.iter().find_map(|record| match &record.event {
            Event::MessageReceived(it) if it.mission == Some(mission) => {
                Some((it.task, record.envelope.position))
            }
            _ => None,
        })
    }

    fn turns_were_approved(&self) -> Verdict {
        let (jobs, mut messages) = (self.sim.remote.jobs.borrow(), BTreeSet::new());
        for sent in jobs.iter().map(|job| &job.sent).filter(|it| it.turn.capability == *"prompt") {
            let receipt = sent.turn.receipt;
            let (_, message) =
                self.turn(sent.turn.mission).ok_or(format!("{receipt} has no message"))?;
            if !messages.insert(message) {
                return Err(format!("message {message} was sent twice"));
            }
            for (stage, owner) in [(Stage::Delivery, alice()), (Stage::Execution, bert())] {
                let given = |record: &Record| {
                    matches!(&record.event, Event::MessageDecided(it)
                        if (it.message, it.stage, it.approved, it.signed.key) == (message, stage, true, owner.public()))
                };
                if !self.log.iter().take(sent.durable as usize).any(given) {
                    return Err(format!(
                        "{receipt} was sent with no durable approval of {stage:?}"
                    ));
                }
            }
        }
        Ok(())
    }

    /// Every task has ended or has its result, and no mission of one is left waiting.
    fn tasks_are_settled(&self) -> Verdict {
        let (mut unfinished, mut missions, mut closing) =
            (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        for Record { event, envelope, .. } in self.log {
            match event {
                Event::TaskEnrolled(_) => unfinished.insert(envelope.position),
                Event::TaskCancelled(it) => unfinished.remove(&it.task),
                Event::MessageReceived(it) => match it.kind {
                    MessageKind::Cancel => unfinished.remove(&it.task),
                    MessageKind::Result | MessageKind::Failure => closing.insert(envelope.position),
                    _ => it.mission.is_some_and(|mission| missions.insert(mission)),
                },
                Event::MessageDecided(it) => {
                    it.approved && closing.contains(&it.message) && unfinished.remove(&it.task)
                }
                Event::MissionEnded(it) => missions.remove(&it.mission),
                _ => false,
            };
        }
        match unfinished.is_empty() && missions.is_empty() {
            true => Ok(()),
            false => {
                Err(format!("the tasks {unfinished:?} and the missions {missions:?} are left"))
            }
        }
    }

    fn started(&self, mission: MissionId, by: Position) -> Option<Position> {
        self.positions(Fact::Started(mission)).rfind(|started| *started <= by)
    }

    fn nothing_after_a_fence(&self) -> Verdict {
        let jobs = self.sim.remote.jobs.borrow();
        for fence in self.sim.ledger.fences.borrow().iter() {
            if let Some(job) = jobs[fence.after..].iter().find(|job| self.covers(fence, job)) {
                return Err(format!("{} was sent after {fence:?}", job.sent.turn.receipt));
            }
        }
        Ok(())
    }

    fn acknowledged_is_durable(&self) -> Verdict {
        for (fact, durable) in self.sim.ledger.facts.borrow().iter() {
            match self.positions(fact.clone()).next() {
                None => return Err(format!("{fact:?} was told, and is not in the log")),
                Some(position) if position > *durable => {
                    return Err(format!("{fact:?} was told before it was durable"));
                }
                Some(_) => {}
            }
        }
        Ok(())
    }

    fn keys_are_used_once(&self) -> Verdict {
        let jobs = self.sim.remote.jobs.borrow();
        let logged = self.log.iter().filter_map(|it| it.envelope.request.as_ref());
        let received = jobs.iter().filter_map(|job| job.sent.turn.arguments.get("key")?.as_str());
        let mut uses = logged.map(|it| ("logged", &*it.key)).chain(received.map(|it| ("sent", it)));
        let mut seen = BTreeSet::new();
        let again = uses.find(|used| !seen.insert(*used));
        again.map_or(Ok(()), |(how, key)| Err(format!("{key} was {how} twice")))
    }

    /// Goes by the lanes in what the account received, and not by those that the log names.
    fn lanes_are_exclusive(&self) -> Verdict {
        let jobs = self.sim.remote.jobs.borrow();
        let lane = |job: &Job| job.sent.turn.arguments.get("lane").cloned();
        for (index, job) in jobs.iter().enumerate() {
            let (before, mission) = (&self.log[..job.sent.durable as usize], job.sent.turn.mission);
            let account = |mission| {
                before.iter().find_map(|it| match &it.event {
                    Event::MissionStarted(it) if it.mission == mission => Some(&it.account),
                    _ => None,
                })
            };
            for earlier in jobs[..index]
                .iter()
                .filter(|it| lane(it).zip(lane(job)).is_none_or(|(one, other)| one == other))
            {
                let other = earlier.sent.turn.mission;
                let mut events = before
                    .iter()
                    .rev()
                    .map(|it| &it.event)
                    .filter(|it| it.mission() == Some(other));
                let has_let_go = events.find_map(|event| match event {
                    Event::AccountReconciled(_) | Event::MissionSuspended(_) => Some(true),
                    Event::MissionEnded(it) => Some(it.ending != Ending::Unknown),
                    Event::LeaseTaken(_) => Some(false),
                    _ => None,
                });
                if other != mission
                    && account(other) == account(mission)
                    && has_let_go != Some(true)
                {
                    return Err(format!(
                        "{} was sent while {other} had its lane",
                        job.sent.turn.receipt
                    ));
                }
            }
        }
        Ok(())
    }

    fn verified_is_at_rest(&self) -> Verdict {
        for Record { event, envelope, .. } in self.log {
            if let Event::RestObserved(seen) = event
                && self
                    .sim
                    .remote
                    .at_work(seen.mission, self.sim.disk.received(envelope.position))
                    .is_some()
            {
                return Err(format!("the log says {seen:?}"));
            }
            if let Event::MissionEnded(ended) = event
                && ended.stop.is_some_and(|stop| stop.cessation != Cessation::Unknown)
                && let written = self.sim.disk.received(envelope.position)
                && self.sim.remote.at_work(ended.mission, written).is_some()
            {
                return Err(format!("the log says {ended:?}"));
            }
        }
        Ok(())
    }

    fn nothing_is_left_open(&self) -> Verdict {
        let mut seen = BTreeSet::new();
        for Record { event, .. } in self.log.iter().rev() {
            let settled = match event {
                Event::MissionEnded(_) | Event::MissionSuspended(_) | Event::StopSettled(_) => true,
                Event::MissionStarted(_)
                | Event::LeaseTaken(_)
                | Event::TurnIntended(_)
                | Event::TurnEnded(_)
                | Event::StopRequested(_) => false,
                _ => continue,
            };
            if seen.insert(event.stream()) && !settled {
                return Err(format!("nothing follows {event:?}"));
            }
        }
        Ok(())
    }
}
