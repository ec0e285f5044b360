//! A command's output, with its colour codes as classes.
//!
//! Only bold and the six plain colours are kept, each in a shade that can be read on the page. So no output can hide its
//! own words, with black on black or otherwise. Any other escape stays in the text, and is spelled out with the page.

const ESCAPE: &str = "\x1b[";
/// A colour code is never longer than this.
const CODE_BYTES_MAX: usize = 64;
const COLOURS: [&str; 8] = ["", "red", "green", "amber", "blue", "purple", "teal", ""];

/// A stretch of text that has one look.
#[derive(Debug, PartialEq)]
pub(super) struct Stretch {
    pub colour: &'static str,
    pub is_bold: bool,
    pub text: String,
}

pub(super) trait Coloured {
    fn coloured(&self) -> Vec<Stretch>;
    /// As much of its end as has at most `lines` lines, and about 100 bytes for each.
    fn last_lines(&self, lines: usize) -> String;
}

/// The look after the code whose numbers are `parameters`.
fn after(
    parameters: &str,
    (mut colour, mut is_bold): (&'static str, bool),
) -> (&'static str, bool) {
    let mut numbers = parameters
        .split(';')
        .map(|it| if it.is_empty() { Some(0) } else { it.parse::<usize>().ok() });
    while let Some(number) = numbers.next() {
        match number {
            Some(0) => (colour, is_bold) = ("", false),
            Some(1) => is_bold = true,
            Some(22) => is_bold = false,
            Some(number @ (30..=37 | 90..=97)) => colour = COLOURS[number % 10],
            Some(39) => colour = "",
            // The numbers that follow name a shade, and are no codes of their own.
            Some(38 | 48 | 58) => {
                let more = if numbers.next() == Some(Some(2)) { 3 } else { 1 };
                numbers.nth(more - 1);
            }
            _ => {}
        }
    }
    (colour, is_bold)
}

impl Coloured for str {
    fn coloured(&self) -> Vec<Stretch> {
        let (mut stretches, mut look) = (Vec::<Stretch>::new(), ("", false));
        // A progress bar goes back to the start of its line. Here each of its states gets a line, so that none is hidden.
        for (index, piece) in
            self.replace("\r\n", "\n").replace('\r', "\n").split(ESCAPE).enumerate()
        {
            let (parameters, rest) = piece.split_at(
                piece.find(|it| !matches!(it, '0'..='9' | ';' | ':')).unwrap_or(piece.len()),
            );
            let text = match rest.split_at_checked(1) {
                _ if index == 0 => piece.to_owned(),
                Some(("m", text)) => {
                    look = after(parameters, look);
                    text.into()
                }
                // Tools that colour a word also clear the rest of its line, where there is nothing yet.
                Some(("K", text)) if parameters.is_empty() => text.into(),
                _ => format!("{ESCAPE}{piece}"),
            };
            match stretches.last_mut() {
                _ if text.is_empty() => {}
                Some(last) if (last.colour, last.is_bold) == look => last.text += &text,
                _ => stretches.push(Stretch { colour: look.0, is_bold: look.1, text }),
            }
        }
        stretches
    }

    fn last_lines(&self, lines: usize) -> String {
        let text = self.trim_end();
        let by_lines = text.rmatch_indices('\n').nth(lines - 1).map_or(0, |(at, _)| at + 1);
        let start = by_lines.max(text.ceil_char_boundary(text.len().saturating_sub(100 * lines)));
        // Half of a code would show as text.
        let cut_code = text[..start].rfind('\x1b').filter(|at| {
            start - at < CODE_BYTES_MAX && !text[*at..start].contains(['m', 'K', '\n'])
        });
        match cut_code.unwrap_or(start) {
            0 => text.into(),
            start => format!("…\n{}", &text[start..]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str) -> String {
        let stretch = |it: Stretch| {
            format!("[{}{}|{}]", it.colour, if it.is_bold { "!" } else { "" }, it.text)
        };
        text.coloured().into_iter().map(stretch).collect()
    }

    #[test]
    fn colours_become_classes_and_nothing_can_be_hidden() {
        for (text, expected) in [
            ("a\x1b[1;31mb\x1b[0mc\r\n", "[|a][red!|b][|c\n]"),
            ("\x1b[01;92m\x1b[Kok\x1b[m\x1b[K", "[green!|ok]"),
            ("1%\r2%", "[|1%\n2%]"),
            ("\x1b[8;30;40mseen", "[|seen]"),
            ("\x1b[38;5;31ma\x1b[48;2;1;31;32;34mb", "[|a][blue|b]"),
            ("a\x1b[2Kb\x1b[1Ac\x1b[", "[|a\x1b[2Kb\x1b[1Ac\x1b[]"),
            ("\x1b[99999999999999999999999mé\x1b[é", "[|é\x1b[é]"),
        ] {
            assert_eq!(shown(text), expected);
        }
    }

    #[test]
    fn the_end_is_cut_between_characters_and_outside_codes() {
        assert_eq!(("é".repeat(400) + "!").last_lines(6), format!("…\n{}!", "é".repeat(299)));
        assert_eq!("1\n2\n3\n4\n5\n6\n7\n".last_lines(6), "…\n2\n3\n4\n5\n6\n7");
        let coloured = format!("\x1b[31m{}", "a".repeat(98));
        assert_eq!(format!("cut{coloured}").last_lines(1), format!("…\n{coloured}"));
    }
}
