//! The commands that reach across a shared store's partitions, through the database.

use std::time::Duration;

use checkrein_actors::Unanswered;
use checkrein_actors::api::{Role, Status, StopAll, Stopped};
use checkrein_events::store::StopAnswer;
use checkrein_events::{Code, Error, Name, Result};
use checkrein_projections::view::StopView;
use serde::Serialize;
use serde_json::json;

use super::args::RequestKeyFlag;
use super::invocation::Invocation;
use super::stop_without_daemon::KEPT_BY_NODE;
use super::store::no_store;
use super::{Exit, stop_without_daemon, stops};
use crate::render;
use crate::{Client, Home, Partition};

pub(super) const PROBE_PATIENCE: Duration = Duration::from_secs(2);

fn store(invocation: &Invocation, what: &str) -> Result<Partition> {
    invocation.check_operator(what)?;
    invocation.partition().cloned().ok_or_else(|| no_store(&format!("`{what}`")))
}

pub(super) fn list(invocation: &Invocation) -> Result<Exit> {
    let partitions = store(invocation, "partitions")?.database.partitions()?;
    invocation.screen.show(&partitions, || render::list(&partitions));
    Ok(Exit::Done)
}

/// What came of a stop-all in one partition.
#[derive(Serialize)]
struct PartitionStop {
    partition: Name,
    reached: bool,
    /// Why it was not reached.
    reason: Option<String>,
    /// Whether the database may lack the stop, so that no writer would ever obey it.
    #[serde(skip)]
    is_unrecorded: bool,
    #[serde(flatten)]
    stopped: Option<Stopped>,
}

impl PartitionStop {
    fn new(partition: Name, stopped: Result<Stopped, String>) -> Self {
        let reason = stopped.as_ref().err().cloned();
        Self {
            partition,
            reached: stopped.is_ok(),
            reason,
            is_unrecorded: false,
            stopped: stopped.ok(),
        }
    }
}

fn heard(answer: StopAnswer) -> Result<Stopped, String> {
    let waits = "The stop waits, and is obeyed before the partition takes any more work.";
    match answer {
        StopAnswer::Answered(answer) => serde_json::from_str(&answer)
            .map_err(|error| format!("Its writer's answer cannot be read: {error}.")),
        StopAnswer::Waiting { writer: None } => Err(format!("No node writes it. {waits}")),
        StopAnswer::Waiting { writer: Some(writer) } => Err(format!(
            "Its writer {writer} did not answer, so its work may still be running. {waits}"
        )),
        StopAnswer::Failed(error) => Err(format!("The stop may not be recorded: {error}.")),
    }
}

fn ask(invocation: &Invocation, store: &Partition, names: Vec<Name>) -> Result<Vec<PartitionStop>> {
    // Long enough for a standby to take over, and then for its stops to give up.
    let stop_patience = invocation.config().unwrap_or_default().limits.stop_patience;
    let (by, patience) = (crate::daemon::own_user_name(), store.takeover_after + stop_patience);
    let answers = store.database.stop_all(&names, &by, patience + Duration::from_secs(2))?;
    if let [StopAnswer::Failed(error)] = &answers[..]
        && error.is(Code::NoSuchPartition)
    {
        return Err(error.clone());
    }
    Ok(names
        .into_iter()
        .zip(answers)
        .map(|(name, it)| PartitionStop {
            is_unrecorded: matches!(it, StopAnswer::Failed(_)),
            ..PartitionStop::new(name, heard(it))
        })
        .collect())
}

/// Leaves the stop in this home if the database could not take it, so that at least this node cannot start work without it.
///
/// `own` is the partition that this home is a node of, if the stop was for that one.
fn kept_at_home(
    invocation: &Invocation,
    own: Option<&Name>,
    reaches: Result<Vec<PartitionStop>>,
) -> Result<Vec<PartitionStop>> {
    let (Some(own), Some(socket)) = (own, invocation.home().map(Home::operator_socket)) else {
        return reaches;
    };
    let mut reaches =
        reaches.map_err(|error| stop_without_daemon::after(error, &socket, KEPT_BY_NODE))?;
    let Some(reach) = reaches.iter_mut().find(|it| it.partition == *own) else {
        return Ok(reaches);
    };
    if !reach.is_unrecorded {
        // Once the database has the stop, an order left for a frozen node would stop it all again at a later takeover.
        if reach.stopped.as_ref().is_none_or(|it| it.recorded) {
            let _ = Unanswered::beside(&socket).remove_stop_all();
        }
    } else if stop_without_daemon::leave_lasting_order(&socket).is_ok() {
        reach.reason = reach.reason.take().map(|reason| format!("{reason} {KEPT_BY_NODE}"));
    }
    Ok(reaches)
}

