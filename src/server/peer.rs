//! Who is at the other end of a socket, as the kernel tells it.

use checkrein_adapters::os::procfs::Stat;
use checkrein_events::{Error, Name, Result};
use tokio::net::unix::UCred;

/// A parent may exit during a walk up the tree, and then the walk begins again.
const WALKS_MAX: usize = 8;
const DEPTH_MAX: usize = 65_536;

/// The peer's user name, unless the peer is one of a mission's processes.
pub(crate) fn operator(peer: Option<UCred>, runs_commands: bool) -> Result<String> {
    let refusal = || {
        Error::refused(
            "operator_only",
            "a mission's own process cannot issue operator commands",
            "Run the command outside the mission, or set CHECKREIN_AGENT to act as an agent.",
        )
    };
    let peer = peer.ok_or_else(refusal)?;
    // A peer that has no pid here is in an outer pid namespace, so it is not beneath us.
    let pid = peer.pid().and_then(|pid| u32::try_from(pid).ok()).unwrap_or(0);
    let own_user = peer.uid() == rustix::process::geteuid().as_raw();
    if runs_commands
        && pid != 0
        && may_descend_from(std::process::id(), pid, parent_of).unwrap_or(own_user)
    {
        return Err(refusal());
    }
    Ok(name_of(peer.uid()))
}

/// Refuses a peer that is not `user`, the Unix user whom the settings give `agent`.
pub(crate) fn check_agent(peer: Option<UCred>, agent: &Name, user: Option<&String>) -> Result<()> {
    let uid = peer.map(|peer| peer.uid());
    if uid.zip(user).is_some_and(|(uid, user)| *user == uid.to_string() || *user == name_of(uid)) {
        return Ok(());
    }
    let message =
        format!("Unix user {} may not act as agent {agent}", uid.map_or("unknown".into(), name_of));
    Err(Error::refused(
        "wrong_user",
        message,
        "An operator can add it under [agents] in the daemon's config.toml, and restart the daemon.",
    ))
}

pub(crate) fn own_user_name() -> String {
    name_of(rustix::process::geteuid().as_raw())
}

fn name_of(uid: u32) -> String {
    let passwd = std::fs::read_to_string("/etc/passwd").unwrap_or_default();
    user_name(&passwd, uid).map_or_else(|| format!("uid {uid}"), Into::into)
}

fn parent_of(pid: u32) -> Option<u32> {
    Stat::of(pid.try_into().ok()?)?.parent.try_into().ok()
}

/// Whether `pid` is beneath `daemon`, or `None` if `pid` itself cannot be seen.
///
/// Wardens adopt their commands' orphans, so even a detached process is still beneath the daemon.
fn may_descend_from(daemon: u32, pid: u32, parent_of: impl Fn(u32) -> Option<u32>) -> Option<bool> {
    let mut unseen = None;
    for _ in 0..WALKS_MAX {
        let first = parent_of(pid)?;
        let ancestors = std::iter::successors(Some(first), |pid| parent_of(*pid)).take(DEPTH_MAX);
        match ancestors
            .take_while(|pid| *pid != 0)
            .try_fold(0, |_, pid| if pid == daemon { Err(()) } else { Ok(pid) })
        {
            Err(()) => return Some(true),
            Ok(top) if top <= 1 || parent_of(top) == Some(0) => return Some(false),
            // An ancestor that stays out of sight is another user's, hidden by a mount option.
            Ok(top) if unseen.replace(top) == Some(top) => return Some(false),
            Ok(_) => {}
        }
    }
    Some(true)
}

fn user_name(passwd: &str, uid: u32) -> Option<&str> {
    passwd.lines().find_map(|line| {
        let mut fields = line.split(':');
        let name = fields.next()?;
        (fields.nth(1)?.parse() == Ok(uid)).then_some(name)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_processes_beneath_the_daemon_are_taken_for_a_missions() {
        let parents = [(1, 0), (5, 1), (6, 5), (7, 6), (8, 1), (9, 77)];
        let parent_of =
            |pid| parents.iter().find(|(child, _)| *child == pid).map(|(_, parent)| *parent);
        let verdicts = [7, 6, 8, 9, 404].map(|pid| may_descend_from(5, pid, parent_of));
        assert_eq!(verdicts, [Some(true), Some(true), Some(false), Some(false), None]);
    }
}
