//! The keys that may sign.

use std::time::Duration;

use checkrein_actors::api::{List, ListOperators, ListStanding, Operators};
use checkrein_events::event::OperatorRole;
use checkrein_events::{
    Clock, Error, OperatorKey, PublicKey, Result, SystemClock, format_duration, visible,
};
use serde_json::json;

use super::args::{OperatorCommand, RoleFlags, RoleName};
use super::invocation::Invocation;
use super::{Exit, remote};
use crate::network::{Credential, Invitation, LOGIN_MAX};
use crate::render;

pub(super) fn operator(
    invocation: &mut Invocation,
    command: Option<OperatorCommand>,
) -> Result<Exit> {
    let home = invocation.operator_home("operator")?.clone();
    let operators = match command.unwrap_or(OperatorCommand::List) {
        OperatorCommand::Key => {
            let key = home.operator_key()?.public();
            invocation.screen.show(&json!({"key": key, "fingerprint": key.fingerprint()}), || {
                format!("Fingerprint {}\nAn operator can make you an operator too:\n  checkrein operator add NAME {key}\nOr only the owner of an agent, for its tasks:\n  checkrein task bind AGENT {key}", key.fingerprint())
            });
            return Ok(Exit::Done);
        }
        OperatorCommand::List => invocation.call(&ListOperators {})?,
        OperatorCommand::Add { name, public_key, role, key } => {
            let (role, signer, known) = (
                role_of(role)?,
                invocation.operator_key("operator")?,
                invocation.call(&ListOperators {})?,
            );
            match role {
                Some(role) => {
                    invocation.call_keyed(&known.add_as(&signer, public_key, &name, role), &key)?
                }
                None => invocation.call_keyed(&known.add(&signer, public_key, &name), &key)?,
            }
        }
        OperatorCommand::Role { operator, role, key } => {
            let (role, signer, known) = (
                role_of(role)?,
                invocation.operator_key("operator")?,
                invocation.call(&ListOperators {})?,
            );
            invocation.call_keyed(
                &known.assign(
                    &signer,
                    find(&known, &operator)?,
                    role.unwrap_or(OperatorRole::Read),
                ),
                &key,
            )?
        }
        OperatorCommand::Invite { name, role, lifetime } => {
            return invite(
                invocation,
                &name,
                role_of(role)?.unwrap_or(OperatorRole::Read),
                lifetime,
            );
        }
        OperatorCommand::Login { lifetime } => return login(invocation, lifetime),
        OperatorCommand::Revoke { operator, key } => {
            let operators = invocation.call(&ListOperators {})?;
            let revoke = operators
                .revoke(&invocation.operator_key("operator")?, find(&operators, &operator)?);
            invocation.call_keyed(&revoke, &key)?
        }
        OperatorCommand::Rotate => {
            // The new key is on disk before the log hears of it, so that no crash can lose it.
            let (old, new) = (invocation.operator_key("operator")?, home.next_operator_key()?);
            let rotate = invocation.call(&ListOperators {})?.rotate(&old, &new);
            let ending = standing_signed_by(invocation, old.public());
            let operators = invocation.call(&rotate)?;
            home.adopt_next_operator_key()?;
            if !ending.is_empty() {
                render::note(&format!(
                    "warning: these standing approvals ended with the old key, so add them again: {}",
                    ending.join(", ")
                ));
            }
            if invocation.remote.is_some() && home.has_own_log() {
                render::note(
                    "warning: this home has a log of its own too, which does not know the new key.",
                );
            }
            operators
        }
    };
    invocation.screen.show(&operators.operators, || render::list(&operators.operators));
    Ok(Exit::Done)
}

fn role_of(RoleFlags { role, accounts }: RoleFlags) -> Result<Option<OperatorRole>> {
    Ok(match role {
        Some(RoleName::Approve) => Some(OperatorRole::Approve(accounts)),
        _ if !accounts.is_empty() => {
            return Err(Error::input(
                "bad_usage",
                "--accounts limits only the role `approve`",
                "Leave it out, or use --role approve.",
            ));
        }
        Some(RoleName::Administer) => Some(OperatorRole::Administer),
        Some(RoleName::Read) => Some(OperatorRole::Read),
        None => None,
    })
}

/// The short ids of the live standing approvals that `key` signed, as far as the daemon can say.
fn standing_signed_by(invocation: &mut Invocation, key: PublicKey) -> Vec<String> {
    let mut list = List::default();
    list.filter.live = true;
    let live = invocation.call(&ListStanding::new(list)).unwrap_or_default().items;
    live.iter()
        .filter(|it| it.fingerprint == key.fingerprint())
        .map(|it| it.standing.short())
        .collect()
}

fn invite(
    invocation: &mut Invocation,
    name: &str,
    role: OperatorRole,
    lifetime: Duration,
) -> Result<Exit> {
    let (listening, signer, invited) = (
        remote::listening(invocation)?,
        invocation.operator_key("operator")?,
        OperatorKey::generate(),
    );
    let (known, before) = (invocation.call(&ListOperators {})?, SystemClock.now().plus(lifetime));
    if known.operators.iter().any(|it| it.name == name && it.revoked_at.is_none()) {
        render::note("note: a live key has that name already. Both will count as one person's.");
    }
    invocation.call(&known.invite(&signer, invited.public(), name, role.clone(), before))?;
    let invitation = Invitation::text(&listening, &invited);
    let json = json!({"invitation": invitation, "name": name, "role": role, "expires": before, "fingerprint": invited.public().fingerprint()});
    invocation.screen.show(&json, || {
        format!(
            "Send this to {} in private. Whoever runs it first, within {}, has the role: {role}\n  checkrein join {}",
            visible(name), format_duration(lifetime), render::quoted(&invitation)
        )
    });
    Ok(Exit::Done)
}

fn login(invocation: &mut Invocation, lifetime: Duration) -> Result<Exit> {
    if lifetime > LOGIN_MAX {
        return Err(Error::input(
            "bad_duration",
            "a login lasts 24h at most",
            "Give a shorter time.",
        ));
    }
    // What a daemon on the network says of its own pin is not taken, or it could get a login for another.
    let pinned = invocation.remote.as_ref().map(|it| it.server.pin);
    let (listening, key) = (remote::listening(invocation)?, invocation.operator_key("operator")?);
    let login =
        Credential::login(&key, pinned.unwrap_or(listening.pin), false, lifetime).to_string();
    invocation.screen.show(
        &json!({"login": login, "url": listening.url, "certificate": listening.certificate}),
        || login.clone(),
    );
    Ok(Exit::Done)
}

/// The one live key that has this name, or whose fingerprint or public key begins with it.
fn find(operators: &Operators, wanted: &str) -> Result<PublicKey> {
    let prefix = wanted.to_ascii_lowercase();
    let mut found = operators.operators.iter().filter(|operator| {
        let by_digits = !prefix.is_empty()
            && (operator.fingerprint.starts_with(&prefix)
                || operator.key.to_string().starts_with(&prefix));
        operator.revoked_at.is_none() && (operator.name == wanted || by_digits)
    });
    let wanted = visible(wanted);
    match (found.next(), found.next()) {
        (Some(only), None) => Ok(only.key),
        (None, _) => Err(Error::input(
            "no_such_operator",
            format!("no live key is `{wanted:.64}`"),
            "See `checkrein operator list`.",
        )),
        _ => Err(Error::input(
            "ambiguous_id",
            format!("more than one key is `{wanted:.64}`"),
            "Give its fingerprint, from `checkrein operator list`.",
        )),
    }
}
