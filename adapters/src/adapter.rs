//! The contract between the runtime and whatever it acts on.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use checkrein_events::content::Attachment;
use checkrein_events::event::{Finding, Outcome, Screening};
use checkrein_events::{Error, MissionId, Name, ReceiptId, Result};
use serde_json::{Map, Value};

use crate::{Browser, Profile, Secrets, ToolGate};

/// The longest name of a [lane](Adapter::lane).
#[doc(hidden)]
pub const LANE_BYTES_MAX: usize = 200;

/// An account's settings, as given to `enroll --set`.
pub type Settings = BTreeMap<String, String>;

/// Reaches one kind of account.
///
/// Every method runs on the runtime's thread, so none may block: move slow work to `spawn_blocking`. A panic is
/// contained, and makes a turn that was in flight unknown.
#[async_trait(?Send)]
pub trait Adapter {
    /// What the adapter is called and what it can do.
    fn profile(&self) -> Profile;

    /// Checks settings at enrolment and returns them as they should be kept. It contacts nothing.
    fn enroll(&self, settings: Settings) -> Result<Settings>;

    /// What an account reaches. Accounts that reach the same thing share a quarantine, and `None` is like no other.
    fn target(&self, _account: &Name, settings: &Settings) -> Option<Settings> {
        Some(settings.clone()).filter(|settings| !settings.is_empty())
    }

    /// Screens the text of a step that an agent wrote, before it is prepared. The verdict is logged.
    fn screen(&self, _step: &Step) -> Option<Screening> {
        None
    }

    /// Checks a step and fixes everything that it leaves open. It changes nothing.
    ///
    /// An error about one argument should name it with [`Error::within`](checkrein_events::Error::within).
    async fn prepare(&self, settings: &Settings, step: Step) -> Result<Prepared>;

    /// The part of the account that a prepared step acts on, such as one customer. It is at most 200 bytes.
    ///
    /// Missions whose steps all name one lane run alongside those of other lanes, and an unknown quarantines only that
    /// lane. Any other mission needs the whole account. A lane is logged in a record, so no erasure removes it.
    fn lane(&self, _settings: &Settings, _step: &Step) -> Option<String> {
        None
    }

    /// What a turn's `result` shows of `path`, for a research read of an account that cannot be read now.
    fn recall(&self, _path: &str, _result: &Value) -> Option<Value> {
        None
    }

    /// What a prepared step is when it comes through a gateway. With `None`, the account has no gateway.
    #[doc(hidden)]
    fn traffic(
        &self,
        _account: &Name,
        _settings: &Settings,
        _step: &Step,
    ) -> Option<crate::Traffic> {
        None
    }

    /// The arguments of a runbook's step that values may be put into. It fails if a placeholder in them would not stay data.
    #[doc(hidden)]
    fn fillable(
        &self,
        _step: &Step,
        _has_placeholder: &dyn Fn(&str) -> bool,
    ) -> Result<&'static [&'static str]> {
        Ok(&[])
    }

    /// Opens the account. For an adapter that holds a login, only an operator's `connect` leads here.
    async fn open(&self, account: Account) -> Result<Rc<dyn Connection>>;
}

/// An open account. Dropping it closes the account.
///
/// If its adapter names [lanes](Adapter::lane), it is given the turns of different lanes at the same time.
#[async_trait(?Send)]
pub trait Connection {
    /// The last look before a send, which must change nothing. After an error the turn is not sent.
    async fn check(&self, _turn: &Turn) -> Result<()> {
        Ok(())
    }

    /// Performs the turn. The runtime calls this at most once for a turn, and it must never retry by itself.
    ///
    /// The future is dropped if it has not finished when a stop gives up.
    async fn send(&self, turn: &Turn, output: &dyn Output) -> Reply;

    /// Asks the work to stop. Returning proves nothing: [`Connection::observe`] does.
    async fn stop(&self, work: Work);

    /// Looks at whether the work is still going on. It is asked again until it has ceased or the stop gives up.
    async fn observe(&self, work: Work) -> Observation;

    /// Searches the account's own history for a turn whose outcome is unknown. A finding lifts the quarantine.
    ///
    /// It is asked once the turn's work is seen at rest, after each connect, when an operator asks, and from time to time if the
    /// account is [remote](Profile::remote). Answer only if nothing more can come of the turn.
    async fn look_up(&self, _turn: &Unsettled) -> Option<Lookup> {
        None
    }

