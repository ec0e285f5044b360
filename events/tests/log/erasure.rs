//! Erased content leaves the store's files, and nothing else does.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs, thread};

use checkrein_events::Position;
use checkrein_events::store::{Detail, Entry, SledStore, Source, Store};
use tempfile::TempDir;

use crate::support::{Files, SMALL_VOLUME_BYTES, append, entry, read_all, wait};

const VICTIM_HOME: &str = "CHECKREIN_ERASURE_TEST_VICTIM_HOME";

fn marker(position: Position) -> String {
    format!("<marker {position}>")
}

fn marked(position: Position) -> Entry {
    Entry { content: Some(marker(position).into()), ..entry(position) }
}

fn history(head: Position, erased: &[Position]) -> Vec<Entry> {
    let bare = |position| Entry { content: None, ..entry(position) };
    (1..=head).map(|at| if erased.contains(&at) { bare(at) } else { marked(at) }).collect()
}

fn filled(home: &Path, volume_bytes: u64, head: Position) -> (SledStore, u64) {
    let store = SledStore::open_with_volume_bytes(home, volume_bytes).unwrap();
    let epoch = store.claim().unwrap();
    history(head, &[]).chunks(2).for_each(|batch| append(&store, epoch, batch.to_vec()).unwrap());
    (store, epoch)
}

fn holds(files: &Files, position: Position) -> bool {
    let marker = marker(position);
    let mut contents = files.0.values().flatten();
    contents.any(|bytes| bytes.windows(marker.len()).any(|window| window == marker.as_bytes()))
}

#[test]
fn erased_bytes_are_in_no_file_wherever_they_were() {
    let cases: [(u64, &[Position]); 3] = [
        (1 << 20, &[3, 42]),
        (SMALL_VOLUME_BYTES, &[2]),
        (SMALL_VOLUME_BYTES, &[1, 8, 9, 10, 25, 41, 42]),
    ];
    for (volume_bytes, erased) in cases {
        let home = TempDir::new().unwrap();
        let (store, epoch) = filled(home.path(), volume_bytes, 42);
        // This also leaves readers with the old files open.
        assert_eq!(read_all(&store, Detail::WithContent), Ok(history(42, &[])));
        wait(store.erase(erased.to_vec())).unwrap();

        let files = Files::at_crash(home.path());
        for position in 1..=42 {
            assert_eq!(holds(&files, position), !erased.contains(&position), "at {position}");
        }
        assert_eq!(files.open(), Ok(history(42, erased)));
        append(&store, epoch, vec![marked(43)]).unwrap();
        assert_eq!(read_all(&store, Detail::WithContent), Ok(history(43, erased)));
        store.close().unwrap();
        let files = Files::of(home.path());
        assert!(!erased.iter().any(|position| holds(&files, *position)));
        assert_eq!(files.open(), Ok(history(43, erased)));
    }
}

#[test]
fn readers_and_commits_go_on_during_erasures() {
    let home = TempDir::new().unwrap();
    // More volumes than open files are kept for, so that readers keep opening them.
    let (store, epoch) = filled(home.path(), 1, 80);
    thread::scope(|scope| {
        let eraser = scope.spawn(|| (1..=80).for_each(|at| wait(store.erase(vec![at])).unwrap()));
        scope.spawn(|| (81..=90).for_each(|at| append(&store, epoch, vec![marked(at)]).unwrap()));
        while !eraser.is_finished() {
            for (at, seen) in (1..).zip(read_all(&store, Detail::WithContent).unwrap()) {
                assert!(seen == marked(at) || seen == Entry { content: None, ..entry(at) });
            }
        }
    });
    assert_eq!(read_all(&store, Detail::WithContent), Ok(history(90, &Vec::from_iter(1..=80))));
}

#[test]
fn a_damaged_file_is_refused_and_not_given_fresh_checksums() {
    let home = TempDir::new().unwrap();
    let (store, _) = filled(home.path(), SMALL_VOLUME_BYTES, 20);
    wait(store.erase(vec![20])).unwrap();
    let name = Files::at_crash(home.path()).names(".sealed").remove(0);
    let harmed = Files::at_crash(home.path()).with_flip(&name, 20);
    fs::write(home.path().join(&name), harmed.get(&name)).unwrap();
    assert_eq!(wait(store.erase(vec![2, 19])).unwrap_err().code, "log_damaged");
    let in_sound_volume = store.read(19, 1, Detail::WithContent).unwrap().remove(0);
    assert_eq!(in_sound_volume.content, None);
    assert_eq!(Files::at_crash(home.path()).get(&name), harmed.get(&name));
}

#[test]
fn a_closed_store_erases_nothing() {
    let home = TempDir::new().unwrap();
    let (store, _) = filled(home.path(), SMALL_VOLUME_BYTES, 2);
    store.close().unwrap();
    assert_eq!(wait(store.erase(vec![1])).unwrap_err().code, "store_closed");
}

#[test]
fn sigkill_leaves_a_store_that_opens_and_keeps_what_was_erased_gone() {
    if let Some(home) = env::var_os(VICTIM_HOME) {
        let store = SledStore::open(home.as_ref()).unwrap();
        let epoch = store.claim().unwrap();
        loop {
            let next = store.head().unwrap() + 1;
            append(&store, epoch, vec![marked(next), marked(next + 1)]).unwrap();
            wait(store.erase(vec![next])).unwrap();
            println!("\nerased {next}");
        }
    }
    let (home, mut rng) = (TempDir::new().unwrap(), fastrand::Rng::with_seed(1));
    for _ in 0..10 {
        let test = "erasure::sigkill_leaves_a_store_that_opens_and_keeps_what_was_erased_gone";
        let mut victim = Command::new(env::current_exe().unwrap())
            .args(["--exact", test, "--nocapture"])
            .env(VICTIM_HOME, home.path())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(victim.stdout.take().unwrap())
            .lines()
            .filter_map(|line| line.ok()?.strip_prefix("erased ")?.parse::<Position>().ok());
        let mut erased = vec![lines.next().unwrap()];
        thread::sleep(std::time::Duration::from_micros(rng.u64(..20_000)));
        victim.kill().unwrap();
        victim.wait().unwrap();
        erased.extend(lines);

        let store = SledStore::open(home.path()).unwrap();
        let found = read_all(&store, Detail::WithContent).unwrap();
        store.close().unwrap();
        let files = Files::of(home.path());
        for (at, seen) in (1..).zip(found) {
            assert_eq!(seen.record, entry(at).record);
            assert_eq!(holds(&files, at), seen.content.is_some(), "at {at}");
            assert!(if seen.content.is_some() { !erased.contains(&at) } else { at % 2 == 1 });
        }
    }
}
