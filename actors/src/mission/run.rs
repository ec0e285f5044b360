//! Starting a mission, giving an open one its orders, and waiting for what comes of them.

use std::rc::Rc;
use std::sync::Arc;

use checkrein_adapters::{Caller, Secrets, Step};
use checkrein_events::content::Plan;
use checkrein_events::event::{CONFINED, GrantIssued, Outcome, Quorum, Versions};
use checkrein_events::{Code, Error, MissionId, Principal, Result, Shape, Terms};
use checkrein_projections::view::{MissionState, MissionView, ReceiptView};
use serde_json::{Map, Value};

use super::actor::{CheckApproval, actor};
use super::decide::check_not_delegated;
use super::screening::Screener;
use super::steps::prepare_step;
use crate::account;
use crate::append::Asked;
use crate::cancellation::{self, CheckNotStopped};
use crate::directory::ask;
use crate::errors::{present, was_stopped};
use crate::grant::{self, CheckGrant};
use crate::log::Topic;
use crate::progress::Watcher;
use crate::runbook::Directions;
use crate::services::Services;
use crate::turn::{self, AdmitMission, Clearance, FinishMission, StartMission, TakeStep};

/// What the caller who runs a mission lends to it.
#[derive(Default)]
pub(crate) struct Attendance {
    pub environment: Option<Secrets>,
    pub watcher: Option<Watcher>,
    /// It is a gateway whose client waits for the answer.
    pub is_gateway: bool,
}

impl Attendance {
    /// An environment can change what a command does. So it is lent only to an operator's own mission, by an
    /// administrator, and never where the plan alone is what several people or a standing approval allowed.
    fn environment_for(
        &self,
        services: &Services,
        terms: &Terms,
        by: &Principal,
    ) -> Result<Option<Secrets>> {
        let is_own = terms.agent.is_none()
            && by.agent().is_none()
            && grant::check_caller(services, by, None).is_ok();
        let Some(environment) = self.environment.as_ref().filter(|_| is_own) else {
            return Ok(None);
        };
        let has_one_approver = terms.own_grant
            || services.query(|query| {
                let grant =
                    query.grant_of(terms.mission)?.map(|id| query.grant(id)).transpose()?.flatten();
                Ok(query.cover_of(terms.mission)?.is_none()
                    && grant.is_some_and(|it| it.quorum == Quorum::ANY_ONE))
            })?;
        Ok(has_one_approver.then(|| environment.clone()))
    }

    /// The environment for a mission whose step is attached. Its plan says so, and so whoever allowed it has allowed that.
    fn for_attached(
        &self,
        services: &Services,
        terms: &Terms,
        grant: &GrantIssued,
        by: &Principal,
    ) -> Result<Secrets> {
        check_may_attach(services, by)?;
        if grant.capabilities.iter().any(|it| *it == *CONFINED) {
            let message = "the grant has each command run in a cell, and `exec` runs its command in its caller's place";
            return Err(Error::refused("needs_cell", message, "Use `checkrein run`."));
        }
        self.environment.clone().filter(|it| Caller::of(Some(it)).warden.is_some()).ok_or_else(|| {
            let message = format!("only `checkrein exec` can start mission {}, since it runs the command itself", terms.mission.short());
            Error::refused("started_by_exec", message, "Once it is approved, an `exec` that waits for it, or that repeats its key, runs it.")
        })
    }
}

/// The runtime takes the caller's word for what became of an attached step, and gives it the account's credentials.
pub(super) fn check_may_attach(services: &Services, by: &Principal) -> Result<()> {
    if by.agent().is_none() {
        return grant::check_caller(services, by, None);
    }
    Err(Error::refused(
        "operator_only",
        "an agent cannot carry out a step itself",
        "Leave `attached` out, and use `checkrein run`.",
    ))
}

