//! Checkrein's benchmarks. `benches/run` says how to call them.

mod cell;
mod commands;
mod compute;
mod console;
mod daemon;
mod embedded;
mod gateway;
mod history;
mod hook;
mod season;
mod service;
mod short_ids;
mod stop_all;
mod takeover;
mod tasks;
mod workload;
mod year;

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Duration;

use daemon::Daemon;
use serde_json::Value;
use workload::Until;

/// As in the binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Outcome<T = Value> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// The `checkrein` to measure. Naming another lets one driver compare two builds.
fn binary() -> OsString {
    std::env::var_os("BENCH_BINARY").unwrap_or_else(|| env!("CARGO_BIN_EXE_checkrein").into())
}

fn missions(lanes: usize, window: Duration) -> Outcome {
    let scratch = tempfile::tempdir()?;
    let daemon = Daemon::start(scratch.path())?;
    daemon.drive(1, Until::Elapsed(workload::WARM_UP))?;
    let measured = daemon.drive(lanes, Until::Elapsed(window))?;
    Ok(measured.report("checkrein", lanes, daemon.memory_mb("VmRSS")?))
}

fn run(words: &[&str]) -> Outcome {
    let seconds = |text: &str| Outcome::Ok(Duration::try_from_secs_f64(text.parse()?)?);
    match words {
        ["missions", lanes, window] => missions(lanes.parse()?, seconds(window)?),
        ["commands", lanes, window] => commands::missions(lanes.parse()?, seconds(window)?),
        ["spawns", lanes, window] => commands::spawns(lanes.parse()?, seconds(window)?),
        ["exec"] => commands::exec(),
        ["embedded", lanes, window] => embedded::run(lanes.parse()?, seconds(window)?),
        ["lanes", calls, lanes, callers] => {
            service::lanes(calls.parse()?, lanes.parse()?, callers.parse()?)
        }
        ["actors", ids, window] => service::actors(ids.parse()?, seconds(window)?),
        ["idle-actors", ids] => service::idle_actors(ids.parse()?),
        ["history", events] => history::run(events.parse()?),
        ["year", missions] => year::run(missions.parse()?),
        ["stop-all", missions] => stop_all::run(missions.parse()?),
        ["short-ids", missions] => short_ids::run(missions.parse()?),
        ["tasks", tasks] => tasks::run(tasks.parse()?),
        ["takeover", after] => takeover::run(after),
        ["cell"] => cell::run(),
        ["compute"] => compute::run(),
        ["console"] => console::run(100_000),
        ["console", receipts] => console::run(receipts.parse()?),
        ["hook"] => hook::run(),
        ["gateway"] => gateway::run(),
        ["tools"] => gateway::serve_tools(),
        ["season", rounds] => season::run(rounds.parse()?),
        _ => Err("usage: benches/run missions|commands|spawns|embedded|actors CONCURRENCY SECONDS | lanes CALLS LANES CALLERS | idle-actors IDS | history EVENTS | year MISSIONS_A_DAY | stop-all MISSIONS | short-ids MISSIONS | tasks TASKS | season ROUNDS | console [RECEIPTS] | exec | compute | hook | gateway | cell | takeover DURATION".into()),
    }
}

fn main() -> ExitCode {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    match run(&words.iter().map(String::as_str).collect::<Vec<_>>()) {
        Ok(report) => {
            println!("{report}");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("{error}");
            ExitCode::from(2)
        }
    }
}
