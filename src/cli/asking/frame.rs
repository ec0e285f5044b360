//! Laying a question out on a screen. Long lines are wrapped and long texts scroll, so nothing is cut off.

use std::fmt::Write;

use unicode_width::UnicodeWidthChar;

use super::question::{Choice, Question};
use super::terminal::Size;
use crate::render::{Line, bold, count, dim, plain, warning};

/// Undoes each mode that could hide or garble a question: a string that was left open, held-back drawing, margins,
/// another character set, insertion and text attributes. It also hides the cursor and switches mouse reports off.
pub(in crate::cli) const PLAIN_MODES: &str =
    "\x1b\\\x1b[?2026;6;69;25;1000;1002;1003l\x1b[?7h\x1b[r\x1b(B\x0f\x1b[4l\x1b[0m";
const RESET: &str = "\x1b[0m";
/// With less room than this for the question, the rules are moved from beside their keys to its end.
const BODY_ROWS_MIN: usize = 6;

/// Terminals disagree about the width of some characters, so this is the most that one could take.
fn room_for(character: char) -> usize {
    character.width_cjk().unwrap_or(0).max(1)
}

fn room_for_text(text: &str) -> usize {
    plain(text).chars().map(room_for).sum()
}

/// The rows of `line`. Its only escape sequences are the styles that this program gave it.
fn wrap(line: &Line, columns: usize) -> Vec<String> {
    let room = columns.saturating_sub(1 + plain(&line.lead).chars().count()).max(2);
    let (mut rows, mut row, mut used) = (Vec::new(), line.lead.clone(), 0);
    let (mut style, mut is_in_style) = (String::new(), false);
    for word in line.text.split_inclusive(' ') {
        let needed = if word.contains('\x1b') {
            room_for_text(word)
        } else {
            word.chars().map(room_for).sum()
        };
        let mut starts_row = used + needed > room && needed <= room;
        for character in word.chars() {
            is_in_style |= character == '\x1b';
            if is_in_style {
                style.push(character);
                is_in_style = character != 'm';
                if style.ends_with(RESET) {
                    style.clear();
                }
            } else {
                if std::mem::take(&mut starts_row) || used + room_for(character) > room {
                    rows.push(std::mem::replace(&mut row, format!("{}{style}", line.later_lead)));
                    used = 0;
                }
                used += room_for(character);
            }
            row.push(character);
        }
    }
    rows.push(row);
    rows
}

fn wrap_all<'a>(lines: impl IntoIterator<Item = &'a Line>, size: Size) -> Vec<String> {
    lines.into_iter().flat_map(|line| wrap(line, size.columns.into())).collect()
}

fn key_and_label(choice: &Choice) -> String {
    format!("{}  {}", bold(choice.key), choice.label)
}

/// A question, wrapped for one size of screen.
pub(super) struct Layout {
    size: Size,
    title: String,
    body: Vec<String>,
    keys: Vec<String>,
    /// Whether the rules are at the end of the body, for want of room beside their keys.
    has_rules_in_body: bool,
}

/// What is under the question.
pub(super) enum Foot<'a> {
    /// The keys, with this in place of the last line if it is not empty.
    Keys(&'a str),
    /// A line that is being typed, under this prompt.
    Typing(&'a str, &'a str),
}

impl Layout {
    /// `other_keys` names the keys that are not answers.
    pub fn new(question: &Question, other_keys: &str, size: Size) -> Self {
        let mut body = wrap_all(&question.body, size);
        let choices = Vec::from_iter(question.choices.iter().map(key_and_label)).join("    ");
        let mut keys = wrap_all(
            [&Line::indented(1, choices)].into_iter().filter(|it| !it.text.is_empty()),
            size,
        );
        let mut rules = wrap_all(&question.rules, size);
        let has_rules_in_body =
            keys.len() + rules.len() + 4 + body.len().min(BODY_ROWS_MIN) > usize::from(size.rows);
        let place = if has_rules_in_body { &mut body } else { &mut keys };
        place.append(&mut rules);
        keys.extend(wrap_all([&Line::indented(1, dim(other_keys))], size).into_iter().take(1));
        Self { size, title: question.title.clone(), body, keys, has_rules_in_body }
    }

