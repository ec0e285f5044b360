//! Our entry in a provider's list of MCP servers.

use serde_json::Value;

use super::document::{Document, Format, Unfit};
use crate::clients::Provider;
use crate::clients::registration::{KeyPath, SERVER_ARGS};

/// An entry that has our name.
pub(super) struct Entry {
    path: KeyPath,
    /// What it runs, if the entry is ours.
    pub executable: Option<String>,
    pub disabled: bool,
}

pub(super) fn format(provider: Provider) -> Format {
    if provider.layout().servers_are_toml { Format::Toml } else { Format::Json }
}

pub(super) fn entries(provider: Provider, document: &Document) -> Vec<Entry> {
    let entry = |path: &KeyPath| {
        let fields = document.get(path)?;
        let disabled = fields["enabled"] == false || fields["disabled"] == true;
        Some(Entry { path, executable: executable(provider, &fields), disabled })
    };
    provider.layout().server_paths.iter().filter_map(entry).collect()
}

/// Whether the program and its arguments are written as one list.
fn has_one_list(provider: Provider) -> bool {
    provider.server_entry("")["command"].is_array()
}

fn executable(provider: Provider, fields: &Value) -> Option<String> {
    let (program, args) = match has_one_list(provider) {
        true => fields["command"].as_array()?.split_first()?,
        false => (&fields["command"], fields["args"].as_array()?.as_slice()),
    };
    program.as_str().filter(|path| path.starts_with('/') && args == SERVER_ARGS).map(Into::into)
}

fn new_path(provider: Provider, document: &Document) -> KeyPath {
    let is_group = |servers: Value| {
        servers.as_object().is_some_and(|members| members.values().all(Value::is_object))
    };
    let paths = provider.layout().server_paths;
    let has_table = |path: &&KeyPath| document.get(&path[..path.len() - 1]).is_some_and(is_group);
    paths.iter().rfind(has_table).unwrap_or(&paths[0])
}

pub(super) fn add(provider: Provider, document: &mut Document, exe: &str) -> Result<(), Unfit> {
    document.set(new_path(provider, document), &provider.server_entry(exe))
}

impl Entry {
    /// Brings our fields up to date, and keeps all that the user added or chose.
    pub fn refresh(
        &self,
        provider: Provider,
        document: &mut Document,
        executable: &str,
    ) -> Result<(), Unfit> {
        let (wanted, found) =
            (provider.server_entry(executable), document.get(self.path).unwrap_or_default());
        for (field, value) in wanted.as_object().into_iter().flatten() {
            let path = [self.path, &[field]].concat();
            match (field.as_str(), value) {
                ("command", Value::Array(_)) => {
                    document.set(&[&path[..], &["0"]].concat(), &executable.into())?
                }
                ("command" | "type", _) => document.set(&path, value)?,
                // The arguments, or the variables to pass on. One of those can also be a table with its `name`.
                (_, Value::Array(names)) => {
                    let has = |name: &Value| {
                        let mut present = found[field].as_array().into_iter().flatten();
                        present.any(|it| it == name || it["name"] == *name)
                    };
                    names
                        .iter()
                        .filter(|name| !has(name))
                        .try_for_each(|it| document.push(&path, it))?
                }
                (_, Value::Object(members)) => {
                    for (name, value) in
                        members.iter().filter(|(it, _)| found[field].get(it).is_none())
                    {
                        document.set(&[&path[..], &[name]].concat(), value)?;
                    }
                }
                _ if found.get(field).is_none() => document.set(&path, value)?,
                _ => {}
            }
        }
        Ok(())
    }

    pub fn remove(&self, document: &mut Document) -> Result<(), Unfit> {
        document.remove(self.path)
    }
}
