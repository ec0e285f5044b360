//! One client's requests, and what it is answered.

use std::convert::Infallible;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use checkrein_events::MissionId;
use checkrein_policy::Connection;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::header::CONTENT_TYPE;
use hyper::http::request::Parts;
use hyper::{Response, StatusCode};
use serde_json::{Map, Value, json};
use tokio::sync::OwnedRwLockReadGuard;

use super::{Gateway, GiveUp, Served, Told};
use crate::http::connection::{Answer, is_opaque, passed_back};
use crate::http::git::Push;
use crate::http::meaning::is_read;
use crate::http::remote::{Body, Line, cause, whole};
use crate::http::request::{Request, is_a_steps};
use crate::http::spool::Spooled;

/// A larger body is kept out of the log, and so is one that is not text.
const TEXT_BYTES_MAX: usize = 256 << 10;
/// A client that is slow to take its answer holds up the next write for no longer.
const DELIVERY_PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Conversation {
    gateway: Arc<Gateway>,
    to: Connection,
    /// The connection of the last read, and the index of its account.
    kept: Mutex<Option<(usize, Line)>>,
    answered: Mutex<Option<Answered>>,
}

/// A write whose answer is on its way to the client.
struct Answered {
    mission: MissionId,
    /// The answer's body holds the other end, and the server drops that once it has taken all of it.
    body: Weak<()>,
    _delivering: OwnedRwLockReadGuard<()>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The server drops a request's future when its client goes away.
struct GivesUpWhenDropped(Arc<GiveUp>);

impl Drop for GivesUpWhenDropped {
    fn drop(&mut self) {
        self.0.now();
    }
}

fn respond(status: StatusCode, media_type: &'static str, body: Vec<u8>) -> Response<Body> {
    let mut response = Response::new(whole(body));
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(CONTENT_TYPE, hyper::header::HeaderValue::from_static(media_type));
    response
}

/// Our own words. Clients retry a status from 500 up by themselves, so a write never gets one from us.
fn say(status: StatusCode, words: &str) -> Response<Body> {
    // GitHub's clients show the one field, and npm the other.
    let words = format!("Checkrein: {words}");
    respond(
        status,
        "application/json",
        format!("{}\n", json!({"message": words, "error": words})).into(),
    )
}

fn replayed(result: Value, note: Option<&str>) -> Option<Response<Body>> {
    let answer: Answer = serde_json::from_value(result).ok()?;
    let body =
        answer.body.map(Vec::from).or_else(|| BASE64_STANDARD.decode(answer.body_base64?).ok())?;
    let headers = answer.headers.iter().filter(|(name, _)| *name != "content-length");
    let response = headers.fold(Response::builder().status(answer.status), |it, (name, value)| {
        it.header(name, value)
    });
    note.into_iter()
        .fold(response, |it, note| it.header("checkrein-note", note))
        .body(whole(body))
        .ok()
}

impl Conversation {
    pub fn new(gateway: Arc<Gateway>, to: Connection) -> Self {
        Self { gateway, to, kept: Mutex::default(), answered: Mutex::default() }
    }

    /// All that the server has taken so far has been written to the client.
    pub fn flushed(&self) {
        if let Some(answered) = locked(&self.answered).take_if(|it| it.body.strong_count() == 0) {
            self.gateway.relaying.delivered(answered.mission);
        }
    }

    /// The account with the longest base that `target` is under, and the path from there on.
    fn account<'a>(&self, target: &'a str) -> Option<(usize, &'a str)> {
        let under = |(index, account): (usize, &Served)| {
            let rest = target.strip_prefix(account.url().path().trim_end_matches('/'))?;
            (account.is_at(&self.to) && (rest.is_empty() || rest.starts_with(['/', '?'])))
                .then_some((index, rest))
        };
        self.gateway
            .accounts
            .iter()
            .enumerate()
            .filter_map(under)
            .min_by_key(|(_, rest)| rest.len())
    }

    /// Adds the body to `arguments`. It gives its first bytes, and its file if it needs one.
    async fn take_body(
        &self,
        mut body: Incoming,
        arguments: &mut Map<String, Value>,
    ) -> io::Result<(Vec<u8>, Option<Spooled>)> {
        let (mut head, mut file) = (Vec::new(), None::<Spooled>);
        let spooled =
            |head: &[u8]| self.gateway.spool.begin().and_then(|mut it| it.add(head).map(|()| it));
        while let Some(frame) = body.frame().await {
            let piece = frame.map_err(io::Error::other)?.into_data().unwrap_or_default();
            match &mut file {
                Some(file) => file.add(&piece)?,
                None => {
                    head.extend_from_slice(&piece);
                    file = (head.len() > TEXT_BYTES_MAX).then(|| spooled(&head)).transpose()?;
                }
            }
        }
        match std::str::from_utf8(&head) {
            Ok("") => {}
            Ok(text) if file.is_none() && !text.contains('\0') => {
                drop(arguments.insert("body".into(), text.into()))
            }
            _ => {
                let kept = file.take().map_or_else(|| spooled(&head), Ok)?;
                let kept = file.insert(kept);
                arguments.insert("body_file".into(), json!({"blake3": kept.finish()?}));
            }
        }
        Ok((head, file))
    }

    fn step(&self, account: &Served, head: &Parts, path: &str) -> Map<String, Value> {
        let names = head.headers.keys().filter(|it| is_a_steps(&account.setup, it.as_str()));
        let joined = |name| {
            Vec::from_iter(
                head.headers.get_all(name).iter().map(|it| String::from_utf8_lossy(it.as_bytes())),
            )
            .join(", ")
        };
        let headers = Map::from_iter(names.map(|name| (name.to_string(), joined(name).into())));
        Map::from_iter([
            ("method".into(), head.method.as_str().into()),
            ("path".into(), path.into()),
            ("headers".into(), headers.into()),
        ])
    }

