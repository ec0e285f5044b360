//! The one table of calls. Everything that the runtime or the daemon needs to know about a call is in its row.
//!
//! | Property | The call |
//! |---|---|
//! | `AGENT`, `OWNER` | May be made by an agent, or by an owner. An operator may make any |
//! | `URGENT` | Goes past the limit on requests at work |
//! | `CROWD` | Is served even when the socket has all the connections that it takes |
//! | `READ` | Changes nothing. A large reply can be refused as busy, and a refusal is recorded only if the caller may not make the call |
//! | `STANDBY` | Needs no actor, so a standby answers it |
//! | `ANY_ROLE`, `APPROVER` | May be made with any role, or by an approver on the account that it names. Without either, a call that changes something is an administrator's |
//! | `JOIN`, `LOCAL` | May be made with an invitation; is refused over the network |

use checkrein_events::event::StandingTerms;
use checkrein_events::{Code, Error, Result};
use checkrein_projections::Page;
use checkrein_projections::view::{
    AccountView, Activity, AnyReceipt, CalculationView, EventView, GrantView, MissionView, Notice,
    PolicyView, QuarantineView, ReadView, ReceiptView, ReconciliationView, RefusedRequest,
    ResearchView, SessionTally, SessionView, StandingView, Story, TokenView, ToolCallState,
    ToolCallView,
};
use futures_util::future::{BoxFuture, LocalBoxFuture, ready};
use serde_json::value::RawValue;

use super::queue::Handle;
use super::*;

/// Who may make a call besides administrators, and how it is treated.
#[derive(Debug, Clone, Copy, Default)]
#[doc(hidden)]
pub struct Properties(u16);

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

    /// An operator of any role may make it, as they may any that is [`READ`](Self::READ).
    pub const ANY_ROLE: Self = Self(1 << 6);
    /// An approver may make it. The call itself checks the account.
    pub const APPROVER: Self = Self(1 << 7);
    /// The holder of an invitation may make it.
    pub const JOIN: Self = Self(1 << 8);
    /// It speaks of processes on the daemon's machine, so it is not served over the network.
    pub const LOCAL: Self = Self(1 << 9);

    /// Whether an operator of any role may make it.
    pub const fn is_for_any_role(self) -> bool {
        self.has(Self::READ) || self.has(Self::ANY_ROLE)
    }

    /// Whether `property` is among these.
    pub const fn has(self, property: Self) -> bool {
        self.0 & property.0 != 0
    }
}

/// One row of the table, for describing the API.
#[cfg(feature = "schema")]
#[doc(hidden)]
pub struct CallSchema {
    /// The call's name.
    pub name: &'static str,
    /// Who may make it.
    pub properties: Properties,
    /// Its request.
    pub request: schemars::Schema,
    /// Its reply.
    pub reply: schemars::Schema,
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

