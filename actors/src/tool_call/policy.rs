//! The policy that is in force for an agent.

use std::rc::Rc;
use std::sync::Arc;

use checkrein_events::event::PolicyApproved;
use checkrein_events::{Content, Error, Name, PolicyApproval, Position, Result, Signed, Stream};
use checkrein_policy::Policy;

use super::QUICK_POLICY_BYTES_MAX;
use crate::append::{Append, Asked, Guard};
use crate::errors::present;
use crate::grant::{self, check_signature};
use crate::log::WithContent;
use crate::services::{AgentPolicy, Services};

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
    let signer = grant::signer(services, signed.key, None, asked).await?;
    let approved = asked.answer(PolicyApproved { agent: agent.clone(), signed }).with(policy);
    let guards = [signer, Guard(Stream::Policy(agent.clone()), replaces)];
    services.journal.commit(Append::guarded(approved, guards)).await.map(drop)
}

pub(super) async fn sealed_at(services: &Services, position: Position) -> Result<Option<Content>> {
    Ok(services.record_with_content(position).await?.content.clone())
}

pub(crate) async fn policy_of(services: &Services, agent: &Name) -> Result<Arc<AgentPolicy>> {
    let stream = Stream::Policy(agent.clone());
    let (position, known) =
        (services.log.version(&stream)?, services.policies.borrow().get(agent).cloned());
    if let Some(policy) = known.clone().filter(|it| it.position == position) {
        return Ok(policy);
    }
    let Some(sealed) = (if position > 0 { sealed_at(services, position).await? } else { None })
    else {
        let hint = format!("An operator can run: checkrein policy approve {agent}");
        return Err(Error::refused(
            "no_policy",
            format!("agent {agent} has no approved tool policy"),
            hint,
        ));
    };
    let first = match known {
        Some(known) => Some(known.first.clone()),
        None => {
            let first = services.log.fold::<WithContent>(&stream)?.state.0.first().copied();
            // Damage to an old policy must not block the agent.
            sealed_at(services, first.unwrap_or(position)).await.ok().flatten()
        }
    };
    let own = sealed.clone();
    let read = move || {
        let document = own.open::<String>().ok().and_then(|text| serde_json::from_str(&text).ok());
        Policy::read(&present(document)?).map(|rules| (rules.protected_paths(), rules))
    };
    let (protected_paths, rules) =
        services.judges.run_if(sealed.bytes().len() > QUICK_POLICY_BYTES_MAX, read).await??;
    let first = first.unwrap_or(sealed.clone());
    let policy = Arc::new(AgentPolicy { position, sealed, rules, protected_paths, first });
    services.policies.borrow_mut().insert(agent.clone(), Arc::clone(&policy));
    Ok(policy)
}

/// The first of these agents' policies that has a cell, as JSON. It is empty if none has, and the preset then applies.
pub(crate) async fn cell_policy(
    services: &Services,
    agents: [Option<&Name>; 2],
) -> Result<Arc<str>> {
    for agent in agents.into_iter().flatten() {
        if services.log.version(&Stream::Policy(agent.clone()))? > 0 {
            let policy = policy_of(services, agent).await?;
            if policy.rules.cell().is_some() {
                return present(policy.sealed.open::<String>().ok()).map(Into::into);
            }
        }
    }
    Ok("".into())
}