/// Gathers the mission's authority from the actors that own it, and takes it to the account.
async fn join_queue(
    services: &Rc<Services>,
    mission: MissionId,
    attendance: &Attendance,
    asked: &Asked,
) -> Result<()> {
    services.check_room()?;
    let (proposal, approval, approved) = ask(&actor(services), CheckApproval(mission)).await?;
    let terms = proposal.terms;
    // Only its task knows whether a turn is still wanted.
    if asked.by.agent().is_none() {
        check_not_delegated(terms.agent.as_ref())?;
    }
    if !attendance.is_gateway && services.query(|query| query.relayed(mission))?.is_some() {
        let message = format!(
            "mission {} is a write through a gateway, which sends it only while its client waits",
            mission.short()
        );
        return Err(Error::refused(
            "sent_by_gateway",
            message,
            "Once it is approved, the client has only to ask again.",
        ));
    }
    super::standing::check_start(services, mission)?;
    let dispatch = ask(&cancellation::actor(services), CheckNotStopped(mission)).await?;
    let (grant, granted) =
        ask(&grant::actor(services), CheckGrant(approval.grant, Arc::clone(&terms))).await?;
    let plan: Plan =
        services.record_with_content(proposal.position).await?.open_content().ok_or_else(|| {
            let message = format!("the plan of mission {} is not in the log", mission.short());
            Error::refused("plan_absent", message, "Propose it again.")
        })?;
    let (account, mut lane) = (terms.account.clone(), account::lane_for(services, &terms, &plan)?);
    account::check_namesakes(services, &account, &lane).await?;
    let profile = &services.adapter(account::view(services, &account)?.adapter.as_str())?.profile;
    let directions = Directions::of(profile, &plan);
    let environment = if directions.iter().any(|step| step.attached) {
        let lent = attendance.for_attached(services, &terms, &grant, &asked.by)?;
        // Such commands run side by side as they would alone, in a pipeline or under `make -j`, so each has a lane of its
        // own. Nothing says that they act on different things, so a quarantine of any lane keeps a new one out.
        ask(&turn::actor(services, &account), AdmitMission(Arc::clone(&terms), None)).await?;
        lane = Some(format!("exec-{}", mission.short()));
        Some(lent)
    } else {
        attendance.environment_for(services, &terms, &asked.by)?
    };
    let cell = match grant.capabilities.iter().any(|it| *it == *CONFINED) {
        true => Some(
            crate::tool_call::cell_policy(services, [terms.agent.as_ref(), Some(&terms.account)])
                .await?,
        ),
        false => None,
    };
    let versions = Versions { grant: granted, mission: approved, stop: 0, dispatch };
    let clearance = Clearance {
        terms,
        arguments: plan.arguments,
        directions,
        lane,
        grant,
        expires: approval.expires,
        versions,
        cell,
    };
    let start = StartMission {
        clearance,
        environment,
        watcher: attendance.watcher.clone(),
        asked: asked.clone(),
    };
    ask(&turn::actor(services, &account), start).await.map(drop)
}

/// Starts a mission, unless it is running or has run.
pub(crate) async fn start(
    services: &Rc<Services>,
    mission: MissionId,
    attendance: &Attendance,
    asked: &Asked,
) -> Result<()> {
    let attempt = async || match super::state(services, mission)? {
        MissionState::Stopped => Err(was_stopped(mission)),
        MissionState::Running
        | MissionState::Succeeded
        | MissionState::Failed
        | MissionState::Unknown => Ok(()),
        _ => join_queue(services, mission, attendance, asked).await,
    };
    services.journal.retrying(attempt).await
}

/// Gives an open mission an order, and starts the mission first if it is not running.
async fn order<T>(
    services: &Rc<Services>,
    mission: MissionId,
    asked: &Asked,
    give: impl AsyncFn() -> Result<T>,
) -> Result<T> {
    let attempt = async || match give().await {
        Err(error) if error.is(Code::NotStarted) => {
            join_queue(services, mission, &Attendance::default(), &asked.unkeyed()).await?;
            give().await
        }
        answer => answer,
    };
    services.journal.retrying(attempt).await
}

