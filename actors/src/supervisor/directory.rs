//! Where each actor is. This is wiring, not state, so it outlives any restart.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use actix::{Actor, AsyncContext, Context, Supervised};
use checkrein_events::{Chain, Name};
use tokio::task::JoinSet;

use super::child::{context, supervise};
use super::{ActorName, Mailbox, Member, Supervisor};
#[cfg(feature = "browser")]
use crate::browser::Browser;
use crate::cancellation::Cancellation;
use crate::compute::Compute;
use crate::grant::Grant;
use crate::journal::{self, Journal};
use crate::mission::Mission;
use crate::services::Services;
use crate::task::Tasks;
use crate::turn::Turn;

pub(crate) struct Directory {
    pub(super) supervisor: Mailbox<Supervisor>,
    pub journal: journal::Handle,
    pub grant: Mailbox<Grant>,
    pub mission: Mailbox<Mission>,
    pub cancellation: Mailbox<Cancellation>,
    pub compute: Mailbox<Compute>,
    pub tasks: Mailbox<Tasks>,
    turns: RefCell<BTreeMap<Name, Mailbox<Turn>>>,
    #[cfg(feature = "browser")]
    browsers: RefCell<BTreeMap<Name, Mailbox<Browser>>>,
    /// `None` after shutdown.
    running: RefCell<Option<JoinSet<()>>>,
}

/// The contexts behind a new directory's addresses.
pub(crate) struct Unstarted {
    supervisor: Context<Supervisor>,
    journal: Context<Journal>,
    grant: Context<Grant>,
    mission: Context<Mission>,
    cancellation: Context<Cancellation>,
    compute: Context<Compute>,
    tasks: Context<Tasks>,
}

impl Unstarted {
    pub fn start(self, services: &Rc<Services>, chain: Chain) {
        let (own, actors) = (|| Rc::clone(services), &services.actors);
        spawn(
            services,
            (ActorName::Supervisor, &actors.supervisor),
            self.supervisor,
            Supervisor::new(own()),
        );
        spawn(
            services,
            (ActorName::Journal, &actors.journal.address),
            self.journal,
            Journal::new(own(), chain),
        );
        spawn(services, (ActorName::Grant, &actors.grant), self.grant, Grant::new(own()));
        spawn(services, (ActorName::Mission, &actors.mission), self.mission, Mission::new(own()));
        spawn(
            services,
            (ActorName::Cancellation, &actors.cancellation),
            self.cancellation,
            Cancellation::new(own()),
        );
        spawn(services, (ActorName::Compute, &actors.compute), self.compute, Compute::new(own()));
        spawn(services, (ActorName::Task, &actors.tasks), self.tasks, Tasks::new(own()));
    }
}

fn spawn<A: Supervised + Actor<Context = Context<A>>>(
    services: &Rc<Services>,
    (name, mailbox): (ActorName, &Mailbox<A>),
    context: Context<A>,
    actor: A,
) {
    let running =
        supervise(Rc::clone(services), (name, Arc::clone(&mailbox.vitals)), context, actor);
    if let Some(tasks) = &mut *services.actors.running.borrow_mut() {
        while tasks.try_join_next().is_some() {}
        tasks.spawn_local(running);
    }
}

impl Directory {
    pub fn new() -> (Self, Unstarted) {
        let unstarted = Unstarted {
            supervisor: context(),
            journal: context(),
            grant: context(),
            mission: context(),
            cancellation: context(),
            compute: context(),
            tasks: context(),
        };
        let directory = Self {
            supervisor: Mailbox::new(unstarted.supervisor.address()),
            journal: journal::Handle::new(Mailbox::new(unstarted.journal.address())),
            grant: Mailbox::new(unstarted.grant.address()),
            mission: Mailbox::new(unstarted.mission.address()),
            cancellation: Mailbox::new(unstarted.cancellation.address()),
            compute: Mailbox::new(unstarted.compute.address()),
            tasks: Mailbox::new(unstarted.tasks.address()),
            turns: RefCell::default(),
            #[cfg(feature = "browser")]
            browsers: RefCell::default(),
            running: RefCell::new(Some(JoinSet::new())),
        };
        (directory, unstarted)
    }

    /// Whether the account's turn actor failed once too often, and will not be back.
    pub fn has_given_up_on(&self, account: &Name) -> bool {
        self.turns.borrow().get(account).is_some_and(|address| !address.connected())
    }

    pub fn retire(&self, account: &Name) {
        self.turns.borrow_mut().remove(account);
    }

    #[cfg(feature = "browser")]
    pub fn browsers(&self) -> Vec<Mailbox<Browser>> {
        self.browsers.borrow().values().cloned().collect()
    }

    /// Every actor that is loaded, the root first.
    pub fn members(&self) -> Vec<(ActorName, Box<dyn Member>)> {
        fn member(
            name: ActorName,
            mailbox: &(impl Member + Clone + 'static),
        ) -> (ActorName, Box<dyn Member>) {
            (name, Box::new(mailbox.clone()))
        }
        let mut all = vec![
            member(ActorName::Supervisor, &self.supervisor),
            member(ActorName::Journal, &self.journal.address),
            member(ActorName::Grant, &self.grant),
            member(ActorName::Mission, &self.mission),
            member(ActorName::Cancellation, &self.cancellation),
            member(ActorName::Compute, &self.compute),
            member(ActorName::Task, &self.tasks),
        ];
        all.extend(
            self.turns.borrow().iter().map(|(name, it)| member(ActorName::Turn(name.clone()), it)),
        );
        #[cfg(feature = "browser")]
        all.extend(
            self.browsers
                .borrow()
                .iter()
                .map(|(name, it)| member(ActorName::Browser(name.clone()), it)),
        );
        all
    }

    /// Ends every actor where it stands.
    pub fn abort(&self) {
        self.running.take();
        self.turns.borrow_mut().clear();
    }
}

impl Services {
    /// The account's turn actor, started if need be. Send at once: a kept address could outlive its retirement.
    pub fn turn(self: &Rc<Self>, account: &Name) -> Mailbox<Turn> {
        if let Some(address) = self.actors.turns.borrow().get(account) {
            return address.clone();
        }
        let context = context();
        let address = Mailbox::new(context.address());
        self.actors.turns.borrow_mut().insert(account.clone(), address.clone());
        let actor = Turn::new(Rc::clone(self), account.clone());
        spawn(self, (ActorName::Turn(account.clone()), &address), context, actor);
        address
    }

    /// The account's browser actor, started if it has none or its last one was given up on.
    #[cfg(feature = "browser")]
    pub fn browser(
        self: &Rc<Self>,
        account: &Name,
        chromium: &crate::Chromium,
    ) -> Mailbox<Browser> {
        if let Some(address) =
            self.actors.browsers.borrow().get(account).filter(|it| it.connected())
        {
            return address.clone();
        }
        let context = context();
        let address = Mailbox::new(context.address());
        self.actors.browsers.borrow_mut().insert(account.clone(), address.clone());
        spawn(
            self,
            (ActorName::Browser(account.clone()), &address),
            context,
            Browser::new(chromium.clone()),
        );
        address
    }

    /// The actor's mailbox, if it is loaded. A turn actor is loaded for this.
    pub fn member(self: &Rc<Self>, actor: &ActorName) -> Option<Box<dyn Member>> {
        if let ActorName::Turn(account) = actor {
            return Some(Box::new(self.turn(account)));
        }
        self.actors
            .members()
            .into_iter()
            .find_map(|(name, member)| (name == *actor).then_some(member))
    }
}
