//! The checkpoint reader, and the rule behind it.

use checkrein_replay::{Checkpoint, audit_against};

use crate::logs::{Listed, key};

pub fn run(bytes: &[u8]) {
    let Ok(mut checkpoint) = Checkpoint::parse(bytes) else { return };
    assert_eq!(Checkpoint::parse(checkpoint.to_json().as_bytes()), Ok(checkpoint));
    let _ = checkpoint.is_signed();
    let signed = key().sign(&checkpoint);
    (checkpoint.key, checkpoint.signature) = (signed.key, signed.signature);
    let audit = audit_against(&Listed(Vec::new()), Some(&checkpoint), |_| {}).unwrap();
    assert!(!audit.ok, "an empty log has no operator");
}
