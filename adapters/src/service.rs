//! A step whose work stays up for the steps after it.

/// When such a step counts as up.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Service {
    /// Once it has written this text. With none, it is up as soon as it has started.
    pub ready: Option<String>,
}
