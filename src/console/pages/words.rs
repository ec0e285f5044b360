//! How values are put on a page. Templates call these as methods.
//!
//! Only the console's own words and numbers are ever [`Safe`]. All other text is escaped by the template.

use askama::filters::Safe;
use checkrein_actors::api::{ActorState, OneAnswer, Stopped, ThreeAnswers};
use checkrein_events::event::{CONNECTION_TOOL, Cause, Coverage, Finding, Outcome, task_of_agent};
use checkrein_events::{Clock, Error, Name, SystemClock, Timestamp};
use checkrein_projections::view::{
    ActivityOutcome, Assurance, AttachmentView, GrantState, MissionState, MissionView, ReceiptView,
    ReconciliationView, SessionView, StandingState, StepView, TokenState, ToolCallState,
    ToolCallView, Verdict, because, word,
};
use serde_json::Value;

use crate::quoting::{quoted, request_lines};

pub(super) const GONE: &str = "(erased, being erased, or not in this copy)";
const BRIEF_CHARS_MAX: usize = 160;

/// A state as a coloured word. The class `unknown` is for what is not known, and for nothing else.
pub(super) trait Badge {
    fn look(&self) -> (&'static str, String);

    fn tone(&self) -> &'static str {
        self.look().0
    }

    /// What someone has found of it since, if it was unknown.
    fn settled(&self) -> Option<String> {
        None
    }

    fn badge(&self) -> Safe<String> {
        let badge = |(tone, word): (&str, String)| {
            format!(r#"<span class="badge {tone}">{}</span>"#, word.replace('-', " "))
        };
        let settled = self.settled().map(|word| badge(("plain settled", word)));
        Safe(Vec::from_iter([badge(self.look())].into_iter().chain(settled)).join(" "))
    }
}

macro_rules! badges {
    ($($kind:ident { $($($value:ident)|+ => $tone:literal),* })*) => {$(
        impl Badge for $kind {
            fn look(&self) -> (&'static str, String) {
                (match self { $($(Self::$value)|+ => $tone),* }, word(self))
            }
        }
    )*};
}

badges! {
    MissionState { Succeeded => "good", Failed => "bad", Proposed | Approved => "waits", Running => "busy",
        Rejected | Expired | Stopped => "plain", Unknown => "unknown" }
    Outcome { Succeeded => "good", Failed => "bad", Interrupted | NotSent => "plain", Unknown => "unknown" }
    Verdict { Verified => "good", Unknown => "unknown" }
    ToolCallState { Allowed => "good", Pending | Approved => "waits", Denied => "bad", Rejected | Expired => "plain" }
    GrantState { Live => "good", Expired | Revoked | Used => "plain" }
    ActorState { Running => "good", Restarting => "busy", Failed => "bad" }
    Assurance { Enforced => "enforced", Reported => "reported" }
    Coverage { Complete => "good", Truncated | Stale => "unknown" }
    Finding { Applied | NotApplied => "plain" }
}

impl Badge for ReceiptView {
    fn look(&self) -> (&'static str, String) {
        if self.in_flight { ("busy", "in flight".into()) } else { self.outcome.look() }
    }

    fn settled(&self) -> Option<String> {
        self.reconciliation.as_ref().filter(|_| self.outcome == Outcome::Unknown).map(found)
    }
}

fn found(reconciliation: &ReconciliationView) -> String {
    format!("found {}", word(&reconciliation.outcome))
}

impl Badge for MissionView {
    fn look(&self) -> (&'static str, String) {
        self.state.look()
    }