/// The partition of `store` that this home is a node of.
fn own_partition(invocation: &Invocation, store: &Partition) -> Option<Name> {
    let own = invocation.home()?.membership()?;
    (own.store == store.database.to_string()).then_some(own.partition)
}

/// A daemon that hangs must not hold up a stop, which the database can carry instead.
pub(super) fn answers_as_writer(client: &mut Client) -> bool {
    let node = client.call_once(&Status {}, None, PROBE_PATIENCE).ok().and_then(|it| it.node);
    node.is_some_and(|node| node.role == Role::Writer)
}

/// Stops all the work of the command's partition, which this node does not write.
pub(super) fn stop_elsewhere(invocation: &Invocation) -> Result<Exit> {
    let store = store(invocation, "stop --all")?;
    let own = own_partition(invocation, &store).filter(|own| *own == store.name);
    let reaches = ask(invocation, &store, vec![store.name.clone()]);
    Ok(report(invocation, &kept_at_home(invocation, own.as_ref(), reaches)?, None))
}

pub(super) fn stop_every(invocation: &Invocation, key: &RequestKeyFlag) -> Result<Exit> {
    let store = store(invocation, "stop --all --every-partition")?;
    // This node's own work is stopped directly and at the same time, so neither waits for the other or needs it.
    let member = own_partition(invocation, &store);
    let local = member.clone().zip(invocation.home().map(Home::operator_socket));
    let writes = |socket: &std::path::Path| {
        let mut client = Client::connect(socket, None).ok()?;
        answers_as_writer(&mut client).then_some(client)
    };
    let local = local.and_then(|(own, socket)| Some((own, writes(&socket)?)));
    let own = local.as_ref().map(|(name, _)| name.clone());
    let (here, elsewhere) = std::thread::scope(|scope| {
        let here = scope.spawn(|| {
            local.map(|(name, mut client)| {
                let stopped = client.call_with(&StopAll {}, key.key.as_deref(), None);
                PartitionStop {
                    is_unrecorded: stopped.is_err(),
                    ..PartitionStop::new(name, stopped.map_err(|error| format!("{error}.")))
                }
            })
        });
        let elsewhere = store.database.partitions().and_then(|all| {
            let names = all.into_iter().map(|it| it.partition);
            ask(invocation, &store, names.filter(|name| Some(name) != own.as_ref()).collect())
        });
        (here.join().ok().flatten(), elsewhere)
    });
    let (reaches, unlisted) = match (elsewhere, here) {
        (Err(error), Some(here)) => (Ok(vec![here]), Some(error)),
        (elsewhere, here) => (elsewhere.map(|it| it.into_iter().chain(here).collect()), None),
    };
    let mut reaches = kept_at_home(invocation, member.as_ref(), reaches)?;
    reaches.sort_by(|a, b| a.partition.cmp(&b.partition));
    Ok(report(invocation, &reaches, unlisted.as_ref()))
}

/// `unlisted` is why the other partitions could not even be named.
fn report(invocation: &Invocation, reaches: &[PartitionStop], unlisted: Option<&Error>) -> Exit {
    let stopped = || reaches.iter().filter_map(|it| it.stopped.as_ref());
    let stops: Vec<&StopView> = stopped().flat_map(|it| &it.stops).collect();
    let unreached: Vec<&Name> =
        reaches.iter().filter(|it| !it.reached).map(|it| &it.partition).collect();
    let json = json!({"stops": stops, "unreached": unreached, "partitions": reaches, "unlisted": unlisted});
    invocation.screen.show(&json, || {
        let each = reaches.iter().map(|it| match &it.stopped {
            Some(stopped) => render::reached(&it.partition, stops::said(stopped, "").trim_end()),
            None => render::not_reached(&it.partition, it.reason.as_deref().unwrap_or_default()),
        });
        let last = match unlisted {
            Some(error) => format!("No other partition was reached: {error}"),
            None if reaches.iter().any(|it| it.is_unrecorded) => {
                "Run this again, here, once the database answers.".into()
            }
            None => "Each stays stopped until its writer is told: checkrein resume".into(),
        };
        each.chain([last]).collect::<Vec<_>>().join("\n")
    });
    let doubt = (!unreached.is_empty() || unlisted.is_some()).then_some(Exit::Unknown);
    stopped().map(stops::exit_of).chain(doubt).max().unwrap_or(Exit::Done)
}
