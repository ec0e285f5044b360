//! Fitting text to the terminal. What goes to a pipe or a file is never wrapped.

use std::fmt::{Display, Write};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::words::{dim, plain};

/// Left free at the right, so that wrapped text can still be indented a little.
const MARGIN: usize = 3;
/// A terminal that is narrower than this is left to break lines by itself.
const COLUMNS_MIN: usize = 40;

/// The width of the terminal that standard output goes to, if it goes to one.
pub(super) fn columns() -> Option<usize> {
    let size = rustix::termios::tcgetwinsize(std::io::stdout()).ok()?;
    Some(usize::from(size.ws_col)).filter(|columns| *columns >= COLUMNS_MIN)
}

pub(super) fn width(text: &str) -> usize {
    anstream::adapter::strip_str(text).map(UnicodeWidthStr::width).sum()
}

/// `text`, or as much of it as fits in `room` with an ellipsis.
pub(super) fn cut(text: &str, room: usize) -> String {
    if width(text) <= room {
        return text.to_owned();
    }
    let (plain, mut used) = (plain(text), 0);
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used < room
    };
    plain.chars().take_while(fits).chain(['…']).collect()
}

/// `lead` and then `text`, whose later lines are indented by `indent`.
pub(super) fn hanging(lead: &str, text: &str, indent: usize) -> String {
    wrap(lead, text, indent, columns().map_or(usize::MAX, |columns| columns - MARGIN))
}

/// Indents text by the margin, so lines that were already wrapped stay as they are.
pub(crate) fn indented(text: &str) -> String {
    let (lead, room) = (" ".repeat(MARGIN), columns().unwrap_or(usize::MAX));
    let line = |line: &str| match line.starts_with(' ') {
        true => format!("{lead}{line}"),
        false => wrap(&lead, line, MARGIN, room),
    };
    text.lines().map(|text| line(text).trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

/// Wraps each line of `text` for reading. One that begins with `- ` is an item of a list, and its later lines are indented.
pub(crate) fn paragraphs(text: &str) -> String {
    /// Longer lines are hard to read.
    const COLUMNS_MAX: usize = 96;
    let room = columns().map_or(COLUMNS_MAX, |columns| columns.min(COLUMNS_MAX));
    let wrapped = |line: &str| match line.strip_prefix("- ") {
        Some(item) => wrap("- ", item, 2, room),
        None => wrap("", line, 0, room),
    };
    text.lines().map(wrapped).collect::<Vec<_>>().join("\n")
}

fn wrap(lead: &str, text: &str, indent: usize, room: usize) -> String {
    let (mut wrapped, mut used) = (lead.to_owned(), width(lead));
    let new_line = format!("\n{:indent$}", "");
    for (number, line) in text.split('\n').enumerate() {
        if number > 0 {
            wrapped += &new_line;
            used = indent;
        }
        // A command is there to be copied, and a break would split it in two.
        let room = if line.starts_with("checkrein ") { usize::MAX } else { room };
        for (index, word) in line.split(' ').enumerate() {
            if index > 0 && used + 1 + width(word) > room {
                wrapped += &new_line;
                used = indent;
            } else if index > 0 {
                wrapped.push(' ');
                used += 1;
            }
            wrapped += word;
            used += width(word);
        }
    }
    wrapped
}

/// Labelled lines, with the labels in one column. A value's later lines stay under its first.
#[derive(Default)]
pub(super) struct Facts(Vec<Fact>);

struct Fact {
    label: &'static str,
    /// Goes before the value, and its later lines are indented past it.
    marker: String,
    value: String,
}

impl Facts {
    pub fn add(&mut self, label: &'static str, value: impl Display) {
        self.0.push(Fact { label, marker: String::new(), value: value.to_string() });
    }

    /// Numbers the items, and keeps their later lines clear of the numbers.
    pub fn add_numbered(&mut self, label: &'static str, items: Vec<String>) {
        let digits = items.len().to_string().len();
        self.0.extend(items.into_iter().zip(1..).map(|(value, number)| Fact {
            label: if number == 1 { label } else { "" },
            marker: format!("{number:digits$}. "),
            value,
        }));
    }

    pub fn under(&self, heading: impl Display) -> String {
        let widest = self.0.iter().map(|fact| fact.label.len()).max().unwrap_or(0);
        let mut text = heading.to_string();
        for Fact { label, marker, value } in &self.0 {
            let lead = format!("  {}  {marker}", dim(format_args!("{label:widest$}")));
            let _ = write!(text, "\n{}", hanging(&lead, value, width(&lead)));
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_and_commands_are_kept_whole() {
        let wrapped = wrap("> ", "one 日本語 three\ncheckrein stop --all", 2, 12);
        assert_eq!(wrapped, "> one 日本語\n  three\n  checkrein stop --all");
        assert_eq!(cut("日本語です", 6), "日本…");
    }
}
