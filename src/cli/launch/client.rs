//! The command that starts an agent's client, with its tools gated.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use checkrein_actors::api::Gateways;
use checkrein_events::{Error, Name, Result, visible};
use tempfile::TempDir;

use crate::cli::invocation::current_directory;
use crate::clients::registration::TIMEOUT_SECONDS;
use crate::clients::start::{Hooks, Passed, Route, Start, gap, recognise};
use crate::clients::{CONFINING_VARIABLE, Provider};
use crate::hook::GATEWAYS_VARIABLE;
use crate::hook::WAIT_VARIABLE;
use crate::install;
use crate::render;

/// A command, with what it has been passed.
pub(super) struct Passing {
    pub command: Command,
    /// The files that a cell must show it: our binary, and the folder of what it was passed.
    pub files: Vec<PathBuf>,
    /// That folder is removed when this is dropped.
    _folder: Option<TempDir>,
}

/// `words` as a command whose hooks reach the daemon at `socket` as `agent`.
///
/// With a preset, it refuses a client whose tools would run unchecked. With none, it warns.
pub(super) fn command(
    words: &[OsString],
    (agent, socket): (&Name, &Path),
    wait: Duration,
    (has_preset, is_confined): (bool, bool),
    (proxies, mut gateways): (&BTreeMap<String, Name>, Gateways),
) -> Result<Passing> {
    let root = OsString::from(current_directory()?);
    let own = [
        ("CHECKREIN_AGENT", agent.as_str().into()),
        ("CHECKREIN_SOCKET", socket.into()),
        ("CHECKREIN_ROOT", root),
    ];
    // A rule's `~` is the hook's HOME.
    let inherited = ["HOME", "CHECKREIN_HOME"].map(|name| {
        Some((name, std::env::var_os(name).filter(|_| name == "HOME" || !is_confined)?))
    });
    let context = own.iter().cloned().chain(inherited.into_iter().flatten());
    let mut context =
        Vec::from_iter(context.filter_map(|(name, it)| Some((name, it.into_string().ok()?))));
    context.push((WAIT_VARIABLE, wait.as_millis().to_string()));

    let mut plan = Plan {
        words: words.to_vec(),
        wait,
        variables: Vec::new(),
        passed: None,
        executable: None,
        is_confined,
        proxies: proxies.clone(),
        gaps: Vec::new(),
    };
    if let Some((provider, route)) = recognise(words) {
        plan.gate(provider, route, &context, has_preset);
        if let Some(first) = plan.gaps.first().filter(|_| has_preset) {
            let why = format!(
                "{} was not started, since its tools would run unchecked: {}",
                provider.title(),
                first.message
            );
            return gap(why, &*first.hint);
        }
        plan.gaps.iter().for_each(warn);
        if plan.wait < wait {
            let (client, seconds) = (provider.title(), plan.wait.as_secs());
            render::note(&format!(
                "note: {client} uses its installed hook, whose timeout lets a call wait {seconds}s. After that the call is answered as pending."
            ));
        }
    } else if has_preset && !is_confined {
        let program = visible(&words[0].to_string_lossy()).into_owned();
        render::note(&format!(
            "note: `{program:.100}` is no known coding client, so it is passed no hook. A client that it starts is gated only after `checkrein mcp install`."
        ));
    }
    let mut command = Command::new(&plan.words[0]);
    command
        .args(&plan.words[1..])
        .envs(own)
        .envs(plan.variables)
        .env(WAIT_VARIABLE, plan.wait.as_millis().to_string())
        .envs([CONFINING_VARIABLE])
        .env_remove(crate::endpoint::STORE_VARIABLE);
    // A client that was passed nothing may have a server of its own under the same name.
    gateways.servers = proxies.keys().filter(|_| plan.passed.is_some()).cloned().collect();
    match gateways.is_empty() {
        true => command.env_remove(GATEWAYS_VARIABLE),
        false => command.env(GATEWAYS_VARIABLE, serde_json::json!(gateways).to_string()),
    };
    let files = plan
        .executable
        .map(Into::into)
        .into_iter()
        .chain(plan.passed.as_ref().map(|it| it.path().into()))
        .collect();
    Ok(Passing { command, files, _folder: plan.passed })
}

