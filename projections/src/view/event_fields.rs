use checkrein_events::event::{Cause, Decision, Ending, Finding, Outcome, Stop};
use checkrein_events::{
    Approval, Event, GrantId, LogId, Name, Position, PublicKey, ReceiptId, Record, ResearchId,
    SessionId, Subject, Timestamp,
};
use serde::{Deserialize, Serialize};

use super::{MissionState, Verdict};

/// What an event is about, as data. A field that does not apply is left out of the JSON.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct EventFields {
    /// The log. With the position, it names the event among those of all logs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<LogId>,
    /// The account.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account: Option<Name>,
    /// The agent whose work, grant, policy or token it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<Name>,
    /// The fingerprint of the key that it adds, changes or revokes, or else of the key that signed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The fingerprint of the key that signed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signer: Option<String>,
    /// Whose key that is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signer_name: Option<String>,
    /// The grant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grant: Option<GrantId>,
    /// The standing approval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub standing: Option<GrantId>,
    /// The turn or the tool call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub receipt: Option<ReceiptId>,
    /// The turn's number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<u32>,
    /// The session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<SessionId>,
    /// The research turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub research: Option<ResearchId>,
    /// The position of the task's enrolment.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Position>,
    /// The turn's capability, the tool, or the request that was refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
    /// How a turn, a tool call, a session or a calculation ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    /// How a mission ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<MissionState>,
    /// What the policy said of a tool call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
    /// What became of an unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finding: Option<Finding>,
    /// Why the work was stopped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// Whether that stop was verified.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cessation: Option<Verdict>,
    /// The error that a refused request was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// When what it allows ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires: Option<Timestamp>,
}

/// The key whose signature `event` holds.
pub(crate) fn signer(event: &Event) -> Option<PublicKey> {
    let signed = match event {
        Event::OperatorEndorsed(it) => it.signed,
        Event::OperatorRevoked(it) => it.signed,
        Event::RoleAssigned(it) => it.signed,
        Event::OwnerBound(it) => it.signed,
        Event::MissionApproved(it) => it.signed,
        Event::MissionSigned(it) => it.signed,
        Event::StandingApproved(it) => it.signed,
        Event::PolicyApproved(it) => it.signed,
        Event::ToolCallApproved(it) => it.signed,
        Event::MessageDecided(it) => it.signed,
        Event::TaskAccepted(it) => it.signed,
        Event::HistoryPruned(it) => it.signed,
        Event::AccountReconciled(it) => it.decision?,
        Event::SessionSettled(it) => it.decision?,
        _ => return None,
    };
    Some(signed.key)
}

fn changed_key(event: &Event) -> Option<PublicKey> {
    Some(match event {
        Event::OperatorAdded(it) => it.key,
        Event::OperatorEndorsed(it) => it.key,
        Event::OperatorRevoked(it) => it.key,
        Event::RevocationCarried(it) => it.key,
        Event::RoleAssigned(it) => it.key,
        Event::LogRestored(it) => it.key,
        Event::OwnerBound(it) => it.key,
        _ => return None,
    })
}

impl From<&Record> for EventFields {
    fn from(record: &Record) -> Self {
        let (event, mut fields) = (&record.event, Self::default());
        fields.log = Some(record.envelope.log);
        fields.signer = signer(event).map(|key| key.fingerprint());
        fields.key = changed_key(event).map(|key| key.fingerprint()).or(fields.signer.clone());
        match record.subject() {
            Some(Subject::ToolCall(call)) => fields.receipt = Some(call),
            Some(Subject::Session(session)) => fields.session = Some(session),
            Some(Subject::Research(research)) => fields.research = Some(research),
            Some(Subject::Task(task)) => fields.task = Some(task),
            _ => {}
        }
        match event.stream() {
            checkrein_events::Stream::Account(account) => fields.account = Some(account),
            checkrein_events::Stream::Policy(agent) => fields.agent = Some(agent),
            _ => {}
        }
        fields.take_authority(event);
        fields.take_work(event);
        if let Event::RequestRefused(_) = event {
            fields.agent = record.envelope.by.as_ref().and_then(|by| by.agent().cloned());
        }
        fields.receipt =
            fields.receipt.or(event.mission().zip(fields.turn).map(|(it, turn)| it.receipt(turn)));
        fields
    }
}

