//! The actor that owns proposals and their approval. It gives each mission its id.

use std::rc::Rc;
use std::sync::Arc;

use actix::{Actor, Context, Handler, Message, ResponseFuture};
use checkrein_events::content::Plan;
use checkrein_events::event::{
    FailureStepsNamed, GrantIssued, Manner, MissionApproved, MissionProposed, MissionRejected,
    MissionSigned, Screening, StepScreened,
};
use checkrein_events::{Approval, Hash, MissionId, Position, Result, Signed, Stream, Terms};

use super::decide;
use super::decide::approval_for;
use super::state::{Proposal, ReviewState};
use crate::append::{Append, Asked, Guard};
use crate::directory::{ActorName, Mailbox};
use crate::grant::Tally;
use crate::input::at_most;
use crate::limits::SIGNATURES_MAX;
use crate::log::{Folded, Loaded};
use crate::services::Services;
use crate::supervisor::{self, Child, supervised};

pub(crate) struct Mission {
    services: Rc<Services>,
    missions: Loaded<ReviewState>,
    /// The latest id given out, which may not be durable yet.
    last_id: Option<MissionId>,
}

impl Mission {
    fn new(services: Rc<Services>) -> Self {
        Self { services, missions: Loaded::default(), last_id: None }
    }

    fn describe(&self) -> serde_json::Value {
        serde_json::json!({"missions_loaded": self.missions.count(), "last_mission": self.last_id})
    }

    /// The mission's state, and whether it has a tombstone.
    fn load(&mut self, mission: MissionId) -> Result<(&Folded<ReviewState>, bool)> {
        let log = &self.services.log;
        let stopped = log.version(&Stream::Stop(mission))? > 0;
        Ok((self.missions.get(log, Stream::Mission(mission))?, stopped))
    }

    fn commit(&self, append: Result<Append>) -> ResponseFuture<Result<()>> {
        let committed = append.map(|append| self.services.journal.commit(append));
        Box::pin(async { committed?.await.map(drop) })
    }

    fn propose(&mut self, propose: ProposeMission) -> Result<(MissionId, Append)> {
        let ProposeMission { mut terms, plan, screenings, first_on_failure, asked, only_with } =
            propose;
        let last = self.services.log.read(|projections| Ok(projections.last_mission()))?;
        let mission =
            MissionId::after(last.max(self.last_id), self.services.now(), &*self.services.entropy);
        (terms.mission, self.last_id) = (mission, Some(mission));
        let plan = self.services.seal(&plan);
        let digest = terms.digest(plan.commitment());
        let account = terms.account.clone();
        let screened = |(turn, screening)| {
            let (account, mission, turn) = (account.clone(), Some(mission), Some(turn));
            asked.aside(StepScreened { account, mission, turn, screening })
        };
        let mut append =
            Append::facts([asked.answer(MissionProposed { terms, digest }).with(plan)]);
        append.facts.extend(
            first_on_failure.map(|first| asked.aside(FailureStepsNamed { mission, first })),
        );
        append.facts.extend(screenings.into_iter().map(screened));
        if let Some(mut whole) = only_with.map(|other| other(mission, digest)) {
            whole.decisions.splice(..0, append.facts);
            append = whole;
        }
        Ok((mission, append))
    }

    fn approve(&mut self, approve: ApproveMission) -> Result<Append> {
        let ApproveMission {
            mission,
            approval,
            signed,
            manner,
            grant,
            mut guards,
            after,
            before,
            asked,
        } = approve;
        let (log, now, roster) =
            (self.services.log_id.get(), self.services.now(), self.services.roster());
        let manner = manner.map(|manner| self.services.seal(&manner));
        let (folded, stopped) = self.load(mission)?;
        let Some(proposal) = decide::awaiting_approval(&folded.state, mission, stopped, now)?
        else {
            return Ok(Append::default());
        };
        decide::check_approval(mission, &approval, &approval_for(log, proposal, &grant), now)?;
        guards.extend(unchanged(mission, folded.version));
        let own_grant = proposal.terms.own_grant.then(|| asked.aside((*grant).clone()));
        let approved = match proposal.ballot(&grant, &approval, &roster).add(&signed.key)? {
            Tally::Repeated => return Ok(Append::default()),
            Tally::Short => {
                at_most(
                    "signatures on one mission",
                    proposal.signatures.len() + 1,
                    SIGNATURES_MAX,
                )?;
                asked.answer(MissionSigned { mission, approval, signed })
            }
            Tally::Complete => asked.answer(MissionApproved { mission, approval, signed }),
        };
        let decisions = after.into_iter().chain(own_grant).chain([approved.with(manner)]).collect();
        let before = Some(before.map_or(approval.expires, |it| it.min(approval.expires)));
        Ok(Append { decisions, guards, before, ..Append::default() })
    }

