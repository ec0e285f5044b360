//! Every kind of event.
//!
//! Each struct is frozen together with its kind number and version: a change needs a new struct with the next version,
//! and a conversion from the old one when it is read.

mod account;
mod authority;
mod erasure;
mod gateway;
mod host;
mod refusal;
mod research;
mod retention;
mod run;
mod runbook;
mod salvage;
mod screening;
mod standing;
mod stop;
mod task;
mod team;
mod tools;

pub use account::*;
pub use authority::*;
pub use erasure::*;
pub use gateway::*;
pub use host::*;
pub use refusal::*;
pub use research::*;
pub use retention::*;
pub use run::*;
pub use runbook::*;
pub use salvage::*;
pub use screening::*;
pub use standing::*;
pub use stop::*;
pub use task::*;
pub use team::*;
pub use tools::*;

use crate::codec::{self, DecodeError};
use crate::{ActorId, Approval, Mark, MissionId, Name, Position, ResearchId, Stream, Subject};

macro_rules! events {
    ($($number:literal $version:literal $label:literal $name:ident |$event:pat_param| $stream:expr;)*) => {
        /// One fact in the log.
        #[derive(Debug, Clone, PartialEq, Eq)]
        #[allow(clippy::large_enum_variant, reason = "events are short-lived, and boxes cost more")]
        #[non_exhaustive]
        pub enum Event {
            $(#[doc = concat!("See [`", stringify!($name), "`].")] $name($name),)*
        }

        $(impl From<$name> for Event {
            fn from(event: $name) -> Self {
                Self::$name(event)
            }
        })*

        impl Event {
            /// The label of every kind.
            pub const LABELS: &[&str] = &[$($label),*];

            /// The kind's name as JSON and people see it.
            pub fn label(&self) -> &'static str {
                match self { $(Self::$name(_) => $label,)* }
            }

            /// The stream that the event belongs to.
            pub fn stream(&self) -> Stream {
                match self { $(Self::$name($event) => $stream,)* }
            }

            /// Appends the encoded event and returns its kind number and version.
            pub(crate) fn encode_into(&self, bytes: &mut Vec<u8>) -> (u16, u16) {
                match self {$(Self::$name(event) => {
                    codec::encode_into(bytes, event);
                    ($number, $version)
                })*}
            }

            pub(crate) fn decode(kind: u16, version: u16, bytes: &[u8]) -> Result<Self, DecodeError> {
                match (kind, version) {
                    $(($number, $version) => codec::decode(bytes).map(Self::$name),)*
                    _ => Err(DecodeError::UnknownKind { kind, version }),
                }
            }
        }
    };
}

