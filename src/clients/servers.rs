//! The MCP servers in a user's own settings, in the same form for every client.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

/// One server. A project's own are never among these, since a repository could then start anything outside the cell.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Server {
    /// The file that lists it.
    pub file: PathBuf,
    /// Its command line. A remote one has none.
    pub words: Vec<String>,
    pub url: Option<String>,
    pub dir: Option<String>,
    /// Its variables, or for a remote one its headers.
    pub values: BTreeMap<String, String>,
}

pub(crate) type Servers = BTreeMap<String, Server>;

/// `text` with the value of each variable that it names as `${NAME}`, `${NAME:-default}` or `{env:NAME}`.
fn expanded(text: &str) -> String {
    let value = |found: &regex_lite::Captures| {
        let name = found.get(1).or(found.get(3)).map_or("", |it| it.as_str());
        std::env::var(name).unwrap_or_else(|_| found.get(2).map_or("", |it| it.as_str()).into())
    };
    regex_lite::Regex::new(r"\$\{(\w+)(?::-([^}]*))?\}|\{env:(\w+)\}")
        .map_or(text.into(), |it| it.replace_all(text, value).into())
}

/// The servers in `table`, which is in `file`. The clients' names for their fields differ, and none has two meanings.
pub(super) fn listed(file: &Path, table: &Value) -> Servers {
    let texts = |value: &Value| {
        Vec::from_iter(
            value
                .as_str()
                .into_iter()
                .chain(value.as_array().into_iter().flatten().filter_map(Value::as_str))
                .map(expanded),
        )
    };
    let server = |entry: &Value| {
        let tables = ["env", "environment", "headers", "http_headers"]
            .into_iter()
            .filter_map(|it| entry[it].as_object())
            .flatten();
        let mut values = BTreeMap::from_iter(
            tables.filter_map(|(name, value)| Some((name.clone(), expanded(value.as_str()?)))),
        );
        values.extend(
            texts(&entry["env_vars"])
                .into_iter()
                .filter_map(|name| Some((name.clone(), std::env::var(name).ok()?))),
        );
        values.extend(entry["bearer_token_env_var"].as_str().and_then(|it| {
            Some(("Authorization".into(), format!("Bearer {}", std::env::var(it).ok()?)))
        }));
        let (words, url) = (
            [texts(&entry["command"]), texts(&entry["args"])].concat(),
            entry["url"].as_str().map(expanded),
        );
        let is_on = entry["enabled"] != false
            && entry["disabled"] != true
            && (url.is_some() || !words.is_empty());
        is_on.then(|| Server {
            file: file.into(),
            words,
            url,
            dir: entry["cwd"].as_str().map(expanded),
            values,
        })
    };
    table
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(name, _)| *name != "checkrein")
        .filter_map(|(name, entry)| Some((name.clone(), server(entry)?)))
        .collect()
}

impl Server {
    /// The account whose proxy it already is.
    pub fn proxied(&self) -> Option<&str> {
        match &self.words[..] {
            [_, mcp, proxy, account] if mcp == "mcp" && proxy == "proxy" => Some(account),
            _ => None,
        }
    }
}
