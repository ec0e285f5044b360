//! The page of whatever an id or a name stands for.

use std::time::Duration;

use askama::Template;
use checkrein_actors::api::{Certainty, Explain, Review, Reviewed, Show, Shown, ThreeAnswers, Why};
use checkrein_events::event::Quorum;
use checkrein_events::{Result, format_duration};
use checkrein_projections::view::{
    GrantState, GrantView, HostActorView, MissionState, ReceiptView, ResearchView, StandingState,
    StandingView, Story, ToolCallState, ToolCallView, WorkEnd,
};
use serde::Deserialize;

use super::call_words::*;
use super::colours::Coloured;
use super::words::*;
use super::{Section, View, accounts, mission, search, session, tasks};
use crate::console::visit::Visit;

#[derive(Deserialize)]
pub(crate) struct Wanted {
    id: String,
    /// For an account, where its list of grants goes on.
    before: Option<String>,
}

#[derive(Template)]
#[template(path = "proposal.html")]
struct Proposal {
    reviewed: Reviewed,
}

#[derive(Template)]
#[template(path = "receipt.html")]
struct Receipt {
    receipt: Box<ReceiptView>,
    story: Story,
    answers: ThreeAnswers,
}

impl Receipt {
    fn work_end(&self) -> WorkEnd<'_> {
        let ReceiptView { outcome, result, evidence, .. } = &*self.receipt;
        WorkEnd::of(*outcome, result.as_ref(), evidence.as_deref())
    }
}

#[derive(Template)]
#[template(path = "standing.html")]
struct Standing {
    standing: Box<StandingView>,
    period: String,
}

#[derive(Template)]
#[template(path = "host_actor.html")]
struct HostActor {
    actor: Box<HostActorView>,
}

#[derive(Template)]
#[template(path = "grant.html")]
struct Grant {
    grant: Box<GrantView>,
}

#[derive(Template)]
#[template(path = "call.html")]
struct Call {
    call: Box<ToolCallView>,
    answers: ThreeAnswers,
}

#[derive(Template)]
#[template(path = "research.html")]
struct Research {
    research: Box<ResearchView>,
    answers: ThreeAnswers,
}

pub(super) async fn answers(visit: &Visit, id: impl ToString) -> Result<ThreeAnswers> {
    Ok(visit.read(Explain::new(id.to_string())).await?.answers)
}

#[warn(clippy::wildcard_enum_match_arm)]
pub(crate) async fn show(visit: Visit, Wanted { id, before }: Wanted) -> Result<View> {
    let shown = match visit.read(Show { id: id.trim().into() }).await {
        Err(error) if error.code.starts_with("no_such") => {
            return search::by_name(&visit, id.trim(), error).await;
        }
        shown => shown?,
    };
    match shown {
        Shown::Mission(mission)
            if mission.state == MissionState::Proposed && !mission.is_turn_of_task() =>
        {
            let reviewed = visit.read(Review { mission: mission.mission.to_string() }).await?;
            View::new(Section::Missions, mission.title.brief(), &Proposal { reviewed })
        }
        Shown::Mission(view) => mission::page_of(&visit, view).await,
        Shown::Receipt(receipt) => {
            let story = visit.read(Why { receipt: receipt.receipt.to_string() }).await?;
            let answers = answers(&visit, receipt.receipt).await?;
            View::new(Section::Activity, "Receipt", &Receipt { receipt, story, answers })
        }
        Shown::Account(account) => accounts::page_of(&visit, account, before).await,
        Shown::Grant(grant) => View::new(Section::Accounts, "Grant", &Grant { grant }),
        Shown::Standing(standing) => {
            let period = format_duration(Duration::from_millis(standing.terms.period_ms));
            View::new(Section::Team, "Standing approval", &Standing { standing, period })
        }
        Shown::ToolCall(call) => {
            let answers = answers(&visit, call.receipt).await?;
            View::new(Section::Activity, "Tool call", &Call { call, answers })
        }
        Shown::Session(view) => session::page_of(&visit, view).await,
        Shown::Research(research) => {
            let answers = answers(&visit, research.research).await?;
            View::new(Section::Activity, "Research", &Research { research, answers })
        }
        Shown::Actor(actor) => View::new(Section::Accounts, "Actor", &HostActor { actor }),
        Shown::Task(task) => tasks::page_of(&visit, *task).await,
        _ => unreachable!("every kind has an arm"),
    }
}
