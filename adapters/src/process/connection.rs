//! An open directory: sends its turns, and finds the ones that a stop is aimed at.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::Path;
use std::pin::Pin;
use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use checkrein_cell::Needs;
use checkrein_events::{ReceiptId, Result};

use super::exec::Exec;
use super::link::{Link, Pipes};
use super::protocol::{CellOrder, Order, WardenReport};
use super::run::Run;
use super::{environment, off_thread, pin, workdir};
use crate::{Account, Connection, Observation, Output, Reply, Turn, Work};

/// How many turns are remembered after they end. An older one counts as never sent, which errs toward unknown.
const REMEMBERED_MAX: usize = 16;

pub(super) struct ProcessConnection {
    warden: Vec<OsString>,
    root: String,
    account: Account,
    /// Recent turns, oldest first.
    runs: RefCell<VecDeque<Rc<Run>>>,
    /// The latest turn sent, and earlier ones that were still live then. An earlier unknown is left out: nothing is
    /// sent to an account until that has been reconciled.
    current: RefCell<Vec<Rc<Run>>>,
}

/// Abandons its turn when the send's future is dropped.
struct Sending(Rc<Run>);

impl Drop for Sending {
    fn drop(&mut self) {
        self.0.abandon();
    }
}

impl ProcessConnection {
    pub fn new(warden: Vec<OsString>, root: String, account: Account) -> Self {
        Self { warden, root, account, runs: RefCell::default(), current: RefCell::default() }
    }

    fn find(&self, turn: ReceiptId) -> Option<Rc<Run>> {
        self.runs.borrow().iter().find(|run| run.turn == turn).cloned()
    }

    fn remember(&self, run: Run) -> Rc<Run> {
        let mut runs = self.runs.borrow_mut();
        if runs.len() >= REMEMBERED_MAX
            && let Some(oldest) = runs.iter().position(|run| !run.is_live())
        {
            runs.remove(oldest);
        }
        let run = Rc::new(run);
        runs.push_back(run.clone());
        run
    }

    fn begin(&self, turn: ReceiptId) -> Sending {
        let earlier = self.find(turn);
        self.runs.borrow_mut().retain(|run| run.turn != turn);
        let run = self.remember(Run::pending(turn));
        // A stop may have overtaken the send.
        if earlier.is_some_and(|earlier| earlier.stop_was_asked()) {
            run.ask_to_stop();
        }
        let mut current = self.current.borrow_mut();
        current.retain(|run| run.is_live());
        current.push(run.clone());
        Sending(run)
    }

    fn aimed_at(&self, work: Work) -> Vec<Rc<Run>> {
        match work.turn {
            Some(turn) => {
                vec![self.find(turn).unwrap_or_else(|| self.remember(Run::foreign(turn)))]
            }
            None => self.current.borrow().iter().filter(|run| !run.has_ceased()).cloned().collect(),
        }
    }

    fn start(&self, run: &Run, turn: &Turn) -> Result<Pipes, WardenReport> {
        if run.stop_was_asked() {
            return Err(WardenReport::Forestalled);
        }
        let exec = Exec::read(&turn.arguments).map_err(|error| {
            WardenReport::Unstartable(format!("the step is not valid: {error}"))
        })?;
        let base = environment::base(turn);
        let (mut cell, mut own) = (CellOrder::of(turn, &self.account, Needs::default()), exec.env);
        cell.iter_mut().for_each(|cell| cell.added = std::mem::take(&mut own));
        let order = Order {
            cell,
            search_path: environment::search_path(&base),
            environment: environment::layered(&base, &self.account.credentials, &own, turn),
            argv: exec.argv,
            root: self.root.clone(),
            cwd: exec.cwd,
            report_file: None,
            time_left: turn.time_left,
        };
        let (link, stdout, stderr) = Link::start(&self.warden, turn.receipt, &order, None)
            .map_err(|cause| {
                WardenReport::Unstartable(format!("cannot start a warden for the command: {cause}"))
            })?;
        run.follow(link);
        Ok(Pipes::new(stdout, stderr))
    }
}

#[async_trait(?Send)]
impl Connection for ProcessConnection {
    async fn check(&self, turn: &Turn) -> Result<()> {
        let (exec, root) = (Exec::read(&turn.arguments)?, self.root.clone());
        off_thread(move || {
            pin::verify(&exec.pins, &workdir::existing(Path::new(&root), exec.cwd.as_deref())?)
        })
        .await
    }

    // Not an `async fn`, so that the turn is known from the call and not only from the first poll.
    fn send<'own, 'turn, 'output, 'future>(
        &'own self,
        turn: &'turn Turn,
        output: &'output dyn Output,
    ) -> Pin<Box<dyn Future<Output = Reply> + 'future>>
    where
        'own: 'future,
        'turn: 'future,
        'output: 'future,
    {
        let sending = self.begin(turn.receipt);
        Box::pin(async move {
            let Sending(run) = &sending;
            match self.start(run, turn) {
                Ok(pipes) => pipes.relay(output, run.reply()).await,
                Err(report) => {
                    run.end_unstarted(report);
                    run.reply().await
                }
            }
        })
    }

    async fn stop(&self, work: Work) {
        let runs = self.aimed_at(work);
        runs.iter().for_each(|run| run.ask_to_stop());
        for run in runs {
            // Where there is no warden to ask, the look does the killing.
            run.observe().await;
        }
    }

    async fn observe(&self, work: Work) -> Observation {
        let evidence = "no command is running".to_owned();
        let mut worst = Observation::Ceased { evidence, age: Duration::ZERO };
        for run in self.aimed_at(work) {
            match run.observe().await {
                active @ Observation::Active(_) => return active,
                _ if matches!(worst, Observation::Unknowable(_)) => {}
                seen => worst = seen,
            }
        }
        worst
    }
}
