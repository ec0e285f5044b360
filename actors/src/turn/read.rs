//! A read of the account, for research or for a gateway.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use actix::{AsyncContext, Context, Handler, Message, WrapFuture};
use checkrein_adapters::{Reading, Step};
use checkrein_events::{Error, Name, Result, Timestamp};
use tokio::sync::oneshot;

use super::link::Link;
use super::{Turn, admit};
use crate::append::Guard;
use crate::contain::{contained, contained_now};
use crate::errors::no_such_account;
use crate::log::Topic;
use crate::mask::Mask;
use crate::services::Services;

const PATIENCE: Duration = Duration::from_secs(12);
/// JSON can take six bytes to write one of a source's.
const JSON_BYTES_MAX: usize = 8 * Reading::BYTES_MAX;

const PASSED_BYTES_MAX: usize = 8 << 20;
/// A gateway's client has a timeout of its own, and the read ends when it leaves.
const PASSED_PATIENCE: Duration = Duration::from_secs(3_600);

/// The authority that a read was begun under.
pub(crate) struct Permit {
    pub guards: [Guard; 2],
    pub expires: Timestamp,
}

impl Permit {
    pub fn check(&self, services: &Services) -> Result<()> {
        services.check_open()?;
        let unmoved = |Guard(stream, version): &Guard| {
            services.log.version(stream).is_ok_and(|now| now == *version)
        };
        if services.now() < self.expires && self.guards.iter().all(unmoved) {
            return Ok(());
        }
        Err(Error::refused(
            "read_stopped",
            "its grant ended, or everything was stopped, during the read",
            "See `checkrein grants` and `checkrein status`.",
        ))
    }

    /// Resolves as soon as the read may not go on. Poll it before the read, each time.
    pub async fn lapse(&self, services: &Services) -> Error {
        loop {
            if let Err(lapsed) = self.check(services) {
                return lapsed;
            }
            let _ = tokio::time::timeout(
                self.expires.since(services.now()),
                services.log.next(Topic::AnyEvent),
            )
            .await;
        }
    }
}

pub(crate) enum Wanted {
    Research(String),
    /// What the account offers a gateway's client.
    Tools,
    Step(Step),
}

/// Reads the account as it is now. The read is dropped when its permit lapses or nobody waits for it.
#[derive(Message)]
#[rtype(result = "()")]
pub(crate) struct ReadAccount {
    pub wanted: Wanted,
    pub permit: Permit,
    pub reply: oneshot::Sender<Result<Reading>>,
}

async fn read(link: Result<Rc<Link>>, wanted: &Wanted) -> Result<Reading> {
    let link = link?;
    let opened = link.get().await?;
    let mask = Mask::new(&opened.credentials, None);
    let (reading, bytes_max) = match wanted {
        Wanted::Research(path) => (opened.connection.read(path), JSON_BYTES_MAX),
        Wanted::Tools => (opened.connection.read("tools"), PASSED_BYTES_MAX),
        Wanted::Step(step) => (opened.connection.pass_on(step), PASSED_BYTES_MAX),
    };
    let Reading { data, truncated } =
        contained(reading).await?.map_err(|error| mask.error(error))?;
    if data.to_string().len() > bytes_max {
        return Err(Error::failed(
            "too_large",
            "the source's answer is too large to keep",
            "Read a smaller part of it.",
        ));
    }
    Ok(Reading { data: mask.json(data), truncated })
}

impl Handler<ReadAccount> for Turn {
    type Result = ();

    fn handle(
        &mut self,
        ReadAccount { wanted, permit, mut reply }: ReadAccount,
        context: &mut Context<Self>,
    ) {
        let is_research = matches!(wanted, Wanted::Research(_));
        let link = self.load(context).and_then(|()| {
            // A read changes nothing, so doubt about one lane does not keep it out. Nor does any doubt keep out a
            // gateway's client, which may be looking for what became of its write.
            let whole = self
                .services
                .query(|query| query.quarantine(&self.account))?
                .filter(|it| is_research && it.lane.is_none());
            admit::reachable(&self.state.state, (self.is_connected(), whole), &self.account)
                .map(drop)
        });
        let link =
            link.and_then(|()| self.link.clone().ok_or_else(|| no_such_account(&self.account)));
        let services = Rc::clone(&self.services);
        // An account that is slow to show its history is as slow to read.
        let patience = link.as_ref().map_or(PATIENCE, |link| link.own_patience().max(PATIENCE));
        let patience = if is_research { patience } else { PASSED_PATIENCE };
        let reading = async move {
            let read = tokio::select! {
                biased;
                () = reply.closed() => return,
                lapsed = permit.lapse(&services) => Err(lapsed),
                read = read(link, &wanted) => read,
                () = tokio::time::sleep(patience) => Err(Error::unavailable("read_timed_out", "the source did not answer in time", "Try again.")),
            };
            let _ = reply.send(read);
        };
        context.spawn(reading.into_actor(self));
    }
}

/// Asks what the account's open login can do, if its adapter probes that.
#[derive(Message)]
#[rtype(result = "Result<Option<BTreeMap<Name, Option<String>>>>")]
pub(crate) struct Probe;

impl Handler<Probe> for Turn {
    type Result = Result<Option<BTreeMap<Name, Option<String>>>>;

    fn handle(&mut self, _: Probe, _: &mut Context<Self>) -> Self::Result {
        let opened =
            self.link.as_ref().filter(|_| self.is_connected()).and_then(|link| link.opened());
        opened.map_or(Ok(None), |opened| contained_now(|| opened.connection.availability()))
    }
}
