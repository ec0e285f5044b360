//! The command line. It is a thin client of the daemon, and decides nothing.

mod accounts;
mod actors;
mod args;
mod ask;
mod console;
mod doctor;
mod evidence;
mod files;
pub(crate) mod game;
mod interrupt;
mod launch;
mod lifecycle;
mod lists;
mod manual;
mod missions;
mod operators;
mod partitions;
mod receipts;
pub(crate) mod render;
mod research;
mod restore;
mod run;
mod session;
mod shell;
mod stops;
mod store;
mod tasks;
mod tether;
mod tools;

use std::process::ExitCode;

pub(crate) use args::Tour;
use args::{Cli, Command, McpCommand};
use checkrein_events::store::SledStore;
use checkrein_events::{Error, ErrorKind, Result};
use clap::Parser;
use render::Screen;
use session::Session;

use crate::Ambition;

/// How a command ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exit {
    Done = 0,
    Failed = 1,
    BadInput = 2,
    Refused = 3,
    Unknown = 4,
    Unavailable = 5,
}

impl From<ErrorKind> for Exit {
    fn from(kind: ErrorKind) -> Self {
        match kind {
            ErrorKind::Failed => Self::Failed,
            ErrorKind::Input => Self::BadInput,
            ErrorKind::Refused => Self::Refused,
            ErrorKind::Unknown => Self::Unknown,
            ErrorKind::Unavailable => Self::Unavailable,
        }
    }
}

/// Runs the `checkrein` binary.
pub fn main() -> ExitCode {
    let mut words = std::env::args_os().skip(1);
    match words.next() {
        Some(command) if command == "warden" => return checkrein_adapters::warden_main(),
        Some(command) if command == crate::demo::worker::COMMAND => {
            return crate::demo::worker::main();
        }
        // A failing hook must block the tool with the answer that its client expects, which clap's errors are not.
        Some(command)
            if command == "hook" && !words.any(|word| word == "--help" || word == "-h") =>
        {
            return crate::hook::main();
        }
        _ => {}
    }
    checkrein_actors::launch_browser_if_asked();
    let wants_json =
        std::env::args_os().take_while(|word| word != "--").any(|word| word == "--json");
    let screen = Screen { json: wants_json };
    let ended = match Cli::try_parse() {
        Ok(cli) => {
            quiet_expected_panics();
            dispatch(cli)
        }
        Err(error) if wants_json && error.use_stderr() => Err(usage_error(&error)),
        Err(error) => error.exit(),
    };
    let exit = ended.unwrap_or_else(|error| {
        screen.error(&error);
        error.kind.into()
    });
    ExitCode::from(exit as u8)
}

fn usage_error(error: &clap::Error) -> Error {
    let text = error.render().to_string();
    let said = text
        .split("\n\nUsage:")
        .next()
        .unwrap_or_default()
        .split("\n\nFor more information")
        .next();
    let words: Vec<&str> =
        said.unwrap_or_default().trim_start_matches("error:").split_whitespace().collect();
    Error::input("bad_usage", words.join(" "), "Add --help to see how the command is used.")
}

/// sled panics on some damaged files. That is caught, and reported as the damage that it is.
fn quiet_expected_panics() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if std::thread::current().name() != Some(SledStore::RECOVERY_THREAD) {
            report(panic);
        }
    }));
}

