//! One event as the report shows it.

use checkrein_events::content::Plan;
use checkrein_events::store::Detail;
use checkrein_events::{Event, Position, Record, Result, Subject, Timestamp, visible};
use checkrein_projections::Query;
use checkrein_projections::view::{EventView, word};

use crate::render::{plain, request};

const DETAIL_CHARS_MAX: usize = 400;

pub(super) struct Line {
    pub position: Position,
    pub time: Timestamp,
    pub kind: String,
    /// How its work ended or was judged. It is also the badge's class.
    pub badge: Option<String>,
    pub summary: String,
    /// From its content: a title, a command, a note or evidence.
    pub detail: Option<String>,
    /// Who asked and signed, and each id in full, so that a search of the page finds it.
    pub facts: String,
}

fn detail(query: &Query, record: &Record) -> Result<Option<String>> {
    Ok(match &record.event {
        Event::MissionProposed(_) => record.open_content::<Plan>().map(|plan| plan.title),
        Event::MissionApproved(_) | Event::MissionCovered(_) | Event::MissionRejected(_) => {
            let mission = record.event.mission().map(|it| query.mission(it)).transpose()?.flatten();
            let reason = matches!(record.event, Event::MissionRejected(_))
                .then(|| record.open_content::<String>());
            mission
                .and_then(|it| it.title)
                .into_iter()
                .chain(reason.flatten())
                .reduce(|title, why| format!("{title}: {why}"))
        }
        Event::TurnIntended(it) => {
            query.receipt(it.mission, it.turn)?.map(|it| plain(&request(&it.request).join("; ")))
        }
        Event::TurnEnded(it) => query.receipt(it.mission, it.turn)?.and_then(|it| it.evidence),
        Event::ToolCalled(checkrein_events::event::ToolCalled { call, .. })
        | Event::ToolCallApproved(checkrein_events::event::ToolCallApproved { call, .. }) => {
            query.tool_call(*call)?.and_then(|it| it.request).map(|call| match &call["command"] {
                serde_json::Value::String(command) => command.clone(),
                _ if call["paths"].as_array().is_some_and(|it| !it.is_empty()) => {
                    call["paths"].to_string()
                }
                _ => call["arguments"].to_string(),
            })
        }
        Event::RequestRefused(it) => Some(it.message.clone()),
        _ => record.open_content(),
    })
}

fn facts(record: &Record, view: &EventView) -> String {
    let (fields, mut facts) = (&view.fields, Vec::new());
    let mut add =
        |label: &str, value: Option<String>| facts.extend(value.map(|it| format!("{label} {it}")));
    add("by", view.by.as_ref().map(ToString::to_string));
    add(
        "signed by",
        fields
            .signer_name
            .as_ref()
            .zip(fields.signer.as_ref())
            .map(|(name, key)| format!("{name} ({key})")),
    );
    add("account", fields.account.as_ref().map(ToString::to_string));
    add("agent", fields.agent.as_ref().map(ToString::to_string));
    add("mission", view.mission.map(|it| it.to_string()));
    add("receipt", fields.receipt.map(|it| it.to_string()));
    add("session", fields.session.map(|it| it.to_string()));
    add("research", fields.research.map(|it| it.to_string()));
    add("grant", fields.grant.map(|it| it.to_string()));
    add("standing approval", fields.standing.map(|it| it.to_string()));
    add(
        "in the",
        record.subject().filter(|it| matches!(it, Subject::Task(_))).map(|it| it.to_string()),
    );
    facts.join(" · ")
}

impl Line {
    pub fn at(query: &Query, position: Position) -> Result<Self> {
        let record = query.record(position, Detail::WithContent)?;
        let view = query.event(&record)?;
        let fields = &view.fields;
        let badge = fields.outcome.map(|it| word(&it)).or(fields.state.map(|it| word(&it)));
        let cut = |text: String| {
            let text = visible(&text);
            let more = if text.chars().count() > DETAIL_CHARS_MAX { "…" } else { "" };
            format!("{text:.DETAIL_CHARS_MAX$}{more}")
        };
        Ok(Self {
            position,
            time: view.time,
            badge: badge.or(fields.decision.map(|it| word(&it))),
            summary: visible(&view.summary).into_owned(),
            detail: detail(query, &record)?.filter(|it| !it.is_empty()).map(cut),
            facts: visible(&facts(&record, &view)).into_owned(),
            kind: view.kind,
        })
    }
}
