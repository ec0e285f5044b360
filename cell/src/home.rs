//! All that a cell sees outside its project: the system, the toolchains, and a home of its own.

use std::ffi::OsStr;
use std::fs;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use checkrein_events::os::{beneath, procfs};
use checkrein_events::{Hash, Result};
use checkrein_policy::CellRules;

use crate::environment::Variables;
use crate::mounts::{Mount, Mounts};
use crate::needs::Share;
use crate::repository::small_text;
use crate::{is_socket, unusable};

/// Services keep their sockets in `/run` and `/var`, which are therefore not among these.
const SYSTEM: [&str; 13] = [
    "/bin",
    "/etc",
    "/gnu/store",
    "/home/linuxbrew",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/opt",
    "/run/current-system",
    "/sbin",
    "/sys",
    "/usr",
];
/// Each variable moves the folder that a policy names under the home.
const MOVED_BY: [(&str, &str); 11] = [
    ("CARGO_HOME", ".cargo"),
    ("RUSTUP_HOME", ".rustup"),
    ("GOPATH", "go"),
    ("GRADLE_USER_HOME", ".gradle"),
    ("NVM_DIR", ".nvm"),
    ("PYENV_ROOT", ".pyenv"),
    ("npm_config_cache", ".npm"),
    ("XDG_CACHE_HOME", ".cache"),
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
];
/// Only root can read these, and so could a cell that root starts.
const SYSTEM_SECRETS: [&str; 7] = [
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/ssh",
    "/etc/ssl/private",
    "/etc/sudoers.d",
];
/// These are hidden even if a folder around them is shown. Only naming one in the policy shows it.
const USERS_SECRETS: [&str; 16] = [
    ".aws",
    ".azure",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".config/gcloud",
    ".config/gh",
    ".docker",
    ".gem/credentials",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".local/share/keyrings",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".ssh",
];
const COPY_BYTES_MAX: u64 = 64 << 20;

/// Lays out one cell's view.
pub(crate) struct Layout<'a> {
    pub mounts: Mounts,
    /// The user's home, which the cell has a scratch folder in place of.
    pub home: &'a Path,
    pub variables: &'a Variables,
    /// It goes when the cell does.
    pub scratch: &'a Path,
    /// It lasts from one of the project's cells to the next.
    pub lasting: &'a Path,
    /// Each copy, with the file in which it is kept afterwards.
    pub copies: Vec<(PathBuf, PathBuf)>,
}

fn name_for(path: &Path) -> String {
    let last = path.file_name().unwrap_or_default().to_string_lossy();
    format!(
        "{:.40}-{:.12}",
        last.trim_start_matches('.'),
        Hash::of("checkrein cell folder 1", &[path.as_os_str().as_encoded_bytes()]).to_string()
    )
}

/// The folder in `cells` that lasts for `project`.
pub(crate) fn lasting_folder(cells: &Path, project: &Path) -> PathBuf {
    cells.join(name_for(project))
}

