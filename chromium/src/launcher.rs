//! What runs between headless_chrome and Chromium.
//!
//! headless_chrome gives no say in how its child is made, and waits half a minute for one that has died, without
//! saying why. So it is told to start this program, which ties itself to the daemon's life and becomes Chromium.

use std::io::{self, BufRead, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use checkrein_adapters::os;
use rustix::process::{getppid, setsid};
use serde::{Deserialize, Serialize};

const JOB_VARIABLE: &str = "CHECKREIN_BROWSER_ORDERS";
const START_PATIENCE: Duration = Duration::from_secs(45);
const STDERR_BYTES_MAX: u64 = 1 << 20;
/// Nothing else of the daemon's environment reaches Chromium: it may hold secrets, a proxy or extra flags.
const PASSED_ON: [&str; 7] =
    ["PATH", "LANG", "LC_ALL", "TZ", "FONTCONFIG_PATH", "LD_LIBRARY_PATH", "CHROME_DEVEL_SANDBOX"];
/// headless_chrome waits for a line like this one. The address in it is invalid, which makes it fail at once.
const NO_ADDRESS: &str = "DevTools listening on /devtools/browser/";

#[derive(Serialize, Deserialize)]
pub(super) enum LauncherJob {
    /// Become Chromium, and die when `parent` does.
    Launch { program: PathBuf, folder: PathBuf, parent: u32 },
    /// Read Chromium's standard error, and pass its DevTools address on. If it gives none, save what it wrote in this file.
    Relay(PathBuf),
}

impl LauncherJob {
    pub fn variable(&self) -> io::Result<(String, String)> {
        Ok((JOB_VARIABLE.into(), serde_json::to_string(self)?))
    }
}

pub(super) fn failure_file(folder: &Path) -> PathBuf {
    folder.join("browser.log")
}

/// Call this first in `main`. If a runtime started this process to launch a browser, it never returns.
pub fn launch_browser_if_asked() {
    match std::env::var(JOB_VARIABLE).ok().and_then(|json| serde_json::from_str(&json).ok()) {
        None => {}
        Some(LauncherJob::Relay(file)) => relay(file),
        Some(LauncherJob::Launch { program, folder, parent }) => {
            let Err(error) = become_chromium(&program, &folder, parent);
            give_up(&failure_file(&folder), &format!("{}: {error}", program.display()))
        }
    }
}

fn become_chromium(
    program: &Path,
    folder: &Path,
    parent: u32,
) -> io::Result<std::convert::Infallible> {
    os::process::die_with_parent()?;
    if getppid().and_then(|pid| u32::try_from(pid.as_raw_pid()).ok()) != Some(parent) {
        return Err(io::Error::other("whoever asked for it has ended"));
    }
    // Its own group, so that all of it can be ended at once.
    setsid()?;
    let (said, stderr) = io::pipe()?;
    let relay = LauncherJob::Relay(failure_file(folder)).variable()?;
    Command::new(os::procfs::OWN_PROGRAM).envs([relay]).stdin(said).spawn()?;
    let passed = PASSED_ON.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    Err(Command::new(program)
        .args(std::env::args_os().skip(1))
        .env_clear()
        .envs(passed)
        .env("HOME", folder)
        .stdin(Stdio::null())
        .stderr(stderr)
        .exec())
}

fn relay(file: PathBuf) -> ! {
    let late = file.clone();
    std::thread::spawn(move || {
        std::thread::sleep(START_PATIENCE);
        give_up(&late, "it did not open its DevTools port in time")
    });
    let mut said = String::new();
    for line in io::stdin().lock().take(STDERR_BYTES_MAX).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        if line.starts_with("DevTools listening on ") {
            let _ = writeln!(io::stderr(), "{line}");
            std::process::exit(0);
        }
        said.extend([&line, "\n"]);
    }
    give_up(&file, &said)
}

fn give_up(file: &Path, why: &str) -> ! {
    let _ = std::fs::write(file, why);
    let _ = writeln!(io::stderr(), "{NO_ADDRESS}");
    std::process::exit(1)
}
