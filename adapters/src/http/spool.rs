//! The bodies that are too large for a step, or are not text. Each is a file, named by its digest, for as long as its client waits.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;
use std::time::Duration;

use checkrein_events::{Error, Result};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use tempfile::NamedTempFile;

use super::remote::Body;

pub(super) const BODY_BYTES_MAX: u64 = 4 << 30;
/// A push names its refs within this much.
const HEAD_BYTES: u64 = 1 << 20;
const PIECE_BYTES: u64 = 256 << 10;
/// No question stays open this long, so an older file was left by a gateway that was killed.
const LEFT_AFTER: Duration = Duration::from_secs(3 * 3_600);

#[derive(Debug, Clone)]
pub(super) struct Spool(pub PathBuf);

/// A body that is being written, or is in use. Identical bodies share a name, which goes with the last of them.
pub(super) struct Spooled {
    own: NamedTempFile,
    hasher: blake3::Hasher,
    named: Option<PathBuf>,
}

fn gone(error: io::Error) -> Error {
    let message = format!("the request's body is no longer kept: {error}");
    Error::refused(
        "body_gone",
        message,
        "A body is kept while its client waits. Send the request again.",
    )
}

impl Spool {
    fn open(&self, digest: &str) -> Result<File> {
        let name = blake3::Hash::from_hex(digest).map_err(|error| gone(io::Error::other(error)))?;
        File::open(self.0.join(name.to_hex().as_str())).map_err(gone)
    }

    /// The size and the first bytes of a body.
    pub fn head(&self, digest: &str) -> Result<(u64, Vec<u8>)> {
        let (file, mut head) = (self.open(digest)?, Vec::new());
        (&file).take(HEAD_BYTES).read_to_end(&mut head).map_err(gone)?;
        Ok((file.metadata().map_err(gone)?.len(), head))
    }

    /// The body, to be read as it is sent, once it has been checked against its digest.
    pub fn body(&self, digest: &str) -> Result<Body> {
        let mut file = self.open(digest)?;
        if blake3::Hasher::new().update_reader(&file).map_err(gone)?.finalize().to_hex().as_str()
            != digest
        {
            return Err(gone(io::Error::other("its file has changed")));
        }
        io::Seek::rewind(&mut file).map_err(gone)?;
        let next = |file: File| async {
            let read = move || {
                let mut piece = Vec::with_capacity(PIECE_BYTES as usize);
                let count = (&file).take(PIECE_BYTES).read_to_end(&mut piece)?;
                io::Result::Ok((count > 0).then(|| (Frame::data(piece.into()), file)))
            };
            tokio::task::spawn_blocking(read).await?
        };
        Ok(StreamBody::new(futures_util::stream::try_unfold(file, next)).boxed_unsync())
    }

    pub fn begin(&self) -> io::Result<Spooled> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
        Ok(Spooled {
            own: NamedTempFile::new_in(&self.0)?,
            hasher: blake3::Hasher::new(),
            named: None,
        })
    }

    pub fn clear_leftovers(&self) {
        let is_left = |entry: &fs::DirEntry| {
            entry
                .metadata()
                .and_then(|it| it.modified())
                .is_ok_and(|it| it.elapsed().is_ok_and(|age| age > LEFT_AFTER))
        };
        self.0
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .filter(is_left)
            .for_each(|it| _ = fs::remove_file(it.path()));
    }
}

impl Spooled {
    pub fn add(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.hasher.update(bytes).count() > BODY_BYTES_MAX {
            return Err(io::Error::other(format!("it is over {BODY_BYTES_MAX} bytes")));
        }
        self.own.write_all(bytes)
    }

    /// Gives the digest, under which the body can then be found.
    pub fn finish(&mut self) -> io::Result<String> {
        let digest = self.hasher.finalize().to_hex().to_string();
        let (named, next) =
            (self.own.path().with_file_name(&digest), self.own.path().with_extension("next"));
        // The name passes to the latest, so that a file that a killed gateway left does not stay behind it.
        fs::hard_link(self.own.path(), &next).and_then(|()| fs::rename(&next, &named))?;
        self.named = Some(named);
        Ok(digest)
    }
}

impl Drop for Spooled {
    fn drop(&mut self) {
        let inode = |path: &std::path::Path| path.metadata().ok().map(|it| it.ino());
        if let Some(named) = self.named.as_ref().filter(|it| inode(it) == inode(self.own.path())) {
            let _ = fs::remove_file(named);
        }
    }
}
