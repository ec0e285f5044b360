//! A daemon that lasts for one command, and reads a log that it cannot or must not write.
//!
//! That is a partition which this home is no node of, or the home's own log on a disk that is read-only or full. Its
//! sockets and projections are in a scratch home, where a link leads to the home that it reads for.

use std::fs::File;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::Arc;

use checkrein_events::store::{PostgresStore, ReadOnlyStore, Store};
use checkrein_events::{Error, Result};
use tempfile::TempDir;

use super::launch::{own_command, spawn_ready};
use crate::{Client, Home};

const LINK: &str = "reads-for";
/// Enough for the copy of a volume that a crash left, and for the projections to grow.
const ROOM_BYTES_MIN: u64 = 32 << 20;

pub(crate) struct Reader {
    process: Child,
    home: Home,
    _scratch: TempDir,
}

fn failed(why: &dyn std::fmt::Display) -> Error {
    let message = format!("a reader of the log did not start: {why}");
    Error::unavailable("daemon_failed", message, "Check that TMPDIR is writable and has room.")
}

/// A new folder, with `bytes` of room if that can be had. The usual place is often on the very disk that has filled up.
fn scratch_folder(bytes: u64) -> std::io::Result<TempDir> {
    let make = |parent| TempDir::with_prefix_in("checkrein-reader-", parent);
    let has_room = |parent: &PathBuf| {
        rustix::fs::statvfs(parent).is_ok_and(|it| it.f_bavail.saturating_mul(it.f_frsize) >= bytes)
    };
    let in_memory = std::env::var_os("XDG_RUNTIME_DIR").into_iter().chain(["/dev/shm".into()]);
    let parents = [std::env::temp_dir()].into_iter().chain(in_memory.map(PathBuf::from));
    let roomy = parents.filter(has_room).find_map(|parent| make(parent).ok());
    roomy.map_or_else(|| make(std::env::temp_dir()), Ok)
}

/// The same store as `home` names, from the folder `path`.
fn moved(home: &Home, path: PathBuf) -> Result<Home> {
    Ok(home.partition().cloned().into_iter().fold(Home::at(path)?, Home::on))
}

impl Reader {
    /// Starts a reader of the log that `source` names.
    pub fn start(source: &Home) -> Result<Self> {
        let rows_bytes = source.projections_file().metadata().map_or(0, |file| file.len());
        let scratch =
            scratch_folder(ROOM_BYTES_MIN + rows_bytes).map_err(|error| failed(&error))?;
        std::os::unix::fs::symlink(source.path(), scratch.path().join(LINK))
            .map_err(|error| failed(&error))?;
        let home = moved(source, scratch.path().into())?;
        let mut command = own_command(&home);
        command.args(["serve", "--json", "--managed", "--read-only"]).stdin(Stdio::piped());
        Ok(Self { process: spawn_ready(&mut command, &failed)?, home, _scratch: scratch })
    }

    pub fn connect(&self) -> Result<Client> {
        Client::connect(&self.home.operator_socket(), None)
    }
}

/// What a reader's own process runs on.
pub(super) fn builder(home: &Home) -> Result<crate::Builder> {
    let source = home.path().join(LINK).read_link().map_err(|error| failed(&error))?;
    let source = moved(home, source)?;
    home.private_folder("projections")?;
    let store: Arc<dyn Store> = match source.partition() {
        Some(it) => Arc::new(PostgresStore::open_to_read(&it.database, it.name.clone())?),
        None => {
            let store = ReadOnlyStore::open(source.path(), home.path())?;
            // A copy saves replaying the whole log. If it is missing or not whole, the projections are rebuilt.
            // `fs::copy` would also copy a mode that forbids writing.
            let _ = File::open(source.projections_file()).and_then(|mut rows| {
                std::io::copy(&mut rows, &mut File::create(home.projections_file())?)
            });
            Arc::new(store)
        }
    };
    Ok(crate::Runtime::builder(source.watched_if_own(store)).projections(home.projections_file()))
}

impl Drop for Reader {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
