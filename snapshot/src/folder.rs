//! Opening what is in a folder, through no link.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use checkrein_events::os::beneath;
use rustix::fs::{Mode, OFlags, openat};
use rustix::path::Arg;

const NO_LINK: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC);

/// A file that is being put back has this name until it is whole.
pub(crate) const UNFINISHED: &str = ".checkrein-undo";

/// `root` is canonical. It fails if any part of it has become a link.
pub(crate) fn open_top(root: &Path) -> io::Result<OwnedFd> {
    open_folder(beneath::open_root(root)?, ".")
}

pub(crate) fn open_folder(parent: impl AsFd, name: impl Arg) -> io::Result<OwnedFd> {
    Ok(openat(parent, name, NO_LINK | OFlags::DIRECTORY, Mode::empty())?)
}

pub(crate) fn open_file(parent: impl AsFd, name: impl Arg) -> io::Result<File> {
    // Opening a pipe would otherwise wait for a writer.
    let file = File::from(openat(
        parent,
        name,
        NO_LINK | OFlags::NONBLOCK | OFlags::NOCTTY,
        Mode::empty(),
    )?);
    if file.metadata()?.is_file() {
        Ok(file)
    } else {
        Err(io::Error::other("it is not a regular file"))
    }
}

pub(crate) fn create_file(parent: impl AsFd, name: impl Arg) -> io::Result<File> {
    let flags = NO_LINK | OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
    Ok(openat(parent, name, flags, Mode::RUSR | Mode::WUSR)?.into())
}
