//! Following what an agent does to its terminal, so that a question can be drawn there and then taken away again.
//!
//! A question goes on the terminal's alternate screen. For a client that prints line by line, the terminal itself then
//! keeps the main screen. A full-screen client is on the alternate screen already, so a copy of that is kept here.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::num::NonZeroU16;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::cli::asking::{Control, Kind, PLAIN_MODES, Size, Splitter};

/// The private modes that a question changes, or that a killed client could leave behind, each as a terminal has it at first.
#[rustfmt::skip]
const MODES: [(u32, bool); 18] = [
    (1, false), (5, false), (6, false), (7, true), (25, true), (69, false), (1000, false), (1002, false), (1003, false),
    (1004, false), (1005, false), (1006, false), (1016, false), (2004, false), (2026, false), (2031, false), (2048, false), (9001, false),
];
/// Those of them that [`PLAIN_MODES`] and the question set. The others are left alone, since setting some of them makes a terminal reply.
const CHANGED_BY_QUESTION: [u32; 9] = [6, 7, 25, 69, 1000, 1002, 1003, 2004, 2026];
const ALTERNATE_SCREEN: [u32; 3] = [47, 1047, 1049];
const RESET_COLOURS: &str = "\x1b]104\x1b\\\x1b]110\x1b\\\x1b]111\x1b\\";
const COLOURS_MAX: usize = 300;

/// For when nothing is known of the terminal's state, as after the launcher was killed.
pub(super) const RESET_ALL: &str = "\x1b\\\x1b[?2026l\x1b[<99u\x1b7\x1b[?1049l\x1b7\x1b[r\x1b8\x1b[<99u\x1b[>4m\
    \x1b[?1;1000;1002;1003;1004;1006;2004;2031l\x1b[?7;25h\x1b[0m";

/// A setting that one sequence makes, and that the same sequence makes again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Setting {
    Margins,
    Insertion,
    CharacterSet,
    ModifiedKeys,
    Keypad,
    CursorShape,
}

impl Setting {
    fn undone_by(self) -> &'static str {
        match self {
            Self::Margins => "\x1b7\x1b[r\x1b8",
            Self::Insertion => "\x1b[4l",
            Self::CharacterSet => "\x1b(B",
            Self::ModifiedKeys => "\x1b[>4m",
            Self::Keypad => "\x1b>",
            Self::CursorShape => "\x1b[0 q",
        }
    }
}

#[derive(Default)]
struct State {
    /// Only those that are not as they were at first.
    modes: BTreeMap<u32, bool>,
    settings: BTreeMap<Setting, Vec<u8>>,
    /// The sequence that last redefined each colour. With those, an agent could make a part of a question invisible.
    colours: BTreeMap<Vec<u8>, Vec<u8>>,
    /// How many of kitty's keyboard modes are pushed, on the main screen and on the alternate one.
    keyboard_depth: [u32; 2],
    /// The alternate screen, while the agent is on it.
    copy: Option<vt100::Parser>,
}

pub(super) struct AgentScreen {
    splitter: Splitter,
    size: Size,
    state: State,
}

fn sides(size: Size) -> (NonZeroU16, NonZeroU16) {
    let side = |length| NonZeroU16::new(length).unwrap_or(NonZeroU16::MIN);
    (side(size.rows), side(size.columns))
}

fn blank(size: Size) -> vt100::Parser {
    let (rows, columns) = sides(size);
    vt100::Parser::new(rows, columns, 0)
}

fn mode(number: u32, is_on: bool) -> String {
    format!("\x1b[?{number}{}", if is_on { 'h' } else { 'l' })
}

impl AgentScreen {
    pub fn new(size: Size) -> Self {
        Self { splitter: Splitter::default(), size, state: State::default() }
    }

    /// Takes the agent's output, and gives what to show. Half a sequence is kept back, so a question never lands inside one.
    pub fn follow(&mut self, output: &[u8]) -> Vec<u8> {
        let mut whole = Vec::with_capacity(output.len());
        self.splitter.feed(output, |kind, piece| {
            whole.extend_from_slice(piece);
            self.state.apply(kind, piece, self.size);
        });
        whole
    }

    pub fn resize(&mut self, size: Size) {
        if std::mem::replace(&mut self.size, size) != size {
            // A terminal drops its margins too.
            self.state.settings.remove(&Setting::Margins);
            let (rows, columns) = sides(size);
            self.state.copy.iter_mut().for_each(|copy| copy.set_size(rows, columns));
        }
    }

