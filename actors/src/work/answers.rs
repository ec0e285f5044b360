//! The three answers for each kind of work. They are worded here once, so that every surface says the same.

use std::collections::BTreeSet;

use Certainty::{No, NotYet, Unknown, Yes};
use checkrein_events::Principal;
use checkrein_events::event::Outcome;
use checkrein_projections::view::{
    MissionState, MissionView, ResearchView, SessionView, Story, TaskStatus, ToolCallState,
    ToolCallView, Verdict, WorkEnd,
};
use serde::{Deserialize, Serialize};

use crate::task::{CancelState, TaskView};

/// Who allowed a piece of work, whether it ran once, and whether it really stopped.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ThreeAnswers {
    /// Who allowed this?
    pub allowed: OneAnswer,
    /// Did it run once?
    pub ran_once: OneAnswer,
    /// Did it really stop?
    pub stopped: OneAnswer,
}

/// The answer to one of the three questions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct OneAnswer {
    /// The answer in a word.
    pub certainty: Certainty,
    /// The answer for people. Its wording may change, and names in it are as their owners chose them.
    pub text: String,
}

/// An answer in a word.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
#[serde(rename_all = "kebab-case")]
pub enum Certainty {
    /// It was allowed, it ran, or it is at rest.
    Yes,
    /// It was not allowed, or it did not run.
    No,
    /// It is still waiting or running.
    NotYet,
    /// The log cannot tell.
    Unknown,
}

fn say(certainty: Certainty, text: impl Into<String>) -> OneAnswer {
    OneAnswer { certainty, text: text.into() }
}

fn nothing_to_stop() -> OneAnswer {
    say(Yes, "There was nothing to stop.")
}

fn who(by: Option<&Principal>) -> String {
    by.map_or("the runtime".into(), Principal::to_string)
}

fn after_stop(cessation: Verdict) -> OneAnswer {
    match cessation {
        Verdict::Verified => say(Yes, "Yes, verified."),
        Verdict::Unknown => say(Unknown, "Unknown."),
    }
}

pub(super) fn of_turn(Story { turn, approval, .. }: &Story) -> ThreeAnswers {
    let ran_once = match turn.outcome {
        _ if turn.in_flight => say(NotYet, "It is running now, and will not be sent again."),
        Outcome::NotSent => say(No, "No: it was never sent."),
        Outcome::Unknown => {
            say(Unknown, "Unknown. It was sent at most once, and never will be again.")
        }
        Outcome::Succeeded | Outcome::Failed | Outcome::Interrupted => {
            say(Yes, "Yes, exactly once.")
        }
    };
    let stopped = match &turn.stop {
        Some(stop) => after_stop(stop.cessation),
        None if turn.in_flight => {
            say(NotYet, format!("Not yet. To stop it: checkrein stop {}", turn.mission.short()))
        }
        None => match WorkEnd::of(turn.outcome, turn.result.as_ref(), turn.evidence.as_deref()) {
            end @ WorkEnd::Unknown => say(Unknown, end.answer()),
            end => say(Yes, end.answer()),
        },
    };
    ThreeAnswers { allowed: say(Yes, approval.who_and_how()), ran_once, stopped }
}

pub(super) fn of_unsent_mission(mission: &MissionView) -> ThreeAnswers {
    let allowed = match (&mission.approval, &mission.rejected) {
        (Some(approval), _) => say(Yes, approval.who_and_how()),
        (None, Some(rejected)) => {
            say(No, format!("Nobody. It was rejected by {}.", who(rejected.by.as_ref())))
        }
        (None, None) if mission.state == MissionState::Unknown => {
            say(Unknown, "Unknown. The log has no approval of it, but has lost some events.")
        }
        (None, None) if mission.state.is_over() => say(No, "Nobody. It was never approved."),
        (None, None) => say(NotYet, "Nobody yet. It waits for approval."),
    };
    let ran_once = match mission.state {
        // After a restore, the log may lack turns that were sent.
        MissionState::Unknown => {
            say(Unknown, "Unknown. The log has no turn of it, and none will be sent.")
        }
        state if state.is_over() => say(No, "No: nothing was sent for it."),
        _ => say(NotYet, "Not yet: nothing has been sent for it."),
    };
    let stop = mission.stop.as_ref();
    let stopped = stop.map_or_else(nothing_to_stop, |stop| after_stop(stop.cessation));
    ThreeAnswers { allowed, ran_once, stopped }
}

