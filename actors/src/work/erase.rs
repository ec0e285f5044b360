//! The one erasure.
//!
//! The order is recorded before any byte goes. So absent content always has its reason in the log, and an erasure that
//! was cut short can be taken up again.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use checkrein_events::event::{
    ErasureBegun, ErasureFinished, ResearchErasureBegun, ResearchErasureFinished, WorkErasureBegun,
    WorkErasureFinished,
};
use checkrein_events::{
    Draft, ErrorKind, Event, Kind, MissionId, Position, Record, ResearchId, Result, Subject,
    Timestamp,
};
use checkrein_projections::AgeCursor;
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};

use super::find::TASK_PREFIX;
use crate::append::{Append, Asked, conflict};
use crate::errors::present;
use crate::live::Scope;
use crate::services::Services;
use crate::{compute, host, mission, session, task, tool_call};

/// A session can have many thousands of calls. Taking this many in each commit lets other requests run in between.
const SUBJECTS_PER_COMMIT: usize = 256;
/// Work that has been stopped this often, and has begun again each time, is given up on.
const STOPS_MAX: usize = 16;
const UNFINISHED_SHOWN_MAX: usize = 20;

/// An erasure that is finished.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Erased {
    /// The mission, if a mission was named.
    pub mission: Option<MissionId>,
    /// The research turns that were erased.
    pub research: Vec<ResearchId>,
    /// All that was erased: first what was named, and then whatever held a copy of its content or was part of it.
    #[serde(default)]
    pub subjects: Vec<Subject>,
    /// How many events had content. A repeat gives the same number.
    pub events: usize,
}

/// The events of `subject` that have content, or `None` if it must be stopped first. Work that is not over is refused.
fn erasable(
    services: &Services,
    subject: Subject,
    named: bool,
    history: &[Position],
) -> Result<Option<Vec<Position>>> {
    match subject.kind() {
        Kind::Mission(mission) => mission::erasable(services, mission),
        Kind::ToolCall(call) => tool_call::erasable(services, call, named),
        Kind::Session(session) => session::erasable(services, session).map(Some),
        Kind::Research(research) => compute::erasable(services, research),
        Kind::Task(task) => task::erasable(services, task).map(Some),
        Kind::Actor(actor) => host::erasable(services, actor, history).map(Some),
    }
}

/// The work that is part of `subject`, or that holds a copy of its content, and so must be erased with it.
fn dependents(services: &Services, subject: Subject) -> Result<Vec<Subject>> {
    services.query(|query| {
        Ok(match subject.kind() {
            Kind::Mission(mission) => {
                query.research_quoting(mission)?.into_iter().map(Subject::Research).collect()
            }
            Kind::Session(session) => query
                .calls_of(session, None, usize::MAX)?
                .into_iter()
                .map(Subject::ToolCall)
                .collect(),
            Kind::Task(task) => {
                present(query.task(task)?)?.missions().map(|(_, it)| Subject::Mission(it)).collect()
            }
            // An actor's missions have a life of their own, and may still be running.
            Kind::ToolCall(_) | Kind::Research(_) | Kind::Actor(_) => Vec::new(),
        })
    })
}

/// The events that begin and finish an erasure. Missions and research turns had theirs before the other kinds did.
fn events(
    services: &Services,
    subject: Subject,
    positions: Vec<Position>,
) -> Result<(Event, Event)> {
    Ok(match subject.kind() {
        Kind::Mission(mission) => {
            let account = mission::account_of(services, mission)?;
            (
                ErasureBegun { mission, account, positions }.into(),
                ErasureFinished { mission }.into(),
            )
        }
        Kind::Research(research) => (
            ResearchErasureBegun { research, positions }.into(),
            ResearchErasureFinished { research }.into(),
        ),
        Kind::ToolCall(_) | Kind::Session(_) | Kind::Task(_) | Kind::Actor(_) => {
            (WorkErasureBegun { subject, positions }.into(), WorkErasureFinished { subject }.into())
        }
    })
}

