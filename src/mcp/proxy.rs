//! The MCP gateway: one account's own tools, on standard input and output.
//!
//! Definitions and results are passed on as JSON, and never as our own types, so that no field is lost.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use checkrein_actors::api::ListTools;
use checkrein_adapters::gateway::{GiveUp, Relaying, Told};
use checkrein_events::{Error, MissionId, Name, Result};
use serde_json::{Map, Value, json};

use crate::exit::Exit;
use crate::gateway::Relayer;
use crate::hook::{Launched, WAIT_VARIABLE};

/// The revisions that begin with a handshake, the latest first. A client of a later one falls back to these.
const REVISIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
/// A call must fit a mission.
const LINE_BYTES_MAX: u64 = 4 << 20;
const REQUESTS_AT_ONCE: usize = 32;
/// Looking at the tools this often also keeps the account from being idle, and so keeps its server's state.
const LOOK_EVERY: Duration = Duration::from_secs(20);
/// With no launcher to say otherwise, a call waits for a person until its client gives up.
const USUAL_WAIT: Duration = Duration::from_secs(3_600);

type Refusal = (i64, String);

struct Proxy {
    account: Name,
    relayer: Relayer,
    /// The requests that are under way, by their id as JSON.
    under_way: Mutex<BTreeMap<String, Arc<GiveUp>>>,
    /// The tools that the client was last given.
    offered: Mutex<Option<Value>>,
    /// It is held while an answer is handed over. A call waits for that, or it could be taken for a retry.
    delivering: Mutex<()>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn write(mut message: Value) -> io::Result<()> {
    message["jsonrpc"] = "2.0".into();
    let mut output = io::stdout().lock();
    output.write_all(format!("{message}\n").as_bytes()).and_then(|()| output.flush())
}

fn refuse(id: &Value, (code, message): Refusal) -> Value {
    json!({"id": id, "error": {"code": code, "message": message}})
}

/// The answer to a call, without its id, and the write that it belongs to.
fn answer_of(told: Told) -> (Value, Option<MissionId>) {
    let text = |words: &str| json!({"type": "text", "text": format!("Checkrein: {words}")});
    match told {
        Told::Answer { result, mission, .. }
            if result.get("content").is_none() && result["error"].is_object() =>
        {
            (result, mission)
        }
        Told::Answer { mut result, mission, note } => {
            result["content"]
                .as_array_mut()
                .into_iter()
                .for_each(|content| content.extend(note.as_deref().map(text)));
            (json!({"result": result}), mission)
        }
        // With no error, a client would look for the output that the tool's schema promises.
        Told::Done(words) | Told::InDoubt(words) | Told::Refused(words) => {
            (json!({"result": {"content": [text(&words)], "isError": true}}), None)
        }
        Told::Cleared(..) => {
            (json!({"error": {"code": -32603, "message": "that account has no tools"}}), None)
        }
    }
}

impl Proxy {
    fn tools(&self, give_up: &GiveUp) -> Result<Value, Refusal> {
        let listed =
            self.relayer.daemon.call(&ListTools { account: self.account.clone() }, give_up);
        listed
            .map_err(|(error, _)| (-32603, format!("Checkrein: {}. {}", error.message, error.hint)))
    }

    fn offer(&self, listed: &Value) -> bool {
        let is_new = locked(&self.offered)
            .replace(listed["tools"].clone())
            .is_none_or(|last| last != listed["tools"]);
        if let Some(count @ 1..) = listed["changed"].as_array().map(Vec::len).filter(|_| is_new) {
            let account = &self.account;
            let _ = writeln!(
                io::stderr(),
                "Checkrein: {count} of the tools of {account} are new or have changed, and are held back. To see them: checkrein mcp trust {account}"
            );
        }
        is_new
    }

    /// The account would refuse such a call anyway. This spares a person the question before that.
    fn is_held_back(&self, tool: &Value, give_up: &GiveUp) -> bool {
        let has = |list: &Value, name: &str| {
            list.as_array().into_iter().flatten().any(|it| it.pointer(name) == Some(tool))
        };
        let was_left_out = locked(&self.offered).as_ref().is_some_and(|it| !has(it, "/name"));
        was_left_out && self.tools(give_up).is_ok_and(|listed| has(&listed["changed"], "/now/name"))
    }

    fn answer(
        &self,
        method: &str,
        params: &Value,
        give_up: &GiveUp,
    ) -> Result<(Value, Option<MissionId>), Refusal> {
        let result = match method {
            "ping" => json!({}),
            "initialize" => {
                let listed = self.tools(give_up)?;
                let revision = REVISIONS
                    .into_iter()
                    .find(|it| params["protocolVersion"] == *it)
                    .unwrap_or(REVISIONS[0]);
                let server = Some(&listed["server"])
                    .filter(|it| it.is_object())
                    .cloned()
                    .unwrap_or(json!({"name": self.account, "version": ""}));
                let mut hello = json!({"protocolVersion": revision, "capabilities": {"tools": {"listChanged": true}}, "serverInfo": server});
                listed["instructions"]
                    .as_str()
                    .into_iter()
                    .for_each(|text| hello["instructions"] = text.into());
                hello
            }
            "tools/list" => {
                let listed = self.tools(give_up)?;
                self.offer(&listed);
                json!({"tools": listed["tools"]})
            }
            "tools/call"
                if params["name"].is_string()
                    && (params["arguments"].is_object() || params["arguments"].is_null()) =>
            {
                if self.is_held_back(&params["name"], give_up) {
                    let account = &self.account;
                    return Ok(answer_of(Told::Refused(format!(
                        "this was not sent: the tool is new or has changed, and is not trusted yet. An operator can run: checkrein mcp trust {account}"
                    ))));
                }
                let given = params["arguments"].as_object().cloned().unwrap_or_default();
                let arguments = Map::from_iter([
                    ("tool".into(), params["name"].clone()),
                    ("arguments".into(), given.into()),
                ]);
                drop(locked(&self.delivering));
                return Ok(answer_of(self.relayer.relay(&self.account, arguments, give_up)));
            }
            "tools/call" => {
                return Err((
                    -32602,
                    "a call needs a tool's `name`, and its `arguments` as an object".into(),
                ));
            }
            _ => return Err((-32601, "Method not found".into())),
        };
        Ok((json!({"result": result}), None))
    }

