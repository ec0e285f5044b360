//! One client's requests, from its hello to its last reply.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use checkrein_actors::api::{Agent, Operator, Options, Owner, Properties, Watcher};
use checkrein_events::{Code, Entropy, Error, Hash, OsEntropy, PublicKey, Result, parts};
use serde_json::value::RawValue;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::listen::Side;
use super::{Server, owner, peer};
use crate::wire::{self, Challenge, Hello, Request, Response};

/// A request up to this size needs no share of the room for large ones. Every stop is far smaller.
const SMALL_REQUEST_BYTES: usize = 16 << 10;
/// The same for the reply to a call that changes nothing, which can always be refused as busy.
const SMALL_REPLY_BYTES: usize = 64 << 10;
/// A large request also takes this much of that room for each of its parts, which grow when they are parsed.
const PART_BYTES: u32 = 32;
/// It takes no more than this, so any one request fits. It is over half of the room, so two such never do.
const PARSED_BYTES_MAX: u32 = 20 << 20;
/// How long a client may take over a large reply or a request that it has begun, or a crowded one over its only request.
const REQUEST_PATIENCE: Duration = Duration::from_secs(10);
const CROWDED_PATIENCE: Duration = Duration::from_secs(1);

pub(super) struct Admission {
    pub side: Side,
    /// The socket has all the connections that it takes.
    pub crowded: bool,
    pub bytes: Arc<Semaphore>,
}

enum Caller {
    /// With the name that the log knows it by.
    Operator(Operator, String),
    Agent(Agent),
    Owner(Owner),
}

struct Connection {
    socket: BufReader<UnixStream>,
    admission: Admission,
}

struct Line {
    bytes: Vec<u8>,
    _room: Vec<OwnedSemaphorePermit>,
}

fn busy() -> Error {
    Error::unavailable(
        "busy",
        "the daemon is busy, so nothing was done",
        "Try again shortly. Stops always get through.",
    )
}

fn malformed(error: impl std::fmt::Display) -> Error {
    let hint = "Use the same release for client and daemon. `checkrein down` ends an older daemon.";
    Error::input("bad_request", format!("the request is malformed: {error}"), hint)
}

pub(super) async fn serve(server: &Server, stream: UnixStream, admission: Admission) {
    let mut connection = Connection { socket: BufReader::new(stream), admission };
    if let Err(error) = connection.converse(server).await {
        let _ =
            tokio::time::timeout(CROWDED_PATIENCE, connection.send(&Response::Error(error))).await;
    }
}

impl Connection {
    /// An error ends the connection, and is the last thing said on it.
    async fn converse(&mut self, server: &Server) -> Result<()> {
        let Some(hello) = self.read().await? else { return Ok(()) };
        let mut claimed: Hello = serde_json::from_slice(&hello.bytes).map_err(malformed)?;
        drop(hello);
        let mut options = Options::default();
        (options.session, options.secrets) =
            (claimed.session, claimed.secrets.take().unwrap_or_default());
        let caller = self.identify(server, claimed).await?;
        while let Some(line) = self.read().await? {
            let request: Request<&RawValue> =
                serde_json::from_slice(&line.bytes).map_err(malformed)?;
            let always_served = request.call == wire::SHUT_DOWN
                || Properties::of(&request.call).has(Properties::CROWD);
            if self.admission.crowded && !always_served {
                return Err(busy());
            }
            let _at_work = server.at_work.subscribe();
            if self.answer(server, &caller, request, options.clone()).await.is_err()
                || self.admission.crowded
            {
                break;
            }
        }
        Ok(())
    }

    async fn identify(&mut self, server: &Server, hello: Hello) -> Result<Caller> {
        if hello.protocol != wire::PROTOCOL {
            return Err(malformed(format_args!(
                "it speaks protocol {}, not {}",
                hello.protocol,
                wire::PROTOCOL
            )));
        }
        if let Some(key) = hello.owner {
            return match hello.agent {
                None => self.challenge(server, key).await.map(Caller::Owner),
                Some(_) => Err(malformed("it names both an agent and an owner")),
            };
        }
        match (hello.agent, self.admission.side) {
            (Some(agent), Side::OtherUsers) => {
                peer::check_agent(self.socket.get_ref(), &agent, server.agents.get(&agent))?;
                Ok(Caller::Agent(server.operator.as_agent(agent)))
            }
            (Some(agent), _) => Ok(Caller::Agent(server.operator.as_agent(agent))),
            (None, Side::Operator) => {
                let name = peer::operator(self.socket.get_ref())?;
                Ok(Caller::Operator(server.operator.named(&name), name))
            }
            (None, Side::Agent | Side::OtherUsers) => Err(Code::NoAgent.error(
                "this is the agents' socket, and the connection names no agent",
                "An agent sets CHECKREIN_AGENT. An owner has only `checkrein task`, and asks the operator for anything else, such as a proof.",
            )),
        }
    }

    async fn challenge(&mut self, server: &Server, key: PublicKey) -> Result<Owner> {
        // A mission's process may be able to read the home's key, and must no more decide with it than approve.
        peer::operator(self.socket.get_ref())?;
        let nonce = Hash::of("checkrein nonce 1", &[&OsEntropy.bytes()[..]]);
        let challenge = Challenge { nonce };
        let asked = wire::line(&Response::Reply(&challenge)).map_err(malformed)?;
        self.socket.write_all(&asked).await.map_err(malformed)?;
        let proof =
            self.read().await?.ok_or_else(|| malformed("the challenge was not answered"))?;
        let proof = serde_json::from_slice(&proof.bytes).map_err(malformed)?;
        owner::admit(&server.operator, key, &challenge, proof).await
    }

