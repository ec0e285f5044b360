//! Reviewing, approving and rejecting a proposal.

use std::rc::Rc;
use std::sync::Arc;

use checkrein_adapters::Settings;
use checkrein_events::{Approval, Error, MissionId, Result, Signed, Stream, Subject};
use checkrein_projections::view::MissionView;
use serde::{Deserialize, Serialize};

use super::actor::{ApproveMission, RejectMission, ReviewMission, actor};
use super::decide::{approval_for, check_approval, check_not_delegated};
use crate::account;
use crate::append::{Asked, Guard};
use crate::directory::ask;
use crate::errors::digest_mismatch;
use crate::grant::{self, CheckGrant, ChooseGrant, RecogniseKey, own_grant};
use crate::services::Services;

/// A mission, and what an operator needs in order to decide on it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Reviewed {
    /// The mission.
    pub mission: MissionView,
    /// Its account's settings.
    pub settings: Settings,
    /// What an approval would sign, while the mission can be approved.
    pub to_sign: Option<Approval>,
    /// Why a mission that is still proposed cannot be approved now.
    pub obstacle: Option<Error>,
}

pub(crate) async fn review(services: &Rc<Services>, mission: MissionId) -> Result<Reviewed> {
    let to_sign = async {
        services.check_writer()?;
        let Some(proposal) = ask(&actor(services), ReviewMission(mission)).await? else {
            return Ok(None);
        };
        check_not_delegated(proposal.terms.agent.as_ref())?;
        let grant = ask(&grant::actor(services), ChooseGrant(Arc::clone(&proposal.terms))).await?;
        Result::Ok(Some(approval_for(services.log_id.get(), &proposal, &grant)))
    };
    let to_sign = to_sign.await;
    let mission = super::view(services, mission).await?;
    let settings = account::view(services, &mission.account)?.settings;
    let obstacle = to_sign.clone().err().filter(|_| mission.approval.is_none());
    Ok(Reviewed { mission, settings, to_sign: to_sign.ok().flatten(), obstacle })
}

/// Records an approval whose signature has been checked.
pub(crate) async fn approve(
    services: &Rc<Services>,
    mission: MissionId,
    (approval, signed): (Approval, Signed),
    asked: &Asked,
) -> Result<()> {
    let check_digest = |digest| match approval.digest == digest {
        true => Ok(()),
        false => Err(digest_mismatch(Subject::Mission(mission))),
    };
    let attempt = async || {
        let Some(proposal) = ask(&actor(services), ReviewMission(mission)).await? else {
            // It is approved already, so this changes nothing, but a wrong digest must still be refused.
            return check_digest(super::outline(services, mission)?.digest);
        };
        services.check_open()?;
        check_not_delegated(proposal.terms.agent.as_ref())?;
        check_digest(proposal.digest)?;
        let (grant, version) = match proposal.terms.own_grant {
            true => (Arc::new(own_grant(&proposal.terms)), 0),
            false => {
                ask(
                    &grant::actor(services),
                    CheckGrant(approval.grant, Arc::clone(&proposal.terms)),
                )
                .await?
            }
        };
        // This comes before the signer, because a log takes the first key that it recognises as its operator's.
        let widest = approval_for(services.log_id.get(), &proposal, &grant);
        check_approval(mission, &approval, &widest, services.now())?;
        let signer =
            ask(&grant::actor(services), RecogniseKey(signed.key, asked.by.clone())).await?;
        let (guards, asked) =
            (vec![Guard(Stream::Grant(grant.grant), version), signer], asked.clone());
        let approve = ApproveMission {
            mission,
            approval,
            signed,
            grant,
            guards,
            after: Vec::new(),
            before: None,
            asked,
        };
        ask(&actor(services), approve).await
    };
    services.journal.retrying(attempt).await
}

pub(crate) async fn reject(
    services: &Rc<Services>,
    mission: MissionId,
    reason: Option<String>,
    asked: &Asked,
) -> Result<()> {
    check_not_delegated(super::outline(services, mission)?.agent.as_ref())?;
    let reject = || RejectMission { mission, reason: reason.clone(), asked: asked.clone() };
    services.journal.retrying(async || ask(&actor(services), reject()).await).await
}
