//! One calculation, from its durable beginning to its durable end.

use std::convert::Infallible;
use std::future::pending;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use checkrein_events::event::{
    Allowance, CalculationBegun, CalculationEnded, Cause, Cessation, Outcome, Stop,
};
use checkrein_events::research::{Answer, Calculated, Fault, Program};
use checkrein_events::{Code, Draft, Result, Stream, Timestamp};
use checkrein_sandbox::{LiveInputs, ReadRequest};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use serde_json::json;
use tokio::sync::mpsc;

use super::decide::Within;
use super::pool::Pool;
use super::read::read;
use super::record::CALCULATION_REPORT;
use super::{Calculate, ResearchState, decide};
use crate::append::{Append, Asked, Committed};
use crate::fence::dispatch_guard;
use crate::live::{Gate, Label, Live, StopState};
use crate::progress::{Progress, Watcher};
use crate::services::Services;

/// What a worker looks at between slices of its run. Dropping this sets it, so a lost calculation does not run on.
#[derive(Default)]
struct HaltFlag(Arc<AtomicBool>);

impl HaltFlag {
    fn set(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Drop for HaltFlag {
    fn drop(&mut self) {
        self.set();
    }
}

enum End {
    NeverRan,
    Ran(Calculated),
    WorkerPanicked,
    StillRunning,
}

type Begun = LocalBoxFuture<'static, Result<Committed>>;

pub(super) struct Calculation {
    number: u32,
    gate: Rc<Gate>,
    services: Rc<Services>,
    within: Within,
    program: Program,
    allowance: Allowance,
    asked: Asked,
    watcher: Option<Watcher>,
}

impl Calculation {
    /// Queues the record of its beginning, which pays for it.
    pub fn begin(
        services: &Rc<Services>,
        Calculate { within, program, asked, watcher }: Calculate,
    ) -> Result<(Self, Begun)> {
        let (state, mut append) = within.load(services, &asked)?;
        let (number, allowance) =
            (decide::next_calculation(&state, &asked.by)?, services.compute.allowance());
        let begun = asked.answer(CalculationBegun {
            research: within.research,
            calculation: number,
            allowance,
        });
        append.decisions.push(begun.with(services.seal(&program)));
        append.guards.push(dispatch_guard(services)?);
        let (begun, services) =
            (services.journal.append(append).boxed_local(), Rc::clone(services));
        Ok((
            Self {
                number,
                gate: services.live.open(Label::new(Live::Calculation(within.research, number))),
                services,
                within,
                program,
                allowance,
                asked: asked.unkeyed(),
                watcher,
            },
            begun,
        ))
    }

    /// Resolves to its number once its end is durable.
    pub async fn run(self, begun: Begun, pool: Rc<Pool>) -> Result<u32> {
        let research = self.within.research;
        match begun.await.and_then(Committed::unless_conflict) {
            // Only the log knows whether it began. If it did, it must not be left open.
            Err(error) if error.is(Code::ActorRestarted) => {
                self.services.journal.barrier().await;
                return self.record(End::NeverRan, None).await.and(Err(error));
            }
            begun => begun?,
        };
        self.watcher
            .iter()
            .for_each(|watcher| watcher.tell(Progress::CalculationBegan { research }));
        let end = self.work(&pool).await;
        self.record(end, self.gate.closed()).await?;
        self.gate.reach(StopState::Recorded);
        Ok(self.number)
    }

    async fn work(&self, pool: &Pool) -> End {
        let halt = HaltFlag::default();
        let place = tokio::select! {
            biased;
            () = self.gate.until_closed() => return End::NeverRan,
            place = pool.place() => place,
        };
        let (services, (questions, asked)) = (&self.services, mpsc::unbounded_channel());
        let inputs = LiveInputs {
            clock: Arc::clone(&services.clock),
            halted: Arc::clone(&halt.0),
            request_read: Box::new(move |request| drop(questions.send(request))),
        };
        let (engine, program, allowance) =
            (Arc::clone(&services.engine), self.program.clone(), self.allowance);
        let given_up = async {
            self.gate.until_closed().await;
            halt.set();
            tokio::time::sleep(services.limits.stop_patience).await;
        };
        tokio::select! {
            biased;
            ran = pool.run(place, move || engine.record(&program, allowance, inputs)) => ran.map_or(End::WorkerPanicked, End::Ran),
            () = given_up => End::StillRunning,
            never = self.answer(asked) => match never {},
        }
    }

    /// Makes the guest's reads, until a stop.
    async fn answer(&self, mut questions: mpsc::UnboundedReceiver<ReadRequest>) -> Infallible {
        let within = Within { research: self.within.research, single: None };
        let answering = async {
            while let Some((locator, reply)) = questions.recv().await {
                let _ = reply.send(
                    match read(&self.services, &within, &locator, Some(self.number), &self.asked)
                        .await
                    {
                        Ok((number, json)) => (Answer::Read(number), json),
                        Err(error) => {
                            let json = json!({ "error": error }).to_string();
                            (Answer::Refused(json.clone()), json)
                        }
                    },
                );
            }
        };
        tokio::select! {
            biased;
            () = self.gate.until_closed() => {}
            () = answering => {}
        }
        pending().await
    }

    async fn record(&self, end: End, stopped: Option<(Cause, Timestamp)>) -> Result<()> {
        let (services, research) = (&self.services, self.within.research);
        let (outcome, stop, calculated) = conclude(end, stopped, services.now());
        let ended =
            Draft::new(CalculationEnded { research, calculation: self.number, outcome, stop })
                .with(services.seal(&calculated));
        let drafts = Vec::from_iter([ended].into_iter().chain(self.within.closing(
            services,
            &self.asked.by,
            CALCULATION_REPORT,
        )));
        services
            .insist(Stream::Research(research), |state: &ResearchState| {
                Ok(Append::decisions(drafts.iter().filter(|_| state.calculating).cloned()))
            })
            .await
    }
}

fn conclude(
    end: End,
    stopped: Option<(Cause, Timestamp)>,
    now: Timestamp,
) -> (Outcome, Option<Stop>, Calculated) {
    let failed = |code: &str, message: &str| {
        let fault = Fault { code: code.into(), message: message.into(), line: None };
        Calculated { fault: Some(fault), ..Calculated::default() }
    };
    let stop = |cessation: fn(Timestamp) -> Cessation| {
        stopped.map(|(cause, began)| Stop { cause, began, cessation: cessation(now.max(began)) })
    };
    match end {
        End::NeverRan if stopped.is_none() => {
            (Outcome::Unknown, None, failed("lost", "a restart came before its result"))
        }
        End::NeverRan => (
            Outcome::Interrupted,
            stop(|_| Cessation::NothingSent),
            failed(Fault::STOPPED, "it was stopped before it had a worker"),
        ),
        End::Ran(ran)
            if stopped.is_some()
                && ran.fault.as_ref().is_some_and(|fault| fault.code == Fault::STOPPED) =>
        {
            (Outcome::Interrupted, stop(Cessation::Observed), ran)
        }
        End::Ran(ran) => {
            (if ran.value.is_some() { Outcome::Succeeded } else { Outcome::Failed }, None, ran)
        }
        End::WorkerPanicked => (
            Outcome::Failed,
            None,
            failed("worker_failed", "its worker failed, and has been replaced"),
        ),
        End::StillRunning => (
            Outcome::Unknown,
            stop(|_| Cessation::Unknown),
            failed(Fault::STOPPED, "its worker did not answer the stop"),
        ),
    }
}
