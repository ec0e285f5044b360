//! The cell's first process. When it ends, the kernel ends every other process in the cell.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener, TcpStream};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, ExitCode};

use checkrein_events::os::{self, inherited};
use checkrein_events::visible;
use rustix::io::Errno;
use rustix::process::{
    Pid, Resource, Rlimit, Signal, WaitOptions, getrlimit, kill_current_process_group, setrlimit,
    wait,
};

use crate::RUN_FOLDER;
use crate::control::{self, Request};

/// It is set for the first process alone, to how many of its last arguments are the command.
pub const INIT_MARK: &str = "CHECKREIN_CELL_WORDS";

/// The command's variables reach the first process with this before their names. So none, such as `LD_PRELOAD`, can act on
/// bubblewrap, which runs outside the cell.
pub(crate) const PASSED_ON: &str = "CHECKREIN_IN_CELL_";

/// The whole of the first process.
pub fn init_main() -> ExitCode {
    let count = std::env::var(INIT_MARK).ok().and_then(|it| it.parse::<usize>().ok()).unwrap_or(0);
    let words = Vec::from_iter(std::env::args_os());
    let words = &words[words.len().saturating_sub(count)..];
    run(words).unwrap_or_else(|error| {
        let program = words.first().map(|it| it.to_string_lossy()).unwrap_or_default();
        let _ = writeln!(
            io::stderr(),
            "error: `{:.200}` cannot be run in its cell: {error}",
            visible(&program)
        );
        ExitCode::from(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 })
    })
}

/// Hands out sockets until it is told to start the command, and gives the limit on processes.
fn serve(control: &UnixStream) -> io::Result<u32> {
    loop {
        let made = match Request::receive(control)? {
            Request::Listen(port) => TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map(Into::into),
            Request::Connect(port) => TcpStream::connect((Ipv4Addr::LOCALHOST, port))
                .or_else(|_| TcpStream::connect((Ipv6Addr::LOCALHOST, port)))
                .map(Into::into),
            Request::Start(processes) => return Ok(processes),
        };
        control::answer(control, made.ok())?;
    }
}

fn run(words: &[OsString]) -> io::Result<ExitCode> {
    let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    // The command runs as the same user, and must not take the control socket out of this process.
    inherited::close_descriptors_on_exec();
    os::process::forbid_inspection()?;
    let control = UnixStream::connect(Path::new(RUN_FOLDER).join(control::SOCKET))?;
    if let most @ 1.. = serve(&control)? {
        let most = Some(getrlimit(Resource::Nproc).maximum.unwrap_or(u64::MAX).min(most.into()));
        setrlimit(Resource::Nproc, Rlimit { current: most, maximum: most })?;
    }
    // bubblewrap was started with some blocked, so that it outlasts them. A first process gets no signal that it does not handle.
    checkrein_events::os::signals::SignalSet::NONE.block_only();
    let (passed, own): (Vec<_>, Vec<_>) = std::env::vars_os()
        .partition(|(name, _)| name.as_bytes().starts_with(PASSED_ON.as_bytes()));
    let passed = passed
        .iter()
        .map(|(name, value)| (OsStr::from_bytes(&name.as_bytes()[PASSED_ON.len()..]), value));
    let mut command = Command::new(program);
    command.args(arguments).env_clear().envs(passed).envs(own).env_remove(INIT_MARK);
    let child = Pid::from_child(&command.spawn()?);
    std::thread::Builder::new().spawn(move || {
        // The socket closes when the cell's maker ends, however it ends.
        while serve(&control).is_ok() {}
        std::process::exit(128 + libc::SIGKILL)
    })?;
    loop {
        match wait(WaitOptions::UNTRACED) {
            Ok(Some((pid, status))) if pid == child && status.stopped() => {
                // The maker sees only bubblewrap. At a terminal, that is in this process group.
                let _ = std::fs::File::open("/dev/tty")
                    .map(|_| kill_current_process_group(Signal::STOP));
            }
            Ok(Some((pid, status))) if pid == child => {
                return Ok(ExitCode::from(
                    status
                        .exit_status()
                        .or(status.terminating_signal().map(|it| 128 + it))
                        .unwrap_or(1) as u8,
                ));
            }
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
}
