//! Reads redirects and here-documents.

use super::grammar::Parser;
use super::syntax::{Piece, Redirect, Word, bare, literal, name_length};

/// A here-document whose text has not been read yet.
pub(super) struct OpenDocument {
    index: usize,
    end: String,
    strips_tabs: bool,
    expands: bool,
}

impl Parser<'_> {
    /// Reads a redirect, if one comes next.
    pub fn redirect(&mut self, redirects: &mut Vec<Redirect>) -> bool {
        self.skip_blanks();
        let numbered = self.rest.trim_start_matches(|it: char| it.is_ascii_digit());
        let named =
            self.rest.strip_prefix('{').and_then(|it| it[name_length(it)..].strip_prefix('}'));
        let rest = named.unwrap_or(numbered);
        let is_both = self.rest.starts_with("&>");
        if !is_both && (!rest.starts_with(['<', '>']) || rest[1..].starts_with('(')) {
            return false;
        }
        if named.is_some() {
            self.differs("a redirect that assigns a variable");
        } else if self.rest.len() - rest.len() > 1 {
            self.differs("a descriptor of several digits");
        }
        self.rest = rest;
        let redirect = if self.eat("<<<") {
            Redirect::Text(self.target())
        } else if self.eat("<<") {
            self.open_document()
        } else if self.eat(">&") || self.eat("<&") {
            let target = self.target();
            if matches!(bare(&target), Some("0" | "1" | "2" | "-")) {
                return true;
            }
            self.differs("a redirect to another descriptor");
            Redirect::Write(target)
        } else if self.eat("<>") {
            Redirect::ReadAndWrite(self.target())
        } else if self.eat("<") {
            Redirect::Read(self.target())
        } else {
            let _ = ["&>>", "&>", ">>", ">|", ">"].iter().any(|operator| self.eat(operator));
            if self.rest.starts_with('!') {
                self.unclear("a redirect that only zsh has");
            }
            Redirect::Write(self.target())
        };
        redirects.push(redirect);
        true
    }

    fn target(&mut self) -> Word {
        self.next_word().unwrap_or_else(|| {
            self.unclear("a redirect without a target");
            Word::new()
        })
    }

    fn open_document(&mut self) -> Redirect {
        let (strips_tabs, word) = (self.eat("-"), self.target());
        let end = literal(&word).unwrap_or_else(|| {
            self.unclear("a here-document whose end is not a plain word");
            String::new()
        });
        let index = self.parsed.documents.len();
        self.parsed.documents.push(Word::new());
        self.open.push(OpenDocument { index, end, strips_tabs, expands: bare(&word).is_some() });
        Redirect::Document(index)
    }

    /// Reads the text of each here-document that the line just ended has opened.
    pub fn read_documents(&mut self) {
        for document in std::mem::take(&mut self.open) {
            let text = self.document_text(&document);
            self.parsed.documents[document.index] = match document.expands {
                true => self.within(&text, |parser| parser.quoted_until(None)),
                false => vec![Piece::Quoted(text)],
            };
        }
    }

    fn document_text(
        &mut self,
        OpenDocument { end, strips_tabs, expands, .. }: &OpenDocument,
    ) -> String {
        let (mut text, mut is_continued) = (String::new(), false);
        while !self.rest.is_empty() {
            let (line, rest) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
            let line = if *strips_tabs { line.trim_start_matches('\t') } else { line };
            let closes = line.strip_prefix(end).is_some_and(|it| it.trim_start().starts_with(')'));
            // Bash can end the text at such a line, where other shells go on.
            if closes || is_continued && end.ends_with(line) {
                self.unclear("a here-document whose end is in doubt");
            }
            self.rest = rest;
            if line == end {
                return text;
            }
            is_continued = *expands && line.ends_with('\\');
            text.extend([line, "\n"]);
        }
        self.unclear("a here-document with no end");
        text
    }
}