    /// The next line, or `None` if the client has left.
    async fn read(&mut self) -> Result<Option<Line>> {
        if !self.admission.crowded
            && !self.socket.fill_buf().await.is_ok_and(|bytes| !bytes.is_empty())
        {
            return Ok(None);
        }
        let patience = if self.admission.crowded { CROWDED_PATIENCE } else { REQUEST_PATIENCE };
        tokio::time::timeout(patience, self.read_line())
            .await
            .unwrap_or_else(|_| Err(malformed("it took too long to arrive")))
    }

    async fn read_line(&mut self) -> Result<Option<Line>> {
        let (mut bytes, mut room) = (Vec::new(), Vec::new());
        while !bytes.ends_with(b"\n") {
            let Ok(buffered @ [_, ..]) = self.socket.fill_buf().await else { return Ok(None) };
            let taken = memchr::memchr(b'\n', buffered).map_or(buffered.len(), |end| end + 1);
            if bytes.len() + taken > wire::REQUEST_BYTES_MAX {
                return Err(wire::too_large());
            }
            if bytes.len() + taken > SMALL_REQUEST_BYTES {
                room.push(
                    Arc::clone(&self.admission.bytes)
                        .try_acquire_many_owned(taken as u32)
                        .map_err(|_| busy())?,
                );
            }
            bytes.extend_from_slice(&buffered[..taken]);
            self.socket.consume(taken);
        }
        if bytes.len() > SMALL_REQUEST_BYTES {
            let parts = parts::in_json(&bytes);
            parts::check("it", parts, parts::PARTS_MAX).map_err(malformed)?;
            let parsed = Arc::clone(&self.admission.bytes)
                .try_acquire_many_owned((parts as u32 * PART_BYTES).min(PARSED_BYTES_MAX));
            room.push(parsed.map_err(|_| busy())?);
        }
        Ok(Some(Line { bytes, _room: room }))
    }

    async fn send(&mut self, response: &Response) -> io::Result<()> {
        self.socket.write_all(&wire::line(response)?).await
    }

    async fn answer(
        &mut self,
        server: &Server,
        caller: &Caller,
        request: Request<&RawValue>,
        mut options: Options,
    ) -> io::Result<()> {
        let (watcher, mut watching) = request.watch.then(Watcher::channel).unzip();
        (options.key, options.watcher) = (request.key, watcher);
        let mut call = std::pin::pin!(async {
            match caller {
                Caller::Operator(_, name) if request.call == wire::SHUT_DOWN => {
                    shut_down(server, name).await
                }
                _ if request.call == wire::SHUT_DOWN => Err(Error::refused(
                    "operator_only",
                    "only an operator can shut the daemon down",
                    "Ask an operator to do it.",
                )),
                Caller::Operator(operator, _) => {
                    operator.call_json(&request.call, request.request, options).await
                }
                Caller::Owner(owner) => {
                    owner.call_json(&request.call, request.request, options).await
                }
                Caller::Agent(agent) => {
                    agent.call_json(&request.call, request.request, options).await
                }
            }
        });
        let mut client_is_quiet = true;
        let answer = loop {
            tokio::select! {
                biased;
                answer = &mut call => break answer,
                Some(progress) = async { watching.as_mut()?.next().await } => self.send(&Response::Progress(progress)).await?,
                // The client has left. Its request still runs to the end, and only the wait for the reply is dropped.
                more = self.socket.fill_buf(), if client_is_quiet => match more? {
                    [] => return Err(io::ErrorKind::UnexpectedEof.into()),
                    _ => client_is_quiet = false,
                },
            }
        };
        while let Some(progress) = watching.as_mut().and_then(|watching| watching.next_now()) {
            self.send(&Response::Progress(progress)).await?;
        }
        match answer {
            Ok(reply)
                if reply.get().len() > SMALL_REPLY_BYTES
                    && Properties::of(&request.call).has(Properties::READ) =>
            {
                self.send_large(reply).await
            }
            answer => self.send(&answer.map_or_else(Response::Error, Response::Reply)).await,
        }
    }

    /// Clients that ask for much and then read nothing must not be able to fill the daemon's memory.
    async fn send_large(&mut self, reply: Box<RawValue>) -> io::Result<()> {
        let share = reply.get().len().min(wire::REQUEST_BYTES_MAX) as u32;
        let Ok(_room) = Arc::clone(&self.admission.bytes).try_acquire_many_owned(share) else {
            return self.send(&Response::Error(busy())).await;
        };
        tokio::time::timeout(REQUEST_PATIENCE, self.send(&Response::Reply(reply))).await?
    }
}

async fn shut_down(server: &Server, operator: &str) -> Result<Box<RawValue>> {
    server.asked_by.get_or_init(|| operator.into());
    server.leave.notify_one();
    let stops =
        server.left.clone().wait_for(Option::is_some).await.ok().and_then(|left| left.clone());
    serde_json::value::to_raw_value(&stops.transpose()?.unwrap_or_default()).map_err(malformed)
}
