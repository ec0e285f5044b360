//! The contract of `Store`.

use std::thread;

use bytes::Bytes;
use checkrein_events::event::Span;
use checkrein_events::store::{
    AppendError, Batch, Detail, Entry, MemoryStore, Pruned, READ_BYTES_MAX, SledStore, Store,
};
use tempfile::TempDir;

use crate::support::{SMALL_VOLUME_BYTES, append, entries, entry, grow, noise, read_all, wait};

macro_rules! suite {
    ($($rule:ident),* $(,)?) => {$(
        mod $rule {
            use super::*;

            #[test]
            fn in_memory() {
                $rule(&MemoryStore::new());
            }

            #[test]
            fn in_sled() {
                let home = TempDir::new().unwrap();
                $rule(&SledStore::open(home.path()).unwrap());
            }

            #[cfg(feature = "postgres")]
            #[test]
            fn in_postgres() {
                let postgres = crate::postgres::Postgres::start();
                $rule(&crate::postgres::open(&postgres, "north"));
            }

            #[test]
            fn across_volumes() {
                let home = TempDir::new().unwrap();
                $rule(&SledStore::open_with_volume_bytes(home.path(), SMALL_VOLUME_BYTES).unwrap());
            }
        }
    )*};
}

suite!(
    a_new_store_is_empty,
    any_range_reads_back,
    a_claim_fences_earlier_epochs,
    a_batch_must_follow_the_head,
    empty_things_are_kept_apart_from_absent_ones,
    a_dropped_append_still_happens,
    a_read_stops_after_the_entry_that_passes_its_budget,
    readers_see_whole_batches,
    erasing_removes_only_the_content_named,
    pruning_removes_only_the_entries_named,
    a_copy_can_skip_what_was_pruned,
);

fn a_new_store_is_empty(store: &dyn Store) {
    assert_eq!(store.head(), Ok(0));
    assert_eq!(store.read(1, 10, Detail::WithContent), Ok(vec![]));
    assert_eq!(store.usage().bytes, 0);
}

fn any_range_reads_back(store: &dyn Store) {
    grow(store, store.claim().unwrap(), 40, 3);
    let all = entries(40);
    assert!(store.usage().bytes >= all.iter().map(|entry| entry.size() as u64).sum());
    for limit in [0, 1, 2, 17, usize::MAX] {
        for from in 1..=42 {
            let mut page: Vec<_> =
                all.iter().skip(from as usize - 1).take(limit).cloned().collect();
            assert_eq!(store.read(from, limit, Detail::WithContent).unwrap(), page);
            page.iter_mut().for_each(|entry| entry.content = None);
            assert_eq!(store.read(from, limit, Detail::Records).unwrap(), page);
        }
        for from in [0, u64::MAX] {
            assert_eq!(store.read(from, limit, Detail::Records), Ok(vec![]));
        }
    }
}

fn a_claim_fences_earlier_epochs(store: &dyn Store) {
    assert_eq!((store.claim(), store.claim()), (Ok(1), Ok(2)));
    assert_eq!(append(store, 1, entries(1)), Err(AppendError::Fenced));
    assert_eq!(append(store, 3, entries(1)), Err(AppendError::Fenced));
    assert_eq!(store.head(), Ok(0));
    assert_eq!(append(store, 2, entries(1)), Ok(()));
}

fn a_batch_must_follow_the_head(store: &dyn Store) {
    let epoch = store.claim().unwrap();
    grow(store, epoch, 2, 2);
    for after in [0, 1, 3, u64::MAX] {
        let answer = wait(store.append(Batch { epoch, after, entries: entries(1) }));
        assert_eq!(answer, Err(AppendError::Conflict { head: 2 }));
    }
    grow(store, epoch, 3, 1);
    assert_eq!(read_all(store, Detail::WithContent), Ok(entries(3)));
}

fn empty_things_are_kept_apart_from_absent_ones(store: &dyn Store) {
    let epoch = store.claim().unwrap();
    let batch = [None, Some(Bytes::new())].map(|content| Entry { record: Bytes::new(), content });
    append(store, epoch, vec![]).unwrap();
    append(store, epoch, batch.to_vec()).unwrap();
    assert_eq!(read_all(store, Detail::WithContent).unwrap(), batch);
}

fn a_dropped_append_still_happens(store: &dyn Store) {
    let epoch = store.claim().unwrap();
    drop(store.append(Batch { epoch, after: 0, entries: entries(1) }));
    assert_eq!(wait(store.append(Batch { epoch, after: 1, entries: vec![entry(2)] })), Ok(()));
}

