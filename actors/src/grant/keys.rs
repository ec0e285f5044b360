//! Which keys may sign, and how that may change.

use checkrein_events::event::{
    OperatorAdded, OperatorEndorsed, OperatorRevoked, OperatorRole, RoleAssigned,
};
use checkrein_events::{
    Code, Error, Event, KeyChange, Name, Principal, PublicKey, Result, RoleChange, Signed,
    Statement, Timestamp, visible,
};
use checkrein_projections::{Holder, Roster};

const NAME_BYTES_MAX: usize = 200;
/// Each rotation makes an administrator's change that is under way stale, so others may not rotate without end.
const KEYS_PER_DAY_MAX: usize = 16;
const DAY_MS: i64 = 86_400_000;

pub(crate) type SignedChange = (KeyChange, Signed);

/// What an operator asks of the keys.
#[derive(Debug, Clone)]
pub(crate) enum KeyOrder {
    One(SignedChange),
    Rotate {
        add: SignedChange,
        revoke: SignedChange,
    },
    /// A role for a key, which `add` may first bring in.
    Assign {
        add: Option<SignedChange>,
        role: (RoleChange, Signed),
    },
}

pub(crate) fn check_not_revoked(roster: &Roster, key: &PublicKey) -> Result<()> {
    if roster.holder(key).is_some_and(|holder| holder.revoked_at.is_some()) {
        return Err(Code::OperatorRevoked.error(
            format!("key {} was revoked, and can sign nothing more", key.fingerprint()),
            "Use a live key, or have an operator add a new one with `checkrein operator add`.",
        ));
    }
    Ok(())
}

/// Checks that `holder` may decide on work on `account`, or with no account, may administer.
pub(crate) fn check_role(holder: &Holder, account: Option<&Name>) -> Result<()> {
    let (name, role) = (visible(&holder.name), &holder.role);
    if holder.joins_before.is_some() {
        return Err(Error::refused(
            "not_joined",
            "an invitation can only be used to join",
            "Run: checkrein join INVITATION",
        ));
    }
    let message = match account {
        None if *role == OperatorRole::Administer => return Ok(()),
        Some(account) if role.approves_on(account) => return Ok(()),
        None => format!("this is for administrators, and the role of {name} is: {role}"),
        Some(account) => format!("{name} may not decide on {account}, since their role is: {role}"),
    };
    Err(Error::refused(
        "wrong_role",
        message,
        "Ask someone who may. `checkrein operator list` shows each key's role.",
    ))
}

/// Any key that is not revoked. The first key to sign becomes the log's operator, which is the event in the answer.
fn recognise(roster: &Roster, key: PublicKey, by: &Principal) -> Result<Option<OperatorAdded>> {
    check_not_revoked(roster, &key)?;
    match by.operator() {
        _ if roster.holder(&key).is_some() => Ok(None),
        Some(name) if roster.is_empty() => Ok(Some(OperatorAdded { key, name: name.into() })),
        _ => Err(not_an_operator(&key)),
    }
}

pub(crate) fn not_an_operator(key: &PublicKey) -> Error {
    Error::refused(
        "not_an_operator",
        format!("key {} is not an operator's key in this log", key.fingerprint()),
        "Sign with a key that this log knows, or have an operator add this one with `checkrein operator add`.",
    )
}

/// Like [`recognise`], for a key that signs a decision on `account`, or with no account, an administrator's.
pub(super) fn check_signer(
    roster: &Roster,
    key: PublicKey,
    by: &Principal,
    account: Option<&Name>,
) -> Result<Option<OperatorAdded>> {
    let first = recognise(roster, key, by)?;
    roster.holder(&key).map_or(Ok(()), |holder| check_role(holder, account)).map(|()| first)
}

/// The events that carry out `order`, which must be committed together.
pub(super) fn decide(
    roster: &Roster,
    order: KeyOrder,
    by: &Principal,
    now: Timestamp,
) -> Result<Vec<Event>> {
    let mut plan = Plan { roster: roster.clone(), events: Vec::new(), now };
    match order {
        KeyOrder::One(one) => plan.change_as_administrator(one, by)?,
        KeyOrder::Rotate { add, revoke } => {
            check_signature(&add.1, &add.0)?;
            plan.add(recognise(roster, add.1.key, by)?);
            check_signature(&revoke.1, &revoke.0)?;
            plan.check_rotation(&add, &revoke)?;
            plan.change(add)?;
            plan.change(revoke)?;
        }
        KeyOrder::Assign { add, role } => {
            let is_new = add.as_ref().is_some_and(|(change, _)| change.key == role.0.key);
            add.map_or(Ok(()), |add| plan.change_as_administrator(add, by))?;
            plan.assign(role, is_new, by)?;
        }
    }
    Ok(plan.events)
}

/// The events so far, and the roster as they would leave it.
struct Plan {
    roster: Roster,
    events: Vec<Event>,
    now: Timestamp,
}

impl Plan {
    fn add(&mut self, event: Option<impl Into<Event>>) {
        if let Some(event) = event.map(Into::into) {
            self.roster.note(&event, self.now);
            self.events.push(event);
        }
    }

