//! The one list of settings. It decides which names `config.toml` may have, and `checkrein help settings` prints it.

use std::time::Duration;

use bytesize::ByteSize;
use checkrein_events::format_duration;
use checkrein_events::store::Node;

use super::upkeep::CHECKPOINT_INTERVAL;
use super::{Config, SNAPSHOT_BYTES};

struct Setting {
    /// Its name, after that of its table if it is in one, as in `compute.heap`.
    path: &'static str,
    default: Option<String>,
    meaning: &'static str,
}

#[rustfmt::skip]
fn all() -> Vec<Setting> {
    let Config { limits, chromium, compute, .. } = Config::default();
    let (tasks, budget) = (&limits.tasks, &limits.tasks.budget);
    let time = |duration: Duration| Some(format_duration(duration));
    let count = |number: &dyn ToString| Some(number.to_string());
    let size = |bytes: u64| Some(match bytes % 1_024 {
        0 => ByteSize(bytes).display().iec().to_string().replace(".0", ""),
        _ => ByteSize(bytes).display().si().to_string().replace(".0", ""),
    });
    let rows = [
        ("stop_patience", time(limits.stop_patience), "How long a stop looks for evidence before it reports unknown."),
        ("connect_patience", time(limits.connect_patience), "How long `connect` waits for a login."),
        ("requests_at_once", count(&limits.requests_at_once), "More requests than this are told `busy`. Stops are never counted."),
        ("queue_per_account", count(&limits.queue_per_account), "The most missions that hold or wait for one account."),
        ("restarts_per_minute", count(&limits.restarts_per_minute), "One more restart of one actor, other than a browser's, halts the daemon."),
        ("log_quota", None, "The size of log, such as \"10 GiB\", at which new work is refused."),
        ("free_space", size(limits.free_space), "New work is refused when the disk has less, so that stops can be recorded."),
        ("snapshot_space", size(SNAPSHOT_BYTES), "The most that snapshots of projects take. The oldest are dropped first."),
        ("browser", None, "Chromium or Chrome, by absolute path or by name. Otherwise PATH is searched."),
        ("browser_patience", time(chromium.patience), "A browser that does not answer for this long has hung."),
        ("js_engine", None, "A copy of quickjs.wasm, for a machine that has no npm."),
        ("compute.heap", size(compute.heap_bytes), "The memory of one calculation, from 1 MiB to 1 GiB."),
        ("compute.time", time(compute.wall), "How long a calculation and its reads may take, up to 10m."),
        ("compute.output", size(compute.output_bytes), "The size of its value and its console together, up to 1 MiB."),
        ("compute.script", size(compute.script_bytes), "The size of a script, up to 1 MiB."),
        ("compute.module", size(compute.module_bytes), "The size of a WebAssembly module, up to 4 MiB."),
        ("compute.workers", count(&compute.workers), "The calculations that run at once, up to 256."),
        ("compute.queue", count(&compute.queue), "The calculations that may wait for a worker, up to 512."),
        ("compute.reads", count(&compute.reads), "The reads in one research turn, up to 64."),
        ("compute.calculations", count(&compute.calculations), "The calculations in one research turn, up to 32."),
        ("agent_socket", None, "The absolute path of a socket for agents under other Unix users."),
        ("agents", None, "A table of each agent on that socket and its Unix user, by name or number."),
        ("tasks.turns", count(&budget.turns), "A task's requests and answers that begin a turn, up to 32."),
        ("tasks.messages", count(&budget.messages), "A task's messages, rejected ones too but not progress, up to 64."),
        ("tasks.progress", count(&budget.progress), "A task's reports of progress, up to 256."),
        ("tasks.duration", time(Duration::from_millis(budget.duration_ms)), "How long a task may take, waiting for approvals included, up to 7d."),
        ("tasks.unfinished", count(&tasks.unfinished), "The tasks that are not over and have no result yet, up to 100."),
        ("tasks.retained", count(&tasks.retained), "The tasks that are not over, up to 10,000."),
        ("tasks.records", count(&tasks.records), "The messages in the tasks that are not over, up to 100,000."),
        ("store", None, "The PostgreSQL database that keeps the log. Otherwise the home does."),
        ("partition", None, "Which of that database's logs. Otherwise it is the home's, or `main`."),
        ("takeover_after", time(Node::new("").tenure), "How long a writer is silent before a standby takes over, from 1s to 1h."),
        ("listen", None, "The IP address and port on which to serve the network, over TLS."),
        ("url", None, "Where people reach that address, if not by this machine's name."),
        ("tls_certificate", None, "A file with a certificate chain. Otherwise the daemon makes its own."),
        ("tls_key", None, "The file with that certificate's TLS key."),
        ("notify.command", None, "A program and its arguments. It gets each notice on standard input."),
        ("notify.url", None, "A URL that gets each notice in a POST."),
        ("checkpoints.every", time(CHECKPOINT_INTERVAL), "How often to sign a checkpoint, if the log has grown."),
        ("checkpoints.command", None, "A program and its arguments. It gets each checkpoint on standard input."),
        ("retention.content", None, "The age at which the content of finished work is erased."),
        ("retention.history", None, "The age at which history is pruned."),
        ("retention.archives", None, "An absolute directory that gets an archive before either happens."),
    ];
    rows.map(|(path, default, meaning)| Setting { path, default, meaning }).into()
}

/// The names that are allowed in `table`, or at the top of the file if that is empty.
pub(super) fn names_in(table: &str) -> Vec<&'static str> {
    let name = |setting: &Setting| match (setting.path.split_once('.'), table) {
        (None, "") => Some(setting.path),
        (Some((outer, _)), "") => Some(outer),
        (Some((outer, inner)), _) if outer == table => Some(inner),
        _ => None,
    };
    let mut names: Vec<&str> = all().iter().filter_map(name).collect();
    names.dedup();
    names
}

/// Every setting with its default and its meaning, for a person to read.
pub(crate) fn described() -> String {
    let entry = |Setting { path, default, meaning }: Setting| match default {
        Some(default) => format!("\n\n{path} (default: {default})\n    {meaning}"),
        None => format!("\n\n{path}\n    {meaning}"),
    };
    let opening = "The daemon reads config.toml in the home when it starts. Write durations and\n\
        sizes in quotes. A name with a dot is in a table, as `heap` is in [compute].";
    std::iter::once(opening.to_owned()).chain(all().into_iter().map(entry)).collect()
}
