//! What the parts of one run share.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use checkrein_events::{Clock, ManualClock, OperatorKey, Timestamp};
use tokio::sync::Notify;
use tokio::task::JoinHandle;
use tokio::time::Instant;

use super::dice::Dice;
use super::disk::Disk;
use super::faults::{Fault, Faults};
use super::ledger::Ledger;
use super::process::Process;
use super::remote::Remote;
use super::workers::Workers;
use crate::harness::{DAWN, Seeded};

/// Each account and its adapter.
pub const ACCOUNTS: [(&str, &str); 3] = [("desk", "plain"), ("shed", "plain"), ("game", "login")];

/// A wall clock that keeps step with the paused timers, except when it is made to jump.
#[derive(Clone)]
pub struct WallClock {
    pub at_start: ManualClock,
    start: Instant,
}

impl Clock for WallClock {
    fn now(&self) -> Timestamp {
        self.at_start.now().plus(self.start.elapsed())
    }
}

pub struct Sim {
    pub dice: Dice,
    pub faults: Faults,
    pub clock: WallClock,
    pub entropy: Seeded,
    pub key: OperatorKey,
    pub disk: Arc<Disk>,
    pub process: Process,
    pub remote: Remote,
    pub workers: Workers,
    pub ledger: Ledger,
    pub stop_asked: Notify,
    pub keys_made: Cell<u32>,
    pub unanswered: Cell<u32>,
    /// The first flaw that each check found.
    pub flaws: RefCell<BTreeMap<&'static str, String>>,
}

impl Sim {
    pub fn new(seed: u64) -> Rc<Self> {
        Rc::new(Self {
            dice: Dice::new(seed),
            faults: Faults::default(),
            clock: WallClock { at_start: ManualClock::at(DAWN), start: Instant::now() },
            entropy: Seeded::new(seed),
            key: OperatorKey::from_secret(&[1; 32]),
            disk: Arc::default(),
            process: Process::default(),
            remote: Remote::default(),
            workers: Workers::default(),
            ledger: Ledger::default(),
            stop_asked: Notify::new(),
            keys_made: Cell::default(),
            unanswered: Cell::default(),
            flaws: RefCell::default(),
        })
    }

    pub fn strikes(&self, fault: Fault) -> bool {
        self.faults.strikes(fault, &self.dice)
    }

    pub fn flaw(&self, check: &'static str, flaw: String) {
        tracing::error!(check, flaw);
        self.flaws.borrow_mut().entry(check).or_insert(flaw);
    }

    pub fn spawn(self: &Rc<Self>, task: impl AsyncFnOnce(&Rc<Self>) + 'static) -> JoinHandle<()> {
        let sim = Rc::clone(self);
        tokio::task::spawn_local(async move { task(&sim).await })
    }
}