    fn settled(&self) -> Option<String> {
        self.reconciliation.as_ref().map(found)
    }
}

impl Badge for ActivityOutcome {
    fn look(&self) -> (&'static str, String) {
        let tone = match self {
            Self::Waiting => "waits",
            Self::Running => "busy",
            Self::Succeeded => "good",
            Self::Failed | Self::Refused => "bad",
            Self::Unknown => "unknown",
            _ => "plain",
        };
        (tone, word(self))
    }
}

impl Badge for StandingState {
    fn look(&self) -> (&'static str, String) {
        (if *self == Self::Live { "good" } else { "plain" }, word(self))
    }
}

impl Badge for TokenState {
    fn look(&self) -> (&'static str, String) {
        (if *self == Self::Live { "good" } else { "plain" }, word(self))
    }
}

impl Badge for ToolCallView {
    fn look(&self) -> (&'static str, String) {
        match (self.state, self.outcome) {
            _ if self.altered => ("bad", "altered".into()),
            (ToolCallState::Allowed, Outcome::Unknown) if !self.in_doubt => {
                ("plain", "not reported".into())
            }
            (ToolCallState::Allowed, outcome) => outcome.look(),
            (state, _) => state.look(),
        }
    }
}

impl Badge for SessionView {
    fn look(&self) -> (&'static str, String) {
        if self.running { ("busy", "running".into()) } else { self.outcome.look() }
    }

    fn settled(&self) -> Option<String> {
        self.settled.as_ref().map(|_| "found ended".into())
    }
}

pub(super) trait When {
    /// How far off it is.
    fn near(&self) -> Safe<String>;
    /// The time, and how far off it is.
    fn exact(&self) -> Safe<String>;
}

fn distance(at: Timestamp, now: Timestamp) -> String {
    let span = match at.max(now).since(at.min(now)).as_secs() {
        0..60 => return if at > now { "in under a minute" } else { "just now" }.into(),
        seconds @ ..5_400 => format!("{} min", (seconds + 30) / 60),
        seconds @ ..172_800 => format!("{} h", (seconds + 1_800) / 3_600),
        seconds => format!("{} days", seconds.saturating_add(43_200) / 86_400),
    };
    if at > now { format!("in {span}") } else { format!("{span} ago") }
}

impl When for Timestamp {
    fn near(&self) -> Safe<String> {
        Safe(format!(
            r#"<time datetime="{self}" title="{self}">{}</time>"#,
            distance(*self, SystemClock.now())
        ))
    }

