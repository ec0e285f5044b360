//! Views of missions and their turns.

use checkrein_events::content::{Plan, Report};
use checkrein_events::event::Ending;
use checkrein_events::store::Detail;
use checkrein_events::{Event, GrantId, MissionId, Name, Position, Result, Subject};

use super::Query;
use crate::disk::damaged;
use crate::rows::{MissionRow, Phase, TurnRow};
use crate::view::{
    ApprovalView, Assurance, AttachmentView, MissionState, MissionView, OutputView, ReceiptView,
    RefusalView, StepView, StopView, Story, shape_view,
};

/// How much of a turn's content a view carries.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Depth {
    Outline,
    Evidence,
    Output,
}

impl Query<'_> {
    /// Where a mission stands, which costs far less than its view.
    pub fn mission_state(&self, mission: MissionId) -> Result<Option<MissionState>> {
        Ok(self.mission_row(mission)?.map(|row| row.state(self.now)))
    }

    /// The account that a mission acts on.
    pub fn account_of(&self, mission: MissionId) -> Result<Option<Name>> {
        Ok(self.mission_row(mission)?.map(|row| row.account.clone()))
    }

    /// The grant that a mission was approved under.
    pub fn grant_of(&self, mission: MissionId) -> Result<Option<GrantId>> {
        Ok(self.mission_row(mission)?.and_then(|row| row.approved).map(|(_, grant)| grant))
    }

    /// The position of the event that lifted the quarantine which a mission caused.
    pub fn reconciled_at(&self, mission: MissionId) -> Result<Option<Position>> {
        Ok(self.mission_row(mission)?.and_then(|row| row.reconciled))
    }

    /// A mission's fixed steps.
    pub fn steps_of(&self, mission: MissionId) -> Result<Vec<crate::view::StepView>> {
        self.mission_row(mission)?
            .map_or(Ok(Vec::new()), |row| Ok(self.mission_header(&row)?.steps))
    }

    /// Where a mission came from, if it stands for a write through a gateway.
    pub fn relayed(&self, mission: MissionId) -> Result<Option<crate::view::RelayView>> {
        Ok(self.mission_row(mission)?.and_then(|row| row.relayed))
    }

    /// The writes of `agent` through a gateway to `account` that an identical one would be a retry of, newest first.
    pub fn undelivered(&self, agent: &Name, account: &Name) -> Vec<MissionId> {
        let all = self.rows.summary.undelivered.iter().rev();
        all.filter(|(_, it)| {
            it.account == *account && it.agent.as_ref() == Some(agent) && self.now < it.until
        })
        .map(|(mission, _)| *mission)
        .collect()
    }

    /// The position of a mission's latest intent, if it has taken a turn.
    pub fn last_intent(&self, mission: MissionId) -> Result<Option<Position>> {
        Ok(self.mission_row(mission)?.and_then(|row| Some(row.turns.last()?.intended)))
    }

    /// Whether a mission's turn has its outcome.
    pub fn has_ended(&self, mission: MissionId, turn: u32) -> Result<bool> {
        let row = self.mission_row(mission)?;
        Ok(row.is_some_and(|row| row.turn(turn).is_some_and(|turn| turn.ended.is_some())))
    }

    /// One mission with its receipts. If their output is very large, only the latest turns carry it.
    pub fn mission(&self, mission: MissionId) -> Result<Option<MissionView>> {
        self.mission_row(mission)?.map(|row| self.mission_view(&row, Depth::Output)).transpose()
    }

    pub(super) fn mission_view(&self, row: &MissionRow, depth: Depth) -> Result<MissionView> {
        let mut view = self.mission_header(row)?;
        for (number, turn) in row.numbered_turns().rev() {
            let depth = if self.is_spent() { Depth::Outline } else { depth };
            let receipt = self.receipt_view(&view, row, number, turn, depth)?;
            view.receipts.push(receipt);
        }
        view.receipts.reverse();
        Ok(view)
    }

    /// A mission's view without its receipts.
    pub(super) fn mission_header(&self, row: &MissionRow) -> Result<MissionView> {
        let (record, proposal) = event_at!(self, row.proposed, WithContent, MissionProposed);
        let (terms, plan) = (proposal.terms, record.open_content::<Plan>());
        let (steps, bounds) = shape_view(terms.shape, plan.as_ref());
        let rejected = match row.phase {
            Phase::Rejected(position) => Some(self.record(position, Detail::WithContent)?),
            _ => None,
        };
        let subject = Subject::Mission(terms.mission);
        let erasure = self.erasure(subject)?;
        Ok(MissionView {
            mission: terms.mission,
            title: plan.map(|plan| plan.title),
            state: row.state(self.now),
            waiting: row.phase == Phase::Waiting,
            erased: erasure.is_some() && self.is_erased(subject)?,
            erasure,
            content_lost: self.content_lost(subject)?,
            account: terms.account,
            lane: row.lane.clone(),
            agent: terms.agent,
            digest: proposal.digest,
            proposed_at: row.proposed_at,
            deadline: terms.deadline,
            pilot: terms.pilot,
            own_grant: terms.own_grant,
            steps,
            bounds,
            proposer_key: record.envelope.by.as_ref().and_then(|by| Some(by.key()?.fingerprint())),
            proposed_by: record.envelope.by.clone(),
            approval: self.approval_view(row)?,
            signatures: row
                .signed
                .iter()
                .map(|it| Ok(self.signature_view(it.position)?.0))
                .collect::<Result<_>>()?,
            quorum: None,
            rejection: rejected.as_ref().and_then(|record| record.open_content()),
            rejected: rejected.as_deref().map(Into::into),
            stop: self.stop_view(row)?,
            reconciliation: row.reconciled.map(|it| self.reconciliation(it)).transpose()?,
            relayed: row.relayed,
            receipts: Vec::new(),
        })
    }

    /// The stop that ended a mission, if one did.
    pub fn stop(&self, mission: MissionId) -> Result<Option<StopView>> {
        self.mission_row(mission)?.map_or(Ok(None), |row| self.stop_view(&row))
    }

    /// Like [`Query::stop`], but `quarantined` says whether the mission's quarantine holds now.
    pub fn stop_as_it_stands(&self, mission: MissionId) -> Result<Option<StopView>> {
        let Some(row) = self.mission_row(mission)? else { return Ok(None) };
        let quarantined = self.still_quarantined(&row);
        Ok(self.stop_view(&row)?.map(|stop| StopView { quarantined, ..stop }))
    }

    pub(super) fn stop_view(&self, row: &MissionRow) -> Result<Option<StopView>> {
        let Phase::Ended(position, ending) = row.phase else { return Ok(None) };
        let (record, ended) = event_at!(self, position, WithContent, MissionEnded);
        let Some(stop) = ended.stop else { return Ok(None) };
        let request = row.stopped_by.map(|at| self.record(at, Detail::Records)).transpose()?;
        Ok(Some(StopView {
            by: request.and_then(|request| request.envelope.by.clone()),
            receipt: row.numbered_turns().next_back().map(|(last, _)| ended.mission.receipt(last)),
            quarantined: ending == Ending::Unknown,
            lane: row.lane.clone(),
            ..StopView::new(ended.mission, row.account.clone(), stop, record.open_content())
        }))
    }

    /// One turn, with its output.
    pub fn receipt(&self, mission: MissionId, number: u32) -> Result<Option<ReceiptView>> {
        let Some(row) = self.mission_row(mission)? else { return Ok(None) };
        let Some(turn) = row.turn(number) else { return Ok(None) };
        self.receipt_view(&self.mission_header(&row)?, &row, number, turn, Depth::Output).map(Some)
    }

    /// A mission's latest turn, with its output.
    pub fn last_receipt(&self, mission: MissionId) -> Result<Option<ReceiptView>> {
        let turns = self.mission_row(mission)?.map_or(0, |row| row.last_turn());
        self.receipt(mission, turns)
    }

    pub(super) fn receipt_view(
        &self,
        mission: &MissionView,
        row: &MissionRow,
        number: u32,
        turn: &TurnRow,
        depth: Depth,
    ) -> Result<ReceiptView> {
        let detail = if depth == Depth::Outline { Detail::Records } else { Detail::WithContent };
        let request = match mission.steps.get(number as usize - 1).filter(|_| !turn.has_arguments) {
            Some(fixed) => fixed.clone(),
            None => {
                let record = self.record(turn.intended, detail)?;
                let arguments = (depth > Depth::Outline).then(|| record.open_content()).flatten();
                let Event::TurnIntended(intent) = &record.event else {
                    return Err(damaged("a turn's row points at the wrong event"));
                };
                StepView::new(intent.action.clone(), arguments.as_ref())
            }
        };
        let ended = turn.ended.map(|position| self.record(position, detail)).transpose()?;
        let report = ended
            .as_ref()
            .filter(|_| depth > Depth::Outline)
            .and_then(|record| record.open_content::<Report>());
        let evidence = report.as_ref().map(|report| report.evidence.clone());
        let report = report.unwrap_or_default();
        let is_last = number == row.last_turn();
        let reconciled = row.reconciled.filter(|_| is_last || turn.is_service);
        let is_its_own =
            |at: &Position| [row.proposed, turn.intended].contains(at) || turn.ended == Some(*at);
        Ok(ReceiptView {
            receipt: mission.mission.receipt(number),
            assurance: Assurance::Enforced,
            mission: mission.mission,
            account: mission.account.clone(),
            turn: number,
            request,
            outcome: turn.outcome,
            in_flight: turn.ended.is_none(),
            erased: mission.erased,
            content_lost: mission.content_lost.iter().copied().filter(is_its_own).collect(),
            grant: mission.approval.as_ref().map(|approval| approval.grant),
            approver: mission.approval.as_ref().map(ApprovalView::names),
            intended_at: turn.intended_at,
            ended_at: ended.map(|record| record.envelope.time),
            evidence,
            result: report.result.and_then(|json| serde_json::from_str(&json).ok()),
            refusal: report.refusal.map(|why| RefusalView { code: why.code, hint: why.hint }),
            stdout: OutputView::new(&report.stdout, depth == Depth::Output),
            stderr: OutputView::new(&report.stderr, depth == Depth::Output),
            attachments: report
                .attachments
                .into_iter()
                .map(|file| AttachmentView::new(file, depth == Depth::Output))
                .collect(),
            stop: mission.stop.as_ref().filter(|_| is_last || turn.is_service).cloned(),
            reconciliation: reconciled.map(|position| self.reconciliation(position)).transpose()?,
        })
    }

    /// The three answers for one turn.
    pub fn story(&self, mission: MissionId, number: u32) -> Result<Option<Story>> {
        let Some(row) = self.mission_row(mission)? else { return Ok(None) };
        let Some(turn) = row.turn(number) else { return Ok(None) };
        let header = self.mission_header(&row)?;
        let view = self.receipt_view(&header, &row, number, turn, Depth::Evidence)?;
        let unapproved = || damaged("a turn has no approval or no grant");
        let approval = header.approval.ok_or_else(unapproved)?;
        Ok(Some(Story {
            receipt: view.receipt,
            title: header.title,
            proposed_by: header.proposed_by,
            state: header.state,
            digest: header.digest,
            grant: self.grant(approval.grant)?.ok_or_else(unapproved)?,
            approval,
            turn: view,
            intent_position: turn.intended,
            outcome_position: turn.ended,
            quarantined: self.still_quarantined(&row),
        }))
    }
}
