//! An audit as one page that needs nothing else: no script, and no outside asset.

mod line;

use std::collections::{HashSet, VecDeque};

use askama::Template;
use checkrein_events::event::{Decision, Outcome};
use checkrein_events::store::{Detail, Origin, Source};
use checkrein_events::{Event, Position, Record, Result, Stream, Subject, visible};
use checkrein_projections::Filter;
use checkrein_projections::view::{AccountView, EventFields, MissionState, QuarantineView};
use checkrein_replay::{Audit, Past};
use line::Line;

/// A browser can still show this many. The audit itself covers all events, and so do the sections' counts.
const EVENTS_MAX: usize = 50_000;
const SECTION_LINES_MAX: usize = 2_000;
const ACCOUNTS_MAX: usize = 2_000;

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    audit: &'a Audit,
    body: Body,
    /// Why there is no body, if there is none.
    gap: Option<String>,
}

#[derive(Default)]
struct Body {
    /// What an auditor looks for first.
    first: Vec<Section>,
    accounts: Vec<Account>,
    timeline: Option<Section>,
}

struct Section {
    title: &'static str,
    total: usize,
    /// The latest of them, in the order of the log.
    lines: Vec<Line>,
}

struct Account {
    name: String,
    about: String,
    quarantines: Vec<String>,
}

/// The latest positions that belong in a section.
#[derive(Default)]
struct Picked {
    total: usize,
    positions: VecDeque<Position>,
}

impl Picked {
    fn add(&mut self, position: Position, most: usize) {
        self.total += 1;
        self.positions.push_back(position);
        if self.positions.len() > most {
            self.positions.pop_front();
        }
    }

    fn section(self, title: &'static str, past: &Past) -> Result<Section> {
        let lines =
            self.positions.iter().map(|it| Line::at(&past.query(), *it)).collect::<Result<_>>()?;
        Ok(Section { title, total: self.total, lines })
    }
}

const FIRST: [&str; 4] = ["Self-approvals", "Unknowns", "Refusals", "Changes of keys and policies"];

/// The index in [`FIRST`] of the section that `record` belongs in, if it belongs in one.
fn section_of(record: &Record, self_approved: &HashSet<Subject>) -> Option<usize> {
    let (event, fields) = (&record.event, EventFields::from(record));
    // Some clients say that a call has ended and never how, which is not the same as a doubt.
    let is_unsaid =
        matches!(event, Event::ToolCallReported(_)) && record.envelope.content.is_none();
    let is_unknown = fields.outcome == Some(Outcome::Unknown) && !is_unsaid
        || fields.state == Some(MissionState::Unknown);
    match event {
        Event::MissionApproved(_) | Event::MissionCovered(_) | Event::ToolCallApproved(_) => {
            record.subject().is_some_and(|it| self_approved.contains(&it)).then_some(0)
        }
        Event::AccountQuarantined(_)
        | Event::AccountReconciled(_)
        | Event::SessionSettled(_)
        | Event::EventsLost(_) => Some(1),
        _ if is_unknown => Some(1),
        Event::RequestRefused(_)
        | Event::RefusalRepeated(_)
        | Event::MissionRejected(_)
        | Event::ToolCallRejected(_) => Some(2),
        Event::MessageDecided(it) if !it.approved => Some(2),
        Event::StepScreened(it)
            if it.turn.is_none()
                && it.screening.verdict != checkrein_events::event::Ruling::Allow =>
        {
            Some(2)
        }
        _ if fields.decision == Some(Decision::Deny) => Some(2),
        Event::OwnerBound(_)
        | Event::StandingApproved(_)
        | Event::StandingRevoked(_)
        | Event::HistoryPruned(_) => Some(3),
        _ => matches!(event.stream(), Stream::Operators | Stream::Policy(_)).then_some(3),
    }
}

fn self_approved(past: &Past) -> Result<HashSet<Subject>> {
    let mut filter = Filter::default();
    filter.self_approved = true;
    let missions = past.latest(usize::MAX, |query, before, limit| {
        Ok(query.missions(&filter, before, limit)?.map(|it| Subject::Mission(it.mission)))
    })?;
    let calls = past.latest(usize::MAX, |query, before, limit| {
        Ok(query.tool_calls(&filter, before, limit)?.map(|it| Subject::ToolCall(it.receipt)))
    })?;
    Ok(missions.into_iter().chain(calls).collect())
}

fn account(view: &AccountView, quarantines: &[QuarantineView]) -> Account {
    let settings: String =
        view.settings.iter().map(|(name, value)| format!(", {name}={value}")).collect();
    let own = quarantines.iter().filter(|it| it.account == view.account);
    Account {
        name: view.account.to_string(),
        about: visible(&format!(
            "{} adapter{settings}, enrolled {}",
            view.adapter, view.enrolled_at
        ))
        .into_owned(),
        quarantines: own.map(|it| format!("{}: {}", it.what(), it.reason)).collect(),
    }
}

fn body(log: &dyn Source, past: &Past) -> Result<Body> {
    let (self_approved, mut all, mut first) =
        (self_approved(past)?, Picked::default(), FIRST.map(|_| Picked::default()));
    for record in
        Origin::of(log)?.records(log, past.query().overview().head.position, Detail::Records)
    {
        let record = record?;
        all.add(record.envelope.position, EVENTS_MAX);
        if let Some(section) = section_of(&record, &self_approved) {
            first[section].add(record.envelope.position, SECTION_LINES_MAX);
        }
    }
    let any = Filter::default();
    let quarantines =
        past.latest(ACCOUNTS_MAX, |query, before, limit| query.quarantines(&any, before, limit))?;
    let accounts =
        past.latest(ACCOUNTS_MAX, |query, before, limit| query.accounts(&any, before, limit))?;
    Ok(Body {
        first: FIRST
            .into_iter()
            .zip(first)
            .map(|(title, it)| it.section(title, past))
            .collect::<Result<_>>()?,
        accounts: accounts.iter().map(|it| account(it, &quarantines)).collect(),
        timeline: Some(all.section("Every event", past)?),
    })
}

pub(crate) fn page(audit: &Audit, log: &dyn Source, past: Result<Past>) -> askama::Result<String> {
    match past.and_then(|past| body(log, &past)) {
        Ok(body) => Page { audit, body, gap: None },
        Err(error) => Page {
            audit,
            body: Body::default(),
            gap: Some(format!("There is no timeline, because {error}.")),
        },
    }
    .render()
}

/// Whether the file at `path` begins as these pages do.
pub(crate) fn is_report(path: &std::path::Path) -> bool {
    const BEGINNING: &str = "<!doctype html>\n<html lang=\"en\" data-checkrein-report>";
    let mut found = [0; BEGINNING.len()];
    path.is_file()
        && std::fs::File::open(path)
            .and_then(|mut file| std::io::Read::read_exact(&mut file, &mut found))
            .is_ok()
        && found == BEGINNING.as_bytes()
}
