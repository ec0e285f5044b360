//! A mission's output, as it comes.

use std::io::{IsTerminal, Write};

use checkrein_actors::api::Progress;
use checkrein_adapters::Channel;
use checkrein_events::{visible, visible_lines};
use checkrein_projections::view::StepView;

use super::Screen;
use super::layout::{hanging, width};
use super::words::{self, bold, dim};

/// No colour sequence is longer.
const SEQUENCE_BYTES_MAX: usize = 48;

pub(crate) struct Live<'a> {
    screen: Screen,
    steps: &'a [StepView],
    /// For each channel, the start of a character or of a colour sequence.
    unfinished: [Vec<u8>; 2],
    /// For each channel, whether a colour may have been left on.
    coloured: [bool; 2],
    mid_line: bool,
    saw_a_turn: bool,
}

/// Takes what is whole from `pending` and makes it safe for a terminal. Colours and carriage returns are let through.
fn tame(pending: &mut Vec<u8>, last: bool) -> String {
    let is_parameter = |c: char| c.is_ascii_digit() || c == ';';
    let mut whole = pending.len();
    if !last {
        let broken = pending.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        let open =
            pending.iter().rposition(|byte| *byte == 0x1b).filter(|at| match &pending[at + 1..] {
                [] => true,
                [b'[', rest @ ..] => {
                    rest.len() < SEQUENCE_BYTES_MAX
                        && rest.iter().all(|b| is_parameter(char::from(*b)))
                }
                _ => false,
            });
        whole = open.unwrap_or(whole - broken);
    }
    let text = String::from_utf8_lossy(&pending[..whole]).into_owned();
    pending.drain(..whole);
    let mut tamed = String::new();
    for (index, piece) in text.split('\u{1b}').enumerate() {
        let is_colour = piece
            .strip_prefix('[')
            .is_some_and(|rest| rest.trim_start_matches(is_parameter).starts_with('m'));
        tamed += match (index, is_colour) {
            (0, _) => "",
            (_, true) => "\u{1b}",
            (_, false) => "\\u{1b}",
        };
        tamed += &piece.split('\r').map(visible_lines).collect::<Vec<_>>().join("\r");
    }
    tamed
}

impl<'a> Live<'a> {
    pub fn new(screen: Screen, steps: &'a [StepView]) -> Self {
        Self {
            screen,
            steps,
            unfinished: Default::default(),
            coloured: [false; 2],
            mid_line: false,
            saw_a_turn: false,
        }
    }

    pub fn show(&mut self, progress: Progress) {
        match progress {
            Progress::Waiting { behind } => self.screen.say(|| {
                format!("\nWaiting for mission {} to finish with the account…", behind.short())
            }),
            Progress::TurnBegan { turn, .. } => {
                self.saw_a_turn = true;
                // From here on any silence is the step's own, and with --json standard error is its output.
                super::screen::count_as_spoken();
                if let Some(step) = self.steps.get(turn as usize - 1) {
                    let counter = dim(format_args!("[{turn}/{}] ", self.steps.len()));
                    let request =
                        bold(words::step_label(step) + &words::request(step).swap_remove(0));
                    self.screen
                        .say(|| format!("\n{}", hanging(&counter, &request, width(&counter))));
                }
            }
            Progress::Output { channel, bytes } => self.write(channel, &bytes, false),
            Progress::TurnEnded { outcome, evidence, .. } => {
                self.end_output();
                if !self.steps.is_empty() {
                    self.screen.say(|| {
                        format!(
                            "{} {}",
                            words::outcome(outcome),
                            dim(format_args!("({})", visible(&evidence)))
                        )
                    });
                }
            }
            _ => {}
        }
    }

    /// Ends the output, and says whether a turn was watched.
    pub fn finish(mut self) -> bool {
        self.end_output();
        self.saw_a_turn
    }

    fn end_output(&mut self) {
        for channel in [Channel::Stdout, Channel::Stderr] {
            self.write(channel, &[], true);
        }
        if std::mem::take(&mut self.mid_line) {
            self.screen.say(String::new);
        }
    }

    fn write(&mut self, channel: Channel, bytes: &[u8], last: bool) {
        // With --json, standard output holds the one value and nothing else.
        let (mut to, is_terminal): (Box<dyn Write>, _) =
            match channel == Channel::Stdout && !self.screen.json {
                true => (Box::new(std::io::stdout()), std::io::stdout().is_terminal()),
                false => (Box::new(std::io::stderr()), std::io::stderr().is_terminal()),
            };
        if let Some(byte) = bytes.last().filter(|_| is_terminal || channel == Channel::Stdout) {
            self.mid_line = *byte != b'\n';
        }
        let pending = &mut self.unfinished[channel as usize];
        let _ = if is_terminal {
            pending.extend_from_slice(bytes);
            let (text, coloured) = (tame(pending, last), &mut self.coloured[channel as usize]);
            *coloured |= text.contains('\u{1b}');
            let reset = if last && std::mem::take(coloured) { "\u{1b}[0m" } else { "" };
            write!(to, "{text}{reset}")
        } else {
            to.write_all(bytes)
        };
        let _ = to.flush();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_colours_reach_the_terminal_wherever_the_output_is_cut() {
        let output = "é\u{1b}[1;31mred\u{1b}[2J\u{1b}]0;title\u{7}50%\r\n".as_bytes();
        for cut in 0..output.len() {
            let mut pending = output[..cut].to_vec();
            let mut shown = tame(&mut pending, false);
            pending.extend_from_slice(&output[cut..]);
            shown += &tame(&mut pending, true);
            assert_eq!(
                shown, "é\u{1b}[1;31mred\\u{1b}[2J\\u{1b}]0;title\\u{7}50%\r\n",
                "cut at {cut}"
            );
        }
    }
}
