//! One kind of row: recent changes in memory, over what is on disk.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use checkrein_events::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::disk::{self, Disk};

const CACHED_ROWS_MAX: usize = 4_096;

type Rows<Row> = BTreeMap<Vec<u8>, Arc<Row>>;

pub(crate) struct Table<Row> {
    /// The first byte of this table's keys on disk.
    pub tag: u8,
    changed: Rows<Row>,
    /// Changes that a save is writing, which the disk's snapshot does not show yet.
    saving: Arc<Rows<Row>>,
    cached: RefCell<Rows<Row>>,
}

impl<Row: Clone + Serialize + DeserializeOwned + Send + Sync + 'static> Table<Row> {
    pub fn new(tag: u8) -> Self {
        Self { tag, changed: Rows::new(), saving: Arc::default(), cached: RefCell::default() }
    }

    pub fn get(&self, disk: Option<&Disk>, key: &[u8]) -> Result<Option<Arc<Row>>> {
        if let Some(row) = self.changed.get(key).or_else(|| self.saving.get(key)) {
            return Ok(Some(Arc::clone(row)));
        }
        let mut cached = self.cached.borrow_mut();
        if let Some(row) = cached.get(key) {
            return Ok(Some(Arc::clone(row)));
        }
        let Some(disk) = disk else { return Ok(None) };
        let row = disk.get(&[&[self.tag], key].concat())?.map(Arc::new);
        if let Some(row) = &row {
            if cached.len() >= CACHED_ROWS_MAX {
                cached.clear();
            }
            cached.insert(key.to_vec(), Arc::clone(row));
        }
        Ok(row)
    }

    pub fn insert(&mut self, key: &[u8], row: Row) {
        self.cached.get_mut().remove(key);
        self.changed.insert(key.to_vec(), Arc::new(row));
    }

    pub fn get_mut(&mut self, disk: Option<&Disk>, key: &[u8]) -> Result<Option<&mut Row>> {
        if !self.changed.contains_key(key) {
            let Some(row) = self.get(disk, key)? else { return Ok(None) };
            self.cached.get_mut().remove(key);
            self.changed.insert(key.to_vec(), row);
        }
        Ok(self.changed.get_mut(key).map(Arc::make_mut))
    }

    /// Up to `limit` rows whose keys are within `end`, the greatest first.
    pub fn last(
        &self,
        disk: Option<&Disk>,
        end: Bound<&[u8]>,
        limit: usize,
    ) -> Result<Vec<(Vec<u8>, Arc<Row>)>> {
        self.last_between(disk, &[], end, limit)
    }

    /// Like [`Table::last`], and with no key less than `start`.
    pub fn last_between(
        &self,
        disk: Option<&Disk>,
        start: &[u8],
        end: Bound<&[u8]>,
        limit: usize,
    ) -> Result<Vec<(Vec<u8>, Arc<Row>)>> {
        if matches!(end, Bound::Included(end) | Bound::Excluded(end) if end < start) {
            return Ok(Vec::new());
        }
        let mut merged = Rows::new();
        if let Some(disk) = disk {
            let tagged_end = match end {
                Bound::Unbounded => Bound::Excluded(vec![self.tag + 1]),
                bounded => bounded.map(|key| [&[self.tag], key].concat()),
            };
            let tagged_start = [&[self.tag], start].concat();
            let range =
                (Bound::Included(&tagged_start[..]), tagged_end.as_ref().map(Vec::as_slice));
            let rows = disk.last(range, limit)?.into_iter();
            merged.extend(rows.map(|(key, row)| (key[1..].to_vec(), Arc::new(row))));
        }
        for newer in [&*self.saving, &self.changed] {
            let rows = newer.range::<[u8], _>((Bound::Included(start), end)).rev().take(limit);
            merged.extend(rows.map(|(key, row)| (key.clone(), Arc::clone(row))));
        }
        Ok(merged.into_iter().rev().take(limit).collect())
    }

    /// Hands over the changes, to be encoded and written on another thread.
    pub fn begin_save(&mut self) -> impl FnOnce() -> Vec<(Vec<u8>, Vec<u8>)> + Send + use<Row> {
        // What a failed save left behind goes with this one.
        Arc::make_mut(&mut self.saving).append(&mut self.changed);
        let (tag, rows) = (self.tag, Arc::clone(&self.saving));
        move || {
            let stored = |(key, row): (&Vec<u8>, &Arc<Row>)| {
                let key = [&[tag], &key[..]].concat();
                let value = disk::encode(&key, row);
                (key, value)
            };
            rows.iter().map(stored).collect()
        }
    }

    pub fn end_save(&mut self) {
        self.saving = Arc::default();
    }
}
