//! The socket by which a confined agent reaches the daemon. Whatever a connection claims, it is made as this agent, in this session.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

use checkrein_cell::serve_each;
use checkrein_events::SessionId;

use super::connection::Sessions;
use crate::wire::{self, Hello};
use checkrein_events::os::socket::with_short_path;

pub(super) const SOCKET: &str = "agent.sock";
/// One agent must not be able to take all of the daemon's connections. Further ones wait.
const CONNECTIONS_MAX: usize = 64;
const HELLO_BYTES_MAX: u64 = 1 << 20;

/// Serves it in `folder`, until this process ends.
pub(super) fn serve(folder: &Path, sessions: Sessions, session: SessionId) -> io::Result<()> {
    let listener = with_short_path(&folder.join(SOCKET), |path| UnixListener::bind(path))?;
    serve_each(
        CONNECTIONS_MAX,
        move || listener.accept(),
        move |agent| pass_on(&agent, &sessions, session),
    )
}

fn pass_on(agent: &UnixStream, sessions: &Sessions, session: SessionId) -> io::Result<()> {
    let (mut requests, mut claimed) = (BufReader::new(agent), Vec::new());
    requests.by_ref().take(HELLO_BYTES_MAX).read_until(b'\n', &mut claimed)?;
    let secrets = serde_json::from_slice::<Hello>(&claimed)?.secrets;
    let daemon = with_short_path(&sessions.socket, |path| UnixStream::connect(path))?;
    (&daemon).write_all(&wire::line(&Hello {
        session: Some(session),
        secrets,
        ..Hello::new(Some(sessions.agent.clone()))
    })?)?;
    std::thread::scope(|scope| {
        std::thread::Builder::new().spawn_scoped(scope, || {
            let _ = io::copy(&mut &daemon, &mut &*agent);
            agent.shutdown(Shutdown::Both)
        })?;
        let _ = io::copy(&mut requests, &mut &daemon);
        daemon.shutdown(Shutdown::Write)
    })
}
