//! Choosing which of a database's hosts to talk to. All the connections of one store follow the same choice.
//!
//! List its hosts, as in `postgres://checkrein@db1,db2/checkrein`. A node uses whichever can be written, and stays with
//! it. Each host gets 5 seconds, and after 1 the next is tried beside it. With `connect_timeout`, each gets that long,
//! in turn.
//!
//! While a statement is unanswered, the node connects again each second. If its host lets nobody in and another can be
//! written, all its connections move there. So a promotion within the writer's tenure stops no work. The tests freeze a
//! primary in mid-commit and promote its synchronous replica.
//!
//! Replication must be synchronous, or a promotion can lose acknowledged events. **A database that was set back**, by
//! that or by a backup, is noticed by each running node at its next statement, within 200 ms. The node halts, `status`
//! says why, and it rejoins if the events come back. A node also remembers the last event that it saw, as of 2 seconds
//! before it ended, and `up`, `doctor`, `audit`, `checkpoint` and the lists refuse a database that lacks it.
//!
//! A command that only reads tries the primary first, unless `target_session_attrs` asks for a replica. If it reads a
//! replica that is behind what this node has seen, it says by how many events: `doctor` in its report, and the others
//! on standard error.

use std::convert::Infallible;
use std::fmt::Display;
use std::net::IpAddr;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::net::lookup_host;
use tokio::sync::{Mutex, watch};
use tokio::time::{sleep, timeout};
use tokio_postgres::error::SqlState;

use super::Database;
use super::database::Encryption;
use super::errors::{self, with_causes};
use super::session::Session;
use crate::{Entropy, Error, OsEntropy, Result};

/// How long each address gets to let us in, unless `connect_timeout` says otherwise.
const CONNECT_PATIENCE: Duration = Duration::from_secs(5);
/// The only host gets longer, since a hosted database may have to be woken.
const ONLY_HOST_PATIENCE: Duration = Duration::from_secs(15);
/// How long a host may be silent before the next is tried beside it, unless `connect_timeout` is set.
const HEAD_START: Duration = Duration::from_secs(1);

const IS_REPLICA: &str = "it is a read-only replica";

/// One of the database's targets, at one of its addresses. A socket has no address.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Place {
    target: usize,
    address: Option<IpAddr>,
}

/// Why a host was not chosen.
enum Miss {
    /// It may let us in later.
    Away(String),
    Refused(String),
    /// The fault is in the settings.
    Unusable(Error),
}

impl Miss {
    fn is_replica(&self) -> bool {
        matches!(self, Self::Away(why) if why == IS_REPLICA)
    }
}

type Attempt<'a> = BoxFuture<'a, Result<(Place, Session), (usize, Miss)>>;

/// Begins each attempt once the one before has failed or has had `head_start`, and takes the first that works.
async fn race(
    attempts: Vec<Attempt<'_>>,
    head_start: Duration,
) -> Result<(Place, Session), Vec<(usize, Miss)>> {
    let (mut waiting, mut running) = (attempts.into_iter(), FuturesUnordered::new());
    let mut misses = Vec::new();
    loop {
        running.extend(waiting.next());
        match timeout(head_start, running.next()).await {
            Ok(Some(Ok(reached))) => return Ok(reached),
            Ok(Some(Err(miss))) => misses.push(miss),
            Ok(None) => return Err(misses),
            Err(_) => {}
        }
    }
}

/// Why `session` is not what `target_session_attrs` asks for.
fn mismatch(wanted: &str, session: &Session) -> Option<&'static str> {
    match wanted {
        "read-write" if session.is_read_only => Some("it is read-only"),
        "read-only" if !session.is_read_only => Some("it is not read-only"),
        "primary" if session.is_replica => Some(IS_REPLICA),
        "standby" | "prefer-standby" if !session.is_replica => Some("it is not a replica"),
        _ => None,
    }
}

pub(super) struct Route {
    pub database: Database,
    /// A writer must also read from the primary, or it could miss its own commits.
    writes: bool,
    current: watch::Sender<Option<Place>>,
    scouting: Mutex<()>,
}

impl Route {
    pub fn new(database: &Database, writes: bool) -> Self {
        let (current, scouting) = (watch::Sender::new(None), Mutex::default());
        Self { database: database.clone(), writes, current, scouting }
    }

    pub fn leads_to(&self, place: Place) -> bool {
        *self.current.borrow() == Some(place)
    }

    /// Connects to the host that was chosen last if that still serves, and otherwise chooses another.
    pub async fn connect(&self) -> Result<(Place, Session)> {
        let reached = match &*self.database.target_session_attrs() {
            "prefer-standby" if self.writes => self.connect_to("any").await,
            "prefer-standby" => match self.connect_to("standby").await {
                Err(_) => self.connect_to("any").await,
                reached => reached,
            },
            // A replica may be behind, so it is read only if the primary cannot be.
            "any" if !self.writes => match self.connect_to("primary").await {
                Err(misses) if misses.iter().any(|(_, miss)| miss.is_replica()) => {
                    self.connect_to("any").await
                }
                reached => reached,
            },
            wanted => self.connect_to(wanted).await,
        };
        let reached = reached.map_err(|misses| self.explain(misses));
        reached.inspect(|(place, _)| _ = self.current.send_replace(Some(*place)))
    }

    /// Resolves once another host has been chosen than `place`, where a statement is waiting for its answer.
    ///
    /// A busy host and a hung one are both silent, but only the busy one lets a new connection in. So after a while
    /// this connects again, which moves the route only if the host is hung and another has taken its place.
    pub async fn until_moved_from(&self, place: Place) {
        let mut current = self.current.subscribe();
        tokio::select! {
            _ = current.wait_for(|current| *current != Some(place)) => {}
            never = self.scout() => match never {},
        }
    }

