//! The commands that send turns and watch them: `run`, `start` and `step`.

use std::io::IsTerminal;
use std::path::Path;

use checkrein_actors::api::{
    self, ApproveAndStart, Call, DryRun, Propose, Reject, Review, Reviewed, Start, Wait,
};
use checkrein_adapters::Fields;
use checkrein_events::event::{Manner, Outcome};
use checkrein_events::{Error, Result};
use checkrein_projections::view::{MissionState, MissionView, ReceiptView};
use serde_json::Value;

use super::Exit;
use super::args::{RequestKeyFlag, Run, Step};
use super::interrupt::{stop_on_signal, was_interrupted};
use super::invocation::Invocation;
use super::proposal::{Proposal, one_command};
use super::unread_input::UnreadInput;
use crate::document::Document;
use crate::render::{self, Live};

pub(super) fn run(invocation: &mut Invocation, run: Run) -> Result<Exit> {
    if let Some(file) = run.file.as_ref().filter(|_| !run.stray.is_empty()) {
        let program = render::quoted(&file.to_string_lossy());
        let arguments = render::command_line(&run.stray);
        return Err(Error::input(
            "bad_usage",
            "`run` takes one mission file, or `--` and then a command",
            format!("To run that as a command: checkrein run -- {program} {arguments}"),
        ));
    }
    let proposal = if run.command.is_empty() {
        let is_missing =
            run.file.as_ref().is_some_and(|file| !file.exists() && *file != Path::new("-"));
        Proposal::read(invocation, run.file.as_deref(), &run.runbook, run.key.key).map_err(
            |error| match is_missing {
                true => error.with_hint("Check the path. To run a command, put `--` before it."),
                false => error,
            },
        )?
    } else {
        let mission =
            one_command(&run.command, &run.pin, run.account.as_ref(), run.deadline.as_deref());
        Proposal::of(invocation, mission, run.key.key)?
    };
    let proposal = proposal.on(run.account.as_ref())?;
    let (screen, Propose { mission, directory, .. }) =
        (invocation.screen, proposal.request.clone());
    if run.dry_run {
        let checked = proposal.call(
            invocation,
            &DryRun { mission, directory },
            &RequestKeyFlag { key: None },
        )?;
        screen.show(&checked, || render::dry_run(&checked));
        return Ok(Exit::Done);
    }
    let reviewed = proposal.call(
        invocation,
        &Propose { mission, directory, ready_now: true },
        &proposal.key,
    )?;
    let id = reviewed.mission.mission.to_string();
    if reviewed.mission.state.is_over() {
        screen.say(|| "This key was used before, so nothing is run again.\n".into());
        return Ok(report(invocation, &reviewed.mission, false));
    }
    if reviewed.mission.state == MissionState::Proposed {
        screen.say(|| render::review(&reviewed));
        if let Some(exit) = withhold_approval(invocation, &reviewed, run.yes)? {
            return Ok(exit);
        }
    }
    let _unread = UnreadInput::watch();
    stop_on_signal(invocation, id.clone())?;
    let ran = approve_and_start(
        invocation,
        &reviewed,
        if run.yes { Manner::Unseen } else { Manner::Shown },
    )
    .or_else(|error| match was_interrupted() {
        // Ctrl-C came before the start did, so what is left to show is the stop.
        true => {
            invocation.call(&Wait { mission: id }).ok().filter(|it| it.state.is_over()).ok_or(error)
        }
        false => Err(error),
    })?;
    if ran.state == MissionState::Proposed {
        return Ok(left_waiting(invocation, &ran, false));
    }
    Ok(report(invocation, &ran, true))
}

/// Asks once. It returns how to exit if the mission is not to be approved now.
fn withhold_approval(
    invocation: &mut Invocation,
    reviewed: &Reviewed,
    yes: bool,
) -> Result<Option<Exit>> {
    let mission = &reviewed.mission;
    if let Some(obstacle) = &reviewed.obstacle {
        return Err(obstacle.clone());
    }
    let is_barred = mission.quorum.as_ref().is_some_and(|it| it.needs.not_proposer);
    if invocation.agent.is_some() || is_barred || !yes && !std::io::stdin().is_terminal() {
        return Ok(Some(left_waiting(
            invocation,
            mission,
            invocation.agent.is_none() && !is_barred,
        )));
    }
    if yes {
        return Ok(None);
    }
    if invocation.screen.json {
        render::note(&render::review(reviewed));
    }
    if render::confirm("\nApprove and run this?") {
        return Ok(None);
    }
    let rejected =
        invocation.call(&Reject { mission: mission.mission.to_string(), reason: None })?;
    invocation.screen.show(&rejected, || "Rejected. Nothing has run.".into());
    Ok(Some(Exit::Refused))
}

