//! Missions: their review, their state and their end.

use checkrein_actors::api::{Checked, Reviewed};
use checkrein_adapters::Settings;
use checkrein_events::event::Outcome;
use checkrein_events::{Name, visible};
use checkrein_projections::view::{BoundsView, MissionState, MissionView, ReceiptView, StepView};

use super::layout::Facts;
use super::table::table;
use super::words::{self, bold, content, count, time, time_and_distance};
use super::{account, receipt, team};

fn add_work(facts: &mut Facts, steps: &[StepView], bounds: Option<&BoundsView>) {
    let requests = steps.iter().map(|step| words::request(step).join("\n  "));
    match bounds {
        None => facts.add_numbered("Steps", requests.collect()),
        Some(BoundsView { turns, actions, programs, .. }) => {
            let (actions, programs) = (words::names(actions), words::programs(programs.as_deref()));
            let turns = count(*turns as usize, "turn");
            facts.add(
                "Bounds",
                format_args!("up to {turns} of {actions}{programs}\neach is picked later, with any arguments and no further approval"),
            );
        }
    }
}

fn account_line(name: &Name, settings: &Settings) -> String {
    if settings.is_empty() {
        name.to_string()
    } else {
        format!("{name} ({})", account::settings(settings))
    }
}

/// Only a mission that one person approves is lent an environment.
fn is_one_persons(mission: &MissionView) -> bool {
    mission.quorum.is_none()
        && mission
            .approval
            .as_ref()
            .is_none_or(|it| it.cosigners.is_empty() && it.standing.is_none())
}

/// Everything that the digest covers.
fn terms(mission: &MissionView, settings: &Settings) -> Facts {
    let mut facts = Facts::default();
    facts.add("Mission", mission.mission);
    facts.add("Account", account_line(&mission.account, settings));
    facts.add(
        "For",
        match &mission.agent {
            Some(agent) => format!("agent {agent}"),
            None if is_one_persons(mission) => {
                "the operator, with the environment of whoever starts it".into()
            }
            None => "the operator".into(),
        },
    );
    facts.add("Deadline", time_and_distance(mission.deadline));
    if let Some(erasure) = &mission.erasure {
        facts.add("Content", words::erasure(erasure, mission.erased));
    }
    super::salvage::add_lost(&mut facts, &mission.content_lost);

    if mission.pilot {
        facts.add("Pilot", "yes: it may use capabilities that are not certified");
    }
    add_work(&mut facts, &mission.steps, mission.bounds.as_ref());
    facts
}

const OWN_GRANT: &str = "comes with the approval, for this mission only";

pub(crate) fn review(reviewed: &Reviewed) -> String {
    let mission = &reviewed.mission;
    let mut facts = terms(mission, &reviewed.settings);
    let approved = mission.approval.as_ref().map(|approval| (approval.grant, approval.expires));
    match reviewed.to_sign.map(|approval| (approval.grant, approval.expires)).or(approved) {
        _ if mission.own_grant => facts.add("Grant", OWN_GRANT),
        Some((grant, expires)) if expires < mission.deadline => {
            facts.add(
                "Grant",
                format_args!(
                    "{}, which ends the mission early, at {}",
                    grant.short(),
                    time_and_distance(expires)
                ),
            );
        }
        Some((grant, _)) => facts.add("Grant", grant.short()),
        None => {}
    }
    if let Some(quorum) = &mission.quorum {
        mission.proposed_by.iter().for_each(|by| facts.add("Proposer", by));
        team::add_quorum(&mut facts, quorum);
    }
    if let Some(approval) = mission.approval.as_ref().filter(|it| it.standing.is_some()) {
        facts.add("Approved by", visible(&approval.who_and_how()));
    }
    if !reviewed.not_covered.is_empty() {
        let lines =
            reviewed.not_covered.iter().map(|why| format!("by standing approval {}", visible(why)));
        facts.add("Not covered", Vec::from_iter(lines).join("\n"));
    }
    facts.add("Digest", mission.digest);
    facts.under(bold(content(mission.title.as_deref())))
}

pub(crate) fn dry_run(checked: &Checked) -> String {
    let mut facts = Facts::default();
    facts.add("Account", account_line(&checked.account, &checked.settings));
    facts.add("Deadline", time_and_distance(checked.deadline));
    add_work(&mut facts, &checked.steps, checked.bounds.as_ref());
    facts.add("Grant", checked.grant.map_or(OWN_GRANT.into(), |grant| grant.short()));
    facts.under(bold(visible(&checked.title)))
        + "\n\nPolicy allows this now. Nothing was recorded or sent."
}

/// Whom a proposed mission waits for, and what they are to type.
pub(crate) fn approvers_needed(mission: &MissionView) -> String {
    let waits = mission
        .quorum
        .as_ref()
        .map_or("It waits for an operator to approve it".into(), team::still_needs);
    format!("{waits}:\n  checkrein approve {} --digest {}", mission.mission.short(), mission.digest)
}