fn warn(gap: &Error) {
    let (why, hint) = (visible(&gap.message), &gap.hint);
    render::note(&format!("warning: this agent's own tools may run unchecked: {why}\n  {hint}"));
}

/// How a client is to be started.
struct Plan {
    words: Vec<OsString>,
    wait: Duration,
    variables: Vec<(&'static str, String)>,
    /// The folder of the files that it is passed, if it takes our hooks that way.
    passed: Option<TempDir>,
    /// The binary that its hooks run.
    executable: Option<String>,
    is_confined: bool,
    proxies: BTreeMap<String, Name>,
    /// Each reason why its tools would run unchecked.
    gaps: Vec<Error>,
}

impl Plan {
    fn gate(
        &mut self,
        provider: Provider,
        route: Route,
        context: &[(&'static str, String)],
        has_preset: bool,
    ) {
        let (given, installed) = (self.words.clone(), install::installed_hook(provider));
        // Someone who has neither installed the hooks nor given a newer option has not asked for this client's gate.
        let is_wanted =
            has_preset || !self.wait.is_zero() || installed.is_some() || !self.proxies.is_empty();
        let split_script: Vec<OsString>;
        let (program, arguments) = match route {
            Route::Direct(at) => given.split_at(at),
            Route::Wrapper | Route::Script => {
                let words = given.iter().filter_map(|word| word.to_str());
                split_script = words.flat_map(str::split_whitespace).map(Into::into).collect();
                (&[][..], &split_script[..])
            }
        };
        let start = Start { program, arguments, passes: is_wanted && !program.is_empty() };
        let confining = provider.confine(&start).unwrap_or_else(|gap| {
            self.gaps.push(gap);
            None
        });
        if start.passes && self.gaps.is_empty() {
            match self.pass(provider, &start, installed, context) {
                Ok(Some(Passed { arguments, variables })) => {
                    let arguments =
                        if self.is_confined { provider.unprompted(arguments) } else { arguments };
                    (self.words, self.variables) = ([program, &arguments].concat(), variables)
                }
                Ok(None) => {}
                Err(gap) => self.gaps.push(gap),
            }
        }
        self.words.splice(program.len()..program.len(), confining.map(Into::into));
        if self.passed.is_some() {
            return;
        }
        if route == Route::Wrapper && has_preset {
            let why =
                format!("hooks cannot be passed through `{:.100}`", given[0].to_string_lossy());
            let hint = format!(
                "Start `{}` itself, and put any variables or wrapper before `checkrein`.",
                provider.program()
            );
            self.gaps.extend(gap::<()>(why, hint).err());
        } else {
            let found = install::ungated(provider);
            self.gaps
                .extend(found.filter(|new| self.gaps.iter().all(|known| known.code != new.code)));
        }
        let spare = provider.installed_timeout_seconds().saturating_sub(TIMEOUT_SECONDS);
        self.wait = self.wait.min(Duration::from_secs(spare));
    }

    fn pass(
        &mut self,
        provider: Provider,
        start: &Start,
        installed: Option<Result<String>>,
        context: &[(&'static str, String)],
    ) -> Result<Option<Passed>> {
        // A client knows a passed hook for the installed one only if both run the same path.
        let executable = installed.unwrap_or_else(install::own_executable)?;
        let folder = tempfile::Builder::new()
            .prefix("checkrein-launch-")
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
            .tempdir()
            .or_else(|error| {
                gap(
                    format!("no temporary folder can be made: {error}"),
                    "Set TMPDIR to a folder that you can write.",
                )
            })?;
        let hooks = Hooks {
            executable: &executable,
            wait: self.wait,
            context,
            folder: folder.path(),
            is_confined: self.is_confined,
            proxies: &self.proxies,
        };
        let passed = provider.pass(start, &hooks)?;
        (self.passed, self.executable) = (passed.as_ref().map(|_| folder), Some(executable));
        Ok(passed)
    }
}
