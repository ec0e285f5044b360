//! The `checkrein` binary.

/// The runtime makes many small, short-lived allocations, and the system's allocator took a fifth of its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// `exec` passes on to its command what this process was started with.
#[allow(unsafe_code)]
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = checkrein::adapters::os::inherited::AtStart::note;

fn main() -> std::process::ExitCode {
    checkrein::run_command_line()
}
