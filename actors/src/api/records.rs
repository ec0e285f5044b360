//! Showing, explaining and proving one thing.

use checkrein_events::{Error, Kind, MissionId, PublicKey, Result, Subject};
use checkrein_projections::view::Story;
use checkrein_projections::{Found, Search};
use checkrein_replay::{DraftProof, Provable};
use serde::{Deserialize, Serialize};

use super::{Cx, Explanation, Shown};
use crate::errors::not_found;
use crate::{account, mission, task, work};

/// Shows whatever `id` names: any piece of work, a receipt, a grant, a standing approval or an account.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Show {
    /// An id, or the name of an account or a task.
    pub id: String,
}

/// Asks who allowed a turn, whether it ran once, and whether it stopped. [`Explain`] asks that of any work.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Why {
    /// The turn's receipt. A mission's id stands for its last turn.
    pub receipt: String,
}

/// Asks who allowed any piece of work, whether it ran once, and whether it stopped.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Explain {
    /// A receipt, a tool call, a session, a research turn, or a task's name. A mission stands for its last turn.
    pub id: String,
}

/// Drafts a proof of a receipt or of any piece of work. The caller signs it, so the runtime never holds the key.
///
/// It reads the whole log twice, and tells a watcher how far it has come.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Prove {
    /// As for [`Explain`].
    pub id: String,
    /// The operator's key that will sign it, with [`DraftProof::sign`].
    pub signer: PublicKey,
}

impl Show {
    pub(super) async fn run(self, cx: &Cx) -> Result<Shown> {
        let services = &cx.services;
        if let (Ok(name), None) = (self.id.parse(), cx.by.agent())
            && let Some(account) = services.query(|query| query.account(&name))?
        {
            return Ok(Shown::Account(account::probed(services, account).await?.into()));
        }
        let found = cx.finder().any(&self.id, Search::All).await?;
        if found.is_none()
            && let Some(standing) =
                mission::standing::find(services, cx.by.agent(), &self.id).await?
        {
            return Ok(Shown::Standing(standing.into()));
        }
        let found = found.ok_or_else(|| {
            let what =
                "mission, receipt, grant, account, tool call, session, research turn or task";
            not_found(
                "no_such_id",
                what,
                &self.id,
                "`checkrein missions`, `receipts`, `grants`, `accounts`, `calls`, `sessions` and `task list`",
            )
        })?;
        work::show(services, &cx.by, found).await
    }
}

fn nothing_sent(mission: MissionId) -> Error {
    let mission = mission.short();
    let message = format!("mission {mission} has no receipts: nothing was sent for it");
    Error::input("no_such_receipt", message, format!("See `checkrein show {mission}`."))
}

impl Why {
    pub(super) async fn run(self, cx: &Cx) -> Result<Story> {
        let (mission, turn) = match cx.finder().answerable(&self.receipt).await? {
            Found::Receipt(mission, turn) => (mission, turn),
            Found::Work(Subject::Mission(mission)) => return Err(nothing_sent(mission)),
            _ => cx.finder().receipt(&self.receipt).await.map_err(|error| {
                error.with_hint(
                    "That is not a mission's turn. The socket's `explain` call answers for any work, and so does `checkrein show`.",
                )
            })?,
        };
        work::story(&cx.services, mission, turn).await
    }
}

impl Explain {
    /// A question about whatever `id` names.
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into() }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<Explanation> {
        work::explain(&cx.services, &cx.by, cx.finder().answerable(&self.id).await?).await
    }
}

impl Prove {
    /// A request for the proof of whatever `id` names, which `signer` will sign.
    pub fn new(id: impl Into<String>, signer: PublicKey) -> Self {
        Self { id: id.into(), signer }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<DraftProof> {
        let provable = match cx.finder().provable(&self.id).await? {
            Found::Receipt(mission, turn) => Provable::Turn(mission, turn),
            Found::Grant(_) => {
                return Err(not_found(
                    "no_such_receipt",
                    "receipt",
                    &self.id,
                    "`checkrein receipts`",
                ));
            }
            Found::Work(subject) => match subject.kind() {
                Kind::Mission(mission) => return Err(nothing_sent(mission)),
                Kind::ToolCall(call) => Provable::ToolCall(call),
                Kind::Session(session) => Provable::Session(session),
                Kind::Research(research) => Provable::Research(research),
                Kind::Actor(_) => return Err(crate::host::acts_on_nothing()),
                Kind::Task(task) => Provable::Task(task::row(&cx.services, task)?.terms.id.clone()),
            },
        };
        let (signer, now) = (self.signer, cx.services.now());
        super::reads::read_whole_log(cx, move |log, progress| {
            checkrein_replay::draft_proof(log, provable, signer, now, progress)
        })
        .await
    }
}
