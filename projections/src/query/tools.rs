//! Views of tool policies, tool calls and sessions.

use std::collections::BTreeSet;
use std::ops::Bound;

use checkrein_events::event::{Decision, Outcome, ToolCalled};
use checkrein_events::{
    Error, Event, Hash, Name, Position, ReceiptId, Result, SessionId, Stream, Subject,
};
use serde_json::Value;

use super::list::{ROWS_PER_PAGE, id_bytes};
use super::{Filter, Page, Query};
use crate::rows::Alias;
use crate::view::{
    Assurance, PolicyView, SessionSettlementView, SessionTally, SessionView, SnapshotView,
    ToolCallState, ToolCallView, Verdict, WhoAndWhen,
};

fn json(text: Option<String>) -> Option<Value> {
    serde_json::from_str(&text?).ok()
}

impl Query<'_> {
    /// The policy in force for an agent's own tools.
    pub fn policy(&self, agent: &Name) -> Result<Option<PolicyView>> {
        let position = self.rows.version(&Stream::Policy(agent.clone()))?;
        (position > 0).then(|| self.policy_at(position)).transpose()
    }

    fn policy_at(&self, position: Position) -> Result<PolicyView> {
        let (record, approved) = event_at!(self, position, WithContent, PolicyApproved);
        Ok(PolicyView {
            agent: approved.agent,
            approver: self.operator_name(&approved.signed.key),
            approved_at: record.envelope.time,
            position,
            policy: json(record.open_content()),
        })
    }

    /// The latest of an agent's tool calls that goes by `alias`.
    pub fn tool_call_known_as(&self, agent: &Name, alias: Alias) -> Result<Option<ToolCallView>> {
        let call = self.rows.aliases.get(self.rows.disk.as_ref(), &alias.key(agent))?;
        call.map_or(Ok(None), |call| self.tool_call(*call))
    }

    /// One tool call.
    pub fn tool_call(&self, call: ReceiptId) -> Result<Option<ToolCallView>> {
        let stream = self.short_stream(Subject::ToolCall(call))?;
        let Some((first, Event::ToolCalled(called))) =
            stream.first().map(|first| (first, &first.event))
        else {
            return Ok(None);
        };
        let (mut asked, (_, policy)) = (
            json(first.open_content()).unwrap_or_default(),
            event_at!(self, called.policy, Records, PolicyApproved),
        );
        let (state, approver) = match called.decision {
            Decision::Allow => {
                (ToolCallState::Allowed, Some(self.operator_name(&policy.signed.key)))
            }
            Decision::Ask => (ToolCallState::Pending, None),
            Decision::Deny => (ToolCallState::Denied, None),
        };
        let mut view = ToolCallView {
            receipt: call,
            assurance: Assurance::Reported,
            agent: called.agent.clone(),
            session: None,
            folder: asked["call"]["root"].as_str().map(Into::into),
            tool: called.tool.clone(),
            request: asked.get_mut("call").map(Value::take),
            digest: first.envelope.content.unwrap_or(Hash::ZERO),
            state,
            reason: asked["reason"].as_str().map(Into::into),
            policy: called.policy,
            approver,
            asked_at: first.envelope.time,
            expires: called.question.map(|question| question.expires),
            outcome: Outcome::NotSent,
            reported_at: None,
            evidence: None,
            approved: None,
            rejected: None,
            stopped: false,
            passed: asked["passed"] == true,
            outward: false,
            in_doubt: false,
            altered: false,
            ran_as: None,
            surroundings: asked.get_mut("surroundings").map(Value::take),
            similar: asked["similar"].as_array().cloned().unwrap_or_default(),
            erased: self.is_erased(Subject::ToolCall(call))?,
            erasure: self.erasure(Subject::ToolCall(call))?,
            content_lost: self.content_lost(Subject::ToolCall(call))?,
        };
        let (mut reported, mut in_doubt) = (Outcome::Unknown, true);
        for record in &stream {
            match &record.event {
                Event::ToolCallApproved(approved) => {
                    (view.state, view.approver) =
                        (ToolCallState::Approved, Some(self.operator_name(&approved.signed.key)));
                    view.approved = Some(WhoAndWhen::from(&**record));
                    // It may take a rejection back.
                    (view.rejected, view.reason) = (None, asked["reason"].as_str().map(Into::into));
                }
                // Its time had run out, and the stop only makes that final.
                Event::WorkStopRequested(_) if view.expires <= Some(record.envelope.time) => {
                    (view.state, view.stopped) = (ToolCallState::Expired, true);
                    view.rejected = Some(WhoAndWhen::from(&**record));
                }
                Event::ToolCallRejected(_) | Event::WorkStopRequested(_) => {
                    view.stopped = matches!(record.event, Event::WorkStopRequested(_));
                    view.reason = if view.stopped {
                        Some("it was stopped".into())
                    } else {
                        record.open_content()
                    };
                    // An approval that was taken back allowed nothing.
                    (view.state, view.approver) = (ToolCallState::Rejected, None);
                    view.rejected = Some(WhoAndWhen::from(&**record));
                }
                Event::ToolCallAttributed(attributed) => view.session = Some(attributed.session),
                Event::ToolCallReleased(_) => view.state = ToolCallState::Allowed,
                Event::ToolCallReported(report) => {
                    (reported, view.reported_at, view.evidence) =
                        (report.outcome, Some(record.envelope.time), record.open_content());
                    let is_unsaid =
                        reported == Outcome::Unknown && record.envelope.content.is_none();
                    in_doubt =
                        matches!(reported, Outcome::Unknown | Outcome::Interrupted) && !is_unsaid;
                    if is_unsaid && view.erasure.is_none() {
                        view.evidence =
                            Some("the call ended, and the client did not say how".into());
                    }
                }
                Event::ToolCallOutward(_) => view.outward = true,
                Event::ToolCallAltered(_) => {
                    (view.altered, view.ran_as) = (true, json(record.open_content()))
                }
                _ => {}
            }
        }
        if let Some(session) =
            view.session.filter(|_| view.expires.is_some() && view.state != ToolCallState::Allowed)
            && let Some(ended) = self.session(session)?.and_then(|it| it.ended_at)
        {
            view.expires = view.expires.min(Some(ended));
        }
        match view.state {
            ToolCallState::Allowed => (view.outcome, view.in_doubt) = (reported, in_doubt),
            ToolCallState::Pending | ToolCallState::Approved
                if view.expires <= Some(self.now) || self.outlived_its_turn(called)? =>
            {
                view.state = ToolCallState::Expired
            }
            _ => {}
        }
        Ok(Some(view))
    }

    /// A runtime's use ids begin with the receipt of its turn. Once that turn has ended, nobody waits for a decision.
    fn outlived_its_turn(&self, called: &ToolCalled) -> Result<bool> {
        let receipt = called.use_id.split_once('/').and_then(|(turn, _)| turn.parse().ok());
        let Some((mission, turn)) = receipt.map(|it| self.turn_of(it)).transpose()?.flatten()
        else {
            return Ok(false);
        };
        Ok(self.account_of(mission)?.as_ref() == Some(&called.agent)
            && self.has_ended(mission, turn)?)
    }

    /// Up to `limit` of a session's calls whose ids are less than `before`, newest first.
    pub fn calls_of(
        &self,
        session: SessionId,
        before: Option<ReceiptId>,
        limit: usize,
    ) -> Result<Vec<ReceiptId>> {
        let end = [session.0, before.map_or([u8::MAX; 16], |call| call.0)].concat();
        let rows = self.rows.session_calls.last_between(
            self.rows.disk.as_ref(),
            &session.0,
            Bound::Excluded(&end),
            limit,
        )?;
        Ok(rows.iter().map(|(key, _)| ReceiptId(id_bytes(key))).collect())
    }

    /// Tool calls. They belong to no account or mission.
    pub fn tool_calls(
        &self,
        filter: &Filter,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Page<ToolCallView>> {
        if filter.account.is_some() || filter.mission.is_some() {
            return Ok(Page::default());
        }
        let wanted = |view: &ToolCallView| {
            filter.outcome.is_none_or(|outcome| outcome == view.outcome)
                && (!filter.pending || view.state == ToolCallState::Pending)
                && filter.session.is_none_or(|session| view.session == Some(session))
        };
        let waiting = filter.pending.then(|| self.rows.summary.questions.at(self.now)).flatten();
        let candidates = match filter.session {
            Some(session) if waiting.is_none() => {
                let calls =
                    self.calls_of(session, before.map(str::parse).transpose()?, ROWS_PER_PAGE)?;
                Some(calls.into_iter().map(|call| call.0).collect())
            }
            _ => waiting,
        };
        let is_of_sort = |call| match filter.calls {
            Some(sort) => {
                Ok(self.short_row(Subject::ToolCall(call))?.is_some_and(|row| row.marks.is(sort)))
            }
            None => Ok::<_, Error>(true),
        };
        self.short_page(
            (|id| Subject::ToolCall(ReceiptId(id)), candidates),
            (filter, before, limit),
            |id| match is_of_sort(ReceiptId(id))?
                && self.admits_people_of_call(filter, ReceiptId(id))?
            {
                true => Ok(self.tool_call(ReceiptId(id))?.filter(wanted)),
                false => Ok(None),
            },
        )
    }

    /// One session.
    pub fn session(&self, session: SessionId) -> Result<Option<SessionView>> {
        let subject = Subject::Session(session);
        let (stream, erasure) = (self.short_stream(subject)?, self.erasure(subject)?);
        let Some((first, Event::SessionBegan(began))) =
            stream.first().map(|first| (first, &first.event))
        else {
            return Ok(None);
        };
        let end = stream.iter().find(|record| matches!(record.event, Event::SessionEnded(_)));
        let ended = end.and_then(|end| {
            if let Event::SessionEnded(ended) = &end.event { Some(ended) } else { None }
        });
        let stop = ended.and_then(|ended| ended.stop);
        let (mut settled, mut cell, mut snapshots) = (None, None, Vec::new());
        for record in &stream {
            if let Event::SessionConfined(event) = &record.event {
                cell = Some((event.first.clone(), json(record.open_content())));
            } else if let Event::SnapshotTaken(event) = &record.event {
                let (folder, taken_at) = (record.open_content(), record.envelope.time);
                snapshots.push(SnapshotView {
                    moment: event.moment,
                    digest: event.digest,
                    folder,
                    taken_at,
                });
            } else if let Event::SessionSettled(event) = &record.event {
                settled = Some(SessionSettlementView {
                    operator: event.decision.map(|it| self.operator_name(&it.key)),
                    by_cell: record.envelope.by.is_none(),
                    note: record.open_content(),
                    settled_at: record.envelope.time,
                });
            }
        }
        Ok(Some(SessionView {
            session,
            agent: began.agent.clone(),
            command: first.open_content(),
            began_at: first.envelope.time,
            running: end.is_none(),
            confined: cell.is_some(),
            first_process: cell.as_ref().map(|(first, _)| first.clone()),
            cell: cell.and_then(|(_, in_force)| in_force),
            snapshots,
            outcome: ended.map_or(Outcome::Unknown, |ended| ended.outcome),
            cause: stop.map(|stop| stop.cause),
            cessation: stop.map(|stop| Verdict::from(stop.cessation)),
            evidence: end.and_then(|end| end.open_content()),
            ended_at: end.map(|end| end.envelope.time),
            stopped: end.map_or(Ok(None), |end| self.stopped_by(subject, end.envelope.position))?,
            settled,
            erased: self.is_erased(subject)?,
            erasure,
            content_lost: self.content_lost(subject)?,
        }))
    }

    /// What has become of a session's tool calls.
    pub fn session_tally(&self, session: SessionId) -> Result<SessionTally> {
        let tally = self.rows.tallies.get(self.rows.disk.as_ref(), &session.0)?;
        Ok(tally.as_deref().cloned().unwrap_or_default())
    }

    /// The sessions that ended as unknown and have not been settled since, oldest first.
    pub fn unsettled_sessions(&self) -> &BTreeSet<SessionId> {
        &self.rows.summary.unsettled
    }

    /// Sessions.
    pub fn sessions(
        &self,
        filter: &Filter,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Page<SessionView>> {
        let unsettled = || self.unsettled_sessions().iter().rev().map(|it| it.0).collect();
        let running = || {
            let id =
                |stream: &Stream| if let Stream::Session(id) = stream { Some(id.0) } else { None };
            self.rows.summary.open.keys().rev().filter_map(id).collect()
        };
        self.short_page(
            (
                |id| Subject::Session(SessionId(id)),
                filter.pending.then(unsettled).or_else(|| filter.live.then(running)),
            ),
            (filter, before, limit),
            |id| {
                let wanted = |it: &SessionView| {
                    filter.session.is_none_or(|session| session == it.session)
                        && filter.outcome.is_none_or(|outcome| !it.running && outcome == it.outcome)
                };
                Ok(self.session(SessionId(id))?.filter(wanted))
            },
        )
    }
}
