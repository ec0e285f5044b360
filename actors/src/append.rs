//! What the journal is asked to record, and the handle by which every actor asks it.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::{Rc, Weak};

use actix::{Actor, Context, Handler, Message};
use checkrein_events::store::AppendError;
use checkrein_events::{
    Code, Draft, Error, Event, Position, Principal, RequestTag, Result, Stream, Timestamp,
};
use futures_util::future::{BoxFuture, Shared};
use tokio::sync::oneshot;

use crate::directory::{Mailbox, Posted};
use crate::errors::restarted;

/// "Only if this stream is still at this version."
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Guard(pub Stream, pub Position);

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Append {
    /// Facts that are recorded whatever the guards say, such as an outcome.
    pub facts: Vec<Draft>,
    /// Decisions that are recorded, after the facts, only if every guard holds and `before` has not come.
    pub decisions: Vec<Draft>,
    pub guards: Vec<Guard>,
    pub before: Option<Timestamp>,
    /// If set, the decisions are also left out while the clock is earlier than this.
    pub from: Option<Timestamp>,
}

impl Append {
    pub fn facts(facts: impl IntoIterator<Item = Draft>) -> Self {
        Self { facts: facts.into_iter().collect(), ..Self::default() }
    }

    pub fn guarded(decision: Draft, guards: impl IntoIterator<Item = Guard>) -> Self {
        Self { decisions: vec![decision], guards: guards.into_iter().collect(), ..Self::default() }
    }

    /// Decisions with no guard yet.
    pub fn decisions(decisions: impl IntoIterator<Item = Draft>) -> Self {
        Self { decisions: decisions.into_iter().collect(), ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.facts.is_empty() && self.decisions.is_empty()
    }

    /// What stands in the way of the decisions, given each stream's `version` with unsynced events counted.
    pub fn conflict(
        &self,
        now: Timestamp,
        version: impl Fn(&Stream) -> Result<Position>,
    ) -> Result<Option<Conflict>> {
        if self.before.is_some_and(|before| now >= before) || Some(now) < self.from {
            return Ok(Some(Conflict::TooLate));
        }
        for Guard(stream, expected) in &self.guards {
            if version(stream)? != *expected {
                return Ok(Some(Conflict::Moved(stream.clone())));
            }
        }
        Ok(None)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Conflict {
    Moved(Stream),
    TooLate,
}

/// The answer to an [`Append`]. It comes once that append and every earlier one is durable.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Committed {
    /// The head just after this append.
    pub position: Position,
    pub time: Timestamp,
    /// Why the decisions were left out, if they were.
    pub conflict: Option<Conflict>,
}

/// The error that tells a caller to read the log again and decide afresh.
pub(crate) fn conflict() -> Error {
    let message = "another request changed what this one relied on, so nothing was done";
    Code::Conflict.error(message, "Try again.")
}

impl Committed {
    pub fn unless_conflict(self) -> Result<Position> {
        if self.conflict.is_some() { Err(conflict()) } else { Ok(self.position) }
    }
}

/// Who made a request, and the key by which a retry finds its answer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Asked {
    pub by: Principal,
    pub request: Option<RequestTag>,
}

impl Asked {
    /// A request that has no key.
    pub fn by(by: Principal) -> Self {
        Self { by, request: None }
    }

    /// The same caller without the key, for an event that does not answer the request.
    pub fn unkeyed(&self) -> Self {
        Self::by(self.by.clone())
    }

    /// The draft of the event that answers the request.
    pub fn answer(&self, event: impl Into<checkrein_events::Event>) -> Draft {
        Draft { request: self.request.clone(), ..self.aside(event) }
    }

    /// The draft of an event that the request brings about on the way.
    pub fn aside(&self, event: impl Into<checkrein_events::Event>) -> Draft {
        Draft::new(event).by(self.by.clone())
    }
}

/// An append on its way to the journal, with the place for its answer.
#[derive(Message)]
#[rtype(result = "()")]
pub(crate) struct Enqueue(pub Append, pub oneshot::Sender<Result<Committed>>);

/// The journal's mailbox, for code that is beneath the journal and so cannot name its type.
trait Destination {
    fn post(&self, append: Enqueue);
    fn is_connected(&self) -> bool;
}

impl<A: Actor<Context = Context<A>> + Handler<Posted<Enqueue>>> Destination for Mailbox<A> {
    fn post(&self, append: Enqueue) {
        self.do_send(append);
    }

