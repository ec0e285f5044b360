//! One rule, and whether it matches one part of a call.

use checkrein_events::SessionId;

use crate::argument::{Argument, Fit, best};
use crate::host::HostPattern;
use crate::part::{Access, CommandPart, FilePart, Part};
use crate::path;
use crate::path_pattern::{PathPattern, Places};
use crate::runs::RunsPattern;
use crate::{ToolKind, Verdict, glob};

/// Matches when every condition does. An empty list is no condition.
#[derive(Debug, Clone)]
pub(crate) struct Rule {
    pub name: Option<String>,
    pub verdict: Verdict,
    pub tools: Vec<String>,
    pub kinds: Vec<Access>,
    pub commands: Vec<String>,
    pub runs: Vec<RunsPattern>,
    pub unless: Vec<RunsPattern>,
    pub paths: Vec<PathPattern>,
    pub hosts: Vec<HostPattern>,
    /// Options beside `commands`, and otherwise tools. Beside `paths`, it is in `except_paths`.
    pub except: Vec<String>,
    pub except_paths: Vec<PathPattern>,
    /// The names of the rules that ask, and that this one answers.
    pub despite: Vec<String>,
    pub project: Option<String>,
    pub session: Option<SessionId>,
    pub is_outward: bool,
    /// No words may follow those of `commands`.
    pub is_exact: bool,
}

/// What is the same for every part of a call.
pub(crate) struct Context<'a> {
    pub tool: &'a str,
    pub kind: ToolKind,
    pub places: Places<'a>,
    pub session: Option<SessionId>,
    pub gateways: &'a crate::Gateways,
}

impl Rule {
    pub fn loosens(&self) -> bool {
        self.verdict < Verdict::Ask
    }

    /// Whether it holds in this project and this session.
    pub fn is_here(&self, Context { places, session, .. }: &Context) -> bool {
        let is_here = |project: &String| {
            places.projects.iter().any(|it| it.starts_with(&path::names(project)))
        };
        self.project.as_ref().is_none_or(is_here)
            && self.session.is_none_or(|own| Some(own) == *session)
    }

    /// Whether it holds here, and for this tool.
    pub fn is_in_force(&self, context: &Context) -> bool {
        let is_named =
            |names: &[String]| names.iter().any(|name| glob::matches(name, context.tool));
        self.hosts.is_empty()
            && (self.tools.is_empty() || is_named(&self.tools))
            && !(self.commands.is_empty() && is_named(&self.except))
            && self.is_here(context)
    }

    /// A rule that loosens must be certain to match. For one that asks or denies, a chance is enough.
    pub fn fit(&self, part: &Part, context: &Context) -> Fit {
        let access = match part {
            Part::File(file) => file.access,
            Part::Command(_) => Access::Kind(ToolKind::Shell),
            _ => Access::Kind(context.kind),
        };
        let covers =
            |kind: &Access| *kind == access || *kind == Access::WRITE && access == Access::Delete;
        if !self.kinds.is_empty() && !self.kinds.iter().any(covers) {
            return Fit::No;
        }
        let has_subject =
            !(self.commands.is_empty() && self.runs.is_empty() && self.paths.is_empty());
        match part {
            // Allowing a wrapper must not allow whatever it is told to run.
            Part::Command(command) if self.loosens() && !has_subject => (command.start == 0).into(),
            _ if !has_subject => Fit::Yes,
            Part::Command(command) if self.loosens() => self.allows(command).into(),
            Part::Command(command) => self.restricts(command),
            Part::File(file) if !self.paths.is_empty() => self.file_fit(file, &context.places),
            _ => Fit::No,
        }
    }

    fn allows(&self, CommandPart { words, start, plain, .. }: &CommandPart) -> bool {
        let plain = plain.iter().map(|plain| [&words[..*start], plain].concat());
        let is_excepted = |word: &Argument| {
            self.except.iter().any(|it| word.may_become_option() || word.spells(it))
        };
        let fits = |words: &[Argument]| {
            let mut rests = self.commands.iter().filter_map(|prefix| after(prefix, words));
            // The rule must spell out the program, and not only what is in front of it.
            rests.any(|rest| {
                words.len() - rest.len() > *start
                    && (rest.is_empty() || !self.is_exact)
                    && !rest.iter().any(is_excepted)
            })
        };
        !self.commands.is_empty() && (fits(words) || plain.into_iter().any(|words| fits(&words)))
    }

