//! What every actor is given: the log to read, the clock, the adapters and one another's addresses.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use checkrein_adapters::{Adapter, Profile, Vault};
use checkrein_events::event::{DELEGATE, RESEARCH};
use checkrein_events::{Clock, Content, Entropy, Error, LogId, Name, Result, Timestamp};
use checkrein_projections::Query;
use checkrein_sandbox::{ComputeSetup, Engine};
use serde::Serialize;

use crate::Limits;
use crate::log::Log;
use crate::node::Seat;
use crate::supervisor::Directory;
use crate::turn::Gates;

pub(crate) struct Registered {
    pub profile: Profile,
    pub adapter: Rc<dyn Adapter>,
}

impl Registered {
    /// Any account can be granted for research, if only for its receipts, and for tasks with its agent.
    pub fn grantable(&self, name: &str) -> Result<Name> {
        let general = [RESEARCH, DELEGATE].map(Name::literal);
        let known = self.profile.capabilities.iter().chain(&general);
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

pub(crate) struct Services {
    pub log: Log,
    /// A node that stands by an empty log learns it from the first event.
    pub log_id: Cell<LogId>,
    pub seat: Seat,
    pub clock: Arc<dyn Clock>,
    pub entropy: Arc<dyn Entropy>,
    pub adapters: BTreeMap<Name, Registered>,
    pub vault: Option<Vault>,
    pub account_files: Option<PathBuf>,
    #[cfg(feature = "browser")]
    pub chromium: Option<crate::Chromium>,
    pub compute: ComputeSetup,
    pub engine: Arc<Engine>,
    pub direct_reads: crate::compute::DirectReads,
    pub limits: Limits,
    pub actors: Directory,
    pub sessions: Rc<crate::tools::Sessions>,
    pub gates: Rc<Gates>,
    /// Why no new work is taken, once the runtime has halted or begun to shut down.
    pub closed: RefCell<Option<Error>>,
}

impl Services {
    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    pub fn seal(&self, value: &(impl Serialize + ?Sized)) -> Content {
        Content::seal(self.entropy.bytes(), value)
    }

    pub fn query<T>(&self, read: impl Fn(&Query) -> Result<T>) -> Result<T> {
        self.log.read(|projections| read(&projections.query(&*self.log.store, self.now())))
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
}
