//! Talking to the host's own actors. Their commands are Rust values, so these requests are in no table and on no socket.

use std::any::Any;
use std::marker::PhantomData;

use checkrein_events::{Code, Event, MissionId, Position, Result};
use futures_util::future::BoxFuture;

use super::context::Claim;
use super::queue::Handle;
use super::{Cx, Options, Properties};
use crate::behaviour::{HostActor, State, check_id, typed, unwritable};
use crate::host::{self, Standing};
use crate::input::sorted_json;

const CALL: &str = "actor";

/// The address of one of your actors. It is cheap to clone and can be used from any thread.
#[derive(Debug, Clone)]
pub struct ActorRef<A> {
    handle: Handle,
    id: String,
    kind: PhantomData<fn() -> A>,
}

/// What came of a command.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Handled<A> {
    /// The state after it. A retry gets the state as it is by then.
    pub state: A,
    /// The position in the log at which the actor has that state.
    pub position: Position,
    /// The mission that it proposed, if it proposed one.
    pub mission: Option<MissionId>,
}

enum Request {
    /// With the JSON that a retry must repeat.
    Command(Box<dyn Any + Send>, String),
    State,
    StateAt(Position),
}

impl<A: HostActor> ActorRef<A> {
    pub(super) fn new(handle: Handle, id: String) -> Self {
        Self { handle, id, kind: PhantomData }
    }

    /// Has the actor decide on `command`, and answers once its events are durable.
    pub async fn send(&self, command: A::Command) -> Result<Handled<A>> {
        self.send_with(command, Options::default()).await
    }

    /// Like [`send`](Self::send). Under a key, a command that has been recorded is not decided again.
    pub async fn send_with(&self, command: A::Command, options: Options) -> Result<Handled<A>> {
        let json = options.key.as_ref().map(|_| serde_json::to_value(&command)).transpose();
        let json = json.map_err(|error| unwritable("command", error))?.as_ref().map(sorted_json);
        let request = Request::Command(Box::new(command), json.unwrap_or_default());
        let Standing { state, position, mission } =
            submit(&self.handle, (A::KIND, &self.id), request, options).await?;
        Ok(Handled { state: typed(state)?, position, mission })
    }

    /// Its state after every command that has been answered.
    pub async fn state(&self) -> Result<A> {
        typed(
            submit(&self.handle, (A::KIND, &self.id), Request::State, Options::default())
                .await?
                .state,
        )
    }

    /// Its state just after the log's event at `position`.
    pub async fn state_at(&self, position: Position) -> Result<A> {
        let request = Request::StateAt(position);
        typed(submit(&self.handle, (A::KIND, &self.id), request, Options::default()).await?.state)
    }
}

/// The future is boxed so that it is compiled here, once, and not for each kind of actor.
fn submit<'a>(
    handle: &'a Handle,
    (kind, id): (&'static str, &'a str),
    request: Request,
    options: Options,
) -> BoxFuture<'a, Result<Standing>> {
    Box::pin(async move {
        handle.access.check(CALL, Properties::AGENT)?;
        check_id(id)?;
        let (place, id) = (handle.place().map_err(handle.reword)?, id.to_owned());
        handle
            .run(Some(place), options, move |cx| {
                Box::pin(async move { perform(cx, (kind, &id), request).await })
            })
            .await
    })
}

/// A refusal is not recorded, since its words are the host's and no erasure could remove them.
async fn perform(cx: &Cx, actor: (&str, &str), request: Request) -> Result<Standing> {
    let services = &cx.services;
    let (command, json) = match request {
        Request::StateAt(position) => {
            let state: Box<dyn State> = host::state_at(services, actor, position).await?;
            return Ok(Standing { state, position, mission: None });
        }
        Request::State => {
            return services.check_writer().map(|()| host::tell(services, actor, None))?.await;
        }
        Request::Command(command, json) => (command, json),
    };
    services.check_writer()?;
    match cx.claim(CALL, &(actor, json)).await? {
        Claim::New(asked) => match host::tell(services, actor, Some((command, asked))).await {
            // Only an erasure can get in an actor's way, and asking for the state says so.
            Err(error) if error.is(Code::Conflict) => {
                host::tell(services, actor, None).await.and(Err(error))
            }
            told => told,
        },
        Claim::Answered(record) => {
            let mission =
                if let Event::ActorEvent(event) = &record.event { event.mission } else { None };
            Ok(Standing { mission, ..host::tell(services, actor, None).await? })
        }
    }
}