events! {
    1 1 "writer-started" WriterStarted |_| Stream::Writer;
    2 1 "operator-added" OperatorAdded |_| Stream::Operators;
    3 1 "operator-endorsed" OperatorEndorsed |_| Stream::Operators;
    4 1 "operator-revoked" OperatorRevoked |_| Stream::Operators;
    5 1 "log-restored" LogRestored |_| Stream::Operators;
    10 1 "account-enrolled" AccountEnrolled |e| Stream::Account(e.account.clone());
    11 1 "account-connected" AccountConnected |e| Stream::Account(e.account.clone());
    12 1 "account-disconnected" AccountDisconnected |e| Stream::Account(e.account.clone());
    13 1 "capability-certified" CapabilityCertified |e| Stream::Account(e.account.clone());
    14 1 "account-quarantined" AccountQuarantined |e| Stream::Account(e.account.clone());
    15 1 "account-reconciled" AccountReconciled |e| Stream::Account(e.account.clone());
    20 1 "grant-issued" GrantIssued |e| Stream::Grant(e.grant);
    21 1 "grant-revoked" GrantRevoked |e| Stream::Grant(e.grant);
    22 1 "grant-expired" GrantExpired |e| Stream::Grant(e.grant);
    30 1 "mission-proposed" MissionProposed |e| Stream::Mission(e.terms.mission);
    31 1 "mission-approved" MissionApproved |e| Stream::Mission(e.mission);
    32 1 "mission-rejected" MissionRejected |e| Stream::Mission(e.mission);
    40 1 "mission-started" MissionStarted |e| Stream::Run(e.mission);
    41 1 "lease-taken" LeaseTaken |e| Stream::Run(e.mission);
    42 1 "turn-intended" TurnIntended |e| Stream::Run(e.mission);
    43 1 "turn-ended" TurnEnded |e| Stream::Run(e.mission);
    44 1 "mission-suspended" MissionSuspended |e| Stream::Run(e.mission);
    45 1 "mission-ended" MissionEnded |e| Stream::Run(e.mission);
    50 1 "stop-requested" StopRequested |e| Stream::Stop(e.mission);
    51 1 "stop-settled" StopSettled |e| Stream::Stop(e.mission);
    52 1 "dispatch-stopped" DispatchStopped |_| Stream::Dispatch;
    53 1 "dispatch-resumed" DispatchResumed |_| Stream::Dispatch;
    60 1 "erasure-begun" ErasureBegun |e| Stream::Erasure(e.mission);
    61 1 "erasure-finished" ErasureFinished |e| Stream::Erasure(e.mission);
    70 1 "step-screened" StepScreened |_| Stream::Screenings;
    80 1 "research-opened" ResearchOpened |e| Stream::Research(e.research);
    81 1 "read-begun" ReadBegun |e| Stream::Research(e.research);
    82 1 "read-ended" ReadEnded |e| Stream::Research(e.research);
    83 1 "calculation-begun" CalculationBegun |e| Stream::Research(e.research);
    84 1 "calculation-ended" CalculationEnded |e| Stream::Research(e.research);
    85 1 "research-reported" ResearchReported |e| Stream::Research(e.research);
    86 1 "research-erasure-begun" ResearchErasureBegun |e| Stream::Research(e.research);
    87 1 "research-erasure-finished" ResearchErasureFinished |e| Stream::Research(e.research);
    90 1 "policy-approved" PolicyApproved |e| Stream::Policy(e.agent.clone());
    91 1 "tool-called" ToolCalled |e| Stream::ToolCall(e.call);
    92 1 "tool-call-approved" ToolCallApproved |e| Stream::ToolCall(e.call);
    93 1 "tool-call-rejected" ToolCallRejected |e| Stream::ToolCall(e.call);
    94 1 "tool-call-released" ToolCallReleased |e| Stream::ToolCall(e.call);
    95 1 "tool-call-reported" ToolCallReported |e| Stream::ToolCall(e.call);
    96 1 "session-began" SessionBegan |e| Stream::Session(e.session);
    97 1 "session-ended" SessionEnded |e| Stream::Session(e.session);
    100 1 "owner-bound" OwnerBound |_| Stream::Tasks;
    101 1 "task-enrolled" TaskEnrolled |_| Stream::Tasks;
    102 1 "message-received" MessageReceived |_| Stream::Tasks;
    103 1 "message-decided" MessageDecided |_| Stream::Tasks;
    104 1 "task-cancelled" TaskCancelled |_| Stream::Tasks;
    105 1 "task-accepted" TaskAccepted |_| Stream::Tasks;
    110 1 "work-stop-requested" WorkStopRequested |e| e.subject.stream();
    111 1 "work-erasure-begun" WorkErasureBegun |e| e.subject.stream();
    112 1 "work-erasure-finished" WorkErasureFinished |e| e.subject.stream();
    113 1 "tool-call-attributed" ToolCallAttributed |e| Stream::ToolCall(e.call);
    114 1 "shutdown-requested" ShutdownRequested |_| Stream::Writer;
    115 1 "request-refused" RequestRefused |_| Stream::Screenings;
    116 1 "refusal-repeated" RefusalRepeated |_| Stream::Screenings;
    120 1 "session-settled" SessionSettled |e| Stream::Session(e.session);
    130 1 "content-lost" ContentLost |_| Stream::Writer;
    131 1 "events-lost" EventsLost |_| Stream::Writer;
    132 1 "request-keys-carried" RequestKeysCarried |_| Stream::Writer;
    133 1 "revocation-carried" RevocationCarried |_| Stream::Operators;
    134 1 "erasure-carried" ErasureCarried |_| Stream::Writer;
    140 1 "tool-call-outward" ToolCallOutward |e| Stream::ToolCall(e.call);
    141 1 "tool-call-altered" ToolCallAltered |e| Stream::ToolCall(e.call);
    150 1 "session-confined" SessionConfined |e| Stream::Session(e.session);
    151 1 "snapshot-taken" SnapshotTaken |e| Stream::Session(e.session);
    160 1 "role-assigned" RoleAssigned |_| Stream::Operators;
    161 1 "token-issued" TokenIssued |_| Stream::Operators;
    162 1 "token-revoked" TokenRevoked |_| Stream::Operators;
    163 1 "mission-signed" MissionSigned |e| Stream::Mission(e.mission);
    170 1 "standing-approved" StandingApproved |e| Stream::Grant(e.terms.standing);
    171 1 "standing-spent" StandingSpent |e| Stream::Grant(e.standing);
    172 1 "standing-revoked" StandingRevoked |e| Stream::Grant(e.standing);
    173 1 "mission-covered" MissionCovered |e| Stream::Mission(e.mission);
    180 1 "lane-chosen" LaneChosen |e| Stream::Run(e.mission);
    181 1 "rest-observed" RestObserved |e| Stream::Account(e.account.clone());
    190 1 "actor-event" ActorEvent |e| Subject::Actor(ActorId::of(&e.kind, &e.id)).stream();
    191 1 "actor-snapshot" ActorSnapshot |e| Subject::Actor(ActorId::of(&e.kind, &e.id)).stream();
    195 1 "mission-relayed" MissionRelayed |_| Stream::Screenings;
    196 1 "answer-delivered" AnswerDelivered |_| Stream::Screenings;
    197 1 "failure-steps-named" FailureStepsNamed |e| Stream::Mission(e.mission);
    198 1 "service-left-up" ServiceLeftUp |e| Stream::Run(e.mission);
    210 1 "history-pruned" HistoryPruned |_| Stream::Screenings;
}

