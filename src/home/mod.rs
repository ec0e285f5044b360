//! The folder that holds one log and everything that goes with it.

#[cfg(feature = "postgres")]
pub(crate) mod node;
mod service;

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use checkrein_actors::{Builder, Runtime};
use checkrein_adapters::Vault;
use checkrein_events::store::{DamageNotes, SledStore, Store, Watched};
use checkrein_events::{Error, Hash, OperatorKey, Result};
#[cfg(feature = "postgres")]
pub use node::Partition;
#[cfg(feature = "cli")]
pub(crate) use service::START_LOCK;

use crate::hints;
use crate::unusable::unusable;

/// Where Checkrein keeps its state.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Home {
    path: PathBuf,
    #[cfg(feature = "postgres")]
    partition: Option<Partition>,
}

/// The file that marks a home as a node of a partition.
const NODE_FILE: &str = "node.json";

impl Home {
    fn new(path: PathBuf) -> Self {
        Self {
            path,
            #[cfg(feature = "postgres")]
            partition: None,
        }
    }

    /// The home in the folder `path`, which need not exist yet.
    pub fn at(path: impl AsRef<Path>) -> Result<Self> {
        std::path::absolute(path).map(Self::new).map_err(|error| {
            Error::input(
                "bad_home",
                format!("the home cannot be found: {error}"),
                "Give --home a folder.",
            )
        })
    }

    /// `$XDG_STATE_HOME/checkrein`, or else `~/.local/state/checkrein`.
    pub fn by_default() -> Result<Self> {
        let absolute =
            |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let state =
            absolute("XDG_STATE_HOME").or_else(|| Some(absolute("HOME")?.join(".local/state")));
        state.map(|state| Self::new(state.join("checkrein"))).ok_or_else(|| {
            Error::input(
                "bad_home",
                "neither XDG_STATE_HOME nor HOME is set",
                "Pass --home, or set CHECKREIN_HOME.",
            )
        })
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn vault(&self) -> Vault {
        Vault::new(self.path.join("vault"))
    }

    /// Where the HTTP gateway keeps the bodies that wait to be sent.
    #[cfg(feature = "cli")]
    pub(crate) fn spool(&self) -> PathBuf {
        self.path.join("spool")
    }

    /// Opens the home's log, and begins to set up a runtime that keeps everything here, as the daemon does.
    ///
    /// One process at a time can have it open, and any other gets `store_locked`. [`Runtime::shut_down`] closes it.
    /// `config.toml` is not read, and no adapter is registered.
    ///
    /// The home is a service's from then on. If a command has started a daemon in it while the service was down, that
    /// daemon is shut down first, which blocks until its work has stopped.
    ///
    /// ```
    /// use checkrein::{Home, adapters::NoopAdapter};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # actix::System::new().block_on(async {
    /// let home = Home::at(&folder)?;
    /// let runtime = home.runtime()?.adapter(NoopAdapter).start().await?;
    /// assert_eq!(home.runtime().err().unwrap().code, "store_locked");
    /// runtime.shut_down().await?;
    /// assert!(home.runtime().is_ok());
    /// # Ok::<(), checkrein::Error>(()) }).unwrap();
    /// ```
    pub fn runtime(&self) -> Result<Builder> {
        self.open_for_service().map_err(hints::for_the_library)
    }

    #[cfg(feature = "cli")]
    pub(crate) fn runtime_for_daemon(&self) -> Result<Builder> {
        self.check_no_service()?;
        self.open()
    }

    fn open(&self) -> Result<Builder> {
        self.private_folder("projections")?;
        Ok(self
            .on_its_store()?
            .projections(self.projections_file())
            .unanswered(checkrein_actors::Unanswered::beside(&self.operator_socket()))
            .vault(self.vault())
            .account_files(self.path.join("accounts")))
    }

    pub(crate) fn projections_file(&self) -> PathBuf {
        self.path.join("projections/rows.redb")
    }

    fn on_its_store(&self) -> Result<Builder> {
        #[cfg(feature = "postgres")]
        if let Some(partition) = &self.partition {
            return self.join(partition);
        }
        self.check_no_node()?;
        let store = Arc::new(SledStore::open(self.path())?);
        Ok(Runtime::builder(self.watched(store.clone())).close_store_with(move || store.close()))
    }

    pub(crate) fn damage_notes(&self) -> DamageNotes {
        DamageNotes::in_folder(self.path.join("damage"))
    }

    /// `store`, with the damage that is met in it noted in this home.
    pub(crate) fn watched(&self, store: Arc<dyn Store>) -> Arc<dyn Store> {
        Arc::new(Watched::new(store, self.damage_notes()))
    }

    /// Whether the log that it names is the one that it serves. Any home can be used to read another partition.
    #[cfg(feature = "cli")]
    fn names_own_log(&self) -> bool {
        self.partition().is_none_or(|named| {
            self.membership().is_some_and(|own| {
                own.partition == named.name && own.store == named.database.to_string()
            })
        })
    }

    /// Like [`watched`](Self::watched), for a reader of whichever log the home names.
    #[cfg(feature = "cli")]
    pub(crate) fn watched_if_own(&self, store: Arc<dyn Store>) -> Arc<dyn Store> {
        if self.names_own_log() { self.watched(store) } else { store }
    }

    /// The damage that has been noted in the log that the home names.
    #[cfg(feature = "cli")]
    pub(crate) fn known_damage(&self) -> Option<Error> {
        self.damage_notes().standing().filter(|_| self.names_own_log())
    }

    pub(crate) fn has_own_log(&self) -> bool {
        ["log", "head"].iter().any(|name| self.path.join(name).exists())
    }

    /// A new, empty log in a node's home would pass for a lost history.
    pub(crate) fn check_no_node(&self) -> Result<()> {
        if self.path.join(NODE_FILE).exists() && !self.has_own_log() {
            return Err(Error::input(
                "no_store",
                format!(
                    "{} keeps its log in PostgreSQL, and no store is named",
                    self.path.display()
                ),
                "Pass --store URL, set CHECKREIN_STORE, or put `store` in config.toml.",
            ));
        }
        Ok(())
    }

    /// The socket that has an operator's authority.
    pub fn operator_socket(&self) -> PathBuf {
        self.path.join("run/operator.sock")
    }

    /// The socket for agents.
    pub fn agent_socket(&self) -> PathBuf {
        self.path.join("run/agent.sock")
    }

    #[cfg(feature = "cli")]
    pub(crate) fn daemon_log(&self) -> PathBuf {
        self.path.join("daemon.log")
    }

    #[cfg(feature = "cli")]
    pub(crate) fn snapshots(&self) -> PathBuf {
        self.path.join("snapshots")
    }

    /// Where cells keep their own caches.
    #[cfg(feature = "cli")]
    pub(crate) fn cells(&self) -> PathBuf {
        self.path.join("cells")
    }

    pub(crate) fn key_file(&self) -> PathBuf {
        self.path.join("keys/operator.key")
    }

    /// Makes sure of a folder in the home that only its owner can enter, whatever the home's own mode is.
    pub(crate) fn private_folder(&self, name: &str) -> Result<PathBuf> {
        let path = self.path.join(name);
        let make = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
            fs::set_permissions(&path, fs::Permissions::from_mode(0o700))
        };
        make().map_err(|error| unusable(&path, &error))?;
        Ok(path)
    }

