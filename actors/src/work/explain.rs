//! Showing and explaining whatever an id names.

use checkrein_events::{Error, Kind, MissionId, Principal, Result, SessionId};
use checkrein_projections::Found;
use checkrein_projections::view::{
    AccountView, GrantView, MissionView, ReceiptView, ResearchView, SessionView, Story,
    ToolCallView,
};
use serde::{Deserialize, Serialize};

use super::{ThreeAnswers, answers};
use crate::errors::present;
use crate::services::Services;
use crate::task::{self, TaskView};
use crate::{compute, mission, tool_call};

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

pub(crate) fn story(services: &Services, mission: MissionId, turn: u32) -> Result<Story> {
    present(services.query(|query| query.story(mission, turn))?)
}

fn session_view(services: &Services, session: SessionId) -> Result<SessionView> {
    present(services.query(|query| query.session(session))?)
}

pub(crate) fn show(services: &Services, by: &Principal, found: Found) -> Result<Shown> {
    Ok(match found {
        Found::Receipt(mission, turn) => {
            Shown::Receipt(present(services.query(|query| query.receipt(mission, turn))?)?.into())
        }
        Found::Grant(grant) => {
            Shown::Grant(present(services.query(|query| query.grant(grant))?)?.into())
        }
        Found::Work(subject) => match subject.kind() {
            Kind::Mission(mission) => Shown::Mission(mission::view(services, mission)?.into()),
            Kind::ToolCall(call) => Shown::ToolCall(tool_call::view(services, call)?.into()),
            Kind::Session(session) => Shown::Session(session_view(services, session)?.into()),
            Kind::Research(research) => Shown::Research(compute::view(services, research)?.into()),
            Kind::Task(task) => Shown::Task(task::view(services, by, task)?.into()),
        },
    })
}

/// Explains a turn or a piece of work.
pub(crate) fn explain(services: &Services, by: &Principal, found: Found) -> Result<Explanation> {
    let (answers, about) = match show(services, by, found)? {
        Shown::Receipt(turn) => {
            let story = story(services, turn.mission, turn.turn)?;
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
        Shown::Grant(_) | Shown::Account(_) => {
            return Err(Error::input(
                "no_such_receipt",
                "a grant or an account is not work",
                "Use `checkrein show`.",
            ));
        }
    };
    Ok(Explanation { answers, about })
}
