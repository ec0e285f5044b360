//! The page of whatever an id or a name stands for.

use std::time::Duration;

use askama::Template;
use checkrein_actors::api::{
    Certainty, Explain, ListGrants, ListToolCalls, Review, Reviewed, Show, Shown, ThreeAnswers, Why,
};
use checkrein_events::event::Quorum;
use checkrein_events::{Result, format_duration};
use checkrein_projections::Page;
use checkrein_projections::view::{
    AccountView, Availability, GrantState, GrantView, HostActorView, MissionState, MissionView,
    ReceiptView, ReconciliationView, ResearchView, SessionView, StandingView, StepView, Story,
    ToolCallState, ToolCallView, WorkEnd, word,
};
use serde::Deserialize;

use super::words::*;
use super::{Section, View, tasks};
use crate::console::json::{Listing, list};
use crate::console::visit::Visit;

/// A timeline shows this many of the latest turns, and this many of the steps to come.
const TURNS_SHOWN: usize = 50;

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
#[template(path = "mission.html")]
struct Mission {
    mission: Box<MissionView>,
}

impl Mission {
    fn earlier_turns(&self) -> usize {
        self.mission.receipts.len().saturating_sub(TURNS_SHOWN)
    }

    fn latest_turns(&self) -> &[ReceiptView] {
        &self.mission.receipts[self.earlier_turns()..]
    }

    fn steps_passed(&self) -> usize {
        self.mission.receipts.last().map_or(0, |last| last.turn as usize)
    }

    fn unsent(&self) -> &[StepView] {
        self.mission.steps.get(self.steps_passed()..).unwrap_or_default()
    }

    fn next_steps(&self) -> &[StepView] {
        self.unsent().get(..TURNS_SHOWN).unwrap_or(self.unsent())
    }

    fn reconciliation(&self) -> Option<&ReconciliationView> {
        self.mission.receipts.last()?.reconciliation.as_ref()
    }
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
#[template(path = "account.html")]
struct Account {
    account: Box<AccountView>,
    grants: Page<GrantView>,
}

impl Account {
    fn usual_capabilities(&self) -> &'static str {
        match self.account.adapter.as_str() {
            "process" => "exec",
            "acp" | "codex" => "prompt",
            "rs" => "observe, walk",
            "folder" | "web" => "research",
            game if game.starts_with("iocalc-") => "play_season, read_state",
            _ => "",
        }
    }
}

#[derive(Template)]
#[template(path = "standing.html")]
struct Standing {
    standing: Box<StandingView>,
    state: String,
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
#[template(path = "session.html")]
struct Session {
    session: Box<SessionView>,
    answers: ThreeAnswers,
    calls: Page<ToolCallView>,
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
    match visit.read(Show { id: id.trim().into() }).await? {
        Shown::Mission(mission)
            if mission.state == MissionState::Proposed && !mission.is_turn_of_task() =>
        {
            let reviewed = visit.read(Review { mission: mission.mission.to_string() }).await?;
            View::new(Section::Missions, mission.title.brief(), &Proposal { reviewed })
        }
        Shown::Mission(mission) => {
            View::new(Section::Missions, mission.title.brief(), &Mission { mission })
        }
        Shown::Receipt(receipt) => {
            let story = visit.read(Why { receipt: receipt.receipt.to_string() }).await?;
            let answers = answers(&visit, receipt.receipt).await?;
            View::new(Section::Receipts, "Receipt", &Receipt { receipt, story, answers })
        }
        Shown::Account(account) => {
            let its_own =
                Listing { account: Some(account.account.clone()), before, ..Listing::default() };
            let grants = list::<ListGrants>(visit, its_own).await?;
            View::new(Section::Accounts, account.account.to_string(), &Account { account, grants })
        }
        Shown::Grant(grant) => View::new(Section::Accounts, "Grant", &Grant { grant }),
        Shown::Standing(standing) => {
            let (state, period) = (
                word(&standing.state),
                format_duration(Duration::from_millis(standing.terms.period_ms)),
            );
            View::new(Section::Accounts, "Standing approval", &Standing { standing, state, period })
        }
        Shown::ToolCall(call) => {
            let answers = answers(&visit, call.receipt).await?;
            View::new(Section::Receipts, "Tool call", &Call { call, answers })
        }
        Shown::Session(session) => {
            let answers = answers(&visit, session.session).await?;
            let its_own = Listing { session: Some(session.session), ..Listing::default() };
            let calls = list::<ListToolCalls>(visit, its_own).await?;
            View::new(Section::Sessions, "Session", &Session { session, answers, calls })
        }
        Shown::Research(research) => {
            let answers = answers(&visit, research.research).await?;
            View::new(Section::Receipts, "Research", &Research { research, answers })
        }
        Shown::Actor(actor) => View::new(Section::Accounts, "Actor", &HostActor { actor }),
        Shown::Task(task) => tasks::page_of(&visit, *task).await,
        _ => unreachable!("every kind has an arm"),
    }
}
