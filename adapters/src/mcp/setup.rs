//! An account's settings.

use checkrein_events::{Name, Result};

use crate::Settings;
use crate::http::remote::{self, Place};
use crate::process::enroll_dir;
use crate::settings::{bad, check_known};

const EXAMPLE: &str = "'npx -y some-mcp-server'";

pub(super) enum Setup {
    Program(Program),
    Remote(Box<Place>),
}

pub(super) struct Program {
    pub command: Vec<String>,
    /// With none it runs in the account's own folder.
    pub dir: Option<String>,
    pub variables: Vec<(String, String)>,
}

impl Setup {
    pub fn read(settings: &Settings) -> Result<Self> {
        // The presets let the tools of a server with our own name pass.
        if settings.get("name").is_some_and(|it| {
            it.to_lowercase().parse::<Name>().is_err() || it.contains("__") || it == "checkrein"
        }) {
            return Err(bad(
                "name",
                "must be the plain name by which rules know the server",
                "mail",
            ));
        }
        if settings.contains_key("url") && !settings.contains_key("command") {
            check_known(settings, &[&remote::SETTINGS[..], &["name"]].concat())?;
            return Ok(Self::Remote(Box::new(Place::read(settings)?)));
        }
        check_known(settings, &["command", "dir", "env.NAME", "name"])?;
        let command = settings
            .get("command")
            .and_then(|line| shlex::split(line))
            .filter(|words| !words.is_empty());
        let command = command.ok_or_else(|| {
            bad(
                "command",
                "must be the command line that starts the server, unless it has a `url`",
                EXAMPLE,
            )
        })?;
        if command[0].contains('/') && !command[0].starts_with('/') && !settings.contains_key("dir")
        {
            return Err(bad(
                "command",
                "must name its program by an absolute path or by a name on PATH, unless there is a `dir`",
                EXAMPLE,
            ));
        }
        let variables = settings
            .iter()
            .filter_map(|(name, value)| Some((name.strip_prefix("env.")?.into(), value.clone())));
        Ok(Self::Program(Program {
            command,
            dir: settings.get("dir").cloned(),
            variables: variables.collect(),
        }))
    }
}

/// The settings as they are kept.
pub(super) fn enroll(mut settings: Settings) -> Result<Settings> {
    if let Setup::Program(Program { dir: Some(dir), .. }) = Setup::read(&settings)? {
        settings.extend(enroll_dir(&[("dir".into(), dir)].into())?);
    }
    Ok(settings)
}
