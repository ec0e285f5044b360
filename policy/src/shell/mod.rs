//! Finding the commands and files in a command line, as bash, zsh or a POSIX shell would run it.
//!
//! `grammar` and `words` read the text into the tree in `syntax`. `walk` follows the tree, with `expand` for the values of
//! words, and with `programs` and `files` for what is known of common programs.
//!
//! # What is judged
//!
//! - Every command is judged, wherever it stands: in a list, pipe, subshell, loop, `case`, function, substitution or
//!   unquoted here-document, and in the script of `sh -c` or `eval`. A quoted here-document is only text, unless a
//!   shell reads it. So allowing `python3` also allows the code that it is given that way.
//! - Variables that the line itself sets, braces and `cd` are followed. Where a `cd` could have failed, later paths are
//!   judged from both folders.
//! - Rules that ask or deny see through wrappers such as `env`, `timeout`, `xargs`, `find -exec`, `npx` and `uv run`. A
//!   rule that allows must spell the wrapper out.
//! - A redirect is a `read` or `write` of its path. `2>&1` and `/dev/null` need no rule.
//! - The working folder, and every argument that could be a path, is held to the rules as a `read`, so denying reads of
//!   `/**` denies every command. Within the project, only a `path` rule can object. The arguments of common writers,
//!   such as `cp`, `mv`, `rm`, `tee` and `sed -i`, are also held to them as a `write` or `delete`.
//!
//! | What cannot be worked out | Examples | Gets |
//! |---|---|---|
//! | It could be any command | `curl … \| sh`, `$PROGRAM`, a syntax error | `unclear` |
//! | It hides no command | A value from the environment, `PATH=…`, a function, git in a repository that is not the project's, an option that only some versions of `find` or `grep` have | `pass` if that is the default, and otherwise `unclear` |
//!
//! No rule can allow either kind, and a denied command that is found inside is still denied.
//!
//! A policy has at most 1,024 rules, a list 256 entries, and a text 256 bytes. A call is unclear if it has a command of
//! over 256 KiB, a path of over 4 KiB, shells nested more than four deep, brackets more than 24 deep, more than 16
//! possible working folders, or thousands of parts. A wildcard with over 256 matches is judged by what it could match.
//! The first 64 worktrees count.
//!
//! # Why the grammar is our own
//!
//! The shell grammar is our own, since it must never panic or pass over a command. brush-parser 0.4 panics on `echo
//! 99999999999>x`, takes exponential time on 30 nested brackets and rejects `case` inside `$(…)`. tree-sitter-bash 0.25
//! silently misses commands in here-documents, nested backquotes and `${x:-…}`. Property tests run generated lines in
//! bash, zsh and dash, and compare what ran with what was found.

mod expand;
mod files;
mod grammar;
mod programs;
mod redirects;
mod run;
mod syntax;
mod walk;
mod words;
mod wrappers;

pub(crate) use expand::braces;
pub(crate) use walk::split;
