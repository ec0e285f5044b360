//! Putting a question to the assistant, and reading its answer.

use std::sync::Arc;

use checkrein_actors::api::{Answer, AnswerQuestion, ListAnswers, PoseQuestion};
use checkrein_events::{Error, MissionId, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::{Listing, list, output_so_far};
use crate::console::reply::cut_short;
use crate::console::visit::{KEY_HEADER, Visit};

pub(crate) const QUESTIONS_AT_ONCE: usize = 16;

/// One question.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Question {
    /// Its mission. Stopping that cancels it.
    pub mission: MissionId,
}

/// A question, and what has come of it so far.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Answering {
    /// The last 256 KiB of what has been said, while the question is being answered.
    pub so_far: Option<String>,
    /// What the log has.
    pub stored: Answer,
}

/// Signs the mission that is made from the operator's own question, and returns once it has begun or is queued.
pub(crate) async fn ask(visit: Visit, question: PoseQuestion) -> Result<Question> {
    if visit.header(KEY_HEADER).is_some() {
        let message = "a question takes no Idempotency-Key, since a repeat would be asked again";
        return Err(Error::input("bad_request", message, "Look at /api/answers before a retry."));
    }
    let backend = visit.console.backend.clone();
    let (key, place) = (backend.key()?, Arc::clone(&visit.console.questions).try_acquire_owned());
    let place = place.map_err(|_| {
        let message = format!("{QUESTIONS_AT_ONCE} questions are being answered already");
        Error::unavailable("busy", message, "Wait for one, or cancel one.")
    })?;
    let posed = visit.change(question).await?;
    let approve = posed.approve(&key).ok_or_else(|| {
        posed.obstacle.clone().unwrap_or_else(|| {
            Error::refused("mission_over", "the question was decided elsewhere", "Ask it again.")
        })
    })?;
    let (mission, (begun, mut beginning)) = (posed.mission.mission, mpsc::channel(1));
    let ended = begun.clone();
    let watch = move |_| drop(begun.try_send(Ok(())));
    actix_web::rt::spawn(async move {
        let answered = backend.stream(AnswerQuestion { approve, environment: None }, watch).await;
        drop(place);
        let _ = ended.try_send(answered.map(drop));
    });
    beginning.recv().await.ok_or_else(cut_short)?.map(|()| Question { mission })
}

pub(crate) async fn answer(visit: Visit, Question { mission }: Question) -> Result<Answering> {
    // Read first, so that an answer which ends meanwhile is in one place or the other.
    let so_far = output_so_far(&visit, mission).await.map(|it| it.stdout);
    let only = Listing { mission: Some(mission), ..Listing::default() };
    let stored = list::<ListAnswers>(visit, only).await?.items.pop().ok_or_else(|| {
        let message = format!("mission {} is no question to the assistant", mission.short());
        Error::input("no_such_question", message, "See the Assistant page.")
    })?;
    Ok(Answering { so_far: so_far.filter(|_| stored.answer.is_none()), stored })
}
