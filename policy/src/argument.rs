//! A word of a command as its program receives it, as far as that can be told beforehand.

use checkrein_events::visible;

use crate::glob;

/// Stands in a text for a part that is known only when the command runs. No real argument can hold it.
pub(crate) const UNKNOWN: char = '\0';
/// What a process substitution expands to.
pub(crate) const PIPE: &str = "/dev/fd/63";

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Argument {
    pub text: String,
    /// It has an unquoted `*`, `?` or `[…]`.
    pub has_wildcard: bool,
}

impl Argument {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), has_wildcard: false }
    }

    pub fn is_known(&self) -> bool {
        !self.text.contains(UNKNOWN)
    }

    pub fn is_option(&self) -> bool {
        self.text.len() > 1 && self.text.starts_with('-')
    }

    /// Whether it is an option that may take the next word as its value.
    pub fn may_take_value(&self) -> bool {
        self.is_option() && !self.text.contains('=') && self.text != "--"
    }

    /// The word without its folders. In zsh `=NAME` is the program of that name.
    pub fn program(&self) -> &str {
        self.text.rsplit_once('/').map_or(self.text.trim_start_matches('='), |(_, name)| name)
    }

    /// Whether a file with a name such as `-delete` could turn this into an option.
    pub fn may_become_option(&self) -> bool {
        self.has_wildcard && self.text.starts_with(['*', '?', '[', '-'])
    }

    /// Whether it is a long option whose name is plain, so that a wildcard can change only its value.
    pub fn has_fixed_name(&self) -> bool {
        let name = self.text.strip_prefix("--").and_then(|rest| rest.split_once('='));
        name.is_some_and(|(name, _)| !name.contains(['*', '?', '[', UNKNOWN]))
    }

    /// Whether it is a cluster of short options with one of `letters` in it.
    pub fn has_flag(&self, letters: &str) -> bool {
        self.is_option()
            && !self.text.starts_with("--")
            && self.text.contains(|it| letters.contains(it))
    }

    /// Whether it is `option` in any of the ways in which programs accept one.
    pub fn spells(&self, option: &str) -> bool {
        let name = self.text.split_once('=').map_or(&*self.text, |(name, _)| name);
        let shortened = name.len() > 2 && name.starts_with("--") && option.starts_with(name);
        let clustered = matches!(option.as_bytes(), [b'-', letter] if letter.is_ascii_alphanumeric())
            && self.has_flag(&option[1..]);
        shortened || clustered || glob::matches(option, name) || glob::matches(option, &self.text)
    }

    /// How well it fits `pattern`, ignoring case.
    pub fn fit(&self, pattern: &str) -> Fit {
        fit(pattern, &self.text, self.has_wildcard)
    }
}

/// Whether something matches.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    No,
    /// It depends on what is not known yet.
    Maybe,
    Yes,
}

impl From<bool> for Fit {
    fn from(fits: bool) -> Self {
        if fits { Self::Yes } else { Self::No }
    }
}

pub(crate) fn best(fits: impl IntoIterator<Item = Fit>) -> Fit {
    fits.into_iter().max().unwrap_or(Fit::No)
}

pub(crate) fn fit(pattern: &str, text: &str, has_wildcard: bool) -> Fit {
    if glob::may_match(pattern, text, has_wildcard) {
        Fit::Yes
    } else if text.contains(UNKNOWN) && glob::may_match(pattern, &text.replace(UNKNOWN, "*"), true)
    {
        Fit::Maybe
    } else {
        Fit::No
    }
}

/// The start of `text`, made safe to show.
pub(crate) fn shown(text: &str) -> String {
    let end = text.char_indices().nth(120).map_or(text.len(), |(end, _)| end);
    let cut = if end < text.len() { "…" } else { "" };
    format!("{}{cut}", visible(&text[..end].replace(UNKNOWN, "$?")))
}
