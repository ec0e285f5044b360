//! The events that a pruned log has kept of its prefix.
//!
//! They are shown to be the log's own, and they rebuild the state that later events are judged in. They cannot be
//! judged against the history themselves, since that is what is gone.

use std::collections::HashMap;

use checkrein_events::store::Origin;
use checkrein_events::{Hash, Head, Position, Stream};

use crate::examine::Examined;
use crate::findings::{Findings, require};
use crate::merkle::Tree;

pub(crate) struct Prefix {
    through: Head,
    root: Hash,
    tree: Tree,
    /// The versions of the streams of which no event may be pruned.
    versions: HashMap<Stream, Position>,
    /// Takes what the rules of history say of these events, which means nothing.
    pub unjudged: Findings,
}

impl Prefix {
    pub fn of(origin: &Origin) -> Option<Self> {
        let summary = origin.summary()?;
        let (tree, unjudged) = (Tree::default().around(&summary.dropped), Findings::default());
        Some(Self {
            through: summary.through,
            root: summary.root,
            tree,
            versions: HashMap::new(),
            unjudged,
        })
    }

    pub fn see(&mut self, examined: &Examined, out: &mut Findings) {
        self.tree.push(examined.hash());
        if let Examined::Known(record, _) = examined
            && let stream @ (Stream::Operators | Stream::Policy(_) | Stream::Tasks) =
                record.event.stream()
        {
            let (position, named) = (record.envelope.position, record.envelope.previous_in_stream);
            let is_whole = self.versions.insert(stream, position).unwrap_or(0) == named;
            out.set_event(position, None);
            require!(
                out,
                is_whole,
                Pruning,
                "event {named} is pruned, though keys, policies and tasks are always kept"
            );
        }
    }

    /// The position of the next kept event, unless all have been seen.
    pub fn next_position(&self) -> Option<Position> {
        (self.tree.size() < self.through.position).then(|| self.tree.size() + 1)
    }

    /// Checks what was seen against the summary, and gives the event that the rest of the log follows.
    pub fn close(&self, out: &mut Findings) -> Head {
        out.set_event(self.through.position, None);
        let is_signed_for = self.tree.root() == self.root;
        require!(
            out,
            is_signed_for,
            Pruning,
            "the events that are kept are not those that the summary was signed for"
        );
        self.through
    }
}
