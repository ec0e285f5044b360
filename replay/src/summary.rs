//! Making the summary that stands in for pruned history.

use checkrein_events::event::{PrunedSpan, Pruning};
use checkrein_events::store::{Detail, Origin, Source};
use checkrein_events::{LogId, Position, Record, Result, Timestamp};

use crate::merkle::Tree;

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

/// Sums up `source` as far as `through`, which is not within what it has pruned already.
pub fn draft_summary(
    source: &dyn Source,
    (through, before): (Position, Timestamp),
    is_dropped: impl Fn(&Record) -> bool,
) -> Result<DraftSummary> {
    let origin = Origin::of(source)?;
    let earlier = origin.summary().map_or(&[][..], |it| &it.dropped);
    let (mut whole, mut earlier) = (Tree::default().around(earlier), earlier.iter().peekable());
    let (mut log, mut head, mut events, mut kept) = (LogId([0; 16]), origin.head(), 0, 0);
    // The tree of the stretch that is being dropped, if the last event was.
    let (mut dropped, mut stretch) = (Vec::new(), None::<Tree>);
    let mut fill_in = |stretch: &mut Option<Tree>, up_to: Position| {
        if let Some(gone) = earlier.next_if(|it| it.span.last <= up_to) {
            stretch.get_or_insert_with(|| Tree::from_position(gone.span.first)).push_pruned(gone);
        }
    };
    for record in origin.records(source, through, Detail::Records) {
        let record = record?;
        let position = record.envelope.position;
        fill_in(&mut stretch, position);
        whole.push(record.hash);
        log = record.envelope.log;
        if position == through {
            (head.position, head.hash) = (position, record.hash);
        }
        if is_dropped(&record) {
            stretch.get_or_insert_with(|| Tree::from_position(position)).push(record.hash);
            events += 1;
        } else {
            dropped.extend(stretch.take().and_then(Tree::into_pruned));
            kept += 1;
        }
    }
    fill_in(&mut stretch, through);
    dropped.extend(stretch.and_then(Tree::into_pruned));
    let statement = Pruning {
        log,
        through: head,
        root: whole.root(),
        before,
        dropped: Pruning::digest(&dropped),
    };
    Ok(DraftSummary { statement, dropped, events, kept })
}
