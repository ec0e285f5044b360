//! `exec`: a mission of one step, whose command runs in this process's place.
//!
//! Standard input and output are the command's, so nothing here touches them.

mod ending;

use std::fs::File;
use std::io::{BufReader, IsTerminal};
use std::path::Path;
use std::process::ExitCode;

use checkrein_actors::api::{
    ApproveAndStart, AwaitDecision, Progress, Propose, Reject, Reviewed, Show, Shown, Start, Stop,
};
use checkrein_adapters::os::signals::act_by_default;
use checkrein_adapters::{AttachedWarden, plan_words};
use checkrein_events::event::Manner;
use checkrein_events::{Error, Name, Result, visible};
use checkrein_projections::view::{MissionState, MissionView};
use ending::{Ending, NOT_RUN, UNKNOWN};
use serde_json::json;

use super::args::{Cli, Exec};
use super::invocation::{Invocation, current_directory};
use super::nesting::check_not_inside;
use super::proposal::{Proposal, one_command};
use crate::render::{self, Screen, note};

pub(super) fn exec(cli: &Cli, flags: &Exec) -> ExitCode {
    let screen = Screen { json: cli.json };
    let (mut invocation, mut warden) = match prepare(cli, flags) {
        Ok(prepared) => prepared,
        Err(error) => return fail(screen, &error, NOT_RUN),
    };
    let ended = carry_out(&mut invocation, flags, &mut warden);
    let was_started = warden.dismiss();
    let (mission, was_over) = match ended {
        Ok(ended) => ended,
        Err(error) => return fail(screen, &error, if was_started { UNKNOWN } else { NOT_RUN }),
    };
    if screen.json {
        note(&json!(mission).to_string());
    } else {
        ending::words(&mission, (was_started, was_over), std::io::stderr().is_terminal())
            .iter()
            .for_each(|it| note(it));
    }
    match Ending::of(&mission) {
        Ending::Status(status) => status.into(),
        Ending::Signal(signal) => {
            // A shell goes on with a loop after Ctrl-C unless it sees its child die of that signal.
            act_by_default(signal);
            (128 + signal as u8).into()
        }
    }
}

pub(super) fn misused(error: &clap::Error, screen: Screen) -> ExitCode {
    fail(screen, &super::usage_error(error), NOT_RUN)
}

fn fail(screen: Screen, error: &Error, status: u8) -> ExitCode {
    if screen.json {
        note(&json!({"error": error}).to_string())
    } else {
        screen.error(error)
    }
    status.into()
}

fn prepare(cli: &Cli, flags: &Exec) -> Result<(Invocation, AttachedWarden)> {
    let mut invocation = Invocation::new(cli)?;
    invocation.check_operator("exec").map_err(|error| {
        error.with_hint("An agent proposes a command with `checkrein run -- CMD`.")
    })?;
    let socket = invocation.socket()?;
    if !invocation.is_elsewhere() {
        invocation.operator_home("exec")?.private_folder("run")?;
    }
    let warden = AttachedWarden::fork(&flags.command, &socket).map_err(no_warden)?;
    invocation.watch_for_silence();
    Ok((invocation, warden))
}

fn no_warden(cause: std::io::Error) -> Error {
    let hint =
        "Check that the home can be written, and this user's limits on processes and open files.";
    Error::unavailable("no_warden", format!("the command cannot be given a warden: {cause}"), hint)
}

/// The current directory as a step's `cwd` on `account`, unless it is the account's own.
fn place_in(invocation: &mut Invocation, account: &Name) -> Result<Option<String>> {
    let here = current_directory()?;
    let root = match invocation.call(&Show { id: account.to_string() })? {
        Shown::Account(account) => account.settings.get("dir").cloned(),
        _ => None,
    };
    let inside = root
        .as_ref()
        .and_then(|root| Path::new(&here).strip_prefix(root).ok()?.to_str())
        .ok_or_else(|| {
            let hint =
                root.as_ref().map_or("Name an account of the process adapter.".into(), |it| {
                    format!("Change to {}.", visible(it))
                });
            Error::input(
                "cwd_outside_account",
                format!("the current directory is not in that of {account}"),
                hint,
            )
        })?;
    Ok((!inside.is_empty()).then(|| inside.to_owned()))
}

