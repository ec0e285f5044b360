//! The keys that may sign.

use checkrein_actors::api::{ListOperators, Operators};
use checkrein_events::{Error, PublicKey, Result, visible};
use serde_json::json;

use super::args::OperatorCommand;
use super::invocation::Invocation;
use super::{Exit, render};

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
        OperatorCommand::Add { name, public_key, key } => {
            let add = invocation.call(&ListOperators {})?.add(
                &invocation.operator_key("operator")?,
                public_key,
                &name,
            );
            invocation.call_keyed(&add, &key)?
        }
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
            let operators = invocation.call(&rotate)?;
            home.adopt_next_operator_key()?;
            operators
        }
    };
    invocation.screen.show(&operators.operators, || render::list(&operators.operators));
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
