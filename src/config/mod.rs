//! The settings in a home's `config.toml`.

mod settings;
mod team;
mod upkeep;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use checkrein_actors::{Chromium, ComputeSetup, Limits, TaskLimits};
use checkrein_adapters::Fields;
use checkrein_events::store::Database;
use checkrein_events::{Error, Name, Result, parse_duration, visible};
use serde_json::{Map, Value};
pub(crate) use settings::described;
use settings::names_in;
pub(crate) use team::{NetworkSettings, Receiver};
pub(crate) use upkeep::{Checkpoints, Retention};

use crate::Home;
use crate::document::Document;

/// The most bytes that snapshots take, unless `snapshot_space` is set.
pub(crate) const SNAPSHOT_BYTES: u64 = 4 << 30;
const TASK_DURATION_MAX: Duration = Duration::from_secs(7 * 24 * 3_600);
const COUNT_MAX: u64 = 1_000_000;

#[derive(Default)]
pub(crate) struct Config {
    pub limits: Limits,
    pub chromium: Chromium,
    pub compute: ComputeSetup,
    /// A socket for agents that run as other Unix users.
    pub agent_socket: Option<PathBuf>,
    /// The Unix user of each agent that may use it.
    pub agents: BTreeMap<Name, String>,
    pub store: StoreSettings,
    pub network: NetworkSettings,
    pub notify: Vec<Receiver>,
    pub checkpoints: Option<Checkpoints>,
    pub retention: Retention,
    /// The most bytes that snapshots of projects may take, if not the usual.
    pub snapshot_space: Option<u64>,
}

/// Where the log is kept, if not in the home.
#[derive(Default)]
pub(crate) struct StoreSettings {
    pub database: Option<Database>,
    pub partition: Option<Name>,
    pub takeover_after: Option<Duration>,
}

pub(crate) fn read(home: &Home) -> Result<Config> {
    let path = home.path().join("config.toml");
    if !path.exists() {
        return Ok(Config::default());
    }
    let document = Document::read(&path)?;
    let mut config = settings(&document.value).map_err(|error| document.locate(error))?;
    config.compute.js_engine = config.compute.js_engine.map(|file| home.path().join(file));
    Ok(config)
}

fn settings(config: &Value) -> Result<Config> {
    let Some(config) = config.as_object() else { return Ok(Config::default()) };
    let (table, Config { mut limits, mut chromium, mut compute, .. }) =
        (Table(Fields::new(config, &names_in(""))?), Config::default());
    limits.stop_patience = table.duration("stop_patience")?.unwrap_or(limits.stop_patience);
    limits.connect_patience =
        table.duration("connect_patience")?.unwrap_or(limits.connect_patience);
    limits.requests_at_once =
        table.count("requests_at_once", 1..=COUNT_MAX)?.unwrap_or(limits.requests_at_once);
    limits.queue_per_account =
        table.count("queue_per_account", 1..=COUNT_MAX)?.unwrap_or(limits.queue_per_account);
    limits.restarts_per_minute =
        table.count("restarts_per_minute", 1..=COUNT_MAX)?.unwrap_or(limits.restarts_per_minute);
    limits.log_quota = table.size("log_quota", 0..=u64::MAX)?;
    limits.free_space = table.size("free_space", 0..=u64::MAX)?.unwrap_or(limits.free_space);
    chromium.program = table.0.text("browser")?.map(Into::into);
    chromium.patience = table.duration("browser_patience")?.unwrap_or(chromium.patience);
    compute.js_engine = table.0.text("js_engine")?.map(Into::into);
    if let Some(given) = table.0.table("compute")? {
        compute_settings(given, &mut compute).map_err(|error| error.within("compute"))?;
    }
    if let Some(given) = table.0.table("tasks")? {
        task_settings(given, &mut limits.tasks).map_err(|error| error.within("tasks"))?;
    }
    let agent_socket = table.0.text("agent_socket")?.map(PathBuf::from);
    let agents = table
        .0
        .table("agents")?
        .map_or(Ok(BTreeMap::new()), agent_users)
        .map_err(|error| error.within("agents"))?;
    // The table may be empty, since owners use the socket too and need no entry.
    let has_table = table.0.value("agents").is_some();
    if agent_socket
        .as_ref()
        .map_or(!agents.is_empty(), |socket| !socket.is_absolute() || !has_table)
    {
        let hint = "Write agent_socket = \"/run/checkrein/agent.sock\", and then [agents] with lines such as coder = \"alice\".";
        let message = "an absolute `agent_socket` and a table of `agents` go together";
        return Err(Error::input("bad_setting", message, hint).within(if agent_socket.is_some() {
            "agent_socket"
        } else {
            "agents"
        }));
    }
    Ok(Config {
        limits,
        chromium,
        compute,
        agent_socket,
        agents,
        store: store_settings(&table)?,
        network: team::network(table.0)?,
        notify: table
            .0
            .table("notify")?
            .map_or(Ok(Vec::new()), team::receivers)
            .map_err(|error| error.within("notify"))?,
        checkpoints: table
            .0
            .table("checkpoints")?
            .map(upkeep::checkpoints)
            .transpose()
            .map_err(|error| error.within("checkpoints"))?,
        retention: table
            .0
            .table("retention")?
            .map_or(Ok(Retention::default()), upkeep::retention)
            .map_err(|error| error.within("retention"))?,
        snapshot_space: table.size("snapshot_space", 0..=u64::MAX)?,
    })
}

