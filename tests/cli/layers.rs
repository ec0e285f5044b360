//! Where code may stand. Calls that only Linux has stay in the `os` module, so that a port has one place to look.

use std::fs;
use std::path::{Path, PathBuf};

const OS_MODULE: &str = "events/src/os";

/// Text that shows such a call, as rustix, libc and the standard library spell it.
#[rustfmt::skip]
const MARKS: &[&str] = &[
    "\"/proc/", "\"/proc\"", "\"/sys/", "os::linux", "target_os", "syscall(", "libc::SYS_", "rustix::thread", "rustix::mount",
    "pidfd_open(", "pidfd_send_signal(", "pidfd_getfd(", "PidfdFlags", "prctl(", "set_child_subreaper", "process_death_signal",
    "set_dumpable", "__WALL", "nice(", "setpriority", "openat2", "renameat_with", "statx(", "OFlags::PATH", "O_PATH", "TMPFILE",
    "SO_PEERCRED", "socket_peercred", "Boottime", "BOOTTIME", "timerfd", "eventfd", "signalfd", "memfd", "inotify", "epoll",
    "close_range", "unshare(", "setns(", "libc::clone(", "execvpe(",
];

/// Lines that have a mark as mere text, such as a pattern that the guardian looks for.
const NOT_CALLS: &[&str] = &[r#"marks: &["/proc/self/environ"]"#];

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = entries.flat_map(|path| if path.is_dir() { rust_files(&path) } else { vec![path] });
    files.filter(|file| file.extension().is_some_and(|extension| extension == "rs")).collect()
}

/// Each line of `file` that makes such a call, with its place.
fn calls_in(file: &Path) -> Vec<String> {
    let has_any = |line: &str, texts: &[&str]| texts.iter().any(|text| line.contains(text));
    let text = fs::read_to_string(file).unwrap();
    let lines = text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.starts_with("//"));
    let calls = lines.filter(|(line, _)| has_any(line, MARKS) && !has_any(line, NOT_CALLS));
    calls.map(|(line, number)| format!("{}:{number}: {line}", file.display())).collect()
}

#[test]
fn only_the_os_module_makes_calls_that_only_linux_has() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let crates = fs::read_dir(root).unwrap().map(|entry| entry.unwrap().path());
    let sources = crates.chain([root.to_owned()]).map(|folder| folder.join("src"));
    let files = sources.filter(|folder| folder.is_dir()).flat_map(|folder| rust_files(&folder));
    // Tests may use Linux's calls to set a scene.
    let is_test = |file: &PathBuf| {
        file.strip_prefix(root).unwrap().with_extension("").iter().any(|name| name == "tests")
    };
    let (inside, outside): (Vec<_>, Vec<_>) = files
        .filter(|file| !is_test(file))
        .partition(|file| file.starts_with(root.join(OS_MODULE)));

    assert!(!inside.is_empty(), "{OS_MODULE} has moved");
    for file in inside {
        assert!(!calls_in(&file).is_empty(), "no mark finds the calls in {}", file.display());
    }
    let strays: Vec<_> = outside.iter().flat_map(|file| calls_in(file)).collect();
    assert!(strays.is_empty(), "Move these into {OS_MODULE}: {strays:#?}");
}

/// The command line imports nearly everything else, so one import of it would make a cycle of them all.
#[test]
fn nothing_imports_the_command_line() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let imports_it = |file: &PathBuf| {
        let code = fs::read_to_string(file).unwrap();
        ["crate::cli::", "crate::cli;", "crate::{cli,"].iter().any(|it| code.contains(it))
    };
    let importers = rust_files(&source).into_iter().filter(imports_it);
    let (own, others): (Vec<_>, Vec<_>) =
        importers.partition(|it| it.starts_with(source.join("cli")));
    assert!(!own.is_empty() && others.is_empty(), "{others:#?}");
}
