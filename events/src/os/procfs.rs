//! What `/proc` says of this process and of others.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

/// Where it is mounted.
pub const FOLDER: &str = "/proc";

/// The running program. This path leads to it even after its file has been replaced or removed.
pub const OWN_PROGRAM: &str = "/proc/self/exe";

/// The same as [`OWN_PROGRAM`], as a path that another process can use.
pub fn own_program_for_others() -> PathBuf {
    format!("/proc/{}/exe", std::process::id()).into()
}

/// A short path to the open `folder`, which works for as long as it stays open.
pub fn path_of(folder: &File) -> PathBuf {
    Path::new("/proc/self/fd").join(folder.as_raw_fd().to_string())
}

/// Whether the file that `pid` runs has been removed or replaced since it started, as an upgrade does.
pub fn program_was_replaced(pid: u32) -> bool {
    fs::read_link(format!("/proc/{pid}/exe"))
        .is_ok_and(|path| path.as_os_str().as_encoded_bytes().ends_with(b" (deleted)"))
}

/// False if `/proc` belongs to another pid namespace, so that its pids are not the ones that this process uses.
pub fn shows_own_pids() -> io::Result<bool> {
    Ok(fs::read_link("/proc/self")? == *std::process::id().to_string())
}

/// Whether this process has only one thread, so that a fork of it can go on as if it were the same program.
pub fn has_one_thread() -> bool {
    fs::read_dir("/proc/self/task").is_ok_and(|threads| threads.count() == 1)
}

/// The pids of the calling thread's children. The list is empty if it cannot be read.
pub fn children_of_thread() -> Vec<i32> {
    let children = fs::read_to_string("/proc/thread-self/children").unwrap_or_default();
    children.split_whitespace().filter_map(|pid| pid.parse().ok()).collect()
}

/// The environment that `pid` was started with. Each `NAME=value` ends in a zero byte.
pub fn environment(pid: i32) -> io::Result<Vec<u8>> {
    fs::read(format!("/proc/{pid}/environ"))
}

/// The paths of the Unix sockets that are bound in this network, as their owners gave them.
pub fn bound_sockets() -> std::collections::BTreeSet<PathBuf> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    String::from_utf8_lossy(&table)
        .lines()
        .filter_map(|line| Some(line[line.find(" /")? + 1..].into()))
        .collect()
}

/// The pids of all visible processes.
pub fn pids() -> io::Result<impl Iterator<Item = i32>> {
    Ok(fs::read_dir("/proc")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()))
}

/// One reading of a process.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stat {
    /// Its pid.
    pub pid: i32,
    /// Its parent's pid, or zero if it has no parent in this pid namespace.
    pub parent: i32,
    /// In clock ticks since boot. It tells a process from others that have had its pid.
    pub started: u64,
    /// It has ended and only waits to be reaped.
    pub dead: bool,
    /// A signal or a debugger has stopped it.
    pub suspended: bool,
}

impl Stat {
    /// `None` if no visible process has `pid`.
    pub fn of(pid: i32) -> Option<Self> {
        Self::parse(pid, &fs::read(format!("/proc/{pid}/stat")).ok()?)
    }

    fn parse(pid: i32, line: &[u8]) -> Option<Self> {
        // The name comes first, in brackets, and may hold any byte.
        let after_name = line.rsplit(|&byte| byte == b')').next()?;
        let fields: Vec<&str> = str::from_utf8(after_name).ok()?.split_whitespace().collect();
        // As numbered in proc_pid_stat(5).
        let field = |number: usize| fields.get(number - 3).copied();
        // A process whose first thread has ended shows as a zombie while its other threads run.
        let dead = matches!(field(3)?, "Z" | "X") && matches!(field(20)?, "0" | "1");
        let (parent, started) = (field(4)?.parse().ok()?, field(22)?.parse().ok()?);
        Some(Self { pid, parent, started, dead, suspended: matches!(field(3)?, "T" | "t") })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_pose_as_the_fields_after_it() {
        let read = |state: &str, threads: u32| {
            let rest = format!(") {state} 7 9 9 0 -1 0 0 0 0 0 0 0 0 0 20 0 {threads} 0 1234 0\n");
            Stat::parse(9, &[&b"9 (\xff) Z 1\n"[..], rest.as_bytes()].concat()).unwrap()
        };
        assert_eq!(
            read("S", 1),
            Stat { pid: 9, parent: 7, started: 1234, dead: false, suspended: false }
        );
        assert!(read("T", 1).suspended);
        assert!(read("Z", 1).dead);
        assert!(!read("Z", 2).dead);
    }
}
