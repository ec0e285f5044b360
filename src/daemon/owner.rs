//! Letting in an owner, who proves who they are with their key and not with their Unix user.

use checkrein_actors::api::{List, ListOwners, ListTasks, Operator, Owner};
use checkrein_events::{Code, Error, PublicKey, Result, Signed};

use crate::wire::Challenge;

/// The handle of `key`, if `proof` is its signature on `challenge`.
pub(super) async fn admit(
    daemon: &Operator,
    key: PublicKey,
    challenge: &Challenge,
    proof: Signed,
) -> Result<Owner> {
    if proof.key != key || !proof.covers(challenge) {
        let message = "the owner's key did not sign this connection's challenge";
        return Err(Error::refused("bad_signature", message, "Connect again."));
    }
    let owner = daemon.as_owner(key);
    // A stranger would be shown nothing anyway, so a runtime too busy to say must not keep an owner from cancelling.
    if is_stranger(daemon, &owner, key).await.unwrap_or(false) {
        return Err(Code::NotAnOwner.error(
            format!("no agent is bound to the key with fingerprint {}", key.fingerprint()),
            format!("An operator can run: checkrein task bind AGENT {key}"),
        ));
    }
    Ok(owner)
}

/// A former owner can still read the tasks that were theirs.
async fn is_stranger(daemon: &Operator, owner: &Owner, key: PublicKey) -> Result<bool> {
    let any_task = ListTasks(List { limit: Some(1), ..List::default() });
    Ok(daemon.call(ListOwners {}).await?.iter().all(|bound| bound.owner != key)
        && owner.call(any_task).await?.items.is_empty())
}
