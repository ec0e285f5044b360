//! The one registry of work that is running now.
//!
//! Whatever runs holds a [`Gate`] for as long as it does. Every stop, a halt and a shutdown find it by that gate, so
//! none of them has to know which kinds of work there are.

mod gate;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::Duration;

use checkrein_adapters::Secrets;
use checkrein_events::event::{Cause, Outcome};
use checkrein_events::{
    Clock, GrantId, Hash, Kind, MissionId, Name, ResearchId, SessionId, Subject,
};
pub(crate) use gate::{Gate, StopState, Stopping, Traffic, Writing};
use tokio::sync::oneshot;

const TOLD_AT_ONCE: usize = 8;
/// When a stop reaches many missions, they wait this long before they wind down, so that its own commit goes first.
const HEAD_START: Duration = Duration::from_millis(1);

/// One thing that is running.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Live {
    /// A mission, and its account.
    Mission(MissionId, Name),
    Session(SessionId),
    /// A research turn's calculation, by its number.
    Calculation(ResearchId, u32),
    /// A read that was asked for directly, by its number. One that code makes is stopped with its calculation.
    Read(ResearchId, u32),
}

impl Live {
    pub fn subject(&self) -> Subject {
        match *self {
            Self::Mission(mission, _) => Subject::Mission(mission),
            Self::Session(session) => Subject::Session(session),
            Self::Calculation(research, _) | Self::Read(research, _) => Subject::Research(research),
        }
    }
}

/// What a stop needs to know of running work.
pub(crate) struct Label {
    pub live: Live,
    /// The grant whose revocation stops it.
    pub grant: Option<GrantId>,
    /// A shutdown leaves it alone while it has no turn under way. That holds for open missions and for sessions.
    pub outlasts_shutdown: bool,
    /// Tells its actor that the gate has closed, if it does not wait on the gate itself.
    pub tell: Option<Box<dyn Fn()>>,
    pub launcher: Option<Launcher>,
}

impl Label {
    pub fn new(live: Live) -> Self {
        Self { live, grant: None, outlasts_shutdown: false, tell: None, launcher: None }
    }
}

/// What is known of the launcher that holds a session open.
pub(crate) struct Launcher {
    pub agent: Name,
    /// The session that its agent was told of, if this one continues that after a restart of the daemon.
    pub continues: Option<SessionId>,
    /// The lost sessions whose tokens the launcher has shown, and whose agent is therefore this one's.
    pub earlier: RefCell<Vec<SessionId>>,
    /// Its secret variables, which its agent has inherited.
    pub secrets: Secrets,
    /// Only the launcher has this, so its agent cannot say that the session has ended.
    pub token: Hash,
    /// The first process of its agent's cell, once that is on record.
    pub cell: RefCell<Option<checkrein_events::event::FirstProcess>>,
    /// Takes the outcome and the evidence once none of the agent's processes is left.
    pub report_end: Cell<Option<oneshot::Sender<(Outcome, String)>>>,
}

/// Which work a stop is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    All,
    Grant(GrantId),
    Work(Subject),
}

impl Scope {
    pub fn reaches(self, subject: Subject, grant: impl FnOnce() -> Option<GrantId>) -> bool {
        match self {
            Self::All => true,
            Self::Grant(id) => grant() == Some(id),
            Self::Work(wanted) => wanted == subject,
        }
    }
}

/// All that one stop has reached.
pub(crate) type Stoppings = BTreeMap<Live, Stopping>;

pub(crate) struct Registry {
    gates: RefCell<BTreeMap<(Live, u64), Weak<Gate>>>,
    opened: Cell<u64>,
    clock: Arc<dyn Clock>,
}

impl Registry {
    pub fn new(clock: Arc<dyn Clock>) -> Rc<Self> {
        Rc::new(Self { gates: RefCell::default(), opened: Cell::new(0), clock })
    }

    /// Registers work until its gate is dropped. Do this before its beginning is recorded, so that any stop which
    /// follows that in the log finds it.
    pub fn open(self: &Rc<Self>, label: Label) -> Rc<Gate> {
        let serial = self.opened.replace(self.opened.get() + 1);
        let gate = Rc::new(Gate::new(label, Rc::clone(self), serial));
        self.gates.borrow_mut().insert((gate.label.live.clone(), serial), Rc::downgrade(&gate));
        gate
    }

    pub fn all(&self) -> Vec<Rc<Gate>> {
        self.gates.borrow().values().filter_map(Weak::upgrade).collect()
    }

    /// How many running things are `wanted`.
    pub fn count(&self, wanted: impl Fn(&Live) -> bool) -> usize {
        self.gates.borrow().keys().filter(|(live, _)| wanted(live)).count()
    }

    /// Whether any part of `subject` holds a gate. A kind that never does is out of reach of a stop-all.
    pub fn runs(&self, subject: Subject) -> bool {
        match subject.kind() {
            Kind::Mission(_) | Kind::Session(_) | Kind::Research(_) => {
                self.count(|live| live.subject() == subject) > 0
            }
            // A tool call runs within its session, and a task as missions. Those hold the gates.
            Kind::ToolCall(_) | Kind::Task(_) | Kind::Actor(_) => false,
        }
    }

    /// Whether at least `count` accounts have a mission that is running.
    pub fn has_accounts_at_work(&self, count: usize) -> bool {
        let gates = self.gates.borrow();
        let accounts = gates.keys().filter_map(|(live, _)| match live {
            Live::Mission(_, account) => Some(account),
            _ => None,
        });
        gates.len() >= count && BTreeSet::from_iter(accounts).len() >= count
    }

    pub fn has(&self, live: &Live) -> bool {
        self.gates.borrow().range((live.clone(), 0)..=(live.clone(), u64::MAX)).next().is_some()
    }

    /// Closes the gates of the work in `scope`, and adds that work to `reached`.
    pub fn fence(&self, scope: Scope, cause: Cause, reached: &mut Stoppings) {
        let mut to_tell = Vec::new();
        for gate in self.all() {
            let label = &gate.label;
            let spared = cause == Cause::Shutdown && gate.outlasts_shutdown();
            if spared || !scope.reaches(label.live.subject(), || label.grant) {
                continue;
            }
            if gate.closed().is_none() {
                to_tell.extend(label.tell.as_ref().map(|_| Rc::downgrade(&gate)));
                reached.insert(label.live.clone(), gate.close(cause));
            } else {
                reached.entry(label.live.clone()).or_insert_with(|| gate.close(cause));
            }
        }
        if !to_tell.is_empty() {
            tokio::task::spawn_local(tell_actors(to_tell));
        }
    }
}

/// A few at a time, so that the stop's own commit and answer do not queue behind all of their work.
async fn tell_actors(gates: Vec<Weak<Gate>>) {
    if gates.len() > TOLD_AT_ONCE {
        tokio::time::sleep(HEAD_START).await;
    }
    for some in gates.chunks(TOLD_AT_ONCE) {
        for gate in some.iter().filter_map(Weak::upgrade) {
            gate.label.tell.iter().for_each(|tell| tell());
        }
        tokio::task::yield_now().await;
    }
}
