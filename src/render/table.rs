//! Lists, as tables.

use checkrein_events::{Clock, SystemClock, format_duration, visible};
use checkrein_projections::view::{
    AccountView, GrantState, GrantView, MissionView, OperatorView, QuarantineView, ReceiptView,
    word,
};

use super::layout::{columns, cut, hanging, width};
use super::words::{self, Tone, content, dim, time, toned};

/// The last column is free text. It is cut to fit the terminal, or to this with no terminal. `show` has all of it.
const TEXT_COLUMNS_MAX: usize = 120;
/// Other columns are left out to give the text this much.
const TEXT_COLUMNS_MIN: usize = 16;
const GAP: usize = 2;

/// Something that a list shows.
pub(crate) trait Listed {
    const HEADINGS: &[&str];
    /// The columns that a narrow terminal does without, the least needed first.
    const SPARE: &[&str] = &[];
    /// What to say when there are none at all.
    const NONE: &str;
    fn id(&self) -> String;
    fn cells(&self) -> Vec<String>;
    /// Lines that go under its row.
    fn notes(&self) -> Vec<String> {
        Vec::new()
    }
}

/// The widest cell so far in each column.
pub(super) struct Widths(Vec<usize>);

/// The columns that fit, as their indexes and widths.
pub(super) struct Columns(Vec<(usize, usize)>);

impl Widths {
    pub fn of_headings<T: Listed>() -> Self {
        Self(T::HEADINGS.iter().map(|heading| width(heading)).collect())
    }

    pub fn take_in(&mut self, cells: &[String]) {
        for (widest, cell) in self.0.iter_mut().zip(cells) {
            *widest = width(cell).max(*widest);
        }
    }

    pub fn fit<T: Listed>(&self, left_out: &[&str]) -> Columns {
        let (widest, last) = (&self.0, T::HEADINGS.len() - 1);
        let shown = (0..last).filter(|column| !left_out.contains(&T::HEADINGS[*column]));
        let mut shown: Vec<_> = shown.map(|column| (column, widest[column])).collect();
        let room = |shown: &[(usize, usize)]| {
            let taken = shown.iter().map(|(_, width)| width + GAP).sum();
            columns().map_or(TEXT_COLUMNS_MAX, |columns| columns.saturating_sub(taken))
        };
        for spare in T::SPARE {
            if room(&shown) < widest[last].min(TEXT_COLUMNS_MIN) {
                shown.retain(|(column, _)| T::HEADINGS[*column] != *spare);
            }
        }
        shown.push((last, room(&shown).max(TEXT_COLUMNS_MIN).min(widest[last])));
        Columns(shown)
    }
}

impl Columns {
    pub fn headings<T: Listed>(&self) -> String {
        self.row(&Vec::from_iter(T::HEADINGS.iter().map(dim)), &[])
    }

    /// One row's line, with its notes under it.
    pub fn row(&self, cells: &[String], notes: &[String]) -> String {
        let padded = self.0.iter().map(|&(column, to)| {
            let cell = cut(cells.get(column).map_or("", String::as_str), to);
            format!("{cell}{}", " ".repeat(to.saturating_sub(width(&cell)) + GAP))
        });
        let mut lines = vec![padded.collect::<String>().trim_end().to_owned()];
        lines.extend(notes.iter().map(|note| hanging("  ", note, 4)));
        lines.join("\n")
    }
}

/// A table of `items`, without the columns whose headings are in `left_out`.
pub(super) fn table<T: Listed>(items: &[T], left_out: &[&str]) -> String {
    let (mut widths, rows) =
        (Widths::of_headings::<T>(), Vec::from_iter(items.iter().map(T::cells)));
    rows.iter().for_each(|cells| widths.take_in(cells));
    let columns = widths.fit::<T>(left_out);
    let rows = rows.iter().zip(items).map(|(cells, item)| columns.row(cells, &item.notes()));
    Vec::from_iter(std::iter::once(columns.headings::<T>()).chain(rows)).join("\n")
}

/// A list that is given whole. One that comes in pages is a [`super::Listing`].
pub(crate) fn list<T: Listed>(items: &[T]) -> String {
    if items.is_empty() { T::NONE.into() } else { table(items, &[]) }
}

pub(super) fn nothing<T: Listed>(filtered: bool) -> &'static str {
    if filtered { "Nothing matches." } else { T::NONE }
}

pub(super) fn how_to_see_older(oldest: &str) -> String {
    dim(format_args!("For earlier ones, add: --before {oldest}"))
}

impl Listed for MissionView {
    const HEADINGS: &[&str] = &["MISSION", "PROPOSED", "STATE", "ACCOUNT", "FOR", "TURNS", "TITLE"];
    const SPARE: &[&str] = &["FOR", "TURNS", "PROPOSED"];
    const NONE: &str = "No missions yet. Try: checkrein run -- echo hello";