fn store_settings(table: &Table) -> Result<StoreSettings> {
    let database = table.0.text("store")?.map(Database::parse).transpose();
    let partition = table.0.text("partition")?.map(str::parse::<Name>).transpose();
    let takeover_after = table.duration("takeover_after")?;
    if takeover_after.is_some_and(|after| !(1..=3_600).contains(&after.as_secs())) {
        let error =
            Error::input("bad_setting", "it must be from 1s to 1h", "Correct it, or leave it out.");
        return Err(error.within("takeover_after"));
    }
    Ok(StoreSettings {
        database: database.map_err(|error| error.within("store"))?,
        partition: partition.map_err(|error| error.within("partition"))?,
        takeover_after,
    })
}

fn agent_users(given: &Map<String, Value>) -> Result<BTreeMap<Name, String>> {
    let entry = |(agent, user): (&String, &Value)| {
        let user = match user {
            Value::String(name) => name.clone(),
            Value::Number(uid) if uid.is_u64() => uid.to_string(),
            other => return Err(Fields::wrong_type(agent, "a Unix user's name or number", other)),
        };
        Ok((agent.parse().map_err(|error: Error| error.within(agent))?, user))
    };
    given.iter().map(entry).collect()
}

fn compute_settings(given: &Map<String, Value>, setup: &mut ComputeSetup) -> Result<()> {
    let (table, most) =
        (Table(Fields::new(given, &names_in("compute"))?), ComputeSetup::ALLOWANCE_MAX);
    setup.heap_bytes = table.size("heap", 1 << 20..=most.heap_bytes)?.unwrap_or(setup.heap_bytes);
    setup.output_bytes = table.size("output", 1..=most.output_bytes)?.unwrap_or(setup.output_bytes);
    setup.script_bytes = table.size("script", 1..=1 << 20)?.unwrap_or(setup.script_bytes);
    setup.module_bytes = table.size("module", 1..=4 << 20)?.unwrap_or(setup.module_bytes);
    setup.workers = table.count("workers", 1..=256)?.unwrap_or(setup.workers);
    setup.queue = table.count("queue", 0..=512)?.unwrap_or(setup.queue);
    setup.reads = table.count("reads", 0..=64)?.unwrap_or(setup.reads);
    setup.calculations = table.count("calculations", 0..=32)?.unwrap_or(setup.calculations);
    setup.wall = table.duration("time")?.unwrap_or(setup.wall);
    within("time", setup.wall.as_millis().try_into().unwrap_or(u64::MAX), 1..=most.wall_ms, " ms")
        .map(drop)
}

/// A task is shown whole and all are kept in memory, so each limit has a ceiling.
fn task_settings(given: &Map<String, Value>, limits: &mut TaskLimits) -> Result<()> {
    let (table, budget) = (Table(Fields::new(given, &names_in("tasks"))?), &mut limits.budget);
    budget.turns = table.count("turns", 1..=32)?.unwrap_or(budget.turns);
    budget.messages = table.count("messages", 1..=64)?.unwrap_or(budget.messages);
    budget.progress = table.count("progress", 1..=256)?.unwrap_or(budget.progress);
    if let Some(duration) = table.duration("duration")? {
        if !(Duration::from_millis(1)..=TASK_DURATION_MAX).contains(&duration) {
            let error = Error::input(
                "bad_setting",
                "it must be from 1ms to 7d",
                "Correct it, or leave it out.",
            );
            return Err(error.within("duration"));
        }
        budget.duration_ms = duration.as_millis() as u64;
    }
    limits.unfinished = table.count("unfinished", 1..=100)?.unwrap_or(limits.unfinished);
    limits.retained = table.count("retained", 1..=10_000)?.unwrap_or(limits.retained);
    limits.records = table.count("records", 1..=100_000)?.unwrap_or(limits.records);
    Ok(())
}

fn within(name: &str, number: u64, range: RangeInclusive<u64>, unit: &str) -> Result<u64> {
    let message = format!("it must be from {} to {}{unit}", range.start(), range.end());
    let outside =
        || Error::input("bad_setting", message, "Correct it, or leave it out.").within(name);
    range.contains(&number).then_some(number).ok_or_else(outside)
}

struct Table<'a>(Fields<'a>);

impl Table<'_> {
    fn duration(&self, name: &str) -> Result<Option<Duration>> {
        self.0.text(name)?.map(parse_duration).transpose().map_err(|error| error.within(name))
    }

    fn count<T: TryFrom<u64>>(&self, name: &str, range: RangeInclusive<u64>) -> Result<Option<T>> {
        let count = self.0.count(name)?.map(|count| within(name, count, range, "")).transpose()?;
        Ok(count.and_then(|count| count.try_into().ok()))
    }

    /// A number of bytes, or text such as `"10 GiB"`.
    fn size(&self, name: &str, range: RangeInclusive<u64>) -> Result<Option<u64>> {
        let Some(value) = self.0.value(name) else { return Ok(None) };
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let size = text.trim().parse::<bytesize::ByteSize>().map_err(|_| {
            let message = format!("`{:.64}` is not a size", visible(&text));
            Error::input("bad_setting", message, "Write it like \"500 MB\" or \"10 GiB\".")
                .within(name)
        })?;
        within(name, size.as_u64(), range, " bytes").map(Some)
    }
}
