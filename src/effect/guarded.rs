//! The requests that lead to one call of an effect.

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use checkrein_actors::Runtime;
use checkrein_actors::api::{
    Agent, AwaitDecision, Enroll, IssueGrant, Operator, Options, Propose, Review, Reviewed, Start,
    Wait,
};
use checkrein_events::{Code, Error, MissionId, Name, OperatorKey, Result};
use checkrein_projections::view::{MissionState, MissionView};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use tokio::sync::Semaphore;

use super::{Attempt, Effect};

/// In a burst, the first calls then go out while the later ones are still being proposed, and not all of them at the end.
const PROPOSALS_AT_ONCE: usize = 16;

pub(super) fn fields(arguments: &impl Serialize) -> Result<Map<String, Value>> {
    let refuse = |why: &dyn std::fmt::Display| {
        Error::input(
            "bad_arguments",
            format!("the arguments cannot be a step: {why}"),
            "Make them a struct with named fields.",
        )
    };
    match serde_json::to_value(arguments).map_err(|error| refuse(&error))? {
        Value::Object(fields) if fields.contains_key("action") => {
            Err(refuse(&"they have a field `action`"))
        }
        Value::Object(fields) => Ok(fields),
        _ => Err(refuse(&"they are not a JSON object")),
    }
}

/// The mission that calls the effect `name` once, for one of your actors to propose.
pub fn mission(name: &str, arguments: &impl Serialize) -> Result<Value> {
    let mut step = fields(arguments)?;
    step.insert("action".into(), name.into());
    Ok(json!({ "title": name, "account": name, "steps": [step] }))
}

/// The way to call an [`Effect`], with one agent's authority. It is cheap to clone and can be used from any thread.
#[derive(Debug)]
pub struct Guarded<A, R> {
    pub(super) account: Name,
    pub(super) name: Name,
    pub(super) agent: Agent,
    pub(super) operator: Operator,
    proposing: Arc<Semaphore>,
    types: PhantomData<fn(A) -> R>,
}

impl<A, R> Clone for Guarded<A, R> {
    fn clone(&self) -> Self {
        Self {
            account: self.account.clone(),
            name: self.name.clone(),
            agent: self.agent.clone(),
            operator: self.operator.clone(),
            proposing: Arc::clone(&self.proposing),
            types: PhantomData,
        }
    }
}

impl<A, R> Effect<A, R> {
    /// Enrols the effect's account, and lets `agent` propose calls of it for `lifetime`.
    ///
    /// The grant is issued only the first time. So a restart never undoes a revocation, and it is for an operator to renew it.
    pub async fn grant(
        &self,
        runtime: &Runtime,
        agent: &str,
        lifetime: Duration,
    ) -> Result<Guarded<A, R>> {
        let (account, agent): (Name, Name) = (self.name.parse()?, agent.parse()?);
        let operator = runtime.operator("service");
        operator.call(Enroll::new(account.clone(), self.name, &[])).await?;
        let grant = IssueGrant {
            agent: Some(agent.clone()),
            ..IssueGrant::new(account.clone(), &[self.name], lifetime)
        };
        match operator
            .call_with(grant, Options::key(format!("first grant of {account} to {agent}")))
            .await
        {
            // It was first issued with another lifetime.
            Err(error) if error.code == "key_conflict" => {}
            issued => drop(issued?),
        }
        Ok(Guarded {
            account,
            agent: runtime.agent(agent.clone()),
            name: agent,
            operator,
            proposing: Arc::new(Semaphore::new(PROPOSALS_AT_ONCE)),
            types: PhantomData,
        })
    }
}

impl<A: Serialize, R: DeserializeOwned> Guarded<A, R> {
    /// Asks for the one call that `key` names. If it is approved, it is made, and the answer comes when it is over.
    ///
    /// Otherwise the answer is `Waiting`. Asking again with the same key and arguments is always safe, and goes on from
    /// where the call stands. Other arguments under that key are refused.
    pub async fn call(&self, key: &str, arguments: &A) -> Result<Attempt<R>> {
        self.run(self.propose(key, arguments).await?.mission).await
    }

    /// Like [`call`](Self::call), but it first waits for an operator's decision, for up to 24 hours.
    pub async fn call_and_wait(&self, key: &str, arguments: &A) -> Result<Attempt<R>> {
        let mission = self.propose(key, arguments).await?.mission.mission;
        self.run(self.agent.call(AwaitDecision::new(mission.to_string())).await?).await
    }

    /// Like [`call`](Self::call), with the approval of `approver`, for a service that has asked a person itself.
    pub async fn call_approved(
        &self,
        key: &str,
        arguments: &A,
        approver: &OperatorKey,
    ) -> Result<Attempt<R>> {
        let reviewed = self.propose(key, arguments).await?;
        match (reviewed.approve(approver), reviewed.obstacle) {
            (Some(approve), _) => self.run(self.operator.call(approve).await?).await,
            (None, Some(obstacle)) if reviewed.mission.state == MissionState::Proposed => {
                Err(crate::hints::for_the_library(obstacle))
            }
            (None, _) => self.run(reviewed.mission).await,
        }
    }

    /// Like [`call`](Self::call), for a mission that has been proposed already, such as by one of your actors.
    pub async fn follow(&self, mission: MissionId) -> Result<Attempt<R>> {
        self.run(self.agent.call(Review { mission: mission.to_string() }).await?.mission).await
    }

    /// The agent's own handle, for other requests and for the actors that propose in its name.
    pub fn agent(&self) -> &Agent {
        &self.agent
    }

    async fn propose(&self, key: &str, arguments: &A) -> Result<Reviewed> {
        let mission = mission(self.account.as_str(), arguments)?;
        // One agent may call several effects about the same thing, such as an order.
        let key = if key.is_empty() { String::new() } else { format!("{}:{key}", self.account) };
        let _place = self.proposing.acquire().await;
        self.agent.call_with(Propose::new(mission), Options::key(key)).await
    }

    async fn run(&self, mission: MissionView) -> Result<Attempt<R>> {
        let wait = || self.agent.call(Wait { mission: mission.mission.to_string() });
        let ended = match mission.state {
            MissionState::Approved => match self.agent.call(Start::and_wait(mission.mission)).await
            {
                Err(error) if error.is(Code::MissionStopped) => wait().await?,
                started => started?,
            },
            MissionState::Running => wait().await?,
            _ => mission,
        };
        Ok(ended.into())
    }
}
