//! The thread that commits, and the handle to it.

use std::fs::File;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use futures_channel::oneshot;
use futures_util::FutureExt;
use futures_util::future::{self, BoxFuture};

use super::active::Active;
use super::catalog::Catalog;
use super::eraser::{Erasure, Removal};
use super::files::{Home, failed};
use super::frame;
use super::head::{HeadFile, Mark};
use super::head_syncer::HeadSyncer;
use super::image::Image;
use super::page::Source;
use super::place::Held;
use super::sealed::OFFSET_BYTES;
use super::sealer::Sealer;
use super::witness;
use crate::store::{AppendError, Batch};
use crate::{Error, Position, Result};

/// Each commit costs some hundreds of bytes in sled's memory however small it is, so their number is bounded too.
const VOLUME_COMMITS_MAX: u32 = 4_096;

/// How often an idle writer checks that its files are in place, so that it can say so before it is given work.
const IDLE_CHECK_INTERVAL: Duration = Duration::from_secs(1);

enum Request {
    Claim(u64, Sender<Result<u64>>),
    Append(Batch, oneshot::Sender<Result<(), AppendError>>),
    Erase(Erasure),
    Skip(Position, Sender<Result<()>>),
    Stop,
}

/// The handle. Its queue is short because a writer has one append in flight at most.
pub struct Writer {
    requests: Sender<Request>,
    thread: Mutex<Option<JoinHandle<Result<()>>>>,
    failure: Arc<OnceLock<Error>>,
}

impl Writer {
    pub fn start(
        home: Home,
        head: HeadFile,
        catalog: Arc<Catalog>,
        volume_bytes: u64,
    ) -> Result<Self> {
        let (requests, queue) = mpsc::channel();
        let (log, failure) = (home.log(), Arc::<OnceLock<Error>>::default());
        let log = Held::new(File::open(&log).map_err(failed("open", &log))?, &log)?;
        let sealer = Sealer::start(home.clone(), head.mark().log, catalog.clone())?;
        let (sync, kept) = (head.sync_from_afar()?, Arc::clone(&failure));
        let head_syncer = HeadSyncer::start(move || drop(sync().map_err(|it| fail(&kept, it))))
            .map_err(failed("start a thread for", home.root()))?;
        let state = State {
            home: home.clone(),
            log,
            head,
            head_syncer,
            catalog,
            sealer,
            volume_bytes,
            volume: None,
            failure: Arc::clone(&failure),
        };
        let thread = thread::Builder::new()
            .name("checkrein-store".into())
            .spawn(move || state.run(queue))
            .map_err(failed("start a thread for", home.root()))?;
        Ok(Self { requests, thread: Mutex::new(Some(thread)), failure })
    }

    /// Fails once the thread takes no more writes.
    pub fn check(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    pub fn claim(&self, floor: u64) -> Result<u64> {
        let (reply, answer) = mpsc::channel();
        let _ = self.requests.send(Request::Claim(floor, reply));
        answer.recv().unwrap_or_else(|_| Err(closed()))
    }

    pub fn append(&self, batch: Batch) -> BoxFuture<'static, Result<(), AppendError>> {
        let (reply, answer) = oneshot::channel();
        if self.requests.send(Request::Append(batch, reply)).is_err() {
            return future::ready(Err(AppendError::NotWritten(closed().to_string()))).boxed();
        }
        let unanswered = |_| Err(AppendError::Indeterminate(closed().to_string()));
        answer.map(move |answer| answer.unwrap_or_else(unanswered)).boxed()
    }

    pub fn skip_to(&self, last: Position) -> Result<()> {
        let (reply, answer) = mpsc::channel();
        let _ = self.requests.send(Request::Skip(last, reply));
        answer.recv().unwrap_or_else(|_| Err(closed()))
    }

    pub fn remove(&self, removal: Removal) -> BoxFuture<'static, Result<()>> {
        let (reply, answer) = oneshot::channel();
        let _ = self.requests.send(Request::Erase(Erasure { removal, reply }));
        answer.map(|answer| answer.unwrap_or_else(|_| Err(closed()))).boxed()
    }

    pub fn stop(&self) -> Result<()> {
        let _ = self.requests.send(Request::Stop);
        let thread = self.thread.lock().unwrap_or_else(PoisonError::into_inner).take();
        thread.map_or(Ok(()), |thread| thread.join().unwrap_or_else(|_| Err(closed())))
    }
}

fn closed() -> Error {
    Error::unavailable("store_closed", "the store's writer has stopped", "Open the store again.")
}

struct Volume {
    active: Active,
    image: Arc<Image>,
    commits: u32,
}

struct State {
    home: Home,
    /// The directory of the volumes.
    log: Held,
    head: HeadFile,
    head_syncer: HeadSyncer,
    catalog: Arc<Catalog>,
    sealer: Sealer,
    volume_bytes: u64,
    volume: Option<Volume>,
    /// After a failed sync the kernel may have dropped the pages, so a later one that succeeds would prove nothing.
    failure: Arc<OnceLock<Error>>,
}

