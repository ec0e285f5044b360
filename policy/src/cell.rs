//! The `[cell]` table of a policy: what a confined agent can reach.

use checkrein_events::{Error, Fields, Result};
use serde::{Deserialize, Serialize};

use crate::fields::{entries, invalid};
use crate::glob;

const FIELDS: [&str; 11] = [
    "read",
    "write",
    "private",
    "hide",
    "show",
    "protect",
    "variables",
    "publish",
    "other_hosts",
    "memory_mib",
    "processes",
];
const PORTS_MAX: usize = 64;

/// What a confined agent can reach beside its project and the system.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CellRules {
    /// Files and folders that it can read. Each starts at `/` or at `~/`.
    pub read: Vec<String>,
    /// Those that it can also write.
    pub write: Vec<String>,
    /// Folders in whose place it has its own, which last from one session in the project to the next.
    pub private: Vec<String>,
    /// The files in the project that it cannot read.
    pub hide: Vec<String>,
    /// Exceptions to `hide` and `protect`.
    pub show: Vec<String>,
    /// The files and folders in the project that it cannot change.
    pub protect: Vec<String>,
    /// The variables that it gets even though they look secret.
    pub variables: Vec<String>,
    /// Its loopback ports that are also the machine's.
    pub publish: Vec<u16>,
    /// Whether a host that no rule names is refused, and not asked about.
    pub denies_other_hosts: bool,
    /// The most memory that it can use.
    pub memory_mib: Option<u64>,
    /// The most processes and threads that it can have.
    pub processes: Option<u64>,
}

/// A pattern with no `/` is for a name in any folder, and any other is for a path from the top.
fn covers(patterns: &[String], path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    patterns.iter().any(|pattern| {
        // Every file of a project is tried at each start, and nearly all fail on their first or last letter.
        let differ = |wanted: Option<&u8>, found: Option<&u8>| {
            wanted.zip(found).is_some_and(|(a, b)| *a != b'*' && !a.eq_ignore_ascii_case(b))
        };
        match pattern.as_bytes() {
            bytes if differ(bytes.last(), name.as_bytes().last()) => false,
            bytes if bytes.contains(&b'/') => {
                glob::may_match(pattern.trim_start_matches("./"), path, false)
            }
            bytes => {
                !differ(bytes.first(), name.as_bytes().first())
                    && glob::may_match(pattern, name, false)
            }
        }
    })
}

impl CellRules {
    /// Whether the file at `path`, from the top of the project, is hidden.
    pub fn hides(&self, path: &str) -> bool {
        covers(&self.hide, path) && !covers(&self.show, path)
    }

    /// Likewise, whether it cannot be changed.
    pub fn protects(&self, path: &str) -> bool {
        covers(&self.protect, path) && !covers(&self.show, path)
    }

    pub(crate) fn read(table: &serde_json::Map<String, serde_json::Value>) -> Result<Self> {
        let fields = Fields::new(table, &FIELDS)?;
        let limit = |name: &str, least: u64| match fields.count(name)? {
            Some(count) if !(least..=1 << 30).contains(&count) => Err(invalid(
                format!("it is from {least} to {}", 1 << 30),
                "Correct it, or leave it out.",
            )
            .within(name)),
            count => Ok(count),
        };
        let denies_other_hosts = match fields.text("other_hosts")?.unwrap_or("ask") {
            "ask" => false,
            "deny" => true,
            other => {
                return Err(Error::not_one_of("bad_policy", "decision", other, ["ask", "deny"])
                    .within("other_hosts"));
            }
        };
        Ok(Self {
            read: entries(fields, "read", outside)?,
            write: entries(fields, "write", outside)?,
            private: entries(fields, "private", outside)?,
            hide: entries(fields, "hide", inside)?,
            show: entries(fields, "show", inside)?,
            protect: entries(fields, "protect", inside)?,
            variables: entries(fields, "variables", |name| Ok(name.into()))?,
            publish: ports(fields.list("publish")?.unwrap_or_default())
                .map_err(|error| error.within("publish"))?,
            denies_other_hosts,
            memory_mib: limit("memory_mib", 64)?,
            processes: limit("processes", 16)?,
        })
    }
}

fn outside(path: &str) -> Result<String> {
    let rest =
        path.strip_prefix("~/").or(path.strip_prefix('/')).map(|it| it.trim_end_matches('/'));
    match rest.filter(|it| {
        !it.contains(['*', '\0']) && it.split('/').all(|name| !matches!(name, "" | "." | ".."))
    }) {
        Some(_) => Ok(path.trim_end_matches('/').into()),
        None => Err(invalid(
            "this names one file or folder, with no wildcard or `..`, and is neither `/` nor the whole home",
            "Write it like \"~/notes\" or \"/srv/data\".",
        )),
    }
}

fn inside(pattern: &str) -> Result<String> {
    let pattern = pattern.trim_end_matches('/');
    match pattern.starts_with(['/', '~'])
        || pattern.contains('\0')
        || pattern.contains("**")
        || pattern.split('/').any(|it| matches!(it, "" | ".."))
    {
        true => Err(invalid(
            "this is a name, or a path from the top of the project, and `*` is its only wildcard",
            "Write it like \"*.pem\" or \"config/master.key\".",
        )),
        false => Ok(pattern.into()),
    }
}

fn ports(listed: &[serde_json::Value]) -> Result<Vec<u16>> {
    let port = |value: &serde_json::Value| {
        value.as_u64().and_then(|it| u16::try_from(it).ok()).filter(|it| *it > 0)
    };
    let ports = listed
        .iter()
        .map(port)
        .collect::<Option<std::collections::BTreeSet<u16>>>()
        .filter(|it| it.len() <= PORTS_MAX);
    ports.map(Vec::from_iter).ok_or_else(|| {
        invalid(
            format!("it is a list of up to {PORTS_MAX} ports, each from 1 to 65535"),
            "Write it like: publish = [3000]",
        )
    })
}
