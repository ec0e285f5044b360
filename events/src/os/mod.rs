//! Every call that only Linux has. A port to another system would replace this module, and plain POSIX calls stay outside it.
//!
//! It is in this crate because the PostgreSQL store needs it too. The crates above name it `checkrein_adapters::os`.

#[cfg(not(target_os = "linux"))]
compile_error!(
    "Checkrein runs only on Linux, because it needs pidfds and /proc to show that a process has stopped. On macOS or Windows, build it in a Linux virtual machine, a container or WSL 2."
);

// On other systems the files are left out, since their own errors would bury the one above.
#[cfg(target_os = "linux")]
pub mod beneath;
#[cfg(target_os = "linux")]
pub mod cgroup;
#[cfg(target_os = "linux")]
pub mod inherited;
#[cfg(target_os = "linux")]
pub mod machine;
#[cfg(target_os = "linux")]
pub mod namespace;
#[cfg(target_os = "linux")]
pub mod pidfd;
#[cfg(target_os = "linux")]
pub mod process;
#[cfg(target_os = "linux")]
pub mod procfs;
#[cfg(target_os = "linux")]
pub mod signals;
#[cfg(target_os = "linux")]
pub mod socket;
#[cfg(target_os = "linux")]
pub mod spawn;
#[cfg(target_os = "linux")]
pub mod state;
