//! Where a client is about to run in a cell, for it to say what it needs there.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use checkrein_adapters::Secrets;
use checkrein_cell::Needs;
use serde_json::Value;

use super::start::recognise;
use crate::document::Document;

/// Only the user's own variables and files say where a provider is. A project's could name any host.
pub(crate) struct Setting<'a> {
    pub variables: &'a Secrets,
    /// The folder that it starts in, if that matters.
    pub folder: Option<&'a Path>,
    pub words: &'a [OsString],
}

impl Setting<'_> {
    pub(super) fn text(&self, variable: &str) -> Option<&str> {
        self.variables.get(variable)?.to_str().filter(|it| !it.is_empty())
    }

    /// The folder that `variable` names, or else `usual` in the user's home.
    pub(super) fn place(&self, variable: &str, usual: &str) -> PathBuf {
        let moved = self.text(variable).map(PathBuf::from).filter(|it| it.is_absolute());
        moved.unwrap_or_else(|| Path::new(self.text("HOME").unwrap_or("/home/agent")).join(usual))
    }

    /// What the client that `words` start needs. Any other program needs nothing.
    pub fn needs(&self) -> Needs {
        recognise(self.words).map(|(provider, _)| provider.needs(self)).unwrap_or_default()
    }
}

/// The same for an agent runtime's command.
pub(crate) fn needs_of_runtime(argv: &[String], variables: &Secrets) -> Needs {
    Setting { variables, folder: None, words: &Vec::from_iter(argv.iter().map(Into::into)) }.needs()
}

/// A file of settings. One that cannot be read says nothing, and the client will complain of it.
pub(super) fn settings_in(file: &Path) -> Value {
    Document::read(file).map(|it| it.value).unwrap_or_default()
}

/// A client's usual hosts, each on port 443, and the variables that hold its keys.
pub(super) fn usual(hosts: &str, keys: &str) -> Needs {
    let mut needs =
        Needs { variables: keys.split_whitespace().map(Into::into).collect(), ..Needs::default() };
    hosts.split_whitespace().for_each(|host| needs.provide(&format!("https://{host}")));
    needs
}