impl Event {
    /// Whether the event opens or closes its stream for recovery. Unfinished erasures are tracked apart, by subject.
    #[doc(hidden)]
    pub fn mark(&self) -> Option<Mark> {
        match self {
            Self::GrantIssued(GrantIssued { account, mission: None, .. })
            | Self::MissionStarted(MissionStarted { account, .. })
            | Self::StopRequested(StopRequested { account, .. }) => {
                Some(Mark::Open(account.clone()))
            }
            Self::SessionBegan(began) => Some(Mark::Open(began.agent.clone())),
            // A research turn has no account of its own.
            Self::CalculationBegun(_) => Some(Mark::Open(Name::literal(RESEARCH))),
            Self::GrantRevoked(_)
            | Self::CalculationEnded(_)
            | Self::SessionEnded(_)
            | Self::GrantExpired(_)
            | Self::MissionSuspended(_)
            | Self::MissionEnded(_)
            | Self::StopSettled(_) => Some(Mark::Close),
            _ => None,
        }
    }

    /// The work that the event is about, if there is any. A task is known by the `position` of its enrolment.
    pub fn subject(&self, position: Position) -> Option<Subject> {
        Some(match self {
            Self::TaskEnrolled(_) => Subject::Task(position),
            Self::ActorEvent(ActorEvent { kind, id, .. })
            | Self::ActorSnapshot(ActorSnapshot { kind, id, .. }) => {
                Subject::Actor(ActorId::of(kind, id))
            }
            Self::MessageReceived(MessageReceived { task, .. })
            | Self::MessageDecided(MessageDecided { task, .. })
            | Self::TaskCancelled(TaskCancelled { task, .. })
            | Self::TaskAccepted(TaskAccepted { task, .. }) => Subject::Task(*task),
            Self::WorkStopRequested(WorkStopRequested { subject })
            | Self::WorkErasureBegun(WorkErasureBegun { subject, .. })
            | Self::WorkErasureFinished(WorkErasureFinished { subject }) => *subject,
            _ => match self.stream() {
                Stream::Research(research) => Subject::Research(research),
                Stream::ToolCall(call) => Subject::ToolCall(call),
                Stream::Session(session) => Subject::Session(session),
                _ => Subject::Mission(self.mission()?),
            },
        })
    }

    /// If the event begins an erasure: whose content is to go, and from which events.
    pub fn erasure_begun(&self) -> Option<(Subject, &[Position])> {
        match self {
            Self::ErasureBegun(it) => Some((Subject::Mission(it.mission), &it.positions)),
            Self::ResearchErasureBegun(it) => Some((Subject::Research(it.research), &it.positions)),
            Self::WorkErasureBegun(it) => Some((it.subject, &it.positions)),
            _ => None,
        }
    }

    /// If the event finishes an erasure: whose content has gone.
    pub fn erasure_finished(&self) -> Option<Subject> {
        match self {
            Self::ErasureFinished(it) => Some(Subject::Mission(it.mission)),
            Self::ResearchErasureFinished(it) => Some(Subject::Research(it.research)),
            Self::WorkErasureFinished(it) => Some(it.subject),
            _ => None,
        }
    }

    /// If the event lets a mission run, by a signature or by a standing approval: what was approved.
    pub fn approval(&self) -> Option<Approval> {
        match self {
            Self::MissionApproved(MissionApproved { approval, .. })
            | Self::MissionCovered(MissionCovered { approval, .. }) => Some(*approval),
            _ => None,
        }
    }

    /// The research turn that the event belongs to, if it belongs to one.
    pub fn research(&self) -> Option<ResearchId> {
        match self.stream() {
            Stream::Research(research) => Some(research),
            _ => None,
        }
    }

    /// The mission that the event is about, if there is one.
    pub fn mission(&self) -> Option<MissionId> {
        match (self, self.stream()) {
            (
                _,
                Stream::Mission(mission)
                | Stream::Run(mission)
                | Stream::Stop(mission)
                | Stream::Erasure(mission),
            ) => Some(mission),
            (Self::AccountQuarantined(event), _) => event.mission.if_any(),
            (Self::AccountReconciled(event), _) => event.mission.if_any(),
            (Self::RestObserved(event), _) => Some(event.mission),
            (Self::GrantIssued(event), _) => event.mission,
            (Self::StepScreened(event), _) => event.mission,
            (Self::StandingSpent(event), _) => Some(event.mission),
            (Self::MissionRelayed(event), _) => Some(event.mission),
            (Self::AnswerDelivered(event), _) => Some(event.mission),
            _ => None,
        }
    }
}
