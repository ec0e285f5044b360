//! The durable log as actors read it. Only the journal writes to it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use checkrein_events::store::{Detail, Pruned, Source, Store, damaged};
use checkrein_events::{
    Code, Error, Event, MissionId, Name, Position, Record, Result, Stream, Subject,
};
use checkrein_projections::{Projections, Roster, records_after};
use tokio::sync::{oneshot, watch};

use crate::append::Guard;
use crate::feed::Announcer;
use crate::side_threads::SideThreads;

/// State that is made from one stream's events.
pub(crate) trait Fold: Default {
    fn apply(&mut self, record: &Record);
}

/// The positions of a stream's events that have content.
#[derive(Default)]
pub(crate) struct WithContent(pub Vec<Position>);

impl Fold for WithContent {
    fn apply(&mut self, Record { envelope, .. }: &Record) {
        self.0.extend(envelope.content.map(|_| envelope.position));
    }
}

/// A state, and the version of the stream that it was folded from.
#[derive(Debug, Default)]
pub(crate) struct Folded<State> {
    pub state: State,
    pub version: Position,
}

/// What someone is waiting for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Topic {
    AnyEvent,
    TurnEnded(MissionId),
    MissionOver(MissionId),
    Decided(MissionId),
}

/// A rebuild holds up everything, stops included, so a longer log, or a remote one, is left for the next start to replay.
const REBUILT_LIVE_EVENTS_MAX: Position = 200_000;

/// A remote store answers one read at a time, so more threads would only wait.
const READS_AT_ONCE: usize = 2;
/// How many records a standby folds in before it lets other work run.
const FOLLOWED_AT_ONCE: usize = 4_096;

pub(crate) struct Log {
    pub store: Arc<dyn Store>,
    readers: SideThreads,
    long_reader: SideThreads,
    pub followers: Announcer,
    /// The keys and tokens, for other threads to check callers against.
    pub roster: watch::Sender<Arc<Roster>>,
    projections: RefCell<Result<Projections>>,
    waiters: RefCell<BTreeMap<Topic, Vec<oneshot::Sender<()>>>>,
    /// Halts the runtime if the projections are lost, since no stop could then find its work.
    on_lost: Box<dyn Fn(Error)>,
}

impl Log {
    pub fn new(
        store: Arc<dyn Store>,
        projections: Projections,
        on_lost: impl Fn(Error) + 'static,
    ) -> Self {
        Self {
            roster: watch::Sender::new(Arc::clone(projections.roster())),
            followers: Announcer::new(&store, projections.head().position),
            store,
            readers: SideThreads::new(READS_AT_ONCE),
            long_reader: SideThreads::new(1),
            projections: RefCell::new(Ok(projections)),
            waiters: RefCell::default(),
            on_lost: Box::new(on_lost),
        }
    }

    /// Reads the projections, and first rebuilds them if they turn out to be damaged.
    pub fn read<T>(&self, read: impl Fn(&Projections) -> Result<T>) -> Result<T> {
        let attempt = || read(self.projections.borrow().as_ref().map_err(Error::clone)?);
        attempt().or_else(|error| self.repair(error).and_then(|()| attempt()))
    }

    fn repair(&self, error: Error) -> Result<()> {
        // A read within another leaves the repair to the outer one, which is still using the projections.
        if !error.is(Code::ProjectionsDamaged) || self.projections.try_borrow_mut().is_err() {
            return Err(error);
        }
        if !self.store.is_remote() && self.store.head()? <= REBUILT_LIVE_EVENTS_MAX {
            tracing::warn!("rebuilding the projections, because {error}");
            return self.reload(true);
        }
        self.projections.borrow_mut().iter_mut().for_each(Projections::discard);
        let message = format!("the runtime has halted and is stopping all work, because {error}");
        Err(self.lose(
            Code::Halted
                .error(message, "Run `checkrein down` and `checkrein up`, which rebuilds them."),
        ))
    }

    /// Brings the projections up to the store's head, after a journal that failed may have left them half folded.
    pub async fn reload_after_failure(&self) -> Result<()> {
        // The reload itself must hold this thread, so it begins only once the store is seen to answer.
        self.read_store(|store| store.head()).await?;
        self.reload(false)
    }

