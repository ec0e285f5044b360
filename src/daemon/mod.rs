//! The process that owns a home's log and serves it on its sockets.

mod launch;
mod log;
mod network;
mod notify;
mod orphans;
mod reader;
mod setup;
mod signals;
mod upkeep;

use std::pin::{Pin, pin};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use actix::{Arbiter, ArbiterHandle};
use checkrein_actors::api::{Operator, Status, StatusView};
use checkrein_events::{Code, Result};
use futures_util::FutureExt;
pub(crate) use launch::{aim, connect, connect_or_start, own_command, start_lock};
pub(crate) use log::DaemonLog;
use network::Network;
pub(crate) use notify::last_failure;
pub(crate) use reader::Reader;
use tokio::sync::{Notify, watch};
pub(crate) use upkeep::{Job, draft_pruning, extend_archives, latest_checkpoint, note_checkpoint};

use crate::config::Config;
use crate::network::Listening;
use crate::server::descriptors::{self, Pools};
use crate::server::listen::{Side, Socket};
pub(crate) use crate::server::peer::own_user_name;
use crate::server::{LAST_ANSWERS_PATIENCE, Leaving, Server};
use crate::{Ambition, Home, Runtime};

/// How often the daemon checks that its home has not been deleted under it.
const HOME_CHECK_INTERVAL: Duration = Duration::from_secs(2);
const REJOIN_INTERVAL: Duration = Duration::from_millis(500);
/// How long a rejoining daemon waits for another one to release the home's lock.
const REJOIN_PATIENCE: Duration = Duration::from_secs(5);

/// Why a runtime is no longer served.
#[derive(PartialEq, Eq)]
enum ServingEnd {
    Leave,
    /// It lost its place in a shared store, and a new one is to stand by.
    Rejoin,
}

/// Serves `home` until a signal or a `down`, or, if `managed`, until standard input closes.
pub(crate) fn serve(
    home: &Home,
    mut config: Config,
    managed: bool,
    ambition: Ambition,
    ready: impl FnOnce(&StatusView, Option<&Listening>),
) -> Result<()> {
    home.private_folder("run")?;
    let pools = Pools::within(
        descriptors::raise_limit(),
        2 + usize::from(config.agent_socket.is_some())
            + usize::from(config.network.listen.is_some()),
    );
    config.limits.accounts_at_once = pools.accounts;
    orphans::adopt();
    let builder = setup::builder(home, &config, ambition)?;
    // A node may have to wait until an unresponsive writer's right to write has expired.
    let may_wait = home.partition().is_some() && ambition != Ambition::Read;
    actix::System::new().block_on(async {
        let mut asked_to_leave = pin!(signals::leave_signals(managed)?);
        let (thread, mut ready) = (Arbiter::new().handle(), Some(ready));
        let mut runtime = tokio::select! {
            biased;
            started = builder.start() => started?,
            () = &mut asked_to_leave, if may_wait => return Ok(()),
        };
        let network = match Network::bind(home, &config.network) {
            Ok(network) => network,
            Err(error) => return runtime.shut_down().await.and(Err(error)),
        };
        loop {
            let ready = |status: &StatusView| {
                ready
                    .take()
                    .map_or((), |ready| ready(status, network.as_ref().map(|it| &it.listening)))
            };
            let end = serve_runtime(
                home,
                (&config, pools, network.as_ref()),
                runtime,
                &thread,
                asked_to_leave.as_mut(),
                ready,
            )
            .await?;
            if ambition == Ambition::Read {
                reader::tidy_up(home);
            }
            if end == ServingEnd::Leave || ambition == Ambition::Read {
                return Ok(());
            }
            runtime = tokio::select! {
                () = &mut asked_to_leave => return Ok(()),
                rejoined = rejoin(home, &config) => rejoined?,
            };
        }
    })
}

