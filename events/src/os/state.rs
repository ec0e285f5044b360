//! What a command inherits from its parent beside its environment, descriptors and signals, as a value that can be sent elsewhere.

use rustix::fs::{Mode, OFlags};
use rustix::process::{self, Resource, Rlimit};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use serde::{Deserialize, Serialize};

const OOM_FILE: &std::ffi::CStr = c"/proc/self/oom_score_adj";
/// `IOPRIO_WHO_PROCESS`, which the C library does not name.
const OF_A_PROCESS: i32 = 1;
const LIMITS: [Resource; 16] = {
    use Resource::*;
    [
        Cpu, Fsize, Data, Stack, Core, Rss, Nproc, Nofile, Memlock, As, Locks, Sigpending,
        Msgqueue, Nice, Rtprio, Rttime,
    ]
};

/// A process's umask, resource limits, priorities and processors.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProcessState {
    umask: u32,
    /// The soft and the hard limit of each of `LIMITS`. `None` is no limit.
    limits: [(Option<u64>, Option<u64>); 16],
    niceness: i32,
    io_priority: i64,
    oom_adjustment: String,
    processors: Vec<usize>,
}

impl ProcessState {
    /// That of the calling process, or `None` if `/proc` does not tell it.
    #[allow(unsafe_code)]
    pub fn own() -> Option<Self> {
        // The call that reads the umask also changes it, under other threads.
        let status = std::fs::read_to_string("/proc/self/status").ok()?;
        let umask = status.lines().find_map(|line| line.strip_prefix("Umask:"))?;
        let processors = sched_getaffinity(None).ok()?;
        Some(Self {
            umask: u32::from_str_radix(umask.trim(), 8).ok()?,
            limits: LIMITS.map(process::getrlimit).map(|it| (it.current, it.maximum)),
            niceness: process::getpriority_process(None).ok()?,
            // SAFETY: it touches no memory.
            io_priority: unsafe { libc::syscall(libc::SYS_ioprio_get, OF_A_PROCESS, 0) },
            oom_adjustment: std::fs::read_to_string(OOM_FILE.to_str().ok()?).unwrap_or_default(),
            processors: (0..CpuSet::MAX_CPU).filter(|it| processors.is_set(*it)).collect(),
        })
    }

    /// Gives the calling process as much of this state as the kernel lets it have, and names each part that it does not.
    ///
    /// It is safe between `fork` and `exec`.
    #[allow(unsafe_code)]
    pub fn adopt(&self) -> [Option<&'static str>; 5] {
        process::umask(Mode::from_bits_truncate(self.umask));
        let adjust = || {
            rustix::io::write(
                rustix::fs::open(OOM_FILE, OFlags::WRONLY, Mode::empty())?,
                self.oom_adjustment.as_bytes(),
            )
        };
        // This comes before the limits, which may leave no descriptor free.
        let oom = self.oom_adjustment.is_empty() || adjust().is_ok();
        let limits = LIMITS
            .into_iter()
            .zip(self.limits)
            .filter(|(it, wanted)| !set_limit(*it, *wanted))
            .count()
            == 0;
        let niceness = process::setpriority_process(None, self.niceness).is_ok();
        // SAFETY: it touches no memory.
        let io = self.io_priority < 0
            || unsafe { libc::syscall(libc::SYS_ioprio_set, OF_A_PROCESS, 0, self.io_priority) }
                == 0;
        let mut processors = CpuSet::new();
        self.processors
            .iter()
            .filter(|it| **it < CpuSet::MAX_CPU)
            .for_each(|it| processors.set(*it));
        let processors = sched_setaffinity(None, &processors).is_ok();
        [
            (limits, "resource limits"),
            (niceness, "niceness"),
            (io, "I/O priority"),
            (oom, "OOM score"),
            (processors, "processors"),
        ]
        .map(|(is_adopted, name)| (!is_adopted).then_some(name))
    }
}

/// Whether the soft limit is now as wanted. Only a privileged process can raise its hard limit.
fn set_limit(resource: Resource, (current, maximum): (Option<u64>, Option<u64>)) -> bool {
    process::setrlimit(resource, Rlimit { current, maximum }).is_ok() || {
        let maximum = process::getrlimit(resource).maximum;
        let nearest = current.into_iter().chain(maximum).min();
        process::setrlimit(resource, Rlimit { current: nearest, maximum }).is_ok()
            && nearest == current
    }
}