fn dispatch(cli: Cli) -> Result<Exit> {
    let session = &mut match (Session::new(&cli), &cli.command) {
        (Ok(session), _) => session,
        // The bridge must start even if CHECKREIN_AGENT is not a valid name, so that it can explain that to its client.
        (Err(_), Command::Mcp { command: McpCommand::Serve { profile, .. } }) => {
            return crate::mcp::serve(*profile);
        }
        (Err(_), Command::Guard { file }) => return game::guard(file),
        (Err(error), _) => return Err(error),
    };
    match cli.command {
        Command::Run(run) => run::run(session, run),
        Command::Demo { name } => crate::demo::show(session.screen, name),
        Command::Stop { every_partition: true, key, .. } => partitions::stop_every(session, &key),
        Command::Stop { mission, key, .. } => stops::stop(session, mission, &key),
        Command::Resume(key) => stops::resume(session, &key),
        Command::Revoke { grant, key } => stops::revoke(session, grant, &key),
        Command::Reconcile(reconcile) => stops::reconcile(session, reconcile),
        Command::Why { receipt } => lists::why(session, receipt),
        Command::Show { id, save } => lists::show(session, id, save.as_deref()),
        Command::Missions { state, outcome, list } => {
            lists::missions(session, state, outcome.outcome, list)
        }
        Command::Receipts { sheet, outcome, list } => {
            receipts::receipts(session, sheet.format, outcome.outcome, list)
        }
        Command::Accounts(list) => lists::accounts(session, list),
        Command::Grants { live, list } => lists::grants(session, live, list),
        Command::Quarantine(list) => lists::quarantine(session, list),
        Command::Log(log) => lists::log(session, &log),
        Command::Audit(audit) => evidence::audit(session, &audit),
        Command::Replay(replay) => evidence::replay(session, replay),
        Command::Export { to, no_content } => evidence::export(session, &to, no_content),
        Command::Restore { file } => restore::restore(session, &file),
        Command::Checkpoint(to) => evidence::checkpoint(session, &to),
        Command::Prove { receipt, to } => evidence::prove(session, receipt, &to),
        Command::Verify { file, signer } => evidence::verify(session, &file, signer.as_deref()),
        Command::Erase { mission, key } => evidence::erase(session, mission, &key),
        Command::Operator { command } => operators::operator(session, command),
        Command::Enroll(enroll) => accounts::enroll(session, enroll),
        Command::Connect { account, previous_controller_stopped, note, key } => accounts::change(
            session,
            &crate::api::Connect { account, previous_controller_stopped, note },
            &key,
        ),
        Command::Disconnect { account, key } => {
            accounts::change(session, &crate::api::Disconnect { account }, &key)
        }
        Command::Certify { account, capability, receipt, key } => {
            accounts::change(session, &crate::api::Certify { account, capability, receipt }, &key)
        }
        Command::Grant(grant) => accounts::grant(session, grant),
        Command::Propose { file, key } => missions::propose(session, &file, &key),
        Command::Review { mission } => missions::review(session, mission),
        Command::Approve { mission, digest, key } => {
            missions::approve(session, mission, digest, &key)
        }
        Command::Reject { mission, reason, key } => {
            missions::reject(session, mission, reason, &key)
        }
        Command::Finish { mission, key } => {
            missions::change(session, &crate::api::Finish { mission }, &key)
        }
        Command::Start { mission, wait, key } => run::start(session, mission, wait, &key),
        Command::Step(step) => run::step(session, step),
        Command::Compute(compute) => research::compute(session, compute),
        Command::Research { command } => research::research(session, command),
        Command::Ask(question) => ask::ask(session, question),
        Command::Answers(list) => {
            lists::list(session, list, Default::default(), crate::api::ListAnswers)
        }
        Command::Task { command } => tasks::task(session, command),
        Command::Game { command } => game::game(session, command),
        Command::Guard { file } => game::guard(&file),
        Command::Launch { agent, command } => launch::launch(session, agent, &command),
        Command::Policy { command } => tools::policy(session, command),
        Command::Calls { pending, outcome, list } => {
            tools::calls(session, pending, outcome.outcome, list)
        }
        Command::Sessions(list) => {
            lists::list(session, list, Default::default(), crate::api::ListSessions)
        }
        Command::Mcp { command } => mcp(session, command),
        Command::Hook { .. } => Err(Error::input(
            "bad_usage",
            "`hook` takes a provider and no options",
            "Write: checkrein hook PROVIDER",
        )),
        Command::Shell => shell::shell(session),
        Command::Tree => actors::tree(session),
        Command::Inspect { actor } => actors::inspect(session, actor),
        Command::Restart { actor, force } => actors::restart(session, actor, force),
        Command::Watch { actor, tree } => actors::watch(session, actor, tree),
        Command::Completions { shell } => manual::completions(session.screen, shell),
        Command::Man => manual::man(session.screen),
        Command::Status => lifecycle::status(session),
        Command::Up(standby) => lifecycle::up(session, &standby),
        Command::Partitions => partitions::list(session),
        Command::Down => lifecycle::down(session),
        Command::Serve { managed, detach, read_only, standby } => {
            let ambition = if read_only { Ambition::Read } else { lifecycle::ambition(&standby) };
            lifecycle::serve(session, managed, detach, ambition)
        }
        Command::Doctor => doctor::doctor(session),
        Command::Console { listen, origin } => console::console(session, listen, origin.as_deref()),
    }
}

fn mcp(session: &Session, command: McpCommand) -> Result<Exit> {
    match command {
        McpCommand::Serve { profile, managed_registration: _ } => crate::mcp::serve(profile),
        McpCommand::Install(it) => {
            session.check_operator("mcp install")?;
            crate::install::install(session.screen, it.provider, it.dry_run)
        }
        McpCommand::Uninstall(it) => {
            session.check_operator("mcp uninstall")?;
            crate::install::uninstall(session.screen, it.provider, it.dry_run)
        }
    }
}
