use std::borrow::Cow;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::{Position, visible};

/// A result whose error is Checkrein's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What sort of failure an [`Error`] is. The command line's exit code follows from it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum ErrorKind {
    /// It ran and failed, or a verification failed.
    Failed,
    /// Bad usage or input.
    Input,
    /// Refused by policy. Nothing was done.
    Refused,
    /// It may or may not have taken effect.
    Unknown,
    /// The daemon or store is unavailable or damaged.
    Unavailable,
}

/// A failure with a stable code, its cause and the next step.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[error("{}", .0.message)]
pub struct Error(Box<ErrorDetail>);

/// The fields of an [`Error`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ErrorDetail {
    /// What sort of failure this is.
    pub kind: ErrorKind,
    /// A stable name for programs to match on.
    pub code: Cow<'static, str>,
    /// What went wrong.
    pub message: String,
    /// What to do next.
    pub hint: String,
    /// The part of the input at fault, such as `steps[2].argv`.
    pub field: Option<String>,
    /// The event at which it was met. It stays in this process.
    #[serde(skip)]
    event: Option<Position>,
}

impl Deref for Error {
    type Target = ErrorDetail;

    fn deref(&self) -> &ErrorDetail {
        &self.0
    }
}

macro_rules! constructors {
    ($($name:ident => $kind:ident),*) => {$(
        #[doc = concat!("An error of kind [`ErrorKind::", stringify!($kind), "`].")]
        pub fn $name(
            code: &'static str,
            message: impl Into<String>,
            hint: impl Into<String>,
        ) -> Self {
            Self::new(ErrorKind::$kind, code, message.into(), hint.into())
        }
    )*};
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, code: &'static str, message: String, hint: String) -> Self {
        Self(Box::new(ErrorDetail {
            kind,
            code: code.into(),
            message,
            hint,
            field: None,
            event: None,
        }))
    }

    constructors!(
        failed => Failed, input => Input, refused => Refused, unknown => Unknown,
        unavailable => Unavailable
    );

    /// Refuses `given` as not being one of the `known` names for `what`, and suggests the nearest.
    pub fn not_one_of<'a>(
        code: &'static str,
        what: &str,
        given: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let known: Vec<&str> = known.into_iter().collect();
        let hint = match nearest(given, known.iter().copied()) {
            Some(near) => format!("Did you mean `{near}`?"),
            None if known.is_empty() => "Leave it out: none is accepted here.".to_owned(),
            None => format!("Use one of: {}.", known.join(", ")),
        };
        Self::input(code, format!("unknown {what} `{:.64}`", visible(given)), hint)
    }

    /// Places the error at `field`, or under it if it already names a field.
    pub fn within(mut self, field: impl Into<String>) -> Self {
        let outer = field.into();
        self.0.field = Some(match self.0.field.take() {
            None => outer,
            Some(inner) if inner.starts_with('[') => outer + &inner,
            Some(inner) => format!("{outer}.{inner}"),
        });
        self
    }

    /// Places the error at an event of the log, unless it already has a place there.
    #[doc(hidden)]
    pub fn at_event(mut self, position: Position) -> Self {
        self.0.event.get_or_insert(position);
        self
    }

    pub(crate) fn event(&self) -> Option<Position> {
        self.0.event
    }

    /// The same error, told differently.
    pub fn with_message(mut self, message: impl Into<String>) -> Self {
        self.0.message = message.into();
        self
    }

    /// The same error, with another next step.
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = hint.into();
        self
    }
}

/// The known name that `given` is most likely a slip for.
pub fn nearest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given: String = given.chars().take(64).flat_map(char::to_lowercase).collect();
    known
        .into_iter()
        .map(|name| (strsim::damerau_levenshtein(&given, &name.to_lowercase()), name))
        .filter(|(distance, name)| *distance <= name.len().max(given.len()).div_ceil(3))
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, name)| name)
}
