//! Finds and starts the ordered program.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::fs::Access;
use rustix::io::Errno;
use rustix::process::{Pid, getpid, getppid, setpgid};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};

use super::confined::Confined;
use crate::os;
use crate::os::signals::SignalSet;
use crate::os::spawn::Program;
use crate::process::pin;
use crate::process::protocol::{Offered, Order};
use crate::shown::quoted;

/// A command that is ready to start. An error's text becomes the evidence of a turn that was not sent.
pub(super) struct Launch<'a> {
    order: &'a Order,
    name: &'a str,
    /// It is never started itself, and only holds the program, the arguments and the variables.
    command: Command,
    input: OwnedFd,
    outputs: Option<&'a [OwnedFd; 2]>,
}

impl<'a> Launch<'a> {
    pub fn new(
        order: &'a Order,
        cwd: &Path,
        offered: &'a mut Offered,
    ) -> Result<(Self, Option<Confined>), String> {
        let (name, arguments) = order.argv.split_first().ok_or("`argv` names no program")?;
        let program = if name.contains('/') {
            PathBuf::from(name)
        } else {
            search(name, &order.search_path).ok_or_else(|| not_on_path(name, cwd))?
        };
        // The warden moves too, so that a relative program means the same here as in the command.
        std::env::set_current_dir(cwd)
            .map_err(|cause| format!("cannot enter the working directory: {cause}"))?;
        let input = match (offered.input.take(), &order.input) {
            (Some(input), _) => Ok(input),
            (None, Some(file)) => pin::open(file.as_ref()).map(Into::into),
            (None, None) => File::open("/dev/null").map(Into::into),
        };
        let input = input.map_err(|cause| format!("cannot open the command's input: {cause}"))?;
        let mut command = Command::new(&program);
        command.args(arguments).env_clear().envs(order.environment.iter()).env("PWD", cwd);
        let confine = |cell| Confined::prepare(cell, order.root.as_ref(), (cwd, &mut command));
        let cell = order
            .cell
            .as_ref()
            .map(confine)
            .transpose()
            .map_err(|error| format!("{error}. {}", error.hint))?;
        Ok((Self { order, name, command, input, outputs: offered.outputs.as_ref() }, cell))
    }

    /// Starts it, and returns its pid with a remark on any of its caller's state that it could not be given. The caller reaps it.
    #[allow(unsafe_code)]
    pub fn spawn(self) -> Result<(i32, Option<String>), String> {
        let (file, is_confined) = (self.command.get_program(), self.order.cell.is_some());
        let argv = [if is_confined { file } else { self.name.as_ref() }]
            .into_iter()
            .chain(self.command.get_args());
        let variables = self.command.get_envs().filter_map(|(name, value)| Some((name, value?)));
        let (warden, mut missed) = (getpid(), [None; 5]);
        let mut before_exec = || {
            tie_to(warden, SignalSet::NONE)?;
            setpgid(None, None)?;
            dup2_stdin(&self.input)?;
            if let Some([stdout, stderr]) = self.outputs {
                dup2_stdout(stdout).and(dup2_stderr(stderr))?;
            }
            self.order.state.iter().for_each(|state| missed = state.adopt());
            // As in `block`.
            SignalSet::NONE.with(libc::SIGTERM, is_confined).block_only();
            Ok(())
        };
        // SAFETY: the closure only makes system calls, and `tie_to` takes the handlers away first.
        let pid = Program::new(file, argv, variables)
            .and_then(|it| unsafe { it.spawn(&mut before_exec) });
        let pid = pid.map_err(|cause| cannot_run(self.name, Path::new(file).exists(), &cause))?;
        let missed = Vec::from_iter(missed.into_iter().flatten()).join(", ");
        let remark = format!(
            "the daemon may not give a command its caller's {missed}, so it had the nearest"
        );
        Ok((pid.as_raw_pid(), (!missed.is_empty()).then_some(remark)))
    }
}

pub(super) fn cannot_run(name: &str, exists: bool, cause: &io::Error) -> String {
    let why = match cause.kind() {
        io::ErrorKind::NotFound if exists => {
            "its interpreter was not found; check its #! line and line endings".to_owned()
        }
        io::ErrorKind::NotFound => "it was not found".to_owned(),
        io::ErrorKind::PermissionDenied => "it is not executable".to_owned(),
        _ => cause.to_string(),
    };
    format!("cannot run {}: {why}", quoted(name))
}

/// Has this new process die with the thread of `warden` that started it, and ignore only `ignored`. It is safe before `exec`.
pub(super) fn tie_to(warden: Pid, ignored: SignalSet) -> io::Result<()> {
    ignored.ignore_only();
    os::process::die_with_parent()?;
    // A warden that died before that call would never set the signal off.
    if getppid() == Some(warden) { Ok(()) } else { Err(Errno::SRCH.into()) }
}

/// Has `command` start with `signals` blocked.
///
/// bubblewrap would die of them at once and take its cell along, and the command there would lose its time to clean up.
#[allow(unsafe_code)]
pub(super) fn block<'a>(command: &'a mut Command, signals: &'static [i32]) -> &'a mut Command {
    let before_exec = move || {
        SignalSet::of(signals.iter().copied()).block_only();
        Ok(())
    };
    // SAFETY: the closure only makes system calls. It takes no lock and allocates nothing.
    unsafe { command.pre_exec(before_exec) }
}

/// Has `command` die with the thread that starts it.
#[allow(unsafe_code)]
pub(super) fn tie(command: &mut Command) -> &mut Command {
    let warden = getpid();
    let before_exec = move || tie_to(warden, SignalSet::NONE);
    // SAFETY: the closure only makes system calls. It takes no lock and allocates nothing.
    unsafe { command.pre_exec(before_exec) }
}

/// The first executable called `name`, or failing that the first file, so that the error is about that file.
///
/// Relative entries are skipped: through them, a step's `cwd` would choose the program.
fn search(name: &str, path: &OsStr) -> Option<PathBuf> {
    let files = || {
        let folders = std::env::split_paths(path).filter(|folder| folder.is_absolute());
        folders.map(|folder| folder.join(name)).filter(|file| file.is_file())
    };
    files()
        .find(|file| rustix::fs::access(file, Access::EXEC_OK).is_ok())
        .or_else(|| files().next())
}

fn not_on_path(name: &str, cwd: &Path) -> String {
    let advice = if cwd.join(name).is_file() {
        format!("; for the file in the working directory, write {}", quoted(&format!("./{name}")))
    } else if name.contains(' ') {
        "; no shell is implied, so give each argument as its own item of `argv`".to_owned()
    } else {
        String::new()
    };
    format!("cannot run {}: it was not found on PATH{advice}", quoted(name))
}
