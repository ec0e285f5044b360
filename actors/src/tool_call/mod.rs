//! The calls that an agent makes with its own tools: their policy, their approval and their reports.
//!
//! A call has no actor, since it has no state but its stream. It is decided from the log, and recorded under guards.

mod decide;
mod gate;
mod judging;
mod stored;

use std::rc::Rc;
use std::sync::Arc;

use checkrein_events::event::{
    Outcome, PolicyApproved, Question, ToolCallApproved, ToolCallAttributed, ToolCallRejected,
    ToolCallReleased, ToolCallReported, ToolCalled,
};
use checkrein_events::{
    Content, Draft, Error, Name, PolicyApproval, Position, Principal, ReceiptId, Result, Signed,
    Stream, Subject, ToolApproval,
};
use checkrein_policy::ToolUse;
use checkrein_projections::Alias;
use checkrein_projections::view::{ToolCallState, ToolCallView};
use decide::Next;
pub(crate) use decide::check_at_rest;
pub(crate) use gate::gate_of;
use judging::Judged;
pub(crate) use judging::QUICK_POLICY_BYTES_MAX;

use crate::append::{Append, Asked, Guard};
use crate::directory::ask;
use crate::errors::{not_found, present};
use crate::fence::{self, Enforced, dispatch_guard};
use crate::grant::{self, RecogniseKey, check_signature};
use crate::input::at_most;
use crate::limits::{KEY_BYTES_MAX, NOTE_BYTES_MAX};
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

/// Puts `policy` in force for `agent`, in place of the one at the position `replaces`.
pub(crate) async fn approve_policy(
    services: &Rc<Services>,
    (agent, replaces): (&Name, Position),
    policy: Content,
    signed: Signed,
    asked: &Asked,
) -> Result<()> {
    let (log, commitment) = (services.log_id.get(), policy.commitment());
    check_signature(
        &signed,
        &PolicyApproval { log, agent: agent.clone(), replaces, policy: commitment },
    )?;
    let signer = ask(&grant::actor(services), RecogniseKey(signed.key, asked.by.clone())).await?;
    let approved = asked.answer(PolicyApproved { agent: agent.clone(), signed }).with(policy);
    let guards = [signer, Guard(Stream::Policy(agent.clone()), replaces)];
    services.journal.commit(Append::guarded(approved, guards)).await.map(drop)
}

/// Judges a call that `agent` is about to make, and records it.
pub(crate) async fn check(
    services: &Services,
    (agent, origin): (&Name, &Origin),
    call: ToolUse,
    use_id: &str,
) -> Result<ToolCallView> {
    let longest = call.tool.len().max(use_id.len());
    at_most("bytes in the tool's name or the id of its use", longest, KEY_BYTES_MAX)?;
    let call = Arc::new(call);
    let asked = Asked::by(Principal::Agent(agent.clone()));
    let attempt = async || {
        services.check_room()?;
        let dispatch = dispatch_guard(services)?;
        let (policy, position) = policy_of(services, agent).await?;
        let guards = vec![dispatch, Guard(Stream::Policy(agent.clone()), position)];
        let (mask, own) = (session::identify(services, agent, origin)?.1, Arc::clone(&call));
        let (is_slow, salt, now) =
            (judging::is_slow(&call, &policy, &mask), services.entropy.bytes(), services.now());
        let Judged { decision, content, question } = services
            .judges
            .run_if(is_slow, move || judging::judge(&own, &policy, &mask, salt, now))
            .await??;
        // The session may have been erased while the call was being judged.
        let (session, _) = session::identify(services, agent, origin)?;
        let identical = |it: Question| {
            services.query(|query| query.tool_call_known_as(agent, Alias::Question(it.fingerprint)))
        };
        let identical = question.map(identical).transpose()?.flatten();
        let attributed =
            |call| session.map(|session| asked.aside(ToolCallAttributed { call, session }));
        match decide::next(identical.as_ref(), now) {
            Next::Repeat(id) => Ok(id),
            Next::Release(id) => {
                let (earlier, use_id) = (present(identical)?, use_id.into());
                let released = asked.aside(ToolCallReleased { call: id, use_id });
                let moved = attributed(id).filter(|_| earlier.session != session);
                let append =
                    Append { guards, ..Append::decisions([released].into_iter().chain(moved)) };
                follow(services, &earlier, append).await.map(|()| id)
            }
            Next::Record => {
                let id = ReceiptId::new(now, &*services.entropy);
                let called = asked.aside(ToolCalled {
                    call: id,
                    agent: agent.clone(),
                    tool: call.tool.clone(),
                    use_id: use_id.into(),
                    policy: position,
                    decision,
                    question,
                });
                let called = called.with(content);
                let append = Append {
                    guards,
                    ..Append::decisions([called].into_iter().chain(attributed(id)))
                };
                services.journal.commit(append).await.map(|_| id)
            }
        }
    };
    view(services, services.journal.retrying(attempt).await?).await
}

/// The sealed text of the policy in force for `agent`, and its position.
async fn policy_of(services: &Services, agent: &Name) -> Result<(Content, Position)> {
    let position = services.log.version(&Stream::Policy(agent.clone()))?;
    if position > 0
        && let Some(policy) = &services.record_with_content(position).await?.content
    {
        return Ok((policy.clone(), position));
    }
    let hint = format!("An operator can run: checkrein policy approve {agent}");
    Err(Error::refused("no_policy", format!("agent {agent} has no approved tool policy"), hint))
}

/// Records `append` unless `call` has changed or expired since it was read.
async fn follow(services: &Services, call: &ToolCallView, mut append: Append) -> Result<()> {
    append.guards.push(services.log.guard(Stream::ToolCall(call.receipt))?);
    append.before = call.expires.filter(|_| call.state != ToolCallState::Allowed);
    services.journal.commit(append).await.map(drop)
}

/// Records how a call that was let through ended, by its client's word. Only the first report counts.
pub(crate) async fn report(
    services: &Services,
    (agent, origin): (&Name, &Origin),
    use_id: &str,
    outcome: Outcome,
    evidence: &str,
) -> Result<ToolCallView> {
    at_most("bytes in the evidence", evidence.len(), NOTE_BYTES_MAX)?;
    let evidence = session::identify(services, agent, origin)?.1.text_and_shapes(evidence);
    let attempt = async || {
        let call = services.query(|query| query.tool_call_known_as(agent, Alias::Use(use_id)))?;
        let call = call.ok_or_else(|| no_such_call(use_id))?;
        if call.reported_at.is_none() {
            // Content that came after the erasure would stay for ever.
            let content = call.erasure.is_none().then(|| services.seal(&evidence));
            let reported = Draft::new(ToolCallReported { call: call.receipt, outcome });
            let reported = reported.by(Principal::Agent(agent.clone())).with(content);
            follow(services, &call, Append::decisions([reported])).await?;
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
    let digest = outline(services, call)?.digest;
    check_signature(&signed, &ToolApproval { log: services.log_id.get(), call, digest })?;
    let attempt = async || {
        let signer =
            ask(&grant::actor(services), RecogniseKey(signed.key, asked.by.clone())).await?;
        let current = outline(services, call)?;
        if !decide::needs_approval(&current)? {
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
