//! A daemon that lasts for one command, and reads a log that it cannot or must not write.
//!
//! That is a partition which this home is no node of, the home's own log on a disk that is read-only or full, or some
//! archives. Its sockets and projections are in a scratch home, where links lead to what it reads.

use std::fs::File;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::Arc;

use checkrein_events::store::{PostgresStore, ReadOnlyStore, Source, Store};
use checkrein_events::{Error, ManualClock, Result};
use checkrein_replay::Point;
use tempfile::TempDir;

use super::launch::{own_command, spawn_ready};
use crate::{Client, Home};

const LINK: &str = "reads-for";
/// A folder of links to archives, and a file with the point in their history at which to stop, if there is one.
const ARCHIVES: &str = "archives";
const POINT: &str = "point";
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

fn size_of_all(files: &[PathBuf]) -> u64 {
    files.iter().filter_map(|it| it.metadata().ok()).map(|it| it.len()).sum()
}

/// Removes a reader's scratch home, in case a signal has ended the command that made it.
pub(super) fn tidy_up(home: &Home) {
    if [LINK, POINT].iter().any(|it| home.path().join(it).symlink_metadata().is_ok())
        && !home.has_own_log()
    {
        let _ = std::fs::remove_dir_all(home.path());
    }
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
        Self::spawn(moved(source, scratch.path().into())?, scratch)
    }

    /// Starts a reader of the history in `archives`, as it stood at `point` or else at its end.
    pub fn of_archives(archives: &[PathBuf], point: Option<Point>) -> Result<Self> {
        let archives = crate::archives::files(archives)?;
        // The rows take about a sixth of the archives' size.
        let scratch = scratch_folder(ROOM_BYTES_MIN + size_of_all(&archives) / 4)
            .map_err(|error| failed(&error))?;
        let prepare = || {
            std::fs::create_dir(scratch.path().join(ARCHIVES))?;
            for (number, archive) in archives.iter().enumerate() {
                let link = scratch.path().join(ARCHIVES).join(number.to_string());
                std::os::unix::fs::symlink(std::path::absolute(archive)?, link)?;
            }
            std::fs::write(scratch.path().join(POINT), serde_json::to_vec(&point)?)
        };
        prepare().map_err(|error: std::io::Error| failed(&error))?;
        Self::spawn(Home::at(scratch.path())?, scratch)
    }

    fn spawn(home: Home, scratch: TempDir) -> Result<Self> {
        let mut command = own_command(&home);
        if home.partition().is_none() {
            command.env_remove(crate::endpoint::STORE_VARIABLE).env_remove("CHECKREIN_PARTITION");
        }
        command.env_remove("CHECKREIN_AGENT").env_remove("CHECKREIN_SOCKET");
        command.args(["serve", "--json", "--managed", "--read-only"]).stdin(Stdio::piped());
        Ok(Self { process: spawn_ready(&mut command, &failed)?, home, _scratch: scratch })
    }

    pub fn connect(&self) -> Result<Client> {
        Client::connect(&self.home.operator_socket(), None)
    }
}

fn builder_of_archives(home: &Home, links: std::fs::ReadDir) -> Result<crate::Builder> {
    let paths = links.map(|link| link?.path().read_link()).collect::<std::io::Result<Vec<_>>>();
    let point =
        std::fs::read(home.path().join(POINT)).and_then(|it| Ok(serde_json::from_slice(&it)?));
    let point: Option<Point> = point.map_err(|error| failed(&error))?;
    let paths = paths.map_err(|error| failed(&error))?;
    let history = crate::archives::join(&paths, None)?;
    let found = point.map(|it| it.find(&history)).transpose()?;
    let last = found.map_or(history.head()?, |(last, _)| last);
    let store = crate::archives::store(history, last, size_of_all(&paths));
    home.private_folder("projections")?;
    crate::archives::rows_into(&home.projections_file(), &store)?;
    let builder = crate::Runtime::builder(Arc::new(store)).projections(home.projections_file());
    // What had expired is judged as of that point.
    Ok(found.into_iter().fold(builder, |builder, (_, time)| builder.clock(ManualClock::at(time))))
}

/// What a reader's own process runs on.
pub(super) fn builder(home: &Home) -> Result<crate::Builder> {
    if let Ok(links) = home.path().join(ARCHIVES).read_dir() {
        return builder_of_archives(home, links);
    }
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
