//! Splits a call into its parts, to judge them or to learn which facts about files that will take.

use std::collections::BTreeSet;

use crate::argument::{Argument, UNKNOWN, shown};
use crate::part::{Access, Part};
use crate::parts::Parts;
use crate::path::{self, PATH_BYTES_MAX, usable_folder};
use crate::surroundings::{Disk, Lookups, Surroundings};
use crate::{ToolKind, ToolUse, shell};

pub(crate) fn split<'a>(call: &'a ToolUse, lookups: Lookups<'a>) -> Parts<'a> {
    let mut parts = Parts::new(call.home.as_deref().filter(|it| usable_folder(it)), lookups);
    if !usable_folder(&call.root) || !usable_folder(&call.cwd) || call.tool.len() > PATH_BYTES_MAX {
        parts.unclear("a call without a usable tool name, project or working folder");
    }
    call.paths.iter().for_each(|path| tool_path(&mut parts, call, path));
    match (&call.command, call.kind) {
        (Some(command), _) => shell::split(&mut parts, command, &call.cwd),
        (None, ToolKind::Shell) => parts.unclear("a shell call without a command"),
        (None, _) if !call.paths.is_empty() => {}
        (None, ToolKind::Read) => tool_path(&mut parts, call, "."),
        (None, ToolKind::Write) => parts.unclear("a write without a path"),
        (None, _) => parts.list[0] = Part::Tool { is_whole: true },
    }
    parts.finish()
}

fn tool_path(parts: &mut Parts, call: &ToolUse, path: &str) {
    let access = Access::Kind(call.kind);
    if path.contains(UNKNOWN) || path.len() > PATH_BYTES_MAX {
        return parts.unclear(&format!("the path `{}`", shown(path)));
    }
    parts.file(access, &call.cwd, &Argument::new(path), false);
    if call.kind == ToolKind::Read && path.contains(['*', '?', '[', '{']) {
        shell::braces(path).iter().for_each(|pattern| parts.search(&call.cwd, pattern, false));
    }
}

impl Surroundings {
    /// Adds all that `disk` says about `call`. `protected` is what [`Policy::protected_paths`] gave.
    ///
    /// [`Policy::protected_paths`]: crate::Policy::protected_paths
    pub fn survey(self, call: &ToolUse, protected: &[String], disk: &dyn Disk) -> Self {
        let mut found = split(call, Lookups::surveying(self, disk)).lookups.into_known();
        let projects = BTreeSet::from_iter(found.worktrees.iter().take(1).chain([&call.root]));
        for name in protected {
            let wholes = match name.strip_prefix('~') {
                Some(rest) => Vec::from_iter(call.home.iter().map(|home| format!("{home}{rest}"))),
                None if name.starts_with('/') => vec![name.clone()],
                None => projects.iter().map(|project| format!("{project}/{name}")).collect(),
            };
            for whole in wholes.iter().filter(|it| usable_folder(it)).map(|it| path::plain(it)) {
                let real = disk.real(&whole).filter(|real| *real != whole);
                found.protected_links.extend(real.map(|real| (whole, real)));
            }
        }
        // A home that is reached through a link has two names, and the project's own path is already the real one.
        let home = call.home.as_deref().filter(|it| usable_folder(it)).map(path::plain);
        let real_home = home.and_then(|home| disk.real(&home).filter(|real| *real != home));
        found.moved.extend(real_home.map(|real| ("~".into(), real)));
        found
    }
}
