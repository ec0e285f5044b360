//! Opens what must lie inside a folder.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{FileType, Mode, OFlags, ResolveFlags, Stat, fstat, openat, openat2, readlinkat};
use rustix::io::Errno;

/// The most links that one path may lead through, as in the kernel.
const LINKS_MAX: usize = 40;
/// The most folders that a walk may descend. It holds each of them open.
const DEPTH_MAX: usize = 64;

/// Gets a handle on a file without opening it, since merely opening a device can have effects.
const HANDLE: OFlags = OFlags::PATH.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);
const FOLDER: OFlags = OFlags::PATH.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);
/// Non-blocking, or opening a FIFO would wait for a writer.
const FILE: OFlags = OFlags::NONBLOCK.union(OFlags::NOCTTY).union(OFlags::CLOEXEC);

/// Where a path led.
pub enum Found {
    /// A regular file, open for reading.
    File(File),
    /// A folder, as a handle to open things under.
    Folder(OwnedFd),
    /// A FIFO, a device or a socket.
    Special,
    /// The folder that the walk was to keep out of. Nothing in it was looked at.
    Barred,
}

/// Opens the regular file `file` under the canonical `root`. A path that leaves it fails with `EXDEV`.
pub fn open(root: &Path, file: &Path) -> io::Result<File> {
    let folder = rustix::fs::open(root, FOLDER, Mode::empty())?;
    let resolve = ResolveFlags::BENEATH | ResolveFlags::NO_MAGICLINKS;
    let found = match openat2(&folder, file, FILE, Mode::empty(), resolve) {
        // An old kernel, a seccomp filter, or a rename elsewhere while `..` was being resolved.
        Err(Errno::NOSYS | Errno::PERM | Errno::AGAIN) => walk(folder, root, file, |_| false)?,
        opened => regular(opened?)?,
    };
    match found {
        Found::File(file) => Ok(file),
        _ => Err(io::Error::other("it is not a regular file")),
    }
}

/// A handle on the canonical `root`. It fails if any part of it has become a link.
pub fn open_root(root: &Path) -> io::Result<OwnedFd> {
    let top = rustix::fs::open("/", FOLDER, Mode::empty())?;
    let descend = |folder, name| openat(folder, name, FOLDER | OFlags::NOFOLLOW, Mode::empty());
    Ok(root.iter().try_fold(top, descend)?)
}

/// Resolves `path` under `top`, the handle on `root`. A path that leaves it fails with `EXDEV`.
///
/// It goes a name at a time and reads each link itself, so it never looks outside, whatever is swapped meanwhile.
/// Unlike the kernel's check, it follows an absolute link that begins with `root`.
pub fn walk(
    top: OwnedFd,
    root: &Path,
    path: &Path,
    is_barred: impl Fn(&Stat) -> bool,
) -> io::Result<Found> {
    if path.has_root() {
        return Err(Errno::XDEV.into());
    }
    let mut ahead: Vec<OsString> = path.iter().rev().map(Into::into).collect();
    let mut entered: Vec<OwnedFd> = Vec::new();
    let mut links = 0;
    while let Some(name) = ahead.pop() {
        if name == "." {
            continue;
        }
        if name == ".." {
            entered.pop().ok_or(Errno::XDEV)?;
            continue;
        }
        let folder = entered.last().unwrap_or(&top);
        let handle = openat(folder, &name, HANDLE, Mode::empty())?;
        let status = fstat(&handle)?;
        match FileType::from_raw_mode(status.st_mode) {
            FileType::Directory if is_barred(&status) => return Ok(Found::Barred),
            FileType::Directory if entered.len() == DEPTH_MAX => {
                return Err(io::Error::other(format!("it is over {DEPTH_MAX} folders deep")));
            }
            FileType::Directory => entered.push(handle),
            FileType::Symlink if links == LINKS_MAX => return Err(Errno::LOOP.into()),
            FileType::Symlink => {
                links += 1;
                let target = readlinkat(&handle, "", Vec::new())?;
                let mut target = Path::new(OsStr::from_bytes(target.as_bytes()));
                if target.has_root() {
                    target = target.strip_prefix(root).map_err(|_| Errno::XDEV)?;
                    entered.clear();
                }
                ahead.extend(target.iter().rev().map(Into::into));
            }
            _ if !ahead.is_empty() => return Err(Errno::NOTDIR.into()),
            FileType::RegularFile => {
                return regular(openat(folder, &name, FILE | OFlags::NOFOLLOW, Mode::empty())?);
            }
            _ => return Ok(Found::Special),
        }
    }
    Ok(Found::Folder(entered.pop().unwrap_or(top)))
}

/// Checks the type of the open file, and not of its name, which may have been replaced by now.
fn regular(opened: OwnedFd) -> io::Result<Found> {
    let file = File::from(opened);
    Ok(if file.metadata()?.is_file() { Found::File(file) } else { Found::Special })
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn the_kernel_and_the_fallback_both_keep_to_the_root() {
        let scratch = tempfile::tempdir().unwrap();
        let outer = scratch.path().canonicalize().unwrap();
        let (root, outside) = (outer.join("root"), outer.join("outside"));
        fs::create_dir_all(root.join("sub")).unwrap();
        fs::write(root.join("sub/file"), "").unwrap();
        fs::write(&outside, "").unwrap();
        symlink("sub/file", root.join("in")).unwrap();
        symlink("../outside", root.join("out")).unwrap();
        symlink(&outer, root.join("up")).unwrap();

        let both = |file: &str| {
            let file = Path::new(file);
            [open(&root, file).err(), walk(open_root(&root).unwrap(), &root, file, |_| false).err()]
                .map(|it| Some(it?.kind()))
        };
        for file in ["sub/file", "./sub/../sub/file", "in"] {
            assert_eq!(both(file), [None; 2], "{file}");
        }
        for file in
            ["../outside", "sub/../../outside", "out", "up/outside", outside.to_str().unwrap()]
        {
            assert_eq!(both(file), [Some(io::ErrorKind::CrossesDevices); 2], "{file}");
        }
    }
}
