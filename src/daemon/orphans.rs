//! Keeps a mission's processes beneath the daemon even if they kill their warden, so that they are still known for what they are.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::time::Duration;

use checkrein_adapters::os;
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

const SWEEP_INTERVAL: Duration = Duration::from_secs(2);

pub(super) fn adopt() {
    if let Err(error) = os::process::adopt_orphans() {
        tracing::warn!("orphaned processes cannot be adopted: {error}");
    }
}

/// Reaps adopted processes that have ended. A warden is reaped at once by its owner, so it is never seen dead twice.
pub(super) async fn reap() -> Infallible {
    let mut dead_before = BTreeSet::new();
    loop {
        tokio::time::sleep(SWEEP_INTERVAL).await;
        let is_dead = |pid: &i32| {
            let keep = if dead_before.contains(pid) {
                WaitIdOptions::empty()
            } else {
                WaitIdOptions::NOWAIT
            };
            let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | keep;
            Pid::from_raw(*pid)
                .is_some_and(|pid| matches!(waitid(WaitId::Pid(pid), options), Ok(Some(_))))
        };
        dead_before = os::procfs::children_of_thread().into_iter().filter(is_dead).collect();
    }
}
