//! The peers' workloads: missions of ten steps that each return a 200-byte payload, or that each run a command.

use std::path::Path;
use std::time::{Duration, Instant};

use checkrein::api::{Enroll, IssueGrant, Propose};
use checkrein::events::Name;
use checkrein::view::{MissionState, MissionView};
use serde_json::{Value, json};

use crate::Outcome;

pub const STEPS: usize = 10;
pub const COMMAND: &str = "/bin/true";
const PAYLOAD_BYTES: usize = 200;
pub const WARM_UP: Duration = Duration::from_secs(2);
/// Proposal, approval, start, lease and end, and an intent and an outcome for each step.
pub const EVENTS_PER_MISSION: u64 = 5 + 2 * STEPS as u64;

/// One account, and what is run on it.
pub struct Lane {
    pub enroll: Enroll,
    pub grant: IssueGrant,
    pub propose: Propose,
    /// The result of each step.
    result: Value,
}

impl Lane {
    pub fn new(number: usize) -> Outcome<Self> {
        let account: Name = format!("lane-{number}").parse()?;
        let payload = Value::from("x".repeat(PAYLOAD_BYTES));
        let steps = vec![json!({"action": "echo", "payload": payload}); STEPS];
        Ok(Self {
            enroll: Enroll::new(account.clone(), "noop", &[]),
            propose: Propose::new(
                json!({"title": "Benchmark", "account": account, "deadline": "10m", "steps": steps}),
            ),
            grant: IssueGrant::new(account, &["echo", "wait"], Duration::from_secs(3_600)),
            result: payload,
        })
    }

    /// An account in `folder` whose missions have `steps` that each run `argv`.
    pub fn of_commands(number: usize, folder: &Path, argv: &[&str], steps: usize) -> Outcome<Self> {
        let account: Name = format!("commands-{number}").parse()?;
        let steps = vec![json!({"action": "exec", "argv": argv}); steps];
        Ok(Self {
            enroll: Enroll::new(account.clone(), "process", &[("dir", &folder.to_string_lossy())]),
            propose: Propose::new(
                json!({"title": "Benchmark", "account": account, "deadline": "10m", "steps": steps}),
            ),
            grant: IssueGrant::new(account, &["exec"], Duration::from_secs(3_600)),
            result: json!({"exit_code": 0, "signal": null}),
        })
    }

    pub fn check(&self, ended: &MissionView) -> Outcome<()> {
        let echoed =
            ended.receipts.iter().filter(|receipt| receipt.result.as_ref() == Some(&self.result));
        if ended.state != MissionState::Succeeded || echoed.count() != STEPS {
            return Err(format!("a mission went wrong: {ended:?}").into());
        }
        Ok(())
    }
}

/// When a lane starts no more missions.
#[derive(Clone, Copy)]
pub enum Until {
    Elapsed(Duration),
    Missions(usize),
}

impl Until {
    pub fn reached(self, began: Instant, missions: usize) -> bool {
        match self {
            Self::Elapsed(window) => missions > 0 && began.elapsed() >= window,
            Self::Missions(wanted) => missions >= wanted,
        }
    }
}

/// A closed loop's result. The clock stops when the last mission ends.
pub struct Measured {
    pub latencies: Vec<Duration>,
    pub elapsed: Duration,
}

pub fn median(mut durations: Vec<Duration>) -> Duration {
    durations.sort_unstable();
    durations[durations.len() / 2]
}

pub fn rounded(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}

pub fn millis(duration: Duration) -> f64 {
    (duration.as_secs_f64() * 1e5).round() / 100.0
}

impl Measured {
    pub fn steps_per_s(&self) -> f64 {
        rounded((self.latencies.len() * STEPS) as f64 / self.elapsed.as_secs_f64())
    }

    pub fn events_per_s(&self) -> f64 {
        (self.latencies.len() as f64 * EVENTS_PER_MISSION as f64 / self.elapsed.as_secs_f64())
            .round()
    }

    pub fn report(mut self, peer: &str, lanes: usize, rss_mb: u64) -> Value {
        self.latencies.sort_unstable();
        let percentile = |percent: usize| {
            let rank = (self.latencies.len() * percent).div_ceil(100).saturating_sub(1);
            self.latencies.get(rank).copied().map(millis)
        };
        json!({
            "peer": peer,
            "version": env!("CARGO_PKG_VERSION"),
            "concurrency": lanes,
            "steps_per_s": self.steps_per_s(),
            "p50_ms": percentile(50),
            "p99_ms": percentile(99),
            "rss_mb": rss_mb,
        })
    }
}
