//! The settings for what the daemon does by itself now and then: checkpoints and retention.

use std::path::PathBuf;
use std::time::Duration;

use checkrein_adapters::Fields;
use checkrein_events::{Error, Result};
use serde_json::{Map, Value};

use super::{Table, names_in};

/// How often a checkpoint is signed, unless `every` is set.
pub(super) const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(3_600);

#[derive(Clone)]
pub(crate) struct Checkpoints {
    pub every: Duration,
    /// It is given each checkpoint on its standard input.
    pub command: Vec<String>,
}

/// With neither age, nothing is ever erased or pruned.
#[derive(Clone, Default)]
pub(crate) struct Retention {
    pub content: Option<Duration>,
    pub history: Option<Duration>,
    /// The folder that takes a chain of archives, before anything is erased or pruned.
    pub archives: Option<PathBuf>,
}

fn at_least_a_second(table: &Table, name: &str) -> Result<Option<Duration>> {
    match table.duration(name)? {
        Some(short) if short < Duration::from_secs(1) => Err(Error::input(
            "bad_setting",
            "it must be 1s or more",
            "Correct it, or leave it out.",
        )
        .within(name)),
        given => Ok(given),
    }
}

pub(super) fn checkpoints(given: &Map<String, Value>) -> Result<Checkpoints> {
    let table = Table(Fields::new(given, &names_in("checkpoints"))?);
    let command = super::team::command(&table.0)?.ok_or_else(|| {
        let hint =
            "A checkpoint is of use only if it is kept elsewhere. Name a command that does that.";
        Error::input("bad_setting", "it needs a `command`", hint)
    })?;
    Ok(Checkpoints {
        every: at_least_a_second(&table, "every")?.unwrap_or(CHECKPOINT_INTERVAL),
        command,
    })
}

pub(super) fn retention(given: &Map<String, Value>) -> Result<Retention> {
    let table = Table(Fields::new(given, &names_in("retention"))?);
    let archives = table.0.text("archives")?.map(PathBuf::from);
    if archives.as_ref().is_some_and(|it| !it.is_absolute()) {
        let error = Error::input("bad_setting", "it must be a whole path", "`~` is not expanded.");
        return Err(error.within("archives"));
    }
    Ok(Retention {
        content: at_least_a_second(&table, "content")?,
        history: at_least_a_second(&table, "history")?,
        archives,
    })
}
