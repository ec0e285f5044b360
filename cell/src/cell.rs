//! Making a cell ready, and clearing up after it.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, DirBuilder};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use checkrein_events::Result;
use checkrein_policy::{CellRules, Connection};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::control::RUN_FOLDER;
use crate::environment::{self, Variables};
use crate::guarded::Guarded;
use crate::home::{self, Layout};
use crate::init::PASSED_ON;
use crate::is_socket;
use crate::mounts::{Mount, Mounts};
use crate::placeholders::Placeholders;
use crate::program::found_on_path;
use crate::project::Project;
use crate::proxy::Upstream;
use crate::running::{Opening, PROXY_PORT};
use crate::{
    INIT_MARK, Needs, Repository, Share, View, bubblewrap, git, secrets, unmade, unusable,
};

/// What a cell is to be made for.
#[derive(Debug, Clone)]
pub struct Order<'a> {
    /// The one folder that is the project. With none, that is `folder` and all of the repository that it is in.
    pub project: Option<&'a Path>,
    /// The folder in which the command starts.
    pub folder: &'a Path,
    /// The command.
    pub words: &'a [OsString],
    /// The variables that it would have had outside.
    pub variables: Variables,
    /// Further variables for the command, which have no say in how the cell is made.
    pub added: Variables,
    /// The policy's `[cell]`.
    pub rules: &'a CellRules,
    /// The ports of this machine's loopback that the policy names.
    pub local_ports: Vec<u16>,
    /// What the program needs of its own.
    pub needs: &'a Needs,
    /// Checkrein's home, which is hidden.
    pub hidden: Option<&'a Path>,
    /// Where cells keep what lasts from one to the next. With none, nothing does.
    pub lasting: Option<PathBuf>,
    /// The command line of a program that calls [`init_main`](crate::init_main) when it finds [`INIT_MARK`].
    pub init: Vec<OsString>,
}

/// What a cell has left behind that its user must look at.
#[derive(Debug, Default)]
pub struct Left {
    /// What would run by itself outside, and was made where nothing could prevent it.
    pub runnable: Vec<PathBuf>,
    /// Each worktree that was made in one of the cell's own folders, with where its files are kept.
    pub stranded: Vec<(PathBuf, PathBuf)>,
}

/// A cell that is ready to start. Keep it until the command has ended.
#[derive(Debug)]
pub struct Cell {
    program: PathBuf,
    /// What bubblewrap is to run, and where.
    start: Vec<OsString>,
    variables: Variables,
    folder: PathBuf,
    rules: CellRules,
    guarded: Guarded,
    searched_at: SystemTime,
    copies: Vec<(PathBuf, PathBuf)>,
    /// What it sees.
    pub view: View,
    /// What is in force, for the record.
    pub in_force: Value,
    _placeholders: Placeholders,
    scratch: TempDir,
}

fn published(ports: &[u16]) -> Result<Vec<(u16, TcpListener)>> {
    let listen = |port: &u16| {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, *port));
        listener.map(|it| (*port, it)).map_err(|error| {
            unmade(
                format_args!("port {port} cannot be published: {error}"),
                "End what uses it, or change `publish` in the policy.",
            )
        })
    };
    ports.iter().map(listen).collect()
}

fn private_folder(folder: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(unusable(folder))
}

/// Shows the system, the project, and what the policy and the program name.
fn show_all(layout: &mut Layout, order: &Order, project: &Project, folder: &Path) -> Result<()> {
    layout.add_system()?;
    project.folders().for_each(|it| layout.mounts.put(it, Mount::Write(it.clone())));
    project.tops.iter().for_each(|it| layout.link_from_home(it));
    layout.add_rules(order.rules)?;
    order.needs.shares.iter().try_for_each(|(path, how)| layout.share(path, *how))?;
    order.needs.censored.iter().try_for_each(|(path, secrets)| layout.censor(path, secrets))?;
    for word in order.words.first().into_iter().chain(order.init.first()) {
        found_on_path(word, folder, order.variables.get(OsStr::new("PATH")).map(|it| &**it))
            .inspect(|it| layout.add_program(it));
    }
    // Among a client's own files are its hooks and their program.
    for folder in order.needs.shares.iter().flat_map(|(path, _)| layout.mounts.pin(path)) {
        fs::create_dir_all(&folder).map_err(unusable(&folder))?;
    }
    layout.mounts.put(RUN_FOLDER, Mount::Read(layout.scratch.join("run")));
    Ok(())
}

