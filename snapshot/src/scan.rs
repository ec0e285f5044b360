//! Looking at every file of a project, and keeping a copy of those that are new.

use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use rustix::fs::{AtFlags, Dir, FileType, Stat, fstat, readlinkat, statat};
use rustix::io::Errno;

use crate::folder::{UNFINISHED, open_file, open_folder, open_top};
use crate::rules::Rules;
use crate::store::Store;
use crate::tree::{Entry, Folder, Item, Node, Omission, Snapshot, Stamp, push_name};

/// A larger file is left out.
pub const FILE_BYTES_MAX: u64 = 64 << 20;
/// A project with more files and folders than this has no snapshot.
pub const ENTRIES_MAX: usize = 1_000_000;
const DEPTH_MAX: usize = 100;
const THREADS_MAX: usize = 8;
/// The kernel stamps files from a clock that ticks this coarsely at most, so a second write within a tick would not show.
const TICK: Duration = Duration::from_millis(20);
/// The same for a file system that keeps only whole seconds, or pairs of them.
const COARSE_TICK: Duration = Duration::from_secs(2);

/// What to take a snapshot of.
#[derive(Debug, Clone, Copy)]
pub struct Scan<'a> {
    /// The project's folder, with no link in its path.
    pub root: &'a Path,
    /// More to leave out, in the form of a `.gitignore` at `root`.
    pub ignored: &'a str,
    /// An earlier snapshot that this one will be compared with. What that one covers or leaves out, so does this, whatever has
    /// become of the ignore files.
    pub follows: Option<&'a Snapshot>,
    /// The most bytes of new copies.
    pub room: u64,
}

pub(crate) struct Scanner<'a> {
    store: &'a Store,
    keeps_choices: bool,
    began: Duration,
    spare_threads: AtomicUsize,
    entries: AtomicUsize,
    room: u64,
    pub new_bytes: AtomicU64,
    pub new_files: AtomicUsize,
}

type Listed = (Vec<u8>, FileType);

fn list(folder: &OwnedFd) -> io::Result<Vec<Listed>> {
    let mut listed = Vec::new();
    for entry in Dir::read_from(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_bytes();
        if ![&b"."[..], b"..", UNFINISHED.as_bytes()].contains(&name) {
            let kind = match entry.file_type() {
                FileType::Unknown => status(folder, name)
                    .map_or(FileType::Unknown, |it| FileType::from_raw_mode(it.st_mode)),
                kind => kind,
            };
            listed.push((name.into(), kind));
        }
    }
    listed.sort_unstable_by(|(a, _), (b, _): &Listed| a.cmp(b));
    Ok(listed)
}

fn status(folder: &OwnedFd, name: &[u8]) -> Result<Stat, Errno> {
    statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)
}

/// A cell keeps the place of a protected name with an empty folder or a socket that has the sticky bit. Those are not the project's.
fn is_sticky(folder: &OwnedFd, name: &[u8]) -> bool {
    status(folder, name).is_ok_and(|it| it.st_mode & 0o1000 != 0)
}

fn left_out(why: Omission) -> Option<Node> {
    Some(Node::Item(Item::LeftOut(why), None))
}

/// Something that has just been removed is simply not there. Running out of descriptors says nothing about it.
fn unreadable(error: impl Into<io::Error>) -> io::Result<Option<Node>> {
    let error = error.into();
    match Errno::from_io_error(&error) {
        Some(Errno::NOENT) => Ok(None),
        Some(Errno::MFILE | Errno::NFILE | Errno::NOMEM) => Err(error),
        _ => Ok(left_out(Omission::Unreadable)),
    }
}

impl<'a> Scanner<'a> {
    pub fn new(store: &'a Store, scan: &Scan) -> Self {
        let threads =
            std::thread::available_parallelism().map_or(1, |it| it.get().min(THREADS_MAX));
        Self {
            store,
            keeps_choices: scan.follows.is_some(),
            began: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
            spare_threads: AtomicUsize::new(threads),
            entries: AtomicUsize::new(0),
            room: scan.room,
            new_bytes: AtomicU64::new(0),
            new_files: AtomicUsize::new(0),
        }
    }

