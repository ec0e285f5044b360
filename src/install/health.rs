//! Whether each registration still works.

use std::collections::BTreeSet;
use std::path::Path;

use checkrein_events::{Error, Result, visible};
use rustix::fs::{Access, access};

use super::setup::Setup;
use super::{handshake, notes, own_executable};
use crate::clients::Provider;
use crate::clients::registration::UNTRUSTED;
use crate::render;

/// One finding for each provider that we are registered with.
pub(crate) fn check() -> Vec<(&'static str, Result<String>)> {
    Provider::ALL.into_iter().filter_map(|it| Some((it.name(), finding(it)?))).collect()
}

/// Why `provider` would run its tools without asking, with only what is installed.
pub(crate) fn ungated(provider: Provider) -> Option<Error> {
    let absent = || broken(provider, "not_registered", "it has no hooks of ours".into());
    finding(provider).map_or_else(|| Some(absent()), Result::err)
}

/// The binary that our installed hook runs, if there is such a hook. One that has gone would block every call.
pub(crate) fn installed_hook(provider: Provider) -> Option<Result<String>> {
    let executable = Setup::read_hooks(provider).ok()?.hook_executables().ok()?.swap_remove(0)?;
    Some(if runs(&executable) {
        Ok(executable)
    } else {
        Err(moved(provider, "a hook", &executable))
    })
}

fn runs(path: &str) -> bool {
    Path::new(path).is_file() && access(path, Access::EXEC_OK).is_ok()
}

fn broken(provider: Provider, code: &'static str, message: String) -> Error {
    Error::failed(code, message, format!("Run: checkrein mcp install {}", provider.name()))
}

fn moved(provider: Provider, user: &str, gone: &str) -> Error {
    let message = format!("{user} runs {}, which has moved or cannot be run", visible(gone));
    broken(provider, "binary_moved", message)
}

fn finding(provider: Provider) -> Option<Result<String>> {
    let setup = Setup::read(provider).ok()?;
    // A broken file that never mentions us is not ours to complain of.
    let mut texts = setup.sources().filter_map(|source| source.text.as_deref());
    texts.find(|text| text.to_ascii_lowercase().contains("checkrein"))?;
    examine(&setup).transpose()
}

fn examine(setup: &Setup) -> Result<Option<String>> {
    let entries = setup.entries()?.into_iter();
    let servers: BTreeSet<String> = entries.filter_map(|(_, entry)| entry.executable).collect();
    let hooks = setup.hook_executables()?;
    let executables: BTreeSet<&String> = servers.iter().chain(hooks.iter().flatten()).collect();
    if executables.is_empty() {
        return Ok(None);
    }
    let broken = |code, message| broken(setup.provider, code, message);
    if let Some(gone) = executables.iter().find(|path| !runs(path)) {
        let user = if servers.contains(*gone) { "the MCP server" } else { "a hook" };
        return Err(moved(setup.provider, user, gone));
    }
    if servers.is_empty() || hooks.contains(&None) {
        let part = if servers.is_empty() { "the MCP server" } else { "a hook" };
        return Err(broken("registration_incomplete", format!("{part} is not registered")));
    }
    let mut tools = 0;
    for server in &servers {
        tools = handshake::count_tools(server).map_err(|why| {
            broken("handshake_failed", format!("{} is no MCP server: {why}", visible(server)))
        })?;
    }
    let obstacles = notes::obstacles(setup, false)?;
    // Unlike a setting that the user turned off, this is easy to miss: `codex exec` gives no warning.
    if obstacles.contains(&UNTRUSTED) {
        let message = "the server answers, but the hooks are not trusted";
        return Err(Error::failed("hooks_untrusted", message, UNTRUSTED));
    }
    let mut said =
        vec![format!("the server lists {}; hooks are in place.", render::count(tools, "tool"))];
    let real = |path: &String| Path::new(path).canonicalize().ok();
    let own = own_executable().ok().as_ref().and_then(real);
    let others = executables.into_iter().filter(|path| real(path) != own);
    said.extend(others.map(|other| format!("It runs another binary, {}.", visible(other))));
    said.extend(obstacles.into_iter().map(Into::into));
    Ok(Some(said.join(" ")))
}
