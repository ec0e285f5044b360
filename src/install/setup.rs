//! One provider's files as they stand, and the edits that add us to them or take us out.

use std::path::{Path, PathBuf};

use checkrein_events::{Error, Result};

use super::document::{Document, Format, Unfit};
use super::files::{self, Change};
use super::{hooks, server};
use crate::clients::Provider;
use crate::clients::registration::HookForm;

pub(super) struct Source {
    pub path: PathBuf,
    pub text: Option<String>,
    linked: bool,
}

impl Source {
    fn read(path: PathBuf) -> Result<Self> {
        Ok(Self { text: files::read(&path)?, linked: path.is_symlink(), path })
    }

    pub fn parse(&self, format: Format) -> Result<Document> {
        Document::parse(format, self.text.as_deref()).map_err(|unfit| self.unfit(unfit))
    }

    fn unfit(&self, Unfit(why): Unfit) -> Error {
        files::unusable(&self.path, why)
    }

    fn edited(
        &self,
        format: Format,
        edit: impl FnOnce(&mut Document) -> Result<(), Unfit>,
    ) -> Result<Self> {
        let mut document = self.parse(format)?;
        edit(&mut document).map_err(|unfit| self.unfit(unfit))?;
        // Deleting the file behind a link would leave the link dangling.
        let emptied = || if format == Format::Json { "{}\n" } else { "" }.to_owned();
        let stays = self.linked && self.text.is_some();
        Ok(self.holding(document.text().or_else(|| stays.then(emptied))))
    }

    fn holding(&self, text: Option<String>) -> Self {
        Self { path: self.path.clone(), text, linked: self.linked }
    }
}

pub(super) struct Setup {
    pub provider: Provider,
    pub servers: Vec<Source>,
    pub hooks: Source,
}

fn foreign(path: &Path, what: &str) -> Error {
    Error::input(
        "foreign_entry",
        format!(
            "{} holds {what} named `checkrein` that this command did not write",
            path.display()
        ),
        "Nothing was changed. Rename or remove it, and run this again.",
    )
}

impl Setup {
    pub fn read(provider: Provider) -> Result<Self> {
        let places = provider.places()?;
        let servers = places.servers.into_iter().map(Source::read).collect::<Result<_>>()?;
        Ok(Self { provider, servers, hooks: Source::read(places.hooks)? })
    }

    /// The file of hooks alone, since the list of servers can be large.
    pub fn read_hooks(provider: Provider) -> Result<Self> {
        Ok(Self { provider, servers: Vec::new(), hooks: Source::read(provider.places()?.hooks)? })
    }

    /// The same places with no files in them.
    pub fn blank(&self) -> Self {
        let servers = self.servers.iter().map(|source| source.holding(None)).collect();
        Self { provider: self.provider, servers, hooks: self.hooks.holding(None) }
    }

    /// Every server that has our name, with its file.
    pub fn entries(&self) -> Result<Vec<(&Path, server::Entry)>> {
        let mut found = Vec::new();
        for source in &self.servers {
            let entries =
                server::entries(self.provider, &source.parse(server::format(self.provider))?);
            found.extend(entries.into_iter().map(|entry| (source.path.as_path(), entry)));
        }
        Ok(found)
    }

    /// What our hooks run. `None` stands for an event that has no hook of ours.
    pub fn hook_executables(&self) -> Result<Vec<Option<String>>> {
        let form = match &self.provider.layout().hooks {
            HookForm::Commands(form) => form,
            HookForm::Plugin { executable, .. } => {
                return Ok(vec![self.hooks.text.as_deref().and_then(executable)]);
            }
        };
        let document = self.hooks.parse(Format::Json)?;
        let of_event = |event: &&str| {
            hooks::find(self.provider, form, &document, event).pop().map(|hook| hook.executable)
        };
        Ok(form.events.iter().map(of_event).collect())
    }

    pub fn installed(&self, executable: &str) -> Result<Self> {
        let (provider, entries) = (self.provider, self.entries()?);
        if let Some((path, _)) = entries.iter().find(|(_, entry)| entry.executable.is_none()) {
            return Err(foreign(path, "an MCP server"));
        }
        let existing = self.servers.iter().find(|source| source.text.is_some());
        let new_home = existing.or(self.servers.last()).filter(|_| entries.is_empty());
        let servers = self.servers.iter().map(|source| {
            source.edited(server::format(provider), |document| {
                if new_home.is_some_and(|home| home.path == source.path) {
                    return server::add(provider, document, executable);
                }
                let entries = server::entries(provider, document);
                entries.iter().try_for_each(|entry| entry.refresh(provider, document, executable))
            })
        });
        let hooks = match (&provider.layout().hooks, &self.hooks.text) {
            (HookForm::Plugin { executable: ours, .. }, Some(text)) if ours(text).is_none() => {
                return Err(foreign(&self.hooks.path, "a plugin"));
            }
            (HookForm::Plugin { source, .. }, _) => self.hooks.holding(Some(source(executable))),
            (HookForm::Commands(form), _) => {
                self.hooks.edited(Format::Json, |it| hooks::add(provider, form, it, executable))?
            }
        };
        Ok(Self { provider, servers: servers.collect::<Result<_>>()?, hooks })
    }

    pub fn uninstalled(&self) -> Result<Self> {
        let provider = self.provider;
        let servers = self.servers.iter().map(|source| {
            source.edited(server::format(provider), |document| {
                let mut ours = server::entries(provider, document);
                ours.retain(|entry| entry.executable.is_some());
                ours.iter().try_for_each(|entry| entry.remove(document))
            })
        });
        let hooks = match &provider.layout().hooks {
            HookForm::Plugin { executable, .. } => {
                self.hooks.holding(self.hooks.text.clone().filter(|it| executable(it).is_none()))
            }
            HookForm::Commands(form) => self
                .hooks
                .edited(Format::Json, |document| hooks::remove(provider, form, document))?,
        };
        Ok(Self { provider, servers: servers.collect::<Result<_>>()?, hooks })
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.servers.iter().chain([&self.hooks])
    }

    /// One for each file that exists before or after.
    pub fn changes_to(&self, wanted: &Self) -> Vec<Change> {
        let pairs = self.sources().zip(wanted.sources());
        pairs
            .filter(|(old, new)| old.text.is_some() || new.text.is_some())
            .map(|(old, new)| Change {
                path: old.path.clone(),
                before: old.text.clone(),
                after: new.text.clone(),
            })
            .collect()
    }
}
