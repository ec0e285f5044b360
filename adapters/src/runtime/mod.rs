//! Agent runtimes as accounts. A prompt is a turn, and each turn starts the runtime afresh under a warden.
//!
//! This holds for both the `codex` and the `acp` adapter.
//!
//! | Action | The runtime's own tools |
//! |---|---|
//! | `prompt` | Off. It works in an empty folder unless the account has a `dir` |
//! | `prompt_with_tools` | On. What it asks permission for goes to the policy of the agent that has the account's name, and then to your inbox, while the turn waits. A call that still waits expires with the turn. With no policy all is refused, and so is any call that has a credential in it |
//!
//! | Argument | Also a setting | Meaning |
//! |---|---|---|
//! | `text` | | The prompt, up to 512 KiB |
//! | `conversation` | | A name. By default each mission has its own. An agent can use only `AGENT.TOPIC`, with its own name; an operator can continue any |
//! | `model`, `effort` | Yes | `research read ACCOUNT/models` lists them, under a `research` grant |
//! | `tokens` | Yes | A budget for the mission. The lower of the two holds |
//!
//! The other settings are `command`, `dir` and `env.NAME`. Settings are logged, so give API keys in a credentials file,
//! or keep them in your environment, which your own missions pass on.
//!
//! The answer is the receipt's standard output, and what the runtime did is its standard error. The receipt keeps the
//! first and last 512 KiB of each, and an answer over 4 MiB ends the turn. The result has `usage`, which is null unless
//! the runtime reported it. A budget ends the turn at the first report that passes it, so it can be overrun by what
//! comes between reports. Under a budget, a turn that reports no usage says so, and the mission's next turn is refused.
//! If a limit ended the turn, or processes had to be ended after it, the result has `ended_by_adapter`.
//!
//! # Sending once, and stopping
//!
//! Each turn starts the runtime afresh, under a warden. The runtime's name for the conversation is made durable in
//! `accounts/NAME/` before the prompt is submitted. Archives leave that folder out, so a restored home begins new
//! conversations, and `erase` does not reach the runtime's own history.
//!
//! - **A failure before the submission** is `not-sent`, with its cause: a crash, output that is no message, a line over
//!   16 MiB, an unsupported version, or 60 seconds without getting ready.
//! - **A lost reply** is `unknown`, and quarantines the account. Once the processes are seen to be gone, the runtime is
//!   started again to show its history. Exactly one matching submission settles it as applied. None, several or no
//!   history leave it for you to reconcile. The prompt is never sent again.
//! - **A stop** asks the runtime first. It has 1.5 seconds to answer and, if it does, as long again to leave. Then its
//!   process tree is ended. Only the kernel's word that no process is left verifies it. A provider may still finish,
//!   and charge for, a request that it already has.
//! - **If the daemon is killed**, the warden ends the tree and leaves word of that in a file. The next daemon verifies
//!   the stop from that word and a fresh search for the turn's processes.

mod acp;
mod codex;
mod connection;
mod environment;
mod exchange;
mod ledger;
mod prompt;
mod setup;
mod usage;
mod wire;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use checkrein_cell::Needs;
use checkrein_events::{Error, Name, ReceiptId, Result};
use connection::RuntimeConnection;
use exchange::{Ending, Exchange};
use prompt::Prompt;
use serde_json::Value;
use setup::Setup;
use wire::Wire;

use crate::{Account, Adapter, Connection, Prepared, Profile, Settings, Step};

/// How long a runtime may take to start and reach the prompt, or to show its history.
const START_PATIENCE: Duration = Duration::from_secs(60);

/// How a runtime is started.
struct Launch {
    argv: Vec<String>,
    /// They win over all other variables.
    variables: Vec<(String, String)>,
}

/// One protocol for talking to agent runtimes.
#[async_trait(?Send)]
trait Dialect {
    fn name(&self) -> &'static str;

    /// The command of an account that names none.
    fn default_command(&self) -> Option<&'static str>;

    /// How to start `command`. Unless `own_tools`, that must leave the runtime none of its own.
    fn launch(&self, command: Vec<String>, own_tools: bool, scratch: &Path) -> Launch;

    /// Opens or resumes the conversation, and submits the prompt once, after [`Exchange::about_to_submit`].
    ///
    /// On [`Exchange::halted`] it asks the runtime to stop. An error after the submission means that the reply is lost.
    async fn converse(&self, wire: &mut Wire, exchange: &Exchange) -> Result<Ending>;

