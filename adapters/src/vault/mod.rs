//! Accounts' credentials, encrypted at rest.
//!
//! The key lies beside the entries. It protects an entry that is copied without it, as into a backup or a bug report,
//! and it ties each entry to one account and root. It is no defence against someone who can read the whole folder.
//!
//! An entry is encrypted with XChaCha20-Poly1305. The root is the account's `dir`, or else the current directory, and
//! the path of a credentials file cannot leave it by `..` or by a link.

mod dotenv;
mod files;
mod seal;
#[cfg(test)]
mod tests;

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use checkrein_events::event::CredentialReference;
use checkrein_events::{Error, Hash, Name, Result};
use zeroize::Zeroizing;

use crate::Secrets;
use crate::os::beneath;
use crate::shown::{quoted, quoted_path};
use dotenv::Entry;
use seal::{Binding, Key, Unopened};

const KEY_FILE: &str = "key";
const USER_NAMES: [&str; 3] = ["USERNAME", "BOT_USERNAME", "USER"];
const IMPORT_AGAIN: &str = "Enrol the account again with --credentials FILE.";

/// A folder of encrypted credentials. Its methods read and sync files, so they block.
#[derive(Debug, Clone)]
pub struct Vault {
    dir: PathBuf,
}

impl Vault {
    /// The most bytes in a credentials file.
    pub const FILE_BYTES_MAX: usize = 64 * 1024;

    /// The vault in `dir`. Nothing is created until the first import.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into() }
    }

    /// Keeps an encrypted copy of `file`, which holds `KEY=value` lines and cannot leave `root`.
    ///
    /// The file must name `account` as its `USERNAME`, `BOT_USERNAME` or `USER`. No error shows any part of it.
    pub fn import(&self, account: &Name, root: &Path, file: &str) -> Result<CredentialReference> {
        self.import_checked(account, (root, file), true)
    }

    /// Like [`import`](Self::import). Unless it `is_login`, the file need not name the account.
    #[doc(hidden)]
    pub fn import_checked(
        &self,
        account: &Name,
        (root, file): (&Path, &str),
        is_login: bool,
    ) -> Result<CredentialReference> {
        let read = || {
            let root = canonical_root(root)?;
            let text = read_source(Path::new(&root), file)?;
            let entries = parse(file, &text)?;
            if is_login {
                check_user(account, file, &entries)?;
            } else if entries.is_empty() {
                let message = format!("{} has no KEY=value line", quoted(file));
                return Err(Error::input(
                    "credentials_empty",
                    message,
                    "Add a line like TOKEN=…, or enrol the account without --credentials.",
                ));
            }
            Ok((root, text))
        };
        let (root, text) = read().map_err(|error: Error| error.within("credentials"))?;

        let key = self.key_or_new()?;
        let sealed = key.seal(Binding { account, root: &root }, &text);
        let sealed = sealed.map_err(|cause| self.unusable(cause))?;
        let entry = entry_name(&sealed);
        files::create(&self.dir, &entry.to_string(), &sealed)
            .map_err(|cause| self.unusable(cause))?;
        Ok(CredentialReference { root, file: file.to_owned(), entry })
    }

    /// The credentials that were imported for `account`. The file that they came from need not exist any more.
    pub fn open(&self, account: &Name, reference: &CredentialReference) -> Result<Secrets> {
        let root = reference.root.as_str();
        let what = format!("the vault's entry for `{account}`");
        let unavailable =
            |code, fault: &str| Error::unavailable(code, format!("{what} {fault}"), IMPORT_AGAIN);
        let misbound = |fault: String| {
            Error::refused("vault_binding_mismatch", format!("{what} {fault}"), IMPORT_AGAIN)
        };

        if Path::new(root).canonicalize().is_ok_and(|now| now != Path::new(root)) {
            return Err(misbound(format!(
                "is bound to {}, which now leads elsewhere",
                quoted(root)
            )));
        }
        let sealed = self.read(&reference.entry.to_string())?;
        let sealed = sealed.ok_or_else(|| unavailable("vault_entry_missing", "is missing"))?;
        if entry_name(&sealed) != reference.entry {
            return Err(unavailable("vault_entry_damaged", "has changed since it was written"));
        }
        let key_lost = || {
            let path = quoted_path(&self.dir.join(KEY_FILE));
            unavailable("vault_key_lost", &format!("needs the key that used to be in {path}"))
        };
        let key = self.key()?.ok_or_else(key_lost)?;
        let text = key.open(Binding { account, root }, &sealed).map_err(|why| match why {
            Unopened::Format => unavailable("vault_entry_damaged", "is in an unknown format"),
            Unopened::OtherKey => key_lost(),
            Unopened::OtherBinding => misbound(format!(
                "was made for another account, or a root other than {}",
                quoted(root)
            )),
        })?;
        let entries = parse(&reference.file, &text)?;
        Ok(entries.iter().map(|entry| (entry.name.as_str(), entry.value.as_str())).collect())
    }

    fn key(&self) -> Result<Option<Key>> {
        let damaged = || {
            let path = quoted_path(&self.dir.join(KEY_FILE));
            let hint = "Restore it from a backup, or delete it and enrol each account again.";
            Error::unavailable(
                "vault_key_damaged",
                format!("the vault's key {path} is damaged"),
                hint,
            )
        };
        self.read(KEY_FILE)?.map(|bytes| Key::from_bytes(&bytes).ok_or_else(damaged)).transpose()
    }

    fn key_or_new(&self) -> Result<Key> {
        let create = || {
            files::create_private_dir(&self.dir)?;
            files::create(&self.dir, KEY_FILE, &*Key::random_bytes()?)
        };
        // An existing key is never replaced, so whoever loses a race reads the winner's.
        create().map_err(|cause| self.unusable(cause))?;
        self.key()?.ok_or_else(|| self.unusable(io::ErrorKind::NotFound.into()))
    }

    fn read(&self, name: &str) -> Result<Option<Zeroizing<Vec<u8>>>> {
        match std::fs::read(self.dir.join(name)) {
            Ok(bytes) => Ok(Some(Zeroizing::new(bytes))),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(self.unusable(cause)),
        }
    }

    fn unusable(&self, cause: io::Error) -> Error {
        let message = format!("cannot use the vault in {}: {cause}", quoted_path(&self.dir));
        Error::unavailable("vault_unavailable", message, "Check its permissions and free space.")
    }
}

