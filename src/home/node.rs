//! A home whose log is a partition in PostgreSQL. It is one node: its keys, vault and projections stay here.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::Duration;

use checkrein_actors::{Builder, Runtime};
use checkrein_adapters::os::machine;
use checkrein_events::store::{
    Database, Detail, Node, PostgresStore, Source, damaged, read_record,
};
use checkrein_events::{Code, Error, Hash, Head, LogId, Name, Position, Result};
use serde::{Deserialize, Serialize};

use super::{Home, NODE_FILE};
use crate::unusable::unusable;

const LOCK_FILE: &str = "node.lock";

/// One log in a PostgreSQL database.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Partition {
    /// The database.
    pub database: Database,
    /// Its name there.
    pub name: Name,
    /// How long this node may be silent before a standby takes over. It is 10 seconds unless changed.
    pub takeover_after: Duration,
}

impl Partition {
    /// The partition `name` of `database`.
    pub fn new(database: Database, name: Name) -> Self {
        Self { database, name, takeover_after: Node::new("").tenure }
    }
}

/// What a node remembers of its partition.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Membership {
    /// The database, without its password.
    pub store: String,
    pub partition: Name,
    /// The latest event that it has seen, so that a database which was set back is not taken for the whole history.
    pub head: Head,
    /// The log's id, which tells it from another of the same name. Release 0.1.0 noted none.
    #[serde(default)]
    log: Option<LogId>,
}

fn lacks(head: Position, seen: Head) -> String {
    format!("has {head} events, and this node has seen {}", seen.position)
}

impl Home {
    /// The same home, as a node of `partition`. [`Home::runtime`] then keeps the log there.
    pub fn on(self, partition: Partition) -> Self {
        Self { partition: Some(partition), ..self }
    }

    /// The partition that it is a node of, if it does not keep its own log.
    pub fn partition(&self) -> Option<&Partition> {
        self.partition.as_ref()
    }

    pub(crate) fn membership(&self) -> Option<Membership> {
        serde_json::from_slice(&fs::read(self.path.join(NODE_FILE)).ok()?).ok()
    }

    /// Notes that this node has seen `head` of `log`. It is not synced, since an older note only checks less.
    #[cfg(feature = "cli")]
    pub(crate) fn witness(&self, log: LogId, head: Head) -> Result<()> {
        let Some(partition) = &self.partition else { return Ok(()) };
        let (store, partition) = (partition.database.to_string(), partition.name.clone());
        let before = self.membership();
        let head = before
            .as_ref()
            .map(|it| it.head)
            .filter(|it| it.position > head.position)
            .unwrap_or(head);
        // A log has no id until its first event.
        let now = Membership { store, partition, head, log: (head.position > 0).then_some(log) };
        if before.as_ref() == Some(&now) {
            return Ok(());
        }
        let (draft, path) = (self.path.join("run").join(NODE_FILE), self.path.join(NODE_FILE));
        let write = || {
            fs::write(&draft, serde_json::to_vec(&now)?)?;
            fs::rename(&draft, &path)
        };
        write().map_err(|error| unusable(&path, &error))
    }

    /// Whether a process is serving this home as a node, or is about to.
    #[cfg(feature = "cli")]
    pub(crate) fn is_locked_as_node(&self) -> bool {
        let lock = File::open(self.path.join("run").join(LOCK_FILE));
        lock.is_ok_and(|lock| matches!(lock.try_lock(), Err(TryLockError::WouldBlock)))
    }

    pub(super) fn join(&self, partition: &Partition) -> Result<Builder> {
        self.check_can_join(partition)?;
        let (lock, node) = self.lock_as_node(partition)?;
        let (database, name) = (&partition.database, partition.name.clone());
        let store = match self.membership().map(|it| it.head).filter(|seen| seen.position > 0) {
            None => PostgresStore::open(database, name, node)?,
            // Nothing is made in a database that will be refused.
            Some(seen) => match PostgresStore::reopen(database, name, node) {
                Err(error) if error.is(Code::NoSuchPartition) => {
                    return Err(self.set_back(partition, &lacks(0, seen)));
                }
                Err(error) => return Err(error),
                Ok(store) => self.compare(partition, &store, seen).map(|_| store)?,
            },
        };
        Ok(Runtime::builder(self.watched(Arc::new(store))).close_store_with(move || {
            drop(lock);
            Ok(())
        }))
    }