    /// How many of the user's messages in the runtime's history of `session` are `turn`'s. It submits nothing.
    async fn submissions(
        &self,
        wire: &mut Wire,
        dir: &str,
        session: &str,
        turn: ReceiptId,
    ) -> Result<usize>;

    /// The models on offer: a list of `{id, name, default, efforts}`.
    async fn models(&self, wire: &mut Wire, dir: &str) -> Result<Value>;
}

/// How a runtime reaches the assistant's three tools.
#[derive(Debug, Clone)]
pub struct Bridge {
    /// A `checkrein` binary.
    pub program: PathBuf,
    /// The daemon's socket for agents.
    pub socket: PathBuf,
}

/// The `acp` and `codex` adapters. Their actions are `prompt`, and `prompt_with_tools`, which leaves the runtime its own.
#[derive(Clone)]
pub struct RuntimeAdapter {
    dialect: Rc<dyn Dialect>,
    warden: Vec<OsString>,
    bridge: Option<Bridge>,
    needs: fn(&[String], &crate::Secrets) -> Needs,
}

impl RuntimeAdapter {
    /// The variables of its own process that it passes on to a turn that has no operator's environment.
    #[doc(hidden)]
    pub const PLACES: &[&str] = &environment::PLACES;

    /// The arguments in which agents' own tools name a file. The hook reads the same ones.
    #[doc(hidden)]
    pub const FILE_FIELDS: &[&str] =
        &["file_path", "filePath", "path", "notebook_path", "target_file"];

    /// For any agent that speaks the Agent Client Protocol. `warden` is as for a [`ProcessAdapter`](crate::ProcessAdapter).
    pub fn acp(warden: Vec<OsString>) -> Self {
        Self { dialect: Rc::new(acp::Acp), warden, bridge: None, needs: |_, _| Needs::default() }
    }

    /// For the Codex app-server. `warden` is as for a [`ProcessAdapter`](crate::ProcessAdapter).
    pub fn codex(warden: Vec<OsString>) -> Self {
        Self {
            dialect: Rc::new(codex::Codex),
            warden,
            bridge: None,
            needs: |_, _| Needs::default(),
        }
    }

    /// `needs` says what a command with these variables needs in a cell. Without it, a runtime there has no files or host of its own.
    #[doc(hidden)]
    pub fn with_cell_needs(self, needs: fn(&[String], &crate::Secrets) -> Needs) -> Self {
        Self { needs, ..self }
    }

    /// Lets a prompt be given the assistant's tools.
    pub fn with_bridge(self, bridge: Bridge) -> Self {
        Self { bridge: Some(bridge), ..self }
    }
}

#[async_trait(?Send)]
impl Adapter for RuntimeAdapter {
    fn profile(&self) -> Profile {
        let mut profile = Profile::new(self.dialect.name(), &[prompt::PROMPT, prompt::WITH_TOOLS]).about("A model that is given prompts, through a program that speaks this protocol. It takes command=COMMAND and dir=FOLDER.");
        (profile.patience, profile.can_confine, profile.remote) = (START_PATIENCE, true, false);
        profile
    }

    fn enroll(&self, settings: Settings) -> Result<Settings> {
        setup::enroll(settings, self.dialect.default_command())
    }

    /// Accounts on one runtime have conversations of their own.
    fn target(&self, _: &Name, _: &Settings) -> Option<Settings> {
        None
    }

    async fn prepare(&self, settings: &Settings, step: Step) -> Result<Prepared> {
        let prompt = Prompt::read(&step.capability, &step.arguments)?;
        if prompt.research.is_some() && self.bridge.is_none() {
            let message = "this runtime cannot offer the assistant's tools";
            return Err(Error::input("no_bridge", message, "Build its adapter `with_bridge`.")
                .within("research"));
        }
        let prompt = prompt.within(&Setup::read(settings)?)?;
        Ok(Prepared { arguments: prompt.into_arguments(), program: None })
    }

    async fn open(&self, account: Account) -> Result<Rc<dyn Connection>> {
        Ok(Rc::new(RuntimeConnection::open(self.clone(), account).await?))
    }
}

fn runtime_error(code: &'static str, message: impl Into<String>) -> Error {
    Error::failed(code, message, "Check the account's `command`, its version and its sign-in.")
}