fn entry_name(sealed: &[u8]) -> Hash {
    Hash::of("checkrein vault entry", &[sealed])
}

fn canonical_root(root: &Path) -> Result<String> {
    let canonical = root.canonicalize().and_then(|path| {
        path.into_os_string().into_string().map_err(|_| io::Error::other("its path is not UTF-8"))
    });
    canonical.map_err(|cause| {
        let message = format!("cannot take credentials from {}: {cause}", quoted_path(root));
        Error::input("credentials_unreadable", message, "Keep the file in a folder you can read.")
    })
}

fn read_source(root: &Path, file: &str) -> Result<Zeroizing<Vec<u8>>> {
    let unreadable = |cause: io::Error| {
        let (file, root) = (quoted(file), quoted_path(root));
        let hint = format!("Give the path of a readable, regular file inside {root}.");
        if cause.kind() == io::ErrorKind::CrossesDevices {
            let message = format!("{file} is not a relative path that stays inside {root}");
            return Error::refused("credentials_outside_root", message, hint);
        }
        Error::input("credentials_unreadable", format!("cannot read {file}: {cause}"), hint)
    };
    let source = beneath::open(root, Path::new(file)).map_err(unreadable)?;
    // Room for all of it, since growing would leave an unwiped copy behind.
    let room = Vault::FILE_BYTES_MAX + 1;
    let mut text = Zeroizing::new(Vec::with_capacity(room));
    source.take(room as u64).read_to_end(&mut text).map_err(unreadable)?;
    if text.len() > Vault::FILE_BYTES_MAX {
        let message = format!("{} is over {} KiB", quoted(file), Vault::FILE_BYTES_MAX / 1024);
        let hint = "Keep only this account's KEY=value lines in it.";
        return Err(Error::input("credentials_too_large", message, hint));
    }
    Ok(text)
}

fn parse(file: &str, text: &[u8]) -> Result<Vec<Entry>> {
    dotenv::parse(text).map_err(|fault| {
        let message = format!("{}, line {}: {}", quoted(file), fault.line, fault.problem);
        Error::input("credentials_malformed", message, fault.problem.hint())
    })
}

/// Every user name must match: with two that differ, there is no telling which one a program would log in as.
fn check_user(account: &Name, file: &str, entries: &[Entry]) -> Result<()> {
    let is_user = |entry: &&Entry| USER_NAMES.iter().any(|it| entry.name.eq_ignore_ascii_case(it));
    let mut users = entries.iter().filter(is_user).peekable();
    if users.peek().is_none() {
        let message = format!("{} has no USERNAME, BOT_USERNAME or USER", quoted(file));
        let hint = format!("Add the line: USERNAME={account}");
        return Err(Error::input("credentials_no_user", message, hint));
    }
    match users.find(|user| !user.value.eq_ignore_ascii_case(account.as_str())) {
        None => Ok(()),
        Some(user) => Err(Error::refused(
            "credentials_wrong_user",
            format!("{}, line {}: the user name is not `{account}`", quoted(file), user.line),
            "Use this account's own file, or give the account the same name as the user.",
        )),
    }
}