    /// What to send before a question is drawn.
    pub fn cover(&self) -> String {
        let colours = if self.state.colours.is_empty() { "" } else { RESET_COLOURS };
        let screen = if self.state.copy.is_some() { "" } else { "\x1b[?1049h" };
        format!("\x1b\\{screen}{colours}")
    }

    /// What to send after it, for the terminal to be as the agent left it.
    pub fn uncover(&self) -> Vec<u8> {
        let State { modes, settings, colours, copy, .. } = &self.state;
        let mut bytes = Vec::from(format!("{PLAIN_MODES}\x1b[?2004l\x1b[?25h"));
        bytes.extend(copy.iter().flat_map(|copy| copy.screen().contents_formatted().into_bytes()));
        let changed = modes.iter().filter(|(number, _)| CHANGED_BY_QUESTION.contains(number));
        bytes.extend(changed.flat_map(|(number, is_on)| mode(*number, *is_on).into_bytes()));
        bytes.extend(settings.range(..=Setting::CharacterSet).flat_map(|(_, sequence)| sequence));
        bytes.extend(colours.values().flatten());
        // Setting the margins moves the cursor, so that comes last. Leaving the alternate screen restores it too.
        match copy.as_ref().map(vt100::Parser::screen) {
            Some(screen) => bytes
                .extend((screen.cursor_state_formatted() + &screen.attributes_formatted()).bytes()),
            None => bytes.extend(b"\x1b[?1049l"),
        }
        bytes
    }

    /// What to send once the agent has ended, to undo whatever it has left switched on.
    pub fn undo(&mut self) -> String {
        let State { modes, settings, keyboard_depth: [on_main, on_alternate], copy, .. } =
            std::mem::take(&mut self.state);
        let pop = |depth| if depth > 0 { format!("\x1b[<{depth}u") } else { String::new() };
        let mut text = String::from_iter(modes.iter().map(|(number, is_on)| mode(*number, !is_on)));
        if copy.is_some() {
            let _ = write!(text, "{}\x1b[?1049l", pop(on_alternate));
        }
        text.extend(settings.keys().map(|setting| setting.undone_by()));
        text + &pop(on_main)
    }
}

impl State {
    fn apply(&mut self, kind: Kind, piece: &[u8], size: Size) {
        // A fault in keeping the copy must not end the agent. It costs at most a blank screen after a question.
        if let Some(copy) = self.copy.as_mut().filter(|_| kind != Kind::String)
            && catch_unwind(AssertUnwindSafe(|| copy.process(piece))).is_err()
        {
            *copy = blank(size);
        }
        match (kind, piece) {
            // Colours of text are most of what a client sends.
            (Kind::Control, [_, _, b'0'..=b'9', .., b'm']) => {}
            (Kind::Control, _) => {
                Control::of(piece).into_iter().for_each(|it| self.control(&it, piece, size))
            }
            (Kind::Escape, b"\x1bc") => *self = Self::default(),
            (Kind::Escape, [_, b'(', set]) => self.set(Setting::CharacterSet, piece, *set != b'B'),
            (Kind::Escape, [_, letter @ (b'=' | b'>')]) => {
                self.set(Setting::Keypad, piece, *letter == b'=')
            }
            (Kind::String, [_, b']', command @ ..]) => self.colour(command, piece),
            _ => {}
        }
    }

    fn set(&mut self, setting: Setting, sequence: &[u8], is_unusual: bool) {
        match is_unusual {
            true => self.settings.insert(setting, sequence.into()),
            false => self.settings.remove(&setting),
        };
    }

    fn control(&mut self, control: &Control, sequence: &[u8], size: Size) {
        let (first, depth) =
            (control.number(0, 0), &mut self.keyboard_depth[usize::from(self.copy.is_some())]);
        match (control.marker, control.action) {
            (Some('?'), action @ ('h' | 'l')) => {
                let numbers = control.parameters.split(';').filter_map(|it| it.parse().ok());
                numbers.for_each(|number| self.set_mode(number, action == 'h', size));
            }
            (Some('>'), 'u') => *depth = depth.saturating_add(1),
            (Some('<'), 'u') => *depth = depth.saturating_sub(first.unwrap_or(1)),
            (Some('>'), 'm') if first == Some(4) => {
                self.set(Setting::ModifiedKeys, sequence, control.number(1, 0) > Some(0))
            }
            (None, action @ ('h' | 'l')) if first == Some(4) => {
                self.set(Setting::Insertion, sequence, action == 'h')
            }
            (None, 'r') if !control.parameters.contains('$') => {
                self.set(Setting::Margins, sequence, !control.parameters.is_empty())
            }
            (None, 'q') if control.parameters.ends_with(' ') => {
                self.set(Setting::CursorShape, sequence, !matches!(control.parameters, " " | "0 "))
            }
            _ => {}
        }
    }

