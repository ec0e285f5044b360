//! What a service that embeds the runtime uses: lanes, and actors of its own.

use std::time::{Duration, Instant};

use checkrein::api::Operator;
use checkrein::effect::{Effect, State};
use checkrein::host::{Decision, HostActor};
use checkrein::{Home, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::task::JoinSet;

use crate::Outcome;
use crate::daemon::memory_mb;
use crate::workload::{WARM_UP, median, millis, rounded};

const REMOTE_TAKES: Duration = Duration::from_millis(100);
const ROUNDS: usize = 5;
/// How many new ids are at work at once while a great many are being made.
const FILLERS: usize = 256;

#[derive(Serialize, Deserialize)]
struct Call {
    customer: usize,
}

/// Times `calls` signed calls, from the first proposal to the last receipt. `callers` of them are asked for at once.
pub fn lanes(calls: usize, lanes: usize, callers: usize) -> Outcome {
    let scratch = tempfile::tempdir()?;
    actix::System::new().block_on(async {
        let remote = async |_: Call, _| { tokio::time::sleep(REMOTE_TAKES).await; Ok(()) };
        let (effect, home) = (Effect::new("call", remote).lane(|it| it.customer.to_string()), Home::at(&scratch)?);
        let runtime = home.runtime()?.adapter(effect.clone()).start().await?;
        let guarded = effect.grant(&runtime, "benchmark", Duration::from_secs(3_600)).await?;
        let (key, mut times) = (home.operator_key()?, Vec::new());
        for round in 0..ROUNDS {
            let (began, mut running) = (Instant::now(), JoinSet::new());
            for caller in 0..callers {
                let (guarded, key) = (guarded.clone(), key.clone());
                running.spawn_local(async move {
                    for number in (caller..calls).step_by(callers) {
                        let call = Call { customer: number % lanes };
                        let attempt = guarded.call_approved(&format!("{round}-{number}"), &call, &key).await?;
                        if attempt.state != State::Done {
                            return Err(format!("a call went wrong: {attempt:?}").into());
                        }
                    }
                    Outcome::Ok(())
                });
            }
            running.join_all().await.into_iter().collect::<Outcome<()>>()?;
            times.push(began.elapsed());
        }
        runtime.shut_down().await?;
        let (ideal, took) = (REMOTE_TAKES * u32::try_from(calls.div_ceil(lanes))?, median(times.clone()));
        let rounds_ms = Vec::from_iter(times.into_iter().map(millis));
        let ratio = (100.0 * took.div_duration_f64(ideal)).round() / 100.0;
        Ok(json!({"ideal_ms": millis(ideal), "took_ms": millis(took), "ratio": ratio, "rounds_ms": rounds_ms}))
    })
}

#[derive(Default, Clone, Serialize, Deserialize)]
struct Counter {
    count: u64,
    last: String,
}

impl HostActor for Counter {
    const KIND: &'static str = "counter";
    type Command = String;
    type Event = String;

    fn decide(&self, _: &str, payload: String) -> Result<Decision<String>> {
        Ok(Decision::record([payload]))
    }

    fn apply(&mut self, payload: &String) {
        (self.count, self.last) = (self.count + 1, payload.clone());
    }
}

/// Has each of `clients` send commands one after another, to the ids that `next` gives it, and counts them all.
async fn drive(
    operator: &Operator,
    clients: usize,
    next: impl Fn(usize, usize) -> Option<String> + Clone + 'static,
) -> Outcome<usize> {
    let mut running = JoinSet::new();
    for client in 0..clients {
        let (operator, next) = (operator.clone(), next.clone());
        running.spawn_local(async move {
            let mut sent = 0;
            while let Some(id) = next(client, sent) {
                // The payload is as long as that of a no-op step.
                operator.actor::<Counter>(id).send("x".repeat(200)).await?;
                sent += 1;
            }
            Outcome::Ok(sent)
        });
    }
    running.join_all().await.into_iter().sum()
}

pub fn actors(ids: usize, window: Duration) -> Outcome {
    let scratch = tempfile::tempdir()?;
    actix::System::new().block_on(async {
        let runtime = Home::at(&scratch)?.runtime()?.actor::<Counter>().start().await?;
        let operator = runtime.operator("benchmark");
        let until = |end: Instant| {
            move |client: usize, _| (Instant::now() < end).then(|| client.to_string())
        };
        drive(&operator, 1, until(Instant::now() + WARM_UP)).await?;
        let began = Instant::now();
        let commands = drive(&operator, ids, until(began + window)).await?;
        let per_second = rounded(commands as f64 / began.elapsed().as_secs_f64());
        runtime.shut_down().await?;
        Ok(json!({"ids": ids, "commands_per_s": per_second}))
    })
}

pub fn idle_actors(ids: usize) -> Outcome {
    let scratch = tempfile::tempdir()?;
    actix::System::new().block_on(async {
        let runtime = Home::at(&scratch)?.runtime()?.actor::<Counter>().start().await?;
        let (operator, began) = (runtime.operator("benchmark"), Instant::now());
        let next = move |client, sent| {
            Some(client + sent * FILLERS).filter(|id| *id < ids).map(|id: usize| id.to_string())
        };
        let made = drive(&operator, FILLERS, next).await?;
        let (seconds, began) = (rounded(began.elapsed().as_secs_f64()), Instant::now());
        if operator.actor::<Counter>("0").state().await?.count != 1 {
            return Err("the first actor has lost its event".into());
        }
        let (load_ms, peak) = (millis(began.elapsed()), memory_mb(std::process::id(), "VmHWM")?);
        runtime.shut_down().await?;
        Ok(json!({"ids": made, "seconds": seconds, "peak_rss_mb": peak, "load_ms": load_ms}))
    })
}
