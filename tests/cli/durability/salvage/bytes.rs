//! The salvage as a library, which is quick enough to try in many more places than the binary.

use std::fs;
use std::path::{Path, PathBuf};

use checkrein::events::store::{
    Batch, Detail, Entries, Entry, Keep, MemoryStore, Remains, SledStore, Source, Store,
};
use checkrein::events::{Chain, Content, Draft, Head, LogId, Name, OperatorKey, Record, Timestamp};
use checkrein::events::{Result, event::WriterStarted};
use checkrein::replay::{Archive, Salvage, audit_store, write_archive, write_salvage};
use fastrand::Rng;
use tempfile::TempDir;

use crate::durability::files::Files;

fn all(log: &dyn Source) -> Vec<Entry> {
    Entries::new(log, 1..=log.head().unwrap(), Detail::WithContent).map(Result::unwrap).collect()
}

/// A real log with every released kind of event.
fn history() -> Vec<Entry> {
    let golden = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden/format-1/whole");
    all(&Archive::open(&golden.join("log.archive"), |_| {}).unwrap())
}

/// The files of a store that holds `entries`, as a kill leaves them and as a shutdown does.
fn stored(entries: &[Entry], volume_bytes: u64) -> [Files; 2] {
    let (home, system) = (TempDir::new().unwrap(), actix::System::new());
    // Only a store that is opened again is sure to have finished sealing, so the killed one has only its last volume open.
    let (sealed, active) = entries.split_at(entries.len() / 3);
    let [_, killed] =
        [(sealed, volume_bytes), (active, u64::MAX)].map(|(entries, volume_bytes)| {
            let store = SledStore::open_with_volume_bytes(home.path(), volume_bytes).unwrap();
            let epoch = store.claim().unwrap();
            for batch in entries.chunks(3) {
                let batch = Batch { epoch, after: store.head().unwrap(), entries: batch.to_vec() };
                system.block_on(store.append(batch)).unwrap();
            }
            without_spare(home.path())
        });
    [killed, without_spare(home.path())]
}

/// The store may be making or removing its spare volume, so that folder is not even listed.
fn without_spare(home: &Path) -> Files {
    let log = home.join("log").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let volumes = log.filter_map(|name| match name.to_str()?.split_once('.')? {
        (first, "active") => Some(format!("log/{first}.active/db")),
        (first, kind) => Some(format!("log/{first}.{kind}")),
    });
    let paths = volumes.chain(["head".into()]).map(PathBuf::from);
    Files(paths.filter_map(|path| Some((path.clone(), fs::read(home.join(path)).ok()?))).collect())
}

fn salvaged(scavenge: impl Fn(Keep) -> Result<Remains>) -> (Salvage, Archive) {
    let mut bytes = Vec::new();
    let salvage = write_salvage(scavenge, |_, _| Vec::new(), &mut bytes, |_| {}).unwrap();
    (salvage, Archive::from_bytes(bytes).unwrap())
}

fn salvage_files(files: &Files) -> (Salvage, Archive) {
    let home = TempDir::new().unwrap();
    files.write(home.path());
    salvaged(|keep| SledStore::scavenge(home.path(), keep))
}

/// What is salvaged of `entries` if the one at `lost` cannot be read.
fn salvage_without(entries: &[Entry], lost: u64) -> (Salvage, Archive) {
    salvaged(|keep| {
        let mut others = (1..).zip(entries).filter(|(position, _)| *position != lost);
        others.try_for_each(|(_, entry)| keep(entry.clone()))?;
        Ok(Remains { reached: entries.len() as u64, end_known: true, ..Remains::default() })
    })
}

/// The log that is restored from `archive`, which must pass its audit.
#[track_caller]
fn restore(archive: &Archive) -> Vec<Entry> {
    let (into, key) = (MemoryStore::new(), OperatorKey::from_secret(&[8; 32]).public());
    let restoring = checkrein_actors::restore(archive, &into, key, "rita", Timestamp(0), |_| {});
    actix::System::new().block_on(restoring).unwrap();
    let audit = audit_store(&into, |_| {}).unwrap();
    assert!(audit.ok, "{audit:#?}");
    all(&into)
}

/// A file, and a place in it before the zeros at its end.
fn anywhere(files: &Files, rng: &mut Rng) -> (PathBuf, usize) {
    let (path, bytes) = rng.choice(&files.0).unwrap();
    (path.clone(), rng.usize(..=bytes.iter().rposition(|byte| *byte != 0).unwrap()))
}

#[test]
fn one_flipped_bit_anywhere_in_the_log_is_put_right() {
    let (entries, mut rng) = (history(), Rng::with_seed(17));
    for files in stored(&entries[..90], 8_000) {
        let mut repaired = 0;
        for _ in 0..150 {
            let (mut files, (path, byte)) = (files.clone(), anywhere(&files, &mut rng));
            files.bytes(&path)[byte] ^= 1 << rng.u8(..8);
            let (salvage, archive) = salvage_files(&files);
            let place = format!("byte {byte} of {}: {salvage:#?}", path.display());
            assert!(all(&archive) == entries[..90] && salvage.gap.is_none(), "{place}");
            repaired += salvage.repaired;
        }
        assert!(repaired > 100, "only {repaired} flips needed a repair");
    }
}

