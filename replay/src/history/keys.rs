//! Whose key may sign.

use std::collections::HashSet;

use checkrein_events::event::{OperatorAdded, OperatorEndorsed, OperatorRevoked};
use checkrein_events::{PublicKey, Signed};

use super::History;
use crate::findings::{Findings, require, require_lasting};

#[derive(Default)]
pub(super) struct Keys {
    live: HashSet<PublicKey>,
    revoked: HashSet<PublicKey>,
    /// How many events the operators' stream has.
    events: u64,
}

impl Keys {
    pub fn add_first(&mut self, OperatorAdded { key, .. }: &OperatorAdded, out: &mut Findings) {
        require!(
            out,
            self.events == 0,
            OperatorKey,
            "key {} was added, but only the first key is trusted with no endorsement",
            key.fingerprint()
        );
        if self.events == 0 {
            self.live.insert(*key);
        }
        self.events += 1;
    }

    pub fn endorse(&mut self, event: &OperatorEndorsed, out: &mut Findings) {
        self.check_signer(&event.signed, out);
        let (new, name) = (!self.live.contains(&event.key), event.key.fingerprint());
        require!(out, new, OperatorKey, "key {name} was endorsed, but it is already live");
        self.admit(event.key, out);
    }

    /// Takes in an endorsed key, or a restorer's.
    pub fn admit(&mut self, key: PublicKey, out: &mut Findings) {
        let (fresh, name) = (!self.revoked.remove(&key), key.fingerprint());
        require!(out, fresh, OperatorKey, "key {name} was revoked, and cannot come back");
        require!(out, key.is_sound(), OperatorKey, "key {name} is weak, or no key at all");
        self.live.insert(key);
        self.events += 1;
    }

    pub fn revoke(&mut self, event: &OperatorRevoked, out: &mut Findings) {
        self.check_signer(&event.signed, out);
        let (was_live, name) = (self.live.remove(&event.key), event.key.fingerprint());
        require!(out, was_live, OperatorKey, "key {name} was revoked, but it was not live");
        let last = was_live && self.live.is_empty();
        require!(out, !last, OperatorKey, "key {name} was revoked, but it was the last");
        self.revoked.insert(event.key);
        self.events += 1;
    }

    /// The key may have been endorsed beyond the gap too, so it need not be live.
    pub fn carry_revocation(&mut self, key: PublicKey, out: &mut Findings) {
        let last = self.live.remove(&key) && self.live.is_empty();
        require!(
            out,
            !last,
            OperatorKey,
            "key {} was revoked, but it was the last",
            key.fingerprint()
        );
        self.revoked.insert(key);
        self.events += 1;
    }

    /// Takes in a change of role, which `signed` is on, or a change of tokens.
    pub fn note_other(&mut self, signed: Option<&Signed>, out: &mut Findings) {
        signed.inspect(|signed| self.check_signer(signed, out));
        self.events += 1;
    }

    pub fn is_last(&self, key: &PublicKey) -> bool {
        self.live.len() == 1 && self.live.contains(key)
    }

    pub fn check_signer(&self, Signed { key, .. }: &Signed, out: &mut Findings) {
        require_lasting!(
            out,
            self.live.contains(key),
            OperatorKey,
            "key {} signed, but it {}",
            key.fingerprint(),
            if self.revoked.contains(key) { "had been revoked" } else { "is not an operator's" }
        );
    }
}

impl History {
    /// What the signature on the next change of keys must give as `after`.
    pub fn key_events(&self) -> u64 {
        self.keys.events
    }
}
