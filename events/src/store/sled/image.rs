//! The frames of an unsealed volume, in memory.

use std::io::{self, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use bytes::Bytes;

use super::files::damaged_at;
use super::frame;
use super::page::Source;
use crate::{Error, Position, Result};

/// It only grows, so a reader need not hold the lock, and delay a commit, for the length of a page.
pub struct Image {
    path: PathBuf,
    first: Position,
    state: RwLock<State>,
}

struct State {
    /// Pieces of the frames, each with the offset at which it starts. sled's cache shares their memory.
    pieces: Vec<(u64, Bytes)>,
    /// Where each frame starts, and then where the last one ends.
    offsets: Vec<u64>,
    frames_bytes: u64,
    epoch: u64,
}

impl Image {
    /// An empty image of the volume in `path`.
    pub fn new(path: PathBuf, first: Position) -> Self {
        let state = State { pieces: Vec::new(), offsets: vec![0], frames_bytes: 0, epoch: 0 };
        Self { path, first, state: RwLock::new(state) }
    }

    fn state(&self) -> RwLockReadGuard<'_, State> {
        self.state.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds one batch, whose `frames` were cut into `pieces`.
    pub fn push(&self, epoch: u64, frames: &[u8], pieces: Vec<Bytes>) {
        let state = &mut *self.state.write().unwrap_or_else(PoisonError::into_inner);
        let mut end = state.frames_bytes;
        for length in frame::lengths(frames) {
            end += length;
            state.offsets.push(end);
        }
        for piece in pieces {
            let start = state.frames_bytes;
            state.frames_bytes += piece.len() as u64;
            state.pieces.push((start, piece));
        }
        state.epoch = epoch;
    }

    pub fn frames_bytes(&self) -> u64 {
        self.state().frames_bytes
    }

    /// The epoch of the last batch.
    pub fn epoch(&self) -> u64 {
        self.state().epoch
    }

    /// Writes the frames and then the offsets.
    pub fn write_to(&self, out: &mut impl Write) -> io::Result<()> {
        let state = self.state();
        state.pieces.iter().try_for_each(|(_, piece)| out.write_all(piece))?;
        state.offsets.iter().try_for_each(|offset| out.write_all(&offset.to_le_bytes()))
    }
}

impl Source for Image {
    fn positions(&self) -> Range<Position> {
        self.first..self.first + (self.state().offsets.len() - 1) as u64
    }

    fn offsets(&self, positions: Range<Position>) -> Result<Vec<u64>> {
        let [start, end] = [positions.start, positions.end].map(|at| (at - self.first) as usize);
        Ok(self.state().offsets[start..=end].to_vec())
    }

    fn bytes(&self, range: Range<u64>) -> Result<Bytes> {
        let state = self.state();
        let first = state.pieces.partition_point(|(start, _)| *start <= range.start) - 1;
        let mut bytes = Vec::with_capacity((range.end - range.start) as usize);
        for (start, piece) in state.pieces[first..].iter().take_while(|(at, _)| *at < range.end) {
            let from = range.start.saturating_sub(*start) as usize;
            let to = piece.len().min((range.end - start) as usize);
            bytes.extend_from_slice(&piece[from..to]);
        }
        Ok(bytes.into())
    }

    fn damaged(&self, position: Position) -> Error {
        damaged_at(&self.path, format_args!("fails its checksum at event {position}"))
            .at_event(position)
    }
}
