//! Which keys may sign, and how that may change.

use std::collections::BTreeMap;

use checkrein_events::event::{LogRestored, OperatorAdded, OperatorEndorsed, OperatorRevoked};
use checkrein_events::{
    Error, Event, KeyChange, Principal, PublicKey, Record, Result, Signed, Statement,
};

use crate::log::Fold;

const NAME_BYTES_MAX: usize = 200;

#[derive(Debug, Clone)]
struct Holder {
    name: String,
    revoked: bool,
}

/// Every key that the log has known.
#[derive(Debug, Clone, Default)]
pub(crate) struct Keyring {
    keys: BTreeMap<PublicKey, Holder>,
    /// How many events made it, which is what the next change must name.
    events: u64,
}

impl Fold for Keyring {
    fn apply(&mut self, record: &Record) {
        self.note(&record.event);
    }
}

pub(crate) type SignedChange = (KeyChange, Signed);

/// What an operator asks of the keys.
#[derive(Debug, Clone)]
pub(crate) enum KeyOrder {
    One(SignedChange),
    Rotate { add: SignedChange, revoke: SignedChange },
}

impl Keyring {
    fn note(&mut self, event: &Event) {
        self.events += 1;
        match event {
            Event::OperatorAdded(OperatorAdded { key, name })
            | Event::OperatorEndorsed(OperatorEndorsed { key, name, .. })
            | Event::LogRestored(LogRestored { key, name }) => {
                self.keys.entry(*key).or_insert(Holder { name: name.clone(), revoked: false });
            }
            Event::OperatorRevoked(OperatorRevoked { key, .. }) => {
                self.keys.entry(*key).and_modify(|holder| holder.revoked = true);
            }
            Event::RevocationCarried(carried) => self.bar(carried.key),
            _ => {}
        }
    }

    /// Takes `key` as revoked, even if the log has lost its endorsement.
    pub fn bar(&mut self, key: PublicKey) {
        self.keys.entry(key).or_insert(Holder { name: String::new(), revoked: true }).revoked =
            true;
    }

    pub fn check_not_revoked(&self, key: &PublicKey) -> Result<()> {
        if self.keys.get(key).is_some_and(|holder| holder.revoked) {
            return Err(Error::refused(
                "operator_revoked",
                format!("key {} was revoked, and can sign nothing more", key.fingerprint()),
                "Use a live key, or have an operator add a new one with `checkrein operator add`.",
            ));
        }
        Ok(())
    }

    /// The first key to sign becomes the log's operator. After that, only a live key may sign.
    pub(super) fn recognise(
        &self,
        key: PublicKey,
        by: &Principal,
    ) -> Result<Option<OperatorAdded>> {
        self.check_not_revoked(&key)?;
        match by {
            _ if self.keys.contains_key(&key) => Ok(None),
            Principal::Operator(name) if self.keys.is_empty() => {
                Ok(Some(OperatorAdded { key, name: name.to_string() }))
            }
            _ => Err(Error::refused(
                "not_an_operator",
                format!("key {} is not an operator's key in this log", key.fingerprint()),
                "Sign with a key that this log knows, or have an operator add this one with `checkrein operator add`.",
            )),
        }
    }

    /// The events that carry out `order`, which must be committed together.
    pub(super) fn decide(&self, order: KeyOrder, by: &Principal) -> Result<Vec<Event>> {
        let (KeyOrder::One((change, signed)) | KeyOrder::Rotate { add: (change, signed), .. }) =
            &order;
        check_signature(signed, change)?;
        let mut ring = self.clone();
        let mut events = Vec::from_iter(self.recognise(signed.key, by)?.map(Event::from));
        events.iter().for_each(|first| ring.note(first));
        let changes = match order {
            KeyOrder::One(one) => {
                one.0.name.as_deref().map_or(Ok(()), check_name)?;
                vec![one]
            }
            KeyOrder::Rotate { add, revoke } => {
                check_signature(&revoke.1, &revoke.0)?;
                ring.check_rotation(&add, &revoke)?;
                vec![add, revoke]
            }
        };
        for (change, signed) in changes {
            let event = ring.event_for(change, signed)?;
            ring.note(&event);
            events.push(event);
        }
        Ok(events)
    }

    /// The new key signs the revocation, so nobody can give up a key for one that they do not hold.
    fn check_rotation(&self, add: &SignedChange, revoke: &SignedChange) -> Result<()> {
        let (old, new) = (add.1.key, add.0.key);
        let name = self.keys.get(&old).map(|holder| &holder.name);
        if add.0.name.as_ref() == name && revoke.0.key == old && revoke.1.key == new {
            return Ok(());
        }
        Err(Error::input(
            "bad_rotation",
            "in a rotation the old key endorses the new under its own name, and the new revokes the old",
            "List the operators again, and make the rotation from that listing.",
        ))
    }

    fn event_for(&self, change: KeyChange, signed: Signed) -> Result<Event> {
        let KeyChange { after, key, name, .. } = change;
        if after != self.events {
            return Err(Error::refused(
                "stale_key_change",
                "the operators' keys are not as they were when this change was signed",
                "Look at them again, and repeat the change if it is still wanted.",
            ));
        }
        let refuse = |code, what: &str, hint| {
            Err(Error::refused(code, format!("key {} {what}", key.fingerprint()), hint))
        };
        let live = self.keys.values().filter(|holder| !holder.revoked).count();
        match (name, self.keys.get(&key).map(|holder| holder.revoked)) {
            (Some(name), None) => {
                check_key(&key).map(|()| OperatorEndorsed { key, name, signed }.into())
            }
            (Some(_), Some(false)) => {
                refuse("key_exists", "is already an operator's", "It can sign as it is.")
            }
            (Some(_), Some(true)) => {
                refuse("key_exists", "was revoked, which is for good", "Make a new key and add it.")
            }
            (None, None) => refuse(
                "no_such_operator",
                "is not an operator's key in this log",
                "List the operators, and name one of their keys.",
            ),
            (None, Some(true)) => {
                refuse("already_revoked", "is already revoked", "There is nothing more to do.")
            }
            (None, Some(false)) if live == 1 => refuse(
                "last_operator",
                "is the last that can sign, and without it nothing could be approved",
                "Rotate it, or first add another with `checkrein operator add`.",
            ),
            (None, Some(false)) => Ok(OperatorRevoked { key, signed }.into()),
        }
    }
}

pub(crate) fn check_signature(signed: &Signed, statement: &impl Statement) -> Result<()> {
    if signed.covers(statement) {
        return Ok(());
    }
    let message = "the signature does not match what it is said to sign";
    Err(Error::refused("bad_signature", message, "Sign it again with the operator's key."))
}

pub(crate) fn check_key(key: &PublicKey) -> Result<()> {
    if key.is_sound() {
        return Ok(());
    }
    let message = format!("{key} is a weak key, or no Ed25519 key at all");
    Err(Error::input("bad_operator_key", message, "Copy the public key again, or make a new one."))
}

pub(crate) fn check_name(name: &str) -> Result<()> {
    if !name.trim().is_empty() && name.len() <= NAME_BYTES_MAX {
        return Ok(());
    }
    Err(Error::input(
        "bad_operator_name",
        format!("an operator's name is 1 to {NAME_BYTES_MAX} bytes, and not blank"),
        "Give a short name that says whose key it is.",
    ))
}