    /// The operator's key, which is made on first use.
    pub fn operator_key(&self) -> Result<OperatorKey> {
        self.key_at(self.key_file())
    }

    #[cfg(feature = "cli")]
    pub(crate) fn next_key_file(&self) -> PathBuf {
        self.path.join("keys/operator.key.next")
    }

    /// The key that a rotation is changing to.
    #[cfg(feature = "cli")]
    pub(crate) fn next_operator_key(&self) -> Result<OperatorKey> {
        self.key_at(self.next_key_file())
    }

    #[cfg(feature = "cli")]
    pub(crate) fn adopt_next_operator_key(&self) -> Result<()> {
        fs::rename(self.next_key_file(), self.key_file())
            .map_err(|error| unusable(&self.key_file(), &error))
    }

    fn key_at(&self, path: PathBuf) -> Result<OperatorKey> {
        if !path.exists() {
            let folder = self.private_folder("keys")?;
            write_new_key(&folder, &path).map_err(|error| unusable(&path, &error))?;
        }
        let text = fs::read(&path).map_err(|error| unusable(&path, &error))?;
        let secret = String::from_utf8_lossy(&text)
            .trim_matches(['\u{feff}', ' ', '\r', '\n'])
            .parse::<Hash>();
        secret.map(|secret| OperatorKey::from_secret(&secret.0)).map_err(|_| {
            let message = format!("{} does not hold a key", path.display());
            Error::unavailable(
                "key_damaged",
                message,
                "Put it back from a backup. A restore into a home with no keys/ makes a new key.",
            )
        })
    }
}

/// If several callers race, one key wins and all of them read that one.
fn write_new_key(folder: &Path, path: &Path) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{}", Hash(*OperatorKey::generate().secret()))?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => Err(lost.error),
        _ => File::open(folder)?.sync_all(),
    }
}
