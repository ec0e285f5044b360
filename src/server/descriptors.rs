//! Sharing out the daemon's file descriptors, so that nothing which a client does can leave none for a stop.

use rustix::process::{Resource, getrlimit, setrlimit};

/// More would only make each `fork` slower.
const WANTED: u64 = 32_768;
/// For the store, the projections and the daemon's threads, and for what a stop opens in order to find processes.
const KEPT: usize = 96;
/// A connection has its own, and its request may open one more, such as a file to pin or a page to read.
const PER_CONNECTION: usize = 2;
/// A running command takes four or five, and a few more while it starts.
const PER_ACCOUNT: usize = 6;
const CONNECTIONS_MAX: usize = 2_048;
const OVERFLOW_MAX: usize = 256;

/// The size of each pool. Every socket has its own, so agents cannot crowd out an operator.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Pools {
    /// The connections that one socket serves in full.
    pub connections: usize,
    /// Past those, this many more at a time get one short request each, which is served if it is a stop.
    pub overflow: usize,
    /// The accounts that may be at work at once.
    pub accounts: usize,
}

impl Pools {
    /// The pools that fit in `limit` descriptors. Under a limit too low for even the least of them, they are the least.
    pub fn within(limit: usize, sockets: usize) -> Self {
        let spare = limit.saturating_sub(KEPT);
        let overflow = (spare / 8 / sockets).clamp(2, OVERFLOW_MAX);
        let spare = spare.saturating_sub(overflow * sockets);
        let connections = (spare / 2 / sockets / PER_CONNECTION).clamp(2, CONNECTIONS_MAX);
        let spare = spare.saturating_sub(connections * sockets * PER_CONNECTION);
        Self { connections, overflow, accounts: (spare / PER_ACCOUNT).max(1) }
    }
}

/// Raises the limit on open files as far as it may go, and gives the limit that then holds.
pub(crate) fn raise_limit() -> usize {
    let mut limit = getrlimit(Resource::Nofile);
    limit.current =
        limit.current.map(|current| current.max(limit.maximum.unwrap_or(WANTED).min(WANTED)));
    if let Err(error) = setrlimit(Resource::Nofile, limit) {
        tracing::warn!("the limit on open files could not be raised: {error}");
    }
    self::limit()
}

/// The limit on open files.
pub(crate) fn limit() -> usize {
    getrlimit(Resource::Nofile).current.and_then(|it| it.try_into().ok()).unwrap_or(usize::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn full_pools_leave_what_is_kept() {
        for (limit, sockets) in (128..40_000).flat_map(|limit| [(limit, 2), (limit, 3)]) {
            let Pools { connections, overflow, accounts } = Pools::within(limit, sockets);
            let taken =
                sockets * (connections * PER_CONNECTION + overflow) + accounts * PER_ACCOUNT;
            assert!(KEPT + taken <= limit, "{taken} of {limit} are taken, with {sockets} sockets");
        }
        let usual = Pools { connections: 2_048, overflow: 256, accounts: 3_994 };
        assert_eq!(Pools::within(32_768, 2), usual);
        assert_eq!(Pools::within(0, 3), Pools { connections: 2, overflow: 2, accounts: 1 });
    }
}
