//! A log that is not as it was written is refused by name and left alone. What a crash leaves is not damage.

use std::fs;

use checkrein_events::store::{Detail, Entry, SledStore, Source, Store};
use fastrand::Rng;
use tempfile::TempDir;

use crate::support::{
    Files, SMALL_VOLUME_BYTES, append, assert_names_damage, entries, entry, grow, noise, read_all,
};

/// `files` after one more run, which grows the log to `head` over several volumes and closes it.
fn closed(files: &Files, head: u64) -> Files {
    let home = files.restore();
    let store = SledStore::open_with_volume_bytes(home.path(), SMALL_VOLUME_BYTES).unwrap();
    grow(&store, store.claim().unwrap(), head, 2);
    store.close().unwrap();
    Files::of(home.path())
}

fn nothing() -> Files {
    Files(Default::default())
}

/// One run, as a crash or a close would leave it. Events 1 to 4 are sealed, and the last batch is 11 and 12.
struct Run {
    head_at_claim: Vec<u8>,
    crashed_at_10: Files,
    crashed_at_12: Files,
    closed: Files,
    db: String,
}

impl Run {
    fn new() -> Self {
        let home = closed(&nothing(), 4).restore();
        let store = SledStore::open(home.path()).unwrap();
        let epoch = store.claim().unwrap();
        let head_at_claim = fs::read(home.path().join("head")).unwrap();
        let [crashed_at_10, crashed_at_12] = [10, 12].map(|head| {
            grow(&store, epoch, head, 2);
            Files::at_crash(home.path())
        });
        store.close().unwrap();
        let db = crashed_at_12.names("/db").remove(0);
        Self { head_at_claim, crashed_at_10, crashed_at_12, closed: Files::of(home.path()), db }
    }

    /// sled's file without the zeros at its end.
    fn written<'a>(&self, files: &'a Files) -> &'a [u8] {
        let bytes = files.get(&self.db);
        &bytes[..=bytes.iter().rposition(|&byte| byte != 0).unwrap()]
    }
}

fn find(bytes: &[u8], part: &[u8]) -> usize {
    bytes.windows(part.len()).position(|window| window == part).unwrap()
}

#[test]
fn a_last_batch_cut_at_any_byte_is_dropped_if_unacknowledged_and_otherwise_missed() {
    let run = Run::new();
    let whole = run.written(&run.crashed_at_12);
    for length in run.written(&run.crashed_at_10).len()..whole.len() {
        let torn = run.crashed_at_10.with(&run.db, &whole[..length]);
        assert_eq!(torn.open(), Ok(entries(10)), "cut at {length}");
        if length % 8 == 0 {
            run.crashed_at_12.with(&run.db, &whole[..length]).assert_damaged(&run.db);
        }
    }
}

#[test]
fn a_batch_of_many_chunks_is_kept_whole_or_not_at_all() {
    let home = TempDir::new().unwrap();
    let store = SledStore::open(home.path()).unwrap();
    grow(&store, store.claim().unwrap(), 2, 2);
    let before = Files::at_crash(home.path());
    let large = |seed| Entry { record: noise(seed, 100), content: Some(noise(seed, 150_000)) };
    append(&store, 1, (0..10).map(large).collect()).unwrap();
    let (after, db) = (Files::at_crash(home.path()), before.names("/db").remove(0));
    let whole = after.get(&db);
    for length in (50_000..whole.len()).step_by(249_989).chain([1 << 20, (1 << 20) + 10]) {
        assert_eq!(before.with(&db, &whole[..length]).open(), Ok(entries(2)), "cut at {length}");
    }
    assert_eq!(before.with(&db, whole).open().unwrap().len(), 12);
}

#[test]
fn a_whole_batch_beyond_the_head_is_kept_and_then_vouched_for() {
    let run = Run::new();
    let home = run.crashed_at_12.with("head", run.crashed_at_10.get("head")).restore();
    assert_eq!(SledStore::open(home.path()).unwrap().head(), Ok(12));
    assert!(Files::of(home.path()) == run.closed);
}

#[test]
fn a_crash_between_sealing_and_tidying_loses_nothing() {
    let run = Run::new();
    let sealed = run.closed.names(".sealed").pop().unwrap();
    let both = run.crashed_at_12.with(&sealed, run.closed.get(&sealed));
    for files in [both.without(&run.db), both.with("log/scratch-1", b"half a file")] {
        let home = files.restore();
        drop(SledStore::open(home.path()).unwrap());
        assert!(Files::of(home.path()) == run.closed);
    }
    both.with_flip(&sealed, 20).assert_damaged(&sealed);
}

#[test]
fn a_crash_during_creation_leaves_a_new_log() {
    let home = TempDir::new().unwrap();
    drop(SledStore::open(home.path()).unwrap());
    assert_eq!(Files::of(home.path()).without("log").open(), Ok(vec![]));
    assert_eq!(nothing().with("head.new", b"CK").open(), Ok(vec![]));
}

