//! Judging a call that an agent is about to make, recording it, and waiting for a person's decision on it.

use std::sync::Arc;
use std::time::Duration;

use checkrein_events::event::{
    Decision, ToolCallAttributed, ToolCallOutward, ToolCallReleased, ToolCalled,
};
use checkrein_events::{Code, Name, Principal, ReceiptId, Result, Stream};
use checkrein_projections::Alias;
use checkrein_projections::view::{ToolCallState, ToolCallView};

use super::decide::{self, Next};
use super::judging::{self, Earlier, Judged, Request};
use super::policy::{policy_of, sealed_at};
use super::{follow, no_such_call, outline, view};
use crate::append::{Append, Asked, Guard};
use crate::errors::present;
use crate::fence::dispatch_guard;
use crate::input::at_most;
use crate::limits::KEY_BYTES_MAX;
use crate::log::Topic;
use crate::services::{AgentPolicy, Services};
use crate::session::{self, Origin};

fn known_as(services: &Services, agent: &Name, alias: Alias) -> Result<Option<ToolCallView>> {
    services.query(|query| query.tool_call_known_as(agent, alias))
}

async fn judge(
    services: &Services,
    (agent, origin): (&Name, &Origin),
    (request, policy): (&Arc<Request>, &Arc<AgentPolicy>),
) -> Result<Judged> {
    let once = async |earlier| {
        let (session, mask) = session::identify(services, agent, origin)?;
        let (is_slow, salt) =
            (judging::is_slow(request, &policy.sealed, &mask), services.entropy.bytes());
        let (request, policy) = (Arc::clone(request), Arc::clone(policy));
        let is_confined = session.is_some_and(|it| session::is_confined(services, it));
        let judge = move || {
            judging::judge(&request, (&policy, &mask), (session, is_confined, earlier), salt)
        };
        services.judges.run_if(is_slow, judge).await?
    };
    let judged = once(None).await?;
    match earlier(services, agent, policy, &judged)? {
        Some(earlier) => once(Some(earlier)).await,
        None => Ok(judged),
    }
}

fn earlier(
    services: &Services,
    agent: &Name,
    policy: &AgentPolicy,
    judged: &Judged,
) -> Result<Option<Earlier>> {
    let now = services.now();
    if let Some(outward) = judged.outward {
        let last = known_as(services, agent, Alias::Outward(outward))?;
        return Ok(last
            .filter(|it| decide::holds_retry(it, now))
            .map(|it| Earlier::InDoubt(it.receipt)));
    }
    if judged.decision != Decision::Ask {
        return Ok(None);
    }
    let question = decide::question(&policy.sealed, judged.identity, now).fingerprint;
    let first = known_as(services, agent, Alias::Question(question))?;
    let Some((first, session)) = first.and_then(|it| it.session.map(|session| (it, session)))
    else {
        return Ok(None);
    };
    let latest = services.query(|query| query.calls_of(session, None, 1))?.pop();
    Ok(decide::may_try_again(&first, latest, now)
        .then_some(Earlier::KeptFromRunning(first.receipt)))
}

/// The call whose answer `judged` may collect.
///
/// That which the hook has waited for counts even if the policy has changed since, as it does when a person says "always".
async fn identical(
    services: &Services,
    agent: &Name,
    (request, policy): (&Request, &AgentPolicy),
    judged: &Judged,
) -> Result<Option<ToolCallView>> {
    let under = |sealed| {
        let fingerprint = decide::question(sealed, judged.identity, services.now()).fingerprint;
        known_as(services, agent, Alias::Question(fingerprint))
    };
    let waited = request.collects.map(|call| outline(services, call)).transpose()?;
    let waited = waited.filter(|it| {
        it.agent == *agent && it.policy != policy.position && judged.decision != Decision::Deny
    });
    let sealed = match &waited {
        Some(waited) => sealed_at(services, waited.policy).await?,
        None => None,
    };
    match sealed.as_ref().map(under).transpose()?.flatten() {
        Some(found) if decide::next(Some(&found), services.now()) != Next::Record => {
            Ok(Some(found))
        }
        _ if judged.decision == Decision::Ask => under(&policy.sealed),
        _ => Ok(None),
    }
}

/// Judges a call that `agent` is about to make, and records it.
pub(crate) async fn check(
    services: &Services,
    (agent, origin): (&Name, &Origin),
    request: Request,
    use_id: &str,
) -> Result<ToolCallView> {
    let longest = request.call.tool.len().max(use_id.len());
    at_most("bytes in the tool's name or the id of its use", longest, KEY_BYTES_MAX)?;
    let (request, asked) = (Arc::new(request), Asked::by(Principal::Agent(agent.clone())));
    let attempt = async || {
        services.check_room()?;
        let dispatch = dispatch_guard(services)?;
        let policy = policy_of(services, agent).await?;
        let guards = vec![dispatch, Guard(Stream::Policy(agent.clone()), policy.position)];
        let judged = judge(services, (agent, origin), (&request, &policy)).await?;
        let identical = identical(services, agent, (&request, &policy), &judged).await?;
        let (Judged { decision, content, identity, outward, session }, now) =
            (judged, services.now());
        let outward =
            |call| outward.map(|fingerprint| asked.aside(ToolCallOutward { call, fingerprint }));
        match decide::next(identical.as_ref(), now) {
            Next::Repeat(id) => Ok(id),
            Next::Release(id) => {
                let released = asked.aside(ToolCallReleased { call: id, use_id: use_id.into() });
                let append = Append {
                    guards,
                    ..Append::decisions([released].into_iter().chain(outward(id)))
                };
                follow(services, &present(identical)?, append).await.map(|()| id)
            }
            Next::Record => {
                let call = ReceiptId::new(now, &*services.entropy);
                let called = asked.aside(ToolCalled {
                    call,
                    agent: agent.clone(),
                    tool: request.call.tool.clone(),
                    use_id: use_id.into(),
                    policy: policy.position,
                    decision,
                    question: (decision == Decision::Ask)
                        .then(|| decide::question(&policy.sealed, identity, now)),
                });
                // While the call was being judged, its session may have been erased, or continued after a restart. Its
                // fingerprint names the session, so an approval of it could then never be collected.
                if session::identify(services, agent, origin)?.0 != session {
                    return Err(Code::Conflict
                        .error("the call's session changed while it was judged", "Try again."));
                }
                let attributed =
                    session.map(|session| asked.aside(ToolCallAttributed { call, session }));
                let outward = outward(call).filter(|_| decision == Decision::Allow);
                let events = [called.with(content)].into_iter().chain(attributed).chain(outward);
                services
                    .journal
                    .commit(Append { guards, ..Append::decisions(events) })
                    .await
                    .map(|_| call)
            }
        }
    };
    view(services, services.journal.retrying(attempt).await?).await
}

/// Waits for up to `patience` while `call` is pending, and gives its state.
pub(crate) async fn decided(
    services: &Services,
    by: &Principal,
    call: ReceiptId,
    patience: Duration,
) -> Result<ToolCallState> {
    let asked = outline(services, call)?;
    if by.agent().is_some_and(|agent| *agent != asked.agent) {
        return Err(no_such_call(&call.to_string()));
    }
    let state = || outline(services, call).map(|it| it.state);
    let decided =
        services.wait(Topic::AnyEvent, || Ok((state()? != ToolCallState::Pending).then_some(())));
    // No event says that a question has lapsed.
    let lifetime = asked.expires.map(|expires| expires.since(services.now())).unwrap_or_default();
    tokio::time::timeout(patience.min(lifetime), decided).await.unwrap_or(Ok(()))?;
    state()
}
