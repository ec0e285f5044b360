//! Files whose contents a step fixes by digest.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use checkrein_events::{Error, Result};
use rustix::fs::{Mode, OFlags};
use sha2::{Digest as _, Sha256};

use super::limits::PIN_FILE_BYTES_MAX;
use super::workdir;
use crate::shown::quoted;

/// Paths and their digests. A path from a list has none until [`complete`] has run.
pub(super) type Pins = BTreeMap<String, Option<Digest>>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Digest {
    Sha256([u8; 32]),
    Blake3([u8; 32]),
}

impl Digest {
    /// Reads `sha256:hex`, `blake3:hex`, or bare digits as `sha256sum` prints them.
    pub fn parse(text: &str) -> Option<Self> {
        let (algorithm, digits) = text.split_once(':').unwrap_or(("sha256", text));
        let mut bytes = [0; 32];
        hex::decode_to_slice(digits, &mut bytes).ok()?;
        match algorithm.to_ascii_lowercase().as_str() {
            "sha256" => Some(Self::Sha256(bytes)),
            "blake3" => Some(Self::Blake3(bytes)),
            _ => None,
        }
    }

    fn matches(self, path: &Path) -> io::Result<bool> {
        Ok(match self {
            Self::Sha256(expected) => sha256(path)? == expected,
            Self::Blake3(expected) => blake3(path)? == expected,
        })
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Sha256(bytes) => write!(f, "sha256:{}", hex::encode(bytes)),
            Self::Blake3(bytes) => write!(f, "blake3:{}", hex::encode(bytes)),
        }
    }
}

/// Computes the missing digests. Given ones are not checked yet, since an earlier step may make their files.
pub(super) fn complete(pins: &mut Pins, root: &Path, cwd: &Path) -> Result<()> {
    for (path, digest) in pins.iter_mut().filter(|(_, digest)| digest.is_none()) {
        // Proposing needs no approval, so it must not reveal the digests of files elsewhere.
        let Some(file) = workdir::inside(root, &cwd.join(path)) else {
            let message = format!("{} is outside the account's directory", quoted(path));
            let hint = r#"Give its digest yourself, like: pin = { "path" = "sha256:…" }"#;
            return Err(Error::refused("pin_outside_account", message, hint).within("pin"));
        };
        *digest = Some(Digest::Sha256(sha256(&file).map_err(|cause| {
            let message = format!("cannot pin {}: {cause}", quoted(path));
            let hint = "Name a regular file, relative to the step's working directory.";
            Error::input("pin_unreadable", message, hint).within("pin")
        })?));
    }
    Ok(())
}

/// Refuses unless every file still has its digest.
pub(super) fn verify(pins: &Pins, cwd: &Path) -> Result<()> {
    for (path, digest) in pins {
        let fault = match digest.map(|digest| digest.matches(&cwd.join(path))) {
            Some(Ok(true)) => continue,
            Some(Ok(false)) => "does not match the digest that the step gives it".to_owned(),
            Some(Err(cause)) if cause.kind() == io::ErrorKind::NotFound => "is gone".to_owned(),
            Some(Err(cause)) => format!("cannot be read: {cause}"),
            None => "has no digest".to_owned(),
        };
        let message = format!("the pinned file {} {fault}", quoted(path));
        let hint = "Restore the file, or look at what changed and propose the mission again.";
        return Err(Error::refused("pin_mismatch", message, hint).within("pin"));
    }
    Ok(())
}

fn sha256(path: &Path) -> io::Result<[u8; 32]> {
    let mut hasher = Sha256::new();
    read(path, |bytes| hasher.update(bytes))?;
    Ok(hasher.finalize().into())
}

fn blake3(path: &Path) -> io::Result<[u8; 32]> {
    let mut hasher = blake3::Hasher::new();
    read(path, |bytes| _ = hasher.update(bytes))?;
    Ok(hasher.finalize().into())
}

/// Opens a regular file for reading, and refuses anything else.
pub(super) fn open(path: &Path) -> io::Result<File> {
    // Non-blocking, or opening a FIFO would wait for a writer.
    let flags = OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    rustix::fs::fcntl_setfl(&file, OFlags::empty())?;
    Ok(file)
}

fn read(path: &Path, mut take: impl FnMut(&[u8])) -> io::Result<()> {
    let file = open(path)?;
    let metadata = file.metadata()?;
    if metadata.len() > PIN_FILE_BYTES_MAX {
        return Err(io::Error::other(format!("it is over {} GiB", PIN_FILE_BYTES_MAX >> 30)));
    }
    // One byte more than its size shows that it grew, and bounds a file that never ends.
    let mut file = file.take(metadata.len() + 1);
    let mut buffer = vec![0; 64 << 10];
    loop {
        match file.read(&mut buffer) {
            Ok(0) if file.limit() == 0 => return Err(io::Error::other("it is still growing")),
            Ok(0) => return Ok(()),
            Ok(count) => take(&buffer[..count]),
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
}
