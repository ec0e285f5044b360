//! What every actor is given: the log to read, the way to write it, the clock, the adapters and the running work.
//!
//! It holds no rule of any kind of work, and names no actor's type.
//!
//! A read of PostgreSQL can stall, so the actors never make one. For such a store the projections also keep a copy of
//! each record without its content, and folds and decisions read that. `Services::query` gives views with no content,
//! on any store. `Services::query_content` is async: it runs the query, fetches on another thread the content that the
//! query found missing, and runs it again. No content is kept on a node, so an erasure has only the database to change.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use checkrein_adapters::{Adapter, Profile, Vault};
use checkrein_events::event::{CONFINED, DELEGATE, RESEARCH};
use checkrein_events::store::{Detail, held_by};
use checkrein_events::{
    Clock, Content, Entropy, Error, Event, LogId, Name, Position, Record, Result, Stream, Timestamp,
};
use checkrein_projections::{Contents, Fetched, Lane, Page, Query, Roster};
use checkrein_sandbox::{ComputeSetup, Engine};
use futures_util::future::{LocalBoxFuture, Shared};
use serde::Serialize;

use crate::append::{Append, Appender, Guard};
use crate::behaviour::Behaviour;
use crate::directory::{ActorName, Directory};
use crate::live::Registry;
use crate::log::{Fold, Folded, Log, Topic};
use crate::mask::Mask;
use crate::role::{Membership, NodeView, Role, tenure_lost};
use crate::setup::Limits;
use crate::side_threads::SideThreads;
use crate::unanswered::Unanswered;

