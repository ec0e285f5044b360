//! What readers see: which volume holds each durable position.

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use super::files::Home;
use super::image::Image;
use super::page::{Page, Source};
use super::sealed::{Footer, SealedFile};
use crate::store::{Detail, Entry, Pruned, pruned_away};
use crate::{Position, Result};

const OPEN_FILES_MAX: usize = 32;

#[derive(Clone)]
pub enum Volume {
    Sealed(Footer),
    InMemory(Arc<Image>),
}

impl Volume {
    fn positions(&self) -> Range<Position> {
        match self {
            Self::Sealed(footer) => footer.positions(),
            Self::InMemory(image) => image.positions(),
        }
    }

    fn footer(&self) -> Option<Footer> {
        if let Self::Sealed(footer) = self { Some(*footer) } else { None }
    }

    fn bytes(&self) -> u64 {
        match self {
            Self::Sealed(footer) => footer.file_bytes(),
            Self::InMemory(image) => image.frames_bytes(),
        }
    }
}

/// Shared by the readers, the writer, the sealer and the eraser. No lock that a commit needs is held during I/O.
pub struct Catalog {
    home: Home,
    /// Each volume under its first position, in order.
    volumes: RwLock<Vec<(Position, Volume)>>,
    /// A volume's index picks its slot, so the newest ones never displace each other.
    open_files: [Mutex<Option<Arc<SealedFile>>>; OPEN_FILES_MAX],
    /// Keeps a file from being replaced between a reader's look at its footer and its open.
    names: RwLock<()>,
    pruned: Mutex<Option<Pruned>>,
    head: AtomicU64,
    bytes: AtomicU64,
}

impl Catalog {
    pub fn new(home: Home, volumes: Vec<Volume>, pruned: Option<Pruned>) -> Self {
        Self {
            home,
            pruned: Mutex::new(pruned),
            head: volumes.last().map_or(0, |last| last.positions().end - 1).into(),
            bytes: volumes.iter().map(Volume::bytes).sum::<u64>().into(),
            volumes: RwLock::new(
                volumes.into_iter().map(|it| (it.positions().start, it)).collect(),
            ),
            open_files: Default::default(),
            names: RwLock::default(),
        }
    }

    pub fn head(&self) -> Position {
        self.head.load(Ordering::Acquire)
    }

    pub fn bytes(&self) -> u64 {
        self.bytes.load(Ordering::Relaxed)
    }

    pub fn pruned(&self) -> Option<Pruned> {
        *self.pruned.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn note_pruned(&self, pruned: Pruned) {
        *self.pruned.lock().unwrap_or_else(PoisonError::into_inner) = Some(pruned);
    }

    /// Adds the next volume.
    pub fn begin(&self, image: Arc<Image>) {
        let volume = (image.positions().start, Volume::InMemory(image));
        self.volumes.write().unwrap_or_else(PoisonError::into_inner).push(volume);
    }

    /// Shows readers everything up to `head`, which the newest volume already holds.
    pub fn advance(&self, head: Position, added_bytes: u64) {
        self.bytes.fetch_add(added_bytes, Ordering::Relaxed);
        self.head.store(head, Ordering::Release);
    }

    /// Sends readers of a volume to its sealed file from now on.
    pub fn mark_sealed(&self, footer: Footer) {
        let mut volumes = self.volumes.write().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, volume)) = volumes.iter_mut().rfind(|(first, _)| *first == footer.first) {
            *volume = Volume::Sealed(footer);
        }
    }

    pub fn read(&self, from: Position, limit: usize, detail: Detail) -> Result<Vec<Entry>> {
        let end = if from == 0 { 0 } else { from.saturating_add(limit as u64) };
        let mut page = Page::new(from..end.min(self.head() + 1), detail);
        let mut has_failed = false;
        while let Some(position) = page.next_position() {
            if let Err(error) = self.source(position).and_then(|source| page.fill(&*source)) {
                if std::mem::replace(&mut has_failed, true) {
                    return Err(error.at_event(position));
                }
                // A sound file may have been put in the place of the one that is open.
                self.close_files();
            }
        }
        Ok(page.entries)
    }

    /// Whether some volume has the event at `position`.
    pub fn holds(&self, position: Position) -> bool {
        self.volume(position).is_ok()
    }

    /// The footer of the volume that holds `position`, if it is sealed.
    pub fn footer(&self, position: Position) -> Option<Footer> {
        self.volume(position).ok()?.1.footer()
    }

    /// The sealed volumes that begin no later than `position`.
    pub fn footers_through(&self, position: Position) -> Vec<Footer> {
        let volumes = self.volumes.read().unwrap_or_else(PoisonError::into_inner);
        let begun = volumes.iter().take_while(|(first, _)| *first <= position);
        begun.filter_map(|(_, volume)| volume.footer()).collect()
    }

    /// Lets `swap` take a sealed file away, and sends readers to the files in `new`, which hold a part of it.
    pub fn replace(
        &self,
        old: Footer,
        new: &[Footer],
        swap: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        let _alone = self.names.write().unwrap_or_else(PoisonError::into_inner);
        swap()?;
        {
            let mut volumes = self.volumes.write().unwrap_or_else(PoisonError::into_inner);
            let index = volumes.partition_point(|(first, _)| *first < old.first);
            volumes.splice(index..=index, new.iter().map(|it| (it.first, Volume::Sealed(*it))));
        }
        // A file that is still open would keep its blocks.
        self.close_files();
        self.bytes.fetch_add(new.iter().map(Footer::entries_bytes).sum(), Ordering::Relaxed);
        self.bytes.fetch_sub(old.entries_bytes(), Ordering::Relaxed);
        Ok(())
    }

    fn close_files(&self) {
        for slot in &self.open_files {
            let _closed_once_unlocked = slot.lock().unwrap_or_else(PoisonError::into_inner).take();
        }
    }

    /// The volume that holds `position`, which is not past the head, and its index.
    fn volume(&self, position: Position) -> Result<(usize, Volume)> {
        let volumes = self.volumes.read().unwrap_or_else(PoisonError::into_inner);
        let index = volumes.partition_point(|(first, _)| *first <= position).checked_sub(1);
        let index = index.filter(|index| volumes[*index].1.positions().contains(&position));
        index.map(|index| (index, volumes[index].1.clone())).ok_or_else(|| pruned_away(position))
    }

    fn source(&self, position: Position) -> Result<Arc<dyn Source>> {
        // The newest events are read without waiting for any rename.
        if let (_, Volume::InMemory(image)) = self.volume(position)? {
            return Ok(image);
        }
        let _steady = self.names.read().unwrap_or_else(PoisonError::into_inner);
        match self.volume(position)? {
            (_, Volume::InMemory(image)) => Ok(image),
            (index, Volume::Sealed(footer)) => Ok(self.file(index, footer)?),
        }
    }

    fn file(&self, index: usize, footer: Footer) -> Result<Arc<SealedFile>> {
        let slot = &self.open_files[index % OPEN_FILES_MAX];
        let slot = || slot.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(file) = slot().as_ref().filter(|file| file.footer == footer) {
            return Ok(file.clone());
        }
        let file = Arc::new(SealedFile::reopen(&self.home, footer)?);
        *slot() = Some(file.clone());
        Ok(file)
    }
}
