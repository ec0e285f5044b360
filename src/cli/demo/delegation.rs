//! One owner's agent delegates a task to another's: request, question, answer, result and acceptance.

use std::time::Duration;

use checkrein_actors::api::{
    AcceptTask, BindOwner, DecideMessage, Delegate, Enroll, Excerpt, IssueGrant, List,
    ListOperators, ListReceipts, MessageState, Say, ShowTask, Status, TaskInput, TaskStatus,
    TaskView,
};
use checkrein_events::event::{DELEGATE, MessageKind};
use checkrein_events::{Name, OperatorKey, Result};
use checkrein_projections::view::word;
use serde_json::{Value, json};

use super::demo_home::{DemoHome, failed, patiently};
use super::worker;
use crate::Client;
use crate::render;

const TASK: &str = "release-notes";
const REQUESTER: &str = "planner";
const WORKER: &str = "reviewer";
const SCRIPTED: &str = "Both agents and both owners' decisions were scripted, and no model was called. \
    The daemon, the signatures, the turns and the log were real.";

/// An owner, on a connection that only their key opens.
struct Owner {
    agent: Name,
    key: OperatorKey,
    client: Client,
}

impl Owner {
    fn bind(demo: &mut DemoHome, agent: &'static str) -> Result<Self> {
        let (agent, key) = (Name::literal(agent), OperatorKey::generate());
        let (log, operator) =
            (demo.client().call(&ListOperators {})?.log, demo.home.operator_key()?);
        demo.client().call(&BindOwner::sign(&operator, log, agent.clone(), key.public(), &[]))?;
        demo.tell(&format!("The owner of {agent} has the key {}.", key.public().fingerprint()));
        let client = Client::connect_as_owner(&demo.home.agent_socket(), &key)?;
        Ok(Self { agent, key, client })
    }

    fn look(&mut self) -> Result<TaskView> {
        self.client.call(&ShowTask { task: TASK.into() })
    }

    /// Waits for a message that needs this owner, and approves it. Returns its event id.
    fn approve(&mut self, demo: &DemoHome, is_first: bool) -> Result<String> {
        let (message, decision) = patiently("no message came", || {
            let task = self.look()?;
            let held = task.messages.iter().find(|it| it.state == MessageState::Held);
            Ok(held.and_then(|it| {
                Some((it.clone(), DecideMessage::sign(&self.key, &task, it, true)?))
            }))
        })?;
        if is_first {
            demo.tell(&render::task_message(&message));
        }
        let status = word(&self.client.call(&decision)?.status);
        let approved = word(&decision.stage);
        demo.tell(&format!(
            "The owner of {} signs its {approved}. The task is {status}.",
            self.agent
        ));
        Ok(message.event_id)
    }
}

fn enrol(demo: &mut DemoHome) -> Result<()> {
    let program = std::env::current_exe().map_err(failed)?;
    let command =
        shlex::try_join([&*program.to_string_lossy(), worker::COMMAND]).map_err(failed)?;
    demo.client().call(&Enroll::new(Name::literal(REQUESTER), "noop", &[]))?;
    demo.client().call(&Enroll::new(Name::literal(WORKER), "acp", &[("command", &command)]))?;
    for (from, to) in [(REQUESTER, WORKER), (WORKER, REQUESTER)] {
        let grant = IssueGrant::new(Name::literal(to), &[DELEGATE], Duration::from_secs(600));
        demo.client().call(&IssueGrant { agent: Some(Name::literal(from)), ..grant })?;
    }
    Ok(())
}

fn task() -> Delegate {
    let changes = "Exports now include attachments.\nSearch no longer ignores accents.";
    Delegate {
        id: TASK.into(),
        from: Name::literal(REQUESTER),
        to: Name::literal(WORKER),
        input: TaskInput {
            requirement: "Sum up these changes for the release notes.".into(),
            criteria: "One sentence, which claims nothing that the excerpts do not.".into(),
            excerpts: vec![Excerpt { id: worker::EXCERPT.into(), text: changes.into() }],
        },
        budget: Default::default(),
    }
}

fn say(kind: MessageKind, payload: Value, in_reply_to: Option<String>) -> Say {
    Say { task: TASK.into(), key: word(&kind), kind, payload, in_reply_to }
}

pub(super) fn play(demo: &mut DemoHome) -> Result<(bool, Value)> {
    demo.scene("Give two agents an owner each, and a grant each way");
    enrol(demo)?;
    let (mut asking, mut working) = (Owner::bind(demo, REQUESTER)?, Owner::bind(demo, WORKER)?);
    let mut requester = Client::connect(&demo.home.agent_socket(), Some(asking.agent.clone()))?;

    demo.scene("One agent asks for work, and nothing runs until both owners sign");
    requester.call(&task())?;
    requester.call(&say(MessageKind::Request, Value::Null, None))?;
    asking.approve(demo, true)?;
    working.approve(demo, false)?;

    demo.scene("The worker takes a turn, and has a question");
    let question = working.approve(demo, true)?;

    demo.scene("The answer begins another turn, so both sign again");
    requester.call(&say(MessageKind::Answer, json!({"text": "For users."}), Some(question)))?;
    working.approve(demo, true)?;
    asking.approve(demo, false)?;

    demo.scene("The result waits for the requester's owner");
    working.approve(demo, true)?;
    let ready = asking.look()?;
    let acceptance = AcceptTask::sign(&asking.key, &ready);
    asking.client.call(&acceptance.ok_or_else(|| failed("there is no result"))?)?;
    demo.tell(&format!("The owner of {REQUESTER} accepts it."));

    demo.scene("Kill the daemon, and have a new one read the task back from the log");
    demo.kill_daemon()?;
    demo.restart_daemon()?;
    evidence(demo)
}

fn evidence(demo: &mut DemoHome) -> Result<(bool, Value)> {
    let task = demo.client().call(&ShowTask { task: TASK.into() })?;
    let receipts = demo.client().call(&ListReceipts(List::default()))?.items;
    let states: Vec<String> = task.states.iter().map(word).collect();
    let tokens = task.usage.tokens.map_or("unknown".into(), |tokens| tokens.to_string());
    demo.tell(&format!("States: {}.", states.join(", ")));
    demo.tell(&format!(
        "Turns: {}, with {}. Tokens: {tokens}.",
        task.spent.turns,
        render::count(receipts.len(), "receipt")
    ));
    demo.tell(SCRIPTED);
    let as_promised =
        task.status == TaskStatus::Accepted && task.spent.turns == 2 && receipts.len() == 2;
    let seen = json!({
        "demo": "delegation",
        "scripted": {"agents": true, "decisions": true},
        "note": SCRIPTED,
        "head": demo.client().call(&Status {})?.head,
        "task": task.task,
        "requester": task.requester,
        "worker": task.worker,
        "input_digest": task.input_digest,
        "status": task.status,
        "turns": task.spent.turns,
        "states": task.states,
        "usage": task.usage,
        "messages": task.messages,
        "receipts": receipts.iter().rev().map(|it| it.receipt).collect::<Vec<_>>(),
    });
    Ok((as_promised, seen))
}
