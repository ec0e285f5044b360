//! One rule, and whether it matches one part of a call.

use checkrein_events::event::Decision;

use super::path::{BaseFolders, PathPattern};
use super::syntax::Word;
use super::{ToolKind, glob};

/// Matches when every condition does. An empty list is no condition.
#[derive(Debug, Clone)]
pub(super) struct Rule {
    pub name: Option<String>,
    pub decision: Decision,
    pub tools: Vec<String>,
    pub kinds: Vec<ToolKind>,
    pub commands: Vec<String>,
    pub except: Vec<String>,
    pub paths: Vec<PathPattern>,
}

/// One part of a call, which is judged on its own.
#[derive(Clone, Copy)]
pub(super) enum Part<'a> {
    /// The use of the tool, whatever it is used on.
    Tool,
    Command(&'a [Word]),
    File {
        names: &'a [&'a str],
        has_wildcard: bool,
    },
}

impl Rule {
    /// A rule that allows must be certain to match. For one that asks or denies, a chance is enough.
    pub fn matches(&self, tool: &str, kind: ToolKind, part: Part, bases: &BaseFolders) -> bool {
        let allows = self.decision == Decision::Allow;
        let part_matches = || match part {
            _ if self.commands.is_empty() && self.paths.is_empty() => true,
            Part::Tool => false,
            Part::Command(words) if allows => {
                let mut rests = self.commands.iter().filter_map(|prefix| after(prefix, words));
                rests.any(|rest| !rest.iter().any(|word| self.excepts(word)))
            }
            Part::Command(words) => self.commands.iter().any(|prefix| may_run(prefix, words)),
            Part::File { names, .. } if allows => {
                self.paths.iter().any(|pattern| pattern.matches(names, bases))
            }
            Part::File { names, has_wildcard } => {
                self.paths.iter().any(|pattern| pattern.may_match(names, has_wildcard, bases))
            }
        };
        (self.kinds.is_empty() || self.kinds.contains(&kind))
            && (self.tools.is_empty() || self.tools.iter().any(|name| glob::matches(name, tool)))
            && part_matches()
    }

    fn excepts(&self, word: &Word) -> bool {
        self.except.iter().any(|option| word.may_become_option() || spells(option, &word.text))
    }
}

/// Whether `argument` is `option` in any of the ways in which programs accept one.
fn spells(option: &str, argument: &str) -> bool {
    let name = argument.split_once('=').map_or(argument, |(name, _)| name);
    let shortened = name.len() > 2 && name.starts_with("--") && option.starts_with(name);
    let clustered = match (option.as_bytes(), argument.as_bytes()) {
        ([b'-', letter], [b'-', letters @ ..]) if letter.is_ascii_alphanumeric() => {
            !letters.starts_with(b"-") && letters.contains(letter)
        }
        _ => false,
    };
    shortened || clustered || glob::matches(option, name) || glob::matches(option, argument)
}

/// The words that follow `prefix`, if the command starts with it.
fn after<'a>(prefix: &str, words: &'a [Word]) -> Option<&'a [Word]> {
    prefix.split_ascii_whitespace().try_fold(words, |words, pattern| {
        let (word, rest) = words.split_first()?;
        let fits = glob::matches(pattern, &word.text) || fits_numbers(pattern, &word.text);
        // A name such as `bin/../../x` must not be allowed by the pattern `bin/*`.
        let climbs = pattern.contains('*') && word.text.split('/').any(|name| name == "..");
        (fits && !climbs && !word.has_wildcard).then_some(rest)
    })
}

/// Whether the program is that of `prefix`, in any folder, and the other words follow in order.
fn may_run(prefix: &str, words: &[Word]) -> bool {
    let mut patterns = prefix.split_ascii_whitespace();
    let (Some(program), Some((first, rest))) = (patterns.next(), words.split_first()) else {
        return false;
    };
    let program = program.rsplit_once('/').map_or(program, |(_, name)| name);
    let mut rest = rest.iter();
    glob::may_match(program, first.program(), first.has_wildcard)
        && patterns.all(|pattern| {
            rest.any(|word| {
                glob::may_match(pattern, &word.text, word.has_wildcard)
                    || fits_numbers(pattern, &word.text)
            })
        })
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
