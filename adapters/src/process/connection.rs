//! An open directory: sends its turns, and finds the ones that a stop is aimed at.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::path::Path;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use checkrein_cell::Needs;
use checkrein_events::{MissionId, ReceiptId, Result};

use super::exec::Exec;
use super::link::{Link, Warden};
use super::pipes::Pipes;
use super::pool::Pool;
use super::protocol::{CellOrder, Order, WardenReport};
use super::run::Run;
use super::{Caller, environment, off_thread, pin, watch, workdir};
use crate::{Account, Connection, Observation, Output, Reply, Secrets, Turn, Work};

/// How many turns are remembered once nothing waits to hear of them. An older one counts as never sent, which errs toward unknown.
const REMEMBERED_MAX: usize = 16;

pub(super) struct ProcessConnection {
    wardens: Arc<Pool>,
    root: String,
    account: Account,
    /// What a command gets if its mission was lent no environment.
    own_variables: Secrets,
    /// Oldest first.
    turns: RefCell<VecDeque<Rc<Known>>>,
}

/// A turn that was sent, or that a stop was aimed at.
struct Known {
    run: Run,
    mission: MissionId,
    is_service: bool,
    /// Whether a look has found that it is no longer active.
    was_seen: Cell<bool>,
}

impl Known {
    fn can_be_forgotten(&self) -> bool {
        let is_awaited = self.is_service || self.run.stop_was_asked();
        !self.run.is_live() && (self.was_seen.get() || !is_awaited)
    }

    async fn observe(&self) -> Observation {
        let seen = self.run.observe().await;
        self.was_seen.set(!matches!(seen, Observation::Active(_)));
        seen
    }
}

/// Abandons its turn when the send's future is dropped, unless that is a service which is up.
struct Sending(Option<Rc<Known>>);

impl Drop for Sending {
    fn drop(&mut self) {
        self.0.iter().for_each(|known| known.run.abandon());
    }
}

impl ProcessConnection {
    pub fn new(wardens: Arc<Pool>, root: String, account: Account) -> Self {
        Self {
            wardens,
            root,
            account,
            own_variables: environment::own(),
            turns: RefCell::default(),
        }
    }

    fn find(&self, turn: ReceiptId) -> Option<Rc<Known>> {
        self.turns.borrow().iter().find(|known| known.run.turn == turn).cloned()
    }

    fn remember(&self, run: Run, mission: MissionId, is_service: bool) -> Rc<Known> {
        let mut turns = self.turns.borrow_mut();
        let mut excess =
            turns.iter().filter(|it| it.can_be_forgotten()).count().saturating_sub(REMEMBERED_MAX);
        turns.retain(|known| {
            let is_forgotten = excess > 0 && known.can_be_forgotten();
            excess -= usize::from(is_forgotten);
            !is_forgotten && known.run.turn != run.turn
        });
        let known = Rc::new(Known { run, mission, is_service, was_seen: Cell::new(false) });
        turns.push_back(known.clone());
        known
    }

    fn begin(&self, turn: &Turn) -> Rc<Known> {
        let run = Run::pending(turn.receipt);
        // A stop may have overtaken the send.
        if self.find(turn.receipt).is_some_and(|earlier| earlier.run.stop_was_asked()) {
            run.ask_to_stop();
        }
        self.remember(run, turn.mission, turn.service.is_some())
    }

    /// A service is reached only through its own turn.
    fn aimed_at(&self, Work { mission, turn }: Work) -> Vec<Rc<Known>> {
        if let Some(turn) = turn {
            return vec![
                self.find(turn)
                    .unwrap_or_else(|| self.remember(Run::foreign(turn), mission, false)),
            ];
        }
        let is_meant =
            |it: &&Rc<Known>| it.mission == mission && !it.is_service && !it.run.has_ceased();
        self.turns.borrow().iter().filter(is_meant).cloned().collect()
    }

