//! Showing and explaining whatever an id names.

use checkrein_events::{Error, Kind, MissionId, Principal, Result};
use checkrein_projections::Found;
use checkrein_projections::view::{
    AccountView, GrantView, HostActorView, MissionView, ReceiptView, ResearchView, SessionView,
    StandingView, Story, ToolCallView,
};
use serde::{Deserialize, Serialize};

use super::{ThreeAnswers, answers};
use crate::errors::present;
use crate::services::Services;
use crate::task::{self, TaskView};

/// Whatever a [`Show`](crate::api::Show) found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Shown {
    /// A mission.
    Mission(Box<MissionView>),
    /// A turn.
    Receipt(Box<ReceiptView>),
    /// A grant.
    Grant(Box<GrantView>),
    /// An account.
    Account(Box<AccountView>),
    /// A research turn.
    Research(Box<ResearchView>),
    /// A tool call.
    ToolCall(Box<ToolCallView>),
    /// A session.
    Session(Box<SessionView>),
    /// A task.
    Task(Box<TaskView>),
    /// A standing approval.
    Standing(Box<StandingView>),
    /// One of the host's actors.
    Actor(Box<HostActorView>),
}

/// The three answers for one piece of work, and the facts that they rest on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Explanation {
    /// Who allowed it, whether it ran once, and whether it stopped.
    pub answers: ThreeAnswers,
    /// The work.
    pub about: Explained,
}

/// What an [`Explanation`] is about.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
#[serde(rename_all = "kebab-case")]
pub enum Explained {
    /// A mission's turn.
    Turn(Box<Story>),
    /// A mission that has taken no turn.
    Mission(Box<MissionView>),
    /// A tool call.
    ToolCall(Box<ToolCallView>),
    /// A session.
    Session(Box<SessionView>),
    /// A research turn.
    Research(Box<ResearchView>),
    /// A task.
    Task(Box<TaskView>),
}

pub(crate) async fn story(services: &Services, mission: MissionId, turn: u32) -> Result<Story> {
    present(services.query_content(|query| query.story(mission, turn)).await?)
}

pub(crate) async fn show(services: &Services, by: &Principal, found: Found) -> Result<Shown> {
    services
        .query_content(|query| {
            Ok(match found {
                Found::Receipt(mission, turn) => {
                    Shown::Receipt(present(query.receipt(mission, turn)?)?.into())
                }
                Found::Grant(grant) => Shown::Grant(present(query.grant(grant)?)?.into()),
                Found::Work(subject) => match subject.kind() {
                    Kind::Mission(id) => Shown::Mission(present(query.mission(id)?)?.into()),
                    Kind::ToolCall(id) => Shown::ToolCall(present(query.tool_call(id)?)?.into()),
                    Kind::Session(id) => Shown::Session(present(query.session(id)?)?.into()),
                    Kind::Research(id) => Shown::Research(present(query.research(id)?)?.into()),
                    Kind::Actor(id) => Shown::Actor(present(query.host_actor(id)?)?.into()),
                    Kind::Task(id) => Shown::Task(task::view_in((services, query), by, id)?.into()),
                },
            })
        })
        .await
}

/// Explains a turn or a piece of work.
pub(crate) async fn explain(
    services: &Services,
    by: &Principal,
    found: Found,
) -> Result<Explanation> {
    let (answers, about) = match show(services, by, found).await? {
        Shown::Receipt(turn) => {
            let story = story(services, turn.mission, turn.turn).await?;
            (answers::of_turn(&story), Explained::Turn(story.into()))
        }
        Shown::Mission(mission) => {
            (answers::of_unsent_mission(&mission), Explained::Mission(mission))
        }
        Shown::ToolCall(call) => (answers::of_tool_call(&call), Explained::ToolCall(call)),
        Shown::Session(session) => (answers::of_session(&session), Explained::Session(session)),
        Shown::Research(research) => {
            (answers::of_research(&research), Explained::Research(research))
        }
        Shown::Task(task) => (answers::of_task(&task), Explained::Task(task)),
        Shown::Actor(_) => return Err(crate::host::acts_on_nothing()),
        Shown::Grant(_) | Shown::Account(_) | Shown::Standing(_) => {
            return Err(Error::input(
                "no_such_receipt",
                "a grant or an account is not work",
                "Use `checkrein show`.",
            ));
        }
    };
    Ok(Explanation { answers, about })
}
