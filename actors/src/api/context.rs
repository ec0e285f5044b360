//! What one request has to work with: who is asking, its key, and what it turns out to be about.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use checkrein_adapters::Secrets;
use checkrein_events::event::{Manner, OperatorRole};
use checkrein_events::{
    Error, Event, Hash, MissionId, Name, Position, Principal, Record, RequestTag, Result, Subject,
    codec, visible,
};
use checkrein_projections::view::AccountView;
use serde::Serialize;
use tokio::sync::{OwnedSemaphorePermit, oneshot, watch};

use super::{Call, Options, Read};
use crate::append::Asked;
use crate::limits::KEY_BYTES_MAX;
use crate::mask::Mask;
use crate::mission::{self, Attendance};
use crate::progress::Watcher;
use crate::refusal::{Refusal, Refusals};
use crate::retention::Pruner;
use crate::services::Services;
use crate::session::Origin;
use crate::side_threads::SideThreads;
use crate::work::Finder;
use crate::{account, grant, task};

const AUDITS_AT_ONCE: usize = 4;

type KeyName = (Option<Name>, String);

/// What the requests of one runtime share.
pub(crate) struct Shared {
    pub services: Rc<Services>,
    pub refusals: Rc<Refusals>,
    /// For requests that read the whole log.
    pub audits: SideThreads,
    pub pruner: Pruner,
    /// The keys of the requests at work. Dropping a key's senders wakes, in order, whoever waits to use the same key.
    keys: RefCell<BTreeMap<KeyName, Vec<oneshot::Sender<()>>>>,
}

impl Shared {
    pub fn new(services: Rc<Services>) -> Self {
        let audits = SideThreads::new(AUDITS_AT_ONCE);
        Self {
            services,
            refusals: Rc::default(),
            audits,
            pruner: Pruner::default(),
            keys: RefCell::default(),
        }
    }

    /// Takes a key, after any other request that holds it.
    async fn take_key(&self, name: &KeyName) {
        let wait = |waiting: &mut Vec<_>| {
            let (release, released) = oneshot::channel();
            waiting.push(release);
            released
        };
        loop {
            let Some(released) = self.keys.borrow_mut().get_mut(name).map(wait) else { break };
            let _ = released.await;
        }
        self.keys.borrow_mut().insert(name.clone(), Vec::new());
    }
}

/// What the log knows of a request's key.
pub(super) enum Claim {
    New(Asked),
    /// The same request was made before, and this event answered it.
    Answered(Arc<Record>),
}

/// A subject as a retry must repeat it. For a mission that is its id alone, as it is in the keys that logs already hold.
pub(super) struct Keyed(pub Subject);

impl Serialize for Keyed {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Subject::Mission(mission) => mission.serialize(to),
            other => other.serialize(to),
        }
    }
}

/// What a request has named, so that its refusal can say which account it was about.
enum About {
    Account(Name),
    Mission(MissionId),
}

/// One request's surroundings. Nothing outside this crate can name it, so nothing outside can add a [`Call`](super::Call).
pub struct Cx {
    pub(super) services: Rc<Services>,
    pub(super) shared: Rc<Shared>,
    pub(super) by: Principal,
    pub(super) watcher: Option<Watcher>,
    pub(super) manner: Option<Manner>,
    origin: Origin,
    about: Cell<Option<About>>,
    key: Option<String>,
    held_key: Cell<Option<KeyName>>,
    /// Its place among the requests at work.
    place: Cell<Option<OwnedSemaphorePermit>>,
    /// It closes when the caller goes away.
    caller: watch::Receiver<()>,
}

impl Cx {
    pub(super) fn new(
        shared: Rc<Shared>,
        by: Principal,
        options: Options,
        place: Option<OwnedSemaphorePermit>,
        caller: watch::Receiver<()>,
    ) -> Self {
        let Options { key, watcher, session, secrets, manner } = options;
        let (services, origin) = (Rc::clone(&shared.services), Origin { session, secrets });
        let (about, held_key, place) = (Cell::new(None), Cell::new(None), Cell::new(place));
        Self { services, shared, by, watcher, manner, origin, about, key, held_key, place, caller }
    }

    /// Who is asking, for an event that does not answer the request.
    pub(super) fn unkeyed(&self) -> Asked {
        Asked::by(self.by.clone())
    }

