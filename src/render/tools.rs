//! Tool calls, policies and sessions.

use checkrein_events::event::{CONNECTION_TOOL, Outcome};
use checkrein_events::visible;
use checkrein_policy::Connection;
use checkrein_projections::view::{
    SessionView, ToolCallState, ToolCallView, Verdict, because, word,
};
use serde_json::Value;

use super::layout::Facts;
use super::table::Listed;
use super::words::{self, Tone, bold, content, dim, time, toned};

fn state(call: &ToolCallView) -> String {
    let tone = match call.state {
        ToolCallState::Allowed => Tone::Good,
        ToolCallState::Pending | ToolCallState::Approved => Tone::Busy,
        _ => Tone::Bad,
    };
    match call.altered {
        true => toned(Tone::Unknown, "altered"),
        false => toned(tone, word(&call.state)),
    }
}

/// A call that just ended without a word on how is told apart from one that may or may not have happened.
fn outcome(call: &ToolCallView) -> String {
    match call.outcome {
        Outcome::Unknown if !call.in_doubt => dim("not reported"),
        outcome => words::outcome(outcome),
    }
}

/// The connection out of a cell that `call` is, if it is one.
pub(super) fn connection_in(call: &ToolCallView) -> Option<Connection> {
    Connection::of(
        &serde_json::from_value(call.request.clone().filter(|_| call.tool == CONNECTION_TOOL)?)
            .ok()?,
    )
}