fn a_read_stops_after_the_entry_that_passes_its_budget(store: &dyn Store) {
    let large = |seed| Entry {
        record: noise(seed, 2_000 * seed as usize),
        content: Some(noise(seed, READ_BYTES_MAX / 2)),
    };
    let batch = vec![large(0), entry(2), large(1), large(2)];
    append(store, store.claim().unwrap(), batch.clone()).unwrap();
    assert!(store.read(1, 10, Detail::WithContent).unwrap() == batch[..3]);
    let records = batch.into_iter().map(|entry| Entry { content: None, ..entry });
    assert!(store.read(1, 10, Detail::Records).unwrap().into_iter().eq(records));
}

fn erasing_removes_only_the_content_named(store: &dyn Store) {
    let (epoch, mut all) = (store.claim().unwrap(), entries(41));
    wait(store.erase(vec![1])).unwrap();
    all[0].content = Some(Bytes::new());
    append(store, epoch, all[..1].to_vec()).unwrap();
    grow(store, epoch, 40, 3);
    let (before, mut positions) = (store.usage().bytes, Vec::from_iter((1..=40).rev().step_by(3)));
    let erased = positions.iter().filter_map(|at| all[*at as usize - 1].content.take());
    let freed: usize = erased.map(|content| content.len()).sum();
    positions.extend([1, 0, 41, u64::MAX]);
    for _ in 0..2 {
        assert_eq!(wait(store.erase(positions.clone())), Ok(()));
        assert_eq!(read_all(store, Detail::WithContent).unwrap(), all[..40]);
        assert_eq!(store.usage().bytes, before - freed as u64);
    }
    grow(store, epoch, 41, 1);
    assert_eq!(read_all(store, Detail::WithContent), Ok(all));
}

fn readers_see_whole_batches(store: &dyn Store) {
    let (epoch, all) = (store.claim().unwrap(), entries(120));
    thread::scope(|scope| {
        let writer = scope.spawn(|| grow(store, epoch, 120, 4));
        while !writer.is_finished() {
            let head = store.head().unwrap() as usize;
            let seen = store.read(1, usize::MAX, Detail::WithContent).unwrap();
            assert!(seen.len() >= head && seen.len().is_multiple_of(4), "saw {}", seen.len());
            assert_eq!(seen, all[..seen.len()]);
            thread::yield_now();
        }
    });
}

fn assert_lacks_only(store: &dyn Store, dropped: &[Span]) {
    for position in 1..=store.head().unwrap() {
        let expected = Span::holding(dropped, position).is_none().then(|| vec![entry(position)]);
        assert_eq!(store.read(position, 1, Detail::WithContent).ok(), expected, "at {position}");
    }
}

fn pruning_removes_only_the_entries_named(store: &dyn Store) {
    let epoch = store.claim().unwrap();
    grow(store, epoch, 60, 3);
    let (before, span) = (store.usage().bytes, |(first, last)| Span { first, last });
    let first = [(1, 3), (5, 5), (8, 30)].map(span);
    let later = [(1, 5), (8, 31), (33, 50)].map(span);
    for (through, dropped) in [(31, first), (31, first), (50, later)] {
        let pruned = Pruned { through, summary: 60 };
        assert_eq!(wait(store.prune(pruned, dropped.to_vec())), Ok(()));
        assert_eq!(store.pruned(), Ok(Some(pruned)));
        assert_lacks_only(store, &dropped);
    }
    assert!(store.usage().bytes < before / 3);
    grow(store, epoch, 62, 1);
    assert_lacks_only(store, &later);
    assert_eq!(wait(store.erase(vec![1, 6, 20, 32])), Ok(()));
    assert_eq!(
        store.read(32, 1, Detail::WithContent),
        Ok(vec![Entry { content: None, ..entry(32) }])
    );
}

fn a_copy_can_skip_what_was_pruned(store: &dyn Store) {
    let (epoch, dropped) =
        (store.claim().unwrap(), [Span { first: 1, last: 2 }, Span { first: 5, last: 9 }]);
    for span in dropped {
        store.skip_to(span.last).unwrap();
        grow(store, epoch, span.last + 2, 2);
    }
    wait(store.prune(Pruned { through: 9, summary: 11 }, dropped.to_vec())).unwrap();
    assert_lacks_only(store, &dropped);
}
