//! The one typed API. Every surface is a client of it, so each rule is written once.
//!
//! A request is a struct that implements [`Call`]. An [`Operator`] can make any, and an [`Agent`] only those that
//! implement [`AgentCall`]. Wherever a request takes an id as text, any unique prefix will do.

mod access;
mod accounts;
mod assistant;
mod context;
mod entries;
mod erasure;
mod gateway;
mod grants;
mod handles;
mod host;
mod notices;
mod operators;
mod policies;
mod proposals;
mod queue;
mod reads;
mod records;
mod research;
mod retention;
mod running;
mod sessions;
mod standing;
mod stops;
mod table;
mod tasks;
mod tokens;
mod tools;
mod tree;
mod watching;

pub use crate::gateway::{GatewayAccount, Relayed};
pub use accounts::{Certify, Connect, Credentials, Disconnect, Enroll, LookUp, Reconcile};
pub use assistant::{AnswerQuestion, ListAnswers, PoseQuestion};
use checkrein_adapters::Secrets;
use checkrein_events::event::Manner;
use checkrein_events::{Result, SessionId};
pub use checkrein_policy::{
    Disk, Gateways, Preset, STARTER_POLICY, Surroundings, ToolKind, ToolUse,
};
pub use checkrein_projections::view::{MessageState, TaskStatus, TaskWait};
use context::Cx;
pub use entries::{ReadEntries, StoredEntry};
pub use erasure::Erase;
use futures_util::future::LocalBoxFuture;
pub use gateway::{AnswerDelivered, ListGateways, ListTools, Relay};
pub use grants::{IssueGrant, Revoke};
pub use handles::{Agent, Operator, Owner};
pub use host::{ActorRef, Handled};
pub use notices::ListNotices;
pub use operators::{
    AddOperator, AssignRole, ListOperators, Operators, RevokeOperator, RotateOperator,
};
pub use policies::{ApprovePolicy, ShowPolicy};
pub use proposals::{
    Approvable, Approve, AwaitDecision, DraftRemaining, DryRun, Propose, Reject, Remaining, Review,
    ReviewAny,
};
pub(crate) use queue::RequestQueue;
pub use reads::{
    Audit, List, ListAccounts, ListEveryReceipt, ListGrants, ListMissions, ListQuarantine,
    ListReceipts, ListRefusals, ListResearch, ListSessions, ListToolCalls, ReadLog, Status,
    StatusView,
};
pub use records::{Explain, Prove, Show, Why};
pub use research::{Compute, OpenResearch, Read, Report};
pub use retention::{DraftPruning, EraseByAge, Prune, ReadKept};
pub use running::{ApproveAndStart, Finish, Start, Step, Wait};
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use sessions::{
    ConfineSession, ContinueSession, EndSession, NoteSnapshot, SettleSession, Supervise,
    TallySession,
};
pub use standing::{AddStanding, DraftStanding, ListStanding, RevokeStanding};
pub use stops::{Resume, Stop, StopAll};
pub use table::Properties;
#[cfg(feature = "schema")]
pub use table::{CallSchema, call_schemas};
pub use tasks::{
    AcceptTask, BindOwner, Bound, BudgetRequest, CancelTask, DecideMessage, Delegate,
    EnrollAndBind, ListOwners, ListTasks, ReadInbox, Received, Say, SendMessage, SettleTask,
    ShowTask,
};
pub use tokens::{AgentToken, IssueToken, ListTokens, RevokeToken};
pub use tools::{
    ApproveToolCall, AwaitToolCall, CheckTool, CloseTool, GateTool, ListProtectedPaths,
    RejectToolCall, ReportTool,
};
pub use tree::{Inspect, Inspected, ReadActorLog, RestartActor, Tree};
pub use watching::{
    AdapterView, ListActivity, ListAdapters, ListAgents, OutputSoFar, ReadOutput, ShowStopAll,
    StopAllView,
};

pub use crate::assistant::Answer;
pub use crate::directory::{ActorState, ActorView};
pub use crate::mission::{Checked, Reviewed};
pub use crate::progress::{Progress, Watcher, Watching};
pub use crate::retention::PruningView;
pub use crate::role::{NodeView, Role};
pub use crate::task::{
    Awaited, CancelState, Excerpt, Inbox, MessageView, OwnerView, TaskInput, TaskSpend, TaskUsage,
    TaskView,
};
pub use crate::work::{
    Certainty, Erased, ErasedByAge, Explained, Explanation, OneAnswer, Shown, Stopped, ThreeAnswers,
};

/// The limits on what a request may hold.
pub mod limits {
    pub use crate::limits::*;
}

/// A request, and the type of its reply.
pub trait Call: Serialize + DeserializeOwned + Send + Sized + 'static {
    /// What it is answered with.
    type Reply: Serialize + DeserializeOwned + Send + 'static;
    /// Its name on the daemon's socket.
    const NAME: &'static str;
    #[doc(hidden)]
    const PROPERTIES: Properties;
    /// Checks that need no state, made on the caller's thread so that they take no time from the actors.
    #[doc(hidden)]
    fn vet(&self) -> Result<()> {
        Ok(())
    }
    #[doc(hidden)]
    fn perform(self, cx: &Cx) -> LocalBoxFuture<'_, Result<Self::Reply>>;
}

/// A request that an agent may make. None of them approves, grants, enrols, certifies, reconciles or resumes.
pub trait AgentCall: Call {}

/// A request that an owner may make. All of them are about tasks.
pub trait OwnerCall: Call {}

/// How a request is made.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// Makes a retry safe: the same key and content gets the first answer, and other content is refused.
    pub key: Option<String>,
    /// Is told of output and progress.
    pub watcher: Option<Watcher>,
    /// The session that an agent's request comes from. A [`CheckTool`] is recorded as that session's call, and a
    /// [`Supervise`] continues that session after a restart of the daemon.
    pub session: Option<SessionId>,
    /// Variables whose values are masked in whatever is stored of a tool call or a session, if their names look secret.
    ///
    /// Those given with a [`Supervise`] hold for every call of its session. They are never logged.
    pub secrets: Secrets,
    /// How a person came to sign the mission that the request approves. It is recorded as the caller's word.
    pub manner: Option<Manner>,
}

impl Options {
    /// Options with this key.
    pub fn key(key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), ..Self::default() }
    }
}
