//! A session's snapshots of its project.

use std::path::{Path, PathBuf};

use checkrein_events::event::Moment;
use checkrein_events::{Hash, Result, visible};
use checkrein_snapshot::{Snapshot, Taken};

use super::connection::{Note, Sessions};
use crate::Home;
use crate::project::Project;
use crate::render;

/// The agent can ask for them, so their number is bounded as their size is.
const AT_PROMPTS_MAX: usize = 200;

pub(super) struct Snapshots {
    project: Project,
    first: Snapshot,
    /// Oldest first.
    digests: Vec<Hash>,
    new_bytes: u64,
}

impl Snapshots {
    /// Takes the first. If it cannot, it says so, and the session has none.
    pub fn begin(home: &Home, folder: &Path) -> Option<Self> {
        let taken = Project::around(home, folder)
            .and_then(|project| Ok((project.take(None, project.room)?, project)));
        let warn = |error: &checkrein_events::Error| {
            render::note(&format!(
                "warning: this session cannot be undone, since {}\n  {}",
                visible(&error.message),
                error.hint
            ))
        };
        let (Taken { snapshot, digest, new_bytes }, project) = taken.inspect_err(warn).ok()?;
        Some(Self { project, first: snapshot, digests: vec![digest], new_bytes })
    }

    pub fn root(&self) -> PathBuf {
        self.project.root.clone()
    }

    fn record(&self, sessions: &Sessions, moment: Moment, digest: Hash) -> Result<()> {
        sessions.record(Note::Snapshot(
            moment,
            digest,
            self.project.root.to_string_lossy().into_owned(),
        ))
    }

    pub fn record_first(&self, sessions: &Sessions) -> Result<()> {
        self.record(sessions, Moment::Start, self.digests[0])
    }

    fn take(&mut self, room: u64) -> Result<Taken> {
        let taken = self.project.take(Some(&self.first), room)?;
        self.new_bytes += taken.new_bytes;
        Ok(taken)
    }

    /// Half of the room is kept for the last snapshot, which matters more.
    pub fn at_prompt(&mut self, sessions: &Sessions) -> Result<()> {
        if self.digests.len() > AT_PROMPTS_MAX {
            return Ok(());
        }
        let digest = self.take((self.project.room / 2).saturating_sub(self.new_bytes))?.digest;
        if self.digests.last() != Some(&digest) {
            self.digests.push(digest);
            self.record(sessions, Moment::Prompt, digest)?;
        }
        Ok(())
    }

    /// Takes the last, and gives how many files the session has changed.
    pub fn end(&mut self, sessions: &Sessions) -> Result<usize> {
        let last = self.take(self.project.room)?;
        self.record(sessions, Moment::End, last.digest)?;
        let is_same = last.digest == self.digests[0];
        self.digests.push(last.digest);
        if self.new_bytes > 0 || !is_same {
            self.project.note_growth(self.new_bytes, &self.digests)?;
        }
        Ok(if is_same { 0 } else { self.first.difference(&last.snapshot).changes.len() })
    }
}
