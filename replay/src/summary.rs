//! Making the summary that stands in for pruned history.

use std::collections::BTreeSet;

use checkrein_events::event::{PrunedSpan, Pruning};
use checkrein_events::store::{Detail, Origin, Source};
use checkrein_events::{LogId, Position, Record, Result, Timestamp};

use crate::merkle::Tree;

/// Each costs a summary up to a kilobyte, and every later summary too.
const CHECKPOINTS_MAX: usize = 64;

/// A summary that lacks only its signature.
#[derive(Debug, Clone)]
pub struct DraftSummary {
    /// What is to be signed.
    pub statement: Pruning,
    /// All that it drops, with what is gone already.
    pub dropped: Vec<PrunedSpan>,
    /// How many more events it drops.
    pub events: u64,
    /// How many events of the prefix it keeps.
    pub kept: u64,
}

/// The stretches that are dropped, as the log passes by.
struct Stretches {
    /// The positions after which a new one begins, so that the Merkle root there can still be worked out.
    cuts: BTreeSet<Position>,
    done: Vec<PrunedSpan>,
    open: Option<Tree>,
}

impl Stretches {
    fn extend(&mut self, first: Position, push: impl FnOnce(&mut Tree)) {
        let tree = self.open.get_or_insert_with(|| Tree::from_position(first));
        push(tree);
        if self.cuts.contains(&tree.size()) {
            self.close();
        }
    }

    fn close(&mut self) {
        self.done.extend(self.open.take().and_then(Tree::into_pruned));
    }
}

/// Sums up `source` as far as `through`, which is not within what it has pruned already.
///
/// An audit can still compare a checkpoint at the latest of the positions in `checkpoints`, and of those at
/// which an earlier summary divided what it dropped.
pub fn draft_summary(
    source: &dyn Source,
    (through, before): (Position, Timestamp),
    checkpoints: &[Position],
    is_dropped: impl Fn(&Record) -> bool,
) -> Result<DraftSummary> {
    let origin = Origin::of(source)?;
    let earlier = origin.summary().map_or(&[][..], |it| &it.dropped);
    let earlier_cuts = earlier
        .windows(2)
        .filter(|it| it[0].span.last + 1 == it[1].span.first)
        .map(|it| it[0].span.last);
    let cuts = BTreeSet::from_iter(
        earlier_cuts.chain(checkpoints.iter().copied().filter(|it| *it < through)),
    );
    let cuts = cuts.into_iter().rev().take(CHECKPOINTS_MAX).collect();
    let mut stretches = Stretches { cuts, done: Vec::new(), open: None };
    let (mut whole, mut earlier) = (Tree::default().around(earlier), earlier.iter().peekable());
    let (mut log, mut head, mut events, mut kept) = (LogId([0; 16]), origin.head(), 0, 0);
    let mut fill_in = |stretches: &mut Stretches, up_to: Position| {
        while let Some(gone) = earlier.next_if(|it| it.span.last <= up_to) {
            stretches.extend(gone.span.first, |tree| tree.push_pruned(gone));
        }
    };
    for record in origin.records(source, through, Detail::Records) {
        let record = record?;
        let position = record.envelope.position;
        fill_in(&mut stretches, position);
        whole.push(record.hash);
        log = record.envelope.log;
        if position == through {
            (head.position, head.hash) = (position, record.hash);
        }
        if is_dropped(&record) {
            stretches.extend(position, |tree| tree.push(record.hash));
            events += 1;
        } else {
            stretches.close();
            kept += 1;
        }
    }
    fill_in(&mut stretches, through);
    stretches.close();
    let dropped = stretches.done;
    let statement = Pruning {
        log,
        through: head,
        root: whole.root(),
        before,
        dropped: Pruning::digest(&dropped),
    };
    Ok(DraftSummary { statement, dropped, events, kept })
}
