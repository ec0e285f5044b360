//! Checking a proposal against its account, its adapter and the grants, and recording it.

use std::rc::Rc;
use std::sync::Arc;

use checkrein_adapters::Settings;
use checkrein_events::content::Plan;
use checkrein_events::event::{AccountEnrolled, GrantIssued, Quorum, Screening};
use checkrein_events::{MissionId, Name, Principal, Result, Shape, Terms};
use checkrein_projections::Filter;
use checkrein_projections::view::{AccountView, shape_view};
use serde_json::Value;

use super::actor::{ProposeMission, actor};
use super::screening::Screener;
use super::spec::{Checked, Spec};
use super::standing::{self, Cover};
use crate::account;
use crate::append::{Append, Asked};
use crate::cancellation::{self, CheckNotStopped};
use crate::contain::contained_now;
use crate::directory::ask;
use crate::grant::{self, ChooseGrant};
use crate::runbook::Directions;
use crate::services::{Registered, Services};
use crate::turn::{self, AdmitMission};

/// The account that a mission acts on.
struct Target {
    account: Name,
    adapter: Name,
    settings: Settings,
    /// Set for a directory that is not enrolled yet.
    to_enroll: Option<AccountEnrolled>,
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Propose,
    RunNow,
    DryRun,
}

/// A proposal that has passed every check.
struct Vetted {
    terms: Arc<Terms>,
    plan: Plan,
    screenings: Vec<(u32, Screening)>,
    first_on_failure: Option<u32>,
    target: Target,
    grant: Arc<GrantIssued>,
}

/// The account of a mission that names none, which is the directory that it was proposed in.
async fn directory_target(
    services: &Services,
    by: &Principal,
    directory: Option<&str>,
) -> Result<Target> {
    let unnamed = || checkrein_adapters::Fields::missing("account", "\"NAME\"");
    let adapter =
        services.adapters.values().find_map(|it| Some((it, it.profile.directory_setting?)));
    let (Registered { profile, adapter }, setting) = adapter.ok_or_else(unnamed)?;
    let settings = [(setting.into(), directory.ok_or_else(unnamed)?.into())].into();
    let settings = contained_now(|| adapter.enroll(settings))??;
    let same = services.pages(None, usize::MAX, |query, before| {
        let mut page = query.accounts(&Filter::default(), before, usize::MAX)?;
        page.items.retain(|view| view.adapter == profile.name && view.settings == settings);
        Ok(page)
    });
    // A quarantine on the directory holds, whichever of its names it is under.
    let enrolled =
        same.await?.items.into_iter().max_by_key(|view| (view.quarantined, view.enrolled_at));
    let (account, to_enroll) = match enrolled {
        Some(view) => (view.account, None),
        None if by.agent().is_some() => return Err(unnamed()),
        None => {
            let name =
                account::name_for_directory(settings.get(setting).map_or("", String::as_str))?;
            (name.clone(), Some(account::enrolment(name, profile, settings.clone(), None)))
        }
    };
    Ok(Target { account, adapter: profile.name.clone(), settings, to_enroll })
}

async fn vet(
    services: &Rc<Services>,
    by: &Principal,
    mission: &Value,
    directory: Option<&str>,
    purpose: Purpose,
) -> Result<Vetted> {
    services.check_room()?;
    let spec = Spec::read(mission, services.now())?;
    // With no account, a mission brings its own grant.
    grant::check_caller(services, by, spec.account.as_ref())?;
    let target = match &spec.account {
        None => directory_target(services, by, directory).await?,
        Some(name) => {
            let AccountView { account, adapter, settings, .. } =
                account::named(services, by, name).map_err(|error| error.within("account"))?;
            Target { account, adapter, settings, to_enroll: None }
        }
    };
    let mut terms = Terms {
        // The mission actor gives it its id.
        mission: MissionId([0; 16]),
        account: target.account.clone(),
        agent: by.agent().cloned(),
        deadline: spec.deadline,
        pilot: spec.pilot,
        own_grant: spec.account.is_none() && by.agent().is_none(),
        shape: Shape::Fixed(Vec::new()),
    };
    let (adapter, mut screenings) = (services.adapter(target.adapter.as_str())?, Vec::new());
    if terms.agent.is_some() {
        // Preparing looks at the account, which an agent that has no grant on it must learn nothing of.
        ask(&grant::actor(services), ChooseGrant(Arc::new(terms.clone()))).await?;
        let logged = purpose != Purpose::DryRun;
        let screener =
            Screener { services, by, adapter, account: &target.account, mission: None, logged };
        for (index, step) in spec.steps(adapter) {
            let allowed = screener
                .screen(&step)
                .await
                .map_err(|error| error.within(format!("steps[{index}]")))?;
            screenings.extend(allowed.map(|screening| (index as u32 + 1, screening)));
        }
    }
    let plan;
    (terms.shape, plan) = spec.prepare(adapter, &target.settings).await?;
    let directions = Directions::of(&adapter.profile, &plan);
    if directions.iter().any(|step| step.attached) {
        super::run::check_may_attach(services, by)?;
    }
    let terms = Arc::new(terms);
    let grant = ask(&grant::actor(services), ChooseGrant(Arc::clone(&terms))).await?;
    grant::check_proposer(Quorum::of(&grant.capabilities), &services.roster(), by)?;
    // A lane whose name is too long is refused now, and not after someone has approved it.
    let lane =
        if target.to_enroll.is_none() { account::lane_for(services, &terms, &plan)? } else { None };
    if purpose != Purpose::Propose {
        ask(&cancellation::actor(services), CheckNotStopped(terms.mission)).await?;
        if target.to_enroll.is_none() {
            account::check_namesakes(services, &terms.account, &lane).await?;
            ask(&turn::actor(services, &terms.account), AdmitMission(Arc::clone(&terms), lane))
                .await?;
        }
    }
    let first_on_failure = Directions::before_failure_steps(&directions).map(|count| count + 1);
    Ok(Vetted { terms, plan, screenings, first_on_failure, target, grant })
}

