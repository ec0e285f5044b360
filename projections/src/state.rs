//! The rows of one log, kept up to date and saved now and then.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::JoinHandle;

use bytes::Bytes;
use checkrein_events::store::{
    Detail, Entry, Origin, Pruned, Records, Source, damaged, read_record,
};
use checkrein_events::{
    Code, Error, Head, LogId, MissionId, Name, Position, Principal, ReceiptId, Record, Result,
    Stream, Subject, Timestamp,
};

use crate::disk::{self, Disk};
use crate::query::Query;
use crate::recent::Recent;
use crate::rows::{
    AccountRow, Found, GrantRow, LossRow, MissionRow, RefusalRow, ShortRow, Summary, VERSION,
    subject_key,
};
use crate::table::Table;
use crate::task::Task;

/// Bounds both the memory that unsaved rows take and what must be folded again after a kill.
const EVENTS_PER_SAVE: u64 = 16_384;
pub(crate) const SUMMARY_KEY: &[u8] = &[0];

pub(crate) fn request_key(agent: Option<&Name>, key: &str) -> Vec<u8> {
    [agent.map_or("", Name::as_str).as_bytes(), &[0], key.as_bytes()].concat()
}

/// The records that `store` has past `head`, without their content.
pub fn records_after(store: &dyn Source, head: Head) -> Result<Records<'_>> {
    let last = store.head()?;
    if last < head.position {
        return Err(damaged(format_args!("it had {} events, and now has {last}", head.position)));
    }
    match head.position {
        0 => Ok(Origin::of(store)?.records(store, last, Detail::Records)),
        _ => Ok(Records::between(store, head, last, Detail::Records)),
    }
}

fn successor_of(path: &Path) -> PathBuf {
    path.with_extension("next")
}

