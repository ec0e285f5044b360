//! What an adapter says of itself.

use std::time::Duration;

use checkrein_events::Name;

/// What an adapter is and needs.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Profile {
    /// The name given to `enroll --adapter`.
    pub name: Name,
    /// What it reaches and which settings it needs, in a sentence or two. The console shows this to whoever enrols an account.
    pub about: &'static str,
    /// The actions that steps can name and grants can allow.
    pub capabilities: Vec<Name>,
    /// An operator must connect the account first, and again after every restart.
    pub holds_login: bool,
    /// A pilot must prove each capability before a live mission uses it.
    pub needs_pilot: bool,
    /// An account cannot be enrolled without credentials.
    pub needs_credentials: bool,
    /// The account goes on between turns, so a login lost under a lease is looked into even if nothing was sent.
    pub real_time: bool,
    /// How long a connect, a [look-up](crate::Connection::look_up) or a [read](crate::Connection::read) may take, if longer than usual.
    pub patience: Duration,
    /// The account may be out of reach for a while. So a runtime's start does not wait for it, and a look-up that finds
    /// nothing is tried again, after pauses that double from a second to five minutes. It is true unless you change it.
    pub remote: bool,
    /// The setting that names a directory, if this adapter runs the missions that name a directory and no account.
    pub directory_setting: Option<&'static str>,
    /// It runs a turn in a cell if the turn says so, and so a grant can require that.
    #[doc(hidden)]
    pub can_confine: bool,
    /// A look-up answers only once the work is over, so it is made even if the work was not seen to stop.
    #[doc(hidden)]
    pub finding_shows_rest: bool,
    /// Its credentials are a login, whose file must name the account as its user.
    #[doc(hidden)]
    pub credentials_name_account: bool,
    /// Its accounts have tools, which a gateway lists for its client and calls with the first of its capabilities.
    #[doc(hidden)]
    pub lists_tools: bool,
    /// If it takes runbooks, the fields of its steps. It then heeds [`Turn::service`](crate::Turn::service) and [`Turn::is_attached`](crate::Turn::is_attached).
    #[doc(hidden)]
    pub runbook_fields: Option<&'static [&'static str]>,
}

impl Profile {
    /// An adapter that holds no login and needs no pilot.
    ///
    /// # Panics
    /// If a name is not a valid [`Name`].
    pub fn new(name: &'static str, capabilities: &[&'static str]) -> Self {
        let capabilities = capabilities.iter().copied().map(Name::literal).collect();
        Self {
            name: Name::literal(name),
            about: "",
            capabilities,
            holds_login: false,
            needs_pilot: false,
            needs_credentials: false,
            real_time: false,
            patience: Duration::ZERO,
            remote: true,
            directory_setting: None,
            can_confine: false,
            finding_shows_rest: false,
            credentials_name_account: true,
            lists_tools: false,
            runbook_fields: None,
        }
    }

    /// The same profile, with this [`about`](Self::about).
    pub fn about(self, about: &'static str) -> Self {
        Self { about, ..self }
    }

    /// The action that puts a prompt to a model which has no tools of its own, if the account is an agent runtime.
    ///
    /// It is the one named `prompt`. Only an account that has it can be asked a question or given a task.
    #[doc(hidden)]
    pub fn prompt_action(&self) -> Option<&Name> {
        self.capabilities.iter().find(|action| **action == *"prompt")
    }

    /// Whether `action` puts a prompt to a model, with or without the model's own tools.
    #[doc(hidden)]
    pub fn is_prompt(&self, action: &Name) -> bool {
        ["prompt", "prompt_with_tools"].contains(&action.as_str())
    }
}
