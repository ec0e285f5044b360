//! How each event changes the rows.

mod gateway;
mod short;
mod standing;
mod tasks;

use std::sync::Arc;

use checkrein_events::event::{Cause, MissionEnded, Outcome, task_of_agent};
use checkrein_events::{
    ActorId, Event, GrantId, Head, Kind, Mark, MissionId, Name, Position, ReceiptId, Record,
    ResearchId, Result, SessionId, Stream, Subject,
};

use crate::Roster;
use crate::rows::{
    AccountRow, ActorRow, Found, GrantRow, MissionRow, Phase, RefusalRow, SignatureRow, TurnRow,
    shown, subject_key,
};
use crate::state::{Projections, request_key};

impl Projections {
    pub(crate) fn fold(&mut self, record: &Record) -> Result<()> {
        let (envelope, event) = (&record.envelope, &record.event);
        let (position, stream) = (envelope.position, event.stream());
        if Roster::is_changed_by(event) {
            Arc::make_mut(&mut self.summary.roster).note(event, envelope.time);
        }
        match &stream {
            Stream::Writer => {
                self.summary.log = Some(envelope.log);
                self.summary.writer_version = position;
                if let Event::WriterStarted(_) = event {
                    self.summary.writer_started = position;
                }
                self.fold_losses(record)?;
            }
            Stream::Operators => {
                self.summary.operators_version = position;
                if let Event::LogRestored(_) = event {
                    self.end_all_standing(position)?;
                }
            }
            Stream::Dispatch => {
                self.summary.dispatch_version = position;
                let stops = matches!(event, Event::DispatchStopped(_));
                if !std::mem::replace(&mut self.summary.dispatch_stopped, stops) && stops {
                    self.summary.stop_all = Some((position, Vec::new()));
                }
                if stops {
                    self.summary.last_stop_all = Some(position);
                } else {
                    self.summary.gap_is_fresh = false;
                }
            }
            Stream::Tasks => self.fold_tasks(record)?,
            Stream::Screenings => self.fold_refusal(record)?,
            Stream::Research(research) => self.fold_research(*research, record)?,
            Stream::Policy(agent) => self.policies.insert(agent.as_str().as_bytes(), position),
            Stream::ToolCall(call) => match record.subject() {
                Some(Subject::Actor(actor)) => self.fold_actor(actor, record)?,
                _ => self.fold_tool_call(*call, record)?,
            },
            Stream::Session(session) => self.fold_session(*session, record)?,
            Stream::Account(account) => self.fold_account(account, record)?,
            Stream::Grant(standing)
                if matches!(
                    event,
                    Event::StandingApproved(_)
                        | Event::StandingSpent(_)
                        | Event::StandingRevoked(_)
                ) =>
            {
                self.fold_standing(*standing, record)?
            }
            Stream::Grant(grant) => self.fold_grant(*grant, record)?,
            Stream::Mission(mission)
            | Stream::Run(mission)
            | Stream::Stop(mission)
            | Stream::Erasure(mission) => {
                self.fold_mission(*mission, &stream, record)?;
            }
        }
        self.fold_relay(record)?;
        self.note_agent(event);
        match event.mark() {
            Some(Mark::Open(account)) => drop(self.summary.open.insert(stream, account)),
            Some(Mark::Close) => drop(self.summary.open.remove(&stream)),
            None => {}
        }
        if let Some((subject, _)) = event.erasure_begun() {
            self.erasures.insert(&subject_key(subject), position);
            self.summary.erasing.insert(subject);
        } else if let Some(subject) = event.erasure_finished() {
            self.summary.erasing.remove(&subject);
        }
        if let (Some(by), Some(request)) = (&envelope.by, &envelope.request) {
            self.requests.insert(&request_key(by.agent(), &request.key), position);
        }
        self.summary.head = Head { position, hash: record.hash };
        Ok(())
    }

    fn note_agent(&mut self, event: &Event) {
        let agent = match event {
            // A mission's own grant may be for the agent that stands for a task, and comes with every mission.
            Event::GrantIssued(grant) if grant.mission.is_none() => grant.agent.as_ref(),
            Event::PolicyApproved(policy) => Some(&policy.agent),
            Event::TokenIssued(token) => Some(&token.agent),
            Event::OwnerBound(bound) => Some(&bound.agent),
            _ => None,
        };
        if let Some(agent) = agent {
            self.agents.insert(agent.as_str().as_bytes(), agent.clone());
        }
    }