    pub fn run(&self, scan: &Scan, earlier: Option<&Snapshot>) -> io::Result<Snapshot> {
        let (top, rules) = (open_top(scan.root)?, Rules::outermost(scan.ignored));
        let listed = list(&top)?;
        Ok(Snapshot { top: self.folder((&top, listed), &[], &rules, earlier.map(|it| &it.top))? })
    }

    fn folder(
        &self,
        (folder, listed): (&OwnedFd, Vec<Listed>),
        path: &[u8],
        outer: &Rules,
        earlier: Option<&Folder>,
    ) -> io::Result<Folder> {
        if self.entries.fetch_add(listed.len(), Relaxed) + listed.len() > ENTRIES_MAX {
            return Err(io::Error::other(format!("it has over {ENTRIES_MAX} files")));
        }
        let own =
            self.ignore_file((folder, &listed), earlier).map(|text| outer.within(path, &text));
        let rules = own.as_ref().unwrap_or(outer);
        let has_same_rules = earlier.is_none_or(|it| it.rules == rules.mark);
        let look = |(name, kind): &Listed| {
            let known = earlier.and_then(|it| it.get(name));
            let is_folder = *kind == FileType::Directory;
            let whole = || {
                let mut whole = path.to_vec();
                push_name(&mut whole, name);
                whole
            };
            let is_ignored = match known.filter(|_| has_same_rules || self.keeps_choices) {
                Some(known) => matches!(known, Node::Item(Item::LeftOut(Omission::Ignored), _)),
                None => rules.ignore(&whole(), is_folder),
            };
            match () {
                () if name == b".git" => Ok(left_out(Omission::Repository)),
                () if is_ignored => Ok(left_out(Omission::Ignored)),
                () if is_folder => self.inner(folder, name, &whole(), rules, known),
                () => self.item(folder, name, known),
            }
        };
        let nodes = self.each(&listed, &look)?;
        let entries = listed
            .into_iter()
            .zip(nodes)
            .filter_map(|((name, _), node)| Some(Entry { name, node: node? }));
        // Choices that were kept from other rules must be made anew by a scan that is free to.
        let rules = if has_same_rules || !self.keeps_choices { rules.mark } else { [0; 16] };
        Ok(Folder { entries: entries.collect(), rules, mode: Some(fstat(folder)?.st_mode & 0o777) })
    }

    /// A folder's own rules. A scan that keeps earlier choices takes the earlier rules, so that a new line cannot hide a new file.
    fn ignore_file(
        &self,
        (folder, listed): (&OwnedFd, &[Listed]),
        earlier: Option<&Folder>,
    ) -> Option<Vec<u8>> {
        const NAME: &[u8] = b".gitignore";
        match earlier.filter(|_| self.keeps_choices).map(|it| it.get(NAME)) {
            Some(None) => None,
            Some(Some(Node::Item(Item::File { content, .. }, _))) => {
                self.store.content(content).ok()
            }
            // A file that cannot be read ignores nothing, as in git.
            _ => listed.iter().any(|(name, _)| name == NAME).then(|| read(folder, NAME, 0).ok())?,
        }
    }

    /// Looks at each of `listed`. Whenever a thread is spare and it is worth one, that takes half of the rest.
    fn each(
        &self,
        listed: &[Listed],
        look: &(impl Fn(&Listed) -> io::Result<Option<Node>> + Sync),
    ) -> io::Result<Vec<Option<Node>>> {
        let mut nodes = Vec::with_capacity(listed.len());
        let mut folders_left =
            listed.iter().filter(|(_, kind)| *kind == FileType::Directory).count();
        for (at, entry) in listed.iter().enumerate() {
            let rest = &listed[at..];
            if (folders_left > 3 || rest.len() > 512)
                && self.spare_threads.fetch_update(Relaxed, Relaxed, |it| it.checked_sub(1)).is_ok()
            {
                let (ours, theirs) = rest.split_at(rest.len() / 2);
                let (ours, theirs) = std::thread::scope(|scope| {
                    let theirs = std::thread::Builder::new().spawn_scoped(scope, || {
                        let found = self.each(theirs, look);
                        self.spare_threads.fetch_add(1, Relaxed);
                        found
                    });
                    (
                        self.each(ours, look),
                        theirs.and_then(|it| {
                            it.join().map_err(|_| io::Error::other("a scan failed"))?
                        }),
                    )
                });
                nodes.extend(ours?.into_iter().chain(theirs?));
                break;
            }
            folders_left -= usize::from(entry.1 == FileType::Directory);
            nodes.push(look(entry)?);
        }
        Ok(nodes)
    }

