//! Pruned logs, and each way in which one could lie about what is gone.

use checkrein_events::event::*;
use checkrein_events::store::{Detail, MemoryStore, Pruned, Source, Store};
use checkrein_events::{Hash, OperatorKey, Position, Record};
use checkrein_replay::merkle::Tree;
use checkrein_replay::{
    Archive, Audit, Checkpoint, Expected, Joined, Rule, audit_expecting, audit_store,
    draft_summary, write_archive, write_archive_after,
};

use crate::builder::*;

/// The kinds of event that only the stories here use.
pub const KINDS: &[&str] = &["history-pruned"];

/// The position of a checkpoint that the pruning knows of, within the first mission.
const CUT: Position = 9;

fn stored(log: &Log) -> MemoryStore {
    log.entries.iter().cloned().collect()
}

fn last(log: &Log) -> Position {
    log.entries.len() as Position
}

/// Three missions, a summary by `key` that drops the first two, and a fourth mission. It also gives the whole log.
fn pruned_by(
    key: Option<OperatorKey>,
    change: impl FnOnce(&mut HistoryPruned),
) -> (MemoryStore, Log) {
    let mut log = Log::new();
    let old = [log.succeeded(2), log.succeeded(1)];
    let through = last(&log);
    log.succeeded(1);
    let is_old = |record: &Record| record.event.mission().is_some_and(|it| old.contains(&it));
    let draft = draft_summary(&stored(&log), (through, log.now), &[CUT], is_old).unwrap();
    let (key, Pruning { through, root, before, .. }) =
        (key.unwrap_or(log.key.clone()), draft.statement);
    let mut summary = HistoryPruned {
        through,
        root,
        before,
        dropped: draft.dropped,
        signed: key.sign(&draft.statement),
    };
    change(&mut summary);
    let pruned = Pruned { through: through.position, summary: log.operator(summary.clone()) };
    log.succeeded(1);
    let store = stored(&log);
    drop(store.prune(pruned, summary.spans()));
    (store, log)
}

fn rules(audit: &Audit) -> Vec<Rule> {
    audit.violations.iter().map(|it| it.rule).collect()
}

fn exported(source: &dyn Source, after: Position) -> Archive {
    let mut bytes = Vec::new();
    write_archive_after(source, after, Detail::WithContent, &mut bytes, |_| {}).unwrap();
    Archive::from_bytes(bytes).unwrap()
}

#[test]
fn a_pruned_log_its_archive_and_the_whole_log_all_pass() {
    let (store, whole) = pruned_by(None, |_| {});
    let audit = audit_store(&store, |_| {}).unwrap();
    assert_eq!((rules(&audit), audit.missions), (vec![], 2));
    assert_eq!(audit.events + audit.beginning.as_ref().unwrap().dropped, last(&whole));
    assert_eq!(audit_store(&exported(&store, 0), |_| {}).unwrap(), audit);
    assert_eq!((rules(&whole.audit()), whole.audit().beginning), (vec![], None));
    let kinds =
        Vec::from_iter(whole.entries.iter().map(|it| Record::decode(it).unwrap().event.label()));
    assert!(KINDS.iter().all(|kind| kinds.contains(kind)));
}

#[test]
fn a_gap_that_no_signed_summary_names_is_damage() {
    let widened = pruned_by(None, |summary| summary.dropped[0].span.first -= 1).0;
    assert_eq!(audit_store(&widened, |_| {}).unwrap_err().code, "log_damaged");
    let (store, whole) = pruned_by(None, |_| {});
    let elsewhere = Pruned { summary: last(&whole), ..store.pruned().unwrap().unwrap() };
    drop(store.prune(elsewhere, Vec::new()));
    assert_eq!(audit_store(&store, |_| {}).unwrap_err().code, "log_damaged");
}

#[test]
fn a_strangers_summary_and_one_of_other_events_are_violations() {
    let strangers = pruned_by(Some(OperatorKey::from_secret(&[9; 32])), |_| {}).0;
    assert_eq!(rules(&audit_store(&strangers, |_| {}).unwrap()), [Rule::OperatorKey]);
    let Log { key, chain, .. } = Log::new();
    let (other, _) = pruned_by(None, |summary| {
        summary.root = Hash::ZERO;
        summary.signed = key.sign(&summary.statement(chain.log));
    });
    assert_eq!(rules(&audit_store(&other, |_| {}).unwrap()), [Rule::Pruning]);
}

