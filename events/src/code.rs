//! The errors that Checkrein's own code must tell apart from the rest.

use crate::{Error, ErrorKind};

macro_rules! codes {
    ($($(#[$doc:meta])* $name:ident $text:literal $kind:ident;)*) => {
        /// An error's code that some part of Checkrein branches on. All other codes are only for callers to read.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Code {
            $($(#[$doc])* $name,)*
        }

        impl Code {
            fn parts(self) -> (ErrorKind, &'static str) {
                match self { $(Self::$name => (ErrorKind::$kind, $text),)* }
            }
        }
    };
}

codes! {
    /// An actor failed while it held the request.
    ActorRestarted "actor_restarted" Unknown;
    /// Another request changed what this one had read, so it must be decided again.
    Conflict "conflict" Unavailable;
    /// The connection to the daemon ended before the answer came.
    DaemonLost "daemon_lost" Unknown;
    /// No daemon listens on the socket.
    DaemonNotRunning "daemon_not_running" Unavailable;
    /// The guardian did not let a step through.
    GuardianRefused "guardian_refused" Refused;
    /// The runtime cannot work safely, and takes no more work.
    Halted "halted" Unavailable;
    /// The log is not as it was written.
    LogDamaged "log_damaged" Unavailable;
    /// The events that were asked for have been pruned.
    HistoryPruned "history_pruned" Refused;
    /// The mission has a tombstone.
    MissionStopped "mission_stopped" Refused;
    /// Only an agent can do this, and the caller names none.
    NoAgent "no_agent" Refused;
    /// The database has no partition of that name.
    NoSuchPartition "no_such_partition" Input;
    /// The caller has no task of that name.
    NoSuchTask "no_such_task" Input;
    /// No agent is bound to the caller's key.
    NotAnOwner "not_an_owner" Refused;
    /// The account's login is not open.
    NotConnected "not_connected" Refused;
    /// The open mission is approved, but is not running yet.
    NotStarted "not_started" Refused;
    /// The key has been revoked.
    OperatorRevoked "operator_revoked" Refused;
    /// The projections must be rebuilt from the log.
    ProjectionsDamaged "projections_damaged" Unavailable;
    /// The account's true state is unknown.
    Quarantined "quarantined" Refused;
    /// The runtime is ending.
    ShuttingDown "shutting_down" Unavailable;
    /// A call that was taken for a read is none, by its server's word.
    NotARead "not_a_read" Refused;
    /// Another process has the log open.
    StoreLocked "store_locked" Unavailable;
    /// The database did not answer, and may later.
    StoreUnreachable "store_unreachable" Unavailable;
    /// Lists and tables are nested beyond the limit.
    TooDeep "too_deep" Input;
    /// The daemon has no call of that name.
    UnknownCall "unknown_call" Input;
}

impl Code {
    /// The code as callers see it.
    pub fn text(self) -> &'static str {
        self.parts().1
    }

    /// An error with this code.
    pub fn error(self, message: impl Into<String>, hint: impl Into<String>) -> Error {
        let (kind, code) = self.parts();
        Error::new(kind, code, message.into(), hint.into())
    }
}

impl Error {
    /// Whether it has this code.
    #[doc(hidden)]
    pub fn is(&self, code: Code) -> bool {
        self.code == code.text()
    }
}
