//! The assistant's answers.

use checkrein_actors::api::Answer;
use checkrein_projections::view::{MissionState, MissionView};

use super::layout::Facts;
use super::table::Listed;
use super::words::{self, content, dim, time};

/// What stands behind an answer that has just been streamed.
pub(crate) fn answered(answer: &Answer) -> String {
    let Answer { mission, research, .. } = answer;
    let mut facts = Facts::default();
    match research.reads.is_empty() {
        true => facts.add("Sources", "none: it read nothing"),
        false => facts.add_numbered("Sources", research.reads.iter().map(super::source).collect()),
    }
    let draft = |it: &MissionView| {
        format!("{}; see: checkrein review {}", content(it.title.as_deref()), it.mission.short())
    };
    facts.add_numbered("Drafts", answer.drafts.iter().map(draft).collect());
    let tokens = answer.usage.as_ref().and_then(|usage| usage["total_tokens"].as_u64());
    let floor = if answer.usage.as_ref().is_some_and(|usage| usage["partial"] == true) {
        "at least "
    } else {
        ""
    };
    facts.add(
        "Usage",
        tokens.map_or("not reported".into(), |tokens| format!("{floor}{tokens} tokens")),
    );
    let next = match mission.state {
        MissionState::Succeeded => dim(format_args!(
            "To follow up: checkrein ask --account {} --continue QUESTION",
            mission.account
        )),
        _ => super::ending(mission, false),
    };
    format!(
        "\n{}\n\n{next}",
        facts.under(format_args!("Stored as research turn {}", research.research.short()))
    )
}

impl Listed for Answer {
    const HEADINGS: &[&str] = &["MISSION", "REPORT", "ASKED", "STATE", "ACCOUNT", "QUESTION"];
    const SPARE: &[&str] = &["ASKED", "ACCOUNT"];
    const NONE: &str = "No questions yet. Try: checkrein ask --help";

    fn id(&self) -> String {
        self.mission.mission.short()
    }

    fn cells(&self) -> Vec<String> {
        let Self { mission, research, .. } = self;
        vec![
            self.id(),
            research.research.short(),
            time(mission.proposed_at),
            words::state(mission.state),
            mission.account.to_string(),
            content(research.question.as_deref()),
        ]
    }
}
