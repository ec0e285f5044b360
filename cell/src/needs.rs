//! What one program needs in its cell, beside what the policy gives every program.

use std::path::PathBuf;

use checkrein_policy::Connection;
use serde::{Deserialize, Serialize};

/// How a file or folder outside the project appears in the cell.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Share {
    /// It can be read, if it exists.
    Read,
    /// Likewise, and if it does not, it is an empty JSON object that cannot be changed.
    ReadJson,
    /// A folder that can be read, and is made if need be.
    ReadFolder,
    /// It can be written, if it exists.
    Write,
    /// A folder that can be written, and is made if need be.
    WriteFolder,
    /// An empty folder takes its place, and goes when the cell does.
    Scratch,
    /// A copy takes its place in a scratch folder. The next cell gets that copy, unless the original has changed.
    Copy,
}

/// A program's own files, hosts and keys.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Needs {
    /// Its files.
    pub shares: Vec<(PathBuf, Share)>,
    /// The names of protected folders in which it must be able to add files. Those files go when the cell does.
    pub shadowed: Vec<String>,
    /// What a rule's `{provider}` stands for.
    pub provider: Vec<Connection>,
    /// The hosts at which it looks for updates and news as it starts, and can do without.
    pub chores: Vec<String>,
    /// The secret variables that it keeps.
    pub variables: Vec<String>,
    /// Its files that hold secrets which it must not see, each with those secrets. It gets a copy without them.
    #[serde(skip)]
    pub censored: Vec<(PathBuf, Vec<String>)>,
}

impl Needs {
    /// Shares each of `names`, which are separated by spaces, in `folder`.
    pub fn share(&mut self, folder: &std::path::Path, names: &str, how: Share) {
        self.shares.extend(names.split_whitespace().map(|name| (folder.join(name), how)));
    }

    /// Counts the host of `url` as the provider's.
    pub fn provide(&mut self, url: &str) {
        let host = |url: url::Url| Connection::new(url.host_str()?, url.port_or_known_default()?);
        self.provider.extend(
            url::Url::parse(url).ok().and_then(host).filter(|it| !self.provider.contains(it)),
        );
    }
}
