//! Telling a person's keys from all else that a terminal sends, in whichever keyboard mode a program has left it.

use std::time::{Duration, Instant};

use super::sequences::{Control, Kind, Splitter};

/// An escape that nothing follows for this long was the Esc key.
const ESCAPE_PATIENCE: Duration = Duration::from_millis(100);
/// Alt-] begins what looks like a reply, and nothing ends it.
const SEQUENCE_PATIENCE: Duration = Duration::from_secs(1);
const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::cli) enum Key {
    Char(char),
    Enter,
    Tab,
    Backspace,
    Escape,
    Up,
    Down,
    PageUp,
    PageDown,
    Home,
    End,
    /// Ctrl-C.
    Interrupt,
    /// Ctrl-Z.
    Suspend,
    Other,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(in crate::cli) enum Input {
    Key(Key),
    /// A part of a paste.
    Pasted(String),
    /// The reply to a request for the cursor's row and column.
    Position(u32, u32),
    Mouse,
    /// A key has come up again.
    Release,
    /// Any other reply, or a change of focus.
    Report,
}

/// Each input comes with the bytes that it was sent as.
pub(in crate::cli) type Inputs = Vec<(Input, Vec<u8>)>;

pub(in crate::cli) struct Keyboard {
    splitter: Splitter,
    is_pasting: bool,
    last_read: Instant,
}

impl Keyboard {
    pub fn new(now: Instant) -> Self {
        Self { splitter: Splitter::of_input(), is_pasting: false, last_read: now }
    }

    /// False in the middle of a sequence or a paste.
    pub fn is_at_rest(&self) -> bool {
        self.splitter.is_between_pieces() && !self.is_pasting
    }

    /// Takes what the terminal has sent. Call it with no bytes too, so that it can give up on a sequence.
    pub fn read(&mut self, bytes: &[u8], now: Instant) -> Inputs {
        let mut inputs = Inputs::new();
        if bytes.is_empty() {
            let is_escape = self.splitter.unfinished() == b"\x1b" && !self.is_pasting;
            let patience = if is_escape { ESCAPE_PATIENCE } else { SEQUENCE_PATIENCE };
            if !self.is_at_rest() && now >= self.last_read + patience {
                self.is_pasting = false;
                let key = if is_escape { Key::Escape } else { Key::Other };
                inputs.push((Input::Key(key), self.splitter.give_up()));
            }
            return inputs;
        }
        self.last_read = now;
        self.splitter.feed(bytes, |kind, piece| {
            let input = match kind {
                _ if self.is_pasting || piece == PASTE_START => {
                    self.is_pasting = piece != PASTE_END;
                    let text = str::from_utf8(piece).ok().filter(|_| kind == Kind::Text);
                    Input::Pasted(text.unwrap_or_default().into())
                }
                Kind::Text => match str::from_utf8(piece) {
                    Ok(text) => {
                        let typed = |it: char| (Input::Key(plain(it)), it.to_string().into());
                        return inputs.extend(text.chars().map(typed));
                    }
                    Err(_) => Input::Key(Key::Other),
                },
                Kind::Control => Control::of(piece).map_or(Input::Report, |it| control(&it)),
                Kind::String => Input::Report,
                Kind::Escape => match piece {
                    [_, b'O', letter] => Input::Key(lettered(char::from(*letter))),
                    [_, b'[', b'M', ..] => Input::Mouse,
                    _ => Input::Key(Key::Other),
                },
                Kind::Fragment => Input::Key(Key::Other),
            };
            inputs.push((input, piece.into()));
        });
        inputs
    }
}

fn plain(typed: char) -> Key {
    match typed {
        '\r' | '\n' => Key::Enter,
        '\t' => Key::Tab,
        '\x7f' | '\x08' => Key::Backspace,
        '\x1b' => Key::Escape,
        '\x03' => Key::Interrupt,
        '\x1a' => Key::Suspend,
        _ if typed.is_control() => Key::Other,
        _ => Key::Char(typed),
    }
}

fn lettered(letter: char) -> Key {
    match letter {
        'A' => Key::Up,
        'B' => Key::Down,
        'H' => Key::Home,
        'F' => Key::End,
        'M' => Key::Enter,
        _ => Key::Other,
    }
}

/// A key as kitty's protocol and xterm's `modifyOtherKeys` give it. `text` is what it would type, if they say.
fn modified(code: Option<u32>, modifiers: Option<u32>, text: Option<u32>) -> Input {
    const SHIFT: u32 = 1;
    const CONTROL: u32 = 4;
    const CAPS_LOCK: u32 = 64;
    const NUM_LOCK: u32 = 128;
    let held = modifiers.unwrap_or(1).saturating_sub(1) & !NUM_LOCK;
    let Some(key) = code.and_then(char::from_u32) else { return Input::Report };
    Input::Key(match (key, held & !CAPS_LOCK) {
        // Shift, Control and the like, by themselves.
        ('\u{e061}'..='\u{e06e}', _) => return Input::Report,
        ('\u{e000}'..='\u{f8ff}', _) => Key::Other,
        ('c', CONTROL) => Key::Interrupt,
        ('z', CONTROL) => Key::Suspend,
        _ if held == 0 => plain(key),
        (_, 0 | SHIFT) => plain(text.and_then(char::from_u32).unwrap_or(key.to_ascii_uppercase())),
        _ => Key::Other,
    })
}

fn control(sequence: &Control) -> Input {
    const RELEASE: u32 = 3;
    let number = |index| sequence.number(index, 0);
    Input::Key(match (sequence.marker, sequence.action, number(0)) {
        (Some('<') | None, 'M' | 'm', _) => return Input::Mouse,
        (Some(_), ..) => return Input::Report,
        _ if sequence.number(1, 1) == Some(RELEASE) => return Input::Release,
        (_, 'R', Some(row)) => return Input::Position(row, number(1).unwrap_or(1)),
        (_, 'u', code) => return modified(code, number(1), number(2).or(sequence.number(0, 1))),
        (_, '~', Some(27)) => return modified(number(2), number(1), None),
        // Windows Terminal's own mode gives a key's code, its scan code, its character and whether it is down.
        (_, '_', key) if number(3) == Some(1) => match (number(2).and_then(char::from_u32), key) {
            (Some(typed @ '\x01'..), _) => plain(typed),
            (_, Some(38)) => Key::Up,
            (_, Some(40)) => Key::Down,
            _ => return Input::Report,
        },
        (_, '~', Some(5)) => Key::PageUp,
        (_, '~', Some(6)) => Key::PageDown,
        (_, '~', Some(1 | 7)) => Key::Home,
        (_, '~', Some(4 | 8)) => Key::End,
        (_, action @ ('~' | 'A'..='D' | 'F' | 'H' | 'Z'), _) => lettered(action),
        _ => return Input::Report,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The keys in `bytes`, which must be the same whether they come at once or one by one.
    fn keys(bytes: &[u8]) -> Vec<Key> {
        let [whole, single] = [bytes.len(), 1].map(|size| {
            let (now, mut keys) = (Instant::now(), Vec::new());
            let mut keyboard = Keyboard::new(now);
            for (input, _) in bytes.chunks(size).flat_map(|chunk| keyboard.read(chunk, now)) {
                keys.extend(if let Input::Key(key) = input { Some(key) } else { None });
            }
            assert!(keyboard.is_at_rest(), "{}", bytes.escape_ascii());
            keys
        });
        assert_eq!(whole, single);
        whole
    }

    #[test]
    fn nothing_that_a_program_can_make_a_terminal_send_is_a_key() {
        #[rustfmt::skip]
        let sent: &[&[u8]] = &[
            b"\x1b[?62;22c", b"\x1b[>84;0;0c", b"\x1b[0n", b"\x1b[12;1R", b"\x1b[?2026;2$y", b"\x1b[4;2$y", b"\x1b[?121u",
            b"\x1b[8;24;80t", b"\x1b]11;rgb:aaaa/aaaa/aaaa\x07", b"\x1b]ly\x1b\\", b"\x1b]l\xe2\x9c\xb3y\x1b\\", b"\x1b]l\x1byy\x07",
            b"\x1bP>|y\x07y\x1b\\", b"\x1b_Gi=1;y\x1b\\", b"\x1b[I", b"\x1b[O", b"\x1b[<0;121;1M", b"\x1b[M yy", b"\x1b[32;1;1M",
            b"\x9b?1;2$y", b"\xc2\x9b?1;2$y", b"\x9dly\x9c", b"\x1b[200~y\r\x1b[121u\x03\x1b[201~", b"\x1b[121;1:3u",
            b"\x1b[57441;2u", b"\x1b[89;21;121;0;0;1_",
        ];
        for bytes in sent {
            assert_eq!(keys(bytes), [], "{}", bytes.escape_ascii());
        }
    }

    #[test]
    fn a_key_is_understood_in_every_keyboard_mode() {
        #[rustfmt::skip]
        let sent: [(&[&str], Key); 8] = [
            (&["y", "\x1b[121u", "\x1b[121;1:1u", "\x1b[121;129u", "\x1b[121;;121u", "\x1b[27;1;121~", "\x1b[89;21;121;1;0;1_"], Key::Char('y')),
            (&["Y", "\x1b[121;2u", "\x1b[121;65u", "\x1b[27;2;89~"], Key::Char('Y')),
            (&["!", "\x1b[49:33;2u"], Key::Char('!')),
            (&["é"], Key::Char('é')),
            (&["\x03", "\x1b[99;5u", "\x1b[27;5;99~"], Key::Interrupt),
            (&["\r", "\x1b[13u", "\x1bOM"], Key::Enter),
            (&["\x1b[B", "\x1bOB", "\x1b[1;1:1B"], Key::Down),
            (&["\x1by", "\x1b[121;3u", "\x1b[121;5u"], Key::Other),
        ];
        for (spellings, key) in sent {
            spellings.iter().for_each(|it| assert_eq!(keys(it.as_bytes()), [key], "{it:?}"));
        }
    }

    #[test]
    fn a_sequence_that_never_ends_does_not_swallow_keys_for_ever() {
        let now = Instant::now();
        let mut keyboard = Keyboard::new(now);
        assert_eq!(keyboard.read(b"\x1b]y", now), []);
        assert_eq!(keyboard.read(b"", now + ESCAPE_PATIENCE), []);
        let later = now + SEQUENCE_PATIENCE;
        assert_eq!(keyboard.read(b"", later), [(Input::Key(Key::Other), b"\x1b]y".into())]);
        assert_eq!(keyboard.read(b"y", later)[0].0, Input::Key(Key::Char('y')));
    }
}
