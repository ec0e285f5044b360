//! Our command hooks, beside the user's own.

use super::document::{Document, Unfit};
use crate::clients::Provider;
use crate::clients::registration::{CommandHooks, TIMEOUT_SECONDS};

/// One of our handlers.
pub(super) struct Hook {
    /// Its item in the event's list, and its place in that item where handlers come in groups.
    pub position: (usize, Option<usize>),
    pub executable: String,
    shares_group: bool,
}

impl Hook {
    fn path(&self, event: &str) -> Vec<String> {
        let (item, member) = self.position;
        let member = member.into_iter().flat_map(|member| ["hooks".into(), member.to_string()]);
        ["hooks".into(), event.into(), item.to_string()].into_iter().chain(member).collect()
    }
}

pub(super) fn find(
    provider: Provider,
    form: &CommandHooks,
    document: &Document,
    event: &str,
) -> Vec<Hook> {
    let items = document.get(&["hooks", event]).unwrap_or_default();
    let mut found = Vec::new();
    for (index, item) in items.as_array().into_iter().flatten().enumerate() {
        let handlers: Vec<_> = match item["hooks"].as_array() {
            Some(group) => group.iter().enumerate().map(|(at, it)| (Some(at), it)).collect(),
            None => vec![(None, item)],
        };
        found.extend(handlers.iter().filter_map(|(member, handler)| {
            let executable = form.executable(&*provider, handler)?;
            Some(Hook { position: (index, *member), executable, shares_group: handlers.len() > 1 })
        }));
    }
    found
}

/// Ours go last, because Codex records its trust in a hook by position.
pub(super) fn add(
    provider: Provider,
    form: &CommandHooks,
    document: &mut Document,
    executable: &str,
) -> Result<(), Unfit> {
    let command = form.command(&*provider, executable);
    for (index, event) in form.events.iter().enumerate() {
        let found = find(provider, form, document, event);
        if found.is_empty() {
            document
                .push(&["hooks", event], &(form.item)(&command, TIMEOUT_SECONDS, index == 0))?;
        }
        for hook in found {
            let path = hook.path(event);
            let path: Vec<&str> = path.iter().map(String::as_str).chain(["command"]).collect();
            document.set(&path, &command.as_str().into())?;
        }
    }
    if form.has_version && document.get(&["version"]).is_none() {
        document.set(&["version"], &1.into())?;
    }
    Ok(())
}

pub(super) fn remove(
    provider: Provider,
    form: &CommandHooks,
    document: &mut Document,
) -> Result<(), Unfit> {
    // People put the version first. Ours follows the hooks that needed it.
    let version_is_ours = form.has_version && document.keys(&[]) == ["hooks", "version"];
    for event in form.events.iter().rev() {
        while let Some(hook) = find(provider, form, document, event).pop() {
            let path = hook.path(event);
            let depth = if hook.shares_group { path.len() } else { 3 };
            document.remove(&path.iter().take(depth).map(String::as_str).collect::<Vec<_>>())?;
        }
    }
    if version_is_ours && document.get(&["hooks"]).is_none() {
        document.remove(&["version"])?;
    }
    Ok(())
}
