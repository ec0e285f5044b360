//! Building the tree as records stream past.

use checkrein_events::event::{PrunedSpan, Span};
use checkrein_events::{Hash, Position};

use super::{leaf, node};

/// A growing tree. It keeps the roots of its whole subtrees, and the paths that it was asked for.
#[derive(Debug, Clone, Default)]
pub struct Tree {
    size: Position,
    /// The whole subtrees from left to right, each with the position of its first record.
    peaks: Vec<(Position, Hash)>,
    paths: Vec<(Position, Vec<Hash>)>,
    /// What stands in for the records that were pruned, last first.
    pruned: Vec<PrunedSpan>,
}

/// The sizes of the largest whole subtrees within `span`, from left to right.
fn subtree_sizes(Span { mut first, last }: Span) -> impl Iterator<Item = u64> {
    std::iter::from_fn(move || {
        let left = last.checked_sub(first)?.checked_add(1)?;
        let size = 1 << first.wrapping_sub(1).trailing_zeros().min(left.ilog2());
        first = first.checked_add(size)?;
        Some(size)
    })
}

impl Tree {
    /// An empty tree that will collect the inclusion paths of the records at `positions`.
    pub fn with_paths(positions: impl IntoIterator<Item = Position>) -> Self {
        let paths = positions.into_iter().map(|position| (position, Vec::new())).collect();
        Self { paths, ..Self::default() }
    }

    /// The part of a tree that begins at the position `first`.
    pub fn from_position(first: Position) -> Self {
        Self { size: first - 1, ..Self::default() }
    }

    /// The same tree for a pruned log. It fills in each of `pruned` when it gets there.
    pub fn around(mut self, pruned: &[PrunedSpan]) -> Self {
        self.pruned = pruned.iter().rev().cloned().collect();
        self.fill_in();
        self
    }

    /// The position of its last record.
    pub fn size(&self) -> Position {
        self.size
    }

    /// Adds the next record's hash.
    pub fn push(&mut self, record: Hash) {
        self.push_subtree(1, leaf(record));
        self.fill_in();
    }

    /// Adds the records that `pruned` stands in for. If its hashes do not fit it, the root comes out wrong.
    pub fn push_pruned(&mut self, PrunedSpan { span, subtrees }: &PrunedSpan) {
        let hashes = subtrees.iter().copied().chain(std::iter::repeat(Hash::ZERO));
        subtree_sizes(*span).zip(hashes).for_each(|(size, hash)| self.push_subtree(size, hash));
    }

    fn fill_in(&mut self) {
        while let Some(next) = self.pruned.pop_if(|next| next.span.first == self.size + 1) {
            self.push_pruned(&next);
        }
    }

    fn push_subtree(&mut self, size: u64, root: Hash) {
        self.peaks.push((self.size + 1, root));
        self.size += size;
        // Two neighbours are halves of one subtree if they are of one size, and begin on a multiple of their sum.
        while let [.., (first, _), (middle, _)] = self.peaks[..]
            && middle - first == self.size + 1 - middle
            && (first - 1).is_multiple_of(self.size + 1 - first)
        {
            self.join();
        }
    }

    /// What stands in for all of its records.
    pub fn into_pruned(self) -> Option<PrunedSpan> {
        let span = Span { first: self.peaks.first()?.0, last: self.size };
        Some(PrunedSpan { span, subtrees: self.peaks.into_iter().map(|(_, root)| root).collect() })
    }

    /// The root as it stands, which is [`Hash::ZERO`] for no records.
    pub fn root(&self) -> Hash {
        let peaks = self.peaks.iter().rev().map(|(_, root)| *root);
        peaks.reduce(|right, left| node(left, right)).unwrap_or(Hash::ZERO)
    }

    /// The root, and the paths in the order in which they were asked for.
    pub fn finish(mut self) -> (Hash, Vec<Vec<Hash>>) {
        while self.peaks.len() > 1 {
            self.join();
        }
        (self.root(), self.paths.into_iter().map(|(_, path)| path).collect())
    }

    /// Makes one subtree of the last two.
    fn join(&mut self) {
        let [.., (first, left), (middle, right)] = self.peaks[..] else { return };
        for (position, path) in &mut self.paths {
            if (first..=self.size).contains(position) {
                path.push(if *position < middle { right } else { left });
            }
        }
        self.peaks.truncate(self.peaks.len() - 2);
        self.peaks.push((first, node(left, right)));
    }
}
