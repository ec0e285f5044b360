//! Where code may stand. Modules form no cycle, and calls that only Linux has stay in the `os` module, so that a port has one place to look.

use std::collections::{BTreeMap, BTreeSet};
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

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| !word.is_empty())
}

/// Each top module of the crate in `source`, with the others that it names, directly or by what the root re-exports.
fn imports_of(source: &Path) -> BTreeMap<String, BTreeSet<String>> {
    let mut code = BTreeMap::<String, String>::new();
    for file in rust_files(source) {
        let within = file.strip_prefix(source).unwrap().with_extension("");
        if within.iter().all(|name| name != "tests") {
            let text = fs::read_to_string(&file).unwrap();
            let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
            let module = code.entry(within.iter().next().unwrap().to_str().unwrap().into());
            module.or_default().extend(lines.filter(|line| !line.trim_start().starts_with("//")));
        }
    }
    let root = code.remove("lib").unwrap();
    let mut owners = BTreeMap::from_iter(code.keys().map(|module| (&**module, &**module)));
    for path in root.split("use ").skip(1).map(|rest| rest.split(';').next().unwrap()) {
        let module = words(path).next().unwrap();
        for name in words(path).filter(|_| code.contains_key(module)) {
            owners.entry(name).or_insert(module);
        }
    }
    let imports = |(module, text): (&String, &String)| {
        let names = text.split("crate::").skip(1).flat_map(|path| match path.starts_with('{') {
            true => Vec::from_iter(words(path.split(';').next().unwrap())),
            false => Vec::from_iter(words(path).next()),
        });
        let others = names.filter_map(|name| owners.get(name)).filter(|it| *it != module);
        (module.clone(), others.map(|it| it.to_string()).collect())
    };
    code.iter().map(imports).collect()
}

/// The actors have a stricter test of their own. In the crates that are left out, values name one another.
#[test]
fn modules_form_no_cycle() {
    for source in ["src", "policy/src", "cell/src", "iocalc/src", "sandbox/src"] {
        let mut left = imports_of(&Path::new(env!("CARGO_MANIFEST_DIR")).join(source));
        assert!(left.values().any(|imports| !imports.is_empty()), "{source}");
        while let Some((bottom, _)) = left.iter().find(|(_, imports)| imports.is_empty()) {
            let bottom = bottom.clone();
            left.remove(&bottom);
            left.values_mut().for_each(|imports| _ = imports.remove(&bottom));
        }
        assert!(left.is_empty(), "In {source}, some of these form a cycle: {left:#?}");
    }
}
