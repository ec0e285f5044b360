//! Passing an agent's steps through their adapter's filter.

use checkrein_adapters::Step;
use checkrein_events::event::{Ruling, Screening, StepScreened};
use checkrein_events::{Code, Draft, Error, MissionId, Name, Principal, Result};
use checkrein_projections::view::word;
use serde_json::Value;

use crate::append::Append;
use crate::contain::contained_now;
use crate::services::{Registered, Services};

/// Screens the steps of one mission.
pub(super) struct Screener<'a> {
    pub services: &'a Services,
    pub by: &'a Principal,
    pub adapter: &'a Registered,
    pub account: &'a Name,
    /// `None` while it is only being proposed.
    pub mission: Option<MissionId>,
    /// False for a dry run, which records nothing.
    pub logged: bool,
}

impl Screener<'_> {
    /// The verdict that allowed `step`, for the caller to record with it. Any other is recorded here, and is an error.
    pub async fn screen(&self, step: &Step) -> Result<Option<Screening>> {
        let Some(agent) = self.by.agent() else { return Ok(None) };
        if self.adapter.profile.is_prompt(&step.capability) {
            check_agents_prompt(agent, step)?;
        }
        let screening = match contained_now(|| self.adapter.adapter.screen(step))? {
            Some(screening) if screening.verdict != Ruling::Allow => screening,
            allowed => return Ok(allowed),
        };
        let (verdict, found) = (word(&screening.verdict), screening.findings.join(", "));
        if self.logged {
            let screened = StepScreened {
                account: self.account.clone(),
                mission: self.mission,
                turn: None,
                screening,
            };
            self.services
                .journal
                .append(Append::facts([Draft::new(screened).by(self.by.clone())]))
                .await?;
        }
        Err(Code::GuardianRefused.error(
            format!("the guardian's verdict on this step is {verdict}: {found}"),
            "Nothing was sent. Say it in plain words, with no link, code or secret.",
        ))
    }
}

/// Keeps an agent out of the assistant's tools and of others' conversations, which a reviewer would see only as ids.
fn check_agents_prompt(agent: &Name, step: &Step) -> Result<()> {
    let given = |name| step.arguments.get(name).and_then(Value::as_str);
    if given("research").is_some() {
        let message = "an agent's prompt cannot be given the assistant's tools";
        return Err(Error::refused("research_not_allowed", message, "Leave `research` out.")
            .within("research"));
    }
    // An agent's name may have dots in it, so the last one ends it.
    let is_own = |name: &str| name.rsplit_once('.').is_some_and(|(owner, _)| *agent == *owner);
    if given("conversation").is_none_or(is_own) {
        return Ok(());
    }
    let message = format!("agent {agent} can continue only its own conversations");
    let hint =
        format!("Name it like {agent}.notes, with no further dot, or leave `conversation` out.");
    Err(Error::refused("not_your_conversation", message, hint).within("conversation"))
}
