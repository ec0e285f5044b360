//! An account's server, and the calls that are sent to it.

use std::cell::RefCell;
use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use checkrein_events::event::Outcome;
use checkrein_events::{Code, Error, Name, ReceiptId, Result, visible};
use serde_json::{Map, Value, json};

use super::server::{Fault, News, Server, Transport};
use super::setup::{Program, Setup};
use super::stdio::{self, Stdio};
use super::streamable::Streamable;
use super::trust::{self, Trusted};
use crate::answered::{Turns, keeping};
use crate::http::remote::Remote;
use crate::mask::Mask;
use crate::process::off_thread;
use crate::process::served::Served;
use crate::shown::quoted;
use crate::{Account, Connection, Observation, Output, Reading, Reply, Secrets, Step, Turn, Work};

/// A package runner may have to download the server first.
const START_PATIENCE: Duration = Duration::from_secs(120);
/// The official libraries give these codes when a server behind the one that we call has gone or is silent.
const LOST_FURTHER_ON: [i64; 2] = [-32000, -32001];

enum Way {
    Program(Program, Vec<OsString>),
    Remote(Rc<Remote>),
}

pub(super) struct Mcp {
    account: Name,
    way: Way,
    folder: PathBuf,
    credentials: Secrets,
    mask: Mask,
    trusted: RefCell<Option<Trusted>>,
    /// It is held while a server is started.
    server: tokio::sync::Mutex<Option<Rc<Server>>>,
    /// The latest turn that was checked, and the server that it goes to. Turns come one at a time.
    carrier: RefCell<Option<(ReceiptId, Rc<Server>)>>,
    /// A program from before this connection, and how it was found once it had been ended.
    earlier: (Served, tokio::sync::OnceCell<Observation>),
    turns: Turns,
}

fn call_of(arguments: &Map<String, Value>) -> (&str, Value) {
    let tool = arguments.get("tool").and_then(Value::as_str).unwrap_or_default();
    (tool, json!({"name": tool, "arguments": arguments.get("arguments")}))
}

/// A result, or else `{"error": …}`.
fn result_of(mut answer: Value) -> Value {
    answer.get_mut("result").map(Value::take).unwrap_or_else(|| json!({"error": answer["error"]}))
}

fn judge(result: &Value) -> (Outcome, String) {
    match (
        result.get("content").is_none().then(|| &result["error"]).filter(|it| it.is_object()),
        result["isError"] == true,
    ) {
        (Some(error), _) => {
            let is_lost = error["code"].as_i64().is_some_and(|it| LOST_FURTHER_ON.contains(&it));
            (
                if is_lost { Outcome::Unknown } else { Outcome::Failed },
                format!("the server answered with the error {}", error["code"]),
            )
        }
        (None, true) => (Outcome::Failed, "the tool answered that it had failed".into()),
        (None, false)
            if result.get("error") == Some(&Value::Null) && result.get("content").is_none() =>
        {
            (Outcome::Unknown, "the server's answer has no result".into())
        }
        (None, false) => (Outcome::Succeeded, "the tool gave its result".into()),
    }
}

impl Mcp {
    pub async fn open(setup: Setup, account: &Account, warden: Vec<OsString>) -> Result<Self> {
        let (folder, credentials) = (account.folder()?, account.credentials.clone());
        let (way, mask) = match setup {
            Setup::Program(program) => {
                (Way::Program(program, warden), Mask::new(&credentials, None))
            }
            Setup::Remote(place) => {
                let credentials = credentials.clone();
                let remote = off_thread(move || Remote::new(*place, &credentials)).await?;
                let mask = remote.mask.clone();
                (Way::Remote(Rc::new(remote)), mask)
            }
        };
        let kept = folder.clone();
        Ok(Self {
            account: account.name.clone(),
            trusted: RefCell::new(off_thread(move || trust::load(&kept)).await?),
            earlier: (stdio::earlier(&folder), Default::default()),
            way,
            folder,
            credentials,
            mask,
            server: Default::default(),
            carrier: RefCell::default(),
            turns: Turns::default(),
        })
    }

    fn unavailable(&self, why: String) -> Error {
        let message = format!("the server of {} cannot be used: {why}", self.account);
        Error::unavailable(
            "server_unavailable",
            message,
            format!("Check its settings with `checkrein show {}`, and try again.", self.account),
        )
    }

