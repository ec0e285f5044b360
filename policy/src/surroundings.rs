//! What the file system says about a call. It is looked up where the agent runs, and travels with the call.
//!
//! The hook looks at the agent's files and sends what it finds with the call, so the daemon may be another user's. A
//! path that goes through a link is judged under both names. If a protected path such as `~/.ssh` is a link, what it
//! leads to is protected too. A wildcard is judged by what it matches, and a search's pattern by what it could match.
//!
//! The daemon judges, and the hook only looks. It asks which paths the policy protects, looks up the links, wildcards
//! and worktrees that the call touches, and sends those facts with it. They are stored, so judging stays pure and
//! `policy diff` can repeat it.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::argument::UNKNOWN;
use crate::{glob, path};

/// A wildcard with more matches than this is judged by what it could match.
const MATCHES_MAX: usize = 256;
/// The most names that one call's wildcards are compared with.
const LISTED_MAX: usize = 20_000;
/// The most folders that count as the project.
pub(crate) const WORKTREES_MAX: usize = 64;

/// The file system, as the agent sees it.
#[doc(hidden)]
pub trait Disk {
    /// `path` with every link followed, as far as it exists.
    fn real(&self, path: &str) -> Option<String>;
    /// Up to `most` of the names in `folder`. There are none if it cannot be listed.
    fn names_in(&self, folder: &str, most: usize) -> Vec<String>;
    /// Whether git, started in `folder`, would obey the settings of a repository other than the project's.
    fn is_other_repository(&self, folder: &str) -> bool;
}

/// The facts about files that a call is judged with. With none, paths are judged by name alone.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[doc(hidden)]
pub struct Surroundings {
    /// The top of each worktree of the repository that the project is in, the main one first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub worktrees: Vec<String>,
    /// The folders that are kept elsewhere than usual, each under its usual name, such as `~/.codex`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub moved: BTreeMap<String, String>,
    /// Where each of the call's paths leads, if it goes through a link.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub links: BTreeMap<String, String>,
    /// Where each path that a rule protects leads, if it goes through a link.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub protected_links: BTreeMap<String, String>,
    /// What each wildcard matches.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub matches: BTreeMap<String, Vec<String>>,
    /// The folders in which git would obey the settings of another repository.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub other_repositories: BTreeSet<String>,
    /// The gateways that the call may go through.
    #[serde(skip_serializing_if = "crate::Gateways::is_empty")]
    pub gateways: crate::Gateways,
}

/// Answers from what is known. During a survey it asks the disk, and keeps the answer.
pub(crate) struct Lookups<'a> {
    known: Cow<'a, Surroundings>,
    disk: Option<&'a dyn Disk>,
    listed: usize,
}

impl<'a> Lookups<'a> {
    pub fn new(known: &'a Surroundings) -> Self {
        Self { known: Cow::Borrowed(known), disk: None, listed: 0 }
    }

    pub fn surveying(known: Surroundings, disk: &'a dyn Disk) -> Self {
        Self { known: Cow::Owned(known), disk: Some(disk), listed: 0 }
    }

    pub fn into_known(self) -> Surroundings {
        self.known.into_owned()
    }

    /// Where `whole` really leads, if that is not where it seems to.
    pub fn real(&mut self, whole: &str, follows_last: bool) -> Option<String> {
        let unknown_from = whole.find(UNKNOWN).or((!follows_last).then_some(whole.len()));
        let (known, rest) =
            whole.split_at(unknown_from.map_or(Some(whole.len()), |at| whole[..at].rfind('/'))?);
        if let Some(real) = self
            .disk
            .and_then(|disk| disk.real(known))
            .map(|it| path::plain(&it))
            .filter(|it| *it != path::plain(known))
        {
            self.known.to_mut().links.insert(known.into(), real);
        }
        self.known.links.get(known).map(|real| path::plain(&format!("{real}{rest}")))
    }

    pub fn matches(&mut self, pattern: &str) -> Option<Vec<String>> {
        if !self.known.matches.contains_key(pattern)
            && let Some(found) = self.disk.and_then(|disk| self.expand(disk, pattern))
        {
            self.known.to_mut().matches.insert(pattern.into(), found);
        }
        self.known.matches.get(pattern).cloned()
    }

    fn expand(&mut self, disk: &dyn Disk, pattern: &str) -> Option<Vec<String>> {
        if pattern.contains(UNKNOWN) || pattern.contains("**") {
            return None;
        }
        let (mut found, mut is_wild) = (vec![String::new()], false);
        for name in pattern.split('/').skip(1) {
            is_wild |= name.contains(['*', '?', '[']);
            if !is_wild || matches!(name, "" | "." | "..") {
                found.iter_mut().for_each(|path| path.extend(["/", name]));
                continue;
            }
            let mut next = Vec::new();
            for folder in &found {
                let names =
                    disk.names_in(&format!("{folder}/"), LISTED_MAX.saturating_sub(self.listed));
                self.listed += names.len() + 1;
                // A folder's own name can have brackets, which were then not meant as a wildcard.
                let fitting = names.iter().filter(|it| *it == name || glob::expands_to(name, it));
                next.extend(fitting.map(|it| format!("{folder}/{it}")));
                if self.listed >= LISTED_MAX || next.len() > MATCHES_MAX {
                    return None;
                }
            }
            found = next;
        }
        found.sort_unstable();
        Some(found)
    }

    pub fn is_other_repository(&mut self, folder: &str) -> bool {
        if self
            .disk
            .is_some_and(|disk| !folder.contains(UNKNOWN) && disk.is_other_repository(folder))
        {
            self.known.to_mut().other_repositories.insert(folder.into());
        }
        self.known.other_repositories.contains(folder)
    }
}
