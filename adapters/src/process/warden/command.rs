//! Finds and starts the ordered program.

use std::ffi::OsStr;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rustix::fs::Access;
use rustix::io::Errno;
use rustix::process::{getpid, getppid};

use super::confined::Confined;
use crate::os::{self, inherited};
use crate::process::protocol::Order;
use crate::process::workdir;
use crate::shown::quoted;

/// A command that is ready to start. An error's text becomes the evidence of a turn that was not sent.
pub(super) struct Launch<'a> {
    name: &'a str,
    command: Command,
    is_confined: bool,
}

impl<'a> Launch<'a> {
    pub fn new(
        order: &'a Order,
        input: Option<OwnedFd>,
    ) -> Result<(Self, Option<Confined>), String> {
        let (name, arguments) = order.argv.split_first().ok_or("`argv` names no program")?;
        let cwd = workdir::existing(Path::new(&order.root), order.cwd.as_deref())
            .map_err(|error| error.to_string())?;
        let program = if name.contains('/') {
            PathBuf::from(name)
        } else {
            search(name, &order.search_path).ok_or_else(|| not_on_path(name, &cwd))?
        };
        // The warden moves too, so that a relative program means the same here as in the command.
        std::env::set_current_dir(&cwd)
            .map_err(|cause| format!("cannot enter the working directory: {cause}"))?;
        let mut command = Command::new(&program);
        command
            .arg0(name)
            .args(arguments)
            .env_clear()
            .envs(order.environment.iter())
            .env("PWD", &cwd);
        let confine = |cell| Confined::prepare(cell, order.root.as_ref(), (&cwd, &mut command));
        let cell = order
            .cell
            .as_ref()
            .map(confine)
            .transpose()
            .map_err(|error| format!("{error}. {}", error.hint))?;
        command.stdin(input.map_or_else(Stdio::null, Stdio::from)).process_group(0);
        Ok((Self { name, command, is_confined: cell.is_some() }, cell))
    }

    /// Starts it and returns its pid. The caller reaps it.
    pub fn spawn(mut self) -> Result<i32, String> {
        let outlasted: &[i32] = if self.is_confined { &[libc::SIGTERM] } else { &[] };
        block(tie(&mut self.command), outlasted)
            .spawn()
            .map(|child| child.id().cast_signed())
            .map_err(|cause| {
                let exists = Path::new(self.command.get_program()).exists();
                let why = match cause.kind() {
                    io::ErrorKind::NotFound if exists => {
                        "its interpreter was not found; check its #! line and line endings"
                            .to_owned()
                    }
                    io::ErrorKind::NotFound => "it was not found".to_owned(),
                    io::ErrorKind::PermissionDenied => "it is not executable".to_owned(),
                    _ => cause.to_string(),
                };
                format!("cannot run {}: {why}", quoted(self.name))
            })
    }
}

/// Has `command` start with `signals` blocked.
///
/// bubblewrap would die of them at once and take its cell along, and the command there would lose its time to clean up.
#[allow(unsafe_code)]
pub(super) fn block<'a>(command: &'a mut Command, signals: &'static [i32]) -> &'a mut Command {
    let before_exec = move || {
        inherited::block_signals(signals);
        Ok(())
    };
    // SAFETY: the closure only makes system calls. It takes no lock and allocates nothing.
    unsafe { command.pre_exec(before_exec) }
}

/// Has `command` die with the thread that starts it.
#[allow(unsafe_code)]
pub(super) fn tie(command: &mut Command) -> &mut Command {
    let warden = getpid();
    let before_exec = move || {
        inherited::default_signal_actions();
        os::process::die_with_parent()?;
        // A warden that died before that call would never set the signal off.
        if getppid() == Some(warden) { Ok(()) } else { Err(Errno::SRCH.into()) }
    };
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