    fn reload(&self, afresh: bool) -> Result<()> {
        let reloaded = self
            .projections
            .borrow_mut()
            .as_mut()
            .map_err(|error| error.clone())?
            .reload(&*self.store, afresh);
        // Half-built rows would read as a shorter history.
        reloaded.map_err(|error| self.lose(error))?;
        for rows in self.projections.borrow().iter() {
            self.followers.announce(rows.head().position);
            self.publish_roster(rows);
        }
        Ok(())
    }

    fn publish_roster(&self, rows: &Projections) {
        if !Arc::ptr_eq(&self.roster.borrow(), rows.roster()) {
            self.roster.send_replace(Arc::clone(rows.roster()));
        }
    }

    fn lose(&self, error: Error) -> Error {
        drop(self.projections.replace(Err(error.clone())));
        (self.on_lost)(error.clone());
        error
    }

    /// Folds in records that have just become durable.
    pub fn apply(&self, records: &[Arc<Record>]) -> Result<()> {
        if let Some(last) = records.last() {
            self.followers.announce(last.envelope.position);
        }
        self.fold_in(records, Projections::apply)
    }

    fn fold_in<R: std::borrow::Borrow<Record>>(
        &self,
        records: &[R],
        fold: impl Fn(&mut Projections, &R) -> Result<()>,
    ) -> Result<()> {
        let folded = {
            let mut slot = self.projections.borrow_mut();
            let projections = slot.as_mut().map_err(|error| error.clone())?;
            // A rebuild may have read them from the store already.
            let head = projections.head().position;
            let mut new = records.iter().filter(|it| R::borrow(it).envelope.position > head);
            new.try_for_each(|record| fold(projections, record))
                .map(|()| self.publish_roster(projections))
        };
        folded.or_else(|error| self.repair(error))
    }

