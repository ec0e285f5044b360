//! The assistant: an agent runtime that answers a question with three tools, within one research turn.
//!
//! A question is a mission of one prompt, which its operator signs like any other. The assistant is the agent that has
//! the account's name, so it reads and drafts under that agent's grants alone.

mod words;

use std::rc::Rc;

use checkrein_events::{Approval, Error, MissionId, Name, Principal, Result, Signed, Subject};
use checkrein_projections::view::{
    AccountView, MissionState, MissionView, ResearchState, ResearchView,
};
use checkrein_projections::{Filter, Page};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::append::Asked;
use crate::live::Scope;
use crate::mission::{self, Attendance};
use crate::services::Services;
use crate::{account, compute, grant, work};

const DEADLINE: &str = "15m";
const TITLE_CHARS_MAX: usize = 120;
/// The most answers in a page, and drafts in an answer.
const LISTED_MAX: usize = 50;

/// A question, and what has come of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Answer {
    /// The same for a question and its follow-ups.
    pub conversation: String,
    /// The report's text, once there is one.
    pub answer: Option<String>,
    /// The tokens that the runtime reported, if it did.
    pub usage: Option<Value>,
    /// The prompt, its approval and its receipt.
    pub mission: MissionView,
    /// The question, the report and its sources.
    pub research: ResearchView,
    /// The missions that the assistant proposed while it answered.
    pub drafts: Vec<MissionView>,
}

/// A question to put to `account`.
pub(crate) struct Question {
    pub account: AccountView,
    pub text: String,
    /// The earlier question whose conversation it continues.
    pub follows: Option<MissionId>,
    /// The arguments of its prompt that choose a model, an effort and a budget.
    pub choices: Value,
}

/// An argument of the mission's prompt, if it is a question's. Only a question's prompt names a research turn.
fn argument<'a>(services: &Services, mission: &'a MissionView, name: &str) -> Option<&'a str> {
    let [step] = &mission.steps[..] else { return None };
    let arguments = step
        .arguments
        .as_ref()
        .filter(|it| mission.agent.is_none() && it.contains_key("research"))?;
    let prompt =
        account::prompt_action(services, &account::view(services, &mission.account).ok()?).ok()?;
    arguments.get(name).filter(|_| step.action == *prompt)?.as_str()
}

fn not_a_question(mission: MissionId) -> Error {
    Error::input(
        "not_a_question",
        format!("mission {} is no question to the assistant", mission.short()),
        "See `checkrein answers`.",
    )
}

fn as_assistant(account: &Name) -> Asked {
    Asked::by(Principal::Agent(account.clone()))
}

async fn conversation(services: &Services, earlier: MissionId, account: &Name) -> Result<String> {
    let earlier = mission::view(services, earlier).await?;
    let conversation = argument(services, &earlier, "conversation")
        .ok_or_else(|| not_a_question(earlier.mission))?;
    if earlier.account != *account {
        let message = format!("that conversation is with {}, not {account}", earlier.account);
        return Err(Error::input(
            "wrong_account",
            message,
            format!("Use --account {}.", earlier.account),
        ));
    }
    Ok(conversation.into())
}

/// Opens a research turn for `question`, and proposes the mission that will put it.
pub(crate) async fn pose(
    services: &Rc<Services>,
    question: Question,
    asked: &Asked,
) -> Result<MissionId> {
    let (action, account) =
        (account::prompt_action(services, &question.account)?, &question.account.account);
    let conversation = match question.follows {
        Some(earlier) => Some(conversation(services, earlier, account).await?),
        None => None,
    };
    let (grants, setup) = (grant::live_for(services, account, None).await?, &services.compute);
    let text = words::briefing(&question.text, &grants, (setup.reads, setup.calculations));
    let title = Vec::from_iter(question.text.split_whitespace()).join(" ");
    let mission = |conversation: &str, research: Option<&str>| {
        let mut step = question.choices.clone();
        (step["action"], step["text"]) = (json!(action), json!(text));
        (step["conversation"], step["research"]) = (json!(conversation), json!(research));
        let title = format!("{title:.TITLE_CHARS_MAX$}");
        json!({"title": title, "account": account, "deadline": DEADLINE, "steps": [step]})
    };
    // A question that would be refused must leave no research turn open.
    mission::dry_run(services, &asked.by, &mission("trial", None), None).await?;
    let research =
        compute::open(services, &question.text, &as_assistant(account)).await?.to_string();
    let mission = mission(conversation.as_ref().unwrap_or(&research), Some(&research));
    mission::propose(services, &mission, None, true, asked.clone()).await
}