    async fn scout(&self) -> Infallible {
        loop {
            sleep(HEAD_START).await;
            if let Ok(_only_one) = self.scouting.try_lock() {
                let _ = self.connect().await;
            }
        }
    }

    fn head_start(&self) -> Duration {
        self.database.connect_timeout().unwrap_or(HEAD_START)
    }

    fn patience(&self) -> Duration {
        let is_only = self.database.targets.len() == 1;
        let default = if is_only { ONLY_HOST_PATIENCE } else { CONNECT_PATIENCE };
        self.database.connect_timeout().unwrap_or(default)
    }

    /// Shuffles `items` if the settings ask for that, and then puts the one that is in use first.
    fn in_order<T>(&self, mut items: Vec<T>, is_current: impl Fn(&T, Place) -> bool) -> Vec<T> {
        if self.database.balances_load() {
            items.sort_by_cached_key(|_| OsEntropy.bytes());
        }
        let current = *self.current.borrow();
        items.sort_by_key(|item| !current.is_some_and(|place| is_current(item, place)));
        items
    }

    async fn connect_to(&self, wanted: &str) -> Result<(Place, Session), Vec<(usize, Miss)>> {
        let targets = (0..self.database.targets.len()).collect();
        let mut attempts = Vec::new();
        for target in self.in_order(targets, |target, place| *target == place.target) {
            attempts.push(self.try_target(target, wanted).boxed());
        }
        race(attempts, self.head_start()).await
    }

    async fn addresses(&self, index: usize) -> Result<Vec<Option<IpAddr>>, Miss> {
        let target = &self.database.targets[index];
        if target.is_socket() || target.address.is_some() {
            return Ok(vec![target.address]);
        }
        let away = |why: &dyn Display| Miss::Away(format!("its name cannot be looked up: {why}"));
        let found = timeout(self.patience(), lookup_host((&*target.host, target.port))).await;
        let found = found.map_err(|error| away(&error))?.map_err(|error| away(&error))?;
        Ok(found.map(|socket| Some(socket.ip())).collect())
    }

    async fn try_target(
        &self,
        target: usize,
        wanted: &str,
    ) -> Result<(Place, Session), (usize, Miss)> {
        let addresses = self.addresses(target).await.map_err(|miss| (target, miss))?;
        let mut attempts = Vec::new();
        for address in self.in_order(addresses, |address, place| *address == place.address) {
            let (place, patience) = (Place { target, address }, self.patience());
            let attempt = async move {
                let silent = |_| Err(Miss::Away(format!("no answer in {patience:?}")));
                let tried = timeout(patience, self.try_place(place, wanted)).await;
                tried.unwrap_or_else(silent).map(|it| (place, it)).map_err(|miss| (target, miss))
            };
            attempts.push(attempt.boxed());
        }
        race(attempts, self.head_start()).await.map_err(|misses| {
            // A server often listens on only one of a name's addresses, and what it said there matters most.
            let telling = misses.into_iter().min_by_key(|(_, miss)| match miss {
                Miss::Away(why) => 1 + u8::from(why.starts_with("error connecting")),
                Miss::Refused(_) | Miss::Unusable(_) => 0,
            });
            telling.unwrap_or((target, Miss::Away("its name has no address".into())))
        })
    }

    async fn try_place(&self, place: Place, wanted: &str) -> Result<Session, Miss> {
        let (first, second) = self.database.encryption(&self.database.targets[place.target]);
        let session = match (self.sign_in(place, first).await, second) {
            (Err((miss, true)), Some(second)) => match self.sign_in(place, second).await {
                Err((Miss::Away(_), _)) => Err(miss),
                again => again.map_err(|(miss, _)| miss),
            },
            (tried, _) => tried.map_err(|(miss, _)| miss),
        }?;
        let to_write = mismatch("read-write", &session).filter(|_| self.writes);
        mismatch(wanted, &session)
            .or(to_write)
            .map_or(Ok(session), |why| Err(Miss::Away(why.into())))
    }

    /// A miss comes with whether the server might let in a connection that has TLS.
    async fn sign_in(&self, place: Place, encryption: Encryption) -> Result<Session, (Miss, bool)> {
        let login =
            self.database.login(&self.database.targets[place.target], place.address, encryption);
        let login = login.map_err(|error| (Miss::Unusable(error), false))?;
        Session::open(&login).await.map_err(|error| {
            let why = with_causes(&error);
            if !errors::is_refused_entry(&error) {
                return (Miss::Away(why), false);
            }
            let may_want_tls = error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
                || why.contains("SSL required");
            let unused = login.unused.iter().map(|unused| format!(" (not used: {unused})"));
            (Miss::Refused(why + &unused.collect::<String>()), may_want_tls)
        })
    }

    /// It is a refusal only if every host refused, since any other may yet let us in.
    fn explain(&self, mut misses: Vec<(usize, Miss)>) -> Error {
        misses.sort_by_key(|(target, _)| *target);
        let all_refused = misses.iter().all(|(_, miss)| matches!(miss, Miss::Refused(_)));
        let mut reasons = Vec::new();
        for (target, miss) in misses {
            reasons.push(match miss {
                Miss::Unusable(error) => return error,
                Miss::Away(why) | Miss::Refused(why) if self.database.targets.len() == 1 => why,
                Miss::Away(why) | Miss::Refused(why) => {
                    format!("{}: {why}", self.database.targets[target])
                }
            });
        }
        let error = if all_refused { errors::refused } else { errors::unreachable };
        error(&self.database, &reasons.join("; "))
    }
}
