//! A store whose files are removed or replaced under it acknowledges nothing more, and leaves alone what it finds.

use std::fs;
use std::path::Path;

use checkrein_events::store::{AppendError, Detail, ReadOnlyStore, SledStore, Source, Store};
use tempfile::TempDir;

use crate::support::{Files, append, assert_names_damage, entries, grow, wait};

const VOLUME: &str = "log/00000000000000000001.active";
const DATA: &str = "log/00000000000000000001.active/db";

#[test]
fn nothing_is_written_once_any_file_is_removed_replaced_or_overwritten() {
    /// It is given a path in the home, and the same path in a copy that was made a little earlier.
    type Harm = fn(&Path, &Path);
    let remove: Harm = |own, _| fs::rename(own, own.with_file_name("aside")).unwrap();
    let replace: Harm = |own, copy| {
        fs::rename(own, own.with_file_name("aside")).unwrap();
        fs::rename(copy, own).unwrap();
    };
    let overwrite: Harm = |own, copy| fs::write(own, fs::read(copy).unwrap()).unwrap();
    let empty: Harm = |own, _| fs::write(own, "").unwrap();
    let moves = ["log", "head", VOLUME, DATA].map(|name| [(name, remove), (name, replace)]);
    for &(name, harm) in moves.as_flattened().iter().chain(&[("head", overwrite), (DATA, empty)]) {
        let home = TempDir::new().unwrap();
        let store = SledStore::open(home.path()).unwrap();
        grow(&store, store.claim().unwrap(), 2, 2);
        let copy = Files::at_crash(home.path()).restore();
        grow(&store, 1, 4, 2);
        harm(&home.path().join(name), &copy.path().join(name));

        let refused = append(&store, 1, entries(1));
        assert!(matches!(refused, Err(AppendError::NotWritten(_))), "{name}: {refused:?}");
        assert_names_damage(&store.check_writable().unwrap_err(), name);
        assert_names_damage(&wait(store.erase(vec![1])).unwrap_err(), name);
        assert_names_damage(&store.close().unwrap_err(), name);
        assert_eq!(Files::of(home.path()).names(".sealed"), [""; 0]);
    }
}

#[test]
fn readers_of_a_crashed_home_change_nothing_and_keep_only_a_writer_out() {
    let (home, scratch) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let open = |home: &TempDir| ReadOnlyStore::open(home.path(), scratch.path());
    let store = SledStore::open(home.path()).unwrap();
    grow(&store, store.claim().unwrap(), 6, 2);
    assert_eq!(open(&home).err().unwrap().code, "store_locked");

    let crashed = Files::at_crash(home.path());
    let home = crashed.restore();
    let readers = [open(&home).unwrap(), open(&home).unwrap()];
    for reader in &readers {
        assert_eq!(reader.read(1, 10, Detail::WithContent), Ok(entries(6)));
        assert!(reader.claim().is_err() && append(reader, 1, entries(1)).is_err());
    }
    assert_eq!(SledStore::open(home.path()).unwrap_err().code, "store_locked");
    assert!(Files::of(home.path()) == crashed && Files::of(scratch.path()).0.is_empty());
}