    pub async fn answer(
        self: Arc<Self>,
        request: hyper::Request<Incoming>,
    ) -> Result<Response<Body>, Infallible> {
        let (head, body) = request.into_parts();
        let target = head.uri.path_and_query().map_or("/", |it| it.as_str());
        let Some((index, path)) = self.account(target) else {
            return Ok(say(
                StatusCode::FORBIDDEN,
                &format!("{} is reached only through an account, and none has this path", self.to),
            ));
        };
        let account = &self.gateway.accounts[index];
        let mut arguments = self.step(account, &head, path);
        let (first_bytes, _file) = match self.take_body(body, &mut arguments).await {
            Ok(taken) => taken,
            Err(error) => {
                return Ok(say(
                    StatusCode::BAD_REQUEST,
                    &format!(
                        "nothing was sent, since the body could not be taken: {}",
                        cause(&error)
                    ),
                ));
            }
        };
        let looks_like_read = Request::of(&arguments).is_ok_and(|it| is_read(&account.setup, &it));
        let (gateway, give_up) = (Arc::clone(&self.gateway), GivesUpWhenDropped(Arc::default()));
        let (name, flag) = (account.name.clone(), Arc::clone(&give_up.0));
        let relay = move || gateway.relaying.relay(&name, arguments, &flag);
        let told = if looks_like_read {
            // Nothing comes of a read whose client has left, so it is spared the other thread that would notice.
            relay()
        } else {
            drop(tokio::time::timeout(DELIVERY_PATIENCE, self.gateway.delivering.write()).await);
            tokio::task::spawn_blocking(relay).await.unwrap_or_else(|_| {
                Told::InDoubt("the gateway failed, so this may have been sent".into())
            })
        };
        let push = Push::read(&first_bytes)
            .filter(|it| path.ends_with("/git-receive-pack") && !it.refs.is_empty());
        let own = |status: StatusCode, words: &str| match &push {
            Some(push) => respond(
                StatusCode::OK,
                "application/x-git-receive-pack-result",
                push.report(&first_bytes, status.is_success(), &format!("Checkrein: {words}")),
            ),
            None if status.is_success() => say(StatusCode::CONFLICT, words),
            None => say(status, words),
        };
        Ok(match told {
            Told::Cleared(use_id, arguments) => {
                let read = self.read(index, &arguments).await;
                self.gateway.relaying.report(
                    use_id,
                    read.as_ref()
                        .map(|it| format!("{} answered {}", account.name, it.status()))
                        .map_err(Clone::clone),
                );
                read.unwrap_or_else(|why| say(StatusCode::BAD_GATEWAY, &why))
            }
            Told::Answer { result, mission, note } => {
                let status = result["status"].clone();
                let Some(response) = replayed(result, note.as_deref()) else {
                    return Ok(say(
                        StatusCode::CONFLICT,
                        &format!(
                            "the server answered {status}, and the rest of its answer could not be kept. Do not send this again"
                        ),
                    ));
                };
                let (_delivering, body) =
                    (Arc::clone(&self.gateway.delivering).read_owned().await, Arc::new(()));
                *locked(&self.answered) = mission.map(|mission| Answered {
                    mission,
                    body: Arc::downgrade(&body),
                    _delivering,
                });
                let holding = move |error| {
                    let _ = &body;
                    error
                };
                response.map(|it| it.map_err(holding).boxed_unsync())
            }
            Told::Done(words) => own(StatusCode::OK, &words),
            Told::InDoubt(words) => own(StatusCode::CONFLICT, &words),
            Told::Refused(words) => own(StatusCode::FORBIDDEN, &words),
        })
    }

    async fn read(
        &self,
        index: usize,
        arguments: &Map<String, Value>,
    ) -> Result<Response<Body>, String> {
        let (remote, request) = (
            self.gateway.accounts[index].remote()?,
            Request::of(arguments).map_err(|it| it.to_string())?,
        );
        let mut kept = locked(&self.kept).take().filter(|it| it.0 == index).map(|it| it.1);
        let (answer, line) = loop {
            let (is_fresh, built) =
                (kept.is_none(), request.build(remote, Some(&self.gateway.spool)).await?);
            let mut line = match kept.take() {
                Some(line) => line,
                None => remote.connect().await?,
            };
            match line.send(built).await {
                Ok(answer) => break (answer, line),
                Err(why) if is_fresh => return Err(why),
                // The server may have closed it meanwhile, and a read can be made again.
                Err(_) => {}
            }
        };
        let ((head, body), mask) = (answer.into_parts(), remote.mask.clone());
        if is_opaque(&head.headers, &mask) {
            return Err("the server compressed its answer unasked, so it cannot be checked for the account's secrets".into());
        }
        let response = passed_back(&head.headers, &mask)
            .fold(Response::builder().status(head.status), |it, (name, value)| {
                it.header(name, value)
            });
        *locked(&self.kept) = Some((index, line));
        let next = move |(body, mut held): (Option<Incoming>, Vec<u8>)| {
            let mask = mask.clone();
            async move {
                let Some(mut body) = body else { return io::Result::Ok(None) };
                Ok(Some(match body.frame().await.transpose().map_err(io::Error::other)? {
                    Some(frame) => (
                        Frame::data(mask.next(&mut held, frame.into_data().unwrap_or_default())),
                        (Some(body), held),
                    ),
                    None => (Frame::data(held.into()), (None, Vec::new())),
                }))
            }
        };
        let masked =
            StreamBody::new(futures_util::stream::try_unfold((Some(body), Vec::new()), next));
        response.body(masked.boxed_unsync()).map_err(|error| error.to_string())
    }
}
