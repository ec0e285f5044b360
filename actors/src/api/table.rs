//! The one table of calls. Everything that the runtime or the daemon needs to know about a call is in its row.

use checkrein_events::{Code, Error, Result};
use checkrein_projections::Page;
use checkrein_projections::view::{
    AccountView, AnyReceipt, CalculationView, EventView, GrantView, MissionView, PolicyView,
    QuarantineView, ReadView, ReceiptView, ReconciliationView, RefusedRequest, ResearchView,
    SessionTally, SessionView, Story, ToolCallState, ToolCallView,
};
use futures_util::future::{BoxFuture, LocalBoxFuture, ready};
use serde_json::value::RawValue;

use super::queue::Handle;
use super::*;

/// Who may make a call besides operators, and how it is treated.
#[derive(Debug, Clone, Copy, Default)]
pub struct Properties(u8);

impl Properties {
    /// An agent may make it.
    pub const AGENT: Self = Self(1);
    /// An owner may make it.
    pub const OWNER: Self = Self(1 << 1);
    /// It goes past the limit on requests at work.
    pub const URGENT: Self = Self(1 << 2);
    /// The daemon serves it even when its socket has all the connections that it takes.
    pub const CROWD: Self = Self(1 << 3);
    /// It changes nothing. So a large reply can be refused as busy, and its own refusals are not recorded.
    pub const READ: Self = Self(1 << 4);
    /// It needs no actor, so a node answers it whether or not that is the writer.
    pub const STANDBY: Self = Self(1 << 5);

    /// Whether `property` is among these.
    pub const fn has(self, property: Self) -> bool {
        self.0 & property.0 != 0
    }
}

macro_rules! calls {
    ($($name:literal [$($property:ident)*] $call:ident -> $reply:ty $(, $vet:path)?;)*) => {
        $(impl Call for $call {
            type Reply = $reply;
            const NAME: &'static str = $name;
            const PROPERTIES: Properties = Properties(0 $(| Properties::$property.0)*);

            $(fn vet(&self) -> Result<()> {
                $vet(self)
            })?

            fn perform(self, cx: &Cx) -> LocalBoxFuture<'_, Result<$reply>> {
                Box::pin(self.run(cx))
            }
        }
        $(calls!(@mark $property $call);)*)*

        impl Properties {
            /// Those of the call that has this name on the socket. An unknown name has none.
            pub fn of(call: &str) -> Self {
                match call {
                    $($name => $call::PROPERTIES,)*
                    _ => Self::default(),
                }
            }
        }

        impl Handle {
            /// The future is boxed so that every call's JSON is compiled here, once, and not in each crate that awaits it.
            pub(super) fn call_json<'a>(&'a self, name: &str, request: &'a RawValue, options: Options) -> BoxFuture<'a, Result<Box<RawValue>>> {
                match name {
                    $($name => Box::pin(self.call_as::<$call>(request, options)),)*
                    _ => Box::pin(ready(Err(Error::not_one_of(Code::UnknownCall.text(), "call", name, [$($name),*])))),
                }
            }
        }
    };
    (@mark AGENT $call:ident) => { impl AgentCall for $call {} };
    (@mark OWNER $call:ident) => { impl OwnerCall for $call {} };
    (@mark $other:ident $call:ident) => {};
}