/// An account, a lane of it, and the end of a mission there.
type Recovering = (Name, Lane, Shared<LocalBoxFuture<'static, ()>>);

pub(crate) struct Registered {
    pub profile: Profile,
    pub adapter: Rc<dyn Adapter>,
}

impl Registered {
    /// Any account can be granted for research, if only for its receipts, and for tasks with its agent.
    pub fn grantable(&self, name: &str) -> Result<Name> {
        let general = [RESEARCH, DELEGATE].map(Name::literal);
        let confined = self.profile.can_confine.then(|| Name::literal(CONFINED));
        let known = self.profile.capabilities.iter().chain(&general).chain(&confined);
        known.clone().find(|capability| **capability == *name).cloned().ok_or_else(|| {
            let what = format!("{} action", self.profile.name);
            Error::not_one_of("unknown_action", &what, name, known.map(Name::as_str))
        })
    }

    pub fn capability(&self, name: &str) -> Result<Name> {
        let known = &self.profile.capabilities;
        known.iter().find(|capability| **capability == *name).cloned().ok_or_else(|| {
            let what = format!("{} action", self.profile.name);
            Error::not_one_of("unknown_action", &what, name, known.iter().map(Name::as_str))
        })
    }
}

/// An agent's tool policy, ready to judge with.
pub(crate) struct AgentPolicy {
    pub position: checkrein_events::Position,
    pub sealed: Content,
    pub rules: checkrein_policy::Policy,
    pub protected_paths: Vec<String>,
    /// The agent's first policy. Its salt is a secret that no later policy changes.
    pub first: Content,
}

pub(crate) struct Services {
    pub log: Log,
    pub journal: Appender,
    /// A node that stands by an empty log learns it from the first event.
    pub log_id: Cell<LogId>,
    pub membership: Membership,
    pub clock: Arc<dyn Clock>,
    pub entropy: Arc<dyn Entropy>,
    pub adapters: BTreeMap<Name, Registered>,
    /// The host's kinds of actor.
    pub behaviours: Vec<Behaviour>,
    pub vault: Option<Vault>,
    /// How many enrolments' credentials have been read from the vault, and the mask that hides them.
    pub vault_mask: RefCell<(usize, Mask)>,
    pub account_files: Option<PathBuf>,
    #[cfg(feature = "browser")]
    pub chromium: Option<checkrein_chromium::Chromium>,
    pub compute: ComputeSetup,
    pub engine: Arc<Engine>,
    /// For reading a large policy, and judging a call against one.
    pub judges: SideThreads,
    /// The policy that each agent's latest tool call was judged by.
    pub policies: RefCell<BTreeMap<Name, Arc<AgentPolicy>>>,
    /// Where commands on this machine leave what they could not tell the runtime, if it is in a home.
    pub unanswered: Option<Unanswered>,
    /// The stop-all that waits there has been taken up, and must not be recorded a second time.
    pub took_left_stop: Cell<bool>,
    /// Held from the decision that a standing approval covers a mission until that is recorded.
    pub spending: tokio::sync::Mutex<()>,
    pub limits: Limits,
    pub actors: Directory,
    pub live: Rc<Registry>,
    /// The ends of the missions that a crash left in flight on remote accounts. The start does not wait for them.
    pub recovering: RefCell<Vec<Recovering>>,
    /// Each calculation, as it is about to be recorded as lost.
    pub lost_calculations: tokio::sync::broadcast::Sender<(checkrein_events::ResearchId, u32)>,
    /// Why no new work is taken, once the runtime has halted or begun to shut down.
    pub closed: RefCell<Option<Error>>,
}

impl Services {
    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    pub fn roster(&self) -> Arc<Roster> {
        Arc::clone(&self.log.roster.borrow())
    }

    pub fn seal(&self, value: &(impl Serialize + ?Sized)) -> Content {
        Content::seal(self.entropy.bytes(), value)
    }

    fn query_from<T>(&self, contents: Contents, read: impl Fn(&Query) -> Result<T>) -> Result<T> {
        self.log.read(|rows| read(&rows.query(&*self.log.store, self.now()).with(contents)))
    }

    /// Reads views that have no content, as if all of it had been erased. It never waits for a remote store.
    pub fn query<T>(&self, read: impl Fn(&Query) -> Result<T>) -> Result<T> {
        self.query_from(Contents::Omitted, read)
    }

    /// Reads views with their content. Other work runs while that is fetched from a remote store, and `read` runs again.
    pub async fn query_content<T>(&self, read: impl Fn(&Query) -> Result<T>) -> Result<T> {
        if !self.log.store.is_remote() {
            return self.query_from(Contents::Stored, read);
        }
        let mut fetched = Fetched::default();
        loop {
            let answer = self.query_from(Contents::Fetched(&fetched), &read);
            if fetched.is_enough() {
                return answer;
            }
            drop(answer);
            fetched = self.log.read_store(|store| fetched.fetch(store)).await?;
        }
    }

    /// Like [`Services::query_content`], but content that cannot be read is left out. A stop must always have its answer.
    pub async fn query_readable<T>(&self, read: impl Fn(&Query) -> Result<T>) -> Result<T> {
        // A remote store that could not be written would most likely only be waited for again.
        if self.log.store.is_remote() && self.journal.failure().is_some() {
            return self.query_from(Contents::Fetched(&Fetched::default()), read);
        }
        self.query_content(&read).await.or_else(|_| self.query(read))
    }

    pub async fn record_with_content(&self, position: Position) -> Result<Arc<Record>> {
        self.query_content(|query| query.record(position, Detail::WithContent)).await
    }

    /// Reads pages until there are `limit` items, and lets other work run in between.
    pub async fn pages<T>(
        &self,
        mut before: Option<String>,
        limit: usize,
        read: impl Fn(&Query, Option<&str>) -> Result<Page<T>>,
    ) -> Result<Page<T>> {
        let mut all = Page::default();
        loop {
            let page = self.query_content(|query| read(query, before.as_deref())).await?;
            all.items.extend(page.items);
            before = page.next;
            if before.is_none() || all.items.len() >= limit {
                all.next = before;
                return Ok(all);
            }
            tokio::task::yield_now().await;
        }
    }

    /// Waits until `ready` has an answer, and looks again at each piece of news on `topic`.
    pub async fn wait<T>(&self, topic: Topic, ready: impl Fn() -> Result<Option<T>>) -> Result<T> {
        loop {
            if let Some(answer) = ready()? {
                return Ok(answer);
            }
            // No news can come if an actor that would have to record it is gone for good.
            if let Topic::TurnEnded(mission) | Topic::MissionOver(mission) = topic
                && let Some(account) = self.query(|query| query.account_of(mission))?
                && self.actors.has_given_up_on(&ActorName::Turn(account))
            {
                self.check_open()?;
            }
            self.journal.failure().map_or(Ok(()), Err)?;
            self.log.next(topic).await;
        }
    }

    /// Records what `decide` makes of `stream` as it stands, and decides again if the stream moves first.
    pub async fn insist<State: Fold>(
        &self,
        stream: Stream,
        decide: impl Fn(&State) -> Result<Append>,
    ) -> Result<()> {
        let guarded = || {
            let Folded { state, version } = self.log.fold(&stream)?;
            let mut append = decide(&state)?;
            append.guards.push(Guard(stream.clone(), version));
            Ok(append)
        };
        self.journal.insist(guarded).await
    }

    /// A mask that hides every credential in the vault.
    pub fn vault_mask(&self) -> Result<Mask> {
        let (read, mask) = &mut *self.vault_mask.borrow_mut();
        for position in self
            .log
            .read(|rows| Ok(Vec::from_iter(rows.with_credentials().iter().skip(*read).copied())))?
        {
            // A log that was restored names entries which this vault does not have, and so cannot leak.
            if let Event::AccountEnrolled(enrolled) = &self.log.record(position)?.event
                && let Some((vault, entry)) = self.vault.as_ref().zip(enrolled.credentials.as_ref())
                && let Ok(credentials) = vault.open(&enrolled.account, entry)
            {
                *mask = std::mem::take(mask).and(Mask::new(&credentials, None));
            }
            *read += 1;
        }
        Ok(mask.clone())
    }

    pub fn adapter(&self, name: &str) -> Result<&Registered> {
        let found = self.adapters.values().find(|registered| registered.profile.name == *name);
        found.ok_or_else(|| {
            let known = self.adapters.keys().map(Name::as_str);
            Error::not_one_of("unknown_adapter", "adapter", name, known)
        })
    }

    pub fn vault(&self) -> Result<&Vault> {
        self.vault.as_ref().ok_or_else(|| {
            Error::input(
                "no_vault",
                "this runtime has no vault",
                "Build it with a home or a vault.",
            )
        })
    }

    pub fn check_open(&self) -> Result<()> {
        self.closed.borrow().clone().map_or(Ok(()), Err)
    }

    /// Refuses new work when the runtime is closed or the log has no room for it.
    pub fn check_room(&self) -> Result<()> {
        self.check_open()?;
        self.log.store.check_writable()?;
        let (usage, limits) = (self.log.store.usage(), &self.limits);
        if let Some(quota) = limits.log_quota.filter(|quota| usage.bytes >= *quota) {
            let message = format!("the log holds {} bytes, and its quota is {quota}", usage.bytes);
            let hint = "Raise `log_quota` in config.toml and restart the daemon. Stopping and revoking still work.";
            return Err(Error::refused("quota_reached", message, hint));
        }
        if let Some(free) = usage.free_bytes.filter(|free| *free < limits.free_space) {
            let message = format!(
                "the log's disk has {free} bytes left, and new work needs {}",
                limits.free_space
            );
            return Err(Error::unavailable(
                "disk_full",
                message,
                "Make room on it. Stopping and revoking still work.",
            ));
        }
        Ok(())
    }

    pub fn node(&self) -> Option<NodeView> {
        self.log.store.tenure().map(|tenure| NodeView {
            name: tenure.node().into(),
            partition: tenure.partition().clone(),
            role: *self.membership.role.borrow(),
            writer: self.membership.writer.borrow().clone(),
        })
    }

    /// Refuses a change until this node has taken up the log. One that was deposed since still takes stops.
    pub fn check_writer(&self) -> Result<()> {
        match self.log.store.tenure() {
            Some(tenure)
                if *self.membership.role.borrow() == Role::Standby
                    || !self.membership.has_actors.get() =>
            {
                Err(held_by(tenure.partition(), self.membership.writer.borrow().as_deref()))
            }
            None if !self.membership.has_actors.get() => self.log.store.check_writable(),
            _ => Ok(()),
        }
    }

    /// Fails once another node could have taken over.
    pub fn check_tenure(&self) -> Result<()> {
        match self.log.store.tenure() {
            Some(tenure) if tenure.time_left().is_zero() => {
                Err(tenure_lost("it was not renewed in time"))
            }
            _ => Ok(()),
        }
    }
}
