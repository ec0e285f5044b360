//! The only actor that writes to the log. It knows no domain.
//!
//! It checks guards, gives each event its position, time and hash, commits a batch with one sync and only then replies.
//! The next batch forms during the sync, so no timer is needed.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use actix::{Actor, ActorFutureExt, AsyncContext, Context, Handler, WrapFuture};
use checkrein_events::store::{AppendError, Batch, Entry};
use checkrein_events::{Chain, Code, Draft, Error, Position, Record, Result, Stream, Timestamp};
use futures_util::FutureExt;
use tokio::sync::oneshot;

use crate::append::{Append, Committed, Enqueue};
use crate::directory::ActorName;
use crate::services::Services;
use crate::supervisor::{self, Child, supervised};

/// Starts the journal, whose next record follows `chain`.
pub(crate) fn start(services: &Rc<Services>, chain: Chain) {
    let new = || Journal::new(Rc::clone(services), chain);
    services.journal.connect(supervisor::child(services, ActorName::Journal, new));
}

/// The halt that follows a failed write, with the next step that fits its cause.
fn write_failed(services: &Services, error: &AppendError) -> Error {
    let store = &services.log.store;
    let hint = match (store.check_writable().err().filter(|it| it.is(Code::LogDamaged)), error) {
        (Some(damage), _) => &format!("Run `checkrein down`. {}", damage.hint),
        _ if store.tenure().is_some() => {
            "This node rejoins by itself once the database can be written. `checkrein doctor` checks that."
        }
        (_, AppendError::Fenced | AppendError::Conflict { .. }) => {
            "Something else has changed the log. End it, then run `checkrein down` and `checkrein audit`."
        }
        (_, AppendError::NotWritten(_) | AppendError::Indeterminate(_)) => {
            "Make room on the disk or mend it, then run `checkrein down` and `checkrein up`."
        }
    };
    Code::Halted.error(
        format!(
            "the runtime has halted and is stopping all work, because the log cannot be written: {error}"
        ),
        hint,
    )
}

/// Gives up writing for good, and halts the runtime.
pub(crate) fn fail(services: &Rc<Services>, error: Error) {
    services.journal.fail(error.clone());
    supervisor::halt(services, error);
}

type Reply = oneshot::Sender<Result<Committed>>;

#[derive(Default)]
struct Staged {
    records: Vec<Arc<Record>>,
    entries: Vec<Entry>,
    replies: Vec<(Reply, Committed)>,
}

struct Journal {
    services: Rc<Services>,
    chain: Chain,
    /// The versions of streams that have events staged or in flight.
    unsynced: BTreeMap<Stream, Position>,
    staged: Staged,
    /// A commit is in flight or about to begin.
    busy: bool,
}

impl Journal {
    pub fn new(services: Rc<Services>, chain: Chain) -> Self {
        Self { services, chain, unsynced: BTreeMap::new(), staged: Staged::default(), busy: false }
    }

    fn describe(&self) -> serde_json::Value {
        serde_json::json!({
            "epoch": self.chain.epoch,
            "last_position": self.chain.head.position,
            "staged_events": self.staged.records.len(),
            "committing": self.busy,
            "failure": self.services.journal.failure().map(|error| error.message.clone()),
        })
    }

    fn version(&self, stream: &Stream) -> Result<Position> {
        self.unsynced.get(stream).map_or_else(|| self.services.log.version(stream), |v| Ok(*v))
    }

    fn link(&mut self, draft: Draft, time: Timestamp) -> Result<()> {
        let stream = draft.event.stream();
        let (record, entry) = self.chain.link(draft, time, self.version(&stream)?);
        self.unsynced.insert(stream, record.envelope.position);
        self.staged.records.push(Arc::new(record));
        self.staged.entries.push(entry);
        Ok(())
    }

    fn stage(&mut self, append: Append) -> Result<Committed> {
        let time = self.services.now();
        let conflict = append.conflict(time, |stream| self.version(stream))?;
        let conflict =
            self.services.journal.leaving().and_then(|it| it.conflict(&append)).or(conflict);
        let decisions = if conflict.is_none() { append.decisions } else { Vec::new() };
        for draft in append.facts.into_iter().chain(decisions) {
            self.link(draft, time)?;
        }
        Ok(Committed { position: self.chain.head.position, time, conflict })
    }

    fn commit_soon(&mut self, context: &mut Context<Self>) {
        if !self.busy && !self.staged.replies.is_empty() {
            self.busy = true;
            // Spawned work runs once the mailbox is empty, so everything queued joins this batch.
            context.spawn(async {}.into_actor(self).map(|(), this, context| this.commit(context)));
        }
    }

    fn commit(&mut self, context: &mut Context<Self>) {
        let mut batch = std::mem::take(&mut self.staged);
        let entries = std::mem::take(&mut batch.entries);
        if entries.is_empty() || self.services.journal.failure().is_some() {
            return self.finish(batch, context);
        }
        let after = self.chain.head.position - entries.len() as Position;
        let store = &self.services.log.store;
        let commit = store.append(Batch { epoch: self.chain.epoch, after, entries }).shared();
        self.services.journal.in_flight.replace(Some(commit.clone()));
        context.spawn(commit.into_actor(self).map(|written, this, context| {
            this.services.journal.in_flight.take();
            let written = written.map_err(|error| write_failed(&this.services, &error));
            let applied = written.and_then(|()| this.services.log.apply(&batch.records));
            // A writer that slept past its tenure must neither act on this commit nor acknowledge it.
            if let Err(error) = applied.and_then(|()| this.services.check_tenure()) {
                fail(&this.services, error);
            }
            this.finish(batch, context);
        }));
    }

    fn finish(&mut self, batch: Staged, context: &mut Context<Self>) {
        let failure = self.services.journal.failure();
        if let Some(last) = batch.records.last() {
            self.unsynced.retain(|_, version| *version > last.envelope.position);
        }
        for (reply, committed) in batch.replies {
            let _ = reply.send(failure.clone().map_or(Ok(committed), Err));
        }
        self.services.log.wake_for(&batch.records);
        self.busy = false;
        self.commit_soon(context);
    }
}

impl Actor for Journal {
    type Context = Context<Self>;

    fn started(&mut self, _: &mut Context<Self>) {
        match self.services.log.read(|projections| Ok(projections.head())) {
            Ok(head) => self.chain.head = head,
            Err(error) => fail(&self.services, error),
        }
    }
}

supervised!(Journal, |old| Self::new(Rc::clone(&old.services), old.chain.clone()));

impl Child for Journal {
    /// Waits for the commit that a failed journal left in flight, and takes up the log from where that leaves it.
    async fn before_restart(services: &Rc<Services>) {
        if let Some(commit) = services.journal.in_flight.take()
            && let Err(error) = commit.await
        {
            fail(services, write_failed(services, &error));
        }
        if let Err(error) = services.log.reload_after_failure().await {
            fail(services, error);
        }
        services.log.wake_all();
    }

    fn give_up(services: &Rc<Services>, problem: Error) {
        fail(services, problem);
    }
}

impl Handler<Enqueue> for Journal {
    type Result = ();

    fn handle(&mut self, Enqueue(append, reply): Enqueue, context: &mut Context<Self>) {
        let staged = match self.services.journal.failure() {
            Some(failure) => Err(failure),
            None => self.stage(append).inspect_err(|error| fail(&self.services, error.clone())),
        };
        match staged {
            Ok(committed) => self.staged.replies.push((reply, committed)),
            Err(error) => drop(reply.send(Err(error))),
        }
        self.commit_soon(context);
    }
}
