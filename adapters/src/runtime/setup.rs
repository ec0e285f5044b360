//! An account's settings.

use std::collections::BTreeMap;

use checkrein_events::{Error, Result, visible};

use crate::Settings;
use crate::process::enroll_dir;
use crate::settings::bad;

const KNOWN: [&str; 6] = ["command", "dir", "model", "effort", "tokens", "env.NAME"];

pub(super) struct Setup {
    pub command: Vec<String>,
    /// Where the runtime works. With none it gets an empty folder.
    pub dir: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    /// The most tokens that one mission may spend.
    pub tokens: Option<u64>,
    pub variables: BTreeMap<String, String>,
}

impl Setup {
    pub fn read(settings: &Settings) -> Result<Self> {
        let mut variables = BTreeMap::new();
        for (name, value) in settings {
            match name
                .strip_prefix("env.")
                .filter(|name| !name.is_empty() && !name.starts_with("CHECKREIN_"))
            {
                Some(variable) => drop(variables.insert(variable.to_owned(), value.clone())),
                None if KNOWN.contains(&name.as_str()) => {}
                None => {
                    return Err(Error::not_one_of("unknown_setting", "setting", name, KNOWN)
                        .within(visible(name)));
                }
            }
        }
        let text = |name: &str| settings.get(name).cloned();
        let command =
            text("command").and_then(|line| shlex::split(&line)).filter(|words| !words.is_empty());
        let tokens = text("tokens").map(|count| {
            count
                .parse()
                .ok()
                .filter(|count| *count > 0)
                .ok_or_else(|| bad("tokens", "is not a whole number above 0", "200000"))
        });
        Ok(Self {
            command: command.ok_or_else(|| {
                bad("command", "must be the command line that starts the agent", "'opencode acp'")
            })?,
            dir: text("dir"),
            model: text("model"),
            effort: text("effort"),
            tokens: tokens.transpose()?,
            variables,
        })
    }
}

/// The settings as they are kept.
pub(super) fn enroll(mut settings: Settings, default_command: Option<&str>) -> Result<Settings> {
    if let Some(command) = default_command {
        settings.entry("command".into()).or_insert_with(|| command.into());
    }
    let setup = Setup::read(&settings)?;
    if setup.command[0].contains('/') && !setup.command[0].starts_with('/') {
        return Err(bad(
            "command",
            "must name its program by an absolute path, or by a name on PATH",
            "'/opt/agent acp'",
        ));
    }
    if let Some(dir) = setup.dir {
        settings.extend(enroll_dir(&[("dir".into(), dir)].into())?);
    }
    Ok(settings)
}