/// Makes what runs by itself read-only, and gives all of that.
fn protect(
    layout: &mut Layout,
    project: &Project,
    guarded: &Guarded,
    placeholders: &Placeholders,
    needs: &Needs,
) -> Result<Vec<PathBuf>> {
    let could_be_made =
        |path: &PathBuf| project.holds(path) && layout.mounts.source(path).as_ref() == Some(path);
    let absent = guarded.absent.iter().filter(|(path, _)| could_be_made(path));
    let mut protected = placeholders.make(&absent.cloned().collect())?;
    protected.extend(guarded.protected.iter().filter(|it| !project.tops.contains(it)).cloned());
    protected.sort_unstable();
    for path in &protected {
        layout.mounts.protect(path);
        match () {
            () if !project.holds(path) => {}
            () if is_socket(path) => layout.add_empty_json(path)?,
            () if needs.shadowed.iter().any(|it| path.ends_with(it)) && path.is_dir() => {
                layout.shadow(path)?
            }
            () => {}
        }
    }
    Ok(protected)
}

fn texts<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>) -> Value {
    paths.into_iter().map(|it| it.as_ref().to_string_lossy().into_owned()).collect()
}

/// The machine's folders that the cell can write, or else only read. What is beneath the project is left out.
fn shared(view: &View, writes: bool) -> Value {
    let is_named = |path: &Path| view.project.within(path).is_none_or(|it| it == Path::new(""));
    let all = view.mounts.shared().filter(|(path, it)| *it == writes && is_named(path));
    texts(all.map(|(path, _)| path))
}

impl Cell {
    /// Looks at the project, and lays the cell out. [`Opening::open`] must run while its command does.
    pub fn prepare(order: Order) -> Result<(Self, Opening)> {
        let Order { words, variables, rules, needs, .. } = &order;
        let variable = |name: &str| variables.get(OsStr::new(name)).map(|it| &**it);
        let folder = order.folder.canonicalize().map_err(unusable(order.folder))?;
        let home = variable("HOME")
            .map(PathBuf::from)
            .filter(|it| it.is_absolute() && it.parent().is_some());
        let home = home.unwrap_or("/home/agent".into());
        let real_home = home.canonicalize().unwrap_or(home.clone());
        let project =
            Project::of(order.project.unwrap_or(&folder), order.project.is_some(), &real_home)?;
        let hidden = order.hidden.and_then(|it| it.canonicalize().ok());
        if hidden.as_ref().is_some_and(|it| folder.starts_with(it))
            && !needs.shares.contains(&(folder.clone(), Share::Write))
        {
            return Err(unmade(
                "the project is inside Checkrein's home",
                "Start in another folder.",
            ));
        }
        let program = bubblewrap::find(variable("PATH"), |it| project.holds(it))?;
        let (upstream, published) =
            (Upstream::from_variables(variables)?, published(&rules.publish)?);

        let scratch = tempfile::Builder::new()
            .prefix("checkrein-cell-")
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir();
        let scratch = scratch.map_err(unusable(&std::env::temp_dir()))?;
        let own = scratch.path().canonicalize().map_err(unusable(scratch.path()))?;
        let lasting =
            home::lasting_folder(order.lasting.as_ref().unwrap_or(&own), &project.tops[0]);
        [&lasting, &own.join("run")].into_iter().try_for_each(|it| private_folder(it))?;
        let mut layout = Layout {
            mounts: Mounts::default(),
            home: &home,
            variables,
            scratch: &own,
            lasting: &lasting,
            copies: Vec::new(),
        };
        show_all(&mut layout, &order, &project, &folder)?;

        let placeholders = Placeholders::hold(&project.tops[0], &lasting)?;
        let (searched_at, guarded) =
            (SystemTime::now(), project.search(&folder, rules, hidden.as_deref())?);
        let protected = protect(&mut layout, &project, &guarded, &placeholders, needs)?;
        // Our own program runs outside the cell too, and may have been built in the project.
        let own_program = order.init.first().and_then(|it| Path::new(it).canonicalize().ok());
        own_program.iter().chain(&hidden).for_each(|it| layout.mounts.protect(it));
        let secrets = secrets::to_hide(&project, &guarded.secrets, (rules, variables), &lasting)?;
        let unseen = || secrets.iter().chain(&guarded.sockets);
        for path in unseen().chain(&hidden).chain([&own]).filter(|it| **it != folder) {
            layout.mounts.hide(path, path.is_dir());
        }
        layout.hide_secrets(rules)?;
        let is_placeholder =
            |path: &&PathBuf| path.metadata().is_ok_and(|it| it.permissions().mode() & 0o1000 != 0);
        let not_gits = secrets.iter().chain(protected.iter().filter(is_placeholder));
        git::write_settings(&layout, &folder, not_gits.filter_map(|it| project.within(it)))?;

        let kept = Vec::from_iter(rules.variables.iter().chain(&needs.variables));
        let (mut inner, withheld) = environment::confined(variables, &kept, PROXY_PORT);
        inner.insert("HOME".into(), home.clone().into());
        inner.extend(order.added.clone());
        let passed = inner
            .into_iter()
            .map(|(name, value)| ([PASSED_ON.as_ref(), &*name].join("".as_ref()), value));
        let inner = passed.chain([(INIT_MARK.into(), words.len().to_string().into())]).collect();
        let local =
            needs.provider.iter().filter(|it| it.address().is_some_and(|it| it.is_loopback()));
        let local_ports =
            BTreeSet::from_iter(local.map(|it| it.port).chain(order.local_ports.iter().copied()));
        let Layout { mounts, copies, .. } = layout;
        let view = View { mounts, project, home, hidden };
        let in_force = json!({
            "write": shared(&view, true),
            "read": shared(&view, false),
            "private": rules.private,
            "hidden": texts(unseen()),
            "protected": texts(protected),
            "withheld": withheld,
            "provider": Vec::from_iter(needs.provider.iter().map(Connection::to_string)),
            "chores": needs.chores,
            "local_ports": local_ports,
            "published": rules.publish,
            "upstream": upstream.as_ref().map(ToString::to_string),
        });
        let network = (needs.provider.clone(), Vec::from_iter(local_ports));
        let opening = Opening::new(&own.join("run"), rules, network, published, upstream)?
            .covering(view.covers());
        let start = ["--chdir".into(), folder.clone().into(), "--".into()];
        let cell = Self {
            program,
            start: [&start[..], &order.init, words].concat(),
            variables: inner,
            folder,
            rules: (*rules).clone(),
            guarded,
            searched_at,
            copies,
            view,
            in_force,
            _placeholders: placeholders,
            scratch,
        };
        Ok((cell, opening))
    }