/// `root` first, and then all that must be erased with it.
fn with_dependents(services: &Services, root: Subject) -> Result<Vec<Subject>> {
    let (mut all, mut seen, mut next) = (vec![root], BTreeSet::from([root]), 0);
    while let Some(&subject) = all.get(next) {
        all.extend(dependents(services, subject)?.into_iter().filter(|it| seen.insert(*it)));
        next += 1;
    }
    Ok(all)
}

/// Adds `draft`, to be recorded only if its stream has not moved.
fn add_guarded(services: &Services, append: &mut Append, draft: Draft) -> Result<()> {
    append.guards.push(services.log.guard(draft.event.stream())?);
    append.decisions.push(draft);
    Ok(())
}

/// The orders to erase those of `subjects` that have none yet. If some must be stopped first, it gives those instead.
fn orders(
    services: &Services,
    subjects: &[Subject],
    (root, history): (Subject, &[Position]),
    asked: &Asked,
) -> Result<Result<Append, Vec<Subject>>> {
    let (mut append, mut to_stop) = (Append::default(), Vec::new());
    for &subject in subjects {
        if services.log.is_erased(subject)? {
            continue;
        }
        match erasable(services, subject, subject == root, history)? {
            Some(positions) => {
                let (begun, _) = events(services, subject, positions)?;
                add_guarded(
                    services,
                    &mut append,
                    if subject == root { asked.answer(begun) } else { asked.aside(begun) },
                )?;
            }
            None => to_stop.push(subject),
        }
    }
    Ok(if to_stop.is_empty() { Ok(append) } else { Err(to_stop) })
}

/// Records the order to erase `root` and all that goes with it, and gives those subjects.
async fn begin(services: &Rc<Services>, root: Subject, asked: &Asked) -> Result<Vec<Subject>> {
    let (mut all, unkeyed) = (with_dependents(services, root)?, asked.unkeyed());
    let history = match root {
        Subject::Actor(actor) => host::history(services, actor).await?,
        _ => Vec::new(),
    };
    for _ in 0..STOPS_MAX {
        let to_stop = RefCell::new(Vec::new());
        for some in all.chunks(SUBJECTS_PER_COMMIT) {
            let order = || {
                Ok(orders(services, some, (root, &history), asked)?.unwrap_or_else(|running| {
                    to_stop.replace(running);
                    Append::default()
                }))
            };
            services.journal.insist(order).await?;
            let stop = |subject| super::stop(services, Scope::Work(subject), &unkeyed, None);
            // A stop that fails leaves its work as it was, which the next round finds.
            join_all(to_stop.take().into_iter().map(stop)).await;
        }
        // A copy may have been made before the order was recorded. None can be made after it.
        all = with_dependents(services, root)?;
        if all
            .iter()
            .map(|it| services.log.is_erased(*it))
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .all(|begun| begun)
        {
            return Ok(all);
        }
    }
    services.check_open().and(Err(conflict()))
}

/// The event that began `subject`'s erasure.
fn order_of(services: &Services, subject: Subject) -> Result<Arc<Record>> {
    services.log.record(present(services.log.read(|rows| rows.erasure(subject))?)?)
}

/// Removes the content of `subjects`, and counts its events. It does so again after a finished erasure, since a file may
/// have been put back from a backup.
async fn finish(services: &Services, subjects: &[Subject]) -> Result<usize> {
    let is_open = |subject| services.log.read(|rows| Ok(rows.is_erasing(subject)));
    let (mut positions, mut count) = (Vec::new(), 0);
    for some in subjects.chunks(SUBJECTS_PER_COMMIT) {
        for &subject in some {
            let order = order_of(services, subject)?;
            let (_, named) = present(order.event.erasure_begun())?;
            count += named.len();
            positions.extend(named);
        }
        tokio::task::yield_now().await;
    }
    if !positions.is_empty() {
        positions.sort_unstable();
        services.log.store.erase(positions).await.map_err(|error| {
            let hint = format!(
                "{} The erasure is not finished. `checkrein erase` tries again, and so does each start.",
                error.hint
            );
            error.with_hint(hint)
        })?;
    }
    for some in subjects.chunks(SUBJECTS_PER_COMMIT) {
        let finished = || {
            let mut append = Append::default();
            for &subject in some {
                if is_open(subject)? {
                    add_guarded(
                        services,
                        &mut append,
                        Draft::new(events(services, subject, Vec::new())?.1),
                    )?;
                }
            }
            Ok(append)
        };
        services.journal.insist(finished).await?;
    }
    Ok(count)
}