    fn change_as_administrator(
        &mut self,
        (change, signed): SignedChange,
        by: &Principal,
    ) -> Result<()> {
        check_signature(&signed, &change)?;
        self.add(check_signer(&self.roster, signed.key, by, None)?);
        change.name.as_deref().map_or(Ok(()), check_name)?;
        self.change((change, signed))
    }

    /// The new key signs the revocation, so nobody can give up a key for one that they do not hold.
    fn check_rotation(&self, add: &SignedChange, revoke: &SignedChange) -> Result<()> {
        let (old, new) = (add.1.key, add.0.key);
        let holder = self.roster.holder(&old);
        if holder.and_then(|it| it.joins_before).is_some_and(|before| self.now >= before) {
            return Err(invitation_expired());
        }
        let day_ago = Timestamp(self.now.0.saturating_sub(DAY_MS));
        let limited = holder.filter(|it| it.role != OperatorRole::Administer);
        if limited.is_some_and(|it| self.roster.added_since(&it.name, day_ago) >= KEYS_PER_DAY_MAX)
        {
            return Err(Error::refused(
                "too_many_rotations",
                format!("this person has had {KEYS_PER_DAY_MAX} new keys within a day"),
                "Wait, or ask an administrator to replace the key.",
            ));
        }
        if add.0.name.as_ref() == holder.map(|it| &it.name)
            && revoke.0.key == old
            && revoke.1.key == new
        {
            return Ok(());
        }
        Err(Error::input(
            "bad_rotation",
            "in a rotation the old key endorses the new under its own name, and the new revokes the old",
            "List the operators again, and make the rotation from that listing.",
        ))
    }

    fn check_fresh(&self, after: u64) -> Result<()> {
        if after == self.roster.events {
            return Ok(());
        }
        Err(Error::refused(
            "stale_key_change",
            "the operators' keys are not as they were when this change was signed",
            "Look at them again, and repeat the change if it is still wanted.",
        ))
    }

    fn change(&mut self, (KeyChange { after, key, name, .. }, signed): SignedChange) -> Result<()> {
        self.check_fresh(after)?;
        let event: Event =
            match (name, self.roster.holder(&key).map(|holder| holder.revoked_at.is_some())) {
                (Some(name), None) => {
                    check_key(&key).map(|()| OperatorEndorsed { key, name, signed }.into())?
                }
                (Some(_), Some(false)) => {
                    return refuse(
                        "key_exists",
                        key,
                        "is already an operator's",
                        "It can sign as it is.",
                    );
                }
                (Some(_), Some(true)) => {
                    return refuse(
                        "key_exists",
                        key,
                        "was revoked, which is for good",
                        "Make a new key and add it.",
                    );
                }
                (None, _) => {
                    self.check_can_go(key).map(|()| OperatorRevoked { key, signed }.into())?
                }
            };
        self.add(Some(event));
        Ok(())
    }

    /// Checks that `key` is live, and that the log would still have an administrator without it.
    fn check_can_go(&self, key: PublicKey) -> Result<()> {
        let mut others = self.roster.members().filter(|(other, _)| **other != key);
        match self.roster.holder(&key).map(|holder| holder.revoked_at.is_some()) {
            None => refuse(
                "no_such_operator",
                key,
                "is not an operator's key in this log",
                "List the operators, and name one of their keys.",
            ),
            Some(true) => {
                refuse("already_revoked", key, "is already revoked", "There is nothing more to do.")
            }
            Some(false) if others.any(|(_, it)| it.role == OperatorRole::Administer) => Ok(()),
            Some(false) => refuse(
                "last_operator",
                key,
                "is the last that can administer, and without it nothing could be granted",
                "Rotate it, or first add another with `checkrein operator add`.",
            ),
        }
    }

    fn assign(
        &mut self,
        (change, signed): (RoleChange, Signed),
        is_new: bool,
        by: &Principal,
    ) -> Result<()> {
        check_signature(&signed, &change)?;
        self.add(check_signer(&self.roster, signed.key, by, None)?);
        let RoleChange { after, key, role, joins_before, .. } = change;
        self.check_fresh(after)?;
        if role != OperatorRole::Administer || self.roster.member(&key).is_none() {
            self.check_can_go(key)?;
        }
        let was_invitation = self.roster.holder(&key).is_some_and(|it| it.joins_before.is_some());
        if was_invitation || joins_before.is_some() && !is_new {
            return refuse(
                "bad_invitation",
                key,
                "cannot become an invitation, or stop being one",
                "Revoke it, and invite its holder again.",
            );
        }
        self.add(Some(RoleAssigned { key, role, joins_before, signed }));
        Ok(())
    }
}

fn refuse(code: &'static str, key: PublicKey, what: &str, hint: &str) -> Result<()> {
    Err(Error::refused(code, format!("key {} {what}", key.fingerprint()), hint))
}

pub(crate) fn invitation_expired() -> Error {
    Error::refused(
        "invitation_expired",
        "the invitation has expired",
        "Ask an administrator for another.",
    )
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