#[test]
fn every_checkpoint_of_the_whole_log_holds_for_the_pruned_one() {
    let (store, whole) = pruned_by(None, |_| {});
    let through = store.pruned().unwrap().unwrap().through;
    let at = |count| {
        Checkpoint::make(
            &MemoryStore::from_iter(whole.entries[..count].to_vec()),
            &whole.key,
            whole.now,
            |_| {},
        )
    };
    let mut expected = Expected::default();
    expected.checkpoints = (1..=whole.entries.len()).filter_map(|count| at(count).ok()).collect();
    let audit = audit_expecting(&store, &expected, |_| {}).unwrap();
    assert_eq!((rules(&audit), audit.checkpoints.len()), (vec![], expected.checkpoints.len()));
    assert!(audit.checkpoints.iter().any(|it| it.pruned) && !audit.complete && !audit.ok);
    assert!(audit.checkpoints.iter().all(|it| !it.pruned || it.position < through));
    for (count, is_compared) in [(CUT, true), (CUT + 1, false)] {
        expected.checkpoints =
            [count as usize, whole.entries.len()].map(|it| at(it).unwrap()).into();
        let audit = audit_expecting(&store, &expected, |_| {}).unwrap();
        assert_eq!((rules(&audit), audit.ok), (vec![], is_compared));
    }
    let mut fork = Log::new();
    fork.restart();
    fork.succeeded(3);
    fork.entries.truncate(CUT as usize);
    expected.checkpoints =
        vec![Checkpoint::make(&stored(&fork), &fork.key, fork.now, |_| {}).unwrap()];
    assert_eq!(rules(&audit_expecting(&store, &expected, |_| {}).unwrap()), [Rule::Checkpoint]);
    assert_eq!(Checkpoint::make(&store, &whole.key, whole.now, |_| {}), at(whole.entries.len()));
}

#[test]
fn any_stretch_can_be_replaced_by_its_subtrees() {
    let hash = |position: Position| Hash::of("test", &[&position.to_le_bytes()]);
    let grown = |mut tree: Tree, positions: &mut dyn Iterator<Item = Position>| {
        positions.for_each(|it| tree.push(hash(it)));
        tree
    };
    for (first, last) in (1..=20).flat_map(|first| (first..=20).map(move |last| (first, last))) {
        let gone = grown(Tree::from_position(first), &mut (first..=last)).into_pruned().unwrap();
        let tree = || Tree::with_paths([21]);
        let around = grown(tree().around(&[gone]), &mut (1..first).chain(last + 1..=21));
        assert_eq!(around.finish(), grown(tree(), &mut (1..=21)).finish(), "{first} to {last}");
    }
}

#[test]
fn archives_join_in_any_order_and_a_gap_or_a_fork_is_named() {
    let (store, whole) = pruned_by(None, |_| {});
    let through = store.pruned().unwrap().unwrap().through;
    let part = |after, last: Position| {
        exported(&MemoryStore::from_iter(whole.entries[..last as usize].to_vec()), after)
    };
    let live = || Some(Box::new(store.clone()) as Box<dyn Source>);
    let joined = Joined::new(vec![part(5, through + 2), part(0, 7)], live()).unwrap();
    assert_eq!(audit_store(&joined, |_| {}).unwrap(), whole.audit());
    let mut bytes = Vec::new();
    write_archive(&joined, Detail::WithContent, &mut bytes, |_| {}).unwrap();
    assert_eq!(audit_store(&Archive::from_bytes(bytes).unwrap(), |_| {}).unwrap(), whole.audit());

    let refusal = |parts, live| Joined::new(parts, live).err().unwrap();
    assert_eq!(
        refusal(vec![part(0, 5), part(7, 9)], None).message,
        "events 6 to 7 are in none of the archives"
    );
    assert_eq!(refusal(vec![part(5, 9)], None).code, "archive_incomplete");
    assert_eq!(refusal(vec![part(0, through - 1)], live()).code, "archive_incomplete");
    let mut fork = Log::new();
    fork.restart();
    assert_eq!(
        refusal(vec![exported(&stored(&fork), 0), part(0, through)], None).code,
        "archives_differ"
    );
}

#[test]
fn only_a_key_that_is_named_or_endorsed_by_one_may_sign() {
    let (mut log, mut expected) = (Log::new(), Expected::default());
    log.succeeded(1);
    expected.signers = vec![log.key.public().fingerprint().to_uppercase()];
    assert_eq!(rules(&audit_expecting(&stored(&log), &expected, |_| {}).unwrap()), []);
    expected.signers = vec![OperatorKey::from_secret(&[9; 32]).public().fingerprint()];
    assert_eq!(
        rules(&audit_expecting(&stored(&log), &expected, |_| {}).unwrap()),
        [Rule::Signer; 2]
    );
}

#[test]
fn a_summary_may_not_drop_a_change_of_keys() {
    let mut log = Log::new();
    let token = |token| TokenRevoked { token: Hash([token; 32]) };
    let (hidden, through) = (log.operator(token(1)), log.operator(token(2)));
    let draft =
        draft_summary(&stored(&log), (through, log.now), &[], |it| it.envelope.position == hidden)
            .unwrap();
    let (Pruning { through, root, before, .. }, signed) =
        (draft.statement, log.key.sign(&draft.statement));
    let summary = HistoryPruned { through, root, before, dropped: draft.dropped, signed };
    let pruned = Pruned { through: through.position, summary: log.operator(summary.clone()) };
    let store = stored(&log);
    drop(store.prune(pruned, summary.spans()));
    assert_eq!(rules(&audit_store(&store, |_| {}).unwrap()), [Rule::Pruning]);
}
