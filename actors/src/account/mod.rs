//! Enrolling, certifying and reconciling accounts. Each change is checked here and recorded by the account's turn actor.

mod decide;

use std::path::PathBuf;
use std::rc::Rc;

use checkrein_adapters::{Settings, Step};
use checkrein_events::content::Plan;
use checkrein_events::event::{AccountEnrolled, Finding, task_of_agent};
use checkrein_events::{
    Code, Content, Error, MissionId, Name, Position, Principal, Reconciliation, Result, Shape,
    Signed, Subject, Terms,
};
use checkrein_projections::view::{AccountView, Availability, way_out};
use checkrein_projections::{Filter, Lane};
pub(crate) use decide::{check_handoff, check_note, enrolment, name_for_directory};
use futures_util::FutureExt;

use crate::append::{Asked, Guard};
use crate::contain::contained_now;
use crate::directory::ask;
use crate::errors::{no_such_account, present, restarted};
use crate::grant::check_signature;
use crate::input::at_most;
use crate::limits::{LANE_BYTES_MAX, NAME_BYTES_MAX};
use crate::services::{Registered, Services};
use crate::turn::{self, AwaitLookUp, CertifyCapability, EnrollAccount, Probe, ReconcileAccount};

/// The account that `by` has named. Only an operator is told which other names there are.
pub(crate) fn named(services: &Services, by: &Principal, account: &Name) -> Result<AccountView> {
    if let Some(view) = services.query(|query| query.account(account))? {
        return Ok(view);
    }
    let error = no_such_account(account);
    if by.agent().is_some() {
        return Err(error.with_hint("See `checkrein grants` for the accounts that you may use."));
    }
    let known = services.query(|query| query.accounts(&Filter::default(), None, usize::MAX))?;
    Err(
        match checkrein_events::nearest(
            account.as_str(),
            known.items.iter().map(|it| it.account.as_str()),
        ) {
            Some(near) => error.with_hint(format!("Did you mean `{near}`?")),
            None => error,
        },
    )
}

/// An account that the log is known to have.
pub(crate) fn view(services: &Services, account: &Name) -> Result<AccountView> {
    services.query(|query| query.account(account))?.ok_or_else(|| no_such_account(account))
}

/// `view`, with what the account's open login can do.
pub(crate) async fn probed(services: &Rc<Services>, mut view: AccountView) -> Result<AccountView> {
    if view.connected == Some(true) && services.membership.has_actors.get() {
        let found = ask(&turn::actor(services, &view.account), Probe).await?;
        let judged = |(name, lacks): (Name, Option<String>)| {
            (name, lacks.map_or(Availability::Available, |lacks| Availability::Unknown { lacks }))
        };
        view.availability = found.map(|found| found.into_iter().map(judged).collect());
    }
    Ok(view)
}

/// Lets a search of the account's history end first, since it may lift a quarantine that is about to be reported.
///
/// With a `mission`, only the search for that one's unknown is waited for.
pub(crate) async fn await_look_up(
    services: &Rc<Services>,
    account: &Name,
    mission: Option<MissionId>,
) {
    // The search may begin on the same commit that woke this request.
    services.journal.barrier().await;
    let _ = ask(&turn::actor(services, account), AwaitLookUp(mission)).await;
}

/// Lets the recoveries end that `matter`, since each may leave a quarantine in its account and lane.
pub(crate) async fn await_recoveries(services: &Services, matter: impl Fn(&Name, &Lane) -> bool) {
    let mut recovering = services.recovering.take();
    recovering.retain(|(.., end)| end.clone().now_or_never().is_none());
    services.recovering.replace(recovering.clone());
    for (.., end) in recovering.into_iter().filter(|it| matter(&it.0, &it.1)) {
        end.await;
    }
}

/// Loads the actors of the quarantined accounts that are remote, which then retry their look-ups.
pub(crate) fn resume_look_ups(services: &Rc<Services>) -> Result<()> {
    let is_remote = |account: &Name| -> Result<bool> {
        Ok(services.adapter(view(services, account)?.adapter.as_str())?.profile.remote)
    };
    for account in services.query(|query| Ok(query.quarantined()))? {
        if is_remote(&account).unwrap_or(false) {
            turn::actor(services, &account);
        }
    }
    Ok(())
}

