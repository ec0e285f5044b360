//! The patterns that rules have for paths.

use crate::argument::{Fit, best};
use crate::part::Shape;
use crate::path::{Names, names, usable_folder};
use crate::surroundings::WORKTREES_MAX;
use crate::{Surroundings, ToolUse, glob};

const SCRATCH: &str = "{scratch}";
const TEMPORARY_FOLDERS: [&[&str]; 2] = [&["tmp"], &["var", "tmp"]];

/// The folders from which patterns start.
pub(crate) struct Places<'a> {
    /// The folder in which the agent was launched, the top of each worktree, and that folder's twin in each.
    pub projects: Vec<Names<'a>>,
    /// That folder and its twins.
    launched: Vec<Names<'a>>,
    pub home: Option<Names<'a>>,
    surroundings: &'a Surroundings,
}

impl<'a> Places<'a> {
    pub fn new(call: &'a ToolUse, surroundings: &'a Surroundings) -> Self {
        let (root, home) =
            (names(&call.root), call.home.as_deref().filter(|it| usable_folder(it)).map(names));
        // Someone who keeps their whole home in a repository does not mean it as their project.
        let holds_home =
            |top: &Names| top.is_empty() || home.as_ref().is_some_and(|home| home.starts_with(top));
        let tops = surroundings.worktrees.iter().take(WORKTREES_MAX).map(|it| names(it));
        let tops = Vec::from_iter(tops.filter(|top| !holds_home(top)));
        let within =
            tops.iter().filter_map(|top| root.strip_prefix(&top[..])).min_by_key(|rest| rest.len());
        let twins = within
            .into_iter()
            .flat_map(|within| tops.iter().map(move |top| [top, within].concat()));
        let launched = Vec::from_iter(twins.chain([root.clone()]));
        let mut projects = [&launched[..], if within.is_some() { &tops } else { &[] }].concat();
        projects.sort_unstable();
        projects.dedup();
        Self { projects, launched, home, surroundings }
    }

    pub fn is_below_launch(&self, path: &[&str]) -> bool {
        self.launched.iter().any(|folder| path.starts_with(folder))
    }

    pub fn is_in_project(&self, path: &[&str]) -> bool {
        self.projects.iter().any(|project| path.starts_with(project))
    }

