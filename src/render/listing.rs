//! Printing a list of any length in bounded memory. Each item is turned into its row as it arrives, and then let go.

use std::io::{self, BufWriter, Write};

use checkrein_events::{Error, Result};
use serde::Serialize;

use super::screen::written;
use super::sheet::{Format, Tabular, csv_line};
use super::spool::Spool;
use super::table::{self, Listed, Widths};

/// A list whose items are given newest first, and printed oldest first.
pub(crate) struct Listing<T> {
    spool: Spool,
    layout: Layout<T>,
}

enum Layout<T> {
    /// Each row is printed as it is.
    Text { row: fn(&T) -> Vec<u8>, before: String, between: &'static str, after: &'static str },
    /// Each row is its cells and its notes, since the columns' widths are known only at the end.
    Table { widths: Widths, oldest: Option<String> },
}

fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).unwrap_or_default()
}

impl<T: Listed + Serialize> Listing<T> {
    /// A JSON array, or else a table.
    pub fn new(as_json: bool) -> Self {
        let layout = match as_json {
            true => Layout::Text { row: json, before: "[".into(), between: ",", after: "]\n" },
            false => Layout::Table { widths: Widths::of_headings::<T>(), oldest: None },
        };
        Self { spool: Spool::default(), layout }
    }

    pub fn in_format(format: Format) -> Self
    where
        T: Tabular,
    {
        let (row, before): (fn(&T) -> Vec<u8>, _) = match format {
            Format::Json => return Self::new(true),
            Format::Jsonl => (|item| [json(item), b"\n".into()].concat(), String::new()),
            Format::Csv => (|item| csv_line(&item.values()).into(), csv_line(T::COLUMNS)),
        };
        Self {
            spool: Spool::default(),
            layout: Layout::Text { row, before, between: "", after: "" },
        }
    }

    pub fn push_older(&mut self, item: &T) {
        match &mut self.layout {
            Layout::Text { row, .. } => self.spool.push(&row(item)),
            Layout::Table { widths, oldest } => {
                let cells = item.cells();
                widths.take_in(&cells);
                *oldest = Some(item.id());
                self.spool.push(&json(&(cells, item.notes())));
            }
        }
    }

    pub fn print(self, filtered: bool, has_older: bool) -> Result<()> {
        let printed = match self.layout {
            Layout::Text { before, between, after, .. } => {
                print_text(self.spool, &before, between, after)
            }
            Layout::Table { oldest: None, .. } => {
                say(table::nothing::<T>(filtered));
                Ok(())
            }
            Layout::Table { widths, oldest: Some(oldest) } => {
                let columns = widths.fit::<T>(&[]);
                say(&columns.headings::<T>());
                let printed = self.spool.drain(|row| {
                    let (cells, notes): (Vec<_>, Vec<_>) =
                        serde_json::from_slice(row).unwrap_or_default();
                    say(&columns.row(&cells, &notes))
                });
                printed.inspect(|()| _ = has_older && say(&table::how_to_see_older(&oldest)))
            }
        };
        printed.map_err(|error| {
            let message = format!("the list cannot be read back from its temporary file: {error}");
            Error::failed("file_unreadable", message, "Check the disk that TMPDIR is on.")
        })
    }
}

/// Prints a line for people, and tells whether anyone still reads them.
fn say(line: &str) -> bool {
    written(writeln!(anstream::stdout(), "{line}"));
    !super::reader_has_left()
}

fn print_text(spool: Spool, before: &str, between: &str, after: &str) -> io::Result<()> {
    let mut stdout = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    let mut separator = "";
    written(stdout.write_all(before.as_bytes()));
    spool.drain(|row| {
        written(stdout.write_all(separator.as_bytes()).and_then(|()| stdout.write_all(row)));
        separator = between;
        !super::reader_has_left()
    })?;
    written(stdout.write_all(after.as_bytes()).and_then(|()| stdout.flush()));
    Ok(())
}
