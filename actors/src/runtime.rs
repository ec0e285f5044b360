//! Starting and ending a runtime.

use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use checkrein_adapters::{Adapter, Vault};
use checkrein_events::store::Store;
use checkrein_events::{
    Clock, Entropy, Error, LogId, Name, OsEntropy, Principal, Result, SystemClock,
};
use checkrein_projections::Projections;
use checkrein_projections::view::StopView;
use checkrein_sandbox::{ComputeSetup, Engine};

use crate::api::{Agent, Operator, RequestQueue};
use crate::behaviour::{Behaviour, HostActor};
use crate::contain::contained_now;
use crate::directory::{ActorName, Directory};
use crate::errors::shutting_down;
use crate::feed::{HostProjections, Projection, ProjectionHandle};
use crate::live::Registry;
use crate::log::Log;
use crate::node::{self, Ambition};
use crate::role::Membership;
use crate::services::{Registered, Services};
use crate::setup::Limits;
use crate::side_threads::SideThreads;
use crate::unanswered::Unanswered;
use crate::{journal, turn, work};

/// Agents can ask for slow judgements at will, so those get only a few threads.
const JUDGES: usize = 2;

type Listen = dyn FnOnce(Operator, bool) -> Result<Box<dyn Any>>;
type CloseStore = Box<dyn FnOnce() -> Result<()> + Send>;

/// What a home adds to a runtime that a service embeds.
#[doc(hidden)]
pub struct Embedding {
    /// Serves the home's sockets until what it returns is dropped. It is told whether any adapter runs commands.
    pub listen: Box<Listen>,
    /// Suits the hints of errors to a program that calls the library.
    pub reword: fn(Error) -> Error,
    /// It is held until the store is closed.
    pub lock: Box<dyn Any>,
}

/// Sets up a [`Runtime`].
pub struct Builder {
    store: Arc<dyn Store>,
    close_store: Option<CloseStore>,
    adapters: Vec<Rc<dyn Adapter>>,
    projections: Option<PathBuf>,
    vault: Option<Vault>,
    account_files: Option<PathBuf>,
    #[cfg(feature = "browser")]
    chromium: Option<checkrein_chromium::Chromium>,
    compute: ComputeSetup,
    clock: Arc<dyn Clock>,
    entropy: Arc<dyn Entropy>,
    limits: Limits,
    ambition: Ambition,
    unanswered: Option<Unanswered>,
    behaviours: Vec<Result<Behaviour>>,
    embedding: Option<Embedding>,
    listens: bool,
}

impl Builder {
    /// Lets accounts be enrolled on `adapter`.
    pub fn adapter(mut self, adapter: impl Adapter + 'static) -> Self {
        self.adapters.push(Rc::new(adapter));
        self
    }

    /// Lets the handles address your own actors of this kind. A later type with the same kind is refused at the start.
    pub fn actor<A: HostActor>(mut self) -> Self {
        self.behaviours.push(Behaviour::of::<A>());
        self
    }

    /// Serves the home's sockets while the runtime runs, so that the command line and the shell work against it.
    ///
    /// It needs a builder that `Home::runtime` made. The connections have a thread of their own.
    pub fn listen(self) -> Self {
        Self { listens: true, ..self }
    }