    /// Answers a research read, and changes nothing. It may come while a turn is in flight.
    ///
    /// After an error of kind `Unavailable`, the reader is given what [`Adapter::recall`] finds, marked as stale.
    async fn read(&self, _path: &str) -> Result<Reading> {
        Err(Error::input(
            "not_readable",
            "this kind of account has nothing to read",
            "Its receipts can be read, as `receipts:ACCOUNT`.",
        ))
    }

    /// Performs a step that came through a gateway and was judged to be a read, and gives its result.
    #[doc(hidden)]
    async fn pass_on(&self, _step: &Step) -> Result<Reading> {
        self.read("").await
    }

    /// For an adapter that probes its account: each capability, and what the account lacks for it, if anything.
    fn availability(&self) -> Option<BTreeMap<Name, Option<String>>> {
        None
    }

    /// Resolves, to the reason, when a login is lost. The account is then disconnected, and its missions are stopped.
    async fn lost(&self) -> String {
        std::future::pending().await
    }
}

/// An enrolled account.
#[derive(Clone)]
#[non_exhaustive]
pub struct Account {
    /// Its name.
    pub name: Name,
    /// Its settings, as [`Adapter::enroll`] returned them.
    pub settings: Settings,
    /// Its credentials from the vault, if it has any.
    pub credentials: Secrets,
    /// Where its adapter may keep files, if the runtime has such a place. See [`Account::folder`].
    pub files: Option<PathBuf>,
    /// Its own browser, if the runtime has one.
    #[doc(hidden)]
    pub browser: Option<Rc<dyn Browser>>,
    /// Its way to the tool policy and the operators, within a runtime.
    #[doc(hidden)]
    pub gate: Option<Rc<dyn ToolGate>>,
}

impl Account {
    /// An account with no credentials, files or browser.
    pub fn new(name: Name, settings: Settings) -> Self {
        Self {
            name,
            settings,
            credentials: Secrets::default(),
            files: None,
            browser: None,
            gate: None,
        }
    }

    /// The account's private folder, which is made on first use.
    pub fn folder(&self) -> Result<PathBuf> {
        use std::os::unix::fs::DirBuilderExt;
        let folder = self.files.clone().ok_or_else(|| {
            let message = format!("{} needs a folder, and this runtime keeps none", self.name);
            Error::input("no_account_files", message, "Build it with `account_files`.")
        })?;
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder).map_err(
            |error| {
                let message = format!("{} cannot be made: {error}", folder.display());
                Error::unavailable(
                    "home_unusable",
                    message,
                    "Check its permissions and the room on its disk.",
                )
            },
        )?;
        Ok(folder)
    }
}

/// A step as its author wrote it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// One of the profile's capabilities.
    pub capability: Name,
    /// Its arguments.
    pub arguments: Map<String, Value>,
    /// False when an agent picks the step inside an open mission, so that no operator sees these arguments.
    pub reviewed: bool,
}

impl Step {
    /// A step with these fields.
    pub fn new(capability: Name, arguments: Map<String, Value>, reviewed: bool) -> Self {
        Self { capability, arguments, reviewed }
    }
}

/// A step that is ready for review.
#[derive(Debug, Clone, PartialEq)]
pub struct Prepared {
    /// The arguments that the digest covers and that the turn will carry.
    pub arguments: Map<String, Value>,
    /// The program that the step starts, for grants that limit programs.
    pub program: Option<String>,
}

/// One attempt at one step.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Turn {
    /// The turn's id, which no other turn has.
    pub receipt: ReceiptId,
    /// Its mission.
    pub mission: MissionId,
    /// What to do.
    pub capability: Name,
    /// The prepared arguments.
    pub arguments: Map<String, Value>,
    /// The environment of the operator who started their own mission. Agents' missions have none.
    pub environment: Option<Secrets>,
    /// How long its mission may still run. The runtime then stops it, unless the runtime is frozen. So an adapter whose
    /// work runs elsewhere should pass this on.
    pub time_left: Option<Duration>,
    /// If its grant requires a cell, the policy that describes it, as JSON. If that is empty, it is the `confined` preset.
    #[doc(hidden)]
    pub cell: Option<std::sync::Arc<str>>,
    /// Set if its work is to stay up after its reply.
    #[doc(hidden)]
    pub service: Option<crate::Service>,
    /// It is to be carried out by the process that started its mission.
    #[doc(hidden)]
    pub is_attached: bool,
}

