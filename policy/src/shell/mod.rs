//! Finding the commands and files in a command line, as bash, zsh or a POSIX shell would run it.
//!
//! `grammar` and `words` read the text into the tree in `syntax`. `walk` follows the tree, with `expand` for the values of
//! words, and with `programs` and `files` for what is known of common programs.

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
pub(crate) use files::PIPE;
pub(crate) use walk::split;
