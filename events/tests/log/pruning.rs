//! What a kill leaves of a pruning on disk.

use checkrein_events::event::Span;
use checkrein_events::store::{Detail, Pruned, SledStore, Source, Store};
use tempfile::TempDir;

use crate::support::{Files, SMALL_VOLUME_BYTES, entries, entry, grow, wait};

const PRUNED: Pruned = Pruned { through: 40, summary: 50 };
const DROPPED: [Span; 4] = [
    Span { first: 2, last: 3 },
    Span { first: 5, last: 20 },
    Span { first: 22, last: 22 },
    Span { first: 24, last: 39 },
];

fn before_and_after() -> (Files, Files) {
    let home = TempDir::new().unwrap();
    let open = || SledStore::open_with_volume_bytes(home.path(), SMALL_VOLUME_BYTES).unwrap();
    let store = open();
    grow(&store, store.claim().unwrap(), 50, 2);
    store.close().unwrap();
    let (before, store) = (Files::of(home.path()), open());
    wait(store.prune(PRUNED, DROPPED.to_vec())).unwrap();
    store.close().unwrap();
    (before, Files::of(home.path()))
}

#[test]
fn a_kill_after_any_rename_leaves_the_new_history_and_a_repeat_finishes_it() {
    let (before, after) = before_and_after();
    assert_eq!(before.open(), Ok(entries(50)));
    // Volumes are split from the last to the first. A volume's later pieces come before its own name changes hands.
    let (old, mut steps) = (before.names(".sealed"), vec!["log/pruned".to_owned()]);
    for (index, volume) in old.iter().enumerate().rev() {
        let is_piece =
            |name: &String| name > volume && old.get(index + 1).is_none_or(|next| name < next);
        steps.extend(after.names(".sealed").into_iter().filter(is_piece).chain([volume.clone()]));
    }
    let mut files = before;
    for name in steps {
        let is_there = after.names(&name).contains(&name);
        files = if is_there { files.with(&name, after.get(&name)) } else { files.without(&name) };
        let home = files.restore();
        let store = SledStore::open(home.path()).unwrap();
        assert_eq!(store.pruned(), Ok(Some(PRUNED)));
        for position in (1..=50).filter(|it| Span::holding(&DROPPED, *it).is_none()) {
            assert_eq!(
                store.read(position, 1, Detail::WithContent),
                Ok(vec![entry(position)]),
                "after {name}"
            );
        }
        wait(store.prune(PRUNED, DROPPED.to_vec())).unwrap();
        store.close().unwrap();
        assert!(Files::of(home.path()) == after, "after {name}");
    }
}

#[test]
fn a_volume_that_no_pruning_accounts_for_is_missed() {
    let (before, after) = before_and_after();
    let first = &before.names(".sealed")[0];
    before.without(first).assert_damaged(first);
    after.without("log/pruned").assert_damaged("are gone");
    after.with_flip("log/pruned", 30).assert_damaged("log/pruned");
    for name in after.names(".sealed") {
        after.without(&name).assert_damaged(&name);
    }
}
