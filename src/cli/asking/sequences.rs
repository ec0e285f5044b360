//! Cutting what goes to or comes from a terminal into text and whole escape sequences.
//!
//! Parsers such as `vte` say what a sequence means and drop its bytes. A relay has to pass the very bytes on.

const ESCAPE: u8 = 0x1b;
const BELL: u8 = 0x07;
/// A longer sequence, such as an image, is given in several pieces.
const PIECE_BYTES_MAX: usize = 64 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::cli) enum Kind {
    /// Characters, control characters included.
    Text,
    /// A sequence that begins with `ESC [`.
    Control,
    /// A sequence that holds any text, up to a terminator. Titles, colours and links are sent so.
    String,
    /// Any other sequence.
    Escape,
    /// A part of a sequence that was cut short or is too long.
    Fragment,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Between,
    Character {
        bytes_left: u8,
    },
    Escape,
    Control,
    String {
        ends_at_bell: bool,
    },
    /// A key after `ESC O`, or a mouse report of the oldest kind, which can hold any byte.
    Counted {
        bytes_left: u8,
    },
}

#[derive(Debug, Default)]
pub(in crate::cli) struct Splitter {
    /// Whether the bytes come from a terminal, whose grammar differs a little from that of programs.
    is_input: bool,
    state: State,
    /// The sequence began with a control of eight bits. A program can ask a terminal to reply in those.
    is_eight_bit: bool,
    unfinished: Vec<u8>,
}

impl Splitter {
    pub fn of_input() -> Self {
        Self { is_input: true, ..Self::default() }
    }

    pub fn is_between_pieces(&self) -> bool {
        self.state == State::Between
    }

    pub fn unfinished(&self) -> &[u8] {
        &self.unfinished
    }

    /// Stops waiting for the end of a sequence, and returns its beginning.
    pub fn give_up(&mut self) -> Vec<u8> {
        self.state = State::Between;
        std::mem::take(&mut self.unfinished)
    }

    /// Gives each piece that `bytes` completes to `found`.
    pub fn feed(&mut self, mut bytes: &[u8], mut found: impl FnMut(Kind, &[u8])) {
        while let [byte, rest @ ..] = bytes {
            if self.state == State::Between && *byte != ESCAPE && byte.is_ascii() {
                let end = bytes.iter().position(|it| *it == ESCAPE || *it >= 0x80);
                let (text, rest) = bytes.split_at(end.unwrap_or(bytes.len()));
                found(Kind::Text, text);
                bytes = rest;
            } else if self.is_cut_short_by(*byte) {
                found(Kind::Fragment, &self.give_up());
            } else {
                let kind = self.take(*byte);
                if kind.is_some() {
                    self.state = State::Between;
                }
                if kind.is_some() || self.unfinished.len() >= PIECE_BYTES_MAX && *byte != ESCAPE {
                    found(kind.unwrap_or(Kind::Fragment), &self.unfinished);
                    self.unfinished.clear();
                }
                bytes = rest;
            }
        }
    }

    fn is_cut_short_by(&self, byte: u8) -> bool {
        match self.state {
            State::Character { .. } => !(0x80..0xc0).contains(&byte),
            State::Escape | State::Control => byte == ESCAPE,
            _ => false,
        }
    }

    /// Returns the kind of the piece that `byte` ends, if it ends one.
    fn take(&mut self, byte: u8) -> Option<Kind> {
        let follows_escape = self.unfinished.last() == Some(&ESCAPE);
        self.unfinished.push(byte);
        self.state = match (self.state, byte) {
            (State::Between, ESCAPE) => State::Escape,
            (State::Between, 0xc2..=0xf4) => {
                State::Character { bytes_left: byte.leading_ones() as u8 - 1 }
            }
            (State::Between | State::Character { bytes_left: 1 }, _) => {
                let is_control = self.is_input
                    && matches!(self.unfinished[..], [0x80..0xa0] | [0xc2, 0x80..0xa0]);
                let Some(state) = is_control.then(|| self.opened_by(byte - 0x40, true)).flatten()
                else {
                    return Some(Kind::Text);
                };
                state
            }
            (State::Character { bytes_left }, _) => State::Character { bytes_left: bytes_left - 1 },
            (State::Escape, b' '..=b'/') => State::Escape,
            (State::Escape, _) => {
                match follows_escape.then(|| self.opened_by(byte, false)).flatten() {
                    Some(state) => state,
                    None => return Some(Kind::Escape),
                }
            }
            (State::Control, b'M')
                if self.is_input && matches!(self.unfinished[..], [.., b'[' | 0x9b, _]) =>
            {
                State::Counted { bytes_left: 3 }
            }
            (State::Control, b'@'..=b'~') => return Some(Kind::Control),
            (State::String { ends_at_bell: true }, BELL) => return Some(Kind::String),
            (State::String { .. }, b'\\') if follows_escape => return Some(Kind::String),
            (State::String { .. }, 0x9c) if self.is_eight_bit => return Some(Kind::String),
            // A terminal ends a string at any escape. Input is read more warily, since what follows might pass for keys.
            (State::String { .. }, _) if follows_escape && !self.is_input => {
                return Some(Kind::Fragment);
            }
            (State::Counted { bytes_left: 1 }, _) => return Some(Kind::Escape),
            (State::Counted { bytes_left }, _) => State::Counted { bytes_left: bytes_left - 1 },
            (state @ (State::Control | State::String { .. }), _) => state,
        };
        None
    }

    fn opened_by(&mut self, letter: u8, is_eight_bit: bool) -> Option<State> {
        self.is_eight_bit = is_eight_bit;
        match letter {
            b'[' => Some(State::Control),
            b']' | b'P' | b'X' | b'^' | b'_' => {
                Some(State::String { ends_at_bell: letter == b']' })
            }
            b'O' if self.is_input => Some(State::Counted { bytes_left: 1 }),
            _ => None,
        }
    }
}

/// A [`Kind::Control`] sequence, taken apart.
pub(in crate::cli) struct Control<'a> {
    /// The `?`, `<`, `=` or `>` that it begins with, if any.
    pub marker: Option<char>,
    pub parameters: &'a str,
    pub action: char,
}

impl<'a> Control<'a> {
    pub fn of(sequence: &'a [u8]) -> Option<Self> {
        let (action, inside) = sequence.strip_prefix(b"\x1b[")?.split_last()?;
        let inside = str::from_utf8(inside).ok()?;
        let marker = inside.chars().next().filter(|it| ('<'..='?').contains(it));
        Some(Self {
            marker,
            parameters: &inside[marker.map_or(0, |_| 1)..],
            action: char::from(*action),
        })
    }

    /// The `part`th number of the `index`th parameter, both counted from zero.
    pub fn number(&self, index: usize, part: usize) -> Option<u32> {
        self.parameters.split(';').nth(index)?.split(':').nth(part)?.parse().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_come_out_unchanged_however_they_are_cut() {
        let alphabet = b"\x1b\x1b[]PMO\\\x07;1y\x9b\x9c\xc2\xe2\xf0\x80\xff";
        for seed in 0..2_000 {
            let mut dice = fastrand::Rng::with_seed(seed);
            let bytes = Vec::from_iter((0..40).map(|_| alphabet[dice.usize(..alphabet.len())]));
            let mut splitter = Splitter { is_input: dice.bool(), ..Splitter::default() };
            let mut passed = Vec::new();
            for chunk in bytes.chunks(dice.usize(1..9)) {
                splitter.feed(chunk, |_, piece| passed.extend_from_slice(piece));
            }
            assert_eq!([passed, splitter.give_up()].concat(), bytes, "seed {seed}");
        }
    }
}