#[test]
fn after_wider_damage_each_event_is_kept_stranded_or_named_as_missing() {
    let (entries, mut rng, mut gaps) = (history(), Rng::with_seed(17), 0);
    for files in stored(&entries, 8_000) {
        for harm in 0..40 {
            let (mut files, (path, byte)) = (files.clone(), anywhere(&files, &mut rng));
            let (bytes, length) = (files.bytes(&path), 2 << rng.usize(..12));
            match harm % 4 {
                0 => bytes.truncate(byte),
                1 => bytes[byte..].iter_mut().take(length).for_each(|byte| *byte = 0),
                _ => bytes[byte..].iter_mut().take(length).for_each(|byte| *byte = rng.u8(..)),
            }
            let (salvage, archive) = salvage_files(&files);
            let place = format!("harm {harm} at byte {byte} of {}: {salvage:#?}", path.display());
            let stranded = archive.salvaged().unwrap().stranded().map(Result::unwrap);
            let mut found = all(&archive).into_iter().chain(stranded);
            for (position, entry) in (1..).zip(&entries) {
                if salvage.gap.as_ref().is_some_and(|gap| gap.lacks(position)) {
                    continue;
                }
                let found = found.next().unwrap();
                let is_excused = found.content.is_none()
                    && (salvage.content_lost.contains(&position)
                        || position > salvage.exported.head.position);
                assert!(found == *entry || is_excused && found.record == entry.record, "{place}");
            }
            let audit = audit_store(&archive, |_| {}).unwrap();
            assert_eq!((audit.ok, audit.violations), (salvage.gap.is_none(), vec![]), "{place}");
            gaps += u32::from(salvage.gap.is_some());
        }
    }
    assert!((20..75).contains(&gaps), "{gaps} of 80 left a gap");
}

/// A gap can begin in the middle of a commit, such as a task's message or an earlier restore.
#[test]
fn a_log_restores_wherever_its_gap_begins_and_so_does_one_that_was_salvaged_before() {
    let entries = history();
    for lost in 1..=entries.len() as u64 {
        let (salvage, archive) = salvage_without(&entries, lost);
        println!("without event {lost}: {:?}", salvage.gap);
        assert_eq!(salvage.exported.head.position + salvage.stranded, entries.len() as u64 - 1);
        restore(&archive);
    }

    let labels = |entries: &[Entry]| {
        Vec::from_iter(entries.iter().map(|entry| Record::decode(entry).unwrap().event.label()))
    };
    let intent = labels(&entries).iter().position(|label| *label == "turn-intended").unwrap();
    let once = restore(&salvage_without(&entries, intent as u64 + 2).1);
    for (lost, label) in (1..).zip(labels(&once)).skip(intent) {
        println!("without event {lost} of the restored log, which is {label}");
        let twice = labels(&restore(&salvage_without(&once, lost).1));
        for carried in ["request-keys-carried", "revocation-carried"] {
            assert!(label == carried || twice.contains(&carried), "{carried} is not in {twice:?}");
        }
    }
}

/// Large content is cut into many of sled's values, and fills several of its segments.
#[test]
fn a_killed_volume_of_many_segments_is_read_whole_and_its_end_is_known() {
    let (log, partition) = (LogId([9; 16]), Name::literal("main"));
    let (mut chain, mut rng) =
        (Chain { log, partition, epoch: 1, head: Head::EMPTY }, Rng::with_seed(17));
    let entries = Vec::from_iter((0..1_500).map(|number| {
        let size = if number % 100 == 0 { rng.usize(..600_000) } else { rng.usize(..200) };
        let content = Content::from_stored(vec![rng.u8(..2); size].into());
        let draft = Draft::new(WriterStarted { version: String::new(), node: None }).with(content);
        chain.link(draft, Timestamp(0), 0).1
    }));
    let [killed, _] = stored(&entries, u64::MAX);
    assert!(killed.0[killed.volumes().last().unwrap()].len() > 2 << 20);
    let (salvage, archive) = salvage_files(&killed);
    assert_eq!((salvage.gap, salvage.faults), (None, vec![]));
    assert!(all(&archive) == entries);
}

#[test]
fn a_salvaged_archive_cannot_be_changed_or_copied_into_one_that_hides_its_gap() {
    let (entries, mut bytes) = (history(), Vec::new());
    let scavenge = |keep: Keep| {
        [0, 2].into_iter().try_for_each(|index| keep(entries[index].clone()))?;
        Ok(Remains { reached: 3, end_known: true, ..Remains::default() })
    };
    write_salvage(scavenge, |_, _| Vec::new(), &mut bytes, |_| {}).unwrap();
    for at in 0..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[at] ^= 1 << (at % 8);
        assert!(Archive::from_bytes(flipped).is_err(), "a flip in byte {at}");
        assert!(Archive::from_bytes(&bytes[..at]).is_err(), "a cut at byte {at}");
    }
    let archive = Archive::from_bytes(bytes).unwrap();
    let copied = write_archive(&archive, Detail::WithContent, Vec::new(), |_| {});
    assert_eq!(copied.unwrap_err().code, "archive_salvaged");
}

#[test]
fn a_broken_last_commit_leaves_the_end_in_doubt_unless_a_writer_is_still_at_work() {
    let (home, entries) = (TempDir::new().unwrap(), history()[..3].to_vec());
    let store = SledStore::open(home.path()).unwrap();
    let batch = Batch { epoch: store.claim().unwrap(), after: 0, entries };
    actix::System::new().block_on(store.append(batch)).unwrap();
    let mut files = without_spare(home.path());
    let volume = files.volumes().remove(0);
    let end = files.0[&volume].iter().rposition(|byte| *byte != 0).unwrap() + 1;
    files.bytes(&volume)[end..end + 40].fill(b'#');
    let gap = salvage_files(&files).0.gap.unwrap();
    assert_eq!((gap.kept, gap.end_known, gap.missing), (3, false, vec![]));

    files.write(home.path());
    let (salvage, _) = salvaged(|keep| SledStore::scavenge(home.path(), keep));
    assert_eq!((salvage.exported.head.position, salvage.gap), (3, None));
}
