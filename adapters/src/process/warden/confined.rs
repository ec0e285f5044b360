//! A warden's command in a cell. Nobody is there to ask, so a host that no rule allows is refused.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, PoisonError};

use checkrein_cell::{Cell, Gate, Order, Started};
use checkrein_events::{Error, Result};
use checkrein_policy::{Case, Connection, Policy, Preset, Surroundings, Verdict};

use crate::process::protocol::{CellOrder, WardenReport};

/// The evidence names this many hosts and files, and counts the rest.
const NAMED_MAX: usize = 20;

struct RulesAlone {
    policy: Policy,
    root: String,
    /// How often each thing happened, by its words.
    seen: Mutex<BTreeMap<String, u64>>,
}

impl RulesAlone {
    fn count(&self, words: String) {
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        let words = if seen.len() < NAMED_MAX || seen.contains_key(&words) {
            words
        } else {
            "other connections".into()
        };
        *seen.entry(words).or_default() += 1;
    }
}

impl Gate for RulesAlone {
    fn permit(&self, connection: &Connection) -> Result<String, String> {
        let call = connection.as_call(&self.root);
        let judged = self.policy.judge(Case {
            call: &call,
            surroundings: &Surroundings::default(),
            session: None,
        });
        if judged.verdict == Verdict::Allow {
            return Ok(connection.to_string());
        }
        let line = judged
            .similar
            .first()
            .map(|rule| format!(", which a rule with host = {} would allow", rule["host"]))
            .unwrap_or_default();
        self.count(format!("refused {connection}{line}"));
        Err(format!("refused, since {}{line}", judged.reason))
    }

    fn report(&self, id: &str, reached: Result<&str, &str>) {
        self.count(format!(
            "{} {id}",
            if reached.is_ok() { "connected to" } else { "could not reach" }
        ));
    }
}

pub(super) struct Confined {
    cell: Cell,
    gate: Arc<RulesAlone>,
    started: Receiver<Started>,
    search_path: Option<OsString>,
}

fn policy_in(text: &str) -> Result<Policy> {
    let document = if text.is_empty() {
        toml::from_str(&Preset::Confined.text()).ok()
    } else {
        serde_json::from_str(text).ok()
    };
    Policy::read(&document.unwrap_or_default())
}

impl Confined {
    /// Replaces `command`, which starts in `cwd`, with one that runs it in a cell around `root`.
    pub fn prepare(
        order: &CellOrder,
        root: &Path,
        (cwd, command): (&Path, &mut Command),
    ) -> Result<Self> {
        let unmade = |why: std::io::Error| {
            Error::unavailable(
                "no_cell",
                format!("no cell can be made: {why}"),
                "Restart the daemon.",
            )
        };
        let policy = policy_in(&order.policy)?;
        let words = Vec::from_iter(
            [command.get_program()].into_iter().chain(command.get_args()).map(Into::into),
        );
        let variables: BTreeMap<OsString, OsString> = command
            .get_envs()
            .filter_map(|(name, value)| Some((name.into(), value?.into())))
            .collect();
        let search_path = variables.get(std::ffi::OsStr::new("PATH")).cloned();
        let (cell, opening) = Cell::prepare(Order {
            project: Some(root),
            folder: cwd,
            words: &words,
            variables,
            added: order.added.iter().map(|(name, value)| (name.into(), value.into())).collect(),
            rules: &policy.cell().cloned().unwrap_or_default(),
            local_ports: policy.local_ports(),
            needs: &order.needs,
            hidden: order
                .files
                .as_deref()
                .and_then(Path::parent)
                .and_then(|all| if all.ends_with("accounts") { all.parent() } else { Some(all) }),
            lasting: order.files.as_ref().map(|files| files.join("cell")),
            init: [std::env::current_exe().map_err(unmade)?.into()]
                .into_iter()
                .chain(std::env::args_os().skip(1))
                .collect(),
        })?;
        *command = cell.command(false);
        let gate = Arc::new(RulesAlone {
            policy,
            root: root.to_string_lossy().into_owned(),
            seen: Mutex::default(),
        });
        let ((tell, started), shared) = (mpsc::channel(), Arc::clone(&gate));
        let open =
            move || opening.open(shared).and_then(|it| it.begin_after(|it| _ = tell.send(it)));
        std::thread::Builder::new().spawn(open).map_err(unmade)?;
        Ok(Self { cell, gate, started, search_path })
    }

    /// Adds what was seen of the cell to `report`.
    pub fn close(self, report: WardenReport) -> WardenReport {
        if !matches!(report, WardenReport::Ran { .. }) {
            return report;
        }
        let runnable = self.cell.close().runnable;
        if self.started.try_recv().is_err() {
            let why = checkrein_cell::check_support(self.search_path.as_deref())
                .err()
                .map(|it| format!("{it}. {}", it.hint));
            return WardenReport::Unstartable(
                why.unwrap_or("its cell ended before it could start".into()),
            );
        }
        let seen = self.gate.seen.lock().unwrap_or_else(PoisonError::into_inner);
        let connections = seen.iter().map(|(words, count)| {
            if *count > 1 { format!("{words} ({count} times)") } else { words.clone() }
        });
        let runnable = runnable.iter().take(NAMED_MAX).map(|it| {
            format!("made {}, which can run by itself", crate::shown::quoted(&it.to_string_lossy()))
        });
        let remarks = ["it ran in a cell".into()].into_iter().chain(connections).chain(runnable);
        report.with(|extras| extras.remarks.extend(remarks))
    }
}
