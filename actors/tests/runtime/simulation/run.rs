//! One run: clients among faults, then calm, then the checks.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use checkrein_events::store::{Detail, Records};
use checkrein_events::{Clock, Head, Record};
use futures_util::future::join_all;
use tokio::task::{JoinHandle, LocalSet};
use tokio::time::{sleep, timeout};

use super::caller::PATIENCE;
use super::commission::Commission;
use super::errand::Errand;
use super::faults::Fault;
use super::sim::{ACCOUNTS, Sim};
use super::{checks, disk, launcher, panics, process, research, team, tool_calls, wallets};
use crate::harness::*;

pub enum Plan {
    /// The seed picks the errands and the faults.
    Seed(u64),
    /// Each client's errands, and no fault but a crash at the commit with this number.
    Script(Vec<Vec<Errand>>, Option<(usize, Fault)>),
}

/// What a run has besides its errands.
#[derive(Clone, Copy, PartialEq)]
enum Mix {
    Missions,
    Tasks,
    /// Tool calls, sessions and research.
    Agents,
    /// Many fixed missions in the lanes of one account.
    Lanes,
    /// The host's own actors.
    Wallets,
    /// Roles, a quorum and a standing approval.
    Team,
}

pub struct Report {
    pub log: Vec<Record>,
    /// The first flaw that each check found.
    pub flaws: BTreeMap<&'static str, String>,
    pub struck: BTreeSet<Fault>,
    pub commits: usize,
    pub deaths: u32,
    pub has_workers: bool,
}

pub fn run(plan: Plan) -> Report {
    begin_traces();
    let mut tokio = tokio::runtime::Builder::new_current_thread();
    let tokio = tokio.enable_time().start_paused(true).build().unwrap();
    let (mut report, panic) = panics::during(|| LocalSet::new().block_on(&tokio, play(plan)));
    report.flaws.extend(panic.map(|panic| ("nothing panics unasked", panic)));
    report
}

async fn play(plan: Plan) -> Report {
    let (sim, clients, crash, mix) = match plan {
        Plan::Script(clients, crash) => (Sim::new(0), clients, crash, Mix::Missions),
        Plan::Seed(seed) => {
            let sim = Sim::new(seed);
            sim.faults.allow_some(&sim.dice);
            // Stops empty the queues, so some runs have none.
            let with_brakes = !sim.dice.one_in(4);
            let client = |_| (0..2).map(|_| Errand::draw(&sim.dice, with_brakes)).collect();
            let mix = sim.dice.pick(&[
                Mix::Missions,
                Mix::Tasks,
                Mix::Agents,
                Mix::Team,
                Mix::Lanes,
                Mix::Wallets,
            ]);
            // A run with other work has fewer errands, so that it takes about as long.
            let count = match mix {
                Mix::Missions => 2 + sim.dice.below(3),
                Mix::Lanes => 5,
                _ => sim.dice.below(2),
            };
            if mix == Mix::Agents && sim.dice.one_in(2) {
                sim.workers.set_count(1 + sim.dice.below(2) as usize);
            }
            let mut clients: Vec<Vec<Errand>> = (0..count).map(client).collect();
            for errand in clients.iter_mut().flatten().filter(|_| mix == Mix::Lanes) {
                (errand.account, errand.open) = (ACCOUNTS[0], false);
                errand.lane = sim.dice.pick(&[
                    None,
                    Some("a"),
                    Some("a"),
                    Some("b"),
                    Some("b"),
                    Some("c"),
                    Some("d"),
                ]);
            }
            (sim, clients, None, mix)
        }
    };
    sim.spawn(async move |sim| disk::serve(sim, crash).await);
    sim.spawn(process::keep_up);
    let clients = clients.into_iter().map(|errands| {
        sim.spawn(async |sim| {
            for errand in errands {
                let _ = errand.run(sim).await;
            }
        })
    });
    let commissions = ["first", "second"].into_iter().filter(|_| mix == Mix::Tasks).map(|id| {
        sim.spawn(async move |sim| {
            sim.dice.dawdle(1_000).await;
            let _ = Commission::draw(sim, id).run(sim).await;
        })
    });
    let agents = match mix {
        Mix::Agents => start_agents(&sim),
        Mix::Team => vec![sim.spawn(async |sim| drop(team::run(sim).await))],
        Mix::Wallets => vec![sim.spawn(async |sim| drop(wallets::run(sim).await))],
        Mix::Missions | Mix::Tasks | Mix::Lanes => Vec::new(),
    };
    let mut clients = Box::pin(join_all(clients.chain(commissions).chain(agents)));
    // Some mixes of faults let nothing through, so they end after a time even if the clients have not.
    let done = timeout(MINUTE, &mut clients).await.is_ok();
    sim.faults.end();
    let calm = async {
        if !done {
            clients.await;
        }
        let commits = sim.disk.commits();
        settle(&sim).await;
        if mix == Mix::Tasks {
            settle_tasks(&sim).await;
        }
        commits
    };
    let commits = timeout(2 * PATIENCE, calm).await.unwrap_or_else(|_| {
        sim.flaw("all work settles", "it went on long after the last fault".into());
        0
    });
    let deaths = sim.process.life();
    sim.kill(false);
    let log = Records::between(
        &*sim.disk,
        Head::EMPTY,
        checkrein_events::store::Source::head(&*sim.disk).unwrap(),
        Detail::WithContent,
    );
    let log: Vec<_> = log.map(Result::unwrap).collect();
    checks::check(&sim, &log);
    let (flaws, struck) = (sim.flaws.take(), sim.faults.struck.take());
    Report { log, flaws, struck, commits, deaths, has_workers: sim.workers.count() > 0 }
}

