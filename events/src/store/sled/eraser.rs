//! The thread that rewrites sealed files without some of their content.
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
use super::sealed::{self, Footer, SealedFile};
use crate::store::Detail;
use crate::{Position, Result};

/// One call of [`Store::erase`](crate::store::Store::erase).
pub struct Erasure {
    pub positions: Vec<Position>,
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
            for Erasure { positions, reply } in queue {
                let _ = reply.send(erase(&own_home, &catalog, positions));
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
        .and_then(|()| catalog.replace(footer, new, || std::fs::rename(&draft, &path)))
        .map_err(failed("rewrite", &path))
        .inspect_err(|_| files::discard(&draft))
}

/// The volume without the content at `positions`, or `None` if it has none there.
///
/// Each frame is checked as it is read, so a rewrite never gives damage a fresh checksum.
fn stripped(home: &Home, old: &SealedFile, positions: &[Position]) -> Result<Option<Image>> {
    let Footer { first, epoch, .. } = old.footer;
    let (image, mut changed) = (Image::new(home.sealed(first), first), false);
    let mut rest = old.positions();
    while !rest.is_empty() {
        let mut page = Page::new(rest.clone(), Detail::WithContent);
        page.fill(old)?;
        for (position, entry) in rest.clone().zip(&mut page.entries) {
            changed |= positions.binary_search(&position).is_ok() && entry.content.take().is_some();
        }
        let frames =
            frame::pack(rest.start, &page.entries).ok_or_else(|| old.damaged(rest.start))?;
        let frames = bytes::Bytes::from(frames);
        image.push(epoch, &frames, vec![frames.clone()]);
        rest.start += page.entries.len() as u64;
    }
    Ok(changed.then_some(image))
}
