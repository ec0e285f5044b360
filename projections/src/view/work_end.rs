//! How a turn's work came to an end when no stop reached it. `why`, `verify` and the console all ask here.

use checkrein_events::event::Outcome;
use serde_json::Value;

/// The key under which any adapter's result says, in a sentence, what work the adapter itself had to end.
const ENDED_BY_ADAPTER: &str = "ended_by_adapter";
/// The key under which a service's result says that its work goes on.
const STAYS_UP: &str = "stays_up";
/// Receipts that 0.1.0 stored lack that key. Their evidence has the same sentence, which begins with one of these.
const OLDER_OPENINGS: [&str; 2] = ["it left processes behind: ", "it was ended, because "];

/// How the work of a turn that no stop reached came to an end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[doc(hidden)]
pub enum WorkEnd<'a> {
    NeverSent,
    /// The turn was cut short, lost or left up as a service, and the stop that would show its work at rest is not recorded yet.
    Unknown,
    /// The adapter ended some of the work, as this sentence says.
    ByAdapter(&'a str),
    ByItself,
    /// The work is over, and the content that would say how is erased or withheld.
    NotShown,
}

impl<'a> WorkEnd<'a> {
    pub fn of(outcome: Outcome, result: Option<&'a Value>, evidence: Option<&'a str>) -> Self {
        let stated = result.and_then(|result| result[ENDED_BY_ADAPTER].as_str());
        let older = |text: &'a str| OLDER_OPENINGS.iter().find_map(|it| text.get(text.find(it)?..));
        match (outcome, stated.or_else(|| older(evidence?))) {
            (Outcome::NotSent, _) => Self::NeverSent,
            (Outcome::Interrupted | Outcome::Unknown, _) => Self::Unknown,
            _ if result.is_some_and(|result| result[STAYS_UP] == true) => Self::Unknown,
            (_, Some(how)) => Self::ByAdapter(how),
            (_, None) if evidence.is_some() => Self::ByItself,
            (_, None) => Self::NotShown,
        }
    }

    /// The answer to "Did it really stop?".
    pub fn answer(self) -> &'static str {
        match self {
            Self::NeverSent => "There was nothing to stop.",
            Self::Unknown => "Unknown. No stop is recorded for it yet.",
            Self::ByAdapter(_) => "Yes, but not by itself.",
            Self::ByItself => "It ended by itself.",
            Self::NotShown => "It ended. How is erased, or not in this copy of the log.",
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_result_says_how_a_turn_ended_and_an_older_receipts_evidence_stands_in() {
        let (plain, stated) =
            (json!({"exit_code": 0}), json!({"ended_by_adapter": "it was cut off"}));
        let left = "it left processes behind: sent TERM to 1 process (pid 7)";
        let older = format!("exited with status 0; {left}");
        for (outcome, result, evidence, ending) in [
            (Outcome::Succeeded, Some(&plain), Some("exited with status 0"), WorkEnd::ByItself),
            (Outcome::Failed, Some(&stated), Some("done"), WorkEnd::ByAdapter("it was cut off")),
            (Outcome::Succeeded, Some(&plain), Some(&*older), WorkEnd::ByAdapter(left)),
            (Outcome::Succeeded, None, None, WorkEnd::NotShown),
            (Outcome::Interrupted, Some(&plain), Some("after a stop"), WorkEnd::Unknown),
            (Outcome::NotSent, Some(&stated), Some("no model"), WorkEnd::NeverSent),
        ] {
            assert_eq!(WorkEnd::of(outcome, result, evidence), ending);
        }
    }
}
