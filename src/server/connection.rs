//! One client's lines, from its first request to its last reply.

use std::io;
use std::time::Duration;

use checkrein_actors::api::{Options, Watcher};
use checkrein_events::{Error, Result};
use serde::Serialize;
use serde_json::value::RawValue;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};

use super::Server;
use super::caller::{Caller, is_always_served};
use super::room::{Incoming, Room, busy};
use crate::wire::{self, Request, Response};

/// How long a client may take over a large reply or a request that it has begun, or a crowded one over its only request.
pub(crate) const REQUEST_PATIENCE: Duration = Duration::from_secs(10);
const CROWDED_PATIENCE: Duration = Duration::from_secs(1);

pub(crate) struct Admission {
    /// The socket has all the connections that it takes.
    pub crowded: bool,
    pub is_remote: bool,
    pub room: Room,
}

pub(crate) trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<S: AsyncRead + AsyncWrite + Unpin + Send> Stream for S {}

pub(crate) struct Connection {
    socket: BufReader<Box<dyn Stream>>,
    admission: Admission,
}

pub(crate) fn malformed(error: impl std::fmt::Display) -> Error {
    let hint = "Use the same release for client and daemon. `checkrein down` ends an older daemon.";
    Error::input("bad_request", format!("the request is malformed: {error}"), hint)
}

impl Connection {
    pub fn new(stream: Box<dyn Stream>, admission: Admission) -> Self {
        Self { socket: BufReader::new(stream), admission }
    }

    /// Answers `caller` until they leave or their key or token ends. Each request begins with `options`.
    pub async fn serve(mut self, server: &Server, caller: &Caller, options: Options) {
        let ended = tokio::select! {
            ended = self.converse(server, caller, options) => ended,
            why = caller.until_ended() => Err(Error::unknown(
                "connection_ended",
                format!("the connection was ended, because {why}"),
                "A request that was under way may have taken effect. Ask an administrator.",
            )),
        };
        if let Err(error) = ended {
            self.refuse(error).await;
        }
    }

    /// Ends the connection, with `error` as the last thing said on it.
    pub async fn refuse(mut self, error: Error) {
        let _ =
            tokio::time::timeout(CROWDED_PATIENCE, self.send(&Response::<()>::Error(error))).await;
    }

    async fn converse(&mut self, server: &Server, caller: &Caller, options: Options) -> Result<()> {
        while let Some(line) = self.read().await? {
            let request: Request<&RawValue> =
                serde_json::from_slice(&line.bytes).map_err(malformed)?;
            if self.admission.crowded && !is_always_served(&request.call) {
                return Err(busy());
            }
            let _at_work = server.at_work.subscribe();
            if self.answer(server, caller, request, options.clone()).await.is_err()
                || self.admission.crowded
            {
                break;
            }
        }
        Ok(())
    }

    /// The next line, or `None` if the client has left.
    pub async fn read(&mut self) -> Result<Option<Incoming>> {
        let Admission { crowded, is_remote, .. } = self.admission;
        if !crowded && !self.socket.fill_buf().await.is_ok_and(|bytes| !bytes.is_empty()) {
            return Ok(None);
        }
        let patience = if crowded && !is_remote { CROWDED_PATIENCE } else { REQUEST_PATIENCE };
        tokio::time::timeout(patience, self.read_line())
            .await
            .unwrap_or_else(|_| Err(malformed("it took too long to arrive")))
    }

    async fn read_line(&mut self) -> Result<Option<Incoming>> {
        let mut line = Incoming::default();
        while !line.bytes.ends_with(b"\n") {
            let Ok(buffered @ [_, ..]) = self.socket.fill_buf().await else { return Ok(None) };
            let taken = memchr::memchr(b'\n', buffered).map_or(buffered.len(), |end| end + 1);
            self.admission.room.add(&mut line, &buffered[..taken])?;
            self.socket.consume(taken);
        }
        self.admission.room.finish(line).map(Some)
    }

    pub async fn send(&mut self, response: &Response<impl Serialize>) -> io::Result<()> {
        self.socket.write_all(&wire::line(response)?).await?;
        self.socket.flush().await
    }

    async fn answer(
        &mut self,
        server: &Server,
        caller: &Caller,
        request: Request<&RawValue>,
        mut options: Options,
    ) -> io::Result<()> {
        let (watcher, mut watching) = request.watch.then(Watcher::channel).unzip();
        (options.key, options.watcher, options.manner) = (request.key, watcher, request.manner);
        let mut call = std::pin::pin!(caller.call(
            server,
            (&request.call, request.request),
            options,
            self.admission.is_remote
        ));
        let mut client_is_quiet = true;
        let answer = loop {
            tokio::select! {
                biased;
                answer = &mut call => break answer,
                Some(progress) = async { watching.as_mut()?.next().await } => self.send(&Response::<()>::Progress(progress)).await?,
                // The client has left. Its request still runs to the end, and only the wait for the reply is dropped.
                more = self.socket.fill_buf(), if client_is_quiet => match more? {
                    [] => return Err(io::ErrorKind::UnexpectedEof.into()),
                    _ => client_is_quiet = false,
                },
            }
        };
        while let Some(progress) = watching.as_mut().and_then(|watching| watching.next_now()) {
            self.send(&Response::<()>::Progress(progress)).await?;
        }
        let with_share = |reply: Box<RawValue>| {
            Ok((self.admission.room.for_reply(&request.call, reply.get().len())?, reply))
        };
        match answer.and_then(with_share) {
            // Over the network a large reply may well take longer, and the kernel gives up on a peer that reads nothing.
            Ok((Some(_share), reply)) if !self.admission.is_remote => {
                tokio::time::timeout(REQUEST_PATIENCE, self.send(&Response::Reply(reply))).await?
            }
            Ok((_share, reply)) => self.send(&Response::Reply(reply)).await,
            Err(error) => self.send(&Response::<()>::Error(error)).await,
        }
    }
}
