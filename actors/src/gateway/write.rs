//! A write through a gateway: a mission of one step, which is sent only while its client waits for the answer.

use std::rc::Rc;
use std::time::Duration;

use checkrein_adapters::{Step, Traffic};
use checkrein_events::event::{AnswerDelivered, MissionRelayed};
use checkrein_events::{Draft, Error, Hash, MissionId, Name, Principal, Result, Stream, Subject};
use checkrein_projections::view::{AccountView, MissionState};
use serde_json::{Map, Value, json};

use super::{Launched, Relayed};
use crate::append::{Append, Asked};
use crate::contain::contained_now;
use crate::errors::no_such_mission;
use crate::input::{at_most, sorted_json};
use crate::limits::TITLE_BYTES_MAX;
use crate::live::Scope;
use crate::mission::{self, Attendance};
use crate::services::Services;
use crate::{session, work};

const WAIT_MAX: Duration = Duration::from_secs(3_600);
/// The hour in which a question can be answered, and another for the send.
const LIFETIME: &str = "2h";
/// Each write is compared with all of these.
const UNDELIVERED_MAX: usize = 256;

pub(crate) struct Write {
    pub(super) account: AccountView,
    pub(super) traffic: Traffic,
    pub(super) step: Map<String, Value>,
}

impl Write {
    /// It is the same for identical writes. It has no salt, so it must not be stored.
    pub fn name(&self) -> String {
        let parts = [self.account.account.as_str(), &sorted_json(&self.traffic.essence)];
        Hash::of("checkrein relayed write 1", &parts.map(str::as_bytes)).to_string()
    }

    /// The write that this one is a retry of.
    async fn earlier(&self, services: &Services, agent: &Name) -> Result<Option<MissionId>> {
        let AccountView { account, adapter, settings, .. } = &self.account;
        let adapter = &services.adapter(adapter.as_str())?.adapter;
        let undelivered = services.query(|query| Ok(query.undelivered(agent, account)))?;
        let (mut open, mut rejected) = (0, 0);
        for &mission in &undelivered {
            let state = mission::state(services, mission)?;
            // Rejecting writes must make room for more, so only the latest rejections are looked at.
            *if state == MissionState::Rejected { &mut rejected } else { &mut open } += 1;
            if state == MissionState::Rejected && rejected > UNDELIVERED_MAX {
                continue;
            }
            let steps = services.query_content(|query| query.steps_of(mission)).await?;
            let step = steps
                .into_iter()
                .next()
                .and_then(|it| Some(Step::new(it.action, it.arguments?, true)));
            let traffic = contained_now(|| adapter.traffic(account, settings, &step?))?;
            let Some(earlier) = traffic.filter(|it| it.essence == self.traffic.essence) else {
                continue;
            };
            let is_retry = match state {
                MissionState::Expired => false,
                MissionState::Proposed | MissionState::Approved | MissionState::Rejected => {
                    earlier.particulars == self.traffic.particulars
                }
                MissionState::Running => true,
                _ => {
                    !earlier.is_conditional
                        || services.query(|query| query.quarantine_by(mission))?.is_some()
                }
            };
            if is_retry {
                return Ok(Some(mission));
            }
        }
        at_most("writes that wait for a decision or for their client", open + 1, UNDELIVERED_MAX)
            .map(|()| None)
    }

    async fn propose(
        &self,
        services: &Rc<Services>,
        (agent, origin): Launched<'_>,
    ) -> Result<MissionId> {
        let (session, mask) = session::identify(services, agent, origin)?;
        let title = mask.text(self.traffic.title.clone());
        let title = &title[..title.floor_char_boundary(TITLE_BYTES_MAX)];
        let document = json!({"title": title, "account": self.account.account, "deadline": LIFETIME, "steps": [self.step]});
        let by = Principal::Agent(agent.clone());
        let asked = Asked::by(by.clone());
        let relayed = move |mission| {
            Append::decisions([Draft::new(MissionRelayed { mission, session }).by(by.clone())])
        };
        mission::propose_with(services, (&document, true), asked, relayed).await
    }

    /// `abandoned` resolves once the client has given up.
    pub async fn perform<Left: Future<Output = ()>>(
        self,
        services: &Rc<Services>,
        launched: Launched<'_>,
        wait: Duration,
        abandoned: impl Fn() -> Left,
    ) -> Result<Relayed> {
        let asked = Asked::by(Principal::Agent(launched.0.clone()));
        let mission = match self.earlier(services, launched.0).await? {
            Some(earlier) => take_over(services, launched, earlier).await.map(|()| earlier)?,
            None => self.propose(services, launched).await?,
        };
        let state = || mission::state(services, mission);
        let is_retry = !matches!(state()?, MissionState::Proposed | MissionState::Approved);
        let sending = async {
            if state()? == MissionState::Proposed {
                let decided = tokio::time::timeout(
                    wait.min(WAIT_MAX),
                    mission::until_decided(services, mission),
                );
                decided.await.ok().transpose()?;
            }
            if state()? == MissionState::Approved {
                let attendance = Attendance { is_gateway: true, ..Attendance::default() };
                mission::start(services, mission, &attendance, &asked).await?;
            }
            if state()? == MissionState::Rejected {
                // A rejection is told once. If it is lost on the way, the next identical write only asks again.
                note_delivery(services, launched.0, mission).await?;
            }
            mission::until_over(services, mission).await
        };
        tokio::select! {
            biased;
            () = abandoned() => {}
            view = sending => return Ok(Relayed::Write { mission: Box::new(view?), is_retry }),
        }
        // What has gone out is left to end, so that its outcome is known and a retry can be given it.
        if services.query(|query| query.last_intent(mission))?.is_none() {
            work::stop(services, Scope::Work(Subject::Mission(mission)), &asked, None).await?;
        }
        Err(Error::unknown("abandoned", "the caller went away", "Ask again."))
    }
}

/// Makes a write that an earlier session left unsent this one's, whose summary then has it.
async fn take_over(
    services: &Services,
    (agent, origin): Launched<'_>,
    mission: MissionId,
) -> Result<()> {
    let session = session::identify(services, agent, origin)?.0;
    let append = || {
        let is_unsent = matches!(
            mission::state(services, mission)?,
            MissionState::Proposed | MissionState::Approved
        );
        if !is_unsent
            || services
                .query(|query| query.relayed(mission))?
                .is_some_and(|it| it.session == session)
        {
            return Ok(Append::default());
        }
        let relayed =
            Draft::new(MissionRelayed { mission, session }).by(Principal::Agent(agent.clone()));
        let unmoved =
            [Stream::Mission(mission), Stream::Run(mission)].map(|it| services.log.guard(it));
        Ok(Append::guarded(relayed, unmoved.into_iter().collect::<Result<Vec<_>>>()?))
    };
    services.journal.insist(append).await
}

/// An unknown stays undelivered, so that every retry of it is held.
pub(crate) async fn note_delivery(
    services: &Services,
    agent: &Name,
    mission: MissionId,
) -> Result<()> {
    let account = services
        .query(|query| query.account_of(mission))?
        .ok_or_else(|| no_such_mission(mission))?;
    let is_open =
        services.query(|query| Ok(query.undelivered(agent, &account).contains(&mission)))?;
    let has_answer = matches!(
        mission::state(services, mission)?,
        MissionState::Succeeded
            | MissionState::Failed
            | MissionState::Stopped
            | MissionState::Rejected
    );
    if is_open && has_answer {
        let delivered = Draft::new(AnswerDelivered { mission }).by(Principal::Agent(agent.clone()));
        services.journal.commit(Append::facts([delivered])).await?;
    }
    Ok(())
}