    async fn earlier_once_gone(&self) -> Observation {
        self.earlier.1.get_or_init(|| stdio::until_gone(&self.earlier.0)).await.clone()
    }

    async fn start(&self, last: Option<&Server>) -> Result<Server, String> {
        let news = Rc::new(News::default());
        let transport = match &self.way {
            Way::Remote(remote) => {
                Transport::Streamable(Streamable::new(Rc::clone(remote), Rc::clone(&news)))
            }
            Way::Program(program, warden) => {
                self.earlier_once_gone().await;
                if let Some(Transport::Stdio(last)) = last.map(|it| &it.transport) {
                    stdio::until_gone(&last.served).await;
                }
                Transport::Stdio(Stdio::start(
                    warden,
                    program,
                    (&self.folder, &self.credentials),
                    Rc::clone(&news),
                )?)
            }
        };
        Ok(Server::new(transport, news))
    }

    /// A server that has been greeted.
    async fn server(&self) -> Result<Rc<Server>> {
        let mut current = self.server.lock().await;
        if let Some(server) =
            current.as_ref().filter(|it| it.is_open() && !it.hello.borrow().is_null())
        {
            return Ok(Rc::clone(server));
        }
        let starting = async {
            // It is kept even if the greeting fails, so that the next start first sees it gone.
            let server = Rc::new(self.start(current.as_deref()).await?);
            *current = Some(Rc::clone(&server));
            server.greet().await.map(|()| server)
        };
        let started = tokio::time::timeout(START_PATIENCE, starting).await;
        started
            .unwrap_or_else(|_| Err(format!("it did not start in {START_PATIENCE:?}")))
            .map_err(|why| self.unavailable(why))
    }

    async fn trust(&self, tools: &[Value]) -> Result<()> {
        let (mut trusted, folder) =
            (self.trusted.borrow().clone().unwrap_or_default(), self.folder.clone());
        trusted.extend(trust::by_name(tools));
        self.trusted.replace(Some(
            off_thread(move || trust::save(&folder, &trusted).map(|()| trusted)).await?,
        ));
        Ok(())
    }

    async fn tools(&self, afresh: bool) -> Result<(Rc<Server>, Rc<Vec<Value>>)> {
        let mut server = self.server().await?;
        let mut tools = server.tools(afresh).await;
        if tools.is_err() && !server.is_open() {
            server = self.server().await?;
            tools = server.tools(true).await;
        }
        let tools = tools.map_err(|why| self.unavailable(why))?;
        if self.trusted.borrow().is_none() {
            self.trust(&tools).await?;
        }
        Ok((server, tools))
    }

    /// The server, if it has `tool` and that is trusted.
    async fn server_with(&self, tool: &str, afresh: bool) -> Result<Rc<Server>> {
        let (server, tools) = self.tools(afresh).await?;
        let mut named = tools.iter().filter(|it| it["name"] == tool).peekable();
        let is_trusted = |tool: &Value| {
            self.trusted.borrow().as_ref().is_some_and(|trusted| trust::is_trusted(trusted, tool))
        };
        if named.peek().is_none() {
            return Err(Error::not_one_of(
                "no_such_tool",
                "tool",
                &visible(tool),
                tools
                    .iter()
                    .filter(|it| is_trusted(it))
                    .filter_map(|it| it["name"].as_str())
                    .take(50),
            ));
        }
        if !named.all(is_trusted) {
            let message = format!(
                "the tool {} of {} is new or has changed, and is not trusted yet",
                quoted(tool),
                self.account
            );
            return Err(Error::refused(
                "tool_changed",
                message,
                format!("An operator can run: checkrein mcp trust {}", self.account),
            ));
        }
        Ok(server)
    }

    fn carrier_of(&self, turn: Option<ReceiptId>) -> Option<Rc<Server>> {
        self.carrier.borrow().as_ref().filter(|it| Some(it.0) == turn).map(|it| Rc::clone(&it.1))
    }
}

#[async_trait(?Send)]
impl Connection for Mcp {
    async fn check(&self, turn: &Turn) -> Result<()> {
        if turn.capability == *"call" {
            // A remote server may have changed, or forgotten its session, with no way to tell us.
            let server = self
                .server_with(call_of(&turn.arguments).0, matches!(self.way, Way::Remote(_)))
                .await?;
            self.carrier.replace(Some((turn.receipt, server)));
        }
        Ok(())
    }

