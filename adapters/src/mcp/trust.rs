//! The tools that are trusted. Those of a server's first list are, and after that a person sees each change first.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use checkrein_events::{Error, Result};
use serde_json::Value;

const FILE: &str = "tools.json";

/// Each tool's definition, by its name.
pub(super) type Trusted = BTreeMap<String, Value>;

pub(super) fn by_name(tools: &[Value]) -> Trusted {
    tools.iter().filter_map(|tool| Some((tool["name"].as_str()?.into(), tool.clone()))).collect()
}

pub(super) fn is_trusted(trusted: &Trusted, tool: &Value) -> bool {
    tool["name"].as_str().and_then(|name| trusted.get(name)) == Some(tool)
}

fn unusable(folder: &Path, error: io::Error) -> Error {
    let message = format!("{} cannot be used: {error}", folder.join(FILE).display());
    Error::unavailable(
        "home_unusable",
        message,
        "Check its permissions and the room on its disk. Removing it trusts the server's tools as they are.",
    )
}

/// `None` if the server has never listed its tools.
pub(super) fn load(folder: &Path) -> Result<Option<Trusted>> {
    match std::fs::read(folder.join(FILE)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read
            .and_then(|bytes| Ok(serde_json::from_slice(&bytes)?))
            .map_err(|error| unusable(folder, error)),
    }
}

pub(super) fn save(folder: &Path, trusted: &Trusted) -> Result<()> {
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&serde_json::to_vec(trusted)?)?;
        file.as_file().sync_all()?;
        file.persist(folder.join(FILE))?;
        std::fs::File::open(folder)?.sync_all()
    };
    write().map_err(|error| unusable(folder, error))
}