    /// Who is asking, for a request that is safe to carry out again.
    pub(super) fn or_unkeyed(&self, claim: Claim) -> Asked {
        if let Claim::New(asked) = claim { asked } else { self.unkeyed() }
    }

    /// The agent that is asking, and the launch that it says that it comes from.
    pub(super) fn launched(&self) -> Result<(&Name, &Origin)> {
        let no_agent = || {
            Error::input(
                "no_agent",
                "only an agent makes this request",
                "Use `checkrein launch --agent NAME -- CMD`.",
            )
        };
        Ok((self.by.agent().ok_or_else(no_agent)?, &self.origin))
    }

    pub(super) fn attendance(&self, environment: Option<Secrets>) -> Attendance {
        Attendance { environment, watcher: self.watcher.clone(), is_gateway: false }
    }

    pub(super) fn finder(&self) -> Finder<'_> {
        Finder { services: &self.services, by: &self.by }
    }

    pub(super) fn is_about(&self, account: &Name) {
        self.about.set(Some(About::Account(account.clone())));
    }

    pub(super) fn account(&self, account: &Name) -> Result<AccountView> {
        self.is_about(account);
        account::named(&self.services, &self.by, account)
    }

    pub(super) async fn mission(&self, given: &str) -> Result<MissionId> {
        self.finder().mission(given).await.inspect(|mission| self.names(Subject::Mission(*mission)))
    }

    /// Like [`Cx::mission`], for a caller who is about to decide on it or run it.
    pub(super) async fn mission_to_act_on(&self, given: &str) -> Result<MissionId> {
        let mission = self.mission(given).await?;
        if self.by.key().is_some() {
            grant::check_caller(
                &self.services,
                &self.by,
                Some(&mission::account_of(&self.services, mission)?),
            )?;
        }
        Ok(mission)
    }

    pub(super) async fn work(&self, given: &str) -> Result<Subject> {
        self.finder().work(given).await.inspect(|subject| self.names(*subject))
    }

    pub(super) fn names(&self, subject: Subject) {
        if let Subject::Mission(mission) = subject {
            self.about.set(Some(About::Mission(mission)));
        }
    }

    pub(super) fn task(&self, name: &str) -> Result<Position> {
        let task = task::named(&self.services, &self.by, name)?;
        self.is_about(&task.terms.worker.agent);
        Ok(task.position)
    }

    /// Records that this request, a `call`, was refused with `error`.
    pub(super) fn note_refusal(&self, call: &'static str, error: &Error) {
        let services = &self.services;
        let account = self.about.take().and_then(|about| match about {
            About::Account(name) => account::view(services, &name).ok().map(|_| name),
            About::Mission(mission) => mission::account_of(services, mission).ok(),
        });
        let refusal =
            Refusal { by: Some(self.by.clone()), call, code: error.code.to_string(), account };
        let masked = || {
            // The message would quote the source, which is content that its research turn's erasure must remove.
            if call == Read::NAME {
                return "the read was refused".into();
            }
            let own = Mask::new(&Secrets::default(), Some(&self.origin.secrets));
            services.vault_mask().unwrap_or_default().and(own).text_and_shapes(&error.message)
        };
        self.shared.refusals.note(services, refusal, masked);
    }

    /// Waits until no other request of this caller's holds `name`, and holds it until the answer is dropped.
    pub(super) async fn alone_with(&self, name: String) -> impl Drop + '_ {
        struct Held<'a>(&'a Shared, KeyName);
        impl Drop for Held<'_> {
            fn drop(&mut self) {
                self.0.keys.borrow_mut().remove(&self.1);
            }
        }
        let name = (self.by.agent().cloned(), name);
        self.shared.take_key(&name).await;
        Held(&self.shared, name)
    }

    /// Takes the request's key, after any other request that holds it. `content` is what a retry must repeat.
    pub(super) async fn claim(&self, call: &str, content: &impl Serialize) -> Result<Claim> {
        let Some(key) = &self.key else { return Ok(Claim::New(self.unkeyed())) };
        if key.is_empty() || key.len() > KEY_BYTES_MAX {
            let message =
                format!("a key is 1 to {KEY_BYTES_MAX} bytes, and this one is {}", key.len());
            return Err(Error::input(
                "bad_key",
                message,
                "Use a short name for this one piece of work.",
            ));
        }
        let (log, name) = (&self.services.log, (self.by.agent().cloned(), key.clone()));
        self.shared.take_key(&name).await;
        self.held_key.set(Some(name));
        let fingerprint = Hash::of(call, &[&codec::encode(key), &codec::encode(content)]);
        let request = RequestTag { key: key.clone(), fingerprint };
        let Some(position) = log.read(|rows| rows.answer_to(&self.by, key))? else {
            return Ok(Claim::New(Asked { by: self.by.clone(), request: Some(request) }));
        };
        let record = self.services.record_with_content(position).await?;
        // The tag was salted with the content, so without that a retry cannot be told from another request.
        if let Some(subject) = record.subject().filter(|_| record.envelope.content.is_some())
            && log.is_erased(subject)?
        {
            if let Event::ActorEvent(event) = &record.event {
                return Err(crate::host::erased(&event.kind, &event.id));
            }
            let code = if record.event.research().is_some() {
                "research_erased"
            } else {
                "mission_erased"
            };
            let message = format!(
                "the key `{}` was used for {}, which has been erased",
                visible(key),
                subject.short()
            );
            return Err(Error::refused(
                code,
                message,
                "Nothing was run again. Use a new key for new work.",
            ));
        }
        let is_lost = record.envelope.content.is_some() && record.content.is_none();
        if is_lost || matches!(record.event, Event::RequestKeysCarried(_)) {
            return Err(Error::refused(
                "answer_lost",
                format!(
                    "the key `{}` was used before, and damage to the log cost its answer",
                    visible(key)
                ),
                "Nothing was run again. Find out what came of the first request, and use a new key only for new work.",
            ));
        }
        if record.envelope.request == Some(request.salted(record.content.as_ref())) {
            return Ok(Claim::Answered(record));
        }
        Err(Error::refused(
            "key_conflict",
            format!(
                "the key `{}` was used for another request, at position {position}",
                visible(key)
            ),
            "Repeat that request exactly to get its answer, or use a new key for new work.",
        ))
    }

    /// Like [`Cx::claim`], but a key that cannot be used is dropped, since nothing may block a stop.
    pub(super) async fn claim_for_stop(&self, call: &str, content: &impl Serialize) -> Claim {
        let in_use = |key: &String| {
            self.shared.keys.borrow().contains_key(&(self.by.agent().cloned(), key.clone()))
        };
        // No stop has content, so such a key is another request's, and reading that content could take a while.
        let has_content = |key: &String| {
            let log = &self.services.log;
            let used_at = log.read(|rows| rows.answer_to(&self.by, key)).ok().flatten();
            used_at
                .and_then(|at| log.record(at).ok())
                .is_some_and(|it| it.envelope.content.is_some())
        };
        // Operators share their keys, and one who may only read must not use up those that others' scripts count on.
        let only_reads = self.by.key().is_some_and(|key| {
            self.services.roster().holder(&key).is_some_and(|it| it.role == OperatorRole::Read)
        });
        let unusable =
            self.key.as_ref().is_some_and(|key| only_reads || in_use(key) || has_content(key));
        // After a halt the log lacks the ends of missions, so a first answer read from it would leave them out.
        if unusable || self.services.journal.failure().is_some() {
            return Claim::New(self.unkeyed());
        }
        self.claim(call, content).await.unwrap_or_else(|_| Claim::New(self.unkeyed()))
    }

    /// Gives up the key and the place among the requests at work.
    pub(super) fn release(&self) {
        self.place.take();
        if let Some(name) = self.held_key.take() {
            self.shared.keys.borrow_mut().remove(&name);
        }
    }

    pub(super) async fn leave(&self, succeeded: bool) {
        let held = self.held_key.take();
        // A failed request may have an append in flight, which a retry must see.
        if !succeeded && held.is_some() {
            self.services.journal.barrier().await;
        }
        self.held_key.set(held);
        self.release();
    }

    /// Resolves when the caller has gone away. The waiting takes up no place.
    pub(super) async fn until_abandoned(&self) {
        self.release();
        let _ = self.caller.clone().changed().await;
    }

    /// Waits for something that changes nothing. The waiting takes up no place, and ends if the caller goes away.
    pub(super) async fn unless_abandoned<T>(
        &self,
        waiting: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.release();
        tokio::select! {
            biased;
            answer = waiting => answer,
            () = self.until_abandoned() => Err(Error::unknown("abandoned", "the caller went away", "Ask again.")),
        }
    }
}
