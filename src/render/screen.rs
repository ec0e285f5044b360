//! Writing to the terminal, or as JSON.

use std::io::{BufRead, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use checkrein_events::{Error, visible_lines};
use serde::Serialize;

use super::words::{Tone, toned};

static READER_LEFT: AtomicBool = AtomicBool::new(false);
static SPOKEN: AtomicBool = AtomicBool::new(false);

/// Whether standard output has been closed, as `head` does once it has enough.
pub(crate) fn reader_has_left() -> bool {
    READER_LEFT.load(Ordering::Relaxed)
}

/// Whether the command has printed anything yet.
pub(crate) fn has_spoken() -> bool {
    SPOKEN.load(Ordering::Relaxed)
}

pub(super) fn count_as_spoken() {
    SPOKEN.store(true, Ordering::Relaxed);
}

pub(super) fn written(result: std::io::Result<()>) {
    count_as_spoken();
    READER_LEFT.fetch_or(result.is_err(), Ordering::Relaxed);
}

/// Writes a line to standard error.
pub(crate) fn note(text: &str) {
    count_as_spoken();
    let _ = writeln!(anstream::stderr(), "{text}");
}

/// Undoes what a full-screen program that was killed may have left on: mouse reports, pasting mode and a hidden cursor.
pub(crate) fn leave_full_screen() {
    if std::io::IsTerminal::is_terminal(&std::io::stderr()) {
        // The cursor is saved first, since leaving the other screen restores it even if that was never entered.
        let _ = write!(
            std::io::stderr(),
            "\x1b7\x1b[?1049l\x1b[?1000;1002;1003;1004;1006;2004l\x1b[?25h\x1b[0m\r\n"
        );
    }
}

/// Asks a question whose answer is no unless it is clearly yes.
pub(crate) fn confirm(question: &str) -> bool {
    confirm_on(anstream::stderr(), std::io::stdin().lock(), question)
}

/// The same, on `screen` and `keyboard`.
pub(crate) fn confirm_on(
    mut screen: impl Write,
    mut keyboard: impl BufRead,
    question: &str,
) -> bool {
    count_as_spoken();
    let _ = write!(screen, "{question} [y/N] ");
    let mut answer = String::new();
    let _ = keyboard.read_line(&mut answer);
    ["y", "yes"].contains(&answer.trim().to_ascii_lowercase().as_str())
}

fn write_json(before: &str, value: &impl Serialize, after: &str) {
    let mut stdout = std::io::BufWriter::new(std::io::stdout().lock());
    let mut write = || {
        stdout.write_all(before.as_bytes())?;
        serde_json::to_writer(&mut stdout, value)?;
        stdout.write_all(after.as_bytes())?;
        stdout.flush()
    };
    written(write());
}

/// Standard output, for people or for programs.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Screen {
    pub json: bool,
}

impl Screen {
    /// Prints a command's result.
    pub fn show(self, value: &impl Serialize, for_people: impl FnOnce() -> String) {
        if self.json {
            write_json("", value, "\n")
        } else {
            self.say(|| for_people().trim_end().to_owned())
        }
    }

    /// Prints something that only people need.
    pub fn say(self, text: impl FnOnce() -> String) {
        if !self.json {
            written(writeln!(anstream::stdout(), "{}", text()));
        }
    }

    pub fn error(self, error: &Error) {
        if self.json {
            return write_json("", &serde_json::json!({ "error": error }), "\n");
        }
        let (message, hint) = (visible_lines(&error.message), visible_lines(&error.hint));
        note(&format!("{} {message} [{}]\n  {hint}", toned(Tone::Bad, "error:"), error.code));
    }
}

/// Prints one JSON array, an item at a time.
#[derive(Default)]
pub(super) struct JsonArray {
    begun: bool,
}

impl JsonArray {
    pub fn push(&mut self, item: &impl Serialize) {
        write_json(if self.begun { "," } else { "[" }, item, "");
        self.begun = true;
    }

    pub fn end(self) {
        written(writeln!(std::io::stdout(), "{}]", if self.begun { "" } else { "[" }));
    }
}

/// A bar on a terminal's standard error, which appears only if the work takes a while.
pub(crate) struct ProgressBar {
    label: &'static str,
    began: Instant,
    bar: Option<indicatif::ProgressBar>,
}

impl ProgressBar {
    const DELAY: Duration = Duration::from_millis(300);

    pub fn new(label: &'static str) -> Self {
        Self { label, began: Instant::now(), bar: None }
    }

    /// For work whose end is not known.
    pub fn count(&mut self, done: u64) {
        if self.began.elapsed() >= Self::DELAY {
            let spinner = self.bar.get_or_insert_with(indicatif::ProgressBar::new_spinner);
            SPOKEN.fetch_or(!spinner.is_hidden(), Ordering::Relaxed);
            spinner.set_message(format!("{}: {done} events", self.label));
        }
    }

    pub fn set(&mut self, done: u64, total: u64) {
        if self.began.elapsed() < Self::DELAY {
            return;
        }
        let bar = self.bar.get_or_insert_with(|| {
            let style =
                indicatif::ProgressStyle::with_template("{msg} {bar:30} {percent}%, {eta} left");
            let bar = indicatif::ProgressBar::new(total).with_message(self.label);
            bar.with_style(style.unwrap_or_else(|_| indicatif::ProgressStyle::default_bar()))
        });
        SPOKEN.fetch_or(!bar.is_hidden(), Ordering::Relaxed);
        bar.set_position(done);
    }
}

impl Drop for ProgressBar {
    fn drop(&mut self) {
        self.bar.iter().for_each(indicatif::ProgressBar::finish_and_clear);
    }
}