    /// Runs `read` on the store. For a remote store that is on another thread, since it may stall.
    pub async fn read_store<T: Send + 'static>(
        &self,
        read: impl FnOnce(&dyn Source) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let store = Arc::clone(&self.store);
        self.readers.run_if(store.is_remote(), move || read(&*store)).await?
    }

    /// Runs `read`, which may take minutes, on a thread of its own.
    pub async fn read_at_length<T: Send + 'static>(
        &self,
        read: impl FnOnce(&dyn Source) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let store = Arc::clone(&self.store);
        self.long_reader.run_if(true, move || read(&*store)).await?
    }

    /// Puts `rows`, which were built beside the projections, in their place.
    pub fn adopt(&self, mut rows: Projections) -> Result<()> {
        let mut slot = self.projections.borrow_mut();
        let own = slot.as_mut().map_err(|error| error.clone())?;
        own.give_way_to(&mut rows, &*self.store)?;
        self.followers.announce(own.head().position);
        self.publish_roster(own);
        // Closing the old file frees its blocks, which can take a while.
        tokio::task::spawn_blocking(move || drop(rows));
        Ok(())
    }

    /// Rebuilds the projections if another node has pruned the log.
    async fn follow_pruning(&self) -> Result<()> {
        let pruned = self.read_store(|store| store.pruned()).await?;
        let (built_for, head, build) =
            self.read(|rows| Ok((rows.pruned(), rows.head().position, rows.successor())))?;
        if let Some(Pruned { through, .. }) = pruned.filter(|_| pruned != built_for) {
            if head < through {
                tracing::warn!(
                    "this node had followed the log to event {head}, and it is now pruned through event {through}"
                );
            }
            self.adopt(self.read_at_length(build).await?)?;
            self.wake_all();
        }
        Ok(())
    }

    /// Folds in what the store has and the projections lack, such as what another node has written.
    pub async fn follow(&self) -> Result<()> {
        loop {
            self.follow_pruning().await?;
            let head = self.read(|rows| Ok(rows.head()))?;
            let next = move |store: &dyn Source| {
                records_after(store, head)?.take(FOLLOWED_AT_ONCE).collect::<Result<Vec<_>>>()
            };
            let records = match self.read_store(next).await {
                Err(error) if error.is(Code::HistoryPruned) => continue,
                records => records?,
            };
            let Some(last) = records.last() else { return Ok(()) };
            self.fold_in(&records, Projections::advance)?;
            self.followers.announce(last.envelope.position);
            self.wake_all();
            if records.len() < FOLLOWED_AT_ONCE {
                return Ok(());
            }
        }
    }

    pub fn close(&self, reason: Error) {
        if let Ok(mut projections) = self.projections.replace(Err(reason)) {
            projections.close();
        }
        self.followers.finish();
        self.wake_all();
    }

    pub fn head(&self) -> Result<Position> {
        self.read(|projections| Ok(projections.head().position))
    }

    /// The position at which the current writer started.
    pub fn writer_started(&self) -> Result<Position> {
        self.read(|projections| Ok(projections.writer_started()))
    }

    /// Whether the erasure of `subject` has begun.
    pub fn is_erased(&self, subject: Subject) -> Result<bool> {
        self.read(|projections| Ok(projections.erasure(subject)?.is_some()))
    }

    /// A guard that holds for as long as `stream` stays as it is now.
    pub fn guard(&self, stream: Stream) -> Result<Guard> {
        self.version(&stream).map(|version| Guard(stream, version))
    }

    pub fn version(&self, stream: &Stream) -> Result<Position> {
        self.read(|projections| projections.version(stream))
    }

    /// The record at `position`. Its content takes [`Services::record_with_content`](crate::services::Services).
    pub fn record(&self, position: Position) -> Result<Arc<Record>> {
        self.read(|projections| projections.record(&*self.store, position, Detail::Records))
    }

    /// What `pick` makes of each stream with unfinished business and its account.
    pub fn open_streams<T>(&self, pick: impl Fn(&Stream, &Name) -> Option<T>) -> Result<Vec<T>> {
        self.read(|rows| Ok(rows.open_streams().filter_map(|(s, name)| pick(s, name)).collect()))
    }

    /// Applies whatever `stream` has gained since `folded` was last brought up to date.
    pub fn catch_up<State: Fold>(&self, stream: &Stream, folded: &mut Folded<State>) -> Result<()> {
        let version = self.version(stream)?;
        let (mut newer, mut position) = (Vec::new(), version);
        while position > folded.version {
            let record = self.record(position)?;
            if record.envelope.previous_in_stream >= position || record.event.stream() != *stream {
                return Err(damaged(format_args!(
                    "event {position} is out of place in its stream"
                )));
            }
            position = record.envelope.previous_in_stream;
            newer.push(record);
        }
        newer.iter().rev().for_each(|record| folded.state.apply(record));
        folded.version = version;
        Ok(())
    }

    pub fn fold<State: Fold>(&self, stream: &Stream) -> Result<Folded<State>> {
        let mut folded = Folded::default();
        self.catch_up(stream, &mut folded).map(|()| folded)
    }

    /// Resolves at the next durable event on `topic`, and sometimes sooner: look again before believing it.
    pub fn next(&self, topic: Topic) -> impl Future<Output = ()> + use<> {
        let (wake, woken) = oneshot::channel();
        let mut waiters = self.waiters.borrow_mut();
        let waiting = waiters.entry(topic).or_default();
        waiting.retain(|waiter| !waiter.is_closed());
        waiting.push(wake);
        async { drop(woken.await) }
    }

    pub fn wake_for(&self, records: &[Arc<Record>]) {
        let mut waiters = self.waiters.borrow_mut();
        waiters.remove(&Topic::AnyEvent);
        for record in records {
            if let Stream::Mission(mission) | Stream::Stop(mission) | Stream::Run(mission) =
                record.event.stream()
            {
                waiters.remove(&Topic::Decided(mission));
            }
            match &record.event {
                Event::TurnEnded(event) => waiters.remove(&Topic::TurnEnded(event.mission)),
                Event::MissionEnded(event) => waiters.remove(&Topic::MissionOver(event.mission)),
                Event::MissionSuspended(event) => {
                    waiters.remove(&Topic::MissionOver(event.mission))
                }
                _ => None,
            };
        }
    }

    pub fn wake_all(&self) {
        self.waiters.borrow_mut().clear();
    }
}

/// The states of streams that were used lately.
#[derive(Default)]
pub(crate) struct Loaded<State>(BTreeMap<Stream, Folded<State>>);

impl<State: Fold> Loaded<State> {
    const STREAMS_MAX: usize = 1_024;

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The stream's state as of the last durable event.
    pub fn get(&mut self, log: &Log, stream: Stream) -> Result<&Folded<State>> {
        if self.0.len() >= Self::STREAMS_MAX && !self.0.contains_key(&stream) {
            // Ids sort by age, so this is the oldest.
            self.0.pop_first();
        }
        let folded = self.0.entry(stream.clone()).or_default();
        log.catch_up(&stream, folded)?;
        Ok(folded)
    }
}
