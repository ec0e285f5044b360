//! Makes a request as a careful client does: under a key, and again until it has an answer.

use std::pin::pin;
use std::rc::Rc;

use checkrein_actors::Runtime;
use checkrein_events::store::Source;
use checkrein_events::{OperatorKey, Result};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use tokio::time::sleep;

use super::faults::Fault;
use super::ledger::{Cover, Fact, Heard};
use super::nemesis;
use super::sim::Sim;
use crate::harness::*;

/// Far beyond any deadline, however the clock has jumped.
pub const PATIENCE: Duration = Duration::from_secs(600);

/// The errors that leave a request neither done nor refused.
const PASSING: [&str; 4] = ["actor_restarted", "conflict", "halted", "shutting_down"];

type Send<'a, T> = &'a dyn Fn(&Runtime, Options) -> LocalBoxFuture<'static, Result<T>>;

/// One request, with all its attempts.
pub struct Request<'a> {
    sim: &'a Rc<Sim>,
    pub key: String,
    cover: Option<Cover>,
}

impl Sim {
    pub fn request<'a>(self: &'a Rc<Self>) -> Request<'a> {
        self.keys_made.update(|made| made + 1);
        let key = format!("key-{}", self.keys_made.get());
        self.ledger.asked_at.borrow_mut().insert(key.clone(), self.disk.head().unwrap());
        Request { sim: self, key, cover: None }
    }

    /// Stops what `cover` names, as `agent` or else as the operator. It must not be refused.
    pub async fn stop(self: &Rc<Self>, cover: Cover, agent: Option<&str>) {
        let (request, by_id) = (self.request().stopping(cover), |mission| Stop { mission });
        let stopped = match cover {
            Cover::Mission(id) => request.by(agent, by_id(id.to_string())).await,
            Cover::Session(id) => request.by(agent, by_id(id.to_string())).await,
            Cover::Research(id) => request.by(agent, by_id(id.to_string())).await,
            Cover::Grant(id) => request.by_operator(Revoke { grant: id.to_string() }).await,
            Cover::All => request.by_operator(StopAll {}).await,
            Cover::Task(_) => unreachable!("a task is cancelled by its name"),
        };
        if let Err(error) = stopped {
            self.flaw("stopping always works", format!("{cover:?} gave {error:?}"));
        }
    }
}

impl Request<'_> {
    pub fn stopping(self, cover: Cover) -> Self {
        Self { cover: Some(cover), ..self }
    }

    pub async fn by_operator<C: Call<Reply: Heard> + Clone>(self, call: C) -> Result<C::Reply> {
        self.persist(C::NAME, &|runtime, options| {
            let (operator, call) = (runtime.operator("olive"), call.clone());
            async move { operator.call_with(call, options).await }.boxed_local()
        })
        .await
    }

    /// Makes it as `agent`, or else as the operator.
    pub async fn by<C>(self, agent: Option<&str>, call: C) -> Result<C::Reply>
    where
        C: AgentCall<Reply: Heard> + Clone,
    {
        let Some(agent) = agent else { return self.by_operator(call).await };
        self.persist(C::NAME, &|runtime, options| {
            let (agent, call) = (runtime.agent(name(agent)), call.clone());
            async move { agent.call_with(call, options).await }.boxed_local()
        })
        .await
    }

    pub async fn tell_wallet(self, id: &str, order: Order) -> Result<Handled<Wallet>> {
        self.persist("actor", &|runtime, options| {
            let (wallet, order) = (runtime.operator("olive").actor(id), order.clone());
            async move { wallet.send_with(order, options).await }.boxed_local()
        })
        .await
    }

    pub async fn by_owner<C>(self, key: &OperatorKey, call: C) -> Result<C::Reply>
    where
        C: OwnerCall<Reply: Heard> + Clone,
    {
        self.persist(C::NAME, &|runtime, options| {
            let (owner, call) = (runtime.operator("olive").as_owner(key.public()), call.clone());
            async move { owner.call_with(call, options).await }.boxed_local()
        })
        .await
    }

    async fn persist<T: Heard>(&self, call: &str, send: Send<'_, T>) -> Result<T> {
        let (sim, key) = (self.sim, &self.key);
        loop {
            let life = sim.process.when_up(|_| sim.process.life()).await;
            tracing::info!(call, key, "asking");
            nemesis::stir(sim);
            sim.unanswered.update(|count| count + 1);
            let answer = self.attempt(call, send).await;
            sim.unanswered.update(|count| count - 1);
            let error = answer.as_ref().map(|answer| answer.as_ref().err().map(|it| &it.code));
            tracing::info!(call, key, ?error, "answered");
            match answer {
                Some(Ok(reply)) => {
                    reply.note(sim, key, self.cover);
                    if !sim.strikes(Fault::RepeatedRequest) {
                        return Ok(reply);
                    }
                }

                Some(Err(error)) if error.code == "halted" => sim.process.outlive(life).await,
                Some(Err(error)) if PASSING.contains(&&*error.code) => sleep(SECOND / 50).await,
                Some(Err(error)) => return Err(error),
                None => {}
            }
            sim.ledger.repeated.borrow_mut().insert(key.clone());
            sim.dice.dawdle(32).await;
        }
    }

    /// It has no answer if the process dies or the caller goes away first.
    async fn attempt<T>(&self, call: &str, send: Send<'_, T>) -> Option<Result<T>> {
        let (sim, key, life) = (self.sim, &self.key, self.sim.process.life());
        let (mut options, mut watching) = watched();
        options.key = Some(key.clone());
        let mut answer = sim.process.if_up(|runtime| send(runtime, options))?;
        if self.cover.is_some() {
            sim.stop_asked.notify_waiters();
        }
        let mut gone = pin!(async {
            if sim.strikes(Fault::CallerLeaves) {
                return sim.dice.dawdle(16).await;
            }
            sleep(PATIENCE).await;
            sim.flaw("every request is answered", format!("`{call}` under {key} was not"));
        });
        loop {
            tokio::select! {
                biased;
                () = sim.process.outlive(life) => return None,
                Some(progress) = watching.next() => match (progress, self.cover) {
                    (Progress::Fenced { .. }, Some(cover)) => sim.fenced(cover, key, true),
                    (Progress::TurnBegan { receipt, .. }, _) => sim.told(Fact::Intended(receipt)),
                    (Progress::CalculationBegan { research }, _) => {
                        sim.told(Fact::CalculationBegan(research));
                    }
                    _ => {}
                },
                answer = &mut answer => return Some(answer),
                () = &mut gone => return None,
            }
        }
    }
}
