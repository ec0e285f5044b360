//! The inbox as a list.

use checkrein_actors::api::TaskView;
use checkrein_events::{Name, Timestamp, visible};
use checkrein_projections::view::{MissionView, QuarantineView, SessionView, ToolCallView};
use serde::Serialize;

use super::table::Listed;
use super::tools::gist;
use super::words::{content, dim, plain, time};

/// Something that waits for a person.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Entry {
    pub kind: &'static str,
    pub id: String,
    #[serde(skip)]
    pub short_id: String,
    pub agent: Option<Name>,
    pub since: Timestamp,
    pub what: String,
    /// The command that shows it, or the way out of it.
    pub next: String,
    /// Whether `next` is a way out that no key in the inbox takes.
    #[serde(skip)]
    pub is_unknown: bool,
}

impl Entry {
    fn new(
        kind: &'static str,
        (id, short_id): (String, String),
        since: Timestamp,
        what: String,
    ) -> Self {
        let next = format!("checkrein review {short_id}");
        Self { kind, id, short_id, agent: None, since, what: plain(&what), next, is_unknown: false }
    }

    pub fn of_call(call: &ToolCallView) -> Self {
        let ids = (call.receipt.to_string(), call.receipt.short());
        Self {
            agent: Some(call.agent.clone()),
            ..Self::new("tool-call", ids, call.asked_at, gist(call))
        }
    }

    pub fn of_mission(mission: &MissionView) -> Self {
        let (ids, title) = (
            (mission.mission.to_string(), mission.mission.short()),
            content(mission.title.as_deref()),
        );
        Self {
            agent: mission.agent.clone(),
            ..Self::new("mission", ids, mission.proposed_at, title)
        }
    }

    pub fn of_task(task: &TaskView, sender: &Name, since: Timestamp, what: String) -> Self {
        let entry = Self::new("task", (task.task.clone(), task.task.clone()), since, what);
        Self {
            agent: Some(sender.clone()),
            next: format!("checkrein task show {}", task.task),
            ..entry
        }
    }

    pub fn of_quarantine(held: &QuarantineView) -> Self {
        let ids = (held.account.to_string(), held.account.to_string());
        let lane = held.lane.as_ref().map(|lane| format!("lane {lane}: ")).unwrap_or_default();
        let entry =
            Self::new("quarantine", ids, held.since, visible(&(lane + &held.reason)).into());
        Self { next: visible(&held.hint).into(), is_unknown: true, ..entry }
    }

    /// A task's quarantine, with the way out for its worker's owner.
    pub fn of_uncertain(task: &TaskView) -> Option<Self> {
        Some(Self {
            next: visible(&task.next).into(),
            ..Self::of_quarantine(task.quarantine.as_ref()?)
        })
    }

    pub fn of_session(view: &SessionView) -> Self {
        let (ids, since) = (
            (view.session.to_string(), view.session.short()),
            view.ended_at.unwrap_or(view.began_at),
        );
        let entry = Self::new(
            "session",
            ids,
            since,
            "its end is unknown, so it may still be running".into(),
        );
        Self { agent: Some(view.agent.clone()), next: view.way_out(), is_unknown: true, ..entry }
    }
}

impl Listed for Entry {
    const HEADINGS: &[&str] = &["KIND", "ID", "SINCE", "AGENT", "WHAT"];
    const SPARE: &[&str] = &["SINCE"];
    const NONE: &str = "Nothing waits for you.";

    fn id(&self) -> String {
        self.short_id.clone()
    }

    fn cells(&self) -> Vec<String> {
        let agent = self.agent.as_ref().map_or_else(|| dim("-"), Name::to_string);
        vec![self.kind.into(), self.id(), time(self.since), agent, self.what.clone()]
    }

    fn notes(&self) -> Vec<String> {
        Vec::from_iter(
            self.is_unknown.then(|| self.next.replacen(": checkrein ", ":\ncheckrein ", 1)),
        )
    }
}