    fn is_connected(&self) -> bool {
        self.connected()
    }
}

/// History that is about to be pruned. The journal shows it each append for as long as it is held.
pub(crate) struct Leaving {
    is_needed_by: Box<dyn Fn(&Event) -> bool>,
    was_needed: Cell<bool>,
    is_barred: Cell<bool>,
}

impl Leaving {
    /// Keeps out every later decision that would need it, unless an event already has. It says whether it did.
    pub fn bar_unless_needed(&self) -> bool {
        self.is_barred.set(!self.was_needed.get());
        self.is_barred.get()
    }

    /// Notes whether `append` needs it, and gives the conflict if it comes too late for that.
    pub fn conflict(&self, append: &Append) -> Option<Conflict> {
        let needing = append
            .facts
            .iter()
            .chain(&append.decisions)
            .find(|it| (self.is_needed_by)(&it.event))?;
        self.was_needed.set(true);
        self.is_barred.get().then(|| Conflict::Moved(needing.event.stream()))
    }
}

/// A batch on its way to the store.
type Write = Shared<BoxFuture<'static, Result<(), AppendError>>>;

/// The way to the journal, and what must outlive the journal's restarts.
#[derive(Default)]
pub(crate) struct Appender {
    /// It is empty on a standby, which has no journal.
    destination: OnceCell<Box<dyn Destination>>,
    pub in_flight: RefCell<Option<Write>>,
    /// After a failed write nobody knows what the disk holds, so nothing more is written.
    failure: OnceCell<Error>,
    leaving: RefCell<Weak<Leaving>>,
}

impl Appender {
    pub fn connect<A: Actor<Context = Context<A>> + Handler<Posted<Enqueue>>>(
        &self,
        journal: Mailbox<A>,
    ) {
        self.destination.get_or_init(|| Box::new(journal));
    }

    /// Begins to watch for the events that `is_needed_by` picks.
    pub fn watch(&self, is_needed_by: impl Fn(&Event) -> bool + 'static) -> Rc<Leaving> {
        let (was_needed, is_barred) = Default::default();
        let leaving =
            Rc::new(Leaving { is_needed_by: Box::new(is_needed_by), was_needed, is_barred });
        self.leaving.replace(Rc::downgrade(&leaving));
        leaving
    }

    pub fn leaving(&self) -> Option<Rc<Leaving>> {
        self.leaving.borrow().upgrade()
    }

    pub fn failure(&self) -> Option<Error> {
        self.failure.get().cloned()
    }

    /// Gives up writing for good. The first reason stands.
    pub fn fail(&self, why: Error) {
        self.failure.get_or_init(|| why);
    }

    /// Whether it still takes appends. If so, one that failed may or may not have been written.
    pub fn is_alive(&self) -> bool {
        self.failure.get().is_none() && self.destination.get().is_some_and(|it| it.is_connected())
    }

    /// Queues `append` now, whether or not the answer is awaited.
    pub fn append(&self, append: Append) -> impl Future<Output = Result<Committed>> + use<> {
        let (reply, answer) = oneshot::channel();
        if let Some(journal) = self.destination.get() {
            journal.post(Enqueue(append, reply));
        }
        async { answer.await.unwrap_or_else(|_| Err(restarted())) }
    }

    /// Like [`Appender::append`], but a guard that does not hold is an error.
    pub fn commit(&self, append: Append) -> impl Future<Output = Result<Position>> + use<> {
        let committed = self.append(append);
        async { committed.await?.unless_conflict() }
    }

    /// Resolves when every append queued before it has been written or has failed.
    pub async fn barrier(&self) {
        while self.append(Append::default()).await.is_err() && self.is_alive() {}
    }

    /// Runs `attempt` again whenever it loses a race with another request.
    pub async fn retrying<T>(&self, attempt: impl AsyncFn() -> Result<T>) -> Result<T> {
        /// A request that loses this many races in a row is given up.
        const ATTEMPTS_MAX: usize = 16;
        for _ in 1..ATTEMPTS_MAX {
            match attempt().await {
                Err(error) if error.is(Code::Conflict) => self.barrier().await,
                answer => return answer,
            }
        }
        attempt().await
    }

    /// Records what `decide` makes of the log, through any races and any restarts of the journal.
    ///
    /// `decide` is asked again after each of those, so it must give an empty append once its events are in the log.
    pub async fn insist(&self, decide: impl Fn() -> Result<Append>) -> Result<()> {
        loop {
            let append = decide()?;
            if append.is_empty() {
                return Ok(());
            }
            match self.append(append).await {
                Ok(committed) if committed.conflict.is_none() => return Ok(()),
                Ok(_) => {}
                Err(_) if self.is_alive() => self.barrier().await,
                Err(error) => return Err(error),
            }
        }
    }
}