    fn reject(
        &mut self,
        RejectMission { mission, reason, asked }: RejectMission,
    ) -> Result<Append> {
        let reason = reason.map(|reason| self.services.seal(&reason));
        let (folded, stopped) = self.load(mission)?;
        if !decide::needs_rejection(&folded.state, mission, stopped)? {
            return Ok(Append::default());
        }
        let rejected = asked.answer(MissionRejected { mission }).with(reason);
        Ok(Append::guarded(rejected, unchanged(mission, folded.version)))
    }
}

/// Guards a decision on a proposal against another decision, and against a stop.
fn unchanged(mission: MissionId, version: Position) -> [Guard; 2] {
    [Guard(Stream::Mission(mission), version), Guard(Stream::Stop(mission), 0)]
}

impl Actor for Mission {
    type Context = Context<Self>;
}

supervised!(Mission, |old| Self::new(Rc::clone(&old.services)));

impl Child for Mission {}

pub(crate) fn actor(services: &Rc<Services>) -> Mailbox<Mission> {
    supervisor::child(services, ActorName::Mission, || Mission::new(Rc::clone(services)))
}

/// Records a proposal. The actor gives it its id, in place of the one in `terms`.
#[derive(Message)]
#[rtype(result = "Result<MissionId>")]
pub(crate) struct ProposeMission {
    pub terms: Terms,
    pub plan: Plan,
    /// The verdicts on an agent's steps, by turn.
    pub screenings: Vec<(u32, Screening)>,
    /// The number of its first step that is for a failure, if it has any.
    pub first_on_failure: Option<u32>,
    pub asked: Asked,
    /// Decisions, made from its id and its digest, that follow it in the same commit. If their guards fail, it is not recorded either.
    pub only_with: Option<Box<dyn FnOnce(MissionId, Hash) -> Append + Send>>,
}

impl Handler<ProposeMission> for Mission {
    type Result = ResponseFuture<Result<MissionId>>;

    fn handle(&mut self, propose: ProposeMission, _: &mut Context<Self>) -> Self::Result {
        let proposed = self.propose(propose);
        let proposed =
            proposed.map(|(mission, append)| (mission, self.services.journal.append(append)));
        Box::pin(async {
            let (mission, committed) = proposed?;
            committed.await?.unless_conflict().map(|_| mission)
        })
    }
}

/// Asks for a proposal that can still be approved. The answer is `None` if it already is.
#[derive(Message)]
#[rtype(result = "Result<Option<Proposal>>")]
pub(crate) struct ReviewMission(pub MissionId);

impl Handler<ReviewMission> for Mission {
    type Result = Result<Option<Proposal>>;

    fn handle(
        &mut self,
        ReviewMission(mission): ReviewMission,
        _: &mut Context<Self>,
    ) -> Self::Result {
        let now = self.services.now();
        let (folded, stopped) = self.load(mission)?;
        Ok(decide::awaiting_approval(&folded.state, mission, stopped, now)?.cloned())
    }
}

/// Records a signature, which is the approval if it completes the quorum. It has been checked, with its key
/// and its grant, and `guards` keep those checks true.
#[derive(Message)]
#[rtype(result = "Result<()>")]
pub(crate) struct ApproveMission {
    pub mission: MissionId,
    pub approval: Approval,
    pub signed: Signed,
    pub manner: Option<Manner>,
    pub grant: Arc<GrantIssued>,
    pub guards: Vec<Guard>,
    /// Decisions that come before it in the same commit.
    pub after: Vec<checkrein_events::Draft>,
    /// When those decisions lapse.
    pub before: Option<checkrein_events::Timestamp>,
    pub asked: Asked,
}

impl Handler<ApproveMission> for Mission {
    type Result = ResponseFuture<Result<()>>;

    fn handle(&mut self, approve: ApproveMission, _: &mut Context<Self>) -> Self::Result {
        let append = self.approve(approve);
        self.commit(append)
    }
}

#[derive(Message)]
#[rtype(result = "Result<()>")]
pub(crate) struct RejectMission {
    pub mission: MissionId,
    pub reason: Option<String>,
    pub asked: Asked,
}

impl Handler<RejectMission> for Mission {
    type Result = ResponseFuture<Result<()>>;

    fn handle(&mut self, reject: RejectMission, _: &mut Context<Self>) -> Self::Result {
        let append = self.reject(reject);
        self.commit(append)
    }
}

/// Checks that a mission has a live approval. The answer has the approval and its stream's version.
#[derive(Message)]
#[rtype(result = "Result<(Proposal, Approval, Position)>")]
pub(crate) struct CheckApproval(pub MissionId);

impl Handler<CheckApproval> for Mission {
    type Result = Result<(Proposal, Approval, Position)>;

    fn handle(
        &mut self,
        CheckApproval(mission): CheckApproval,
        _: &mut Context<Self>,
    ) -> Self::Result {
        let now = self.services.now();
        let (folded, _) = self.load(mission)?;
        let (proposal, approval) = decide::approved(&folded.state, mission, now)?;
        Ok((proposal.clone(), approval, folded.version))
    }
}
