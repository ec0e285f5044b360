//! Taking charge of a cell that has just started: its limits, its proxy and its ports.

use std::io;
use std::net::TcpListener;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use checkrein_events::Result;
use checkrein_events::event::FirstProcess;
use checkrein_events::os::{self, cgroup::MemoryLimit};
use checkrein_policy::{CellRules, Connection};

use crate::control::{self, Request};
use crate::proxy::{self, Gate, Proxy, Upstream};
use crate::{serve_each, unusable};

const COVER_INTERVAL: std::time::Duration = std::time::Duration::from_millis(100);
/// For each listening socket.
const CONNECTIONS_MAX: usize = 200;
/// The proxy's port on the cell's own loopback. No common server uses it.
pub(crate) const PROXY_PORT: u16 = 29_128;

/// What is to be done once the cell's first process is there. It holds its command back until then.
#[derive(Debug)]
pub struct Opening {
    listener: UnixListener,
    socket: PathBuf,
    memory_mib: Option<u64>,
    processes: Option<u64>,
    provider: Vec<Connection>,
    local_ports: Vec<u16>,
    published: Vec<(u16, TcpListener)>,
    upstream: Option<Upstream>,
    covers: Vec<(PathBuf, PathBuf)>,
}

/// A cell whose command is about to start. Its limit on memory lasts for as long as this is kept.
#[derive(Debug)]
pub struct Started {
    /// The cell is gone when this process is.
    pub first: FirstProcess,
    /// The limit on its memory, if there is one and the system lets it be set.
    pub memory_mib: Option<u64>,
    /// Likewise for its processes.
    pub processes: Option<u64>,
    _memory: Option<MemoryLimit>,
    control: Arc<Mutex<UnixStream>>,
}

/// Editors and git replace a file by renaming another over it, and the kernel then drops the cell's mount on it. This puts that back.
fn keep_covered(first: &FirstProcess, covers: &[(PathBuf, PathBuf)]) {
    while !os::namespace::has_ended(first) {
        std::thread::sleep(COVER_INTERVAL);
        for (path, cover) in covers.iter().filter(|(path, _)| os::namespace::can_write(first, path))
        {
            // A cell that cannot be mended must not go on. A file that has just gone needs no cover.
            if os::namespace::cover(first, path, cover).is_err()
                && os::namespace::can_write(first, path)
            {
                os::namespace::end(first, 0);
            }
        }
    }
}

impl Opening {
    pub(crate) fn new(
        run_folder: &Path,
        rules: &CellRules,
        (provider, local_ports): (Vec<Connection>, Vec<u16>),
        published: Vec<(u16, TcpListener)>,
        upstream: Option<Upstream>,
    ) -> Result<Self> {
        let socket = run_folder.join(control::SOCKET);
        let listener = os::socket::with_short_path(&socket, |it| UnixListener::bind(it))
            .map_err(unusable(&socket))?;
        Ok(Self {
            listener,
            socket,
            memory_mib: rules.memory_mib,
            processes: rules.processes,
            provider,
            local_ports,
            published,
            upstream,
            covers: Vec::new(),
        })
    }

    pub(crate) fn covering(self, covers: Vec<(PathBuf, PathBuf)>) -> Self {
        Self { covers, ..self }
    }

    /// Waits for the first process, and serves its network on other threads. `gate` is asked about every connection.
    pub fn open(self, gate: Arc<dyn Gate>) -> io::Result<Started> {
        // Nothing else runs in the cell yet, so this can only be its first process. Nothing else gets a second chance.
        let (control, _) = self.listener.accept()?;
        std::fs::remove_file(&self.socket)?;
        let first = os::socket::listener_pid(&control).and_then(os::namespace::first_process);
        let first = first.ok_or_else(|| io::Error::other("its first process cannot be seen"))?;
        let proxy = Arc::new(Proxy { gate, provider: self.provider, upstream: self.upstream });
        for port in self.local_ports.into_iter().map(Some).chain([None]) {
            let listener = Request::Listen(port.unwrap_or(PROXY_PORT)).ask(&control);
            let listener = listener.map_err(|_| {
                io::Error::other(format!("it cannot listen on port {}", port.unwrap_or(PROXY_PORT)))
            })?;
            let proxy = Arc::clone(&proxy);
            let listener = TcpListener::from(listener);
            serve_each(
                CONNECTIONS_MAX,
                move || listener.accept(),
                move |stream| proxy.serve(stream, port),
            )?;
        }
        let control = Arc::new(Mutex::new(control));
        for (port, listener) in self.published {
            let control = Arc::downgrade(&control);
            serve_each(
                CONNECTIONS_MAX,
                move || listener.accept(),
                move |outer| {
                    let inner = control
                        .upgrade()
                        .ok_or(io::ErrorKind::BrokenPipe)?
                        .lock()
                        .map_or(Err(io::ErrorKind::Other.into()), |it| {
                            Request::Connect(port).ask(&it)
                        })?;
                    proxy::join(outer, inner.into())
                },
            )?;
        }
        let (watched, covers) = (first.clone(), self.covers);
        std::thread::Builder::new().spawn(move || keep_covered(&watched, &covers))?;
        let memory = self.memory_mib.and_then(|mib| MemoryLimit::put_on(first.pid, mib << 20));
        // The kernel does not hold root to a number of processes.
        let processes = self.processes.filter(|_| !rustix::process::geteuid().is_root());
        Ok(Started {
            first,
            memory_mib: memory.as_ref().and(self.memory_mib),
            processes,
            _memory: memory,
            control,
        })
    }
}

impl Started {
    /// Hands itself to `keep`, and then lets the command start. The cell ends if it is dropped.
    pub fn begin_after(self, keep: impl FnOnce(Self)) -> io::Result<()> {
        let (control, processes) = (Arc::clone(&self.control), self.processes);
        keep(self);
        Request::Start(processes.unwrap_or(0) as u32)
            .send(&control.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