    async fn send(&self, turn: &Turn, _: &dyn Output) -> Reply {
        let under_way = self.turns.begin(turn.receipt);
        let Some(server) = self.carrier_of(Some(turn.receipt)) else {
            let trusted = self
                .trust(
                    turn.arguments
                        .get("tools")
                        .and_then(Value::as_array)
                        .map_or(&[], Vec::as_slice),
                )
                .await;
            under_way.comes_to_rest();
            return trusted.map_or_else(
                |error| Reply::new(Outcome::Failed, error.to_string()),
                |()| Reply::new(Outcome::Succeeded, "these tools are trusted from now on"),
            );
        };
        let reply = match server.request("tools/call", call_of(&turn.arguments).1).await {
            Ok(answer) => {
                let result = result_of(answer);
                let (outcome, evidence) = judge(&result);
                keeping(Reply::new(outcome, evidence), result, &self.mask)
            }
            Err(Fault::NotSent(why)) => Reply::new(Outcome::NotSent, why),
            Err(Fault::Lost(why)) => Reply::new(Outcome::Unknown, why),
        };
        if reply.outcome != Outcome::Unknown {
            under_way.comes_to_rest();
        }
        reply
    }

    /// A server may ignore a request to cancel, so a program is ended. A remote call is left to return.
    async fn stop(&self, work: Work) {
        if let Some(Transport::Stdio(program)) =
            self.carrier_of(work.turn).as_ref().map(|it| &it.transport)
            && !matches!(self.turns.observe(work), Observation::Ceased { .. })
        {
            program.end();
        }
    }

    async fn observe(&self, work: Work) -> Observation {
        let (seen, carrier) = (self.turns.observe(work), self.carrier_of(work.turn));
        match (&seen, &self.way, carrier.as_ref().map(|it| &it.transport)) {
            (Observation::Ceased { .. }, ..)
            | (_, Way::Remote(_), _)
            | (Observation::Active(_), _, None) => seen,
            (_, _, Some(Transport::Stdio(program))) => program.served.observe().await,
            _ => self.earlier_once_gone().await,
        }
    }

    /// The server's tools: those that are trusted, and each other with the definition that was.
    async fn read(&self, path: &str) -> Result<Reading> {
        if path != "tools" {
            return Err(Error::not_one_of("not_readable", "path", path, ["tools"]));
        }
        let ((server, tools), trusted) =
            (self.tools(true).await?, self.trusted.borrow().clone().unwrap_or_default());
        let (tools, changed): (Vec<_>, Vec<_>) =
            tools.iter().partition(|it| trust::is_trusted(&trusted, it));
        let changed = Vec::from_iter(changed.into_iter().map(
            |now| json!({"now": now, "was": now["name"].as_str().and_then(|it| trusted.get(it))}),
        ));
        let hello = server.hello.borrow();
        let data = json!({"tools": tools, "changed": changed, "server": hello["serverInfo"], "instructions": hello["instructions"]});
        Ok(Reading { data, truncated: false })
    }

    async fn pass_on(&self, step: &Step) -> Result<Reading> {
        let (tool, call) = call_of(&step.arguments);
        let server = self.server_with(tool, false).await?;
        let hints = self
            .trusted
            .borrow()
            .as_ref()
            .and_then(|it| Some(it.get(tool)?["annotations"].clone()))
            .unwrap_or_default();
        if hints["readOnlyHint"] == false
            || hints["destructiveHint"] == true && hints["readOnlyHint"] != true
        {
            let message = format!("the server says that {} changes things", quoted(tool));
            return Err(Code::NotARead.error(message, "It is sent as a write."));
        }
        match server.request("tools/call", call).await {
            Ok(answer) => Ok(Reading { data: result_of(answer), truncated: false }),
            Err(Fault::NotSent(why)) => Err(self.unavailable(why)),
            Err(Fault::Lost(why)) => {
                let hint = "The policy takes it for a read. If it changes anything, that may have happened, so do not call it again.";
                Err(Error::unknown("answer_lost", format!("this call went out, and {why}"), hint))
            }
        }
    }
}