/// Each table is listed once, with the byte that begins its keys on disk.
macro_rules! tables {
    ($($(#[$doc:meta])* $tag:literal $name:ident: $row:ty;)*) => {
        /// The read models of one log, and the indexes that find its streams, ids and request keys.
        pub struct Projections {
            pub(crate) summary: Summary,
            $($(#[$doc])* pub(crate) $name: Table<$row>,)*
            pub(crate) disk: Option<Disk>,
            recent: Recent,
            path: Option<PathBuf>,
            save: Option<JoinHandle<Result<()>>>,
            save_began_at: Position,
                /// The head of the rows that were found on disk.
                opened_at: Position,
            }

        impl Projections {
            /// Empty projections that are never saved.
            pub fn in_memory() -> Self {
                Self {
                    summary: Summary::default(),
                    $($name: Table::new($tag),)*
                    disk: None,
                    recent: Recent::default(),
                    path: None,
                    save: None,
                    save_began_at: 0,
                    opened_at: 0,
                }
            }

            /// The changed rows of every table, to be encoded on the thread that saves them.
            fn hand_over_changes(&mut self) -> impl FnOnce() -> Vec<(Vec<u8>, Vec<u8>)> + use<> {
                $(let $name = self.$name.begin_save();)*
                move || [$($name()),*].into_iter().flatten().collect()
            }

            fn forget_saved_changes(&mut self) {
                $(self.$name.end_save();)*
            }
        }
    };
}

tables! {
    1 accounts: AccountRow;
    2 grants: GrantRow;
    3 missions: MissionRow;
    4 standing: crate::StandingRow;
    5 requests: Position;
    /// Research turns, tool calls and sessions, by subject.
    6 short: ShortRow;
    7 policies: Position;
    /// The tool call behind each of a client's ids, and behind each question.
    8 aliases: ReceiptId;
    /// Every id in the order in which it is shown. Those that are computed from a mission's are left out.
    9 ids: Found;
    /// The event that began each subject's erasure.
    10 erasures: Position;
    /// A key for each session and one of its calls.
    11 session_calls: ();
    12 refusals: RefusalRow;
    13 tasks: Task;
    14 task_names: Position;
    /// The message that has each event id. None is ever forgotten.
    15 event_ids: Position;
    /// The task of each message that has reached its recipient.
    16 deliveries: Position;
    /// The highest cursor that each recipient's messages came with.
    17 cursors: u64;
    /// Each record without its content, if the store is remote.
    18 records: Bytes;
    /// The work that a salvage cost some content, by subject.
    20 losses: LossRow;
    /// What has become of each session's calls.
    21 tallies: crate::view::SessionTally;
    22 actors: crate::ActorRow;
    /// Each agent that has been given anything, by its name.
    23 agents: Name;
}

impl Projections {
    /// Brings the rows in the file at `path` up to the store's head. With no path they stay in memory.
    ///
    /// Rows that are damaged, of another version or from another history are thrown away and rebuilt.
    pub fn open(path: Option<&Path>, store: &dyn Source) -> Result<Self> {
        match Self::open_as_found(path, store) {
            Err(error) if error.is(Code::ProjectionsDamaged) => {
                tracing::warn!("rebuilding the projections, because {error}");
                Self::open_afresh(path, store)
            }
            other => other,
        }
    }

    fn open_afresh(path: Option<&Path>, store: &dyn Source) -> Result<Self> {
        if let Some(path) = path {
            // If this fails, so does the open, and with the better message.
            let _ = std::fs::remove_file(path);
        }
        Self::open_as_found(path, store).map_err(|error| match path {
            Some(path) if error.is(Code::ProjectionsDamaged) => Error::unavailable(
                "projections_unwritable",
                format!("{} cannot be rebuilt: {error}", path.display()),
                "Check that its folder is writable and that the disk has room.",
            ),
            _ => error,
        })
    }

    fn open_as_found(path: Option<&Path>, store: &dyn Source) -> Result<Self> {
        let (mut projections, pruned) = (Self::in_memory(), store.pruned()?);
        // Saved rows would not notice that the summary is gone.
        let origin = Origin::of(store)?;
        if let Some(path) = path {
            // A rebuild that was cut short leaves this behind.
            let _ = std::fs::remove_file(successor_of(path));
            let disk = Disk::open(path)?;
            let summary: Summary = disk.get(SUMMARY_KEY)?.unwrap_or_default();
            let Head { position, hash } = summary.head;
            if summary.version != VERSION {
                return Err(disk::damaged("they are from another release"));
            }
            if position > 0 && (summary.pruned != pruned || position <= origin.head().position) {
                return Err(disk::damaged("they do not begin where the log does"));
            }
            if position > store.head()?
                || position > 0 && read_record(store, position, Detail::Records)?.hash != hash
            {
                return Err(disk::damaged("they are from another history"));
            }
            if position > 0 && summary.has_records != store.is_remote() {
                return Err(disk::damaged("they are from another kind of store"));
            }
            (projections.save_began_at, projections.opened_at) = (position, position);
            projections.summary = summary;
            projections.disk = Some(disk);
            projections.path = Some(path.to_owned());
        }
        (projections.summary.has_records, projections.summary.pruned) = (store.is_remote(), pruned);
        projections.summary.pruned_before = origin.summary().map(|it| it.before);
        projections.catch_up(store).map(|()| projections)
    }

    /// Folds in whatever `store` has past [`Projections::head`].
    pub fn catch_up(&mut self, store: &dyn Source) -> Result<()> {
        records_after(store, self.head())?.try_for_each(|it| self.advance(&it?))
    }

    /// A job, for another thread, that builds the rows of `store` from nothing in a file beside these.
    pub fn successor(&self) -> impl FnOnce(&dyn Source) -> Result<Self> + Send + use<> {
        let path = self.path.as_deref().map(successor_of);
        move |store| {
            let mut rows = Self::open_afresh(path.as_deref(), store)?;
            // Much may have been written while they were built.
            rows.catch_up(store).map(|()| rows)
        }
    }

    /// Brings a [`successor`](Self::successor) up to these rows, and changes places with it.
    pub fn give_way_to(&mut self, next: &mut Self, store: &dyn Source) -> Result<()> {
        for position in next.head().position + 1..=self.head().position {
            next.advance(&*self.record(store, position, Detail::Records)?)?;
        }
        if let Some((from, to)) = next.path.as_ref().zip(self.path.as_ref()) {
            // If this fails, the next open finds the old rows out of date, and rebuilds them.
            let _ = std::fs::rename(from, to);
        }
        next.path = self.path.take();
        std::mem::swap(self, next);
        Ok(())
    }

    /// How far the head has moved since they were opened.
    pub fn replayed(&self) -> Position {
        self.summary.head.position - self.opened_at
    }

    /// How far the log was pruned when they were built.
    pub fn pruned(&self) -> Option<Pruned> {
        self.summary.pruned
    }

    /// The time before which it was pruned.
    pub fn pruned_before(&self) -> Option<Timestamp> {
        self.summary.pruned_before
    }

    /// Deletes the file, so that the next open rebuilds it.
    pub fn discard(&mut self) {
        if let Some(path) = &self.path {
            // If this fails, the damage is met again and tried again.
            let _ = std::fs::remove_file(path);
        }
    }

    /// Forgets what is in memory and reads it again. With `afresh`, it also throws away what is on disk.
    pub fn reload(&mut self, store: &dyn Source, afresh: bool) -> Result<()> {
        self.finish_save();
        let path = self.path.take();
        // The file must be closed before it is opened again.
        *self = Self::in_memory();
        self.path.clone_from(&path);
        let open = if afresh { Self::open_afresh } else { Self::open };
        *self = open(path.as_deref(), store)?;
        Ok(())
    }

    /// Folds in the record that follows [`Projections::head`], and keeps it at hand with its content.
    pub fn apply(&mut self, record: &Arc<Record>) -> Result<()> {
        self.advance(record)?;
        if record.event.erasure_begun().is_some() {
            // The cached records would go on showing the content after the store has removed it.
            self.recent = Recent::default();
        }
        self.recent.push(Arc::clone(record));
        Ok(())
    }

    /// The record at `position`. It may have its content even if `detail` does not ask for it.
    pub fn record(
        &self,
        store: &dyn Source,
        position: Position,
        detail: Detail,
    ) -> Result<Arc<Record>> {
        match self.recent.get(position) {
            Some(record) => Ok(record),
            None if detail == Detail::Records && self.summary.has_records => {
                let copy = self.records.get(self.disk.as_ref(), &position.to_be_bytes())?;
                let decode = |it: Arc<Bytes>| {
                    Record::decode(&Entry { record: Bytes::clone(&it), content: None }).ok()
                };
                let lacking = || disk::damaged(format!("they lack event {position}"));
                copy.and_then(decode).map(Arc::new).ok_or_else(lacking)
            }
            None => read_record(store, position, detail)
                .map(Arc::new)
                .inspect(|it| self.recent.note_read(it)),
        }
    }

    /// Folds in the record that follows [`Projections::head`], and keeps nothing else of it.
    pub fn advance(&mut self, record: &Record) -> Result<()> {
        self.fold(record)?;
        if self.summary.has_records {
            let (_, entry) = Record::seal(record.envelope.clone(), record.event.clone(), None);
            self.records.insert(&record.envelope.position.to_be_bytes(), entry.record);
        }
        let unsaved = self.summary.head.position - self.save_began_at;
        // A save that lags far behind is waited for, or memory would grow without bound.
        if self.save.as_ref().is_some_and(|s| s.is_finished() || unsaved >= 4 * EVENTS_PER_SAVE) {
            self.finish_save();
        }
        if unsaved >= EVENTS_PER_SAVE && self.save.is_none() {
            self.begin_save();
        }
        Ok(())
    }

    /// Saves every row, so that the next open has nothing to fold, and closes the file.
    pub fn close(&mut self) {
        self.finish_save();
        self.begin_save();
        self.finish_save();
        *self = Self { summary: self.summary.clone(), ..Self::in_memory() };
    }

    fn begin_save(&mut self) {
        let Some(writer) = self.disk.as_ref().map(Disk::writer) else { return };
        self.save_began_at = self.summary.head.position;
        let summary = (SUMMARY_KEY.to_vec(), disk::encode(SUMMARY_KEY, &self.summary));
        let changes = self.hand_over_changes();
        let save = move || writer.save([summary].into_iter().chain(changes()));
        self.save = std::thread::Builder::new().name("checkrein-rows".into()).spawn(save).ok();
    }

    fn finish_save(&mut self) {
        let (Some(save), Some(disk)) = (self.save.take(), &mut self.disk) else { return };
        let saved = save.join().unwrap_or_else(|_| Err(disk::damaged("a save panicked")));
        if let Err(error) = saved.and_then(|()| disk.refresh()) {
            tracing::warn!("the projections were not saved, and stay in memory: {error}");
            return;
        }
        self.forget_saved_changes();
    }

    /// The last record that was folded in.
    pub fn head(&self) -> Head {
        self.summary.head
    }

    /// The log's id, once it has a record.
    pub fn log(&self) -> Option<LogId> {
        self.summary.log
    }

    /// The keys and tokens. It is a new allocation after each change to them.
    pub fn roster(&self) -> &Arc<crate::Roster> {
        &self.summary.roster
    }

    /// The latest mission that was proposed.
    pub fn last_mission(&self) -> Option<MissionId> {
        self.summary.last_mission
    }

    /// The position of the stream's latest event, or 0.
    pub fn version(&self, stream: &Stream) -> Result<Position> {
        let disk = self.disk.as_ref();
        let mission = |id: &MissionId| self.missions.get(disk, &id.0);
        let short = |subject| {
            Result::Ok(self.short.get(disk, &subject_key(subject))?.map(|row| row.version))
        };
        let version = match stream {
            Stream::Writer => Some(self.summary.writer_version),
            Stream::Operators => Some(self.summary.operators_version),
            Stream::Dispatch => Some(self.summary.dispatch_version),
            Stream::Tasks => Some(self.summary.tasks_version),
            Stream::Screenings => Some(self.summary.screenings_version),
            Stream::Account(name) => {
                self.accounts.get(disk, name.as_str().as_bytes())?.map(|row| row.version)
            }
            Stream::Research(id) => short(Subject::Research(*id))?,
            Stream::ToolCall(id) => match self.actors.get(disk, &id.0)? {
                Some(actor) => Some(actor.version),
                None => short(Subject::ToolCall(*id))?,
            },
            Stream::Session(id) => short(Subject::Session(*id))?,
            Stream::Policy(agent) => {
                self.policies.get(disk, agent.as_str().as_bytes())?.map(|at| *at)
            }
            Stream::Grant(id) => match self.grants.get(disk, &id.0)? {
                Some(row) => Some(row.version),
                None => self.standing.get(disk, &id.0)?.map(|row| row.version),
            },
            Stream::Mission(id) => mission(id)?.map(|row| row.mission_version),
            Stream::Run(id) => mission(id)?.map(|row| row.run_version),
            Stream::Erasure(id) => mission(id)?.map(|row| row.erasure_version),
            Stream::Stop(id) => mission(id)?.map(|row| row.stop_version),
        };
        Ok(version.unwrap_or(0))
    }

    /// The streams with unfinished business, each with its account. Recovery starts from these.
    pub fn open_streams(&self) -> impl Iterator<Item = (&Stream, &Name)> {
        self.summary.open.iter()
    }

    /// The position at which the current writer started.
    pub fn writer_started(&self) -> Position {
        self.summary.writer_started
    }

    /// The work whose erasure has begun and is not finished.
    pub fn erasing(&self) -> impl Iterator<Item = Subject> {
        self.summary.erasing.iter().copied()
    }

    /// Whether `subject` is among [`Projections::erasing`].
    pub fn is_erasing(&self, subject: Subject) -> bool {
        self.summary.erasing.contains(&subject)
    }

    /// The position of the event that began `subject`'s erasure, if one has.
    pub fn erasure(&self, subject: Subject) -> Result<Option<Position>> {
        Ok(self.erasures.get(self.disk.as_ref(), &subject_key(subject))?.map(|begun| *begun))
    }

    /// The positions of the enrolments that have credentials in the vault, oldest first.
    pub fn with_credentials(&self) -> &[Position] {
        &self.summary.with_credentials
    }

    /// The position of the event that answered `by`'s request with this key.
    pub fn answer_to(&self, by: &Principal, key: &str) -> Result<Option<Position>> {
        Ok(self
            .requests
            .get(self.disk.as_ref(), &request_key(by.agent(), key))?
            .map(|position| *position))
    }

    /// Reads views as they stand at the time `now`.
    pub fn query<'a>(&'a self, store: &'a dyn Source, now: Timestamp) -> Query<'a> {
        Query::new(self, store, now)
    }
}
