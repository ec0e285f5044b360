//! Facts about the running system. A name or id that cannot be read is empty.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

/// The time since the machine started. Unlike `Instant`, it goes on while the machine is suspended.
pub fn since_boot() -> Duration {
    clock_gettime(ClockId::Boottime).try_into().unwrap_or_default()
}

/// A random id that the kernel chooses each time that it starts.
pub fn boot_id() -> String {
    kernel_setting("random/boot_id")
}

/// The machine's host name.
pub fn host_name() -> String {
    kernel_setting("hostname")
}

/// Names this process's pid namespace, which tells one container from another on the same machine.
pub fn pid_namespace() -> PathBuf {
    fs::read_link("/proc/self/ns/pid").unwrap_or_default()
}

fn kernel_setting(name: &str) -> String {
    fs::read_to_string(format!("/proc/sys/kernel/{name}")).unwrap_or_default().trim().to_owned()
}

/// Makes all that has been written to the file system of `file` durable.
pub fn sync_file_system(file: &fs::File) -> std::io::Result<()> {
    Ok(rustix::fs::syncfs(file)?)
}

/// The kernel stamps files from a clock that can be this far behind.
pub const CLOCK_TICK: std::time::Duration = std::time::Duration::from_millis(10);
