//! Taking in a task's messages.

use std::rc::Rc;

use checkrein_adapters::Step;
use checkrein_events::content::Plan;
use checkrein_events::event::{MessageKind, MessageReceived, task_agent};
use checkrein_events::{Error, Hash, MissionId, Name, Position, Result, Shape, Terms};
use checkrein_projections::task::{Task, begins_turn};
use serde_json::{Map, Value};

use super::decide::{Brief, Intake};
use super::envelope::{Envelope, Payload, exactly};
use super::gather::{Gathered, as_task, brief, caller, envelope_at, gather, required};
use super::reply;
use super::rights::wrong_sender;
use crate::account;
use crate::append::{Append, Asked};
use crate::directory::ask;
use crate::mission::{self, ProposeMission};
use crate::services::Services;

/// The mission that runs a turn: one prompt with tools off, in the task's own conversation.
async fn turn_mission(
    services: &Services,
    gathered: &Gathered,
    envelope: &Envelope,
) -> Result<(Terms, Plan)> {
    let task = &gathered.task;
    let account = account::view(services, &task.terms.worker.agent)?;
    let conversation =
        format!("task-{:.32}", Hash::of("checkrein task conversation 1", &[&task.hash.0]));
    let arguments = Map::from_iter([
        ("text".into(), reply::prompt(envelope.kind, &envelope.payload).into()),
        ("conversation".into(), conversation.into()),
    ]);
    let step = Step::new(account::prompt_action(services, &account)?.clone(), arguments, true);
    let (action, arguments) =
        mission::prepare_step(services.adapter(account.adapter.as_str())?, &account.settings, step)
            .await?;
    let terms = Terms {
        mission: MissionId([0; 16]),
        account: account.account,
        agent: Some(task_agent(task.position)),
        // So that the turn is held back and stopped on the instant, with no wait for the timer.
        deadline: gathered.lapses_at(),
        pilot: false,
        own_grant: true,
        shape: Shape::Fixed(vec![action]),
    };
    let title = format!("Task {}, turn {}", task.terms.id, task.spent()[0] + 1);
    Ok((terms, Plan { title, arguments: vec![arguments] }))
}

/// Records `envelope`, unless it is refused. True if it was there already.
pub(super) async fn take_in(
    services: &Rc<Services>,
    (gathered, brief): (&Gathered, &Brief),
    envelope: &Envelope,
    cursor: Option<u64>,
    sender: &Asked,
) -> Result<bool> {
    let task = &gathered.task;
    let same_event = services.query(|query| query.message_with_id(&envelope.event_id))?;
    let same_turn = task.missions().find(|(it, _)| it.header.turn_id == envelope.turn_id);
    let earlier = services.query_content(|query| {
        let read =
            |position: Option<Position>| position.map(|at| envelope_at(query, at)).transpose();
        Ok((read(same_event)?, read(same_turn.map(|(known, _)| known.position))?))
    });
    let (repeats, same_turn) = earlier.await?;
    let repeats = repeats.map(|known| known.as_ref() == Some(envelope));
    let same_turn = same_turn.map(required).transpose()?;
    let intake =
        gathered.situation(services).receive(brief, envelope, repeats, same_turn.as_ref())?;
    if intake == Intake::Duplicate {
        return Ok(true);
    }
    if envelope.kind != MessageKind::Cancel {
        services.check_room()?;
    }
    let Envelope { event_id, kind, turn_id, in_reply_to, seq, .. } = envelope.clone();
    let header = MessageReceived {
        task: task.position,
        event_id,
        kind,
        turn_id,
        in_reply_to,
        seq,
        cursor,
        mission: None,
    };
    let (sender, content, guards) =
        (sender.clone(), services.seal(&envelope.encode()?), gathered.guards.clone());
    let before =
        Some(if kind == MessageKind::Cancel { gathered.grants_end } else { gathered.lapses_at() });
    let record = move |mission| Append {
        before,
        ..Append::guarded(sender.aside(MessageReceived { mission, ..header }).with(content), guards)
    };
    if intake == Intake::Record {
        return services.journal.commit(record(None)).await.map(|_| false);
    }
    let (terms, plan) = turn_mission(services, gathered, envelope).await?;
    let propose = ProposeMission {
        first_on_failure: None,
        terms,
        plan,
        screenings: Vec::new(),
        asked: as_task(task.position),
        only_with: Some(Box::new(move |mission, _| record(Some(mission)))),
    };
    ask(&mission::actor(services), propose).await.map(|_| false)
}

