//! Whether each signature goes back to a key that the auditor knows from elsewhere.

use std::collections::{BTreeSet, HashSet};

use checkrein_events::{Event, Position, PublicKey, visible};

use crate::Rule;
use crate::findings::{Findings, require_lasting};

pub(crate) struct Trust {
    /// The fingerprints that were given, in lower case.
    named: BTreeSet<String>,
    /// Those of them that no event has shown yet.
    unseen: BTreeSet<String>,
    vouched: HashSet<PublicKey>,
}

impl Trust {
    pub fn new(fingerprints: &[String]) -> Self {
        let named =
            BTreeSet::from_iter(fingerprints.iter().map(|it| it.trim().to_ascii_lowercase()));
        Self { unseen: named.clone(), named, vouched: HashSet::new() }
    }

    fn trusts(&mut self, key: PublicKey) -> bool {
        if !self.vouched.contains(&key) && self.named.contains(&key.fingerprint()) {
            self.unseen.remove(&key.fingerprint());
            self.vouched.insert(key);
        }
        self.vouched.contains(&key)
    }

    fn check(&mut self, key: PublicKey, out: &mut Findings) -> bool {
        let is_trusted = self.trusts(key);
        require_lasting!(
            out,
            is_trusted,
            Signer,
            "key {} signed, and no trusted key vouches for it",
            key.fingerprint()
        );
        is_trusted
    }

    /// Takes in `event`, on which `signer` has made a valid signature.
    pub fn see(&mut self, event: &Event, signer: Option<PublicKey>, out: &mut Findings) {
        if self.named.is_empty() {
            return;
        }
        let is_trusted = signer.is_some_and(|key| self.check(key, out));
        let admitted = match event {
            Event::OperatorAdded(it) => it.key,
            Event::LogRestored(it) => it.key,
            Event::OperatorEndorsed(it) => it.key,
            Event::OwnerBound(it) => it.key,
            _ => return,
        };
        if !self.trusts(admitted) && is_trusted {
            self.vouched.insert(admitted);
        }
    }

    /// Checks the keys that signed the checkpoints, and that the log knows every key that was named.
    pub fn finish(mut self, checkpoint_keys: Vec<PublicKey>, head: Position, out: &mut Findings) {
        out.set_event(head, None);
        for name in &self.unseen {
            out.flag(
                Rule::Signer,
                format!(
                    "key {:.80} was never an operator's or an owner's in this log",
                    visible(name)
                ),
            );
        }
        for key in
            checkpoint_keys.into_iter().filter(|_| !self.named.is_empty()).collect::<Vec<_>>()
        {
            self.check(key, out);
        }
    }
}
