//! Opening a home: check everything first, and only then tidy up after a crash.

use std::path::{Path, PathBuf};

use super::active::data_file;
use super::catalog::Volume;
use super::crashed;
use super::files::{self, Home, Listing, damaged_at, failed};
use super::head::{HeadFile, Mark};
use super::page::{self, Source};
use super::pruned::PrunedFile;
use super::sealed::{self, Footer, SealedFile};
use crate::event::Span;
use crate::store::damaged;
use crate::{Position, Result};

/// How much of the log's end is read in full. Damage before that is found by the read that meets it.
const VERIFIED_BYTES: u64 = 32 << 20;

/// The head file and the volumes of a sound log, all of them sealed.
pub fn recover(home: &Home, pruned: Option<&PrunedFile>) -> Result<(HeadFile, Vec<Footer>)> {
    let mut head = open_head(home)?;
    let mut listing = home.list()?;
    let (found, mark) = survey(home, &mut listing, head.mark(), pruned)?;
    verify_newest(home, &listing, &found)?;

    listing.scratch.iter().for_each(|path| files::discard(path));
    let seal = |volume| match volume {
        Volume::Sealed(footer) => Ok(footer),
        Volume::InMemory(image) => sealed::seal(home, mark.log, &image),
    };
    let volumes = found.into_iter().map(seal).collect::<Result<_>>()?;
    if !listing.active.is_empty() {
        // The crash may have come between a sealed file's rename and the sync that makes it last.
        files::sync(&home.log())?;
        listing.active.iter().for_each(|&first| files::discard(&home.active(first)));
    }
    if mark != head.mark() {
        head.write(mark)?;
        head.sync()?;
    }
    Ok((head, volumes))
}

/// The volumes of a sound log as they are, with nothing in the home changed.
pub fn inspect(home: &Home, pruned: Option<&PrunedFile>) -> Result<Vec<Volume>> {
    let head = Mark::read(home)?;
    let mut listing =
        if head.is_unused() && !home.log().exists() { Listing::default() } else { home.list()? };
    let (found, _) = survey(home, &mut listing, head, pruned)?;
    verify_newest(home, &listing, &found).map(|()| found)
}

/// A new log gets its head first, so an unused head with no log is a creation that was cut short.
fn open_head(home: &Home) -> Result<HeadFile> {
    let exists = |path: &Path| match path.symlink_metadata() {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(false),
        other => other.map(|_| true).map_err(failed("find", path)),
    };
    let has_log = exists(&home.log())?;
    if !has_log && !exists(&home.head())? {
        HeadFile::create(home)?;
    }
    let head = HeadFile::open(home)?;
    if head.mark().is_unused() {
        files::create_directory(&home.log())?;
        files::sync(home.root())?;
    }
    Ok(head)
}

/// Checks that the volumes follow one another and reach the head and every witness, and returns them with the mark of
/// their true end.
fn survey(
    home: &Home,
    listing: &mut Listing,
    head: Mark,
    pruned: Option<&PrunedFile>,
) -> Result<(Vec<Volume>, Mark)> {
    let dropped = pruned.map_or(&[][..], |it| &it.dropped);
    let (mut found, mut progress) =
        (Vec::new(), Progress { home, dropped, head, end: head, next: 1, last: None });
    let mut known_end = head.position;
    for &first in listing.sealed.union(&listing.active) {
        // A pruning that was cut short may have written a piece of the volume before, which is still whole.
        let follows_dropped = Span::holding(dropped, first.saturating_sub(1)).is_some();
        if first < progress.next && follows_dropped && !listing.active.contains(&first) {
            listing.scratch.push(home.sealed(first));
        } else if listing.sealed.contains(&first) {
            let (path, file) = (home.sealed(first), SealedFile::open(home, first)?);
            if file.footer.log != head.log {
                let head = home.head();
                return Err(damaged_at(
                    &path,
                    format_args!("and {} belong to different logs", head.display()),
                ));
            }
            progress.follow(path, &file, file.footer.epoch)?;
            found.push(Volume::Sealed(file.footer));
        } else {
            let path = data_file(&home.active(first));
            progress.check_start(&path, first)?;
            let image = crashed::read(home, first)?;
            page::verify(&image)?;
            progress.follow(path, &image, image.epoch())?;
            known_end = known_end.max(crashed::witnessed(home, head.log, first)?);
            if !image.positions().is_empty() {
                found.push(Volume::InMemory(image.into()));
            }
        }
    }
    progress.check_reaches(known_end).map(|()| (found, progress.end))
}

/// A walk along the volumes, from the oldest.
struct Progress<'a> {
    home: &'a Home,
    dropped: &'a [Span],
    head: Mark,
    end: Mark,
    next: Position,
    last: Option<PathBuf>,
}

impl Progress<'_> {
    fn check_start(&self, path: &Path, first: Position) -> Result<()> {
        match first.cmp(&self.next) {
            std::cmp::Ordering::Equal => Ok(()),
            std::cmp::Ordering::Less => Err(damaged_at(path, "overlaps the volume before it")),
            std::cmp::Ordering::Greater => {
                let absent = Span { first: self.next, last: first - 1 };
                absent.without(self.dropped).first().map_or(Ok(()), |lost| Err(self.lost(*lost)))
            }
        }
    }

    fn follow(&mut self, path: PathBuf, volume: &dyn Source, epoch: u64) -> Result<()> {
        let (head, positions) = (self.head, volume.positions());
        self.check_start(&path, positions.start)?;
        // A claim is synced before anything is written under it, so the head's epoch never lags.
        if epoch > head.epoch {
            let what = format!("was rolled back: it is older than {}", path.display());
            return Err(damaged_at(&self.home.head(), what));
        }
        let mark_at = |at| page::record(volume, at).map(|record| head.at(at, &record));
        if positions.contains(&head.position) && mark_at(head.position)? != head {
            let what = format!("has another event {} than the one acknowledged", head.position);
            return Err(damaged_at(&path, what));
        }
        if let Some(last) = positions.clone().next_back().filter(|&last| last > head.position) {
            self.end = mark_at(last)?;
        }
        (self.next, self.last) = (positions.end, Some(path));
        Ok(())
    }

    fn check_reaches(&self, position: Position) -> Result<()> {
        if self.next <= position {
            Err(self.lost(Span { first: self.next, last: position }))
        } else {
            Ok(())
        }
    }

    fn lost(&self, Span { first, last: through }: Span) -> crate::Error {
        let missing = self.home.sealed(first);
        let or_short = self.last.as_ref().map_or_else(String::new, |last| {
            format!("{} was cut short, altered or rolled back, or ", last.display())
        });
        damaged(format_args!(
            "events {first} to {through} are gone: {or_short}{} is missing",
            missing.display()
        ))
    }
}

/// Reads the newest sealed files in full, and any whose twin in sled is about to be removed.
fn verify_newest(home: &Home, listing: &Listing, found: &[Volume]) -> Result<()> {
    let mut bytes = 0;
    for volume in found.iter().rev() {
        let Volume::Sealed(footer) = volume else { continue };
        if bytes < VERIFIED_BYTES || listing.active.contains(&footer.first) {
            page::verify(&SealedFile::reopen(home, *footer)?)?;
            bytes += footer.file_bytes();
        }
    }
    Ok(())
}