    async fn start(&self, run: &Run, turn: &Turn, exec: Exec) -> Result<Pipes, String> {
        // An attached command has its caller's variables already.
        let base = if turn.is_attached {
            Secrets::default()
        } else {
            turn.environment.clone().unwrap_or_else(|| self.own_variables.clone())
        };
        let (mut cell, mut own) = (CellOrder::of(turn, &self.account, Needs::default()), exec.env);
        cell.iter_mut().for_each(|cell| cell.added = std::mem::take(&mut own));
        let Caller { state, warden } = Caller::of(turn.environment.as_ref());
        let order = Order {
            cell,
            search_path: environment::search_path(&base),
            environment: environment::layered(&base, &self.account.credentials, &own, turn),
            argv: exec.argv,
            root: self.root.clone(),
            cwd: exec.cwd,
            report_file: None,
            time_left: turn.time_left,
            turn: Some(turn.receipt),
            input: exec.input,
            state,
            announces: turn.service.is_some(),
        };
        let (link, pipes) = match warden.filter(|_| turn.is_attached) {
            Some(socket) => Warden::attached(socket.as_ref())
                .and_then(|warden| Link::give(warden, &order))
                .map_err(|cause| {
                    format!("the process that was to run the command cannot be reached: {cause}")
                })?,
            None if turn.is_attached => {
                return Err("no `checkrein exec` is there to run the command".into());
            }
            None => {
                let given = self.wardens.give(&order, turn.mission).await;
                given.map_err(|cause| format!("cannot start a warden for the command: {cause}"))?
            }
        };
        let has_secrets =
            turn.environment.is_some() || self.account.credentials != Secrets::default();
        let (wardens, kept_for) = (Arc::clone(&self.wardens), has_secrets.then_some(turn.mission));
        run.follow(link, move |warden| wardens.take_back(warden, kept_for));
        Ok(pipes)
    }

    async fn perform(&self, run: &Run, turn: &Turn, output: &dyn Output) -> Reply {
        let start = async {
            let exec = Exec::read(&turn.arguments)
                .map_err(|error| format!("the step is not valid: {error}"))?;
            Ok((exec.timeout.as_ref().map(|(_, it)| *it), self.start(run, turn, exec).await?))
        };
        let started = tokio::select! {
            biased;
            () = run.until_stop_is_asked() => Err(WardenReport::Forestalled),
            started = start => started.map_err(WardenReport::Unstartable),
        };
        let (timeout, mut pipes) = match started {
            Ok(started) => started,
            Err(report) => {
                run.end_unstarted(report);
                return run.reply().await;
            }
        };
        let reply =
            watch::until_reply(run, &mut pipes, output, turn.service.as_ref(), timeout).await;
        if let Some(later) = reply.stays_up.then(|| output.after_reply()).flatten() {
            // It must not keep the turn alive, since dropping that is what ends the service if the connection goes.
            let ended = run.until_ended();
            tokio::task::spawn_local(async move { pipes.relay(&*later, ended).await });
        }
        reply
    }
}

#[async_trait(?Send)]
impl Connection for ProcessConnection {
    async fn check(&self, turn: &Turn) -> Result<()> {
        let (exec, root) = (Exec::read(&turn.arguments)?, self.root.clone());
        // The warden looks at the account's directory anyway, which spares most steps a trip to another thread.
        if exec.pins.is_empty() && exec.cwd.is_none() {
            return Ok(());
        }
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
        let known = self.begin(turn);
        let mut sending = Sending(Some(Rc::clone(&known)));
        Box::pin(async move {
            let reply = self.perform(&known.run, turn, output).await;
            sending.0.take_if(|_| reply.stays_up);
            drop(sending);
            reply
        })
    }

    async fn stop(&self, work: Work) {
        let turns = self.aimed_at(work);
        turns.iter().for_each(|known| known.run.ask_to_stop());
        for known in turns {
            // Where there is no warden to ask, the look does the killing.
            known.run.observe().await;
        }
    }

    async fn observe(&self, work: Work) -> Observation {
        let evidence = "no command is running".to_owned();
        let mut worst = Observation::Ceased { evidence, age: Duration::ZERO };
        for known in self.aimed_at(work) {
            match known.observe().await {
                active @ Observation::Active(_) => return active,
                _ if matches!(worst, Observation::Unknowable(_)) => {}
                seen => worst = seen,
            }
        }
        worst
    }
}