pub(crate) async fn erase(services: &Rc<Services>, root: Subject, asked: &Asked) -> Result<Erased> {
    let subjects = begin(services, root, asked).await?;
    if let Subject::Actor(actor) = root {
        host::unload(services, actor);
    }
    let events = finish(services, &subjects).await?;
    let mission = if let Subject::Mission(mission) = root { Some(mission) } else { None };
    let research = subjects
        .iter()
        .filter_map(|it| if let Subject::Research(id) = it { Some(*id) } else { None });
    Ok(Erased { mission, research: research.collect(), subjects, events })
}

/// What an erasure by age has done.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ErasedByAge {
    /// How many pieces of work were erased.
    pub erased: usize,
    /// How many of their events had content.
    pub events: usize,
    /// How many pieces of work are old enough, and were left because they are not over.
    pub left: usize,
}

/// Erases all work that is over and has been quiet since `time`. Each of the store's files is rewritten once for many.
pub(crate) async fn erase_by_age(
    services: &Rc<Services>,
    time: Timestamp,
    asked: &Asked,
) -> Result<ErasedByAge> {
    let (mut done, mut cursor) = (ErasedByAge::default(), Some(AgeCursor::default()));
    while let Some(from) = cursor {
        services.check_open()?;
        let old;
        (old, cursor) = services.query(|query| query.quiet_since(time, &from))?;
        let mut subjects = BTreeSet::new();
        for begun in join_all(old.into_iter().map(|root| begin(services, root, asked))).await {
            match begun {
                Ok(all) => subjects.extend(all),
                Err(error) if error.kind == ErrorKind::Unavailable => return Err(error),
                Err(_) => done.left += 1,
            }
        }
        done.erased += subjects.len();
        done.events += finish(services, &Vec::from_iter(subjects)).await?;
        tokio::task::yield_now().await;
    }
    Ok(done)
}

/// Finishes the erasures that are unfinished, each in the name of whoever ordered it.
///
/// One that fails again stays unfinished, and keeps neither the others nor the start from going on.
pub(super) async fn resume(services: &Rc<Services>) -> Result<()> {
    // In the order of the log, work comes before all that goes with it, which is then finished in one pass.
    let by_order = services.log.read(|rows| {
        rows.erasing().map(|it| Ok((rows.erasure(it)?, it))).collect::<Result<BTreeSet<_>>>()
    })?;
    let mut taken_up = BTreeSet::new();
    for (_, root) in by_order {
        if taken_up.contains(&root) {
            continue;
        }
        let attempt = async {
            taken_up.extend(with_dependents(services, root)?);
            let by = present(order_of(services, root)?.envelope.by.clone())?;
            erase(services, root, &Asked::by(by)).await
        };
        if let Err(error) = attempt.await {
            tracing::error!("the erasure of {root} is still unfinished: {error}");
        }
    }
    Ok(())
}

/// The ids, as `erase` takes them, of the first few pieces of work whose erasure is not finished.
pub(crate) fn unfinished_erasures(services: &Services) -> Result<Vec<String>> {
    let first = services.log.read(|rows| {
        // A session's calls must not crowd out the session.
        let is_call = |subject: &Subject| matches!(subject, Subject::ToolCall(_));
        let all = rows.erasing().filter(|it| !is_call(it)).chain(rows.erasing().filter(is_call));
        Ok(Vec::from_iter(all.take(UNFINISHED_SHOWN_MAX)))
    })?;
    let id = |subject: Subject| {
        Ok(match subject.kind() {
            Kind::Mission(id) => id.to_string(),
            Kind::ToolCall(id) => id.to_string(),
            Kind::Session(id) => id.to_string(),
            Kind::Research(id) => id.to_string(),
            Kind::Actor(actor) => host::name_of(services, actor)?,
            Kind::Task(task) => format!("{TASK_PREFIX}{}", task::row(services, task)?.terms.id),
        })
    };
    first.into_iter().map(id).collect()
}
