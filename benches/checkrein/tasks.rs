//! What finished tasks cost a daemon that starts on their log.

use std::path::Path;
use std::time::{Duration, Instant};

use checkrein::Home;
use checkrein::api::{
    BindOwner, CancelTask, Delegate, Enroll, IssueGrant, List, ListOwners, ListTasks, Say, Status,
};
use checkrein::events::event::{DELEGATE, MessageKind};
use checkrein::events::{Name, OperatorKey};
use serde_json::{Value, json};

use crate::Outcome;
use crate::daemon::Daemon;
use crate::workload::{median, millis};

const RESTARTS: usize = 7;

/// Makes `ada` and `bob` two owners' agents that may exchange tasks. No task's turn is approved, so no model is run.
fn pair(daemon: &Daemon, home: &Path) -> Outcome<()> {
    let (mut client, key) = (daemon.client()?, Home::at(home)?.operator_key()?);
    client.call(&Enroll::new("ada".parse()?, "noop", &[]))?;
    client.call(&Enroll::new("bob".parse()?, "acp", &[("command", "/bin/false")]))?;
    for (agent, other, secret) in [("ada", "bob", 1), ("bob", "ada", 2)] {
        let (agent, owner): (Name, _) = (agent.parse()?, OperatorKey::from_secret(&[secret; 32]));
        let (log, owners) = (client.call(&Status {})?.log, client.call(&ListOwners {})?);
        client.call(&BindOwner::sign(&key, log, agent.clone(), owner.public(), &owners))?;
        let grant = IssueGrant::new(other.parse()?, &[DELEGATE], Duration::from_secs(3_600));
        client.call(&IssueGrant { agent: Some(agent), ..grant })?;
    }
    Ok(())
}

/// The time from a daemon's spawn to its first list of tasks, and its memory then.
fn restart(home: &Path) -> Outcome {
    let (mut times, mut memory) = (Vec::new(), 0);
    for _ in 0..RESTARTS {
        let began = Instant::now();
        let daemon = Daemon::start(home)?;
        daemon.client()?.call(&ListTasks(List { limit: Some(1), ..List::default() }))?;
        times.push(began.elapsed());
        memory = memory.max(daemon.memory_mb("VmRSS")?);
    }
    Ok(json!({"first_answer_ms": millis(median(times)), "rss_mb": memory}))
}

pub fn run(tasks: usize) -> Outcome {
    let scratch = tempfile::tempdir()?;
    let home = scratch.path();
    pair(&Daemon::start(home)?, home)?;
    let before = restart(home)?;

    let daemon = Daemon::start(home)?;
    let mut ada = daemon.agent("ada".parse()?)?;
    let input = json!({"requirement": "Sum up", "criteria": "Be brief", "excerpts": [{"id": "notes", "text": "Rain"}]});
    for number in 0..tasks {
        let task = format!("task-{number}");
        let delegate = json!({"id": task, "from": "ada", "to": "bob", "input": input});
        ada.call(&serde_json::from_value::<Delegate>(delegate)?)?;
        let (kind, payload) = (MessageKind::Request, Value::Null);
        ada.call(&Say { task: task.clone(), key: task.clone(), kind, payload, in_reply_to: None })?;
        ada.call(&CancelTask { task })?;
    }
    drop((ada, daemon));
    Ok(json!({"tasks": tasks, "with_none": before, "with_all": restart(home)?}))
}
