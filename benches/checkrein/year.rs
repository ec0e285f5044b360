//! A year of mixed work on a clock that is moved, with content kept for 30 days and history for 90.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use checkrein::Runtime;
use checkrein::adapters::NoopAdapter;
use checkrein::api::{
    ApprovePolicy, CheckTool, DraftPruning, EraseByAge, OpenResearch, Options, Propose, Prune,
    Report, Resume, Status, StopAll,
};
use checkrein::events::store::{Detail, SledStore, Source, Store};
use checkrein::events::{Clock, ManualClock, OperatorKey, SystemClock, Timestamp};
use checkrein::replay::{Archive, Joined, audit_store, prove, verify, write_archive_after};
use serde_json::{Value, json};

use crate::Outcome;
use crate::workload::{Lane, millis};

const DAY: Duration = Duration::from_secs(86_400);

/// `missions` of ten steps, every tenth with a key, as many tool calls, a research turn, a refusal and a stop-all.
async fn work_for_a_day(
    runtime: &Runtime,
    key: &OperatorKey,
    day: u32,
    missions: usize,
) -> Outcome<()> {
    let (operator, coder, lane) =
        (runtime.operator("benchmark"), runtime.agent("coder".parse()?), Lane::new(0)?);
    operator.call(lane.grant.clone()).await?;
    for number in 0..missions {
        let name = format!("{day}-{number}");
        let options = if number % 10 == 0 { Options::key(&name) } else { Options::default() };
        let reviewed = operator.call_with(lane.propose.clone(), options).await?;
        lane.check(
            &operator.call(reviewed.approve(key).ok_or("it cannot be approved")?.and_run()).await?,
        )?;
        let call = json!({"tool": "Bash", "kind": "shell", "command": "make", "paths": [], "cwd": "/p", "root": "/p", "arguments": {}});
        coder.call(CheckTool { call: serde_json::from_value(call)?, use_id: name }).await?;
    }
    let research =
        operator.call(OpenResearch { question: "Why?".into() }).await?.research.to_string();
    operator.call(Report { research, text: "Because.".into() }).await?;
    let ungranted: Propose = lane.propose;
    coder.call(ungranted).await.err().ok_or("an agent with no grant was not refused")?;
    operator.call(StopAll {}).await?;
    Ok(operator.call(Resume {}).await.map(drop)?)
}

pub fn bytes_in(folder: &Path) -> Outcome<u64> {
    folder.read_dir()?.map(|file| Ok(file?.metadata()?.len())).sum()
}

/// By the sixth month pruning has long begun, so no later size may be more than a tenth over that month's.
fn check_level(months: &[Value]) -> Outcome<()> {
    for part in ["log_kb", "rows_kb"] {
        let sizes = Vec::from_iter(months.iter().filter_map(|month| month[part].as_u64()));
        let (level, later) =
            sizes.get(5..).and_then(<[u64]>::split_first).ok_or("too few months")?;
        if later.iter().any(|size| size * 10 > level * 11) {
            return Err(
                format!("`{part}` does not level off. Every four weeks it was {sizes:?}").into()
            );
        }
    }
    Ok(())
}

pub fn run(missions: usize) -> Outcome {
    let (scratch, clock, key) =
        (tempfile::tempdir()?, ManualClock::at(SystemClock.now()), OperatorKey::generate());
    let (rows, mut months, mut archives) = (scratch.path().join("rows"), Vec::new(), Vec::new());
    let start = async || -> Outcome<(Runtime, Arc<SledStore>)> {
        let store = Arc::new(SledStore::open(scratch.path())?);
        let builder = Runtime::builder(store.clone()).projections(&rows).clock(clock.clone());
        Ok((builder.adapter(NoopAdapter).start().await?, store))
    };
    let ago = |days: i64| Timestamp(clock.now().0 - days * DAY.as_millis() as i64);
    actix::System::new().block_on(async {
        let (mut runtime, mut store) = start().await?;
        let log = runtime.operator("benchmark").call(Status {}).await?.log;
        runtime.operator("benchmark").call(Lane::new(0)?.enroll).await?;
        let policy = ApprovePolicy::sign(&key, log, "coder".parse()?, json!({"default": "allow"}), None);
        runtime.operator("benchmark").call(policy).await?;
        let (mut proof, mut archived, mut pruning) = (None, 0, Duration::ZERO);
        for day in 1..=364 {
            work_for_a_day(&runtime, &key, day, missions).await?;
            clock.advance(DAY);
            if day % 7 != 0 {
                continue;
            }
            let operator = runtime.operator("benchmark");
            if proof.is_none() {
                let mission = operator.call(checkrein::api::ListMissions::default()).await?.items[0].mission;
                proof = Some(prove(&*store, mission, 1, &key, clock.now(), |_| {})?.to_json());
            }
            archives.push(scratch.path().join(format!("{day}.archive")));
            let file = File::create(&archives[archives.len() - 1])?;
            archived = write_archive_after(&*store, archived, Detail::WithContent, file, |_| {})?.head.position;
            operator.call(EraseByAge::new(ago(30))).await?;
            let began = Instant::now();
            if let Some(statement) = operator.call(DraftPruning::new(ago(90))).await?.statement {
                operator.call(Prune::new(statement, key.sign(&statement))).await?;
                pruning = began.elapsed();
            }
            if day % 28 == 0 {
                let memory = crate::daemon::memory_mb(std::process::id(), "VmRSS")?;
                runtime.shut_down().await?;
                store.close()?;
                let (log_bytes, began) = (bytes_in(&scratch.path().join("log"))?, Instant::now());
                (runtime, store) = start().await?;
                months.push(json!({
                    "day": day, "restart_ms": millis(began.elapsed()), "log_kb": log_bytes / 1_000,
                    "rows_kb": rows.metadata()?.len() / 1_000, "rss_mb": memory, "prune_ms": millis(pruning),
                }));
            }
        }
        runtime.shut_down().await?;
        let (pruned, stored) = (audit_store(&*store, |_| {})?, store.usage().bytes);
        store.close()?;
        let archives = archives.iter().map(|it| Archive::open(it, |_| {})).collect::<Result<_, _>>()?;
        let live: Box<dyn Source> = Box::new(SledStore::open(scratch.path())?);
        let whole = audit_store(&Joined::new(archives, Some(live))?, |_| {})?;
        if !pruned.ok || !whole.ok || !proof.is_some_and(|it| verify(it.as_bytes(), None).ok) {
            return Err(format!("an audit or the first week's proof failed: {pruned:?} {whole:?}").into());
        }
        check_level(&months)?;
        Ok(json!({"events": whole.events, "events_left": pruned.events, "bytes_left": stored, "every_four_weeks": months}))
    })
}
