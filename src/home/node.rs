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
use checkrein_events::{Code, Error, Hash, Head, Name, Result};
use serde::{Deserialize, Serialize};

use super::{Home, NODE_FILE, unusable};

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
    head: Head,
}

/// How the log in `store` differs from the one in which this node saw `seen`.
fn difference(store: &dyn Source, seen: Head) -> Result<Option<String>> {
    let (head, position) = (store.head()?, seen.position);
    if head < position {
        return Ok(Some(format!("has {head} events, and this node has seen {position}")));
    }
    let is_same = position == 0 || read_record(store, position, Detail::Records)?.hash == seen.hash;
    Ok((!is_same).then(|| format!("has another event {position} than this node has seen")))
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

    /// Notes that this node has seen `head`. It is not synced, since an older note only checks less.
    #[cfg(feature = "cli")]
    pub(crate) fn witness(&self, head: Head) -> Result<()> {
        let Some(partition) = &self.partition else { return Ok(()) };
        let (store, partition) = (partition.database.to_string(), partition.name.clone());
        let before = self.membership();
        let head = before
            .as_ref()
            .map(|it| it.head)
            .filter(|it| it.position > head.position)
            .unwrap_or(head);
        let now = Membership { store, partition, head };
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
        let store = PostgresStore::open(&partition.database, partition.name.clone(), node)?;
        let seen = self.membership().map(|it| it.head);
        if let Some(difference) = seen.map(|seen| difference(&store, seen)).transpose()?.flatten() {
            let what =
                format!("partition `{}` in {} {difference}", partition.name, partition.database);
            return Err(damaged(what).with_hint(format!(
                "Nothing was changed. Check the URL. If the database was set back, effects may have been forgotten: run `checkrein export FILE --salvage`, then `checkrein restore FILE --home NEW` with a new --partition, which quarantines whatever is in doubt. {} holds what was seen.",
                self.path.join(NODE_FILE).display()
            )));
        }
        Ok(Runtime::builder(self.watched(Arc::new(store))).close_store_with(move || {
            drop(lock);
            Ok(())
        }))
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
