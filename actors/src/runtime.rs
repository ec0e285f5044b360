//! Starting and ending a runtime.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use checkrein_adapters::{Adapter, Vault};
use checkrein_events::event::Cause;
use checkrein_events::store::Store;
use checkrein_events::{
    Clock, Entropy, Error, LogId, Name, OsEntropy, Principal, Result, SystemClock,
};
use checkrein_projections::Projections;
use checkrein_projections::view::StopView;
use checkrein_sandbox::{ComputeSetup, Engine};

use crate::api::{Agent, Door, Operator, collect_stops};
use crate::cancellation::{self, Scope, Stoppings};
use crate::compute::Interrupt;
use crate::feed::{HostProjections, Projection, ProjectionHandle};
use crate::journal;
use crate::log::Log;
use crate::node::{self, Ambition, Seat};
use crate::services::{Registered, Services};
use crate::supervisor::{ActorName, Directory, ask};
use crate::turn::contained_now;

/// What a runtime puts up with.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// How long a stop looks for evidence before it reports unknown.
    pub stop_patience: Duration,
    /// How long a connect waits for the login to open.
    pub connect_patience: Duration,
    /// The most requests at work at once. More are told "busy". Stops are never counted.
    pub requests_at_once: usize,
    /// The most missions that hold or wait for one account.
    pub queue_per_account: usize,
    /// The most restarts of one actor in a minute. One more halts the runtime.
    pub restarts_per_minute: u32,
    /// The size of log, in bytes, at which new work is refused.
    pub log_quota: Option<u64>,
    /// New work is refused when the disk has fewer bytes left than this, so that stops can still be recorded.
    pub free_space: u64,
    /// What tasks may use up.
    pub tasks: crate::TaskLimits,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            stop_patience: Duration::from_secs(10),
            connect_patience: Duration::from_secs(60),
            requests_at_once: 1_024,
            queue_per_account: 256,
            restarts_per_minute: 5,
            log_quota: None,
            free_space: 64 << 20,
            tasks: Default::default(),
        }
    }
}

type CloseStore = Box<dyn FnOnce() -> Result<()> + Send>;

/// Sets up a [`Runtime`].
pub struct Builder {
    store: Arc<dyn Store>,
    close_store: Option<CloseStore>,
    adapters: Vec<Rc<dyn Adapter>>,
    projections: Option<PathBuf>,
    vault: Option<Vault>,
    account_files: Option<PathBuf>,
    #[cfg(feature = "browser")]
    chromium: Option<crate::Chromium>,
    compute: ComputeSetup,
    clock: Arc<dyn Clock>,
    entropy: Arc<dyn Entropy>,
    limits: Limits,
    ambition: Ambition,
}

impl Builder {
    /// Lets accounts be enrolled on `adapter`.
    pub fn adapter(mut self, adapter: impl Adapter + 'static) -> Self {
        self.adapters.push(Rc::new(adapter));
        self
    }

    /// Has [`Runtime::shut_down`] end by calling `close`, which may block. Otherwise the store is left open.
    pub fn close_store_with(self, close: impl FnOnce() -> Result<()> + Send + 'static) -> Self {
        Self { close_store: Some(Box::new(close)), ..self }
    }

    /// Keeps the projections in the file at `path`. Otherwise they stay in memory, and every start replays the log.
    pub fn projections(self, path: impl Into<PathBuf>) -> Self {
        Self { projections: Some(path.into()), ..self }
    }

    /// Keeps accounts' credentials in `vault`.
    pub fn vault(self, vault: Vault) -> Self {
        Self { vault: Some(vault), ..self }
    }

    /// Gives each account whose adapter keeps files a private folder in `path`.
    pub fn account_files(self, path: impl Into<PathBuf>) -> Self {
        Self { account_files: Some(path.into()), ..self }
    }

    /// Lets adapters use a browser. Its profiles are among the [`account_files`](Self::account_files).
    #[cfg(feature = "browser")]
    pub fn chromium(self, chromium: crate::Chromium) -> Self {
        Self { chromium: Some(chromium), ..self }
    }

    /// Replaces the default limits of calculations and research turns, and says where the JavaScript engine is.
    pub fn compute(self, compute: ComputeSetup) -> Self {
        Self { compute, ..self }
    }

    /// Takes the time from `clock`.
    pub fn clock(self, clock: impl Clock + 'static) -> Self {
        Self { clock: Arc::new(clock), ..self }
    }

    /// Takes ids and salts from `entropy`.
    pub fn entropy(self, entropy: impl Entropy + 'static) -> Self {
        Self { entropy: Arc::new(entropy), ..self }
    }

    /// Replaces the default limits.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Says what to do if another node writes the partition. It matters only in a store that several share.
    pub fn ambition(self, ambition: Ambition) -> Self {
        Self { ambition, ..self }
    }

