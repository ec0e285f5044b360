//! Paths and path patterns, compared by name alone.

use super::glob;

/// The names that lead from `/` to a file, with no `.` or `..` left.
pub(super) type Names<'a> = Vec<&'a str>;

/// The folders to which paths and patterns can be relative.
pub(super) struct BaseFolders<'a> {
    pub root: Names<'a>,
    pub home: Option<Names<'a>>,
}

impl BaseFolders<'_> {
    /// Where `path` leads from `cwd`. `None` if it starts in a home that is not known.
    pub fn resolve<'a>(&'a self, cwd: &'a str, path: &'a str) -> Option<Names<'a>> {
        match path.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => {
                Some(walk(self.home.clone()?, rest))
            }
            Some(_) => None,
            None => absolute(path).or_else(|| Some(walk(absolute(cwd)?, path))),
        }
    }
}

/// The names in `path`, if it is absolute.
pub(super) fn absolute(path: &str) -> Option<Names<'_>> {
    path.starts_with('/').then(|| walk(Vec::new(), path))
}

pub(super) fn joined(names: &[&str]) -> String {
    format!("/{}", names.join("/"))
}

fn walk<'a>(mut names: Names<'a>, path: &'a str) -> Names<'a> {
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            _ => names.push(name),
        }
    }
    names
}

#[derive(Debug, Clone, Copy)]
enum Anchor {
    Top,
    Root,
    Home,
}

/// A pattern in which `*` stays within one name and `**` takes any number of names.
#[derive(Debug, Clone)]
pub(super) struct PathPattern {
    anchor: Anchor,
    names: Vec<String>,
}

impl PathPattern {
    /// `None` if `text` uses `..` or `~user`, which no resolved path could match.
    pub fn new(text: &str) -> Option<Self> {
        let (anchor, rest) = match text.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => (Anchor::Home, rest),
            Some(_) => return None,
            None if text.starts_with('/') => (Anchor::Top, text),
            None => (Anchor::Root, text),
        };
        let names = rest.split('/').filter(|name| !matches!(*name, "" | "."));
        let names = names.map(|name| (name != "..").then(|| name.to_owned()));
        Some(Self { anchor, names: names.collect::<Option<_>>()? })
    }

    /// Whether `path` is certain to fit.
    pub fn matches(&self, path: &[&str], bases: &BaseFolders) -> bool {
        let rest = self.base(bases).and_then(|base| path.strip_prefix(base));
        rest.is_some_and(|rest| self.fits(rest, glob::matches))
    }

    /// Whether `path` could fit. If `has_wildcard`, the shell will expand it.
    pub fn may_match(&self, path: &[&str], has_wildcard: bool, bases: &BaseFolders) -> bool {
        let fits = |pattern: &str, name: &str| glob::may_match(pattern, name, has_wildcard);
        let Some(base) = self.base(bases) else {
            // A home that is not known could be any folder.
            return (0..=path.len()).any(|start| self.fits(&path[start..], fits));
        };
        path.split_at_checked(base.len()).is_some_and(|(start, rest)| {
            base.iter().zip(start).all(|(base, name)| fits(base, name)) && self.fits(rest, fits)
        })
    }

    fn base<'a>(&self, bases: &'a BaseFolders) -> Option<&'a [&'a str]> {
        match self.anchor {
            Anchor::Top => Some(&[]),
            Anchor::Root => Some(&bases.root),
            Anchor::Home => bases.home.as_deref(),
        }
    }

    fn fits(&self, path: &[&str], fits: impl Fn(&str, &str) -> bool) -> bool {
        glob::sequence(&self.names, path, |name| name == "**", |pattern, name| fits(pattern, name))
    }
}
