//! The binary's exit statuses.

use checkrein_events::ErrorKind;

/// How a command ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exit {
    Done = 0,
    Failed = 1,
    BadInput = 2,
    Refused = 3,
    Unknown = 4,
    Unavailable = 5,
}

impl From<ErrorKind> for Exit {
    fn from(kind: ErrorKind) -> Self {
        match kind {
            ErrorKind::Failed => Self::Failed,
            ErrorKind::Input => Self::BadInput,
            ErrorKind::Refused => Self::Refused,
            ErrorKind::Unknown => Self::Unknown,
            ErrorKind::Unavailable => Self::Unavailable,
        }
    }
}
