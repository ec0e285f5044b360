//! The patterns of `runs` and `unless`, which tell a program's subcommands and options apart.
//!
//! In `runs`, `a|b` is either word, `*` is any text in a word, `**` is any words, `-X=POST` is an option with that
//! value, and `{local}` is an address on this machine with no URL elsewhere. The first word of each SQL statement
//! counts as a word of its client's command.

use crate::argument::{Argument, Fit, best, fit};

/// A program, the operands that it must begin with, and the options that it must have anywhere.
#[derive(Debug, Clone)]
pub(crate) struct RunsPattern {
    program: Choices,
    operands: Vec<Operand>,
    options: Vec<(Choices, Option<Choices>)>,
    /// It has `{local}`: the command must name this machine, and no other.
    is_local: bool,
}

/// The alternatives in `a|b`.
type Choices = Vec<String>;

#[derive(Debug, Clone)]
enum Operand {
    One(Choices),
    /// `**`, which passes over any words.
    Any,
}

fn choices(word: &str) -> Choices {
    word.split('|').map(Into::into).collect()
}

impl RunsPattern {
    pub fn new(text: &str) -> Self {
        let mut words = text.split_ascii_whitespace();
        let mut pattern = Self {
            program: choices(words.next().unwrap_or_default()),
            operands: Vec::new(),
            options: Vec::new(),
            is_local: false,
        };
        for word in words {
            match word.split_once('=') {
                _ if word == "{local}" => pattern.is_local = true,
                _ if word == "**" => pattern.operands.push(Operand::Any),
                _ if !word.starts_with('-') => pattern.operands.push(Operand::One(choices(word))),
                Some((names, values)) => {
                    pattern.options.push((choices(names), Some(choices(values))))
                }
                None => pattern.options.push((choices(word), None)),
            }
        }
        pattern
    }

    /// Whether `command` may be such a one, however its options are read.
    pub fn fit(&self, command: &[Argument]) -> Fit {
        self.fit_reading(command, true)
    }

    /// Whether `command` is such a one even if each option before its operands takes a value.
    pub fn surely_fits(&self, command: &[Argument]) -> bool {
        self.fit_reading(command, false) == Fit::Yes
    }

    fn fit_reading(&self, command: &[Argument], by_chance: bool) -> Fit {
        let Some((program, arguments)) = command.split_first() else { return Fit::No };
        // A package runner takes `NAME@VERSION`, and the package of a program is often `@NAME/cli` or `NAME-cli`.
        let name = program.program().split('@').next().unwrap_or_default();
        let scope =
            program.text.strip_prefix('@').and_then(|it| it.split_once("/cli")).map(|it| it.0);
        let mut names = [name].into_iter().chain(scope).chain(name.strip_suffix("-cli"));
        let is_named =
            |name| self.program.iter().any(|it| fit(it, name, program.has_wildcard) == Fit::Yes);
        if !names.any(is_named) || self.is_local && !names_only_this_machine(arguments) {
            return Fit::No;
        }
        let options = self
            .options
            .iter()
            .map(|(names, values)| has_option(arguments, names, values.as_ref(), by_chance));
        match options.min() {
            Some(Fit::No) => Fit::No,
            options => self.operands_fit(arguments, by_chance).min(options.unwrap_or(Fit::Yes)),
        }
    }

    /// Keeps, for each number of operands, how well the words so far fit that many.
    fn operands_fit(&self, arguments: &[Argument], by_chance: bool) -> Fit {
        let count = self.operands.len();
        let mut reached = vec![Fit::No; count + 1];
        reached[0] = Fit::Yes;
        for (at, word) in arguments.iter().enumerate() {
            let may_be_value = at > 0 && arguments[at - 1].may_take_value();
            let mut next = vec![Fit::No; count + 1];
            for (done, operand) in self.operands.iter().enumerate() {
                let so_far = reached[done];
                let Operand::One(choices) = operand else {
                    next[done] = next[done].max(so_far);
                    reached[done + 1] = reached[done + 1].max(so_far);
                    continue;
                };
                let is_free = done > 0 && matches!(self.operands[done - 1], Operand::Any);
                // A toolchain's name, as in `cargo +nightly`, is no operand either.
                if word.is_option() || may_be_value || at == 0 && word.text.starts_with('+') {
                    next[done] = next[done].max(so_far);
                }
                // Among any words, one that is wholly unknown is no sign of the one that is looked for.
                if is_free && word.text != "\0"
                    || !is_free
                        && !word.is_option()
                        && (!may_be_value || by_chance && word.is_known())
                {
                    let fits = so_far.min(best(choices.iter().map(|it| word.fit(it))));
                    next[done + 1] = next[done + 1].max(fits);
                    // One unquoted value can be split into all the words that are missing.
                    if done == 0 && word.text == "\0" {
                        next[count] = next[count].max(fits);
                    }
                }
            }
            next[count] = next[count].max(reached[count]);
            reached = next;
        }
        reached[count]
    }
}

fn has_option(
    arguments: &[Argument],
    names: &Choices,
    values: Option<&Choices>,
    by_chance: bool,
) -> Fit {
    let options = arguments
        .iter()
        .enumerate()
        .take_while(|(_, it)| it.text != "--")
        .filter(|(_, it)| it.is_option());
    best(options.flat_map(|(at, word)| {
        names.iter().map(move |name| {
            // `--dry-run=false` is no dry run, and `--version 2` asks for none.
            let is_exact = word.text == *name && (name != "--version" || at + 1 == arguments.len());
            let is_short = name.len() == 2;
            let Some(values) = values else {
                return (is_exact || by_chance && word.spells(name)).into();
            };
            let attached = match is_short && word.spells(name) {
                true => word.text[1..]
                    .split_once(&name[1..])
                    .map(|(_, rest)| rest.trim_start_matches('='))
                    .filter(|it| !it.is_empty()),
                false if word.spells(name) => word.text.split_once('=').map(|(_, value)| value),
                false => return Fit::No,
            };
            let value = attached.or(arguments.get(at + 1).map(|it| &*it.text));
            best(
                values
                    .iter()
                    .zip(std::iter::repeat(value).map_while(|it| it))
                    .map(|(pattern, value)| fit(pattern, value, false)),
            )
        })
    }))
}

/// Whether one of `arguments` is an address on this machine, and none is a URL elsewhere.
fn names_only_this_machine(arguments: &[Argument]) -> bool {
    let is_local = |word: &Argument| {
        let text = word
            .text
            .strip_prefix("--")
            .and_then(|it| it.split_once('='))
            .map_or(&*word.text, |it| it.1);
        let rest = text.split_once("://").map_or(text, |(_, rest)| rest);
        let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
        let host = authority.rsplit('@').next().unwrap_or_default();
        let name = host.split(':').next().unwrap_or_default();
        ["localhost", "127.0.0.1", "0.0.0.0"].contains(&name)
            || name.ends_with(".localhost") && !name.contains(char::is_whitespace)
            || host.starts_with("[::1]")
    };
    let is_url = |word: &Argument| {
        let scheme = word.text.trim_start_matches("--url=").split_once("://").map(|it| it.0);
        scheme.is_some_and(|it| it.chars().all(|letter| letter.is_ascii_alphabetic()))
    };
    arguments.iter().any(is_local) && arguments.iter().filter(|it| is_url(it)).all(is_local)
}