    fn exact(&self) -> Safe<String> {
        let local = jiff::Timestamp::from_millisecond(self.0).map_or_else(
            |_| self.to_string(),
            |time| {
                time.to_zoned_datetime(jiff::tz::TimeZone::system())
                    .strftime("%F %T %:z")
                    .to_string()
            },
        );
        Safe(format!(r#"{local} <span class="dim">· {}</span>"#, self.near().0))
    }
}

/// A value as text.
pub(super) trait Text {
    /// All of it.
    fn text(&self) -> String;

    /// As much as suits a row of a list.
    fn brief(&self) -> String {
        let text = self.text();
        match text.char_indices().nth(BRIEF_CHARS_MAX) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text,
        }
    }
}

/// Content, which may have been erased.
impl<T: Text> Text for Option<T> {
    fn text(&self) -> String {
        self.as_ref().map_or_else(|| GONE.into(), Text::text)
    }
}

impl Text for String {
    fn text(&self) -> String {
        self.clone()
    }
}

impl Text for Value {
    fn text(&self) -> String {
        format!("{self:#}")
    }
}

impl Text for Vec<Name> {
    fn text(&self) -> String {
        self.iter().map(Name::as_str).collect::<Vec<_>>().join(", ")
    }
}

/// Programs.
impl Text for Vec<String> {
    fn text(&self) -> String {
        self.iter().map(|name| quoted(name)).collect::<Vec<_>>().join(", ")
    }
}

impl Text for Cause {
    fn text(&self) -> String {
        because(*self).into()
    }
}

impl Text for Error {
    fn text(&self) -> String {
        let mut letters = self.message.chars();
        letters
            .next()
            .into_iter()
            .flat_map(char::to_uppercase)
            .chain(letters)
            .chain(['.'])
            .collect()
    }
}

pub(super) trait Advice {
    /// The next step, in the console's terms.
    fn advice(&self) -> String;
}

impl Advice for Error {
    fn advice(&self) -> String {
        self.hint.advice()
    }
}

impl Advice for String {
    fn advice(&self) -> String {
        crate::hints::for_the_console(self)
    }
}

impl Text for StepView {
    fn text(&self) -> String {
        match &self.arguments {
            Some(arguments) => request_lines(&self.action, arguments).join("\n  "),
            None => format!(
                "{} {} {GONE}",
                self.action,
                self.program.as_deref().map(quoted).unwrap_or_default()
            ),
        }
    }
}

impl Text for ToolCallView {
    fn text(&self) -> String {
        let Some(request) = &self.request else { return GONE.into() };
        if self.tool == CONNECTION_TOOL {
            let (host, port) = (&request["arguments"]["host"], &request["arguments"]["port"]);
            return format!("{}:{port}", host.as_str().unwrap_or_default());
        }
        let named = request["command"].as_str().or(request["paths"][0].as_str());
        named.map_or_else(|| request["arguments"].to_string(), Into::into)
    }
}

pub(super) trait StopCounts {
    /// How much of the work is known to have stopped, and how much is not.
    fn counts(&self) -> (usize, usize);
}

impl StopCounts for Stopped {
    fn counts(&self) -> (usize, usize) {
        let missions =
            self.stops.iter().map(|it| it.cessation == Verdict::Unknown && it.quarantined);
        let calculations =
            self.calculations.iter().map(|it| it.cessation == Some(Verdict::Unknown));
        let doubts = Vec::from_iter(
            missions.chain(calculations).chain(self.sessions.iter().map(SessionView::is_unsettled)),
        );
        let unknown = doubts.iter().filter(|it| **it).count();
        (doubts.len() - unknown, unknown)
    }
}

pub(super) trait Questions {
    fn with_questions(&self) -> [(&'static str, &OneAnswer); 3];
}

impl Questions for ThreeAnswers {
    fn with_questions(&self) -> [(&'static str, &OneAnswer); 3] {
        [
            ("Who allowed this?", &self.allowed),
            ("Did it run once?", &self.ran_once),
            ("Did it really stop?", &self.stopped),
        ]
    }
}

pub(super) trait Picture {
    fn is_image(&self) -> bool;
}

impl Picture for AttachmentView {
    fn is_image(&self) -> bool {
        crate::console::files::is_image(&self.media_type)
    }
}

pub(super) trait Whose {
    fn whose(&self) -> String;
}

impl Whose for Option<Name> {
    fn whose(&self) -> String {
        match self {
            None => "the operator".into(),
            Some(agent) if task_of_agent(agent).is_some() => "a task".into(),
            Some(agent) => format!("agent {agent}"),
        }
    }
}

pub(super) trait Delegated {
    /// Only its task's owners decide such a mission.
    fn is_turn_of_task(&self) -> bool;
}

impl Delegated for MissionView {
    fn is_turn_of_task(&self) -> bool {
        self.agent.as_ref().and_then(task_of_agent).is_some()
    }
}

pub(super) trait Count: ToString {
    fn of(&self, noun: &str) -> String {
        let number = self.to_string();
        format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
    }
}

impl Count for usize {}
impl Count for u32 {}
impl Count for u64 {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distances_round_to_one_unit_and_take_any_time() {
        let from_zero = |millis| distance(Timestamp(millis), Timestamp(0));
        let shown = [-59_000, 1, 599_000, -7_200_000, 259_200_000].map(from_zero);
        assert_eq!(shown, ["just now", "in under a minute", "in 10 min", "2 h ago", "in 3 days"]);
        assert!(from_zero(i64::MIN).ends_with("days ago"));
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        assert_eq!("é".repeat(200).brief(), "é".repeat(BRIEF_CHARS_MAX) + "…");
    }
}
