//! From what a caller typed to the thing that it names. An agent finds only its own.

use checkrein_events::{
    Error, GrantId, MissionId, Principal, ReceiptId, ResearchId, Result, Subject,
};
use checkrein_projections::{Found, Search};

use crate::errors::not_found;
use crate::services::Services;
use crate::{host, task, tool_call};

/// Enough matches to show that a prefix is not unique.
const MATCHES_MAX: usize = 4;
/// How many digits of an id are shown, and so are typed back.
const SHORT_ID_DIGITS: usize = 10;
pub(super) const TASK_PREFIX: &str = "task:";

pub(crate) struct Finder<'a> {
    pub services: &'a Services,
    pub by: &'a Principal,
}

fn unique(given: &str, found: &[Found]) -> Result<Option<Found>> {
    if found.len() < 2 {
        return Ok(found.first().copied());
    }
    let describe = |found: &Found| match *found {
        Found::Work(Subject::Task(_)) => {
            format!("the task, which you can write as {TASK_PREFIX}{given}")
        }
        Found::Work(subject) => subject.to_string(),
        Found::Receipt(mission, turn) => format!("receipt {}", mission.receipt(turn)),
        Found::Grant(grant) => format!("grant {grant}"),
    };
    let some = Vec::from_iter(found.iter().take(MATCHES_MAX).map(describe));
    let message = format!("more than one id begins with `{given}`");
    Err(Error::input(
        "ambiguous_id",
        message,
        format!("Type more of it. Among them: {}.", some.join(", ")),
    ))
}

