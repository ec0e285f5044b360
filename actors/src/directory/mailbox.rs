//! An actor's address, with the figures that actix keeps to itself.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use actix::dev::MessageResponse;
use actix::{Actor, Addr, Context, Handler, Message};
use checkrein_events::Result;
use tokio::sync::oneshot;

use crate::errors::restarted;

#[derive(Default)]
pub(crate) struct Vitals {
    pub restarts: AtomicU32,
    /// It has failed, and is not back yet.
    pub down: AtomicBool,
    /// An operator has asked for the next restart, which therefore spends no budget.
    pub excused: AtomicBool,
    /// Each waiting message holds a clone, so the count is the depth.
    waiting: Arc<()>,
}

pub(crate) struct Mailbox<A: Actor> {
    address: Addr<A>,
    pub(crate) vitals: Arc<Vitals>,
}

impl<A: Actor> Clone for Mailbox<A> {
    fn clone(&self) -> Self {
        Self { address: self.address.clone(), vitals: Arc::clone(&self.vitals) }
    }
}

/// A message on its way, and counted.
pub(crate) struct Posted<M: Message> {
    message: M,
    reply: Option<oneshot::Sender<M::Result>>,
    waiting: Arc<()>,
}

impl<M: Message> Message for Posted<M> {
    type Result = ();
}

impl<M: Message> Posted<M> {
    pub fn deliver<A: Handler<M>>(self, actor: &mut A, context: &mut A::Context) {
        drop(self.waiting);
        // Like actix itself, skip a question that nobody is waiting on.
        if !self.reply.as_ref().is_some_and(oneshot::Sender::is_closed) {
            actor.handle(self.message, context).handle(context, self.reply);
        }
    }
}

impl<A: Actor<Context = Context<A>>> Mailbox<A> {
    pub fn new(address: Addr<A>) -> Self {
        Self { address, vitals: Arc::default() }
    }

    pub fn depth(&self) -> usize {
        Arc::strong_count(&self.vitals.waiting) - 1
    }

    pub fn connected(&self) -> bool {
        self.address.connected()
    }

    pub fn do_send<M>(&self, message: M)
    where
        M: Message<Result: Send> + Send + 'static,
        A: Handler<Posted<M>>,
    {
        self.address.do_send(Posted {
            message,
            reply: None,
            waiting: Arc::clone(&self.vitals.waiting),
        });
    }

    /// Sends `message` now. The answer is an error if the actor fails first.
    pub fn send<M>(&self, message: M) -> oneshot::Receiver<M::Result>
    where
        M: Message<Result: Send> + Send + 'static,
        A: Handler<Posted<M>>,
    {
        let (reply, answer) = oneshot::channel();
        self.address.do_send(Posted {
            message,
            reply: Some(reply),
            waiting: Arc::clone(&self.vitals.waiting),
        });
        answer
    }
}

impl Vitals {
    pub fn note_failure(&self) {
        self.restarts.fetch_add(1, Ordering::Relaxed);
        self.down.store(true, Ordering::Relaxed);
    }
}

/// Sends `message` now, and resolves to the answer.
pub(crate) fn ask<A, M, T>(
    to: &Mailbox<A>,
    message: M,
) -> impl Future<Output = Result<T>> + use<A, M, T>
where
    A: Actor<Context = Context<A>> + Handler<Posted<M>>,
    M: Message<Result = Result<T>> + Send + 'static,
    T: Send + 'static,
{
    let answer = to.send(message);
    async { answer.await.unwrap_or_else(|_| Err(restarted())) }
}
