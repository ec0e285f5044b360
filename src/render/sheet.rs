//! Lists as JSON Lines and CSV.

use std::io::Write;

use checkrein_events::visible;
use checkrein_projections::view::EventView;
use serde::Serialize;

use super::Screen;
use super::screen::{JsonArray, written};

/// How a list is printed, other than for people.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    /// One JSON array.
    Json,
    /// One JSON object on each line.
    Jsonl,
    /// Comma-separated values, with a line of headings.
    Csv,
}

/// Something that is a line in a spreadsheet.
pub(crate) trait Tabular: Serialize {
    const COLUMNS: &[&str];
    fn values(&self) -> Vec<String>;
}

/// A cell that no spreadsheet takes for a formula, and no terminal for a command.
fn cell(text: &str) -> String {
    let guarded = |part: &str| {
        let begins = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        let is_formula = begins.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        format!("{}{part}", if is_formula { "'" } else { "" })
    };
    // Some spreadsheets split at semicolons, whatever the quotes say.
    let text = visible(text).split(';').map(guarded).collect::<Vec<_>>().join(";");
    if text.contains([',', '"', ';']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}

pub(super) fn csv_line<T: AsRef<str>>(values: &[T]) -> String {
    let cells: Vec<String> = values.iter().map(|value| cell(value.as_ref())).collect();
    cells.join(",") + "\r\n"
}

fn write_line<T: AsRef<str>>(values: &[T]) {
    written(std::io::stdout().write_all(csv_line(values).as_bytes()));
}

/// Prints a list an item at a time.
pub(crate) struct Sheet {
    format: Format,
    array: JsonArray,
}

impl Sheet {
    pub fn begin<T: Tabular>(format: Format) -> Self {
        if format == Format::Csv {
            write_line(T::COLUMNS);
        }
        Self { format, array: JsonArray::default() }
    }

    pub fn push(&mut self, item: &impl Tabular) {
        match self.format {
            Format::Json => self.array.push(item),
            Format::Jsonl => Screen { json: true }.show(item, String::new),
            Format::Csv => write_line(&item.values()),
        }
    }

    pub fn end(self) {
        if self.format == Format::Json {
            self.array.end();
        }
    }
}

/// What is not known is an empty cell.
pub(super) fn known(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

impl Tabular for EventView {
    const COLUMNS: &[&str] = &["position", "time", "kind", "by", "mission", "summary", "hash"];

    fn values(&self) -> Vec<String> {
        let Self { position, time, kind, by, mission, summary, hash, .. } = self;
        vec![
            position.to_string(),
            time.to_string(),
            kind.clone(),
            known(by.as_ref()),
            known(*mission),
            summary.clone(),
            hash.to_string(),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_ends_as_the_standard_for_csv_says() {
        assert_eq!(csv_line(&["a", "b"]), "a,b\r\n");
    }

    #[test]
    fn formulas_and_controls_stay_text() {
        let cells = ["=1+1", " @SUM(A1)", "-2,\"x\"", "a;=1", "\t=1", "plain"].map(cell);
        assert_eq!(
            cells,
            ["'=1+1", "' @SUM(A1)", "\"'-2,\"\"x\"\"\"", "\"a;'=1\"", "\\t=1", "plain"]
        );
    }
}
