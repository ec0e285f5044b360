//! Reviewing, approving and rejecting a proposal.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use checkrein_adapters::Settings;
use checkrein_events::event::{GrantIssued, Manner, Quorum};
use checkrein_events::{Approval, Error, MissionId, Result, Signed, Stream, Subject};
use checkrein_projections::view::{MissionState, MissionView};
use serde::{Deserialize, Serialize};

use super::actor::{ApproveMission, RejectMission, ReviewMission, actor};
use super::decide::{approval_for, check_approval, check_not_delegated};
use super::standing;
use super::state::Proposal;
use crate::account;
use crate::append::{Asked, Guard};
use crate::directory::ask;
use crate::errors::digest_mismatch;
use crate::grant::{self, CheckGrant, ChooseGrant, own_grant};
use crate::log::Topic;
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
    /// For each standing approval of its agent on its account, why that does not cover it.
    #[serde(default)]
    pub not_covered: Vec<String>,
}

/// The grant that `proposal` would run under. Signatures hold it to their grant, for as long as no other asks for more.
async fn grant_for(services: &Rc<Services>, proposal: &Proposal) -> Result<Arc<GrantIssued>> {
    let chosen = ask(&grant::actor(services), ChooseGrant(Arc::clone(&proposal.terms))).await?;
    let Some((signed, _)) = proposal.signatures.last() else { return Ok(chosen) };
    Ok(
        match ask(&grant::actor(services), CheckGrant(signed.grant, Arc::clone(&proposal.terms)))
            .await
        {
            Ok((begun, _))
                if Quorum::of(&begun.capabilities) >= Quorum::of(&chosen.capabilities) =>
            {
                begun
            }
            _ => chosen,
        },
    )
}

pub(crate) async fn review(services: &Rc<Services>, mission: MissionId) -> Result<Reviewed> {
    let to_sign = async {
        services.check_writer()?;
        let Some(proposal) = ask(&actor(services), ReviewMission(mission)).await? else {
            return Ok(None);
        };
        check_not_delegated(proposal.terms.agent.as_ref())?;
        let grant = grant_for(services, &proposal).await?;
        let (approval, roster) =
            (approval_for(services.log_id.get(), &proposal, &grant), services.roster());
        let ballot = proposal.ballot(&grant, &approval, &roster);
        let quorum = (ballot.quorum != Quorum::ANY_ONE).then(|| ballot.view()).transpose()?;
        Result::Ok(Some((approval, quorum, standing::why_not(services, &proposal, &grant).await?)))
    };
    let to_sign = to_sign.await;
    let mut mission = super::view(services, mission).await?;
    let settings = account::view(services, &mission.account)?.settings;
    let obstacle = to_sign.as_ref().err().filter(|_| mission.approval.is_none()).cloned();
    let (to_sign, quorum, not_covered) = to_sign
        .ok()
        .flatten()
        .map_or((None, None, Vec::new()), |(it, quorum, why)| (Some(it), quorum, why));
    mission.quorum = quorum;
    Ok(Reviewed { mission, settings, to_sign, obstacle, not_covered })
}

/// The mission once it no longer waits for a decision.
pub(crate) async fn until_decided(
    services: &Rc<Services>,
    mission: MissionId,
) -> Result<MissionView> {
    /// No event marks the end of a proposal's time, and the wall clock may jump.
    const EXPIRY_CHECK: Duration = Duration::from_secs(5);
    let decided = || Ok((super::state(services, mission)? != MissionState::Proposed).then_some(()));
    loop {
        if let Ok(decided) =
            tokio::time::timeout(EXPIRY_CHECK, services.wait(Topic::Decided(mission), decided))
                .await
        {
            decided?;
            return super::view(services, mission).await;
        }
    }
}

/// Records an approval whose signature has been checked.
pub(crate) async fn approve(
    services: &Rc<Services>,
    mission: MissionId,
    (approval, signed): (Approval, Signed),
    manner: Option<Manner>,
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
        let (quorum, own_grant) = (Quorum::of(&grant.capabilities), proposal.terms.own_grant);
        if !own_grant && quorum < Quorum::of(&grant_for(services, &proposal).await?.capabilities) {
            let hint = format!("Sign what `checkrein review {}` gives.", mission.short());
            return Err(Error::refused(
                "bad_approval",
                "the approval names a grant that asks for fewer signatures than another does",
                hint,
            ));
        }
        // An approval that brings its own grant is a grant too, and only an administrator gives those.
        let account = Some(&proposal.terms.account).filter(|_| !own_grant);
        grant::check_caller(services, &asked.by, account)?;
        let signer = grant::signer(services, signed.key, account, asked).await?;
        let (mut guards, asked) =
            (vec![Guard(Stream::Grant(grant.grant), version), signer], asked.clone());
        // An agent's new owner would count as its proposer.
        guards.extend(quorum.not_proposer.then(|| services.log.guard(Stream::Tasks)).transpose()?);
        let approve = ApproveMission {
            mission,
            approval,
            signed,
            manner,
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
