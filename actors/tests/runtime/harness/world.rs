//! A runtime with its store, clock and accounts, and the means to restart it.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

use checkrein_actors::api::{Agent, Call, Operator, Options};
use checkrein_actors::{ActorName, Limits, Runtime};
use checkrein_adapters::Vault;
use checkrein_events::store::{Detail, MemoryStore, Origin, SledStore, Store};
use checkrein_events::{
    Entropy, GrantId, Hash, ManualClock, OperatorKey, Position, Record, Result, Timestamp,
};
use checkrein_projections::view::StopView;
use tempfile::TempDir;
use tokio::task::{JoinHandle, LocalSet};

use super::distant::Distant;
use super::puppet::Puppet;
use super::wire::Wire;
use super::{HOUR, begin_traces, name};

/// 2030-01-01T00:00:00Z.
pub const DAWN: Timestamp = Timestamp(1_893_456_000_000);

/// Runs `story` in a default world. With `CHECKREIN_REMOTE` set, its store is remote.
pub fn scenario(story: impl AsyncFnOnce(&mut World)) {
    Setup { remote: std::env::var_os("CHECKREIN_REMOTE").is_some(), ..Setup::default() }.run(story);
}

#[derive(Default)]
pub struct Setup {
    pub limits: Limits,
    /// Decides every id and salt.
    pub seed: u64,
    /// Keeps the log and the projections in files. Time then flows, or it would leap past the store's thread.
    pub on_disk: bool,
    /// The store says that it is remote, as PostgreSQL does.
    pub remote: bool,
}

impl Setup {
    pub fn limited(change: impl FnOnce(&mut Limits)) -> Self {
        let mut setup = Self::default();
        change(&mut setup.limits);
        setup
    }

    /// Runs `story` in a world that has the account `desk` and a grant on it, and then checks the log.
    pub fn run(self, story: impl AsyncFnOnce(&mut World)) {
        begin_traces();
        let mut tokio = tokio::runtime::Builder::new_current_thread();
        let tokio = tokio.enable_time().start_paused(!self.on_disk).build().unwrap();
        let patience = if self.on_disk { HOUR / 30 } else { HOUR };
        LocalSet::new().block_on(&tokio, async {
            let mut world = World::new(self);
            world.boot().await.unwrap();
            world.grant = world.account("desk", "plain").await;
            if tokio::time::timeout(patience, story(&mut world)).await.is_err() {
                panic!("it hung after {:?}", world.kinds_after(0));
            }
            world.store.release();
            world.settle().await;
            world.check();
        });
    }
}

/// Ids and salts that a seed decides.
#[derive(Clone)]
pub struct Seeded(u64, Arc<AtomicU64>);

impl Seeded {
    pub fn new(seed: u64) -> Self {
        Self(seed, Arc::default())
    }
}

impl Entropy for Seeded {
    fn bytes(&self) -> [u8; 16] {
        let draw = self.1.fetch_add(1, Ordering::Relaxed);
        let hash = Hash::of("seeded", &[&self.0.to_le_bytes(), &draw.to_le_bytes()]);
        *hash.0.first_chunk().unwrap()
    }
}

/// A request that is at work.
pub struct Pending<T>(JoinHandle<Result<T>>);

impl<T> Pending<T> {
    pub fn is_answered(&self) -> bool {
        self.0.is_finished()
    }

    pub async fn answer(self) -> Result<T> {
        self.0.await.unwrap()
    }

    /// The caller goes away.
    pub fn abandon(self) {
        self.0.abort();
    }
}

pub struct World {
    /// The log, unless the world is on disk.
    pub store: MemoryStore,
    pub clock: ManualClock,
    pub wire: Rc<Wire>,
    pub key: OperatorKey,
    /// The operator's grant of `act` on `desk`, for eight hours.
    pub grant: GrantId,
    /// They apply from the next start.
    pub limits: Limits,
    runtime: Option<Runtime>,
    sled: Option<Arc<SledStore>>,
    on_disk: bool,
    /// If the store is remote: how often the actors' own thread has read it since the start.
    pub reads_by_actors: Option<Arc<AtomicUsize>>,
    entropy: Seeded,
    home: TempDir,
}