/// They work side by side, so that the stop-all of each also meets the work of the others.
fn start_agents(sim: &Rc<Sim>) -> Vec<JoinHandle<()>> {
    let mut agents = vec![sim.spawn(async |sim| drop(tool_calls::run(sim, "cody").await))];
    for _ in 0..=sim.dice.below(2) {
        agents.push(sim.spawn(async |sim| drop(research::run(sim).await)));
    }
    // The last launcher comes after most stops, so that its session can come to its own end.
    for delay in [Duration::ZERO, Duration::ZERO, 2 * SECOND] {
        agents.push(sim.spawn(async move |sim| {
            sleep(delay).await;
            sim.dice.dawdle(1_000).await;
            let _ = launcher::run(sim).await;
        }));
    }
    agents
}

/// Waits for the work to end by itself, and shows that every account can then be put back to use.
async fn settle(sim: &Rc<Sim>) {
    let at_rest = |status: StatusView| status.running == 0 && status.problem.is_none();
    // An actor that has begun to fail takes a moment to use up its restarts.
    sleep(3 * SECOND).await;
    while !sim.request().by_operator(Status {}).await.is_ok_and(at_rest) {
        sleep(SECOND).await;
    }
    for account in ACCOUNTS {
        match Errand::plain(account).run(sim).await.map(|mission| mission.state) {
            Ok(MissionState::Succeeded) => {}
            other => sim.flaw("all work settles", format!("{account:?} then gave {other:?}")),
        }
    }
}

/// Shows that a task can still go well, and waits for the timer to end those that were left.
async fn settle_tasks(sim: &Rc<Sim>) {
    match Commission::plain("calm").run(sim).await {
        Ok(TaskStatus::Accepted) => {}
        other => sim.flaw("all tasks settle", format!("a new task then gave {other:?}")),
    }
    let unfinished = |it: &TaskView| {
        matches!(it.status, TaskStatus::Open | TaskStatus::Working | TaskStatus::Blocked)
    };
    let tasks = async || sim.request().by_operator(ListTasks::default()).await.unwrap().items;
    if let Some(last) = tasks().await.iter().filter(|it| unfinished(it)).map(|it| it.deadline).max()
    {
        sleep(last.since(sim.clock.now())).await;
    }
    sleep(2 * SECOND).await;
}
