//! How a campaign is won or lost, and why.
//!
//! The IOCALC routes have no last season, so an ending is a judgement on the seasons played. It changes none of them.

use super::happening::Happening;
use super::upkeep::{WORKERS_MIN, points};
use super::world::{Outcome, Turn};

/// Six years.
pub const CAMPAIGN_SEASONS: u32 = 24;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// The player led after the last season.
    Won,
    /// The player was level or behind after the last season.
    Outscored,
    /// The player's village fell to ruin.
    Ruined,
}

/// What one source added to each side's score over the campaign. The player's comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Earnings {
    pub source: &'static str,
    pub points: [i64; 2],
    /// How to earn more from it.
    advice: &'static str,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ending {
    pub verdict: Verdict,
    /// The season that decided it.
    pub season: u32,
    /// The player's score, then the rival's.
    pub scores: [i64; 2],
    /// They add up to the scores.
    pub earnings: [Earnings; 4],
    /// Whole sentences, with what decided the campaign first.
    pub reasons: Vec<String>,
}

const SOURCES: [(&str, &str); 4] = [
    ("workers and morale", "Expand the settlement, and keep its people fed and warm."),
    ("buildings", "Build early, since each level scores again in every later season."),
    ("walls", "Repair the wall when it wears."),
    ("fights and ruin", "Scout the rival, and defend when a raid is coming."),
];

impl Ending {
    /// The ending that the last of `seasons` brings, if it brings one. They start with season 1.
    pub fn after<'a>(seasons: impl IntoIterator<Item = &'a Outcome>) -> Option<Self> {
        let seasons = Vec::from_iter(seasons);
        let last = seasons.last()?;
        let scores = last.turns.each_ref().map(|turn| turn.after.score);
        let verdict = match last.season {
            _ if is_ruin(&last.turns[0]) => Verdict::Ruined,
            ..CAMPAIGN_SEASONS => return None,
            _ if scores[0] > scores[1] => Verdict::Won,
            _ => Verdict::Outscored,
        };
        let earnings = earnings(&seasons);
        let mut reasons = match verdict {
            Verdict::Ruined => causes_of_ruin(&last.turns[0]),
            _ => Vec::from_iter(widest_gap(&earnings, verdict)),
        };
        reasons.extend(record(&seasons));
        Some(Self { verdict, season: last.season, scores, earnings, reasons })
    }
}

fn is_ruin(turn: &Turn) -> bool {
    turn.happenings.contains(&Happening::Ruined)
}

/// A turn's change of score, in the order of [`SOURCES`].
fn earned(turn: &Turn) -> [i64; 4] {
    let [people, buildings, walls] =
        if is_ruin(turn) { [0; 3] } else { points(&turn.after).map(i64::from) };
    [people, buildings, walls, turn.score_delta() - people - buildings - walls]
}

fn earnings(seasons: &[&Outcome]) -> [Earnings; 4] {
    std::array::from_fn(|index| {
        let (source, advice) = SOURCES[index];
        let total = |side: usize| seasons.iter().map(|it| earned(&it.turns[side])[index]).sum();
        Earnings { source, points: [total(0), total(1)], advice }
    })
}

fn widest_gap(earnings: &[Earnings], verdict: Verdict) -> Option<String> {
    let lead = |it: &&Earnings| it.points[0] - it.points[1];
    let (widest, who, advice) = if verdict == Verdict::Won {
        (earnings.iter().max_by_key(lead)?, "You", String::new())
    } else {
        let worst = earnings.iter().min_by_key(lead)?;
        (worst, "The rival", format!(" {}", worst.advice))
    };
    let gap = lead(&widest).abs();
    (gap > 0).then(|| {
        format!("{who} gained most on {}, by {}.{advice}", widest.source, counted(gap, "point"))
    })
}

fn causes_of_ruin(turn: &Turn) -> Vec<String> {
    use Happening::{Breached, Froze, RaidLost, Rationed, Starved};
    let blows = turn.happenings.iter().filter(|happening| {
        matches!(happening, Breached { .. } | Froze { .. } | RaidLost | Rationed | Starved { .. })
    });
    let start = format!(
        "A village falls with fewer than {WORKERS_MIN} workers, or with no morale. Yours began its last season with {} workers and morale {}.",
        turn.before.workers, turn.before.morale
    );
    [start].into_iter().chain(blows.map(Happening::to_string)).collect()
}

/// What went well and badly for the player over the whole campaign.
fn record(seasons: &[&Outcome]) -> impl Iterator<Item = String> {
    let count = |side: usize, is: fn(&Happening) -> bool, noun| {
        let all = seasons.iter().flat_map(|it| &it.turns[side].happenings);
        let count: i64 = all.map(|happening| i64::from(is(happening))).sum();
        (count > 0).then(|| counted(count, noun))
    };
    [
        count(0, |it| matches!(it, Happening::Starved { .. }), "season")
            .map(|seasons| format!("Your people went hungry in {seasons}.")),
        count(0, |it| matches!(it, Happening::Froze { .. }), "winter")
            .map(|winters| format!("Firewood ran short in {winters}.")),
        count(0, |it| matches!(it, Happening::Breached { .. }), "attack")
            .map(|attacks| format!("{attacks} broke through your defence.")),
        count(0, |it| matches!(it, Happening::Held { .. }), "attack")
            .map(|attacks| format!("You threw back {attacks}.")),
        count(0, |it| matches!(it, Happening::RaidWon { .. }), "raid")
            .map(|raids| format!("You won {raids}.")),
        count(0, |it| matches!(it, Happening::RaidLost), "raid")
            .map(|raids| format!("You lost {raids}.")),
        count(0, |it| matches!(it, Happening::Failed { .. }), "order")
            .map(|orders| format!("{orders} could not be carried out.")),
        count(1, |it| matches!(it, Happening::Ruined), "time")
            .map(|times| format!("The rival fell to ruin {times}.")),
    ]
    .into_iter()
    .flatten()
}

fn counted(count: i64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