    /// The folder that the cell sees as [`RUN_FOLDER`].
    pub fn run_folder(&self) -> PathBuf {
        self.scratch.path().join("run")
    }

    /// The command that starts it. Unless it `has_own_terminal`, it leaves this process's session, or it could type into that one's.
    pub fn command(&self, has_own_terminal: bool) -> Command {
        let mut command = Command::new(&self.program);
        command
            .args(bubblewrap::ISOLATION)
            .args((!has_own_terminal).then_some("--new-session"))
            .args(self.view.mounts.arguments())
            .args(&self.start);
        command.env_clear().envs(&self.variables);
        command
    }

    /// Clears up once the command has ended.
    pub fn close(self) -> Left {
        // With no copy kept, the next cell starts from the user's own file.
        self.copies.iter().for_each(|(copy, kept)| _ = home::keep_copy(copy, kept));
        let View { project, hidden, mounts, .. } = self.view;
        let runnable = match project.search(&self.folder, &self.rules, hidden.as_deref()) {
            Ok(now) => project.newly_runnable(&now, &self.guarded, self.searched_at),
            Err(_) => project.tops.clone(),
        };
        let worktrees = project.repository.iter().flat_map(Repository::listed_worktrees);
        let own = self.scratch.path().canonicalize().unwrap_or_default();
        let kept_at = |meant: PathBuf| {
            Some((
                meant.clone(),
                mounts
                    .source(&meant)
                    .filter(|it| it.starts_with(&own) && it.join(".git").exists())?,
            ))
        };
        let stranded = Vec::from_iter(worktrees.filter_map(kept_at));
        match stranded.is_empty() {
            true => home::remove_all(&self.scratch.keep()),
            false => drop(self.scratch.keep()),
        }
        Left { runnable, stranded }
    }
}
