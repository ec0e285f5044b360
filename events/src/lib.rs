//! Checkrein's log: its events, how they are encoded and chained, and where they are stored.
//!
//! Every other Checkrein crate depends on this one, so it also holds the words they share: ids, names, time and [`Error`].
//!
//! Depend on `checkrein`, not on this crate. Only what that re-exports and documents is promised.

mod bytes_type;
mod chain;
mod code;
#[doc(hidden)]
pub mod codec;
pub mod content;
mod error;
pub mod event;
mod fields;
mod id;
mod name;
#[doc(hidden)]
pub mod os;
#[doc(hidden)]
pub mod parts;
mod principal;
mod record;
pub mod research;
#[cfg(feature = "schema")]
mod schema;
mod signing;
pub mod store;
mod stream;
mod subject;
mod terms;
mod text;
mod time;

pub use bytes_type::Hash;
pub use chain::Head;
#[doc(hidden)]
pub use chain::{Chain, Draft};
#[doc(hidden)]
pub use code::Code;
pub use codec::DecodeError;
pub use content::Content;
#[doc(hidden)]
pub use error::nearest;
pub use error::{Error, ErrorDetail, ErrorKind, Result};
pub use event::Event;
#[doc(hidden)]
pub use fields::Fields;
pub use id::{
    ActorId, Entropy, GrantId, LogId, MissionId, OsEntropy, ReceiptId, ResearchId, SessionId,
};
pub use name::Name;
pub use principal::Principal;
pub use record::{Envelope, Position, Record, RequestTag};
pub use signing::{
    Approval, KeyChange, OperatorKey, OwnerBinding, PolicyApproval, PublicKey, Reconciliation,
    RoleChange, SessionSettlement, Signature, Signed, Statement, TaskAcceptance, TaskDecision,
    ToolApproval,
};
#[doc(hidden)]
pub use stream::Mark;
pub use stream::Stream;
pub use subject::Subject;
#[doc(hidden)]
pub use subject::{Kind, KindName};
pub use terms::{Action, Shape, Terms, request_matches};
#[doc(hidden)]
pub use text::decode_text;
pub use text::{visible, visible_lines};
pub use time::{Clock, ManualClock, SystemClock, Timestamp, format_duration, parse_duration};
