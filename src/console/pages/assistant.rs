//! Questions to the assistant, and their answers.

use askama::Template;
use checkrein_actors::api::{Answer, ListAccounts, ListAnswers, limits::PAGE_MAX};
use checkrein_events::Result;
use checkrein_events::event::Coverage;
use checkrein_projections::view::{AccountView, MissionState};

use super::rows::Rows;
use super::words::*;
use super::{Section, View};
use crate::console::json::{self, Answering, Listing, Question, list};
use crate::console::visit::Visit;

const RUNTIME_ADAPTERS: [&str; 2] = ["acp", "codex"];
/// A conversation is looked for among this many of its account's earlier questions.
const EARLIER_MAX: usize = 20;

#[derive(Template)]
#[template(path = "assistant.html")]
struct Assistant {
    runtimes: Vec<AccountView>,
    rows: Rows<Answer>,
}

#[derive(Template)]
#[template(path = "answer.html")]
struct Answered {
    answer: Answer,
    so_far: Option<String>,
    /// Oldest first.
    earlier: Vec<Answer>,
}

impl Answered {
    /// Words come with no event, so the page must keep asking for them.
    fn is_streaming(&self) -> bool {
        self.answer.mission.state == MissionState::Running
    }

    fn usage(&self) -> Option<String> {
        let usage = self.answer.usage.as_ref()?;
        let floor = if usage["partial"] == true { "At least " } else { "" };
        Some(format!("{floor}{}", usage["total_tokens"].as_u64()?.of("token")))
    }
}

pub(crate) async fn assistant(visit: Visit, listing: Listing) -> Result<View> {
    let all = Listing { limit: Some(PAGE_MAX), ..Listing::default() };
    let mut runtimes = list::<ListAccounts>(visit.clone(), all).await?.items;
    runtimes.retain(|account| RUNTIME_ADAPTERS.contains(&account.adapter.as_str()));
    runtimes.reverse();
    // Finding no question takes a scan of every mission.
    let rows = match runtimes.is_empty() {
        true => Rows::none(&visit),
        false => Rows::read::<ListAnswers>(&visit, listing).await?,
    };
    View::new(Section::Assistant, "Assistant", &Assistant { runtimes, rows })
}

pub(crate) async fn answer(visit: Visit, question: Question) -> Result<View> {
    let Answering { so_far, stored: answer } = json::answer(visit.clone(), question).await?;
    let mut earlier = Vec::new();
    if answer.conversation != answer.research.research.to_string() {
        let before = Listing {
            account: Some(answer.mission.account.clone()),
            before: Some(answer.mission.mission.to_string()),
            limit: Some(EARLIER_MAX),
            ..Listing::default()
        };
        let asked = list::<ListAnswers>(visit, before).await?.items.into_iter().rev();
        earlier.extend(asked.filter(|it| it.conversation == answer.conversation));
    }
    let title = answer.mission.title.brief();
    View::new(Section::Assistant, title, &Answered { answer, so_far, earlier })
}