impl World {
    fn new(Setup { limits, seed, on_disk, remote }: Setup) -> Self {
        Self {
            store: MemoryStore::new(),
            clock: ManualClock::at(DAWN),
            wire: Rc::default(),
            key: OperatorKey::from_secret(&[1; 32]),
            grant: GrantId([0; 16]),
            limits,
            runtime: None,
            sled: None,
            on_disk,
            reads_by_actors: remote.then(Arc::default),
            entropy: Seeded::new(seed),
            home: tempfile::tempdir().unwrap(),
        }
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    pub fn projections_file(&self) -> PathBuf {
        self.home().join("projections")
    }

    pub fn log(&self) -> Arc<dyn Store> {
        match &self.sled {
            Some(sled) => sled.clone(),
            None => Arc::new(self.store.clone()),
        }
    }

    /// Starts a runtime on whatever the last one left.
    pub async fn boot(&mut self) -> Result<()> {
        if self.on_disk {
            self.sled.take().map_or(Ok(()), |old| old.close())?;
            self.sled = Some(Arc::new(SledStore::open(self.home())?));
        }
        let store = match self.reads_by_actors.clone() {
            Some(reads) => Arc::new(Distant::new(self.log(), reads)),
            None => self.log(),
        };
        let mut builder = Runtime::builder(store)
            .clock(self.clock.clone())
            .entropy(self.entropy.clone())
            .limits(self.limits.clone())
            .actor::<super::Wallet>()
            .vault(Vault::new(self.home().join("vault")));
        if self.on_disk {
            builder = builder.projections(self.projections_file());
        }
        for puppet in Puppet::troupe(&self.wire, &self.log()) {
            builder = builder.adapter(puppet);
        }
        self.runtime = Some(builder.start().await?);
        self.settle().await;
        Ok(())
    }

    /// Ends the runtime as a signal would. A commit that is being held reaches the disk only if `keep_held`.
    pub async fn kill(&mut self, keep_held: bool) {
        self.runtime = None;
        self.store.crash(keep_held);
        self.store.release();
        self.settle().await;
    }

    /// Kills the runtime and starts another.
    pub async fn restart(&mut self) {
        self.kill(false).await;
        self.boot().await.unwrap();
    }

    pub async fn shut_down(&mut self) -> Vec<StopView> {
        let stops = self.runtime.take().expect("a runtime").shut_down().await.unwrap();
        self.settle().await;
        stops
    }

    pub fn runtime(&self) -> &Runtime {
        self.runtime.as_ref().expect("a runtime")
    }

    /// Makes `actor` panic, and waits out its backoff.
    pub async fn crash(&self, actor: &ActorName) {
        self.runtime().crash(actor);
        self.pass(Duration::from_secs(2)).await;
    }

    /// Lets everything run until it waits for a timer or for something that is held.
    pub async fn settle(&self) {
        if !self.on_disk {
            // Paused time moves only when nothing else can.
            return tokio::time::sleep(Duration::from_millis(1)).await;
        }
        for _ in 0..16 {
            tokio::task::yield_now().await;
        }
    }

    /// Lets `time` go by, on the wall clock and for the timers.
    pub async fn pass(&self, time: Duration) {
        self.clock.advance(time);
        tokio::time::sleep(time).await;
        self.settle().await;
    }

    /// Moves the wall clock on, as a laptop's sleep does, and gives the runtime a second to notice.
    pub async fn jump(&self, time: Duration) {
        self.clock.advance(time);
        tokio::time::sleep(Duration::from_secs(1)).await;
    }

    pub fn operator(&self) -> Operator {
        self.runtime().operator("olive")
    }

    pub fn agent(&self, agent: &str) -> Agent {
        self.runtime().agent(name(agent))
    }

    /// Makes a request as the operator, and lets it go as far as it can.
    pub async fn begin<C: Call>(&self, request: C, options: Options) -> Pending<C::Reply> {
        let operator = self.operator();
        let call = async move { operator.call_with(request, options).await };
        let pending = Pending(tokio::task::spawn_local(call));
        self.settle().await;
        pending
    }

    /// The position of the latest event that is not the record of a refusal, which changes nothing.
    pub fn head(&self) -> Position {
        let latest = self.records().into_iter().rfind(|record| !is_refusal(record.event.label()));
        latest.map_or(0, |record| record.envelope.position)
    }

    pub fn records(&self) -> Vec<Record> {
        let log = self.log();
        Origin::of(&*log)
            .unwrap()
            .records(&*log, log.head().unwrap(), Detail::WithContent)
            .map(Result::unwrap)
            .collect()
    }

    /// The kind of each event after `position`, other than refusals.
    pub fn kinds_after(&self, position: Position) -> Vec<&'static str> {
        let records = self.records().into_iter().filter(|it| it.envelope.position > position);
        records.map(|record| record.event.label()).filter(|kind| !is_refusal(kind)).collect()
    }

    pub fn count(&self, kind: &str) -> usize {
        self.kinds_after(0).into_iter().filter(|found| *found == kind).count()
    }
}

fn is_refusal(kind: &str) -> bool {
    ["request-refused", "refusal-repeated"].contains(&kind)
}
