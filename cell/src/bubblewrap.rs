//! Finding bubblewrap, and saying why it cannot make a cell here.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use checkrein_events::os::procfs;
use checkrein_events::{Result, visible};

use crate::unmade;

pub(crate) const SYSTEM_PATH: &str = "/usr/bin:/bin:/usr/local/bin:/run/current-system/sw/bin";
const INSTEAD: &str = "Or run with no cell: checkrein launch --preset guarded -- COMMAND";

/// With no `--unshare-user` it would go on without that namespace, and root would keep its capabilities.
pub(crate) const ISOLATION: [&str; 10] = [
    "--unshare-all",
    "--unshare-user",
    "--cap-drop",
    "ALL",
    "--die-with-parent",
    "--as-pid-1",
    "--dev",
    "/dev",
    "--proc",
    procfs::FOLDER,
];

/// The first `bwrap` on `path`. One in a folder that `is_writable` by a cell could have been left by an agent.
pub(crate) fn find(path: Option<&OsStr>, is_writable: impl Fn(&Path) -> bool) -> Result<PathBuf> {
    let folders =
        std::env::split_paths(path.unwrap_or(SYSTEM_PATH.as_ref())).filter(|it| it.is_absolute());
    let found = folders
        .filter_map(|folder| folder.join("bwrap").canonicalize().ok())
        .find(|it| it.is_file() && !is_writable(it));
    found.ok_or_else(|| {
        unmade("bubblewrap (`bwrap`) is not on PATH", &format!("Install it, as with `apt install bubblewrap` or `dnf install bubblewrap`. {INSTEAD}"))
    })
}

/// Makes an empty cell with the `bwrap` on `path`, and says what it found.
pub fn check_support(path: Option<&OsStr>) -> Result<String> {
    let program = find(path, |_| false)?;
    let mut trial = Command::new(&program);
    trial
        .args(["--ro-bind", "/", "/"])
        .args(ISOLATION)
        .args(["/bin/sh", "-c", ":"])
        .stdin(Stdio::null());
    let said = match trial.output() {
        Ok(output) if output.status.success() => {
            return Ok(format!("{} can make namespaces", crate::shown(&program)));
        }
        Ok(output) => String::from_utf8_lossy(&output.stderr).into_owned(),
        Err(error) => error.to_string(),
    };
    let hint = format!(
        "It needs unprivileged user namespaces. On Ubuntu, give bwrap an AppArmor profile that allows `userns`; elsewhere, raise the \
         sysctl user.max_user_namespaces; in a container, let it make namespaces and mount /proc. {INSTEAD}"
    );
    Err(unmade(
        format_args!("bubblewrap cannot make namespaces here: {:.300}", visible(said.trim())),
        &hint,
    ))
}
