//! Proposing, running and stopping the agent's own missions.

use checkrein_actors::api::limits::{KEY_BYTES_MAX, TURNS_MAX};
use checkrein_actors::api::{Finish, Propose, Start, Step, Stop};
use checkrein_events::{Error, Result};
use serde_json::{Value, json};

use super::records::await_end;
use super::{KEY, MISSION, views};
use crate::mcp::daemon::Daemon;
use crate::mcp::schema::{Arguments, Kind, Parameter, optional, required};
use crate::mcp::tool::{Effect, Tool};

const ACTION: Parameter = required("action", Kind::Text, "An action that `context` lists.");
const ARGUMENTS: Parameter = optional(
    "arguments",
    Kind::Open,
    "The action's arguments, as `context` describes them. For exec: {\"argv\": [\"make\", \"test\"]}.",
);
/// For what can happen only once to a mission, with or without a key.
pub(super) const SPARE_KEY: Parameter = optional(
    "key",
    Kind::Short(KEY_BYTES_MAX),
    "A name that you make up for this request. Repeating the call is safe without one.",
);

pub(super) const STEPS: Parameter = optional(
    "steps",
    Kind::List(&Kind::Closed(&[ACTION, ARGUMENTS])),
    "Fixed steps, run in order by `start`. The first that fails ends the mission.",
);
pub(super) const BOUNDS: Parameter = optional(
    "bounds",
    Kind::Closed(&[
        required("turns", Kind::Count(TURNS_MAX as u64), "The most steps."),
        required("actions", Kind::List(&Kind::Text), "The actions that a step may use."),
        optional("programs", Kind::List(&Kind::Text), "The programs that exec may start."),
    ]),
    "In place of `steps`: the limits of an open mission, whose turns you take with `step`.",
);

pub(super) const PROPOSE: Tool = Tool {
    name: "propose",
    description: "Asks a person to approve a mission: either fixed `steps`, or `bounds` within which you pick steps \
        later. Nothing runs. It answers at once with decision \"pending\" and the command that the user must run; \
        you cannot approve. Repeat the identical call to collect the decision: approved, rejected or expired.",
    effect: Effect::Records,
    parameters: &[
        KEY,
        required("title", Kind::Text, "What the mission is for, for the person who approves it."),
        required("account", Kind::Text, "An account that `context` lists a grant for."),
        optional(
            "deadline",
            Kind::Text,
            "Such as \"30m\", counted from now, so waiting for approval uses it up. By default 24h.",
        ),
        STEPS,
        BOUNDS,
        optional("pilot", Kind::Flag, "True to try actions that are not certified yet."),
    ],
    run: propose,
};

/// The proposal that a tool's arguments describe.
pub(super) fn proposal(arguments: &Arguments) -> Result<Propose> {
    let mut mission = arguments.0.clone();
    mission.remove("key");
    if let Some(Value::Array(steps)) = mission.get_mut("steps") {
        steps.iter_mut().try_for_each(flatten)?;
    }
    Ok(Propose::new(mission.into()))
}

fn propose(daemon: &Daemon, arguments: Arguments) -> Result<Value> {
    let reviewed = daemon.send(&proposal(&arguments)?, arguments.key())?;
    let mut answer = views::mission(reviewed.mission);
    answer["obstacle"] = json!(reviewed.obstacle);
    answer["not_covered"] = json!(reviewed.not_covered);
    Ok(answer)
}

/// A mission file has a step's arguments beside its action.
fn flatten(step: &mut Value) -> Result<()> {
    let mut flat = step["arguments"].as_object().cloned().unwrap_or_default();
    if flat.insert("action".into(), step["action"].take()).is_some() {
        let message = "a step has `action` among its arguments";
        return Err(Error::input("bad_argument", message, "Give it once, beside `arguments`."));
    }
    *step = flat.into();
    Ok(())
}

pub(super) const START: Tool = Tool {
    name: "start",
    description: "Runs an approved mission's fixed steps, waits up to 30 s, and gives its state and receipts. If it \
        is still running, follow it with `status`. A mission runs once, however often it is started.",
    effect: Effect::Acts,
    parameters: &[
        MISSION,
        optional("wait", Kind::Flag, "False to answer as soon as it has started."),
        SPARE_KEY,
    ],
    run: |daemon, arguments| {
        let start = Start { mission: arguments.text("mission"), wait: false, environment: None };
        let started = daemon.send(&start, arguments.key())?;
        let waits = arguments.value("wait") != false;
        Ok(views::mission(if waits { await_end(daemon, started)? } else { started }))
    },
};

pub(super) const STEP: Tool = Tool {
    name: "step",
    description: "Takes one turn of an approved open mission, and gives its receipt: check its `outcome`. A step that \
        fails uses a turn and leaves the mission open. One step runs at a time. No `start` is needed.",
    effect: Effect::Acts,
    parameters: &[KEY, MISSION, ACTION, ARGUMENTS],
    run: |daemon, arguments| {
        let step = Step {
            mission: arguments.text("mission"),
            action: arguments.text("action"),
            arguments: arguments.value("arguments").as_object().cloned().unwrap_or_default(),
            environment: None,
        };
        daemon.send(&step, arguments.key()).map(views::receipt)
    },
};

pub(super) const FINISH: Tool = Tool {
    name: "finish",
    description: "Ends an open mission whose work is done, and frees its account. Its unused turns are given up.",
    effect: Effect::Records,
    parameters: &[MISSION, SPARE_KEY],
    run: |daemon, arguments| {
        let finish = Finish { mission: arguments.text("mission") };
        daemon.send(&finish, arguments.key()).map(views::mission)
    },
};

pub(super) const STOP: Tool = Tool {
    name: "stop",
    description: "Stops one of your missions or tasks for good, or withdraws it if it has not started, or interrupts a \
        calculation. Each stop's `cessation` is verified or unknown, with the evidence. It works while other calls \
        are waiting.",
    effect: Effect::Stops,
    parameters: &[required("mission", Kind::Text, "The id of any work of yours."), SPARE_KEY],
    run: |daemon, arguments| {
        let stopped = daemon.send(&Stop { mission: arguments.text("mission") }, arguments.key())?;
        let mut answer = json!(stopped);
        if stopped.may_still_run() {
            answer["next"] = "The work may still be going on. Tell the user.".into();
        }
        Ok(answer)
    },
};
