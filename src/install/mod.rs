//! Registering the MCP bridge and the tool hooks with coding clients.
//!
//! Every edit is worked out before any file is written, so a refusal leaves all providers as they were.
//!
//! A server is ours if it runs an absolute path with exactly those arguments, a hook if it has the command above, and
//! the plugin if it has its first line.
//!
//! Installing over our own entry updates its path, keeps the user's other fields, and says if the user disabled it.
//! Uninstalling leaves another server or plugin of the same name alone.

mod diff;
mod document;
mod executable;
mod files;
mod handshake;
mod health;
mod hooks;
mod notes;
mod report;
mod server;
mod setup;

use checkrein_events::{Error, Result};
use diff::Vocabulary;
pub(crate) use executable::own_executable;
use files::Change;
pub(crate) use health::{check, installed_hook, ungated};
use report::{FileReport, ProviderReport, Report};
use setup::Setup;

use crate::clients::Provider;
use crate::exit::Exit;
use crate::render::Screen;

/// What one provider's files hold now, and what they are to hold.
struct Plan {
    found: Setup,
    changes: Vec<Change>,
    notes: Vec<&'static str>,
}

pub(crate) fn install(screen: Screen, provider: Option<Provider>, dry_run: bool) -> Result<Exit> {
    let (setups, executable) = (chosen(provider)?, own_executable()?);
    if setups.is_empty() {
        return Err(Error::input(
            "no_provider",
            "no settings of Claude Code, Codex, Cursor or OpenCode were found",
            "Name one to create its settings: checkrein mcp install claude|codex|cursor|opencode",
        ));
    }
    let plan = |found: Setup| {
        let wanted = found.installed(&executable)?;
        let notes = notes::obstacles(&wanted, wanted.hooks.text != found.hooks.text)?;
        Ok(Plan { changes: found.changes_to(&wanted), found, notes })
    };
    let program = setups[0].provider.program();
    let report = carry_out(&setups.into_iter().map(plan).collect::<Result<Vec<_>>>()?, dry_run)?;
    let next = format!("Next: checkrein launch --agent coder -- {program}");
    screen.show(&report, || report.text(&next));
    Ok(Exit::Done)
}

pub(crate) fn uninstall(screen: Screen, provider: Option<Provider>, dry_run: bool) -> Result<Exit> {
    let plan = |found: Setup| {
        let wanted = found.uninstalled()?;
        let foreign = !wanted.entries()?.is_empty();
        let note = "A server named `checkrein` that this command did not write was left alone.";
        let notes = foreign.then_some(note).into_iter().collect();
        Ok(Plan { changes: found.changes_to(&wanted), found, notes })
    };
    let plans = chosen(provider)?.into_iter().map(plan).collect::<Result<Vec<_>>>()?;
    let report = carry_out(&plans, dry_run)?;
    let closing = match (plans.is_empty(), report.changed) {
        (true, _) => "No settings of Claude Code, Codex, Cursor or OpenCode were found.",
        (false, true) => "Restart any client that is running.",
        (false, false) => "There was nothing to remove.",
    };
    screen.show(&report, || report.text(closing));
    Ok(Exit::Done)
}

/// The provider that was named, or else all that have settings.
fn chosen(named: Option<Provider>) -> Result<Vec<Setup>> {
    if let Some(provider) = named {
        return Ok(vec![Setup::read(provider)?]);
    }
    let mut found = Vec::new();
    for provider in Provider::ALL {
        if provider.places()?.exist() {
            found.push(Setup::read(provider)?);
        }
    }
    Ok(found)
}

fn carry_out(plans: &[Plan], dry_run: bool) -> Result<Report> {
    let differs = |change: &&Change| change.before != change.after;
    let mut providers = Vec::new();
    for Plan { found, changes, notes } in plans {
        let ours = dry_run.then(|| vocabulary(found)).transpose()?;
        let file = |change: &Change| {
            let ours = ours.as_ref().filter(|_| differs(&change));
            FileReport::new(change, ours.map(|ours| diff::diff(change, ours)))
        };
        providers.push(ProviderReport {
            provider: found.provider.name(),
            changed: changes.iter().any(|change| differs(&change)),
            files: changes.iter().map(file).collect(),
            notes: notes.clone(),
        });
    }
    let changes: Vec<_> = plans.iter().flat_map(|plan| &plan.changes).filter(differs).collect();
    if !dry_run {
        files::apply(&changes)?;
    }
    Ok(Report { dry_run, changed: !changes.is_empty(), providers })
}

/// The words of a new registration, and the paths in the present one.
fn vocabulary(found: &Setup) -> Result<Vocabulary> {
    let new = found.blank().installed(&own_executable().unwrap_or_default())?;
    let texts = new.sources().filter_map(|source| source.text.clone());
    let servers = found.entries()?.into_iter().filter_map(|(_, entry)| entry.executable);
    Ok(Vocabulary::of(texts.chain(servers).chain(found.hook_executables()?.into_iter().flatten())))
}