/// The tool and what it is aimed at, on one line.
pub(super) fn gist(call: &ToolCallView) -> String {
    let Some(request) = &call.request else {
        return format!("{}: {}", visible(&call.tool), words::plain(&content(None)));
    };
    if let Some(connection) = connection_in(call) {
        return format!("Connect: {connection}");
    }
    let paths = request["paths"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let aim: Vec<&str> = request["command"].as_str().into_iter().chain(paths).collect();
    let aim = if aim.is_empty() { request["arguments"].to_string() } else { aim.join(" ") };
    visible(&format!("{}: {aim:.400}", call.tool)).into_owned()
}

pub(crate) fn tool_call(call: &ToolCallView) -> String {
    let (mut facts, id) = (Facts::default(), call.receipt.short());
    let request = call.request.as_ref().unwrap_or(&Value::Null);
    facts.add("Agent", &call.agent);
    if let Some(session) = call.session {
        facts.add("Session", session.short());
    }
    if let Some(folder) = &call.folder {
        facts.add("Folder", visible(folder));
    }
    facts.add("Tool", visible(&call.tool));
    if let Some(erasure) = &call.erasure {
        facts.add("Content", words::erasure(erasure, call.erased));
    }
    super::salvage::add_lost(&mut facts, &call.content_lost);

    // An approval covers all of it, so all of it is shown.
    for (label, field) in
        [("Command", "command"), ("Paths", "paths"), ("In", "cwd"), ("Arguments", "arguments")]
    {
        match &request[field] {
            Value::Null => {}
            Value::Array(none) if none.is_empty() => {}
            Value::String(cwd) if field == "cwd" && call.folder.as_ref() == Some(cwd) => {}
            Value::String(text) => facts.add(label, visible(text)),
            other => facts.add(label, visible(&other.to_string())),
        }
    }
    facts.add("Asked", time(call.asked_at));
    facts.add(
        "State",
        state(call)
            + &call.reason.as_deref().map(|why| format!(": {}", visible(why))).unwrap_or_default(),
    );
    match (&call.approver, &call.approved) {
        (Some(name), Some(approved)) => facts.add(
            "Allowed by",
            format_args!(
                "{}, who signed for this one call at {}",
                visible(name),
                time(approved.at)
            ),
        ),
        (Some(name), None) => facts.add(
            "Allowed by",
            format_args!("{}, who signed the policy at event {}", visible(name), call.policy),
        ),
        (None, Some(approved)) => facts.add(
            "Approved",
            format_args!("{}, and that was taken back", words::who_and_when(approved)),
        ),
        (None, None) => {}
    }
    if let Some(rejected) = &call.rejected {
        facts.add("Rejected", words::who_and_when(rejected));
    }
    facts.add(
        "Outcome",
        match (call.state, call.reported_at) {
            (ToolCallState::Allowed, None) => {
                format!("{}: its client has not reported back", words::outcome(Outcome::Unknown))
            }
            (ToolCallState::Allowed, Some(_))
                if call.outcome == Outcome::Unknown && !call.in_doubt =>
            {
                "not reported: it ended, and its client does not say how".into()
            }
            (ToolCallState::Allowed, Some(_)) => format!(
                "{}, by its client's word: {}",
                words::outcome(call.outcome),
                content(call.evidence.as_deref())
            ),
            _ => "it was not let through".into(),
        },
    );
    if call.altered {
        let ran = content(call.ran_as.as_ref().map(Value::to_string).as_deref());
        facts.add(
            "Altered",
            format_args!(
                "{}: {ran}",
                toned(Tone::Unknown, "its client ran something other than was judged")
            ),
        );
    }
    let similar = match &call.similar[..] {
        [] => String::new(),
        rules => format!(
            "\n\nWith --always, or --session until its session ends, the approval also signs:\n{}",
            super::rules(rules)
        ),
    };
    let next = match call.state {
        ToolCallState::Pending => format!(
            "To let it run once, before {}:\ncheckrein approve {id} --digest {}\nOr: checkrein reject {id}{similar}",
            call.expires.map_or(String::new(), time),
            call.digest
        ),
        ToolCallState::Approved => {
            "It runs once: now if its agent is waiting, and otherwise when the agent makes the identical call again.".into()
        }
        ToolCallState::Denied | ToolCallState::Expired if !call.similar.is_empty() => {
            format!("To allow calls like it, add this to the policy:\n{}", super::rules(&call.similar))
        }
        _ if call.tool == CONNECTION_TOOL => dim("The launcher's proxy makes a cell's connections, and only those that are let through."),
        _ => dim("This receipt is reported, not enforced: the agent's client runs its own tools."),
    };
    format!("{}\n\n{next}", facts.under(bold(format_args!("Tool call {}", call.receipt))))
}

fn standing(view: &SessionView) -> String {
    if view.running { toned(Tone::Busy, "running") } else { words::outcome(view.outcome) }
}

pub(crate) fn session(view: &SessionView) -> String {
    let mut facts = Facts::default();
    facts.add("Command", content(view.command.as_deref()));
    facts.add("Began", time(view.began_at));
    if let Some(erasure) = &view.erasure {
        facts.add("Content", words::erasure(erasure, view.erased));
    }
    super::salvage::add_lost(&mut facts, &view.content_lost);

    match (view.cause, view.cessation) {
        (Some(cause), Some(cessation)) => {
            let tone = if cessation == Verdict::Verified { Tone::Good } else { Tone::Unknown };
            let asked = view.stopped.as_ref().map(|it| format!(" {}", words::who_and_when(it)));
            facts.add(
                "Stopped",
                format_args!("because {}{}", because(cause), asked.unwrap_or_default()),
            );
            facts.add(
                "Cessation",
                format_args!(
                    "{}: {}",
                    toned(tone, word(&cessation)),
                    content(view.evidence.as_deref())
                ),
            );
        }
        _ => facts.add(
            "State",
            standing(view)
                + &view
                    .evidence
                    .as_deref()
                    .map(|seen| format!(": {}", visible(seen)))
                    .unwrap_or_default(),
        ),
    }
    if let Some(settled) = &view.settled {
        let seen = if settled.by_cell { "the end of its cell" } else { "its launcher's report" };
        let who = settled.operator.as_deref().map_or(seen.into(), visible);
        let (at, note) = (time(settled.settled_at), content(settled.note.as_deref()));
        facts.add("Settled", format_args!("no process is left, by {who} at {at}: {note}"));
    } else if view.is_unsettled() {
        facts.add(
            "Now",
            format_args!("{}\n{}", toned(Tone::Unknown, "it may still be running"), view.way_out()),
        );
    }
    super::cell::add_snapshots(&mut facts, view);
    facts.under(format_args!("Session {} of agent {}", view.session.short(), view.agent))
}

impl Listed for ToolCallView {
    const HEADINGS: &[&str] =
        &["CALL", "ASKED", "STATE", "OUTCOME", "AGENT", "SESSION", "FOLDER", "REQUEST"];
    const SPARE: &[&str] = &["ASKED", "OUTCOME", "SESSION"];
    const NONE: &str = "No tool calls yet. Try: checkrein launch -- claude";

    fn id(&self) -> String {
        self.receipt.short()
    }

    fn cells(&self) -> Vec<String> {
        vec![
            self.id(),
            time(self.asked_at),
            state(self),
            outcome(self),
            self.agent.to_string(),
            self.session.map_or_else(|| dim("-"), |session| session.short()),
            // Worktrees of one project usually differ in the last part of their paths.
            self.folder
                .as_deref()
                .and_then(|it| it.rsplit('/').find(|part| !part.is_empty()))
                .map_or_else(|| dim("-"), |name| format!("{:.24}", visible(name))),
            gist(self),
        ]
    }
}

impl Listed for SessionView {
    const HEADINGS: &[&str] = &["SESSION", "BEGAN", "STATE", "AGENT", "COMMAND"];
    const NONE: &str = "No sessions yet. Try: checkrein launch --agent coder -- codex";

    fn id(&self) -> String {
        self.session.short()
    }

    fn cells(&self) -> Vec<String> {
        vec![
            self.id(),
            time(self.began_at),
            standing(self),
            self.agent.to_string(),
            content(self.command.as_deref()),
        ]
    }
}
