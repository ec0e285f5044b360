//! The thread that rewrites sealed files without some of their content, or some of their entries.
//!
//! It is not the sealer's thread, because commits wait for the sealer's spare volumes and an erasure can be long.

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};

use futures_channel::oneshot;

use super::catalog::Catalog;
use super::files::{self, Home, failed};
use super::frame;
use super::image::Image;
use super::page::{Page, Source};
use super::pruned::PrunedFile;
use super::sealed::{self, Footer, SealedFile};
use crate::event::Span;
use crate::store::{Detail, Entry};
use crate::{Position, Result};

/// What is to go.
pub enum Removal {
    Content(Vec<Position>),
    Entries(PrunedFile),
}

/// One call of [`Store::erase`](crate::store::Store::erase) or [`Store::prune`](crate::store::Store::prune).
pub struct Erasure {
    pub removal: Removal,
    pub reply: oneshot::Sender<Result<()>>,
}

/// Erasures are done one at a time, so no rewrite can bring back what another removed.
pub struct Eraser {
    erasures: Sender<Erasure>,
    thread: JoinHandle<()>,
}

impl Eraser {
    pub fn start(home: Home, catalog: Arc<Catalog>) -> Result<Self> {
        let ((erasures, queue), own_home) = (mpsc::channel(), home.clone());
        let run = move || {
            for Erasure { removal, reply } in queue {
                let _ = reply.send(match removal {
                    Removal::Content(positions) => erase(&own_home, &catalog, positions),
                    Removal::Entries(file) => prune(&own_home, &catalog, &file),
                });
            }
        };
        let thread = thread::Builder::new().name("checkrein-eraser".into()).spawn(run);
        Ok(Self { erasures, thread: thread.map_err(failed("start a thread for", home.root()))? })
    }

    /// Every position must be in a sealed volume by now.
    pub fn erase(&self, erasure: Erasure) {
        let _ = self.erasures.send(erasure);
    }

    /// Waits for the erasures already given, since no file may change once the home is unlocked.
    pub fn stop(self) {
        drop(self.erasures);
        let _ = self.thread.join();
    }
}

fn erase(home: &Home, catalog: &Catalog, mut positions: Vec<Position>) -> Result<()> {
    positions.retain(|position| catalog.holds(*position));
    positions.sort_unstable();
    let (mut rest, mut outcome) = (&positions[..], Ok(()));
    while let Some(&next) = rest.first() {
        let unsealed = || failed("erase from", &home.log())(format!("event {next} is not sealed"));
        let footer = catalog.footer(next).ok_or_else(unsealed)?;
        let within;
        (within, rest) = rest.split_at(rest.partition_point(|at| *at < footer.positions().end));
        // Sealing only tries to remove the sled directory, which has the same bytes.
        files::remove_directory(&home.active(footer.first))?;
        // One damaged volume must not keep content in the others.
        let rewritten = rewrite(home, catalog, footer, within);
        outcome = outcome.and(rewritten.map_err(|error| error.at_event(next)));
    }
    // Even if nothing changed: an attempt that was cut short may have left its renames unsynced.
    outcome.and(files::sync(&home.log()))
}

fn rewrite(home: &Home, catalog: &Catalog, footer: Footer, positions: &[Position]) -> Result<()> {
    // Held to the end, so that its blocks are not freed while readers wait for the rename.
    let old = SealedFile::reopen(home, footer)?;
    let Some(image) = stripped(home, &old, positions)? else { return Ok(()) };
    let (draft, path) = (home.scratch()?, home.sealed(footer.first));
    let new = sealed::footer_of(footer.log, &image);
    files::write_synced(&draft, |file| sealed::write(file, new, &image))
        .and_then(|()| catalog.replace(footer, &[new], || std::fs::rename(&draft, &path)))
        .map_err(failed("rewrite", &path))
        .inspect_err(|_| files::discard(&draft))
}

/// The volume without the content at `positions`, or `None` if it has none there.
fn stripped(home: &Home, old: &SealedFile, positions: &[Position]) -> Result<Option<Image>> {
    let mut changed = false;
    let image = copied(home, old, old.positions(), |position, entry| {
        changed |= positions.binary_search(&position).is_ok() && entry.content.take().is_some();
    })?;
    Ok(changed.then_some(image))
}

/// Takes effect with its first rename. From then on an open passes over whatever a crash has left of the rest.
fn prune(home: &Home, catalog: &Catalog, file: &PrunedFile) -> Result<()> {
    file.write(home)?;
    catalog.note_pruned(file.pruned);
    // A salvage tells that a summary took effect by the absence of the last event that it drops, so that goes first.
    for footer in catalog.footers_through(file.pruned.through).into_iter().rev() {
        let whole = Span { first: footer.first, last: footer.positions().end - 1 };
        let kept = whole.without(&file.dropped);
        if kept != [whole] {
            files::remove_directory(&home.active(footer.first))?;
            split(home, catalog, footer, &kept)?;
        }
    }
    files::sync(&home.log())
}

/// Puts one volume for each of `kept` in the place of `footer`'s. The old file goes last, so nothing kept is ever absent.
fn split(home: &Home, catalog: &Catalog, footer: Footer, kept: &[Span]) -> Result<()> {
    let (path, mut pieces, mut in_its_place) = (home.sealed(footer.first), Vec::new(), None);
    for span in kept {
        let old = SealedFile::reopen(home, footer)?;
        let image = copied(home, &old, span.first..span.last + 1, |_, _| {})?;
        if span.first > footer.first {
            pieces.push(sealed::seal(home, footer.log, &image)?);
            continue;
        }
        let (draft, new) = (home.scratch()?, sealed::footer_of(footer.log, &image));
        files::write_synced(&draft, |file| sealed::write(file, new, &image))
            .map_err(failed("rewrite", &path))?;
        pieces.push(new);
        in_its_place = Some(draft);
    }
    let swap = || {
        in_its_place
            .map_or_else(|| std::fs::remove_file(&path), |draft| std::fs::rename(draft, &path))
    };
    catalog.replace(footer, &pieces, swap).map_err(failed("prune", &path))
}

/// The entries of `old` at the positions `rest`, each as `edit` leaves it.
///
/// Each frame is checked as it is read, so a rewrite never gives damage a fresh checksum.
fn copied(
    home: &Home,
    old: &SealedFile,
    mut rest: std::ops::Range<Position>,
    mut edit: impl FnMut(Position, &mut Entry),
) -> Result<Image> {
    let (image, epoch) = (Image::new(home.sealed(rest.start), rest.start), old.footer.epoch);
    while !rest.is_empty() {
        let mut page = Page::new(rest.clone(), Detail::WithContent);
        page.fill(old)?;
        rest.clone().zip(&mut page.entries).for_each(|(position, entry)| edit(position, entry));
        let frames =
            frame::pack(rest.start, &page.entries).ok_or_else(|| old.damaged(rest.start))?;
        let frames = bytes::Bytes::from(frames);
        image.push(epoch, &frames, vec![frames.clone()]);
        rest.start += page.entries.len() as u64;
    }
    Ok(image)
}