    fn id(&self) -> String {
        self.mission.short()
    }

    fn cells(&self) -> Vec<String> {
        let budget = self.bounds.as_ref().map_or(self.steps.len(), |bounds| bounds.turns as usize);
        vec![
            self.id(),
            time(self.proposed_at),
            if self.waiting { toned(Tone::Busy, "waiting") } else { words::state(self.state) },
            self.account.to_string(),
            self.agent.as_ref().map_or("operator".into(), ToString::to_string),
            format!("{}/{budget}", self.receipts.len()),
            content(self.title.as_deref()),
        ]
    }
}

impl Listed for ReceiptView {
    const HEADINGS: &[&str] = &["RECEIPT", "BEGAN", "OUTCOME", "TOOK", "ACCOUNT", "REQUEST"];
    const SPARE: &[&str] = &["TOOK", "BEGAN"];
    const NONE: &str = "No receipts yet. Try: checkrein run -- echo hello";

    fn id(&self) -> String {
        self.receipt.short()
    }

    fn cells(&self) -> Vec<String> {
        // How long an unknown turn took is not known either.
        let ended =
            self.ended_at.filter(|_| self.outcome != checkrein_events::event::Outcome::Unknown);
        vec![
            self.id(),
            time(self.intended_at),
            words::outcome_of(self),
            ended.map_or("?".into(), |ended| format_duration(ended.since(self.intended_at))),
            self.account.to_string(),
            words::request(&self.request).join("; "),
        ]
    }
}

impl Listed for GrantView {
    const HEADINGS: &[&str] = &["GRANT", "STATE", "ACCOUNT", "FOR", "EXPIRES", "ALLOWS"];
    const SPARE: &[&str] = &["EXPIRES"];
    const NONE: &str = "No grants yet. See: checkrein grant --help";

    fn id(&self) -> String {
        self.grant.short()
    }

    fn cells(&self) -> Vec<String> {
        vec![
            self.id(),
            toned(
                if self.state == GrantState::Live { Tone::Good } else { Tone::Plain },
                word(&self.state),
            ),
            self.account.to_string(),
            self.agent.as_ref().map_or("operator".into(), ToString::to_string),
            time(self.expires),
            words::names(&self.capabilities) + &words::programs(self.programs.as_deref()),
        ]
    }
}

impl Listed for AccountView {
    const HEADINGS: &[&str] = &["ACCOUNT", "ADAPTER", "STATE", "SETTINGS"];
    const NONE: &str =
        "No accounts yet. Try: checkrein enroll NAME --adapter process --set dir=DIR";

    fn id(&self) -> String {
        self.account.to_string()
    }

    fn cells(&self) -> Vec<String> {
        vec![
            self.id(),
            self.adapter.to_string(),
            super::account::state(self),
            super::account::settings(&self.settings),
        ]
    }
}

impl Listed for QuarantineView {
    const HEADINGS: &[&str] = &["ACCOUNT", "SINCE", "MISSION"];
    const NONE: &str = "No account is quarantined.";

    fn id(&self) -> String {
        self.lane
            .as_ref()
            .map_or(self.account.to_string(), |lane| format!("{}/{lane}", self.account))
    }

    fn cells(&self) -> Vec<String> {
        let mission = self.mission.if_any().map_or("none".into(), |mission| mission.short());
        vec![toned(Tone::Unknown, &self.account), time(self.since), mission]
    }

    fn notes(&self) -> Vec<String> {
        let seen =
            self.mission.if_any().map(|_| format!("Seen: {}", content(self.evidence.as_deref())));
        let why = format!("Why: {}", visible(&self.reason));
        let lane = self.lane.as_ref().map(|lane| format!("Lane: {}", visible(lane)));
        lane.into_iter()
            .chain([why])
            .chain(seen)
            .chain([words::command_apart(&self.hint)])
            .collect()
    }
}

impl Listed for OperatorView {
    const HEADINGS: &[&str] = &["FINGERPRINT", "STATE", "ADDED", "HOW", "ROLE", "NAME"];
    const SPARE: &[&str] = &["ADDED", "HOW"];
    const NONE: &str = "No key has signed yet. The first that does becomes the operator's.";

    fn id(&self) -> String {
        self.fingerprint.clone()
    }

    fn cells(&self) -> Vec<String> {
        let state = match (self.revoked_at, self.joins_before) {
            (Some(_), Some(_)) => "spent".into(),
            (Some(_), None) => "revoked".into(),
            (None, Some(before)) if before <= SystemClock.now() => "expired".into(),
            (None, Some(_)) => "invited".into(),
            (None, None) => toned(Tone::Good, "live"),
        };
        vec![
            self.id(),
            state,
            time(self.added_at),
            word(&self.how),
            self.role.to_string(),
            visible(&self.name).into_owned(),
        ]
    }
}
