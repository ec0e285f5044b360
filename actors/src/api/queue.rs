//! Carries requests from any thread to the runtime's, and bounds how many are at work.

use std::rc::Rc;
use std::sync::Arc;

use checkrein_events::{Code, Error, ErrorKind, Principal, Result};
use futures_util::future::LocalBoxFuture;
use serde_json::value::RawValue;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, TryAcquireError, mpsc, oneshot, watch};
use tokio::task::{JoinHandle, JoinSet};

use super::access::Access;
use super::context::{Cx, Shared};
use super::{Call, Options, Properties};
use crate::errors::{restarted, shutting_down};
use crate::feed::Feed;
use crate::input::at_most;
use crate::limits::SECRETS_MAX;
use crate::services::Services;

type Job = Box<dyn FnOnce(Rc<Shared>) -> LocalBoxFuture<'static, ()> + Send>;

pub(crate) struct RequestQueue {
    jobs: mpsc::UnboundedSender<Job>,
    room: Arc<Semaphore>,
    feed: Feed,
    shared: Rc<Shared>,
    task: JoinHandle<()>,
}

impl RequestQueue {
    pub fn open(services: &Rc<Services>) -> Self {
        let (jobs, mut queue) = mpsc::unbounded_channel::<Job>();
        let room =
            Arc::new(Semaphore::new(services.limits.requests_at_once.min(Semaphore::MAX_PERMITS)));
        let feed = services.log.followers.feed.clone();
        let shared = Rc::new(Shared::new(Rc::clone(services)));
        let for_jobs = Rc::clone(&shared);
        let task = tokio::task::spawn_local(async move {
            // Each request is a task of the runtime's, so a caller that goes away cannot leave one half done.
            let mut at_work = JoinSet::new();
            while let Some(job) = queue.recv().await {
                while at_work.try_join_next().is_some() {}
                at_work.spawn_local(job(Rc::clone(&for_jobs)));
            }
        });
        Self { jobs, room, feed, shared, task }
    }

    pub fn handle(&self, principal: Principal, reword: fn(Error) -> Error) -> Handle {
        let (jobs, room, feed) = (self.jobs.clone(), Arc::clone(&self.room), self.feed.clone());
        let services = &self.shared.services;
        let (roster, clock) = (services.log.roster.subscribe(), Arc::clone(&services.clock));
        Handle {
            jobs,
            room,
            feed,
            reword,
            access: Access { principal, token: None, roster, clock },
        }
    }

    /// Queues the record of the refusals that have only been counted so far.
    pub fn flush_refusals(&self) {
        self.shared.refusals.flush(&self.shared.services);
    }

    /// Takes no more requests, and gives those that are ready to answer their turn.
    pub async fn close(&self) {
        self.room.close();
        tokio::task::yield_now().await;
    }
}

impl Drop for RequestQueue {
    fn drop(&mut self) {
        self.task.abort();
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Handle {
    jobs: mpsc::UnboundedSender<Job>,
    room: Arc<Semaphore>,
    pub(super) feed: Feed,
    pub(super) access: Access,
    /// Suits the hints of errors to whoever will read them.
    pub(super) reword: fn(Error) -> Error,
}

impl Handle {
    pub(super) fn acting_as(&self, principal: Principal) -> Self {
        let mut handle = self.clone();
        (handle.access.principal, handle.access.token) = (principal, None);
        handle
    }

    fn check_allowed<C: Call>(&self) -> Result<()> {
        self.access.check(C::NAME, C::PROPERTIES)
    }

    pub(super) async fn call<C: Call>(&self, request: C, options: Options) -> Result<C::Reply> {
        let allowed = self.check_allowed::<C>().map(|()| request);
        self.submit(allowed, options).await
    }

    /// Carries out `request`. One that is already refused goes to the runtime all the same, to be recorded.
    async fn submit<C: Call>(&self, request: Result<C>, options: Options) -> Result<C::Reply> {
        let place = match self.place() {
            Err(error)
                if request.is_err()
                    || !C::PROPERTIES.has(Properties::URGENT)
                    || error.is(Code::ShuttingDown) =>
            {
                return request.and(Err(error)).map_err(self.reword);
            }
            place => place.ok(),
        };
        at_most("secret variables", options.secrets.iter().count(), SECRETS_MAX)?;
        // A read changes nothing, so it is worth recording only if its caller had no right to make it.
        let records_refusal = request.is_err() || !C::PROPERTIES.has(Properties::READ);
        let request = request.and_then(|request| request.vet().map(|()| request));
        self.run(place, options, move |cx| {
            Box::pin(async move {
                perform(request, cx).await.inspect_err(|error| {
                    if records_refusal && error.kind == ErrorKind::Refused {
                        cx.note_refusal(C::NAME, error);
                    }
                })
            })
        })
        .await
    }

    /// A place among the requests at work.
    pub(super) fn place(&self) -> Result<OwnedSemaphorePermit> {
        Arc::clone(&self.room).try_acquire_owned().map_err(|error| match error {
            TryAcquireError::Closed => shutting_down(),
            TryAcquireError::NoPermits => Error::unavailable(
                "busy",
                "the runtime is busy, so nothing was done",
                "Try again shortly. Stops always get through.",
            ),
        })
    }

    /// Has `work` done on the runtime's thread.
    pub(super) async fn run<T: Send + 'static>(
        &self,
        place: Option<OwnedSemaphorePermit>,
        options: Options,
        work: impl for<'a> FnOnce(&'a Cx) -> LocalBoxFuture<'a, Result<T>> + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        let (_present, caller) = watch::channel(());
        let principal = self.access.principal.clone();
        let job: Job = Box::new(move |shared| {
            Box::pin(async move {
                let cx = Cx::new(shared, principal, options, place, caller);
                let answer = work(&cx).await;
                cx.leave(answer.is_ok()).await;
                let _ = reply.send(answer);
            })
        });
        self.jobs.send(job).map_err(|_| (self.reword)(shutting_down()))?;
        answer.await.unwrap_or_else(|_| Err(restarted())).map_err(self.reword)
    }

    pub(super) async fn call_as<C: Call>(
        &self,
        request: &RawValue,
        options: Options,
    ) -> Result<Box<RawValue>> {
        let malformed = |error| {
            let message = format!("the `{}` request is malformed: {error}", C::NAME);
            Error::input(
                "bad_request",
                message,
                "Check that the client and the daemon are the same release.",
            )
        };
        let request = self
            .check_allowed::<C>()
            .and_then(|()| serde_json::from_str::<C>(request.get()).map_err(malformed));
        serde_json::value::to_raw_value(&self.submit(request, options).await?).map_err(|error| {
            Error::failed(
                "bad_reply",
                format!("the reply cannot be written: {error}"),
                "This is a bug.",
            )
        })
    }
}

async fn perform<C: Call>(request: Result<C>, cx: &Cx) -> Result<C::Reply> {
    let request = request?;
    if !C::PROPERTIES.has(Properties::STANDBY) {
        cx.services.check_writer()?;
    }
    request.perform(cx).await
}
