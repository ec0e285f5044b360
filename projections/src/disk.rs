//! The file that holds the rows.

use std::fmt::Display;
use std::ops::Bound;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use checkrein_events::{Code, Error, Result, codec};
use redb::{Database, ReadOnlyTable, ReadableDatabase, ReadableTable, TableDefinition};
use serde::Serialize;
use serde::de::DeserializeOwned;

const ROWS: TableDefinition<&[u8], &[u8]> = TableDefinition::new("rows");
const CACHE_BYTES: usize = 16 << 20;
/// A larger file would slow every start, so its rows are checked only as they are read.
const CHECKED_WHOLE_BYTES_MAX: u64 = 32 << 20;

pub(crate) fn damaged(why: impl Display) -> Error {
    let message = format!("the projections cannot be read: {why}");
    Code::ProjectionsDamaged.error(message, "They are rebuilt from the log. Try again.")
}

/// redb may panic on a page that has rotted.
fn guarded<T>(work: impl FnOnce() -> Result<T, redb::Error>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|_| damaged("a page is corrupt"))?.map_err(damaged)
}

fn checksum(key: &[u8], value: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(key);
    hasher.update(value);
    hasher.finalize().to_le_bytes()
}

pub(crate) fn encode(key: &[u8], row: &impl Serialize) -> Vec<u8> {
    let mut value = codec::encode(row);
    value.extend(checksum(key, &value));
    value
}

fn decode<T: DeserializeOwned>(key: &[u8], stored: &[u8]) -> Result<T> {
    match stored.split_last_chunk() {
        Some((value, sum)) if *sum == checksum(key, value) => codec::decode(value).map_err(damaged),
        _ => Err(damaged("a row does not match its checksum")),
    }
}

/// The rows as of the last finished save.
pub(crate) struct Disk {
    snapshot: ReadOnlyTable<&'static [u8], &'static [u8]>,
    database: Arc<Database>,
}

impl Disk {
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_checking(path, CHECKED_WHOLE_BYTES_MAX)
    }

    /// Opens a file that may be damaged, for the rows that can still be read.
    pub fn open_unchecked(path: &Path) -> Result<Self> {
        Self::open_checking(path, 0)
    }

    fn open_checking(path: &Path, checked_bytes_max: u64) -> Result<Self> {
        let size = path.metadata().map_or(0, |file| file.len());
        guarded(|| {
            let database = Database::builder()
                .set_cache_size(CACHE_BYTES)
                .set_check_integrity_on_open(size <= checked_bytes_max)
                .create(path)?;
            if size == 0 {
                write(&database, [])?;
            }
            let snapshot = database.begin_read()?.open_table(ROWS)?;
            Ok(Self { snapshot, database: Arc::new(database) })
        })
    }

    pub fn refresh(&mut self) -> Result<()> {
        self.snapshot = guarded(|| Ok(self.database.begin_read()?.open_table(ROWS)?))?;
        Ok(())
    }

    pub fn get<T: DeserializeOwned>(&self, key: &[u8]) -> Result<Option<T>> {
        guarded(|| Ok(self.snapshot.get(key)?.map(|value| decode(key, value.value()))))?.transpose()
    }

    /// The last `limit` rows in `range`, last first.
    pub fn last<T: DeserializeOwned>(
        &self,
        range: (Bound<&[u8]>, Bound<&[u8]>),
        limit: usize,
    ) -> Result<Vec<(Vec<u8>, T)>> {
        let rows = guarded(|| {
            let mut rows = Vec::new();
            for row in self.snapshot.range(range)?.rev().take(limit) {
                let (key, value) = row?;
                rows.push(
                    decode(key.value(), value.value()).map(|row| (key.value().to_vec(), row)),
                );
            }
            Ok(rows)
        })?;
        rows.into_iter().collect()
    }

    /// Gives `keep` each sound row of the table `tag`, and says whether that was all of them.
    pub fn sound_rows<T: DeserializeOwned>(&self, tag: u8, mut keep: impl FnMut(&[u8], T)) -> bool {
        let (start, end) = ([tag], [tag + 1]);
        let read = guarded(|| {
            let mut is_whole = true;
            for row in self.snapshot.range(&start[..]..&end[..])? {
                let (key, value) = row?;
                match decode(key.value(), value.value()) {
                    Ok(row) => keep(&key.value()[1..], row),
                    Err(_) => is_whole = false,
                }
            }
            Ok(is_whole)
        });
        read.unwrap_or(false)
    }

    pub fn writer(&self) -> Writer {
        Writer(Arc::clone(&self.database))
    }
}

/// Saves rows from another thread.
pub(crate) struct Writer(Arc<Database>);

impl Writer {
    pub fn save(&self, rows: impl IntoIterator<Item = (Vec<u8>, Vec<u8>)>) -> Result<()> {
        guarded(|| write(&self.0, rows))
    }
}

fn write(
    database: &Database,
    rows: impl IntoIterator<Item = (Vec<u8>, Vec<u8>)>,
) -> Result<(), redb::Error> {
    let mut transaction = database.begin_write()?;
    // Without this, opening after a kill walks the whole file.
    transaction.set_quick_repair(true);
    {
        let mut table = transaction.open_table(ROWS)?;
        for (key, value) in rows {
            table.insert(&key[..], &value[..])?;
        }
    }
    Ok(transaction.commit()?)
}