pub(crate) fn how_to_approve(mission: &MissionView, mention_yes: bool) -> String {
    let yes = if mention_yes {
        "\nWith no terminal to ask on, `run` approves only with --yes."
    } else {
        ""
    };
    // Only its gateway can start it.
    if mission.relayed.is_some() {
        return approvers_needed(mission);
    }
    format!(
        "{}\n  checkrein start {} --wait{yes}",
        approvers_needed(mission),
        mission.mission.short()
    )
}

/// What became of a mission, and of its stop.
pub(crate) fn fate(mission: &MissionView) -> String {
    let stop =
        mission.stop.as_ref().map(|stop| receipt::stop(stop, mission.reconciliation.as_ref()));
    Vec::from_iter([headline(mission)].into_iter().chain(stop)).join("\n")
}

pub(crate) fn headline(mission: &MissionView) -> String {
    let said = match mission.state {
        MissionState::Expired if mission.receipts.is_empty() => "expired, not run".into(),
        MissionState::Running if mission.waiting => format!("is waiting for {}", mission.account),
        MissionState::Succeeded | MissionState::Failed | MissionState::Expired => {
            words::state(mission.state)
        }
        MissionState::Rejected | MissionState::Stopped => {
            format!("was {}", words::state(mission.state))
        }
        _ => format!("is {}", words::state(mission.state)),
    };
    format!("Mission {} {said}.", mission.mission.short())
}

pub(crate) fn next_step(mission: &MissionView) -> String {
    let id = mission.mission.short();
    let last = failed_turn(mission);
    match (mission.state, &mission.bounds) {
        (MissionState::Proposed, _) => match &mission.quorum {
            Some(quorum) => format!("{}.", team::still_needs(quorum)),
            None => format!("Next: checkrein review {id}"),
        },
        (MissionState::Approved | MissionState::Running, Some(bounds)) => {
            let action = bounds.actions.first().map_or("ACTION", Name::as_str);
            format!("Next: checkrein step {id} {action} --args JSON --key KEY\nWhen it is done: checkrein finish {id}")
        }
        (MissionState::Approved, None) if mission.relayed.is_some() => {
            "Its gateway sends it now if its client still waits, or else when the client asks again.".into()
        }
        (MissionState::Approved, None) => format!("Next: checkrein start {id} --wait"),
        (MissionState::Running, None) => {
            format!("Wait for it with `checkrein start {id} --wait`, or stop it with `checkrein stop {id}`.")
        }
        _ => match (last.and_then(|receipt| receipt.refusal.as_ref()), last) {
            (Some(refusal), _) => visible(&refusal.hint).into_owned(),
            (None, Some(last)) => format!(
                "Who allowed it, did it run once, did it stop: checkrein why {}",
                last.receipt.short()
            ),
            (None, None) => String::new(),
        },
    }
}

/// The turn that a mission failed by. Among fixed steps, any that follow it are those for a failure.
pub(crate) fn failed_turn(mission: &MissionView) -> Option<&ReceiptView> {
    let first = mission.receipts.iter().find(|it| it.outcome != Outcome::Succeeded);
    first
        .filter(|_| mission.bounds.is_none() && mission.state == MissionState::Failed)
        .or(mission.receipts.last())
}

/// The receipts, the stop and the next step. `watched` says that each turn's evidence has already been shown.
pub(crate) fn ending(mission: &MissionView, watched: bool) -> String {
    let mut parts = Vec::new();
    let last = mission.receipts.last();
    if last.is_some() {
        parts.push(table(&mission.receipts, &["ACCOUNT"]) + "\n");
    }
    parts.push(headline(mission));
    let was_last_seen =
        |failed: &&ReceiptView| watched && last.is_some_and(|last| last.turn == failed.turn);
    if let Some(failed) = failed_turn(mission)
        .filter(|it| mission.state == MissionState::Failed && !was_last_seen(it))
    {
        parts.push(format!("Turn {}: {}", failed.turn, content(failed.evidence.as_deref())));
    }
    let settled = last.and_then(|last| last.reconciliation.as_ref());
    parts.extend(mission.stop.iter().map(|stop| receipt::stop(stop, settled)));
    parts.push(next_step(mission));
    format!("{}{}", if watched { "\n" } else { "" }, parts.join("\n"))
}

pub(crate) fn mission(mission: &MissionView) -> String {
    let mut facts = terms(mission, &Settings::new());
    facts.add("Digest", mission.digest);
    facts.add("Proposed", time(mission.proposed_at) + &account::by(mission.proposed_by.as_ref()));
    for signed in &mission.signatures {
        facts.add("Signed", team::signature(signed));
    }
    if let Some(approval) = &mission.approval {
        let (approver, grant) =
            (visible(&approval.who_and_how()).into_owned(), approval.grant.short());
        facts.add(
            "Approved",
            format_args!("{} by {approver}, under grant {grant}", time(approval.approved_at)),
        );
    }
    if let Some(rejected) = &mission.rejected {
        let reason = mission.rejection.as_deref().map(|reason| format!(": {}", visible(reason)));
        facts.add("Rejected", words::who_and_when(rejected) + &reason.unwrap_or_default());
    }
    format!(
        "{}\n\n{}",
        facts.under(bold(content(mission.title.as_deref()))),
        ending(mission, false)
    )
}