/// The one lane that all of a mission's steps are in, or `None` if it needs the whole account.
pub(crate) fn lane_for(services: &Services, terms: &Terms, plan: &Plan) -> Result<Lane> {
    // A task judges its turns by the state of its worker's whole account.
    let is_of_task = terms.agent.as_ref().and_then(task_of_agent).is_some();
    let (Shape::Fixed(actions), false) = (&terms.shape, is_of_task) else { return Ok(None) };
    let account = view(services, &terms.account)?;
    let Registered { adapter, .. } =
        services.adapter(account.adapter.as_str()).map_err(|error| {
            let message = format!(
                "{} is on the {} adapter, which this runtime lacks",
                account.account, account.adapter
            );
            error.with_message(message).with_hint("Leave it to the service that has that adapter.")
        })?;
    let mut common: Lane = None;
    for (action, arguments) in actions.iter().zip(&plan.arguments) {
        let step = Step::new(
            action.capability.clone(),
            serde_json::from_str(arguments).unwrap_or_default(),
            true,
        );
        let lane = contained_now(|| adapter.lane(&account.settings, &step))?;
        if lane.as_deref() == Some("") {
            let hint = "Give a value for whatever names the lane, such as the customer.";
            return Err(Error::input("empty_lane", "the name of the step's lane is empty", hint));
        }
        if lane.is_none() || common.is_some() && common != lane {
            return Ok(None);
        }
        common = lane;
    }
    at_most("bytes in a lane's name", common.as_ref().map_or(0, String::len), LANE_BYTES_MAX)?;
    Ok(common)
}

/// Whether two accounts are the same thing under two names.
fn is_namesake(services: &Services, this: &Name, other: &Name) -> Result<bool> {
    if this == other {
        return Ok(false);
    }
    let (this, other) = (view(services, this)?, view(services, other)?);
    let adapter = &services.adapter(this.adapter.as_str())?.adapter;
    let target = |view: &AccountView| adapter.target(&view.account, &view.settings);
    Ok(this.adapter == other.adapter
        && contained_now(|| target(&this).is_some() && target(&this) == target(&other))?)
}

/// Refuses `lane` of `account` while the same thing is quarantined under another name.
///
/// It first waits for any recovery that could quarantine the lane. Only a mission in a lane of the recovering account
/// itself need not, since a quarantine sends such a one back to being approved.
pub(crate) async fn check_namesakes(
    services: &Services,
    account: &Name,
    lane: &Lane,
) -> Result<()> {
    await_recoveries(services, |other, theirs| match other == account {
        true => lane.is_none(),
        false => {
            (lane.is_none() || theirs.is_none() || lane == theirs)
                && is_namesake(services, account, other).unwrap_or(false)
        }
    })
    .await;
    let barred = services.query(|query| {
        let bars = |other: &Name| query.quarantine_barring(other, lane).is_some();
        Ok(Vec::from_iter(query.quarantined().into_iter().filter(bars)))
    })?;
    for other in barred {
        if is_namesake(services, account, &other)? {
            let message = format!("{account} is the same thing as {other}, which is quarantined");
            return Err(Code::Quarantined.error(message, way_out(&other)));
        }
    }
    Ok(())
}

/// The action by which `account` is prompted. Only an agent runtime can be asked a question or given a task.
pub(crate) fn prompt_action<'a>(services: &'a Services, account: &AccountView) -> Result<&'a Name> {
    services.adapter(account.adapter.as_str())?.profile.prompt_action().ok_or_else(|| {
        let runtimes = services.adapters.values().filter(|it| it.profile.prompt_action().is_some());
        let runtimes = Vec::from_iter(runtimes.map(|it| it.profile.name.as_str()));
        let hint = match runtimes.is_empty() {
            true => "This runtime has no adapter for one.".into(),
            false => {
                format!("Enrol one, like: checkrein enroll helper --adapter {}", runtimes.join("|"))
            }
        };
        let message = format!(
            "{} is on the {} adapter, and is no agent runtime",
            account.account, account.adapter
        );
        Error::input("not_a_runtime", message, hint)
    })
}