    /// `path`, and its usual name if it is in a folder that was moved.
    pub fn usual_names(&self, path: &Names<'a>) -> Vec<Names<'a>> {
        let usual = self.surroundings.moved.iter().filter_map(|(usual, place)| {
            let usual = [self.home.clone()?, names(usual.strip_prefix('~')?)].concat();
            Some([&usual, path.strip_prefix(&names(place)[..])?].concat())
        });
        [path.clone()].into_iter().chain(usual).collect()
    }

    /// The protected names that lead to `path` through a link.
    pub fn linked_names(&self, path: &Names<'a>) -> Vec<Names<'a>> {
        let links = self.surroundings.protected_links.iter();
        links
            .filter_map(|(link, real)| {
                Some([&names(link), path.strip_prefix(&names(real)[..])?].concat())
            })
            .collect()
    }

    /// The entry of a temporary folder that `path` is or lies in, unless the project or the home lies there too.
    fn scratch<'p>(&self, path: &'p [&'p str]) -> Option<&'p [&'p str]> {
        let folder = TEMPORARY_FOLDERS.iter().find(|folder| path.starts_with(folder))?;
        let entry = path.get(..=folder.len())?;
        let is_shared = entry.last().is_some_and(|name| name.trim_matches(['*', '\0']).is_empty());
        (!is_shared && !self.projects.iter().chain(&self.home).any(|it| it.starts_with(entry)))
            .then_some(entry)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Anchor {
    Top,
    Project,
    Home,
    Scratch,
}

/// A pattern in which `*` stays within one name and `**` takes any number of names.
#[derive(Debug, Clone)]
pub(crate) struct PathPattern {
    anchor: Anchor,
    names: Vec<String>,
}

impl PathPattern {
    /// `None` if `text` uses `..` or `~user`, which no resolved path could match.
    pub fn new(text: &str) -> Option<Self> {
        let (anchor, rest) = match text.split_once('/').unwrap_or((text, "")) {
            ("~", rest) => (Anchor::Home, rest),
            (SCRATCH, rest) => (Anchor::Scratch, rest),
            ("", rest) => (Anchor::Top, rest),
            (first, _) if first.starts_with('~') => return None,
            _ => (Anchor::Project, text),
        };
        let names = rest.split('/').filter(|name| !matches!(*name, "" | "."));
        let names = names.map(|name| (name != "..").then(|| name.to_owned()));
        Some(Self { anchor, names: names.collect::<Option<_>>()? })
    }

    /// Whether it starts at the project, with a wildcard.
    pub fn starts_with_wildcard(&self) -> bool {
        self.anchor == Anchor::Project && self.names.first().is_some_and(|it| it.starts_with('*'))
    }

    /// The names before its first wildcard. For a name that is protected anywhere, it is that name in the project.
    pub fn fixed_start(&self) -> Option<String> {
        let (start, names) = match (self.anchor, &self.names[..]) {
            (Anchor::Top, [any, rest @ ..]) if any == "**" => ("", rest),
            (Anchor::Top, names) => ("/", names),
            (Anchor::Project, names) => ("", names),
            (Anchor::Home, names) => ("~/", names),
            (Anchor::Scratch, _) => return None,
        };
        let fixed =
            Vec::from_iter(names.iter().map(String::as_str).take_while(|name| !name.contains('*')));
        (!fixed.is_empty()).then(|| format!("{start}{}", fixed.join("/")))
    }

    /// Whether `path` is certain to fit.
    pub fn matches(&self, path: &[&str], places: &Places) -> bool {
        self.fits(path, places, &glob::matches, false)
    }

    /// Whether `path` could fit, on a file system that ignores case too.
    pub fn fit(&self, path: &[&str], shape: Shape, places: &Places) -> Fit {
        let by = |name_fits: &dyn Fn(&str, &str) -> bool| self.fits(path, places, name_fits, true);
        let by_name = |pattern: &str, name: &str| glob::may_match(pattern, name, false);
        let by_aim =
            |pattern: &str, name: &str| by_name(pattern, name) || glob::aims_at(pattern, name);
        let is_last = |name: &str| path.last().is_some_and(|last| std::ptr::eq(*last, name));
        let by_folder = |pattern: &str, name: &str| glob::may_match(pattern, name, !is_last(name));
        match shape {
            Shape::Name => by(&by_name).into(),
            Shape::Search => best([by(&by_name).into(), Fit::from(by(&by_aim)).min(Fit::Maybe)]),
            // Where a wildcard's matches are not known, only a rule on the folders that it could be in is sure to hold.
            Shape::Wildcard => {
                let by_chance = by(&|pattern, name| glob::may_match(pattern, name, true));
                best([by(&by_folder).into(), Fit::from(by_chance).min(Fit::Maybe)])
            }
        }
    }

    fn fits(
        &self,
        path: &[&str],
        places: &Places,
        name_fits: &dyn Fn(&str, &str) -> bool,
        by_chance: bool,
    ) -> bool {
        let rest_fits = |rest| {
            glob::sequence(
                &self.names,
                rest,
                |name| name == "**",
                |pattern, name: &&str| name_fits(pattern, name),
            )
        };
        let from = |base: &[&str]| {
            path.split_at_checked(base.len()).is_some_and(|(start, rest)| {
                let same = |(base, name): (&&str, &&str)| {
                    base == name || by_chance && name_fits(base, name)
                };
                base.iter().zip(start).all(same) && rest_fits(rest)
            })
        };
        match (self.anchor, &places.home) {
            (Anchor::Top, _) => from(&[]),
            (Anchor::Project, _) => places.projects.iter().any(|project| from(project)),
            (Anchor::Scratch, _) => places.scratch(path).is_some_and(from),
            (Anchor::Home, Some(home)) => from(home),
            // A home that is not known could be any folder.
            (Anchor::Home, None) => {
                by_chance && (0..=path.len()).any(|start| rest_fits(&path[start..]))
            }
        }
    }
}
