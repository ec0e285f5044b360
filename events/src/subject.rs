//! The kinds of work.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{ActorId, MissionId, Position, ReceiptId, ResearchId, SessionId, Stream};

macro_rules! subjects {
    ($($(#[$doc:meta])* $kind:ident($id:ty);)*) => {
        /// One piece of work. Each can be looked up, explained, stopped and erased.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[serde(rename_all = "kebab-case")]
        #[non_exhaustive]
        pub enum Subject {
            $($(#[$doc])* $kind($id),)*
        }

        /// A [`Subject`] that Checkrein's own crates can match without a wildcard arm.
        ///
        /// A new kind of work therefore does not compile until every such match handles it.
        #[derive(Debug, Clone, Copy)]
        pub enum Kind {
            $($(#[$doc])* $kind($id),)*
        }

        /// A [`Kind`] without its id, for code that must go through every kind.
        #[derive(Debug, Clone, Copy)]
        pub enum KindName {
            $($(#[$doc])* $kind,)*
        }

        impl KindName {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$kind),*];
        }

        impl Subject {
            #[doc(hidden)]
            pub fn kind(self) -> Kind {
                match self { $(Self::$kind(id) => Kind::$kind(id),)* }
            }
        }
    };
}

// Events store a subject by its number in this list, so a new kind goes at the end.
subjects! {
    /// Approved steps on one account.
    Mission(MissionId);
    /// One call that an agent made with its own tools.
    ToolCall(ReceiptId);
    /// One run of an agent under `launch`.
    Session(SessionId);
    /// A question, with the reads and calculations that answer it.
    Research(ResearchId);
    /// Work that one owner's agent delegates to another's, by the position of its enrolment.
    Task(Position);
    /// An event-sourced actor that the embedding service has defined.
    Actor(ActorId);
}

impl Subject {
    /// What people call this kind of work.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Mission(_) => "mission",
            Self::ToolCall(_) => "tool call",
            Self::Session(_) => "session",
            Self::Research(_) => "research turn",
            Self::Task(_) => "task",
            Self::Actor(_) => "actor",
        }
    }

    /// The stream that holds its first event.
    pub fn stream(self) -> Stream {
        match self {
            Self::Mission(mission) => Stream::Mission(mission),
            Self::ToolCall(call) => Stream::ToolCall(call),
            Self::Session(session) => Stream::Session(session),
            Self::Research(research) => Stream::Research(research),
            Self::Task(_) => Stream::Tasks,
            // `Stream` can gain no variant. A hash will never equal the id of a tool call.
            Self::Actor(ActorId(id)) => Stream::ToolCall(ReceiptId(id)),
        }
    }

    /// Its noun and the first digits of its id, such as `session 1b2f09c4d7`.
    pub fn short(self) -> String {
        format!("{self:.10}")
    }
}

/// Its noun and its id. A precision shortens only the id.
impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ", self.noun())?;
        match self {
            Self::Mission(mission) => mission.fmt(f),
            Self::ToolCall(call) => call.fmt(f),
            Self::Session(session) => session.fmt(f),
            Self::Research(research) => research.fmt(f),
            Self::Actor(actor) => actor.fmt(f),
            Self::Task(position) => write!(f, "at event {position}"),
        }
    }
}
