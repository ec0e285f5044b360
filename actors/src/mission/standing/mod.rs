//! Standing approvals: signing one, drawing on it, and ending it.
//!
//! A mission is covered in the very commit that proposes it, under a guard on the standing approval's stream. So no
//! race, crash or change of writer can spend the same room twice.

mod fit;
mod read;

use std::rc::Rc;
use std::sync::Arc;

use checkrein_events::content::Plan;
use checkrein_events::event::{
    GrantIssued, MissionCovered, OperatorRole, Quorum, StandingApproved, StandingRevoked,
    StandingSpent, StandingTerms, StepFit,
};
use checkrein_events::{
    Approval, Draft, Error, GrantId, Hash, MissionId, Name, Result, Shape, Signed, Stream, Terms,
    Timestamp,
};
use checkrein_projections::view::{StandingState, StandingView, word};
use checkrein_projections::{Filter, StandingRow};
pub(crate) use read::draft;

use super::state::Proposal;
use crate::account;
use crate::append::{Append, Asked, Guard};
use crate::directory::ask;
use crate::errors::present;
use crate::grant::{self, CheckGrant};
use crate::input::at_most;
use crate::limits::STANDING_MAX;
use crate::services::Services;

/// Records terms whose signature has been checked. Adding the same again changes nothing.
pub(crate) async fn add(
    services: &Rc<Services>,
    terms: &StandingTerms,
    signed: Signed,
    asked: &Asked,
) -> Result<()> {
    let refuse = |why: &str| {
        Err(Error::refused(
            "bad_approval",
            format!("the standing approval {why}"),
            "Draft it again, and sign that.",
        ))
    };
    read::check_terms(terms)?;
    let adapter =
        services.adapter(account::named(services, &asked.by, &terms.account)?.adapter.as_str())?;
    terms.rules.iter().try_for_each(|rule| adapter.capability(rule.action.as_str()).map(drop))?;
    grant::check_caller(services, &asked.by, Some(&terms.account))?;
    let attempt = async || {
        let stream = Stream::Grant(terms.standing);
        // An id that a mission's own grant has or may yet get would put both in one stream.
        let is_taken = services.log.version(&stream)? > 0
            || services
                .query(|query| {
                    query.mission_state(MissionId(MissionId(terms.standing.0).own_grant().0))
                })?
                .is_some();
        match services.query(|query| query.standing_row(terms.standing))? {
            Some(known) if known.terms == *terms && known.revoked.is_none() => return Ok(()),
            _ if is_taken => return refuse("has an id that has been used"),
            _ if terms.log != services.log_id.get() => return refuse("was made for another log"),
            _ if services.now() >= terms.expires => return refuse("has already expired"),
            _ => services.check_room()?,
        }
        at_most(
            "live standing approvals",
            services.query(|query| Ok(query.standing_count()))? + 1,
            STANDING_MAX,
        )?;
        let signer = grant::signer(services, signed.key, Some(&terms.account), asked).await?;
        let approved = asked.answer(StandingApproved { terms: terms.clone(), signed });
        services
            .journal
            .commit(Append::guarded(approved, [signer, Guard(stream, 0)]))
            .await
            .map(drop)
    };
    services.journal.retrying(attempt).await
}

/// The one standing approval whose id begins with `prefix`. With an `agent`, only that agent's are seen.
pub(crate) async fn find(
    services: &Services,
    agent: Option<&Name>,
    prefix: &str,
) -> Result<Option<StandingView>> {
    let mut filter = Filter::default();
    filter.agent = agent.cloned();
    let found = services.pages(None, 2, |query, before| {
        let mut page = query.standing_approvals(&filter, before, usize::MAX)?;
        page.items.retain(|it| !prefix.is_empty() && it.standing.starts_with(prefix));
        Ok(page)
    });
    let mut found = found.await?.items;
    match found.len() {
        0 | 1 => Ok(found.pop()),
        _ => Err(Error::input(
            "ambiguous_id",
            format!("more than one id begins with `{prefix}`"),
            "Type more of it.",
        )),
    }
}

/// Ends a standing approval, and gives the missions that it covered and that have not ended.
pub(crate) async fn revoke(
    services: &Services,
    standing: GrantId,
    asked: &Asked,
) -> Result<Vec<MissionId>> {
    let row = || present(services.query(|query| query.standing_row(standing))?);
    if row()?.revoked.is_none() {
        // It has no guard, so that no stream of proposals can hold it back. Each of those fails its own guard.
        services
            .journal
            .commit(Append::facts([asked.answer(StandingRevoked { standing })]))
            .await?;
    }
    Ok(row()?.missions.keys().copied().collect())
}

