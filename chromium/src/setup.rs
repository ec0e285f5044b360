//! Which Chromium to run.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use checkrein_adapters::os::procfs::OWN_PROGRAM;
use checkrein_events::{Error, Result};

const NAMES: [&str; 5] =
    ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"];

/// How a runtime starts browsers.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Chromium {
    /// A program whose `main` begins with [`launch_browser_if_asked`](crate::launch_browser_if_asked).
    pub launcher: PathBuf,
    /// Chromium or Chrome, by path or by name. Otherwise the usual names are looked for on `PATH`.
    pub program: Option<PathBuf>,
    /// A browser that leaves a call unanswered for this long has hung, and is ended.
    pub patience: Duration,
}

impl Default for Chromium {
    /// This very program as the launcher, Chromium from `PATH`, and ten seconds of patience.
    fn default() -> Self {
        Self { launcher: OWN_PROGRAM.into(), program: None, patience: Duration::from_secs(10) }
    }
}

impl Chromium {
    /// The program that would be run, or advice on installing one.
    pub fn find(&self) -> Result<PathBuf> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        // Joining an absolute path replaces the folder.
        let on_path = |name: &Path| {
            let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
            folders
                .chain(name.is_absolute().then(PathBuf::new))
                .map(|folder| folder.join(name))
                .find(|file| is_program(file))
        };
        let found = match &self.program {
            Some(program) => on_path(program),
            None => NAMES.iter().find_map(|name| on_path(Path::new(name))),
        };
        found.ok_or_else(|| {
            let message = match &self.program {
                Some(program) => format!("the `browser` setting names {}, which is not a program", program.display()),
                None => format!("no browser is on PATH under any of these names: {}", NAMES.join(", ")),
            };
            let hint = "Install Chromium (`apt install chromium`, `dnf install chromium` or `pacman -S chromium`), or set `browser = \"/path/to/chrome\"` in the home's config.toml and run `checkrein down`.";
            Error::unavailable("no_browser", message, hint)
        })
    }
}

fn is_program(file: &Path) -> bool {
    file.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}
