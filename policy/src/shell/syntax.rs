//! The tree of a command line.

/// A command line, with all that could be read of it.
#[derive(Debug, Default)]
pub(super) struct Parsed {
    pub script: Script,
    /// The here-documents. A redirect names one by its index, since its text comes only after the line has ended.
    pub documents: Vec<Word>,
    /// The first thing that was not understood.
    pub unclear: Option<&'static str>,
    /// The first thing that shells read in different ways.
    pub differs: Option<&'static str>,
}

pub(super) type Script = Vec<Command>;

/// How a command is joined to the one before.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Joint {
    /// By `;`, `&` or a new line, or not at all.
    Then,
    And,
    Or,
    Pipe,
}

#[derive(Debug)]
pub(super) struct Command {
    pub joint: Joint,
    /// It is negated or runs in the background, so what follows cannot rely on its having worked.
    pub is_apart: bool,
    pub form: Form,
    pub redirects: Vec<Redirect>,
}

#[derive(Debug)]
pub(super) enum Form {
    Simple {
        assignments: Vec<(String, Word)>,
        words: Vec<Word>,
    },
    Subshell(Script),
    /// A group, an `if`, a `case` or a test: some words are expanded, and any of the bodies may run.
    Choice {
        words: Vec<Word>,
        bodies: Vec<Script>,
    },
    /// Its bodies may run again and again, with each of the words in `variable`.
    Loop {
        variable: Option<String>,
        words: Vec<Word>,
        bodies: Vec<Script>,
    },
    Function(Script),
}

#[derive(Debug)]
pub(super) enum Redirect {
    Read(Word),
    Write(Word),
    ReadAndWrite(Word),
    /// A here-string.
    Text(Word),
    Document(usize),
}

pub(super) type Word = Vec<Piece>;

#[derive(Debug)]
pub(super) enum Piece {
    Bare(String),
    Quoted(String),
    Variable {
        name: String,
        is_quoted: bool,
    },
    /// A command substitution.
    Output {
        script: Script,
        is_quoted: bool,
    },
    /// A process substitution, which stands for the name of a pipe.
    Process(Script),
    /// An expansion whose value is not worked out, such as `${a:-b}` or `$((a))`, with the pieces inside it.
    Computed(Word),
}

/// The word's text, if it has no quote or expansion.
pub(super) fn bare(word: &Word) -> Option<&str> {
    if let [Piece::Bare(text)] = &word[..] { Some(text) } else { None }
}

/// The word without its quotes, if it has no expansion.
pub(super) fn literal(word: &Word) -> Option<String> {
    let text = |piece: &Piece| match piece {
        Piece::Bare(text) | Piece::Quoted(text) => Some(text.clone()),
        _ => None,
    };
    word.iter().map(text).collect()
}

/// The length of the variable's name that `text` begins with.
pub(super) fn name_length(text: &str) -> usize {
    let length = text.bytes().take_while(|it| it.is_ascii_alphanumeric() || *it == b'_').count();
    if text.starts_with(|it: char| it.is_ascii_digit()) { 0 } else { length }
}
