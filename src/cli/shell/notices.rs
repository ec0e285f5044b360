//! Telling the operator, once each, of things that wait for them.
//!
//! It compares what waits now with what it has told, and does not follow events. So whatever was settled while a
//! command ran is never announced, and nothing is missed across a restart of the daemon.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, TryRecvError};
use std::time::{Duration, Instant};

use checkrein_actors::api::{
    ListMissions, ListQuarantine, ListTasks, ListToolCalls, Status, TaskStatus, TaskView,
};
use checkrein_events::Head;
use checkrein_projections::view::MissionState;
use reedline::ExternalOutput;

use super::background::{BackgroundClient, Link};
use crate::render;

const INTERVAL: Duration = Duration::from_millis(250);
/// A look at a long history takes the daemon a while, and it gets this many times as long for its own work.
const REST_FACTOR: u32 = 20;
const REST_MAX: Duration = Duration::from_secs(15);
/// More than this at once are only counted.
const SHOWN_MAX: usize = 5;

struct Notice {
    /// The same for as long as the same thing waits.
    key: String,
    text: String,
}

/// Lists all that waits of one kind, newest first.
type Kind = fn(&mut Link) -> Option<Vec<Notice>>;

/// The most urgent first.
const KINDS: &[Kind] = &[quarantines, tool_calls, tasks, missions];

fn quarantines(link: &mut Link) -> Option<Vec<Notice>> {
    let all = link.list(ListQuarantine, |_| ())?;
    Some(each(&all, |it| format!("{}@{}", it.account, it.mission), render::quarantine_notice))
}

fn tool_calls(link: &mut Link) -> Option<Vec<Notice>> {
    let all = link.list(ListToolCalls, |only| only.pending = true)?;
    Some(each(&all, |it| it.receipt.to_string(), render::call_notice))
}

/// Each message that is held, and then a result that is ready.
fn tasks(link: &mut Link) -> Option<Vec<Notice>> {
    let is_ready = |task: &TaskView| task.status == TaskStatus::ResultReady;
    let mut all = link.list(ListTasks, |only| only.pending = true)?;
    all.retain(|task| is_ready(task) || task.messages.iter().any(|it| !it.awaiting.is_empty()));
    let key =
        |task: &TaskView| format!("{}@{}@{}", task.task, task.messages.len(), task.states.len());
    Some(each(&all, key, render::task_notice))
}

fn missions(link: &mut Link) -> Option<Vec<Notice>> {
    let all = link.list(ListMissions, |only| only.state = Some(MissionState::Proposed))?;
    Some(each(&all, |it| it.mission.to_string(), render::mission_notice))
}

fn each<T>(items: &[T], key: fn(&T) -> String, text: fn(&T) -> String) -> Vec<Notice> {
    items.iter().map(|item| Notice { key: key(item), text: text(item) }).collect()
}

/// All that waited when the log had this head.
struct Waiting {
    head: Option<Head>,
    notices: Vec<Notice>,
    took: Duration,
}

/// `None` if the log has not moved, or the daemon does not answer.
fn look(link: &mut Link, known: Option<Head>) -> Option<Waiting> {
    // An owner is shown neither the head nor anything but tasks.
    let (head, kinds) = match link.owner.is_some() {
        true => (None, &[tasks as Kind][..]),
        false => (Some(link.call(&Status {})?.head), KINDS),
    };
    if head.is_some() && head == known {
        return None;
    }
    let began = Instant::now();
    let kinds: Option<Vec<_>> = kinds.iter().map(|kind| kind(link)).collect();
    Some(Waiting { head, notices: kinds?.into_iter().flatten().collect(), took: began.elapsed() })
}

/// What to print, given the keys that have been `told`. Those that no longer wait are forgotten.
fn news(told: &mut BTreeSet<String>, waiting: Vec<Notice>) -> Vec<String> {
    let before = std::mem::replace(told, waiting.iter().map(|it| it.key.clone()).collect());
    let new = waiting.into_iter().filter(|notice| !before.contains(&notice.key));
    let mut texts: Vec<String> = new.map(|notice| notice.text).collect();
    let left_out = texts.len().saturating_sub(SHOWN_MAX);
    texts.truncate(SHOWN_MAX);
    texts.extend((left_out > 0).then(|| render::more_notices(left_out)));
    texts
}

pub(super) struct Notices {
    background: BackgroundClient,
    /// Set when a command has run, which may have settled what an earlier look found.
    outdated: Arc<AtomicBool>,
    colour: bool,
    looking: Option<Receiver<Option<Waiting>>>,
    due: Instant,
    head: Option<Head>,
    told: BTreeSet<String>,
}

impl Notices {
    pub fn new(background: BackgroundClient, outdated: Arc<AtomicBool>, colour: bool) -> Self {
        let (due, told) = (Instant::now(), BTreeSet::new());
        Self { background, outdated, colour, looking: None, due, head: None, told }
    }

    fn found(&mut self) -> Option<Waiting> {
        if self.outdated.swap(false, Ordering::Relaxed) {
            (self.looking, self.due) = (None, Instant::now());
        }
        if self.looking.is_none() && Instant::now() >= self.due {
            let known = self.head;
            self.looking = Some(self.background.ask(move |link| look(link, known)));
        }
        match self.looking.as_ref()?.try_recv() {
            Err(TryRecvError::Empty) => None,
            answer => {
                (self.looking, self.due) = (None, Instant::now() + INTERVAL);
                answer.ok()?
            }
        }
    }
}

/// The editor calls this while it waits for a key, prints the result above the line, and draws the line again.
impl ExternalOutput for Notices {
    fn drain(&mut self) -> std::io::Result<Vec<String>> {
        let Some(Waiting { head, notices, took }) = self.found() else { return Ok(Vec::new()) };
        self.head = head;
        self.due += (took * REST_FACTOR).min(REST_MAX);
        let texts = news(&mut self.told, notices).into_iter();
        Ok(texts.map(|text| if self.colour { text } else { render::plain(&text) }).collect())
    }
}