impl State {
    fn run(mut self, requests: Receiver<Request>) -> Result<()> {
        loop {
            match requests.recv_timeout(IDLE_CHECK_INTERVAL) {
                Ok(Request::Claim(floor, reply)) => drop(reply.send(self.claim(floor))),
                Ok(Request::Append(batch, reply)) => drop(reply.send(self.append(&batch))),
                Ok(Request::Erase(erasure)) => self.erase(erasure),
                Ok(Request::Skip(last, reply)) => drop(reply.send(self.skip_to(last))),
                Ok(Request::Stop) | Err(RecvTimeoutError::Disconnected) => break,
                // A failure is kept for the next request.
                Err(RecvTimeoutError::Timeout) => drop(self.check_writable()),
            }
        }
        // Whatever has taken the log's place is not ours to seal a volume into.
        let in_place = self.check_in_place();
        if in_place.is_ok() {
            self.retire_volume();
        }
        drop(self.head_syncer);
        let synced = self.head.sync();
        in_place.and(self.sealer.stop()).and(synced)
    }

    fn check_in_place(&mut self) -> Result<()> {
        self.log.check_at(&self.home.log())?;
        self.head.check_in_place()?;
        self.volume.as_mut().map_or(Ok(()), |volume| volume.active.check_in_place())
    }

    fn check_writable(&mut self) -> Result<()> {
        match self.failure.get() {
            Some(failure) => Err(failure.clone()),
            None => self.check_in_place().map_err(|error| self.fail(error)),
        }
    }

    fn claim(&mut self, floor: u64) -> Result<u64> {
        let mut mark = self.head.mark();
        mark.epoch = mark.epoch.max(floor).saturating_add(1);
        let claimed = self.head.write(mark).and_then(|()| self.head.sync());
        claimed.map(|()| mark.epoch).map_err(|error| self.fail(error))
    }

    fn append(&mut self, batch: &Batch) -> Result<(), AppendError> {
        let mark = self.head.mark();
        if batch.epoch != mark.epoch {
            return Err(AppendError::Fenced);
        }
        self.check_writable().map_err(|error| AppendError::NotWritten(error.to_string()))?;
        if batch.after != mark.position {
            return Err(AppendError::Conflict { head: mark.position });
        }
        let Some(last) = batch.entries.last() else { return Ok(()) };
        let frames = frame::pack(mark.position + 1, &batch.entries)
            .ok_or_else(|| AppendError::NotWritten("an entry is 4 GiB or larger".into()))?;
        let end = mark.at(mark.position + batch.entries.len() as u64, &last.record);

        let volume = self.volume.take().map_or_else(|| self.begin_volume(), Ok);
        let mut volume =
            volume.map_err(|error| AppendError::NotWritten(self.fail(error).to_string()))?;
        let committed = self.commit(&mut volume, &frames, end);
        let full = volume.image.frames_bytes() >= self.volume_bytes
            || volume.commits >= VOLUME_COMMITS_MAX;
        self.volume = Some(volume);
        if full {
            self.retire_volume();
        }
        committed.map_err(|error| AppendError::Indeterminate(self.fail(error).to_string()))
    }

    fn commit(&mut self, volume: &mut Volume, frames: &[u8], end: Mark) -> Result<()> {
        let before = self.head.mark().position;
        let (count, witness) = (end.position - before, witness::encode(end.log, before));
        let pieces = volume.active.commit(end.epoch, frames, &witness)?;
        // Only now, or a crash could leave a head that points past the log.
        self.head.write(end)?;
        self.head_syncer.note_write();
        volume.image.push(end.epoch, frames, pieces);
        volume.commits += 1;
        self.catalog.advance(end.position, frames.len() as u64 + count * OFFSET_BYTES);
        Ok(())
    }

    /// sled leaves removed bytes on disk, so a volume is sealed before anything is erased from it.
    fn erase(&mut self, mut erasure: Erasure) {
        if let Err(error) = self.check_writable() {
            return drop(erasure.reply.send(Err(error)));
        }
        let written = 1..=self.head.mark().position;
        let active = self.volume.as_ref().map_or(0..0, |volume| volume.image.positions());
        let reaches_active = match &mut erasure.removal {
            Removal::Content(positions) => {
                positions.retain(|position| written.contains(position));
                positions.iter().any(|position| active.contains(position))
            }
            Removal::Entries(file) => active.start <= file.pruned.through,
        };
        if reaches_active {
            self.retire_volume();
        }
        self.sealer.erase(erasure);
    }

    /// A volume's positions are consecutive, so the next entry begins a new one.
    fn skip_to(&mut self, last: Position) -> Result<()> {
        self.check_writable()?;
        self.retire_volume();
        self.head.write(self.head.mark().at(last, &[]))?;
        self.catalog.advance(last, 0);
        Ok(())
    }

    fn begin_volume(&self) -> Result<Volume> {
        let first = self.head.mark().position + 1;
        let mut active = self.sealer.take_spare()?;
        active.install(self.home.active(first))?;
        let image = Arc::new(Image::new(self.home.active(first), first));
        self.catalog.begin(image.clone());
        Ok(Volume { active, image, commits: 0 })
    }

    fn retire_volume(&mut self) {
        if let Some(Volume { active, image, .. }) = self.volume.take() {
            self.sealer.seal(active, image);
        }
    }

    fn fail(&self, error: Error) -> Error {
        fail(&self.failure, error)
    }
}

fn fail(failure: &OnceLock<Error>, error: Error) -> Error {
    tracing::error!(%error, "the store takes no more writes");
    failure.get_or_init(|| error.clone());
    error
}