/// Records a proposal. With `ready_now`, it is also refused if it could not be started now.
pub(crate) async fn propose(
    services: &Rc<Services>,
    mission: &Value,
    directory: Option<&str>,
    ready_now: bool,
    asked: Asked,
) -> Result<MissionId> {
    let purpose = if ready_now { Purpose::RunNow } else { Purpose::Propose };
    let vetted = vet(services, &asked.by, mission, directory, purpose).await?;
    if let Some(new) = &vetted.target.to_enroll {
        account::record_enrolment(services, new, &asked.unkeyed()).await?;
    }
    record(services, vetted, asked, None).await
}

/// Records a proposal, and what `with` makes of its id, in one commit. If either is refused, neither is recorded.
pub(crate) async fn propose_with(
    services: &Rc<Services>,
    (mission, ready_now): (&Value, bool),
    asked: Asked,
    with: impl Fn(MissionId) -> Append + Send + Sync + 'static,
) -> Result<MissionId> {
    let purpose = if ready_now { Purpose::RunNow } else { Purpose::Propose };
    let vetted = vet(services, &asked.by, mission, None, purpose).await?;
    record(services, vetted, asked, Some(Arc::new(with))).await
}

type With = Arc<dyn Fn(MissionId) -> Append + Send + Sync>;

/// The decisions of a standing approval that covers the mission, followed by those of `with`.
fn together(cover: Option<Cover>, with: Option<With>) -> Option<Cover> {
    let Some(with) = with else { return cover };
    Some(Box::new(move |mission, digest| {
        let (mut all, own) =
            (cover.map(|cover| cover(mission, digest)).unwrap_or_default(), with(mission));
        all.decisions.extend(own.decisions);
        all.guards.extend(own.guards);
        all
    }))
}

async fn record(
    services: &Rc<Services>,
    vetted: Vetted,
    asked: Asked,
    with: Option<With>,
) -> Result<MissionId> {
    let Vetted { terms, plan, screenings, first_on_failure, grant, .. } = vetted;
    if !standing::may_cover(services, &terms)? {
        let (terms, only_with) = (Arc::unwrap_or_clone(terms), together(None, with));
        return ask(
            &actor(services),
            ProposeMission { terms, plan, screenings, first_on_failure, asked, only_with },
        )
        .await;
    }
    // One at a time, or a crowd of proposals would keep losing to each other's spending.
    let _turn = services.spending.lock().await;
    let attempt = async || {
        let only_with =
            together(standing::cover(services, &terms, &plan, grant.grant).await?, with.clone());
        let (terms, plan, screenings, asked) =
            (Terms::clone(&terms), plan.clone(), screenings.clone(), asked.clone());
        ask(
            &actor(services),
            ProposeMission { terms, plan, screenings, first_on_failure, asked, only_with },
        )
        .await
    };
    services.journal.retrying(attempt).await
}

pub(crate) async fn dry_run(
    services: &Rc<Services>,
    by: &Principal,
    mission: &Value,
    directory: Option<&str>,
) -> Result<Checked> {
    let Vetted { terms, plan, target, grant, .. } =
        vet(services, by, mission, directory, Purpose::DryRun).await?;
    let (steps, bounds) = shape_view(terms.shape.clone(), Some(&plan));
    Ok(Checked {
        dry_run: true,
        title: plan.title,
        account: target.account,
        settings: target.settings,
        deadline: terms.deadline,
        grant: (!terms.own_grant).then_some(grant.grant),
        steps,
        bounds,
    })
}