    fn serve(&self, request: &Value, give_up: &GiveUp) {
        let (id, answered) = (
            &request["id"],
            self.answer(
                request["method"].as_str().unwrap_or_default(),
                &request["params"],
                give_up,
            ),
        );
        let (mut message, mission) = answered.unwrap_or_else(|refusal| (refuse(id, refusal), None));
        message["id"] = id.clone();
        let _delivering = locked(&self.delivering);
        locked(&self.under_way).remove(&id.to_string());
        if give_up.watch(None) && write(message).is_ok() {
            mission.into_iter().for_each(|it| self.relayer.delivered(it));
        }
    }

    /// Acts on one message. It gives the request that is to be served, if it is one.
    fn take(&self, line: &[u8]) -> Result<Option<(Value, Arc<GiveUp>)>, Value> {
        let message: Value = serde_json::from_slice(line)
            .map_err(|_| refuse(&Value::Null, (-32700, "the line is not JSON".into())))?;
        let (id, mut under_way) = (&message["id"], locked(&self.under_way));
        let unfit = |why: &str| Err(refuse(id, (-32600, why.into())));
        match message["method"].as_str() {
            None if message.get("result").or(message.get("error")).is_some() => Ok(None),
            None => unfit("the line is not one JSON-RPC request"),
            Some("notifications/cancelled") => {
                under_way.get(&message["params"]["requestId"].to_string()).inspect(|it| it.now());
                Ok(None)
            }
            Some(_) if id.is_null() => Ok(None),
            Some(_) if under_way.contains_key(&id.to_string()) => {
                unfit("another request has this id")
            }
            Some(_) if under_way.len() >= REQUESTS_AT_ONCE => {
                unfit(&format!("at most {REQUESTS_AT_ONCE} requests can be under way"))
            }
            Some(_) => {
                let give_up = Arc::clone(under_way.entry(id.to_string()).or_default());
                Ok(Some((message, give_up)))
            }
        }
    }

    fn watch_tools(&self) {
        loop {
            std::thread::sleep(LOOK_EVERY);
            if let Ok(listed) = self.tools(&GiveUp::default())
                && locked(&self.offered).is_some()
                && self.offer(&listed)
            {
                let _ = write(json!({"method": "notifications/tools/list_changed"}));
            }
        }
    }
}

/// Serves until standard input ends. Whatever still waits for a person is then withdrawn.
pub(crate) fn proxy(account: Name) -> Result<Exit> {
    if std::env::var_os("CHECKREIN_AGENT").is_none() {
        let hint = "Set CHECKREIN_AGENT in the server's entry, or start the client with `checkrein launch`.";
        return Err(Error::input(
            "no_agent",
            "`mcp proxy` acts as an agent, and none is named",
            hint,
        ));
    }
    let mut launched = Launched::from_environment()?;
    if std::env::var_os(WAIT_VARIABLE).is_none() {
        launched.wait = USUAL_WAIT;
    }
    let proxy = Arc::new(Proxy {
        account,
        relayer: Relayer::new(launched),
        under_way: Mutex::default(),
        offered: Mutex::default(),
        delivering: Mutex::default(),
    });
    let watcher = Arc::clone(&proxy);
    std::thread::spawn(move || watcher.watch_tools());
    let (mut input, mut line) = (io::stdin().lock(), Vec::new());
    std::thread::scope(|scope| {
        while let Ok(count @ 1..) = (&mut input).take(LINE_BYTES_MAX).read_until(b'\n', &mut line) {
            let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
            let taken = match () {
                () if count as u64 == LINE_BYTES_MAX && !line.ends_with(b"\n") => {
                    let _ = input.skip_until(b'\n');
                    Err(refuse(
                        &Value::Null,
                        (-32700, format!("the line is over {LINE_BYTES_MAX} bytes")),
                    ))
                }
                () if text.is_empty() => Ok(None),
                () => proxy.take(text),
            };
            match taken {
                Ok(Some((request, give_up))) => drop(scope.spawn({
                    let proxy = &proxy;
                    move || proxy.serve(&request, &give_up)
                })),
                Ok(None) => {}
                Err(refusal) => drop(write(refusal)),
            }
            line.clear();
        }
        locked(&proxy.under_way).values().for_each(|it| it.now());
    });
    Ok(Exit::Done)
}
