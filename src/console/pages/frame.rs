//! What surrounds every page: the tabs, Stop all and the banners.

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use askama::Template;
use checkrein_actors::api::{ListOperators, Status, StatusView, StopAllView};
use checkrein_events::event::OperatorRole;
use checkrein_events::{Error, ErrorKind, Result, visible_lines};
use checkrein_projections::view::Dispatch;

use super::Waiting;
use super::decisions::own_key;
use super::system::last_stop_all;
use super::words::*;
use crate::console::visit::Visit;
use crate::web::status_of;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Section {
    Inbox,
    Missions,
    Tasks,
    Assistant,
    Activity,
    Sessions,
    Quarantine,
    Accounts,
    Team,
    Actors,
    Audit,
}

/// The first ten have the keys 1 to 0.
const TABS: [(Section, &str, &str); 11] = [
    (Section::Inbox, "Inbox", "./"),
    (Section::Activity, "Activity", "activity"),
    (Section::Sessions, "Sessions", "sessions"),
    (Section::Missions, "Missions", "missions"),
    (Section::Tasks, "Tasks", "tasks"),
    (Section::Assistant, "Assistant", "assistant"),
    (Section::Quarantine, "Quarantine", "quarantine"),
    (Section::Accounts, "Accounts", "accounts"),
    (Section::Team, "Team", "team"),
    (Section::Audit, "Audit", "audit"),
    (Section::Actors, "Actors", "actors"),
];

/// A page without its frame.
pub(crate) struct View {
    section: Option<Section>,
    title: String,
    html: String,
}

struct Tab {
    label: &'static str,
    link: &'static str,
    current: bool,
    /// How much waits there, and the class that it is drawn with.
    count: Option<(String, &'static str)>,
}

#[derive(Template)]
#[template(path = "frame.html")]
struct Frame<'a> {
    view: View,
    tabs: Vec<Tab>,
    waiting: Option<String>,
    status: &'a Result<StatusView>,
    stopped: bool,
    /// The role of the console's key, unless that may do everything.
    role: Option<OperatorRole>,
    stop_all: Option<StopAllView>,
    csrf: Option<String>,
    /// The last position of the archives that are read, if any are.
    archive_end: Option<u64>,
}

#[derive(Template)]
#[template(path = "problem.html")]
struct Problem<'a> {
    error: &'a Error,
}

/// A page with no data, for someone who has not been let in yet.
#[derive(Template)]
#[template(path = "door.html")]
struct LoginPage<'a> {
    error: Option<&'a Error>,
    csrf: &'a str,
}

fn draw(template: &impl Template) -> Result<String> {
    let bug = |error| {
        Error::failed("bad_page", format!("the page cannot be drawn: {error}"), "This is a bug.")
    };
    template.render().map_err(bug)
}

impl View {
    pub(super) fn new(
        section: Section,
        title: impl Into<String>,
        body: &impl Template,
    ) -> Result<Self> {
        Ok(Self { section: Some(section), title: title.into(), html: draw(body)? })
    }

    fn of_problem(error: &Error) -> Result<Self> {
        Ok(Self { section: None, title: "Problem".into(), html: draw(&Problem { error })? })
    }
}

/// Hidden characters are spelled out here, in the whole page, so that no template can forget to.
fn html(status: StatusCode, page: &str) -> HttpResponse {
    HttpResponse::build(status)
        .content_type("text/html; charset=utf-8")
        .body(visible_lines(page).into_owned())
}

async fn limited_role(visit: &Visit) -> Option<OperatorRole> {
    let (key, known) = (own_key(visit)?, visit.read(ListOperators {}).await.ok()?);
    let own = known.operators.into_iter().find(|it| it.key == key)?;
    (own.role != OperatorRole::Administer).then_some(own.role)
}

pub(crate) async fn framed(
    visit: &Visit,
    view: impl Future<Output = Result<View>>,
) -> Result<HttpResponse> {
    // The head is read first, so that whatever the page misses comes after it and is waited for.
    let status = visit.read(Status {}).await;
    let (waiting, view) = match &status {
        Ok(_) => {
            let count = Waiting::read(visit).await.map_or(0, |waiting| waiting.items.len());
            ((count > 0).then(|| count.to_string()), view.await)
        }
        Err(error) => (None, Err(error.clone())),
    };
    let (code, view) = match view {
        Ok(view) => (StatusCode::OK, view),
        // A read that was lost changed nothing.
        Err(error) if error.kind == ErrorKind::Unknown => {
            let error = Error::unavailable(
                "no_answer",
                "the runtime went away",
                "This page returns when it does.",
            );
            (status_of(&error), View::of_problem(&error)?)
        }
        Err(error) => (status_of(&error), View::of_problem(&error)?),
    };
    let quarantined = status.as_ref().map_or(0, |status| status.quarantined.len());
    let tab = |(section, label, link)| {
        let count = match section {
            Section::Inbox => waiting.clone().map(|count| (count, "busy")),
            Section::Quarantine if quarantined > 0 => Some((quarantined.to_string(), "unknown")),
            _ => None,
        };
        Tab { label, link, current: view.section == Some(section), count }
    };
    let archive_end = visit.console.archive_end();
    // An archive has no actors.
    let tabs = TABS
        .into_iter()
        .filter(|it| archive_end.is_none() || it.0 != Section::Actors)
        .map(tab)
        .collect();
    let stopped = status.as_ref().is_ok_and(|status| status.dispatch == Dispatch::Stopped);
    let stop_all = if stopped { last_stop_all(visit).await } else { None };
    Ok(html(
        code,
        &draw(&Frame {
            view,
            tabs,
            waiting,
            status: &status,
            stopped,
            stop_all,
            role: if status.is_ok() { limited_role(visit).await } else { None },
            csrf: visit.csrf_for_pages(),
            archive_end,
        })?,
    ))
}

pub(crate) fn refusal(error: &Error) -> HttpResponse {
    html(status_of(error), &draw(&LoginPage { error: Some(error), csrf: "" }).unwrap_or_default())
}

/// Hands the browser its CSRF token, and sends it on to the inbox.
#[cfg(feature = "cli")]
pub(crate) fn welcome(csrf: &str) -> HttpResponse {
    html(StatusCode::OK, &draw(&LoginPage { error: None, csrf }).unwrap_or_default())
}
