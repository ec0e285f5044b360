//! The command line. It is a thin client of the daemon, and decides nothing.

mod accounts;
mod actors;
mod args;
mod ask;
mod asking;
mod changes;
mod console;
mod demo;
mod doctor;
mod evidence;
mod exec;
mod game;
mod help;
mod inbox;
mod interrupt;
mod invocation;
mod launch;
mod lifecycle;
mod link;
mod lists;
mod logs;
mod manual;
mod missions;
mod nesting;
mod operators;
mod partitions;
mod policies;
mod proposal;
mod pulse;
mod receipts;
mod reconcile;
mod remote;
mod research;
mod restore;
mod retention;
mod run;
mod salvage;
mod shell;
mod silence;
mod standing;
mod stop_without_daemon;
mod stops;
mod store;
mod tasks;
mod tokens;
mod tools;
mod trust;
mod undo;
mod unread_input;

use std::process::ExitCode;

use crate::exit::Exit;
use crate::render::Screen;
pub(crate) use args::Tour;
use args::{Cli, Command, McpCommand};
use checkrein_events::store::SledStore;
use checkrein_events::{Error, Result};
use clap::{CommandFactory, Parser};
use invocation::Invocation;

/// Runs the `checkrein` binary.
pub fn main() -> ExitCode {
    let mut words = std::env::args_os().skip(1);
    match words.next() {
        Some(command) if command == "warden" => return checkrein_adapters::warden_main(),
        Some(command) if command == demo::mailer::COMMAND => {
            return demo::mailer::main();
        }
        Some(command) if command == demo::worker::COMMAND => {
            return demo::worker::main();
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
    let parsed = Cli::try_parse();
    if let Some(exit) = parsed.as_ref().err().and_then(|error| help::answer(error, screen)) {
        return exit;
    }
    let ended = match parsed {
        Ok(ref cli @ Cli { command: Command::Exec(ref flags), .. }) => {
            return exec::exec(cli, flags);
        }
        Err(error) if error.use_stderr() && is_exec() => return exec::misused(&error, screen),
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

/// Whether a command line that has a fault was meant for `exec`.
fn is_exec() -> bool {
    let command = Cli::command();
    std::env::args_os()
        .skip(1)
        .find_map(|word| command.find_subcommand(word))
        .is_some_and(|it| it.get_name() == "exec")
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
    let invocation = &mut match (Invocation::new(&cli), &cli.command) {
        (Ok(invocation), _) => invocation,
        // The bridge must start even if CHECKREIN_AGENT is not a valid name, so that it can explain that to its client.
        (Err(_), Command::Mcp { command: McpCommand::Serve { profile, .. } }) => {
            return crate::mcp::serve(*profile);
        }
        (Err(_), Command::Mcp { command: McpCommand::Proxy { account } }) => {
            return crate::mcp::proxy(account.clone());
        }
        (Err(_), Command::Guard { file }) => return game::guard(file),
        (Err(error), _) => return Err(error),
    };
    match cli.command {
        Command::Run(run) => run::run(invocation, run),
        Command::Demo { name } => demo::show(invocation.screen, name),
        Command::Stop { every_partition: true, key, .. } => {
            partitions::stop_every(invocation, &key)
        }
        Command::Stop { mission, key, .. } => stops::stop(invocation, mission, &key),
        Command::Resume(key) => stops::resume(invocation, &key),
        Command::Revoke { grant, key } => stops::revoke(invocation, grant, &key),
        Command::Reconcile(reconcile) => reconcile::reconcile(invocation, reconcile),
        Command::Why { receipt } => lists::why(invocation, receipt),
        Command::Show { id, save } => lists::show(invocation, id, save.as_deref()),
        Command::Missions(flags) => lists::missions(invocation, flags),
        Command::Receipts(flags) => receipts::receipts(invocation, flags),
        Command::Accounts(list) => lists::accounts(invocation, list),
        Command::Grants { live, list } => lists::grants(invocation, live, list),
        Command::Quarantine(list) => lists::quarantine(invocation, list),
        Command::Refusals(flags) => lists::refusals(invocation, flags.list),
        Command::Log(log) => lists::log(invocation, &log),
        Command::Audit(audit) => evidence::audit(invocation, &audit),
        Command::Replay(replay) => evidence::replay(invocation, replay),
        Command::Export(flags) if flags.salvage => salvage::salvage(invocation, &flags.to),
        Command::Export(flags) => evidence::export(invocation, &flags),
        Command::Restore { files } => restore::restore(invocation, &files),
        Command::Checkpoint(to) => evidence::checkpoint(invocation, &to),
        Command::Prove { receipt, to } => evidence::prove(invocation, receipt, &to),
        Command::Verify { file, signer } => evidence::verify(invocation, &file, signer.as_deref()),
        Command::Erase(flags) => retention::erase(invocation, flags),
        Command::Prune(flags) => retention::prune(invocation, &flags),
        Command::Operator { command } => operators::operator(invocation, command),
        Command::Join { invitation } => remote::join(invocation, invitation),
        Command::Token { command } => tokens::token(invocation, command),
        Command::Standing { command } => standing::standing(invocation, command),
        Command::Enroll(enroll) => accounts::enroll(invocation, enroll),
        Command::Connect { account, previous_controller_stopped, note, key } => accounts::change(
            invocation,
            &crate::api::Connect { account, previous_controller_stopped, note },
            &key,
        ),
        Command::Disconnect { account, key } => {
            accounts::change(invocation, &crate::api::Disconnect { account }, &key)
        }
        Command::Certify { account, capability, receipt, key } => accounts::change(
            invocation,
            &crate::api::Certify { account, capability, receipt },
            &key,
        ),
        Command::Grant(grant) => accounts::grant(invocation, grant),
        Command::Propose(flags) => missions::propose(invocation, flags),
        Command::Exec(_) => unreachable!("it has statuses of its own, and so never comes here"),
        Command::Review { mission, wait } => missions::review(invocation, mission, wait),
        Command::Approve { mission, digest, reach, key } => {
            missions::approve(invocation, mission, digest, crate::reach::Reach::of(&reach), &key)
        }
        Command::Reject { mission, reason, key } => {
            missions::reject(invocation, mission, reason, &key)
        }
        Command::Finish { mission, key } => {
            missions::change(invocation, &crate::api::Finish { mission }, &key)
        }
        Command::Start { mission, wait, key } => run::start(invocation, mission, wait, &key),
        Command::Step(step) => run::step(invocation, step),
        Command::Compute(compute) => research::compute(invocation, compute),
        Command::Research { command } => research::research(invocation, command),
        Command::Ask(question) => ask::ask(invocation, question),
        Command::Answers(list) => {
            lists::list(invocation, list, Default::default(), crate::api::ListAnswers)
        }
        Command::Task { command } => tasks::task(invocation, command),
        Command::Game { command } => game::game(invocation, command),
        Command::Guard { file } => game::guard(&file),
        Command::Launch(flags) => launch::launch(invocation, flags),
        Command::Changes(flags) => changes::changes(invocation, flags),
        Command::Undo(flags) => undo::undo(invocation, flags),
        Command::Inbox(flags) => inbox::inbox(invocation, flags),
        Command::Policy { command } => policies::policy(invocation, command),
        Command::Calls(flags) => tools::calls(invocation, flags),
        Command::Sessions(flags) => tools::sessions(invocation, flags),
        Command::Mcp { command } => mcp(invocation, command),
        Command::Link(link) => link::link(invocation, link),
        Command::Hook { .. } => Err(Error::input(
            "bad_usage",
            "`hook` takes a provider and no options",
            "Write: checkrein hook PROVIDER",
        )),
        Command::Shell => shell::shell(invocation),
        Command::Tree => actors::tree(invocation),
        Command::Inspect { actor } => actors::inspect(invocation, actor),
        Command::Restart { actor, force } => actors::restart(invocation, actor, force),
        Command::Watch { actor, tree } => actors::watch(invocation, actor, tree),
        Command::Completions { shell } => manual::completions(invocation.screen, shell),
        Command::Man => manual::man(invocation.screen),
        Command::Status => lifecycle::status(invocation),
        Command::Up(standby) => lifecycle::up(invocation, &standby),
        Command::Partitions => partitions::list(invocation),
        Command::Down => lifecycle::down(invocation),
        Command::Serve(flags) => lifecycle::serve(invocation, flags),
        Command::Doctor => doctor::doctor(invocation),
        Command::Console { link: true, .. } => console::link(invocation),
        Command::Console { listen, origin, .. } => {
            console::console(invocation, listen, origin.as_deref())
        }
    }
}

fn mcp(invocation: &mut Invocation, command: McpCommand) -> Result<Exit> {
    match command {
        McpCommand::Serve { profile, managed_registration: _ } => crate::mcp::serve(profile),
        McpCommand::Proxy { account } => crate::mcp::proxy(account),
        McpCommand::Trust { account, yes } => trust::trust(invocation, account, yes),
        McpCommand::Install(it) => {
            invocation.check_operator("mcp install")?;
            crate::install::install(invocation.screen, it.provider, it.dry_run)
        }
        McpCommand::Uninstall(it) => {
            invocation.check_operator("mcp uninstall")?;
            crate::install::uninstall(invocation.screen, it.provider, it.dry_run)
        }
    }
}
