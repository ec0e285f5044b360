//! What the page says about text that it will not play.

use crate::game::NotUnderstood;
use crate::rules::{Doubt, Order};

/// How many of a command's doubts are explained, and how much of each is quoted.
const EXPLAINED_MAX: usize = 3;
const QUOTED_CHARS_MAX: usize = 40;

/// Something that a player types to ask the page a question, and not to give an order.
pub(super) enum Request {
    Help,
    Hint,
}

impl Request {
    pub(super) fn in_command(command: &str) -> Option<Self> {
        let command = command.trim().to_lowercase();
        match command.split(|c: char| !c.is_alphanumeric()).find(|word| !word.is_empty()) {
            Some("help" | "h" | "how" | "rules" | "commands" | "goal") => Some(Self::Help),
            Some("hint") => Some(Self::Hint),
            None if command.contains('?') => Some(Self::Help),
            _ => None,
        }
    }
}

pub(super) fn explain(why: &NotUnderstood) -> String {
    let mut sentences = vec!["Nothing was played.".to_owned()];
    match why {
        NotUnderstood::NoOrder => sentences.push("That command holds no order.".into()),
        NotUnderstood::Parts(doubts) => {
            // An order is often unclear only because one of its words is unknown, so words are explained first.
            let has_word = doubts.iter().any(|doubt| matches!(doubt, Doubt::UnknownWord(_)));
            let first = doubts.iter().filter(|it| !has_word || matches!(it, Doubt::UnknownWord(_)));
            sentences.extend(first.take(EXPLAINED_MAX).map(sentence));
        }
    }
    sentences.push("Type help to see the orders.".into());
    sentences.join(" ")
}

fn sentence(doubt: &Doubt) -> String {
    match doubt {
        Doubt::UnknownWord(word) => {
            let guess = nearest(word).map(|known| format!(" Did you mean “{known}”?"));
            format!(
                "The game does not know the word {}.{}",
                quoted(word),
                guess.unwrap_or_default()
            )
        }
        Doubt::StrayNumber(number) => format!(
            "The number {} was not understood. A number can only name a crew, as in “defend with 3 workers”.",
            quoted(number)
        ),
        Doubt::UnclearOrder(words) => format!("{} is not one clear order.", quoted(words)),
    }
}

fn quoted(text: &str) -> String {
    let cut = if text.chars().nth(QUOTED_CHARS_MAX).is_some() { "…" } else { "" };
    format!("“{text:.QUOTED_CHARS_MAX$}{cut}”")
}

/// The word of an order that `word` is most likely a slip for.
fn nearest(word: &str) -> Option<String> {
    let orders = Vec::from_iter(Order::catalog().map(|order| order.to_string()));
    let known = orders.iter().flat_map(|order| order.split(' '));
    known
        .map(|known| (strsim::damerau_levenshtein(word, known), known))
        .filter(|(distance, known)| *distance <= known.len() / 3)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, known)| known.to_owned())
}
