use checkrein_events::event::Cessation;
use checkrein_events::{Event, Hash, MissionId, Position, Principal, Record, Timestamp};
use serde::{Deserialize, Serialize};

use super::{EventFields, word};

/// One record of the log, without its content.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct EventView {
    /// Its place.
    pub position: Position,
    /// When it was recorded.
    pub time: Timestamp,
    /// What kind of event it is.
    pub kind: String,
    /// Who asked for it, if anyone did.
    pub by: Option<Principal>,
    /// The fingerprint of the key that their connection proved, if it proved one.
    #[serde(default)]
    pub by_key: Option<String>,
    /// The mission that it is about.
    pub mission: Option<MissionId>,
    /// What it is about, as data.
    #[serde(flatten)]
    pub fields: EventFields,
    /// What happened, in a line.
    pub summary: String,
    /// Its hash.
    pub hash: Hash,
}

/// Who asked for a stop, a rejection, an erasure or the like, and when it was recorded.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct WhoAndWhen {
    /// Who asked, or `None` if the runtime acted by itself.
    pub by: Option<Principal>,
    /// When.
    pub at: Timestamp,
}

impl From<&Record> for WhoAndWhen {
    fn from(record: &Record) -> Self {
        Self { by: record.envelope.by.clone(), at: record.envelope.time }
    }
}

impl From<&Record> for EventView {
    fn from(record: &Record) -> Self {
        Self {
            position: record.envelope.position,
            time: record.envelope.time,
            kind: record.event.label().to_owned(),
            by: record.envelope.by.clone(),
            by_key: record
                .envelope
                .by
                .as_ref()
                .and_then(Principal::key)
                .map(|key| key.fingerprint()),
            mission: record.event.mission(),
            fields: EventFields::from(record),
            summary: summary(record),
            hash: record.hash,
        }
    }
}