impl EventFields {
    fn take_owner(&mut self, account: &Name, agent: &Option<Name>) {
        (self.account, self.agent) = (Some(account.clone()), agent.clone());
    }

    fn take_approval(&mut self, approval: &Approval) {
        (self.grant, self.expires) = (Some(approval.grant), Some(approval.expires));
    }

    fn take_stop(&mut self, stop: Option<Stop>) {
        (self.cause, self.cessation) = stop.map(|it| (it.cause, it.cessation.into())).unzip();
    }

    fn take_authority(&mut self, event: &Event) {
        match event {
            Event::GrantIssued(it) => {
                self.take_owner(&it.account, &it.agent);
                (self.grant, self.expires) = (Some(it.grant), Some(it.expires));
            }
            Event::GrantRevoked(it) => self.grant = Some(it.grant),
            Event::GrantExpired(it) => self.grant = Some(it.grant),
            Event::StandingApproved(it) => {
                self.take_owner(&it.terms.account, &it.terms.agent);
                (self.standing, self.expires) = (Some(it.terms.standing), Some(it.terms.expires));
            }
            Event::StandingSpent(it) => self.standing = Some(it.standing),
            Event::StandingRevoked(it) => self.standing = Some(it.standing),
            Event::MissionApproved(it) => self.take_approval(&it.approval),
            Event::MissionSigned(it) => self.take_approval(&it.approval),
            Event::MissionCovered(it) => {
                self.take_approval(&it.approval);
                self.standing = Some(it.standing);
            }
            Event::TokenIssued(it) => {
                (self.agent, self.expires) = (Some(it.agent.clone()), Some(it.expires))
            }
            Event::OwnerBound(it) => self.agent = Some(it.agent.clone()),
            Event::RequestRefused(it) => {
                (self.account, self.action, self.code) =
                    (it.account.clone(), Some(it.call.clone()), Some(it.code.clone()));
            }
            _ => {}
        }
    }

    fn take_work(&mut self, event: &Event) {
        match event {
            Event::MissionProposed(it) => self.take_owner(&it.terms.account, &it.terms.agent),
            Event::TurnIntended(it) => {
                (self.turn, self.action) = (Some(it.turn), Some(it.action.capability.to_string()))
            }
            Event::TurnEnded(it) => (self.turn, self.outcome) = (Some(it.turn), Some(it.outcome)),
            Event::MissionEnded(it) => {
                self.take_stop(it.stop);
                self.state = Some(match it.ending {
                    Ending::Succeeded => MissionState::Succeeded,
                    Ending::Failed => MissionState::Failed,
                    Ending::Stopped => MissionState::Stopped,
                    Ending::Unknown => MissionState::Unknown,
                });
            }
            Event::MissionRelayed(it) => self.session = it.session,
            Event::StepScreened(it) => {
                (self.account, self.turn) = (Some(it.account.clone()), it.turn)
            }
            Event::AccountQuarantined(it) => self.turn = it.turn,
            Event::AccountReconciled(it) => self.finding = Some(it.finding),
            Event::ToolCalled(it) => {
                (self.agent, self.action) = (Some(it.agent.clone()), Some(it.tool.clone()));
                (self.decision, self.expires) =
                    (Some(it.decision), it.question.map(|question| question.expires));
            }
            Event::ToolCallAttributed(it) => self.session = Some(it.session),
            Event::ToolCallReported(it) => self.outcome = Some(it.outcome),
            Event::SessionBegan(it) => self.agent = Some(it.agent.clone()),
            Event::SessionEnded(it) => {
                self.outcome = Some(it.outcome);
                self.take_stop(it.stop);
            }
            Event::ResearchOpened(it) => self.agent = it.agent.clone(),
            Event::ReadBegun(it) => {
                (self.account, self.grant) = (Some(it.account.clone()), Some(it.grant))
            }
            Event::CalculationEnded(it) => {
                self.outcome = Some(it.outcome);
                self.take_stop(it.stop);
            }
            Event::TaskEnrolled(it) => {
                self.take_owner(&it.worker.agent, &Some(it.requester.agent.clone()))
            }
            _ => {}
        }
    }
}
