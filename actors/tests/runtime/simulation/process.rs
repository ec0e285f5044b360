//! The runtime as a process, which can die at any moment and is then started again.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::pin::pin;
use std::rc::Rc;
use std::task::Poll;

use checkrein_actors::{Limits, Runtime};
use checkrein_events::Result;
use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, select};
use tokio::sync::Notify;
use tokio::time::sleep;

use super::remote::Reach;
use super::sim::Sim;
use crate::harness::{SECOND, Status};

#[derive(Default)]
enum State {
    #[default]
    Down,
    /// Kept here so that a kill can drop it, and the runtime inside it, on the spot.
    Starting(LocalBoxFuture<'static, Result<Runtime>>),
    Up(Runtime),
}

#[derive(Default)]
pub struct Process {
    state: RefCell<State>,
    life: Cell<u32>,
    changed: Notify,
}

impl Process {
    /// How many times it has died.
    pub fn life(&self) -> u32 {
        self.life.get()
    }

    pub fn if_up<T>(&self, act: impl FnOnce(&Runtime) -> T) -> Option<T> {
        if let State::Up(runtime) = &*self.state.borrow() { Some(act(runtime)) } else { None }
    }

    pub async fn when_up<T>(&self, act: impl Fn(&Runtime) -> T) -> T {
        loop {
            match self.if_up(&act) {
                Some(done) => return done,
                None => self.changed.notified().await,
            }
        }
    }

    pub async fn outlive(&self, life: u32) {
        while self.life() == life {
            self.changed.notified().await;
        }
    }
}

impl Sim {
    /// A commit that is in flight reaches the disk only if `keep_held`.
    pub fn kill(&self, keep_held: bool) {
        tracing::info!(keep_held, "killed");
        self.process.life.update(|life| life + 1);
        self.process.state.take();
        self.disk.memory.crash(keep_held);
        self.process.changed.notify_waiters();
    }
}

/// Starts the runtime whenever it is down, and restarts it once it has halted.
pub async fn keep_up(sim: &Rc<Sim>) {
    loop {
        let life = sim.process.life();
        let lived = async {
            if start(sim).await.is_ok() {
                until_halted(sim).await;
            }
            sim.kill(sim.dice.one_in(2));
        };
        select(pin!(sim.process.outlive(life)), pin!(lived)).await;
        sim.dice.dawdle(200).await;
    }
}

async fn start(sim: &Rc<Sim>) -> Result<()> {
    let mut limits = Limits::default();
    (limits.stop_patience, limits.lanes_at_once) = (SECOND, 3);
    // Tasks that were given up on keep their slots until their deadlines.
    limits.tasks.unfinished = 3;
    limits.restarts_per_minute = sim.dice.pick(&[1, 2, 5]);
    let builder = Runtime::builder(sim.disk.clone())
        .clock(sim.clock.clone())
        .entropy(sim.entropy.clone())
        .limits(limits)
        .compute(sim.workers.setup())
        .actor::<crate::harness::Wallet>()
        .adapter(Reach::new(sim, "plain"))
        .adapter(Reach::new(sim, "login"))
        .adapter(Reach::new(sim, "runtime"));
    let state = &sim.process.state;
    state.replace(State::Starting(builder.start().boxed_local()));
    let started = poll_fn(|context| match &mut *state.borrow_mut() {
        State::Starting(starting) => starting.poll_unpin(context),
        _ => Poll::Pending,
    });
    state.replace(State::Up(started.await?));
    sim.process.changed.notify_waiters();
    Ok(())
}

async fn until_halted(sim: &Sim) {
    let operator = sim.process.when_up(|runtime| runtime.operator("keeper")).await;
    while operator.call(Status {}).await.is_ok_and(|status| status.problem.is_none()) {
        sleep(SECOND / 2).await;
    }
    // A prompt restart would hide a request that a halted runtime never answers.
    let patient = sim.dice.one_in(2);
    while patient && sim.unanswered.get() > 0 {
        sleep(SECOND / 10).await;
    }
}
