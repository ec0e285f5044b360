//! The calls that an agent makes with its own tools: their policy, their approval and their reports.
//!
//! A call has no actor, since it has no state but its stream. It is decided from the log, and recorded under guards.

mod check;
mod decide;
mod gate;
mod judging;
mod policy;
mod stored;

use std::rc::Rc;

pub(crate) use check::{check, decided};
use checkrein_events::event::{
    Outcome, ToolCallAltered, ToolCallApproved, ToolCallRejected, ToolCallReported,
};
use checkrein_events::{
    Draft, Error, Name, Position, Principal, ReceiptId, Result, Signed, Stream, Subject,
    ToolApproval,
};
use checkrein_projections::Alias;
use checkrein_projections::view::{ToolCallState, ToolCallView};
pub(crate) use decide::check_at_rest;
pub(crate) use gate::{gate_of, permit};
pub(crate) use judging::{QUICK_POLICY_BYTES_MAX, Request};
pub(crate) use policy::{approve_policy, cell_policy, policy_of};

use crate::append::{Append, Asked};
use crate::errors::not_found;
use crate::fence::{self, Enforced};
use crate::grant::{self, check_signature};
use crate::input::at_most;
use crate::limits::{NOTE_BYTES_MAX, TOOL_CALL_BYTES_MAX};
use crate::log::WithContent;
use crate::services::Services;
use crate::session::{self, Origin};

pub(crate) fn no_such_call(given: &str) -> Error {
    not_found("no_such_call", "tool call", given, "`checkrein calls`")
}

pub(crate) async fn view(services: &Services, call: ReceiptId) -> Result<ToolCallView> {
    let view = services.query_content(|query| query.tool_call(call)).await?;
    view.ok_or_else(|| no_such_call(&call.to_string()))
}

/// The call without its content, which no decision on it needs.
fn outline(services: &Services, call: ReceiptId) -> Result<ToolCallView> {
    services.query(|query| query.tool_call(call))?.ok_or_else(|| no_such_call(&call.to_string()))
}

/// Records `append` unless `call` has changed or expired since it was read.
async fn follow(services: &Services, call: &ToolCallView, mut append: Append) -> Result<()> {
    append.guards.push(services.log.guard(Stream::ToolCall(call.receipt))?);
    append.before = call.expires.filter(|_| call.state != ToolCallState::Allowed);
    services.journal.commit(append).await.map(drop)
}

/// Records how a call that was let through ended, by its client's word. Only the first report counts.
///
/// `ran` has the command and the paths that the client says it used, if it says.
pub(crate) async fn report(
    services: &Services,
    (agent, origin): (&Name, &Origin),
    use_id: &str,
    (outcome, evidence): (Outcome, &str),
    ran: Option<(Option<&str>, &[String])>,
) -> Result<ToolCallView> {
    at_most("bytes in the evidence", evidence.len(), NOTE_BYTES_MAX)?;
    let mask = session::identify(services, agent, origin)?.1;
    let evidence = Some(mask.text_and_shapes(evidence))
        .filter(|it| !it.is_empty() || outcome != Outcome::Unknown);
    let texts = ran.map(|(command, paths)| (command.map(str::to_owned), paths.to_vec()));
    let bytes = texts
        .iter()
        .flat_map(|(command, paths)| command.iter().chain(paths))
        .map(|it| it.len() + 1)
        .sum();
    at_most("bytes in the tool call", bytes, TOOL_CALL_BYTES_MAX)?;
    let ran = services
        .judges
        .run_if(bytes > judging::QUICK_CALL_BYTES_MAX, move || {
            texts.map(|it| stored::ran(&it, &mask))
        })
        .await?;
    let attempt = async || {
        let call = services
            .query_content(|query| query.tool_call_known_as(agent, Alias::Use(use_id)))
            .await?;
        let call = call.ok_or_else(|| no_such_call(use_id))?;
        // The call may have moved on while its content was fetched.
        let current = outline(services, call.receipt)?;
        if current.reported_at.is_none() {
            // Content that came after the erasure would stay for ever.
            let seal = |text: &str| current.erasure.is_none().then(|| services.seal(text));
            let other = ran
                .as_ref()
                .filter(|ran| decide::was_altered(&call, ran))
                .and_then(|ran| seal(&ran.to_string()));
            let altered =
                other.map(|other| Draft::new(ToolCallAltered { call: call.receipt }).with(other));
            let reported = Draft::new(ToolCallReported { call: call.receipt, outcome })
                .with(evidence.as_deref().and_then(seal));
            let events = altered
                .into_iter()
                .chain([reported])
                .map(|it| it.by(Principal::Agent(agent.clone())));
            follow(services, &current, Append::decisions(events)).await?;
        }
        Ok(call.receipt)
    };
    view(services, services.journal.retrying(attempt).await?).await
}

pub(crate) async fn approve(
    services: &Rc<Services>,
    call: ReceiptId,
    signed: Signed,
    asked: &Asked,
) -> Result<()> {
    let ToolCallView { digest, agent, .. } = outline(services, call)?;
    check_signature(&signed, &ToolApproval { log: services.log_id.get(), call, digest })?;
    grant::check_caller(services, &asked.by, Some(&agent))?;
    let attempt = async || {
        let signer = grant::signer(services, signed.key, Some(&agent), asked).await?;
        let current = outline(services, call)?;
        if !decide::needs_approval(&current, services.now())? {
            return Ok(());
        }
        let approved = asked.aside(ToolCallApproved { call, signed });
        follow(services, &current, Append::guarded(approved, [signer])).await
    };
    services.journal.retrying(attempt).await
}

pub(crate) async fn reject(
    services: &Services,
    call: ReceiptId,
    reason: Option<&str>,
    asked: &Asked,
) -> Result<()> {
    let attempt = async || {
        let current = outline(services, call)?;
        grant::check_caller(services, &asked.by, Some(&current.agent))?;
        if !decide::needs_rejection(&current)? {
            return Ok(());
        }
        let rejected =
            asked.aside(ToolCallRejected { call }).with(reason.map(|it| services.seal(it)));
        follow(services, &current, Append::decisions([rejected])).await
    };
    services.journal.retrying(attempt).await
}

/// One attempt at a stop, after which a call that was waiting can never be let through.
pub(crate) async fn stop(
    services: &Rc<Services>,
    call: ReceiptId,
    asked: &Asked,
) -> Result<Enforced> {
    match decide::needs_stop(&outline(services, call)?) {
        true => fence::request_stop(services, Subject::ToolCall(call), asked).await,
        false => Ok(Enforced::needless()),
    }
}

/// The events of a call that have content, or `None` if it must be stopped before they are erased.
///
/// A call that still waits is refused if it was `named`, and is stopped if its session is being erased.
pub(crate) fn erasable(
    services: &Services,
    call: ReceiptId,
    named: bool,
) -> Result<Option<Vec<Position>>> {
    let current = outline(services, call)?;
    if named {
        decide::check_erasable(&current)?;
    }
    let positions = services.log.fold::<WithContent>(&Stream::ToolCall(call))?.state.0;
    Ok((!decide::needs_stop(&current)).then_some(positions))
}
