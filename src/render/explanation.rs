//! What `why` prints: the work, and then the three answers.

use checkrein_actors::api::{Certainty, Explained, Explanation, OneAnswer};
use checkrein_events::visible;

use super::task::{Reader, task};
use super::words::{Tone, bold, toned};
use super::{mission, receipt, research, tools};

fn line(question: &str, answer: &OneAnswer) -> String {
    let text = visible(&answer.text);
    // The verdict comes first, and only that much is coloured.
    let (verdict, rest) = text.split_at(text.find(". ").map_or(text.len(), |end| end + 1));
    let tone = match answer.certainty {
        Certainty::Yes => Tone::Good,
        Certainty::NotYet => Tone::Busy,
        Certainty::Unknown => Tone::Unknown,
        _ => Tone::Plain,
    };
    format!("{} {}{rest}", bold(question), toned(tone, verdict))
}

#[warn(clippy::wildcard_enum_match_arm)]
pub(crate) fn explanation(
    Explanation { answers, about, .. }: &Explanation,
    reader: &Reader,
) -> String {
    let lines = [
        line("Who allowed this?", &answers.allowed),
        line("Did it run once?", &answers.ran_once),
        line("Did it really stop?", &answers.stopped),
    ];
    let work = match about {
        Explained::Turn(story) => return receipt::story(story, lines),
        Explained::Mission(view) => mission::mission(view),
        Explained::ToolCall(call) => tools::tool_call(call),
        Explained::Session(session) => tools::session(session),
        Explained::Research(view) => research::research(view),
        Explained::Task(view) => task(view, reader),
        _ => unreachable!("every kind has an arm"),
    };
    format!("{}\n\n{}", work.trim_end(), lines.join("\n"))
}
