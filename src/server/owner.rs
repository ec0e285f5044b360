//! Letting in an owner, who is known by their key and not by their Unix user.

use checkrein_actors::api::{Operator, Owner};
use checkrein_events::{Code, PublicKey, Result};

/// The handle of `key`, which the caller has proved. A former owner can still read the tasks that were theirs.
pub(crate) fn admit(daemon: &Operator, key: PublicKey) -> Result<Owner> {
    if !daemon.knows_owner(&key) {
        return Err(Code::NotAnOwner.error(
            format!("no agent is bound to the key with fingerprint {}", key.fingerprint()),
            format!("An operator can run: checkrein task bind AGENT {key}"),
        ));
    }
    let owner = daemon.as_owner(key);
    owner.check_live().map(|()| owner)
}
