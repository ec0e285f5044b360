//! Putting a launched agent in its cell.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, PoisonError};

use checkrein_cell::{Cell, KeptOut, Left, Opening, Order, Share, Started};
use checkrein_events::{Error, Result, visible};
use checkrein_policy::{Case, Connection, Policy, Surroundings, Verdict};

use super::client::Passing;
use super::connection::{Note, Sessions};
use super::hosts::Hosts;
use super::identity;
use super::network::Network;
use super::notices::Notices;
use super::snapshots::Snapshots;
use crate::Home;
use crate::clients::cell::Setting;
use crate::clients::start::found_on_path;

pub(super) struct Confinement {
    cell: Cell,
    opening: Option<Opening>,
    /// As in [`Network`].
    pub chores: Vec<Connection>,
    /// It gives the cell once that has started, or else why it was ended.
    started: Option<Receiver<Result<Started>>>,
    kept_out: Arc<Mutex<BTreeSet<KeptOut>>>,
}

/// The daemon's socket, as an agent in a cell knows it.
pub(super) fn socket() -> PathBuf {
    Path::new(checkrein_cell::RUN_FOLDER).join(identity::SOCKET)
}

fn unopened(error: io::Error) -> Error {
    Error::unavailable(
        "no_cell",
        format!("the cell cannot be opened: {error}"),
        "See `checkrein doctor`, or run with no cell: --preset guarded",
    )
}

impl Confinement {
    /// Lays out a cell for the command in `passing`, which starts in `folder`. `given` is that command as the user wrote it.
    pub fn prepare(
        policy: &Policy,
        (passing, given): (&Passing, &[OsString]),
        folder: &Path,
        home: Option<&Home>,
        (hosts, censored): (Option<&Hosts>, &[(PathBuf, Vec<String>)]),
    ) -> Result<Self> {
        let Passing { command, files, .. } = passing;
        let program = command.get_program().to_string_lossy();
        if found_on_path(&program).is_none() {
            let message = format!("`{:.200}` cannot be run: it was not found", visible(&program));
            return Err(Error::input(
                "unstartable",
                message,
                "Check the command after `--`, and your PATH.",
            ));
        }
        let mut variables: BTreeMap<OsString, OsString> = std::env::vars_os().collect();
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => variables.insert(name.into(), value.into()),
                None => variables.remove(name),
            };
        }
        let mut needs = Setting {
            variables: &variables.clone().into_iter().collect(),
            folder: Some(folder),
            words: given,
        }
        .needs();
        needs.shares.extend(files.iter().map(|file| (file.clone(), Share::Read)));
        needs.censored = censored.to_vec();
        let (cell, opening) = Cell::prepare(Order {
            project: None,
            folder,
            words: &Vec::from_iter(
                [command.get_program()].into_iter().chain(command.get_args()).map(Into::into),
            ),
            variables,
            added: hosts.map(Hosts::variables).unwrap_or_default(),
            rules: &policy.cell().cloned().unwrap_or_default(),
            local_ports: policy
                .local_ports()
                .into_iter()
                .chain(hosts.into_iter().flat_map(Hosts::local_ports))
                .collect(),
            needs: &needs,
            hidden: home.map(Home::path),
            lasting: home.map(Home::cells),
            init: vec![std::env::current_exe().map_err(unopened)?.into(), "warden".into()],
        })?;
        let would_ask = |connection: &Connection| {
            let call = connection.as_call(&folder.to_string_lossy());
            policy
                .judge(Case { call: &call, surroundings: &Surroundings::default(), session: None })
                .verdict
                == Verdict::Ask
        };
        let chores = needs
            .chores
            .iter()
            .filter_map(|host| Connection::new(host, 443))
            .filter(would_ask)
            .collect();
        Ok(Self { cell, chores, opening: Some(opening), started: None, kept_out: Arc::default() })
    }

    pub fn run_folder(&self) -> PathBuf {
        self.cell.run_folder()
    }

    pub fn command(&self, has_own_terminal: bool) -> Command {
        self.cell.command(has_own_terminal)
    }

    /// Serves the cell from now on. Its agent starts only once the cell is on the session's record.
    pub fn serve(
        &mut self,
        sessions: &Sessions,
        network: Network,
        snapshots: Option<Arc<Mutex<Snapshots>>>,
    ) -> io::Result<()> {
        let (Some(opening), Some(session)) = (self.opening.take(), network.launched.session) else {
            return Ok(());
        };
        identity::serve(&self.cell.run_folder(), sessions.clone(), session)?;
        let (view, kept_out) = (self.cell.view.clone(), Arc::clone(&self.kept_out));
        Notices { view, sessions: sessions.clone(), snapshots, kept_out }
            .serve(&self.cell.run_folder())?;
        let ((tell, started), sessions, mut in_force) =
            (mpsc::channel(), sessions.clone(), self.cell.in_force.clone());
        let open = move || {
            let recorded = opening.open(Arc::new(network)).map_err(unopened).and_then(|started| {
                (in_force["memory_mib"], in_force["processes"]) =
                    (started.memory_mib.into(), started.processes.into());
                sessions.record(Note::Cell(started.first.clone(), in_force)).map(|()| started)
            });
            match recorded {
                Ok(started) => _ = started.begin_after(|started| _ = tell.send(Ok(started))),
                Err(error) => _ = tell.send(Err(error)),
            }
        };
        self.started = Some(started);
        std::thread::Builder::new().spawn(open).map(drop)
    }

    /// Once the cell has ended: why its agent never started, if it did not.
    pub fn failure(&mut self) -> Option<Error> {
        // A failure closes the cell a moment before it is told of.
        match self.started.take()?.recv_timeout(std::time::Duration::from_millis(100)) {
            Ok(started) => started.err(),
            Err(_) => {
                let support = checkrein_cell::check_support(std::env::var_os("PATH").as_deref());
                Some(support.err().unwrap_or_else(|| {
                    unopened(io::Error::other("bubblewrap ended first, and has said why above"))
                }))
            }
        }
    }

    /// Gives what the agent was seen to be kept from, and what it has left behind.
    pub fn close(self) -> (Vec<KeptOut>, Left) {
        let kept_out = self.kept_out.lock().unwrap_or_else(PoisonError::into_inner).clone();
        (Vec::from_iter(kept_out), self.cell.close())
    }
}