/// The terms of an open mission that may be given orders.
async fn open_terms(services: &Rc<Services>, mission: MissionId) -> Result<Arc<Terms>> {
    match super::state(services, mission)? {
        MissionState::Stopped => return Err(was_stopped(mission)),
        MissionState::Succeeded | MissionState::Failed | MissionState::Unknown => {
            return Err(turn::mission_over(mission));
        }
        _ => {}
    }
    let (proposal, ..) = ask(&actor(services), CheckApproval(mission)).await?;
    match proposal.terms.shape {
        Shape::Open { .. } => Ok(proposal.terms),
        Shape::Fixed(_) => Err(turn::not_open(mission)),
    }
}

/// Takes one turn of an open mission, and resolves to its number once its intent is durable.
pub(crate) async fn step(
    services: &Rc<Services>,
    mission: MissionId,
    (action, arguments): (&str, Map<String, Value>),
    attendance: &Attendance,
    asked: &Asked,
) -> Result<u32> {
    services.check_room()?;
    let (terms, by) = (open_terms(services, mission).await?, &asked.by);
    account::check_namesakes(services, &terms.account, &None).await?;
    let account = account::view(services, &terms.account)?;
    let adapter = services.adapter(account.adapter.as_str())?;
    let step = Step::new(adapter.capability(action)?, arguments, by.agent().is_none());
    let screener = Screener {
        services,
        by,
        adapter,
        account: &terms.account,
        mission: Some(mission),
        logged: true,
    };
    let screening = screener.screen(&step).await?;
    let (action, arguments) = prepare_step(adapter, &account.settings, step).await?;
    // A step that will be refused must not start the mission.
    turn::within_bounds(&terms, &action)?;
    let environment = attendance.environment_for(services, &terms, by)?;
    let step = || TakeStep {
        mission,
        action: action.clone(),
        arguments: arguments.clone(),
        screening: screening.clone(),
        environment: environment.clone(),
        watcher: attendance.watcher.clone(),
        asked: asked.clone(),
    };
    order(services, mission, asked, async || {
        ask(&turn::actor(services, &terms.account), step()).await
    })
    .await
}

pub(crate) async fn finish(
    services: &Rc<Services>,
    mission: MissionId,
    asked: &Asked,
) -> Result<()> {
    if super::state(services, mission)? == MissionState::Succeeded {
        return Ok(());
    }
    let terms = open_terms(services, mission).await?;
    let finish = async || {
        ask(&turn::actor(services, &terms.account), FinishMission(mission, asked.clone())).await
    };
    order(services, mission, asked, finish).await.map(drop)
}

/// The mission once it is not running.
pub(crate) async fn until_over(services: &Rc<Services>, mission: MissionId) -> Result<MissionView> {
    let over = || {
        Ok(Some(super::state(services, mission)?).filter(|state| *state != MissionState::Running))
    };
    if services.wait(Topic::MissionOver(mission), over).await? == MissionState::Unknown {
        account::await_look_up(services, &super::account_of(services, mission)?, Some(mission))
            .await;
    }
    super::view(services, mission).await
}

/// A turn's receipt once it has its outcome.
pub(crate) async fn until_turn_ends(
    services: &Rc<Services>,
    mission: MissionId,
    turn: u32,
) -> Result<ReceiptView> {
    let ended = || Ok(services.query(|query| query.has_ended(mission, turn))?.then_some(()));
    services.wait(Topic::TurnEnded(mission), ended).await?;
    let read = || services.query_content(|query| present(query.receipt(mission, turn)?));
    let receipt = read().await?;
    if receipt.outcome != Outcome::Unknown {
        return Ok(receipt);
    }
    account::await_look_up(services, &receipt.account, Some(mission)).await;
    read().await
}
