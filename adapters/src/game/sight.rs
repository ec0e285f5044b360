//! What a game shows, and what two sights of it prove.

use checkrein_iocalc::player::PageView;
use checkrein_iocalc::protocol::{NOT_UNDERSTOOD, one_season_on};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A long list keeps this many lines at each end, since a page may put its newest at either.
const LINES_AT_EACH_END: usize = 10;
const LINE_BYTES_MAX: usize = 1_500;
const REPORT_BYTES_MAX: usize = 16 << 10;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Sight {
    pub season: u64,
    pub report: String,
    pub history: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub log: Vec<String>,
}

fn cut(mut text: String, bytes_max: usize) -> String {
    text.truncate(text.floor_char_boundary(bytes_max));
    text
}

fn ends(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > 2 * LINES_AT_EACH_END {
        lines.drain(LINES_AT_EACH_END..lines.len() - LINES_AT_EACH_END);
    }
    lines.into_iter().map(|line| cut(line, LINE_BYTES_MAX)).collect()
}

/// Whether `line` holds all of `command` and no more of one: no other word stands next to it.
fn names(line: &str, command: &str) -> bool {
    let (line, command) = (line.to_lowercase(), command.to_lowercase());
    line.match_indices(&command).any(|(at, _)| {
        let (front, back) = (line[..at].trim_end(), line[at + command.len()..].trim_start());
        !front.ends_with(char::is_alphabetic) && !back.starts_with(char::is_alphanumeric)
    })
}

impl From<PageView> for Sight {
    fn from(PageView { season, report, log, history, .. }: PageView) -> Self {
        Self {
            season,
            report: cut(report, REPORT_BYTES_MAX),
            history: ends(history),
            log: ends(log),
        }
    }
}

impl Sight {
    /// From the answers to `state` and `match-history`. It is `None` if the state names no season.
    pub fn from_answers(state: &Value, history: &Value) -> Option<Self> {
        let line = |row: &Value| match row["command"].as_str() {
            _ if row["fallback"] == true => {
                format!("Season {}: (the game's fallback)", row["season"])
            }
            Some(command) => format!("Season {}: {command}", row["season"]),
            None => row.to_string(),
        };
        Some(Self {
            season: state["season"].as_u64()?,
            report: cut(state["visibleText"].as_str().unwrap_or_default().into(), REPORT_BYTES_MAX),
            history: ends(history["matches"].as_array().into_iter().flatten().map(line).collect()),
            log: Vec::new(),
        })
    }

    pub fn follows(&self, before: &Self) -> bool {
        one_season_on((before.season, &before.history), (self.season, &self.history))
    }

    /// Whether a page has said, since `before`, that it did not understand the command and played nothing.
    pub fn refused_since(&self, before: &Self) -> bool {
        let last = self.log.last();
        self.season == before.season
            && last != before.log.last()
            && last.is_some_and(|line| line.starts_with(NOT_UNDERSTOOD))
    }

    /// How the game has moved since `before`, if no single move could have done that.
    pub fn leap_from(&self, before: &Self) -> Option<String> {
        let (was, is) = (before.season, self.season);
        let how = match is.checked_sub(was) {
            None => "it was reset",
            Some(2..) => "more than one season was played",
            Some(_) => return None,
        };
        Some(format!("the game went from season {was} to {is}, so {how}"))
    }

    fn newest_since(&self, before: &Self) -> impl Iterator<Item = &String> {
        let ends = self.history.first().into_iter().chain(self.history.last());
        ends.filter(|line| !before.history.contains(line))
    }

    /// The evidence that exactly one season was played since `before`, in the same game, with `command` if it is known.
    ///
    /// Nothing proves the opposite: a request that has not shown yet may still be on its way.
    pub fn proof_of_season(&self, before: &Self, command: Option<&str>) -> Option<String> {
        let next = before.season.checked_add(1) == Some(self.season);
        let same_game = before.history.is_empty()
            || before.history.iter().any(|line| self.history.contains(line));
        let entry = self
            .newest_since(before)
            .find(|line| command.is_none_or(|command| names(line, command)))?;
        (next && same_game).then(|| {
            format!(
                "the game went from season {} to {}, and its history gained \"{entry}\"",
                before.season, self.season
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sight(season: u64, history: &[&str]) -> Sight {
        Sight {
            season,
            history: history.iter().map(|line| (*line).into()).collect(),
            ..Sight::default()
        }
    }

    #[test]
    fn only_the_next_season_of_the_same_game_with_our_command_is_proof() {
        let before = sight(1, &["S1 farm"]);
        let cases = [
            (sight(2, &["S1 farm", "S2 Repair Wall"]), true),
            (sight(2, &["S2 repair wall", "S1 farm"]), true),
            (sight(2, &["S1 farm", "S2: repair wall (+3)"]), true),
            (sight(2, &["S1 farm", "S2 repair wall and mine"]), false),
            (sight(2, &["S1 farm", "S2 mine and repair wall"]), false),
            (sight(1, &["S1 farm"]), false),
            (sight(2, &["S1 farm"]), false),
            (sight(2, &["S1 farm", "S2 mine ore"]), false),
            (sight(2, &["S1 scout", "S2 repair wall"]), false),
            (sight(3, &["S1 farm", "S2 repair wall", "S3 repair wall"]), false),
        ];
        for (now, proves) in cases {
            assert_eq!(
                now.proof_of_season(&before, Some("repair wall")).is_some(),
                proves,
                "{now:?}"
            );
        }
    }
}
