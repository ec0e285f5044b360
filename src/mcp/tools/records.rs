//! Reading the agent's own missions and receipts.

use checkrein_actors::api::{
    AwaitDecision, Call, List, ListMissions, ListReceipts, Review, Show, Shown, Wait,
};
use checkrein_events::Result;
use checkrein_projections::view::{MissionState, MissionView};
use serde_json::{Value, json};

use super::views;
use crate::mcp::bounded::ITEMS_KEPT;
use crate::mcp::daemon::{Daemon, TIMED_OUT_CODE};
use crate::mcp::schema::{Arguments, Kind, Parameter, optional};
use crate::mcp::tool::{Effect, Tool};

pub(super) const BEFORE: Parameter =
    optional("before", Kind::Text, "The `older` of the last page, for the page before it.");

pub(super) const STATUS: Tool = Tool {
    name: "status",
    description: "With an id, shows that mission (its decision, state, latest receipts and what to do next), receipt \
        (with its output), grant or research turn. With none, lists your latest missions.",
    effect: Effect::Looks,
    parameters: &[
        optional("id", Kind::Text, "Any id of yours, or a unique prefix."),
        optional(
            "wait",
            Kind::Flag,
            "True to wait up to 30 s for a decision, or for running fixed steps to end.",
        ),
        BEFORE,
    ],
    run: status,
};

#[warn(clippy::wildcard_enum_match_arm)]
fn status(daemon: &Daemon, arguments: Arguments) -> Result<Value> {
    let Some(id) = arguments.optional("id") else {
        let page = daemon.ask(&ListMissions(page(&arguments)))?;
        let missions: Value = page.items.iter().map(views::mission_line).collect();
        return Ok(json!({"missions": missions, "older": page.next}));
    };
    Ok(match daemon.ask(&Show { id: id.into() })? {
        Shown::Mission(mission)
            if arguments.value("wait") == true && mission.state == MissionState::Proposed =>
        {
            views::mission(or_as_it_stands(
                daemon,
                &AwaitDecision::new(mission.mission.to_string()),
                &mission,
            )?)
        }
        Shown::Mission(mission) if arguments.value("wait") == true => {
            views::mission(await_end(daemon, *mission)?)
        }
        Shown::Mission(mission) => views::mission(*mission),
        Shown::Receipt(receipt) => views::receipt(*receipt),
        Shown::Research(research) => json!(research),
        Shown::Grant(grant) => json!(grant),
        Shown::Standing(standing) => json!(standing),
        Shown::Actor(actor) => json!(actor),
        Shown::Account(account) => json!(account),
        Shown::ToolCall(call) => json!(call),
        Shown::Session(session) => json!(session),
        Shown::Task(task) => super::task_views::task(&task, &daemon.context.agent),
        _ => unreachable!("every kind has an arm"),
    })
}

/// The mission once it is over, or as it stands when half of the call's time has gone.
pub(super) fn await_end(daemon: &Daemon, view: MissionView) -> Result<MissionView> {
    // An open mission would be waiting for the very agent that waits for it.
    if view.state != MissionState::Running || view.bounds.is_some() {
        return Ok(view);
    }
    or_as_it_stands(daemon, &Wait { mission: view.mission.to_string() }, &view)
}

fn or_as_it_stands(
    daemon: &Daemon,
    wait: &impl Call<Reply = MissionView>,
    view: &MissionView,
) -> Result<MissionView> {
    let mission = view.mission.to_string();
    match daemon.briefly().ask(wait) {
        Err(error) if error.code == TIMED_OUT_CODE => Ok(daemon.ask(&Review { mission })?.mission),
        ended => ended,
    }
}

pub(super) const RECEIPTS: Tool = Tool {
    name: "receipts",
    description: "Lists your latest receipts, newest first: what was sent, who approved it and how it ended. Use it \
        to find out whether a call that timed out took effect. `status` with a receipt's id gives its output.",
    effect: Effect::Looks,
    parameters: &[
        optional("mission", Kind::Text, "Only this mission's."),
        optional("account", Kind::Text, "Only this account's."),
        BEFORE,
    ],
    run: receipts,
};

fn receipts(daemon: &Daemon, arguments: Arguments) -> Result<Value> {
    let mut list = page(&arguments);
    list.filter.account = arguments.optional("account").map(str::parse).transpose()?;
    if let Some(mission) = arguments.optional("mission") {
        let reviewed = daemon.ask(&Review { mission: mission.into() })?;
        list.filter.mission = Some(reviewed.mission.mission);
    }
    let page = daemon.ask(&ListReceipts(list))?;
    let receipts: Value = page.items.iter().map(views::receipt_line).collect();
    Ok(json!({"receipts": receipts, "older": page.next}))
}

fn page(arguments: &Arguments) -> List {
    let before = arguments.optional("before").map(Into::into);
    List { before, limit: Some(ITEMS_KEPT), ..List::default() }
}