    /// Makes it a service's runtime.
    #[doc(hidden)]
    pub fn embedding(self, embedding: Embedding) -> Self {
        Self { embedding: Some(embedding), ..self }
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
    pub fn chromium(self, chromium: checkrein_chromium::Chromium) -> Self {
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

    /// Has the runtime take up the stops and reports that commands leave in `unanswered`.
    #[doc(hidden)]
    pub fn unanswered(self, unanswered: Unanswered) -> Self {
        Self { unanswered: Some(unanswered), ..self }
    }

    /// Opens the log, starts the actors and winds up whatever the last writer left open.
    ///
    /// It waits for no [remote](checkrein_adapters::Profile::remote) account: a mission that was in flight there is running
    /// until its stop is over. In a shared store whose last writer is silent, it first waits for that writer's tenure to run out.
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
        let (listen, reword, lock) = match self.embedding {
            Some(Embedding { listen, reword, lock }) => {
                (self.listens.then_some(listen), reword, Some(lock))
            }
            None if self.listens => {
                let message = "only a runtime in a home has sockets to serve";
                return Err(Error::input(
                    "no_home",
                    message,
                    "Begin with `Home::runtime`, or leave out `listen`.",
                ));
            }
            None => (None, std::convert::identity as fn(Error) -> Error, None),
        };
        let behaviours = self.behaviours.into_iter().collect::<Result<Vec<_>>>()?;
        let mut kinds = BTreeSet::new();
        if let Some(twice) = behaviours.iter().find(|it| !kinds.insert(&it.kind)) {
            let message = format!("two types of actor have the kind `{}`", twice.kind);
            return Err(Error::input("bad_actor_kind", message, "Give each a `KIND` of its own."));
        }
        let register = |adapter: Rc<dyn Adapter>| {
            let profile = contained_now(|| adapter.profile())?;
            Ok((profile.name.clone(), Registered { profile, adapter }))
        };
        let adapters = adapters.into_iter().map(register).collect::<Result<_>>()?;
        // The log is read before it is claimed, so that one that is refused is left as it was.
        let projections = Projections::open(projections.as_deref(), &*store)?;
        let log_id = projections.log().unwrap_or_else(|| LogId::new(clock.now(), &*entropy));
        let on_lost = |owner: Weak<Services>| {
            move |error| {
                owner.upgrade().into_iter().for_each(|it| journal::fail(&it, Error::clone(&error)))
            }
        };
        let services = Rc::new_cyclic(|owner| Services {
            log: Log::new(store, projections, on_lost(owner.clone())),
            journal: Default::default(),
            log_id: log_id.into(),
            membership: Membership::new(),
            live: Registry::new(Arc::clone(&clock)),
            vault_mask: RefCell::default(),
            clock,
            entropy,
            adapters,
            behaviours,
            vault,
            account_files,
            #[cfg(feature = "browser")]
            chromium: self.chromium,
            engine: Arc::new(Engine::new(&compute)),
            unanswered: self.unanswered,
            policies: Default::default(),
            took_left_stop: false.into(),
            spending: Default::default(),
            judges: SideThreads::new(JUDGES),
            compute,
            limits,
            actors: Directory::new(),
            closed: RefCell::new(None),
            recovering: RefCell::default(),
            lost_calculations: tokio::sync::broadcast::Sender::new(256),
        });
        let runtime = Runtime {
            requests: RequestQueue::open(&services),
            services,
            host_projections: HostProjections::default(),
            close_store: RefCell::new(close_store),
            reword,
            sockets: RefCell::default(),
            lock: RefCell::new(lock),
        };
        node::join(&runtime.services, ambition).await.map_err(reword)?;
        let runs_commands = runtime.services.adapters.values().any(|it| it.profile.can_confine);
        match listen.map(|listen| listen(runtime.operator("service"), runs_commands)).transpose() {
            Ok(sockets) => drop(runtime.sockets.replace(sockets)),
            Err(error) => return runtime.shut_down().await.and(Err(error)),
        }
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
    requests: RequestQueue,
    host_projections: HostProjections,
    reword: fn(Error) -> Error,
    // These three are dropped in this order, so that the sockets of the home's next holder are never removed.
    sockets: RefCell<Option<Box<dyn Any>>>,
    close_store: RefCell<Option<CloseStore>>,
    lock: RefCell<Option<Box<dyn Any>>>,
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
            unanswered: None,
            behaviours: Vec::new(),
            embedding: None,
            listens: false,
        }
    }

    /// A handle with an operator's authority. `name` goes in the log beside what it does.
    pub fn operator(&self, name: &str) -> Operator {
        Operator(self.requests.handle(Principal::unproved(name), self.reword))
    }

    /// A handle with the authority of the agent `name`, and no more.
    pub fn agent(&self, name: Name) -> Agent {
        Agent(self.requests.handle(Principal::Agent(name), self.reword))
    }

    /// Gives `projection` each record after the one where it left off, once and in order, until the runtime ends.
    pub fn project(&self, projection: impl Projection) -> ProjectionHandle {
        self.host_projections.start(self.services.log.followers.feed.clone(), projection)
    }

    /// Resolves if this node loses its place in a shared store. It has then halted: shut it down, and start another.
    pub async fn until_deposed(&self) {
        self.services.membership.until_deposed().await;
    }

    /// Makes one actor panic, to show that it is rebuilt and that the promises hold.
    #[doc(hidden)]
    pub fn crash(&self, actor: &ActorName) {
        if let ActorName::Turn(account) = actor {
            turn::actor(&self.services, account);
        }
        self.services.actors.member(actor).inspect(|member| member.crash());
    }

    /// Refuses new work and stops running work, and returns those stops. An open mission between turns is left to be
    /// taken up after the next start. Reads and stops are still answered.
    pub async fn drain(&self) -> Result<Vec<StopView>> {
        self.drain_for(None).await
    }

    /// [`Runtime::drain`], for this operator if one asked.
    async fn drain_for(&self, operator: Option<Principal>) -> Result<Vec<StopView>> {
        let services = &self.services;
        services.closed.borrow_mut().get_or_insert_with(shutting_down);
        if !services.membership.has_actors.get() {
            services.membership.end();
            return Ok(Vec::new());
        }
        self.requests.flush_refusals();
        let stopped = work::stop_for_shutdown(services, operator).await?;
        services.journal.barrier().await;
        Ok(stopped.stops)
    }

    /// Drains the runtime, saves the projections, ends subscriptions and closes a store that it was told how to close.
    ///
    /// The host's projections get [`Limits::stop_patience`] to catch up. The host's actix system is left running.
    pub async fn shut_down(&self) -> Result<Vec<StopView>> {
        let stops = self.wind_down(None).await;
        self.sockets.take();
        let closed = self.close_store().await;
        self.lock.take();
        stops.and_then(|stops| closed.map(|()| stops))
    }

    /// The first half of a shutdown, for the daemon, which removes its sockets while the store is still locked.
    #[doc(hidden)]
    pub async fn wind_down(&self, operator: Option<Principal>) -> Result<Vec<StopView>> {
        let stops = self.drain_for(operator).await;
        // Whoever waits for a mission that was just stopped gets to read its end.
        self.requests.close().await;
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
        self.services.membership.end();
        self.services.actors.abort();
    }
}