impl Layout<'_> {
    fn moved(&self, variable: &str) -> Option<PathBuf> {
        self.variables
            .get(OsStr::new(variable))
            .map(PathBuf::from)
            .filter(|it| it.is_absolute() && !self.home.starts_with(it))
    }

    /// A path of the policy's, from the top.
    fn whole(&self, path: &str) -> PathBuf {
        let Some(rest) = path.strip_prefix("~/") else { return path.into() };
        let moved = MOVED_BY.iter().find_map(|(variable, usual)| {
            Some(
                self.moved(variable)?
                    .components()
                    .chain(Path::new(rest).strip_prefix(usual).ok()?.components())
                    .collect(),
            )
        });
        moved.unwrap_or_else(|| self.home.join(rest))
    }

    fn own_folder(&mut self, path: &Path, within: &Path) -> Result<()> {
        let folder = within.join(name_for(path));
        fs::create_dir_all(&folder).map_err(unusable(&folder))?;
        self.mounts.put(path, Mount::Write(folder));
        Ok(())
    }

    /// The whole home is never shown, however it is named.
    pub fn show(&mut self, path: &Path) {
        if let Some(real) =
            path.exists().then(|| path.canonicalize().ok()).flatten().filter(|real| {
                path.is_absolute() && !self.home.starts_with(real) && !self.home.starts_with(path)
            })
        {
            self.mounts.show(path, &real);
        }
    }

    pub fn add_system(&mut self) -> Result<()> {
        for folder in SYSTEM.map(Path::new) {
            match fs::read_link(folder) {
                Ok(target) if target.is_relative() => self.mounts.put(folder, Mount::Link(target)),
                _ => self.show(folder),
            }
        }
        for folder in [Path::new("/tmp"), Path::new("/var/tmp"), self.home] {
            self.own_folder(folder, self.scratch)?;
        }
        Ok(())
    }

    pub fn add_rules(&mut self, rules: &CellRules) -> Result<()> {
        // A tool must be able to write the folder that it has been told is its own.
        for variable in
            ["CARGO_HOME", "GOPATH", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"]
        {
            self.moved(variable)
                .filter(|it| !it.starts_with(self.home))
                .map_or(Ok(()), |it| self.own_folder(&it, self.scratch))?;
        }
        rules
            .private
            .iter()
            .try_for_each(|path| self.own_folder(&self.whole(path), self.lasting))?;
        rules.read.iter().for_each(|path| self.show(&self.whole(path)));
        rules.write.iter().try_for_each(|path| self.share(&self.whole(path), Share::Write))?;
        let path = self.variables.get(OsStr::new("PATH")).cloned().unwrap_or_default();
        std::env::split_paths(&path).for_each(|folder| self.show(&folder));
        let certificates = [
            "SSL_CERT_FILE",
            "SSL_CERT_DIR",
            "NODE_EXTRA_CA_CERTS",
            "REQUESTS_CA_BUNDLE",
            "JAVA_HOME",
            "GOROOT",
            "VIRTUAL_ENV",
        ];
        Vec::from_iter(certificates.iter().filter_map(|it| self.moved(it)))
            .iter()
            .for_each(|it| self.show(it));
        Ok(())
    }

    /// If the home is a link, gives `folder` its name beneath that too.
    pub fn link_from_home(&mut self, folder: &Path) {
        let real = self.home.canonicalize().ok().filter(|it| it != self.home);
        if let Some(within) = real.and_then(|it| folder.strip_prefix(it).ok()) {
            self.mounts.put(self.home.join(within), Mount::Link(folder.into()));
        }
    }

    /// Shows the file that `program` runs, with the packages that were installed beside it.
    pub fn add_program(&mut self, program: &Path) {
        let Ok(real) = program.canonicalize() else { return };
        self.show(
            real.ancestors().filter(|it| it.ends_with("node_modules")).last().unwrap_or(&real),
        );
        // A program finds its own files from where it really is, so its link must stay a link.
        if self.mounts.source(program).is_none_or(|it| it.starts_with(self.scratch)) {
            self.mounts.put(program, Mount::Link(real));
        }
    }

    /// Puts a scratch folder in the place of `folder`, with each of that one's entries in it to read.
    pub fn shadow(&mut self, folder: &Path) -> Result<()> {
        self.own_folder(folder, self.scratch)?;
        for path in fs::read_dir(folder).map_err(unusable(folder))?.flatten().map(|it| it.path()) {
            self.mounts
                .put(&path, fs::read_link(&path).map_or(Mount::Read(path.clone()), Mount::Link));
        }
        Ok(())
    }

    pub fn add_empty_json(&mut self, path: &Path) -> Result<()> {
        let empty = self.scratch.join("empty.json");
        fs::write(&empty, "{}").map_err(unusable(&empty))?;
        self.mounts.put(path, Mount::Read(empty));
        Ok(())
    }

    pub fn share(&mut self, path: &Path, how: Share) -> Result<()> {
        if matches!(how, Share::ReadFolder | Share::WriteFolder) {
            fs::create_dir_all(path).map_err(unusable(path))?;
        }
        match how {
            Share::Scratch => self.own_folder(path, self.scratch)?,
            Share::ReadJson if !path.exists() => self.add_empty_json(path)?,
            Share::Read | Share::ReadJson | Share::ReadFolder => self.show(path),
            Share::Write | Share::WriteFolder => {
                path.canonicalize()
                    .into_iter()
                    .for_each(|real| self.mounts.put(path, Mount::Write(real)));
            }
            Share::Copy => {
                let Some(copy) = self.mounts.source(path).filter(|it| it.starts_with(self.scratch))
                else {
                    return Ok(());
                };
                let kept = self.lasting.join(name_for(path));
                let newest = [path, &kept]
                    .into_iter()
                    .filter_map(|it| Some((fs::metadata(it).ok()?.modified().ok()?, it)))
                    .max();
                newest.map_or(Ok(0), |(_, file)| fs::copy(file, &copy)).map_err(unusable(path))?;
                self.copies.push((copy, kept));
            }
        }
        Ok(())
    }

    /// Takes `secrets` out of what the cell has at `path`, which has been shared already.
    pub fn censor(&mut self, path: &Path, secrets: &[String]) -> Result<()> {
        let Some(source) = self.mounts.source(path).filter(|it| it.is_file()) else {
            return Ok(());
        };
        let text = fs::read_to_string(&source).map_err(unusable(path))?;
        let text = secrets.iter().fold(text, |text, secret| text.replace(secret, "withheld"));
        if source.starts_with(self.scratch) {
            // A later cell may need the secrets, so this copy is not kept for it.
            self.copies.retain(|(copy, _)| *copy != source);
            return fs::write(&source, text).map_err(unusable(path));
        }
        let copy = self.scratch.join(name_for(path));
        self.mounts.put(path, Mount::Read(copy.clone()));
        fs::write(&copy, text).map_err(unusable(path))
    }

    /// Hides the secrets and the services' sockets that lie in what has been shown.
    pub fn hide_secrets(&mut self, rules: &CellRules) -> Result<()> {
        let named = Vec::from_iter(rules.read.iter().chain(&rules.write).map(|it| self.whole(it)));
        let system = SYSTEM_SECRETS
            .iter()
            .filter(|_| rustix::process::geteuid().is_root())
            .map(PathBuf::from);
        let secrets = Vec::from_iter(
            system.chain(USERS_SECRETS.iter().map(|it| self.whole(&format!("~/{it}")))),
        );
        for real in secrets
            .iter()
            .filter(|it| !named.contains(it) && it.exists())
            .filter_map(|it| it.canonicalize().ok())
        {
            self.mounts.hide(&real, real.is_dir());
        }
        for socket in
            procfs::bound_sockets().iter().filter(|it| !named.contains(it) && is_socket(it))
        {
            socket.canonicalize().iter().for_each(|real| self.mounts.hide(real, false));
        }
        // Cargo's settings name mirrors that a build needs, and can also hold a registry's token.
        let settings = self.whole("~/.cargo/config.toml");
        let text = self.mounts.source(&settings).and_then(|it| small_text(&it)).unwrap_or_default();
        if text.contains("token") {
            let (copy, lines) = (
                self.scratch.join("cargo.toml"),
                text.split_inclusive('\n').filter(|it| !it.contains("token")),
            );
            fs::write(&copy, String::from_iter(lines)).map_err(unusable(&copy))?;
            self.mounts.put(settings, Mount::Read(copy));
        }
        Ok(())
    }
}

/// Keeps a copy for the next cell. The agent may have left a link in its place, and that must not be followed.
pub(crate) fn keep_copy(copy: &Path, kept: &Path) -> std::io::Result<()> {
    let (folder, name) = copy.parent().zip(copy.file_name()).ok_or(std::io::ErrorKind::NotFound)?;
    let mut bytes = Vec::new();
    beneath::open(folder, name.as_ref())?.take(COPY_BYTES_MAX).read_to_end(&mut bytes)?;
    fs::write(kept, bytes)
}

/// Removes a scratch folder, even if tools have made folders in it read-only. No process of its cell may be left.
pub(crate) fn remove_all(scratch: &Path) {
    if fs::remove_dir_all(scratch).is_ok() {
        return;
    }
    let mut folders = vec![scratch.to_owned()];
    while let Some(folder) = folders.pop() {
        let _ = fs::set_permissions(&folder, fs::Permissions::from_mode(0o700));
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        folders.extend(
            entries.filter(|it| it.file_type().is_ok_and(|it| it.is_dir())).map(|it| it.path()),
        );
    }
    let _ = fs::remove_dir_all(scratch);
}
