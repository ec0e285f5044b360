//! The user's own settings that keep a registration from working. They are reported, and never changed.

use checkrein_events::Result;

use super::document::Format;
use super::setup::Setup;
use super::{hooks, server};
use crate::clients::registration::{HookForm, Installed};

const SERVER_OFF: &str = "The server is disabled in your settings, and stays so.";

pub(super) fn obstacles(setup: &Setup, hooks_changed: bool) -> Result<Vec<&'static str>> {
    let (provider, mut notes) = (setup.provider, Vec::new());
    if setup.entries()?.iter().any(|(_, entry)| entry.disabled) {
        notes.push(SERVER_OFF);
    }
    if let (HookForm::Commands(form), Some(servers)) =
        (&provider.layout().hooks, setup.servers.first())
    {
        let hooks = setup.hooks.parse(Format::Json)?;
        notes.extend(provider.obstacle(&Installed {
            servers: servers.parse(server::format(provider))?.get(&[]).unwrap_or_default(),
            hooks: hooks.get(&[]).unwrap_or_default(),
            gate: hooks::find(provider, form, &hooks, form.events[0]).pop().map(|it| it.position),
            hooks_changed,
        }));
    }
    Ok(notes)
}