    fn restricts(&self, CommandPart { words, start, starts, plain, .. }: &CommandPart) -> Fit {
        best(starts.iter().map(|at| {
            let command = plain.as_deref().filter(|_| at == start).unwrap_or(&words[*at..]);
            let runs = best(self.runs.iter().map(|pattern| pattern.fit(command)));
            if runs > Fit::No && self.unless.iter().any(|pattern| pattern.surely_fits(command)) {
                return Fit::No;
            }
            best(self.commands.iter().map(|prefix| may_run(prefix, &words[*at..]))).max(runs)
        }))
    }

    fn file_fit(&self, FilePart { access, path, shape, .. }: &FilePart, places: &Places) -> Fit {
        let path = path::names(path);
        let mut names = places.usual_names(&path);
        if self.loosens() {
            // Someone who lets an agent change `**` means the folder that they launch it in, and not those above.
            let reaches = |pattern: &PathPattern, name: &path::Names| {
                *access == Access::READ
                    || !pattern.starts_with_wildcard()
                    || places.is_below_launch(name)
            };
            let fits = |name: &path::Names| {
                self.paths.iter().any(|it| it.matches(name, places) && reaches(it, name))
            };
            let is_excepted = |name: &path::Names| {
                self.except_paths.iter().any(|it| it.fit(name, *shape, places) > Fit::No)
            };
            return (names.iter().any(fits) && !names.iter().any(is_excepted)).into();
        }
        let is_excepted =
            |name: &path::Names| self.except_paths.iter().any(|it| it.matches(name, places));
        if names.iter().any(is_excepted) {
            return Fit::No;
        }
        names.extend(places.linked_names(&path));
        best(names.iter().flat_map(|name| self.paths.iter().map(|it| it.fit(name, *shape, places))))
    }
}

/// The words that follow `prefix`, if the command starts with it.
fn after<'a>(prefix: &str, words: &'a [Argument]) -> Option<&'a [Argument]> {
    prefix.split_ascii_whitespace().try_fold(words, |words, pattern| {
        let (word, rest) = words.split_first()?;
        let fits = glob::matches(pattern, &word.text) || fits_numbers(pattern, &word.text);
        // A name such as `bin/../../x` must not be allowed by the pattern `bin/*`.
        let climbs = pattern.contains('*') && word.text.split('/').any(|name| name == "..");
        (fits && !climbs && !word.has_wildcard).then_some(rest)
    })
}

/// Whether the program is that of `prefix`, in any folder, and the other words follow in order.
fn may_run(prefix: &str, words: &[Argument]) -> Fit {
    let mut patterns = prefix.split_ascii_whitespace();
    let (Some(program), Some((first, rest))) = (patterns.next(), words.split_first()) else {
        return Fit::No;
    };
    let is_assignment = program.contains('=') && glob::may_match(program, &first.text, false);
    let program = program.rsplit_once('/').map_or(program, |(_, name)| name);
    if !is_assignment && !glob::may_match(program, first.program(), first.has_wildcard) {
        return Fit::No;
    }
    let follow = |least: Fit| {
        let mut rest = rest.iter();
        patterns.clone().all(|pattern| {
            rest.any(|word| word.fit(pattern) >= least || fits_numbers(pattern, &word.text))
        })
    };
    [Fit::Yes, Fit::Maybe].into_iter().find(|least| follow(*least)).unwrap_or(Fit::No)
}

/// Whether `text` is `pattern` with a number in place of each `#`.
fn fits_numbers(pattern: &str, text: &str) -> bool {
    let rest = pattern.chars().try_fold(text, |text, expected| match expected {
        '#' => Some(text.trim_start_matches(|c: char| c.is_ascii_digit()))
            .filter(|rest| rest.len() < text.len()),
        _ => text.strip_prefix(expected),
    });
    rest == Some("")
}