    /// How many rows of the body show at once.
    pub fn page(&self) -> usize {
        usize::from(self.size.rows).saturating_sub(self.keys.len() + 3).max(1)
    }

    /// The first row that shows when the body is scrolled to its end.
    pub fn last_top(&self) -> usize {
        self.body.len().saturating_sub(self.page())
    }

    /// Whether a rule would be out of sight with the body scrolled to `top`.
    pub fn hides_rules(&self, top: usize) -> bool {
        self.has_rules_in_body && top < self.last_top()
    }

    pub fn rows(&self, place_in_queue: &str, top: usize, foot: Foot) -> Vec<String> {
        let (columns, below) =
            (usize::from(self.size.columns), self.last_top().saturating_sub(top));
        let mut rows = vec![title_bar(&format!("{place_in_queue}{}", self.title), self.size)];
        rows.push(if top > 0 {
            dim(format_args!(" ↑ {} above", count(top, "line")))
        } else {
            String::new()
        });
        rows.extend(self.body.iter().skip(top).take(self.page()).cloned());
        rows.push(match below {
            0 => dim("─".repeat(columns.saturating_sub(1))),
            _ => first_row(
                warning(format_args!(
                    " ↓ {} below. Scroll with the arrows, Space and End ",
                    count(below, "more line")
                )),
                self.size,
            ),
        });
        match foot {
            Foot::Keys("") => rows.extend(self.keys.iter().cloned()),
            Foot::Keys(notice) => {
                rows.extend(self.keys[..self.keys.len() - 1].iter().cloned());
                rows.push(first_row(format!(" {}", warning(notice)), self.size));
            }
            Foot::Typing(prompt, text) => {
                let typed = wrap(
                    &Line::indented(1, format!("{} {text}\x1b[7m {RESET}", bold(">"))),
                    columns,
                );
                let room = usize::from(self.size.rows).saturating_sub(rows.len() + 1).max(1);
                rows.push(first_row(format!(" {prompt}"), self.size));
                rows.extend_from_slice(&typed[typed.len().saturating_sub(room)..]);
            }
        }
        rows
    }
}

fn first_row(text: String, size: Size) -> String {
    wrap(&Line::indented(0, text), size.columns.into()).swap_remove(0)
}

/// All that the title says is in the body too, so it may be cut.
fn title_bar(title: &str, size: Size) -> String {
    let (mut bar, mut left) = (String::new(), usize::from(size.columns) - 1);
    for character in format!(" Checkrein: {title}").chars().chain(std::iter::repeat(' ')) {
        let Some(after) = left.checked_sub(room_for(character)) else { break };
        bar.push(character);
        left = after;
    }
    format!("\x1b[1;7m{bar}")
}

/// The screen that comes before a question, while keys do not count yet.
pub(super) fn curtain(notice: &str, size: Size) -> Vec<String> {
    let mut rows = vec![title_bar("one moment", size), String::new()];
    rows.extend(wrap_all([&Line::indented(1, notice)], size));
    rows
}

/// What to send to a terminal for it to show `rows` and nothing else.
pub(super) fn draw(rows: &[String], size: Size, in_colour: bool) -> String {
    let mut drawn = PLAIN_MODES.to_owned();
    for number in 0..usize::from(size.rows) {
        let row = rows.get(number).map_or("", String::as_str);
        let row = if in_colour { row.into() } else { plain(row) };
        let _ = write!(drawn, "\x1b[{}H{RESET}\x1b[2K{row}", number + 1);
    }
    drawn + RESET
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapping_loses_nothing_and_keeps_each_row_within_the_screen() {
        let text = format!("one {} 日本語日本語日本語 {}", bold("two three four"), "x".repeat(30));
        for columns in 6..40 {
            let rows = wrap(&Line::indented(2, &text), columns);
            assert!(rows.iter().all(|row| room_for_text(row) < columns), "{rows:?}");
            assert_eq!(
                String::from_iter(rows.iter().map(|row| plain(row).split_off(2))),
                plain(&text)
            );
        }
        assert_eq!(wrap(&Line::indented(0, bold("ab cd")), 5), ["\x1b[1mab ", "\x1b[1mcd\x1b[0m"]);
    }
}