async fn serve_runtime(
    home: &Home,
    (config, pools, network): (&Config, Pools, Option<&Network>),
    runtime: Runtime,
    thread: &ArbiterHandle,
    asked_to_leave: Pin<&mut impl Future<Output = ()>>,
    ready: impl FnOnce(&StatusView),
) -> Result<ServingEnd> {
    let operator = runtime.operator("daemon");
    let status = operator.call(Status {}).await?;
    home.witness(status.log, status.head)?;
    let sockets = [
        Socket::bind(home.operator_socket(), Side::Operator)?,
        Socket::bind(home.agent_socket(), Side::Agent)?,
    ];
    let for_others =
        config.agent_socket.clone().map(|path| Socket::bind(path, Side::OtherUsers)).transpose()?;
    let (tell_left, left) = watch::channel(None);
    let down = Arc::new(Leaving { asked: Notify::new(), asked_by: OnceLock::new(), left });
    let server = Arc::new(Server {
        operator,
        thread: thread.clone(),
        pools,
        agents: config.agents.clone(),
        runs_commands: true,
        leaving: Some(Arc::clone(&down)),
        listening: network.map(|it| it.listening.clone()),
        at_work: watch::Sender::new(()),
    });
    network.map_or(Ok(()), |network| network.serve(&server, &down))?;
    let _notifiers = notify::start(home, &config.notify, &server.operator)?;
    let _upkeep = upkeep::start(home, config)?;
    ready(&status);
    let leaving = async {
        let end = tokio::select! {
            () = asked_to_leave => ServingEnd::Leave,
            () = down.asked.notified() => ServingEnd::Leave,
            () = until_removed(home, &sockets[0], &server.operator) => ServingEnd::Leave,
            () = until_able_to_rejoin(home, &runtime, &server.operator) => ServingEnd::Rejoin,
        };
        witness(home, &server.operator).await;
        (end, runtime.wind_down(down.asked_by.get().cloned()).await)
    };
    // Stops are still taken while the running work winds down.
    let (end, stops) = tokio::select! {
        left = leaving => left,
        never = sockets[0].serve(&server) => match never {},
        never = orphans::reap() => match never {},
        never = sockets[1].serve(&server) => match never {},
        Some(never) = async { Some(for_others.as_ref()?.serve(&server).await) } => match never {},
    };
    // The sockets are removed while the log is still locked, so that a later daemon's are never removed by mistake.
    drop((sockets, for_others));
    let closed = runtime.close_store().await;
    tell_left.send_replace(Some(stops));
    let _ = tokio::time::timeout(LAST_ANSWERS_PATIENCE, server.at_work.closed()).await;
    // A `down` may have come while it was winding down to rejoin.
    let end = if down.asked.notified().now_or_never().is_some() { ServingEnd::Leave } else { end };
    closed.map(|()| end)
}

async fn witness(home: &Home, operator: &Operator) {
    if home.partition().is_some()
        && let Err(error) =
            operator.call(Status {}).await.and_then(|it| home.witness(it.log, it.head))
    {
        tracing::warn!("the head could not be noted: {error}");
    }
}

async fn until_removed(home: &Home, socket: &Socket, operator: &Operator) {
    while socket.is_in_place() {
        witness(home, operator).await;
        tokio::time::sleep(HOME_CHECK_INTERVAL).await;
    }
    tracing::warn!("the home's socket is gone, so the daemon is leaving");
}

/// A runtime that lost its partition is served until the database can be joined, so that `status` can say what is wrong.
async fn until_able_to_rejoin(home: &Home, runtime: &Runtime, operator: &Operator) {
    runtime.until_deposed().await;
    witness(home, operator).await;
    while let Some(database) = home.partition().map(|it| it.database.clone()) {
        tokio::time::sleep(REJOIN_INTERVAL).await;
        let home = home.clone();
        let check = move || database.check_durable().and_then(|()| home.check_not_set_back(None));
        match tokio::task::spawn_blocking(check).await {
            Ok(Err(error)) if error.is(Code::StoreUnreachable) || error.is(Code::LogDamaged) => {}
            _ => return,
        }
    }
}

async fn rejoin(home: &Home, config: &Config) -> Result<Runtime> {
    tracing::warn!("rejoining the partition");
    let began = Instant::now();
    loop {
        match async { setup::builder(home, config, Ambition::StandBy)?.start().await }.await {
            Err(error) if error.is(Code::StoreUnreachable) || error.is(Code::Halted) => {
                tracing::warn!("not yet rejoined: {error}");
                tokio::time::sleep(REJOIN_INTERVAL * 4).await;
            }
            // A command may have started another daemon meanwhile. That one soon exits, unless it became the writer.
            Err(error) if error.is(Code::StoreLocked) && began.elapsed() < REJOIN_PATIENCE => {
                tokio::time::sleep(REJOIN_INTERVAL).await;
            }
            started => return started,
        }
    }
}