    fn set_mode(&mut self, number: u32, is_on: bool, size: Size) {
        if ALTERNATE_SCREEN.contains(&number) {
            let is_kept = is_on && number != 1049;
            self.copy = self.copy.take().filter(|_| is_kept).or_else(|| is_on.then(|| blank(size)));
        } else if MODES.contains(&(number, !is_on)) {
            self.modes.insert(number, is_on);
        } else {
            self.modes.remove(&number);
        }
    }

    fn colour(&mut self, command: &[u8], sequence: &[u8]) {
        let mut fields = command.split(|byte| matches!(byte, b';' | 0x07 | 0x1b));
        let is_query = sequence.contains(&b'?');
        match (fields.next().unwrap_or_default(), fields.next().unwrap_or_default()) {
            (b"104", _) => self.colours.retain(|name, _| !name.starts_with(b"4")),
            (name @ (b"110" | b"111"), _) => drop(self.colours.remove(&name[1..])),
            _ if is_query || self.colours.len() >= COLOURS_MAX => {}
            (b"4", index) => drop(self.colours.insert([b"4", index].concat(), sequence.into())),
            (name @ (b"10" | b"11"), _) => drop(self.colours.insert(name.into(), sequence.into())),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZE: Size = Size { rows: 24, columns: 80 };

    /// All that a terminal shows and would do after `output`, with or without a question at byte `cut`.
    fn after(output: &[u8], cut: Option<usize>) -> String {
        let (mut terminal, mut screen) = (vt100::Parser::default(), AgentScreen::new(SIZE));
        let (before, rest) = output.split_at(cut.unwrap_or(0));
        terminal.process(&screen.follow(before));
        if cut.is_some() {
            terminal.process(
                format!("{}{PLAIN_MODES}\x1b[?2004h\x1b[2J\x1b[Hquestion", screen.cover())
                    .as_bytes(),
            );
            assert_eq!(terminal.screen().contents(), "question");
            terminal.process(&screen.uncover());
        }
        terminal.process(&screen.follow(rest));
        terminal.screen().state_formatted()
    }

    #[test]
    fn a_question_at_any_byte_leaves_no_trace() {
        let inline = "$ go\r\n\x1b[?2004h\x1b[?25l\x1b]0;✳ title\x07\x1b[31mréd 日本\x1b[2A\x1b[Kstill red\x1b[m";
        let full = "$ go\x1b[?1049h\x1b[?1003;1006h\x1b[5;9H\x1b[1;44mbox\x1b[2;4r\x1b[4Ha\r\nb\r\nc\x1b[?25l";
        for output in
            [inline.into(), full.into(), format!("{full}\x1b[?1049lback")].map(String::into_bytes)
        {
            let expected = after(&output, None);
            (0..output.len())
                .for_each(|cut| assert_eq!(after(&output, Some(cut)), expected, "at byte {cut}"));
        }
    }

    #[test]
    fn only_what_an_agent_leaves_switched_on_is_undone() {
        let mut screen = AgentScreen::new(SIZE);
        screen.follow(b"\x1b[>1u\x1b[?1049;2004h\x1b[?25l\x1b[?25h\x1b[?1049;2004l\x1b[<u");
        assert_eq!(screen.undo(), "");
        screen.follow(b"\x1b[>1u\x1b[?1049;1003h\x1b[>5u\x1b[>7u\x1b[?25l\x1b[>4;2m");
        assert_eq!(screen.undo(), "\x1b[?25h\x1b[?1003l\x1b[<2u\x1b[?1049l\x1b[>4m\x1b[<1u");
    }

    #[test]
    fn an_agents_own_colours_are_not_the_questions() {
        let mut screen = AgentScreen::new(SIZE);
        screen.follow(b"\x1b]11;?\x07");
        assert!(!screen.cover().contains(RESET_COLOURS));
        screen.follow(b"\x1b]4;1;#000000\x07");
        assert!(screen.cover().contains(RESET_COLOURS));
        assert!(String::from_utf8(screen.uncover()).unwrap().contains("\x1b]4;1;#000000\x07"));
    }
}
