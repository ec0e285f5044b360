//! The library, as a service that embeds it would use it.

#[expect(dead_code, reason = "it only has to compile")]
#[expect(clippy::duplicate_mod, reason = "the tutorial's service is the example's")]
#[path = "../../../examples/refunds/alone.rs"]
mod alone;
mod conformance;
mod effects;
mod host;
mod listening;
mod panics;
mod projections;
#[expect(dead_code, reason = "its `main` is the example's")]
#[path = "../../../examples/refunds/main.rs"]
mod refunds;
mod service;
mod subscriptions;

use std::sync::Arc;
use std::time::Duration;

use checkrein::adapters::NoopAdapter;
use checkrein::api::{Enroll, IssueGrant, Operator, Propose, Status};
use checkrein::events::{Name, OperatorKey, Position};
use checkrein::testing::MemoryStore;
use checkrein::view::MissionView;
use checkrein::{Builder, Result, Runtime};
use serde_json::{Value, json};

const HOUR: Duration = Duration::from_secs(3_600);

/// Runs `story` in an actix system of its own, and fails it if it hangs.
fn in_system<T>(story: impl Future<Output = T>) -> T {
    let bounded = async { tokio::time::timeout(HOUR / 20, story).await.expect("it hung") };
    actix::System::new().block_on(bounded)
}

fn on(store: &MemoryStore) -> Builder {
    Runtime::builder(Arc::new(store.clone())).adapter(NoopAdapter)
}

fn desk() -> Name {
    Name::literal("desk")
}

/// Starts a runtime, with `desk` enrolled on the noop adapter and granted.
async fn with_desk(builder: Builder) -> (Runtime, Operator) {
    let runtime = builder.start().await.unwrap();
    let operator = runtime.operator("host");
    operator.call(Enroll::new(desk(), "noop", &[])).await.unwrap();
    operator.call(IssueGrant::new(desk(), &["echo", "wait"], HOUR)).await.unwrap();
    (runtime, operator)
}

fn key() -> OperatorKey {
    OperatorKey::from_secret(&[7; 32])
}

async fn run(operator: &Operator, mission: Value) -> Result<MissionView> {
    let reviewed = operator.call(Propose::new(mission)).await?;
    operator.call(reviewed.approve(&key()).unwrap().and_run()).await
}

/// Runs a mission of `steps` echoes on `desk`, which adds more than twice as many events.
async fn echo(operator: &Operator, steps: usize) -> MissionView {
    let steps = vec![json!({ "action": "echo" }); steps];
    run(operator, json!({ "account": "desk", "steps": steps })).await.unwrap()
}

async fn head(operator: &Operator) -> Position {
    operator.call(Status {}).await.unwrap().head.position
}
