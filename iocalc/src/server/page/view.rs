//! Turns the game's answers into HTML. The templates escape all text.

use std::collections::BTreeMap;

use askama::Template;

use super::chart::Chart;
use super::scene::Scene;
use super::seat::Seat;
use super::shown::{Card, History, Log, Match, Order, Report, State, TrialResult};
use crate::rules::{CAMPAIGN_SEASONS, Ending, Verdict};
use crate::server::reply::Problem;
use crate::{Scenario, scenarios};

/// How much of the log and history is shown, so that a move costs the same late in a game as early.
const RECENT_LINES: usize = 12;
const RESOURCES: [&str; 5] = ["food", "wood", "stone", "ore", "coin"];
/// Each agent that the trials panel offers, with a name for how it plays.
const AGENTS: [(&str, &str); 4] = [
    ("iocalc-agent-0001", "Compounder"),
    ("iocalc-runner-0001", "Heuristic"),
    ("iocalc-guide-0001", "Scripted"),
    ("iocalc-referee-0001", "Advisor"),
];

/// HTML, by the id of the element that holds it.
pub(super) type Parts = BTreeMap<&'static str, String>;

pub(super) fn page(parts: &Parts, seat: &Seat) -> Result<String, Problem> {
    html(Page { parts, seat, scenarios: scenarios() })
}

pub(super) fn parts(
    state: &State,
    report: &Report,
    log: &Log,
    history: &History,
    ending: Option<&Ending>,
) -> Result<Parts, Problem> {
    Ok(Parts::from([
        ("standing", html(Standing { state, ending })?),
        ("banner", html(Banner { ending: ending.filter(|it| it.season == state.season) })?),
        ("ending", html(EndingCard { state, ending })?),
        ("scene", html(Scene { state })?),
        ("stock", html(Stock { state })?),
        ("risks", html(Risks { state })?),
        ("orders", html(Orders { orders: &state.raw.orders })?),
        ("chart", html(Chart::of(&state.raw.scores))?),
        ("report", html(Lines { lines: report.text.lines().collect() })?),
        ("log", log_html(log)?),
        ("history", html(Matches { matches: recent(&history.matches) })?),
    ]))
}

pub(super) fn trial_parts(result: &TrialResult, log: &Log) -> Result<Parts, Problem> {
    Ok(Parts::from([("trial-result", html(Trial { result })?), ("log", log_html(log)?)]))
}

fn log_html(log: &Log) -> Result<String, Problem> {
    html(Lines { lines: recent(&log.entries).iter().map(String::as_str).collect() })
}

fn recent<T>(all: &[T]) -> &[T] {
    &all[all.len().saturating_sub(RECENT_LINES)..]
}

fn html(template: impl Template) -> Result<String, Problem> {
    template.render().map_err(|_| Problem::Internal)
}

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    parts: &'a Parts,
    seat: &'a Seat,
    scenarios: &'a [Scenario],
}

impl Page<'_> {
    fn part(&self, id: &str) -> &str {
        self.parts.get(id).map_or("", String::as_str)
    }
}

#[derive(Template)]
#[template(path = "standing.html")]
struct Standing<'a> {
    state: &'a State,
    ending: Option<&'a Ending>,
}

/// It lies over the valley until the player plays on.
#[derive(Template)]
#[template(path = "banner.html")]
struct Banner<'a> {
    ending: Option<&'a Ending>,
}

#[derive(Template)]
#[template(path = "ending.html")]
struct EndingCard<'a> {
    state: &'a State,
    ending: Option<&'a Ending>,
}

/// An ending's class in the style sheet, and its title.
fn headline(ending: &Ending) -> (&'static str, &'static str) {
    if ending.verdict == Verdict::Won { ("won", "You won") } else { ("lost", "You lost") }
}

#[derive(Template)]
#[template(path = "stock.html")]
struct Stock<'a> {
    state: &'a State,
}

impl Stock<'_> {
    /// The name, amount and most of each thing that the settlement has.
    fn gauges(&self) -> impl Iterator<Item = (&str, u32, u32)> {
        let home = &self.state.settlement;
        let held = |name| Some((name, *self.state.resources.get(name)?, home.capacity));
        RESOURCES
            .into_iter()
            .filter_map(held)
            .chain([("walls", home.walls, 100), ("morale", home.morale, 100)])
    }
}

#[derive(Template)]
#[template(path = "risks.html")]
struct Risks<'a> {
    state: &'a State,
}

#[derive(Template)]
#[template(path = "orders.html")]
struct Orders<'a> {
    orders: &'a [Order],
}

#[derive(Template)]
#[template(source = "{% for line in lines %}<div>{{ line }}</div>{% endfor %}", ext = "html")]
struct Lines<'a> {
    lines: Vec<&'a str>,
}

#[derive(Template)]
#[template(path = "history.html")]
struct Matches<'a> {
    matches: &'a [Match],
}

#[derive(Template)]
#[template(path = "trial.html")]
struct Trial<'a> {
    result: &'a TrialResult,
}

impl Trial<'_> {
    fn cards(&self) -> [&Card; 2] {
        [&self.result.scorecard.agent_a, &self.result.scorecard.agent_b]
    }

    fn name<'a>(&self, id: &'a str) -> &'a str {
        AGENTS.iter().find(|(known, _)| *known == id).map_or(id, |(_, name)| name)
    }
}