    /// Opens the log, starts the actors and winds up whatever the last writer left open.
    ///
    /// In a shared store whose last writer is silent, it first waits for that writer's tenure to run out.
    ///
    /// # Panics
    /// Outside an actix system or a tokio `LocalSet`: the actors run on the calling thread.
    pub async fn start(self) -> Result<Runtime> {
        let Self {
            store,
            close_store,
            adapters,
            projections,
            vault,
            account_files,
            compute,
            clock,
            entropy,
            limits,
            ambition,
            ..
        } = self;
        let register = |adapter: Rc<dyn Adapter>| {
            let profile = contained_now(|| adapter.profile())?;
            Ok((profile.name.clone(), Registered { profile, adapter }))
        };
        let adapters = adapters.into_iter().map(register).collect::<Result<_>>()?;
        // The log is read before it is claimed, so that one that is refused is left as it was.
        let projections = Projections::open(projections.as_deref(), &*store)?;
        let log_id = projections.log().unwrap_or_else(|| LogId::new(clock.now(), &*entropy));
        let (actors, unstarted) = Directory::new();
        let services = Rc::new_cyclic(|owner| Services {
            log: Log::new(store, projections, owner.clone()),
            log_id: log_id.into(),
            seat: Seat::new(),
            clock,
            entropy,
            adapters,
            vault,
            account_files,
            #[cfg(feature = "browser")]
            chromium: self.chromium,
            engine: Arc::new(Engine::new(&compute)),
            compute,
            limits,
            actors,
            direct_reads: Default::default(),
            sessions: Rc::default(),
            gates: Rc::default(),
            closed: RefCell::new(None),
        });
        let runtime = Runtime {
            door: Door::open(&services),
            services,
            host_projections: HostProjections::default(),
            close_store: RefCell::new(close_store),
        };
        node::join(&runtime.services, unstarted, ambition).await?;
        Ok(runtime)
    }
}

/// A running set of actors over one log.
///
/// It stays on the thread that started it. Its [`Operator`] and [`Agent`] handles go anywhere.
///
/// Dropping it without [`Runtime::shut_down`] is a crash: the next start finds whatever was in flight unknown.
pub struct Runtime {
    services: Rc<Services>,
    door: Door,
    host_projections: HostProjections,
    close_store: RefCell<Option<CloseStore>>,
}

impl Runtime {
    /// Begins to set up a runtime on `store`.
    pub fn builder(store: Arc<dyn Store>) -> Builder {
        Builder {
            store,
            close_store: None,
            adapters: Vec::new(),
            projections: None,
            vault: None,
            account_files: None,
            #[cfg(feature = "browser")]
            chromium: None,
            compute: ComputeSetup::default(),
            clock: Arc::new(SystemClock),
            entropy: Arc::new(OsEntropy),
            limits: Limits::default(),
            ambition: Ambition::default(),
        }
    }

    /// A handle with an operator's authority. `name` goes in the log beside what it does.
    pub fn operator(&self, name: &str) -> Operator {
        Operator(self.door.handle(Principal::Operator(name.into())))
    }

    /// A handle with the authority of the agent `name`, and no more.
    pub fn agent(&self, name: Name) -> Agent {
        Agent(self.door.handle(Principal::Agent(name)))
    }

    /// Gives `projection` each record after the one where it left off, once and in order, until the runtime ends.
    pub fn project(&self, projection: impl Projection) -> ProjectionHandle {
        self.host_projections.start(self.services.log.followers.feed.clone(), projection)
    }

    /// Resolves if this node loses its place in a shared store. It has then halted: shut it down, and start another.
    pub async fn until_deposed(&self) {
        self.services.seat.until_deposed().await;
    }

    /// Makes one actor panic, to show that it is rebuilt and that the promises hold.
    #[doc(hidden)]
    pub fn crash(&self, actor: &ActorName) {
        self.services.member(actor).inspect(|member| member.crash());
    }

    /// Refuses new work and stops running work, and returns those stops. An open mission between turns is left to be
    /// taken up after the next start. Reads and stops are still answered.
    pub async fn drain(&self) -> Result<Vec<StopView>> {
        let services = &self.services;
        services.closed.borrow_mut().get_or_insert_with(shutting_down);
        if !services.seat.has_actors() {
            services.seat.vacate();
            return Ok(Vec::new());
        }
        let mut stoppings = Stoppings::new();
        cancellation::fence(services, Scope::All, Cause::Shutdown, &mut stoppings);
        let calculations = ask(&services.actors.compute, Interrupt(None, Cause::Shutdown));
        let (stops, _) = collect_stops(services, stoppings).await?;
        let _ = calculations.await;
        journal::barrier(services).await;
        Ok(stops)
    }

    /// Drains the runtime, saves the projections, ends subscriptions and closes a store that it was told how to close.
    ///
    /// The host's projections get [`Limits::stop_patience`] to catch up. The host's actix system is left running.
    pub async fn shut_down(&self) -> Result<Vec<StopView>> {
        let stops = self.wind_down().await;
        let closed = self.close_store().await;
        stops.and_then(|stops| closed.map(|()| stops))
    }

    /// The first half of a shutdown, for the daemon, which removes its sockets while the store is still locked.
    #[doc(hidden)]
    pub async fn wind_down(&self) -> Result<Vec<StopView>> {
        let stops = self.drain().await;
        // Whoever waits for a mission that was just stopped gets to read its end.
        self.door.close().await;
        #[cfg(feature = "browser")]
        crate::browser::close_all(&self.services).await;
        node::leave(&self.services).await;
        self.services.log.close(shutting_down());
        self.host_projections.finish(self.services.limits.stop_patience).await;
        stops
    }

    /// The second half of a shutdown.
    #[doc(hidden)]
    pub async fn close_store(&self) -> Result<()> {
        let Some(close) = self.close_store.take() else { return Ok(()) };
        tokio::task::spawn_blocking(close).await.unwrap_or_else(|cause| {
            let message = format!("the store did not close cleanly: {cause}");
            Err(Error::unavailable("store_io", message, "The next start recovers it."))
        })
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        self.services.closed.borrow_mut().get_or_insert_with(shutting_down);
        self.services.log.followers.finish();
        self.services.seat.vacate();
        self.services.actors.abort();
    }
}

pub(crate) fn shutting_down() -> Error {
    Error::unavailable(
        "shutting_down",
        "the runtime is shutting down",
        "Start it again with `checkrein up`.",
    )
}