/// The mission once it is over, and whether it already was under this key.
fn carry_out(
    invocation: &mut Invocation,
    flags: &Exec,
    warden: &mut AttachedWarden,
) -> Result<(MissionView, bool)> {
    let mut mission = one_command(
        &plan_words(&flags.command),
        &flags.pin,
        flags.account.as_ref(),
        flags.deadline.as_deref(),
    );
    mission["steps"][0]["attached"] = true.into();
    if let Some(account) = &flags.account {
        mission["steps"][0]["cwd"] = place_in(invocation, account)?.into();
    }
    let Proposal { request, key, .. } = Proposal::of(invocation, mission, flags.key.key.clone())?;
    let reviewed = invocation.call_keyed(&Propose { ready_now: true, ..request }, &key)?;
    if reviewed.mission.state.is_over() {
        return Ok((reviewed.mission, true));
    }
    start(invocation, &reviewed, flags, warden).map(|mission| (mission, false))
}

fn start(
    invocation: &mut Invocation,
    reviewed: &Reviewed,
    flags: &Exec,
    warden: &mut AttachedWarden,
) -> Result<MissionView> {
    let (mut mission, environment) =
        (reviewed.mission.clone(), invocation.environment_of(&warden.caller()));
    let id = mission.mission.to_string();
    let manner = if mission.state == MissionState::Proposed {
        decide(invocation, reviewed, flags)?
    } else {
        None
    };
    let approve = manner
        .map(|_| invocation.operator_key("approve"))
        .transpose()?
        .and_then(|key| reviewed.approve(&key));
    invocation.hand_over_terminal();
    warden.stand_in().map_err(no_warden)?;
    let mut other = invocation.another();
    let mut watch = |progress| {
        let Progress::Waiting { behind } = progress else { return };
        match check_not_inside(&mut other, &reviewed.mission) {
            Ok(()) => note(&format!(
                "checkrein: waiting for mission {} to finish with the account…",
                behind.short()
            )),
            // What it waits for is itself waiting for the command that this is part of.
            Err(error) => {
                note(&format!("checkrein: {error}."));
                let _ = other.call(&Stop { mission: reviewed.mission.mission.to_string() });
            }
        }
    };
    if let Some((approve, manner)) = approve.zip(manner) {
        let request = ApproveAndStart { approve, wait: true, environment: environment.clone() };
        mission =
            invocation.client()?.signed(manner).call_with(&request, None, Some(&mut watch))?;
    }
    if mission.state == MissionState::Proposed {
        note(&format!(
            "checkrein: {}\nThis command waits for that.",
            render::approvers_needed(&mission)
        ));
        mission = invocation.call(&AwaitDecision::new(&id))?;
    }
    if mission.state.is_over() {
        return Ok(mission);
    }
    invocation.client()?.call_with(
        &Start { mission: id, wait: true, environment },
        None,
        Some(&mut watch),
    )
}

/// How this operator comes to sign, or `None` if only others may.
fn decide(
    invocation: &mut Invocation,
    reviewed: &Reviewed,
    flags: &Exec,
) -> Result<Option<Manner>> {
    let mission = &reviewed.mission;
    reviewed.obstacle.clone().map_or(Ok(()), Err)?;
    if mission.quorum.as_ref().is_some_and(|it| it.needs.not_proposer) {
        return Ok(None);
    }
    if flags.yes {
        return Ok(Some(Manner::Unseen));
    }
    let refusal = match File::options().read(true).write(true).open("/dev/tty") {
        Ok(terminal) => {
            let question = format!("{}\n\nApprove and run this?", render::review(reviewed));
            let screen = anstream::AutoStream::auto(terminal.try_clone().map_err(no_warden)?);
            if render::confirm_on(screen, BufReader::new(terminal), &question) {
                return Ok(Some(Manner::Shown));
            }
            Error::refused("mission_rejected", "the command was not approved", "Nothing has run.")
        }
        Err(_) => {
            let misfits = reviewed
                .not_covered
                .iter()
                .map(|why| format!("\nIt is not covered by standing approval {why}"));
            let message = format!(
                "the command needs an approval, and there is no terminal to ask on{}",
                String::from_iter(misfits)
            );
            if flags.key.key.is_some() {
                let hint = format!(
                    "Add --yes, or repeat this command after: checkrein approve {} --digest {}",
                    mission.mission.short(),
                    mission.digest
                );
                return Err(Error::refused("not_approved", message, hint));
            }
            Error::refused(
                "not_approved",
                message,
                "Nothing has run. Add --yes, or sign a standing approval.",
            )
        }
    };
    // Nobody could start it later.
    invocation.call(&Reject { mission: mission.mission.to_string(), reason: None })?;
    Err(refusal)
}