impl Finder<'_> {
    /// The first few things whose ids begin with `given`, among those that are `wanted`.
    async fn matches(
        &self,
        given: &str,
        search: Search,
        wanted: impl Fn(&Found) -> bool,
    ) -> Result<Vec<Found>> {
        let found = self.services.pages(None, MATCHES_MAX, |query, before| {
            let mut page = query.find(given, search, self.by.agent(), before)?;
            page.items.retain(&wanted);
            Ok(page)
        });
        Ok(found.await?.items)
    }

    /// The one thing that `given` names, among those that `pick` accepts.
    async fn one<T>(
        &self,
        given: &str,
        search: Search,
        pick: fn(Found) -> Option<T>,
    ) -> Result<Option<T>> {
        let found = self.matches(given, search, |found| pick(*found).is_some()).await?;
        Ok(unique(given, &found)?.and_then(pick))
    }

    /// Whatever has this id or, for a task or one of the host's actors, this name.
    ///
    /// An agent chooses its task's name. So an id as it is shown always means that id, and no task can stand in for it.
    pub async fn any(&self, given: &str, search: Search) -> Result<Option<Found>> {
        // The host's actors belong to no agent.
        if self.by.operator().is_some()
            && let Some(actor) = host::find(self.services, given)?
        {
            return Ok(Some(Found::Work(Subject::Actor(actor))));
        }
        let mut found = self.matches(given, search, |_| true).await?;
        if found.is_empty() || given.len() < SHORT_ID_DIGITS {
            found.splice(..0, self.task(given)?.map(Found::Work));
        }
        unique(given, &found)
    }

    /// The task that has this name, which may be written after `task:`.
    fn task(&self, given: &str) -> Result<Option<Subject>> {
        for name in given.strip_prefix(TASK_PREFIX).into_iter().chain([given]) {
            if let Some(task) = task::find(self.services, self.by, name)? {
                return Ok(Some(Subject::Task(task.position)));
            }
        }
        Ok(None)
    }

    /// The work that `given` names.
    pub async fn work(&self, given: &str) -> Result<Subject> {
        // Receipts take longer to find, and a stop must not wait for that.
        let found = match self.any(given, Search::Work).await? {
            None | Some(Found::Work(Subject::Task(_))) => self.any(given, Search::All).await?,
            found => found,
        };
        let missing = not_found(
            "no_such_mission",
            "mission, tool call, session, research turn or task",
            given,
            "`checkrein missions`, `calls`, `sessions`, `research list` and `task list`",
        );
        match found {
            Some(Found::Work(subject)) => Ok(subject),
            Some(Found::Receipt(mission, _)) => Err(missing
                .with_hint(format!("That is a receipt. Give its mission, {}.", mission.short()))),
            Some(Found::Grant(_)) | None => Err(missing),
        }
    }

    /// A mission or a tool call, which are what an operator approves or rejects.
    pub async fn approvable(&self, given: &str) -> Result<Subject> {
        let pick = |found| match found {
            Found::Work(it @ (Subject::Mission(_) | Subject::ToolCall(_))) => Some(it),
            _ => None,
        };
        let missing = || {
            not_found(
                "no_such_mission",
                "mission or tool call",
                given,
                "`checkrein missions` and `calls`",
            )
        };
        self.one(given, Search::Work, pick).await?.ok_or_else(missing)
    }

    pub async fn mission(&self, given: &str) -> Result<MissionId> {
        let pick =
            |found| if let Found::Work(Subject::Mission(id)) = found { Some(id) } else { None };
        let missing = || not_found("no_such_mission", "mission", given, "`checkrein missions`");
        self.one(given, Search::Work, pick).await?.ok_or_else(missing)
    }

    pub async fn tool_call(&self, given: &str) -> Result<ReceiptId> {
        let pick =
            |found| if let Found::Work(Subject::ToolCall(id)) = found { Some(id) } else { None };
        self.one(given, Search::Work, pick).await?.ok_or_else(|| tool_call::no_such_call(given))
    }

    pub async fn research(&self, given: &str) -> Result<ResearchId> {
        let pick =
            |found| if let Found::Work(Subject::Research(id)) = found { Some(id) } else { None };
        let missing =
            || not_found("no_such_research", "research turn", given, "`checkrein research list`");
        self.one(given, Search::Work, pick).await?.ok_or_else(missing)
    }

    pub async fn grant(&self, given: &str) -> Result<GrantId> {
        let pick = |found| if let Found::Grant(id) = found { Some(id) } else { None };
        let missing = || not_found("no_such_grant", "grant", given, "`checkrein grants`");
        self.one(given, Search::All, pick).await?.ok_or_else(missing)
    }

    /// A mission's turn, which is the only thing that shows that an effect happened.
    pub async fn receipt(&self, given: &str) -> Result<(MissionId, u32)> {
        let pick = |found| {
            if let Found::Receipt(mission, turn) = found { Some((mission, turn)) } else { None }
        };
        match self.one(given, Search::All, pick).await? {
            Some(turn) => Ok(turn),
            None if self.research(given).await.is_ok() => Err(Error::refused(
                "not_evidence",
                format!(
                    "`{given}` is a research turn, and a calculation or report is no evidence that anything happened"
                ),
                "Give the receipt of a real turn. See `checkrein receipts`.",
            )),
            None => Err(not_found("no_such_receipt", "receipt", given, "`checkrein receipts`")),
        }
    }

    /// As [`Finder::answerable`]. A proof changes nothing, so a task's name can come before a mere prefix of an id.
    pub async fn provable(&self, given: &str) -> Result<Found> {
        match self.task(given)?.filter(|_| given.len() < SHORT_ID_DIGITS) {
            Some(task) => Ok(Found::Work(task)),
            None => self.answerable(given).await,
        }
    }

    /// A turn, or any piece of work. A mission that has turns stands for its last one.
    pub async fn answerable(&self, given: &str) -> Result<Found> {
        match self.any(given, Search::All).await? {
            Some(found @ Found::Work(Subject::Mission(mission))) => {
                let last = self.services.query(|query| query.last_receipt(mission))?;
                Ok(last.map_or(found, |last| Found::Receipt(mission, last.turn)))
            }
            Some(Found::Grant(_)) | None => Err(not_found(
                "no_such_receipt",
                "receipt, mission, tool call, session, research turn or task",
                given,
                "`checkrein receipts`, `missions`, `sessions`, `research list` and `task list`",
            )),
            Some(found) => Ok(found),
        }
    }
}