#[warn(clippy::wildcard_enum_match_arm)]
fn summary(record: &Record) -> String {
    match &record.event {
        Event::WriterStarted(e) => {
            let node = e.node.as_ref().map(|node| format!(", on {node}")).unwrap_or_default();
            format!("epoch {}, version {}{node}", record.envelope.epoch, e.version)
        }
        Event::OperatorAdded(e) => format!("{}, key {}", e.name, e.key.fingerprint()),
        Event::OperatorEndorsed(e) => format!("{}, key {}", e.name, e.key.fingerprint()),
        Event::OwnerBound(e) => format!("{}, key {}", e.agent, e.key.fingerprint()),
        Event::TaskEnrolled(e) => {
            format!("{}, from {} to {}", e.id, e.requester.agent, e.worker.agent)
        }
        Event::MessageReceived(e) => {
            format!("{} {}, in the task at {}", word(&e.kind), e.event_id, e.task)
        }
        Event::MessageDecided(e) => format!(
            "{} of the message at {} {}",
            word(&e.stage),
            e.message,
            if e.approved { "approved" } else { "rejected" }
        ),
        Event::TaskCancelled(e) => format!("the task at {}: {}", e.task, word(&e.cause)),
        Event::TaskAccepted(e) => format!("the task at {}", e.task),
        Event::OperatorRevoked(e) => format!("key {}", e.key.fingerprint()),
        Event::LogRestored(e) => format!("by {}, key {}", e.name, e.key.fingerprint()),
        Event::ContentLost(e) => match e.subject {
            Some(subject) => format!("{}: {}", subject.short(), content_of(&e.positions)),
            None => content_of(&e.positions),
        },
        Event::EventsLost(e) => e.to_string(),
        Event::RequestKeysCarried(e) => format!("{} from beyond the gap", e.keys.len()),
        Event::RevocationCarried(e) => format!("key {}", e.key.fingerprint()),
        Event::ErasureCarried(e) => format!("{}: {}", e.subject.short(), content_of(&e.positions)),
        Event::HistoryPruned(e) => {
            format!("through event {}, key {}", e.through.position, e.signed.key.fingerprint())
        }
        Event::ErasureBegun(e) => content_of(&e.positions),
        Event::AccountEnrolled(e) => format!("{} on the {} adapter", e.account, e.adapter),
        Event::AccountConnected(e) => e.account.to_string(),
        Event::AccountDisconnected(e) => e.account.to_string(),
        Event::CapabilityCertified(e) => format!("{} on {}", e.capability, e.account),
        Event::AccountQuarantined(e) => e.account.to_string(),
        Event::RestObserved(e) => e.account.to_string(),
        Event::ActorEvent(e) => format!("{}/{}", e.kind, e.id),
        Event::ActorSnapshot(e) => format!("{}/{}", e.kind, e.id),
        Event::LaneChosen(e) => e.lane.clone(),
        Event::MissionRelayed(e) => {
            e.session.map(|it| format!("from session {}", it.short())).unwrap_or_default()
        }
        Event::AnswerDelivered(_) => String::new(),
        Event::FailureStepsNamed(e) => format!("from step {}", e.first),
        Event::ServiceLeftUp(e) => format!("turn {}", e.turn),
        Event::AccountReconciled(e) => format!("{}: {}", e.account, word(&e.finding)),
        Event::GrantIssued(e) => {
            let allowed: Vec<&str> = e.capabilities.iter().map(|name| name.as_str()).collect();
            let (grant, allowed) = (e.grant.short(), allowed.join(", "));
            format!("grant {grant}: {allowed} on {} until {}", e.account, e.expires)
        }
        Event::GrantRevoked(e) => format!("grant {}", e.grant.short()),
        Event::GrantExpired(e) => format!("grant {}", e.grant.short()),
        Event::MissionProposed(e) => format!("on {}, digest {:.12}", e.terms.account, e.digest),
        Event::MissionApproved(e) => {
            format!("under grant {}, key {}", e.approval.grant.short(), e.signed.key.fingerprint())
        }
        Event::MissionSigned(e) => {
            format!("under grant {}, key {}", e.approval.grant.short(), e.signed.key.fingerprint())
        }
        Event::MissionCovered(e) => format!(
            "under grant {}, by standing approval {}",
            e.approval.grant.short(),
            e.standing.short()
        ),
        Event::StandingApproved(e) => format!(
            "standing approval {} on {}, key {}",
            e.terms.standing.short(),
            e.terms.account,
            e.signed.key.fingerprint()
        ),
        Event::StandingSpent(e) => format!("standing approval {}", e.standing.short()),
        Event::StandingRevoked(e) => format!("standing approval {}", e.standing.short()),
        Event::RoleAssigned(e) => format!("key {}: {}", e.key.fingerprint(), e.role),
        Event::TokenIssued(e) => format!(
            "token {:.10} of {}, held by {} until {}",
            e.token, e.agent, e.holder, e.expires
        ),
        Event::TokenRevoked(e) => format!("token {:.10}", e.token),
        Event::MissionStarted(e) => format!("on {}", e.account),
        Event::TurnIntended(e) => match &e.action.program {
            Some(program) => format!("turn {}: {} {program}", e.turn, e.action.capability),
            None => format!("turn {}: {}", e.turn, e.action.capability),
        },
        Event::TurnEnded(e) => format!("turn {}: {}", e.turn, word(&e.outcome)),
        Event::MissionEnded(e) => match e.stop {
            None => word(&e.ending),
            Some(stop) => {
                let known =
                    if stop.cessation == Cessation::Unknown { "unknown" } else { "verified" };
                format!("{} ({}), cessation {known}", word(&e.ending), word(&stop.cause))
            }
        },
        Event::StepScreened(e) => {
            let step = e.turn.map_or("a step".into(), |turn| format!("turn {turn}"));
            let found = e.screening.findings.iter().map(|code| format!(", {code}"));
            format!(
                "{step} on {}: {}{}",
                e.account,
                word(&e.screening.verdict),
                found.collect::<String>()
            )
        }
        Event::ResearchOpened(e) => format!("research {}", e.research.short()),
        Event::ReadBegun(e) => format!(
            "research {}, read {}: {} under grant {}",
            e.research.short(),
            e.read,
            e.account,
            e.grant.short()
        ),
        Event::ReadEnded(e) => {
            let coverage = e.coverage.map_or("failed".into(), |coverage| word(&coverage));
            format!("research {}, read {}: {coverage}", e.research.short(), e.read)
        }
        Event::CalculationBegun(e) => {
            format!("research {}, calculation {}", e.research.short(), e.calculation)
        }
        Event::CalculationEnded(e) => format!(
            "research {}, calculation {}: {}",
            e.research.short(),
            e.calculation,
            word(&e.outcome)
        ),
        Event::ResearchReported(e) => format!("research {}", e.research.short()),
        Event::ResearchErasureBegun(e) => {
            format!("research {}: {}", e.research.short(), content_of(&e.positions))
        }
        Event::ResearchErasureFinished(e) => format!("research {}", e.research.short()),
        Event::PolicyApproved(e) => format!("for {}, key {}", e.agent, e.signed.key.fingerprint()),
        Event::ToolCalled(e) => {
            format!("call {} of {} by {}: {}", e.call.short(), e.tool, e.agent, word(&e.decision))
        }
        Event::ToolCallApproved(e) => {
            format!("call {}, key {}", e.call.short(), e.signed.key.fingerprint())
        }
        Event::ToolCallRejected(e) => format!("call {}", e.call.short()),
        Event::ToolCallReleased(e) => format!("call {}", e.call.short()),
        Event::ToolCallReported(e) => format!("call {}: {}", e.call.short(), word(&e.outcome)),
        Event::SessionBegan(e) => format!("session {} of {}", e.session.short(), e.agent),
        Event::SessionEnded(e) => format!("session {}: {}", e.session.short(), word(&e.outcome)),
        Event::SessionSettled(e) => match e.decision {
            Some(signed) => {
                format!("session {}, key {}", e.session.short(), signed.key.fingerprint())
            }
            None if record.envelope.by.is_none() => {
                format!("session {}, by the end of its cell", e.session.short())
            }
            None => format!("session {}, by its launcher's report", e.session.short()),
        },
        Event::SessionConfined(e) => {
            format!("session {}, under process {}", e.session.short(), e.first.pid)
        }
        Event::SnapshotTaken(e) => format!(
            "session {}, {}: {:.10}",
            e.session.short(),
            word(&e.moment),
            e.digest.to_string()
        ),
        Event::ToolCallOutward(e) => e.call.short(),
        Event::ToolCallAltered(e) => e.call.short(),
        Event::ToolCallAttributed(e) => {
            format!("call {} in session {}", e.call.short(), e.session.short())
        }
        Event::WorkStopRequested(e) => e.subject.short(),
        Event::WorkErasureBegun(e) => {
            format!("{}: {}", e.subject.short(), content_of(&e.positions))
        }
        Event::WorkErasureFinished(e) => e.subject.short(),
        Event::RequestRefused(e) => format!("{}: {}", e.call, e.code),
        Event::RefusalRepeated(e) => format!("the refusal at {}, {} more", e.refusal, e.count),
        Event::MissionRejected(_)
        | Event::ShutdownRequested(_)
        | Event::LeaseTaken(_)
        | Event::MissionSuspended(_)
        | Event::StopRequested(_)
        | Event::StopSettled(_)
        | Event::ErasureFinished(_)
        | Event::DispatchStopped(_)
        | Event::DispatchResumed(_) => String::new(),
        _ => unreachable!("every event has an arm"),
    }
}

fn content_of(events: &[Position]) -> String {
    format!("the content of {} event{}", events.len(), if events.len() == 1 { "" } else { "s" })
}
