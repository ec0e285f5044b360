//! The path by which a client is to run this binary.

use std::env;
use std::path::{Path, PathBuf};

use checkrein_events::{Error, Result};

/// A package manager keeps the binary in a folder that the next upgrade deletes, and links to it from one that stays.
/// So a name on `PATH` that leads here comes first, then the name that the user typed, and only then the real path.
pub(crate) fn own_executable() -> Result<String> {
    let real = env::current_exe().ok().filter(|path| path.is_file());
    let typed = PathBuf::from(env::args_os().next().unwrap_or_default());
    let folders = Vec::from_iter(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    let name = typed.file_name().unwrap_or("checkrein".as_ref());
    let on_path = folders.iter().filter(|it| it.is_absolute()).map(|folder| folder.join(name));
    let mut names = Vec::from_iter(on_path.chain(std::path::absolute(&typed)).chain(real.clone()));
    names.retain(|name| real.is_some() && name.canonicalize().ok() == real && !is_fleeting(name));
    // The versioned folder may be on `PATH` too.
    names.sort_by_key(|name| Some(name) == real.as_ref());
    // Clients expand `${…}` and `{env:…}` in a command, and offer no way to escape them.
    let writable = |path: &&str| !path.contains(|c: char| c.is_control() || c == '{');
    names.iter().filter_map(|name| name.to_str()).find(writable).map(Into::into).ok_or_else(|| {
        Error::failed(
            "executable_unfit",
            "the path of this binary cannot be written into a client's settings",
            "Move it to a UTF-8 path with no braces or control characters, and run it from there.",
        )
    })
}

/// Whether `name` leads here only while some other folder exists.
fn is_fleeting(name: &Path) -> bool {
    name.iter().any(|part| part == "..")
}
