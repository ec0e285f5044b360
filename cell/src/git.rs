//! The little that is asked of git itself, from outside the cell.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use checkrein_events::Result;

use crate::environment::Variables;
use crate::home::Layout;
use crate::repository::small_text;
use crate::unusable;

/// These sections of the user's settings hold no secret, and name no key or helper that the cell lacks.
const HARMLESS_SECTIONS: [&str; 12] = [
    "alias", "color", "core", "diff", "fetch", "filter", "init", "merge", "pull", "push", "rebase",
    "user",
];
const LEFT_OUT: [&str; 4] =
    ["core.excludesfile", "core.fsmonitor", "core.hookspath", "core.sshcommand"];

/// The fields of what git prints, or none if it fails.
fn ask<'a>(
    folder: &Path,
    variables: &Variables,
    words: impl IntoIterator<Item = &'a OsStr>,
) -> Vec<Vec<u8>> {
    // A folder on PATH may be in the project, where an agent could have left a `git` of its own.
    let mut git = Command::new("git");
    git.args(["-c", "core.fsmonitor=false", "--literal-pathspecs"]).args(words).current_dir(folder);
    git.env_clear()
        .envs(
            variables
                .iter()
                .filter(|(name, _)| ["HOME", "XDG_CONFIG_HOME"].iter().any(|it| name == it)),
        )
        .env("PATH", crate::bubblewrap::SYSTEM_PATH)
        .stdin(Stdio::null())
        .stderr(Stdio::null());
    let printed = git.output().map(|it| it.stdout).unwrap_or_default();
    printed.split(|byte| *byte == 0).filter(|it| !it.is_empty()).map(Into::into).collect()
}

/// Those of `files`, which lie in the worktree `top`, that git tracks.
pub(crate) fn tracked(top: &Path, files: &[&Path], variables: &Variables) -> BTreeSet<PathBuf> {
    let list = |some: &[&Path]| {
        let words = ["ls-files", "-z", "--"]
            .map(OsStr::new)
            .into_iter()
            .chain(some.iter().map(|it| it.as_os_str()));
        ask(top, variables, words)
    };
    files.chunks(256).flat_map(list).map(|it| top.join(OsStr::from_bytes(&it))).collect()
}

/// The other repositories that the index of the worktree `top` names. `git status` runs in each.
pub(crate) fn nested(top: &Path) -> Vec<PathBuf> {
    let entries = ask(top, &Variables::new(), ["ls-files", "--stage", "-z"].map(OsStr::new));
    let paths = entries
        .iter()
        .filter_map(|it| it.strip_prefix(b"160000 ")?.splitn(2, |it| *it == b'\t').nth(1));
    paths.map(|it| top.join(OsStr::from_bytes(it))).collect()
}

/// The line of an ignore file for exactly `path`, which starts at the top. It begins with a line break.
pub fn ignore_line(path: &Path) -> String {
    let escaped = |it: char| {
        "*?[\\ ".contains(it).then_some('\\').into_iter().chain([if it == '\n' { '?' } else { it }])
    };
    "\n/".chars().chain(path.to_string_lossy().chars().flat_map(escaped)).collect()
}

/// Gives git its settings in the cell's home. It is told to ignore the `hidden` files, on which `git add -A` and `git clean` would fail.
pub(crate) fn write_settings<'a>(
    layout: &Layout,
    folder: &Path,
    hidden: impl Iterator<Item = &'a Path>,
) -> Result<()> {
    let Some(home) = layout.mounts.source(layout.home) else { return Ok(()) };
    let (mut settings, mut ignored) = users_settings(folder, layout.home, layout.variables);
    ignored.extend(hidden.map(ignore_line));
    settings += &format!(
        "[core]\nexcludesFile = {}\n",
        quoted(&layout.home.join(".gitignore").to_string_lossy())
    );
    let files = [(".gitconfig", settings), (".gitignore", ignored)];
    files
        .iter()
        .try_for_each(|(name, text)| std::fs::write(home.join(name), text))
        .map_err(unusable(&home))
}

/// The user's settings that are safe to show, as a file, and the text of their own ignore file.
fn users_settings(project: &Path, home: &Path, variables: &Variables) -> (String, String) {
    let own = variables
        .get(OsStr::new("XDG_CONFIG_HOME"))
        .map_or(home.join(".config"), Into::into)
        .join("git");
    let (mut text, mut ignore_file) = (String::new(), own.join("ignore"));
    if home.join(".gitconfig").exists() || own.join("config").exists() {
        for field in ask(
            project,
            variables,
            ["config", "--global", "--includes", "--list", "-z"].map(OsStr::new),
        ) {
            let field = String::from_utf8_lossy(&field);
            let (key, value) = field.split_once('\n').unwrap_or((&field, "true"));
            if key == "core.excludesfile" {
                ignore_file = home.join(value.strip_prefix("~/").unwrap_or(value));
            }
            text.extend(setting(key, value));
        }
    }
    (text, small_text(&ignore_file).unwrap_or_default())
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

fn setting(key: &str, value: &str) -> Option<String> {
    let (sections, name) = key.rsplit_once('.')?;
    let (section, inner) = sections
        .split_once('.')
        .map_or((sections, String::new()), |(outer, inner)| (outer, format!(" {}", quoted(inner))));
    (HARMLESS_SECTIONS.contains(&section) && !LEFT_OUT.contains(&key))
        .then(|| format!("[{section}{inner}]\n{name} = {}\n", quoted(value)))
}