/// Approves and runs a question's mission, and stores what the runtime said as its report.
pub(crate) async fn run(
    services: &Rc<Services>,
    mission: MissionId,
    approval: (Approval, Signed),
    attendance: &Attendance,
    asked: &Asked,
) -> Result<Answer> {
    let research =
        answer(services, mission::view(services, mission).await?).await?.research.research;
    let ran = async {
        mission::approve(services, mission, approval, None, asked).await?;
        mission::start(services, mission, attendance, asked).await?;
        mission::until_over(services, mission).await
    };
    let mission = match ran.await {
        // One that was cancelled before it began is over too.
        Err(_) if mission::state(services, mission)? == MissionState::Stopped => {
            mission::view(services, mission).await?
        }
        ran => ran?,
    };
    let view = compute::view(services, research).await?;
    if view.state == ResearchState::Open && view.erasure.is_none() {
        // A report must come after every read and calculation, and a cancelled runtime may have left one running.
        work::stop(services, Scope::Work(Subject::Research(research)), asked, None).await?;
        compute::report(
            services,
            research,
            &words::report_text(&mission),
            &as_assistant(&mission.account),
        )
        .await?;
    }
    answer(services, mission).await
}

async fn answer(services: &Services, mission: MissionView) -> Result<Answer> {
    let research =
        argument(services, &mission, "research").ok_or_else(|| not_a_question(mission.mission))?;
    let mut research = compute::view(services, research.parse()?).await?;
    research.reads.iter_mut().for_each(|read| read.data = None);
    let (receipt, mut drafts) = (mission.receipts.last(), Vec::new());
    if let Some(receipt) = receipt {
        let mut filter = Filter::default();
        (filter.agent, filter.since, filter.until) =
            (Some(mission.account.clone()), Some(receipt.intended_at), receipt.ended_at);
        // Missions are listed by id, so those since this one are the first that the list gives.
        let newer = services.pages(None, LISTED_MAX, |query, before| {
            let mut page = query.missions(&filter, before, LISTED_MAX)?;
            page.next
                .take_if(|next| next.parse().is_ok_and(|next: MissionId| next <= mission.mission));
            Ok(page)
        });
        drafts.extend(newer.await?.items.into_iter().rev());
    }
    let usage = receipt.and_then(|receipt| receipt.result.as_ref()?.get("usage"));
    Ok(Answer {
        conversation: argument(services, &mission, "conversation").unwrap_or_default().into(),
        answer: research.report.clone(),
        usage: usage.filter(|usage| !usage.is_null()).cloned(),
        drafts,
        research,
        mission,
    })
}

pub(crate) async fn list(
    services: &Services,
    filter: &Filter,
    before: Option<String>,
    limit: usize,
) -> Result<Page<Answer>> {
    let questions = services.pages(before, 1, |query, before| {
        let mut page = query.missions(filter, before, limit.min(LISTED_MAX))?;
        page.items.retain(|mission| argument(services, mission, "research").is_some());
        Ok(page)
    });
    let (questions, mut answers) = (questions.await?, Page::default());
    for question in questions.items {
        // A mission that was written by hand may name no real research turn.
        answers
            .items
            .extend(answer(services, mission::view(services, question.mission).await?).await.ok());
    }
    answers.next = questions.next;
    Ok(answers)
}