    /// Fails unless the log in `store` is the one in which this node saw `seen`. Gives how far a replica is behind that.
    fn compare(&self, partition: &Partition, store: &PostgresStore, seen: Head) -> Result<u64> {
        let (head, position) = (store.head()?, seen.position);
        let difference = if head >= position {
            match read_record(store, position, Detail::Records) {
                Ok(record) if record.hash == seen.hash => return Ok(0),
                // The log has gone on so far that there is nothing left to compare.
                Err(error) if error.is(Code::HistoryPruned) => return Ok(0),
                other => other?,
            };
            format!("has another event {position} than this node has seen")
        } else if store.is_on_replica()? {
            return Ok(position - head);
        } else {
            lacks(head, seen)
        };
        Err(self.set_back(partition, &difference))
    }

    fn set_back(&self, partition: &Partition, difference: &str) -> Error {
        let Partition { name, database, .. } = partition;
        damaged(format_args!("partition `{name}` in {database} was set back: it {difference}")).with_hint(format!(
            "Nothing was changed. Check the URL. If it is right, effects may have been forgotten: run `checkrein export FILE --salvage`, then `checkrein restore FILE --home NEW` with a new --partition, which quarantines whatever is in doubt. {} holds what was seen.",
            self.path.join(NODE_FILE).display()
        ))
    }

    /// Fails if the partition lacks an event that this node has seen. A running daemon's head may be `later` than the
    /// one that it has noted.
    ///
    /// A replica that is only behind has lost nothing. The answer is then the number of events that it lacks.
    #[cfg(feature = "cli")]
    pub(crate) fn check_not_set_back(&self, later: Option<Head>) -> Result<u64> {
        let Some((partition, own)) = self.partition.as_ref().zip(self.membership()) else {
            return Ok(0);
        };
        let seen = later.filter(|it| it.position > own.head.position).unwrap_or(own.head);
        if own.partition != partition.name || seen.position == 0 {
            return Ok(0);
        }
        // Under another URL, a partition of the same name may be the same log after a move, or no relation of it.
        let is_same_store = own.store == partition.database.to_string();
        match PostgresStore::open_to_read(&partition.database, own.partition) {
            Err(error) if !error.is(Code::NoSuchPartition) => Err(error),
            Err(_) if is_same_store => Err(self.set_back(partition, &lacks(0, seen))),
            Err(_) => Ok(0),
            Ok(store) => {
                let head = store.head()?;
                let last = (head > 0).then(|| read_record(&store, head, Detail::Records));
                let log = last.transpose()?.map(|record| record.envelope.log);
                let is_same_log = is_same_store || (log.is_some() && log == own.log);
                if is_same_log { self.compare(partition, &store, seen) } else { Ok(0) }
            }
        }
    }

    fn check_can_join(&self, partition: &Partition) -> Result<()> {
        let other = match self.membership().filter(|it| it.partition != partition.name) {
            Some(other) => format!("is a node of partition `{}`", other.partition),
            None if self.has_own_log() => "holds a log of its own".to_owned(),
            None => return Ok(()),
        };
        Err(Error::input(
            "other_log",
            format!(
                "{} {other}, so it cannot write partition `{}`",
                self.path.display(),
                partition.name
            ),
            "Give each partition its own --home. To move a log, use `export` and `restore`.",
        ))
    }

    fn lock_as_node(&self, partition: &Partition) -> Result<(File, Node)> {
        let path = self.private_folder("run")?.join(LOCK_FILE);
        let lock = File::create(&path).map_err(|error| unusable(&path, &error))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::Error(error) => unusable(&path, &error),
            TryLockError::WouldBlock => Code::StoreLocked.error(
                format!("another process is serving {}", self.path.display()),
                "Use that one, or end it with `checkrein down`.",
            ),
        })?;
        let file = lock.metadata().map_err(|error| unusable(&path, &error))?;
        // Copies of one image share a host name and a machine id, but never a boot and a process namespace.
        let boot = machine::boot_id();
        let processes = machine::pid_namespace();
        let [processes, home] =
            [&processes, &self.path].map(|it| it.as_os_str().as_encoded_bytes());
        let mark = Hash::of("checkrein node 1", &[boot.as_bytes(), processes, home]);
        let mut node = Node::new(format!("{}-{mark:.6}", machine::host_name()));
        node.tenure = partition.takeover_after;
        // Any process that held this lock earlier in this boot is dead, so this node can take over from it at once.
        if !boot.is_empty() {
            node.token = format!("{} {boot} {} {}", node.name, file.dev(), file.ino());
        }
        Ok((lock, node))
    }
}