impl Turn {
    /// Turn `number` of `mission`, with no operator's environment.
    pub fn new(
        mission: MissionId,
        number: u32,
        capability: Name,
        arguments: Map<String, Value>,
    ) -> Self {
        Self {
            receipt: mission.receipt(number),
            mission,
            capability,
            arguments,
            environment: None,
            time_left: None,
            cell: None,
            service: None,
            is_attached: false,
        }
    }
}

/// What a research read found.
#[derive(Debug, Clone, PartialEq)]
pub struct Reading {
    /// Text, or any other JSON.
    pub data: Value,
    /// Whether some of it was left out.
    pub truncated: bool,
}

impl Reading {
    /// The most bytes of a source that one read should return.
    pub const BYTES_MAX: usize = 256 << 10;
}

/// A turn whose outcome is unknown, as the log has it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Unsettled {
    /// The turn's id.
    pub receipt: ReceiptId,
    /// Whatever result came with the unknown, such as what was seen before the send.
    pub result: Option<Value>,
    /// The turn's prepared arguments.
    pub arguments: Map<String, Value>,
    /// How long ago its outcome was given up on.
    pub age: Duration,
}

impl Unsettled {
    /// The turn `receipt`, whose reply had this `result`.
    pub fn new(receipt: ReceiptId, result: Option<Value>) -> Self {
        Self { receipt, result, arguments: Map::new(), age: Duration::ZERO }
    }
}

/// What came of a send.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Reply {
    /// Say [`Outcome::Unknown`] unless you saw what happened.
    pub outcome: Outcome,
    /// What was seen, in a sentence.
    pub evidence: String,
    /// A result for programs to read. One with `"simulated": true` cannot certify.
    ///
    /// If the adapter itself had to end some of the work, `ended_by_adapter` says so in a sentence, which `why` shows.
    pub result: Option<Value>,
    /// Files that show what happened. Up to 8 MiB of them are kept, and secrets in them are not masked.
    pub attachments: Vec<Attachment>,
    /// A protection was breached, so the mission must be stopped. The evidence says which.
    pub breach: bool,
    /// The work goes on, until a stop is aimed at this turn.
    #[doc(hidden)]
    pub stays_up: bool,
    /// Why it was not sent, if the reason is one that [`Connection::check`] could have given.
    #[doc(hidden)]
    pub refusal: Option<Error>,
}

impl Reply {
    /// A reply with no result.
    pub fn new(outcome: Outcome, evidence: impl Into<String>) -> Self {
        Self {
            outcome,
            evidence: evidence.into(),
            result: None,
            attachments: Vec::new(),
            breach: false,
            stays_up: false,
            refusal: None,
        }
    }

    /// Adds a result.
    pub fn with_result(self, result: Value) -> Self {
        Self { result: Some(result), ..self }
    }
}

/// One of a turn's two output streams.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Channel {
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
}

/// Takes a turn's output. The runtime masks secrets in it, streams it and keeps a bounded copy.
#[async_trait(?Send)]
pub trait Output {
    /// Passes on `bytes`. It waits for a slow watcher, except during a stop.
    async fn write(&self, channel: Channel, bytes: &[u8]);

    /// Takes what a service writes once its turn has its reply.
    #[doc(hidden)]
    fn after_reply(&self) -> Option<Rc<dyn Output>> {
        None
    }

    /// Counts `bytes` more that were written, in the middle of the stream, and that were not passed on.
    #[doc(hidden)]
    fn skip(&self, _channel: Channel, _bytes: u64) {}

    /// Whether `value` has in it something that would be masked.
    fn holds_secret(&self, _value: &Value) -> bool {
        false
    }
}

/// The work that a stop is aimed at.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Work {
    /// The mission.
    pub mission: MissionId,
    /// Its turn that was sent and has no known outcome. After a restart, this connection did not send it.
    pub turn: Option<ReceiptId>,
}

/// What a look at stopped work showed. Each variant carries its evidence.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Observation {
    /// It was seen at rest.
    Ceased {
        /// What was seen.
        evidence: String,
        /// How old the reading is. One from before the stop began verifies nothing.
        age: Duration,
    },
    /// It is still going on, or it is too early to say.
    Active(String),
    /// There is no way to tell, and looking again will not help.
    Unknowable(String),
}

/// Proof from the account's own history of what became of a turn.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lookup {
    /// Whether it took effect.
    pub finding: Finding,
    /// What shows it.
    pub evidence: String,
}