/// Takes in what `compose` makes of the task as it stands, if `asked` speaks for its sender. True for a duplicate.
pub(crate) async fn send(
    services: &Rc<Services>,
    task: Position,
    cursor: Option<u64>,
    compose: impl Fn(&Task, &Brief) -> Result<Envelope>,
    asked: &Asked,
) -> Result<bool> {
    let attempt = async || {
        let gathered = gather(services, task)?;
        let brief = required(services.query_content(|query| brief(query, &gathered.task)).await?)?;
        let envelope = compose(&gathered.task, &brief)?;
        let (sender, _) = gathered.task.route(envelope.kind);
        if !caller(services, &asked.by)?.speaks_for(sender) {
            return Err(wrong_sender(format!(
                "in this task only {} sends that kind of message",
                sender.agent
            )));
        }
        if envelope.event_id.starts_with(reply::RESERVED) {
            let message = format!(
                "event ids that begin with `{}` are kept for runtimes' replies",
                reply::RESERVED
            );
            return Err(Error::input("bad_envelope", message, "Use another."));
        }
        take_in(services, (&gathered, &brief), &envelope, cursor, asked).await
    };
    services.journal.retrying(attempt).await
}

/// `envelope`, unless its carrier addressed it to someone other than its recipient in `task`.
pub(crate) fn addressed(
    task: &Task,
    envelope: &Envelope,
    given: Option<&Name>,
) -> Result<Envelope> {
    let recipient = &task.route(envelope.kind).1.agent;
    if given.is_some_and(|given| given != recipient) {
        let message = format!("in this task that kind of message goes to {recipient}");
        return Err(Error::refused("wrong_recipient", message, "Correct its recipient."));
    }
    Ok(envelope.clone())
}

/// The envelope of a message that its sender knows only by a `key` of its own choosing.
pub(crate) fn keyed(
    task: &Task,
    brief: &Brief,
    key: &str,
    (kind, payload): (MessageKind, &Value),
    in_reply_to: Option<String>,
) -> Result<Envelope> {
    let payload = match (payload, kind) {
        (Value::Null, MessageKind::Request) => {
            Payload { input: Some(brief.input.clone()), ..Payload::default() }
        }
        (given, _) => exactly(&given.to_string())?,
    };
    let sender = task.route(kind).0.agent.as_str();
    let event_id =
        Hash::of("checkrein message 1", &[&task.hash.0, sender.as_bytes(), key.as_bytes()]);
    let mut envelope =
        compose(task, brief, format!("{event_id:.20}"), kind, payload, in_reply_to.clone());
    // A repeat gets the place that it had the first time.
    if let Some(first) = task.messages.iter().find(|it| it.header.event_id == envelope.event_id) {
        let first = first.header.clone();
        (envelope.seq, envelope.turn_id, envelope.in_reply_to) =
            (first.seq, first.turn_id, in_reply_to.or(first.in_reply_to));
    }
    Envelope::decode(&envelope.encode()?)
}

/// The next envelope of this kind.
pub(super) fn compose(
    task: &Task,
    brief: &Brief,
    event_id: String,
    kind: MessageKind,
    payload: Payload,
    in_reply_to: Option<String>,
) -> Envelope {
    let active = task.active_turn().filter(|_| !begins_turn(kind)).map(|turn| &turn.header);
    let seq = task.next_seq(kind);
    Envelope {
        version: 1,
        kind,
        task_id: task.terms.id.clone(),
        turn_id: active.map_or_else(|| event_id.clone(), |turn| turn.turn_id.clone()),
        generation: task.generation(),
        seq,
        input_version: 1,
        input_digest: brief.digest.clone(),
        // With no turn to name, the decision says that it is out of turn.
        in_reply_to: in_reply_to.or_else(|| {
            (!begins_turn(kind)).then(|| active.map_or(&event_id, |turn| &turn.event_id).clone())
        }),
        event_id,
        payload,
    }
}
