//! The patterns of `runs` and `unless`, which tell a program's subcommands and options apart.

use crate::argument::{Argument, Fit, best, fit};

/// A program, the operands that it must begin with, and the options that it must have anywhere.
#[derive(Debug, Clone)]
pub(crate) struct RunsPattern {
    program: Choices,
    operands: Vec<Operand>,
    options: Vec<(Choices, Option<Choices>)>,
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

/// Whether `word` is an option that may take the next word as its value.
fn may_take_value(word: &Argument) -> bool {
    word.is_option() && !word.text.contains('=') && word.text != "--"
}

impl RunsPattern {
    pub fn new(text: &str) -> Self {
        let mut words = text.split_ascii_whitespace();
        let mut pattern = Self {
            program: choices(words.next().unwrap_or_default()),
            operands: Vec::new(),
            options: Vec::new(),
        };
        for word in words {
            match word.split_once('=') {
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
        // A package runner takes `NAME@VERSION`.
        let name = program.program().split('@').next().unwrap_or_default();
        if !self.program.iter().any(|it| fit(it, name, program.has_wildcard) == Fit::Yes) {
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
            let may_be_value = at > 0 && may_take_value(&arguments[at - 1]);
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
                if is_free || !word.is_option() && (!may_be_value || by_chance && word.is_known()) {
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
            let is_exact = word.text.split('=').next() == Some(name);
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
