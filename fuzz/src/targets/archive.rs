//! The archive reader, and the auditor behind it.

use checkrein_events::store::Source;
use checkrein_replay::{Archive, Joined, audit_store};

use crate::logs::repair_archive;

pub fn run(bytes: &[u8]) {
    let _ = Archive::from_bytes(bytes);
    if let Ok(archive) = Archive::from_bytes(repair_archive(bytes)) {
        let Ok(audit) = audit_store(&archive, |_| {}) else { return };
        // A pruned or partial archive has fewer events than its last position.
        assert!(archive.head().is_ok_and(|head| audit.events <= head));
        if let Ok(joined) = Joined::new(vec![archive], None) {
            let _ = audit_store(&joined, |_| {});
        }
    }
}