fn left_waiting(invocation: &Invocation, mission: &MissionView, mention_yes: bool) -> Exit {
    let next = render::how_to_approve(mission, mention_yes);
    invocation.screen.show(mission, || format!("\nNothing has run. {next}"));
    if invocation.screen.json {
        render::note(&next);
    }
    Exit::Refused
}

fn approve_and_start(
    invocation: &mut Invocation,
    reviewed: &Reviewed,
    manner: Manner,
) -> Result<MissionView> {
    // An open mission has nothing to wait for until someone takes a step.
    let (mission, environment) = (&reviewed.mission, invocation.environment());
    let wait = mission.bounds.is_none();
    if reviewed.to_sign.is_some()
        && let Some(approve) = reviewed.approve(&invocation.operator_key("approve")?)
    {
        invocation.client()?.signed(manner);
        return watch(
            invocation,
            mission,
            &ApproveAndStart { approve, wait, environment },
            wait,
            None,
        );
    }
    watch(
        invocation,
        mission,
        &Start { mission: mission.mission.to_string(), wait, environment },
        wait,
        None,
    )
}

/// Makes a request that starts `mission`, and shows its turns if the request waits for them.
fn watch(
    invocation: &mut Invocation,
    mission: &MissionView,
    start: &impl Call<Reply = MissionView>,
    waits: bool,
    key: Option<&str>,
) -> Result<MissionView> {
    if waits {
        super::nesting::check_not_inside(invocation, mission)?;
    }
    let mut live = Live::new(invocation.screen, &mission.steps);
    let mut show = |progress| live.show(progress);
    let ended = invocation.client()?.call_with(start, key, waits.then_some(&mut show));
    live.finish();
    ended
}

fn report(invocation: &Invocation, mission: &MissionView, watched: bool) -> Exit {
    invocation.screen.show(mission, || render::ending(mission, watched));
    exit_of(mission)
}

pub(super) fn exit_of(mission: &MissionView) -> Exit {
    match mission.state {
        MissionState::Proposed
        | MissionState::Approved
        | MissionState::Running
        | MissionState::Succeeded => Exit::Done,
        MissionState::Failed => render::failed_turn(mission).map_or(Exit::Failed, exit_for),
        MissionState::Stopped => Exit::Failed,
        MissionState::Rejected | MissionState::Expired => Exit::Refused,
        MissionState::Unknown => Exit::Unknown,
    }
}

fn exit_for(receipt: &ReceiptView) -> Exit {
    match receipt.outcome {
        _ if receipt.stop.as_ref().is_some_and(|stop| stop.quarantined) => Exit::Unknown,
        Outcome::Succeeded => Exit::Done,
        Outcome::NotSent if receipt.refusal.is_some() => Exit::Refused,
        Outcome::Failed | Outcome::Interrupted | Outcome::NotSent => Exit::Failed,
        Outcome::Unknown => Exit::Unknown,
    }
}

pub(super) fn start(
    invocation: &mut Invocation,
    mission: String,
    wait: bool,
    key: &RequestKeyFlag,
) -> Result<Exit> {
    let mission = invocation.call(&Review { mission })?.mission;
    if wait {
        stop_on_signal(invocation, mission.mission.to_string())?;
    }
    let start =
        Start { mission: mission.mission.to_string(), wait, environment: invocation.environment() };
    let started = watch(invocation, &mission, &start, wait, key.key.as_deref())?;
    Ok(report(invocation, &started, wait && mission.state == MissionState::Approved))
}

pub(super) fn step(invocation: &mut Invocation, step: Step) -> Result<Exit> {
    let document = Document::parse("--args".into(), &step.args, true)?;
    let Value::Object(arguments) = document.value.clone() else {
        let wrong = Fields::wrong_type("--args", "a JSON object", &document.value);
        return Err(Error::input(
            "wrong_type",
            format!("--args: {wrong}"),
            "Write it like '{\"argv\": [\"make\"]}'.",
        ));
    };
    let request = api::Step {
        mission: step.mission,
        action: step.action,
        arguments,
        environment: invocation.environment(),
    };
    invocation.client()?;
    stop_on_signal(invocation, request.mission.clone())?;
    let mut live = Live::new(invocation.screen, &[]);
    let receipt = invocation.client()?.call_with(
        &request,
        Some(&step.key),
        Some(&mut |progress| live.show(progress)),
    );
    let watched = live.finish();
    let receipt = receipt.map_err(|error| document.locate(error))?;
    invocation.screen.show(&receipt, || render::receipt(&receipt, !watched));
    Ok(exit_for(&receipt))
}
