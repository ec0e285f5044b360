//! What the agent's own file system says about a call. The daemon may run as another user, so the hook looks.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use checkrein_actors::api::{Disk, Surroundings, ToolKind, ToolUse};
use checkrein_cell::Repository;

const LINKS_MAX: usize = 40;
/// The variables that move a folder which rules name, each with that folder's usual name.
const MOVED_BY: [(&str, &str); 7] = [
    ("CHECKREIN_HOME", "~/.local/state/checkrein"),
    ("CLAUDE_CONFIG_DIR", "~/.claude"),
    ("CODEX_HOME", "~/.codex"),
    ("OPENCODE_CONFIG_DIR", "~/.config/opencode"),
    ("XDG_CONFIG_HOME", "~/.config"),
    ("XDG_DATA_HOME", "~/.local/share"),
    ("XDG_STATE_HOME", "~/.local/state"),
];

struct RealDisk {
    /// The folder that all the worktrees of the project's repository share.
    repository: Option<PathBuf>,
}

/// `protected` are the paths that the policy protects by name.
pub(crate) fn survey(call: &ToolUse, protected: &[String]) -> Surroundings {
    let repository = Repository::around(call.root.as_ref());
    let mut found = Surroundings::default();
    found.worktrees = repository.iter().flat_map(Repository::worktrees).filter_map(text).collect();
    found.moved = moved(call);
    if matches!(call.kind, ToolKind::Shell | ToolKind::Mcp) {
        let told = env::var(crate::hook::GATEWAYS_VARIABLE).ok();
        found.gateways = told.and_then(|it| serde_json::from_str(&it).ok()).unwrap_or_default();
    }
    found.survey(call, protected, &RealDisk { repository: repository.map(|it| it.shared) })
}

fn text(path: PathBuf) -> Option<String> {
    path.into_os_string().into_string().ok()
}

fn moved(call: &ToolUse) -> BTreeMap<String, String> {
    let place = |(variable, usual): &(&str, &str)| {
        let place = env::var(variable).ok().filter(|it| it.starts_with('/'))?;
        let holds = |folder: &String| Path::new(folder).starts_with(&place);
        let is_usual = call.home.as_ref().is_some_and(|home| usual.replacen('~', home, 1) == place);
        // Otherwise every file of the project would count as one of that folder's.
        (!is_usual && !holds(&call.root) && !call.home.iter().any(holds))
            .then(|| (usual.to_string(), place))
    };
    MOVED_BY.iter().filter_map(place).collect()
}

/// Like `canonicalize`, for a path that need not exist. Writing through a link that dangles creates its target.
fn real(path: &Path, links_left: usize) -> Option<PathBuf> {
    let (known, found) = path.ancestors().find_map(|it| Some((it, it.canonicalize().ok()?)))?;
    let mut rest = path.strip_prefix(known).ok()?.components();
    let Some(first) = rest.next() else { return Some(found) };
    match fs::read_link(found.join(first)) {
        Ok(target) => real(&found.join(target).join(rest), links_left.checked_sub(1)?),
        Err(_) => Some(found.join(first).components().chain(rest).collect()),
    }
}

impl Disk for RealDisk {
    fn real(&self, path: &str) -> Option<String> {
        real(Path::new(path), LINKS_MAX).map(|real| real.to_string_lossy().into_owned())
    }

    fn names_in(&self, folder: &str, most: usize) -> Vec<String> {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten().take(most);
        entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
    }

    fn is_other_repository(&self, folder: &str) -> bool {
        let found = |folder: &Path| match folder.join(".git").exists() {
            true => Some(Repository::at(folder).map(|it| it.shared)),
            // Git takes any folder that looks like this for a bare repository.
            false => (folder.join("HEAD").exists()
                && ["objects", "commondir"].iter().any(|it| folder.join(it).exists()))
            .then(|| Some(folder.to_owned())),
        };
        let Some(used) =
            real(Path::new(folder), LINKS_MAX).and_then(|it| it.ancestors().find_map(found))
        else {
            return false;
        };
        // A submodule's settings are kept inside the project's own.
        !used.zip(self.repository.as_ref()).is_some_and(|(used, own)| used.starts_with(own))
    }
}