        /// Every call, with the schemas that `generator` makes of its request and its reply.
        #[cfg(feature = "schema")]
        #[doc(hidden)]
        pub fn call_schemas(generator: &mut schemars::SchemaGenerator) -> Vec<CallSchema> {
            vec![$(CallSchema {
                name: $name,
                properties: $call::PROPERTIES,
                request: generator.subschema_for::<$call>(),
                reply: generator.subschema_for::<$reply>(),
            }),*]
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
    "reconcile" [APPROVER] Reconcile -> ReconciliationView;
    "look-up" [APPROVER] LookUp -> Option<ReconciliationView>;
    "grant" [] IssueGrant -> GrantView;
    "revoke" [URGENT CROWD] Revoke -> Stopped;
    "operators" [URGENT READ STANDBY JOIN] ListOperators -> Operators;
    "add-operator" [] AddOperator -> Operators;
    "revoke-operator" [URGENT] RevokeOperator -> Operators;
    "rotate-operator" [URGENT ANY_ROLE JOIN] RotateOperator -> Operators;
    "assign-role" [URGENT] AssignRole -> Operators;
    "issue-token" [] IssueToken -> TokenView;
    "revoke-token" [URGENT CROWD] RevokeToken -> TokenView;
    "tokens" [READ STANDBY] ListTokens -> Vec<TokenView>;
    "draft-standing" [READ] DraftStanding -> StandingTerms;
    "add-standing" [APPROVER] AddStanding -> StandingView, AddStanding::check_signature;
    "revoke-standing" [APPROVER URGENT CROWD] RevokeStanding -> Stopped;
    "standing" [AGENT READ STANDBY] ListStanding -> Page<StandingView>;
    "propose" [AGENT APPROVER] Propose -> Reviewed;
    "dry-run" [AGENT READ] DryRun -> Checked;
    "draft-remaining" [AGENT READ] DraftRemaining -> Remaining;
    "review" [AGENT READ STANDBY] Review -> Reviewed;
    "review-any" [AGENT STANDBY ANY_ROLE] ReviewAny -> Approvable;
    "await-decision" [AGENT READ] AwaitDecision -> MissionView;
    "approve" [APPROVER] Approve -> MissionView, Approve::check_signature;
    "approve-and-start" [APPROVER] ApproveAndStart -> MissionView, ApproveAndStart::check_signature;
    "reject" [APPROVER] Reject -> MissionView;
    "start" [AGENT APPROVER] Start -> MissionView;
    "step" [AGENT APPROVER] Step -> ReceiptView;
    "finish" [AGENT APPROVER] Finish -> MissionView;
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
    "cancel-task" [AGENT OWNER URGENT CROWD ANY_ROLE] CancelTask -> TaskView;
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
    "approve-tool-call" [APPROVER] ApproveToolCall -> ToolCallView;
    "reject-tool-call" [URGENT APPROVER] RejectToolCall -> ToolCallView;
    "tool-calls" [AGENT READ STANDBY] ListToolCalls -> Page<ToolCallView>;
    "relay" [AGENT] Relay -> Relayed;
    "answer-delivered" [AGENT] AnswerDelivered -> ();
    "gateway-tools" [AGENT READ] ListTools -> serde_json::Value;
    "gateways" [READ LOCAL] ListGateways -> Vec<GatewayAccount>;
    "supervise" [AGENT LOCAL] Supervise -> SessionView;
    "end-session" [AGENT URGENT CROWD LOCAL] EndSession -> bool;
    "continue-session" [AGENT URGENT CROWD LOCAL] ContinueSession -> bool;
    "confine-session" [AGENT LOCAL] ConfineSession -> ();
    "note-snapshot" [AGENT LOCAL] NoteSnapshot -> ();
    "settle-session" [] SettleSession -> SessionView;
    "sessions" [AGENT READ STANDBY] ListSessions -> Page<SessionView>;
    "session-tally" [AGENT READ STANDBY] TallySession -> SessionTally;
    "stop" [AGENT URGENT CROWD ANY_ROLE] Stop -> Stopped;
    "stop-all" [URGENT CROWD ANY_ROLE] StopAll -> Stopped;
    "resume" [] Resume -> StatusView;
    "erase" [] Erase -> Erased;
    "erase-by-age" [] EraseByAge -> ErasedByAge;
    "draft-pruning" [] DraftPruning -> PruningView;
    "prune" [] Prune -> PruningView;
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
    "activity" [READ STANDBY] ListActivity -> Page<Activity>;
    "agents" [READ STANDBY] ListAgents -> Vec<checkrein_events::Name>;
    "adapters" [READ STANDBY] ListAdapters -> Vec<AdapterView>;
    "output" [AGENT READ STANDBY] ReadOutput -> Option<OutputSoFar>;
    "last-stop-all" [READ STANDBY] ShowStopAll -> Option<StopAllView>;
    "grants" [AGENT READ STANDBY] ListGrants -> Page<GrantView>;
    "quarantine" [AGENT READ STANDBY] ListQuarantine -> Page<QuarantineView>;
    "accounts" [READ STANDBY] ListAccounts -> Page<AccountView>;
    "notices" [READ STANDBY] ListNotices -> Vec<Notice>;
    "log" [READ STANDBY] ReadLog -> Vec<EventView>;
    "kept-log" [READ STANDBY] ReadKept -> Vec<EventView>;
    "entries" [READ STANDBY] ReadEntries -> Vec<StoredEntry>;
    "audit" [READ STANDBY] Audit -> checkrein_replay::Audit;
}