/// Whether any standing approval could cover a mission with these terms. For most missions that is all the work.
pub(super) fn may_cover(services: &Services, terms: &Terms) -> Result<bool> {
    Ok(!terms.own_grant
        && matches!(terms.shape, Shape::Fixed(_))
        && !candidates(services, terms)?.is_empty())
}

fn candidates(services: &Services, terms: &Terms) -> Result<Vec<Arc<StandingRow>>> {
    services.query(|query| query.standing_for(&terms.account, terms.agent.as_ref()))
}

/// How the mission fits `row` at `now`, or why it does not.
fn judge(
    services: &Services,
    row: &StandingRow,
    (terms, plan): (&Terms, &Plan),
    grant: &GrantIssued,
    now: Timestamp,
) -> Result<Vec<StepFit>, String> {
    let roster = services.roster();
    if row.state(&roster, now) != StandingState::Live {
        return Err("its signer's key may no longer approve".into());
    }
    // An administrator could issue a laxer grant anyway. Anyone else would be getting around the quorum.
    let administers =
        roster.member(&row.signer).is_some_and(|it| it.role == OperatorRole::Administer);
    if !administers && Quorum::of(&grant.capabilities) != Quorum::ANY_ONE {
        return Err("the grant has a quorum, which only an administrator's standing approval can stand in for".into());
    }
    fit::fit(&row.terms, &row.spending_at(now), terms, plan)
}

pub(super) type Cover = Box<dyn FnOnce(MissionId, Hash) -> Append + Send>;

/// The events by which the oldest standing approval that the mission fits would approve it, given its id and digest.
pub(super) async fn cover(
    services: &Rc<Services>,
    terms: &Arc<Terms>,
    plan: &Plan,
    grant: GrantId,
) -> Result<Option<Cover>> {
    let (grant, version) =
        ask(&grant::actor(services), CheckGrant(grant, Arc::clone(terms))).await?;
    let now = services.now();
    let fitting = |row: Arc<StandingRow>| {
        Some((judge(services, &row, (terms, plan), &grant, now).ok()?, row))
    };
    let Some((steps, row)) = candidates(services, terms)?.into_iter().find_map(fitting) else {
        return Ok(None);
    };
    let (log, standing) = (services.log_id.get(), row.terms.standing);
    let expires = terms.deadline.min(grant.expires).min(row.terms.expires);
    let guards = vec![
        Guard(Stream::Grant(standing), row.version),
        Guard(Stream::Grant(grant.grant), version),
        services.log.guard(Stream::Operators)?,
    ];
    // If the clock stepped back before the commit, the spending would fall in the period before.
    let from = row.fresh_period_at(now);
    Ok((now < expires).then(|| -> Cover {
        Box::new(move |mission, digest| {
            let approval = Approval { log, digest, grant: grant.grant, expires };
            let decisions = vec![
                Draft::new(StandingSpent { standing, mission, steps }),
                Draft::new(MissionCovered { mission, standing, approval }),
            ];
            Append { decisions, guards, before: Some(expires), from, ..Append::default() }
        })
    }))
}

/// For each standing approval that might have covered `proposal`, why it does not.
pub(super) async fn why_not(
    services: &Services,
    proposal: &Proposal,
    grant: &GrantIssued,
) -> Result<Vec<String>> {
    let (terms, rows) = (&*proposal.terms, candidates(services, &proposal.terms)?);
    if rows.is_empty() || terms.own_grant {
        return Ok(Vec::new());
    }
    let Some(plan) = services.record_with_content(proposal.position).await?.open_content::<Plan>()
    else {
        return Ok(Vec::new());
    };
    let why = |row: &Arc<StandingRow>| {
        let why = judge(services, row, (terms, &plan), grant, services.now()).err();
        format!(
            "{}: {}",
            row.terms.standing.short(),
            why.as_deref().unwrap_or("it would if the mission were proposed again now")
        )
    };
    Ok(rows.iter().map(why).collect())
}

/// Refuses to start a covered mission if its standing approval has ended, or if it was saved up from long ago.
pub(super) fn check_start(services: &Services, mission: MissionId) -> Result<()> {
    let Some(row) = services.query(|query| query.cover_of(mission))? else { return Ok(()) };
    let (now, proposed_at) = (services.now(), super::outline(services, mission)?.proposed_at);
    let why = match row.state(&services.roster(), now) {
        StandingState::Live if now < proposed_at.plus(row.period()) => return Ok(()),
        StandingState::Live => "covered it more than one period ago".into(),
        ended => format!("has ended ({})", word(&ended)),
    };
    let message = format!("the standing approval of mission {} {why}", mission.short());
    Err(Error::refused("standing_ended", message, "Propose it again if it is still wanted."))
}