// Each row has the name on the socket, the properties, the request, the reply, and any check that needs no state.
calls! {
    "enroll" [] Enroll -> AccountView;
    "connect" [] Connect -> AccountView;
    "disconnect" [] Disconnect -> AccountView;
    "certify" [] Certify -> AccountView;
    "reconcile" [] Reconcile -> ReconciliationView;
    "grant" [] IssueGrant -> GrantView;
    "revoke" [URGENT CROWD] Revoke -> Stopped;
    "operators" [URGENT READ STANDBY] ListOperators -> Operators;
    "add-operator" [] AddOperator -> Operators;
    "revoke-operator" [URGENT] RevokeOperator -> Operators;
    "rotate-operator" [URGENT] RotateOperator -> Operators;
    "propose" [AGENT] Propose -> Reviewed;
    "dry-run" [AGENT READ] DryRun -> Checked;
    "review" [AGENT READ STANDBY] Review -> Reviewed;
    "review-any" [AGENT STANDBY] ReviewAny -> Approvable;
    "approve" [] Approve -> MissionView, Approve::check_signature;
    "approve-and-start" [] ApproveAndStart -> MissionView, ApproveAndStart::check_signature;
    "reject" [] Reject -> MissionView;
    "start" [AGENT] Start -> MissionView;
    "step" [AGENT] Step -> ReceiptView;
    "finish" [AGENT] Finish -> MissionView;
    "wait" [AGENT READ] Wait -> MissionView;
    "open-research" [AGENT] OpenResearch -> ResearchView;
    "read" [AGENT] Read -> ReadView;
    "compute" [AGENT] Compute -> CalculationView;
    "report" [AGENT] Report -> ResearchView;
    "research" [AGENT READ STANDBY] ListResearch -> Page<ResearchView>;
    "pose-question" [] PoseQuestion -> Reviewed;
    "answer-question" [] AnswerQuestion -> Answer, AnswerQuestion::check_signature;
    "answers" [READ STANDBY] ListAnswers -> Page<Answer>;
    "bind-owner" [URGENT] BindOwner -> Vec<OwnerView>;
    "enroll-and-bind" [URGENT] EnrollAndBind -> Bound;
    "owners" [READ STANDBY] ListOwners -> Vec<OwnerView>;
    "delegate" [AGENT OWNER] Delegate -> TaskView;
    "send-message" [AGENT OWNER] SendMessage -> Received;
    "say" [AGENT OWNER] Say -> Received;
    "decide-message" [OWNER] DecideMessage -> TaskView;
    "accept-task" [OWNER] AcceptTask -> TaskView;
    "settle-task" [OWNER] SettleTask -> TaskView;
    "cancel-task" [AGENT OWNER URGENT CROWD] CancelTask -> TaskView;
    "task" [AGENT OWNER READ STANDBY] ShowTask -> TaskView;
    "tasks" [AGENT OWNER READ STANDBY] ListTasks -> Page<TaskView>;
    "inbox" [AGENT READ] ReadInbox -> Inbox;
    "approve-policy" [URGENT] ApprovePolicy -> PolicyView;
    "policy" [AGENT READ STANDBY] ShowPolicy -> Option<PolicyView>;
    "check-tool" [AGENT] CheckTool -> ToolCallView;
    "report-tool" [AGENT] ReportTool -> ToolCallView;
    "protected-paths" [AGENT READ] ListProtectedPaths -> Vec<String>;
    "gate-tool" [AGENT] GateTool -> ToolCallView;
    "await-tool-call" [AGENT READ] AwaitToolCall -> ToolCallState;
    "close-tool" [AGENT] CloseTool -> ToolCallView;
    "approve-tool-call" [] ApproveToolCall -> ToolCallView;
    "reject-tool-call" [URGENT] RejectToolCall -> ToolCallView;
    "tool-calls" [AGENT READ STANDBY] ListToolCalls -> Page<ToolCallView>;
    "supervise" [AGENT] Supervise -> SessionView;
    "end-session" [AGENT URGENT CROWD] EndSession -> bool;
    "continue-session" [AGENT URGENT CROWD] ContinueSession -> bool;
    "confine-session" [AGENT] ConfineSession -> ();
    "note-snapshot" [AGENT] NoteSnapshot -> ();
    "settle-session" [] SettleSession -> SessionView;
    "sessions" [AGENT READ STANDBY] ListSessions -> Page<SessionView>;
    "session-tally" [AGENT READ STANDBY] TallySession -> SessionTally;
    "stop" [AGENT URGENT CROWD] Stop -> Stopped;
    "stop-all" [URGENT CROWD] StopAll -> Stopped;
    "resume" [] Resume -> StatusView;
    "erase" [] Erase -> Erased;
    "status" [AGENT URGENT CROWD READ STANDBY] Status -> StatusView;
    "tree" [URGENT READ] Tree -> Vec<ActorView>;
    "inspect" [READ] Inspect -> Inspected;
    "actor-log" [READ] ReadActorLog -> Vec<EventView>;
    "restart" [] RestartActor -> ActorView;
    "show" [AGENT READ STANDBY] Show -> Shown;
    "why" [AGENT READ STANDBY] Why -> Story;
    "explain" [AGENT READ STANDBY] Explain -> Explanation;
    "prove" [READ STANDBY] Prove -> checkrein_replay::DraftProof;
    "missions" [AGENT READ STANDBY] ListMissions -> Page<MissionView>;
    "receipts" [AGENT READ STANDBY] ListReceipts -> Page<ReceiptView>;
    "every-receipt" [AGENT READ STANDBY] ListEveryReceipt -> Page<AnyReceipt>;
    "refusals" [READ STANDBY] ListRefusals -> Page<RefusedRequest>;
    "grants" [AGENT READ STANDBY] ListGrants -> Page<GrantView>;
    "quarantine" [AGENT READ STANDBY] ListQuarantine -> Page<QuarantineView>;
    "accounts" [READ STANDBY] ListAccounts -> Page<AccountView>;
    "log" [READ STANDBY] ReadLog -> Vec<EventView>;
    "entries" [READ STANDBY] ReadEntries -> Vec<StoredEntry>;
    "audit" [READ STANDBY] Audit -> checkrein_replay::Audit;
}