    fn inner(
        &self,
        parent: &OwnedFd,
        name: &[u8],
        path: &[u8],
        rules: &Rules,
        known: Option<&Node>,
    ) -> io::Result<Option<Node>> {
        if path.iter().filter(|byte| **byte == b'/').count() >= DEPTH_MAX {
            return Ok(left_out(Omission::Unreadable));
        }
        let (folder, listed) =
            match open_folder(parent, name).and_then(|it| list(&it).map(|listed| (it, listed))) {
                Ok(opened) => opened,
                Err(error) => return unreadable(error),
            };
        if listed.is_empty() && is_sticky(parent, name) {
            return Ok(None);
        }
        let earlier = if let Some(Node::Folder(earlier)) = known { Some(earlier) } else { None };
        // Build tools mark their caches in this way, as cargo does `target`.
        if earlier.is_none() && listed.iter().any(|(name, _)| name == b"CACHEDIR.TAG") {
            return Ok(left_out(Omission::Ignored));
        }
        self.folder((&folder, listed), path, rules, earlier).map(|it| Some(Node::Folder(it)))
    }

    // The widths of these fields differ from one architecture to another.
    #[allow(clippy::unnecessary_cast)]
    fn item(
        &self,
        folder: &OwnedFd,
        name: &[u8],
        known: Option<&Node>,
    ) -> io::Result<Option<Node>> {
        let found = match status(folder, name) {
            Ok(found) => found,
            Err(error) => return unreadable(error),
        };
        let stamp = Stamp {
            inode: found.st_ino as u64,
            changed_seconds: found.st_ctime as i64,
            changed_nanoseconds: found.st_ctime_nsec as u32,
        };
        if let Some(known @ Node::Item(_, Some(earlier))) = known
            && *earlier == stamp
        {
            return Ok(Some(known.clone()));
        }
        let bytes = found.st_size as u64;
        let item = match FileType::from_raw_mode(found.st_mode) {
            FileType::Symlink => readlinkat(folder, name, Vec::new())
                .map(|it| Item::Link(it.into_bytes()))
                .map_err(Into::into),
            FileType::RegularFile if bytes > FILE_BYTES_MAX => {
                let modified =
                    i128::from(found.st_mtime) * 1_000_000_000 + i128::from(found.st_mtime_nsec);
                Ok(Item::LeftOut(Omission::TooLarge { bytes, modified }))
            }
            FileType::RegularFile => match read(folder, name, bytes) {
                Ok(bytes) => Ok(Item::File {
                    content: self.keep(&bytes)?,
                    bytes: bytes.len() as u64,
                    mode: found.st_mode & 0o777,
                }),
                Err(error) => Err(error),
            },
            FileType::Socket if is_sticky(folder, name) => return Ok(None),
            _ => return Ok(left_out(Omission::Unreadable)),
        };
        let changed = Duration::new(stamp.changed_seconds.max(0) as u64, stamp.changed_nanoseconds);
        let is_settled =
            changed + if stamp.changed_nanoseconds == 0 { COARSE_TICK } else { TICK } < self.began;
        item.map_or_else(unreadable, |item| Ok(Some(Node::Item(item, is_settled.then_some(stamp)))))
    }

    fn keep(&self, bytes: &[u8]) -> io::Result<[u8; 32]> {
        let content = *blake3::hash(bytes).as_bytes();
        if !self.store.has(&content, bytes.len() as u64) {
            if self.new_bytes.fetch_add(bytes.len() as u64, Relaxed) + bytes.len() as u64
                > self.room
            {
                return Err(io::Error::other("its new files are more than the room for snapshots"));
            }
            self.store.put(&content, bytes, self.new_files.fetch_add(1, Relaxed))?;
        }
        Ok(content)
    }
}

pub(crate) fn read(folder: &OwnedFd, name: &[u8], expected_bytes: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(expected_bytes as usize + 1);
    open_file(folder, name)?.take(FILE_BYTES_MAX + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > FILE_BYTES_MAX {
        Err(io::ErrorKind::FileTooLarge.into())
    } else {
        Ok(bytes)
    }
}
