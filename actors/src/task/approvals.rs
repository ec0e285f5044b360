//! Recording what owners decide. The signature says who decided, and the connection only what they may see.

use std::rc::Rc;
use std::sync::Arc;

use checkrein_events::event::{CONFINED, MessageDecided, Stage, TaskAccepted};
use checkrein_events::{
    Approval, Code, Error, Hash, Position, Result, Signed, TaskAcceptance, TaskDecision,
};
use checkrein_projections::task::Message;

use super::gather::{Gathered, as_task, gather};
use super::rights::check_may_settle;
use crate::account::{self, Settlement};
use crate::append::{Append, Asked, conflict};
use crate::cancellation::{self, CheckNotStopped};
use crate::directory::ask;
use crate::errors::present;
use crate::grant::{check_signature, own_grant};
use crate::mission::{self, ApproveMission, ReviewMission, approval_for, check_approval};
use crate::services::Services;
use crate::turn::{self, AdmitMission};

/// An owner's signed decision on one stage of the message that has `digest`.
#[derive(Clone, Copy)]
pub(crate) struct OwnersDecision {
    pub digest: Hash,
    pub stage: Stage,
    pub approved: bool,
    pub signed: Signed,
    pub mission: Option<(Approval, Signed)>,
}

impl OwnersDecision {
    /// An approval of execution, and no other decision, also approves the mission of the turn that `message` begins.
    fn check_mission(&self, message: &Message) -> Result<()> {
        let signs_mission =
            self.approved && self.stage == Stage::Execution && message.header.mission.is_some();
        let own = |(approval, signed): &(Approval, Signed)| {
            signed.key == self.signed.key && signed.covers(approval)
        };
        if self.mission.as_ref().map(own) == signs_mission.then_some(true) {
            return Ok(());
        }
        let message = "an approval of execution, and no other decision, carries its owner's approval of the mission";
        Err(Error::refused("bad_approval", message, "Sign it again."))
    }
}

/// A refusal of a turn's mission, with a way on that an owner has, and with no word of other work.
fn for_owners(error: Error) -> Error {
    if error.is(Code::MissionStopped) {
        error.with_hint("Reject the message. Its sender can then send another.")
    } else if error.is(Code::Quarantined) {
        Code::Quarantined.error(
            "the worker is quarantined by other work",
            "Approve this again once its owner or an operator has settled that.",
        )
    } else {
        error
    }
}

pub(crate) async fn decide_message(
    services: &Rc<Services>,
    task: Position,
    decision: OwnersDecision,
    asked: &Asked,
) -> Result<()> {
    let OwnersDecision { digest, stage, approved, signed, mission } = decision;
    check_signature(
        &signed,
        &TaskDecision { log: services.log_id.get(), message: digest, stage, approved },
    )?;
    let attempt = async || {
        let gathered = gather(services, task)?;
        let message =
            gathered.task.messages.iter().find(|message| message.hash == digest).ok_or_else(
                || {
                    let id = &gathered.task.terms.id;
                    let hint = format!("Read it with `checkrein task show {id}`.");
                    Error::refused(
                        "digest_mismatch",
                        format!("task {id} has no message with that digest"),
                        hint,
                    )
                },
            )?;
        gathered.situation(services).check_decision(message, stage, signed.key)?;
        decision.check_mission(message)?;
        let decided = asked.aside(MessageDecided {
            task,
            message: message.position,
            stage,
            approved,
            signed,
            mission,
        });
        let decided = Append {
            before: Some(gathered.lapses_at()),
            ..Append::guarded(decided, gathered.guards.clone())
        };
        match message.header.mission.filter(|_| approved) {
            Some(_) => approve_turn(services, &gathered, message, mission, decided).await,
            None => services.journal.commit(decided).await.map(drop),
        }
    };
    services.journal.retrying(attempt).await
}

/// Records an approval of a new turn. The last one approves the turn's mission in the same commit.
async fn approve_turn(
    services: &Rc<Services>,
    gathered: &Gathered,
    message: &Message,
    release: Option<(Approval, Signed)>,
    decided: Append,
) -> Result<()> {
    let mission = present(message.header.mission)?;
    let proposal = ask(&mission::actor(services), ReviewMission(mission)).await;
    let proposal = proposal.map_err(for_owners)?.ok_or_else(conflict)?;
    let mut grant = own_grant(&proposal.terms);
    // The requester's grant is the one on the worker's account, so it says whether the worker runs in a cell.
    let requesters =
        present(services.query(|query| query.grant(gathered.task.terms.requester.grant))?)?;
    grant.capabilities.extend(requesters.capabilities.into_iter().filter(|it| *it == *CONFINED));
    let grant = Arc::new(grant);
    if let Some((approval, _)) = &release {
        check_approval(
            mission,
            approval,
            &approval_for(services.log_id.get(), &proposal, &grant),
            services.now(),
        )?;
    }
    let Some((approval, signed)) =
        release.or(message.release).filter(|_| message.awaited().len() == 1)
    else {
        return services.journal.commit(decided).await.map(drop);
    };
    // A turn that could not start now would only use up the budget.
    services.check_room()?;
    ask(&cancellation::actor(services), CheckNotStopped(mission)).await?;
    let admit = AdmitMission(Arc::clone(&proposal.terms), None);
    ask(&turn::actor(services, &proposal.terms.account), admit).await.map_err(for_owners)?;
    let (Append { guards, decisions: after, before, .. }, asked) =
        (decided, as_task(gathered.task.position));
    ask(
        &mission::actor(services),
        ApproveMission {
            mission,
            approval,
            signed,
            manner: None,
            grant,
            guards,
            after,
            before,
            asked,
        },
    )
    .await
}

pub(crate) async fn accept(
    services: &Services,
    task: Position,
    signed: Signed,
    asked: &Asked,
) -> Result<()> {
    let attempt = async || {
        let gathered = gather(services, task)?;
        let situation = gathered.situation(services);
        let result = situation.check_acceptance(signed.key)?;
        check_signature(
            &signed,
            &TaskAcceptance { log: services.log_id.get(), result: result.hash },
        )?;
        let accepted = asked.aside(TaskAccepted { task, result: result.position, signed });
        let accepted = Append::guarded(accepted, gathered.guards.clone());
        services.journal.commit(Append { before: Some(gathered.grants_end), ..accepted }).await
    };
    services.journal.retrying(attempt).await.map(drop)
}

/// Lifts the quarantine that an uncertain turn of `task` left, on the word of the worker's owner.
pub(crate) async fn settle(
    services: &Rc<Services>,
    task: Position,
    settlement: Settlement,
    asked: &Asked,
) -> Result<()> {
    let (key, about) = (settlement.signed.key, (settlement.account.clone(), settlement.quarantine));
    let signer = async || {
        let Gathered { task, quarantine, guards, .. } = gather(services, task)?;
        let (id, worker) = (&task.terms.id, &task.terms.worker);
        check_may_settle(key, worker, services.query(|query| Ok(query.still_binds(worker)))?)?;
        if quarantine.map(|it| (it.account, it.position)).as_ref() != Some(&about) {
            let hint = format!("See `checkrein task show {id}`.");
            return Err(Error::refused(
                "not_uncertain",
                format!("task {id} has no such turn to settle"),
                hint,
            ));
        }
        present(guards.into_iter().next())
    };
    // This comes before any other check, so that nobody else learns anything from a refusal.
    signer().await?;
    account::reconcile(services, settlement, signer, asked).await.map(drop)
}