pub(super) fn of_tool_call(call: &ToolCallView) -> ThreeAnswers {
    let allowed = match (&call.approver, &call.rejected) {
        (_, Some(rejected)) if call.state == ToolCallState::Rejected => {
            say(No, format!("Nobody. It was rejected by {}.", who(rejected.by.as_ref())))
        }
        (Some(name), _) if call.approved.is_some() => {
            say(Yes, format!("{name}, who signed for this one call"))
        }
        (Some(name), _) => {
            let rest = if call.passed { ", which left it to its client's own rules" } else { "" };
            say(Yes, format!("{name}, who signed the policy at event {}{rest}", call.policy))
        }
        _ if call.state == ToolCallState::Pending => {
            say(NotYet, "Nobody yet. It waits for approval.")
        }
        _ if call.state == ToolCallState::Denied => {
            say(No, format!("Nobody. The policy at event {} denies it.", call.policy))
        }
        _ => say(No, "Nobody. Its time ran out, or its session ended, before anyone decided."),
    };
    let allowed = match call.altered {
        true => {
            say(No, "Nobody. Its client says that it ran something other than what was allowed.")
        }
        false => allowed,
    };
    let (ran_once, stopped) = match (call.state, call.outcome) {
        (ToolCallState::Pending | ToolCallState::Approved, _) => {
            (say(NotYet, "Not yet: it has not been let through."), nothing_to_stop())
        }
        (ToolCallState::Denied | ToolCallState::Rejected | ToolCallState::Expired, _) => {
            (say(No, "No: it was not let through."), nothing_to_stop())
        }
        (ToolCallState::Allowed, Outcome::NotSent) => {
            (say(No, "No, by its client's word. It was let through once."), nothing_to_stop())
        }
        (ToolCallState::Allowed, Outcome::Unknown) if !call.in_doubt => (
            say(Yes, "Yes, by its client's word, which does not say whether it succeeded."),
            say(Yes, "It ended, by its client's word."),
        ),
        (ToolCallState::Allowed, Outcome::Unknown) => {
            let see = call.session.map(|session| {
                format!(" It cannot outlast its session. See: checkrein why {}", session.short())
            });
            (
                say(Unknown, "Unknown. It was let through once, and may or may not have happened."),
                say(Unknown, format!("Unknown.{}", see.unwrap_or_default())),
            )
        }
        (ToolCallState::Allowed, _) => (
            say(Yes, "Yes, by its client's word. It was let through once."),
            say(Yes, "It ended, by its client's word."),
        ),
    };
    ThreeAnswers { allowed, ran_once, stopped }
}

pub(super) fn of_session(session: &SessionView) -> ThreeAnswers {
    let (id, agent) = (session.session.short(), &session.agent);
    let settled = session.settled.as_ref().map(|settled| {
        let note = settled.note.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
        match &settled.operator {
            Some(operator) => format!("Yes, by the signed word of {operator}{note}"),
            None if settled.by_cell => format!("Yes. Its cell was seen to have ended{note}"),
            None => {
                format!("Yes. Its launcher reported later that none of its processes is left{note}")
            }
        }
    });
    let stopped = match session.cessation {
        _ if settled.is_some() => say(Yes, settled.unwrap_or_default()),
        Some(cessation) => after_stop(cessation),
        None if session.running => say(NotYet, format!("Not yet. To stop it: checkrein stop {id}")),
        None if session.outcome == Outcome::Unknown => {
            say(Unknown, "Unknown. Its launcher did not report its end.")
        }
        None => {
            let seen = session.evidence.as_ref().map(|it| format!(" What was seen: {it}"));
            say(Yes, format!("Yes. None of its processes was left.{}", seen.unwrap_or_default()))
        }
    };
    ThreeAnswers {
        allowed: say(
            Yes,
            format!(
                "A launch needs no approval. The policy of agent {agent} judges each of its calls."
            ),
        ),
        ran_once: say(
            Yes,
            format!("It began once. For what it did: checkrein calls --session {id}"),
        ),
        stopped,
    }
}

pub(super) fn of_research(research: &ResearchView) -> ThreeAnswers {
    let grants = BTreeSet::from_iter(research.reads.iter().map(|read| read.grant.short()));
    let allowed = match Vec::from_iter(grants).join(", ") {
        none if none.is_empty() => "It read nothing, and so needed no grant.".into(),
        grants => format!("Its reads needed no approval, and were made under the grant {grants}."),
    };
    let calculations = &research.calculations;
    let stop = calculations.iter().rev().find_map(|it| it.cessation);
    let stopped = match stop {
        _ if calculations.iter().any(|it| it.in_flight) => say(
            NotYet,
            format!("Not yet. To stop it: checkrein stop {}", research.research.short()),
        ),
        Some(cessation) => after_stop(cessation),
        None => say(Yes, "None of its calculations is running."),
    };
    let ran_once = say(
        Yes,
        "Each read and calculation ran at most once. None is evidence that anything happened.",
    );
    ThreeAnswers { allowed: say(Yes, allowed), ran_once, stopped }
}

pub(super) fn of_task(task: &TaskView) -> ThreeAnswers {
    let ran = task.states.contains(&TaskStatus::Working);
    let is_over =
        matches!(task.status, TaskStatus::Accepted | TaskStatus::Cancelled | TaskStatus::Failed);
    let [requester, worker] = [&task.requester, &task.worker]
        .map(|it| format!("{} (key {})", it.agent, it.owner.fingerprint()));
    let (allowed, ran_once) = match (ran, is_over) {
        (true, _) => (
            say(
                Yes,
                format!("The owners of {requester} and {worker}, who both signed for each turn"),
            ),
            match task.uncertain {
                true => say(
                    Unknown,
                    "Unknown. Each turn was sent at most once, and what became of one is not known.",
                ),
                false => say(Yes, "No turn of it was sent more than once."),
            },
        ),
        (false, true) => (
            say(No, "Nobody. No turn had both owners' approval."),
            say(No, "No: nothing was sent for it."),
        ),
        (false, false) => (
            say(NotYet, "Nobody yet. A turn needs both owners' approval."),
            say(NotYet, "Not yet: nothing has been sent for it."),
        ),
    };
    let cancelled_by = who(task.cancelled.as_ref().and_then(|it| it.by.as_ref()));
    let stopped = match task.cancel {
        Some(CancelState::Observed) => {
            say(Yes, format!("Yes, verified. It was cancelled by {cancelled_by}."))
        }
        Some(CancelState::Requested) => say(
            Unknown,
            format!(
                "Unknown. It was cancelled by {cancelled_by}, and its worker was not seen at rest."
            ),
        ),
        None if task.uncertain => say(Unknown, "Unknown. One of its turns has not been settled."),
        None if is_over => say(Yes, "It has ended."),
        None => say(NotYet, format!("Not yet. To stop it: checkrein task cancel {}", task.task)),
    };
    ThreeAnswers { allowed, ran_once, stopped }
}