#[test]
fn a_damaged_middle_of_the_active_volume_is_refused() {
    let Run { crashed_at_12: files, db, .. } = Run::new();
    for position in 5..=12 {
        files.with_flip(&db, find(files.get(&db), &entry(position).record)).assert_damaged(&db);
    }
}

#[test]
fn no_flipped_bit_in_the_active_volume_changes_the_history() {
    let (run, mut rng) = (Run::new(), Rng::with_seed(1));
    let length = run.written(&run.crashed_at_12).len();
    for byte in (0..24).chain((0..60).map(|_| rng.usize(..length))) {
        match run.crashed_at_12.with_flip(&run.db, byte).open() {
            Ok(history) => assert_eq!(history, entries(12), "byte {byte}"),
            Err(error) => assert_names_damage(&error, &run.db),
        }
    }
}

#[test]
fn with_the_head_left_behind_by_a_power_cut_no_flipped_bit_loses_more_than_the_last_batch() {
    let (run, mut rng) = (Run::new(), Rng::with_seed(2));
    let cut = run.crashed_at_12.with("head", &run.head_at_claim);
    assert_eq!(cut.open(), Ok(entries(12)));
    for position in 5..=10 {
        let byte = find(cut.get(&run.db), &entry(position).record);
        cut.with_flip(&run.db, byte).assert_damaged(&run.db);
    }
    let before_last = run.written(&run.crashed_at_10).len();
    for byte in (0..24).chain((0..60).map(|_| rng.usize(..before_last))) {
        match cut.with_flip(&run.db, byte).open() {
            Ok(history) => assert_eq!(history, entries(12), "byte {byte}"),
            Err(error) => assert_names_damage(&error, &run.db),
        }
    }
    // A torn write may have kept its end and lost its beginning, and that is no damage.
    let (mut torn, end) = (cut.get(&run.db).to_vec(), run.written(&cut).len());
    torn[before_last..before_last.midpoint(end)].fill(0);
    assert_eq!(cut.with(&run.db, &torn).open(), Ok(entries(10)));
}

#[test]
fn an_active_volume_that_is_halved_emptied_missing_or_rolled_back_is_refused() {
    let run = Run::new();
    let (files, db, whole) = (&run.crashed_at_12, &run.db, run.written(&run.crashed_at_12));
    for bytes in [&whole[..whole.len() / 2], &[], &noise(1, 9_000), run.crashed_at_10.get(db)] {
        files.with(db, bytes).assert_damaged(db);
    }
    files.without(db).assert_damaged(db);
    files.without(&files.names(".active")[0]).assert_damaged("events 5 to 12 are gone");
}

#[test]
fn every_flipped_or_cut_byte_of_the_head_or_a_sealed_file_is_refused() {
    let files = Run::new().closed;
    for name in ["head", &files.names(".sealed")[0]] {
        for byte in 0..files.get(name).len() {
            files.with_flip(name, byte).assert_damaged(name);
            files.with(name, &files.get(name)[..byte]).assert_damaged(name);
        }
    }
}

#[test]
fn any_missing_or_lengthened_file_is_refused() {
    let files = closed(&nothing(), 30);
    for name in files.names("") {
        files.without(&name).assert_damaged(&name);
        if name != "log" {
            files.with(&name, &[&[0], files.get(&name)].concat()).assert_damaged(&name);
        }
    }
}

#[test]
fn a_rolled_back_log_or_head_is_refused() {
    let old = closed(&nothing(), 10);
    let new = closed(&old, 20);
    old.with("head", new.get("head")).assert_damaged("rolled back");
    new.with("head", old.get("head")).assert_damaged("head was rolled back");
}

#[test]
fn another_history_is_refused() {
    let old = closed(&nothing(), 4);
    let home = old.restore();
    let store = SledStore::open(home.path()).unwrap();
    append(&store, store.claim().unwrap(), entries(2)).unwrap();
    store.close().unwrap();
    let fork = Files::of(home.path()).with("head", closed(&old, 6).get("head"));
    fork.assert_damaged("another event 6");
    old.with("head", closed(&nothing(), 4).get("head")).assert_damaged("different logs");
}

#[test]
fn a_later_format_is_not_called_damage() {
    let files = closed(&nothing(), 2);
    let mut head = [&files.get("head")[..8], &2u32.to_le_bytes(), b"new fields"].concat();
    head.extend(crc32fast::hash(&head).to_le_bytes());
    assert_eq!(files.with("head", &head).open().unwrap_err().code, "log_too_new");
}

#[test]
fn damage_after_opening_fails_the_read_that_meets_it() {
    let files = closed(&nothing(), 30);
    let (home, name) = (files.restore(), &files.names(".sealed")[1]);
    let store = SledStore::open(home.path()).unwrap();
    let flipped = (0..files.get(name).len() - 56).map(|at| files.with_flip(name, at));
    for files in flipped.chain([files.with(name, &[])]) {
        fs::write(home.path().join(name), files.get(name)).unwrap();
        assert_names_damage(&read_all(&store, Detail::WithContent).unwrap_err(), name);
    }
    assert_eq!(store.read(1, 1, Detail::WithContent), Ok(entries(1)));
}
