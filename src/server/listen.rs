//! A socket, and the bounds on what its clients may hold.

use std::convert::Infallible;
use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use checkrein_events::Result;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::Semaphore;

use super::connection::Admission;
use super::room::Room;
use super::{Server, greeting};
use crate::unusable::unusable;
use checkrein_events::os::socket::with_short_path;

pub(crate) const ACCEPT_RETRY: Duration = Duration::from_millis(50);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Operator,
    Agent,
    /// Any Unix user may connect, and is let in only as an agent that is that user's, or as an owner.
    OtherUsers,
}

pub(crate) struct Socket {
    listener: UnixListener,
    path: PathBuf,
    inode: u64,
    side: Side,
}

impl Socket {
    /// The caller holds the log's lock, so any socket that is already in the home is a dead daemon's.
    pub fn bind(path: PathBuf, side: Side) -> Result<Self> {
        let bind = || {
            let is_socket =
                fs::symlink_metadata(&path).is_ok_and(|file| file.file_type().is_socket());
            let answers = || {
                with_short_path(&path, |path| std::os::unix::net::UnixStream::connect(path)).is_ok()
            };
            if side != Side::OtherUsers || is_socket && !answers() {
                let _ = fs::remove_file(&path);
            }
            let listener = with_short_path(&path, |path| UnixListener::bind(path))?;
            let mode = if side == Side::OtherUsers { 0o666 } else { 0o600 };
            fs::set_permissions(&path, fs::Permissions::from_mode(mode))?;
            Ok((listener, fs::metadata(&path)?.ino()))
        };
        let (listener, inode) = bind().map_err(|error| match side {
            Side::OtherUsers => unusable(&path, &error).with_hint("Set `agent_socket` in config.toml to a free path in a folder that only the daemon's user can write to."),
            _ => unusable(&path, &error),
        })?;
        Ok(Self { listener, path, inode, side })
    }

    pub fn is_in_place(&self) -> bool {
        match fs::metadata(&self.path) {
            Ok(file) => file.ino() == self.inode,
            Err(error) => error.kind() != std::io::ErrorKind::NotFound,
        }
    }

    pub async fn serve(&self, server: &Arc<Server>) -> Infallible {
        let [permits, overflow_permits] =
            [server.pools.connections, server.pools.overflow].map(|n| Arc::new(Semaphore::new(n)));
        let (room, side) = (Room::new(), self.side);
        loop {
            let stream = match self.listener.accept().await {
                Ok((stream, _)) => stream,
                Err(error) => {
                    tracing::warn!("a connection could not be accepted: {error}");
                    tokio::time::sleep(ACCEPT_RETRY).await;
                    continue;
                }
            };
            let (permit, crowded) = match Arc::clone(&permits).try_acquire_owned() {
                Ok(permit) => (Some(permit), false),
                Err(_) => (Arc::clone(&overflow_permits).acquire_owned().await.ok(), true),
            };
            let admission = Admission { crowded, is_remote: false, room: room.clone() };
            let (shared, stream) = (Arc::clone(server), stream.into_std());
            server.thread.spawn(async move {
                match stream.and_then(UnixStream::from_std) {
                    Ok(stream) => greeting::serve(&shared, stream, side, admission).await,
                    Err(error) => tracing::warn!("a connection could not be served: {error}"),
                }
                drop(permit);
            });
        }
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        if self.is_in_place() {
            let _ = fs::remove_file(&self.path);
        }
    }
}