    fn fold_account(&mut self, account: &Name, record: &Record) -> Result<()> {
        let (key, position) = (account.as_str().as_bytes(), record.envelope.position);
        if let Event::AccountEnrolled(enrolled) = &record.event {
            self.summary.with_credentials.extend(enrolled.credentials.as_ref().map(|_| position));
            self.accounts.insert(key, AccountRow { enrolled: position, ..AccountRow::default() });
        }
        let Some(row) = self.accounts.get_mut(self.disk.as_ref(), key)? else { return Ok(()) };
        row.version = position;
        match &record.event {
            Event::AccountConnected(_) => row.connected = Some(position),
            Event::AccountDisconnected(_) => row.connected = None,
            Event::CapabilityCertified(event) => {
                row.certified.insert(event.capability.clone());
            }
            Event::AccountQuarantined(event) => {
                let lane = self
                    .missions
                    .get(self.disk.as_ref(), &event.mission.0)?
                    .and_then(|it| it.lane.clone());
                self.summary.quarantined.entry(account.clone()).or_default().insert(lane, position);
            }
            Event::AccountReconciled(event) => {
                let mut lane = None;
                if let Some(mission) =
                    self.missions.get_mut(self.disk.as_ref(), &event.mission.0)?
                {
                    (mission.reconciled, lane) = (Some(position), mission.lane.clone());
                }
                let quarantined = &mut self.summary.quarantined;
                if quarantined.get_mut(account).is_some_and(|lanes| {
                    lanes.remove(&lane);
                    lanes.is_empty()
                }) {
                    quarantined.remove(account);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn fold_actor(&mut self, actor: ActorId, record: &Record) -> Result<()> {
        let (position, known) =
            (record.envelope.position, self.actors.get(self.disk.as_ref(), &actor.0)?);
        let mut row = known
            .map_or(ActorRow { first: position, version: 0, events: 0, is_erased: false }, |it| {
                *it
            });
        row.version = position;
        row.events += u64::from(matches!(record.event, Event::ActorEvent(_)));
        row.is_erased |= record.event.erasure_begun().is_some();
        self.actors.insert(&actor.0, row);
        Ok(())
    }

    fn index(&mut self, id: [u8; 16], found: Found) {
        self.ids.insert(&shown(id).to_be_bytes(), found);
    }

    fn index_work(&mut self, subject: Subject) {
        match subject.kind() {
            Kind::Mission(MissionId(id))
            | Kind::ToolCall(ReceiptId(id))
            | Kind::Session(SessionId(id))
            | Kind::Research(ResearchId(id)) => self.index(id, Found::Work(subject)),
            // These have a name in place of an id.
            Kind::Task(_) | Kind::Actor(_) => {}
        }
    }

    /// Notes that `subject` was stopped for `cause`. It gives the event behind that, if someone asked for a stop of all work.
    fn note_stop(&mut self, subject: Subject, cause: Cause) -> Option<Position> {
        let summary = &mut self.summary;
        match cause {
            Cause::StopAll => {
                summary.stop_all.iter_mut().for_each(|(_, ended)| ended.push(subject));
                summary.last_stop_all
            }
            // In a runtime's epoch, only a request to shut down follows the start in the writer's stream.
            Cause::Shutdown => {
                Some(summary.writer_version).filter(|at| *at > summary.writer_started)
            }
            _ => None,
        }
    }

    fn fold_refusal(&mut self, Record { envelope, event, .. }: &Record) -> Result<()> {
        self.summary.screenings_version = envelope.position;
        if let Event::RequestRefused(_) = event {
            let row = RefusalRow { count: 1, latest: envelope.time };
            self.refusals.insert(&envelope.position.to_be_bytes(), row);
        } else if let Event::RefusalRepeated(more) = event
            && let Some(row) =
                self.refusals.get_mut(self.disk.as_ref(), &more.refusal.to_be_bytes())?
        {
            (row.count, row.latest) = (row.count.saturating_add(more.count), more.latest);
        }
        Ok(())
    }

    fn fold_grant(&mut self, id: GrantId, record: &Record) -> Result<()> {
        let (key, position) = (&id.0, record.envelope.position);
        if let Event::GrantIssued(grant) = &record.event {
            let row = GrantRow {
                version: position,
                issued: position,
                issued_at: record.envelope.time,
                account: grant.account.clone(),
                agent: grant.agent.clone(),
                expires: grant.expires,
                revoked: None,
                seen_expired: false,
                used: false,
            };
            self.grants.insert(key, row);
            if grant.mission.is_none_or(|mission| mission.own_grant() != id) {
                self.index(id.0, Found::Grant(id));
            }
        } else if let Some(row) = self.grants.get_mut(self.disk.as_ref(), key)? {
            row.version = position;
            match record.event {
                Event::GrantRevoked(_) => row.revoked = Some(position),
                _ => row.seen_expired = true,
            }
        }
        Ok(())
    }

    fn fold_mission(&mut self, mission: MissionId, stream: &Stream, record: &Record) -> Result<()> {
        let (position, time) = (record.envelope.position, record.envelope.time);
        if let Event::MissionProposed(proposal) = &record.event {
            let row = MissionRow {
                mission_version: position,
                run_version: 0,
                stop_version: 0,
                erasure_version: 0,
                proposed: position,
                proposed_at: time,
                account: proposal.terms.account.clone(),
                agent: proposal.terms.agent.clone(),
                expires: proposal.terms.deadline,
                phase: Phase::Proposed,
                lane: None,
                approved: None,
                signed: Vec::new(),
                standing: None,
                turns: Vec::new(),
                stopped_by: None,
                reconciled: None,
                quoted_in: Default::default(),
                relayed: None,
            };
            // A task's turn waits for its owners, and not for an operator.
            let for_operators = row.agent.as_ref().and_then(task_of_agent).is_none();
            self.summary.unstarted.set(mission.0, for_operators.then_some(row.expires));
            self.missions.insert(&mission.0, row);
            self.index_work(Subject::Mission(mission));
            self.summary.last_mission = Some(mission);
            return Ok(());
        }
        let Some(row) = self.missions.get_mut(self.disk.as_ref(), &mission.0)? else {
            return Ok(());
        };
        match stream {
            Stream::Run(_) => row.run_version = position,
            Stream::Stop(_) => row.stop_version = position,
            Stream::Erasure(_) => row.erasure_version = position,
            _ => row.mission_version = position,
        }
        let before = row.phase;
        if let Event::MissionApproved(_) = record.event {
            let roster = &self.summary.roster;
            for signature in &mut row.signed {
                signature.stood = roster
                    .member(&signature.key)
                    .is_some_and(|it| it.role.approves_on(&row.account));
            }
        }
        row.apply(record);
        self.summary.turns_max = self.summary.turns_max.max(row.last_turn());
        let unstarted = matches!(row.phase, Phase::Proposed | Phase::Approved);
        self.summary.unstarted.set(mission.0, unstarted.then_some(row.expires));
        if row.phase != before && matches!(stream, Stream::Run(_)) {
            let (account, phase) = (row.account.clone(), row.phase);
            self.move_in_queue(&account, mission, phase)?;
        }
        match &record.event {
            Event::MissionEnded(ended) => self.fold_end(ended),
            Event::MissionCovered(covered) => self.fold_cover(covered, record),
            _ => Ok(()),
        }
    }

    fn move_in_queue(&mut self, account: &Name, mission: MissionId, phase: Phase) -> Result<()> {
        if let Some(row) = self.accounts.get_mut(self.disk.as_ref(), account.as_str().as_bytes())? {
            row.waiting.retain(|waiting| *waiting != mission);
            row.leases.retain(|holder| *holder != mission);
            match phase {
                Phase::Waiting => row.waiting.push(mission),
                Phase::Leased => row.leases.push(mission),
                _ => {}
            }
        }
        Ok(())
    }

    fn fold_end(&mut self, ended: &MissionEnded) -> Result<()> {
        self.summary.task_missions.remove(&ended.mission);
        let wide_stop =
            ended.stop.and_then(|stop| self.note_stop(Subject::Mission(ended.mission), stop.cause));
        let disk = self.disk.as_ref();
        let Some(row) = self.missions.get_mut(disk, &ended.mission.0)? else { return Ok(()) };
        let (grant, standing) = (row.approved.map(|(_, grant)| grant), row.standing);
        row.stopped_by = match (ended.stop.map(|stop| stop.cause), grant) {
            (Some(Cause::Requested), _) => row.stopped_by,

            (Some(Cause::Revoked), Some(grant)) => {
                self.grants.get(disk, &grant.0)?.and_then(|grant| grant.revoked)
            }
            _ => wide_stop,
        };
        if let Some(own) = grant.filter(|grant| *grant == ended.mission.own_grant())
            && let Some(row) = self.grants.get_mut(disk, &own.0)?
        {
            row.used = true;
        }
        standing.map_or(Ok(()), |standing| self.end_cover(standing, ended.mission))
    }
}

impl MissionRow {
    fn apply(&mut self, record: &Record) {
        let position: Position = record.envelope.position;
        if let Phase::Ended(..) = self.phase {
            return;
        }
        if let Some(approval) = record.event.approval() {
            (self.phase, self.approved, self.expires) =
                (Phase::Approved, Some((position, approval.grant)), approval.expires);
        }
        match &record.event {
            Event::MissionSigned(event) => {
                self.signed.push(SignatureRow { position, key: event.signed.key, stood: false })
            }
            Event::MissionCovered(event) => self.standing = Some(event.standing),
            Event::MissionRejected(_) => self.phase = Phase::Rejected(position),
            Event::MissionStarted(_) => self.phase = Phase::Waiting,
            Event::LeaseTaken(_) => self.phase = Phase::Leased,
            Event::LaneChosen(event) => self.lane = Some(event.lane.clone()),
            Event::MissionSuspended(_) => (self.phase, self.lane) = (Phase::Approved, None),
            Event::MissionEnded(event) => self.phase = Phase::Ended(position, event.ending),
            Event::StopRequested(_) => self.stopped_by = Some(position),
            Event::TurnIntended(event) => self.turns.push(TurnRow {
                number: event.turn,
                is_service: false,
                has_arguments: record.envelope.content.is_some(),
                intended: position,
                intended_at: record.envelope.time,
                ended: None,
                outcome: Outcome::Unknown,
            }),
            Event::ServiceLeftUp(_) => {
                self.turns.last_mut().into_iter().for_each(|it| it.is_service = true)
            }
            Event::TurnEnded(event) => {
                if let Some(turn) = self.turns.last_mut() {
                    (turn.ended, turn.outcome) = (Some(position), event.outcome);
                }
            }
            _ => {}
        }
    }
}
