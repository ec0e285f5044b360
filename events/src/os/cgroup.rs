//! Limiting the memory of a process and its descendants, where the system delegates that to this user.

use std::fs;
use std::path::{Path, PathBuf};

/// A control group, which is removed when this is dropped and no process is left in it.
#[derive(Debug)]
pub struct MemoryLimit(PathBuf);

/// Each folder in which a group could be made, with its file for the limit and its file and value for using no swap.
fn places(groups: &str) -> impl Iterator<Item = (PathBuf, [&'static str; 3])> {
    groups.lines().filter_map(|line| {
        let (controllers, own) = line.split_once(':')?.1.split_once(":/")?;
        match controllers {
            // In the second version, a group that has processes cannot have limited groups beneath it.
            "" => Some((
                Path::new("/sys/fs/cgroup").join(Path::new(own).parent()?),
                ["memory.max", "memory.swap.max", "0"],
            )),
            "memory" => Some((
                Path::new("/sys/fs/cgroup/memory").join(own),
                ["memory.limit_in_bytes", "memory.swappiness", "0"],
            )),
            _ => None,
        }
    })
}

impl MemoryLimit {
    /// Moves `pid` into a new group that may use `bytes`. `None` if the system does not allow it.
    pub fn put_on(pid: i32, bytes: u64) -> Option<Self> {
        places(&fs::read_to_string("/proc/self/cgroup").ok()?).find_map(
            |(parent, [limit, swap, none])| {
                let folder = parent.join(format!("checkrein-cell-{pid}"));
                parent.join("cgroup.procs").exists().then(|| fs::create_dir(&folder).ok())??;
                let group = Self(folder);
                fs::write(group.0.join(limit), bytes.to_string()).ok()?;
                // A system with no swap has no such file.
                let _ = fs::write(group.0.join(swap), none);
                fs::write(group.0.join("cgroup.procs"), pid.to_string()).ok().map(|()| group)
            },
        )
    }
}

impl Drop for MemoryLimit {
    fn drop(&mut self) {
        let _ = fs::remove_dir(&self.0);
    }
}