/// Enrols `account`. Its `credentials` are a folder, and a file in it that is taken into the vault.
pub(crate) async fn enroll(
    services: &Rc<Services>,
    (account, adapter): (&Name, &str),
    settings: Settings,
    credentials: Option<(PathBuf, String)>,
    asked: &Asked,
) -> Result<()> {
    services.check_room()?;
    let Registered { profile, adapter } = services.adapter(adapter)?;
    settings
        .values()
        .try_for_each(|value| at_most("bytes in a setting", value.len(), NAME_BYTES_MAX))?;
    let settings = contained_now(|| adapter.enroll(settings))??;
    let credentials = match credentials {
        None if profile.needs_credentials => {
            return Err(Error::input(
                "missing_credentials",
                format!("an account on the {} adapter needs credentials", profile.name),
                "Add them, like: --set dir=FOLDER --credentials bots/NAME/bot.env",
            ));
        }
        // An enrolment that will be refused must leave no secret behind in the vault.
        Some(_) if view(services, account).is_ok() => return Err(turn::account_exists(account)),
        Some((root, file)) => {
            let (vault, account) = (services.vault()?.clone(), account.clone());
            let is_login = profile.credentials_name_account;
            let import = tokio::task::spawn_blocking(move || {
                vault.import_checked(&account, (&root, &file), is_login)
            });
            Some(import.await.unwrap_or_else(|_| Err(restarted()))?)
        }
        None => None,
    };
    record_enrolment(services, &enrolment(account.clone(), profile, settings, credentials), asked)
        .await
}

pub(crate) async fn record_enrolment(
    services: &Rc<Services>,
    new: &AccountEnrolled,
    asked: &Asked,
) -> Result<()> {
    let enroll = async || {
        ask(&turn::actor(services, &new.account), EnrollAccount(new.clone(), asked.clone())).await
    };
    services.journal.retrying(enroll).await.map(drop)
}

/// Certifies `capability` on the strength of the turn that `receipt` finds.
pub(crate) async fn certify(
    services: &Rc<Services>,
    (account, capability): (AccountView, &str),
    receipt: impl Future<Output = Result<(MissionId, u32)>>,
    asked: &Asked,
) -> Result<()> {
    decide::check_needs_pilot(&account)?;
    let capability = services.adapter(account.adapter.as_str())?.capability(capability)?;
    let (mission, turn) = receipt.await?;
    let mut receipt = present(services.query_content(|query| query.receipt(mission, turn)).await?)?;
    // Its result is hidden from the moment of the order, so it can no longer be judged.
    receipt.erased = services.log.is_erased(Subject::Mission(mission))?;
    let is_pilot = present(services.query(|query| query.mission(mission))?)?.pilot;
    let certified = decide::certificate(account.account, capability, receipt, is_pilot)?;
    let certify = || CertifyCapability(certified.clone(), asked.clone());
    let certify = async || ask(&turn::actor(services, &certified.account), certify()).await;
    services.journal.retrying(certify).await.map(drop)
}

/// A signed decision on what became of an unknown.
pub(crate) struct Settlement {
    pub account: Name,
    pub quarantine: Position,
    pub finding: Finding,
    pub note: Content,
    pub signed: Signed,
}

/// Lifts a quarantine. `signer` checks that the key may decide this, and gives the guard under which that holds.
pub(crate) async fn reconcile(
    services: &Rc<Services>,
    settlement: Settlement,
    signer: impl AsyncFn() -> Result<Guard>,
    asked: &Asked,
) -> Result<Position> {
    let Settlement { account, quarantine, finding, note, signed } = settlement;
    let log = services.log_id.get();
    check_signature(
        &signed,
        &Reconciliation {
            log,
            account: account.clone(),
            quarantine,
            finding,
            note: note.commitment(),
        },
    )?;
    let attempt = async || {
        let (signer, note, asked) = (signer().await?, note.clone(), asked.clone());
        ask(
            &turn::actor(services, &account),
            ReconcileAccount { quarantine, finding, note, signed, signer, asked },
        )
        .await
    };
    services.journal.retrying(attempt).await
}
